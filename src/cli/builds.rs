//! The flags for running kustomize and Helm.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, ValueEnum};

use super::duration::duration;
use super::input::add_path_or_stdin;
use crate::engine::Options;
use crate::hosts::build::local::{self, Release};
use crate::hosts::build::{self, Permissions, helm};
use crate::krm::{Diagnostic, Documents, Files};
use crate::process::DEFAULT_TIMEOUT;

#[derive(Args, Clone)]
#[command(next_help_heading = "Builds")]
pub struct BuildArgs {
    /// Build each PATH that is a kustomization or a chart
    #[arg(long, env = "PRERENDER_BUILD", value_parser = BoolishValueParser::new())]
    pub build: bool,
    /// A chart's values file, from here or else from the chart's folder
    #[arg(long, env = "PRERENDER_VALUES", value_name = "FILE", value_delimiter = ',')]
    pub values: Vec<PathBuf>,
    /// A chart's release [default: its folder's name]
    #[arg(long, env = "PRERENDER_RELEASE_NAME", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub release_name: Option<String>,
    /// The version of Kubernetes that a chart sees [default: Helm's]
    #[arg(long, env = "PRERENDER_KUBE_VERSION", value_name = "VERSION")]
    pub kube_version: Option<String>,
    #[command(flatten)]
    pub permissions: PermissionArgs,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Builds")]
pub struct PermissionArgs {
    /// What keeps kustomize and Helm inside the repository
    #[arg(long, env = "PRERENDER_CONFINEMENT", value_name = "MEANS", default_value = "auto")]
    confinement: Confinement,
    /// Let kustomize and Helm read this file or folder too
    #[arg(long, env = "PRERENDER_LET_BUILDS_READ", value_name = "PATH", value_delimiter = ',')]
    let_builds_read: Vec<PathBuf>,
    /// Let kustomize run Helm, for `helmCharts`
    #[arg(long, env = "PRERENDER_ENABLE_HELM", value_parser = BoolishValueParser::new())]
    enable_helm: bool,
    /// Let Helm download a chart's dependencies
    #[arg(long, env = "PRERENDER_FETCH_CHARTS", value_parser = BoolishValueParser::new())]
    fetch_charts: bool,
    /// How long one run of kustomize or Helm may take [default: 10m]
    #[arg(long, env = "PRERENDER_BUILD_TIMEOUT", value_name = "DURATION", value_parser = duration)]
    build_timeout: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Confinement {
    /// Landlock where the kernel has it, and else the check
    Auto,
    /// Landlock, or else fail
    Landlock,
    /// Only a check of the paths that a build names
    Check,
}

impl PermissionArgs {
    pub fn permissions(&self) -> Permissions {
        let confinement = match self.confinement {
            Confinement::Auto => build::Confinement::Auto,
            Confinement::Landlock => build::Confinement::Landlock,
            Confinement::Check => build::Confinement::Check,
        };
        Permissions {
            confinement,
            enables_helm: self.enable_helm,
            fetches_charts: self.fetch_charts,
            readable: self.let_builds_read.clone(),
            timeout: self.build_timeout.unwrap_or(DEFAULT_TIMEOUT),
            announces_confinement: false,
        }
    }
}

impl BuildArgs {
    pub fn conflict(&self, paths: &[PathBuf]) -> Option<&'static str> {
        let has_chart = || self.build && paths.iter().any(|path| helm::is_chart(path));
        ((!self.values.is_empty() || self.release_name.is_some()) && !has_chart())
            .then_some("--values and --release-name need --build, and a PATH that is a chart")
    }

    /// Each values file, wherever it is found.
    pub fn values_files(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        let in_chart =
            |file: &Path| paths.iter().map(|chart| chart.join(file)).find(|path| !file.exists() && path.exists());
        self.values.iter().map(|file| in_chart(file).unwrap_or_else(|| file.clone())).collect()
    }

    /// Makes `paths` the input, with the `faults` so far. A build's config counts unless one is set already.
    pub fn load(&self, paths: &[PathBuf], faults: Vec<Diagnostic>, options: &mut Options) {
        let release = Release {
            name: self.release_name.clone(),
            namespace: options.namespace.clone(),
            kube_version: self.kube_version.clone(),
            values_files: self.values_files(paths),
        };
        let (mut input, mut configs) = (Files::default(), Vec::new());
        input.faults = faults;
        for path in paths {
            if !self.build || !local::is_buildable(path) {
                add_path_or_stdin(path, &mut input);
            } else if let Some(built) = local::load(path, &release, &self.permissions.permissions(), &mut input.faults)
            {
                input.add_files(path, Vec::new());
                input.add(Ok(built.source));
                configs.extend(built.config);
                options.builds.push(built.build);
            }
        }
        let help = if self.build {
            "name that folder itself, to build it"
        } else {
            "to build it, pass --build with that folder"
        };
        local::warn_of_unbuilt(&mut input, help);
        if options.config.is_none() && !configs.is_empty() {
            options.config = Some(Documents::Text(Files::read(configs)));
        }
        options.input = Documents::Text(input);
    }
}
