//! The flags for running kustomize and Helm.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::{ArgPredicate, BoolishValueParser, NonEmptyStringValueParser};

use super::duration::duration;
use super::run::{Misuse, refuse_if};
use crate::app::build::remote::Mirror;
use crate::app::build::{Cache, Confinement, Given, Permissions, helm};
use crate::app::{BuildSettings, SourceType, Tool, only_lists_files};
use crate::diagnostics::{Code, Diagnostic};
use crate::hosts::argocd::is_application;
use crate::steps::Stage;

#[derive(Args, Clone)]
#[command(next_help_heading = "Builds")]
pub struct BuildArgs {
    /// Build each PATH that is a kustomization or a chart
    #[arg(long, env = "PRERENDER_BUILD", value_parser = BoolishValueParser::new())]
    #[arg(default_value_if("after_k", ArgPredicate::IsPresent, "true"))]
    pub build: bool,
    /// For a PATH that is both
    #[arg(long, env = "PRERENDER_SOURCE_TYPE", value_name = "TOOL")]
    pub source_type: Option<SourceType>,
    /// A chart's values file, from here or else from the chart's folder
    #[arg(long, env = "PRERENDER_VALUES", value_name = "FILE", value_delimiter = ',')]
    pub values: Vec<PathBuf>,
    /// A chart's release [default: its folder's name]
    #[arg(long, env = "PRERENDER_RELEASE_NAME", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub release_name: Option<String>,
    /// The version that a chart sees [default: the cluster's]
    #[arg(long, env = "PRERENDER_KUBE_VERSION", value_name = "VERSION")]
    pub kube_version: Option<String>,
    /// More APIs that a chart sees, as GROUP/VERSION[/KIND]
    #[arg(long, env = "PRERENDER_API_VERSIONS", value_name = "API", value_delimiter = ',')]
    pub api_versions: Option<Vec<String>>,
    /// Answer a chart's `lookup` from the cluster or the fixtures
    #[arg(long, env = "PRERENDER_HELM_LOOKUP", value_parser = BoolishValueParser::new())]
    pub helm_lookup: bool,
    #[command(flatten)]
    pub permissions: PermissionArgs,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Builds")]
pub struct PermissionArgs {
    /// What keeps builds inside the repository
    #[arg(long, env = "PRERENDER_CONFINEMENT", value_name = "MEANS", default_value = "auto")]
    confinement: Confinement,
    /// Let kustomize and Helm read this file or folder too
    #[arg(long, env = "PRERENDER_LET_BUILDS_READ", value_name = "PATH", value_delimiter = ',')]
    let_builds_read: Vec<PathBuf>,
    /// Let kustomize run Helm, for `helmCharts`
    #[arg(long, env = "PRERENDER_ENABLE_HELM", value_parser = BoolishValueParser::new())]
    enable_helm: bool,
    /// Download the charts that are in no cache or mirror
    #[arg(long, env = "PRERENDER_FETCH_CHARTS", value_parser = BoolishValueParser::new())]
    fetch_charts: bool,
    /// Take what lies under a URL from another URL or a folder
    #[arg(long, env = "PRERENDER_MIRROR", value_name = "PREFIX=TARGET", value_delimiter = ',')]
    mirror: Vec<Mirror>,
    /// For downloads and builds [default: the user's cache folder]
    #[arg(long, env = "PRERENDER_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The limit for one run of kustomize or Helm [default: 10m]
    #[arg(long, env = "PRERENDER_BUILD_TIMEOUT", value_name = "DURATION", value_parser = duration)]
    build_timeout: Option<Duration>,
}

impl PermissionArgs {
    pub fn permissions(&self, default_cache: Option<PathBuf>) -> Permissions {
        Permissions {
            mirrors: self.mirror.clone(),
            cache: Cache::new(self.cache.clone().or(default_cache)).into(),
            confinement: self.confinement,
            enables_helm: self.enable_helm,
            fetches_charts: self.fetch_charts,
            readable: self.let_builds_read.clone(),
            timeout: self.build_timeout,
            announces_confinement: false,
        }
    }
}

pub fn users_cache() -> Option<PathBuf> {
    let absolute = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let folder = absolute(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
    Some(folder.or_else(|| Some(absolute("HOME")?.join(in_home)))?.join("prerender"))
}

impl BuildArgs {
    fn is_for_chart(&self) -> bool {
        !self.values.is_empty() || self.release_name.is_some()
    }

    fn source_type(&self) -> Option<SourceType> {
        self.source_type.or(self.is_for_chart().then_some(SourceType::Helm))
    }

    pub fn refuse_conflicts(&self, paths: &[PathBuf], after_f: &[PathBuf]) -> Result<(), Misuse> {
        let is_built_by_helm = |path: &PathBuf| Tool::for_folder(path, self.source_type()) == Some(Tool::Helm);
        // To Helm, `-f` names values. Taken for manifests, an empty file of them would pass unnoticed.
        let may_mean_values = after_f.iter().any(|path| path.is_file()) && paths.iter().any(is_built_by_helm);
        refuse_if(may_mean_values, "-f names manifests; for a chart's values, write --build CHART --values FILE")?;
        let has_chart = || self.build && paths.iter().any(is_built_by_helm);
        let misuse = "--values and --release-name need --build, and a PATH that is a chart";
        refuse_if(self.is_for_chart() && !has_chart(), misuse)
    }

    /// The path of each values file: as it is given, or else in a chart's folder.
    pub fn values_files(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let in_chart =
            |file: &Path| paths.iter().map(|chart| chart.join(file)).find(|path| !file.exists() && path.exists());
        self.values.iter().map(|file| in_chart(file).unwrap_or_else(|| file.clone())).collect()
    }

    pub fn settings(&self, paths: &[PathBuf]) -> BuildSettings {
        let without_blanks = |names: &Vec<String>| names.iter().filter(|name| !name.is_empty()).cloned().collect();
        let capabilities = Given {
            kube_version: self.kube_version.clone(),
            api_versions: self.api_versions.as_ref().map(without_blanks),
            ..Given::default()
        };
        let helm = helm::Settings {
            release_name: self.release_name.clone(),
            looks_up: self.helm_lookup,
            own_values_files: self.values_files(paths),
            ..helm::Settings::default()
        };
        BuildSettings {
            tool: if self.build { Tool::Detect } else { Tool::None },
            source_type: self.source_type(),
            capabilities,
            helm,
            ..BuildSettings::default()
        }
    }
}

/// `check` needs no build where it sees all objects without one, or is there to judge Argo CD's Applications.
pub fn excuse_unbuilt_for_check(stage: &mut Stage) {
    let is_seen_whole =
        |error: &Diagnostic| error.subject.place.as_ref().is_some_and(|place| only_lists_files(Path::new(&place.file)));
    let has_applications = stage.items.iter().any(is_application);
    let has_objects = stage.items.iter().any(|item| !item.is_local());
    stage.diagnostics.retain(|error| match error.problem.code {
        Code::UnbuiltFolder => !(has_applications || (has_objects && is_seen_whole(error))),
        Code::UnbuiltJsonnet => !has_applications,
        _ => true,
    });
}
