//! Keeps a tenant's paths inside the tenant's repository.

use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::diagnostic::Problem;

#[derive(Clone)]
pub struct Repository {
    root: PathBuf,
}

impl Repository {
    /// The working folder is `source_path` inside the repository. If it isn't, nothing above it is trusted.
    pub fn around_working_folder(source_path: &str) -> Result<Self, Problem> {
        let here = Path::new(".").canonicalize().map_err(|error| format!("can't find the working folder: {error}"))?;
        let inside: PathBuf = Path::new(source_path).components().filter(|part| *part != Component::CurDir).collect();
        let is_plain = inside.components().all(|part| matches!(part, Component::Normal(_)));
        let depth = if is_plain && here.ends_with(&inside) { inside.components().count() } else { 0 };
        Ok(Self { root: here.ancestors().nth(depth).unwrap_or(&here).to_owned() })
    }

    /// Checks that `path`, and every link below it, stays inside.
    pub fn admit(&self, path: &Path) -> Result<(), Problem> {
        let check = |path: &Path| {
            if self.holds(path) { Ok(()) } else { Err(format!("{} leaves the repository", path.display())) }
        };
        check(path)?;
        // A loop or a dangling link leads nowhere, and is for the reader to report.
        let links =
            WalkDir::new(path).follow_links(true).into_iter().flatten().filter(walkdir::DirEntry::path_is_symlink);
        Ok(links.into_iter().try_for_each(|link| check(link.path()))?)
    }

    /// A path that doesn't exist is judged by the part that does, so the answer tells nothing of what is outside.
    fn holds(&self, path: &Path) -> bool {
        let from_here = Path::new(".").join(path);
        from_here.ancestors().find_map(|part| part.canonicalize().ok()).is_some_and(|real| real.starts_with(&self.root))
    }
}
