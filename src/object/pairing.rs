//! Pairs the list items of two versions of an object.

use super::field_set::FieldSet;
use super::item::Item;
use crate::kinds::Types;
use crate::kinds::lists::{ListType, with_same_key};
use crate::yaml::Node;

/// Knows the lists of one object: from a schema or from FieldsV1, and never from a guess.
pub struct Pairing<'p> {
    pub types: Types<'p>,
    /// What all managers of the live object own.
    pub fields: Option<&'p FieldSet>,
}

impl Pairing<'_> {
    /// The type of the list that `path` leads to, by map keys alone.
    pub fn list_type(&self, path: &[impl AsRef<str>]) -> ListType {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        self.types.list_type(&path).or_else(|| self.fields?.list_type(&path)).unwrap_or(ListType::Atomic)
    }
}

/// What stands in `other`, another version of `item`, where `location` is in the item.
///
/// List items pair by key, scalars by value, and the items of an atomic list by position.
pub fn counterpart<'o, 'a>(item: &Item, location: &[usize], mut other: &'o Node<'a>) -> Option<&'o Node<'a>> {
    let (mut node, mut path) = (&item.root, Vec::new());
    for &index in location {
        let child = node.child(index)?;
        other = match node.key_at(index) {
            Some(key) => other.get(key)?,
            None => match item.types(None).list_type(&path) {
                Some(ListType::Keyed(keys)) => other.child(*with_same_key(&keys, child, other).first()?)?,
                _ if child.is_collection() => other.items().get(index)?,
                _ => other.items().iter().find(|candidate| *candidate == child)?,
            },
        };
        path.extend(node.key_at(index));
        node = child;
    }
    Some(other)
}
