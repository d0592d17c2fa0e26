//! `--decrypt`, and the places where SOPS keeps age keys.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use crate::diagnostics::{Problem, Sink};
use crate::object::{Source, files};
use crate::secrets::sops::{Decryption, KeyCommand, Keys};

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
        match file {
            Some(file) => {
                _ = diagnostics.ok(files::read(file).and_then(|source| keys.add(&source.name, source.text())))
            }
            None => add_the_users(&mut keys),
        }
        Arc::new(Decryption { keys, is_for_output: self == Self::All })
    }
}

fn add_the_users(keys: &mut Keys) {
    keys.add_if_usable("SOPS_AGE_KEY", Ok(&env::var_os("SOPS_AGE_KEY").unwrap_or_default().to_string_lossy()));
    let named = ["SOPS_AGE_KEY_FILE", "SOPS_AGE_SSH_PRIVATE_KEY_FILE"].into_iter().filter_map(path_in);
    for file in named.chain(default_file().filter(|file| file.exists())) {
        let source = files::read(&file);
        keys.add_if_usable(&file.display().to_string(), source.as_ref().map(Source::text).map_err(Problem::clone));
    }
    for variable in ["SOPS_AGE_KEY_CMD", "SOPS_AGE_SSH_PRIVATE_KEY_CMD"] {
        if let Some(line) = env::var(variable).ok().filter(|line| !line.is_empty()) {
            keys.add_command(KeyCommand { variable, line });
        }
    }
    for name in [".ssh/id_ed25519", ".ssh/id_rsa"] {
        if let Some(source) = path_in("HOME").and_then(|home| files::read(&home.join(name)).ok()) {
            keys.add_incidental(source.text());
        }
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
