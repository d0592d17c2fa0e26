//! What to compare.

use crate::kinds::{Kind, KindName};
use crate::krm::{Context, Item, Labels, Selector, Target};
use crate::yaml::glob_matches;

pub struct Options {
    pub filter: Filter,
    pub ignored: Vec<Target>,
    pub prunes: bool,
    pub reveals_secrets: bool,
}

/// Chooses the objects to compare. An empty list chooses all.
pub struct Filter {
    pub kinds: Vec<KindName>,
    pub names: Vec<String>,
    pub labels: Labels,
    pub excluded: Vec<Selector>,
}

impl Filter {
    /// Whether any object of this kind can be chosen.
    pub(super) fn may_choose(&self, kind: &Kind) -> bool {
        let excludes = |rule: &Selector| rule.name.is_none() && rule.kind.as_ref().is_some_and(|name| name.names(kind));
        (self.kinds.is_empty() || self.kinds.iter().any(|name| name.names(kind))) && !self.excluded.iter().any(excludes)
    }

    pub(super) fn chooses(&self, item: &Item, context: &Context) -> bool {
        context.catalog.kind_of(item).map_or(self.kinds.is_empty(), |kind| self.may_choose(kind))
            && (self.names.is_empty() || self.names.iter().any(|pattern| glob_matches(pattern, item.name())))
            && self.labels.are_on(item)
            && !self.excluded.iter().any(|rule| context.matches(rule, item))
    }
}
