//! `--decrypt`, and the places where SOPS keeps age keys.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use crate::diagnostics::Sink;
use crate::object::files;
use crate::secrets::sops::{Decryption, Keys};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Decrypt {
    /// References can read encrypted values, and the documents pass through encrypted
    Sources,
    /// The documents are decrypted in the output too
    All,
}

impl Decrypt {
    /// Reads the keys in `file`, or without one, all those that SOPS would find.
    pub fn with_keys(self, file: Option<&Path>, diagnostics: &mut Sink) -> Arc<Decryption> {
        let mut keys = Keys::default();
        let files = match file {
            Some(file) => vec![file.to_owned()],
            None => {
                let text = env::var_os("SOPS_AGE_KEY").unwrap_or_default();
                diagnostics.ok(keys.add("SOPS_AGE_KEY", &text.to_string_lossy()));
                path_in("SOPS_AGE_KEY_FILE").into_iter().chain(default_file().filter(|file| file.exists())).collect()
            }
        };
        for file in files {
            diagnostics.ok(files::read(&file).and_then(|source| keys.add(&source.name, source.text())));
        }
        Arc::new(Decryption { keys, is_for_output: self == Self::All })
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn default_file() -> Option<PathBuf> {
    let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let folder = path_in(if cfg!(windows) { "APPDATA" } else { "XDG_CONFIG_HOME" })
        .or_else(|| Some(path_in("HOME")?.join(in_home)));
    Some(folder?.join("sops/age/keys.txt"))
}
