//! What to compare.

use crate::kinds::{Kind, KindName};
use crate::krm::{Context, Item, LabelSelector, Selector, Target};
use crate::yaml::glob_matches;

pub struct Options {
    pub filter: Filter,
    pub ignored: Vec<Target>,
    /// None goes by each live object.
    pub method: Option<Method>,
    pub field_manager: Option<String>,
    pub prunes: bool,
    pub reveals_secrets: bool,
}

/// How the manifests are applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// A three-way merge with the last-applied annotation.
    Client,
    Server,
    /// A three-way merge with an earlier manifest that we don't have.
    Helm,
}

/// Chooses the objects to compare. An empty list chooses all.
pub struct Filter {
    pub kinds: Vec<KindName>,
    pub names: Vec<String>,
    pub labels: LabelSelector,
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
            && self.labels.chooses(&item.root)
            && !self.excluded.iter().any(|rule| context.matches(rule, item))
    }
}
