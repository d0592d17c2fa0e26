//! Builds a folder of the caller's own, for `--build` and for a fleet.

use std::path::{Path, PathBuf};

use super::kustomization::{KUSTOMIZATIONS, is_kustomization};
use super::program::{Built, Program, build};
use super::sandbox::Permissions;
use super::{configs, helm, kustomize};
use crate::krm::files::real_path;
use crate::krm::{Diagnostic, Files, Input, Problem, Repository};

/// What a chart is built with.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Release {
    /// None takes the folder's.
    pub name: Option<String>,
    /// None takes the config's.
    pub namespace: Option<String>,
    pub kube_version: Option<String>,
    pub values_files: Vec<PathBuf>,
}

pub fn is_buildable(path: &Path) -> bool {
    helm::is_chart(path) || is_kustomization(path)
}

pub fn folder_name(path: &Path) -> Option<String> {
    Some(real_path(path).file_name()?.to_str()?.to_owned())
}

/// A fault goes to `messages`, and says which folder it is about.
pub fn load(
    folder: &Path,
    release: &Release,
    permissions: &Permissions,
    messages: &mut Vec<Diagnostic>,
) -> Option<Built> {
    let program = match helm::is_chart(folder) {
        true => Program::Helm(helm::Settings {
            release_name: release.name.clone().or_else(|| folder_name(folder)),
            namespace: release.namespace.clone().or_else(|| configured_namespace(folder)),
            kube_version: release.kube_version.clone(),
            own_values_files: release.values_files.clone(),
            ..helm::Settings::default()
        }),
        false => Program::Kustomize(kustomize::Settings::default()),
    };
    let built = build(folder, &program, &Repository::of_checkout(&real_path(folder)), permissions, messages);
    let failure = |problem: Problem| Problem {
        message: format!("can't build {}: {}", folder.display(), problem.message),
        ..problem
    };
    built.map_err(|problem| messages.push(Diagnostic::error(failure(problem)))).ok()
}

fn configured_namespace(folder: &Path) -> Option<String> {
    let sources = configs::config_candidates(folder, &mut Vec::new());
    let items = Input::read(&sources, &mut Vec::new()).1;
    let config = items.iter().find(|item| item.is_render_config())?;
    config.root.str_at(&["spec", "namespace"]).or(config.namespace()).map(str::to_owned)
}

/// Read as plain files, a kustomization's patches would pass for whole objects, and its bases would be missing.
pub fn warn_of_unbuilt(files: &mut Files, help: &str) {
    let is_recipe = |file: &&Path| {
        file.file_name().is_some_and(|name| name == "Chart.yaml" || KUSTOMIZATIONS.iter().any(|other| name == *other))
    };
    let found =
        files.sources.iter().filter(|source| source.found_in.is_some()).filter_map(|source| source.path.as_deref());
    let without_extension = files
        .paths
        .iter()
        .filter(|path| {
            is_kustomization(path) && files.sources.iter().any(|source| source.found_in.as_ref() == Some(path))
        })
        .map(PathBuf::as_path);
    let Some(folder) = without_extension.chain(found.filter(is_recipe).filter_map(Path::parent)).next() else { return };
    let sort = if helm::is_chart(folder) { "chart" } else { "kustomization" };
    let warning =
        Diagnostic::warning(format!("{} is a {sort}, and its files are read as plain manifests", folder.display()));
    files.faults.push(warning.help(help));
}
