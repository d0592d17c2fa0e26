//! The checks that stand before every output: on the objects as they are written, and on the result.
//!
//! Each objection is a message. Whatever writes asks `Sink::passes` first, so an error here holds back all output.

use std::path::{Path, PathBuf};

use super::{duplicates, external_secrets, folder_secrets};
use crate::app::Contents;
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Item, is_ciphertext};
use crate::steps::{Stage, StepName, second_run};
use crate::system::paths::{resolved, work_tree};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Destination {
    /// Stdout, or the library's caller.
    #[default]
    Stream,
    /// A host that applies the stream as it is.
    Cluster,
    /// One file for each object, which people commit.
    Folder { takes_secrets: bool, is_in_work_tree: bool },
    /// Nowhere. The objects are only compared or described.
    Report,
}

impl Destination {
    pub fn folder(path: &Path, takes_secrets: bool) -> Self {
        // The folder may not exist yet.
        let top = resolved(path).ancestors().find_map(work_tree);
        Self::Folder { takes_secrets, is_in_work_tree: top.is_some() }
    }
}

/// Runs before the steps, since afterwards an author's text can't be told from a value, which may be any text.
pub fn inspect_input(stage: &mut Stage) {
    let resolves = stage.config.is_some_and(|config| config.runs(StepName::Resolve));
    if let Some(resolve) = stage.resolve_config().filter(|_| resolves) {
        resolve.refuse_unresolvable(stage);
    }
}

pub fn inspect_result(stage: &mut Stage, destination: Destination, contents: &Contents) {
    // After a failure, names may still hold references, and two objects that differ may seem to be one.
    if !stage.has_failed() {
        duplicates::settle(stage, destination);
    }
    let objections = match destination {
        Destination::Stream | Destination::Report => secrets_for_package(stage),
        Destination::Cluster => ciphertext_for_cluster(stage),
        Destination::Folder { .. } => {
            [secrets_for_folder(stage, destination, contents), objections_to_folder(stage)].concat()
        }
    };
    stage.diagnostics.extend(objections);
}

/// Makes the ExternalSecrets. What stays in their templates is first judged as the Secrets' values would be.
pub fn make_external_secrets(stage: &mut Stage, destination: Destination, contents: &Contents) {
    if stage.reader.policy().makes_external_secrets && external_secrets::mark(stage) {
        stage.diagnostics.extend(secrets_for_folder(stage, destination, contents));
        external_secrets::convert(stage, destination == Destination::Report);
    }
}

fn secrets_for_folder(stage: &Stage, destination: Destination, contents: &Contents) -> Vec<Diagnostic> {
    let Destination::Folder { takes_secrets: false, is_in_work_tree } = destination else { return Vec::new() };
    let built = contents.builds.iter().flat_map(|build| &build.authors.files);
    let inputs = contents.input.files().sources.iter().filter_map(|source| source.path.as_ref());
    let read = Vec::from_iter(inputs.chain(built).map(PathBuf::as_path));
    folder_secrets::objections(stage, &read, is_in_work_tree)
}

/// An operator may decrypt a custom kind, such as SopsSecret. A server takes the ciphertext of its own for the value.
fn ciphertext_for_cluster(stage: &Stage) -> Vec<Diagnostic> {
    let problem =
        problem!(UndecryptedObject, "this object is encrypted with SOPS, and nothing after this run decrypts it")
            .help("pass `--decrypt all`; under Argo CD, the operator can add --decrypt-project");
    let is_read_as_it_is =
        |item: &&Item| item.built_in_kind().is_some() || item.root.get("kind").is_some_and(is_ciphertext);
    let applied = stage.items.iter().filter(|item| !item.is_local());
    let encrypted = applied.filter(is_read_as_it_is).filter(|item| item.is_encrypted());
    encrypted.map(|item| item.diagnose(&[], problem.clone())).collect()
}

fn objections_to_folder(stage: &Stage) -> Vec<Diagnostic> {
    let mut objections = Vec::new();
    if stage.context.is_resource_list {
        objections.push(problem!(InvalidOption, "a ResourceList goes back to its host, and not to a folder").into());
    }

    for name in second_run::secret_variables(stage) {
        let problem = problem!(SecretLeftOut, "the secret variable `{name}` is not written to the folder");
        objections.push(problem.help("give the second run its file").into());
    }
    objections
}

/// kpt and `kustomize fn run` write their output back into the package, and that is a Git work tree.
fn secrets_for_package(stage: &Stage) -> Vec<Diagnostic> {
    let is_allowed = stage.resolve_config().is_none_or(|resolve| resolve.allow_secrets_in_package);
    let has = |mark: &str| stage.items.iter().any(|item| item.annotation(mark).is_some());
    let is_from_kpt =
        has("internal.config.kubernetes.io/package-path") || has("internal.config.kubernetes.io/seqindent");
    // `kustomize build` sends the same two annotations, but adds its own ID.
    let is_from_fn_run = has("internal.config.kubernetes.io/path")
        && has("internal.config.kubernetes.io/annotations-migration-resource-id")
        && !has("kustomize.config.k8s.io/id");
    if is_allowed || !(is_from_kpt || is_from_fn_run) {
        return Vec::new();
    }
    let (host, elsewhere) = if is_from_kpt { ("kpt", "`-o DIR` or `-o unwrap`") } else { ("kustomize", "`--dry-run`") };
    let problem = problem!(SecretInPackage, "{host} would write this secret value into the package's files").help(
        format!("send {host}'s output elsewhere with {elsewhere}, and set `resolve.allowSecretsInPackage: true`"),
    );
    let places = stage.items.iter().flat_map(|item| item.root.secret_places().into_iter().map(move |at| (item, at)));
    places.map(|(item, at)| item.diagnose(&at, problem.clone())).collect()
}
