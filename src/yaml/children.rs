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
pub fn is_same(left: &str, right: &str) -> bool {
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

/// A node holds two words for its children, because a large run's time follows the size of its nodes.
enum Children<T, Index> {
    Few(Box<[T]>),
    Many(Box<(Vec<T>, Index)>),
}

impl<T, Index: Default> Children<T, Index> {
    fn new(list: Vec<T>) -> Self {
        if list.len() <= FEW { Self::Few(list.into()) } else { Self::Many(Box::new((list, Index::default()))) }
    }

    fn as_slice(&self) -> &[T] {
        match self {
            Self::Few(list) => list,
            Self::Many(many) => &many.0,
        }
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        match self {
            Self::Few(list) => list,
            Self::Many(many) => &mut many.0,
        }
    }

    fn into_vec(self) -> Vec<T> {
        match self {
            Self::Few(list) => list.into(),
            Self::Many(many) => many.0,
        }
    }

    /// The index starts afresh.
    fn rearrange(&mut self, edit: impl FnOnce(&mut Vec<T>)) {
        let mut list = std::mem::replace(self, Self::Few(Box::default())).into_vec();
        edit(&mut list);
        *self = Self::new(list);
    }
}

/// Their keys differ.
pub struct Entries<E>(Children<E, OnceLock<KeyIndex>>);

struct KeyIndex {
    hasher: RandomState,
    positions: HashTable<usize>,
}

impl KeyIndex {
    fn of(list: &[impl Keyed]) -> Self {
        let mut index = Self { hasher: RandomState::default(), positions: HashTable::with_capacity(list.len()) };
        (0..list.len()).for_each(|position| index.add(list, position));
        index
    }

    fn add(&mut self, list: &[impl Keyed], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(list[*position].key());
        self.positions.insert_unique(hash(&position), position, hash);
    }

    #[inline(never)]
    fn search((list, index): &(Vec<impl Keyed>, OnceLock<Self>), key: &str) -> Option<usize> {
        let index = index.get_or_init(|| Self::of(list));
        index.positions.find(index.hasher.hash_one(key), |position| list[*position].key() == key).copied()
    }
}

impl<E: Keyed> Entries<E> {
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        match &self.0 {
            Children::Few(list) => list.iter().position(|entry| is_same(entry.key(), key)),
            Children::Many(many) => KeyIndex::search(many, key),
        }
    }

    pub fn push(&mut self, entry: E) {
        let Children::Many(many) = &mut self.0 else { return self.rearrange(|list| list.push(entry)) };
        let (list, index) = &mut **many;
        list.push(entry);
        if let Some(index) = index.get_mut() {
            index.add(list, list.len() - 1);
        }
    }

    /// For edits that leave each key as and where it is.
    pub(super) fn in_place(&mut self) -> &mut [E] {
        self.0.as_mut_slice()
    }
}

/// By a field's name and then by its text, the positions of the items that have it.
type FieldIndex = HashMap<String, HashMap<String, Vec<usize>>>;

pub struct Items<I>(Children<I, Mutex<FieldIndex>>);

impl<I> Items<I> {
    /// The positions of the items whose `field` reads as `wanted`. `texts` gives an item's spellings of that field.
    ///
    /// None if the list is too short for an index.
    pub fn search(&self, field: &str, wanted: &str, texts: impl Fn(&I) -> Vec<String>) -> Option<Vec<usize>> {
        let Children::Many(many) = &self.0 else { return None };
        let (list, index) = &**many;
        let mut index = index.lock().unwrap_or_else(PoisonError::into_inner);
        let by_text = index.entry(field.to_owned()).or_insert_with(|| {
            let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, item) in list.iter().enumerate() {
                texts(item).into_iter().for_each(|text| by_text.entry(text).or_default().push(position));
            }
            by_text
        });
        Some(by_text.get(wanted).cloned().unwrap_or_default())
    }

    pub(super) fn push(&mut self, item: I) {
        self.rearrange(|list| list.push(item));
    }

    /// Any edit may change a field, so the index starts afresh.
    pub(super) fn in_place(&mut self) -> &mut [I] {
        if let Children::Many(many) = &mut self.0 {
            many.1.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
        }
        self.0.as_mut_slice()
    }
}

macro_rules! like_a_vec {
    ($($name:ident),*) => {$(
        impl<T> $name<T> {
            pub(super) fn rearrange(&mut self, edit: impl FnOnce(&mut Vec<T>)) {
                self.0.rearrange(edit);
            }

            pub(super) fn into_vec(self) -> Vec<T> {
                self.0.into_vec()
            }
        }

        impl<T> Deref for $name<T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                self.0.as_slice()
            }
        }

        impl<T: Clone> Clone for $name<T> {
            fn clone(&self) -> Self {
                self.to_vec().into()
            }
        }

        impl<T: std::fmt::Debug> std::fmt::Debug for $name<T> {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.as_slice().fmt(formatter)
            }
        }

        impl<T> From<Vec<T>> for $name<T> {
            fn from(list: Vec<T>) -> Self {
                Self(Children::new(list))
            }
        }

        impl<T> FromIterator<T> for $name<T> {
            fn from_iter<S: IntoIterator<Item = T>>(children: S) -> Self {
                Vec::from_iter(children).into()
            }
        }
    )*};
}

like_a_vec!(Entries, Items);
