//! A HelmRelease's `postRenderers`: kustomize's patches and images, applied to what the chart gives.

use std::fs;

use super::flux_edits::inline_patch;
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::Problem;
use crate::object::Source;
use crate::yaml::{self, Document, Node, Value, to_yaml};

const OBJECTS: &str = "objects.yaml";

/// The kustomization for one entry of `postRenderers`. None if it changes nothing.
pub fn kustomization(renderer: &Node) -> Option<String> {
    let [patches, images] = ["patches", "images"].map(|field| renderer.items_at(&["kustomize", field]));
    let fields = [
        ("resources", Value::list([OBJECTS.into()])),
        ("patches", Value::list(patches.iter().map(inline_patch))),
        ("images", Value::list(images.iter().map(Node::to_value))),
    ];
    (!patches.is_empty() || !images.is_empty()).then(|| to_yaml(&Value::map(fields)))
}

/// Hooks are passed by, as Helm 3 doesn't show them to a post-renderer.
pub fn apply(workspace: &Workspace, output: Source, kustomizations: &[String]) -> Result<Source, Problem> {
    let documents = yaml::parse(output.text()).into_iter().collect::<Result<Vec<_>, _>>();
    // What doesn't parse gets its message from the run.
    let Some(documents) = documents.ok().filter(|_| !kustomizations.is_empty()) else { return Ok(output.clone()) };
    let is_hook = |document: &&Document| document.root.dig(&["metadata", "annotations", "helm.sh/hook"]).is_some();
    let (hooks, others): (Vec<_>, Vec<_>) = documents.iter().filter(|found| found.root.is_map()).partition(is_hook);
    let stream = |documents: Vec<&Document>| {
        String::from_iter(documents.iter().map(|document| format!("---\n{}", to_yaml(&document.root.to_value()))))
    };
    let (folder, mut objects) = (workspace.scratch("tmp/post-render"), stream(others));
    fs::create_dir_all(&folder).map_err(failed_copy)?;
    for kustomization in kustomizations {
        fs::write(folder.join(OBJECTS), objects).map_err(failed_copy)?;
        fs::write(folder.join("kustomization.yaml"), kustomization).map_err(failed_copy)?;
        let mut command = workspace.command("kustomize", &folder);
        objects = workspace.run("kustomize build", command.arg("build"), &[])?.text().to_owned();
    }
    Source::decode(&output.name, (objects + &stream(hooks)).into_bytes())
}
