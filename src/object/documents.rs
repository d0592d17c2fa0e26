//! The files that a render reads objects from. Those that many renders share are parsed only once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::files::Files;
use super::framing::Framing;
use super::item::Item;
use crate::diagnostics::Sink;

#[derive(Clone)]
pub enum Documents {
    /// They are parsed when they are needed.
    Text(Files),
    Parsed(Parsed),
}

/// Files that are parsed once. Each render gets a copy of the trees to edit.
#[derive(Clone)]
pub struct Parsed(Arc<ParsedFiles>);

type Trees<'a> = (Framing<'a>, Vec<Item<'a>>, Sink);

self_cell::self_cell! {
    struct ParsedFiles {
        owner: Files,
        #[covariant]
        dependent: Trees,
    }
}

impl Parsed {
    pub fn new(files: Files) -> Self {
        Self(Arc::new(ParsedFiles::new(files, |files| {
            let mut diagnostics = Sink::default();
            let (input, items) = Framing::read(&files.sources, &mut diagnostics);
            (input, items, diagnostics)
        })))
    }
}

impl Default for Documents {
    fn default() -> Self {
        Self::Text(Files::default())
    }
}

impl Documents {
    pub fn files(&self) -> &Files {
        match self {
            Self::Text(files) => files,
            Self::Parsed(Parsed(parsed)) => parsed.borrow_owner(),
        }
    }

    /// Reports what went wrong in reading the files too.
    pub fn parse(&self, diagnostics: &mut Sink) -> (Framing<'_>, Vec<Item<'_>>) {
        diagnostics.extend(self.files().faults.iter().cloned());
        match self {
            Self::Text(files) => Framing::read(&files.sources, diagnostics),
            Self::Parsed(Parsed(parsed)) => {
                let (input, items, found) = parsed.borrow_dependent();
                diagnostics.extend(found.iter().cloned());
                (input.clone(), items.clone())
            }
        }
    }
}

/// The files that configs name, for renders that share them.
#[derive(Default)]
pub struct FileCache(Mutex<HashMap<Vec<PathBuf>, Parsed>>);

impl FileCache {
    pub fn read(&self, paths: &[PathBuf]) -> Documents {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Documents::Parsed(known.entry(paths.to_vec()).or_insert_with(|| Parsed::new(Files::read(paths))).clone())
    }
}
