//! Gathers what the rules remove from one object.

use std::collections::{BTreeSet, HashMap};

use super::authorship::{Authored, Authorship};
use super::rule::{Rule, When};
use crate::diagnostics::{Code, Diagnostic, Problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Path};

/// The fields to be removed from one item.
pub struct Removal<'i> {
    item: &'i Item<'i>,
    authorship: Authorship<'i>,
    /// What is to be removed.
    pub doomed: BTreeSet<Location>,
    /// What `keep` rules match. A default's removal can depend on another's, so these are known first.
    pub kept: BTreeSet<Location>,
    /// Removed fields, each with how many levels of its parents go too if nothing is left in them.
    prunes: Vec<(Location, usize)>,
    /// Whether a field goes if nothing shows who wrote it.
    may_guess: bool,
    /// The fields of which nothing shows that.
    doubtful: Vec<Location>,
    /// Kept although the server may have picked their values.
    perhaps_allocated: Vec<Location>,
}

impl<'i> Removal<'i> {
    pub fn new(item: &'i Item<'i>, may_guess: bool) -> Self {
        Self {
            item,
            may_guess,
            authorship: Authorship::new(item),
            doomed: BTreeSet::new(),
            kept: BTreeSet::new(),
            prunes: Vec::new(),
            doubtful: Vec::new(),
            perhaps_allocated: Vec::new(),
        }
    }

    pub fn add(&mut self, rule: &Rule) {
        if rule.when != When::Always && !self.authorship.came_from_server {
            return;
        }
        for location in rule.matches(self.item, &self.doomed) {
            if self.should_remove(rule, &location) {
                self.remove(location, rule);
            }
        }
    }

    fn should_remove(&mut self, rule: &Rule, location: &Location) -> bool {
        match rule.when {
            When::Always | When::Exported => true,
            When::Default => self.is_unwanted_default(location),
            // The other cases work out who wrote the field, which is needless if it goes anyway.
            _ if self.doomed.contains(location) => true,
            When::Foreign => self.authorship.authored(location) == Authored::No,
            When::Unauthored | When::Allocated => {
                let authored = self.authorship.authored(location);
                let may_be_allocated = || rule.when == When::Allocated && self.authorship.may_have_been_blank(location);
                match authored {
                    Authored::Unknown => self.doubtful.push(location.clone()),
                    Authored::Yes if may_be_allocated() => self.perhaps_allocated.push(location.clone()),
                    _ => {}
                }
                authored == Authored::No || (authored == Authored::Unknown && self.may_guess)
            }
            When::Added => !self.authorship.is_hand_written(location, &rule.by),
            When::Injected => self.authorship.is_injected(location),
            When::Bookkeeping => self.authorship.is_bookkeeping(location, &rule.by),
        }
    }

    fn remove(&mut self, location: Location, rule: &Rule) {
        let mut levels = rule.prune.max(usize::from(is_in_metadata_map(&self.item.root, &location)));
        if rule.when == When::Default {
            // A map that the author wrote stays even if it is empty.
            let parents = (1..location.len()).rev().take(levels).map(|depth| &location[..depth]);
            levels = parents.take_while(|parent| self.is_unwanted_default(parent)).count();
        }
        if levels > 0 {
            self.prunes.push((location.clone(), levels));
        }
        self.doomed.insert(location);
    }

    /// An injected volume goes with its last mount, and a mount with its volume: a server refuses one that is alone.
    pub fn follow_mounts(&mut self) {
        let item = self.item;
        if !item.is("", "Pod") || !self.authorship.came_from_server {
            return;
        }
        let Some(volumes) = item.root.locate(&["spec", "volumes"]) else { return };
        let mut mounts: HashMap<&str, Vec<Location>> = HashMap::new();
        for (at, container) in item.containers() {
            let Some(list) = container.position("volumeMounts") else { continue };
            for (index, mount) in container.items_at(&["volumeMounts"]).iter().enumerate() {
                let name = mount.str_at(&["name"]).unwrap_or_default();
                mounts.entry(name).or_default().push([&at[..], &[list, index]].concat());
            }
        }
        let rule = Rule { when: When::Added, prune: 1, ..Rule::default() };
        for (index, volume) in item.root.items_at(&["spec", "volumes"]).iter().enumerate() {
            let Some(mounts) = volume.str_at(&["name"]).and_then(|name| mounts.get(name)) else { continue };
            let volume = [&volumes[..], &[index]].concat();
            if mounts.iter().any(|mount| is_within(&self.kept, mount)) {
                self.kept.insert(volume);
            } else if !is_within(&self.kept, &volume)
                && (self.doomed.contains(&volume) || mounts.iter().all(|mount| is_within(&self.doomed, mount)))
            {
                for location in mounts.iter().chain([&volume]) {
                    if self.should_remove(&rule, location) {
                        self.remove(location.clone(), &rule);
                    }
                }
            }
        }
    }

    /// Whether a field that holds its default value may go: no `keep` rule touches it, and the author didn't write it.
    pub fn is_unwanted_default(&self, location: &[usize]) -> bool {
        let holds_kept = self.kept.range(location.to_vec()..).next().is_some_and(|kept| kept.starts_with(location));
        let is_kept = holds_kept || is_within(&self.kept, location);
        self.authorship.came_from_server && !is_kept && !self.authorship.is_spelt_out(location)
    }

    /// Takes what `keep` rules match out of the removal.
    pub fn spare_kept(&mut self) {
        for kept in std::mem::take(&mut self.kept) {
            self.spare(&kept);
            self.doubtful.retain(|location| !location.starts_with(&kept));
            self.perhaps_allocated.retain(|location| !location.starts_with(&kept));
        }
    }

    /// Takes `kept` out of the removal. A removed field above it loses only its other children.
    pub fn spare(&mut self, kept: &[usize]) {
        for depth in 1..kept.len() {
            if self.doomed.remove(&kept[..depth]) {
                let count = self.item.root.at(&kept[..depth]).map_or(0, Node::child_count);
                self.doomed.extend((0..count).map(|index| [&kept[..depth], &[index]].concat()));
            }
        }
        self.doomed.retain(|location| !location.starts_with(kept));
    }

    /// A removed item's position means little without its name.
    fn describe(&self, location: &[usize]) -> String {
        let path = Path::of_location(&self.item.root, location);
        let name = self.item.root.at(location).and_then(|item| item.get("name")).filter(|name| !name.is_sensitive());
        name.and_then(Node::as_str).map_or_else(|| path.to_string(), |name| format!("{path} (`{name}`)"))
    }

    /// Warnings about the fields that were removed or kept on a guess.
    pub fn doubts(&self) -> impl Iterator<Item = Diagnostic> {
        let paths = |locations: &[Location], is_doomed: bool| {
            let chosen = locations.iter().filter(|location| self.doomed.contains(*location) == is_doomed);
            let paths: Vec<String> = chosen.map(|location| self.describe(location)).collect();
            (!paths.is_empty()).then(|| paths.join(", "))
        };
        let warning = |message, help| self.item.diagnose(&[], Problem::new(Code::UnknownAuthor, message).help(help));
        let removed = paths(&self.doubtful, true).map(|paths| {
            let message = format!("removed {paths}, although nothing shows whether the author or the server set that");
            warning(message, "give `kubectl get` the flag --show-managed-fields, or pass --keep PATH")
        });
        let as_written = paths(&self.doubtful, false).filter(|_| !self.may_guess).map(|paths| {
            let message = format!(
                "kept {paths} as written, although this object was copied from a server that may have set that"
            );
            warning(message, "if the server did, take it out, or run `prerender strip` on the file")
        });
        let kept = paths(&self.perhaps_allocated, false).map(|paths| {
            let message =
                format!("kept {paths}, although the server picked that if the applied manifest left it blank");
            warning(message, "pass --remove PATH if it did, or --keep PATH if the author chose the value")
        });
        removed.into_iter().chain(as_written).chain(kept)
    }

    /// All that is to be removed, with the parents that this leaves empty.
    pub fn finish(mut self) -> Vec<Location> {
        let mut parents = BTreeSet::new();
        for (location, levels) in self.prunes.iter().filter(|(location, _)| self.doomed.contains(location)) {
            let highest = location.len().saturating_sub(*levels).max(1);
            parents.extend((highest..location.len()).map(|depth| &location[..depth]));
        }
        // The deepest come first, so that a parent is judged after all its children.
        for parent in parents.into_iter().rev() {
            let count = self.item.root.at(parent).map_or(0, Node::child_count);
            if (0..count).all(|index| self.doomed.contains(&[parent, &[index]].concat())) {
                self.doomed.insert(parent.to_vec());
            }
        }
        self.doomed.into_iter().collect()
    }
}

/// Whether `set` has this field, or one above it.
fn is_within(set: &BTreeSet<Location>, location: &[usize]) -> bool {
    (1..=location.len()).any(|depth| set.contains(&location[..depth]))
}

/// Whether this is a label or an annotation. A server drops those maps when they are empty.
fn is_in_metadata_map(root: &Node, location: &[usize]) -> bool {
    let [above @ .., metadata, map, _] = location else { return false };
    root.at(above).is_some_and(|owner| {
        owner.key_at(*metadata) == Some("metadata")
            && matches!(owner.child(*metadata).and_then(|node| node.key_at(*map)), Some("labels" | "annotations"))
    })
}
