//! All that a caller can ask of one render.

use super::live_state::LiveState;
use super::steps::StepName;
use crate::functions::preserve::PreserveConfig;
use crate::functions::strip::StripConfig;
use crate::functions::{Caller, Stage};
use crate::krm::{Files, Item, Repository};
use crate::live::Policy;

#[derive(Default)]
pub struct Options {
    pub input: Files,
    /// None takes the `Render` among the input's files.
    pub config: Option<Files>,
    /// None takes the config's fixtures.
    pub live: Option<LiveState>,
    /// Definitions of custom kinds, besides those that the config names.
    pub schemas: Files,
    /// For objects that name none.
    pub namespace: Option<String>,
    pub caller: Caller,
    /// The caller's variables that were given for this very input, so that one which nothing reads is likely misspelt.
    pub expected_variables: Vec<String>,
    pub policy: Policy,
    /// None runs the config's.
    pub steps: Option<Vec<StepName>>,
    /// Added to the config's sections.
    pub strip: StripConfig,
    pub preserve: PreserveConfig,
    pub allows_empty: bool,
    /// Warnings fail the run.
    pub is_strict: bool,
    /// Set where the input is a tenant's. Its config's paths are then confined, and only `config` names a config.
    pub repository: Option<Repository>,
    /// A host's check on the rendered items.
    pub guard: Option<fn(&mut Stage)>,
    /// What a build has left to do to the rendered items.
    pub finish: Option<Box<Finish>>,
}

type Finish = dyn Fn(&mut [Item]) + Send + Sync;
