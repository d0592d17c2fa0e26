//! Brings the dependencies that a chart's `charts` folder lacks.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::cache::sha256;
use super::download::saved_repositories;
use super::remote::{self, Chart};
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
    listed_in(chart, ["Chart.yaml", "requirements.yaml"])
}

fn listed_in(chart: &Path, files: [&str; 2]) -> Vec<Dependency> {
    let dependency = |entry: &Node| {
        let text = |key| entry.get(key).filter(|value| !value.is_null()).and_then(Node::written_text);
        let text = |key| text(key).unwrap_or_default().into_owned();
        Dependency { name: text("name"), version: text("version"), repository: text("repository") }
    };
    let lists = files.into_iter().filter_map(|name| read_yaml(&chart.join(name)));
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

    /// The chart that this stands for, in the version that the lock file has for a range.
    fn remote(&self, locked: &[Dependency], workspace: &Workspace) -> Result<Chart, Problem> {
        let Self { name, version, repository } = self;
        let mut namesakes = locked.iter().filter(|locked| locked.name == *name).peekable();
        let is_locked = namesakes.peek().is_some() && remote::exact(version).is_none();
        let lock = namesakes.find(|locked| remote::is_within(&locked.version, version));
        if is_locked && lock.is_none() {
            let problem = problem!(BuildFailed, "the lock file has no version of `{name}` that is within {version}");
            return Err(problem.help("run `helm dependency update`"));
        }
        let repo = match repository.strip_prefix('@').or(repository.strip_prefix("alias:")) {
            None => Some(repository.clone()),
            Some(alias) => {
                let saved = saved_repositories(&workspace.permissions).into_iter().find(|(saved, _)| saved == alias);
                saved.map(|(_, url)| url).or(lock.map(|lock| lock.repository.clone()))
            }
        };
        let repo = repo.ok_or_else(|| {
            problem!(BuildFailed, "Helm has no repository called `{repository}`, for the dependency `{name}`")
                .help("write its URL, or run `helm repo add`; HELM_REPOSITORY_CONFIG can name the list of repositories")
        })?;
        let version = lock.filter(|_| is_locked).map_or(version, |lock| &lock.version).clone();
        Ok(Chart { repo, name: name.clone(), version, digest: None })
    }

    /// Like Helm, this goes by the name alone.
    fn is_among(&self, vendored: &[PathBuf]) -> bool {
        let has_our_name = |chart: Node| chart.str_at(&["name"]) == Some(&self.name);
        vendored
            .iter()
            .any(|path| self.is_packed_in(path) || read_yaml(&path.join("Chart.yaml")).is_some_and(has_our_name))
    }
}

/// The dependencies in the repository, which are yet to be packed. The workspace's digest covers them.
#[derive(Default)]
pub struct Local(Vec<serde_json::Value>);

impl std::hash::Hash for Local {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// `chart` is the real path of a folder that has been copied to the workspace.
pub fn bring(workspace: &mut Workspace, chart: &Path) -> Result<Local, Problem> {
    let declared = declared(chart);
    let copy = workspace.copy_of(chart);
    let entries = fs::read_dir(copy.join("charts")).into_iter().flatten().flatten();
    let vendored: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    let is_missing = |dependency: &&Dependency| !dependency.repository.is_empty() && !dependency.is_among(&vendored);
    let missing: Vec<&Dependency> = declared.iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(Local::default());
    }
    let is_remote =
        |dependency: &&Dependency| !dependency.repository.is_empty() && !dependency.repository.starts_with("file://");
    if missing.iter().any(is_remote) {
        let locked = listed_in(chart, ["Chart.lock", "requirements.lock"]);
        fs::create_dir_all(copy.join("charts")).map_err(failed_copy)?;
        for dependency in declared.iter().filter(is_remote) {
            vendored.iter().filter(|file| dependency.is_packed_in(file)).for_each(|stale| _ = fs::remove_file(stale));
        }
        for dependency in declared.iter().filter(is_remote) {
            let chart = dependency.remote(&locked, workspace)?;
            let packed = chart.fetch(workspace)?;
            // A range makes no name of a file.
            let version = remote::exact(&chart.version).map_or_else(|| sha256(&packed), |version| version.to_string());
            fs::write(copy.join(format!("charts/{}-{version}.tgz", chart.name)), packed).map_err(failed_copy)?;
        }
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
    Ok(Local(unique(local)))
}

impl Local {
    /// Helm would download the chart's other dependencies again, so a stand-in chart asks for the local ones alone.
    pub fn pack(&self, workspace: &Workspace) -> Result<(), Problem> {
        if self.0.is_empty() {
            return Ok(());
        }
        let stand_in = tempfile::tempdir_in(workspace.scratch("tmp")).map_err(failed_copy)?;
        let metadata = json!({"apiVersion": "v2", "name": "dependencies", "version": "0.0.0", "dependencies": self.0});
        fs::write(stand_in.path().join("Chart.yaml"), metadata.to_string()).map_err(failed_copy)?;
        let mut helm = workspace.command("helm", stand_in.path());
        workspace.run("helm dependency build", helm.args(["dependency", "build", "--skip-refresh"]), &[])?;
        let charts = workspace.home.join("charts");
        fs::create_dir_all(&charts).map_err(failed_copy)?;
        for archive in fs::read_dir(stand_in.path().join("charts")).map_err(failed_copy)?.flatten() {
            fs::rename(archive.path(), charts.join(archive.file_name())).map_err(failed_copy)?;
        }
        Ok(())
    }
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
