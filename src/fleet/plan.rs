//! Works out from a `Fleet` file which app goes to which cluster, and from which files.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{AppSpec, ClusterSpec, SecretHandling, read_spec};
use super::globs;
use super::output::is_folder_name;
use crate::hosts::build::helm::is_chart;
use crate::hosts::build::local::{Release, folder_name};
use crate::krm::files::{resolved, tidy};
use crate::krm::sops::Keys;
use crate::krm::{Diagnostic, Documents, Files, Item, OPENING, Problem, Severity, Variables};
use crate::references::unevaluated::{self, Unfilled};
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
    pub variables: Variables,
    pub var_files: Vec<PathBuf>,
    kube_version: Option<String>,
    pub fixtures: Vec<PathBuf>,
    pub recording: Option<PathBuf>,
    pub apps: Vec<Arc<App>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct App {
    pub name: String,
    pub namespace: Option<String>,
    pub recipe: Recipe,
}

/// All that decides what a build gives.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub path: PathBuf,
    /// Empty unless the path is a chart.
    pub release: Release,
}

/// A field of an entry of `apps`, and what is wrong with it.
type Fault = (&'static str, Problem);
/// The apps of an entry, by its number and its filled texts. Most clusters fill them alike, and share one search.
type Found = HashMap<(usize, Vec<Option<String>>), Result<Vec<Arc<App>>, Fault>>;

impl Fleet {
    /// An app at fault is reported and left out, so that the others can still show their faults.
    pub fn read(file: &Path, keys: Option<&Keys>, diagnostics: &mut Vec<Diagnostic>) -> Option<Self> {
        let (documents, earlier) = (Documents::Text(Files::read([file])), diagnostics.len());
        let mut items = documents.parse(diagnostics).1;
        items.retain(|item| item.is("prerender.krm", "Fleet"));
        let [item] = &items[..] else {
            let error = Diagnostic::error(format!("{} must hold one Fleet, and holds {}", file.display(), items.len()));
            let help = "it needs `apiVersion: prerender.krm/v1` and `kind: Fleet`";
            diagnostics.extend((diagnostics.len() == earlier).then(|| error.help(help)));
            return None;
        };
        let (spec, folder) = (read_spec(item, diagnostics)?, file.parent().unwrap_or(Path::new("")));
        let out = tidy(&folder.join(spec.out.as_deref().unwrap_or("rendered")));
        let mut planner = Planner { item, folder, keys, real_out: resolved(&out), found: Found::new(), diagnostics };
        let clusters = planner.clusters(&spec.clusters, &spec.apps)?;
        Some(Self { file: file.to_owned(), out, defers_secrets: spec.secrets == SecretHandling::Defer, clusters })
    }

    /// The files and folders that it names, and its own file.
    pub fn inputs(&self) -> BTreeSet<&PathBuf> {
        let mut inputs = BTreeSet::from([&self.file]);
        for cluster in &self.clusters {
            inputs.extend(cluster.fixtures.iter().chain(&cluster.recording).chain(&cluster.var_files));
            inputs.extend(
                cluster.apps.iter().flat_map(|app| app.recipe.release.values_files.iter().chain([&app.recipe.path])),
            );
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
    diagnostics: &'p mut Vec<Diagnostic>,
}

impl Planner<'_> {
    fn error(&self, list: &str, number: usize, field: &str, problem: impl Into<Problem>) -> Diagnostic {
        let mut error = self.item.error_at(&["spec", list, &number.to_string(), field], problem);
        error.object = None;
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
                let problem = format!("no cluster has the labels {}, so {} goes nowhere", app.clusters, app.path);
                self.diagnostics.push(self.error("apps", number, "clusters", problem).severity(Severity::Warning));
            } else if !unmatched.is_empty() {
                let severity = if unmatched.len() == outcomes.len() { Severity::Error } else { Severity::Warning };
                let mut diagnostic = self.error("apps", number, "path", "nothing matches this path").severity(severity);
                diagnostic.renders = unmatched;
                self.diagnostics.push(diagnostic);
            }
        }
        Some(clusters)
    }

    fn cluster(&mut self, spec: &ClusterSpec) -> Cluster {
        let texts = spec.labels.0.iter().map(|(name, value)| (name.clone(), Value::from(&**value)));
        let name = ("cluster".to_owned(), Value::from(&*spec.name));
        let path = |path: &String| tidy(&self.folder.join(path));
        let var_files: Vec<PathBuf> = spec.var_files.iter().map(path).collect();
        let mut variables = Variables { values: std::iter::once(name).chain(texts).collect(), ..Variables::default() };
        var_files.iter().for_each(|file| variables.add_file(file, self.keys, self.diagnostics));
        spec.vars.iter().for_each(|(name, value)| variables.set(name, value.clone()));
        Cluster {
            name: spec.name.clone(),
            variables,
            var_files,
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
            let mut refuse = |field, problem: Problem| faults.push(self.error("clusters", number, field, problem));
            if !is_folder_name(&cluster.name) {
                refuse("name", Problem::new("this can't be a cluster's name").help(NAME_HELP));
            } else if !names.insert(cluster.name.to_lowercase()) {
                refuse("name", "another cluster has this name, in whichever letter case".into());
            }
            if cluster.recording.as_ref().is_some_and(|recording| !recordings.insert(recording)) {
                refuse("recording", "another cluster has this recording".into());
            }
            if spec.vars.values().any(|value| !value.find_all(&is_reference).is_empty()) {
                let problem = Problem::new("a cluster's variables are literal, and can't hold a reference");
                refuse("vars", problem.help("define it under `resolve.env` in the app's Render"));
            }
            if spec.fixtures.iter().chain(&spec.recording).chain(&spec.var_files).any(|path| path.contains(OPENING)) {
                refuse("fixtures", "a cluster's paths can't hold a reference".into());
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
                let problem = Problem::new(format!("two apps are named `{}`", app.name));
                faults.push((
                    "name",
                    problem.help("give each a `name` of its own, or send them to different `clusters`"),
                ));
            } else {
                cluster.apps.push(app);
            }
        }
        for (field, problem) in faults {
            let mut error = self.error("apps", number, field, problem);
            error.renders.push(cluster.name.clone());
            self.diagnostics.push(error);
        }
        has_matches
    }

    fn find_apps(&self, spec: &AppSpec, cluster: &Cluster) -> Result<Vec<Arc<App>>, Fault> {
        let filled = |field, text: &String| fill(text, cluster).map_err(|problem| (field, problem));
        let optional = |field, text: &Option<String>| text.as_ref().map(|text| filled(field, text)).transpose();
        let (namespace, release_name) =
            (optional("namespace", &spec.namespace)?, optional("releaseName", &spec.release_name)?);
        let values = spec.values.iter().map(|file| filled("values", file)).collect::<Result<Vec<_>, _>>()?;
        let app = |(path, default_name): (PathBuf, String)| {
            let name = spec.name.clone().unwrap_or(default_name);
            if !is_folder_name(&name) || name.contains(OPENING) {
                return Err(("name", Problem::new(format!("`{name}` can't be an app's name")).help(NAME_HELP)));
            }
            let release = match is_chart(&path) {
                true => Release {
                    name: Some(release_name.clone().unwrap_or_else(|| name.clone())),
                    namespace: namespace.clone(),
                    kube_version: cluster.kube_version.clone(),
                    values_files: values.iter().map(|file| self.values_file(&path, file)).collect::<Result<_, _>>()?,
                },
                false if values.is_empty() && release_name.is_none() => Release::default(),
                false => {
                    return Err((
                        "path",
                        format!("`values` and `releaseName` are for a chart, and {} is none", path.display()).into(),
                    ));
                }
            };
            Ok(Arc::new(App { name, namespace: namespace.clone(), recipe: Recipe { path, release } }))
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
            return Err(format!("{} doesn't exist", path.display()).into());
        }
        let stem = path.file_stem().and_then(|stem| stem.to_str()).filter(|_| path.is_file()).map(str::to_owned);
        let last = path.file_name().and_then(|name| name.to_str()).map(str::to_owned);
        let name = stem.or(last).or_else(|| folder_name(&path)).unwrap_or_default();
        let is_last_variable =
            spec.path.trim_end_matches('/').rsplit('/').next().is_some_and(|last| last.contains(OPENING));
        if is_last_variable && spec.name.is_none() {
            return Err("this path ends in a variable, so the app needs a `name`".into());
        }
        Ok(vec![(path, name)])
    }

    fn values_file(&self, chart: &Path, name: &str) -> Result<PathBuf, Fault> {
        let [in_chart, beside] = [chart, self.folder].map(|folder| tidy(&folder.join(name)));
        let missing = ("values", format!("neither {} nor {} exists", in_chart.display(), beside.display()).into());
        [in_chart, beside].into_iter().find(|file| file.is_file()).ok_or(missing)
    }
}

fn fill(text: &str, cluster: &Cluster) -> Result<String, Problem> {
    let text_of = |name: &str| {
        let value = cluster.variables.values.get(name).filter(|value| !value.is_null() && !value.is_sensitive())?;
        value.written_text().map(String::from)
    };
    unevaluated::fill(text, text_of).map_err(|fault| match fault {
        Unfilled::Unset(name) => Problem::new(format!("the cluster has no variable `{name}`"))
            .help("add it to the cluster's `labels` or `vars`"),
        Unfilled::NotPlain => "this can hold only plain variables, such as $(ref:env)".into(),
    })
}
