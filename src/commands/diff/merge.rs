//! Merges a manifest into a live object as an apply would, before the server has filled anything in.

use std::collections::{HashMap, HashSet};

use super::options::Method;
use crate::kinds::Slot;
use crate::kinds::lists::{ListKey, ListType};
use crate::object::field_set::FieldSet;
use crate::yaml::{Node, Path, Value};

/// What is known of one place in the live object.
#[derive(Clone, Copy)]
pub struct Past<'p> {
    /// What the last-applied copy has here.
    pub applied: Option<&'p Value>,
    pub ours: Option<&'p FieldSet>,
    pub theirs: Option<&'p FieldSet>,
}

impl<'p> Past<'p> {
    fn below(self, live: &Node, index: Option<usize>, applied: Option<&'p Value>) -> Self {
        let below = |set: Option<&'p FieldSet>| set?.below(live, index?);
        Self { applied, ours: below(self.ours), theirs: below(self.theirs) }
    }

    fn owners(self) -> impl Iterator<Item = &'p FieldSet> {
        self.ours.into_iter().chain(self.theirs)
    }
}

pub struct Merge {
    pub method: Method,
    /// A client-side apply is a strategic merge for a built-in kind, and a JSON merge for a custom one.
    pub is_strategic: bool,
    pub caveats: Caveats,
}

/// Where an apply may not do what the manifest says.
#[derive(Default)]
pub struct Caveats {
    /// The fields that stay as they are, though the manifest has dropped or changed them, each with the reason.
    pub unchanged: Vec<(Path, &'static str)>,
    /// The values whose outcome depends on a definition that we don't have: a field may be a default, or be removed.
    pub doubted: Vec<Path>,
    /// The lists in which a patch can't tell two items apart, and whether the manifest has changed them.
    pub ambiguous: Vec<(Path, bool)>,
}

impl Merge {
    /// `live` is null if there is nothing there yet.
    pub fn value(&mut self, slot: &Slot, wanted: &Value, live: &Value, past: Past) -> Value {
        // To a server-side apply, a null in place of a map or a keyed list has no members, and takes none from others.
        let shape = if wanted.is_null() && live.child_count() > 0 { live } else { wanted };
        let merged = if self.is_whole(slot, shape, live, past) {
            return self.replacement(slot, wanted, live, past);
        } else if shape.is_map() {
            self.map(slot, wanted, live, past)
        } else {
            self.list(slot, wanted, live, past)
        };
        merged.sensitive_itself_if(wanted.is_sensitive() || live.is_sensitive())
    }

    /// Whether an apply replaces `value` and doesn't merge into it.
    fn is_whole(&self, slot: &Slot, value: &Node, live: &Node, past: Past) -> bool {
        if !value.is_map() {
            return !value.is_list() || self.list_type(slot, past) == ListType::Atomic;
        }
        let is_atomic = || match slot.schema {
            Some(schema) => schema.is_atomic_map(),
            None => live.child_count() > 0 && past.owners().next().is_some() && past.owners().all(FieldSet::is_leaf),
        };
        let is_replaced = self.is_strategic && slot.schema.is_some_and(|schema| schema.patch.replaces_map);
        match self.method {
            Method::Server => is_atomic(),
            Method::Client => is_replaced,
            // The owner of an atomic map wrote all its keys.
            Method::Helm => is_replaced || (past.ours.is_some() && is_atomic()),
        }
    }

    fn list_type(&self, slot: &Slot, past: Past) -> ListType {
        let list_type = match (self.method, slot.schema) {
            (Method::Server, Some(schema)) => schema.list_type(),
            (Method::Client | Method::Helm, _) if !self.is_strategic => None,
            (_, Some(schema)) => schema.patch.merges_list.then(|| {
                schema.patch.key.as_deref().map_or(ListType::Set, |key| ListType::Keyed(vec![ListKey::named(key)]))
            }),
            (_, None) => past.owners().find_map(|owner| owner.list_type(&[])),
        };
        list_type.unwrap_or(ListType::Atomic)
    }

    fn replacement(&mut self, slot: &Slot, wanted: &Value, live: &Value, past: Past) -> Value {
        let was_edited = past.theirs.is_some() && past.ours.is_none();
        if slot.has_known_defaults() || was_edited || !wanted.is_collection() {
            return wanted.clone();
        }
        let merged = with_possible_defaults(wanted, live, past.applied);
        // If we still own the value and didn't apply those fields, only the server can have added them.
        if adds_something(slot, wanted, &merged) && (past.applied.is_none() || past.ours.is_none()) {
            self.caveats.doubted.push(slot.path());
        }
        merged
    }

    fn map(&mut self, slot: &Slot, wanted: &Value, live: &Value, past: Past) -> Value {
        let nothing = Value::null();
        let past_of =
            |key: &str| past.below(live, live.position(key), past.applied.and_then(|applied| applied.get(key)));
        let mut entries = Vec::new();
        for entry in wanted.entries() {
            let key = &*entry.key;
            let past = past_of(key);
            let found = live.get(key);
            let merged = match self.method {
                // A server stores no null in its own kinds, so this is a hand-written fixture that equals the manifest.
                _ if self.is_strategic && entry.value.is_null() && found.is_some_and(Node::is_null) => found.cloned(),
                // A null deletes, but a JSON merge sends it only when it is new.
                Method::Client | Method::Helm if entry.value.is_null() => {
                    if !self.is_strategic && past.applied.is_some_and(Node::is_null) { found.cloned() } else { None }
                }
                _ => {
                    let below = slot.below(Some(key));
                    // A server stores a null only where the definition allows one.
                    if entry.value.is_null() && found.is_none() && !below.is_typed && !below.has_known_defaults() {
                        self.caveats.doubted.push(below.path());
                    }
                    Some(self.value(&below, &entry.value, found.unwrap_or(&nothing), past))
                }
            };
            entries.extend(merged.map(|merged| (key, merged)));
        }
        let drops_others = self.method != Method::Server
            && self.is_strategic
            && !wanted.entries().is_empty()
            && slot.schema.is_some_and(|schema| schema.patch.drops_other_keys);
        for entry in live.entries().iter().filter(|entry| !drops_others && wanted.get(&entry.key).is_none()) {
            let below = slot.below(Some(&entry.key));
            let kept = self.left_out(&below, &entry.value, past_of(&entry.key));
            if kept.is_none() && entry.value.is_null() && !below.has_known_defaults() {
                self.caveats.doubted.push(below.path());
            }
            entries.extend(kept.map(|kept| (&*entry.key, kept)));
        }
        Value::map(entries)
    }

    fn list(&mut self, slot: &Slot, wanted: &Value, live: &Value, past: Past) -> Value {
        let below = slot.below(None);
        let nothing = Value::null();
        let found = live.items();
        let mut list_type = self.list_type(slot, past);
        let has_namesakes = |items: &[Value]| {
            let reversed: Vec<Value> = items.iter().rev().cloned().collect();
            list_type.pair(items, &reversed).iter().rev().enumerate().any(|(index, pair)| *pair != Some(index))
        };
        let applied = past.applied.map_or(&[][..], Node::items);
        // A patch knows a port by its number alone, and a variable by its name. What it does to two that share one is
        // hard to foresee, so this gives what the author means.
        if self.method != Method::Server && [wanted.items(), found, applied].into_iter().any(has_namesakes) {
            self.caveats.ambiguous.push((slot.path(), past.applied.is_some_and(|applied| applied != wanted)));
            list_type = slot.schema.and_then(|schema| schema.list_type()).unwrap_or(list_type);
        }
        let applied_pairs = list_type.pair(applied, found).into_iter().zip(applied);
        let applied_at: HashMap<usize, &Value> =
            applied_pairs.filter_map(|(index, item)| Some((index?, item))).collect();
        let past_of = |index: Option<usize>| past.below(live, index, index.and_then(|at| applied_at.get(&at).copied()));

        let pairs = list_type.pair(wanted.items(), found);
        let paired: HashSet<usize> = pairs.iter().flatten().copied().collect();
        let mut others = (0..found.len()).filter(|index| !paired.contains(index)).peekable();
        let mut items = Vec::new();
        // The manifest's items come in its order, and each other one stays ahead of those that it was ahead of.
        for (item, &pair) in wanted.items().iter().zip(&pairs) {
            while let Some(other) = others.next_if(|&other| pair.is_some_and(|pair| other < pair)) {
                items.extend(self.left_out(&below, &found[other], past_of(Some(other))));
            }
            items.push(self.value(&below, item, pair.map_or(&nothing, |pair| &found[pair]), past_of(pair)));
        }
        items.extend(others.filter_map(|other| self.left_out(&below, &found[other], past_of(Some(other)))));
        Value::list(items)
    }

    /// What is left of a live value that the manifest doesn't have.
    fn left_out(&mut self, slot: &Slot, live: &Value, past: Past) -> Option<Value> {
        let is_item = slot.steps.last() == Some(&None);
        // Owning a field of a list's item is no claim to the item.
        let claims = |set: Option<&FieldSet>| set.is_some_and(|set| !is_item || set.is_member());
        let stays = match self.method {
            Method::Client => past.applied.is_none(),
            _ if !claims(past.ours) => true,
            Method::Server if !claims(past.theirs) => false,
            // The server copies this from `serviceAccountName`, and no manifest has had it.
            Method::Helm if self.is_strategic && slot.steps.last() == Some(&Some("serviceAccount")) => true,
            Method::Helm if is_item => false,
            _ if !self.is_whole(slot, live, live, past) => {
                let rest = self.value(slot, &Value::null(), live, past);
                return (rest.child_count() > 0 || self.method == Method::Server).then_some(rest);
            }
            Method::Server => {
                self.caveats.unchanged.push((slot.path(), "another field manager owns it too"));
                true
            }
            Method::Helm if slot.has_known_defaults() => false,
            // Helm also owns the defaults that its updates caused, and this may be one.
            Method::Helm => {
                self.caveats.doubted.push(slot.path());
                true
            }
        };
        stays.then(|| live.clone())
    }
}

/// Whether `merged` has a field that `wanted` lacks, other than a blank one that means the same as none.
fn adds_something(slot: &Slot, wanted: &Node, merged: &Node) -> bool {
    merged.children().enumerate().any(|(index, child)| {
        let key = merged.key_at(index);
        let below = slot.below(key);
        match key.map_or(wanted.child(index), |key| wanted.get(key)) {
            Some(written) => adds_something(&below, written, child),
            None => !below.is_void(child),
        }
    })
}

/// `wanted`, with the fields that `live` has besides and that weren't `applied`.
fn with_possible_defaults(wanted: &Value, live: &Value, applied: Option<&Value>) -> Value {
    let mut merged = wanted.clone();
    if live.is_map() != wanted.is_map() {
        return merged;
    }
    for (index, found) in live.children().enumerate() {
        let key = live.key_at(index);
        let applied = applied.and_then(|applied| key.map_or(applied.items().get(index), |key| applied.get(key)));
        match (key.map_or(Some(index), |key| wanted.position(key)).and_then(|at| merged.child_mut(at)), key) {
            (Some(child), _) if child.is_collection() => *child = with_possible_defaults(child, found, applied),
            (None, Some(key)) if applied.is_none() => merged.set(key, found.clone()),
            _ => {}
        }
    }
    merged
}
