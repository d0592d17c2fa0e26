//! Reads the files, folders and stdin that a command is given.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::krm::{Files, files};

/// With no path, a command reads stdin. None if that is a terminal, where it would only wait.
pub fn or_stdin(paths: &[PathBuf]) -> Option<Vec<PathBuf>> {
    if paths.is_empty() { (!io::stdin().is_terminal()).then(|| vec!["-".into()]) } else { Some(paths.to_vec()) }
}

/// Reads `paths`, where `-` is stdin.
pub fn read(paths: &[PathBuf]) -> Files {
    let mut read = Files::default();
    paths.iter().for_each(|path| add_path_or_stdin(path, &mut read));
    read
}

pub fn add_path_or_stdin(path: &Path, input: &mut Files) {
    const STDIN: &str = "<stdin>";
    if path.as_os_str() != "-" {
        input.add_path(path);
    } else if input.sources.iter().all(|source| source.name != STDIN) {
        input.add(files::read_stream(STDIN, io::stdin().lock()));
    }
}
