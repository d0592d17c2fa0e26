//! `fleet diff`: what changes between two revisions.

use std::collections::HashSet;
use std::sync::Arc;

use super::batch::Batch;
use super::job::RenderJob;
use super::masking;
use super::plan::Fleet;
use super::unseen::{self, Sight};
use crate::app::Base;
use crate::commands::diff::{self, Action, Verdict, revisions};
use crate::commands::report::{Clusters, Compared, Comparison};
use crate::diagnostics::{Sink, problem};
use crate::engine::Options;
use crate::secrets::Masker;
use crate::steps::Stage;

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
) -> Option<Comparison> {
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
    let mut clusters = Vec::new();
    for cluster in new.clusters.iter().chain(old.iter().flat_map(|old| &old.clusters)) {
        if clusters.iter().all(|(name, _)| *name != cluster.name) {
            clusters.push((cluster.name.clone(), cluster.labels.clone()));
        }
    }
    let mut changes = Comparison { clusters: Clusters(clusters), ..Comparison::default() };
    changes.absent_from_base = (!file.exists()).then(|| new.file.display().to_string());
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
    for AppChanges { cluster, app, unchanged, mut verdicts, is_broken_in_base, mut sight } in results {
        if with_new_gaps.contains(&cluster) && sight.doubt_removal() {
            verdicts.clear();
        }
        unseen::add(&mut changes.unseen, sight, &cluster, &app);
        let name = format!("{cluster}/{app}");
        if is_broken_in_base && !changes.broken_in_base.contains(&name) {
            changes.broken_in_base.push(name);
        }
        if let Some(masker) = maskers.get(&cluster) {
            let found = verdicts.iter_mut().flat_map(|verdict| &mut verdict.changes);
            found
                .flat_map(|change| change.before.iter_mut().chain(&mut change.after))
                .for_each(|value| masking::hide(value, masker));
        }
        changes.renders.push(Compared { cluster, app, verdicts, unchanged });
    }
    // An app's changes come together, each in the order of its clusters.
    changes.renders.sort_by(|left, right| left.app.cmp(&right.app));
    base.finish(!changes.broken_in_base.is_empty(), diagnostics);
    Some(changes)
}

/// The verdicts on one app, and the secrets that either of its revisions knows.
type Judged = (Vec<Verdict>, Masker);

/// Renders one app for one cluster in both revisions, and compares them. None if this revision's render fails.
///
/// Also says whether the base's render fails. The app then counts as new.
fn compare(
    [old, new]: &[Option<RenderJob>; 2],
    base: &Base,
    options: &diff::DiffOptions,
    diagnostics: &mut Sink,
) -> Option<(Judged, bool, Sight)> {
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
) -> Option<Judged> {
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
