//! The three-way comparison: what is wanted, what is live, and what was applied before.

use std::collections::{HashMap, VecDeque};

use super::delta::{Delta, Member, Side};
use super::server::{self, Server};
use crate::functions::strip::Defaulted;
use crate::kinds::Schema;
use crate::kinds::lists::ListType;
use crate::krm::fields::FieldSet;
use crate::krm::pairing::Pairing;
use crate::yaml::{Node, Segment, Value, to_json};

/// What is known about one place in the live object.
#[derive(Clone, Copy, Default)]
pub struct Known<'k> {
    pub last_applied: Option<&'k Value>,
    /// What we own by server-side apply, and what others own.
    pub ours: Option<&'k FieldSet>,
    pub theirs: Option<&'k FieldSet>,
    pub schema: Option<&'k Schema>,
    pub defaults: Option<&'k Defaulted>,
    /// Applying replaces a value around this place whole.
    pub is_atomic: bool,
}

impl<'k> Known<'k> {
    fn below(self, live: &Node, index: usize, last_applied: Option<&'k Value>) -> Self {
        Self {
            last_applied: last_applied.filter(|value| !value.is_null()),
            ours: self.ours.and_then(|set| set.below(live, index)),
            theirs: self.theirs.and_then(|set| set.below(live, index)),
            schema: self.schema.and_then(|schema| schema.child(live.key_at(index))),
            defaults: self.defaults.and_then(|defaults| defaults.below.get(&index)),
            is_atomic: self.is_atomic,
        }
    }

    fn was_applied(self) -> bool {
        self.last_applied.is_some() || self.ours.is_some()
    }
}

pub struct Comparison<'c> {
    pub kind: &'c str,
    /// Custom resources are stored as they are written.
    pub is_built_in: bool,
    pub has_last_applied: bool,
    pub pairing: Pairing<'c>,
}

fn by_key(map: &Value) -> HashMap<&str, (usize, &Value)> {
    map.entries().iter().enumerate().map(|(index, entry)| (&*entry.key, (index, &entry.value))).collect()
}

impl Comparison<'_> {
    pub fn compare(&self, path: &[&str], wanted: &Value, live: &Value, known: Known) -> Delta {
        let guarded =
            |delta| if wanted.is_sensitive() || live.is_sensitive() { Delta::Secret(Box::new(delta)) } else { delta };
        if wanted.is_map() && live.is_map() {
            guarded(Delta::Map(self.maps(path, wanted, live, known)))
        } else if wanted.is_list() && live.is_list() {
            guarded(self.lists(path, wanted, live, known))
        } else if wanted == live || self.server().is_respelt(path, wanted, live) {
            Delta::Same(wanted.clone())
        } else {
            Delta::replaced(live, wanted)
        }
    }

    fn server(&self) -> Server<'_> {
        Server { kind: self.kind, types: &self.pairing.types, is_built_in: self.is_built_in }
    }

    fn is_omitted(&self, path: &[&str], value: &Value) -> bool {
        value.is_null()
            || ((self.is_built_in || path.first() == Some(&"metadata")) && self.server().is_omitted(path, value))
    }

    fn is_default(&self, path: &[&str], value: &Value, known: Known) -> bool {
        self.is_omitted(path, value)
            || (self.is_built_in && self.server().is_default(path, value, known.defaults))
            || known.schema.and_then(|schema| schema.default.as_ref()).is_some_and(|default| default == value)
    }

    fn maps(&self, path: &[&str], wanted: &Value, live: &Value, mut known: Known) -> Vec<(String, Delta)> {
        known.is_atomic |= known.ours.is_some_and(FieldSet::is_leaf)
            && self.server().schema_at(path).is_some_and(Schema::is_atomic_map);
        let (wanted_keys, live_keys) = (by_key(wanted), by_key(live));
        let applied = known.last_applied.map(by_key).unwrap_or_default();
        let below = |key: &str, index| known.below(live, index, applied.get(key).map(|(_, value)| *value));
        let mut entries = Vec::new();
        for entry in wanted.entries().iter().filter(|entry| !entry.value.is_null()) {
            let (key, value) = (&*entry.key, &entry.value);
            let path = [path, &[key]].concat();
            let is_omitted = self.is_omitted(&path, value);
            let delta = match live_keys.get(key) {
                None if is_omitted => continue,
                None => Delta::added(value),
                Some(&(index, found)) => {
                    let known = below(key, index);
                    if is_omitted && (server::is_allocated(&path) || self.is_default(&path, found, known)) {
                        continue;
                    }
                    self.compare(&path, value, found, known)
                }
            };
            entries.push((key.to_owned(), delta));
        }
        for (index, entry) in live.entries().iter().enumerate() {
            let key = &*entry.key;
            if wanted_keys.get(key).is_none_or(|(_, value)| value.is_null()) {
                let delta = self.left_out(&[path, &[key]].concat(), &entry.value, below(key, index));
                entries.extend(delta.map(|delta| (key.to_owned(), delta)));
            }
        }
        entries
    }

    /// What applying does to a live field that the input doesn't have. None if it stays.
    fn left_out(&self, path: &[&str], live: &Value, known: Known) -> Option<Delta> {
        // Within an atomic value nothing says who wrote a field, so it takes knowing the defaults.
        let knows_defaults = self.is_built_in || (known.schema.is_some() && !self.has_last_applied);
        if !(known.was_applied() || (known.is_atomic && knows_defaults)) || self.is_default(path, live, known) {
            return None;
        }
        let is_shared = known.theirs.is_some() || path.first() == Some(&"metadata");
        let is_whole = known.is_atomic || known.ours.is_some_and(FieldSet::is_leaf);
        if live.child_count() == 0 || is_whole {
            let stays = known.last_applied.is_none() && known.theirs.is_some() && !known.is_atomic;
            return (!stays).then(|| Delta::removed(live));
        }
        let emptied = if live.is_map() { Value::empty_map() } else { Value::list([]) };
        let delta = self.compare(path, &emptied, live, known);
        let removed = delta.side(Side::Before).filter(|removed| removed.child_count() > 0)?;
        Some(if is_shared && removed.child_count() < live.child_count() { delta } else { Delta::removed(&removed) })
    }

    fn lists(&self, path: &[&str], wanted: &Value, live: &Value, mut known: Known) -> Delta {
        let mut list_type = if known.is_atomic { ListType::Atomic } else { self.pairing.list_type(path) };
        if let ListType::Keyed(keys) = &mut list_type {
            // A server fills in the key fields that are left out.
            keys.retain(|key| key.default.is_some() || wanted.items().iter().all(|item| item.get(&key.name).is_some()));
        }
        known.is_atomic = list_type == ListType::Atomic;
        let identity = |index: usize, item: &Value| match &list_type {
            ListType::Atomic => vec![index.to_string()],
            ListType::Set => vec![to_json(item)],
            ListType::Keyed(keys) => keys.iter().map(|key| key.of(item).unwrap_or_default().into_owned()).collect(),
        };
        let segment = |index: usize, item: &Value| {
            let key = if let ListType::Keyed(keys) = &list_type { keys.first() } else { None };
            let named = key.and_then(|key| {
                let value = item.get(&key.name).filter(|value| !value.is_sensitive())?.scalar_text()?.into_owned();
                Some(Segment::Where { key: key.name.clone(), value })
            });
            named.unwrap_or_else(|| Segment::Key(index.to_string()))
        };
        let applied = known.last_applied.map_or(&[][..], Node::items).iter().enumerate();
        let applied: HashMap<_, _> = applied.map(|(index, item)| (identity(index, item), item)).collect();
        let below = |index, item| known.below(live, index, applied.get(&identity(index, item)).copied());
        let mut unpaired: HashMap<_, VecDeque<_>> = HashMap::new();
        for (index, item) in live.items().iter().enumerate() {
            unpaired.entry(identity(index, item)).or_default().push_back((index, item));
        }

        let mut members = Vec::new();
        for (index, item) in wanted.items().iter().enumerate() {
            let pair = unpaired.get_mut(&identity(index, item)).and_then(VecDeque::pop_front);
            let delta = pair
                .map_or_else(|| Delta::added(item), |(at, found)| self.compare(path, item, found, below(at, found)));
            members.push(Member { segment: segment(index, item), live_index: pair.map(|(at, _)| at), delta });
        }
        let is_reordered =
            list_type != ListType::Set && !members.iter().filter_map(|member| member.live_index).is_sorted();
        let mut rest: Vec<_> = unpaired.into_values().flatten().collect();
        rest.sort_by_key(|(index, _)| *index);
        for (index, item) in
            rest.into_iter().filter(|&(index, item)| known.is_atomic || below(index, item).was_applied())
        {
            members.push(Member {
                segment: segment(index, item),
                live_index: Some(index),
                delta: Delta::removed(item),
            });
        }
        Delta::List { members, is_reordered }
    }
}
