//! Compares two whole versions of an object, as a server would store them.

use std::collections::HashSet;

use super::delta::{Delta, Member};
use super::pairing::Pairing;
use crate::kinds::Slot;
use crate::kinds::lists::ListType;
use crate::yaml::{Node, Segment, Value};

pub struct Comparison<'c> {
    pub pairing: &'c Pairing<'c>,
    /// Another spelling of a value counts as a change, and so does a blank one in place of none.
    pub is_exact: bool,
    /// Whether the former value is a placeholder for the present one, and so counts as unchanged.
    pub stands_for: fn(&Slot, &Node, &Node) -> bool,
}

impl<'c> Comparison<'c> {
    pub fn new(pairing: &'c Pairing<'c>) -> Self {
        Self { pairing, is_exact: false, stands_for: |_, _, _| false }
    }

    /// Changed fields are always in the result. Unchanged ones are there only if `named` has them.
    pub fn between(&self, slot: &Slot, before: &Node, after: &Node, named: &Node) -> Delta {
        let delta = if (self.stands_for)(slot, before, after) {
            return Delta::Same(before.to_value());
        } else if before.is_map() && after.is_map() {
            self.maps(slot, before, after, named)
        } else if before.is_list() && after.is_list() {
            self.lists(slot, before, after, named)
        } else if before == after || (!self.is_exact && slot.is_same(before, after)) {
            return Delta::Same(after.to_value());
        } else {
            return Delta::replaced(before, after);
        };
        if before.is_sensitive() || after.is_sensitive() { Delta::Secret(Box::new(delta)) } else { delta }
    }

    fn maps(&self, slot: &Slot, before: &Node, after: &Node, named: &Node) -> Delta {
        let unnamed = Value::null();
        let gone = before.entries().iter().filter(|entry| after.get(&entry.key).is_none());
        let compare = |key: &str| {
            let below = slot.below(Some(key));
            let (old, new) = (before.get(key), after.get(key));
            if !self.is_exact && old.into_iter().chain(new).all(|value| below.is_void(value)) {
                return None;
            }
            let is_left_out = |value: &&Node| !self.is_exact && value.is_null() && below.is_void(value);
            let delta = match (old, new.filter(|value| !is_left_out(value))) {
                (Some(old), Some(new)) => self.between(&below, old, new, named.get(key).unwrap_or(&unnamed)),
                (Some(old), None) => Delta::removed(old),
                (None, new) => Delta::added(new?),
            };
            (named.get(key).is_some() || delta.has_changes()).then(|| (key.to_owned(), delta))
        };
        Delta::Map(after.entries().iter().chain(gone).filter_map(|entry| compare(&entry.key)).collect())
    }

    fn lists(&self, slot: &Slot, before: &Node, after: &Node, named: &Node) -> Delta {
        let (old, new) = (before.items(), after.items());
        let below = slot.below(None);
        let unnamed = Value::null();
        let list_type = self.pairing.list_type(&slot.keys());
        let key = if let ListType::Keyed(keys) = &list_type { keys.first().map(|key| key.name.as_str()) } else { None };
        // A secret may have changed, or be withheld, so it identifies nothing.
        let is_secret = |item: &Node| key.and_then(|key| item.get(key)).unwrap_or(item).is_sensitive();
        let pairing = if new.iter().any(is_secret) { &ListType::Atomic } else { &list_type };
        let segment = |index: usize, item: &Node| match key.zip(key.and_then(|key| item.get(key)?.scalar_text())) {
            Some((key, value)) if !is_secret(item) => Segment::Where { key: key.to_owned(), value: value.into_owned() },
            _ => Segment::Key(index.to_string()),
        };
        let pairs = pairing.pair(new, old);
        let mut names = vec![None; new.len()];
        for (name, index) in named.items().iter().zip(list_type.pair(named.items(), new)) {
            if let Some(index) = index {
                names[index] = Some(name);
            }
        }
        let mut members = Vec::new();
        for (index, (item, &before_index)) in new.iter().zip(&pairs).enumerate() {
            let compare = |at: usize| self.between(&below, &old[at], item, names[index].unwrap_or(&unnamed));
            let delta = before_index.map_or_else(|| Delta::added(item), compare);
            if names[index].is_some() || delta.has_changes() {
                members.push(Member { segment: segment(index, item), before_index, delta });
            }
        }
        let paired: HashSet<usize> = pairs.iter().flatten().copied().collect();
        for (index, item) in old.iter().enumerate().filter(|(index, _)| !paired.contains(index)) {
            let delta = Delta::removed(item);
            members.push(Member { segment: segment(index, item), before_index: Some(index), delta });
        }
        Delta::List { members, is_reordered: !pairs.iter().flatten().is_sorted() }
    }
}
