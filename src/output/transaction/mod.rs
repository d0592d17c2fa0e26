//! The one way to write users' files: all or nothing, and adding before it removes.
//!
//! Each file is first written to a stage, and then moved into place. A move that fails undoes those before it. A kill
//! can't be undone, so the order of the moves keeps every object in its old file or its new one.

mod change;
mod signals;
mod stage;

use std::io;
use std::path::{Path, PathBuf};

use super::write_failure;
use crate::diagnostics::{Problem, Sink};
use crate::system::paths::resolved;
use change::Journal;
pub use change::{Change, Turn};
use signals::HeldSignals;
pub use stage::{Access, NewFile, Stage, clear_dead_stages};

/// Dropping it without a commit changes nothing.
#[derive(Default)]
pub struct Transaction {
    changes: Vec<Change>,
    /// Folders that go at the end, in this order, if they are empty by then.
    emptied: Vec<PathBuf>,
    stages: Vec<Stage>,
    /// Fields are dropped in order, so a signal that waits here ends the process only after the stages are gone.
    signals: Option<HeldSignals>,
}

impl Transaction {
    /// From now until the transaction is over, a signal waits.
    pub fn hold_signals(&mut self) {
        self.signals.get_or_insert_with(HeldSignals::new);
    }

    /// Takes changes that were prepared on `stage`.
    pub fn add(&mut self, stage: Stage, changes: impl IntoIterator<Item = Change>) {
        self.stages.push(stage);
        self.changes.extend(changes);
    }

    pub fn remove_if_empty(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        self.emptied.extend(folders);
    }

    /// Stages a file that the user named, so a link is followed. Files below one folder `top` share a stage there.
    pub fn put(&mut self, file: NewFile, top: Option<&Path>) -> Result<(), Problem> {
        self.hold_signals();
        let named = file.path.clone();
        let failure = write_failure(&named);
        let path = resolved(&named);
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(failure(io::Error::other("it is not a regular file")));
        }
        let top = top.map(resolved).filter(|top| path.starts_with(top));
        let folder = top.as_deref().or(path.parent()).unwrap_or(&path);
        let known = self.stages.iter().position(|stage| stage.folder() == folder);
        if known.is_none() {
            let mut stage = Stage::new(folder).map_err(&failure)?;
            // Unlike a rendered file, this may be the only copy of its text.
            stage.survives_power_cut = true;
            self.stages.push(stage);
        }
        let stage = &self.stages[known.unwrap_or(self.stages.len() - 1)];
        self.changes.extend(stage.write([NewFile { path, ..file }]).map_err(&failure)?);
        Ok(())
    }

    /// Makes the changes, unless the messages so far forbid that. Says whether it did.
    pub fn commit(mut self, diagnostics: &mut Sink) -> bool {
        diagnostics.passes() && diagnostics.ok(self.move_files()).is_some()
    }

    fn move_files(&mut self) -> Result<(), Problem> {
        if !self.changes.is_empty() {
            self.hold_signals();
        }
        self.changes.sort_by_key(|change| change.turn);
        let mut journal = Journal::default();
        for change in &self.changes {
            if let Err(error) = change.make(&mut journal) {
                return Err(write_failure(&change.path)(error).help(match journal.undo() {
                    Ok(()) => "no file was changed".to_owned(),
                    Err(error) => format!("some files are new, and can't be put back ({error}); run again to finish"),
                }));
            }
        }
        for folder in &self.emptied {
            _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}
