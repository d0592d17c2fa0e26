//! Reads files and folders.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::source::Source;
use crate::diagnostics::{Problem, Sink, problem};
use crate::system::paths::real_path;
use crate::yaml::{Value, parse_value};

/// Just under a power of two, so that the growing buffer stays within 1 GiB.
const LARGEST_INPUT: u64 = 500 << 20;

/// Where manifests are read from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Input {
    /// A file or a folder.
    Path(PathBuf),
    Stdin,
    /// Messages call it `name`.
    Text {
        name: String,
        text: Arc<str>,
    },
}

impl Input {
    /// On a command line, `-` is stdin.
    pub fn of_argument(path: &Path) -> Self {
        if path.as_os_str() == "-" { Self::Stdin } else { Self::Path(path.to_owned()) }
    }
}

/// The texts of some files, folders and streams, and what went wrong in reading them.
#[derive(Clone, Debug, Default)]
pub struct Files {
    pub sources: Vec<Source>,
    pub faults: Sink,
    /// The files and folders that were asked for.
    pub paths: Vec<PathBuf>,
    /// The real paths of the files that have been read.
    seen: HashSet<PathBuf>,
}

impl Files {
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::of_inputs(&Vec::from_iter(paths.into_iter().map(|path| Input::Path(path.as_ref().to_owned()))))
    }

    pub fn of_inputs<'i>(inputs: impl IntoIterator<Item = &'i Input>) -> Self {
        let mut files = Self::default();
        inputs.into_iter().for_each(|input| files.add_input(input));
        files
    }

    pub fn add_input(&mut self, input: &Input) {
        const STDIN: &str = "<stdin>";
        match input {
            Input::Path(path) => self.add_path(path),
            Input::Stdin if self.sources.iter().any(|source| source.name == STDIN) => {}
            Input::Stdin => self.add(read_stream(STDIN, io::stdin().lock())),
            Input::Text { name, text } => self.add(read_stream(name, text.as_bytes())),
        }
    }

    /// Adds a file, or the manifests below a folder. A file that is named twice is read once.
    pub fn add_path(&mut self, path: &Path) {
        let files = files_at(path, &mut self.faults);
        self.add_files(path, files);
    }

    /// Adds `files`, which were found at `path`.
    pub fn add_files(&mut self, path: &Path, files: Vec<PathBuf>) {
        self.paths.push(path.to_owned());
        let found_in = path.is_dir().then(|| path.to_owned());
        for file in files {
            if self.seen.insert(real_path(&file)) {
                self.add(read(&file).map(|source| Source { path: Some(file), found_in: found_in.clone(), ..source }));
            }
        }
    }

    fn add(&mut self, source: Result<Source, Problem>) {
        self.sources.extend(self.faults.ok(source));
    }
}

/// The file itself, or the manifests below a folder.
pub fn files_at(path: &Path, diagnostics: &mut Sink) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let is_wanted = |path: &Path| has_manifest_extension(path) || may_be_lost_folder(path);
    search(path, |entry| !is_hidden(entry), is_wanted, diagnostics)
}

/// Walks a folder in the order of names. It follows links, and enters each real folder once, however many of them lead there.
pub fn walk(
    folder: &Path,
    mut enters: impl FnMut(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let (mut seen, mut ancestors) = (HashSet::new(), Vec::new());
    WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(move |entry| {
        if !entry.file_type().is_dir() {
            return true;
        }
        let real = real_path(entry.path());
        ancestors.truncate(entry.depth());
        // A loop is let through, for the walk to report.
        let is_loop = ancestors.contains(&real);
        ancestors.push(real.clone());
        (entry.depth() == 0 || enters(entry)) && (is_loop || seen.insert(real))
    })
}

/// Hidden folders, such as `.git` or the `..data` of a mounted ConfigMap, are not searched.
pub fn is_hidden(entry: &DirEntry) -> bool {
    is_hidden_name(entry.file_name())
}

pub fn is_hidden_name(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The wanted files of `folder`, and of the folders below it that it `enters`.
pub fn search(
    folder: &Path,
    enters: impl FnMut(&DirEntry) -> bool,
    is_wanted: impl Fn(&Path) -> bool,
    diagnostics: &mut Sink,
) -> Vec<PathBuf> {
    let is_wanted = |path: &Path| !is_editors_file(path) && is_wanted(path);
    let mut files = Vec::new();
    for entry in walk(folder, enters) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Ok(entry) if !entry.file_type().is_dir() && is_wanted(entry.path()) => {
                let problem =
                    problem!(SkippedFile, "{} is not a regular file, so it isn't read", entry.path().display());
                diagnostics
                    .push(problem.help("to read a pipe, name it as a PATH; to pass over it, waive `skipped-file`"));
            }
            Ok(_) => {}
            // A dangling link matters only if it would have been read.
            Err(error)
                if error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::NotFound)
                    && !error.path().is_some_and(&is_wanted) => {}
            Err(error) if error.path().is_some_and(may_be_lost_folder) => {
                let link = error.path().unwrap_or(folder).display();
                let problem =
                    problem!(SkippedFile, "{link} is a link to nothing, and may stand for a folder of objects");
                diagnostics.push(problem.help("mend or remove the link; to pass over it, waive `skipped-file`"));
            }
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                let path = error.path().unwrap_or(folder).display();
                diagnostics.push(problem!(UnreadableFile, "can't read {path}: {cause}"));
            }
        }
    }
    files
}

/// Emacs's lock on a file that has unsaved edits, or the attributes that macOS keeps beside a file.
fn is_editors_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.', b'#' | b'_', ..]))
}

/// Whether this is a broken link with a name such as `db`, `conf.d` or `v1.2`, and not such as `notes.txt`.
pub fn may_be_lost_folder(path: &Path) -> bool {
    let has_file_type = matches!(path.extension().map(|text| text.as_encoded_bytes()), Some([first, _, ..]) if first.is_ascii_alphabetic());
    !has_file_type && !path.file_name().is_some_and(is_hidden_name) && path.is_symlink() && !path.exists()
}

pub fn has_manifest_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn read(path: &Path) -> Result<Source, Problem> {
    let bytes = File::open(path).and_then(|file| read_limited(&file, file.metadata()?.len()));
    decode(&path.display().to_string(), bytes)
}

/// For another tool's file, whose faults that tool reports. None if it can't be read or parsed.
pub fn read_yaml(path: &Path) -> Option<Value> {
    parse_value(read(path).ok()?.text()).ok()
}

/// Reads stdin or a program's output, which messages call `name`.
pub fn read_stream(name: &str, stream: impl Read) -> Result<Source, Problem> {
    decode(name, read_limited(stream, 0))
}

fn decode(name: &str, bytes: io::Result<Vec<u8>>) -> Result<Source, Problem> {
    Source::decode(name, bytes.map_err(|error| problem!(UnreadableFile, "can't read {name}: {error}"))?)
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than {} MiB", LARGEST_INPUT >> 20))
}

/// `known_size` is 0 for a stream. A file that is too large is refused before any of it is read.
fn read_limited(reader: impl Read, known_size: u64) -> io::Result<Vec<u8>> {
    if known_size > LARGEST_INPUT {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(known_size as usize);
    reader.take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_INPUT { Err(too_large()) } else { Ok(bytes) }
}
