//! What to compare.

use crate::commands::ObjectFilter;
use crate::kinds::data;
use crate::object::{Context, Item, Target};
use crate::yaml::{Path, Value};

#[derive(Default)]
pub struct DiffOptions {
    pub filter: ObjectFilter,
    pub ignored: Vec<Target>,
    /// None infers it from each live object.
    pub method: Option<Method>,
    pub field_manager: Option<String>,
    pub prunes: bool,
    pub reveals_secrets: bool,
}

/// How the manifests are applied.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// As `kubectl apply`
    Client,
    /// As `kubectl apply --server-side --force-conflicts`
    Server,
    /// As Helm 3, or Helm 4 with `--server-side=false`
    Helm,
}

impl DiffOptions {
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
