//! One render of a fleet. Renders share each build and each parsed file, which is freed once the last has used it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::config::SecretHandling;
use super::entry::FleetApp;
use super::exchange::Exchange;
use super::follow::Followed;
use super::plan::{Fleet, FleetCluster};
use crate::app::App;
use crate::app::build::Given;
use crate::app::deployer::Deployer;
use crate::diagnostics::{Code, Diagnostic, Sink, problem};
use crate::engine::{self, LiveState, NamespaceFallback, Options, Outcome};
use crate::object::{Documents, Files, Parsed};
use crate::output::deployment::Hooks;
use crate::sources::{self, Rank};
use crate::steps::Stage;
use crate::system::paths::real_path;

/// A cluster's name and an app's.
pub type Name = (String, String);

/// One revision of a fleet, as a command renders it.
pub struct Side<'s> {
    pub fleet: &'s Fleet,
    /// What every render starts from.
    pub options: Options,
    /// By cluster, the apps that were found by following.
    followed: HashMap<&'s str, Vec<Arc<FleetApp>>>,
    /// The clusters that are read themselves, and not from their recordings.
    servers: HashMap<&'s str, Option<LiveState>>,
    pub exchange: Exchange,
}

/// One app for one cluster.
pub struct RenderJob<'j> {
    pub cluster: &'j FleetCluster,
    pub listed: &'j FleetApp,
    pub app: App,
    side: &'j Side<'j>,
    live: Arc<ClusterState>,
}

/// The live state that the renders for one cluster share. The first that needs it makes it.
struct ClusterState {
    files: Vec<(PathBuf, Arc<OnceLock<Parsed>>)>,
    state: OnceLock<Option<LiveState>>,
}

impl<'s> Side<'s> {
    pub fn new(fleet: &'s Fleet, mut options: Options) -> Self {
        options.loader.permissions.mirrors.extend(fleet.mirrors.iter().cloned());
        options.policy.defers_secrets = fleet.secrets == SecretHandling::Defer;
        options.policy.makes_external_secrets = fleet.secrets == SecretHandling::External;
        options.is_in_fleet = true;
        options.namespace_fallback = NamespaceFallback::Default;
        Self { fleet, options, followed: HashMap::new(), servers: HashMap::new(), exchange: Exchange::default() }
    }

    pub fn read_from(&mut self, cluster: &'s FleetCluster, server: sources::Cluster) {
        let files = cluster.fixtures.iter().map(|path| Documents::Text(Files::read([path]))).collect();
        let live = LiveState::of_layers(Some(server), files, cluster.recording.as_deref(), self.options.keys());
        self.servers.insert(&cluster.name, Some(live));
    }

    /// Cluster by cluster, which lets each cluster's state be freed early.
    pub fn apps(&self) -> impl Iterator<Item = (&'s FleetCluster, &FleetApp)> {
        self.fleet.clusters.iter().flat_map(|cluster| {
            let followed = self.followed.get(&*cluster.name).into_iter().flatten();
            cluster.apps.iter().chain(followed).map(move |app| (cluster, &**app))
        })
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.apps().map(name_of)
    }

    /// Gives a cluster these followed apps, and adds those that have changed to `stale`. False if they are the same.
    pub fn replace_followed(
        &mut self,
        cluster: &'s FleetCluster,
        apps: Vec<Arc<FleetApp>>,
        stale: &mut Vec<Name>,
    ) -> bool {
        let earlier = self.followed.remove(&*cluster.name).unwrap_or_default();
        let mut earlier: HashMap<_, _> = earlier.into_iter().map(|app| (app.name.clone(), app)).collect();
        let count = stale.len();
        let keep_or_renew = |app: Arc<FleetApp>| {
            earlier.remove(&app.name).filter(|old| old.is_like(&app)).unwrap_or_else(|| {
                let name = stale.push_mut(name_of((cluster, &app)));
                self.exchange.announce(name, app.deployer().into_iter().flat_map(Deployer::wanted));
                app
            })
        };
        let apps = apps.into_iter().map(keep_or_renew).collect();
        self.followed.insert(&cluster.name, apps);
        earlier.values().for_each(|gone| self.exchange.forget(&name_of((cluster, gone))));
        stale.len() > count || !earlier.is_empty()
    }

    /// The recording that `cluster` should have, and hasn't.
    fn missing_recording<'c>(&self, cluster: &'c FleetCluster) -> Option<&'c PathBuf> {
        cluster.recording.as_ref().filter(|file| !self.servers.contains_key(&*cluster.name) && !file.exists())
    }

    pub fn warn_of_missing_recordings(&self, names: &[Name], diagnostics: &mut Sink) {
        let chosen = BTreeSet::from_iter(names.iter().map(|(cluster, _)| cluster));
        for cluster in self.fleet.clusters.iter().filter(|cluster| chosen.contains(&cluster.name)) {
            let warning = |file: &PathBuf| problem!(MissingRecording, "the recording {} doesn't exist", file.display());
            diagnostics.extend(self.missing_recording(cluster).map(|file| warning(file).help(how_to_record(cluster))));
        }
    }

    /// One for each name, or none where this revision lacks the app.
    pub fn jobs(&self, names: &[Name]) -> Vec<Option<RenderJob<'_>>> {
        let all: HashMap<_, _> =
            self.apps().map(|(cluster, app)| ((&cluster.name, &app.name), (cluster, app))).collect();
        let (mut contents, mut parsed, mut states) = (HashMap::new(), HashMap::new(), HashMap::new());
        let job = |(cluster, app): &Name| {
            let (cluster, listed): (&FleetCluster, &FleetApp) = *all.get(&(cluster, app))?;
            let live = states.entry(&cluster.name).or_insert_with(|| {
                let is_fixture =
                    |file: &Path| cluster.fixtures.iter().any(|path| real_path(file).starts_with(real_path(path)));
                let paths = cluster
                    .fixtures
                    .iter()
                    .chain(cluster.recording.iter().filter(|file| file.exists() && !is_fixture(file)));
                let files = paths.map(|path| (path.clone(), Arc::clone(parsed.entry(path).or_default()))).collect();
                let state = self.servers.get(&*cluster.name).cloned().map_or_else(OnceLock::new, OnceLock::from);
                Arc::new(ClusterState { files, state })
            });
            let mut variables = Arc::clone(&cluster.variables);
            listed
                .vars
                .iter()
                .for_each(|(name, value)| Arc::make_mut(&mut variables).set(Rank::Single, name, value.clone()));
            let app = App {
                recipe: listed.recipe.clone(),
                namespace: listed.namespace.clone(),
                variables,
                deployer: listed.deployer().cloned(),
                contents: Arc::clone(match &listed.followed {
                    Some(followed) => &followed.contents,
                    None => contents.entry(&listed.recipe).or_default(),
                }),
                ..App::default()
            };
            Some(RenderJob { cluster, listed, app, side: self, live: Arc::clone(live) })
        };
        names.iter().map(job).collect()
    }
}

pub fn name_of((cluster, app): (&FleetCluster, &FleetApp)) -> Name {
    (cluster.name.clone(), app.name.clone())
}

/// A release's name has a slash, and no other app's can.
pub fn is_release((_, app): &Name) -> bool {
    app.contains('/')
}

fn how_to_record(cluster: &FleetCluster) -> String {
    format!("make it with `prerender fleet record --context {}=CONTEXT`", cluster.name)
}

impl RenderJob<'_> {
    pub fn app_name(&self) -> &str {
        self.listed.shown_name()
    }

    /// The cluster that an Application goes to, if that is another.
    pub fn destination(&self) -> Option<&str> {
        self.listed.followed.as_ref()?.destination.as_deref()
    }

    /// What the Fleet says of the cluster's version and APIs.
    pub fn capabilities(&self) -> &Given {
        &self.cluster.capabilities
    }

    fn key(&self) -> Name {
        name_of((self.cluster, self.listed))
    }

    /// `CLUSTER/APP`
    pub fn name(&self) -> String {
        format!("{}/{}", self.cluster.name, self.app_name())
    }

    /// The options that the caller gives every render, with what the Fleet says of this one.
    pub fn options(&self) -> Options {
        let (common, is_here, deployer) = (&self.side.options, self.destination().is_none(), self.listed.deployer());
        let mut policy = common.policy.clone();
        // What Flux substitutes is no reference, so only Flux can fill it in.
        if policy.makes_external_secrets && self.app.recipe.build.kustomize.flux.is_some() {
            (policy.makes_external_secrets, policy.defers_secrets) = (false, true);
        }
        Options {
            policy,
            live: self.live.state.get_or_init(|| self.live_state()).clone().filter(|_| is_here),
            neighbours: is_here.then(|| self.side.exchange.neighbours_of(&self.key())),
            // Flux applies what kustomize gives, whatever its annotations say.
            drops_later_hooks: self.listed.hooks == Hooks::Install && self.app.recipe.build.kustomize.flux.is_none(),
            decryption: common.decryption.clone().filter(|_| deployer.is_none_or(Deployer::decrypts)),
            allows_empty: common.allows_empty || deployer.is_some(),
            ..common.clone()
        }
    }

    fn live_state(&self) -> Option<LiveState> {
        let parsed = self.live.files.iter().map(|(path, cell)| cell.get_or_init(|| Parsed::new(Files::read([path]))));
        let files: Vec<Documents> = parsed.cloned().map(Documents::Parsed).collect();
        let recording = self.cluster.recording.as_deref();
        // With its recording missing, all that a cluster's fixtures lack is unknown.
        (recording.is_some() || !files.is_empty())
            .then(|| LiveState::of_layers(None, files, recording, self.side.options.keys()))
    }

    pub fn run<T>(
        &self,
        options: &Options,
        mut diagnostics: Sink,
        work: impl FnOnce(&mut Stage) -> T,
    ) -> Outcome<'_, T> {
        diagnostics.extend(self.listed.followed.iter().flat_map(Followed::remarks));
        engine::run(&self.app, options, diagnostics, |stage| {
            self.inspect(stage);
            work(stage)
        })
    }

    fn inspect(&self, stage: &mut Stage) {
        if self.side.missing_recording(self.cluster).is_some() {
            // The path may be misspelt, and then the object is not new.
            let is_taken_as_new = |message: &Diagnostic| message.problem.code == Code::TakenAsNew;
            let unknown = stage.diagnostics.iter().any(is_taken_as_new);
            stage.diagnostics.retain(|message| !is_taken_as_new(message));
            stage
                .diagnostics
                .extend(unknown.then(|| problem!(UnrecordedRead, "nothing says which of this app's objects are live")));
        }
        if self.listed.is_release() {
            // Flux installs the chart itself, so what it makes up and which hooks it has are no news.
            stage
                .diagnostics
                .retain(|message| !matches!(message.problem.code, Code::VaryingOutput | Code::DroppedObject));
            return;
        }
        if self.listed.followed.is_some() {
            self.side.exchange.note_leads(&self.key(), stage);
        }
        if self.destination().is_none() {
            self.side.exchange.note(self.key(), stage);
        }
    }

    /// Adds a run's messages as this job's. Help that names a single render's flags is put in a fleet's terms.
    pub fn report(&self, found: Sink, diagnostics: &mut Sink) {
        let missing_recording = self.side.missing_recording(self.cluster);
        diagnostics.extend(found.into_iter().map(|mut diagnostic| {
            diagnostic.subject.renders = vec![self.name()];
            let help = match diagnostic.problem.code {
                Code::UnrecordedRead if let Some(file) = missing_recording => {
                    return diagnostic.help(format!("{} doesn't exist; {}", file.display(), how_to_record(self.cluster)));
                }
                Code::UnresolvedInApp if let Some(cycle) = self.side.exchange.cycle_on(&self.cluster.name) => {
                    return cycle.about(crate::diagnostics::Subject { renders: vec![self.cluster.name.clone()], ..Default::default() });
                }
                Code::UnresolvedInApp => "that app's own errors say why; if --only leaves it out, render it too",
                Code::NoLiveState => "give the cluster `fixtures` or a `recording`; an app's own fixtures count only if a variable of the cluster chooses them",
                Code::MissingVariable => "add it to the `vars` of the cluster or the app, or under `resolve.env` in the app's Render",
                Code::WithheldValue if diagnostic.problem.message.contains("chart") => {
                    "run `fleet record` again; if the value is still withheld, it may be secret, so pass it in the chart's values"
                }
                Code::SecretInFolder | Code::DeferredSecret if diagnostic.problem.message.contains("`lookup`") => {
                    "a fleet's charts get no secret value: give the chart the name of an existing Secret, or leave `lookup` off"
                }
                Code::SecretInFolder if self.listed.followed.is_some() && diagnostic.problem.message.contains("variable") => return diagnostic,
                Code::WithheldValue | Code::SecretInFolder | Code::UndeclaredStore if self.side.fleet.secrets == SecretHandling::Fail => {
                    "set `secrets: external` for an ExternalSecret, or `secrets: defer` to leave it for the Argo CD plugin"
                }
                Code::UnknownCapabilities | Code::BuildFailed if self.side.fleet.is_from_flags => return diagnostic,
                Code::UnknownCapabilities => CAPABILITIES_HELP,
                Code::BuildFailed if let Some(help) = &mut diagnostic.problem.help => {
                    *help = help.replace(crate::app::build::CAPABILITIES_HELP, CAPABILITIES_HELP);
                    return diagnostic;
                }
                Code::UnbuiltFolder => "make that folder the app's `path`, or waive `unbuilt-folder`",
                Code::AmbiguousFolder => "set the app's `sourceType` to `helm` or `kustomize`",
                Code::UnusedConfig => "put it in a Render in the app's own folder, or waive `unused-config`",
                _ => return diagnostic,
            };
            diagnostic.help(help)
        }));
    }
}

const CAPABILITIES_HELP: &str = "run `fleet record`, or give the cluster its `kubeVersion` and `apiVersions`; with \
                                 `apiVersions: []`, it has only the built-in APIs";
