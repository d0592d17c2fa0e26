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
    /// `input` is one of the paths that are compared. The folder `skipped` isn't copied out of Git, as it may be large.
    pub fn open(name: &str, input: &Path, skipped: Option<&Path>) -> Result<Self, Problem> {
        let folder = Path::new(name);
        let top = work_tree(input).or_else(|| work_tree(Path::new(".")));
        if folder.is_dir() {
            let is_also_revision =
                !name.starts_with(['.', '/']) && top.as_ref().is_some_and(|top| git::is_revision(top, name));
            if is_also_revision {
                let problem = problem!(InvalidBase, "`{name}` is both a folder and a revision");
                return Err(problem.help(format!("write ./{name} for the folder, or {name}~0 for the revision")));
            }
            // If the folder is a Git checkout, paths are matched from the top of ours; otherwise from the working folder.
            let ours = match top {
                Some(top) if folder.join(".git").exists() => top,
                _ => resolved(Path::new(".")),
            };
            let name = name.trim_end_matches('/').to_owned();
            return Ok(Self { name, ours, theirs: resolved(folder), _cleanup: None });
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
        // A link may lead elsewhere in the base than it does here, so links are followed only if nothing else fits.
        let as_written = tidy(&resolved(Path::new(".")).join(path));
        [as_written, resolved(path)].iter().find_map(|path| Some(self.theirs.join(path.strip_prefix(&self.ours).ok()?)))
    }

    /// As `counterpart`, but it is an error if the path lies outside our checkout, or both sides are one file.
    pub fn input(&self, path: &Path) -> Result<PathBuf, Problem> {
        let name = &self.name;
        let shown = path.display();
        let theirs = self.counterpart(path).ok_or_else(|| {
            let top = self.ours.display();
            problem!(InvalidBase, "{shown} lies outside {top}, so {name} has nothing to compare it with")
        })?;
        if resolved(&theirs) == resolved(path) {
            return Err(problem!(InvalidBase, "{shown} would be compared with itself"));
        }
        Ok(theirs)
    }

    /// Keeps the errors of the base's renders, and marks them as the base's. Nobody can act on its warnings.
    pub fn errors_among(&self, mut diagnostics: Sink) -> Sink {
        let real = format!("{}{}", self.theirs.display(), std::path::MAIN_SEPARATOR);
        diagnostics.retain(Diagnostic::is_error);
        for Diagnostic { problem, subject, .. } in diagnostics.iter_mut() {
            problem.message = format!("in {}, {}", self.name, problem.message.replace(&real, ""));
            let files =
                [subject.place.as_mut().map(|place| &mut place.file), subject.host_file.as_mut().map(|(file, _)| file)];
            for file in files.into_iter().flatten() {
                *file = file.replace(&real, &format!("{}:", self.name));
            }
        }
        diagnostics
    }
}
