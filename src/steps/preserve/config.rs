//! The config's `preserve` section.

use schemars::JsonSchema;
use serde::Deserialize;

use super::presets::Preset;
use crate::object::manager::Manager;
use crate::object::{Selector, ShortOr, Target};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct PreserveConfig {
    /// Fields that keep their live value: `[KIND:[NAME:]]/PATH`, or a selector and a path. Absent live, they are removed, except for the keys of a ConfigMap or a Secret.
    pub paths: Vec<ShortOr<Target>>,
    /// Fields that keep their live value where there is one, and otherwise the input's. Written as `paths` are.
    pub keep_live: Vec<ShortOr<Target>>,
    /// All that these field managers own in the live object is kept.
    pub managers: Vec<String>,
    pub presets: Vec<Preset>,
    /// Config Connector resources, whose managed fields are laid over the live spec.
    pub overlay: Vec<Selector>,
}

/// An entry of `paths` or of `keepLive`.
pub struct PathRule<'c> {
    pub target: &'c Target,
    /// Whether a field that is absent live is removed.
    pub removes: bool,
    /// Where the config has it.
    pub in_config: String,
}

impl PreserveConfig {
    pub fn names_nothing(&self) -> bool {
        self.path_rules().is_empty() && self.managers.is_empty() && self.presets.is_empty() && self.overlay.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        self.paths.extend(more.paths);
        self.keep_live.extend(more.keep_live);
        self.managers.extend(more.managers);
        self.presets.extend(more.presets);
        self.overlay.extend(more.overlay);
    }

    pub(super) fn path_rules(&self) -> Vec<PathRule<'_>> {
        let mut rules = Vec::new();
        for (name, list, removes) in [("paths", &self.paths, true), ("keepLive", &self.keep_live, false)] {
            for (number, ShortOr(target)) in list.iter().enumerate() {
                let in_config = format!("/spec/preserve/{name}/{number}");
                rules.push(PathRule { target, removes, in_config });
            }
        }
        rules
    }

    /// Whether `managers` names this one. Its writes to the status are only bookkeeping, and recordings leave them out.
    pub(super) fn chooses(&self, manager: &Manager) -> bool {
        manager.subresource != "status" && self.managers.iter().any(|name| name == manager.name)
    }
}
