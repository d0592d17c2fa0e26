//! The last checks on a run's objects, by where they are going.
//!
//! Each objection is a message. Whatever writes asks `Sink::passes` first, so an error here holds back all output.

use std::collections::HashMap;

use crate::diagnostics::{Diagnostic, problem};
use crate::object::Item;
use crate::steps::{Stage, second_run};
use crate::yaml::Node;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Destination {
    /// Stdout, a report, or the library's caller.
    #[default]
    Stream,
    /// One file for each object, which people commit.
    Folder { takes_secrets: bool },
}

pub fn inspect(stage: &mut Stage, destination: Destination) {
    let objections = match destination {
        Destination::Stream => secrets_for_package(stage),
        Destination::Folder { takes_secrets } => objections_to_folder(stage, takes_secrets),
    };
    stage.diagnostics.extend(objections);
}

fn objections_to_folder(stage: &Stage, takes_secrets: bool) -> Vec<Diagnostic> {
    let mut objections = Vec::new();
    if stage.context.is_resource_list {
        objections.push(problem!(InvalidOption, "a ResourceList goes back to its host, and not to a folder").into());
    }
    objections.extend(duplicates(stage));
    if !takes_secrets {
        let written = stage.items.iter().filter(|item| stage.is_written(item));
        objections.extend(written.flat_map(|item| secrets_for_folder(item, stage)));
    }
    for name in second_run::secret_variables(stage) {
        let problem = problem!(SecretLeftOut, "the secret variable `{name}` is not written to the folder");
        objections.push(problem.help("give the second run its file").into());
    }
    objections
}

/// In a stream the later one wins, but a folder has no order.
fn duplicates(stage: &Stage) -> Vec<Diagnostic> {
    let named = stage.items.iter().filter(|item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some());
    let mut seen = HashMap::new();
    let objection = |item| {
        let earlier: &Item = seen.insert(stage.context.key_of(item), item)?;
        let other = earlier.place(&[], None).map(|place| format!("; the other is at {}:{}", place.file, place.line));
        let help = format!("keep one of the two{}", other.unwrap_or_default());
        Some(item.diagnose(&[], problem!(DuplicateObject, "this object is in the output twice").help(help)))
    };
    named.filter_map(objection).collect()
}

fn secrets_for_folder(item: &Item, stage: &Stage) -> Vec<Diagnostic> {
    let refusal = problem!(SecretInFolder, "this secret value would be written to a folder")
        .help("leave it for a second run with --defer-secrets, or pass --write-secrets");
    let mut objections: Vec<_> =
        item.root.secret_places().iter().map(|at| item.diagnose(at, refusal.clone())).collect();
    let is_plain = |key: &str, value: &Node| {
        !value.holds_sensitive()
            && value.written_text().is_some_and(|text| !text.is_empty() && !value.is_null())
            && !stage.reader.secrecy().is_public(item, key)
    };
    let is_passed_on = item.is_secret() && !item.is_encrypted() && !stage.has_failed();
    if is_passed_on && item.data().iter().any(|(key, datum)| is_plain(key, datum.node)) {
        let problem = problem!(ExposedSecret, "this Secret's values are written to the folder unencrypted");
        objections.push(item.diagnose(&[], problem.help("if they aren't secret, list them under `resolve.public`")));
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
