//! The hidden folder in which new files wait, and old ones are kept, on the file system of their destination.
//!
//! A kill leaves it behind. So its files have numbers for names, which kubectl, Argo CD and Flux pass over; only its
//! owner can enter it; Git ignores it; and the next run removes it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::change::{Change, Turn, missing_folders};

/// Random letters follow, so that several runs can write to one folder.
const PREFIX: &str = ".prerender-new-";
/// The run that uses a stage also holds a lock on this file.
const GITIGNORE: &str = ".gitignore";
const FILES: &str = "files";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Usual,
    /// Only its owner may read it.
    Private,
    /// It keeps the mode and the owner of the file that it replaces.
    Unchanged,
}

impl Access {
    pub fn private_if(is_private: bool) -> Self {
        if is_private { Self::Private } else { Self::Usual }
    }
}

pub struct NewFile<'t> {
    pub path: PathBuf,
    pub text: &'t str,
    pub access: Access,
    pub turn: Turn,
}

pub struct Stage {
    folder: PathBuf,
    /// Its own path, and its lock.
    claimed: Option<(PathBuf, File)>,
    /// The folders that were made on the way to it, innermost first. They go again if they stay empty.
    made: Vec<PathBuf>,
    count: AtomicUsize,
    /// Each file is on the disk before it is moved, which is slow.
    pub(super) survives_power_cut: bool,
}

impl Stage {
    /// Makes `folder` too, if it is missing.
    pub fn new(folder: &Path) -> io::Result<Self> {
        super::signals::survive_size_limit();
        let made = missing_folders(folder).into_iter().map(Path::to_owned).collect();
        let mut stage = Self {
            folder: folder.to_owned(),
            claimed: None,
            made,
            count: AtomicUsize::new(0),
            survives_power_cut: false,
        };
        fs::create_dir_all(folder)?;
        clear_dead_stages(folder);
        // Until a stage is locked, another run may take it for a dead one and remove it.
        let mut attempts = std::iter::repeat_with(|| claim(folder)).take(10);
        let is_settled = |attempt: &io::Result<_>| !attempt.as_ref().is_err_and(is_not_found);
        stage.claimed = Some(attempts.find(is_settled).unwrap_or(Err(io::ErrorKind::NotFound.into()))?);
        Ok(stage)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn unused_path(&self) -> PathBuf {
        let own = self.claimed.as_ref().map_or(&self.folder, |(path, _)| path);
        own.join(FILES).join(self.count.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub fn write<'t>(&self, files: impl IntoIterator<Item = NewFile<'t>>) -> io::Result<Vec<Change>> {
        let mut files = files.into_iter().peekable();
        // Threads that made their files in one folder would wait for each other.
        let batch = self.unused_path();
        if files.peek().is_some() {
            fs::create_dir(&batch)?;
        }
        let change = |(number, file): (usize, NewFile)| {
            let staged = batch.join(number.to_string());
            let created = create(&staged, &file)?;
            if self.survives_power_cut {
                created.sync_all()?;
            }
            let backup = batch.join(format!("{number}-old"));
            Ok(Change { path: file.path, turn: file.turn, staged: Some(staged), backup })
        };
        files.enumerate().map(change).collect()
    }

    pub fn removal(&self, path: PathBuf, turn: Turn) -> Change {
        Change { path, turn, staged: None, backup: self.unused_path() }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some((path, _lock)) = self.claimed.take() {
            remove(&path);
        }
        for folder in &self.made {
            _ = fs::remove_dir(folder);
        }
    }
}

/// Removes the stages in `folder` that no run is using.
pub fn clear_dead_stages(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_stage = entry.file_name().to_str().is_some_and(|name| format!("{name}-").starts_with(PREFIX));
        if is_stage && entry.file_type().is_ok_and(|found| found.is_dir()) {
            let lock = File::options().write(true).open(entry.path().join(GITIGNORE));
            if !lock.as_ref().is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock))) {
                remove(&entry.path());
            }
        }
    }
}

fn is_not_found(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

fn claim(folder: &Path) -> io::Result<(PathBuf, File)> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder.recursive(false), 0o700);
    let mut names = tempfile::Builder::new();
    names.prefix(PREFIX).disable_cleanup(true);
    let path = names.make_in(folder, |path| builder.create(path))?.path().to_owned();
    let fill = || {
        let mut lock = File::create_new(path.join(GITIGNORE))?;
        // Not every file system has locks.
        _ = lock.lock();
        lock.write_all(b"*\n")?;
        fs::create_dir(path.join(FILES))?;
        Ok(lock)
    };
    let lock = fill().inspect_err(|_: &io::Error| remove(&path))?;
    Ok((path, lock))
}

/// The files go first, so that Git ignores them to the end.
fn remove(stage: &Path) {
    _ = fs::remove_dir_all(stage.join(FILES));
    _ = fs::remove_dir_all(stage);
}

fn create(staged: &Path, NewFile { path, text, access, .. }: &NewFile) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if *access == Access::Usual { 0o666 } else { 0o600 });
    let mut file = options.write(true).create_new(true).open(staged)?;
    file.write_all(text.as_bytes())?;
    if *access == Access::Unchanged {
        let old = path.metadata()?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
    }
    Ok(file)
}
