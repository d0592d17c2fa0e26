//! The flags that commands share, and the options that they come to.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};

use super::builds::{BuildArgs, users_cache};
use super::decryption::Decrypt;
use super::duration::duration;
use super::ending::log_failure;
use super::paths::PathArgs;
use super::progress::Progress;
use super::run::{Misuse, inputs_or_stdin, refuse_if};
use super::stores::StoreArgs;
use crate::app::{App, Recipe};
use crate::diagnostics::{self, Sink, Waiver};
use crate::engine::{LiveState, Options};
use crate::object::{Files, Input};
use crate::output::deployment::Hooks;
use crate::secrets::sops::Decryption;
use crate::sources::{Access, Cluster, Grant, Rank, Variables};
use crate::yaml::{Syntax, Value};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct StepArgs {
    /// The output's syntax [default: as the input came]
    #[arg(short, long, env = "PRERENDER_OUTPUT", value_name = "FORMAT", value_parser = syntax())]
    pub output: Option<Syntax>,
    #[command(flatten)]
    pub folder: FolderArgs,
    /// Which of a chart's hooks go to that folder
    #[arg(long, env = "PRERENDER_HOOKS", value_name = "WHICH", default_value = "install")]
    pub hooks: Hooks,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args, Clone, Default)]
pub struct FolderArgs {
    /// Keep one file for each object in this folder
    #[arg(long, env = "PRERENDER_OUT_DIR", value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Let secret values into that folder
    #[arg(long, env = "PRERENDER_WRITE_SECRETS", value_parser = BoolishValueParser::new())]
    pub write_secrets: bool,
}

impl FolderArgs {
    pub fn refuse_json(&self, output: Option<Syntax>) -> Result<(), Misuse> {
        refuse_if(self.out_dir.is_some() && output == Some(Syntax::Json), "--out-dir writes only YAML")
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct Common {
    #[command(flatten)]
    paths: PathArgs,
    /// The same as --build DIR
    #[arg(short = 'k', long = "kustomize", value_name = "DIR")]
    after_k: Vec<PathBuf>,
    /// A Render config [default: the one among PATH's files]
    #[arg(short, long, env = "PRERENDER_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// For objects that name none; it is not written into them
    #[arg(short, long, env = "PRERENDER_NAMESPACE", value_parser = NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
    /// Set a variable; it beats the config's
    #[arg(long = "var", env = "PRERENDER_VAR", hide_env_values = true, value_name = "NAME=VALUE", value_parser = variable)]
    pub variables: Vec<(String, Value)>,
    /// Read variables: .env, YAML, JSON or Terraform's outputs
    #[arg(long = "var-file", env = "PRERENDER_VAR_FILE", value_name = "FILE")]
    pub var_files: Vec<PathBuf>,
    /// Read SOPS files: for `sources` only, or `all` for the output too
    #[arg(long, env = "PRERENDER_DECRYPT", value_name = "WHAT", hide_possible_values = true)]
    pub decrypt: Option<Decrypt>,
    /// Definitions of custom kinds; adds to the config's
    #[arg(long, env = "PRERENDER_SCHEMAS", value_name = "PATH", value_delimiter = ',')]
    pub schemas: Vec<PathBuf>,
    /// Accept input with no objects
    #[arg(long, env = "PRERENDER_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    pub allow_empty: bool,
    #[command(flatten)]
    pub live: LiveArgs,
    #[command(flatten)]
    pub recording: RecordArgs,
    #[command(flatten)]
    pub builds: BuildArgs,
    #[command(flatten)]
    pub messages: MessageArgs,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Messages")]
pub struct MessageArgs {
    /// Fail on warnings too
    #[arg(long, env = "PRERENDER_STRICT", value_parser = BoolishValueParser::new())]
    pub strict: bool,
    /// Make the messages of this code notes
    #[arg(long, env = "PRERENDER_WAIVE", value_name = "CODE", value_delimiter = ',')]
    pub waive: Vec<Waiver>,
    /// Show only errors
    #[arg(short, long, env = "PRERENDER_QUIET", value_parser = BoolishValueParser::new())]
    pub quiet: bool,
    /// Write a copy of the messages
    #[arg(long, env = "PRERENDER_LOG_FILE", value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// For stderr
    #[arg(long, env = "PRERENDER_MESSAGE_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub message_format: diagnostics::Format,
}

impl MessageArgs {
    pub fn sink(&self) -> Sink {
        let mut sink = Sink::default();
        sink.set_strict(self.strict);
        sink.waive(&self.waive);
        // By the time that the log is written, the output is out.
        if let (Some(path), true) = (&self.log_file, self.strict) {
            let is_new = path.symlink_metadata().is_err();
            let opened = std::fs::File::options().create(true).append(true).open(path).map(drop);
            // The log may yet be refused, for having the name of an output.
            if is_new {
                _ = std::fs::remove_file(path);
            }
            sink.extend(opened.err().map(|error| log_failure(path, &error)));
        }
        sink
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Live state")]
pub struct LiveArgs {
    /// Manifests or a recording that stand in for the cluster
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
    /// Read this pod's cluster, as its service account
    #[arg(long, env = "PRERENDER_IN_CLUSTER", value_parser = BoolishValueParser::new())]
    pub in_cluster: bool,
    /// Impersonate a user
    #[arg(long = "as", env = "PRERENDER_AS", value_name = "USER", value_parser = NonEmptyStringValueParser::new())]
    pub as_user: Option<String>,
    /// Impersonate a group
    #[arg(long = "as-group", env = "PRERENDER_AS_GROUP", value_name = "GROUP", requires = "as_user")]
    pub as_groups: Vec<String>,
    #[command(flatten)]
    pub stores: StoreArgs,
    /// Read only this NAMESPACE[/KIND[/NAME]] or STORE:PATH; takes `*`
    #[arg(long, env = "PRERENDER_ALLOW", value_name = "GRANT", value_delimiter = ',')]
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
    /// Write nothing, and exit 3 if a recording or folder is stale
    #[arg(long, env = "PRERENDER_VERIFY", value_parser = BoolishValueParser::new())]
    pub verify: bool,
    /// Record Secrets' values too
    #[arg(long, env = "PRERENDER_RECORD_SECRETS", value_parser = BoolishValueParser::new())]
    pub record_secrets: bool,
    /// Use stand-ins for secret values that are not at hand
    #[arg(long, env = "PRERENDER_FAKE_SECRETS", value_parser = BoolishValueParser::new())]
    pub fake_secrets: bool,
    /// Leave references to secrets for a second run
    #[arg(long, env = "PRERENDER_DEFER_SECRETS", value_parser = BoolishValueParser::new())]
    pub defer_secrets: bool,
    /// Write ExternalSecrets in place of secret values
    #[arg(long, env = "PRERENDER_EXTERNAL_SECRETS", value_parser = BoolishValueParser::new())]
    pub external_secrets: bool,
}

impl Common {
    pub fn paths(&self) -> Vec<PathBuf> {
        [self.paths.all(), self.after_k.clone()].concat()
    }

    pub fn set_paths(&mut self, paths: Vec<PathBuf>) {
        self.paths = paths.into();
        self.after_k.clear();
    }

    /// Reads the variables, the keys and the fixtures that the flags name.
    pub fn describe(&self, progress: &Arc<Progress>, diagnostics: &mut Sink) -> Result<(App, Options), Misuse> {
        let recipe = Recipe {
            inputs: inputs_or_stdin(&self.paths())?,
            config: self.config.as_deref().map(Input::of_argument),
            build: self.builds.settings(&self.paths()),
            ..Recipe::default()
        };
        let mut options =
            self.live.options(progress, self.decrypt.map(|mode| mode.with_keys(None, diagnostics)), diagnostics);
        options.loader.permissions = self.builds.permissions.permissions(users_cache());
        options.schemas = self.schemas.iter().map(|path| Input::of_argument(path)).collect();
        options.allows_empty = self.allow_empty;
        options.policy.defers_secrets = self.recording.defer_secrets;
        options.policy.makes_external_secrets = self.recording.external_secrets;
        options.policy.fakes_secrets = self.recording.fake_secrets;
        let mut variables = Variables::default();
        self.var_files.iter().for_each(|file| variables.add_file(Rank::File, file, options.keys(), diagnostics));
        self.variables.iter().for_each(|(name, value)| variables.set(Rank::Single, name, value.clone()));
        Ok((App { recipe, namespace: self.namespace.clone(), variables: variables.into(), ..App::default() }, options))
    }

    /// The files and folders that the flags name, other than fixtures.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let paths = self.paths();
        let values = self.builds.values_files(&paths);
        let files = [&paths, &self.schemas, &self.var_files, &values].into_iter().flatten();
        files.chain(&self.config).chain(&self.live.kubeconfig).chain(self.live.stores.paths()).cloned().collect()
    }

    pub fn refuse_conflicts(&self, has_folder: bool) -> Result<(), Misuse> {
        self.live.refuse_conflicts()?;
        let RecordArgs { ref record, verify, record_secrets, fake_secrets, defer_secrets, external_secrets } =
            self.recording;
        refuse_if(defer_secrets && external_secrets, "--defer-secrets can't go with --external-secrets")?;
        refuse_if(
            record_secrets && external_secrets,
            "--external-secrets reads no secret, so it can't go with --record-secrets",
        )?;
        refuse_if(record_secrets && record.is_none(), "--record-secrets needs --record FILE")?;
        refuse_if(verify && record.is_none() && !has_folder, "--verify needs --record FILE or --out-dir DIR")?;
        refuse_if(record_secrets && fake_secrets, "--record-secrets would record the stand-ins of --fake-secrets")?;
        let decrypts_all = self.decrypt == Some(Decrypt::All);
        refuse_if(
            defer_secrets && decrypts_all,
            "--defer-secrets writes no secret, so it can't go with --decrypt all",
        )?;
        self.builds.refuse_conflicts(&self.paths(), &self.paths.after_f)
    }
}

impl LiveArgs {
    pub fn options(
        &self,
        progress: &Arc<Progress>,
        decryption: Option<Arc<Decryption>>,
        diagnostics: &mut Sink,
    ) -> Options {
        let mut options =
            Options { decryption, stores: self.stores.stores(self.timeout, diagnostics), ..Options::default() };
        if let Some(access) = self.access() {
            diagnostics.ok(access.check_names());
            let progress = Arc::clone(progress);
            let cluster = Cluster::new(access, move |done, total| progress.show("reading the cluster", done, total));
            options.live = Some(LiveState::of_cluster(cluster));
        } else if !self.fixtures.is_empty() {
            let inputs: Vec<Input> = self.fixtures.iter().map(|path| Input::of_argument(path)).collect();
            options.live = Some(LiveState::of_files(Files::of_inputs(&inputs), options.keys()));
        }
        options.policy.grants = (!self.allow.is_empty()).then(|| self.allow.clone());
        options.policy.store_grants.clone_from(&options.policy.grants);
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

    pub fn refuse_conflicts(&self) -> Result<(), Misuse> {
        refuse_if(
            self.access().is_some() && !self.fixtures.is_empty(),
            "--fixtures stands in for a cluster, so it can't go with --cluster, --kubeconfig, --context or --in-cluster",
        )?;
        let uses_kubeconfig = self.kubeconfig.is_some() || self.context.is_some();
        refuse_if(self.in_cluster && uses_kubeconfig, "--in-cluster can't go with --kubeconfig or --context")
    }
}

pub fn syntax() -> impl TypedValueParser<Value = Syntax> {
    PossibleValuesParser::new(["yaml", "json"]).map(|name| if name == "json" { Syntax::Json } else { Syntax::Yaml })
}

pub fn variable(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.into()))
}
