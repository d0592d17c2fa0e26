//! Runs a fleet's renders on all cores.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::job::{self, Job};
use super::plan::Fleet;
use crate::engine::{Options, STACK_SIZE};
use crate::hosts::build::Permissions;
use crate::krm::Diagnostic;
use crate::krm::sops::{Decryption, Keys};
use crate::yaml::glob_matches;

/// `CLUSTER[/APP]`, with `*`.
#[derive(Clone)]
pub struct Only {
    cluster: String,
    app: String,
}

impl FromStr for Only {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (cluster, app) = text.split_once('/').unwrap_or((text, "*"));
        let is_valid = !cluster.is_empty() && !app.is_empty() && !app.contains('/');
        is_valid
            .then(|| Self { cluster: cluster.to_owned(), app: app.to_owned() })
            .ok_or("write CLUSTER or CLUSTER/APP")
    }
}

/// What the caller asks of any command on a fleet.
pub struct Batch<'b> {
    /// Empty chooses everything.
    pub only: &'b [Only],
    pub permissions: Permissions,
    pub decryption: Option<Arc<Decryption>>,
    pub allows_empty: bool,
    /// Is told how many renders are done, and how many there are.
    pub progress: &'b (dyn Fn(usize, usize) + Sync),
}

impl Batch<'_> {
    pub fn keys(&self) -> Option<&Keys> {
        self.decryption.as_ref().map(|decryption| &decryption.keys)
    }

    pub fn chooses(&self, cluster: &str, app: &str) -> bool {
        self.only.is_empty()
            || self.only.iter().any(|only| glob_matches(&only.cluster, cluster) && glob_matches(&only.app, app))
    }

    /// Says what is wrong if any `--only`, or the fleets themselves, give nothing to do. `former` are the folders of earlier renders.
    pub fn refuse_nothing(&self, fleets: &[&Fleet], former: &BTreeSet<String>, diagnostics: &mut Vec<Diagnostic>) {
        if diagnostics.iter().any(Diagnostic::is_error) {
            return;
        }
        let mut clusters = fleets.iter().flat_map(|fleet| &fleet.clusters);
        for Only { cluster: cluster_name, app: app_name } in self.only {
            let mut named = clusters.clone().filter(|cluster| glob_matches(cluster_name, &cluster.name));
            let was_used = former.iter().any(|name| glob_matches(&format!("{cluster_name}/{app_name}"), name));
            let is_used =
                was_used || named.any(|cluster| cluster.apps.iter().any(|app| glob_matches(app_name, &app.name)));
            diagnostics.extend(
                (!is_used).then(|| Diagnostic::error(format!("--only {cluster_name}/{app_name} matches no app"))),
            );
        }
        if !self.allows_empty && clusters.all(|cluster| cluster.apps.is_empty()) {
            diagnostics.push(
                Diagnostic::error("the fleet has no app on any cluster").help("if that is meant, pass --allow-empty"),
            );
        }
    }

    /// The chosen renders, cluster by cluster, which lets each cluster's state be freed early.
    pub fn jobs<'j>(&self, fleet: &'j Fleet, diagnostics: &mut Vec<Diagnostic>) -> Vec<Job<'j>> {
        let clusters = fleet.clusters.iter().map(|cluster| (cluster, None));
        let mut jobs = job::jobs(fleet, clusters, |cluster, app| self.chooses(&cluster.name, &app.name));
        job::require_recordings(&mut jobs, diagnostics);
        jobs
    }

    /// None if the app can't be built.
    pub fn options(&self, job: &Job, messages: &mut Vec<Diagnostic>) -> Option<Options> {
        Some(Options {
            allows_empty: self.allows_empty,
            ..job.options(&self.permissions, self.decryption.as_ref(), messages)?
        })
    }

    /// Gives the results in order. What `work` reports joins `diagnostics`, where a repeated message stands once.
    pub fn run<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        diagnostics: &mut Vec<Diagnostic>,
        work: impl Fn(J, &mut Vec<Diagnostic>) -> T + Sync,
    ) -> Vec<T> {
        let (total, done, queue) = (jobs.len(), AtomicUsize::new(0), Mutex::new(jobs.into_iter().enumerate()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let worker = || {
            let finish = |(number, job)| {
                let mut messages = Vec::new();
                let result = work(job, &mut messages);
                (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, total);
                (number, result, messages)
            };
            std::iter::from_fn(next).map(finish).collect::<Vec<_>>()
        };
        let helpers = std::thread::available_parallelism().map_or(1, usize::from).min(total).saturating_sub(1);
        let mut results = std::thread::scope(|scope| {
            let start = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, worker).ok();
            let threads: Vec<_> = (0..helpers).filter_map(start).collect();
            let joined = threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            worker().into_iter().chain(joined).collect::<Vec<_>>()
        });
        results.sort_by_key(|(number, ..)| *number);
        results.iter_mut().for_each(|(.., messages)| diagnostics.append(messages));
        merge(diagnostics);
        results.into_iter().map(|(_, result, _)| result).collect()
    }
}

/// Leaves one of each message, with all the renders that gave it.
pub fn merge(diagnostics: &mut Vec<Diagnostic>) {
    let (mut merged, mut positions) = (Vec::<Diagnostic>::new(), HashMap::new());
    for mut diagnostic in std::mem::take(diagnostics) {
        let at = *positions.entry((diagnostic.severity, diagnostic.identity())).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(first) => first.renders.append(&mut diagnostic.renders),
            None => merged.push(diagnostic),
        }
    }
    merged.iter_mut().for_each(|diagnostic| diagnostic.renders.dedup());
    *diagnostics = merged;
}
