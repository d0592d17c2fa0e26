//! The earlier side of a comparison: a Git revision, or another checkout.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::git;
use crate::diagnostics::{Diagnostic, Problem, Sink, problem};
use crate::system::paths::{resolved, tidy, work_tree};

pub struct Base {
    name: String,
    /// The top of our checkout, and the matching folder in the base. Both are real paths.
    ours: PathBuf,
    theirs: PathBuf,
    _cleanup: Option<TempDir>,
}

impl Base {
    /// `input` is one of the paths that are compared. The folder `skipped` is of no interest, and may be large.
    pub fn open(name: &str, input: &Path, skipped: Option<&Path>) -> Result<Self, Problem> {
        let (folder, top) = (Path::new(name), work_tree(input).or_else(|| work_tree(Path::new("."))));
        if folder.is_dir() {
            let is_also_revision =
                !name.starts_with(['.', '/']) && top.as_ref().is_some_and(|top| git::is_revision(top, name));
            if is_also_revision {
                let problem = problem!(InvalidBase, "`{name}` is both a folder and a revision");
                return Err(problem.help(format!("write ./{name} for the folder, or {name}~0 for the revision")));
            }
            // If the folder is a Git checkout, paths are matched from the top of ours; otherwise from the working folder.
            let ours = top.filter(|_| folder.join(".git").exists()).unwrap_or_else(|| resolved(Path::new(".")));
            return Ok(Self {
                name: name.trim_end_matches('/').to_owned(),
                ours,
                theirs: resolved(folder),
                _cleanup: None,
            });
        }
        let ours = top.ok_or_else(|| {
            problem!(InvalidBase, "`{name}` is no folder, and {} is not in a Git repository", input.display())
        })?;
        let scratch = TempDir::with_prefix("prerender-")
            .map_err(|error| problem!(InvalidBase, "can't make a temporary folder: {error}"))?;
        let theirs = resolved(scratch.path()).join(ours.file_name().unwrap_or("tree".as_ref()));
        let skipped = skipped.map(resolved);
        let skipped = skipped.as_ref().and_then(|folder| folder.strip_prefix(&ours).ok());
        git::export(&ours, name, skipped.filter(|inside| *inside != Path::new("")), &theirs)?;
        Ok(Self { name: name.to_owned(), ours, theirs, _cleanup: Some(scratch) })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the base would have `path`. None if that lies outside our checkout.
    pub fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        // Links within the checkout may have led elsewhere then, so they are followed only if nothing else fits.
        let as_written = tidy(&resolved(Path::new(".")).join(path));
        [as_written, resolved(path)].iter().find_map(|path| Some(self.theirs.join(path.strip_prefix(&self.ours).ok()?)))
    }

    /// As `counterpart`, but it is an error if the path lies outside our checkout, or both sides are one file.
    pub fn input(&self, path: &Path) -> Result<PathBuf, Problem> {
        let outside = || {
            problem!(
                InvalidBase,
                "{} lies outside {}, so {} has nothing to compare it with",
                path.display(),
                self.ours.display(),
                self.name
            )
        };
        let theirs = self.counterpart(path).ok_or_else(outside)?;
        if resolved(&theirs) == resolved(path) {
            return Err(problem!(InvalidBase, "{} would be compared with itself", path.display()));
        }
        Ok(theirs)
    }

    /// Keeps the errors of the base's renders, and marks them as the base's. Its warnings are past mending.
    pub fn errors_among(&self, mut diagnostics: Sink) -> Sink {
        let (real, shown) =
            (format!("{}{}", self.theirs.display(), std::path::MAIN_SEPARATOR), format!("{}:", self.name));
        diagnostics.retain(Diagnostic::is_error);
        for diagnostic in diagnostics.iter_mut() {
            diagnostic.problem.message = format!("in {}, {}", self.name, diagnostic.problem.message.replace(&real, ""));
            diagnostic.subject.place.iter_mut().for_each(|place| place.file = place.file.replace(&real, &shown));
            diagnostic.subject.host_file.iter_mut().for_each(|(file, _)| *file = file.replace(&real, &shown));
        }
        diagnostics
    }
}
