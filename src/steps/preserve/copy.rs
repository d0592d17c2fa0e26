//! Copies fields from a live object into its desired version. List items pair by key.

use crate::diagnostics::{Problem, problem};
use crate::kinds::lists::{ListKey, ListType, with_same_key};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::yaml::{Node, Segment, Value};

/// Sets a key, and keeps the author's layout and comments wherever the value stays the same.
pub fn put(map: &mut Node, key: &str, value: Value) {
    match map.get_mut(key) {
        Some(written) => written.assign(value),
        None => map.set(key, value),
    }
}

/// The positions of all versions of `item` in `list`. `ListType::pair` gives only one, which would hide an ambiguity.
fn versions_in(list: &Node, item: &Node, list_type: &ListType) -> Vec<usize> {
    match list_type {
        ListType::Keyed(keys) => with_same_key(keys, item, list),
        _ => (0..list.items().len()).filter(|&at| list.items()[at] == *item).collect(),
    }
}

pub struct Copier<'c> {
    pairing: &'c Pairing<'c>,
    /// Whether a field that is absent live is removed.
    removes: bool,
    /// The map keys that lead to where the copying stands.
    keys: Vec<String>,
}

impl<'c> Copier<'c> {
    pub fn new(pairing: &'c Pairing<'c>, removes: bool) -> Self {
        Self { pairing, removes, keys: Vec::new() }
    }

    /// Runs `copy` on the map's child at `key`. A missing child is made only if something is copied into it.
    fn enter<T>(&mut self, map: &mut Node, key: &str, is_list: bool, copy: impl Fn(&mut Self, &mut Node) -> T) -> T {
        self.keys.push(key.to_owned());
        let result = match map.get_mut(key).filter(|child| !child.is_null()) {
            Some(child) => copy(self, child),
            None => {
                let mut child = if is_list { Value::list([]) } else { Value::empty_map() };
                let result = copy(self, &mut child);
                if child.child_count() > 0 {
                    map.set(key, child);
                }
                result
            }
        };
        self.keys.pop();
        result
    }

    /// Copies the fields of `live` that `path` matches.
    pub fn path(&mut self, path: &[Segment], desired: &mut Node, live: Option<&Node>) -> Result<(), Problem> {
        let Some((segment, rest)) = path.split_first() else { return Ok(()) };
        if desired.is_list() {
            return self.path_in_list(path, desired, live.filter(|live| live.is_list()));
        } else if !desired.is_map() {
            return Ok(());
        }
        let mut keys = Vec::new();
        segment.for_each_match(desired, |index, _| keys.extend(desired.key_at(index).map(str::to_owned)));
        if let Some(live) = live {
            segment.for_each_match(live, |index, _| {
                keys.extend(live.key_at(index).filter(|key| desired.get(key).is_none()).map(str::to_owned))
            });
        }
        let mut removed = Vec::new();
        for key in keys {
            let value = live.and_then(|live| live.get(&key));
            if !rest.is_empty() {
                let is_list = value.is_some_and(Node::is_list);
                self.enter(desired, &key, is_list, |copier, child| copier.path(rest, child, value))?;
                continue;
            }

            match value {
                Some(value) => put(desired, &key, value.to_value()),
                None if self.removes => removed.extend(desired.locate(&[&key])),
                None => {}
            }
        }
        desired.remove_all(removed);
        Ok(())
    }

    fn path_in_list(&mut self, path: &[Segment], desired: &mut Node, live: Option<&Node>) -> Result<(), Problem> {
        let Some((segment, rest)) = path.split_first() else { return Ok(()) };
        let live_items = live.map_or(&[][..], Node::items);
        let list_type = self.pairing.list_type(&self.keys);
        let list_name = self.keys.join(".");
        let is_single = desired.child_count() <= 1 && live_items.len() <= 1;
        let partners_in = |list: &Node, item: &Node| match (&list_type, segment) {
            (ListType::Keyed(_) | ListType::Set, _) => Ok(versions_in(list, item, &list_type)),
            (ListType::Atomic, Segment::Where { key, .. }) => Ok(with_same_key(&[ListKey::named(key)], item, list)),
            (ListType::Atomic, _) if is_single || list.items().is_empty() => Ok((0..list.items().len()).collect()),
            (ListType::Atomic, _) => Err(problem!(
                AmbiguousReference,
                "the items of `{list_name}` have no known key; name the item as [key=value], or preserve the whole list"
            )),
        };
        let mut partners = Vec::new();
        for (index, item) in desired.items().iter().enumerate().filter(|(index, _)| segment.selects(desired, *index)) {
            match live.map_or(Ok(Vec::new()), |live| partners_in(live, item))?[..] {
                [] => partners.push((index, None)),
                [only] => partners.push((index, Some(&live_items[only]))),
                _ => return Err(problem!(AmbiguousReference, "several live items of `{list_name}` have the same key")),
            }
        }
        // An index names one of the desired items, so it can't call for a new one.
        let may_add = rest.is_empty() && !matches!(segment, Segment::Key(_));
        let is_new = |(index, item): &(usize, &Node)| {
            may_add
                && live.is_some_and(|live| segment.selects(live, *index))
                && partners_in(desired, item).is_ok_and(|partners| partners.is_empty())
        };
        let added: Vec<Value> = live_items.iter().enumerate().filter(is_new).map(|(_, item)| item.to_value()).collect();

        let mut removed = Vec::new();
        for (index, partner) in partners {
            match (desired.child_mut(index), partner) {
                (Some(item), Some(partner)) if rest.is_empty() => item.assign(partner.to_value()),
                (Some(item), Some(partner)) => self.path(rest, item, Some(partner))?,
                _ if rest.is_empty() && self.removes => removed.push(vec![index]),
                // An item that isn't live is new, and is left alone like a new object.
                _ => {}
            }
        }
        desired.remove_all(removed);
        added.into_iter().for_each(|item| desired.push(item));
        Ok(())
    }

    /// Copies what `owned` has of `live`. `all` is every manager's fields, which tells granular maps from atomic ones.
    pub fn owned(&mut self, owned: &FieldSet, all: &FieldSet, desired: &mut Node, live: &Node) {
        if desired.is_map() != live.is_map() || !desired.is_collection() {
            return;
        }
        let list_type = self.pairing.list_type(&self.keys);
        let partner = |item| versions_in(desired, item, &list_type).first().copied();
        let partners: Vec<Option<usize>> = live.items().iter().map(partner).collect();
        for (index, value) in live.children().enumerate() {
            let Some((below, all_below)) = owned.below(live, index).zip(all.below(live, index)) else { continue };
            // Labels and annotations are merged key by key, even where the managers own only the empty map.
            let is_metadata_map = value.is_map() && self.keys.last().is_some_and(|key| key == "metadata");
            match live.key_at(index) {
                Some(key) if all_below.is_leaf() && !is_metadata_map => put(desired, key, value.to_value()),
                Some(key) => self
                    .enter(desired, key, value.is_list(), |copier, child| copier.owned(below, all_below, child, value)),
                None => match partners[index].and_then(|at| desired.child_mut(at)) {
                    Some(item) => self.owned(below, all_below, item, value),
                    // Owning a field of an item that the author has dropped is no reason to bring it back.
                    None if below.is_member() => desired.push(value.to_value()),
                    None => {}
                },
            }
        }
    }
}
