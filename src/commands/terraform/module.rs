//! A module in Terraform's JSON syntax.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use super::provider::Provider;
use crate::diagnostics::Sink;

#[derive(Default)]
pub struct Module {
    /// By type, then name.
    pub(super) resources: BTreeMap<String, BTreeMap<String, Json>>,
    pub(super) variables: Map<String, Json>,
    pub(super) diagnostics: Sink,
}

impl Module {
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
    }

    pub fn into_json(self, provider: &Provider) -> Json {
        let mut module = json!({"terraform": {"required_providers": {"google": {"source": provider.source}}}});
        if !self.variables.is_empty() {
            module["variable"] = self.variables.into();
        }
        if !self.resources.is_empty() {
            module["resource"] = json!(self.resources);
        }
        module
    }
}
