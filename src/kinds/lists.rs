//! What identifies an item in a list.

use std::borrow::Cow;

use crate::yaml::{Node, to_json};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListType {
    /// Items are identified by these fields.
    Keyed(Vec<Key>),
    /// Items are identified by their value.
    Set,
    /// The list is one value.
    Atomic,
}

/// A field that is part of a list item's identity.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub name: String,
    /// What a server puts there if the item doesn't say.
    pub default: Option<String>,
}

impl Key {
    /// A key that no schema describes. Wherever ports are keyed by their protocol, its default is TCP.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), default: (name == "protocol").then(|| "TCP".to_owned()) }
    }

    /// This key's value in `item`, as text. To a server, an empty one is as good as none.
    pub fn of<'k>(&'k self, item: &'k Node) -> Option<Cow<'k, str>> {
        let text =
            |value: &'k Node| if value.is_collection() { Some(to_json(value).into()) } else { value.scalar_text() };
        item.get(&self.name)
            .and_then(text)
            .filter(|text| !text.is_empty())
            .or(self.default.as_deref().map(Cow::Borrowed))
    }
}

/// Whether two items of a keyed list are versions of the same one.
pub fn same_key(keys: &[Key], left: &Node, right: &Node) -> bool {
    keys.iter().all(|key| key.of(left) == key.of(right))
}
