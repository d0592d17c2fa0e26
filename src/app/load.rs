//! The one loader: reads or builds each input of a recipe, and finds the config that comes with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::build::{self, Build, KUSTOMIZATIONS, Permissions, Program, helm, is_kustomization};
use super::{Recipe, Repository, Tool, config, directory};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Documents, FileCache, Files, Input, Parsed};
use crate::system::paths::{folder_name, real_path};

#[derive(Clone, Default)]
pub struct Loader {
    pub permissions: Permissions,
    /// Set where many renders read the same files. Each file is then parsed once, and a render copies its trees.
    pub cache: Option<Arc<FileCache>>,
}

/// The objects and the config of a recipe. Faults in reading or building them come with `input`.
pub struct Contents {
    pub input: Documents,
    /// The files that hold the config, if it isn't to be looked for among the input's objects.
    pub config: Option<Documents>,
    pub builds: Vec<Build>,
    /// A folder could not be built, so its objects and its config are missing.
    pub is_broken: bool,
}

/// What the inputs have given so far.
#[derive(Default)]
struct Gathered {
    files: Files,
    configs: Vec<PathBuf>,
    builds: Vec<Build>,
}

impl Loader {
    pub(super) fn load(&self, recipe: &Recipe) -> Contents {
        let mut found = Gathered::default();
        let mut is_broken = false;
        for input in &recipe.inputs {
            let Input::Path(path) = input else {
                found.files.add_input(input);
                continue;
            };
            if let Err(problem) = self.add_path(path, recipe, &mut found) {
                found.files.faults.push(problem);
                is_broken = true;
            }
        }
        let Gathered { mut files, configs, builds } = found;
        let unbuilt = unbuilt_folder(&files, recipe.build.tool);
        files.faults.extend(unbuilt);
        let config = match &recipe.config {
            Some(given) => Some(Files::of_inputs([given])),
            None => (!configs.is_empty()).then(|| Files::read(configs)),
        };
        Contents { input: self.documents(files), config: config.map(|files| self.documents(files)), builds, is_broken }
    }

    fn add_path(&self, path: &Path, recipe: &Recipe, found: &mut Gathered) -> Result<(), Problem> {
        let settings = &recipe.build;
        let program = match settings.tool {
            Tool::Helm => Program::Helm(&settings.helm),
            Tool::Detect if helm::is_chart(path) => Program::Helm(&with_defaults(&settings.helm, path)),
            Tool::Kustomize => Program::Kustomize(&settings.kustomize),
            Tool::Detect if is_kustomization(path) => Program::Kustomize(&settings.kustomize),
            Tool::Directory => {
                directory::read(path, &settings.directory, &mut found.files)?;
                found.configs.extend(config::in_folder(path, &mut Sink::default())?.and_then(|config| config.path));
                return Ok(());
            }
            Tool::None | Tool::Detect => {
                found.files.add_path(path);
                return Ok(());
            }
        };
        let repository = recipe.tenant.clone().unwrap_or_else(|| Repository::of_checkout(&real_path(path)));
        let name_folder = |problem: Problem| match recipe.tenant {
            Some(_) => problem,
            None => problem.prefixed(format!("can't build {}: ", path.display())),
        };
        let built = build::build(path, &program, &repository, &self.permissions, &mut found.files.faults);
        let (source, build) = built.map_err(name_folder)?;
        found.files.paths.push(path.to_owned());
        found.files.sources.push(source);
        found.configs.extend(build.config.clone());
        found.builds.push(build);
        Ok(())
    }

    fn documents(&self, files: Files) -> Documents {
        if self.cache.is_some() { Documents::Parsed(Parsed::new(files)) } else { Documents::Text(files) }
    }

    /// Reads the files that a config names.
    pub fn read(&self, paths: &[PathBuf]) -> Documents {
        match &self.cache {
            Some(cache) if !paths.is_empty() => cache.read(paths),
            _ => Documents::Text(Files::read(paths)),
        }
    }
}

/// Unless the caller says otherwise, a chart's release is named after its folder, and is in its config's namespace.
fn with_defaults(settings: &helm::Settings, chart: &Path) -> helm::Settings {
    helm::Settings {
        release_name: settings.release_name.clone().or_else(|| folder_name(chart)),
        namespace: settings.namespace.clone().or_else(|| config::namespace_in(chart)),
        ..settings.clone()
    }
}

/// Read as plain files, a kustomization's patches would pass for whole objects, and its bases would be missing.
fn unbuilt_folder(files: &Files, tool: Tool) -> Option<Problem> {
    let help = match tool {
        Tool::None => "to build it, pass --build with that folder",
        Tool::Detect => "name that folder itself, to build it",
        Tool::Helm | Tool::Kustomize | Tool::Directory => return None,
    };
    let is_for_a_build = |file: &&Path| {
        file.file_name().is_some_and(|name| name == "Chart.yaml" || KUSTOMIZATIONS.iter().any(|other| name == *other))
    };
    let found = || files.sources.iter().filter(|source| source.found_in.is_some());
    // A file that is named `Kustomization` has no extension, and so is not among those that were read.
    let was_searched = |path: &&PathBuf| found().any(|source| source.found_in.as_ref() == Some(path));
    let folder = match files.paths.iter().filter(|path| is_kustomization(path)).find(was_searched) {
        Some(folder) => folder,
        None => found().filter_map(|source| source.path.as_deref()).find(is_for_a_build)?.parent()?,
    };
    let sort = if helm::is_chart(folder) { "chart" } else { "kustomization" };
    let shown = folder.display();
    Some(problem!(UnbuiltFolder, "{shown} is a {sort}, and its files are read as plain manifests").help(help))
}
