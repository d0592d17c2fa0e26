//! Runs `helm template` against our server, for `lookup` and for an exact list of APIs.
//!
//! With a server, Helm would also check each object that it has rendered: that its kind is served, and that nobody else
//! owns it. It skips that for the objects that it writes to a folder. So it is given one, which we read back.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::runs::Run;
use super::server::{Server, Wish};
use super::tool::Identity;
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Problem, problem};
use crate::object::Source;

const NAME: &str = "helm template";

/// `command` has its flags, and `operands` are yet to follow.
pub fn template(workspace: &Workspace, mut command: Command, operands: [&str; 3], run: Run) -> Result<Source, Problem> {
    let folder = tempfile::tempdir_in(workspace.scratch("tmp")).map_err(failed_copy)?;
    let [output, kubeconfig] = ["output", "kubeconfig"].map(|name| folder.path().join(name));
    command.arg("--dry-run=server").arg(format!("--output-dir={}", output.display()));
    // Without this, Helm 3 asks the server for objects, and not for its APIs.
    if Identity::of("helm", workspace).is_some_and(|helm| helm.is_helm_3()) {
        command.arg("--validate");
    }
    command.arg("--disable-openapi-validation").args(operands);
    command.env("KUBECONFIG", &kubeconfig).env("KUBECACHEDIR", folder.path());
    command.env("HELM_QPS", "10000").env("HELM_BURST_LIMIT", "10000");

    let look_up = run.lookups.map(|lookups| move |wish: &Wish| lookups.answer(wish, run.swap));
    let server = Server { capabilities: run.capabilities, look_up: look_up.as_ref().map(|look_up| look_up as _) };
    let served = server.serve(|url| {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "own",
            "clusters": [{"name": "own", "cluster": {"server": url}}],
            "contexts": [{"name": "own", "context": {"cluster": "own"}}],
        });
        fs::write(&kubeconfig, config.to_string()).map_err(failed_copy)?;
        workspace.run(NAME, &mut command, &[])
    });
    let said = served.map_err(|error| {
        problem!(BuildFailed, "the chart needs a server on loopback to see its cluster, and none can run: {error}")
            .help("in a network namespace of its own, run `ip link set lo up` first")
    })??;
    Source::decode(&said.name, read_back(&output, said.text())?.into_bytes())
}

/// Gives the text that Helm would have printed. It has `said` which file each document went to, in their order.
fn read_back(folder: &Path, said: &str) -> Result<String, Problem> {
    let start = format!("wrote {}", folder.display());
    let names =
        said.lines().filter_map(|line| line.strip_prefix(&start)).map(|name| name.trim_start_matches(['/', '\\']));
    let mut unread: HashMap<&str, Vec<String>> = HashMap::new();
    let mut text = String::new();
    for name in names {
        let heading = format!("---\n# Source: {name}\n");
        if !unread.contains_key(name) {
            let file = fs::read_to_string(folder.join(name)).map_err(failed_copy)?;
            unread.insert(name, file.rsplit(&heading).map(str::to_owned).collect());
            // Nothing stands before the first heading.
            unread.get_mut(name).and_then(Vec::pop);
        }
        let document = unread.get_mut(name).and_then(Vec::pop);
        text.extend([heading, document.ok_or_else(|| problem!(BuildFailed, "`{NAME}` has lost a part of {name}"))?]);
    }
    match unread.into_iter().find(|(_, documents)| !documents.is_empty()) {
        Some((name, _)) => Err(problem!(BuildFailed, "{name} holds the comment with which Helm starts a document")),
        None => Ok(text),
    }
}
