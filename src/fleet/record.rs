//! `fleet record`: one recording for each cluster, of what all its apps read.

use std::collections::HashSet;
use std::path::Path;

use super::batch::{Batch, merge};
use super::job;
use super::plan::{Cluster, Fleet};
use crate::engine::Session;
use crate::krm::{Diagnostic, did_you_mean, files};
use crate::live::recording::{Reads, Recording, Stored};
use crate::live::{self, Access};

pub struct Recorded<'r> {
    pub file: &'r Path,
    pub text: String,
    /// Verifying has found that the stored recording no longer holds.
    pub is_stale: bool,
}

/// `contexts` are clusters' names and the ways to them. It writes nothing.
pub fn record<'r>(
    fleet: &'r Fleet,
    batch: &Batch,
    contexts: Vec<(String, Access)>,
    is_verifying: bool,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Recorded<'r>> {
    batch.refuse_nothing(&[fleet], &Default::default(), diagnostics);
    let mut chosen = choose(fleet, batch, contexts, diagnostics);
    let sources: Vec<_> =
        chosen.iter().map(|(_, file, _)| (is_verifying || file.exists()).then(|| files::read(file))).collect();
    // A file that is not a recording is someone's work, and must not be replaced.
    let stored = sources.iter().map(|source| {
        let stored = source
            .as_ref()
            .filter(|source| is_verifying || !source.as_ref().is_ok_and(|source| source.text().is_empty()))?;
        stored.as_ref().map_err(Diagnostic::clone).and_then(Stored::read).map_err(|fault| diagnostics.push(fault)).ok()
    });
    let stored: Vec<Option<Stored>> = stored.collect();
    let places: Vec<(&Cluster, &Path)> = chosen.iter().map(|(cluster, file, _)| (*cluster, *file)).collect();
    let position = |name: &str| places.iter().position(|(cluster, _)| cluster.name == name);

    let servers = chosen.drain(..).map(|(cluster, _, access)| (cluster, Some(live::Cluster::new(access, |_, _| {}))));
    // A recording serves all of its cluster's apps, so none can be left out.
    let results = batch.run(job::jobs(fleet, servers, |_, _| true), diagnostics, |job, messages| {
        let at = position(&job.cluster.name)?;
        let Some(options) = batch.options(&job, messages) else { return Some((at, None, Vec::new())) };
        Session::open(&options, |mut session| {
            session.run_steps();
            let (reads, mut own) = (session.reads(false, stored[at].as_ref()), Vec::new());
            job.report(session.take_diagnostics(), &mut own);
            Some((at, reads, own))
        })
    });
    let mut by_cluster: Vec<_> = places.iter().map(|_| (Some(Reads::default()), Vec::new())).collect();
    for (at, reads, messages) in results.into_iter().flatten() {
        let (all_reads, all_messages) = &mut by_cluster[at];
        *all_reads = all_reads.take().zip(reads).map(|(mut all, more)| {
            all.extend(more);
            all
        });
        all_messages.extend(messages);
    }
    let mut recorded = Vec::new();
    for (((_, file), stored), (reads, mut messages)) in places.iter().zip(&stored).zip(by_cluster) {
        if let Some(recording) = reads.map(|reads| Recording::of(reads, false)) {
            let is_stale = stored.as_ref().is_some_and(|stored| {
                is_verifying && recording.verify(stored, &file.display().to_string(), &mut messages)
            });
            recorded.push(Recorded { file, text: recording.to_text(), is_stale });
        }
        diagnostics.append(&mut messages);
    }
    merge(diagnostics);
    recorded
}

fn choose<'r>(
    fleet: &'r Fleet,
    batch: &Batch,
    contexts: Vec<(String, Access)>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<(&'r Cluster, &'r Path, Access)> {
    let is_chosen = |cluster: &Cluster| {
        batch.only.is_empty() || cluster.apps.iter().any(|app| batch.chooses(&cluster.name, &app.name))
    };
    let (mut chosen, mut named) = (Vec::new(), HashSet::new());
    for (name, access) in contexts {
        let fault = match fleet.clusters.iter().find(|cluster| cluster.name == name) {
            None => {
                let hint = did_you_mean(&name, fleet.clusters.iter().map(|cluster| &*cluster.name));
                Some(format!("the fleet has no cluster `{name}`, and --context takes CLUSTER=CONTEXT{hint}"))
            }
            Some(_) if !named.insert(name.clone()) => Some(format!("--context names the cluster `{name}` twice")),
            Some(cluster) if !is_chosen(cluster) => None,
            Some(cluster @ Cluster { recording: Some(file), .. }) => {
                chosen.push((cluster, file.as_path(), access));
                None
            }
            Some(_) => Some(format!("the cluster `{name}` has no `recording` in {}", fleet.file.display())),
        };
        diagnostics.extend(fault.map(Diagnostic::error));
    }
    let passed_over = fleet
        .clusters
        .iter()
        .filter(|cluster| cluster.recording.is_some() && is_chosen(cluster) && !named.contains(&cluster.name));
    let names: Vec<&str> = passed_over.map(|cluster| &*cluster.name).collect();
    if chosen.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.push(Diagnostic::error("--only chooses none of the clusters that --context names"));
    } else if !names.is_empty() {
        diagnostics.push(Diagnostic::note(format!("no --context was given for {}", names.join(", "))));
    }
    chosen
}
