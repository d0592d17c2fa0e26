//! Reads and makes packed charts.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::object::files::walk;
use crate::yaml::{Value, parse_value};

/// Helm refuses a chart that unpacks to more than 100 MiB.
const MOST_BYTES: u64 = 128 << 20;

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tgz")
}

/// The plain files, each with its path. That starts with the chart's folder, and never leaves it.
pub fn files(archive: &[u8]) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in tar::Archive::new(GzDecoder::new(archive).take(MOST_BYTES)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("{} leaves the chart's folder", path.display())));
        }
        if entry.header().entry_type().is_file() {
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            files.push((path, content));
        }
    }
    Ok(files)
}

/// The content of the file at `inside`, from the chart's folder.
pub fn file(archive: &[u8], inside: &Path) -> Option<Vec<u8>> {
    let found = files(archive).ok()?.into_iter().find(|(path, _)| path.iter().skip(1).eq(inside));
    found.map(|(_, content)| content)
}

/// A YAML file at the top of the chart.
pub fn top_file(archive: &[u8], name: &str) -> Option<Value> {
    let content = file(archive, Path::new(name))?;
    parse_value(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}')).ok()
}

/// The same files always give the same bytes.
pub fn pack(folder: &Path, name: &str) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    builder.mode(tar::HeaderMode::Deterministic);
    for entry in walk(folder, |entry| entry.file_name() != ".git") {
        let entry = entry?;
        if let (true, Ok(inside)) = (entry.file_type().is_file(), entry.path().strip_prefix(folder)) {
            builder.append_path_with_name(entry.path(), Path::new(name).join(inside))?;
        }
    }
    builder.into_inner()?.finish()
}
