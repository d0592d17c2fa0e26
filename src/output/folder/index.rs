//! The file in which a folder lists what was written there. Nothing else is ever removed.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::names::is_folder_name;
use crate::diagnostics::{Problem, problem};
use crate::object::files;
use crate::output::transaction::{Access, Change, NewFile, Stage, Turn};
use crate::output::write_failure;
use crate::yaml::{Value, from_node, parse_value, to_yaml};

/// The index's name has no extension, so that kubectl, Argo CD and Flux pass it over.
pub const INDEX: &str = ".prerender-index";
const LATEST_VERSION: i64 = 2;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderIndex {
    /// The Fleet or the namespace that the folder is made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// For a single render, the ways from the folder to its inputs. Since version 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub inputs: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// A fleet's `CLUSTER/APP` folders, each with an index of its own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub folders: BTreeSet<String>,
    /// For an export, `FILE DIGEST`. A file has two while it is being replaced, or after a merge. Since version 2.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    digests: BTreeSet<String>,
    /// Someone has deleted its `inputs` or its `source`, so that any run may take the folder over.
    #[serde(skip)]
    pub is_given_up: bool,
}

impl FolderIndex {
    pub fn read(folder: &Path) -> Result<Option<Self>, Problem> {
        let path = folder.join(INDEX);
        if path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(None);
        }
        let damaged = |cause: &dyn std::fmt::Display| {
            problem!(InvalidIndex, "{} is damaged: {cause}", path.display())
                .help("after a merge conflict, keep the lines of both sides; or delete the folder")
        };
        let source = files::read(&path)?;
        let root = parse_value(source.text()).map_err(|error| damaged(&error))?;
        let version = root.get("version").and_then(Value::as_int).ok_or_else(|| damaged(&"it has no `version`"))?;
        if !(1..=LATEST_VERSION).contains(&version) {
            let problem = problem!(InvalidIndex, "{} is of format version {version}", path.display());
            return Err(problem.help("use a later prerender"));
        }
        let mut index: Self = from_node(&root).map_err(|error| damaged(&error))?;
        index.is_given_up = version > 1 && index.source.is_none() && index.inputs.is_empty();
        // The index comes from Git, where anyone may have edited it.
        let is_inside = |name: &str| name.split('/').count() <= 2 && name.split('/').all(is_folder_name);
        let strange_file = index.files.iter().find(|name| !is_inside(name) || !name.ends_with(".yaml"));
        match strange_file.or(index.folders.iter().find(|name| !is_inside(name))) {
            Some(name) => Err(damaged(&format!("prerender never writes `{name}`"))),
            None => Ok(Some(index)),
        }
    }

    pub fn digests_of(&self, name: &str) -> impl Iterator<Item = &String> {
        self.digests.range(format!("{name} ")..format!("{name}!"))
    }

    pub fn has_digest(&self, name: &str, digest: &str) -> bool {
        self.digests.contains(&format!("{name} {digest}"))
    }

    pub fn add_digest(&mut self, name: &str, digest: &str) {
        self.digests.insert(format!("{name} {digest}"));
    }

    /// Lists a file as `old` does.
    pub fn keep(&mut self, name: &str, old: &Self) {
        self.files.insert(name.to_owned());
        self.digests.extend(old.digests_of(name).cloned());
    }

    /// The changes that make this the index of `folder`.
    ///
    /// The first lists both the old files and the new, so that after a kill the next run knows them all as its own.
    pub fn stage(&self, stored: Option<&Self>, folder: &Path, stage: &Stage) -> Result<Vec<Change>, Problem> {
        let mut both = self.clone();
        if let Some(old) = stored {
            both.files.extend(old.files.iter().cloned());
            both.folders.extend(old.folders.iter().cloned());
            both.digests.extend(old.digests.iter().cloned());
        }
        let first = (stored != Some(&both)).then(|| (both.to_text(), Turn::First));
        let last = (*self != both).then(|| (self.to_text(), Turn::Last));
        let files = first.iter().chain(&last);
        let files =
            files.map(|(text, turn)| NewFile { path: folder.join(INDEX), text, access: Access::Usual, turn: *turn });
        stage.write(files).map_err(write_failure(folder))
    }

    /// An index has the earliest version that can hold it, so that a fleet's files don't change for nothing.
    fn to_text(&self) -> String {
        let version = if self.inputs.is_empty() && self.digests.is_empty() { 1 } else { 2 };
        let mut fields = json!({"version": version});
        for (key, value) in json!(self).as_object().into_iter().flatten() {
            fields[key] = value.clone();
        }
        "# What prerender wrote here, and may replace or remove. Commit this file.\n".to_owned()
            + &to_yaml(&fields.into())
    }
}
