//! Chooses a fleet's renders, and runs them on all cores.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::job::{self, RenderJob};
use super::plan::Fleet;
use crate::diagnostics::{Sink, problem};
use crate::engine::{Options, STACK_SIZE};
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
        if cluster.is_empty() || app.is_empty() || app.contains('/') {
            return Err("write CLUSTER or CLUSTER/APP");
        }
        Ok(Self { cluster: cluster.to_owned(), app: app.to_owned() })
    }
}

/// What the caller asks of any command on a fleet.
pub struct Batch<'b> {
    /// Empty chooses everything.
    pub only: &'b [Only],
    /// The options that every render starts from.
    pub options: Options,
    /// Is told how many renders are done, and how many there are.
    pub progress: &'b (dyn Fn(usize, usize) + Sync),
}

impl Batch<'_> {
    pub fn chooses(&self, cluster: &str, app: &str) -> bool {
        let fits = |only: &Only| glob_matches(&only.cluster, cluster) && glob_matches(&only.app, app);
        self.only.is_empty() || self.only.iter().any(fits)
    }

    /// Fails if an `--only` matches no app, or the fleets have none. `former` are the folders of earlier renders.
    pub fn require_apps(&self, fleets: &[&Fleet], former: &BTreeSet<String>, diagnostics: &mut Sink) {
        if diagnostics.has_errors() {
            return;
        }
        let mut clusters = fleets.iter().flat_map(|fleet| &fleet.clusters);
        for Only { cluster: cluster_name, app: app_name } in self.only {
            let mut named = clusters.clone().filter(|cluster| glob_matches(cluster_name, &cluster.name));
            let was_used = former.iter().any(|name| glob_matches(&format!("{cluster_name}/{app_name}"), name));
            if !was_used && !named.any(|cluster| cluster.apps.iter().any(|app| glob_matches(app_name, &app.name))) {
                diagnostics.push(problem!(InvalidOption, "--only {cluster_name}/{app_name} matches no app"));
            }
        }
        if !self.options.allows_empty && clusters.all(|cluster| cluster.apps.is_empty()) {
            let problem = problem!(NoObjects, "the fleet has no app on any cluster");
            diagnostics.push(problem.help("if that is meant, pass --allow-empty"));
        }
    }

    /// The chosen renders, cluster by cluster, which lets each cluster's state be freed early.
    pub fn jobs<'j>(&self, fleet: &'j Fleet, diagnostics: &mut Sink) -> Vec<RenderJob<'j>> {
        let clusters = fleet.clusters.iter().map(|cluster| (cluster, None));
        let mut jobs = job::jobs(fleet, clusters, |cluster, app| self.chooses(&cluster.name, &app.name));
        job::require_recordings(&mut jobs, diagnostics);
        jobs
    }

    /// Gives the results in the order of the jobs. What `work` reports joins `diagnostics` in that order too.
    pub fn run<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        diagnostics: &mut Sink,
        work: impl Fn(J, &mut Sink) -> T + Sync,
    ) -> Vec<T> {
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build();
        let pool = pool.map_err(|error| problem!(SystemFailure, "can't start a thread: {error}"));
        let Some(pool) = diagnostics.ok(pool) else { return Vec::new() };
        let total = jobs.len();
        let done = AtomicUsize::new(0);
        let run_one = |(number, job)| {
            let mut own = diagnostics.scratch();
            let result = work(job, &mut own);
            (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, total);
            (number, result, own)
        };
        // Threads take jobs from one queue. If each had its own clusters, all would start by waiting for the same build.
        let mut results: Vec<_> = pool.install(|| jobs.into_iter().enumerate().par_bridge().map(run_one).collect());
        results.sort_by_key(|(number, ..)| *number);
        let (results, found): (Vec<T>, Vec<Sink>) = results.into_iter().map(|(_, result, own)| (result, own)).unzip();
        diagnostics.extend(found.into_iter().flatten());
        results
    }
}
