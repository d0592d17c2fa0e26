//! What it takes to bring one folder up to date: found first, and carried out only when the whole run has succeeded.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::index::{FolderIndex, INDEX};
use crate::diagnostics::{Problem, problem};
use crate::output::write_failure;

/// Lists the old files and the new, so that after a kill the next run knows them all as its own.
const INTERIM_INDEX: &str = ".interim";

#[derive(Default)]
pub struct Update {
    pub(super) folder: PathBuf,
    /// Holds the new files until they are moved into place.
    staged: Option<PathBuf>,
    /// The folder doesn't exist, so the staged one becomes it.
    pub(super) is_new: bool,
    /// Empty if the folder is new.
    pub(super) changed: Vec<String>,
    pub(super) stale: Vec<String>,
    pub(super) changes_index: bool,
    /// The folder itself is to go.
    is_removal: bool,
    pub(super) file_count: usize,
}

pub struct OutputFile {
    /// Its path from the folder, with `/` between the parts.
    pub name: String,
    pub text: String,
    /// Only its owner may read it.
    pub is_private: bool,
}

/// Fails if a file or a link lies on the way from `folder` to `inside`. A link that came from Git could lead anywhere.
pub fn refuse_links(folder: &Path, inside: &str) -> Result<(), Problem> {
    let mut steps = Path::new(inside).ancestors().filter(|step| *step != Path::new("")).map(|step| folder.join(step));
    let is_in_the_way = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
    let Some(path) = steps.find(is_in_the_way) else { return Ok(()) };
    Err(problem!(OverwriteRefused, "{} is in the way: it is a file or a link, where a folder is to be", path.display()))
}

impl Update {
    /// Compares `folder` with `files`, and writes those that differ to the new folder `staged`, if one is given.
    pub(super) fn prepare(
        folder: PathBuf,
        source: Option<String>,
        files: &[OutputFile],
        staged: Option<PathBuf>,
    ) -> Result<Self, Problem> {
        let is_new = !folder.exists();
        let old = FolderIndex::read(&folder)?;
        let mut new = old.clone().unwrap_or_default();
        new.source = source;
        let listed = std::mem::replace(&mut new.files, files.iter().map(|file| file.name.clone()).collect());
        let mut changed = Vec::new();
        if !is_new {
            let subfolders = listed.iter().chain(&new.files).filter_map(|name| Some(name.split_once('/')?.0));
            BTreeSet::from_iter(subfolders).into_iter().try_for_each(|name| refuse_links(&folder, name))?;
            for file in files {
                if differs(&folder.join(&file.name), file, listed.contains(&file.name))? {
                    changed.push(file);
                }
            }
        }
        let changes_index = old.as_ref() != Some(&new);
        let staged = if changes_index || !changed.is_empty() { staged } else { None };
        if let Some(staged) = &staged {
            let written = if is_new {
                stage(staged, files.iter().chain([&new.to_file(INDEX)]))
            } else if changes_index {
                let interim = new.union(&old.unwrap_or_default()).to_file(INTERIM_INDEX);
                stage(staged, changed.iter().copied().chain([&interim, &new.to_file(INDEX)]))
            } else {
                stage(staged, changed.iter().copied())
            };
            written.map_err(write_failure(&folder))?;
        }
        let changed = changed.iter().map(|file| file.name.clone()).collect();
        let stale = listed.difference(&new.files).cloned().collect();
        Ok(Self { folder, staged, is_new, changed, stale, changes_index, is_removal: false, file_count: files.len() })
    }

    pub(super) fn removal(folder: PathBuf) -> Result<Self, Problem> {
        Ok(Self { is_removal: true, changes_index: false, ..Self::prepare(folder, None, &[], None)? })
    }

    pub(super) fn apply(&self) -> io::Result<()> {
        let Some(staged) = &self.staged else { return self.remove_stale() };
        if self.is_new {
            return rename(staged, &self.folder);
        }
        let bring = |from: &str, to: &str| rename(&staged.join(from), &self.folder.join(to));
        if self.changes_index {
            bring(INTERIM_INDEX, INDEX)?;
        }
        self.changed.iter().try_for_each(|name| bring(name, name))?;
        self.remove_stale()?;
        if self.changes_index { bring(INDEX, INDEX) } else { Ok(()) }
    }

    fn remove_stale(&self) -> io::Result<()> {
        for name in self.stale.iter().map(String::as_str).chain(self.is_removal.then_some(INDEX)) {
            match (fs::remove_file(self.folder.join(name)), name.split_once('/')) {
                (Err(error), _) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                // This fails, and is meant to, until the namespace's folder is empty.
                (_, Some((namespace, _))) => _ = fs::remove_dir(self.folder.join(namespace)),
                (_, None) => {}
            }
        }
        Ok(())
    }
}

/// A file that we didn't write is taken over only if it already is as we would write it.
fn differs(path: &Path, OutputFile { text, is_private, .. }: &OutputFile, is_ours: bool) -> Result<bool, Problem> {
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        found => found.map_err(write_failure(path))?,
    };
    let is_exposed = *is_private && is_open_to_others(&found);
    let may_be_same = found.is_file() && !is_exposed && found.len() == text.len() as u64;
    if may_be_same && fs::read(path).map_err(write_failure(path))? == text.as_bytes() {
        Ok(false)
    } else if is_ours && !found.is_dir() {
        Ok(true)
    } else {
        Err(problem!(OverwriteRefused, "{} is in the way, and prerender didn't write it", path.display())
            .help("move or delete it"))
    }
}

fn stage<'f>(folder: &Path, files: impl Iterator<Item = &'f OutputFile>) -> io::Result<()> {
    fs::create_dir(folder)?;
    let mut made = BTreeSet::new();
    for file in files {
        if let Some((namespace, _)) = file.name.split_once('/').filter(|(namespace, _)| made.insert(*namespace)) {
            fs::create_dir(folder.join(namespace))?;
        }
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.is_private { 0o600 } else { 0o666 });
        options.write(true).create_new(true).open(folder.join(&file.name))?.write_all(file.text.as_bytes())?;
    }
    Ok(())
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().filter(|parent| !parent.is_dir()).map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

#[cfg(unix)]
fn is_open_to_others(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o077 != 0
}

#[cfg(not(unix))]
fn is_open_to_others(_file: &fs::Metadata) -> bool {
    false
}
