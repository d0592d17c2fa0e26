//! Runs `kustomize build` with plugins off, so that the steps find what they would as its last transformer.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::bookkeeping::{Bookkeeper, ORIGIN};
use super::encrypted;
use super::flux_edits::FluxEdits;
use super::kustomization::{self, Parts, key_for};
use super::renaming::{self, FORMER_NAMES, FORMER_NAMESPACES, NEEDS_HASH};
use super::runs::Run;
use super::schemas;
use super::workspace::Workspace;
use crate::diagnostics::{Code, Problem, problem};
use crate::object::{Item, Source};
use crate::steps::Stage;
use crate::yaml::{Node, Value, parse_value};

/// Files of the home folder that Git needs for a remote base. Helm could quote them, so a build that runs it gets none.
const GIT_CREDENTIALS: [&str; 5] = [".gitconfig", ".git-credentials", ".config/git", ".netrc", ".ssh"];

/// Edits to the outermost kustomization, as Argo CD makes them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub name_prefix: Option<String>,
    pub name_suffix: Option<String>,
    pub namespace: Option<String>,
    pub images: Vec<String>,
    pub replicas: Vec<(String, String)>,
    pub labels: Vec<(String, String)>,
    pub forces_labels: bool,
    pub labels_without_selector: bool,
    pub labels_templates: bool,
    pub annotations: Vec<(String, String)>,
    pub forces_annotations: bool,
    /// A YAML list.
    pub patches: Option<String>,
    pub components: Vec<String>,
    pub ignores_missing_components: bool,
    /// Set for a build that is Flux's. No step follows it.
    pub flux: Option<FluxEdits>,
    /// A kustomization may name any file of the repository, and not only those in its own folder.
    pub reads_above_folder: bool,
}

/// How kustomize is to be run in its workspace.
pub struct Invocation {
    /// The real path of the outermost kustomization's folder.
    folder: PathBuf,
    /// The arguments of each `kustomize edit`. They take time, so they are made only once a build has to run.
    edits: Vec<Vec<String>>,
    edited: OnceLock<Result<(), Problem>>,
    is_component: bool,
    is_for_flux: bool,
    reads_above_folder: bool,
    keeps_origins: bool,
    pub has_charts: bool,
    pub has_remote_parts: bool,
    pub charts_name_version: bool,
    pub charts_name_apis: bool,
}

/// The other fields follow from the workspace's files.
impl Hash for Invocation {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.edits, self.is_for_flux, self.reads_above_folder).hash(hasher);
    }
}

/// What kustomize would do after its last transformer, and we do after the steps.
pub struct FinalEdits {
    /// The name of the build's output. A run may have other inputs too.
    output: String,
    /// The author asked for the annotations that name each object's file. Otherwise they were only for our messages.
    keeps_origins: bool,
}

/// `folder` is a real path.
pub fn prepare(workspace: &mut Workspace, folder: &Path, settings: &Settings) -> Result<(Invocation, Parts), Problem> {
    workspace.home = workspace.copy_of(folder);
    let mut components = Vec::new();
    for name in &settings.components {
        if workspace.include(folder, name)?.is_some() || !settings.ignores_missing_components {
            components.push(Value::from(&**name));
        }
    }
    let mut keeps_origins = false;
    let mut is_component = false;
    let parts = kustomization::prepare(workspace, folder, settings, &mut |kustomization| {
        settings.flux.iter().for_each(|flux| flux.apply(kustomization));
        let patches = parse_value(settings.patches.as_deref().unwrap_or("[]")).ok().filter(Node::is_list);
        let patches = patches.ok_or(problem!(BuildFailed, "the patches are not a YAML list"))?;
        // As in Argo CD, a patch that is given twice is applied twice, and a component is not.
        append(kustomization, "patches", patches.items());
        for component in components.chunks(1) {
            if !list(kustomization, "components").iter().any(|listed| component.contains(listed)) {
                append(kustomization, "components", component);
            }
        }
        keeps_origins = list(kustomization, "buildMetadata").contains(&"originAnnotations".into());
        is_component = kustomization.str_at(&[&key_for(kustomization, "kind")]) == Some("Component");
        Ok(())
    })?;
    if parts.has_charts {
        admit_helm(workspace, &parts)?;
        encrypted::admit_charts(workspace)?;
    }
    let reads_above_folder = settings.reads_above_folder && parts.reads_above_folder;
    if reads_above_folder && !workspace.has_landlock() && (parts.has_plugin_configs || parts.has_remote_parts) {
        let cause =
            "a file outside a kustomization's folder can't go with a remote base, or with a transformer's config";
        let problem = problem!(BuildRefused, "without Landlock, {cause}");
        return Err(problem.help("those can't be checked for the files that they read"));
    }
    let invocation = Invocation {
        is_for_flux: settings.flux.is_some(),
        reads_above_folder,
        folder: folder.to_owned(),
        edits: edits(settings),
        edited: OnceLock::new(),
        is_component,
        keeps_origins,
        has_charts: parts.has_charts,
        has_remote_parts: parts.has_remote_parts,
        charts_name_version: !parts.lacks_version,
        charts_name_apis: !parts.lacks_apis,
    };
    Ok((invocation, parts))
}

impl Invocation {
    pub fn run(&self, workspace: &Workspace, Run { capabilities, time_zone, .. }: Run) -> Result<Source, Problem> {
        let command = || workspace.command("kustomize", &workspace.home);
        let edit = |arguments: &Vec<String>| {
            workspace.run("kustomize edit", command().arg("edit").args(arguments), &[]).map(drop)
        };
        self.edited.get_or_init(|| self.edits.iter().try_for_each(edit)).clone()?;
        let mut flags =
            Vec::from_iter(self.reads_above_folder.then(|| "--load-restrictor=LoadRestrictionsNone".to_owned()));
        let mut credentials = Vec::new();
        if self.has_charts {
            flags.push("--enable-helm".to_owned());
            flags.extend(capabilities.version.iter().map(|version| format!("--helm-kube-version={version}")));
            flags.extend(capabilities.apis.names().map(|name| format!("--helm-api-versions={name}")));
        } else if let Some(home) = std::env::var_os("HOME") {
            credentials.extend(GIT_CREDENTIALS.map(|name| Path::new(&home).join(name)));
        }
        let run = |target: &Path| {
            let mut command = command();
            command.envs(time_zone.map(|zone| ("TZ", zone)));
            workspace
                .run("kustomize build", command.arg("build").arg(target).args(&flags), &credentials)
                .map_err(blame_network)
        };
        if self.is_for_flux {
            return run(Path::new("."));
        }
        let bookkeeper = Bookkeeper { workspace, folder: &self.folder, is_component: self.is_component, run: &run };
        std::thread::scope(|scope| {
            // Two builds at once may both download a chart into the same folder.
            let start = || std::thread::Builder::new().spawn_scoped(scope, || bookkeeper.survey(true)).ok();
            let surveying = if self.has_charts && self.has_remote_parts { None } else { start() };
            let built = run(Path::new("."))?;
            let survey =
                match surveying.and_then(|thread| thread.join().ok()).unwrap_or_else(|| bookkeeper.survey(true)) {
                    // Origins only serve messages, so we do without them if they break the author's patches.
                    Err(problem) if problem.code == Code::BuildFailed => bookkeeper.survey(false)?,
                    survey => survey?,
                };
            bookkeeper.annotate(&built, &survey)
        })
    }

    /// `output` is what messages call the build's.
    pub fn final_edits(&self, output: &str) -> Option<FinalEdits> {
        (!self.is_for_flux).then(|| FinalEdits { output: output.to_owned(), keeps_origins: self.keeps_origins })
    }
}

/// A remote base that can't be reached is no fault of the repository's.
fn blame_network(failure: Problem) -> Problem {
    match ["Could not resolve host", "Failed to connect", "dial tcp"]
        .iter()
        .any(|words| failure.message.contains(words))
    {
        true => failure.recoded(Code::SourceUnavailable).help("a remote base needs the network"),
        false => failure,
    }
}

/// Fails unless kustomize may run Helm for the charts that the repository's own files name.
fn admit_helm(workspace: &Workspace, parts: &Parts) -> Result<(), Problem> {
    if !workspace.permissions.enables_helm {
        let who = "under Argo CD, only the operator can give that";
        return Err(problem!(BuildRefused, "`helmCharts` need --enable-helm; {who}"));
    }
    let has_archives = schemas::admit(workspace)?;
    if !workspace.has_landlock() && (has_archives || parts.has_remote_parts) {
        let unchecked = "a packed chart or a remote base";
        let problem = problem!(BuildRefused, "without Landlock, `helmCharts` can't go with {unchecked}");
        return Err(problem.help("those can't be checked for the files that they read; commit them unpacked"));
    }
    Ok(())
}

fn list<'k>(kustomization: &'k Value, field: &str) -> &'k [Value] {
    kustomization.items_at(&[&key_for(kustomization, field)])
}

fn append(kustomization: &mut Value, field: &str, more: &[Value]) {
    if !more.is_empty() {
        let longer = Value::list([list(kustomization, field), more].concat());
        kustomization.set(&key_for(kustomization, field), longer);
    }
}

/// The arguments of each `kustomize edit`.
fn edits(settings: &Settings) -> Vec<Vec<String>> {
    let pairs = |pairs: &[(String, String)], between: &str| {
        pairs.iter().map(|(key, value)| [key, between, value].concat()).collect()
    };
    let label_flags = [
        ("--force", settings.forces_labels),
        ("--without-selector", settings.labels_without_selector),
        ("--include-templates", settings.labels_templates),
    ];
    let mut edits = Vec::new();
    let mut edit = |verb: &str, switches: &[(&str, bool)], values: Vec<String>| {
        if !values.is_empty() {
            let flags = switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| *flag);
            edits.push(verb.split(' ').chain(flags).chain(["--"]).map(str::to_owned).chain(values).collect());
        }
    };
    edit("set nameprefix", &[], Vec::from_iter(settings.name_prefix.clone()));
    edit("set namesuffix", &[], Vec::from_iter(settings.name_suffix.clone()));
    edit("set image", &[], settings.images.clone());
    edit("set replicas", &[], pairs(&settings.replicas, "="));
    edit("add label", &label_flags, pairs(&settings.labels, ":"));
    edit("add annotation", &[("--force", settings.forces_annotations)], pairs(&settings.annotations, ":"));
    edit("set namespace", &[], Vec::from_iter(settings.namespace.clone()));
    edits
}

impl FinalEdits {
    pub fn apply(&self, stage: &mut Stage) {
        let Stage { items, diagnostics, references, .. } = stage;
        // The second run would look for the name that the author wrote.
        let is_renamed =
            |item: &&Item| item.former_names().any(|name| name != item.name()) || item.annotation(NEEDS_HASH).is_some();
        let needed_later = items.iter().filter(|item| item.id.is_some_and(|id| references.needed_later.contains(&id)));
        let problem = problem!(DeferredSecret, "a deferred reference reads this object, and kustomize renames it");
        let problem = problem.help("refer to a Secret in the cluster");
        diagnostics.extend(needed_later.filter(is_renamed).map(|item| item.diagnose(&[], problem.clone())));
        renaming::follow_former_names(items, diagnostics);
        renaming::renew_hashes(items);
        for item in items.iter_mut().filter(|item| item.source.is_none_or(|source| source.name == self.output)) {
            let origin = if self.keeps_origins { None } else { Some(ORIGIN) };
            let ours = [FORMER_NAMES, FORMER_NAMESPACES, NEEDS_HASH].into_iter().chain(origin);
            let mut found: Vec<_> =
                ours.filter_map(|key| item.root.locate(&["metadata", "annotations", key])).collect();
            if !found.is_empty() && found.len() == item.root.entries_at(&["metadata", "annotations"]).len() {
                found = Vec::from_iter(item.root.locate(&["metadata", "annotations"]));
            }
            item.root.remove_all(found);
        }
    }
}
