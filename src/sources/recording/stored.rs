//! Reads a recording from its file.

use std::collections::BTreeMap;
use std::path::Path;

use super::header::{Header, describe};
use crate::diagnostics::{Code, Diagnostic, Sink, problem};
use crate::object::{Item, files};

/// An object's name in messages, and its API version.
pub type Key = (String, String);

pub fn key(item: &Item) -> Key {
    (describe(item.kind(), item.namespace().unwrap_or_default(), item.name()), item.api_version().to_owned())
}

pub struct Stored {
    pub(super) header: Header,
    pub(super) objects: BTreeMap<Key, Item<'static>>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let source = files::read(path)?;
        let mut faults = Sink::default();
        let items = source.items(&mut faults);
        if let Some(fault) = faults.into_iter().next() {
            // Even a warning means that an object may be lost.
            return Err(fault.problem.recoded(Code::InvalidRecording).about(*fault.subject));
        }
        let (headers, objects): (Vec<Item>, Vec<Item>) = items.into_iter().partition(Item::is_recording);
        let header = headers.first().ok_or_else(|| problem!(InvalidRecording, "{} is not a recording", source.name))?;
        let objects = objects.iter().map(|item| (key(item), item.with_root(item.root.to_value())));
        Ok(Self { header: Header::read(header)?, objects: objects.collect() })
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }
}
