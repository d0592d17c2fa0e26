//! Keeps a tenant's paths inside the tenant's repository.

use std::path::{Component, Path, PathBuf};

use crate::diagnostics::{Problem, problem};
use crate::object::files::walk;
use crate::system::paths::{real_path, work_tree};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Repository {
    root: PathBuf,
}

pub fn outside_repository(path: &Path) -> Problem {
    problem!(OutsideRepository, "{} leaves the repository", path.display())
}

impl Repository {
    /// `folder` is a real path, and is at `source_path` in the repository. If it isn't, nothing above it is trusted.
    pub fn around(folder: &Path, source_path: &str) -> Self {
        let inside: PathBuf = Path::new(source_path).components().filter(|part| *part != Component::CurDir).collect();
        if !inside.components().all(|part| matches!(part, Component::Normal(_))) {
            return Self { root: folder.to_owned() };
        }
        // The nearest such root counts, since links in the repository could make a folder above it fit too.
        let whole = folder.ancestors().find(|root| root.join(&inside).canonicalize().is_ok_and(|real| real == folder));
        // Argo CD can be told to send only a part of the repository, which then has the end of the source path.
        let shared = folder.components().rev().zip(inside.components().rev()).take_while(|(left, right)| left == right);
        Self { root: whole.or(folder.ancestors().nth(shared.count())).unwrap_or(folder).to_owned() }
    }

    /// The Git work tree that holds the real path `folder`. Outside one, nothing limits a path.
    pub fn of_checkout(folder: &Path) -> Self {
        Self { root: work_tree(folder).unwrap_or_else(|| folder.ancestors().last().unwrap_or(folder).to_owned()) }
    }

    pub fn at(top: &Path) -> Self {
        Self { root: real_path(top) }
    }

    /// The real path of its top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Checks that `path`, and every link below it, stays inside.
    pub fn admit(&self, path: &Path) -> Result<(), Problem> {
        let check = |path: &Path| if self.holds(path) { Ok(()) } else { Err(outside_repository(path)) };
        check(path)?;
        // A loop or a dangling link leads nowhere, and is for the reader to report.
        let mut links = walk(path, |_| true).flatten().filter(walkdir::DirEntry::path_is_symlink);
        links.try_for_each(|link| check(link.path()))
    }

    /// A path that doesn't exist is judged by the part that does, so the answer tells nothing of what is outside.
    fn holds(&self, path: &Path) -> bool {
        let from_here = Path::new(".").join(path);
        from_here.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(&self.root))
    }
}
