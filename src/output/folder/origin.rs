//! What a folder is made from. No run removes the files of another source.

use std::collections::BTreeSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::index::{FolderIndex, INDEX};
use crate::diagnostics::{Problem, problem};
use crate::object::{CONFIG_FILE, Input, Item};
use crate::system::paths::{relative, resolved, tidy};

/// Stands for any pipe among an index's inputs.
const PIPE: &str = "-";

pub enum Origin {
    Inputs(Vec<Input>),
    Fleet(PathBuf),
    Export {
        namespace: String,
        /// Whether the export would have had this object, if it existed.
        covers: Box<dyn Fn(&Item) -> bool + Sync>,
    },
}

impl Origin {
    /// An index for `folder` that names this origin, and no file yet.
    pub(super) fn empty_index(&self, folder: &Path) -> FolderIndex {
        let way_to =
            |path: &Path| relative(&resolved(folder), &resolved(path)).to_string_lossy().replace(MAIN_SEPARATOR, "/");
        let name = |input: &Input| match input {
            Input::Path(path) if path.is_file() || path.is_dir() => way_to(path),
            _ => PIPE.to_owned(),
        };
        let mut index = FolderIndex::default();
        match self {
            Self::Inputs(inputs) => index.inputs = inputs.iter().map(name).collect(),
            Self::Fleet(file) => index.source = Some(way_to(file)),
            Self::Export { namespace, .. } => index.source = Some(format!("the namespace {namespace}")),
        }
        index
    }
}

/// Fails unless the run that would write the index `new` may take `folder` over from the one that wrote `old`.
pub fn refuse_other_source(folder: &Path, old: &FolderIndex, new: &FolderIndex) -> Result<(), Problem> {
    let refusal = |other: &str, what: &str| {
        let help = format!("choose another folder; to take this one over, delete {what} its {INDEX}");
        Err(problem!(OverwriteRefused, "{} is made from {other}, whose files would be removed", folder.display())
            .help(help))
    };
    if let Some(other) = old.source.as_ref().filter(|_| old.source != new.source) {
        return refusal(other, "`source` from");
    } else if old.inputs.is_empty() && !old.is_given_up && !new.inputs.is_empty() && replaces_every_object(old, new) {
        // An index of version 1 doesn't name its inputs.
        return refusal("an input that had other objects", "those files and");
    } else if old.inputs.is_empty() || (new.source.is_none() && is_same_app(folder, old, new)) {
        return Ok(());
    }
    let names = old.inputs.iter().map(|input| if input == PIPE { "a pipe that had other objects" } else { input });
    refusal(&Vec::from_iter(names).join(", "), "`inputs`, with its list, from")
}

/// Fails if `folder` is one of those that a fleet writes, whose own indexes name no source.
pub fn refuse_folder_of_fleet(folder: &Path) -> Result<(), Problem> {
    let real = resolved(folder);
    let Some(top) = real.ancestors().nth(2) else { return Ok(()) };
    let index = FolderIndex::read(top).ok().flatten().unwrap_or_default();
    if !index.folders.iter().any(|name| top.join(name) == real) {
        return Ok(());
    }
    Err(problem!(OverwriteRefused, "{} is written by a fleet, whose files would be removed", folder.display())
        .help("choose another folder, or run `fleet render --only CLUSTER/APP`"))
}

/// An app may change its namespace, which is the folder in a file's name.
fn objects(index: &FolderIndex) -> BTreeSet<&str> {
    index.files.iter().filter(|name| *name != CONFIG_FILE).filter_map(|name| name.rsplit('/').next()).collect()
}

fn replaces_every_object(old: &FolderIndex, new: &FolderIndex) -> bool {
    !objects(old).is_empty() && !objects(new).is_empty() && objects(old).is_disjoint(&objects(new))
}

/// Inputs come and go, and may be moved. An input that is still there and is no longer read is another app's.
fn is_same_app(folder: &Path, old: &FolderIndex, new: &FolderIndex) -> bool {
    let real_folder = resolved(folder);
    let paths = |inputs: &BTreeSet<String>| -> BTreeSet<PathBuf> {
        inputs.iter().filter(|input| *input != PIPE).map(|input| tidy(&real_folder.join(input))).collect()
    };
    let (earlier, now) = (paths(&old.inputs), paths(&new.inputs));
    let is_read = |path: &PathBuf| path.ancestors().any(|above| now.contains(above));
    let is_gone = |path: &PathBuf| path.try_exists().is_ok_and(|exists| !exists);
    let shares_an_object = !objects(old).is_disjoint(&objects(new));
    // Only `--allow-empty` lets a run get here with no file.
    let is_emptied = new.files.is_empty() && old.inputs == new.inputs;
    old.files.is_subset(&new.files)
        || (earlier.iter().all(|path| is_read(path) || is_gone(path))
            && (earlier.iter().any(is_read) || shares_an_object || is_emptied))
}
