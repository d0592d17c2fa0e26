//! What to compare.

use crate::kinds::{Kind, KindName, data};
use crate::krm::{Catalog, Context, Item, LabelSelector, Selector, Target};
use crate::yaml::{Path, Value, glob_matches};

#[derive(Default)]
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
#[derive(Default)]
pub struct Filter {
    pub kinds: Vec<KindName>,
    pub names: Vec<String>,
    pub labels: LabelSelector,
    pub excluded: Vec<Selector>,
}

impl Filter {
    /// Whether any object of this kind can be chosen.
    pub fn may_choose(&self, kind: &Kind) -> bool {
        let excludes = |rule: &Selector| rule.name.is_none() && rule.kind.as_ref().is_some_and(|name| name.names(kind));
        (self.kinds.is_empty() || self.kinds.iter().any(|name| name.names(kind))) && !self.excluded.iter().any(excludes)
    }

    pub fn chooses(&self, item: &Item, context: &Context) -> bool {
        self.chooses_in(item, &context.catalog, &context.namespace)
    }

    /// For a live object, whose kind the input needn't know.
    pub fn chooses_of_kind(&self, item: &Item, kind: &Kind, namespace: &str) -> bool {
        self.chooses_in(item, &Catalog::extending(vec![kind.clone()], &[]), namespace)
    }

    fn chooses_in(&self, item: &Item, catalog: &Catalog, namespace: &str) -> bool {
        catalog.kind_of(item).map_or(self.kinds.is_empty(), |kind| self.may_choose(kind))
            && (self.names.is_empty() || self.names.iter().any(|pattern| glob_matches(pattern, item.name())))
            && self.labels.chooses(&item.root)
            && !self.excluded.iter().any(|rule| rule.matches(item, catalog, namespace))
    }
}

impl Options {
    /// The fields of `item` that aren't compared.
    pub(super) fn ignored_in(&self, item: &Item, context: &Context) -> Vec<Path> {
        let rules = self.ignored.iter().filter(|rule| context.matches(&rule.select, item));
        rules.map(|rule| if item.is_secret() { data::stored_path(&rule.path) } else { rule.path.clone() }).collect()
    }
}

pub fn without(root: &Value, ignored: &[Path]) -> Value {
    let mut root = root.clone();
    root.remove_all(ignored.iter().flat_map(|path| path.find(&root)).collect());
    root
}
