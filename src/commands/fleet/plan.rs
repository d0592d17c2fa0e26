//! Works out from a `Fleet` file which app goes to which cluster, and from which files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{AppSpec, ClusterSpec, SecretHandling, read_spec};
use super::globs;
use crate::app::build::helm;
use crate::app::{BuildSettings, Tool};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::{Documents, Files, Item, OPENING};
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
    pub clusters: Vec<Cluster>,
}

pub struct Cluster {
    pub name: String,
    pub variables: Arc<Variables>,
    kube_version: Option<String>,
    pub fixtures: Vec<PathBuf>,
    pub recording: Option<PathBuf>,
    pub apps: Vec<Arc<Member>>,
}

/// An app of the fleet. It becomes an `App` once it has its cluster's variables.
pub struct Member {
    pub name: String,
    pub namespace: Option<String>,
    pub path: PathBuf,
    pub build: BuildSettings,
}

/// A field of an entry of `apps`, and what is wrong with it.
type Fault = (&'static str, Problem);
/// The apps of an entry, by its number and its filled texts. Most clusters fill them alike, and share one search.
type Found = HashMap<(usize, Vec<Option<String>>), Result<Vec<Arc<Member>>, Fault>>;

impl Fleet {
    /// An app at fault is reported and left out, so that the others can still show their faults.
    pub fn read(file: &Path, keys: Option<&Keys>, diagnostics: &mut Sink) -> Option<Self> {
        let (documents, earlier) = (Documents::Text(Files::read([file])), diagnostics.len());
        let mut items = documents.parse(diagnostics).1;
        items.retain(|item| item.is("prerender.krm", "Fleet"));
        let [item] = &items[..] else {
            let error = problem!(InvalidFleet, "{} must hold one Fleet, and holds {}", file.display(), items.len());
            let help = "it needs `apiVersion: prerender.krm/v1` and `kind: Fleet`";
            diagnostics.extend((diagnostics.len() == earlier).then(|| error.help(help)));
            return None;
        };
        let (spec, folder) = (read_spec(item, diagnostics)?, file.parent().unwrap_or(Path::new("")));
        diagnostics.waive(&spec.waive);
        let out = tidy(&folder.join(spec.out.as_deref().unwrap_or("rendered")));
        let mut planner = Planner { item, folder, keys, real_out: resolved(&out), found: Found::new(), diagnostics };
        let clusters = planner.clusters(&spec.clusters, &spec.apps)?;
        Some(Self { file: file.to_owned(), out, defers_secrets: spec.secrets == SecretHandling::Defer, clusters })
    }

    /// The files and folders that it names, and its own file.
    pub fn inputs(&self) -> BTreeSet<&PathBuf> {
        let mut inputs = BTreeSet::from([&self.file]);
        for cluster in &self.clusters {
            inputs.extend(cluster.fixtures.iter().chain(&cluster.recording).chain(&cluster.variables.files));
            inputs
                .extend(cluster.apps.iter().flat_map(|app| app.build.helm.own_values_files.iter().chain([&app.path])));
        }
        inputs
    }
}

struct Planner<'p> {
    item: &'p Item<'p>,
    folder: &'p Path,
    keys: Option<&'p Keys>,
    real_out: PathBuf,
    found: Found,
    diagnostics: &'p mut Sink,
}

impl Planner<'_> {
    fn diagnose(&self, list: &str, number: usize, field: &str, problem: Problem) -> Diagnostic {
        let mut error = self.item.diagnose_at(&["spec", list, &number.to_string(), field], problem);
        error.subject.object = None;
        error
    }

    fn clusters(&mut self, specs: &[ClusterSpec], apps: &[AppSpec]) -> Option<Vec<Cluster>> {
        let mut clusters: Vec<Cluster> = specs.iter().map(|spec| self.cluster(spec)).collect();
        let faults = self.cluster_faults(specs, &clusters);
        if !faults.is_empty() {
            self.diagnostics.extend(faults);
            return None;
        }
        for (number, app) in apps.iter().enumerate() {
            let has = |spec: &ClusterSpec, (key, value): (&String, &String)| {
                spec.labels.0.get(key).or((key == "cluster").then_some(&spec.name)) == Some(value)
            };
            let is_chosen = |spec: &ClusterSpec| app.clusters.0.iter().all(|label| has(spec, label));
            let chosen = specs.iter().zip(&mut clusters).filter(|(spec, _)| is_chosen(spec));
            let outcomes: Vec<(bool, String)> =
                chosen.map(|(_, cluster)| (self.add_apps(number, app, cluster), cluster.name.clone())).collect();
            let unmatched: Vec<String> =
                outcomes.iter().filter(|(has_matches, _)| !has_matches).map(|(_, name)| name.clone()).collect();
            if outcomes.is_empty() {
                let problem =
                    problem!(UnmatchedRule, "no cluster has the labels {}, so {} goes nowhere", app.clusters, app.path);
                self.diagnostics.push(self.diagnose("apps", number, "clusters", problem));
            } else if !unmatched.is_empty() {
                let code = if unmatched.len() == outcomes.len() { Code::InvalidFleet } else { Code::UnmatchedRule };
                let mut diagnostic =
                    self.diagnose("apps", number, "path", Problem::new(code, "nothing matches this path".into()));
                diagnostic.subject.renders = unmatched;
                self.diagnostics.push(diagnostic);
            }
        }
        Some(clusters)
    }

    fn cluster(&mut self, spec: &ClusterSpec) -> Cluster {
        let path = |path: &String| tidy(&self.folder.join(path));
        let mut variables = Variables::default();
        variables.set(Rank::Description, "cluster", Value::from(&*spec.name));
        spec.labels.0.iter().for_each(|(name, value)| variables.set(Rank::Description, name, Value::from(&**value)));
        spec.var_files.iter().for_each(|file| variables.add_file(Rank::File, &path(file), self.keys, self.diagnostics));
        spec.vars.iter().for_each(|(name, value)| variables.set(Rank::Shared, name, value.clone()));
        Cluster {
            name: spec.name.clone(),
            variables: variables.into(),
            kube_version: spec.kube_version.clone(),
            fixtures: spec.fixtures.iter().map(path).collect(),
            recording: spec.recording.as_ref().map(path),
            apps: Vec::new(),
        }
    }

    fn cluster_faults(&self, specs: &[ClusterSpec], clusters: &[Cluster]) -> Vec<Diagnostic> {
        let (mut faults, mut names, mut recordings) = (Vec::new(), HashSet::new(), HashSet::new());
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
    fn add_apps(&mut self, number: usize, spec: &AppSpec, cluster: &mut Cluster) -> bool {
        let texts = [&spec.path].into_iter().chain(&spec.namespace).chain(&spec.release_name).chain(&spec.values);
        let key = (number, texts.map(|text| fill(text, cluster).ok()).chain([cluster.kube_version.clone()]).collect());
        let found = self.found.get(&key).cloned().unwrap_or_else(|| self.find_apps(spec, cluster));
        self.found.insert(key, found.clone());
        let has_matches = !found.as_ref().is_ok_and(Vec::is_empty);
        let mut faults = Vec::new();
        for app in found.map_err(|fault| faults.push(fault)).unwrap_or_default() {
            if cluster.apps.iter().any(|other| other.name.eq_ignore_ascii_case(&app.name)) {
                let problem = problem!(InvalidFleet, "two apps are named `{}`", app.name);
                faults.push((
                    "name",
                    problem.help("give each a `name` of its own, or send them to different `clusters`"),
                ));
            } else {
                cluster.apps.push(app);
            }
        }
        for (field, problem) in faults {
            let mut error = self.diagnose("apps", number, field, problem);
            error.subject.renders.push(cluster.name.clone());
            self.diagnostics.push(error);
        }
        has_matches
    }

    fn find_apps(&self, spec: &AppSpec, cluster: &Cluster) -> Result<Vec<Arc<Member>>, Fault> {
        let filled = |field, text: &String| fill(text, cluster).map_err(|problem| (field, problem));
        let optional = |field, text: &Option<String>| text.as_ref().map(|text| filled(field, text)).transpose();
        let (namespace, release_name) =
            (optional("namespace", &spec.namespace)?, optional("releaseName", &spec.release_name)?);
        let values = spec.values.iter().map(|file| filled("values", file)).collect::<Result<Vec<_>, _>>()?;
        let app = |(path, default_name): (PathBuf, String)| {
            let name = spec.name.clone().unwrap_or(default_name);
            if !is_folder_name(&name) || name.contains(OPENING) {
                return Err(("name", problem!(InvalidFleet, "`{name}` can't be an app's name").help(NAME_HELP)));
            }
            let helm = match helm::is_chart(&path) {
                true => helm::Settings {
                    release_name: Some(release_name.clone().unwrap_or_else(|| name.clone())),
                    namespace: namespace.clone(),
                    kube_version: cluster.kube_version.clone(),
                    own_values_files: values
                        .iter()
                        .map(|file| self.values_file(&path, file))
                        .collect::<Result<_, _>>()?,
                    ..helm::Settings::default()
                },
                false if values.is_empty() && release_name.is_none() => helm::Settings::default(),
                false => {
                    return Err((
                        "path",
                        problem!(
                            InvalidFleet,
                            "`values` and `releaseName` are for a chart, and {} is none",
                            path.display()
                        ),
                    ));
                }
            };
            let build = BuildSettings { tool: Tool::Detect, helm, ..BuildSettings::default() };
            Ok(Arc::new(Member { name, namespace: namespace.clone(), path, build }))
        };
        self.find_paths(spec, &filled("path", &spec.path)?)
            .map_err(|problem| ("path", problem))?
            .into_iter()
            .map(app)
            .collect()
    }

    /// Each with the name that its app has by default.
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
        let stem = path.file_stem().and_then(|stem| stem.to_str()).filter(|_| path.is_file()).map(str::to_owned);
        let last = path.file_name().and_then(|name| name.to_str()).map(str::to_owned);
        let name = stem.or(last).or_else(|| folder_name(&path)).unwrap_or_default();
        let is_last_variable =
            spec.path.trim_end_matches('/').rsplit('/').next().is_some_and(|last| last.contains(OPENING));
        if is_last_variable && spec.name.is_none() {
            return Err(problem!(InvalidFleet, "this path ends in a variable, so the app needs a `name`"));
        }
        Ok(vec![(path, name)])
    }

    fn values_file(&self, chart: &Path, name: &str) -> Result<PathBuf, Fault> {
        let [in_chart, beside] = [chart, self.folder].map(|folder| tidy(&folder.join(name)));
        let missing =
            ("values", problem!(InvalidFleet, "neither {} nor {} exists", in_chart.display(), beside.display()));
        [in_chart, beside].into_iter().find(|file| file.is_file()).ok_or(missing)
    }
}

fn fill(text: &str, cluster: &Cluster) -> Result<String, Problem> {
    unevaluated::fill(text, |name| cluster.variables.get(name)).map_err(|fault| match fault {
        Unfilled::Unset(name) => problem!(InvalidFleet, "the cluster has no variable `{name}`")
            .help("add it to the cluster's `labels` or `vars`"),
        Unfilled::NotPlain => problem!(InvalidFleet, "this can hold only plain variables, such as $(ref:env)"),
    })
}
