//! Reads a recording from its file.

use std::collections::BTreeMap;

use super::header::{Header, describe};
use crate::krm::{Diagnostic, Input, Item, Source};

/// An object's name in messages, and its API version.
pub type Key = (String, String);

pub fn key(item: &Item) -> Key {
    (describe(item.kind(), item.namespace().unwrap_or_default(), item.name()), item.api_version().to_owned())
}

pub struct Stored<'a> {
    pub(super) header: Header,
    pub(super) objects: BTreeMap<Key, Item<'a>>,
}

impl<'a> Stored<'a> {
    pub fn read(source: &'a Source) -> Result<Self, Diagnostic> {
        let mut faults = Vec::new();
        let items = Input::read(std::slice::from_ref(source), &mut faults).1;
        faults.pop().map_or(Ok(()), Err)?;
        let (headers, objects): (Vec<Item>, Vec<Item>) = items.into_iter().partition(Item::is_recording);
        let header = headers.first().ok_or_else(|| Diagnostic::error(format!("{} is not a recording", source.name)))?;
        Ok(Self {
            header: Header::read(header)?,
            objects: objects.into_iter().map(|item| (key(&item), item)).collect(),
        })
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }
}
