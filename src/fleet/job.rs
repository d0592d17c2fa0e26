//! One render of a fleet. Renders share each build and each parsed file, which is freed once the last has used it.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::plan::{App, Cluster, Fleet, Recipe};
use crate::engine::{Build, LiveState, Options};
use crate::hosts::build::{Permissions, local};
use crate::krm::files::real_path;
use crate::krm::sops::{Decryption, Keys};
use crate::krm::{Cause, Diagnostic, Documents, FileCache, Files, ObjectRef, Parsed};
use crate::live;

pub const DEFER_HELP: &str = "set `secrets: defer`, to leave it for the Argo CD plugin";

/// One app for one cluster.
pub struct Job<'j> {
    pub cluster: &'j Cluster,
    pub app: &'j App,
    shared: Arc<ClusterShare>,
    input: Arc<OnceLock<Result<Input, Vec<Diagnostic>>>>,
}

/// What the renders for one cluster share.
struct ClusterShare {
    defers_secrets: bool,
    files: Vec<(PathBuf, Arc<OnceLock<Parsed>>)>,
    /// The real cluster, until the first render takes it.
    server: Mutex<Option<live::Cluster>>,
    live: OnceLock<Option<LiveState>>,
    cache: Arc<FileCache>,
    /// The app that has rendered each object.
    owners: Mutex<HashMap<ObjectRef, String>>,
}

struct Input {
    documents: Parsed,
    config: Option<Parsed>,
    build: Option<Arc<dyn Build>>,
}

fn share<K: Hash + Eq, T>(known: &mut HashMap<K, Arc<OnceLock<T>>>, key: K) -> Arc<OnceLock<T>> {
    Arc::clone(known.entry(key).or_default())
}

/// A cluster that comes with a server is read from there, and not from its recording.
pub fn jobs<'j>(
    fleet: &'j Fleet,
    clusters: impl Iterator<Item = (&'j Cluster, Option<live::Cluster>)>,
    is_chosen: impl Fn(&Cluster, &App) -> bool,
) -> Vec<Job<'j>> {
    let (mut inputs, mut files, cache) = (HashMap::<&Recipe, _>::new(), HashMap::new(), Arc::<FileCache>::default());
    let mut jobs = Vec::new();
    for (cluster, server) in clusters {
        let is_elsewhere = |recording: &&PathBuf| {
            !cluster.fixtures.iter().any(|path| real_path(recording).starts_with(real_path(path)))
        };
        let recording = cluster.recording.iter().filter(|file| server.is_none() && file.exists()).filter(is_elsewhere);
        let shared = Arc::new(ClusterShare {
            defers_secrets: fleet.defers_secrets,
            files: cluster
                .fixtures
                .iter()
                .chain(recording)
                .map(|path| (path.clone(), share(&mut files, path)))
                .collect(),
            server: Mutex::new(server),
            live: OnceLock::new(),
            owners: Mutex::default(),
            cache: Arc::clone(&cache),
        });
        for app in cluster.apps.iter().filter(|app| is_chosen(cluster, app)) {
            jobs.push(Job { cluster, app, shared: Arc::clone(&shared), input: share(&mut inputs, &app.recipe) });
        }
    }
    jobs
}

impl Job<'_> {
    /// `CLUSTER/APP`
    pub fn name(&self) -> String {
        format!("{}/{}", self.cluster.name, self.app.name)
    }

    /// Builds the app, unless another job has. None if it can't be rendered.
    pub fn options(
        &self,
        permissions: &Permissions,
        decryption: Option<&Arc<Decryption>>,
        messages: &mut Vec<Diagnostic>,
    ) -> Option<Options> {
        let input = self.input.get_or_init(|| Input::load(&self.app.recipe, permissions));
        let Input { documents, config, build } =
            input.as_ref().map_err(|faults| self.report(faults.clone(), messages)).ok()?;
        let mut options = Options {
            input: Documents::Parsed(documents.clone()),
            config: config.clone().map(Documents::Parsed),
            builds: Vec::from_iter(build.clone()),
            live: self
                .shared
                .live
                .get_or_init(|| self.shared.live_state(self.cluster, decryption.map(|decryption| &decryption.keys)))
                .clone(),
            namespace: self.app.namespace.clone(),
            decryption: decryption.cloned(),
            var_files: self.cluster.var_files.clone(),
            cache: Some(Arc::clone(&self.shared.cache)),
            ..Options::default()
        };
        options.caller.variables.clone_from(&self.cluster.variables);
        options.policy.defers_secrets = self.shared.defers_secrets;
        Some(options)
    }

    /// Warns of each object that another app also renders for this cluster: the two would undo each other's applies.
    pub fn warn_of_shared_objects(&self, objects: impl Iterator<Item = ObjectRef>) -> Vec<Diagnostic> {
        let mut owners = self.shared.owners.lock().unwrap_or_else(PoisonError::into_inner);
        let rival = |object: ObjectRef| {
            let Some(other) = owners.get(&object).filter(|other| **other != self.app.name) else {
                owners.insert(object, self.app.name.clone());
                return None;
            };
            let (first, second) = (other.min(&self.app.name), other.max(&self.app.name));
            let mut warning = Diagnostic::warning(format!("the apps {first} and {second} both have {object}"));
            warning.renders.push(self.cluster.name.clone());
            Some(warning)
        };
        objects.filter_map(rival).collect()
    }

    /// Adds a session's diagnostics as this job's. Help that names a single render's flags is put in a fleet's terms.
    pub fn report(&self, diagnostics: Vec<Diagnostic>, messages: &mut Vec<Diagnostic>) {
        messages.extend(diagnostics.into_iter().map(|mut diagnostic| {
            diagnostic.renders = vec![self.name()];
            match diagnostic.problem.cause {
                Cause::NoLiveState => diagnostic.help("give the cluster `fixtures` or a `recording`"),
                Cause::NoVariable => {
                    diagnostic.help("add it to the cluster's `vars`, or under `resolve.env` in the app's Render")
                }
                Cause::Withheld => diagnostic.help(DEFER_HELP),
                _ => diagnostic,
            }
        }));
    }
}

impl ClusterShare {
    fn live_state(&self, cluster: &Cluster, keys: Option<&Keys>) -> Option<LiveState> {
        let server = self.server.lock().unwrap_or_else(PoisonError::into_inner).take();
        let parsed =
            self.files.iter().map(|(path, cell)| cell.get_or_init(|| Parsed::new(Files::read([path]))).clone());
        let files: Vec<Documents> = parsed.map(Documents::Parsed).collect();
        (server.is_some() || !files.is_empty())
            .then(|| LiveState::of_layers(server, files, cluster.recording.as_deref(), keys))
    }
}

impl Input {
    fn load(Recipe { path, release }: &Recipe, permissions: &Permissions) -> Result<Self, Vec<Diagnostic>> {
        let (mut files, mut config, mut build) = (Files::default(), None, None);
        if local::is_buildable(path) {
            let Some(built) = local::load(path, release, permissions, &mut files.faults) else {
                return Err(files.faults);
            };
            files.add_files(path, Vec::new());
            files.add(Ok(built.source));
            (config, build) = (built.config, Some(built.build));
        } else {
            files.add_path(path);
            local::warn_of_unbuilt(&mut files, "make that folder the app's `path`");
        }
        Ok(Self { documents: Parsed::new(files), config: config.map(|file| Parsed::new(Files::read([file]))), build })
    }
}

/// Without its recording, a cluster would seem to be empty.
pub fn require_recordings(jobs: &mut Vec<Job>, diagnostics: &mut Vec<Diagnostic>) {
    let mut unusable = Vec::new();
    for cluster in jobs.chunk_by(|left, right| left.cluster.name == right.cluster.name).map(|jobs| jobs[0].cluster) {
        let Some(missing) = cluster.recording.as_ref().filter(|file| !file.exists()) else { continue };
        let message = format!("the recording {} doesn't exist", missing.display());
        let diagnostic =
            if cluster.fixtures.is_empty() { Diagnostic::error(message) } else { Diagnostic::warning(message) };
        unusable.extend(diagnostic.is_error().then_some(&cluster.name));
        diagnostics
            .push(diagnostic.help(format!("make it with `prerender fleet record --context {}=CONTEXT`", cluster.name)));
    }
    jobs.retain(|job| !unusable.contains(&&job.cluster.name));
}
