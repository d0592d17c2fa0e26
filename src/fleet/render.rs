//! `fleet render`: every app for every cluster, to a folder.

use super::batch::Batch;
use super::job::{DEFER_HELP, Job};
use super::output::{Folder, Secrets, Update, files_of, refuse_overlap};
use super::plan::Fleet;
use crate::engine::Session;
use crate::functions::Stage;
use crate::kinds::Scope;
use crate::krm::files::{relative, resolved};
use crate::krm::{Diagnostic, Item, ObjectRef};

/// Renders everything, and changes nothing yet: that is for `Folder::finish`, if there are no errors.
pub fn prepare(
    fleet: &Fleet,
    batch: &Batch,
    is_verifying: bool,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Folder, Vec<Update>)> {
    let source = relative(&resolved(&fleet.out), &resolved(&fleet.file))
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let opened =
        refuse_overlap(&fleet.out, fleet.inputs()).and_then(|()| Folder::open(&fleet.out, Some(source), is_verifying));
    let mut folder = opened.map_err(|problem| diagnostics.push(Diagnostic::error(problem))).ok()?;
    batch.refuse_nothing(&[fleet], &folder.index.folders, diagnostics);
    let jobs = batch.jobs(fleet, diagnostics);
    let is_in_scope = |name: &str| name.split_once('/').is_some_and(|(cluster, app)| batch.chooses(cluster, app));
    let removals = folder.list_folders(&jobs.iter().map(Job::name).collect(), is_in_scope);
    let removals = removals.map_err(|problem| diagnostics.push(Diagnostic::error(problem))).unwrap_or_default();

    let updates = batch.run(jobs, diagnostics, |job, messages| {
        Session::open(&batch.options(&job, messages)?, |mut session| {
            session.run_steps();
            let files = files_of(&mut session, Secrets::Refused(DEFER_HELP));
            messages.extend(job.warn_of_shared_objects(placed_objects(&session.stage, job.app.namespace.is_some())));
            let update = (!session.stage.has_failed()).then(|| {
                refuse_overlap(&fleet.out, session.configured_paths())
                    .and_then(|()| folder.prepare(&job.name(), &files))
            });
            let update = update.and_then(|update| {
                update.map_err(|problem| session.stage.diagnostics.push(Diagnostic::error(problem))).ok()
            });
            job.report(session.take_diagnostics(), messages);
            update
        })
    });
    Some((folder, updates.into_iter().flatten().chain(removals).collect()))
}

/// The named objects whose namespace is known, without their API versions.
fn placed_objects<'s>(stage: &'s Stage, has_namespace: bool) -> impl Iterator<Item = ObjectRef> + 's {
    let placed = move |item: &Item| {
        let is_cluster_scoped = stage.context.catalog.scope_of(item) == Scope::Cluster;
        let namespace = item.namespace().or(has_namespace.then_some(&stage.context.namespace));
        let namespace = if is_cluster_scoped { None } else { Some(namespace?.to_owned()) };
        Some(ObjectRef { api_version: item.group().to_owned(), namespace, ..item.reference() })
    };
    stage
        .items
        .iter()
        .filter(|item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some())
        .filter_map(placed)
}
