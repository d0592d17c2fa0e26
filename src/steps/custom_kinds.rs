//! What a config says about custom kinds.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostics::{Sink, problem};
use crate::kinds::{KeyPath, KindName, MadeSecret};
use crate::object::{Context, Item};
use crate::yaml::Node;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KindConfig {
    /// With its group, as in `cloneset.apps.kruise.io`.
    #[schemars(with = "String")]
    kind: KindName,
    /// The path to the map with a pod's `metadata` and `spec`.
    pod_template: Option<KeyPath>,
    /// The Secret that an operator makes for each object of this kind.
    makes_secret: Option<MadeSecret>,
}

/// Tells each item what the config says of its kind.
pub fn describe_kinds(kinds: &[KindConfig], context: &Context, items: &mut [Item], diagnostics: &mut Sink) {
    for (number, config) in kinds.iter().enumerate() {
        let is_named = |item: &&mut Item| context.catalog.kind_of(item).is_some_and(|kind| config.kind.names(kind));
        let mut fits = Vec::new();
        // `service` must not give a core Service the pod template of a custom one.
        for item in items.iter_mut().filter(|item| item.built_in_kind().is_none()).filter(is_named) {
            let mut facts = item.facts().clone();
            facts.pod_template = config.pod_template.clone().or(facts.pod_template);
            facts.makes_secret = config.makes_secret.clone().or(facts.makes_secret);
            item.configured_facts = Some(Arc::new(facts));
            fits.push((item.reference(), item.pod_spec().is_some_and(Node::is_map)));
        }
        // Some objects of a kind may have no pod template. If none has one, the path is wrong.
        if let Some((object, _)) =
            fits.first().filter(|_| config.pod_template.is_some() && fits.iter().all(|(_, fits)| !fits))
        {
            let problem = problem!(UnmatchedRule, "{object} has no pod template at this path")
                .help("the path leads to the map that has the pod's `metadata` and `spec`");
            diagnostics.push(context.diagnose_config(&format!("/spec/kinds/{number}/podTemplate"), problem));
        }
    }
}
