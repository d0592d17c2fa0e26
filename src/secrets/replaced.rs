//! Live values that a render moves into a Secret. Such a change is made because the value is secret, and is still in use.

use std::collections::HashMap;

use super::places::Places;
use crate::object::{Item, pairing};
use crate::yaml::{Location, Node};

/// The fields by which a container is given values.
const CONTAINER_INPUTS: [&str; 4] = ["env", "envFrom", "args", "command"];

/// The texts of `live` that go away, or become a placeholder, where `rendered` names more Secrets than it does.
///
/// That is within a container's inputs, or in a custom kind beside the field that names the Secret.
pub fn replaced_by_secrets(live: &Item, rendered: &Node) -> Vec<Location> {
    if live.is_secret() || secrets_named(rendered) == 0 {
        return Vec::new();
    }
    let Places { unmatched, changed, .. } = Places::find(live, &live.root, Some(rendered), &|_| false);
    let is_placeholder = |at: &Location| {
        pairing::counterpart(live, at, rendered).and_then(Node::as_str).is_some_and(|new| new.contains('$'))
    };
    let mut gains = HashMap::new();
    let mut is_replaced = |at: &Location| {
        let input = live.root.keys_along(at).position(|key| key.is_some_and(|key| CONTAINER_INPUTS.contains(&key)));
        let depth = input.or(at.len().checked_sub(1).filter(|_| live.built_in_kind().is_none()))?;
        let holder = &at[..depth];
        let gains_secret = || {
            Some(secrets_named(pairing::counterpart(live, holder, rendered)?) > secrets_named(live.root.at(holder)?))
        };
        *gains.entry(holder.to_vec()).or_insert_with(gains_secret)
    };
    let is_value =
        |at: &Location| live.root.at(at).and_then(Node::as_str).is_some() && live.root.last_key(at) != Some("name");
    let gone = unmatched.into_iter().chain(changed.into_iter().filter(is_placeholder));
    gone.filter(|at| is_value(at) && is_replaced(at) == Some(true)).collect()
}

/// How many fields at or below `node` have a name such as `secretKeyRef` or `existingSecret`.
fn secrets_named(node: &Node) -> usize {
    let names_secret = |key: &str| key.starts_with("secret") || key.contains("Secret");
    let is_set = |value: &Node| value.is_map() || value.as_str().is_some_and(|text| !text.is_empty());
    let own = node.entries().iter().filter(|entry| names_secret(&entry.key) && is_set(&entry.value));
    own.count() + node.children().map(secrets_named).sum::<usize>()
}
