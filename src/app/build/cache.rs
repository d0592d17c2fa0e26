//! Keeps downloads and builds: in memory for one run, and in a folder for later ones.
//!
//! An entry's file is `v1/SHELF/KEY`. Its first line is a digest of the key and the content, which follows.

use std::collections::HashMap;
use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use super::questions::Questions;
use super::runs::Results;
use super::tool::Identity;
use crate::diagnostics::Problem;
use crate::secrets::hex;

const FORMAT: &str = "v1";
const DAY: Duration = Duration::from_hours(24);
/// A build that hasn't been used for so many days is removed.
const DAYS_KEPT: u32 = 30;

#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    swept: OnceLock<()>,
    pub(super) charts: Memo<Result<Arc<[u8]>, Problem>>,
    pub(super) builds: Memo<Result<Arc<Results>, Problem>>,
    pub(super) questions: Memo<Arc<Questions>>,
    pub(super) tools: Memo<Option<Identity>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    /// These are never removed, since a run without a network can't get them again.
    Charts,
    Builds,
}

/// Does each piece of work once, however many threads ask for it.
pub struct Memo<T>(Mutex<HashMap<String, Arc<OnceLock<T>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, key: &str, work: impl FnOnce() -> T) -> T {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.to_owned()).or_default());
        cell.get_or_init(work).clone()
    }
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// The key of a build. Another release may give other keys, and then only builds again.
pub fn key_of(inputs: impl Hash) -> String {
    struct Digesting(Sha256);

    impl Hasher for Digesting {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        /// Nothing asks for this short form.
        fn finish(&self) -> u64 {
            0
        }
    }
    let mut hasher = Digesting(Sha256::new());
    (env!("CARGO_PKG_VERSION"), inputs).hash(&mut hasher);
    hex(&hasher.0.finalize())
}

fn seal(key: &str, content: &[u8]) -> String {
    hex(&Sha256::new().chain_update(key).chain_update(content).finalize()) + "\n"
}

impl Cache {
    /// With no folder, nothing outlasts the run.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    fn shelf(&self, shelf: Shelf) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(FORMAT).join(if shelf == Shelf::Charts { "charts" } else { "builds" }))
    }

    /// None if there is no such entry, or it is damaged.
    pub fn read(&self, shelf: Shelf, key: &str) -> Option<Vec<u8>> {
        let path = self.shelf(shelf)?.join(key);
        let mut first_line = fs::read(&path).ok()?;
        let content = first_line.split_off(memchr::memchr(b'\n', &first_line)? + 1);
        if first_line != seal(key, &content).as_bytes() {
            return None;
        }
        if is_older(&path, DAY) {
            _ = fs::File::options().append(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(content)
    }

    pub fn write(&self, shelf: Shelf, key: &str, content: &[u8]) -> io::Result<()> {
        let Some(folder) = self.shelf(shelf) else { return Ok(()) };
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder)?;
        if shelf == Shelf::Builds {
            self.swept.get_or_init(|| {
                let entries = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
                entries.filter(|path| is_older(path, DAY * DAYS_KEPT)).for_each(|path| _ = fs::remove_file(path));
            });
        }
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(seal(key, content).as_bytes())?;
        file.write_all(content)?;
        file.persist(folder.join(key)).map(drop).map_err(|refused| refused.error)
    }
}

fn is_older(file: &std::path::Path, age: Duration) -> bool {
    file.metadata().and_then(|file| file.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
}
