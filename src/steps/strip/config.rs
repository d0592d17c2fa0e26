//! The config's `strip` section.

use schemars::JsonSchema;
use serde::Deserialize;

use super::rule::Rule;
use crate::object::ShortOr;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct StripConfig {
    /// More fields to remove.
    pub remove: Vec<ShortOr<Rule>>,
    /// Fields that stay, whichever rule matches them.
    pub keep: Vec<ShortOr<Rule>>,
    /// Remove the server's defaults too, unless the author wrote them.
    pub defaults: bool,
    /// Leave out the objects that a cluster makes by itself.
    pub drop_generated: bool,
    /// Remove `metadata.namespace`.
    pub drop_namespace: bool,
    /// Keep only what these field managers own.
    pub owned_by: Vec<String>,
    /// Remove what these field managers alone own.
    pub not_owned_by: Vec<String>,
    /// Another tool's rules, in place of the built-in ones.
    pub profile: Option<Profile>,
    /// Set if stripping is all that the run does. Its input is then an export, and not a manifest that began as one.
    #[serde(skip)]
    pub may_guess: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// Tailor's exact rules, the unsafe ones included.
    Tailor,
}

impl StripConfig {
    /// Whether it asks for more than the built-in rules do.
    pub fn removes_more(&self) -> bool {
        let switches = [self.defaults, self.drop_generated, self.drop_namespace, self.profile.is_some()];
        !self.remove.is_empty() || self.filters_by_owner() || switches.contains(&true)
    }

    pub fn extend(&mut self, more: Self) {
        self.remove.extend(more.remove);
        self.keep.extend(more.keep);
        self.defaults |= more.defaults;
        self.drop_generated |= more.drop_generated;
        self.drop_namespace |= more.drop_namespace;
        self.owned_by.extend(more.owned_by);
        self.not_owned_by.extend(more.not_owned_by);
        self.profile = more.profile.or(self.profile);
    }
}
