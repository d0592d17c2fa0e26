//! Pairs the list items of two versions of an object.

use super::fields::FieldSet;
use super::item::Item;
use crate::kinds::Schema;
use crate::kinds::lists::{ListType, keys, same_key};
use crate::yaml::Node;

/// Knows the lists of one object: from FieldsV1, the table of built-in kinds or a schema, and never from a guess.
pub struct Pairing<'p> {
    group: String,
    kind: String,
    schema: Option<Schema<'p>>,
    fields: Option<&'p FieldSet>,
}

impl<'p> Pairing<'p> {
    /// `fields` is what all managers of the live object own.
    pub fn new(item: &Item, schema: Option<Schema<'p>>, fields: Option<&'p FieldSet>) -> Self {
        Self { group: item.group().to_owned(), kind: item.kind().to_owned(), schema, fields }
    }

    /// The type of the list that `path` leads to, by map keys alone.
    pub fn list_type(&self, path: &[impl AsRef<str>]) -> ListType {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let built_in = || {
            keys(&self.group, &self.kind, &path)
                .map(|keys| ListType::Keyed(keys.iter().map(|key| (*key).to_owned()).collect()))
        };
        let declared = || {
            let list = path.iter().try_fold(self.schema?, |schema, key| schema.item().unwrap_or(schema).field(key))?.0;
            let keys =
                list.items_at(&["x-kubernetes-list-map-keys"]).iter().filter_map(Node::as_str).map(str::to_owned);
            match list.str_at(&["x-kubernetes-list-type"])? {
                "map" => Some(ListType::Keyed(keys.collect())),
                "set" => Some(ListType::Set),
                _ => None,
            }
        };
        let otherwise = if path == ["metadata", "finalizers"] { ListType::Set } else { ListType::Atomic };
        built_in().or_else(declared).or_else(|| self.fields?.list_type(&path)).unwrap_or(otherwise)
    }
}

/// What stands in `other`, another version of `item`, where `location` is in the item.
///
/// List items pair by key, scalars by value, and the items of an atomic list by position.
pub fn counterpart<'o, 'a>(item: &Item, location: &[usize], mut other: &'o Node<'a>) -> Option<&'o Node<'a>> {
    let (mut node, mut path) = (&item.root, Vec::new());
    for &index in location {
        let child = node.child(index)?;
        other = match (node.key_at(index), keys(item.group(), item.kind(), &path)) {
            (Some(key), _) => other.get(key)?,
            (None, Some(keys)) => other.items().iter().find(|candidate| same_key(keys, child, candidate))?,
            (None, None) if child.is_collection() => other.items().get(index)?,
            (None, None) => other.items().iter().find(|candidate| *candidate == child)?,
        };
        path.extend(node.key_at(index));
        node = child;
    }
    Some(other)
}
