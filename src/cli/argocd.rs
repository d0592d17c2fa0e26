//! The commands of the Argo CD plugin.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::flags::{self, LiveArgs, MessageArgs, RecordArgs, variable};
use super::run::{self, Exit, Misuse, Product, Run};
use super::targets::Inputs;
use super::terminal::Progress;
use crate::hosts::argocd::{self, ProjectGrant};
use crate::hosts::build::{self, Permissions};
use crate::krm::{Diagnostic, Input};
use crate::yaml::{Syntax, Value};

#[derive(Subcommand)]
pub enum ArgocdCommand {
    /// Build and render the application in the working folder
    Generate(Box<GenerateArgs>),
    /// Announce the application's parameters
    Parameters,
    /// Print a line if the application in the working folder is for this plugin
    Discover,
    /// Rewrite Applications and ApplicationSets to use the plugin
    Convert(ConvertArgs),
}

#[derive(Args)]
pub struct ConvertArgs {
    /// Files, folders, or - for stdin [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct GenerateArgs {
    /// Set a variable; it beats the application's
    #[arg(long = "var", env = "PRERENDER_VAR", hide_env_values = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, Value)>,
    #[command(flatten)]
    pub messages: MessageArgs,
    #[command(flatten)]
    pub live: LiveArgs,
    /// Let a project's applications read this, and no longer their destination namespaces
    #[arg(
        long,
        env = "PRERENDER_ALLOW_PROJECT",
        value_name = "PROJECT=NAMESPACE[/KIND[/NAME]]",
        value_delimiter = ','
    )]
    pub allow_project: Vec<ProjectGrant>,
    #[command(flatten)]
    pub builds: BuildArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Builds")]
pub struct BuildArgs {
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

impl BuildArgs {
    fn permissions(self) -> Permissions {
        let confinement = match self.confinement {
            Confinement::Auto => build::Confinement::Auto,
            Confinement::Landlock => build::Confinement::Landlock,
            Confinement::Check => build::Confinement::Check,
        };
        Permissions {
            confinement,
            enables_helm: self.enable_helm,
            fetches_charts: self.fetch_charts,
            readable: self.let_builds_read,
        }
    }
}

pub fn command(command: ArgocdCommand) -> Result<Exit, Misuse> {
    match command {
        ArgocdCommand::Generate(args) => generate(*args),
        ArgocdCommand::Parameters => Ok(parameters()),
        ArgocdCommand::Discover => Ok(discover()),
        ArgocdCommand::Convert(args) => convert(args),
    }
}

fn generate(GenerateArgs { variables, messages, live, allow_project, builds }: GenerateArgs) -> Result<Exit, Misuse> {
    live.conflict().map_or(Ok(()), |conflict| Err(Misuse::Flags(conflict)))?;
    let progress = Arc::new(Progress::new());
    let mut options = live.options(&messages, &progress);
    // These serve every application, so none is expected to read them.
    options.caller.variables = variables.into_iter().collect();
    if let Err(problem) = argocd::prepare(&mut options, &builds.permissions(), &allow_project) {
        options.input.faults.push(Diagnostic::error(problem));
        return Ok(run::print("", options.input.faults, &messages));
    }
    let run = Run { options, messages, recording: RecordArgs::default(), inputs: Inputs(vec![".".into()]), progress };
    Ok(run.execute(|session| {
        if session.is_resource_list() {
            session.stage.diagnostics.push(Diagnostic::error("Argo CD can't apply a ResourceList"));
            return Product::report(String::new());
        }
        session.run_steps();
        Product::Manifests(Some(Syntax::Yaml))
    }))
}

fn parameters() -> Exit {
    let mut diagnostics = Vec::new();
    let announced =
        argocd::parameters(&mut diagnostics).map_err(|problem| diagnostics.push(Diagnostic::error(problem)));
    let announced = announced.ok().filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    let stdout = announced.map(|announced| format!("{:#}\n", json!(announced))).unwrap_or_default();
    run::print(&stdout, diagnostics, &MessageArgs::default())
}

fn discover() -> Exit {
    match argocd::is_ours() {
        Ok(is_ours) => run::print(if is_ours { "prerender\n" } else { "" }, Vec::new(), &MessageArgs::default()),
        Err(problem) => run::print("", vec![Diagnostic::error(problem)], &MessageArgs::default()),
    }
}

fn convert(ConvertArgs { paths }: ConvertArgs) -> Result<Exit, Misuse> {
    if paths.is_empty() && std::io::stdin().is_terminal() {
        return Err(Misuse::NoInput);
    }
    let files = if paths.is_empty() { flags::read(&["-".into()]) } else { flags::read(&paths) };
    let mut diagnostics = files.faults.clone();
    let (mut input, mut items) = Input::read(&files.sources, &mut diagnostics);
    argocd::convert(&mut items, &mut diagnostics);
    let has_failed = diagnostics.iter().any(Diagnostic::is_error);
    let output = if has_failed { String::new() } else { input.write(items, &[], None) };
    Ok(run::print(&output, diagnostics, &MessageArgs::default()))
}
