//! `fleet diff`: what changes between two revisions, with the clusters on which each change is the same.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::batch::Batch;
use super::job::Job;
use super::plan::Fleet;
use crate::engine::{Options, Session};
use crate::hosts::Base;
use crate::krm::delta::Change;
use crate::krm::{Diagnostic, ObjectRef};
use crate::reports::diff::{self, Action, Verdict, revisions};

/// The changes to one object that some clusters share. The object's other changes are in other groups.
#[derive(Serialize)]
pub struct Group {
    pub app: String,
    pub clusters: Vec<String>,
    #[serde(flatten)]
    pub object: ObjectRef,
    pub action: Action,
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Changes {
    pub groups: Vec<Group>,
    /// An object counts once for each cluster.
    pub counts: BTreeMap<Action, usize>,
}

/// `old` is the fleet in `base`, if that has one.
pub fn between(
    old: Option<&Fleet>,
    new: &Fleet,
    base: &Base,
    batch: &Batch,
    options: &diff::Options,
    diagnostics: &mut Vec<Diagnostic>,
) -> Changes {
    batch.refuse_nothing(&Vec::from_iter(old.into_iter().chain([new])), &Default::default(), diagnostics);
    let mut of_base = Vec::new();
    let old_jobs = old.map(|old| batch.jobs(old, &mut of_base)).unwrap_or_default();
    diagnostics.extend(base.errors_among(of_base));
    let mut old_jobs: BTreeMap<String, Job> = old_jobs.into_iter().map(|job| (job.name(), job)).collect();
    let mut pairs: Vec<_> =
        batch.jobs(new, diagnostics).into_iter().map(|job| [old_jobs.remove(&job.name()), Some(job)]).collect();
    pairs.extend(old_jobs.into_values().map(|job| [Some(job), None]));

    let results = batch.run(pairs, diagnostics, |pair, messages| {
        let job = pair.iter().flatten().next()?;
        let mut verdicts = compare(&pair, base, batch, options, messages)?;
        let total = verdicts.len();
        verdicts.retain(|verdict| verdict.action != Action::Unchanged);
        verdicts.iter_mut().for_each(|verdict| (verdict.before, verdict.after) = (None, None));
        verdicts.shrink_to_fit();
        Some((job.cluster.name.clone(), job.app.name.clone(), total - verdicts.len(), verdicts))
    });
    let (mut changes, mut sightings) = (Changes::default(), BTreeMap::<_, Vec<_>>::new());
    for (cluster, app, unchanged, verdicts) in results.into_iter().flatten() {
        *changes.counts.entry(Action::Unchanged).or_default() += unchanged;
        for Verdict { object, action, changes: found, .. } in verdicts {
            *changes.counts.entry(action).or_default() += 1;
            sightings
                .entry((app.clone(), object, action))
                .or_default()
                .extend(found.into_iter().map(|change| (cluster.clone(), change)));
        }
    }
    for ((app, object, action), sightings) in sightings {
        let group = |(clusters, changes)| Group { app: app.clone(), clusters, object: object.clone(), action, changes };
        changes.groups.extend(by_clusters(sightings).into_iter().map(group));
    }
    changes
}

/// None if either side fails.
fn compare(
    pair: &[Option<Job>; 2],
    base: &Base,
    batch: &Batch,
    options: &diff::Options,
    messages: &mut Vec<Diagnostic>,
) -> Option<Vec<Verdict>> {
    let mut of_base = Vec::new();
    let old = pair[0].as_ref().and_then(|job| batch.options(job, &mut of_base));
    let new = pair[1].as_ref().and_then(|job| batch.options(job, messages));
    messages.extend(base.errors_among(of_base));
    if old.is_some() != pair[0].is_some() || new.is_some() != pair[1].is_some() {
        return None;
    }
    let mut sides = [old, new];
    // An app that was empty is no fault of this revision's.
    sides[0].iter_mut().for_each(|old| old.allows_empty = true);
    // Tracing the references takes time, and most apps haven't changed. Those that have are rendered again, to say why.
    loop {
        match render_both(&sides, options) {
            Pass::NeedsTracing => sides.iter_mut().flatten().for_each(|side| side.caller.explains = true),
            Pass::Done { verdicts, messages: [of_base, found] } => {
                pair[0].iter().for_each(|job| job.report(base.errors_among(of_base.clone()), messages));
                pair[1].iter().for_each(|job| job.report(found.clone(), messages));
                return verdicts;
            }
        }
    }
}

enum Pass {
    NeedsTracing,
    /// There are no verdicts if either side has failed.
    Done {
        verdicts: Option<Vec<Verdict>>,
        messages: [Vec<Diagnostic>; 2],
    },
}

fn render_both([old, new]: &[Option<Options>; 2], options: &diff::Options) -> Pass {
    let is_traced = old.iter().chain(new).all(|side| side.caller.explains);
    Session::run_if_given(old.as_ref(), |mut old| {
        Session::run_if_given(new.as_ref(), |mut new| {
            let stages = [old.as_ref().map(|old| &old.stage), new.as_ref().map(|new| &new.stage)];
            let has_failed = stages.iter().flatten().any(|stage| stage.has_failed());
            if !is_traced && !has_failed && revisions::may_differ(stages, options) {
                return Pass::NeedsTracing;
            }
            let configs = [
                old.as_ref().and_then(Session::config_for_second_run),
                new.as_ref().and_then(Session::config_for_second_run),
            ];
            let verdicts = (!has_failed).then(|| {
                revisions::compare(stages, options)
                    .into_iter()
                    .chain(revisions::compare_configs(stages, configs))
                    .collect()
            });
            let messages = [old.as_mut().map(Session::take_diagnostics), new.as_mut().map(Session::take_diagnostics)];
            Pass::Done { verdicts, messages: messages.map(Option::unwrap_or_default) }
        })
    })
}

/// Each distinct change once, among those that have the same clusters. The widest group comes first.
fn by_clusters(sightings: Vec<(String, Change)>) -> Vec<(Vec<String>, Vec<Change>)> {
    let (mut distinct, mut positions) = (Vec::<(Vec<String>, Change)>::new(), HashMap::new());
    for (cluster, change) in sightings {
        let at = *positions.entry(serde_json::json!(change).to_string()).or_insert(distinct.len());
        match distinct.get_mut(at) {
            Some((clusters, _)) => clusters.push(cluster),
            None => distinct.push((vec![cluster], change)),
        }
    }
    let mut groups: Vec<(Vec<String>, Vec<Change>)> = Vec::new();
    for (clusters, change) in distinct {
        match groups.iter_mut().find(|(others, _)| *others == clusters) {
            Some((_, changes)) => changes.push(change),
            None => groups.push((clusters, vec![change])),
        }
    }
    groups.sort_by_key(|(clusters, _)| std::cmp::Reverse(clusters.len()));
    groups
}
