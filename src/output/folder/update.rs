//! What it takes to bring one folder up to date: found first, and carried out only when the whole run has succeeded.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::index::{INDEX, Index};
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
    /// The folder itself is no longer wanted.
    is_removal: bool,
    pub(super) file_count: usize,
}

pub struct File {
    /// From the folder, with `/`.
    pub name: String,
    pub text: String,
    /// Only its owner may read it.
    pub is_private: bool,
}

/// A link that came from Git could lead anywhere.
pub fn refuse_links(folder: &Path, inside: &str) -> Result<(), Problem> {
    let mut steps = Path::new(inside).ancestors().filter(|step| *step != Path::new("")).map(|step| folder.join(step));
    match steps.find(|path| path.symlink_metadata().is_ok_and(|found| !found.is_dir())) {
        Some(path) => Err(problem!(
            OverwriteRefused,
            "{} is in the way: it is a file or a link, where a folder is to be",
            path.display()
        )),
        None => Ok(()),
    }
}

impl Update {
    /// Compares `folder` with `files`, and writes those that differ to the new folder `staged`, if one is given.
    pub(super) fn prepare(
        folder: PathBuf,
        source: Option<String>,
        files: &[File],
        staged: Option<PathBuf>,
    ) -> Result<Self, Problem> {
        let (is_new, old) = (!folder.exists(), Index::read(&folder)?);
        let mut new = old.clone().unwrap_or_default();
        new.source = source;
        let listed = std::mem::replace(&mut new.files, files.iter().map(|file| file.name.clone()).collect());
        let mut changed = Vec::from_iter(files);
        if !is_new {
            let subfolders: BTreeSet<&str> =
                listed.iter().chain(&new.files).filter_map(|name| Some(name.split_once('/')?.0)).collect();
            subfolders.into_iter().try_for_each(|name| refuse_links(&folder, name))?;
            changed.clear();
            for file in files {
                changed.extend(differs(&folder.join(&file.name), file, listed.contains(&file.name))?.then_some(file));
            }
        }
        let changes_index = old.as_ref() != Some(&new);
        let staged = staged.filter(|_| changes_index || !changed.is_empty());
        if let Some(staged) = &staged {
            let interim = (changes_index && !is_new).then(|| (INTERIM_INDEX, new.union(&old.unwrap_or_default())));
            let indexes = interim.into_iter().chain(changes_index.then(|| (INDEX, new.clone())));
            let indexes: Vec<File> = indexes
                .map(|(name, index)| File { name: name.into(), text: index.to_text(), is_private: false })
                .collect();
            stage(staged, changed.iter().copied().chain(&indexes)).map_err(write_failure(&folder))?;
        }
        let changed = changed.into_iter().filter(|_| !is_new).map(|file| file.name.clone()).collect();
        let stale = listed.difference(&new.files).cloned().collect();
        Ok(Self { folder, staged, is_new, changed, stale, changes_index, is_removal: false, file_count: files.len() })
    }

    pub(super) fn removal(folder: PathBuf) -> Result<Self, Problem> {
        Ok(Self { is_removal: true, changes_index: false, ..Self::prepare(folder, None, &[], None)? })
    }

    pub(super) fn apply(&self) -> io::Result<()> {
        let bring = |from: &str, to: &str| {
            self.staged.iter().try_for_each(|staged| rename(&staged.join(from), &self.folder.join(to)))
        };
        if self.is_new {
            return self.staged.iter().try_for_each(|staged| rename(staged, &self.folder));
        }
        if self.changes_index {
            bring(INTERIM_INDEX, INDEX)?;
        }
        self.changed.iter().try_for_each(|name| bring(name, name))?;
        for name in self.stale.iter().map(String::as_str).chain(self.is_removal.then_some(INDEX)) {
            match fs::remove_file(self.folder.join(name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                // This fails, and is meant to, until the namespace's folder is empty.
                _ => name
                    .split_once('/')
                    .into_iter()
                    .for_each(|(namespace, _)| _ = fs::remove_dir(self.folder.join(namespace))),
            }
        }
        if self.changes_index { bring(INDEX, INDEX) } else { Ok(()) }
    }
}

/// A file that we didn't write is taken over only if it already is as we would write it.
fn differs(path: &Path, File { text, is_private, .. }: &File, is_ours: bool) -> Result<bool, Problem> {
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(true),
        found => found.map_err(write_failure(path))?,
    };
    let may_be_same =
        found.is_file() && !(*is_private && is_open_to_others(&found)) && found.len() == text.len() as u64;
    if may_be_same && fs::read(path).map_err(write_failure(path))? == text.as_bytes() {
        Ok(false)
    } else if is_ours && !found.is_dir() {
        Ok(true)
    } else {
        Err(problem!(OverwriteRefused, "{} is in the way, and prerender didn't write it", path.display())
            .help("move or delete it"))
    }
}

fn stage<'f>(folder: &Path, files: impl Iterator<Item = &'f File>) -> io::Result<()> {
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
