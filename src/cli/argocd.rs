//! The commands of the Argo CD plugin.

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::json;

use super::flags::{LiveArgs, MessageArgs, RecordArgs, variable};
use super::run::{self, Exit, Misuse, Product, Run};
use super::targets::Inputs;
use super::terminal::Progress;
use crate::hosts::argocd;
use crate::krm::Diagnostic;
use crate::yaml::{Syntax, Value};

#[derive(Subcommand)]
pub enum ArgocdCommand {
    /// Build and render the application in the working folder
    Generate(Box<GenerateArgs>),
    /// Announce the application's parameters
    Parameters,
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
}

pub fn command(command: ArgocdCommand) -> Result<Exit, Misuse> {
    match command {
        ArgocdCommand::Generate(args) => generate(*args),
        ArgocdCommand::Parameters => Ok(parameters()),
    }
}

fn generate(GenerateArgs { variables, messages, live }: GenerateArgs) -> Result<Exit, Misuse> {
    live.conflict().map_or(Ok(()), |conflict| Err(Misuse::Flags(conflict)))?;
    let progress = Arc::new(Progress::new());
    let mut options = live.options(&messages, &progress);
    // These serve every application, so none is expected to read them.
    options.caller.variables = variables.into_iter().collect();
    if let Err(problem) = argocd::prepare(&mut options) {
        return Ok(run::print("", vec![Diagnostic::error(problem)], &messages));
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
