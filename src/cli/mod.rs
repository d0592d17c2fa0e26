//! The edge: flags to options, and results to text and exit codes.

mod argocd;
mod args;
mod builds;
mod decryption;
mod diff;
mod display;
mod duration;
mod ending;
mod explain;
mod export;
mod flags;
mod fleet;
mod following;
mod help;
mod inventory;
mod migrate;
mod paths;
mod progress;
mod render;
mod report;
mod revisions;
mod run;
mod step_flags;
mod stores;
mod targets;
mod terraform;
mod tips;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use clap::CommandFactory;

use args::{Cli, Command};
use ending::Exit;
use run::Misuse;

pub fn main() -> ExitCode {
    prevent_core_dump();
    ExitCode::from(run() as u8)
}

/// A failed allocation aborts the process, and the core dump would hold secrets. This makes an abort exit with 1.
fn prevent_core_dump() {
    let always = Arc::new(true.into());
    _ = signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGABRT, Exit::Failure as i32, always);
}

fn run() -> Exit {
    if std::env::args_os().skip(1).eq(["help", "references"]) {
        return ending::print_text(help::REFERENCES);
    } else if std::env::args_os().skip(1).eq(["help", "messages"]) {
        return ending::print_text(&crate::diagnostics::table_of_codes());
    }
    let error = match args::parse().map(|cli| dispatch(cli.command)) {
        Ok(Ok(exit)) => return exit,
        Ok(Err(Misuse::NoInput)) => {
            let _ = writeln!(anstream::stderr(), "{}", help::describe(Cli::command()).render_help().ansi());
            return Exit::Usage;
        }
        Ok(Err(Misuse::Flags(message))) => Cli::command().error(clap::error::ErrorKind::ArgumentConflict, message),
        Err(error) => error,
    };
    let _ = error.print();
    if error.use_stderr() { Exit::Usage } else { Exit::Success }
}

fn dispatch(command: Command) -> Result<Exit, Misuse> {
    match command {
        Command::Render(args) => render::command(args, None),
        Command::Step(step) => render::command(step.args, Some(step.name)),
        Command::Check(common) => render::check(&common),
        Command::Diff(args) => diff::command(args),
        Command::Explain(args) => explain::command(args),
        Command::Export(args) => export::command(args),
        Command::Fleet(command) => Ok(fleet::command(command)),
        Command::Migrate(args) => migrate::command(args),
        Command::Inventory(args) => inventory::command(&args),
        Command::Terraform(args) => terraform::command(args),
        Command::Argocd(command) => argocd::command(command),
        Command::Version => Ok(ending::print_text(&Cli::command().render_version())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "prerender", &mut script);
            Ok(ending::print_text(&String::from_utf8_lossy(&script)))
        }
    }
}
