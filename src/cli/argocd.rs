//! The commands of the Argo CD plugin.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::json;

use super::builds::PermissionArgs;
use super::decryption::Decrypt;
use super::ending::{self, Exit};
use super::flags::{LiveArgs, MessageArgs, RecordArgs, variable};
use super::input;
use super::run::{Misuse, Product, Run};
use super::targets::Inputs;
use super::terminal::Progress;
use crate::hosts::argocd::{self, ProjectGrant};
use crate::hosts::build::Permissions;
use crate::krm::{Diagnostic, Documents, Files, Input};
use crate::yaml::{Syntax, Value, glob_matches};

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
    /// Decrypt a project's SOPS files, with the age keys in this file
    #[arg(long, env = "PRERENDER_DECRYPT_PROJECT", value_name = "PROJECT=KEYFILE", value_delimiter = ',', value_parser = project_keys)]
    pub decrypt_project: Vec<(String, PathBuf)>,
    #[command(flatten)]
    pub builds: PermissionArgs,
}

pub fn command(command: ArgocdCommand) -> Result<Exit, Misuse> {
    match command {
        ArgocdCommand::Generate(args) => generate(*args),
        ArgocdCommand::Parameters => Ok(parameters()),
        ArgocdCommand::Discover => Ok(discover()),
        ArgocdCommand::Convert(args) => convert(args),
    }
}

fn generate(
    GenerateArgs { variables, messages, live, allow_project, decrypt_project, builds }: GenerateArgs,
) -> Result<Exit, Misuse> {
    Misuse::unless_none(live.conflict())?;
    let progress = Arc::new(Progress::new());
    let (mut input, project) = (Files::default(), argocd::project());
    let key_file = decrypt_project
        .iter()
        .find(|(pattern, _)| project.as_ref().is_some_and(|project| glob_matches(pattern, project)));
    let decryption = key_file.map(|(_, file)| Decrypt::All.with_keys(Some(file), &mut input.faults));
    let mut options = live.options(&messages, &progress, decryption);
    // These serve every application, so none is expected to read them.
    options.caller.variables.values = variables.into_iter().collect();
    let permissions = Permissions { announces_confinement: true, ..builds.permissions() };
    let prepared = argocd::prepare(&mut options, &mut input, &permissions, &allow_project);
    let mut run =
        Run { options, messages, recording: RecordArgs::default(), inputs: Inputs(vec![".".into()]), progress };
    if let Err(problem) = prepared {
        return Ok(run.fail([input.faults, vec![Diagnostic::error(problem)]].concat()));
    }
    run.options.input = Documents::Text(input);
    Ok(run.execute(|session| {
        if session.is_resource_list() {
            session.stage.diagnostics.push(Diagnostic::error("Argo CD can't apply a ResourceList"));
            return Product::report(String::new());
        }
        session.run_steps();
        Product::Manifests(Some(Syntax::Yaml))
    }))
}

fn project_keys(text: &str) -> Result<(String, PathBuf), &'static str> {
    // The working folder is the tenant's.
    let pair = text
        .trim()
        .split_once('=')
        .filter(|(project, file)| !project.is_empty() && std::path::Path::new(file).is_absolute());
    pair.map(|(project, file)| (project.to_owned(), file.into())).ok_or("write PROJECT=/PATH/TO/KEYS")
}

fn parameters() -> Exit {
    let mut diagnostics = Vec::new();
    let announced =
        argocd::parameters(&mut diagnostics).map_err(|problem| diagnostics.push(Diagnostic::error(problem)));
    let announced = announced.ok().filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    let stdout = announced.map(|announced| format!("{:#}\n", json!(announced))).unwrap_or_default();
    ending::print(&stdout, diagnostics, &MessageArgs::default())
}

fn discover() -> Exit {
    match argocd::is_ours() {
        Ok(is_ours) => ending::print(if is_ours { "prerender\n" } else { "" }, Vec::new(), &MessageArgs::default()),
        Err(problem) => ending::print("", vec![Diagnostic::error(problem)], &MessageArgs::default()),
    }
}

fn convert(ConvertArgs { paths }: ConvertArgs) -> Result<Exit, Misuse> {
    let files = input::read(&input::or_stdin(&paths).ok_or(Misuse::NoInput)?);
    let mut diagnostics = files.faults.clone();
    let (mut input, mut items) = Input::read(&files.sources, &mut diagnostics);
    argocd::convert(&mut items, &mut diagnostics);
    let has_failed = diagnostics.iter().any(Diagnostic::is_error);
    let output = if has_failed { String::new() } else { input.write(items, &[], None) };
    Ok(ending::print(&output, diagnostics, &MessageArgs::default()))
}
