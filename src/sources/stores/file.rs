//! A store that is a file: a map of paths, each with its keys or with one value.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::{Fetched, Store, withheld};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::files::has_manifest_extension;
use crate::object::holds_ciphertext;
use crate::object::stored::split_version;
use crate::secrets::sops::Keys;
use crate::sources::{Rank, Variables};

pub struct File {
    path: PathBuf,
    /// It is read as a file of variables is, whose names are the paths.
    secrets: Variables,
    /// Why the file can't be used. As with any store, that is reported when a secret is wanted.
    fault: Option<Problem>,
}

impl File {
    pub fn read(path: &Path, keys: Option<&Keys>, diagnostics: &mut Sink) -> Self {
        let mut secrets = Variables::default();
        let mut messages = diagnostics.scratch();
        secrets.add_file(Rank::File, path, keys, &mut messages);
        let (errors, others): (Vec<_>, Vec<_>) = messages.into_iter().partition(Diagnostic::is_error);
        diagnostics.extend(others);
        let fault = errors.into_iter().next().map(|error| {
            let line = error.subject.place.map(|place| format!(", at line {}", place.line)).unwrap_or_default();
            error
                .problem
                .prefixed(format!("the store {} can't be read{line}: ", path.display()))
                .recoded(Code::ReadFailed)
        });
        if fault.is_none() && secrets.iter().next().is_none() && has_manifest_extension(path) {
            let problem = problem!(EmptyFile, "the store {} holds no secret", path.display());
            diagnostics.push(problem.help("if it is meant to be empty, waive `empty-file`"));
        }
        Self { path: path.to_owned(), secrets, fault }
    }

    fn get(&self, path: &str) -> Fetched {
        let (file, found) = (self.path.display(), self.secrets.get(path));
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        } else if found.is_none() && self.secrets.get(split_version(path).0).is_some() {
            let problem = problem!(ReadFailed, "the store {file} keeps no versions");
            return Err(problem.help(format!("add `{path}` to it as a path of its own")));
        }
        Ok(found.cloned())
    }
}

impl Store for File {
    fn read(&self, path: &str, _: Instant) -> Fetched {
        match self.get(path)? {
            Some(contents) if holds_ciphertext(&contents) => {
                let problem = problem!(
                    DecryptionFailed,
                    "{} is encrypted with SOPS, and there is no key to read it",
                    self.path.display()
                );
                Err(problem.help("name the key in SOPS_AGE_KEY_FILE"))
            }
            found => Ok(found),
        }
    }

    fn keys(&self, path: &str, _: Instant) -> Option<Fetched> {
        Some(self.get(path).map(|found| found.as_ref().map(withheld)))
    }
}
