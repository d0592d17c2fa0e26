//! One file's move into place or out of it, and the way back.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// When a change is made. Changes of one turn keep their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// What the other files rely on: a config with their variables, or an index that lists both the old and the new.
    First,
    /// An object may move to a new file from one that is replaced, so new files come before those.
    Add,
    Replace,
    Remove,
    /// An index that no longer lists the removed files.
    Last,
}

pub struct Change {
    pub(super) path: PathBuf,
    pub turn: Turn,
    /// None removes the file.
    pub(super) staged: Option<PathBuf>,
    /// Where the old file is kept until the transaction is over.
    pub(super) backup: PathBuf,
}

/// What has been done so far.
#[derive(Default)]
pub(super) struct Journal<'c>(Vec<Done<'c>>);

enum Done<'c> {
    MadeFolder(&'c Path),
    Added(&'c Path),
    Displaced(&'c Change),
}

impl Change {
    pub(super) fn make<'c>(&'c self, journal: &mut Journal<'c>) -> io::Result<()> {
        let exists = match self.path.symlink_metadata() {
            // Moving it to the stage would delete all that it holds.
            Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(_) => true,
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
        };
        let done = match (&self.staged, exists) {
            (None, false) => return Ok(()),
            (None, true) => {
                fs::rename(&self.path, &self.backup)?;
                Done::Displaced(self)
            }
            (Some(staged), true) => {
                // The old file stays in place until the new one takes its name. Not every file system has hard links.
                fs::hard_link(&self.path, &self.backup).or_else(|_| fs::copy(&self.path, &self.backup).map(drop))?;
                fs::rename(staged, &self.path)?;
                Done::Displaced(self)
            }
            (Some(staged), false) => {
                for folder in missing_folders(self.path.parent().unwrap_or(&self.path)).into_iter().rev() {
                    fs::create_dir(folder)?;
                    journal.0.push(Done::MadeFolder(folder));
                }
                fs::rename(staged, &self.path)?;
                Done::Added(&self.path)
            }
        };
        journal.0.push(done);
        Ok(())
    }
}

impl Journal<'_> {
    /// Stops at the first failure. The files are then as a kill would have left them, with no object missing.
    pub(super) fn undo(self) -> io::Result<()> {
        self.0.into_iter().rev().try_for_each(|done| match done {
            Done::MadeFolder(folder) => fs::remove_dir(folder),
            Done::Added(file) => fs::remove_file(file),
            Done::Displaced(change) => fs::rename(&change.backup, &change.path),
        })
    }
}

/// `folder` and those above it, as far as they don't exist.
pub(super) fn missing_folders(folder: &Path) -> Vec<&Path> {
    folder.ancestors().take_while(|above| !above.as_os_str().is_empty() && !above.exists()).collect()
}
