//! Reads a recording from its file.

use std::collections::BTreeMap;
use std::path::Path;

use super::header::Header;
use crate::diagnostics::{Code, Diagnostic, ObjectRef, Sink, problem};
use crate::object::{Item, files};

pub struct Stored {
    pub(super) header: Header,
    pub(super) objects: BTreeMap<ObjectRef, Item<'static>>,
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
        let objects = objects.iter().map(|item| (item.reference(), item.with_root(item.root.to_value())));
        Ok(Self { header: Header::read(header)?, objects: objects.collect() })
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }
}
