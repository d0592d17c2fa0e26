//! Builds a chart or a kustomization.
//!
//! A program never runs on the repository itself. It gets a copy of the folders that the build needs, and may read
//! little else. `prepare` makes that copy. A build with a chart then waits until its cluster is known.

mod archive;
mod authors;
mod bookkeeping;
mod cache;
mod capabilities;
mod decoys;
mod dependencies;
mod differences;
mod download;
mod encrypted;
mod flux_edits;
pub mod helm;
mod helm_charts;
mod helm_online;
mod helm_values;
mod kept;
mod kustomization;
pub mod kustomize;
mod lookups;
mod made_up;
mod name_fields;
mod named_paths;
pub mod post_render;
mod prepared;
mod probes;
mod questions;
pub mod remote;
mod renaming;
mod runs;
mod sandbox;
mod schemas;
mod secret_fields;
mod server;
pub mod set_syntax;
mod tool;
mod values;
mod workspace;
mod written_fields;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{BuildSettings, config};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Item, Source};
use crate::sources::{Reader, Variables};
use crate::steps::Config;
use crate::system::paths::real_path;
use authors::{Authors, shown_as};
pub use cache::Cache;
pub use capabilities::{Given, HELP as CAPABILITIES_HELP};
pub use encrypted::{Opening, WithoutKey};
pub use flux_edits::{FluxEdits, SOURCE_IGNORE, listing};
pub use kustomization::{KUSTOMIZATIONS, is_kustomization, with_bases};
pub use made_up::MadeUp;
pub use named_paths::{files_reached, files_read, named_paths};
use prepared::Invocation;
pub use prepared::Prepared;
pub use sandbox::{Confinement, Permissions};
pub use secret_fields::SecretFields;
pub use workspace::Workspace;

/// What is to be built.
#[derive(Clone, Copy)]
pub enum Subject<'s> {
    Chart(&'s Path),
    RemoteChart(&'s remote::Chart),
    Kustomization(&'s Path),
}

/// The configs that come with a build's files.
#[derive(Default)]
pub struct Configs {
    pub own: Option<PathBuf>,
    /// Those of the bases and of the charts that it builds on, which are not used.
    pub inner: Vec<Source>,
}

/// What a chart may read: its run's live state, config and variables.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    pub reader: &'s Reader<'s>,
    pub config: &'s Config,
    pub variables: &'s Variables,
    /// The objects of the run's inputs that have no chart.
    pub other_inputs: &'s [Item<'s>],
    /// The output may hold secret values, so `lookup` may read a Secret.
    pub serves_secrets: bool,
    /// The HelmRelease that gives the chart its values.
    pub release: Option<&'s Item<'s>>,
}

/// What a run needs to know of a build, other than its output.
pub struct Build {
    /// What is left to do once the steps have run.
    pub finish: Option<kustomize::FinalEdits>,
    pub authors: Authors,
    /// Empty unless secret values went into the build.
    pub secret_fields: Vec<SecretFields>,
    pub made_up: MadeUp,
}

impl Subject<'_> {
    pub fn name(&self) -> &Path {
        match self {
            Self::Chart(folder) | Self::Kustomization(folder) => folder,
            Self::RemoteChart(chart) => Path::new(&chart.name),
        }
    }
}

/// Says which of several inputs has failed.
fn blame(folder: &Path, failure: Problem) -> Problem {
    if folder == Path::new(".") { failure } else { failure.prefixed(format!("can't build {}: ", folder.display())) }
}

pub fn prepare(
    subject: Subject,
    settings: &BuildSettings,
    mut workspace: Workspace,
    diagnostics: &mut Sink,
) -> Result<(Prepared, Configs), Problem> {
    let filled = fill(&mut workspace, subject, settings);
    diagnostics.extend(std::mem::take(&mut workspace.diagnostics));
    let name = workspace.shown(subject.name());
    let finish = |(invocation, configs)| {
        Ok((Prepared::new(workspace, invocation, &name, settings.capabilities.clone())?, configs))
    };
    filled.and_then(finish).map_err(|failure| blame(&name, failure))
}

fn fill(
    workspace: &mut Workspace,
    subject: Subject,
    settings: &BuildSettings,
) -> Result<(Invocation, Configs), Problem> {
    let (folder, real) = match subject {
        Subject::RemoteChart(chart) => {
            let invocation = helm::prepare_remote(workspace, chart, &settings.helm)?;
            return Ok((Invocation::Helm(invocation), Configs::default()));
        }
        Subject::Chart(folder) | Subject::Kustomization(folder) => (folder, real_path(folder)),
    };
    let own = config::in_folder(folder, &mut workspace.diagnostics)?.and_then(|config| config.path);
    let (invocation, transformers, folders) = if let Subject::Chart(_) = subject {
        let invocation = helm::prepare(workspace, &real, &settings.helm)?;
        let charts = workspace.copied_files().into_iter().filter(|file| file.ends_with(helm::CHART));
        let folders = charts.filter_map(|file| file.parent().map(Path::to_owned)).collect();
        (Invocation::Helm(invocation), Vec::new(), folders)
    } else {
        let (invocation, parts) = kustomize::prepare(workspace, &real, &settings.kustomize)?;
        (Invocation::Kustomize(invocation), parts.configs, parts.folders)
    };
    let inner = BTreeSet::from_iter(folders).into_iter().filter(|inner| *inner != real);
    let inner =
        inner.flat_map(|inner| config::all_in_folder(&shown_as(folder, &inner), &mut Sink::default())).collect();
    let own = own.or(transformers.first().map(|file| shown_as(folder, file)));
    if let Some(other) = transformers.iter().find(|other| own.as_deref().map(real_path).as_ref() != Some(other)) {
        let name = shown_as(folder, other).display().to_string();
        let problem =
            problem!(InvalidConfig, "there is more than one Render config: a kustomization also lists {name}");
        return Err(problem.help("keep one, in the outermost overlay"));
    }
    Ok((invocation, Configs { own, inner }))
}
