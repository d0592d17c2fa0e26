//! One render of a fleet. Renders share each build and each parsed file, which is freed once the last has used it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::plan::{Fleet, FleetApp, FleetCluster};
use crate::app::App;
use crate::diagnostics::{Code, Sink, problem};
use crate::engine::{LiveState, NamespaceFallback, Options};
use crate::object::{Documents, Files, Parsed};
use crate::output::deployment::Hooks;
use crate::sources;
use crate::system::paths::real_path;

/// One app for one cluster.
pub struct RenderJob<'j> {
    pub cluster: &'j FleetCluster,
    pub app_name: &'j str,
    pub app: App,
    hooks: Hooks,
    fleet: &'j Fleet,
    live: Arc<ClusterState>,
}

/// The live state that the renders for one cluster share. The first that needs it makes it.
struct ClusterState {
    files: Vec<(PathBuf, Arc<OnceLock<Parsed>>)>,
    /// The real cluster, until it is moved into `state`.
    server: Mutex<Option<sources::Cluster>>,
    state: OnceLock<Option<LiveState>>,
}

/// The chosen renders. A cluster that comes with a server is read from there, and not from its recording.
pub fn jobs<'j>(
    fleet: &'j Fleet,
    clusters: impl Iterator<Item = (&'j FleetCluster, Option<sources::Cluster>)>,
    is_chosen: impl Fn(&FleetCluster, &FleetApp) -> bool,
) -> Vec<RenderJob<'j>> {
    let mut contents = HashMap::new();
    let mut parsed = HashMap::new();
    let mut jobs = Vec::new();
    for (cluster, server) in clusters {
        let is_fixture = |file: &Path| cluster.fixtures.iter().any(|path| real_path(file).starts_with(real_path(path)));
        let recording = cluster.recording.iter().filter(|file| server.is_none() && file.exists() && !is_fixture(file));
        let paths = cluster.fixtures.iter().chain(recording);
        let files = paths.map(|path| (path.clone(), Arc::clone(parsed.entry(path).or_default()))).collect();
        let live = Arc::new(ClusterState { files, server: Mutex::new(server), state: OnceLock::new() });
        for listed in cluster.apps.iter().filter(|app| is_chosen(cluster, app)) {
            let app = App {
                recipe: listed.recipe.clone(),
                namespace: listed.namespace.clone(),
                variables: Arc::clone(&cluster.variables),
                contents: Arc::clone(contents.entry(&listed.recipe).or_default()),
            };
            jobs.push(RenderJob {
                cluster,
                app_name: &listed.name,
                app,
                hooks: listed.hooks,
                fleet,
                live: Arc::clone(&live),
            });
        }
    }
    jobs
}

impl RenderJob<'_> {
    /// `CLUSTER/APP`
    pub fn name(&self) -> String {
        format!("{}/{}", self.cluster.name, self.app_name)
    }

    /// The options that the caller gives every render, with what the Fleet says of this one.
    pub fn options(&self, common: &Options) -> Options {
        let mut options = common.clone();
        options.live = self.live.state.get_or_init(|| self.live_state(common)).clone();
        options.policy.defers_secrets = self.fleet.defers_secrets;
        options.is_in_fleet = true;
        options.namespace_fallback = NamespaceFallback::Default;
        options.drops_later_hooks = self.hooks == Hooks::Install;
        options
    }

    fn live_state(&self, common: &Options) -> Option<LiveState> {
        let server = self.live.server.lock().unwrap_or_else(PoisonError::into_inner).take();
        let parsed = self.live.files.iter().map(|(path, cell)| cell.get_or_init(|| Parsed::new(Files::read([path]))));
        let files: Vec<Documents> = parsed.cloned().map(Documents::Parsed).collect();
        let recording = self.cluster.recording.as_deref();
        (server.is_some() || !files.is_empty()).then(|| LiveState::of_layers(server, files, recording, common.keys()))
    }

    /// Adds a run's messages as this job's. Help that names a single render's flags is put in a fleet's terms.
    pub fn report(&self, found: Sink, diagnostics: &mut Sink) {
        diagnostics.extend(found.into_iter().map(|mut diagnostic| {
            diagnostic.subject.renders = vec![self.name()];
            let help = match diagnostic.problem.code {
                Code::NoLiveState => "give the cluster `fixtures` or a `recording`; an app's own fixtures count only if a variable of the cluster chooses them",
                Code::MissingVariable => "add it to the cluster's `vars`, or under `resolve.env` in the app's Render",
                Code::WithheldValue | Code::SecretInFolder => {
                    "set `secrets: defer`, to leave it for the Argo CD plugin"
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

/// Without its recording, nothing is known of a cluster. So its jobs go, unless it has fixtures that may answer every read.
pub fn require_recordings(jobs: &mut Vec<RenderJob>, diagnostics: &mut Sink) {
    let mut unusable = Vec::new();
    for cluster in jobs.chunk_by(|left, right| left.cluster.name == right.cluster.name).map(|jobs| jobs[0].cluster) {
        let Some(missing) = cluster.recording.as_ref().filter(|file| !file.exists()) else { continue };
        let problem = problem!(MissingRecording, "the recording {} doesn't exist", missing.display())
            .help(format!("make it with `prerender fleet record --context {}=CONTEXT`", cluster.name));
        if cluster.fixtures.is_empty() {
            unusable.push(&cluster.name);
            diagnostics.push(problem.recoded(Code::InvalidRecording));
        } else {
            diagnostics.push(problem);
        }
    }
    jobs.retain(|job| !unusable.contains(&&job.cluster.name));
}
