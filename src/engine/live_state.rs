//! Live state that renders can share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::krm::{Diagnostic, Files, Input};
use crate::live::{Access, Backend, Cluster, Fixtures};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A cluster, or files that stand in for one.
///
/// Clones share one cache, across threads too, so each object is read once however many renders need it. An answer is
/// kept for good, a failure included: to see later changes, make a new one.
#[derive(Clone)]
pub struct LiveState(Arc<Shared>);

enum Shared {
    Cluster(Cluster),
    Fixtures { parsed: ParsedFixtures, faults: Vec<Diagnostic> },
}

self_cell::self_cell! {
    /// Fixtures, with the text that their trees borrow from.
    struct ParsedFixtures {
        owner: Files,
        #[covariant]
        dependent: Fixtures,
    }
}

impl LiveState {
    /// Reads manifests or recordings from files and folders. A fault in them fails each render that uses them.
    pub fn fixtures(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::of_files(Files::read(paths))
    }

    /// The cluster of a kubeconfig's context, or of its current one.
    ///
    /// It is not contacted until a render needs something from it. Each render has 30 seconds for its reads.
    pub fn cluster(kubeconfig: impl Into<PathBuf>, context: Option<&str>) -> Self {
        let (kubeconfig, context) = (Some(kubeconfig.into()), context.map(str::to_owned));
        Self::of_cluster(Cluster::new(
            Access { kubeconfig, context, timeout: DEFAULT_TIMEOUT, ..Access::default() },
            |_, _| {},
        ))
    }

    pub(crate) fn of_files(mut files: Files) -> Self {
        let mut faults = std::mem::take(&mut files.faults);
        let parsed =
            ParsedFixtures::new(files, |files| Fixtures::new(Input::read(&files.sources, &mut faults).1, &mut faults));
        Self(Arc::new(Shared::Fixtures { parsed, faults }))
    }

    pub(crate) fn of_cluster(cluster: Cluster) -> Self {
        Self(Arc::new(Shared::Cluster(cluster)))
    }

    /// With what went wrong in loading it.
    pub(super) fn backend(&self) -> (&dyn Backend, &[Diagnostic]) {
        match &*self.0 {
            Shared::Cluster(cluster) => (cluster, &[]),
            Shared::Fixtures { parsed, faults } => (parsed.borrow_dependent(), faults),
        }
    }

    pub(super) fn fixture_paths(&self) -> &[PathBuf] {
        match &*self.0 {
            Shared::Cluster(_) => &[],
            Shared::Fixtures { parsed, .. } => &parsed.borrow_owner().paths,
        }
    }
}
