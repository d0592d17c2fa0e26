//! Copies fields from a live object into its desired version. List items pair by key.

use crate::diagnostics::{Problem, problem};
use crate::kinds::lists::{ListKey, ListType, with_same_key};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::yaml::{Node, Segment, Value};

pub struct Copier<'c> {
    pairing: &'c Pairing<'c>,
    /// Whether a field that is absent live is removed.
    removes: bool,
    /// The map keys that lead to where the copying stands.
    keys: Vec<String>,
    pub has_matched: bool,
}

impl<'c> Copier<'c> {
    pub fn new(pairing: &'c Pairing<'c>, removes: bool) -> Self {
        Self { pairing, removes, keys: Vec::new(), has_matched: false }
    }

    /// Runs `copy` on the map's child at `key`. A missing child is made only if something is copied into it.
    fn enter<T>(
        &mut self,
        desired: &mut Node,
        key: &str,
        live: Option<&Node>,
        copy: impl FnOnce(&mut Self, &mut Node) -> T,
    ) -> T {
        self.keys.push(key.to_owned());
        let result = match desired.get_mut(key).filter(|child| !child.is_null()) {
            Some(child) => copy(self, child),
            None => {
                let mut child = if live.is_some_and(Node::is_list) { Value::list([]) } else { Value::empty_map() };
                let result = copy(self, &mut child);
                if child.child_count() > 0 {
                    desired.set(key, child);
                }
                result
            }
        };
        self.keys.pop();
        result
    }

    fn list_type(&self) -> ListType {
        self.pairing.list_type(&self.keys)
    }

    pub fn path(&mut self, path: &[Segment], desired: &mut Node, live: Option<&Node>) -> Result<(), Problem> {
        let Some((segment, rest)) = path.split_first() else { return Ok(()) };
        if desired.is_list() {
            return self.path_in_list(segment, rest, desired, live);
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
            self.has_matched |= rest.is_empty();
            match (value, desired.get_mut(&key)) {
                _ if !rest.is_empty() => {
                    self.enter(desired, &key, value, |copier, child| copier.path(rest, child, value))?
                }
                (Some(value), Some(written)) => written.assign(value.to_value()),
                (Some(value), None) => desired.set(&key, value.to_value()),
                (None, _) if self.removes => removed.extend(desired.locate(&[&key])),
                (None, _) => {}
            }
        }
        desired.remove_all(removed);
        Ok(())
    }

    fn path_in_list(
        &mut self,
        segment: &Segment,
        rest: &[Segment],
        desired: &mut Node,
        live: Option<&Node>,
    ) -> Result<(), Problem> {
        let (live_items, list_type) = (live.map_or(&[][..], Node::items), self.list_type());
        let is_single = desired.child_count() <= 1 && live_items.len() <= 1;
        let partners_in = |list: &Node, item: &Node| match (&list_type, segment) {
            (ListType::Keyed(keys), _) => Ok(with_same_key(keys, item, list)),
            (ListType::Set, _) => Ok((0..list.child_count()).filter(|&at| list.child(at) == Some(item)).collect()),
            (ListType::Atomic, Segment::Where { key, .. }) => Ok(with_same_key(&[ListKey::named(key)], item, list)),
            (ListType::Atomic, _) if is_single || list.items().is_empty() => Ok((0..list.items().len()).collect()),
            (ListType::Atomic, _) => Err(problem!(
                AmbiguousReference,
                "the items of `{}` have no known key; name the item as [key=value], or preserve the whole list",
                self.keys.join(".")
            )),
        };
        let mut partners = Vec::new();
        for (index, item) in desired.items().iter().enumerate().filter(|(index, _)| segment.selects(desired, *index)) {
            match live.filter(|live| live.is_list()).map_or(Ok(Vec::new()), |live| partners_in(live, item))?[..] {
                [] => partners.push((index, None)),
                [only] => partners.push((index, Some(&live_items[only]))),
                _ => {
                    return Err(problem!(
                        AmbiguousReference,
                        "several live items of `{}` have the same key",
                        self.keys.join(".")
                    ));
                }
            }
        }
        // An index names one of the desired items, so it can't call for a new one.
        let may_add = rest.is_empty() && !matches!(segment, Segment::Key(_));
        let is_new = |(index, item): &(usize, &Node)| {
            live.is_some_and(|live| segment.selects(live, *index))
                && partners_in(desired, item).is_ok_and(|partners| partners.is_empty())
        };
        let added: Vec<Value> =
            live_items.iter().enumerate().filter(|_| may_add).filter(is_new).map(|(_, item)| item.to_value()).collect();
        self.has_matched |= !added.is_empty() || (rest.is_empty() && !partners.is_empty());
        let mut removed = Vec::new();
        for (index, partner) in partners {
            match (desired.child_mut(index), partner) {
                (Some(item), Some(partner)) if rest.is_empty() => item.assign(partner.to_value()),
                (Some(item), Some(partner)) => self.path(rest, item, Some(partner))?,
                _ if rest.is_empty() && self.removes => removed.push(vec![index]),
                // An item that isn't live is new, and is left alone like a new object.
                _ => self.has_matched = true,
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
        let list_type = live.is_list().then(|| self.list_type());
        let partner = |value: &Node| match &list_type {
            Some(ListType::Keyed(keys)) => with_same_key(keys, value, desired).first().copied(),
            _ => desired.items().iter().position(|item| item == value),
        };
        let partners: Vec<Option<usize>> = live.items().iter().map(partner).collect();
        for (index, value) in live.children().enumerate() {
            let Some((below, all_below)) = owned.below(live, index).zip(all.below(live, index)) else { continue };
            let is_whole =
                all_below.is_leaf() && !(value.is_map() && self.keys.last().is_some_and(|key| key == "metadata"));
            if let Some(key) = live.key_at(index) {
                match desired.get_mut(key) {
                    Some(written) if is_whole => written.assign(value.to_value()),
                    None if is_whole => desired.set(key, value.to_value()),
                    _ => self
                        .enter(desired, key, Some(value), |copier, child| copier.owned(below, all_below, child, value)),
                }
                continue;
            }
            match partners[index].and_then(|at| desired.child_mut(at)) {
                Some(item) => self.owned(below, all_below, item, value),
                // Owning a field of an item that the author has dropped is no reason to bring it back.
                None if below.is_member() => desired.push(value.to_value()),
                None => {}
            }
        }
    }
}
