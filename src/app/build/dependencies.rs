//! Brings the dependencies that a chart's `charts` folder lacks.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Problem, problem};
use crate::object::files;
use crate::yaml::{Node, Value, parse_value};

struct Dependency {
    name: String,
    version: String,
    repository: String,
}

/// None leaves it to Helm to say what is wrong.
fn read_yaml(path: &Path) -> Option<Value> {
    parse_value(files::read(path).ok()?.text()).ok()
}

fn declared(chart: &Path) -> Vec<Dependency> {
    let dependency = |entry: &Node| {
        let [name, version, repository] = ["name", "version", "repository"].map(|key| {
            entry
                .get(key)
                .filter(|value| !value.is_null())
                .and_then(Node::written_text)
                .unwrap_or_default()
                .into_owned()
        });
        Dependency { name, version, repository }
    };
    let lists = ["Chart.yaml", "requirements.yaml"].into_iter().filter_map(|name| read_yaml(&chart.join(name)));
    lists.flat_map(|list| list.items_at(&["dependencies"]).iter().map(dependency).collect::<Vec<_>>()).collect()
}

impl Dependency {
    fn is_packed_in(&self, file: &Path) -> bool {
        let version = file.file_name().and_then(|file| file.to_str()?.strip_suffix(".tgz")?.strip_prefix(&self.name));
        version.is_some_and(|rest| {
            rest.trim_start_matches(['-', 'v']).chars().next().is_none_or(|first| first.is_ascii_digit())
        })
    }

    /// Like Helm, this goes by the name alone.
    fn is_among(&self, vendored: &[PathBuf]) -> bool {
        vendored.iter().any(|path| {
            self.is_packed_in(path)
                || read_yaml(&path.join("Chart.yaml")).is_some_and(|chart| chart.str_at(&["name"]) == Some(&self.name))
        })
    }
}

/// `chart` is a real folder, which the workspace has.
pub fn build(workspace: &mut Workspace, chart: &Path) -> Result<(), Problem> {
    let (declared, copy) = (declared(chart), workspace.copy_of(chart));
    let vendored: Vec<PathBuf> =
        fs::read_dir(copy.join("charts")).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let missing: Vec<&Dependency> = declared
        .iter()
        .filter(|dependency| !dependency.repository.is_empty() && !dependency.is_among(&vendored))
        .collect();
    let remote = missing.iter().find(|dependency| !dependency.repository.starts_with("file://"));
    if let Some(Dependency { name, .. }) = remote.filter(|_| !workspace.permissions.fetches_charts) {
        let problem = problem!(BuildRefused, "the chart's dependency `{name}` is not in the repository");
        return Err(
            problem.help("commit it under `charts/`, or pass --fetch-charts; under Argo CD, only the operator can")
        );
    }
    let mut local = Vec::new();
    // As in Argo CD, if one is missing then all are built anew.
    for dependency @ Dependency { name, version, repository } in declared.iter().filter(|_| !missing.is_empty()) {
        let Some(path) = repository.strip_prefix("file://") else { continue };
        vendored.iter().filter(|file| dependency.is_packed_in(file)).for_each(|stale| _ = fs::remove_file(stale));
        let folder = workspace
            .include(chart, path)?
            .ok_or_else(|| problem!(BuildFailed, "the chart's dependency `{name}` is not at {path}"))?;
        let version = if version.is_empty() { "*" } else { version };
        local.push(json!({"name": name, "version": version, "repository": format!("file://{}", workspace.copy_of(&folder).display())}));
    }
    match (remote, local.is_empty()) {
        (Some(_), _) => download(workspace, &copy, &declared),
        (None, false) => package(workspace, &copy, local),
        (None, true) => Ok(()),
    }
}

/// Helm would download the chart's other dependencies again, so a stand-in chart asks for the local ones alone.
fn package(workspace: &Workspace, chart: &Path, dependencies: Vec<serde_json::Value>) -> Result<(), Problem> {
    let stand_in = workspace.scratch("dependencies");
    let metadata =
        json!({"apiVersion": "v2", "name": "dependencies", "version": "0.0.0", "dependencies": unique(dependencies)});
    fs::create_dir(&stand_in)
        .and_then(|()| fs::write(stand_in.join("Chart.yaml"), metadata.to_string()))
        .map_err(failed_copy)?;
    workspace.run(
        "helm dependency build",
        workspace.command("helm", &stand_in).args(["dependency", "build", "--skip-refresh"]),
        &[],
    )?;
    let move_archives = || {
        fs::create_dir_all(chart.join("charts"))?;
        fs::read_dir(stand_in.join("charts"))?
            .flatten()
            .try_for_each(|archive| fs::rename(archive.path(), chart.join("charts").join(archive.file_name())))
    };
    move_archives().map_err(failed_copy)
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
    let (list, known) = (
        workspace.scratch("HELM_REPOSITORY_CONFIG"),
        std::env::var_os("HELM_REPOSITORY_CONFIG").and_then(|path| fs::read(path).ok()),
    );
    known.iter().try_for_each(|known| fs::write(&list, known)).map_err(failed_copy)?;
    let credentials = Vec::from_iter(std::env::var_os("HELM_REGISTRY_CONFIG").map(PathBuf::from));
    let is_known = |url: &str| {
        read_yaml(&list).is_some_and(|list| {
            list.items_at(&["repositories"]).iter().any(|entry| {
                entry.str_at(&["url"]).map(|known| known.trim_end_matches('/')) == Some(url.trim_end_matches('/'))
            })
        })
    };
    // With a Chart.lock, Helm uses only the repositories that it has been told of.
    for (number, Dependency { repository, .. }) in dependencies.iter().enumerate() {
        if (repository.starts_with("https://") || repository.starts_with("http://")) && !is_known(repository) {
            let mut command = workspace.command("helm", chart);
            workspace.run(
                "helm repo add",
                command.args(["repo", "add", "--", &format!("dependency-{number}"), repository]),
                &[],
            )?;
        }
    }
    workspace.run(
        "helm dependency build",
        workspace.command("helm", chart).args(["dependency", "build"]),
        &credentials,
    )?;
    // Templates and schemas run next, and must not find those passwords.
    fs::write(list, "").map_err(failed_copy)
}
