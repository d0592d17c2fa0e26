//! Works out the apps that one entry of a Fleet's `apps` stands for on one cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::AppSpec;
use super::follow::Followed;
use super::globs;
use super::plan::FleetCluster;
use crate::app::build::remote::{self, Chart};
use crate::app::build::{Given, helm};
use crate::app::deployer::Deployer;
use crate::app::{BuildSettings, Recipe, SourceType, Tool};
use crate::diagnostics::{Problem, problem};
use crate::object::{CONFIG_FILE, Input, Item, OPENING};
use crate::output::deployment::Hooks;
use crate::output::folder::is_folder_name;
use crate::references::unevaluated::{self, Unfilled};
use crate::system::paths::{folder_name, resolved, tidy};
use crate::yaml::{Node, Value};

pub const NAME_HELP: &str = r#"it names a folder, so it can't start with a dot or hold any of /\:*?"<>|"#;

/// An app of the fleet. It becomes an `App` once it has its cluster's variables.
pub struct FleetApp {
    pub name: String,
    pub namespace: Option<String>,
    pub recipe: Recipe,
    /// They beat the cluster's.
    pub vars: BTreeMap<String, Value>,
    pub hooks: Hooks,
    /// None for one that the Fleet lists.
    pub followed: Option<Followed>,
}

impl FleetApp {
    pub fn deployer(&self) -> Option<&Deployer> {
        self.followed.as_ref().map(|followed| &followed.deployer)
    }

    /// The Kustomization, the HelmRelease or the Application that it stands for.
    pub fn object(&self) -> Option<&Item<'static>> {
        self.deployer()?.object()
    }

    pub fn is_release(&self) -> bool {
        self.deployer().is_some_and(Deployer::is_release)
    }

    pub fn ancestors(&self) -> &[String] {
        self.followed.as_ref().map_or(&[], |followed| &followed.ancestors)
    }

    /// To users, a release's objects are those of the app that has the HelmRelease.
    pub fn shown_name(&self) -> &str {
        self.ancestors().last().filter(|_| self.is_release()).unwrap_or(&self.name)
    }

    /// Whether a render of one would do for the other.
    pub fn is_like(&self, other: &Self) -> bool {
        let outline = |app: &Self| {
            let remarks = Vec::from_iter(app.followed.iter().flat_map(Followed::remarks));
            let object = app.object().map(|object| (object.root.clone(), object.root.sensitive_places()));
            (app.ancestors().to_vec(), remarks, object)
        };
        (&self.name, &self.recipe) == (&other.name, &other.recipe) && outline(self) == outline(other)
    }

    /// The files and folders that the Fleet names for it.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let Recipe { inputs, fallback_config, build: BuildSettings { helm, .. }, .. } = &self.recipe;
        let inputs = inputs.iter().filter_map(|input| if let Input::Path(path) = input { Some(path) } else { None });
        inputs
            .chain(fallback_config)
            .chain(&helm.own_values_files)
            .chain(helm.own_file_parameters.iter().map(|(_, file)| file))
    }
}

/// A field of the entry, and what is wrong with it.
pub type FieldProblem = (&'static str, Problem);

pub struct Entry<'e> {
    pub spec: &'e AppSpec,
    pub cluster: &'e FleetCluster,
    /// That of the Fleet's file.
    pub folder: &'e Path,
    pub real_out: &'e Path,
}

pub fn refuse_variables(vars: &BTreeMap<String, Value>) -> Result<(), FieldProblem> {
    let is_reference = |node: &Node| node.as_str().is_some_and(|text| text.contains(OPENING));
    let problem = if vars.values().any(|value| !value.find_all(&is_reference).is_empty()) {
        problem!(InvalidFleet, "these variables are literal, and can't hold a reference")
            .help("define it under `resolve.env` in the app's Render")
    } else if vars.contains_key("true") || vars.contains_key("false") {
        problem!(InvalidFleet, "YAML reads a name such as N, Y, ON or NO as a boolean").help("put the name in quotes")
    } else {
        return Ok(());
    };
    Err(("vars", problem))
}

impl Entry<'_> {
    pub fn variable(&self, name: &str) -> Option<&Value> {
        self.spec.vars.get(name).or_else(|| self.cluster.variables.get(name))
    }

    /// Replaces each reference in `text` with a variable.
    fn fill(&self, field: &'static str, text: &str) -> Result<String, FieldProblem> {
        let problem = |fault| match fault {
            Unfilled::Unset(name) => problem!(InvalidFleet, "the cluster has no variable `{name}`")
                .help("add it to the cluster's `labels` or `vars`"),
            Unfilled::NotPlain => problem!(InvalidFleet, "this can hold only plain variables, such as $(ref:env)"),
        };
        unevaluated::fill(text, |name| self.variable(name)).map_err(|fault| (field, problem(fault)))
    }

    /// Each place where the entry may have files. Its stars are left in.
    pub fn possible_paths(&self) -> Vec<PathBuf> {
        let AppSpec { path, values, helm, kustomize, .. } = self.spec;
        let filled = |text: &String| self.fill("", text).ok();
        let path = path.as_ref().and_then(filled).map(|path| tidy(&self.folder.join(path)));
        let files = values.iter().chain(helm.iter().flat_map(|helm| &helm.file_parameters).map(|file| &file.path));
        let names = files.chain(kustomize.iter().flat_map(|kustomize| &kustomize.components)).filter_map(filled);
        let in_folders = |name: String| {
            Vec::from_iter(path.as_deref().into_iter().chain([self.folder]).map(|folder| tidy(&folder.join(&name))))
        };
        let mut paths = Vec::from_iter(names.flat_map(in_folders).chain(path.clone()));
        paths.extend(Vec::from_iter(paths.iter().flat_map(|path| self.configs_above(path))));
        paths.push(tidy(&self.folder.join(CONFIG_FILE)));
        paths
    }

    /// Where a config may lie above `path`, up to the Fleet's folder. The nearest comes first.
    fn configs_above(&self, path: &Path) -> Vec<PathBuf> {
        let top = tidy(self.folder);
        let inside = pathdiff::diff_paths(path, &top).filter(|inside| !inside.starts_with(".."));
        let folders = inside.iter().flat_map(|inside| inside.ancestors().skip(1));
        folders.map(|folder| tidy(&top.join(folder).join(CONFIG_FILE))).collect()
    }

    /// Empty if the path has a star and matches nothing.
    pub fn apps(&self) -> Result<Vec<Arc<FleetApp>>, FieldProblem> {
        refuse_variables(&self.spec.vars)?;
        match (&self.spec.path, &self.spec.chart) {
            (Some(path), None) => {
                let paths = self.find_paths(path, &self.fill("path", path)?).map_err(|problem| ("path", problem))?;
                paths.into_iter().map(|(path, name)| self.app(Some(path), None, name)).collect()
            }
            (None, Some(chart)) => Ok(vec![self.app(None, Some(self.chart(chart)?), chart.name.clone())?]),
            (path, _) => {
                let field = if path.is_some() { "chart" } else { "" };
                Err((field, problem!(InvalidFleet, "an app has either a `path` or a `chart`")))
            }
        }
    }

    fn chart(&self, written: &Chart) -> Result<Chart, FieldProblem> {
        let fill = |text: &String| self.fill("chart", text);
        let digest = written.digest.as_ref().map(fill).transpose()?;
        let chart =
            Chart { repo: fill(&written.repo)?, name: fill(&written.name)?, version: fill(&written.version)?, digest };
        chart.check().map_err(|cause| ("chart", problem!(InvalidFleet, "{cause}")))?;
        if remote::exact(&chart.version).is_none() {
            let problem = problem!(InvalidFleet, "`{}` is not an exact version, such as 1.2.0", chart.version);
            return Err(("chart", problem.help("with a range, one commit would give other objects on another day")));
        }
        Ok(chart)
    }

    fn app(
        &self,
        path: Option<PathBuf>,
        chart: Option<Chart>,
        default_name: String,
    ) -> Result<Arc<FleetApp>, FieldProblem> {
        let spec = self.spec;
        let name = spec.name.clone().unwrap_or(default_name);
        if !is_folder_name(&name) || name.contains(OPENING) {
            return Err(("name", problem!(InvalidFleet, "`{name}` can't be an app's name").help(NAME_HELP)));
        }
        let build = self.build_settings(path.as_deref(), &name)?;
        // A chart from elsewhere has no folder, so its values stand for one.
        let own_place = path.clone().or(build.helm.own_values_files.last().cloned());
        let above = own_place.map_or_else(Vec::new, |place| self.configs_above(&place));
        let at_top = chart.is_some().then(|| tidy(&self.folder.join(CONFIG_FILE)));
        let fallback_config = above.into_iter().chain(at_top).find(|file| file.is_file());
        let recipe = Recipe {
            inputs: Vec::from_iter(path.map(Input::Path)),
            chart,
            fallback_config,
            build,
            ..Recipe::default()
        };
        let namespace = spec.namespace.as_ref().map(|text| self.fill("namespace", text)).transpose()?;
        Ok(Arc::new(FleetApp { name, namespace, recipe, vars: spec.vars.clone(), hooks: spec.hooks, followed: None }))
    }

    /// `path` is none for a chart from elsewhere.
    fn build_settings(&self, path: Option<&Path>, name: &str) -> Result<BuildSettings, FieldProblem> {
        let spec = self.spec;
        let for_chart = [
            ("values", !spec.values.is_empty()),
            ("releaseName", spec.release_name.is_some()),
            ("lookup", spec.lookup),
            ("helm", spec.helm.is_some()),
        ];
        let for_chart = for_chart.iter().find(|(_, is_set)| *is_set).map(|(field, _)| *field);
        let implied = for_chart.map(|_| SourceType::Helm).or(spec.kustomize.as_ref().map(|_| SourceType::Kustomize));
        let source_type = spec.source_type.or(implied);
        let tool = path.map_or(Some(Tool::Helm), |path| Tool::for_folder(path, source_type));
        let is_plain_folder = tool == Some(Tool::None) && path.is_some_and(Path::is_dir);
        let misplaced = [
            (for_chart.filter(|_| tool != Some(Tool::Helm)), "a chart"),
            (spec.kustomize.as_ref().filter(|_| tool != Some(Tool::Kustomize)).map(|_| "kustomize"), "a kustomization"),
            (spec.directory.as_ref().filter(|_| !is_plain_folder).map(|_| "directory"), "a folder of plain manifests"),
        ];
        if let Some((field, sort)) = misplaced.into_iter().find_map(|(field, sort)| Some((field?, sort))) {
            let source = path.map_or_else(|| "this".to_owned(), |path| path.display().to_string());
            return Err((field, problem!(InvalidFleet, "`{field}` is for {sort}, and {source} is none")));
        }

        let mut build = BuildSettings { tool: Tool::Detect, source_type, ..BuildSettings::default() };
        if tool == Some(Tool::Helm) {
            build.helm = self.helm_settings(path, name)?;
        }
        if let Some(kustomize) = &spec.kustomize {
            build.kustomize = kustomize.settings(&|text| self.fill("kustomize", text))?;
        }
        if let Some(directory) = &spec.directory {
            (build.tool, build.directory) = (Tool::Directory, directory.settings());
        }
        if tool != Some(Tool::None) {
            let Given { kube_version, api_versions, .. } = self.cluster.capabilities.clone();
            let lists = [&api_versions, &spec.api_versions];
            let api_versions = lists
                .iter()
                .any(|list| list.is_some())
                .then(|| lists.into_iter().flatten().flatten().cloned().collect());
            build.capabilities =
                Given { kube_version: spec.kube_version.clone().or(kube_version), api_versions, ..Given::default() };
        }
        Ok(build)
    }

    fn helm_settings(&self, chart: Option<&Path>, name: &str) -> Result<helm::Settings, FieldProblem> {
        let (spec, helm) = (self.spec, self.spec.helm.as_ref());
        let mut settings =
            helm.map(|helm| helm.settings(&|text| self.fill("helm", text))).transpose()?.unwrap_or_default();
        settings.release_name = Some(self.fill("releaseName", spec.release_name.as_deref().unwrap_or(name))?);
        settings.looks_up = spec.lookup;
        for file in &spec.values {
            match self.file(chart, &self.fill("values", file)?) {
                Err(_) if helm.is_some_and(|helm| helm.ignore_missing_value_files) => {}
                found => settings.own_values_files.push(found.map_err(|problem| ("values", problem))?),
            }
        }
        for parameter in helm.iter().flat_map(|helm| &helm.file_parameters) {
            let file = self.file(chart, &self.fill("helm", &parameter.path)?).map_err(|problem| ("helm", problem))?;
            settings.own_file_parameters.push((parameter.name.clone(), file));
        }
        Ok(settings)
    }

    /// The paths that the entry stands for, each with the name that its app has by default.
    fn find_paths(&self, written: &str, filled: &str) -> Result<Vec<(PathBuf, String)>, Problem> {
        if written.contains('*') {
            let mut found = globs::expand(self.folder, filled)?;
            found.retain(|(path, _)| !resolved(path).starts_with(self.real_out) && !path.ends_with(CONFIG_FILE));
            return Ok(found);
        }
        let path = tidy(&self.folder.join(filled));
        if !path.exists() {
            return Err(problem!(InvalidFleet, "{} doesn't exist", path.display()));
        }
        let last = if path.is_file() { path.file_stem() } else { path.file_name() };
        let name = last.and_then(|name| name.to_str()).map(str::to_owned).or_else(|| folder_name(&path));
        let last_written = written.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if last_written.contains(OPENING) && self.spec.name.is_none() {
            return Err(problem!(InvalidFleet, "this path ends in a variable, so the app needs a `name`"));
        }
        Ok(vec![(path, name.unwrap_or_default())])
    }

    /// A file in the chart's folder, or else in the Fleet's.
    fn file(&self, chart: Option<&Path>, name: &str) -> Result<PathBuf, Problem> {
        let places = Vec::from_iter(chart.into_iter().chain([self.folder]).map(|folder| tidy(&folder.join(name))));
        places.iter().find(|file| file.is_file()).cloned().ok_or_else(|| match &places[..] {
            [in_chart, beside] => {
                problem!(InvalidFleet, "neither {} nor {} exists", in_chart.display(), beside.display())
            }
            _ => problem!(InvalidFleet, "{name} doesn't exist"),
        })
    }
}
