//! `fleet render`: every app for every cluster, to a folder.

use super::batch::Batch;
use super::job::Job;
use super::output::{Folder, Secrets, Update, files_of, refuse_overlap};
use super::plan::Fleet;
use crate::engine::Session;
use crate::krm::Diagnostic;

const SECRETS: Secrets = Secrets::Refused("set `secrets: defer`, to leave it for the Argo CD plugin");

/// Renders everything, and changes nothing yet: that is for `Folder::finish`, if there are no errors.
pub fn prepare(
    fleet: &Fleet,
    batch: &Batch,
    is_verifying: bool,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(Folder, Vec<Update>)> {
    batch.refuse_nothing(&[fleet], diagnostics);
    let opened = refuse_overlap(&fleet.out, fleet.inputs()).and_then(|()| Folder::open(&fleet.out, is_verifying));
    let mut folder = opened.map_err(|problem| diagnostics.push(Diagnostic::error(problem))).ok()?;
    let jobs = batch.jobs(fleet, diagnostics);
    let is_in_scope = |name: &str| name.split_once('/').is_some_and(|(cluster, app)| batch.chooses(cluster, app));
    let removals = folder.list_folders(&jobs.iter().map(Job::name).collect(), is_in_scope);
    let removals = removals.map_err(|problem| diagnostics.push(Diagnostic::error(problem))).unwrap_or_default();

    let updates = batch.run(jobs, diagnostics, |job, messages| {
        Session::open(&batch.options(&job, messages)?, |mut session| {
            session.run_steps();
            let files = files_of(&mut session, SECRETS);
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
