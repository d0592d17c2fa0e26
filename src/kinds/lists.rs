//! What identifies an item in a list.

use super::{facts, table};
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListType {
    /// Items are identified by these fields.
    Keyed(Vec<String>),
    /// Items are identified by their value.
    Set,
    /// The list is one value.
    Atomic,
}

/// The key fields of a built-in kind's list.
pub fn keys(group: &str, kind: &str, path: &[&str]) -> Option<&'static [&'static str]> {
    if let [.., "metadata", "ownerReferences"] = path {
        return Some(&["uid"]);
    }
    let in_pod =
        facts::pod_template(group, kind).and_then(|template| path.strip_prefix(template)?.strip_prefix(&["spec"]));
    match (kind, path, in_pod) {
        (_, _, Some(["containers" | "initContainers" | "ephemeralContainers", within @ ..])) => match within {
            [] | ["env"] | ["resources", "claims"] => Some(&["name"]),
            ["ports"] => Some(&["containerPort", "protocol"]),
            ["volumeMounts"] => Some(&["mountPath"]),
            ["volumeDevices"] => Some(&["devicePath"]),
            _ => None,
        },
        (_, _, Some(["volumes" | "imagePullSecrets" | "schedulingGates" | "resourceClaims"])) => Some(&["name"]),
        (_, _, Some(["hostAliases"])) => Some(&["ip"]),
        (_, _, Some(["topologySpreadConstraints"])) => Some(&["topologyKey", "whenUnsatisfiable"]),
        _ if table::built_in(group, kind).is_none() => None,
        ("Service", ["spec", "ports"], _) => Some(&["port", "protocol"]),
        ("ServiceAccount", ["secrets"], _) | (_, ["webhooks"] | ["webhooks", "matchConditions"], _) => Some(&["name"]),
        _ => None,
    }
}

/// Whether two list items have the same key. A port that names no protocol is TCP.
pub fn same_key(keys: &[impl AsRef<str>], left: &Node, right: &Node) -> bool {
    keys.iter().map(AsRef::as_ref).all(|key| match (left.get(key), right.get(key)) {
        (Some(left), Some(right)) => left == right,
        (Some(only), None) | (None, Some(only)) => key == "protocol" && only.as_str() == Some("TCP"),
        (None, None) => true,
    })
}
