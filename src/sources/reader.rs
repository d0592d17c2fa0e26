//! One render's way to live state. It applies the render's policy, and keeps its log.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::answer::Listing;
use super::backend::{Backend, KindList, Origin, Query, Read, Request, Unanswered};
use super::log::Log;
use super::neighbours::{Neighbours, Wanted};
use super::object::{Object, Whence};
use super::policy::Policy;
use super::stores::{Need, Stores};
use super::variables::Variables;
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::kinds::{Capabilities, Kind, KindName, Scope, is_stored_secret};
use crate::object::fields_read::FieldsRead;
use crate::object::{CLUSTER_SCOPE, Context, Item, Key, NamespaceSource, holds_ciphertext};
use crate::secrets::places::RenderedVersions;
use crate::secrets::sops::stand_in;
use crate::secrets::withheld::{holds_withheld, refuse_withheld};
use crate::secrets::{KnownSecrets, Masker, Secrecy};
use crate::yaml::{Path, Value};

pub struct Reader<'a> {
    pub(super) backend: &'a dyn Backend,
    pub(super) stores: &'a Stores,
    pub context: &'a Context<'a>,
    pub(super) policy: &'a Policy,
    pub secrets: KnownSecrets<'a>,
    pub(super) log: RefCell<Log>,
    /// A step was given a whole object in which a recording withholds values.
    pub(super) gave_withheld: Cell<bool>,
    pub(super) neighbours: Option<&'a Neighbours>,
    /// What is still to be fetched.
    pending: RefCell<BTreeSet<Request>>,
    pub(super) pending_secrets: RefCell<BTreeSet<(String, Need)>>,
    deadline: OnceCell<Instant>,
}

fn is_secret(kind: &Kind) -> bool {
    kind.name == "Secret" && kind.group.is_empty()
}

impl<'a> Reader<'a> {
    pub fn new(
        backend: &'a dyn Backend,
        stores: &'a Stores,
        context: &'a Context,
        policy: &'a Policy,
        secrecy: &'a Secrecy,
        input: &[Item],
        variables: &Variables,
    ) -> Self {
        Self {
            backend,
            stores,
            context,
            policy,
            secrets: KnownSecrets::new(secrecy, context, input, variables.iter().map(|(_, value)| value)),
            log: RefCell::default(),
            gave_withheld: Cell::new(false),
            neighbours: None,
            pending: RefCell::default(),
            pending_secrets: RefCell::default(),
            deadline: OnceCell::new(),
        }
    }

    /// `neighbours` is set in a fleet, even while it is empty, so that what is asked of it is noted.
    pub fn among(self, neighbours: Option<&'a Neighbours>) -> Self {
        Self { neighbours, ..self }
    }

    /// Goes on from the reads that were made for the app's builds.
    pub fn after(self, earlier: Log) -> Self {
        Self { log: earlier.into(), ..self }
    }

    pub fn into_log(self) -> Log {
        self.log.into_inner()
    }

    /// What was looked for among other apps' objects.
    pub fn wanted(&self) -> BTreeSet<Wanted> {
        self.log.borrow().wanted.clone()
    }

    /// The cluster's version and APIs, as far as live state knows them.
    pub fn capabilities(&self) -> Result<Capabilities, Problem> {
        self.settle(|| self.answer(self.backend.capabilities()))
    }

    /// Notes that a chart or a check asks for those, so that a recording has them.
    pub fn need_capabilities(&self) {
        self.log.borrow_mut().needs_capabilities = true;
    }

    /// The names of all namespaces. None if they aren't known, as when the account may not list them.
    pub fn namespaces(&self) -> Option<BTreeSet<String>> {
        self.settle(|| self.answer(self.backend.namespaces())).ok().flatten()
    }

    pub fn need_namespaces(&self) {
        self.log.borrow_mut().needs_namespaces = true;
    }

    pub fn origin(&self) -> Origin {
        self.backend.origin()
    }

    /// Whether a step has read a stand-in for a value that a recording withholds.
    pub fn gave_stand_ins(&self) -> bool {
        self.log.borrow().gave_stand_ins
    }

    pub fn note_stand_in(&self) {
        self.log.borrow_mut().gave_stand_ins = true;
    }

    /// The file of each fixture, with repeats.
    pub fn fixture_files(&self) -> impl Iterator<Item = &'a std::path::Path> {
        self.backend.contents().into_iter().flat_map(|(all, _)| all).filter_map(|item| item.source?.path.as_deref())
    }

    pub fn defers_secrets(&self) -> bool {
        self.policy.defers_secrets
    }

    /// Refuses a value that is still encrypted, or gives its stand-in. It is under `key` in what messages call `owner`.
    pub fn unsealed(
        &self,
        value: Value,
        key: &str,
        is_base64: bool,
        owner: impl FnOnce() -> String,
    ) -> Result<Value, Problem> {
        if !holds_ciphertext(&value) {
            Ok(value)
        } else if self.policy.fakes_secrets {
            Ok(stand_in(&value, key, is_base64))
        } else {
            Err(problem!(DecryptionFailed, "{} is encrypted with SOPS, and there is no key to read it", owner())
                .help("reading it takes both --decrypt and a key in SOPS_AGE_KEY_FILE; `live:` reads the cluster's value, and --fake-secrets gives a stand-in; under Argo CD, the operator can add --decrypt-project"))
        }
    }

    pub fn policy(&self) -> &Policy {
        self.policy
    }

    pub fn secrecy(&self) -> &Secrecy {
        self.secrets.secrecy
    }

    /// Each read so far, and whether the run fails if it is refused.
    pub fn reads(&self) -> BTreeMap<Read, bool> {
        self.log.borrow().reads.clone().into_iter().collect()
    }

    pub fn has_failures(&self) -> bool {
        self.log.borrow().has_failures
    }

    /// Runs `attempt` until all that it asks for has been fetched. Only the last attempt's result counts.
    ///
    /// What an attempt misses is fetched in one batch. Fixtures miss nothing, so offline it runs once.
    pub fn settle<T>(&self, mut attempt: impl FnMut() -> T) -> T {
        loop {
            let result = attempt();
            let (objects, secrets) = (self.pending.take(), self.pending_secrets.take());
            if objects.is_empty() && secrets.is_empty() {
                return result;
            }
            if !objects.is_empty() {
                self.backend.fetch(objects, &self.deadline);
            }
            if !secrets.is_empty() {
                self.stores.fetch(secrets, &self.deadline);
            }
        }
    }

    /// Knows every secret value that this render has met, in `items` or anywhere else.
    pub fn masker(&self, items: &[Item]) -> Masker {
        // Fixtures have their secret values gathered already.
        let live =
            if self.backend.contents().is_some() && self.stores.is_empty() { Vec::new() } else { self.objects_read() };
        self.secrets.masker(items, &live, self.backend.secret_values(self.secrecy()))
    }

    /// Notes which live fields stand where `rendered` has secrets. True if one of them was read as if it were not secret.
    pub fn learn_secret_places(&self, rendered: &[Item]) -> bool {
        let log = self.log.borrow();
        let shown = |live: &Item| log.fields_read.get(&live.reference()).into_iter().flat_map(|read| &read.shown);
        let mut read = self.objects_read();
        read.retain(|live| !live.is_secret() && shown(live).next().is_some());
        let twins = RenderedVersions::new(self.context, rendered, &read);
        let mut was_misread = false;
        for live in read {
            let Some(twin) = twins.of(live).filter(|twin| twin.root.holds_sensitive()) else { continue };
            let taken: Vec<_> = shown(live).flat_map(|path| path.find(&live.root)).collect();
            for place in self.secrets.learn_places(live, twin) {
                was_misread |= taken.iter().any(|at| at.starts_with(&place) || place.starts_with(at));
            }
        }
        was_misread
    }

    /// Reports each rendered object into which a step has copied a value that a recording withholds.
    pub fn refuse_withheld_copies(&self, rendered: &[Item], diagnostics: &mut Sink) {
        for item in rendered.iter().filter(|item| self.gave_withheld.get() && holds_withheld(&item.root)) {
            let refusal = refuse_withheld(&item.root, || item.reference().to_string()).err();
            diagnostics.extend(refusal.map(|problem| item.diagnose(&[], problem)));
        }
    }

    /// What this render's reads gave. A shared backend may hold more.
    pub(super) fn objects_read(&self) -> Vec<&'a Item<'a>> {
        let log = self.log.borrow();
        let found = |read: &Read| {
            read.stored().map_or_else(|| self.backend.objects(read).ok(), |address| self.stored_as_read(address))
        };
        log.sorted_reads().into_keys().filter_map(found).flatten().collect()
    }

    pub(super) fn note(&self, live: &Item, write: impl FnOnce(&mut FieldsRead)) {
        write(self.log.borrow_mut().fields_read.entry(live.reference()).or_default());
    }

    fn answer<T>(&self, answer: Result<T, Unanswered>) -> Result<T, Problem> {
        answer.map_err(|unanswered| match unanswered {
            Unanswered::NotFetched(request) => {
                self.pending.borrow_mut().insert(*request);
                problem!(Pending, "live state is still being read")
            }
            Unanswered::Failed(problem) => {
                self.log.borrow_mut().has_failures |=
                    self.origin() == Origin::Cluster && problem.code != Code::ReadRefused;
                problem
            }
        })
    }

    /// None if the kind isn't served, and so has no objects.
    pub(super) fn kind(&self, name: &KindName) -> Result<Option<Kind>, Problem> {
        if let Some(kind) = name.built_in() {
            return Ok(Some(kind));
        }
        let Some(mut kind) = self.answer(self.backend.kind(name))? else { return Ok(None) };
        // Fixtures may lack a definition that the input has. Under `--allow` the input isn't trusted to widen a read.
        if kind.scope == Scope::Unknown && self.policy.grants.is_none() {
            let mut defined = self.context.catalog.kinds().iter().filter(|known| known.scope == Scope::Cluster);
            if defined.any(|known| known.group == kind.group && known.name == kind.name) {
                kind.scope = Scope::Cluster;
            }
        }
        if name.version.is_none() {
            self.log.borrow_mut().preferred_kinds.insert(kind.clone());
        }
        Ok(Some(kind))
    }

    pub fn authored_kinds(&self) -> Result<KindList, Problem> {
        self.answer(self.backend.authored_kinds())
    }

    /// Asks even about a built-in kind, which `kind` takes to be served in any version.
    pub(super) fn is_served(&self, name: &KindName) -> Result<bool, Problem> {
        Ok(self.answer(self.backend.kind(name))?.is_some())
    }

    /// Checks a read against the policy, and gives the namespace that it is really in.
    pub(super) fn admit<'n>(&self, kind: &Kind, namespace: &'n str, name: Option<&str>) -> Result<&'n str, Problem> {
        if self.policy.withholds_secrets() && is_secret(kind) {
            let (flag, name) = (self.policy.withholding_flag(), name.unwrap_or("*"));
            return Err(problem!(DeferredSecret, "{flag} reads no Secret, and this needs {namespace}/secret/{name}"));
        }
        self.admit_even_if_secret(kind, namespace, name)
    }

    fn admit_even_if_secret<'n>(
        &self,
        kind: &Kind,
        namespace: &'n str,
        name: Option<&str>,
    ) -> Result<&'n str, Problem> {
        if is_stored_secret(&kind.group, &kind.name) {
            return Err(problem!(MalformedReference, "a secret in a store is read as STORE:PATH"));
        }
        let namespace = if kind.scope == Scope::Cluster { CLUSTER_SCOPE } else { namespace };
        let address = || format!("{namespace}/{}/{}", kind.name.to_lowercase(), name.unwrap_or("*"));
        // Fixtures without a definition can't say that a kind is cluster-scoped, other than by naming no namespace.
        let may_be_cluster_scoped = || {
            let all = self.backend.contents().map_or(&[][..], |(all, _)| all);
            let mut objects = all.iter().filter(|item| item.is(&kind.group, &kind.name));
            kind.scope == Scope::Unknown
                && objects.clone().next().is_some()
                && objects.all(|item| item.namespace().is_none())
        };
        let is_allowed = self.policy.allows(kind, namespace, name)
            || (self.policy.allows(kind, CLUSTER_SCOPE, name) && may_be_cluster_scoped());
        if !is_allowed {
            return Err(self.policy.refusal(&address()));
        }
        if self.policy.is_for_hydrator && is_secret(kind) {
            return Err(problem!(HydratedSecret, "the source hydrator gets no Secret, and this needs {}", address()));
        }
        if namespace == CLUSTER_SCOPE && kind.scope == Scope::Namespaced {
            let kind = &kind.name;
            return Err(problem!(
                MalformedReference,
                "a {kind} has a namespace, so it can't be read from `{namespace}`"
            ));
        }
        Ok(if namespace == CLUSTER_SCOPE { "" } else { namespace })
    }

    /// Where a host hides the namespace, only fixtures that name none can answer: they are the same in any.
    fn refuse_hidden_namespace(&self, Read { kind, namespace, query }: &Read) -> Result<(), Problem> {
        if kind.scope == Scope::Cluster
            || !namespace.is_empty()
            || self.context.namespace_source != NamespaceSource::Hidden
        {
            return Ok(());
        }
        let depends_on_it = match (self.origin(), self.backend.contents(), query) {
            (Origin::Nothing, ..) => false,
            (_, Some((all, index)), Query::Name(name)) if self.backend.coverage().is_none() => {
                index.namesakes(kind, name).iter().any(|&at| all[at].namespace().is_some())
            }
            _ => true,
        };
        let wanted = Key::of_kind(kind, "", query.name().unwrap_or("*"));
        let problem =
            problem!(UnknownDestination, "{wanted} is in the release's namespace, and Helm doesn't say which that is")
                .help("pass --post-renderer-args=--namespace=NAME, or set the config's `namespace`");
        if depends_on_it { Err(problem) } else { Ok(()) }
    }

    /// With no namespace given, an object that only exists in another is more likely to be meant than to be absent.
    fn doubt_assumed_namespace(&self, Read { kind, namespace, query }: &Read) -> Option<Problem> {
        let is_assumed =
            self.context.namespace_source == NamespaceSource::Assumed && *namespace == self.context.namespace;
        let ((all, index), name) = (self.backend.contents().filter(|_| is_assumed)?, query.name()?);
        let mut others = index.namesakes(kind, name).iter().filter_map(|&at| all[at].namespace());
        let other = others.find(|other| self.policy.allows(kind, other, Some(name)))?;
        let wanted = Key::of_kind(kind, namespace, name);
        all.iter().all(|item| item.namespace() != Some(namespace)).then(|| {
            problem!(
                UnknownDestination,
                "no namespace was given, and {wanted} doesn't exist, though one in `{other}` does"
            )
            .help(format!("pass -n {other} or -n {namespace}, or set the config's `namespace`"))
        })
    }

    /// `is_required` says whether the run fails if this read is refused.
    pub(super) fn read(&self, kind: &KindName, namespace: &str, query: Query, is_required: bool) -> Listing<'_> {
        let failed = |problem| Listing { found: Vec::new(), gap: Some(problem) };
        self.try_to_read(kind, namespace, query, is_required).unwrap_or_else(failed)
    }

    fn try_to_read(
        &self,
        name: &KindName,
        namespace: &str,
        query: Query,
        is_required: bool,
    ) -> Result<Listing<'_>, Problem> {
        let coverage = self.backend.coverage();
        let Some(kind) = self.kind(name)? else {
            // A kind that isn't served has no objects, but only those who may read there are told so.
            let admit = |namespace| self.admit(&name.guess(), namespace, query.name());
            admit(namespace).or_else(|problem| admit(CLUSTER_SCOPE).map_err(|_| problem))?;
            let gap = coverage.and_then(|coverage| coverage.gap_in_kinds(name));
            self.log.borrow_mut().absent_kinds.extend(gap.is_none().then(|| name.clone()));
            return Ok(Listing { found: Vec::new(), gap });
        };
        self.read_served(kind, namespace, query, is_required)
    }

    pub(super) fn read_served(
        &self,
        kind: Kind,
        namespace: &str,
        query: Query,
        is_required: bool,
    ) -> Result<Listing<'_>, Problem> {
        self.admit(&kind, namespace, query.name())?;
        self.read_even_if_secret(kind, namespace, query, is_required)
    }

    pub(super) fn read_even_if_secret(
        &self,
        kind: Kind,
        namespace: &str,
        query: Query,
        is_required: bool,
    ) -> Result<Listing<'_>, Problem> {
        let coverage = self.backend.coverage();
        let read =
            Read { namespace: self.admit_even_if_secret(&kind, namespace, query.name())?.to_owned(), kind, query };
        self.refuse_hidden_namespace(&read)?;
        *self.log.borrow_mut().reads.entry(read.clone()).or_default() |= is_required;
        let mut found = self.answer(self.backend.objects(&read))?;
        // A read at cluster scope has no namespace either, and must not pass for a list across all of them.
        found.retain(|item| namespace != CLUSTER_SCOPE || !read.is_across_namespaces() || item.namespace().is_none());
        if let Query::Labels(labels) = &read.query {
            // A replay has to find the objects by the same labels.
            let paths = || labels.keys().map(|key| Path::of_keys(&["metadata", "labels", key]));
            found.iter().for_each(|live| self.note(live, |usage| usage.shown.extend(paths())));
        }
        let may_lack_some = found.is_empty() || read.query.name().is_none();
        let gap = || coverage.map_or_else(|| self.doubt_assumed_namespace(&read), |known| known.gap_in_objects(&read));
        Ok(Listing {
            gap: may_lack_some.then(gap).flatten(),
            found: found.into_iter().map(|item| Object { item, whence: Whence::Live, reader: self }).collect(),
        })
    }
}
