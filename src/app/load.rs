//! The one loader: reads or builds each input of a recipe, and finds the config that comes with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::build::{self, Build, Opening, Permissions, Program, helm};
use super::{Base, Recipe, Repository, Tool, config, directory, unbuilt, unused_configs};
use crate::diagnostics::{Diagnostic, Problem, Sink, problem};
use crate::object::{Documents, FileCache, Files, Input, Parsed, Source, files};
use crate::system::paths::{folder_name, real_path};

#[derive(Clone, Default)]
pub struct Loader {
    pub permissions: Permissions,
    /// Set where many renders read the same files. Each file is then parsed once, and a render copies its trees.
    pub cache: Option<Arc<FileCache>>,
    /// Set if the files are those of a comparison's base, which has a file only once that has been asked for.
    pub base: Option<Arc<Base>>,
}

/// The objects and the config of a recipe. Faults in reading or building them come with `input`.
pub struct Contents {
    pub input: Documents,
    /// The files that hold the config, if it isn't to be looked for among the input's objects.
    pub config: Option<Documents>,
    pub builds: Vec<Build>,
    /// Stand-ins for the files that are refused as unbuilt. The refusal lapses if the file turns out to be a fixture.
    pub unbuilt: Vec<Source>,
    /// A folder could not be built, so its objects and its config are missing.
    pub is_broken: bool,
}

/// What the inputs have given so far.
#[derive(Default)]
struct Gathered {
    files: Files,
    configs: Vec<PathBuf>,
    builds: Vec<Build>,
    unbuilt: Vec<Source>,
}

impl Gathered {
    fn refuse_unbuilt(&mut self, folder: &Path, recipes: Vec<PathBuf>, tool: Tool) {
        for (source, error) in unbuilt::refuse(folder, recipes, tool) {
            self.unbuilt.push(source);
            self.files.faults.push(error);
        }
    }

    fn unused_configs(&self, config: Option<&Files>, is_tenant: bool) -> Vec<Diagnostic> {
        let in_bases = self.builds.iter().flat_map(|build| &build.inner_configs);
        // With neither, the run looks for the config among the input's objects, and then none of them is passed over.
        let in_input = if config.is_some() || is_tenant { &self.files.sources[..] } else { &[] };
        let used = config.and_then(|files| files.sources.first());
        let mut errors = unused_configs::refuse(used, in_bases.clone().chain(in_input), is_tenant);
        errors.extend(in_bases.filter_map(unused_configs::refuse_broken));
        errors
    }
}

impl Loader {
    pub(super) fn load(&self, recipe: &Recipe, opening: Opening) -> Contents {
        let paths =
            recipe.inputs.iter().filter_map(|input| if let Input::Path(path) = input { Some(path) } else { None });
        paths.for_each(|path| self.bring(path));
        let mut found = Gathered::default();
        let mut is_broken = false;
        for input in &recipe.inputs {
            let Input::Path(path) = input else {
                found.files.add_input(input);
                continue;
            };
            if let Err(problem) = self.add_path(path, recipe, opening, &mut found) {
                found.files.faults.push(problem);
                is_broken = true;
            }
        }
        let config = match &recipe.config {
            Some(given) => Some(Files::of_inputs([given])),
            None => (!found.configs.is_empty()).then(|| Files::read(&found.configs)),
        };
        if recipe.config.is_none() && !is_broken {
            found.files.faults.extend(found.unused_configs(config.as_ref(), recipe.tenant.is_some()));
        }
        let Gathered { files, builds, unbuilt, .. } = found;
        let config = config.map(|files| self.documents(files));
        Contents { input: self.documents(files), config, builds, unbuilt, is_broken }
    }

    fn add_path(&self, path: &Path, recipe: &Recipe, opening: Opening, found: &mut Gathered) -> Result<(), Problem> {
        let settings = &recipe.build;
        let tool = match settings.tool {
            Tool::Detect => Tool::for_folder(path, settings.source_type).ok_or_else(|| {
                problem!(AmbiguousFolder, "{} is both a chart and a kustomization", path.display())
                    .help("pass --source-type helm, or --source-type kustomize")
            })?,
            chosen => chosen,
        };
        let program = match tool {
            Tool::Helm if settings.tool == Tool::Detect => Program::Helm(&with_defaults(&settings.helm, path)),
            Tool::Helm => Program::Helm(&settings.helm),
            Tool::Kustomize => Program::Kustomize(&settings.kustomize),
            Tool::Directory => {
                let recipes = directory::read(path, &settings.directory, &mut found.files)?;
                found.refuse_unbuilt(path, recipes, tool);
                found.configs.extend(config::in_folder(path, &mut Sink::default())?.and_then(|config| config.path));
                return Ok(());
            }
            Tool::None | Tool::Detect => {
                found.files.add_path(path);
                if path.is_dir() {
                    let recipes =
                        files::search(path, |entry| !files::is_hidden(entry), unbuilt::is_recipe, &mut Sink::default());
                    found.refuse_unbuilt(path, recipes, settings.tool);
                }
                return Ok(());
            }
        };
        let repository = recipe.tenant.clone().unwrap_or_else(|| Repository::of_checkout(&real_path(path)));
        let name_folder = |problem: Problem| match recipe.tenant {
            Some(_) => problem,
            None => problem.prefixed(format!("can't build {}: ", path.display())),
        };
        let built = build::build(path, &program, &repository, &self.permissions, opening, &mut found.files.faults);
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

    /// Makes a path ready to be read.
    pub fn bring(&self, path: &Path) {
        if let Some(base) = &self.base {
            base.bring([path.to_owned()]);
        }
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
