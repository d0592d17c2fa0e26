//! Live state that renders can share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::diagnostics::Sink;
use crate::object::files::Files;
use crate::object::{Documents, Item, Source};
use crate::secrets::sops::{self, Keys};
use crate::sources::{Access, Backend, Cluster, Fixtures, Layered, replayed};
use crate::system::paths::real_path;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A cluster, or files that stand in for one.
///
/// Clones share one cache, across threads too, so each object is read once however many renders need it. An answer is
/// kept for good, a failure included: to see later changes, make a new one.
#[derive(Clone)]
pub struct LiveState(Arc<Shared>);

struct Shared {
    loaded: Loaded,
    fixture_paths: Vec<PathBuf>,
    faults: Sink,
}

type AnyBackend<'a> = Box<dyn Backend + Send + 'a>;

self_cell::self_cell! {
    /// A backend, with the text that its trees borrow from.
    struct Loaded {
        owner: Vec<Documents>,
        #[covariant]
        dependent: AnyBackend,
    }
}

impl LiveState {
    /// Reads manifests or recordings from files and folders. A fault in them fails each render that uses them.
    pub fn fixtures(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::of_files(Files::read(paths), None)
    }

    /// The cluster of a kubeconfig's context, or of its current one.
    ///
    /// It is not contacted until a render needs something from it. Each render has 30 seconds for its reads.
    pub fn cluster(kubeconfig: impl Into<PathBuf>, context: Option<&str>) -> Self {
        let (kubeconfig, context) = (Some(kubeconfig.into()), context.map(str::to_owned));
        let access = Access { kubeconfig, context, timeout: DEFAULT_TIMEOUT, ..Access::default() };
        Self::of_cluster(Cluster::new(access, |_, _| {}))
    }

    pub(crate) fn of_files(files: Files, keys: Option<&Keys>) -> Self {
        Self::of_layers(None, vec![Documents::Text(files)], None, keys)
    }

    /// Every read fails, and the config's fixtures are not used.
    pub(crate) fn none() -> Self {
        let loaded = Loaded::new(Vec::new(), |_| -> AnyBackend { Box::new(crate::sources::NoBackend) });
        Self(Arc::new(Shared { loaded, fixture_paths: Vec::new(), faults: Sink::default() }))
    }

    pub(crate) fn of_cluster(cluster: Cluster) -> Self {
        Self::of_layers(Some(cluster), Vec::new(), None, None)
    }

    /// The cluster answers first, or else the recording if that is among the files. The other files have the rest.
    pub(crate) fn of_layers(
        cluster: Option<Cluster>,
        files: Vec<Documents>,
        recording: Option<&Path>,
        keys: Option<&Keys>,
    ) -> Self {
        let fixture_paths = files.iter().flat_map(|documents| documents.files().paths.clone()).collect();
        let mut faults = Sink::default();
        let recording = recording.map(real_path);
        let loaded = Loaded::new(files, |files| -> AnyBackend {
            let is_recording =
                |source: &&Source| recording.is_some() && source.path.as_deref().map(real_path) == recording;
            let recordings: Vec<&Source> =
                files.iter().flat_map(|documents| &documents.files().sources).filter(is_recording).collect();
            let is_recorded =
                |item: &Item| recordings.iter().any(|source| item.source.is_some_and(|own| std::ptr::eq(own, *source)));
            let (recorded, mut fixtures): (Vec<Item>, Vec<Item>) =
                files.iter().flat_map(|documents| documents.parse(&mut faults).1).partition(is_recorded);
            sops::open_fixtures(&mut fixtures, keys, &mut faults);
            match cluster {
                Some(cluster) if files.is_empty() => Box::new(cluster),
                Some(cluster) => Box::new(Layered { cluster, fixtures: Fixtures::new(fixtures, &mut faults) }),

                None => {
                    let all = Fixtures::new(replayed(recorded, fixtures, &mut faults), &mut faults);
                    Box::new(if recording.is_some() { all.beside_recording() } else { all })
                }
            }
        });
        Self(Arc::new(Shared { loaded, fixture_paths, faults }))
    }

    /// Reports what went wrong in loading it.
    pub(super) fn backend(&self, diagnostics: &mut Sink) -> &dyn Backend {
        diagnostics.extend(self.0.faults.clone());
        &**self.0.loaded.borrow_dependent()
    }

    pub(super) fn fixture_paths(&self) -> &[PathBuf] {
        &self.0.fixture_paths
    }
}
