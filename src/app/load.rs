//! The one loader: reads or builds each input of a recipe, and finds the config that comes with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::build::{self, Build, Opening, Permissions, Prepared, Subject, Workspace};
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
    pub builds: Vec<Arc<Build>>,
    /// The builds that wait for a cluster, each with the place of its output among the input's files.
    charts: Vec<(usize, Prepared)>,
    /// Stand-ins for the files that are refused as unbuilt. The refusal lapses if the file turns out to be a fixture.
    pub unbuilt: Vec<Source>,
    /// A folder could not be built, so its objects and its config are missing.
    pub is_broken: bool,
}

impl Contents {
    /// For an app whose files are not at hand. Whoever knows why says so.
    pub fn missing() -> Self {
        let (config, builds, charts, unbuilt) = Default::default();
        Self { input: Documents::Text(Files::default()), config, builds, charts, unbuilt, is_broken: true }
    }

    pub fn has_charts(&self) -> bool {
        !self.charts.is_empty()
    }

    /// These contents, with what `build` gives for each chart. It reports why it gives nothing, if the chart is to blame.
    pub fn with_charts(&self, mut build: impl FnMut(&Prepared, &mut Sink) -> Option<(Source, Build)>) -> Self {
        let (mut files, mut builds) = (self.input.files().clone(), self.builds.clone());
        let mut added = 0;
        for (position, chart) in &self.charts {
            if let Some((output, build)) = build(chart, &mut files.faults) {
                files.sources.insert((position + added).min(files.sources.len()), output);
                builds.push(build.into());
                added += 1;
            }
        }
        let is_broken = self.is_broken || added < self.charts.len();
        let (config, unbuilt) = (self.config.clone(), self.unbuilt.clone());
        Self { input: Documents::Text(files), config, builds, charts: Vec::new(), unbuilt, is_broken }
    }
}

/// What the inputs have given so far.
#[derive(Default)]
struct Gathered {
    files: Files,
    configs: Vec<PathBuf>,
    /// The configs of bases and dependencies.
    inner_configs: Vec<Source>,
    builds: Vec<Arc<Build>>,
    charts: Vec<(usize, Prepared)>,
    unbuilt: Vec<Source>,
}

impl Gathered {
    fn refuse_unbuilt(&mut self, folder: &Path, recipes: Vec<PathBuf>, tool: Tool) {
        for (source, error) in unbuilt::refuse(folder, recipes, tool) {
            self.unbuilt.push(source);
            self.files.faults.push(error);
        }
    }

    fn has_config(&self) -> bool {
        let is_config = |source: &Source| {
            source.text().contains("prerender.krm/v") && config::in_file(source, &mut Sink::default()).is_some()
        };
        !self.configs.is_empty() || self.files.sources.iter().any(is_config)
    }

    fn unused_configs(&self, config: Option<&Files>, is_tenant: bool) -> Vec<Diagnostic> {
        let in_bases = self.inner_configs.iter();
        // With neither, the run looks for the config among the input's objects, and then none of them is passed over.
        let in_input = if config.is_some() || is_tenant { &self.files.sources[..] } else { &[] };
        let used = config.and_then(|files| files.sources.first());
        let mut errors = unused_configs::refuse(used, in_bases.clone().chain(in_input), is_tenant);
        errors.extend(in_bases.filter_map(unused_configs::refuse_broken));
        errors
    }
}

impl Loader {
    pub(super) fn load(&self, recipe: &Recipe, opening: &Opening) -> Contents {
        let mut found = Gathered::default();
        let mut is_broken = false;
        for part in recipe.parts() {
            is_broken |= !self.add_inputs(part, opening, &mut found);
        }
        if let Some(fallback) = recipe.fallback_config.as_ref().filter(|_| !is_broken && !found.has_config()) {
            found.configs.push(fallback.clone());
        }
        let config = match &recipe.config {
            Some(given) => Some(Files::of_inputs([given])),
            None => (!found.configs.is_empty()).then(|| Files::read(&found.configs)),
        };
        if recipe.config.is_none() && !is_broken {
            found.files.faults.extend(found.unused_configs(config.as_ref(), recipe.tenant.is_some()));
        }
        let Gathered { files, builds, charts, unbuilt, .. } = found;
        let config = config.map(|files| self.documents(files));
        Contents { input: self.documents(files), config, builds, charts, unbuilt, is_broken }
    }

    /// False if any of them fails.
    fn add_inputs(&self, recipe: &Recipe, opening: &Opening, found: &mut Gathered) -> bool {
        let paths =
            recipe.inputs.iter().filter_map(|input| if let Input::Path(path) = input { Some(path) } else { None });
        self.bring_all(paths.cloned());
        let mut is_whole = true;
        let mut note =
            |added: Result<(), Problem>, found: &mut Gathered| is_whole &= found.files.faults.ok(added).is_some();
        for input in &recipe.inputs {
            match input {
                Input::Path(path) => note(self.add_path(path, recipe, opening, found), found),
                other => found.files.add_input(other),
            }
        }
        if let Some(chart) = &recipe.chart {
            note(self.add_build(Subject::RemoteChart(chart), recipe, opening, found), found);
        }
        is_whole
    }

    fn add_path(&self, path: &Path, recipe: &Recipe, opening: &Opening, found: &mut Gathered) -> Result<(), Problem> {
        let settings = &recipe.build;
        let tool = match settings.tool {
            Tool::Detect => Tool::for_folder(path, settings.source_type).ok_or_else(|| {
                problem!(AmbiguousFolder, "{} is both a chart and a kustomization", path.display())
                    .help("pass --source-type helm, or --source-type kustomize")
            })?,
            chosen => chosen,
        };
        match tool {
            Tool::Helm => return self.add_build(Subject::Chart(path), recipe, opening, found),
            Tool::Kustomize => return self.add_build(Subject::Kustomization(path), recipe, opening, found),
            Tool::Directory => {
                let recipes = directory::read(path, &settings.directory, &mut found.files)?;
                found.refuse_unbuilt(path, recipes, tool);
                found.configs.extend(config::in_folder(path, &mut Sink::default())?.and_then(|config| config.path));
            }
            Tool::None | Tool::Detect => {
                found.files.add_path(path);
                if path.is_dir() {
                    let recipes =
                        files::search(path, |entry| !files::is_hidden(entry), unbuilt::is_recipe, &mut Sink::default());
                    found.refuse_unbuilt(path, recipes, settings.tool);
                }
            }
        }
        Ok(())
    }

    fn add_build(
        &self,
        subject: Subject,
        recipe: &Recipe,
        opening: &Opening,
        found: &mut Gathered,
    ) -> Result<(), Problem> {
        let path = subject.name();
        let mut settings = recipe.build.clone();
        // Unless the caller says otherwise, a chart's release is named after its folder.
        if settings.tool == Tool::Detect && settings.helm.release_name.is_none() {
            settings.helm.release_name = folder_name(path);
        }
        settings.kustomize.reads_above_folder = recipe.tenant.is_none() || settings.kustomize.flux.is_some();
        let repository = recipe.tenant.clone().unwrap_or_else(|| Repository::of_checkout(&real_path(path)));
        let mut workspace = Workspace::new(repository, &self.permissions, opening)?;
        workspace.copied_from.clone_from(&recipe.copied_from);
        workspace.new_texts.clone_from(&recipe.new_texts);
        let (prepared, configs) = build::prepare(subject, &settings, workspace, &mut found.files.faults)?;
        if prepared.has_chart() {
            found.charts.push((found.files.sources.len(), prepared));
        } else {
            let (output, build) = prepared.build()?;
            found.files.sources.push(output);
            found.builds.push(build.into());
        }
        found.files.paths.push(path.to_owned());
        found.configs.extend(configs.own);
        found.inner_configs.extend(configs.inner);
        Ok(())
    }

    fn documents(&self, files: Files) -> Documents {
        if self.cache.is_some() { Documents::Parsed(Parsed::new(files)) } else { Documents::Text(files) }
    }

    /// Makes a path ready to be read.
    pub fn bring(&self, path: &Path) {
        self.bring_all([path.to_owned()]);
    }

    pub fn bring_all(&self, paths: impl IntoIterator<Item = PathBuf>) {
        if let Some(base) = &self.base {
            base.bring(paths);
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
