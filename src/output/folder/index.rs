//! The file in which a folder lists what was written there. Nothing else is ever removed.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::names::is_folder_name;
use super::update::OutputFile;
use crate::diagnostics::{Problem, problem};
use crate::object::files;
use crate::yaml::{Value, from_node, parse_value, to_yaml};

/// The index's name has no extension, so that kubectl, Argo CD and Flux pass it over.
pub const INDEX: &str = ".prerender-index";
const FORMAT_VERSION: i64 = 1;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderIndex {
    version: i64,
    /// The Fleet or the namespace that the folder is made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// A fleet's `CLUSTER/APP` folders, each with an index of its own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub folders: BTreeSet<String>,
}

impl Default for FolderIndex {
    fn default() -> Self {
        Self { version: FORMAT_VERSION, source: None, files: BTreeSet::new(), folders: BTreeSet::new() }
    }
}

impl FolderIndex {
    pub fn read(folder: &Path) -> Result<Option<Self>, Problem> {
        let path = folder.join(INDEX);
        if !path.exists() {
            return Ok(None);
        }
        let damaged = |cause: &dyn std::fmt::Display| {
            problem!(InvalidIndex, "{} is damaged: {cause}", path.display())
                .help("after a merge conflict, keep the lines of both sides; or delete the folder")
        };
        let source = files::read(&path)?;
        let root = parse_value(source.text()).map_err(|error| damaged(&error))?;
        if root.get("version").and_then(Value::as_int).is_some_and(|version| version != FORMAT_VERSION) {
            let problem = problem!(InvalidIndex, "{} is not of format version {FORMAT_VERSION}", path.display());
            return Err(problem.help("use a later prerender"));
        }
        let index: Self = from_node(&root).map_err(|error| damaged(&error))?;
        // The index comes from Git, where anyone may have edited it.
        let is_inside = |name: &str| name.split('/').count() <= 2 && name.split('/').all(is_folder_name);
        let strange_file = index.files.iter().find(|name| !is_inside(name) || !name.ends_with(".yaml"));
        match strange_file.or(index.folders.iter().find(|name| !is_inside(name))) {
            Some(name) => Err(damaged(&format!("prerender never writes `{name}`"))),
            None => Ok(Some(index)),
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self { files: &self.files | &other.files, folders: &self.folders | &other.folders, ..self.clone() }
    }

    pub fn to_file(&self, name: &str) -> OutputFile {
        let heading = "# What prerender wrote here, and may replace or remove. Commit this file.\n";
        let text = heading.to_owned() + &to_yaml(&json!(self).into());
        OutputFile { name: name.to_owned(), text, is_private: false }
    }
}
