//! The variables that a render is given, and which of two with one name wins.
//!
//! Any line of a file of variables may hold a password, so no message quotes one.

mod dotenv;
mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::diagnostics::Sink;
use crate::secrets::sops::Keys;
use crate::yaml::Value;

/// Where a variable comes from, weakest first. Within one rank, the later definition wins.
///
/// A config's `env` and `envFrom` are weaker than all of these. They are evaluated only for a name that isn't here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A config's `varFiles`.
    ConfigFile,
    /// A cluster's name and labels, or an Application's `plugin.env` and parameters.
    Description,
    /// `--var-file`, or a cluster's `varFiles`.
    File,
    /// `--var`, or a cluster's `vars`.
    Single,
}

#[derive(Clone)]
struct Variable {
    value: Value,
    rank: Rank,
    /// The file and the line that define it.
    place: Option<(String, usize)>,
}

#[derive(Clone, Default)]
pub struct Variables {
    by_name: BTreeMap<String, Variable>,
    /// The files that they were read from.
    pub files: Vec<PathBuf>,
    /// One of the files couldn't be read, so a variable that seems to be missing may not be.
    pub is_incomplete: bool,
    /// A JSON file with no variables, which is what `terraform output` gives in the wrong folder or workspace.
    pub empty_output: Option<PathBuf>,
}

impl Variables {
    pub fn set(&mut self, rank: Rank, name: &str, value: Value) {
        self.define(name, Variable { value, rank, place: None });
    }

    fn define(&mut self, name: &str, variable: Variable) {
        if self.by_name.get(name).is_none_or(|earlier| earlier.rank <= variable.rank) {
            self.by_name.insert(name.to_owned(), variable);
        }
    }

    /// With no keys, an encrypted value stays as it is, marked as secret. Whoever reads it then fails.
    pub fn add_file(&mut self, rank: Rank, path: &Path, keys: Option<&Keys>, diagnostics: &mut Sink) {
        self.files.push(path.to_owned());
        let Some(definitions) = diagnostics.ok(file::read(path, keys)) else {
            self.is_incomplete = true;
            return;
        };
        if definitions.is_empty() && path.extension().is_some_and(|extension| extension == "json") {
            self.empty_output = Some(path.to_owned());
        }
        for (name, value, line) in definitions {
            self.define(&name, Variable { value, rank, place: Some((path.display().to_string(), line)) });
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.by_name.get(name).map(|variable| &variable.value)
    }

    /// The file and the line of a variable that came from a file.
    pub fn place_of(&self, name: &str) -> Option<&(String, usize)> {
        self.by_name.get(name)?.place.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> + Clone {
        self.by_name.iter().map(|(name, variable)| (name, &variable.value))
    }
}
