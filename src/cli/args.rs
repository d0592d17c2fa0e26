//! The command line.

use std::ffi::OsString;
use std::path::Path;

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
use super::{help, tips};
use crate::diagnostics::did_you_mean;

/// Every command's formats for `--output`.
const FORMATS: [&str; 8] = ["yaml", "json", "text", "markdown", "table", "mermaid", "rbac", "wire"];

/// Fills in Kubernetes manifests from a cluster or a store, reviews changes, and exports namespaces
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
    /// Fail on what a server would refuse in rendered manifests, and on dangling references
    Check(Common),
    /// Render, and show what applying would change; exit 3 if anything would
    Diff(DiffArgs),
    /// List every reference, with its source and value
    Explain(ExplainArgs),
    /// Read a namespace, and give what its author wrote
    Export(ExportArgs),
    /// Render, compare, check, record and explain many apps on many clusters
    #[command(subcommand)]
    Fleet(FleetCommand),
    /// Rewrite the placeholders of Flux, OpenShift, Razee or argocd-vault-plugin
    Migrate(MigrateArgs),
    /// List the applications in the input, and how each is wired
    Inventory(InventoryArgs),
    /// Render, and turn Config Connector resources into a Terraform module
    Terraform(TerraformArgs),
    /// Act as an Argo CD config management plugin
    #[command(subcommand)]
    Argocd(ArgocdCommand),
    /// Print a shell's completion script
    Completions {
        /// Whose script
        shell: clap_complete::Shell,
    },
    /// Print the version
    Version,
}

pub fn parse() -> Result<Cli, clap::Error> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let cli = without_idle_variables(help::describe(Cli::command()));
    refuse_cluster_name(&cli, &arguments)?;
    let arguments = with_command_first(&cli, arguments)?;
    let command = arguments.get(1).cloned().unwrap_or_default();
    let matches = cli.try_get_matches_from(arguments).map_err(|error| tips::improve(error, &command))?;
    Cli::from_arg_matches(&matches)
}

/// The word, unless it is a flag, a command, or the name of something to read.
fn stray_word<'w>(cli: &clap::Command, word: &'w OsString) -> Option<&'w str> {
    let is_known = word == "help" || cli.find_subcommand(word).is_some() || Path::new(word).symlink_metadata().is_ok();
    word.to_str().filter(|word| !is_known && !word.starts_with('-'))
}

/// `--cluster` takes a name in kubectl, and here that name would be read as a PATH.
fn refuse_cluster_name(cli: &clap::Command, arguments: &[OsString]) -> Result<(), clap::Error> {
    let after_flag =
        arguments.windows(2).find(|pair| pair[0] == "--cluster").and_then(|pair| stray_word(cli, &pair[1]));
    let is_for_fleet = arguments.get(1).is_some_and(|word| word == "fleet");
    match after_flag {
        Some(word) if !is_for_fleet => {
            let message = format!("there is no file or folder `{word}`\n\n  tip: {}", tips::CLUSTER);
            Err(Cli::command().error(ErrorKind::InvalidValue, message))
        }
        _ => Ok(()),
    }
}

/// A first word that is no file is more likely meant as a command, if it is nearly one, or is another tool's.
fn refuse_unknown_command(cli: &clap::Command, word: &str) -> Result<(), clap::Error> {
    let advice = match tips::for_command(word) {
        Some(tip) => format!("\n\n  tip: {tip}"),
        None => did_you_mean(word, cli.get_subcommands().map(clap::Command::get_name)),
    };
    if advice.is_empty() {
        return Ok(());
    }
    Err(Cli::command().error(ErrorKind::InvalidSubcommand, format!("unknown command `{word}`{advice}")))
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
    if let Some(word) = arguments.get(at).and_then(|word| stray_word(cli, word)) {
        refuse_unknown_command(cli, word)?;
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
