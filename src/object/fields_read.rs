//! Which fields of a live object a render has read.

use std::collections::{BTreeSet, HashSet};

use crate::yaml::{Location, Node, Path, Segment};

/// A recording keeps these fields even if they are volatile.
#[derive(Clone, Default)]
pub struct FieldsRead {
    /// The fields that were asked for by name. Their values may be in the output.
    pub shown: BTreeSet<Path>,
    /// The fields that a step looked into, or copied from.
    pub needed: BTreeSet<Path>,
    /// A step went by who owns each field.
    pub needs_owners: bool,
    /// The render read its name and labels from a list, as `diff --prune` does, and may not have the object itself.
    pub was_listed: bool,
}

impl FieldsRead {
    /// All that any of several renders has read.
    pub fn join<'r>(renders: impl Iterator<Item = &'r Self>) -> Self {
        renders.fold(Self::default(), |mut all, read| {
            all.shown.extend(read.shown.iter().cloned());
            all.needed.extend(read.needed.iter().cloned());
            all.needs_owners |= read.needs_owners;
            all.was_listed |= read.was_listed;
            all
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.shown.iter().chain(&self.needed)
    }
}

/// What `path` leads to, and the fields by which it picks list items.
pub fn needed_by(path: &Path, object: &Node) -> Vec<Location> {
    let keys = path.0.iter().enumerate().filter_map(|(at, segment)| match segment {
        Segment::Where { key, .. } => Some(Path([&path.0[..=at], &Path::of_keys(&[key]).0].concat())),
        _ => None,
    });
    keys.flat_map(|key| key.find(object)).chain(path.find(object)).collect()
}

/// Gives a test for whether a location is at or below what `paths` need.
pub fn within<'p, P: IntoIterator<Item = &'p Path>>(paths: P, root: &Node) -> impl Fn(&Location) -> bool + use<P> {
    let found: HashSet<Location> = paths.into_iter().flat_map(|path| needed_by(path, root)).collect();
    move |location| (0..=location.len()).any(|depth| found.contains(&location[..depth]))
}

/// The fields that `paths` name one by one. Whoever names a field knows what it holds, unlike someone who writes `*`.
pub fn named_fields<'p>(paths: impl IntoIterator<Item = &'p Path>, root: &Node) -> HashSet<Location> {
    let named = paths.into_iter().filter(|path| matches!(path.0.last(), Some(Segment::Key(_))));
    named.flat_map(|path| path.find(root)).collect()
}
