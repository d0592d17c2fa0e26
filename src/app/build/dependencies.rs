//! Brings the dependencies that a chart's `charts` folder lacks.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Problem, problem};
use crate::object::files::read_yaml;
use crate::yaml::Node;

struct Dependency {
    name: String,
    version: String,
    repository: String,
}

/// A file that can't be read gives none, and Helm then says what is wrong with it.
fn declared(chart: &Path) -> Vec<Dependency> {
    let dependency = |entry: &Node| {
        let text = |key| entry.get(key).filter(|value| !value.is_null()).and_then(Node::written_text);
        let text = |key| text(key).unwrap_or_default().into_owned();
        Dependency { name: text("name"), version: text("version"), repository: text("repository") }
    };
    let lists = ["Chart.yaml", "requirements.yaml"].into_iter().filter_map(|name| read_yaml(&chart.join(name)));
    lists.flat_map(|list| list.items_at(&["dependencies"]).iter().map(dependency).collect::<Vec<_>>()).collect()
}

/// The paths of the dependencies that lie in the repository, from the chart's folder.
pub fn local_paths(chart: &Path) -> Vec<String> {
    declared(chart)
        .iter()
        .filter_map(|dependency| Some(dependency.repository.strip_prefix("file://")?.into()))
        .collect()
}

impl Dependency {
    fn is_packed_in(&self, file: &Path) -> bool {
        let rest = file.file_name().and_then(|file| file.to_str()?.strip_suffix(".tgz")?.strip_prefix(&self.name));
        let version = rest.map(|rest| rest.trim_start_matches(['-', 'v']));
        version.is_some_and(|version| version.chars().next().is_none_or(|first| first.is_ascii_digit()))
    }

    /// Like Helm, this goes by the name alone.
    fn is_among(&self, vendored: &[PathBuf]) -> bool {
        let has_our_name = |chart: Node| chart.str_at(&["name"]) == Some(&self.name);
        vendored
            .iter()
            .any(|path| self.is_packed_in(path) || read_yaml(&path.join("Chart.yaml")).is_some_and(has_our_name))
    }
}

/// `chart` is the real path of a folder that has been copied to the workspace.
pub fn build(workspace: &mut Workspace, chart: &Path) -> Result<(), Problem> {
    let declared = declared(chart);
    let copy = workspace.copy_of(chart);
    let entries = fs::read_dir(copy.join("charts")).into_iter().flatten().flatten();
    let vendored: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    let is_missing = |dependency: &&Dependency| !dependency.repository.is_empty() && !dependency.is_among(&vendored);
    let missing: Vec<&Dependency> = declared.iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let remote = missing.iter().find(|dependency| !dependency.repository.starts_with("file://"));
    if let (Some(Dependency { name, .. }), false) = (remote, workspace.permissions.fetches_charts) {
        let help = "commit it under `charts/`, or pass --fetch-charts; under Argo CD, only the operator can";
        return Err(problem!(BuildRefused, "the chart's dependency `{name}` is not in the repository").help(help));
    }
    let mut local = Vec::new();
    // As in Argo CD, if one is missing then all are built anew.
    for dependency @ Dependency { name, version, repository } in &declared {
        let Some(path) = repository.strip_prefix("file://") else { continue };
        vendored.iter().filter(|file| dependency.is_packed_in(file)).for_each(|stale| _ = fs::remove_file(stale));
        let folder = workspace.include(chart, path)?;
        let folder = folder.ok_or_else(|| problem!(BuildFailed, "the chart's dependency `{name}` is not at {path}"))?;
        let version = if version.is_empty() { "*" } else { version };
        let repository = format!("file://{}", workspace.copy_of(&folder).display());
        local.push(json!({"name": name, "version": version, "repository": repository}));
    }
    if remote.is_some() { download(workspace, &copy, &declared) } else { package(workspace, &copy, local) }
}

/// Helm would download the chart's other dependencies again, so a stand-in chart asks for the local ones alone.
fn package(workspace: &Workspace, chart: &Path, dependencies: Vec<serde_json::Value>) -> Result<(), Problem> {
    let stand_in = workspace.scratch("dependencies");
    let dependencies = unique(dependencies);
    let metadata =
        json!({"apiVersion": "v2", "name": "dependencies", "version": "0.0.0", "dependencies": dependencies});
    fs::create_dir(&stand_in).map_err(failed_copy)?;
    fs::write(stand_in.join("Chart.yaml"), metadata.to_string()).map_err(failed_copy)?;
    let mut helm = workspace.command("helm", &stand_in);
    workspace.run("helm dependency build", helm.args(["dependency", "build", "--skip-refresh"]), &[])?;
    fs::create_dir_all(chart.join("charts")).map_err(failed_copy)?;
    for archive in fs::read_dir(stand_in.join("charts")).map_err(failed_copy)?.flatten() {
        fs::rename(archive.path(), chart.join("charts").join(archive.file_name())).map_err(failed_copy)?;
    }
    Ok(())
}

/// A chart may name one dependency twice, under two aliases.
fn unique(mut dependencies: Vec<serde_json::Value>) -> Vec<serde_json::Value> {
    dependencies.sort_by_key(|dependency| dependency["repository"].to_string());
    dependencies.dedup_by_key(|dependency| dependency["repository"].clone());
    // Two versions of one chart need an alias each.
    for (number, dependency) in dependencies.iter_mut().enumerate() {
        dependency["alias"] = json!(format!("dependency{number}"));
    }
    dependencies
}

fn download(workspace: &Workspace, chart: &Path, dependencies: &[Dependency]) -> Result<(), Problem> {
    // The caller's own list of repositories may hold their passwords.
    let list = workspace.scratch("HELM_REPOSITORY_CONFIG");
    if let Some(callers_list) = std::env::var_os("HELM_REPOSITORY_CONFIG").and_then(|path| fs::read(path).ok()) {
        fs::write(&list, callers_list).map_err(failed_copy)?;
    }
    let is_known = |url: &str| {
        let Some(list) = read_yaml(&list) else { return false };
        let mut known = list.items_at(&["repositories"]).iter().filter_map(|entry| entry.str_at(&["url"]));
        known.any(|known| known.trim_end_matches('/') == url.trim_end_matches('/'))
    };
    let helm = || workspace.command("helm", chart);
    // With a Chart.lock, Helm uses only the repositories that it has been told of.
    for (number, Dependency { repository, .. }) in dependencies.iter().enumerate() {
        if (repository.starts_with("https://") || repository.starts_with("http://")) && !is_known(repository) {
            let name = format!("dependency-{number}");
            workspace.run("helm repo add", helm().args(["repo", "add", "--", &name, repository]), &[])?;
        }
    }
    let credentials = Vec::from_iter(std::env::var_os("HELM_REGISTRY_CONFIG").map(PathBuf::from));
    workspace.run("helm dependency build", helm().args(["dependency", "build"]), &credentials)?;
    // Templates and schemas run next, and must not find those passwords.
    fs::write(list, "").map_err(failed_copy)
}
