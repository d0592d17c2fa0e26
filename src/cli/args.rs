//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::argocd::ArgocdCommand;
use super::diff::DiffArgs;
use super::explain::ExplainArgs;
use super::export::ExportArgs;
use super::flags::Common;
use super::fleet::FleetCommand;
use super::inventory::InventoryArgs;
use super::migrate::MigrateArgs;
use super::render::{RenderArgs, StepCommand};
use super::terraform::TerraformArgs;
use super::{help, retired};
use crate::diagnostics::did_you_mean;

/// Every command's formats for `--output`.
const FORMATS: [&str; 8] = ["yaml", "json", "text", "markdown", "table", "mermaid", "rbac", "wire"];

/// Resolves references in Kubernetes manifests, and strips volatile fields.
#[derive(Parser)]
#[command(
    name = "prerender",
    version,
    override_usage = "prerender [COMMAND] [OPTIONS] [PATH]...",
    propagate_version = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the config's steps; with no config, resolve and then strip
    Render(RenderArgs),
    #[command(flatten)]
    Step(StepCommand),
    /// Fail on what a server would refuse, and on unresolved or dangling references; renders nothing
    Check(Common),
    /// Render, and show what applying the result would change
    Diff(DiffArgs),
    /// List every reference, with its source and value
    Explain(ExplainArgs),
    /// Read a namespace, and give what its author wrote
    Export(ExportArgs),
    /// Render, compare, record and explain many apps on many clusters
    #[command(subcommand)]
    Fleet(FleetCommand),
    /// Rewrite the placeholders of Flux, OpenShift, Razee or argocd-vault-plugin as references
    Migrate(MigrateArgs),
    /// List the applications in the input, and how each is wired
    Inventory(InventoryArgs),
    /// Render, and turn Config Connector resources into a Terraform module
    Terraform(TerraformArgs),
    /// Act as an Argo CD config management plugin
    #[command(subcommand)]
    Argocd(ArgocdCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub fn parse() -> Result<Cli, clap::Error> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let cli = without_idle_variables(help::describe(Cli::command()));
    let names_render = arguments.iter().any(|word| word == "render");
    let arguments = with_command_first(&cli, arguments)?;
    let parsed = Cli::from_arg_matches(&cli.try_get_matches_from(arguments)?)?;
    if let Command::Render(args) = &parsed.command
        && !names_render
    {
        refuse_misspelt_command(&args.step.common.paths)?;
    }
    Ok(parsed)
}

/// A first word that is no file, and is nearly a command, is more likely meant as one.
fn refuse_misspelt_command(paths: &[PathBuf]) -> Result<(), clap::Error> {
    let missing = paths.first().filter(|path| path.symlink_metadata().is_err());
    let Some(word) = missing.and_then(|path| path.to_str()).filter(|word| *word != "-") else { return Ok(()) };
    let mut cli = Cli::command();
    match did_you_mean(word, cli.get_subcommands().map(clap::Command::get_name)) {
        hint if hint.is_empty() => Ok(()),
        hint => Err(cli.error(ErrorKind::InvalidSubcommand, format!("unknown command `{word}`{hint}"))),
    }
}

/// Stops reading the variables that say nothing to a command.
///
/// CI systems set variables to nothing where they mean unset. And one `PRERENDER_OUTPUT` serves a whole job, though each
/// command has formats of its own.
fn without_idle_variables(command: clap::Command) -> clap::Command {
    let is_idle = |flag: &clap::Arg| {
        let Some(value) = flag.get_env().and_then(std::env::var_os) else { return false };
        let is_own_format = || flag.get_possible_values().iter().any(|format| value == format.get_name());
        let is_format = flag.get_id() == "output" && FORMATS.iter().any(|format| value == *format);
        value.is_empty() || (is_format && !is_own_format())
    };
    command.mut_args(|flag| if is_idle(&flag) { flag.env(None) } else { flag }).mut_subcommands(without_idle_variables)
}

/// Puts the command first, or `render` if there is none, so that flags may stand on either side of it.
fn with_command_first(cli: &clap::Command, mut arguments: Vec<OsString>) -> Result<Vec<OsString>, clap::Error> {
    let is_command = |word: &OsString| word == "help" || cli.find_subcommand(word).is_some();
    let takes_value = |word: &str| {
        let flags = cli.get_subcommands().flat_map(clap::Command::get_arguments);
        flags.filter(|flag| flag.get_action().takes_values()).any(|flag| {
            flag.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long))
                || flag.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    let is_flag = |word: &&str| word.starts_with('-') && !matches!(*word, "-" | "--");
    // This ends at the first word that is neither a flag nor a flag's value.
    let mut at = 1;
    while let Some(flag) = arguments.get(at).and_then(|word| word.to_str()).filter(is_flag) {
        if at == 1 && matches!(flag, "-h" | "--help" | "-V" | "--version") {
            return Ok(arguments);
        }
        at += 1 + usize::from(takes_value(flag));
    }
    if let Some(message) = retired::command_or_folder(&arguments, at) {
        return Err(Cli::command().error(ErrorKind::ArgumentConflict, message));
    }
    let has_own_subcommand = |name: &OsString| {
        let command = cli.find_subcommand(name);
        command.zip(arguments.get(at + 1)).is_some_and(|(command, next)| command.find_subcommand(next).is_some())
    };
    let words = match arguments.get(at).filter(|word| is_command(word)) {
        Some(word) => arguments.drain(at..=at + usize::from(has_own_subcommand(word))).collect(),
        None => vec!["render".into()],
    };
    let start = arguments.len().min(1);
    arguments.splice(start..start, words);
    Ok(arguments)
}
