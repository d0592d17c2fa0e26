//! Compares, shortens and links paths.

use std::path::{Path, PathBuf};

/// With links followed, where the path exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The real path that `path` has, or will have once it is made.
pub fn resolved(path: &Path) -> PathBuf {
    let from_here = Path::new(".").join(path);
    let real = from_here
        .ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(from_here.strip_prefix(start).ok()?)));
    tidy(&real.unwrap_or(from_here))
}

/// Without `.`, and without the `..` that a name before it cancels. A leading `..` stays, and no link is followed.
pub fn tidy(path: &Path) -> PathBuf {
    path_clean::clean(path)
}

/// The way from one real path to another.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned())
}

/// The top of the Git work tree that holds `path`, as a real path.
pub fn work_tree(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()?.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// The last name of its real path.
pub fn folder_name(path: &Path) -> Option<String> {
    Some(real_path(path).file_name()?.to_str()?.to_owned())
}

/// Makes `link` lead to `target`, which is a copy of `original` or is yet to become one.
#[cfg(unix)]
pub fn make_link(_original: &Path, target: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn make_link(original: &Path, target: &Path, link: &Path) -> std::io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if original.is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// The way to a real path from the working folder.
pub fn from_here(real: &Path) -> PathBuf {
    tidy(&relative(&real_path(Path::new(".")), real))
}
