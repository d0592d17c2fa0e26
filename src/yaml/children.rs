//! A map's entries and a list's items. Long ones get an index when they are first searched.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Up to this many children are searched one by one, which beats hashing.
const FEW: usize = 32;

pub trait Keyed {
    fn key(&self) -> &str;
}

/// `==`, without a call to the C library, which for a key of the usual length costs more than comparing it.
#[inline]
fn is_same(left: &str, right: &str) -> bool {
    fn have_same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => have_same_ends::<4>(left.as_bytes(), right.as_bytes()),
            8..=16 => have_same_ends::<8>(left.as_bytes(), right.as_bytes()),
            _ => left == right,
        }
}

/// Their keys differ.
#[derive(Clone)]
pub struct Entries<E> {
    list: Vec<E>,
    index: Option<Box<OnceLock<KeyIndex>>>,
}

#[derive(Clone)]
struct KeyIndex {
    hasher: RandomState,
    positions: HashTable<usize>,
}

impl KeyIndex {
    fn add(&mut self, list: &[impl Keyed], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(list[*position].key());
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl<E: Keyed> Entries<E> {
    pub fn position(&self, key: &str) -> Option<usize> {
        let Some(index) = &self.index else { return self.list.iter().position(|entry| is_same(entry.key(), key)) };
        let index = index.get_or_init(|| {
            let mut index =
                KeyIndex { hasher: RandomState::default(), positions: HashTable::with_capacity(self.list.len()) };
            (0..self.list.len()).for_each(|position| index.add(&self.list, position));
            index
        });
        index.positions.find(index.hasher.hash_one(key), |position| self.list[*position].key() == key).copied()
    }

    pub fn push(&mut self, entry: E) {
        self.list.push(entry);
        match self.index.as_deref_mut().and_then(OnceLock::get_mut) {
            Some(index) => index.add(&self.list, self.list.len() - 1),
            None if self.list.len() == FEW + 1 => self.index = Some(Box::default()),
            None => {}
        }
    }

    /// For edits that leave each key as and where it is.
    pub(super) fn in_place(&mut self) -> &mut [E] {
        &mut self.list
    }

    pub(super) fn rearrange(&mut self, edit: impl FnOnce(&mut Vec<E>)) {
        edit(&mut self.list);
        *self = std::mem::take(&mut self.list).into();
    }

    pub(super) fn into_vec(self) -> Vec<E> {
        self.list
    }
}

impl<E> From<Vec<E>> for Entries<E> {
    fn from(list: Vec<E>) -> Self {
        Self { index: (list.len() > FEW).then(Box::default), list }
    }
}

/// By a field's name and then by its text, the positions of the items that have it.
type FieldIndex = HashMap<String, HashMap<String, Vec<usize>>>;

pub struct Items<I> {
    list: Vec<I>,
    index: Option<Box<Mutex<FieldIndex>>>,
}

impl<I> Items<I> {
    /// The positions of the items whose `field` reads as `wanted`. `texts` gives an item's spellings of that field.
    ///
    /// None if the list is too short for an index.
    pub fn search(&self, field: &str, wanted: &str, texts: impl Fn(&I) -> Vec<String>) -> Option<Vec<usize>> {
        let mut index = self.index.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let by_text = index.entry(field.to_owned()).or_insert_with(|| {
            let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, item) in self.list.iter().enumerate() {
                texts(item).into_iter().for_each(|text| by_text.entry(text).or_default().push(position));
            }
            by_text
        });
        Some(by_text.get(wanted).cloned().unwrap_or_default())
    }

    /// Any edit may change a field, so the index starts afresh.
    pub(super) fn edit(&mut self) -> &mut Vec<I> {
        match &mut self.index {
            Some(index) => index.get_mut().unwrap_or_else(PoisonError::into_inner).clear(),
            None if self.list.len() > FEW => self.index = Some(Box::default()),
            None => {}
        }
        &mut self.list
    }

    pub(super) fn into_vec(self) -> Vec<I> {
        self.list
    }
}

impl<I> From<Vec<I>> for Items<I> {
    fn from(list: Vec<I>) -> Self {
        Self { index: (list.len() > FEW).then(Box::default), list }
    }
}

impl<I: Clone> Clone for Items<I> {
    fn clone(&self) -> Self {
        self.list.clone().into()
    }
}

macro_rules! like_a_slice {
    ($($name:ident),*) => {$(
        impl<T> Deref for $name<T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                &self.list
            }
        }

        impl<T: std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.list.fmt(formatter)
            }
        }

        impl<T> FromIterator<T> for $name<T> {
            fn from_iter<S: IntoIterator<Item = T>>(children: S) -> Self {
                Vec::from_iter(children).into()
            }
        }
    )*};
}

like_a_slice!(Entries, Items);
