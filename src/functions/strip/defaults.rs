//! The rules of defaults.yaml, for those who ask which values a server would put back.

use std::collections::{BTreeMap, BTreeSet};

use super::rule::{Rule, built_in_rules};
use crate::kinds::DEFAULTS;
use crate::krm::{Context, Item};

pub struct Defaults(Vec<Rule>);

/// The defaults at and below one place in an object.
#[derive(Default)]
pub struct Defaulted {
    pub is_default: bool,
    /// By child index.
    pub below: BTreeMap<usize, Defaulted>,
}

impl Defaults {
    pub fn load() -> Result<Self, String> {
        built_in_rules(DEFAULTS).map(Self).map_err(|cause| format!("the built-in defaults are broken: {cause}"))
    }

    /// The fields of `item` that have their default value, whoever wrote them.
    pub fn find(&self, item: &Item, context: &Context) -> Defaulted {
        let mut found = BTreeSet::new();
        for rule in self.0.iter().filter(|rule| context.matches(&rule.select, item)) {
            found.extend(rule.matches(item, &found));
        }
        let mut root = Defaulted::default();
        for location in found {
            location.into_iter().fold(&mut root, |place, index| place.below.entry(index).or_default()).is_default =
                true;
        }
        root
    }
}
