//! The commands that write manifests: `render`, each step by itself, and `check`.

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

use super::ending::Exit;
use super::flags::{Common, StepArgs};
use super::run::{Misuse, Product, Run};
use super::step_flags::StepFlags;
use crate::commands;
use crate::hosts::argocd::{refuse_bypasses, refuse_hydrators_of_secrets};
use crate::hosts::helm;
use crate::output::deployment::Hooks;
use crate::steps::StepName;

#[derive(Args)]
pub struct RenderArgs {
    #[command(flatten)]
    pub step: StepArgs,
    #[command(flatten)]
    flags: StepFlags,
}

/// Each step in the engine's list is a command.
pub struct StepCommand {
    pub name: StepName,
    pub args: RenderArgs,
}

/// The step that a command's name stands for, with that name and its summary.
fn step_named(word: &str) -> Option<(StepName, &'static str, &'static str)> {
    StepName::ALL.iter().copied().find(|(_, name, _)| *name == word)
}

impl Subcommand for StepCommand {
    fn augment_subcommands(cli: clap::Command) -> clap::Command {
        cli.subcommands(StepName::ALL.iter().map(|&(step, name, about)| {
            StepFlags::augment_for(step, StepArgs::augment_args(clap::Command::new(name))).about(about)
        }))
    }

    fn augment_subcommands_for_update(cli: clap::Command) -> clap::Command {
        Self::augment_subcommands(cli)
    }

    fn has_subcommand(word: &str) -> bool {
        step_named(word).is_some()
    }
}

impl FromArgMatches for StepCommand {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = matches.subcommand().and_then(|(word, matches)| Some((step_named(word)?.0, matches)));
        let (name, matches) = chosen.ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidSubcommand))?;
        let args = RenderArgs { step: StepArgs::from_arg_matches(matches)?, flags: StepFlags::of_step(name, matches)? };
        Ok(Self { name, args })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|command| *self = command)
    }
}

/// Runs one step, or else the config's.
pub fn command(args: RenderArgs, step: Option<StepName>) -> Result<Exit, Misuse> {
    let StepArgs { output, folder, hooks, common } = args.step;
    folder.refuse_json(output)?;
    let mut run = Run::with_folder(&common, folder)?;
    args.flags.add_to(&mut run.options);
    if run.folder.out_dir.is_some() && common.recording.defer_secrets && !run.options.steps.preserve.names_nothing() {
        return Err(Misuse::Flags("the second run gets no flags, so name what is to be preserved in the config"));
    }
    run.options.steps.only = step.map(|step| vec![step]);
    run.options.drops_later_hooks = run.folder.out_dir.is_some() && hooks == Hooks::Install;
    if helm::is_host() && run.diagnostics.ok(helm::prepare(common.live.access(), &mut run.options)).is_none() {
        return Ok(run.fail());
    }
    Ok(run.execute(|_| Product::Manifests(output)))
}

pub fn check(common: &Common) -> Result<Exit, Misuse> {
    let mut run = Run::new(common)?;
    run.options.steps.only = Some(Vec::new());
    let given = run.app.recipe.build.capabilities.clone();
    Ok(run.execute(|stage| {
        super::builds::excuse_unbuilt_for_check(stage);
        let summary = commands::check::check(stage, &given, None);
        refuse_bypasses(&stage.items, &mut stage.diagnostics);
        refuse_hydrators_of_secrets(&stage.items, &mut stage.diagnostics);
        if !summary.gaps().is_empty() {
            stage.diagnostics.push(summary.note("pass the definitions with --schemas, or read a cluster"));
        }
        if stage.context.is_resource_list { Product::Manifests(None) } else { Product::report(String::new()) }
    }))
}
