//! Works out from a `Fleet` file which app goes to which cluster, and from which files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{AppSpec, ClusterSpec, SecretHandling, read_spec};
use super::globs;
use crate::app::{Base, BuildSettings, Recipe, SourceType, Tool};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::{Documents, Files, Input, Item, OPENING};
use crate::output::deployment::Hooks;
use crate::output::folder::is_folder_name;
use crate::references::unevaluated::{self, Unfilled};
use crate::secrets::sops::Keys;
use crate::sources::{Rank, Variables};
use crate::system::paths::{folder_name, resolved, tidy};
use crate::yaml::{Node, Value};

const NAME_HELP: &str = r#"it names a folder, so it can't start with a dot or hold any of /\:*?"<>|"#;

pub struct Fleet {
    pub file: PathBuf,
    pub out: PathBuf,
    pub defers_secrets: bool,
    pub clusters: Vec<FleetCluster>,
}

pub struct FleetCluster {
    pub name: String,
    pub variables: Arc<Variables>,
    kube_version: Option<String>,
    pub fixtures: Vec<PathBuf>,
    pub recording: Option<PathBuf>,
    pub apps: Vec<Arc<FleetApp>>,
}

/// An app of the fleet. It becomes an `App` once it has its cluster's variables.
pub struct FleetApp {
    pub name: String,
    pub namespace: Option<String>,
    pub path: PathBuf,
    pub recipe: Recipe,
    pub hooks: Hooks,
}

/// A field of an entry of `apps`, and what is wrong with it.
type FieldProblem = (&'static str, Problem);
/// The apps that one entry of `apps` stands for on a cluster.
type AppsOfEntry = Result<Vec<Arc<FleetApp>>, FieldProblem>;

impl Fleet {
    /// An app at fault is reported and left out, so that the others can still show their faults.
    ///
    /// `base` is given if the file is one of its files.
    pub fn read(file: &Path, keys: Option<&Keys>, base: Option<&Base>, diagnostics: &mut Sink) -> Option<Self> {
        let documents = Documents::Text(Files::read([file]));
        let earlier = diagnostics.len();
        let mut items = documents.parse(diagnostics).1;
        items.retain(|item| item.is("prerender.krm", "Fleet"));
        let [item] = &items[..] else {
            // A file that can't be read or parsed has been reported already.
            if diagnostics.len() == earlier {
                let problem =
                    problem!(InvalidFleet, "{} must hold one Fleet, and holds {}", file.display(), items.len());
                diagnostics.push(problem.help("it needs `apiVersion: prerender.krm/v1` and `kind: Fleet`"));
            }
            return None;
        };
        let spec = read_spec(item, diagnostics)?;
        let folder = file.parent().unwrap_or(Path::new(""));
        diagnostics.waive(&spec.waive);
        let out = tidy(&folder.join(spec.out.as_deref().unwrap_or("rendered")));
        let mut reader =
            FleetReader { item, folder, keys, base, real_out: resolved(&out), known: HashMap::new(), diagnostics };
        let clusters = reader.clusters(&spec.clusters, &spec.apps)?;
        Some(Self { file: file.to_owned(), out, defers_secrets: spec.secrets == SecretHandling::Defer, clusters })
    }

    /// The files and folders that it names, and its own file.
    pub fn inputs(&self) -> BTreeSet<&PathBuf> {
        let mut inputs = BTreeSet::from([&self.file]);
        for cluster in &self.clusters {
            inputs.extend(cluster.fixtures.iter().chain(&cluster.recording).chain(&cluster.variables.files));
            for app in &cluster.apps {
                inputs.extend(app.recipe.build.helm.own_values_files.iter().chain([&app.path]));
            }
        }
        inputs
    }
}

struct FleetReader<'p> {
    item: &'p Item<'p>,
    folder: &'p Path,
    keys: Option<&'p Keys>,
    base: Option<&'p Base>,
    real_out: PathBuf,
    /// By an entry's number and its texts, with variables filled in. Most clusters fill them alike, and share a search.
    known: HashMap<(usize, Vec<Option<String>>), AppsOfEntry>,
    diagnostics: &'p mut Sink,
}

impl FleetReader<'_> {
    fn diagnose(&self, list: &str, number: usize, field: &str, problem: Problem) -> Diagnostic {
        let mut error = self.item.diagnose_at(&["spec", list, &number.to_string(), field], problem);
        error.subject.object = None;
        error
    }

    /// Reports a field of an entry of `apps`, and the clusters on which it is at fault.
    fn refuse_app(&mut self, number: usize, (field, problem): FieldProblem, clusters: Vec<String>) {
        let mut diagnostic = self.diagnose("apps", number, field, problem);
        diagnostic.subject.renders = clusters;
        self.diagnostics.push(diagnostic);
    }

    fn clusters(&mut self, specs: &[ClusterSpec], apps: &[AppSpec]) -> Option<Vec<FleetCluster>> {
        if let Some(base) = self.base {
            let files =
                specs.iter().flat_map(|spec| spec.var_files.iter().chain(&spec.fixtures).chain(&spec.recording));
            base.bring(files.map(|file| tidy(&self.folder.join(file))));
        }
        let mut clusters: Vec<FleetCluster> = specs.iter().map(|spec| self.cluster(spec)).collect();
        let faults = self.cluster_faults(specs, &clusters);
        if !faults.is_empty() {
            self.diagnostics.extend(faults);
            return None;
        }
        if let Some(base) = self.base {
            let chosen =
                |(spec, cluster)| apps.iter().filter(move |app| goes_to(app, spec)).map(move |app| (app, cluster));
            base.bring(
                specs.iter().zip(&clusters).flat_map(chosen).flat_map(|(app, cluster)| self.paths_of(app, cluster)),
            );
        }
        for (number, app) in apps.iter().enumerate() {
            let mut chosen_count = 0;
            let mut unmatched = Vec::new();
            for (_, cluster) in specs.iter().zip(&mut clusters).filter(|(spec, _)| goes_to(app, spec)) {
                chosen_count += 1;
                if !self.add_apps(number, app, cluster) {
                    unmatched.push(cluster.name.clone());
                }
            }
            if chosen_count == 0 {
                let AppSpec { clusters: labels, path, .. } = app;
                let problem = problem!(UnmatchedRule, "no cluster has the labels {labels}, so {path} goes nowhere")
                    .help("correct the labels; to retire the app, remove its entry");
                self.refuse_app(number, ("clusters", problem), Vec::new());
            } else if !unmatched.is_empty() {
                let code = if unmatched.len() == chosen_count { Code::InvalidFleet } else { Code::UnmatchedRule };
                self.refuse_app(
                    number,
                    (
                        "path",
                        Problem::new(code, "nothing matches this path")
                            .help("correct the path, or choose the app's `clusters`"),
                    ),
                    unmatched,
                );
            }
        }
        Some(clusters)
    }

    /// Each place where an entry of `apps` may have files. Its stars are left in.
    fn paths_of(&self, spec: &AppSpec, cluster: &FleetCluster) -> Vec<PathBuf> {
        let Ok(path) = fill(&spec.path, cluster).map(|path| self.folder.join(path)) else { return Vec::new() };
        let values = spec.values.iter().filter_map(|file| fill(file, cluster).ok());
        let values = values.flat_map(|file| [path.join(&file), self.folder.join(&file)]);
        values.chain([path.clone()]).map(|path| tidy(&path)).collect()
    }

    fn cluster(&mut self, spec: &ClusterSpec) -> FleetCluster {
        let path = |path: &String| tidy(&self.folder.join(path));
        let mut variables = Variables::default();
        variables.set(Rank::Description, "cluster", Value::from(&*spec.name));
        spec.labels.0.iter().for_each(|(name, value)| variables.set(Rank::Description, name, Value::from(&**value)));
        spec.var_files.iter().for_each(|file| variables.add_file(Rank::File, &path(file), self.keys, self.diagnostics));
        spec.vars.iter().for_each(|(name, value)| variables.set(Rank::Single, name, value.clone()));
        FleetCluster {
            name: spec.name.clone(),
            variables: variables.into(),
            kube_version: spec.kube_version.clone(),
            fixtures: spec.fixtures.iter().map(path).collect(),
            recording: spec.recording.as_ref().map(path),
            apps: Vec::new(),
        }
    }

    fn cluster_faults(&self, specs: &[ClusterSpec], clusters: &[FleetCluster]) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        let mut names = HashSet::new();
        let mut recordings = HashSet::new();
        let is_reference = |node: &Node| node.as_str().is_some_and(|text| text.contains(OPENING));
        for (number, (spec, cluster)) in specs.iter().zip(clusters).enumerate() {
            let mut refuse = |field, problem: Problem| faults.push(self.diagnose("clusters", number, field, problem));
            if !is_folder_name(&cluster.name) {
                refuse("name", problem!(InvalidFleet, "this can't be a cluster's name").help(NAME_HELP));
            } else if !names.insert(cluster.name.to_lowercase()) {
                refuse("name", problem!(InvalidFleet, "another cluster has this name, in whichever letter case"));
            }
            if cluster.recording.as_ref().is_some_and(|recording| !recordings.insert(recording)) {
                refuse("recording", problem!(InvalidFleet, "another cluster has this recording"));
            }
            if spec.vars.values().any(|value| !value.find_all(&is_reference).is_empty()) {
                let problem = problem!(InvalidFleet, "a cluster's variables are literal, and can't hold a reference");
                refuse("vars", problem.help("define it under `resolve.env` in the app's Render"));
            }
            if spec.fixtures.iter().chain(&spec.recording).chain(&spec.var_files).any(|path| path.contains(OPENING)) {
                refuse("fixtures", problem!(InvalidFleet, "a cluster's paths can't hold a reference"));
            }
        }
        faults
    }

    /// False if the path has a star and matches nothing.
    fn add_apps(&mut self, number: usize, spec: &AppSpec, cluster: &mut FleetCluster) -> bool {
        let texts = [&spec.path].into_iter().chain(&spec.namespace).chain(&spec.release_name).chain(&spec.values);
        let key = (number, texts.map(|text| fill(text, cluster).ok()).chain([cluster.kube_version.clone()]).collect());
        let found = self.known.get(&key).cloned().unwrap_or_else(|| self.find_apps(spec, cluster));
        self.known.insert(key, found.clone());
        if let Err(fault) = &found {
            self.refuse_app(number, fault.clone(), vec![cluster.name.clone()]);
        }
        for app in found.iter().flatten() {
            if cluster.apps.iter().any(|other| other.name.eq_ignore_ascii_case(&app.name)) {
                let problem = problem!(InvalidFleet, "two apps are named `{}`", app.name)
                    .help("give each a `name` of its own, or send them to different `clusters`");
                self.refuse_app(number, ("name", problem), vec![cluster.name.clone()]);
            } else {
                cluster.apps.push(Arc::clone(app));
            }
        }
        !found.is_ok_and(|apps| apps.is_empty())
    }

    fn find_apps(&self, spec: &AppSpec, cluster: &FleetCluster) -> AppsOfEntry {
        let filled = |field, text: &String| fill(text, cluster).map_err(|problem| (field, problem));
        let namespace = spec.namespace.as_ref().map(|text| filled("namespace", text)).transpose()?;
        let release_name = spec.release_name.as_ref().map(|text| filled("releaseName", text)).transpose()?;
        let values = spec.values.iter().map(|file| filled("values", file)).collect::<Result<Vec<_>, _>>()?;
        let paths = self.find_paths(spec, &filled("path", &spec.path)?).map_err(|problem| ("path", problem))?;
        let app = |(path, default_name): (PathBuf, String)| {
            let name = spec.name.clone().unwrap_or(default_name);
            if !is_folder_name(&name) || name.contains(OPENING) {
                return Err(("name", problem!(InvalidFleet, "`{name}` can't be an app's name").help(NAME_HELP)));
            }
            let is_for_chart = !values.is_empty() || release_name.is_some();
            let source_type = spec.source_type.or(is_for_chart.then_some(SourceType::Helm));
            let mut build = BuildSettings { tool: Tool::Detect, source_type, ..BuildSettings::default() };
            if Tool::for_folder(&path, source_type) == Some(Tool::Helm) {
                build.helm.release_name = Some(release_name.clone().unwrap_or_else(|| name.clone()));
                build.helm.namespace.clone_from(&namespace);
                build.helm.kube_version.clone_from(&cluster.kube_version);
                let files = values.iter().map(|file| self.values_file(&path, file));
                build.helm.own_values_files = files.collect::<Result<_, _>>()?;
            } else if is_for_chart {
                let path = path.display();
                let problem = problem!(InvalidFleet, "`values` and `releaseName` are for a chart, and {path} is none");
                return Err(("path", problem));
            }
            let recipe = Recipe { inputs: vec![Input::Path(path.clone())], build, ..Recipe::default() };
            Ok(Arc::new(FleetApp { name, namespace: namespace.clone(), path, recipe, hooks: spec.hooks }))
        };
        paths.into_iter().map(app).collect()
    }

    /// The paths that an entry stands for, each with the name that its app has by default.
    fn find_paths(&self, spec: &AppSpec, filled: &str) -> Result<Vec<(PathBuf, String)>, Problem> {
        if spec.path.contains('*') {
            let mut found = globs::expand(self.folder, filled)?;
            found.retain(|(path, _)| !resolved(path).starts_with(&self.real_out));
            return Ok(found);
        }
        let path = tidy(&self.folder.join(filled));
        if !path.exists() {
            return Err(problem!(InvalidFleet, "{} doesn't exist", path.display()));
        }
        let last = if path.is_file() { path.file_stem() } else { path.file_name() };
        let name = last.and_then(|name| name.to_str()).map(str::to_owned).or_else(|| folder_name(&path));
        let last_written = spec.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if last_written.contains(OPENING) && spec.name.is_none() {
            return Err(problem!(InvalidFleet, "this path ends in a variable, so the app needs a `name`"));
        }
        Ok(vec![(path, name.unwrap_or_default())])
    }

    fn values_file(&self, chart: &Path, name: &str) -> Result<PathBuf, FieldProblem> {
        let [in_chart, beside] = [chart, self.folder].map(|folder| tidy(&folder.join(name)));
        let missing = problem!(InvalidFleet, "neither {} nor {} exists", in_chart.display(), beside.display());
        [in_chart, beside].into_iter().find(|file| file.is_file()).ok_or(("values", missing))
    }
}

/// Whether a cluster has every label that an app asks for. The label `cluster` is its name, unless it sets that itself.
fn goes_to(app: &AppSpec, cluster: &ClusterSpec) -> bool {
    let label = |key: &String| cluster.labels.0.get(key).or((key == "cluster").then_some(&cluster.name));
    app.clusters.0.iter().all(|(key, value)| label(key) == Some(value))
}

/// Replaces each reference in `text` with one of the cluster's variables.
fn fill(text: &str, cluster: &FleetCluster) -> Result<String, Problem> {
    unevaluated::fill(text, |name| cluster.variables.get(name)).map_err(|fault| match fault {
        Unfilled::Unset(name) => problem!(InvalidFleet, "the cluster has no variable `{name}`")
            .help("add it to the cluster's `labels` or `vars`"),
        Unfilled::NotPlain => problem!(InvalidFleet, "this can hold only plain variables, such as $(ref:env)"),
    })
}
