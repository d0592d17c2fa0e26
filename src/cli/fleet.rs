//! The `fleet` commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::builds::PermissionArgs;
use super::decryption::Decrypt;
use super::diff_formats::Format;
use super::duration::duration;
use super::ending::{self, Exit};
use super::flags::MessageArgs;
use super::targets::Inputs;
use super::terminal::Progress;
use super::{explain, fleet_formats, record};
use crate::fleet::explain::SourcePattern;
use crate::fleet::{self, Batch, Fleet, Only, changes};
use crate::hosts::Base;
use crate::krm::files::has_manifest_extension;
use crate::krm::{Diagnostic, Problem, Target, promote_warnings};
use crate::live::Access;
use crate::reports::diff;

const DEFAULT_FILE: &str = "fleet.yaml";

#[derive(Subcommand)]
pub enum FleetCommand {
    /// Render every app for every cluster to a folder, offline
    Render {
        /// Leave the folder alone, and exit 3 if it is out of date
        #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
        verify: bool,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// Show what changes where since another revision, and why; exit 3 if anything does
    Diff {
        /// A Git revision, or another checkout
        #[arg(long, env = "PRERENDER_BASE", value_name = "REV|DIR", value_parser = NonEmptyStringValueParser::new())]
        base: String,
        /// The report's format
        #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "text")]
        output: Format,
        /// Don't compare this field
        #[arg(long, env = "PRERENDER_IGNORE", value_name = "[KIND:[NAME:]]PATH")]
        ignore: Vec<Target>,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// Record what each cluster's apps read from it
    Record {
        #[command(flatten)]
        access: AccessArgs,
        /// Leave the recordings alone, and exit 3 if a cluster no longer matches its own
        #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
        verify: bool,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// List every reference, or those that read one value
    Explain {
        /// Only the references that read this; takes `*`
        #[arg(long, env = "PRERENDER_SOURCE", value_name = "KIND/[NS/]NAME[#KEY]")]
        source: Option<SourcePattern>,
        /// The report's format
        #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "table")]
        output: ExplainFormat,
        #[command(flatten)]
        fleet: FleetArgs,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExplainFormat {
    Table,
    Json,
}

#[derive(Args)]
pub struct FleetArgs {
    /// The Fleet, or a folder with a fleet.yaml
    #[arg(value_name = "FILE", default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Only these clusters or apps; takes `*`
    #[arg(long, env = "PRERENDER_ONLY", value_name = "CLUSTER[/APP]", value_delimiter = ',')]
    only: Vec<Only>,
    /// Let references read what SOPS has encrypted for an age key
    #[arg(long, env = "PRERENDER_DECRYPT", value_name = "WHAT", value_parser = ["sources"])]
    decrypt: Option<String>,
    /// Accept an app with no objects, and a fleet with no apps
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,
    #[command(flatten)]
    messages: MessageArgs,
    #[command(flatten)]
    permissions: PermissionArgs,
}

#[derive(Args)]
pub struct AccessArgs {
    /// A cluster to record, and its kubeconfig context if that has another name
    #[arg(long = "context", value_name = "CLUSTER[=CONTEXT]", required = true, value_parser = NonEmptyStringValueParser::new())]
    contexts: Vec<String>,
    /// The kubeconfig that has those contexts
    #[arg(long, env = "PRERENDER_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// One deadline for all of an app's reads
    #[arg(long, env = "PRERENDER_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
}

/// A command's messages so far.
struct Log {
    diagnostics: Vec<Diagnostic>,
    is_strict: bool,
}

impl Log {
    /// Applies `--strict` to the messages so far, and tells whether the command may go on to write.
    fn passes(&mut self) -> bool {
        if self.is_strict {
            promote_warnings(&mut self.diagnostics);
        }
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn or_report<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.diagnostics.push(Diagnostic::error(problem))).ok()
    }
}

/// What goes to stdout, and whether anything is out of date or has changed. None after a failure.
type Outcome = Option<(String, bool)>;

pub fn command(command: FleetCommand) -> Exit {
    match command {
        FleetCommand::Render { verify, fleet } => fleet.execute(|fleet, batch, log| {
            let (folder, updates) = fleet::render::prepare(fleet, batch, verify, &mut log.diagnostics)?;
            log.passes().then(|| (String::new(), folder.finish(&updates, &mut log.diagnostics)))
        }),
        FleetCommand::Diff { base, output, ignore, fleet } => fleet.execute(|fleet, batch, log| {
            let changes =
                compare(fleet, &base, batch, &diff::Options { ignored: ignore, ..diff::Options::default() }, log)?;
            log.passes().then(|| (fleet_formats::report(&changes, output), !changes.groups.is_empty()))
        }),
        FleetCommand::Record { access, verify, fleet } => {
            fleet.execute(|fleet, batch, log| record(fleet, batch, access, verify, log))
        }
        FleetCommand::Explain { source, output, fleet } => fleet.execute(|fleet, batch, log| {
            let readings = fleet::explain::readings(fleet, batch, source.as_ref(), &mut log.diagnostics);
            let text = match output {
                ExplainFormat::Table => explain::fleet_table(&readings),
                ExplainFormat::Json => format!("{:#}\n", json!({"references": readings})),
            };
            log.passes().then_some((text, false))
        }),
    }
}

impl FleetArgs {
    fn execute(mut self, work: impl FnOnce(&Fleet, &Batch, &mut Log) -> Outcome) -> Exit {
        let file = if self.file.is_dir() { self.file.join(DEFAULT_FILE) } else { self.file };
        let (progress, mut log) = (Progress::new(), Log { diagnostics: Vec::new(), is_strict: self.messages.strict });
        let batch = Batch {
            only: &self.only,
            permissions: self.permissions.permissions(),
            decryption: self.decrypt.map(|_| Decrypt::Sources.with_keys(None, &mut log.diagnostics)),
            allows_empty: self.allow_empty,
            progress: &|done, total| progress.show("rendering", done, total),
        };
        let fleet = Fleet::read(&file, batch.keys(), &mut log.diagnostics);
        // What builds will read isn't known yet, so any YAML file may be an input. With a broken Fleet, so may JSON.
        let log_file = self.messages.log_file.iter().filter(|file| {
            has_manifest_extension(file) && (fleet.is_none() || file.extension() != Some("json".as_ref()))
        });
        let inputs = Inputs(fleet.iter().flat_map(Fleet::inputs).chain([&file]).chain(log_file).cloned().collect());
        log.diagnostics.extend(inputs.refuse_targets(&[], &mut self.messages.log_file, &Default::default()));
        let (stdout, has_drift) = fleet.and_then(|fleet| work(&fleet, &batch, &mut log)).unwrap_or_default();
        progress.clear();
        ending::print(&stdout, log.diagnostics, &self.messages).or_drift(has_drift)
    }
}

fn compare(
    fleet: &Fleet,
    base: &str,
    batch: &Batch,
    options: &diff::Options,
    log: &mut Log,
) -> Option<changes::Changes> {
    let base = log.or_report(Base::open(base, &fleet.file, Some(&fleet.out)))?;
    let (file, mut faults) = (log.or_report(base.input(&fleet.file))?, Vec::new());
    let old = file.exists().then(|| Fleet::read(&file, batch.keys(), &mut faults)).flatten();
    log.diagnostics.extend(base.errors_among(faults));
    if !file.exists() {
        let warning = format!("{} has no {}, so every object counts as new", base.name(), fleet.file.display());
        log.diagnostics.push(Diagnostic::warning(warning));
    }
    Some(changes::between(old.as_ref(), fleet, &base, batch, options, &mut log.diagnostics))
}

fn record(
    fleet: &Fleet,
    batch: &Batch,
    AccessArgs { contexts, kubeconfig, timeout }: AccessArgs,
    is_verifying: bool,
    log: &mut Log,
) -> Outcome {
    let way = |text: &String| {
        let (cluster, context) = text.split_once('=').unwrap_or((text, text));
        (
            cluster.to_owned(),
            Access { kubeconfig: kubeconfig.clone(), context: Some(context.to_owned()), timeout, ..Access::default() },
        )
    };
    let recorded =
        fleet::record::record(fleet, batch, contexts.iter().map(way).collect(), is_verifying, &mut log.diagnostics);
    let is_stale = recorded.iter().any(|recording| recording.is_stale);
    // A stale recording exits 3, so `--strict` must not turn its warnings into exit 1.
    log.is_strict &= !is_stale;
    let is_to_write = log.passes() && !is_verifying;
    for recording in recorded.iter().filter(|_| is_to_write) {
        let folder = recording.file.parent().filter(|folder| *folder != Path::new(""));
        let written = folder
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| record::replace_file(recording.file, &recording.text, false));
        log.or_report(written.map_err(|error| format!("can't write {}: {error}", recording.file.display()).into()));
    }
    Some((String::new(), is_stale))
}
