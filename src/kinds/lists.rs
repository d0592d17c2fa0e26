//! What identifies an item in a list.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use crate::yaml::{Node, to_json};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListType {
    /// Items are identified by these fields.
    Keyed(Vec<ListKey>),
    /// Items are identified by their value.
    Set,
    /// The list is one value.
    Atomic,
}

impl ListType {
    /// For each of `items`, the position of its version among `others`. Items with the same identity pair in order.
    pub fn pair(&self, items: &[Node], others: &[Node]) -> Vec<Option<usize>> {
        // A key that an item leaves out may have a default that we don't know.
        let is_usable =
            |key: &&ListKey| key.default.is_some() || items.iter().all(|item| item.get(&key.name).is_some());
        let keys: Vec<&ListKey> =
            if let Self::Keyed(keys) = self { keys.iter().filter(is_usable).collect() } else { Vec::new() };
        let identity = |item: &Node| match self {
            Self::Set => vec![to_json(item)],
            _ => keys.iter().map(|key| key.of(item).unwrap_or_default().into_owned()).collect(),
        };
        let mut unpaired: HashMap<Vec<String>, VecDeque<usize>> = HashMap::new();
        for (position, other) in others.iter().enumerate() {
            unpaired.entry(identity(other)).or_default().push_back(position);
        }
        items.iter().map(|item| unpaired.get_mut(&identity(item))?.pop_front()).collect()
    }
}

/// A field that is part of a list item's identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListKey {
    pub name: String,
    /// What a server puts there if the item doesn't say.
    pub default: Option<String>,
}

impl ListKey {
    /// A key that no schema describes. Wherever ports are keyed by their protocol, its default is TCP.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), default: (name == "protocol").then(|| "TCP".to_owned()) }
    }

    /// This key's value in `item`, as text. To a server, an empty one is as good as none.
    pub fn of<'k>(&'k self, item: &'k Node) -> Option<Cow<'k, str>> {
        let text =
            |value: &'k Node| if value.is_collection() { Some(to_json(value).into()) } else { value.scalar_text() };
        let written = item.get(&self.name).and_then(text).filter(|text| !text.is_empty());
        written.or(self.default.as_deref().map(Cow::Borrowed))
    }
}

/// Whether two items of a keyed list are versions of the same one.
pub fn same_key(keys: &[ListKey], left: &Node, right: &Node) -> bool {
    keys.iter().all(|key| key.of(left) == key.of(right))
}

/// The positions in `list` of the versions of `item`.
pub fn with_same_key(keys: &[ListKey], item: &Node, list: &Node) -> Vec<usize> {
    let text = |key: &ListKey| {
        item.get(&key.name).and_then(Node::scalar_text).filter(|text| !text.is_empty() && key.default.is_none())
    };
    let candidates = keys.iter().find_map(|key| Some(list.items_that_may_have(&key.name, &text(key)?)));
    let mut positions = candidates.unwrap_or_else(|| (0..list.items().len()).collect());
    positions.retain(|&at| same_key(keys, item, &list.items()[at]));
    positions
}
