//! Small Flux repositories, whose root is the folder `prod`.

use serde_json::Value;

use crate::support::charts::shell;
use crate::support::{Folder, Run};

pub const DIFF: &str = "prerender fleet diff --flux prod --base HEAD";
pub const RENDER: &str = "prerender fleet render --flux prod";

/// One of Flux's objects in `flux-system`. `spec` is in flow style, without its braces.
pub fn flux_object(kind: &str, name: &str, spec: &str) -> String {
    let api = match kind {
        "Kustomization" => "kustomize.toolkit.fluxcd.io/v1",
        "HelmRelease" => "helm.toolkit.fluxcd.io/v2",
        "ArtifactGenerator" => "source.extensions.fluxcd.io/v1beta1",
        "ResourceSet" => "fluxcd.controlplane.io/v1",
        _ => "source.toolkit.fluxcd.io/v1",
    };
    format!(
        "---\napiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {{{spec}}}\n"
    )
}

/// It deploys the folder of its own name, from this repository.
pub fn kustomization(name: &str, more: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system}";
    flux_object("Kustomization", name, &format!("interval: 1m, prune: true, path: ./{name}, {source}, {more}"))
}

pub fn commit(folder: &Folder) {
    folder.write(".gitignore", ".cache\n.home\nrendered\n");
    shell(folder, "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm base")
        .ok();
}

/// Replaces a text that the file must have.
pub fn change(folder: &Folder, file: &str, from: &str, to: &str) {
    assert!(folder.read(file).contains(from), "{file} has no {from}");
    folder.write(file, folder.read(file).replace(from, to));
}

/// The report of a diff that finds something.
#[track_caller]
pub fn drift(Run { code, stdout, stderr }: Run) -> String {
    assert_eq!(code, 3, "{stdout}{stderr}");
    stdout
}

/// Each changed object of a report in JSON, as `ACTION KIND NAME`.
pub fn actions(report: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(report).unwrap();
    let line = |object: &Value| ["action", "kind", "name"].map(|key| object[key].as_str().unwrap()).join(" ");
    report["objects"].as_array().unwrap().iter().map(line).collect()
}
