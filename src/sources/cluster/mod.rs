//! Reads a cluster: only `get` and `list`, and each thing once however many renders ask for it.

mod api;
mod connect;
mod credentials;
mod discovery;
mod kubeconfig;
mod objects;
mod proxy;
mod redirect;
mod transport;
mod worker;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use elsa::sync::FrozenMap;
use worker::{Answer, OnProgress, Worker};

use super::backend::{Backend, KindList, Origin, Read, Request, Unanswered};
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Capabilities, Kind, KindName};
use crate::object::Item;

pub use connect::Access;
// Vault's client needs these too.
pub(super) use {
    api::encode,
    kubeconfig::system_authorities,
    proxy::choose as choose_proxy,
    redirect::location,
    transport::{is_about_certificate, root_cause},
};

/// A cluster that is not contacted until something is needed from it, and the cache of what it has said.
pub struct Cluster {
    access: Access,
    context_namespace: OnceLock<Option<String>>,
    progress: Box<OnProgress>,
    answers: FrozenMap<Request, Box<Result<Answer, Problem>>>,
    /// Locked for the whole of a fetch, so that a second render waits for an object and doesn't ask for it again.
    worker: Mutex<Option<Worker>>,
}

impl Cluster {
    pub fn new(access: Access, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self {
            access,
            context_namespace: OnceLock::new(),
            progress: Box::new(progress),
            answers: FrozenMap::new(),
            worker: Mutex::default(),
        }
    }

    fn answer(&self, request: Request) -> Result<&Answer, Unanswered> {
        let answer = self.answers.get(&request).ok_or_else(|| Unanswered::NotFetched(Box::new(request)))?;
        answer.as_ref().map_err(|problem| problem.clone().into())
    }
}

impl Backend for Cluster {
    fn origin(&self) -> Origin {
        Origin::Cluster
    }

    fn context_namespace(&self) -> Option<&str> {
        self.context_namespace.get_or_init(|| self.access.context_namespace()).as_deref()
    }

    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered> {
        let request = Request::Kinds { group: name.group.clone(), version: name.version.clone() };
        let Answer::Kinds(served) = self.answer(request)? else { return Ok(None) };
        match (name.choose(served.kinds.iter().map(|served| &served.kind))?, served.silent_groups.first()) {
            (None, Some(group)) => {
                let cause = format!("the API {group} is not answering");
                let message = problem!(ReadFailed, "can't tell whether the cluster has the kind `{name}`: {cause}");
                Err(message.help("write the kind with its group, as in `bucket.example.com`").into())
            }
            (chosen, _) => Ok(chosen.cloned()),
        }
    }

    fn objects(&self, read: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        Ok(match self.answer(Request::Objects(read.clone()))? {
            Answer::Objects(objects) => objects.iter().collect(),
            _ => Vec::new(),
        })
    }

    fn authored_kinds(&self) -> Result<KindList, Unanswered> {
        let (mut kinds, mut silent_groups) = (Vec::new(), Vec::new());
        for group in [Some(String::new()), None] {
            if let Answer::Kinds(served) = self.answer(Request::Kinds { group, version: None })? {
                kinds.extend(served.kinds.iter().filter(|served| served.is_authored).map(|served| &served.kind));
                silent_groups.extend_from_slice(&served.silent_groups);
            }
        }
        Ok(KindList::preferred(kinds.into_iter(), silent_groups))
    }

    fn capabilities(&self) -> Result<Capabilities, Unanswered> {
        // A server that doesn't describe itself leaves them unknown, which fails only a render that asks for them.
        let Answer::Version(version @ Some(_)) = self.answer(Request::Version)? else {
            return Ok(Capabilities::default());
        };
        let mut capabilities = Capabilities { is_complete: true, version: version.clone(), ..Capabilities::default() };
        for group in [Some(String::new()), None] {
            if let Answer::Kinds(served) = self.answer(Request::Kinds { group, version: None })? {
                capabilities.apis.extend(&served.apis);
            }
        }
        Ok(capabilities)
    }

    fn fetch(&self, mut requests: BTreeSet<Request>, deadline: &OnceCell<Instant>) {
        let mut worker = self.worker.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = *deadline.get_or_init(|| Instant::now() + self.access.timeout);
        requests.retain(|request| self.answers.get(request).is_none());
        let worker = worker.get_or_insert_with(|| Worker::start(self.access.clone(), deadline));
        for (request, answer) in worker.ask(requests, deadline, &self.progress) {
            self.answers.insert(request, Box::new(answer));
        }
    }
}
