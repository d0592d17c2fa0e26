//! Finds the kustomizations, charts and Jsonnet in a folder that is read as plain manifests.
//!
//! Read so, patches would pass for whole objects, and all that a build makes would be missing, and then pruned.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Tool;
use super::build::{KUSTOMIZATIONS, helm};
use crate::diagnostics::{Diagnostic, problem};
use crate::object::{Source, files};
use crate::system::paths::real_path;
use crate::yaml::Node;

/// Whether a file's name says that another program is to turn it into manifests.
pub fn is_recipe(file: &Path) -> bool {
    is_jsonnet(file)
        || file.file_name().is_some_and(|name| name == helm::CHART || KUSTOMIZATIONS.iter().any(|other| name == *other))
}

fn is_jsonnet(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "jsonnet")
}

/// Flux's own Kustomization, for one, is an object to apply, whatever its file is called.
fn is_manifest(file: &Path) -> bool {
    let Ok(source) = files::read(file) else { return false };
    let items = source.items(&mut Default::default());
    !items.is_empty() && items.iter().all(|item| !item.is_tool_config() && !item.name().is_empty())
}

/// An error for each of the `recipes` that were found in `top`, with a source that stands for its file.
pub fn refuse(top: &Path, mut recipes: Vec<PathBuf>, tool: Tool) -> Vec<(Source, Diagnostic)> {
    recipes.retain(|file| is_jsonnet(file) || !is_manifest(file));
    let folders: HashSet<&Path> =
        recipes.iter().filter(|file| !is_jsonnet(file)).filter_map(|file| file.parent()).collect();
    let mut refusals = Vec::new();
    for file in &recipes {
        let folder = file.parent().unwrap_or(top);
        let problem = if is_jsonnet(file) {
            let way_out = if tool == Tool::Directory {
                "leave it out with `directory-exclude`"
            } else {
                "waive `unbuilt-jsonnet`"
            };
            problem!(UnbuiltJsonnet, "this is Jsonnet, which prerender can't evaluate")
                .help(format!("commit its output in its place; if no object is to come from it, {way_out}"))
        } else if folder.ancestors().skip(1).any(|above| folders.contains(above)) {
            continue;
        } else {
            let sort = if file.ends_with(helm::CHART) { "chart" } else { "kustomization" };
            problem!(UnbuiltFolder, "{} is a {sort}, and its files would be read as plain manifests", folder.display())
                .help(way_to_build(tool, folder == top))
        };
        let mut source = Source::default();
        source.name = file.display().to_string();
        source.path = Some(file.clone());
        source.found_in = Some(top.to_owned());
        let error = problem.at(Some(source.place_of_line(1)));
        refusals.push((source, error));
    }
    refusals
}

fn way_to_build(tool: Tool, is_top: bool) -> &'static str {
    match (tool, is_top) {
        (Tool::Directory, true) => {
            "to build it, set the parameter `source-type` to `argocd`; to read the other files, name this one in `directory-exclude`"
        }
        (Tool::Directory, false) => "make that folder the source's `path`, or leave it out with `directory-exclude`",
        (Tool::None, true) => "to build it, pass --build; to read plain files, name them, or waive `unbuilt-folder`",
        (Tool::None, false) => {
            "to build it, name that folder and pass --build; to read plain files, name them, or waive `unbuilt-folder`"
        }
        _ => "to build it, name that folder itself; to read plain files, name them, or waive `unbuilt-folder`",
    }
}

/// Whether this is a kustomization that only gathers files below its own folder, and at most gives them a namespace.
pub fn only_lists_files(file: &Path) -> bool {
    let (Some(kustomization), Some(folder)) = (files::read_yaml(file), file.parent()) else { return false };
    let is_harmless = |key: &str| ["apiVersion", "kind", "metadata", "namespace", "resources"].contains(&key);
    let is_plain = |entry: &Node| {
        let path = real_path(&folder.join(entry.as_str().unwrap_or_default()));
        let is_below = path.parent().is_some_and(|above| above.starts_with(real_path(folder)));
        let has_list = || KUSTOMIZATIONS.iter().map(|name| path.join(name)).any(|inner| only_lists_files(&inner));
        is_below && ((path.is_file() && files::has_manifest_extension(&path)) || has_list())
    };
    kustomization.entries().iter().all(|entry| is_harmless(&entry.key))
        && kustomization.items_at(&["resources"]).iter().all(is_plain)
}
