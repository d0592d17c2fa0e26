//! What a cluster, fixtures and a recording have in common.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::recording::Coverage;
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Capabilities, Kind, KindName, STORED_SECRET, Scope};
use crate::object::{Index, Item, Key, LabelSelector};
use crate::secrets::{Secrecy, SecretValues};
use crate::yaml::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Neither cluster nor fixtures were given.
    Nothing,
    Fixtures,
    Cluster,
}

/// A `get` or a `list`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Read {
    pub kind: Kind,
    /// Empty for a cluster-scoped kind.
    pub namespace: String,
    pub query: Query,
}

impl Read {
    /// `STORE:PATH`, if this reads from a store.
    pub fn stored(&self) -> Option<&str> {
        self.query.name().filter(|_| self.kind == STORED_SECRET)
    }

    /// Whether this lists a namespaced kind with no namespace, as a chart's `lookup` can.
    pub fn is_across_namespaces(&self) -> bool {
        self.namespace.is_empty() && self.kind.scope != Scope::Cluster && self.query.name().is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Query {
    Name(String),
    Labels(LabelSelector),
}

impl Query {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// Something to ask a server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Request {
    /// The kinds in one version of a group, in one group, or in all.
    Kinds {
        group: Option<String>,
        version: Option<String>,
    },
    Objects(Read),
    /// The version of Kubernetes.
    Version,
}

#[derive(Default)]
pub struct KindList {
    pub kinds: Vec<Kind>,
    /// The API groups whose discovery failed, so that `kinds` may be incomplete.
    pub silent_groups: Vec<String>,
}

impl KindList {
    /// Keeps the first version of each kind.
    pub fn preferred<'k>(kinds: impl Iterator<Item = &'k Kind>, silent_groups: Vec<String>) -> Self {
        let mut seen = BTreeSet::new();
        Self { kinds: kinds.filter(|kind| seen.insert((&kind.group, &kind.name))).cloned().collect(), silent_groups }
    }
}

pub enum Unanswered {
    /// The backend will know once it has been told to fetch this.
    NotFetched(Box<Request>),
    Failed(Problem),
}

impl From<Problem> for Unanswered {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

/// A source of live objects. It knows no policy, so renders with different ones can share it. An answer never changes.
pub trait Backend: Sync {
    fn origin(&self) -> Origin;

    /// Where kubectl would put an object that names no namespace, if the cluster's context or a recording says.
    fn context_namespace(&self) -> Option<&str> {
        None
    }

    /// The custom kind of that name. None if it isn't served.
    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered>;

    /// In the order of their names.
    fn objects(&self, read: &Read) -> Result<Vec<&Item<'_>>, Unanswered>;

    /// Those of `objects` that a recording of this backend holds.
    fn recorded_objects(&self, read: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        self.objects(read)
    }

    /// Set if this is a recording, of which what isn't there may be unknown. To other backends that is absent.
    fn coverage(&self) -> Option<&Coverage> {
        None
    }

    /// Why `path` may lead to less in this backend's `object` than it does in the cluster.
    fn gap_in_object(&self, _object: &Item, _path: &Path) -> Option<Problem> {
        None
    }

    /// The kinds whose objects can be listed and created, each in its preferred version.
    fn authored_kinds(&self) -> Result<KindList, Unanswered> {
        let problem = problem!(NoLiveState, "there is neither a cluster nor fixtures to read");
        Err(problem.help("pass --context NAME, or --cluster for the current one").into())
    }

    /// The cluster's version and APIs, as far as they are known.
    fn capabilities(&self) -> Result<Capabilities, Unanswered> {
        Ok(Capabilities::default())
    }

    /// The names of all namespaces, if they are known.
    fn namespaces(&self) -> Result<Option<BTreeSet<String>>, Unanswered> {
        let Some(kind) = KindName::exact("v1", "Namespace").built_in().filter(|_| self.origin() == Origin::Cluster)
        else {
            return Ok(None);
        };
        let read = Read { kind, namespace: String::new(), query: Query::Labels(LabelSelector::default()) };
        Ok(Some(self.recorded_objects(&read)?.into_iter().map(|item| item.name().to_owned()).collect()))
    }

    /// The only call that does I/O. `deadline` is the render's, and its first fetch sets it.
    fn fetch(&self, _requests: BTreeSet<Request>, _deadline: &OnceCell<Instant>) {}

    /// The secret values of the objects that are at hand, whether or not a render reads them.
    fn secret_values(&self, _secrecy: &Secrecy) -> Option<Arc<SecretValues>> {
        None
    }

    /// Every object, if they are all at hand without asking a server.
    fn contents(&self) -> Option<(&[Item<'_>], &Index)> {
        None
    }
}

/// The backend of a run that was given none.
pub struct NoBackend;

impl Backend for NoBackend {
    fn origin(&self) -> Origin {
        Origin::Nothing
    }

    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered> {
        Ok(Some(name.guess()))
    }

    fn objects(&self, Read { kind, namespace, query }: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let wanted = Key::of_kind(kind, namespace, query.name().unwrap_or("*"));
        let problem = problem!(NoLiveState, "{wanted} has to come from a cluster or fixtures, and neither was given");
        Err(problem.help("pass --context NAME, --cluster for the current one, or --fixtures PATH").into())
    }
}
