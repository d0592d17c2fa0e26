//! Finds where a field of a build's output was written, when it holds no reference to search for.

use crate::diagnostics::{ObjectRef, Place, Sink};
use crate::object::{Item, Source};
use crate::yaml::{self, Location, Node, Path, Segment, list_index};

/// A field of an object in the output.
pub struct Wanted<'w> {
    pub object: &'w ObjectRef,
    pub field: &'w Path,
    /// Its value, if that is a scalar that may be shown.
    pub text: Option<&'w str>,
}

impl Wanted<'_> {
    fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.field.0.iter().filter_map(|segment| match segment {
            Segment::Key(key) if list_index(key).is_none() => Some(&**key),
            _ => None,
        })
    }

    fn has_value(&self, node: &Node) -> bool {
        self.text.is_some() && node.written_text().as_deref() == self.text
    }

    /// In a manifest or a patch. A patch's list has other items, so only the keys have to be the same.
    ///
    /// Also gives how good the match is: first whether it has the value.
    pub fn in_object(&self, source: &Source) -> Option<((bool, usize, bool), Place)> {
        let items = source.items(&mut Sink::default());
        let is_like = |item: &&Item| item.kind() == self.object.kind && self.object.name.contains(item.name());
        let best_in = |item: &Item| {
            let mut places = vec![Location::new()];
            for segment in &self.field.0 {
                let is_index = matches!(segment, Segment::Key(key) if list_index(key).is_some());
                let step = Path(vec![if is_index { Segment::Glob("*".into()) } else { segment.clone() }]);
                let below = |at: &Location| {
                    let found = item.root.at(at).map(|node| step.find(node)).unwrap_or_default();
                    Vec::from_iter(found.into_iter().map(|child| [&at[..], &child].concat()))
                };
                places = places.iter().flat_map(below).collect();
            }
            let rank = |at: &Location| {
                let has_value = item.root.at(at).is_some_and(|node| self.has_value(node));
                (has_value, item.name().len(), Path::of_location(&item.root, at) == *self.field)
            };
            let at = places.into_iter().max_by_key(rank).filter(|at| rank(at).0 || rank(at).2)?;
            Some((rank(&at), item.place(&at, None)?))
        };
        items.iter().filter(is_like).filter_map(best_in).max_by_key(|(rank, _)| *rank)
    }

    /// In a file of values, under the same key. The line isn't shown, as such a file may hold passwords.
    pub fn in_values(&self, source: &Source) -> Option<Place> {
        let root = yaml::parse(source.text()).into_iter().next()?.ok()?.root;
        let found = root.find_all(&|node| self.has_value(node));
        let at = found.iter().find(|at| root.get("kind").is_none() && root.last_key(at) == self.keys().next_back())?;
        let start = root.at(at)?.entry_span()?.start;
        Some(source.place(start..start, None))
    }

    /// In a chart's template: the last of the field's keys that its lines have, one after the other.
    pub fn in_template(&self, source: &Source) -> Place {
        let lines = Vec::from_iter(source.text().lines().map(|line| line.trim_start_matches([' ', '-'])));
        let kind = format!("kind: {}", self.object.kind);
        let mut number = lines.iter().position(|line| line.trim_end() == kind).unwrap_or(0);
        for key in self.keys() {
            let has_key = |line: &&str| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'));
            let Some(further) = lines.iter().skip(number).position(has_key) else { break };
            number += further;
        }
        source.place_of_line(number + 1)
    }
}
