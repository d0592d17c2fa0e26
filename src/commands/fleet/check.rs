//! `fleet check`: each cluster's objects against that cluster's own definitions, versions and namespaces.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::batch::Batch;
use super::job::{RenderJob, Side};
use super::plan::Fleet;
use crate::commands::check::{self, Provisions, Summary};
use crate::diagnostics::{Diagnostic, Problem, Sink};

/// The name of the cluster that a render's objects go to. An Application may send them to one that has no recording.
fn destination(job: &RenderJob) -> (String, Option<String>) {
    (job.cluster.name.clone(), job.destination().map(str::to_owned))
}

pub fn check(fleet: &Fleet, batch: &Batch, diagnostics: &mut Sink) {
    let side = batch.open(fleet, batch.options.clone(), diagnostics);
    batch.require_apps(&[&side], &Default::default(), diagnostics);
    let provisions = provisions(&side, batch, diagnostics);
    let mut found = diagnostics.scratch();
    let summaries = batch.run(&side, &batch.names(&[&side]), &mut found, |job, found| {
        // After a failed render, the values that are missing would only give more errors.
        let outcome =
            job.run(&job.options(), found.scratch(), |stage| match stage.is_incomplete || stage.has_failed() {
                true => Summary { apps: 1, ..Summary::default() },
                false => check::check(stage, job.capabilities(), provisions.get(&destination(job))),
            });
        job.report(outcome.diagnostics, found);
        outcome.report
    });
    let found = found.finish();
    let errors = found.iter().filter(|message| message.is_error());
    let failing =
        errors.flat_map(|error| error.subject.renders.iter().map(|render| (error.problem.clone(), render.clone())));
    let failing = HashSet::from_iter(failing);
    diagnostics.extend(found.into_iter().map(|message| with_its_clusters(message, &failing, &side, batch)));
    let mut all = Summary::default();
    summaries.into_iter().for_each(|summary| all.add(summary));
    diagnostics.push(all.note("run `fleet record`, which keeps the definitions of the kinds that the apps have"));
}

/// Renders all apps of the chosen clusters, since one may bring a definition or a namespace for another.
fn provisions(side: &Side, batch: &Batch, diagnostics: &Sink) -> HashMap<(String, Option<String>), Provisions> {
    let names = Vec::from_iter(side.names().filter(|(cluster, _)| batch.chooses_cluster(cluster)));
    let of_apps = batch.run(side, &names, &mut diagnostics.scratch(), |job, unseen| {
        let outcome = job.run(&job.options(), unseen.scratch(), |stage| {
            let mut provisions = stage.plan(|sources, _| Provisions::of(sources));
            provisions.is_incomplete = stage.is_incomplete;
            provisions
        });
        (destination(job), outcome.report)
    });
    let mut all = HashMap::<_, Provisions>::new();
    of_apps.into_iter().for_each(|(cluster, provisions)| all.entry(cluster).or_default().add(provisions));
    all
}

/// Says so if the apps that an error is about go to other clusters too, where they don't have it.
///
/// `failing` pairs each error with each `CLUSTER/APP` that has it. Two overlays may give one fault different places.
fn with_its_clusters(
    mut message: Diagnostic,
    failing: &HashSet<(Problem, String)>,
    side: &Side,
    batch: &Batch,
) -> Diagnostic {
    let renders = message.subject.renders.iter().filter_map(|render| render.split_once('/'));
    let (clusters, apps): (BTreeSet<_>, BTreeSet<_>) = renders.unzip();
    let is_elsewhere = || {
        let mut renders = side.apps().map(|(cluster, app)| (&*cluster.name, app.shown_name()));
        let is_spared = |cluster, app| !failing.contains(&(message.problem.clone(), format!("{cluster}/{app}")));
        renders.any(|(cluster, app)| apps.contains(app) && batch.chooses(cluster, app) && is_spared(cluster, app))
    };
    if message.is_error() && is_elsewhere() {
        let clusters = Vec::from_iter(clusters).join(", ");
        message.problem.message = format!("this fails on {clusters} only: {}", message.problem.message);
    }
    message
}
