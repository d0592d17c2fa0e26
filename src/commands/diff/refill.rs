//! Puts back what a server would: defaults, and the values that it keeps across an update.
//!
//! Only a live value can come back unchanged. So each one that the merge dropped is restored, and is kept only if a
//! rule says that the server would fill in that same value.

use std::collections::{BTreeSet, HashSet};

use crate::kinds::{Schema, Slot, defaults_in};
use crate::object::Item;
use crate::object::pairing::Pairing;
use crate::steps::strip::{Rule, When};
use crate::yaml::{Location, Node, Path, Value};

pub struct Refill<'r> {
    pub item: &'r Item<'r>,
    /// The rules for this kind that say what a server fills in.
    pub rules: Vec<&'r Rule>,
    /// A custom kind's schema.
    pub custom: Option<&'r Schema>,
    pub pairing: &'r Pairing<'r>,
}

/// A live value that is restored, to see whether a rule accounts for it.
struct Candidate {
    /// The live value's address, which identifies it from one attempt to the next.
    original: *const Value,
    location: Location,
    path: Path,
    /// The merge gave no value here, not even a blank one.
    was_absent: bool,
}

/// Puts the dropped live values back into the merged object.
struct Restorer<'t> {
    pairing: &'t Pairing<'t>,
    /// The live values that an earlier attempt found to be no defaults, by their addresses.
    not_defaults: HashSet<*const Value>,
    location: Location,
    candidates: Vec<Candidate>,
}

/// What the rules find among the candidates.
#[derive(Default)]
struct Defaults {
    values: BTreeSet<Location>,
    /// The maps and lists that a server makes to hold defaults.
    holders: HashSet<Location>,
    /// Those of `values` that are no defaults: the server carries them over from the live object.
    kept: HashSet<Location>,
}

impl Refill<'_> {
    /// Gives the object with the server's values put back, and the fields whose removal the server ignores.
    pub fn run(&self, root: &Slot, merged: &Value, live: &Value) -> (Value, Vec<Path>) {
        let mut restorer = Restorer {
            pairing: self.pairing,
            not_defaults: HashSet::new(),
            location: Vec::new(),
            candidates: Vec::new(),
        };
        loop {
            let mut filled = merged.clone();
            restorer.visit(root, &mut filled, live);
            let candidates = std::mem::take(&mut restorer.candidates);
            if candidates.is_empty() {
                return (filled, Vec::new());
            }
            let filled = self.item.with_root(filled);
            let defaults = self.defaults(&filled, &candidates);
            let is_default = |candidate: &Candidate| defaults.cover(root, &filled.root, &candidate.location, 0);
            let (stay, go): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_default);
            if go.is_empty() {
                let is_kept =
                    |candidate: &Candidate| candidate.was_absent && defaults.kept.contains(&candidate.location);
                return (filled.root, stay.into_iter().filter(is_kept).map(|candidate| candidate.path).collect());
            }
            // One default can depend on another field, so the rest are tried again without these.
            restorer.not_defaults.extend(go.iter().map(|candidate| candidate.original));
        }
    }

    fn defaults(&self, filled: &Item, candidates: &[Candidate]) -> Defaults {
        let places: HashSet<&[usize]> = candidates.iter().map(|candidate| &candidate.location[..]).collect();
        let is_restored = |location: &Location| (1..=location.len()).any(|depth| places.contains(&location[..depth]));
        let mut found = Defaults::default();
        for rule in &self.rules {
            // Rules that keep a value come last, and see a field that is a default as still there.
            let is_keeping = rule.when != When::Default;
            let removed = if is_keeping { &BTreeSet::new() } else { &found.values };
            for location in rule.matches(filled, removed).into_iter().filter(is_restored) {
                let parents = (1..location.len()).rev().take(rule.prune);
                found.holders.extend(parents.map(|depth| location[..depth].to_vec()));
                if is_keeping {
                    found.kept.insert(location.clone());
                }
                found.values.insert(location);
            }
        }
        found.values.extend(self.custom.into_iter().flat_map(|schema| defaults_in(&filled.root, schema)));
        found
    }
}

impl Defaults {
    /// Whether a server would make all of the value at `location`. `node` and `slot` are `depth` steps along it.
    fn cover(&self, slot: &Slot, node: &Node, location: &[usize], depth: usize) -> bool {
        if let Some(&index) = location.get(depth) {
            let below = slot.below(node.key_at(index));
            return node.child(index).is_some_and(|child| self.cover(&below, child, location, depth + 1));
        }
        let is_made = || self.holders.contains(location) || (node.is_map() && slot.is_void(&Value::empty_map()));
        self.values.contains(location)
            || slot.is_void(node)
            || (is_made()
                && (0..node.child_count()).all(|index| self.cover(slot, node, &[location, &[index]].concat(), depth)))
    }
}

impl Restorer<'_> {
    /// Whether `live` is to be put back, at `index` below `self.location`. If so, it becomes a candidate.
    fn restores(&mut self, slot: &Slot, live: &Value, index: usize, was_absent: bool) -> bool {
        let original = std::ptr::from_ref(live);
        if self.not_defaults.contains(&original) {
            return false;
        }
        let location = [&self.location[..], &[index]].concat();
        self.candidates.push(Candidate { original, location, path: slot.path(), was_absent });
        true
    }

    fn descend(&mut self, slot: &Slot, parent: &mut Value, index: usize, live: &Value) {
        let Some(child) = parent.child_mut(index) else { return };
        self.location.push(index);
        self.visit(slot, child, live);
        self.location.pop();
    }

    fn visit(&mut self, slot: &Slot, merged: &mut Value, live: &Value) {
        if merged.is_map() && live.is_map() {
            self.visit_map(slot, merged, live);
        } else if merged.is_list() && live.is_list() {
            self.visit_list(slot, merged, live);
        } else if merged != live && slot.is_same(live, merged) {
            // A default that copies this value has the server's spelling of it.
            merged.replace(live.clone().sensitive_if(merged.is_sensitive()));
        }
    }

    fn visit_map(&mut self, slot: &Slot, merged: &mut Value, live: &Value) {
        let positions: Vec<Option<usize>> = live.entries().iter().map(|entry| merged.position(&entry.key)).collect();
        for (entry, position) in live.entries().iter().zip(positions) {
            let key = &*entry.key;
            let below = slot.below(Some(key));
            let index = position.unwrap_or(merged.child_count());
            let is_lost = merged.child(index).is_none_or(|value| !value.is_map() && below.is_void(value));
            if !is_lost {
                self.descend(&below, merged, index, &entry.value);
            } else if below.is_void(&entry.value) {
                continue;
            } else if self.restores(&below, &entry.value, index, position.is_none()) {
                merged.set(key, entry.value.clone());
            } else if entry.value.is_map() && below.is_void(&Value::empty_map()) {
                // To the server this map is always there, so its fields can also come back one by one.
                merged.set(key, Value::empty_map().sensitive_itself_if(entry.value.is_sensitive()));
                self.descend(&below, merged, index, &entry.value);
                if position.is_none() && merged.child(index).is_some_and(Node::is_empty_collection) {
                    merged.remove(key);
                }
            }
        }
    }

    fn visit_list(&mut self, slot: &Slot, merged: &mut Value, live: &Value) {
        let below = slot.below(None);
        // These are the only items that a server adds to a list that is applied whole.
        if slot.steps == [Some("spec"), Some("tolerations")] {
            for item in live.items() {
                if !merged.items().contains(item) && self.restores(&below, item, merged.child_count(), false) {
                    merged.push(item.clone());
                }
            }
            return;
        }
        let pairs = self.pairing.list_type(&slot.keys()).pair(merged.items(), live.items());
        for (index, pair) in pairs.into_iter().enumerate() {
            if let Some(pair) = pair {
                self.descend(&below, merged, index, &live.items()[pair]);
            }
        }
    }
}
