//! The `fleet` commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::builds::{PermissionArgs, users_cache};
use super::decryption::Decrypt;
use super::duration::duration;
use super::ending::{self, Exit, Report};
use super::explain;
use super::flags::MessageArgs;
use super::following::{FollowArgs, Writing};
use super::progress::Progress;
use super::report::{self, DiffFormat};
use super::stores::StoreArgs;
use super::targets::{Inputs, refuse_log_over};
use crate::app::Loader;
use crate::commands::diff;
use crate::commands::fleet::{self, Batch, Fleet, Only, changes};
use crate::diagnostics::{Problem, Sink, problem};
use crate::engine::Options;
use crate::object::{Address, Target};
use crate::output::Destination;
use crate::sources::{Access, Policy};

#[derive(Subcommand)]
pub enum FleetCommand {
    /// Render every app for every cluster to a folder, offline
    Render {
        /// Leave the folder alone, and exit 3 if it is out of date
        #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
        verify: bool,
        /// With --flux or --argocd: the folder to write [default: rendered]
        #[arg(long, value_name = "DIR", requires = "root")]
        out_dir: Option<PathBuf>,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// Show what changes where since another revision, and why; exit 3 if anything does
    Diff {
        /// A Git revision (its merge base with HEAD), or another checkout
        #[arg(long, env = "PRERENDER_BASE", value_name = "REV|DIR", value_parser = NonEmptyStringValueParser::new())]
        base: String,
        /// The report's format
        #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", default_value = "text")]
        output: DiffFormat,
        /// Don't compare this field
        #[arg(long, env = "PRERENDER_IGNORE", value_name = "FIELD")]
        ignore: Vec<Target>,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// Fail on what each cluster would refuse, by its own definitions, version and namespaces
    Check {
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// Record what each cluster's apps read from it
    Record {
        #[command(flatten)]
        access: AccessArgs,
        /// With --flux or --argocd: the recording to write. The other commands take it as --fixtures
        #[arg(long, value_name = "FILE", requires = "root")]
        record: Option<PathBuf>,
        /// Leave the recordings alone, and exit 3 if a cluster no longer matches its own
        #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
        verify: bool,
        #[command(flatten)]
        fleet: FleetArgs,
    },
    /// List every reference, or those that read one value
    Explain {
        /// Only the references that read this KIND/[NS/]NAME or STORE:PATH; takes `*`
        #[arg(long, env = "PRERENDER_SOURCE", value_name = "ADDRESS[#KEY]", value_parser = Address::parse)]
        source: Option<Address>,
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
    /// The Fleet, or a folder with a fleet.yaml or fleet.yml [default: .]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(short = 'f', long = "filename", value_name = "FILE", conflicts_with_all = ["file", "root"])]
    after_f: Option<PathBuf>,
    /// Only these clusters or apps; takes `*`
    #[arg(long, env = "PRERENDER_ONLY", value_name = "CLUSTER[/APP]", value_delimiter = ',')]
    only: Vec<Only>,
    /// Let references read what SOPS has encrypted for an age key
    #[arg(long, env = "PRERENDER_DECRYPT", value_name = "WHAT", value_parser = ["sources"])]
    decrypt: Option<String>,
    /// Use stand-ins for secret values that are not at hand
    #[arg(long, env = "PRERENDER_FAKE_SECRETS", value_parser = BoolishValueParser::new())]
    fake_secrets: bool,
    #[command(flatten)]
    stores: StoreArgs,
    /// One deadline for all of an app's reads
    #[arg(long, env = "PRERENDER_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
    /// Accept an app with no objects, and a fleet with no apps
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,
    #[command(flatten)]
    following: FollowArgs,
    #[command(flatten)]
    permissions: PermissionArgs,
    #[command(flatten)]
    messages: MessageArgs,
}

#[derive(Args)]
pub struct AccessArgs {
    /// A cluster to record, and its kubeconfig context if that has another name
    #[arg(long = "context", value_name = "CLUSTER[=CONTEXT]", required = true, value_parser = NonEmptyStringValueParser::new())]
    contexts: Vec<String>,
    /// The kubeconfig that has those contexts
    #[arg(long, env = "PRERENDER_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

pub fn command(command: FleetCommand) -> Exit {
    match command {
        FleetCommand::Render { verify, out_dir, fleet } => {
            fleet.with(Writing::Folder(out_dir)).execute(|fleet, batch, diagnostics| {
                fleet::render(fleet, batch, verify, diagnostics);
                Report::default()
            })
        }
        FleetCommand::Diff { base, output, ignore, fleet } => fleet.execute(|fleet, batch, diagnostics| {
            let options = diff::DiffOptions { ignored: ignore, ..diff::DiffOptions::default() };
            report::write(&changes::since(&base, fleet, batch, &options, diagnostics).unwrap_or_default(), output)
        }),
        FleetCommand::Check { fleet } => fleet.execute(|fleet, batch, diagnostics| {
            fleet::check(fleet, batch, diagnostics);
            Report::default()
        }),
        FleetCommand::Record { access, record, verify, fleet } => {
            let timeout = fleet.timeout;
            fleet.with(Writing::Recording(record)).execute(|fleet, batch, diagnostics| {
                fleet::record(fleet, batch, &access.by_cluster(fleet, timeout), verify, diagnostics);
                Report::default()
            })
        }
        FleetCommand::Explain { source, output, fleet } => fleet.execute(|fleet, batch, diagnostics| {
            let readings = fleet::explain::readings(fleet, batch, source.as_ref(), diagnostics);
            Report::from(match output {
                ExplainFormat::Table => explain::fleet_table(&readings),
                ExplainFormat::Json => format!("{:#}\n", json!({"references": readings})),
            })
        }),
    }
}

impl FleetArgs {
    fn with(mut self, writing: Writing) -> Self {
        self.following.writing = writing;
        self
    }

    fn execute(mut self, work: impl FnOnce(&Fleet, &Batch, &mut Sink) -> Report) -> Exit {
        let named = self.file.or(self.after_f);
        let progress = Progress::in_logs_too(&self.messages);
        let mut diagnostics = self.messages.sink();
        let options = Options {
            loader: Loader {
                permissions: self.permissions.permissions(users_cache()),
                cache: Some(Arc::default()),
                base: None,
            },
            decryption: self.decrypt.map(|_| Decrypt::Sources.with_keys(None, &mut diagnostics)),
            stores: self.stores.stores(self.timeout, &mut diagnostics),
            policy: Policy { fakes_secrets: self.fake_secrets, ..Policy::default() },
            allows_empty: self.allow_empty,
            destination: Destination::Report,
            ..Options::default()
        };
        let mut file = None;
        let fleet = match self.following.fleet() {
            Some(fleet) => diagnostics.ok(fleet),
            None => {
                file = diagnostics.ok(find_fleet(&named.unwrap_or_default()));
                file.as_ref().and_then(|file| Fleet::read(file, options.keys(), None, &mut diagnostics))
            }
        };
        let show_progress = |done, total| progress.show("rendering", done, total);
        let batch = Batch { only: &self.only, options, progress: &show_progress };
        let mut inputs =
            Inputs(fleet.iter().flat_map(Fleet::inputs).chain(&file).chain(self.stores.paths()).cloned().collect());
        // What builds will read isn't known yet, so any YAML file may be an input. With a broken Fleet, so may JSON.
        let log_file = self.messages.log_file.as_deref();
        inputs.add_unknown(log_file.filter(|file| fleet.is_none() || file.extension() != Some("json".as_ref())));
        diagnostics.extend(inputs.refuse_targets(&[], &mut self.messages.log_file, &Default::default()));
        let recordings = fleet.iter().flat_map(|fleet| &fleet.clusters).flat_map(|cluster| &cluster.recording);
        let outputs = fleet.iter().map(|fleet| &fleet.out).chain(recordings);
        diagnostics.extend(refuse_log_over(outputs, &mut self.messages.log_file));
        let report = fleet.map(|fleet| work(&fleet, &batch, &mut diagnostics)).unwrap_or_default();
        progress.clear();
        ending::print(report, diagnostics, &self.messages)
    }
}

/// An empty path is the working folder.
fn find_fleet(path: &Path) -> Result<PathBuf, Problem> {
    if !Path::new(".").join(path).is_dir() {
        return Ok(path.to_owned());
    }
    let [yaml, yml] = ["fleet.yaml", "fleet.yml"].map(|name| path.join(name));
    match (yaml.exists(), yml.exists()) {
        (true, _) => Ok(yaml),
        (false, true) => Ok(yml),
        (false, false) => Err(problem!(UnreadableFile, "there is no {}", yaml.display())
            .help("name the Fleet, or follow a repository as it is with --flux PATH or --argocd PATH")),
    }
}

impl AccessArgs {
    /// Each cluster's name, and the way to reach it.
    fn by_cluster(&self, fleet: &Fleet, timeout: Duration) -> Vec<(String, Access)> {
        let common = Access { kubeconfig: self.kubeconfig.clone(), timeout, ..Access::default() };
        let only = fleet.clusters.first().filter(|_| fleet.is_from_flags).map(|cluster| &cluster.name);
        let way = |text: &String| {
            let (cluster, context) = text.split_once('=').unwrap_or((only.unwrap_or(text), text));
            (cluster.to_owned(), Access { context: Some(context.to_owned()), ..common.clone() })
        };
        self.contexts.iter().map(way).collect()
    }
}
