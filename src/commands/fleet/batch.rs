//! Chooses a fleet's renders, and runs them on all cores.

use std::collections::{BTreeSet, HashSet};
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::entry::FleetApp;
use super::follow::follow;
use super::job::{Name, RenderJob, Side, name_of};
use super::plan::{Fleet, FleetCluster};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::engine::{Options, STACK_SIZE};
use crate::object::files::files_at;
use crate::yaml::glob_matches;

/// How often apps are rendered again for each other, besides once for each app.
const MOST_ROUNDS: usize = 16;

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

    pub fn chooses_cluster(&self, cluster: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| glob_matches(&only.cluster, cluster))
    }

    /// One revision of a fleet, with the apps that its chosen clusters lead to.
    pub fn open<'f>(&self, fleet: &'f Fleet, options: Options, diagnostics: &mut Sink) -> Side<'f> {
        let mut side = Side::new(fleet, options);
        follow(&mut side, self, |cluster| self.chooses_cluster(cluster), diagnostics);
        side
    }

    /// Fails if an `--only` matches no app, or the fleets have none. `former` are the folders of earlier renders.
    pub fn require_apps(&self, sides: &[&Side], former: &BTreeSet<String>, diagnostics: &mut Sink) {
        if diagnostics.has_errors() {
            return;
        }
        let apps = || sides.iter().flat_map(|side| side.apps());
        for Only { cluster: cluster_name, app: app_name } in self.only {
            let mut named = apps().filter(|(cluster, _)| glob_matches(cluster_name, &cluster.name));
            let was_used = former.iter().any(|name| glob_matches(&format!("{cluster_name}/{app_name}"), name));
            if !was_used && !named.any(|(_, app)| glob_matches(app_name, &app.name)) {
                let help = if apps().any(|(_, app)| glob_matches(cluster_name, &app.name)) {
                    format!("a cluster comes first; for that app on all of them, write --only '*/{cluster_name}'")
                } else {
                    let names =
                        BTreeSet::from_iter(apps().map(|(cluster, app)| format!("{}/{}", cluster.name, app.name)));
                    format!("the fleet has {}", Vec::from_iter(names).join(", "))
                };
                diagnostics.push(problem!(InvalidOption, "--only {cluster_name}/{app_name} matches no app").help(help));
            }
        }
        if !self.options.allows_empty && apps().next().is_none() {
            let problem = problem!(NoObjects, "the fleet has no app on any cluster");
            diagnostics.push(problem.help("if that is meant, pass --allow-empty"));
        }
    }

    /// The chosen renders of these revisions, each once.
    ///
    /// A followed app that fails may hide a chosen one, so it is among them too.
    pub fn names(&self, sides: &[&Side]) -> Vec<Name> {
        let apps = || sides.iter().flat_map(|side| side.apps());
        let is_chosen = |(cluster, app): (&FleetCluster, &FleetApp)| self.chooses(&cluster.name, app.shown_name());
        let ancestors = apps()
            .filter(|found| is_chosen(*found))
            .flat_map(|(cluster, app)| app.ancestors().iter().map(|name| (&cluster.name, name)));
        let (ancestors, finds_none) = (HashSet::<_>::from_iter(ancestors), !apps().any(is_chosen));
        let may_hide_one = |found @ (cluster, app): (&FleetCluster, &FleetApp)| {
            (finds_none || ancestors.contains(&(&cluster.name, &app.name)))
                && sides.iter().any(|side| side.exchange.has_failed(&name_of(found)))
        };
        let mut seen = HashSet::new();
        let names = apps().filter(|found| is_chosen(*found) || may_hide_one(*found)).map(name_of);
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    /// For a command with one revision.
    pub fn run<T: Send>(
        &self,
        side: &Side,
        names: &[Name],
        diagnostics: &mut Sink,
        work: impl Fn(&RenderJob, &mut Sink) -> T + Sync,
    ) -> Vec<T> {
        side.warn_of_missing_recordings(names, diagnostics);
        let results = self.run_sides([Some(side)], names, diagnostics, |[job], own| Some(work(job.as_ref()?, own)));
        results.into_iter().flatten().collect()
    }

    /// Calls `work` for each name, with that app's job in each revision. It is called again for an app that reads
    /// another's objects, and only its last call counts.
    ///
    /// Gives the results in the order of the names. What `work` reports joins `diagnostics` in that order too.
    pub fn run_sides<const N: usize, T: Send>(
        &self,
        sides: [Option<&Side>; N],
        names: &[Name],
        diagnostics: &mut Sink,
        work: impl Fn(&[Option<RenderJob>; N], &mut Sink) -> T + Sync,
    ) -> Vec<T> {
        let pass = |names: &[Name], diagnostics: &mut Sink| {
            let mut jobs = sides.map(|side| side.map(|side| side.jobs(names)).unwrap_or_default().into_iter());
            let jobs = names.iter().map(|_| jobs.each_mut().map(|jobs| jobs.next().flatten())).collect();
            self.in_parallel(jobs, diagnostics, |jobs, own| work(&jobs, own))
        };
        let mut results = pass(names, diagnostics);
        let mut readers = BTreeSet::new();
        for side in sides.iter().flatten() {
            readers.extend(self.settle(side, names, diagnostics));
        }
        let (positions, again): (Vec<usize>, Vec<Name>) =
            names.iter().cloned().enumerate().filter(|(_, name)| readers.contains(name)).unzip();
        for (position, result) in positions.into_iter().zip(pass(&again, diagnostics)) {
            results.get_mut(position).into_iter().zip([result]).for_each(|(first, last)| *first = last);
        }
        let (results, mut found): (Vec<T>, Vec<Sink>) = results.into_iter().unzip();
        if let Some(latest) = sides.iter().flatten().next_back() {
            names.iter().zip(&mut found).for_each(|(name, found)| blame_unbuilt_apps(latest, name, found));
        }
        diagnostics.extend(found.into_iter().flatten());
        results
    }

    /// Renders apps for the sake of the others. Gives each one's messages, which nobody is shown.
    pub fn render_silently(&self, side: &Side, names: &[Name], diagnostics: &mut Sink) -> Vec<Sink> {
        let jobs = side.jobs(names).into_iter().flatten().collect();
        let render = |job: RenderJob, own: &mut Sink| job.run(&job.options(), own.scratch(), |_| ()).diagnostics;
        self.in_parallel(jobs, diagnostics, render).into_iter().map(|(found, _)| found).collect()
    }

    /// Renders the apps that read each other's objects until none changes. Those of `chosen` have had their first render.
    ///
    /// Gives those whose first render has not seen what they read.
    fn settle(&self, side: &Side, chosen: &[Name], diagnostics: &mut Sink) -> BTreeSet<Name> {
        let (clusters, chosen) = (side.exchange.clusters_with_wishes(), BTreeSet::from_iter(chosen));
        let is_new = |name: &Name| clusters.contains(&name.0) && !chosen.contains(name) && !side.exchange.knows(name);
        let others = Vec::from_iter(side.names().filter(is_new));
        let causes = self.render_silently(side, &others, diagnostics);
        let mut readers = BTreeSet::new();
        // Each link in a chain of references takes a round.
        let mut rounds_left = MOST_ROUNDS + side.names().count();
        loop {
            match side.exchange.deal() {
                stale if stale.is_empty() => break,
                stale if rounds_left == 0 => {
                    side.exchange.give_up_on(&stale);
                    diagnostics.extend(stale.iter().filter_map(|(cluster, _)| side.exchange.cycle_on(cluster)));
                    break;
                }
                stale => {
                    self.render_silently(side, &stale, diagnostics);
                    readers.extend(stale.into_iter().filter(|name| !side.exchange.neighbours_of(name).0.is_empty()));
                }
            }
            rounds_left -= 1;
        }
        // A fault of the base must not keep the change that mends it from passing.
        if side.options.loader.base.is_none() {
            diagnostics
                .extend(others.iter().zip(causes).filter_map(|(name, found)| refuse_lost_object(side, name, &found)));
        }
        readers
    }

    /// Gives the results in the order of the jobs, each with what `work` has reported.
    fn in_parallel<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        diagnostics: &mut Sink,
        work: impl Fn(J, &mut Sink) -> T + Sync,
    ) -> Vec<(T, Sink)> {
        if jobs.is_empty() {
            return Vec::new();
        }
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
        results.into_iter().map(|(_, result, own)| (result, own)).collect()
    }
}

/// An object that seems to be missing may be one of an app that has failed. Then a new recording would be the wrong cure.
fn blame_unbuilt_apps(side: &Side, (cluster, reader): &Name, found: &mut Sink) {
    let is_missing = |message: &&mut Diagnostic| {
        matches!(message.problem.code, Code::UnrecordedRead | Code::MissingObject | Code::NoLiveState)
    };
    for Diagnostic { problem, .. } in found.iter_mut().filter(is_missing) {
        if let Some(app) = side.exchange.incomplete(cluster).iter().find(|app| *app != reader) {
            problem.help = Some(format!("the app {app} can't be built, and may have this; mend that first"));
        }
    }
}

/// An app that `--only` leaves out may fail, unless its folder shows that it has an object which a chosen app reads.
fn refuse_lost_object(side: &Side, name @ (cluster, app): &Name, found: &Sink) -> Option<Problem> {
    let cause = &found.iter().find(|message| message.is_error())?.problem.message;
    let folder = side.fleet.out.join(cluster).join(app);
    let files = if folder.is_dir() { files_at(&folder, &mut Sink::default()) } else { Vec::new() };
    let has_file = |object: &str| files.iter().any(|file| file.to_string_lossy().ends_with(&format!("-{object}.yaml")));
    let object = side.exchange.lost_by(name, has_file)?;
    let problem = problem!(UnknownNeighbour, "`{object}` may come from {cluster}/{app}, which fails: {cause}");
    Some(problem.help("mend that app; to read the recording's object, waive `unknown-neighbour`"))
}
