//! `fleet record`: one recording for each cluster, of what all its apps read.

use std::collections::HashSet;
use std::path::Path;

use super::batch::Batch;
use super::follow::follow;
use super::job::{RenderJob, Side};
use super::plan::{Fleet, FleetCluster};
use crate::commands::check;
use crate::diagnostics::{Code, Diagnostic, Sink, did_you_mean, problem};
use crate::engine::{self, Options};
use crate::output;
use crate::output::transaction::Transaction;
use crate::sources::recording::{Reads, Recording, Stored};
use crate::sources::{self, Access};

/// A cluster that is to be recorded.
struct ChosenCluster<'t> {
    cluster: &'t FleetCluster,
    file: &'t Path,
    access: &'t Access,
    earlier: Option<Stored>,
}

/// `contexts` are clusters' names, each with the way to reach it.
///
/// Nothing is written if a render fails, other than for something that its cluster doesn't have yet.
pub fn record(fleet: &Fleet, batch: &Batch, contexts: &[(String, Access)], is_verifying: bool, diagnostics: &mut Sink) {
    let mut chosen = choose(fleet, batch, contexts, diagnostics);
    for ChosenCluster { file, earlier, .. } in &mut chosen {
        // A file that is not a recording is someone's work, and must not be replaced.
        if is_verifying || file.metadata().is_ok_and(|file| file.len() > 0) {
            *earlier = diagnostics.ok(Stored::read(file));
        }
    }
    let mut side = Side::new(fleet, batch.options.clone());
    chosen.iter().for_each(|one| side.read_from(one.cluster, sources::Cluster::new(one.access.clone(), |_, _| {})));
    follow(&mut side, batch, |name| chosen.iter().any(|one| one.cluster.name == name), diagnostics);
    batch.require_apps(&[&side], &Default::default(), diagnostics);
    // A recording serves all of its cluster's apps, so none can be left out.
    let names = chosen.iter().flat_map(|one| side.names().filter(|(cluster, _)| *cluster == one.cluster.name));
    let results = batch.run(&side, &Vec::from_iter(names), diagnostics, |job, diagnostics| {
        let options = Options { records: job.destination().is_none(), ..job.options() };
        let outcome = job.run(&options, diagnostics.scratch(), |stage| {
            check::read_for_recording(stage);
            stage.is_incomplete
        });
        // What can't be followed, or goes to another cluster, reads nothing from this one.
        let is_left_out =
            !options.records || (job.listed.followed.is_some() && outcome.report && outcome.reads.is_none());
        // The messages stay apart for each cluster, since an outdated recording excuses only its own cluster's errors.
        let mut own = diagnostics.scratch();
        job.report(outcome.diagnostics, &mut own);
        let with_own = |reads| [reads].into_iter().chain(reads_when_alone(job, &options, diagnostics)).collect();
        (if is_left_out { Some(Vec::new()) } else { outcome.reads.map(with_own) }, own)
    });
    let mut results = results.into_iter();
    let mut recordings = Vec::new();
    for ChosenCluster { cluster, file, earlier, .. } in &chosen {
        let count = side.names().filter(|(name, _)| *name == cluster.name).count();
        let (reads, found): (Vec<_>, Vec<Sink>) = results.by_ref().take(count).unzip();
        let mut of_cluster = diagnostics.scratch();
        of_cluster.extend(found.into_iter().flatten().map(excuse_absence));
        let reads: Option<Vec<Vec<Reads>>> = reads.into_iter().collect();
        let recording =
            reads.map(|reads| Recording::of(reads.into_iter().flatten().collect(), false, earlier.as_ref()));
        // One app's message may quote a value that only another knows to be secret.
        recording.iter().for_each(|recording| recording.mask(&mut of_cluster));
        match (recording, earlier) {
            (Some(recording), Some(earlier)) if is_verifying => recording.verify(earlier, file, &mut of_cluster),
            (Some(recording), _) if !is_verifying => recordings.push((recording, file)),
            _ => {}
        }
        diagnostics.extend(of_cluster);
    }
    let mut transaction = Transaction::default();
    for (recording, file) in recordings {
        output::recording::write(&recording, file, &mut transaction, diagnostics);
    }
    transaction.commit(diagnostics);
}

/// An app may also be rendered by itself from the fleet's recording, as by the Argo CD plugin. It then needs the live
/// versions of what it reads from other apps. The fleet doesn't need them, so a failure here is no error.
fn reads_when_alone(job: &RenderJob, options: &Options, diagnostics: &Sink) -> Option<Reads> {
    options.neighbours.as_ref().filter(|neighbours| !neighbours.0.is_empty() && job.listed.followed.is_none())?;
    engine::run(&job.app, &Options { neighbours: None, ..options.clone() }, diagnostics.scratch(), |_| ()).reads
}

/// A new cluster lacks what its first deploy will bring. The recording says so, and the other apps can be rendered.
fn excuse_absence(message: Diagnostic) -> Diagnostic {
    match message.problem.code {
        Code::MissingObject | Code::MissingValue => {
            let help = "this app can't be rendered yet: render the others with --only, deploy them, and record again";
            message.problem.recoded(Code::NotThereYet).help(help).about(*message.subject)
        }
        // The app that is waited for has a message of its own.
        Code::UnresolvedInApp => message.problem.recoded(Code::NotThereYet).about(*message.subject),
        _ => message,
    }
}

/// The clusters that both `--context` and `--only` name.
fn choose<'t>(
    fleet: &'t Fleet,
    batch: &Batch,
    contexts: &'t [(String, Access)],
    diagnostics: &mut Sink,
) -> Vec<ChosenCluster<'t>> {
    let is_chosen = |cluster: &FleetCluster| {
        (batch.chooses_cluster(&cluster.name) && (batch.only.is_empty() || cluster.root.is_some()))
            || cluster.apps.iter().any(|app| batch.chooses(&cluster.name, &app.name))
    };
    let mut chosen = Vec::new();
    let mut named = HashSet::new();
    for (name, access) in contexts {
        diagnostics.push(match fleet.clusters.iter().find(|cluster| cluster.name == *name) {
            None => {
                let hint = did_you_mean(name, fleet.clusters.iter().map(|cluster| &*cluster.name));
                problem!(InvalidOption, "the fleet has no cluster `{name}`, and --context takes CLUSTER=CONTEXT{hint}")
                    .help(format!(
                        "its clusters are {}",
                        Vec::from_iter(fleet.clusters.iter().map(|cluster| &*cluster.name)).join(", ")
                    ))
            }
            Some(_) if !named.insert(name) => problem!(InvalidOption, "--context names the cluster `{name}` twice"),
            Some(cluster) if !is_chosen(cluster) => continue,
            Some(cluster @ FleetCluster { recording: Some(file), .. }) => {
                chosen.push(ChosenCluster { cluster, file, access, earlier: None });
                continue;
            }
            Some(_) => problem!(InvalidOption, "the cluster `{name}` has no `recording` in {}", fleet.file.display()),
        });
    }
    let is_passed_over =
        |cluster: &&FleetCluster| cluster.recording.is_some() && is_chosen(cluster) && !named.contains(&cluster.name);
    let names: Vec<&str> = fleet.clusters.iter().filter(is_passed_over).map(|cluster| &*cluster.name).collect();
    if chosen.is_empty() && !diagnostics.has_errors() {
        diagnostics.push(problem!(InvalidOption, "--only chooses none of the clusters that --context names"));
    } else if !names.is_empty() {
        diagnostics.push(problem!(UnrecordedCluster, "no --context was given for {}", names.join(", ")));
    }
    chosen
}
