//! What it takes to bring one folder up to date. Nothing is changed here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::contents::{self, OutputFile, object_in, with_plain_newlines};
use super::index::{FolderIndex, INDEX};
use super::origin::refuse_other_source;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Item, Key, Source, files};
use crate::output::transaction::{Access, Change, NewFile, Stage, Turn};
use crate::output::write_failure;

#[derive(Default)]
pub struct Update {
    pub(super) folder: PathBuf,
    /// The folder doesn't exist yet.
    pub(super) is_new: bool,
    pub(super) changed: Vec<String>,
    pub(super) stale: Vec<String>,
    /// The index is missing, or lists other files than it should.
    pub(super) is_index_wrong: bool,
    pub(super) file_count: usize,
    /// An error for each exported file that would lose someone's edits.
    pub(super) edits: Vec<Problem>,
    /// Empty when verifying.
    pub(super) changes: Vec<Change>,
}

/// What is wanted of one folder.
pub(super) struct Request<'r> {
    pub folder: PathBuf,
    /// The start of its new index, which names the origin. None removes the index too.
    pub index: Option<FolderIndex>,
    pub files: &'r [OutputFile],
    /// For an export, the objects that it looked for.
    pub covers: Option<&'r dyn Fn(&Item) -> bool>,
    /// A fleet's index says that the folder was written before.
    pub is_listed: bool,
}

/// Fails if a file or a link lies on the way from `folder` to `inside`. A link that came from Git could lead anywhere.
pub fn refuse_links(folder: &Path, inside: &str) -> Result<(), Problem> {
    let mut steps = Path::new(inside).ancestors().filter(|step| *step != Path::new("")).map(|step| folder.join(step));
    let is_in_the_way = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
    let Some(path) = steps.find(is_in_the_way) else { return Ok(()) };
    Err(problem!(OverwriteRefused, "{} is in the way: it is a file or a link, where a folder is to be", path.display()))
}

impl Request<'_> {
    /// Compares the folder with the files, and writes those that differ to `stage`, if one is given.
    pub fn prepare(self, stage: Option<&Stage>) -> Result<Update, Problem> {
        let Self { folder, files, .. } = &self;
        let stored = FolderIndex::read(folder)?;
        let old = stored.clone().unwrap_or_default();
        let mut new = self.index.clone().unwrap_or_default();
        new.files = files.iter().map(|file| file.name.clone()).collect();
        refuse_other_source(folder, &old, &new)?;
        let subfolders = old.files.iter().chain(&new.files).filter_map(|name| Some(name.split_once('/')?.0));
        BTreeSet::from_iter(subfolders).into_iter().try_for_each(|name| refuse_links(folder, name))?;

        let is_new = !folder.exists();
        let mut changed = Vec::new();
        for file in *files {
            let is_ours = old.files.contains(&file.name);
            let turn = if is_new { Some(Turn::Add) } else { turn_of(&folder.join(&file.name), file, is_ours)? };
            changed.extend(turn.map(|turn| (file, turn)));
        }
        if stored.is_none() && !is_new && (self.is_listed || changed.len() < files.len()) {
            refuse_leftovers(folder, &new)?;
        }
        let edits = match self.covers {
            Some(covers) => self.limit_export(covers, &changed, &old, &mut new)?,
            None => Vec::new(),
        };
        let stale: Vec<String> = old.files.difference(&new.files).cloned().collect();

        let mut changes = Vec::new();
        if let Some(stage) = stage {
            let new_files = changed.iter().map(|&(OutputFile { name, text, is_private }, turn)| NewFile {
                path: folder.join(name),
                text,
                access: Access::private_if(*is_private),
                turn,
            });
            changes = stage.write(new_files).map_err(write_failure(folder))?;
            changes.extend(stale.iter().map(|name| stage.removal(folder.join(name), Turn::Remove)));
            match self.index {
                Some(_) => changes.extend(new.stage(stored.as_ref(), folder, stage)?),
                None => changes.push(stage.removal(folder.join(INDEX), Turn::Last)),
            }
        }
        let is_index_wrong = self.index.is_some() && stored.is_none_or(|stored| stored.files != new.files);
        let changed = changed.iter().map(|(file, _)| file.name.clone()).collect();
        let file_count = files.len();
        Ok(Update { folder: self.folder, is_new, changed, stale, is_index_wrong, file_count, edits, changes })
    }

    /// Keeps the files that an export didn't look for in its `new` index, and notes the digests there.
    ///
    /// Gives an error for each file that it would replace or remove, and that isn't as an export left it.
    fn limit_export(
        &self,
        covers: &dyn Fn(&Item) -> bool,
        changed: &[(&OutputFile, Turn)],
        old: &FolderIndex,
        new: &mut FolderIndex,
    ) -> Result<Vec<Problem>, Problem> {
        for file in self.files {
            new.add_digest(&file.name, &file.digest());
        }
        let replaced = changed.iter().filter(|(_, turn)| *turn == Turn::Replace);
        let stale = Vec::from_iter(old.files.difference(&new.files).cloned());
        let stale = stale.iter().filter(|name| self.folder.join(name).exists()).map(|name| (name, None));
        let mut edits = Vec::new();
        for (name, successor) in replaced.map(|(file, _)| (&file.name, Some(file))).chain(stale) {
            let path = self.folder.join(name);
            let source = files::read(&path)?;
            let is_intact = contents::digests(source.text()).iter().any(|digest| old.has_digest(name, digest));
            let uncovered = object_in(&source).filter(|item| !covers(item));
            match (uncovered, successor) {
                (Some(_), None) => new.keep(name, old),
                (Some(item), Some(file)) if is_intact && !is_file_of(&item, file) => {
                    let cause = format!("{} holds {}, which the filters leave out", path.display(), item.reference());
                    let problem = problem!(OverwriteRefused, "{cause}, and another object needs its name");
                    return Err(problem.help("export the two together"));
                }
                (_, Some(file)) if with_plain_newlines(source.text()) == with_plain_newlines(&file.text) => {}
                _ if is_intact => {}
                _ => edits.push(edited(&path, old.digests_of(name).next().is_some(), successor.is_some())),
            }
        }
        Ok(edits)
    }
}

fn is_file_of(item: &Item, file: &OutputFile) -> bool {
    let key = |item: &Item| Key::new(item.group(), item.kind(), "", item.name());
    let source = Source::decode(&file.name, file.text.clone().into_bytes());
    source.is_ok_and(|source| object_in(&source).is_some_and(|own| key(&own) == key(item)))
}

fn edited(path: &Path, has_digest: bool, is_replaced: bool) -> Problem {
    let cause = if has_digest { "was edited" } else { "may have been edited (the index has no digest of it)" };
    let fate = if is_replaced { "replace" } else { "remove" };
    problem!(EditedFile, "{} {cause}, and the export would {fate} it", path.display())
        .help("to keep it, leave its object out with --exclude; to let it go, delete it or waive `edited-file`")
}

/// Without its index, a folder would keep the files of objects that are gone, and they would go on being applied.
fn refuse_leftovers(folder: &Path, new: &FolderIndex) -> Result<(), Problem> {
    let wanted = BTreeSet::from_iter(new.files.iter().map(|name| folder.join(name)));
    let mut found = files::files_at(folder, &mut Sink::default());
    found.retain(|file| !wanted.contains(file) && contents::is_named_by_us(file));
    let Some(first) = found.first() else { return Ok(()) };
    let cause = format!("{} is missing", folder.join(INDEX).display());
    Err(problem!(InvalidIndex, "{cause}, and {} seems to be left from an earlier run", first.display())
        .help("restore the index, or delete that file; if it is your own, give it another name"))
}

/// None if the file is up to date. One that we didn't write is taken over only if it already is as we would write it.
fn turn_of(path: &Path, file: &OutputFile, is_ours: bool) -> Result<Option<Turn>, Problem> {
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(Turn::Add)),
        found => found.map_err(write_failure(path))?,
    };
    let is_exposed = file.is_private && is_open_to_others(&found);
    // CRLF can at most double a text's length.
    let may_be_same = found.is_file() && !is_exposed && found.len() <= 2 * file.text.len() as u64;
    let is_same = |bytes: Vec<u8>| {
        bytes == file.text.as_bytes()
            || str::from_utf8(&bytes).is_ok_and(|text| with_plain_newlines(text) == with_plain_newlines(&file.text))
    };
    if may_be_same && is_same(fs::read(path).map_err(write_failure(path))?) {
        Ok(None)
    } else if is_ours && !found.is_dir() {
        Ok(Some(Turn::Replace))
    } else {
        Err(problem!(OverwriteRefused, "{} is in the way, and prerender didn't write it", path.display())
            .help("move or delete it"))
    }
}

#[cfg(unix)]
fn is_open_to_others(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o077 != 0
}

#[cfg(not(unix))]
fn is_open_to_others(_file: &fs::Metadata) -> bool {
    false
}
