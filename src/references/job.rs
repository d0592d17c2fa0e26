//! What is to be resolved, and with which variables.

use std::collections::BTreeMap;

use super::definitions::{EnvEntry, EnvFromEntry};
use super::external::ExternalStore;
use super::overrides::Overrides;
use super::sites::Treatment;
use crate::sources::Variables;
use crate::yaml::{Path, Value};

pub struct Job<'j> {
    pub targets: Targets,
    /// One for each item.
    pub treatments: &'j [Treatment],
    /// The paths in the config at which other steps' settings hold references.
    pub settings: &'j [String],
    /// From the caller. They beat the config's, and are never scanned.
    pub variables: &'j Variables,
    pub env: &'j [EnvEntry],
    pub env_from: &'j [EnvFromEntry],
    /// One for each `set` rule.
    pub set_values: &'j [SetValue<'j>],
    pub overrides: &'j Overrides,
    pub external_stores: &'j BTreeMap<String, ExternalStore>,
    /// Each use of a reference is noted.
    pub traces: bool,
}

pub struct SetValue<'s> {
    pub value: &'s Value,
    pub inside: Option<&'s Path>,
    /// Its paths needn't match anything.
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Targets {
    /// Only names and namespaces. They come first, because lookups go by them.
    Identities,
    /// The items, the config's variables and the settings.
    Everything,
    Settings,
    /// The items alone, which are a chart's values. The config's other variables may need the chart's output.
    Values,
}

/// Where a reference is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WrittenAt {
    /// `rule` is the `set` rule that wrote the text, if one did.
    Site {
        item: usize,
        site: usize,
        rule: Option<usize>,
    },
    /// An entry of `env`.
    Entry(usize),
    EnvFrom(usize),
    /// One of the job's `settings`.
    Setting(usize),
}
