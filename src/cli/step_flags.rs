//! Flags that add to a step's section of the config.

use clap::builder::BoolishValueParser;
use clap::{ArgMatches, Args, FromArgMatches};

use crate::engine::Options;
use crate::object::{Selector, ShortOr, Target};
use crate::steps::StepName;
use crate::steps::preserve::{PreserveConfig, Preset};
use crate::steps::strip::{Profile, Rule, StripConfig};

#[derive(Args, Default)]
pub struct StepFlags {
    #[command(flatten)]
    pub strip: StripArgs,
    #[command(flatten)]
    pub preserve: PreserveArgs,
}

impl StepFlags {
    pub fn add_to(self, options: &mut Options) {
        options.steps.strip = self.strip.into();
        options.steps.preserve = self.preserve.into();
    }

    /// Gives a step's own command the flags of that step, if it has any.
    pub fn augment_for(step: StepName, command: clap::Command) -> clap::Command {
        match step {
            StepName::Strip => StripArgs::augment_args(command),
            StepName::Preserve => PreserveArgs::augment_args(command),
            _ => command,
        }
    }

    pub fn of_step(step: StepName, matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(match step {
            StepName::Strip => Self { strip: StripArgs::from_arg_matches(matches)?, ..Self::default() },
            StepName::Preserve => Self { preserve: PreserveArgs::from_arg_matches(matches)?, ..Self::default() },
            _ => Self::default(),
        })
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Strip")]
pub struct StripArgs {
    /// Remove this field too
    #[arg(long, env = "PRERENDER_REMOVE", value_name = "FIELD")]
    pub remove: Vec<Rule>,
    /// Keep this field, whichever rule matches it
    #[arg(long, env = "PRERENDER_KEEP", value_name = "FIELD")]
    pub keep: Vec<Rule>,
    /// Remove the server's defaults too, unless an author wrote them
    #[arg(long, env = "PRERENDER_DEFAULTS", value_parser = BoolishValueParser::new())]
    defaults: bool,
    /// Leave out the objects that a cluster makes by itself
    #[arg(long, env = "PRERENDER_DROP_GENERATED", value_parser = BoolishValueParser::new())]
    drop_generated: bool,
    /// Remove metadata.namespace
    #[arg(long, env = "PRERENDER_DROP_NAMESPACE", value_parser = BoolishValueParser::new())]
    drop_namespace: bool,
    /// Keep only what this field manager owns
    #[arg(long, env = "PRERENDER_OWNED_BY", value_name = "MANAGER")]
    owned_by: Vec<String>,
    /// Remove what this field manager alone owns
    #[arg(long, env = "PRERENDER_NOT_OWNED_BY", value_name = "MANAGER")]
    not_owned_by: Vec<String>,
    /// Strip by another tool's rules
    #[arg(long, env = "PRERENDER_PROFILE")]
    profile: Option<Profile>,
}

impl From<StripArgs> for StripConfig {
    fn from(args: StripArgs) -> Self {
        Self {
            remove: args.remove.into_iter().map(ShortOr).collect(),
            keep: args.keep.into_iter().map(ShortOr).collect(),
            defaults: args.defaults,
            drop_generated: args.drop_generated,
            drop_namespace: args.drop_namespace,
            owned_by: args.owned_by,
            not_owned_by: args.not_owned_by,
            profile: args.profile,
            may_guess: false,
        }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Preserve")]
pub struct PreserveArgs {
    /// Keep this field's live value; if it is absent live, remove it
    #[arg(long = "preserve", env = "PRERENDER_PRESERVE", value_name = "FIELD")]
    preserved: Vec<Target>,
    /// Keep this field's live value, or else the input's
    #[arg(long, env = "PRERENDER_KEEP_LIVE", value_name = "FIELD")]
    keep_live: Vec<Target>,
    #[arg(long = "path", env = "PRERENDER_PATH", hide = true, value_parser = refuse_path_flag)]
    _path: Option<String>,
    /// Keep all that this field manager owns in the live object
    #[arg(long = "manager", env = "PRERENDER_MANAGER", value_name = "MANAGER")]
    managers: Vec<String>,
    /// Keep the fields that a well-known writer sets
    #[arg(long = "preset", env = "PRERENDER_PRESET", value_name = "PRESET", value_delimiter = ',')]
    presets: Vec<Preset>,
    /// Lay Config Connector's managed fields over the live spec
    #[arg(long, env = "PRERENDER_OVERLAY", value_parser = BoolishValueParser::new())]
    pub overlay: bool,
}

/// If `PRERENDER_PATH` were ignored, a job that still sets it would overwrite the field that it means to keep.
fn refuse_path_flag(_: &str) -> Result<String, &'static str> {
    Err("--path and PRERENDER_PATH are removed; write --preserve or PRERENDER_PRESERVE, with the same value")
}

impl From<PreserveArgs> for PreserveConfig {
    fn from(args: PreserveArgs) -> Self {
        let config_connector = Selector { group: Some("*.cnrm.cloud.google.com".into()), ..Selector::default() };
        Self {
            paths: args.preserved.into_iter().map(ShortOr).collect(),
            keep_live: args.keep_live.into_iter().map(ShortOr).collect(),
            managers: args.managers,
            presets: args.presets,
            overlay: Vec::from_iter(args.overlay.then_some(config_connector)),
        }
    }
}
