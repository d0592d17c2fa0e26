//! The earlier side of a comparison: a Git revision, or another checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::build::named_paths;
use super::git::Git;
use super::revision::Revision;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::files::{self, is_hidden};
use crate::system::paths::{resolved, tidy, work_tree};

pub struct Base {
    name: String,
    /// The top of our checkout, and the matching folder in the base. Both are real paths.
    ours: PathBuf,
    theirs: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// None if the base is a folder.
    revision: Option<Revision>,
    /// The paths that have been asked for.
    brought: HashSet<PathBuf>,
    messages: Vec<Problem>,
}

impl Base {
    /// `input` is one of the paths that are compared. The folder `skipped` isn't copied out of Git, as it may be large.
    pub fn open(name: &str, input: &Path, skipped: Option<&Path>) -> Result<Self, Problem> {
        let folder = Path::new(name);
        let top = work_tree(input).or_else(|| work_tree(Path::new(".")));
        if folder.is_dir() {
            let is_also_revision =
                !name.starts_with(['.', '/']) && top.as_ref().is_some_and(|top| Git::at(top).commit(name).is_some());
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
            return Ok(Self { name, ours, theirs: resolved(folder), state: Mutex::default() });
        }
        let ours = top.ok_or_else(|| {
            problem!(InvalidBase, "`{name}` is no folder, and {} is not in a Git repository", input.display())
        })?;
        // This is how `git diff` is asked for the merge base.
        let name = name.strip_suffix("...HEAD").or(name.strip_suffix("...")).unwrap_or(name);
        let (tip, shared) = Git::at(&ours).merge_base(name)?;
        let behind =
            problem!(BaseDiffers, "{name} has commits that HEAD lacks, so the base is their merge base, {shared:.12}");
        let messages = Vec::from_iter((tip != shared).then_some(behind));
        let revision = Revision::new(&ours, shared, skipped.map(resolved).as_deref())?;
        let theirs = revision.top.clone();
        let state = State { revision: Some(revision), messages, ..State::default() };
        Ok(Self { name: name.to_owned(), ours, theirs, state: state.into() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The real path of its top folder.
    pub fn top(&self) -> &Path {
        &self.theirs
    }

    /// The real path of the folder of our checkout that matches that.
    pub fn our_top(&self) -> &Path {
        &self.ours
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes these paths of the base ready to be read or built. They may hold `*`. `finish` says what went wrong.
    ///
    /// Ask for many at once, since a partial clone makes a request for each call.
    pub fn bring(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let State { revision, brought, messages } = &mut *self.state();
        let mut paths = Vec::from_iter(paths);
        while !paths.is_empty() {
            paths.retain(|path| brought.insert(path.clone()));
            let folders = match revision {
                Some(revision) => revision.bring(paths.clone()),
                None => Ok(paths.iter().filter_map(|path| path.canonicalize().ok()).collect()),
            };
            messages.extend(paths.iter().filter_map(|path| self.refuse_our_files(path)));
            let folders =
                folders.map_err(|problem| messages.push(problem.prefixed(format!("can't read {}: ", self.name))));
            paths = folders.iter().flatten().flat_map(|folder| named_paths(folder)).collect();
        }
    }

    /// A path or a link of the base that leads into our checkout would hide every change there.
    fn refuse_our_files(&self, path: &Path) -> Option<Problem> {
        let is_ours = |real: &PathBuf| real.starts_with(&self.ours) && !real.starts_with(&self.theirs);
        let links = files::walk(path, |entry| !is_hidden(entry)).flatten().filter(walkdir::DirEntry::path_is_symlink);
        let mut reached = [path.to_owned()].into_iter().chain(links.map(walkdir::DirEntry::into_path));
        let ours = reached.find_map(|path| path.canonicalize().ok().filter(is_ours))?;
        let shown = ours.strip_prefix(&self.ours).ok()?.display();
        let problem = problem!(InvalidBase, "{shown} would be compared with itself, since {} leads there", self.name);
        Some(problem.help("make the link or the path a relative one, which stays in its own checkout"))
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
        self.bring([theirs.clone()]);
        if resolved(&theirs) == resolved(path) {
            return Err(problem!(InvalidBase, "{shown} would be compared with itself"));
        }
        Ok(theirs)
    }

    /// Says why the base doesn't render, in messages that are marked as the base's.
    pub fn excuse(&self, diagnostics: Sink) -> Sink {
        let real = format!("{}{}", self.theirs.display(), std::path::MAIN_SEPARATOR);
        let mut diagnostics = excuse_base(diagnostics);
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

    /// Reports what could not be read. If a render of the base has failed, any missing file may be the cause.
    pub fn finish(&self, is_broken: bool, diagnostics: &mut Sink) {
        let state = self.state();
        diagnostics.extend(state.messages.iter().cloned());
        let gaps = state.revision.iter().flat_map(|revision| &revision.gaps);
        for gap in gaps.filter(|gap| gap.is_needed || is_broken) {
            let path = gap.path.strip_prefix(&self.theirs).unwrap_or(&gap.path).display();
            diagnostics.push(gap.problem.clone().prefixed(format!("can't read {path} in {}: ", self.name)));
        }
    }
}

/// Turns the errors of a base's render into notes, or the change that mends them could never pass.
///
/// A fault of this machine stays an error, and warnings go, since nobody can act on them.
pub fn excuse_base(diagnostics: Sink) -> Sink {
    let excused = |error: Diagnostic| match error.problem.code {
        Code::TimedOut | Code::SystemFailure | Code::SourceUnavailable => error,
        _ => error.problem.recoded(Code::BrokenBase).about(*error.subject),
    };
    let mut notes = Sink::default();
    notes.extend(diagnostics.into_iter().filter(Diagnostic::is_error).map(excused));
    notes
}
