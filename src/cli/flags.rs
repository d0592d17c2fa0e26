//! The flags that commands share, and the options that they come to.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, ValueEnum};

use super::builds::BuildArgs;
use super::decryption::Decrypt;
use super::duration::duration;
use super::input::read;
use super::out_dir::FolderArgs;
use super::terminal::Progress;
use crate::engine::{LiveState, Options};
use crate::hosts::kpt;
use crate::krm::sops::Decryption;
use crate::krm::{Documents, Variables};
use crate::live::{Access, Cluster, Grant};
use crate::yaml::{Syntax, Value};

#[derive(Args)]
pub struct StepArgs {
    /// The output's syntax [default: as the input came]
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT")]
    pub output: Option<Format>,
    #[command(flatten)]
    pub folder: FolderArgs,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    pub fn conflict(format: Option<Self>, folder: &FolderArgs) -> Option<&'static str> {
        (folder.out_dir.is_some() && matches!(format, Some(Self::Json))).then_some("--out-dir writes only YAML")
    }
}

impl From<Format> for Syntax {
    fn from(format: Format) -> Self {
        match format {
            Format::Yaml => Self::Yaml,
            Format::Json => Self::Json,
        }
    }
}

#[derive(Args, Clone)]
pub struct Common {
    /// Files, folders, or - for stdin [default: stdin]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A Render config [default: the one among PATH's files]
    #[arg(short, long, env = "PRERENDER_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The namespace of objects that name none [default: the config's, then `default`]
    #[arg(short, long, env = "PRERENDER_NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
    /// Set a variable; it beats the config's
    #[arg(long = "var", env = "PRERENDER_VAR", hide_env_values = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, Value)>,
    /// Read variables from a .env, YAML or JSON file, or from Terraform's outputs; later files win
    #[arg(long = "var-file", env = "PRERENDER_VAR_FILE", value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// Read what SOPS has encrypted for an age key
    #[arg(long, env = "PRERENDER_DECRYPT", value_name = "WHAT")]
    pub decrypt: Option<Decrypt>,
    /// Files or folders with the definitions of custom kinds; adds to the config's
    #[arg(long, env = "PRERENDER_SCHEMAS", value_name = "PATH", value_delimiter = ',')]
    pub schemas: Vec<PathBuf>,
    /// Accept input with no objects
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    pub allow_empty: bool,
    #[command(flatten)]
    pub messages: MessageArgs,
    #[command(flatten)]
    pub live: LiveArgs,
    #[command(flatten)]
    pub recording: RecordArgs,
    #[command(flatten)]
    pub builds: BuildArgs,
}

#[derive(Args, Clone, Default)]
pub struct MessageArgs {
    /// Fail on warnings too
    #[arg(long, env = "PRERENDER_STRICT", value_parser = BoolishValueParser::new())]
    pub strict: bool,
    /// Show only errors
    #[arg(short, long, env = "PRERENDER_QUIET", value_parser = BoolishValueParser::new())]
    pub quiet: bool,
    /// Write a copy of the diagnostics
    #[arg(long, env = "PRERENDER_LOG_FILE", value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// How diagnostics are written to stderr
    #[arg(long, env = "PRERENDER_MESSAGE_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum MessageFormat {
    #[default]
    Text,
    /// One object on each line
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Live state")]
pub struct LiveArgs {
    /// Manifests that stand in for the cluster; replaces the config's
    #[arg(long, env = "PRERENDER_FIXTURES", value_name = "PATH", value_delimiter = ',')]
    pub fixtures: Vec<PathBuf>,
    /// Read the cluster of the current kubeconfig context
    #[arg(long, env = "PRERENDER_CLUSTER", value_parser = BoolishValueParser::new())]
    pub cluster: bool,
    /// Read the cluster of this kubeconfig
    #[arg(long, env = "PRERENDER_KUBECONFIG", value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Read the cluster of this kubeconfig context
    #[arg(long, env = "PRERENDER_CONTEXT", value_parser = NonEmptyStringValueParser::new())]
    pub context: Option<String>,
    /// Read the cluster that this pod runs in, as its service account
    #[arg(long, env = "PRERENDER_IN_CLUSTER", value_parser = BoolishValueParser::new())]
    pub in_cluster: bool,
    /// Impersonate a user
    #[arg(long = "as", env = "PRERENDER_AS", value_name = "USER", value_parser = NonEmptyStringValueParser::new())]
    pub as_user: Option<String>,
    /// Impersonate a group
    #[arg(long = "as-group", env = "PRERENDER_AS_GROUP", value_name = "GROUP", requires = "as_user")]
    pub as_groups: Vec<String>,
    /// Read nothing but this; `*` matches any, `_` is cluster scope
    #[arg(long, env = "PRERENDER_ALLOW", value_name = "NAMESPACE[/KIND[/NAME]]", value_delimiter = ',')]
    pub allow: Vec<Grant>,
    /// One deadline for all reads
    #[arg(long, env = "PRERENDER_TIMEOUT", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub timeout: Duration,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Recordings and secrets")]
pub struct RecordArgs {
    /// Write what was read to this file, as fixtures
    #[arg(long, env = "PRERENDER_RECORD", value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Leave the recording and the output folder alone, and exit 3 if either is out of date
    #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
    pub verify: bool,
    /// Record Secrets' values too, in a file that only its owner can read
    #[arg(long, env = "PRERENDER_RECORD_SECRETS", value_parser = BoolishValueParser::new())]
    pub record_secrets: bool,
    /// Use obvious stand-ins for the values that a recording withholds, or that no key decrypts
    #[arg(long, env = "PRERENDER_FAKE_SECRETS", value_parser = BoolishValueParser::new())]
    pub fake_secrets: bool,
    /// Read no Secret, and leave the references that need one for a second run
    #[arg(long, env = "PRERENDER_DEFER_SECRETS", value_parser = BoolishValueParser::new())]
    pub defer_secrets: bool,
}

impl Common {
    /// Reads the files that the flags name.
    pub fn options(&self, progress: &Arc<Progress>) -> Options {
        let mut faults = Vec::new();
        let mut options =
            self.live.options(&self.messages, progress, self.decrypt.map(|mode| mode.with_keys(None, &mut faults)));
        let mut variables = Variables::default();
        self.var_files.iter().for_each(|file| variables.add_file(file, options.keys(), &mut faults));
        self.variables.iter().for_each(|(name, value)| variables.set(name, value.clone()));
        options.config = self.config.as_ref().map(|path| Documents::Text(read(std::slice::from_ref(path))));
        options.schemas = Documents::Text(read(&self.schemas));
        options.namespace.clone_from(&self.namespace);
        let stdin = ["-".into()];
        self.builds.load(if self.paths.is_empty() { &stdin } else { &self.paths }, faults, &mut options);
        options.caller.variables = variables;
        options.var_files.clone_from(&self.var_files);
        options.expected_variables = self.variables.iter().map(|(name, _)| name.clone()).collect();
        options.allows_empty = self.allow_empty;
        options.policy.defers_secrets = self.recording.defer_secrets;
        options.policy.fakes_secrets = self.recording.fake_secrets;
        options
    }
}

impl RecordArgs {
    pub fn conflict(&self, has_folder: bool) -> Option<&'static str> {
        if self.record.is_none() && self.record_secrets {
            Some("--record-secrets needs --record FILE")
        } else if self.record.is_none() && self.verify && !has_folder {
            Some("--verify needs --record FILE or --out-dir DIR")
        } else {
            (self.fake_secrets && self.record_secrets)
                .then_some("--record-secrets would record the stand-ins of --fake-secrets")
        }
    }
}

impl LiveArgs {
    /// The options of a render that has no input yet.
    pub fn options(
        &self,
        messages: &MessageArgs,
        progress: &Arc<Progress>,
        decryption: Option<Arc<Decryption>>,
    ) -> Options {
        let progress = Arc::clone(progress);
        let cluster = self
            .access()
            .map(|access| Cluster::new(access, move |done, total| progress.show("reading the cluster", done, total)));
        let fixtures = || {
            (!self.fixtures.is_empty()).then(|| {
                LiveState::of_files(read(&self.fixtures), decryption.as_ref().map(|decryption| &decryption.keys))
            })
        };
        let mut options = Options {
            live: cluster.map(LiveState::of_cluster).or_else(fixtures),
            decryption,
            is_strict: messages.strict,
            guard: Some(kpt::refuse_secrets),
            ..Options::default()
        };
        options.policy.grants = (!self.allow.is_empty()).then(|| self.allow.clone());
        options
    }

    /// None unless the caller asked for a cluster.
    pub fn access(&self) -> Option<Access> {
        (self.cluster || self.in_cluster || self.kubeconfig.is_some() || self.context.is_some()).then(|| Access {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            in_cluster: self.in_cluster,
            as_user: self.as_user.clone(),
            as_groups: self.as_groups.clone(),
            timeout: self.timeout,
        })
    }

    /// Checked here and not by clap, for which `PRERENDER_CLUSTER=false` counts as given.
    pub fn conflict(&self) -> Option<&'static str> {
        if self.access().is_some() && !self.fixtures.is_empty() {
            Some(
                "--fixtures stands in for a cluster, so it can't go with --cluster, --kubeconfig, --context or --in-cluster",
            )
        } else if self.in_cluster && (self.kubeconfig.is_some() || self.context.is_some()) {
            Some("--in-cluster can't go with --kubeconfig or --context")
        } else {
            None
        }
    }
}

pub fn variable(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.into()))
}
