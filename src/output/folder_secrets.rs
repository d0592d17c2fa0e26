//! Keeps secret values out of a folder, which people commit. Whatever stands in a Secret is secret, wherever it came from.
//!
//! A value that the repository has anyway may pass: to write it again leaks nothing new.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::app::git::Git;
use crate::diagnostics::{Code, Diagnostic, problem};
use crate::kinds::data::Datum;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::lines;
use crate::steps::Stage;
use crate::system::paths::{real_path, work_tree};
use crate::yaml::{Location, Node};

/// `read` are the files that the app consists of.
pub fn objections(stage: &Stage, read: &[&Path], is_in_work_tree: bool) -> Vec<Diagnostic> {
    let mut repository =
        Repository { stage, read, is_folder_in_work_tree: is_in_work_tree, texts: None, shared: HashMap::new() };
    let help = match stage.reader.defers_secrets() {
        true => {
            "only a reference can be deferred; keep this value in a Secret that stays encrypted, or pass --write-secrets"
        }
        false if stage.reader.policy().makes_external_secrets => {
            "keep this value in a store, or in a Secret that stays encrypted"
        }
        false => "leave it for later with --defer-secrets or --external-secrets, or pass --write-secrets",
    };
    let marked = problem!(SecretInFolder, "this secret value would be written to a folder").help(help);
    let mut objections = Vec::new();
    for item in stage.items.iter().filter(|item| stage.is_written(item)) {
        objections.extend(item.root.secret_places().iter().map(|at| item.diagnose(at, marked.clone())));
        if !item.is_secret() || item.is_encrypted() || stage.has_failed() {
            continue;
        }
        let (known, new): (Vec<_>, Vec<_>) =
            unmarked_values(item, stage).into_iter().partition(|value| repository.has(item, value));
        for PlainValue { key, location, .. } in &new {
            let problem = problem!(
                NewSecretInFolder,
                "this Secret's value is in no committed file, and would be written to a folder"
            )
            .help(format!(
                "if it isn't secret, list `secret/{}#{key}` under `resolve.public` in the app's Render; else write the \
                 Secret as a manifest that SOPS encrypts, or keep the folder out of Git and pass --write-secrets",
                item.name()
            ));
            objections.push(item.diagnose(location, problem));
        }
        if new.is_empty() && !known.is_empty() {
            let problem =
                problem!(ExposedSecret, "this Secret's values are unencrypted, in the folder as in its source");
            objections
                .push(item.diagnose(&[], problem.help("if they aren't secret, list them under `resolve.public`")));
        }
    }
    // No mark follows a stand-in into a digest.
    if objections.iter().all(|objection| objection.problem.code == Code::ExposedSecret) && stage.reader.gave_stand_ins()
    {
        let problem = problem!(SecretInFolder, "the folder's files would depend on the stand-ins of --fake-secrets");
        objections.push(problem.help("leave what needs a secret for a second run, with --defer-secrets").into());
    }
    objections
}

struct PlainValue<'v> {
    key: &'v str,
    location: Location,
    node: &'v Node<'v>,
    decoded: Vec<u8>,
}

/// The values of a Secret that are neither public nor empty, and that no reference has marked.
fn unmarked_values<'v>(secret: &'v Item, stage: &Stage) -> Vec<PlainValue<'v>> {
    let mut values = Vec::new();
    let mut add = |keys: &[&'v str], decoded: Vec<u8>| {
        let found = secret.root.locate(keys).zip(secret.root.dig(keys));
        if let Some((location, node)) = found.filter(|(_, node)| !node.holds_sensitive() && !node.is_null())
            && !decoded.is_empty()
        {
            values.push(PlainValue { key: keys[keys.len() - 1], location, node, decoded });
        }
    };
    // A key may be in both maps, and then both values are written.
    for &map in
        secret.data_maps().iter().filter(|map| secret.root.get(map.field).is_some_and(|map| !map.is_sensitive()))
    {
        for entry in secret.root.entries_at(&[map.field]) {
            if !stage.reader.secrecy().is_public(secret, &entry.key) {
                add(&[map.field, &entry.key], Datum { map, node: &entry.value }.bytes_or_text());
            }
        }
    }
    if let Some(copy) = secret.annotation(LAST_APPLIED) {
        add(&["metadata", "annotations", LAST_APPLIED], copy.as_bytes().to_vec());
    }
    values
}

/// The files that a value may have come from.
struct Repository<'r> {
    stage: &'r Stage<'r, 'r>,
    read: &'r [&'r Path],
    is_folder_in_work_tree: bool,
    /// Each file with its contents, once they are needed.
    texts: Option<Vec<(PathBuf, Vec<u8>)>>,
    shared: HashMap<PathBuf, bool>,
}

impl Repository<'_> {
    fn has(&mut self, secret: &Item, value: &PlainValue) -> bool {
        if let Some(file) = secret.source.and_then(|source| source.path.as_ref()).filter(|_| value.node.is_as_written())
        {
            return self.is_shared(file);
        }
        // A build indents what it copies, and may encode it.
        let written = value.node.written_text().unwrap_or_default();
        [&value.decoded[..], written.as_bytes()].into_iter().any(|text| lines(text).all(|line| self.has_line(line)))
    }

    fn has_line(&mut self, line: &[u8]) -> bool {
        let Stage { variables, reader, context, .. } = self.stage;
        let texts = self.texts.get_or_insert_with(|| {
            let of_variables = variables.iter().filter_map(|(name, _)| Some(Path::new(&variables.place_of(name)?.0)));
            let config = context.config.iter().filter_map(|config| config.source?.path.as_deref());
            let all = self.read.iter().copied().chain(of_variables).chain(config).chain(reader.fixture_files());
            // A pipe can't be read again, and isn't committed.
            let files = BTreeSet::from_iter(all).into_iter().filter(|file| file.is_file());
            files.map(|file| (file.to_owned(), std::fs::read(file).unwrap_or_default())).collect()
        });
        let holders = texts.iter().filter(|(_, text)| holds_as_words(text, line));
        let holders = Vec::from_iter(holders.map(|(file, _)| file.clone()));
        holders.iter().any(|file| self.is_shared(file))
    }

    /// Whether `file` is committed, or will be along with the folder.
    fn is_shared(&mut self, file: &Path) -> bool {
        let is_shared = || match work_tree(file) {
            _ if !file.is_file() => false,
            Some(top) => !Git::at(&top).ignores(&real_path(file)),
            None => !self.is_folder_in_work_tree,
        };
        *self.shared.entry(file.to_owned()).or_insert_with(is_shared)
    }
}

/// A short password may well be a part of some longer word.
fn holds_as_words(text: &[u8], part: &[u8]) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|byte| !byte.is_ascii_alphanumeric());
    part.is_empty()
        || memmem::find_iter(text, part).any(|at| is_edge(text[..at].last()) && is_edge(text.get(at + part.len())))
}
