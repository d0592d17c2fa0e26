//! kpt writes its output back into the package unless told otherwise, and a package is a Git work tree.

use crate::functions::Stage;
use crate::krm::Problem;

/// Refuses each secret value that a step put into an item that kpt sent.
pub fn refuse_secrets(stage: &mut Stage) {
    let marks = ["internal.config.kubernetes.io/package-path", "internal.config.kubernetes.io/seqindent"];
    let is_from_kpt = stage.items.iter().any(|item| marks.iter().any(|mark| item.annotation(mark).is_some()));
    // What a deferring run marks are references, which hold no secret.
    if !is_from_kpt || stage.reader.defers_secrets() {
        return;
    }
    let problem = Problem::new("kpt would write this secret value into the package's files").help(
        "send kpt's output elsewhere with `-o DIR` or `-o unwrap`, and set `resolve.allowSecretsInPackage: true`",
    );
    for item in &stage.items {
        stage.diagnostics.extend(item.root.sensitive_places().iter().map(|at| item.error(at, problem.clone())));
    }
}
