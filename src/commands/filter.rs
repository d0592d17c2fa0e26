//! Which objects a report is about.

use crate::kinds::{Kind, KindName};
use crate::object::{Catalog, Context, Item, LabelSelector, Selector};
use crate::yaml::glob_matches;

/// An empty list of kinds or names chooses every object.
#[derive(Default)]
pub struct ObjectFilter {
    pub kinds: Vec<KindName>,
    pub names: Vec<String>,
    pub labels: LabelSelector,
    pub excluded: Vec<Selector>,
}

impl ObjectFilter {
    /// Whether any object of this kind can be chosen.
    pub fn may_choose(&self, kind: &Kind) -> bool {
        (self.kinds.is_empty() || self.kinds.iter().any(|name| name.names(kind))) && !self.excludes(kind)
    }

    /// Whether the whole kind is excluded by name.
    pub fn excludes(&self, kind: &Kind) -> bool {
        self.excluded.iter().any(|rule| rule.name.is_none() && rule.kind.as_ref().is_some_and(|name| name.names(kind)))
    }

    pub fn chooses(&self, item: &Item, context: &Context) -> bool {
        self.chooses_in(item, &context.catalog, &context.namespace)
    }

    /// For a live object, whose kind the input needn't know.
    pub fn chooses_of_kind(&self, item: &Item, kind: &Kind, namespace: &str) -> bool {
        self.chooses_in(item, &Catalog::extending(vec![kind.clone()], &[]), namespace)
    }

    pub fn chooses_in(&self, item: &Item, catalog: &Catalog, namespace: &str) -> bool {
        catalog.kind_of(item).map_or(self.kinds.is_empty(), |kind| self.may_choose(kind))
            && (self.names.is_empty() || self.names.iter().any(|pattern| glob_matches(pattern, item.name())))
            && self.labels.chooses(&item.root)
            && !self.excluded.iter().any(|rule| rule.matches(item, catalog, namespace))
    }
}
