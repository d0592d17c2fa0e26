//! `fleet diff`: what changes between two revisions, with the clusters on which each change is the same.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::batch::Batch;
use super::job::RenderJob;
use super::masking;
use super::plan::Fleet;
use super::unseen::{self, Sight, Unseen};
use crate::app::Base;
use crate::commands::diff::{self, Action, Verdict, revisions};
use crate::diagnostics::{ObjectRef, Sink, problem};
use crate::engine::Options;
use crate::object::delta::Change;
use crate::secrets::Masker;
use crate::steps::Stage;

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
    /// Each `CLUSTER/APP` that fails in the base, and the Fleet's file if that has faults there.
    pub broken_in_base: Vec<String>,
    pub unseen: Vec<Unseen>,
}

/// What has come of one app on one cluster.
struct AppChanges {
    cluster: String,
    app: String,
    unchanged: usize,
    verdicts: Vec<Verdict>,
    is_broken_in_base: bool,
    sight: Sight,
}

/// `base` is a Git revision or another checkout. None if it can't be opened.
pub fn since(
    base: &str,
    new: &Fleet,
    batch: &Batch,
    options: &diff::DiffOptions,
    diagnostics: &mut Sink,
) -> Option<Changes> {
    // A Kustomization may well deploy the rendered folder.
    let skipped = Some(&*new.out).filter(|_| new.clusters.iter().all(|cluster| cluster.root.is_none()));
    let base = &Arc::new(diagnostics.ok(Base::open(base, &new.file, skipped))?);
    let file = diagnostics.ok(base.input(&new.file))?;
    let mut of_base = diagnostics.scratch();
    let mut old = None;
    if file.exists() {
        old = new.in_base(&file, batch.options.keys(), base, &mut of_base);
    } else {
        let file = new.file.display();
        diagnostics.push(problem!(AbsentFromBase, "{} has no {file}, so every object counts as new", base.name()));
    }
    let mut changes = Changes::default();
    changes.broken_in_base.extend(of_base.has_errors().then(|| new.file.display().to_string()));
    diagnostics.extend(base.excuse(of_base));
    // An app that was empty is no fault of this revision's.
    let mut for_base = Options { allows_empty: true, ..batch.options.clone() };
    for_base.loader.base = Some(Arc::clone(base));
    let new = batch.open(new, batch.options.clone(), diagnostics);
    // A loop in the base must not keep the change that ends it from passing.
    let old = old.as_ref().map(|old| batch.open(old, for_base, &mut diagnostics.scratch()));
    let sides = Vec::from_iter([&new].into_iter().chain(&old));
    batch.require_apps(&sides, &Default::default(), diagnostics);
    let names = batch.names(&sides);
    new.warn_of_missing_recordings(&names, diagnostics);

    let results = batch.run_sides([old.as_ref(), Some(&new)], &names, diagnostics, |pair, messages| {
        let job = pair.iter().flatten().next()?;
        let ((mut verdicts, masker), is_broken_in_base, sight) = compare(pair, base, options, messages)?;
        let total = verdicts.len();
        verdicts.retain(|verdict| verdict.action != Action::Unchanged);
        // The report needs only the changes, and whole objects for all clusters would take much memory.
        verdicts.iter_mut().for_each(|verdict| (verdict.before, verdict.after) = (None, None));
        verdicts.shrink_to_fit();
        if job.listed.followed.is_some() {
            verdicts.iter_mut().flat_map(|verdict| &mut verdict.changes).for_each(unseen::explain_stand_ins);
        }
        let (cluster, app, unchanged) = (job.cluster.name.clone(), job.app_name().to_owned(), total - verdicts.len());
        Some((
            AppChanges { cluster: cluster.clone(), app, unchanged, verdicts, is_broken_in_base, sight },
            (cluster, masker),
        ))
    });
    let (results, maskers): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
    let maskers = masking::by_cluster(maskers.into_iter().filter(|_| !options.reveals_secrets));
    let may_hide_apps = |found: &&AppChanges| found.sight.may_hide_apps(&found.verdicts);
    let with_new_gaps =
        HashSet::<_>::from_iter(results.iter().filter(may_hide_apps).map(|found| found.cluster.clone()));
    let mut by_object = BTreeMap::<_, Vec<_>>::new();
    for AppChanges { cluster, app, unchanged, mut verdicts, is_broken_in_base, mut sight } in results {
        if with_new_gaps.contains(&cluster) && sight.doubt_removal() {
            verdicts.clear();
        }
        unseen::add(&mut changes.unseen, sight, &cluster, &app);
        let name = format!("{cluster}/{app}");
        if is_broken_in_base && !changes.broken_in_base.contains(&name) {
            changes.broken_in_base.push(name);
        }
        *changes.counts.entry(Action::Unchanged).or_default() += unchanged;
        for Verdict { object, action, changes: mut found, .. } in verdicts {
            if let Some(masker) = maskers.get(&cluster) {
                let values = found.iter_mut().flat_map(|change| change.before.iter_mut().chain(&mut change.after));
                values.for_each(|value| masking::hide(value, masker));
            }
            *changes.counts.entry(action).or_default() += 1;
            let of_object = by_object.entry((app.clone(), object, action)).or_default();
            of_object.extend(found.into_iter().map(|change| (cluster.clone(), change)));
        }
    }
    for ((app, object, action), found) in by_object {
        let group = |(clusters, changes)| Group { app: app.clone(), clusters, object: object.clone(), action, changes };
        changes.groups.extend(by_clusters(found).into_iter().map(group));
    }
    base.finish(!changes.broken_in_base.is_empty(), diagnostics);
    Some(changes)
}

/// The verdicts on one app, and the secrets that either of its revisions knows.
type Compared = (Vec<Verdict>, Masker);

/// Renders one app for one cluster in both revisions, and compares them. None if this revision's render fails.
///
/// Also says whether the base's render fails. The app then counts as new.
fn compare(
    [old, new]: &[Option<RenderJob>; 2],
    base: &Base,
    options: &diff::DiffOptions,
    diagnostics: &mut Sink,
) -> Option<(Compared, bool, Sight)> {
    let attempt = |old: Option<&RenderJob>, traces: bool| {
        run_if_given(old, traces, diagnostics, |old| {
            run_if_given(new.as_ref(), traces, diagnostics, |new| {
                (verdicts([old, new], traces, options), unseen::changed_secrets([old, new]))
            })
        })
    };
    // Tracing the references takes time, and most apps haven't changed. Those that have are rendered again, to say why.
    let (mut outcome, of_old) = attempt(old.as_ref(), false);
    // A fault in the cluster's variables has been reported with the Fleet, and lets no step run.
    let is_broken = of_old.has_errors() || old.as_ref().is_some_and(|job| job.app.variables.is_incomplete);
    if !outcome.1.has_errors() && (is_broken || outcome.0.0.is_none()) {
        outcome = attempt(old.as_ref().filter(|_| !is_broken), true).0;
    }
    let ((verdicts, changed_secrets), of_new) = outcome;
    let sight = Sight::of([old.as_ref().map(|job| (job, &of_old)), new.as_ref().map(|job| (job, &of_new))]);
    if let Some(job) = old.as_ref().filter(|_| !of_new.has_errors()) {
        let mut of_job = Sink::default();
        job.report(of_old, &mut of_job);
        diagnostics.extend(base.excuse(of_job));
    }
    if let Some(job) = new {
        job.report(of_new, diagnostics);
    }
    Some((verdicts?, is_broken, sight.with(changed_secrets)))
}

/// Gives what `work` does, and the render's messages.
fn run_if_given<T>(
    job: Option<&RenderJob>,
    traces: bool,
    like: &Sink,
    work: impl FnOnce(Option<&Stage>) -> T,
) -> (T, Sink) {
    let Some(job) = job else { return (work(None), like.scratch()) };
    let outcome = job.run(&Options { traces, ..job.options() }, like.scratch(), |stage| work(Some(stage)));
    (outcome.report, outcome.diagnostics)
}

/// None if a side has failed, or the sides may differ and haven't been traced.
fn verdicts<'v>(
    stages: [Option<&'v Stage<'v, 'v>>; 2],
    are_traced: bool,
    options: &diff::DiffOptions,
) -> Option<Compared> {
    let has_failed = stages.iter().flatten().any(|stage| stage.has_failed());
    // Its messages say why a side is missing, and the report lists those.
    if !has_failed && stages.iter().flatten().any(|stage| stage.is_incomplete) {
        return Some((Vec::new(), revisions::masker(stages)));
    }
    if has_failed || (!are_traced && revisions::may_differ(stages, options)) {
        return None;
    }
    let verdicts = revisions::compare(stages, options).into_iter().chain(revisions::compare_configs(stages));
    Some((verdicts.collect(), revisions::masker(stages)))
}

/// Groups one object's changes by the clusters that have them. The group with the most clusters comes first.
fn by_clusters(found: Vec<(String, Change)>) -> Vec<(Vec<String>, Vec<Change>)> {
    let mut distinct: Vec<(Vec<String>, Change)> = Vec::new();
    let mut positions = HashMap::new();
    for (cluster, change) in found {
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
