//! The files and folders that a command reads, named as arguments or with kubectl's flags.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Clone, Default)]
pub struct PathArgs {
    /// Files, folders to any depth, or - for stdin [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as PATH
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub after_f: Vec<PathBuf>,
    // kubectl needs this to search a folder to any depth, which we always do.
    #[arg(short = 'R', long = "recursive", hide = true, overrides_with = "_recursive")]
    _recursive: bool,
}

impl PathArgs {
    pub fn all(&self) -> Vec<PathBuf> {
        [&self.paths[..], &self.after_f].concat()
    }
}

impl From<Vec<PathBuf>> for PathArgs {
    fn from(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }
}
