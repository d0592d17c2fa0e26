//! The variables in a config's paths to fixtures and variable files, by which each cluster gets its own.

use std::path::{Path, PathBuf};

use super::steps::Config;
use crate::krm::files::real_path;
use crate::krm::{OPENING, Problem, Variables};
use crate::references::syntax::{Piece, pieces};
use crate::references::unevaluated::{self, Unfilled};
use crate::yaml::glob_matches;

/// There is no live state yet, so only the caller's variables and the config's literal ones can be used.
pub fn fill(path: &str, variables: &Variables, config: &Config) -> Result<String, Problem> {
    let value_of = |name: &str| {
        let entry = config.resolve.iter().flat_map(|resolve| &resolve.env).rfind(|entry| entry.name == name);
        let value = variables.values.get(name).or(entry.and_then(|entry| entry.value.as_ref()));
        let text = value
            .filter(|value| !value.is_collection() && !value.is_null() && !value.is_sensitive())
            .and_then(|value| value.written_text());
        text.map(String::from)
    };
    unevaluated::fill(path, value_of).map_err(|fault| match fault {
        Unfilled::Unset(name) => Problem::new(format!("the path `{path}` needs the variable `{name}`"))
            .help("set it with --var, or in the Application's `plugin.env`"),
        Unfilled::NotPlain => format!("the path `{path}` can hold only plain variables, such as $(ref:CLUSTER)").into(),
    })
}

/// Fits what a path with variables could name, whatever their values.
pub struct Pattern {
    start: PathBuf,
    rest: Vec<String>,
}

impl Pattern {
    /// `path` starts at `folder`. None if it has no variable.
    pub fn of(folder: &Path, path: &str) -> Option<Self> {
        let (fixed, rest) = path.split_at(path[..path.find(OPENING)?].rfind('/').map_or(0, |slash| slash + 1));
        let rest: String =
            pieces(rest).iter().map(|piece| if let Piece::Text(text) = piece { *text } else { "*" }).collect();
        let rest = rest.split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Some(Self { start: real_path(&Path::new(".").join(folder).join(fixed)), rest })
    }

    /// Whether a real path is such a file, or lies in such a folder.
    pub fn covers(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.start) else { return false };
        let mut names = below.iter().map(|name| name.to_string_lossy());
        self.rest.iter().all(|pattern| names.next().is_some_and(|name| glob_matches(pattern, &name)))
    }
}
