//! Works out from a `Fleet` file which app goes to which cluster, and from which files.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::{AppSpec, ClusterSpec, SecretHandling, read_spec};
use super::entry::{Entry, FieldProblem, FleetApp, NAME_HELP, refuse_variables};
use super::follow::Root;
use crate::app::Base;
use crate::app::build::Given;
use crate::app::build::remote::Mirror;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::{Documents, Files, Item, Labels, OPENING};
use crate::output::folder::is_folder_name;
use crate::references::unevaluated::variables_in;
use crate::secrets::sops::Keys;
use crate::sources::{Rank, Variables};
use crate::system::paths::{folder_name, resolved, tidy};
use crate::yaml::{Value, to_json};

const HEADER_HELP: &str = "it needs `apiVersion: prerender.krm/v1`, `kind: Fleet`, and the rest under `spec`";

pub struct Fleet {
    /// The Fleet's file. Where flags stand in for one, the folder that is followed.
    pub file: PathBuf,
    pub is_from_flags: bool,
    pub out: PathBuf,
    pub secrets: SecretHandling,
    pub mirrors: Vec<Mirror>,
    pub clusters: Vec<FleetCluster>,
}

#[derive(Clone, Default)]
pub struct FleetCluster {
    pub name: String,
    pub labels: Labels,
    pub variables: Arc<Variables>,
    pub capabilities: Given,
    pub fixtures: Vec<PathBuf>,
    pub recording: Option<PathBuf>,
    pub root: Option<Root>,
    /// Those that the Fleet lists.
    pub apps: Vec<Arc<FleetApp>>,
}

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
        for message in diagnostics[earlier..].iter_mut().filter(|message| message.problem.code == Code::NotAnObject) {
            message.problem.help.get_or_insert_with(|| HEADER_HELP.into());
        }
        items.retain(|item| item.is("prerender.krm", "Fleet"));
        let [item] = &items[..] else {
            // A file that can't be read or parsed has been reported already.
            if diagnostics.len() == earlier {
                let problem =
                    problem!(InvalidFleet, "{} must hold one Fleet, and holds {}", file.display(), items.len());
                diagnostics.push(problem.help(HEADER_HELP));
            }
            return None;
        };
        let spec = read_spec(item, diagnostics)?;
        let folder = file.parent().unwrap_or(Path::new(""));
        diagnostics.waive(&spec.waive);
        let out = tidy(&folder.join(spec.out.as_deref().unwrap_or("rendered")));
        let mut reader =
            FleetReader { item, folder, keys, base, real_out: resolved(&out), known: HashMap::new(), diagnostics };
        let mirrors = reader.mirrors(&spec.mirrors)?;
        let clusters = reader.clusters(&spec.clusters, &spec.apps)?;
        Some(Self { file: file.to_owned(), is_from_flags: false, out, secrets: spec.secrets, mirrors, clusters })
    }

    /// A fleet of one cluster, which is named after the folder that it follows.
    pub fn following(root: Root, cluster: FleetCluster, out: PathBuf, defers_secrets: bool) -> Result<Self, Problem> {
        let file = root.folder.clone();
        if !file.exists() {
            return Err(problem!(UnreadableFile, "{} doesn't exist", file.display()));
        }
        let stem = file.file_stem().filter(|_| file.is_file()).map(|stem| stem.to_string_lossy().into_owned());
        let name = stem.or_else(|| folder_name(&file)).filter(|name| is_folder_name(name));
        let clusters =
            vec![FleetCluster { name: name.unwrap_or_else(|| "cluster".into()), root: Some(root), ..cluster }];
        let secrets = if defers_secrets { SecretHandling::Defer } else { SecretHandling::Fail };
        Ok(Self { file, is_from_flags: true, out, secrets, mirrors: Vec::new(), clusters })
    }

    /// This fleet as the `base` has it, at `file`.
    pub fn in_base(&self, file: &Path, keys: Option<&Keys>, base: &Base, diagnostics: &mut Sink) -> Option<Self> {
        if !self.is_from_flags {
            return Self::read(file, keys, Some(base), diagnostics);
        }
        // A fixture that isn't committed serves both sides.
        let theirs = |ours: &PathBuf| {
            let theirs = base.counterpart(ours).inspect(|theirs| base.bring([theirs.clone()]));
            theirs.filter(|theirs| theirs.exists()).unwrap_or_else(|| ours.clone())
        };
        let cluster = |ours: &FleetCluster| FleetCluster {
            root: ours.root.clone().map(|root| Root { folder: file.to_owned(), ..root }),
            fixtures: ours.fixtures.iter().map(theirs).collect(),
            ..ours.clone()
        };
        let clusters = self.clusters.iter().map(cluster).collect();
        Some(Self { file: file.to_owned(), out: self.out.clone(), mirrors: Vec::new(), clusters, ..*self })
    }

    /// The files and folders that it names, and its own file.
    pub fn inputs(&self) -> BTreeSet<&PathBuf> {
        let mut inputs = BTreeSet::from_iter(self.mirrors.iter().filter_map(Mirror::folder).chain([&self.file]));
        for cluster in &self.clusters {
            inputs.extend(cluster.fixtures.iter().chain(&cluster.recording).chain(&cluster.variables.files));
            inputs.extend(
                cluster.apps.iter().flat_map(|app| app.paths()).chain(cluster.root.iter().map(|root| &root.folder)),
            );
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
    /// By an entry's number, and all that it takes from a cluster. Most clusters are alike in that, and share a search.
    known: HashMap<(usize, Vec<Option<String>>, Given), AppsOfEntry>,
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

    fn mirrors(&mut self, written: &BTreeMap<String, String>) -> Option<Vec<Mirror>> {
        let mirror = |(prefix, target): (&String, &String)| {
            let refuse = |cause| self.item.diagnose_at(&["spec", "mirrors", prefix], problem!(InvalidFleet, "{cause}"));
            Mirror::new(prefix, target, self.folder).map_err(refuse)
        };
        let mirrors: Vec<Mirror> = self.diagnostics.ok(written.iter().map(mirror).collect())?;
        self.base.inspect(|base| base.bring(mirrors.iter().filter_map(Mirror::folder).cloned()));
        Some(mirrors)
    }

    fn entry<'e>(&'e self, spec: &'e AppSpec, cluster: &'e FleetCluster) -> Entry<'e> {
        Entry { spec, cluster, folder: self.folder, real_out: &self.real_out }
    }

    fn clusters(&mut self, specs: &[ClusterSpec], apps: &[AppSpec]) -> Option<Vec<FleetCluster>> {
        if let Some(base) = self.base {
            let files = specs.iter().flat_map(|spec| {
                spec.var_files.iter().chain(&spec.fixtures).chain(&spec.recording).chain(&spec.flux).chain(&spec.argocd)
            });
            base.bring(files.map(|file| tidy(&self.folder.join(file))));
        }
        let mut clusters: Vec<FleetCluster> = specs.iter().map(|spec| self.cluster(spec)).collect();
        let faults = self.cluster_faults(specs, &clusters);
        if !faults.is_empty() {
            self.diagnostics.extend(faults);
            return None;
        }
        if let Some(base) = self.base {
            let mut paths = BTreeSet::new();
            for (spec, cluster) in specs.iter().zip(&clusters) {
                let chosen = apps.iter().filter(|app| app.goes_to(spec));
                paths.extend(chosen.flat_map(|app| self.entry(app, cluster).possible_paths()));
            }
            base.bring(paths);
        }
        for (number, app) in apps.iter().enumerate() {
            let written = self.item.root.items_at(&["spec", "apps"]).get(number).map(to_json).unwrap_or_default();
            let variables = Vec::from_iter(variables_in(&written));
            let mut chosen_count = 0;
            let mut unmatched = Vec::new();
            for (_, cluster) in specs.iter().zip(&mut clusters).filter(|(spec, _)| app.goes_to(spec)) {
                chosen_count += 1;
                if !self.add_apps(number, app, &variables, cluster) {
                    unmatched.push(cluster.name.clone());
                }
            }
            if let Some(fault) = refuse_choice(app, specs, chosen_count) {
                self.refuse_app(number, fault, Vec::new());
            } else if !unmatched.is_empty() {
                let code = if unmatched.len() == chosen_count { Code::InvalidFleet } else { Code::UnmatchedRule };
                let problem = Problem::new(code, "nothing matches this path");
                self.refuse_app(
                    number,
                    ("path", problem.help("correct the path, or choose the app's `clusters`")),
                    unmatched,
                );
            }
        }
        Some(clusters)
    }

    fn cluster(&mut self, spec: &ClusterSpec) -> FleetCluster {
        let path = |path: &String| tidy(&self.folder.join(path));
        let mut variables = Variables::default();
        variables.set(Rank::Description, "cluster", Value::from(&*spec.name));
        spec.labels.0.iter().for_each(|(name, value)| variables.set(Rank::Description, name, Value::from(&**value)));
        spec.var_files.iter().for_each(|file| variables.add_file(Rank::File, &path(file), self.keys, self.diagnostics));
        spec.vars.iter().for_each(|(name, value)| variables.set(Rank::Single, name, value.clone()));
        FleetCluster {
            labels: spec.labels.clone(),
            name: spec.name.clone(),
            variables: variables.into(),
            capabilities: Given {
                kube_version: spec.kube_version.clone(),
                api_versions: spec.api_versions.clone(),
                ..Given::default()
            },
            fixtures: spec.fixtures.iter().map(path).collect(),
            recording: spec.recording.as_ref().map(path),
            root: (spec.flux.as_ref().or(spec.argocd.as_ref())).map(|folder| Root {
                folder: path(folder),
                is_for_flux: spec.flux.is_some(),
                objects: None,
            }),
            apps: Vec::new(),
        }
    }

    fn cluster_faults(&self, specs: &[ClusterSpec], clusters: &[FleetCluster]) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        let mut names = HashSet::new();
        let mut recordings = HashSet::new();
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
            if spec.flux.is_some() && spec.argocd.is_some() {
                refuse("argocd", problem!(InvalidFleet, "a cluster starts from either `flux` or `argocd`"));
            } else if let Some(Root { folder, is_for_flux, .. }) =
                cluster.root.as_ref().filter(|root| !root.folder.exists())
            {
                let field = if *is_for_flux { "flux" } else { "argocd" };
                refuse(field, problem!(InvalidFleet, "{} doesn't exist", folder.display()));
            }
            if let Err((field, problem)) = refuse_variables(&spec.vars) {
                refuse(field, problem);
            }
            if spec.fixtures.iter().chain(&spec.recording).chain(&spec.var_files).any(|path| path.contains(OPENING)) {
                refuse("fixtures", problem!(InvalidFleet, "a cluster's paths can't hold a reference"));
            }
        }
        faults
    }

    /// `variables` are those that the entry names. False if its path has a star and matches nothing.
    fn add_apps(&mut self, number: usize, spec: &AppSpec, variables: &[&str], cluster: &mut FleetCluster) -> bool {
        let entry = self.entry(spec, cluster);
        let text = |name: &&str| entry.variable(name).and_then(Value::written_text).map(String::from);
        let key = (number, variables.iter().map(text).collect(), cluster.capabilities.clone());
        let found = self.known.get(&key).cloned().unwrap_or_else(|| entry.apps());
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
}

/// Labels that no cluster has are likely a typo. That would remove the app from a cluster, or send it to one too many.
fn refuse_choice(app: &AppSpec, clusters: &[ClusterSpec], chosen_count: usize) -> Option<FieldProblem> {
    let (label, retire) = (app.label(), "correct the labels; to retire the app, remove its entry");
    let unmatched = [("clusters", &app.clusters), ("exceptClusters", &app.except_clusters)]
        .into_iter()
        .find_map(|(field, choice)| Some((field, choice.as_ref()?.unmatched(clusters)?)));
    match unmatched {
        Some((field @ "clusters", labels)) if chosen_count == 0 => Some((
            field,
            problem!(UnmatchedRule, "no cluster has the labels {labels}, so {label} goes nowhere").help(retire),
        )),
        Some((field, labels)) => Some((
            field,
            problem!(UnmatchedRule, "no cluster has the labels {labels}").help("correct them, or remove them"),
        )),
        None if chosen_count == 0 => {
            Some(("clusters", problem!(UnmatchedRule, "{label} goes to no cluster").help(retire)))
        }
        None => None,
    }
}
