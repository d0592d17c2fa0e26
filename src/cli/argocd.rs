//! The commands of the Argo CD plugin.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use serde_json::json;

use super::builds::PermissionArgs;
use super::decryption::Decrypt;
use super::ending::{self, Exit};
use super::flags::{LiveArgs, MessageArgs, variable};
use super::paths::PathArgs;
use super::run::{Misuse, Product, Run, inputs_or_stdin, refuse_if};
use super::targets::Inputs;
use crate::app::build::Permissions;
use crate::diagnostics::{Sink, Waiver, problem};
use crate::engine::NamespaceFallback;
use crate::hosts::argocd::{self, Application, ProjectGrant};
use crate::object::{Documents, Files};
use crate::output::Destination;
use crate::sources::{Rank, Variables};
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
    Convert {
        #[command(flatten)]
        paths: PathArgs,
        /// Make the messages of this code notes
        #[arg(long, env = "PRERENDER_WAIVE", value_name = "CODE", value_delimiter = ',')]
        waive: Vec<Waiver>,
    },
}

#[derive(Args)]
pub struct GenerateArgs {
    /// Set a variable; it beats the application's
    #[arg(long = "var", env = "PRERENDER_VAR", hide_env_values = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, Value)>,
    /// Write ExternalSecrets in place of secret values
    #[arg(long, env = "PRERENDER_EXTERNAL_SECRETS", value_parser = BoolishValueParser::new())]
    pub external_secrets: bool,
    /// Let a project read this, written as for --allow; with no grant, it reads nothing
    #[arg(long, env = "PRERENDER_ALLOW_PROJECT", value_name = "PROJECT=GRANT", value_delimiter = ',')]
    pub allow_project: Vec<ProjectGrant>,
    /// Decrypt a project's SOPS files, with the age keys in this file
    #[arg(long, env = "PRERENDER_DECRYPT_PROJECT", value_name = "PROJECT=KEYFILE", value_delimiter = ',', value_parser = project_keys)]
    pub decrypt_project: Vec<(String, PathBuf)>,
    #[command(flatten)]
    pub builds: PermissionArgs,
    #[command(flatten)]
    pub live: LiveArgs,
    #[command(flatten)]
    pub messages: MessageArgs,
}

pub fn command(command: ArgocdCommand) -> Result<Exit, Misuse> {
    match command {
        ArgocdCommand::Generate(args) => generate(*args),
        ArgocdCommand::Parameters => Ok(parameters()),
        ArgocdCommand::Discover => Ok(discover()),
        ArgocdCommand::Convert { paths, waive } => convert(&paths.all(), &waive),
    }
}

fn generate(args: GenerateArgs) -> Result<Exit, Misuse> {
    let GenerateArgs { variables: given, messages, live, external_secrets, allow_project, decrypt_project, builds } =
        args;
    live.refuse_conflicts()?;
    // The working folder is the tenant's.
    refuse_if(
        live.stores.paths().any(|path| path.is_relative()),
        "give a store's program or file by its absolute path",
    )?;
    let mut run = Run { diagnostics: messages.sink(), messages, inputs: Inputs(vec![".".into()]), ..Run::default() };
    let mut variables = Variables::default();
    given.into_iter().for_each(|(name, value)| variables.set(Rank::Single, &name, value));
    let Some(application) = run.diagnostics.ok(Application::from_environment()) else { return Ok(run.fail()) };
    let app = application.app(variables, &mut run.diagnostics);
    let Some(app) = run.diagnostics.ok(app) else { return Ok(run.fail()) };
    let key_file = decrypt_project.iter().find(|(projects, _)| application.is_in(projects));
    let usable = key_file.filter(|_| !application.may_be_hydrated());
    let decryption = usable.map(|(_, file)| Decrypt::All.with_keys(Some(file), &mut run.diagnostics));
    run.options = live.options(&run.progress, decryption, &mut run.diagnostics);
    run.options.policy.makes_external_secrets = external_secrets;
    run.options.loader.permissions = Permissions { announces_confinement: true, ..builds.permissions(None) };
    application.choose_live_state(run.options.load(&app), &allow_project, &mut run.options);
    run.options.destination = Destination::Cluster;
    run.options.namespace_fallback = NamespaceFallback::Default;
    let tool = app.recipe.build.tool;
    run.app = app;
    Ok(run.execute(|stage| {
        application.refuse_unused_settings(tool, stage);
        application.keep_secrets_out_of_git(key_file.is_some(), stage);
        application.explain_missing_live_state(&mut stage.diagnostics);
        if stage.context.is_resource_list {
            stage.diagnostics.push(problem!(NotAnObject, "Argo CD can't apply a ResourceList"));
            return Product::report(String::new());
        }
        Product::Manifests(Some(Syntax::Yaml))
    }))
}

fn project_keys(text: &str) -> Result<(String, PathBuf), &'static str> {
    match text.trim().split_once('=').map(|(project, file)| (project.to_owned(), PathBuf::from(file))) {
        // A relative path would start at the working folder, which is the tenant's.
        Some((project, file)) if !project.is_empty() && file.is_absolute() => Ok((project, file)),
        _ => Err("write PROJECT=/PATH/TO/KEYS"),
    }
}

fn parameters() -> Exit {
    let mut diagnostics = Sink::default();
    let announced = argocd::parameters(&mut diagnostics);
    let announced = diagnostics.ok(announced);
    ending::print(format!("{:#}\n", json!(announced)), diagnostics, &MessageArgs::default())
}

fn discover() -> Exit {
    let mut diagnostics = Sink::default();
    let is_ours = diagnostics.ok(Application::from_environment()).is_some_and(|application| application.is_ours());
    ending::print(if is_ours { "prerender\n" } else { "" }.to_owned(), diagnostics, &MessageArgs::default())
}

fn convert(paths: &[PathBuf], waivers: &[Waiver]) -> Result<Exit, Misuse> {
    let files = Documents::Text(Files::of_inputs(&inputs_or_stdin(paths)?));
    let mut diagnostics = Sink::default();
    diagnostics.waive(waivers);
    let (mut framing, mut items) = files.parse(&mut diagnostics);
    argocd::convert(&mut items, &mut diagnostics);
    Ok(ending::print(framing.write(items, &[], None), diagnostics, &MessageArgs::default()))
}
