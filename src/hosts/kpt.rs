//! kpt and `kustomize fn run` write their output back into the package unless told otherwise, and that is a Git work tree.

use crate::functions::Stage;
use crate::krm::{Item, Problem};

/// Refuses each secret value that a step put into an item that one of them sent.
pub fn refuse_secrets(stage: &mut Stage) {
    // What a deferring run marks are references, which hold no secret.
    if stage.reader.defers_secrets() || !stage.items.iter().any(has_mark_of_host) {
        return;
    }
    let has = |mark: &str| stage.items.iter().any(|item| item.annotation(mark).is_some());
    let (host, elsewhere) =
        if has("internal.config.kubernetes.io/package-path") || has("internal.config.kubernetes.io/seqindent") {
            ("kpt", "`-o DIR` or `-o unwrap`")
        } else if has("internal.config.kubernetes.io/path")
            && has("internal.config.kubernetes.io/annotations-migration-resource-id")
            && !has("kustomize.config.k8s.io/id")
        {
            // `kustomize build` sets `kustomize.config.k8s.io/id`, so this is `kustomize fn run`.
            ("kustomize", "`--dry-run`")
        } else {
            return;
        };
    let problem = Problem::new(format!("{host} would write this secret value into the package's files")).help(format!(
        "send {host}'s output elsewhere with {elsewhere}, and set `resolve.allowSecretsInPackage: true`"
    ));
    for item in &stage.items {
        stage.diagnostics.extend(item.root.sensitive_places().iter().map(|at| item.error(at, problem.clone())));
    }
}

fn has_mark_of_host(item: &Item) -> bool {
    let annotations = item.root.entries_at(&["metadata", "annotations"]);
    annotations.iter().any(|entry| entry.key.starts_with("internal.config.kubernetes.io/"))
}
