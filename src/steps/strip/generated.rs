//! `--drop-generated`: objects that a cluster makes by itself.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::condition::{Condition, Start};
use super::rule::built_in_rules;
use crate::object::{Context, Item, Selector, is_host_annotation};
use crate::yaml::Node;

/// An entry of generated.yaml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct GeneratedRule {
    maker: String,
    select: Selector,
    #[serde(rename = "if", default)]
    conditions: Vec<Condition>,
    #[serde(default)]
    unless: Vec<Condition>,
    /// Only a service account to which nobody has added anything.
    #[serde(default)]
    untouched: bool,
}

pub fn rules() -> Result<Vec<GeneratedRule>, String> {
    built_in_rules(include_str!("generated.yaml"))
}

/// Why the object needn't be applied, if that is so.
pub fn reason_to_drop(item: &Item, rules: &[GeneratedRule], context: &Context) -> Option<String> {
    if let Some(owner) = item.controller() {
        let [kind, name] = ["kind", "name"].map(|key| owner.str_at(&[key]).unwrap_or_default());
        return Some(format!("{kind} {name} controls it"));
    }
    let start = Start { node: &item.root, location: &[], removed: &BTreeSet::new() };
    let rule = rules.iter().find(|rule| {
        context.matches(&rule.select, item)
            && start.meets(&rule.conditions, &rule.unless)
            && (!rule.untouched || is_untouched_account(item))
    })?;
    Some(format!("{} makes it", rule.maker))
}

fn is_untouched_account(account: &Item) -> bool {
    let is_generated = |secret: &Node| {
        let suffix = secret.str_at(&["name"]).and_then(|name| name.strip_prefix(account.name()));
        suffix.is_some_and(|suffix| suffix.starts_with("-token-") || suffix.starts_with("-dockercfg-"))
    };
    let mut annotations = account.root.entries_at(&["metadata", "annotations"]).iter();
    account.root.get("automountServiceAccountToken").is_none()
        && ["secrets", "imagePullSecrets"].iter().all(|list| account.root.items_at(&[list]).iter().all(is_generated))
        && account.root.entries_at(&["metadata", "labels"]).is_empty()
        && annotations
            .all(|entry| is_host_annotation(&entry.key) || entry.key.starts_with("openshift.io/internal-registry-"))
}
