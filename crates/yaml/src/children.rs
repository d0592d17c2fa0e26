//! A map's entries and a list's items.
//!
//! Long ones get an index when they are first searched. Without it, looking up each of them would take quadratic time.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::node::{Entry, Node};

/// Up to this many children are searched one by one.
const FEW: usize = 32;

/// This is two words in size, and a `Vec` beside an index would be five. Most of a run's memory goes to nodes.
#[derive(Debug)]
pub enum Children<T, Index> {
    Few(Box<[T]>),
    Many(Box<(Vec<T>, Index)>),
}

/// A map's entries, in the order of the source. No two have the same key.
pub type Entries<'a> = Children<Entry<'a>, OnceLock<KeyIndex>>;

pub type Items<'a> = Children<Node<'a>, Mutex<FieldIndex>>;

/// By a field's name and then by its text, the positions of the items that have it.
type FieldIndex = HashMap<String, HashMap<String, Vec<usize>>>;

/// The positions of a map's entries, by the hashes of their keys.
#[derive(Debug)]
pub struct KeyIndex {
    hasher: RandomState,
    positions: HashTable<usize>,
}

impl KeyIndex {
    fn of(list: &[Entry]) -> Self {
        let mut index = Self { hasher: RandomState::default(), positions: HashTable::with_capacity(list.len()) };
        (0..list.len()).for_each(|position| index.add(list, position));
        index
    }

    fn add(&mut self, list: &[Entry], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&*list[*position].key);
        self.positions.insert_unique(hash(&position), position, hash);
    }

    fn find(&self, list: &[Entry], key: &str) -> Option<usize> {
        self.positions.find(self.hasher.hash_one(key), |position| list[*position].key == key).copied()
    }
}

impl<'a> Entries<'a> {
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        match self {
            Self::Few(list) => list.iter().position(|entry| entry.key == key),
            Self::Many(many) => {
                let (list, index) = &**many;
                index.get_or_init(|| KeyIndex::of(list)).find(list, key)
            }
        }
    }

    pub(crate) fn push(&mut self, entry: Entry<'a>) {
        let Self::Many(many) = self else { return self.rearrange(|list| list.push(entry)) };
        let (list, index) = &mut **many;
        list.push(entry);
        if let Some(index) = index.get_mut() {
            index.add(list, list.len() - 1);
        }
    }
}

impl<'a> Items<'a> {
    /// The positions of the items whose `field` may read as `text`. A short list has no index, and gives them all.
    pub(crate) fn that_may_have(&self, field: &str, text: &str) -> Vec<usize> {
        let Self::Many(many) = self else { return (0..self.len()).collect() };
        let (list, index) = &**many;
        let mut index = index.lock().unwrap_or_else(PoisonError::into_inner);
        let by_text = index.entry(field.to_owned()).or_insert_with(|| positions_by_text(list, field));
        by_text.get(text).cloned().unwrap_or_default()
    }

    /// For edits of the items. Any of them may change a field, so the index is cleared.
    pub(crate) fn in_place(&mut self) -> &mut [Node<'a>] {
        if let Self::Many(many) = self {
            many.1.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
        }
        self.as_mut_slice()
    }
}

/// An item whose field is an unquoted `1.10` is listed under both `1.10` and `1.1`.
fn positions_by_text(items: &[Node], field: &str) -> HashMap<String, Vec<usize>> {
    let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, item) in items.iter().enumerate() {
        let Some(value) = item.get(field) else { continue };
        let mut texts: Vec<_> = value.written_text().into_iter().chain(value.scalar_text()).collect();
        texts.dedup();
        for text in texts {
            by_text.entry(text.into_owned()).or_default().push(position);
        }
    }
    by_text
}

impl<T, Index: Default> Children<T, Index> {
    /// The index is kept, so no key of a map may change or move.
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        match self {
            Self::Few(list) => list,
            Self::Many(many) => &mut many.0,
        }
    }

    pub(crate) fn into_vec(self) -> Vec<T> {
        match self {
            Self::Few(list) => list.into(),
            Self::Many(many) => many.0,
        }
    }

    /// For edits that add, remove or move children. The index is dropped.
    pub(crate) fn rearrange(&mut self, edit: impl FnOnce(&mut Vec<T>)) {
        let mut list = std::mem::replace(self, Self::Few(Box::default())).into_vec();
        edit(&mut list);
        *self = list.into();
    }
}

impl<T, Index> Deref for Children<T, Index> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Few(list) => list,
            Self::Many(many) => &many.0,
        }
    }
}

impl<T: Clone, Index: Default> Clone for Children<T, Index> {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl<T, Index: Default> From<Vec<T>> for Children<T, Index> {
    fn from(list: Vec<T>) -> Self {
        if list.len() <= FEW { Self::Few(list.into()) } else { Self::Many(Box::new((list, Index::default()))) }
    }
}

impl<T, Index: Default> FromIterator<T> for Children<T, Index> {
    fn from_iter<S: IntoIterator<Item = T>>(children: S) -> Self {
        Vec::from_iter(children).into()
    }
}
