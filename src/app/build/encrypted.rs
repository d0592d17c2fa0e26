//! Checks the SOPS files that a build reads, and decrypts those whose content it uses, as Flux and helm-secrets do.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::authors::shown_as;
use super::decoys::{Planted, Swap, decoy, values_within};
use super::helm;
use super::values::ValuesFile;
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Code, Problem, problem};
use crate::object::{CIPHERTEXT_START, OPENING, Source, is_encrypted_empty_document};
use crate::secrets::sops::{self, Decryption, Format, Keys, Type};
use crate::system::process::Sweeper;
use crate::yaml;

/// What the caller allows for encrypted files.
#[derive(Clone)]
pub struct Opening {
    /// None unless the caller asked for it.
    pub decryption: Option<Arc<Decryption>>,
    pub without_key: WithoutKey,
}

/// What becomes of a file for which there is no key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WithoutKey {
    Refuse,
    Fake,
    /// It stays encrypted, so that a diff shows when it changes.
    Keep,
}

impl Opening {
    fn keys(&self) -> Option<&Keys> {
        self.decryption.as_ref().map(|decryption| &decryption.keys)
    }
}

/// What a program takes a file for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Objects. They stay encrypted during the build, and the run decides what becomes of them.
    Manifests,
    /// Helm's values.
    Values,
    /// A generator's lines of NAME=VALUE.
    Variables,
    /// One value.
    Content,
}

/// The decrypted files in a workspace.
#[derive(Default)]
pub struct Plaintexts {
    pub(super) files: Vec<Planted>,
    pub values: BTreeSet<Vec<u8>>,
    sweeper: Option<Sweeper>,
}

impl Plaintexts {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }
}

/// `real` is a path in the repository. What hasn't been copied is passed over.
pub fn admit(workspace: &mut Workspace, real: &Path, role: Role) -> Result<(), Problem> {
    admit_copy(workspace, &workspace.copy_of(real), &shown_as(Path::new("."), real), role)
}

/// For the files that Helm reads unasked: each chart's own values, and its templates.
pub fn admit_charts(workspace: &mut Workspace) -> Result<(), Problem> {
    let mut files = workspace.copied_files();
    files.sort();
    for file in files {
        let is_in_chart = |path: &Path| path.parent().is_some_and(helm::is_chart);
        if file.ends_with("values.yaml") && is_in_chart(&file) {
            admit(workspace, &file, Role::Values)?;
        } else if file.ancestors().any(|folder| folder.ends_with("templates") && is_in_chart(folder)) {
            admit(workspace, &file, Role::Manifests)?;
        }
    }
    Ok(())
}

/// `copy` is a file of the workspace, which messages call `original`.
pub fn admit_copy(workspace: &mut Workspace, copy: &Path, original: &Path, role: Role) -> Result<(), Problem> {
    let name = original.display().to_string();
    let admitted = workspace.plaintexts.files.iter().map(|file| &file.copy);
    if admitted.chain(workspace.values.iter().map(|file| &file.copy)).any(|admitted| admitted == copy) {
        return Ok(());
    }
    let Ok(bytes) = fs::read(copy) else { return Ok(()) };
    let source = match Source::decode(&name, bytes.clone()) {
        Ok(source) if source.text().contains(CIPHERTEXT_START) => source,
        Ok(source) => {
            if role == Role::Values && source.text().contains(OPENING) {
                workspace.values.push(ValuesFile { copy: copy.to_owned(), source });
            }
            return Ok(());
        }
        Err(_) => return refuse_damaged(workspace, &String::from_utf8_lossy(&bytes), &name, role),
    };
    if role == Role::Manifests {
        return admit_manifests(workspace, copy, &source);
    }
    let Some(file) = sops::File::parse(source.text(), original) else {
        return refuse_damaged(workspace, source.text(), &name, role);
    };
    if role == Role::Variables && matches!(file.format, Format::Yaml | Format::Json) {
        let problem = problem!(DecryptionFailed, "{name} is encrypted as YAML or JSON, and `envs` takes NAME=VALUE");
        return Err(problem.help("encrypt it under a name that ends in .env"));
    }
    if role == Role::Values && source.text().replace("$$", "").contains(OPENING) {
        let problem =
            problem!(UnresolvedReference, "{name} is encrypted with SOPS, so Helm would get its references as text");
        workspace.diagnostics.push(problem.help("move them to a values file that isn't encrypted"));
    }
    let opened = match workspace.opening.keys().filter(|keys| file.is_for(keys)) {
        Some(keys) => file.open(keys, &name)?,
        // Not even the names in such a file are known.
        None if workspace.opening.without_key == WithoutKey::Keep && role != Role::Values => return Ok(()),
        None if workspace.opening.without_key == WithoutKey::Fake
            && file.format == Format::Binary
            && role != Role::Content =>
        {
            Vec::new()
        }
        None if workspace.opening.without_key == WithoutKey::Fake => file.stand_ins(),
        None => return refuse_locked(workspace, &name, role),
    };
    let is_whole = file.format == Format::Binary;
    let decoys = Vec::from_iter(opened.iter().map(|(span, plain)| (span.clone(), decoy(plain, is_whole))));
    let scratch = workspace.scratch("");
    let plaintexts = &mut workspace.plaintexts;
    for (_, plain) in opened.iter().filter(|(_, plain)| !matches!(plain.kind, Type::Bool | Type::Comment)) {
        plaintexts.values.insert(plain.bytes.clone());
        if is_whole {
            plaintexts.values.extend(values_within(&plain.bytes));
        }
    }
    plaintexts.sweeper = plaintexts.sweeper.take().or_else(|| Sweeper::start(&scratch));
    let decoys = [(Swap::Decrypted, file.write(&decoys))].into();
    plaintexts
        .files
        .push_mut(Planted { copy: copy.to_owned(), content: file.write(&opened), decoys })
        .write(None)
        .map_err(failed_copy)
}

/// The build's edits break the MAC, so this is the last chance to see that a value was lost or changed.
fn admit_manifests(workspace: &Workspace, copy: &Path, source: &Source) -> Result<(), Problem> {
    if let Some(keys) = workspace.opening.keys() {
        sops::check_macs(source, keys)?;
    }
    // kustomize would refuse these, though it passes over the empty documents that they stand for.
    let documents = yaml::parse(source.text()).into_iter().flatten();
    let empty: Vec<_> = documents.filter(|document| is_encrypted_empty_document(&document.root)).collect();
    let mut text = source.text().to_owned();
    empty.iter().rev().for_each(|document| text.replace_range(document.range(), ""));
    if empty.is_empty() { Ok(()) } else { fs::write(copy, text).map_err(failed_copy) }
}

/// For a file that SOPS couldn't read. It may just quote ciphertext, or hold an encrypted object among its values.
fn refuse_damaged(workspace: &mut Workspace, text: &str, name: &str, role: Role) -> Result<(), Problem> {
    let is_separator = |letter: char| letter.is_whitespace() || letter == '"';
    let leads = text.match_indices(CIPHERTEXT_START).map(|(at, _)| text[..at].trim_end_matches(is_separator));
    let mut keys = leads.filter_map(|lead| Some(lead.strip_suffix([':', '='])?.trim_end_matches(is_separator)));
    let has_inner_section = text.lines().any(|line| line.starts_with(' ') && line.trim() == "sops:");
    let problem = problem!(DecryptionFailed, "{name} has encrypted values, and no `sops` section that can be read")
        .help("restore the file, and edit it with `sops`");
    match role {
        Role::Values | Role::Variables if !has_inner_section && keys.next().is_some() => return Err(problem),
        Role::Content if !has_inner_section && keys.any(|key| key.ends_with("mac") || key.ends_with("MAC")) => {
            workspace.diagnostics.push(problem.recoded(Code::UndecryptedObject));
        }
        _ => {}
    }
    Ok(())
}

fn refuse_locked(workspace: &mut Workspace, name: &str, role: Role) -> Result<(), Problem> {
    let problem =
        problem!(DecryptionFailed, "the build reads {name}, which is encrypted with SOPS, and there is no key");
    let help = "reading it takes both --decrypt and a key in SOPS_AGE_KEY_FILE; --fake-secrets gives stand-ins; under \
                Argo CD, the operator can add --decrypt-project";
    if role != Role::Content {
        return Err(problem.help(help));
    }
    // A whole file is still of use to whoever has the key, so this can be waived.
    let help = format!("{help}; if Flux or the application decrypts it later, pass --waive undecrypted-object");
    workspace.diagnostics.push(problem.recoded(Code::UndecryptedObject).help(help));
    Ok(())
}
