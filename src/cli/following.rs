//! The flags that stand in for a Fleet, where a repository already says what is deployed.

use std::path::PathBuf;

use clap::Args;

use crate::app::build::Given;
use crate::commands::fleet::{Fleet, FleetCluster, Root};
use crate::diagnostics::{Problem, problem};

#[derive(Args)]
#[command(next_help_heading = "In place of a Fleet")]
pub struct FollowArgs {
    /// Follow Flux's Kustomizations from this folder, such as clusters/prod
    #[arg(long, value_name = "PATH", group = "root", conflicts_with = "file")]
    flux: Option<PathBuf>,
    /// Follow Argo CD's Applications from this folder or file
    #[arg(long, value_name = "PATH", group = "root", conflicts_with = "file")]
    argocd: Option<PathBuf>,
    /// A recording of that cluster, or manifests that stand in for it
    #[arg(long, value_name = "PATH", value_delimiter = ',', requires = "root")]
    fixtures: Vec<PathBuf>,
    /// The version of Kubernetes that its charts see [default: the recording's]
    #[arg(long, value_name = "VERSION", requires = "root")]
    kube_version: Option<String>,
    /// More APIs that its charts see, as GROUP/VERSION[/KIND]
    #[arg(long, value_name = "API", value_delimiter = ',', requires = "root")]
    api_versions: Option<Vec<String>>,
    #[arg(skip)]
    pub writing: Writing,
}

/// What the command writes, and where its own flag puts that.
#[derive(Default)]
pub enum Writing {
    #[default]
    Nothing,
    Folder(Option<PathBuf>),
    Recording(Option<PathBuf>),
}

impl FollowArgs {
    /// None unless a folder is to be followed.
    pub fn fleet(self) -> Option<Result<Fleet, Problem>> {
        let Self { flux, argocd, mut fixtures, kube_version, api_versions, writing } = self;
        let root = Root { is_for_flux: flux.is_some(), folder: flux.or(argocd)?, objects: None };
        // Flux and the plugin fill secrets in at a sync. A report on Flux has stand-ins for those that it lacks.
        let defers_secrets = !root.is_for_flux || matches!(writing, Writing::Folder(_));
        let (out, recording) = match writing {
            Writing::Nothing => (None, None),
            Writing::Folder(out) => (out, None),
            Writing::Recording(Some(file)) => (None, Some(file)),
            // So one set of flags serves all commands.
            Writing::Recording(None) if matches!(&fixtures[..], [only] if !only.is_dir()) => (None, fixtures.pop()),
            Writing::Recording(None) => {
                return Some(Err(problem!(InvalidOption, "name the recording's file with --record")));
            }
        };
        let api_versions = api_versions.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
        let capabilities = Given { kube_version, api_versions, ..Given::default() };
        let cluster = FleetCluster { fixtures, recording, capabilities, ..FleetCluster::default() };
        Some(Fleet::following(root, cluster, out.unwrap_or_else(|| "rendered".into()), defers_secrets))
    }
}
