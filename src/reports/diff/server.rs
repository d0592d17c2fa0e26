//! What a server does to the fields of built-in kinds: omits, fills in and respells them. Paths are map keys alone.

use crate::functions::strip::Defaulted;
use crate::kinds::quantity::nanos;
use crate::yaml::{Content, Node, decode_base64};

/// Maps whose keys are the author's, so that a key's name says nothing about its value.
const FREE_MAPS: &str =
    "labels annotations data binaryData nodeSelector matchLabels parameters volumeAttributes options";
/// Other booleans and numbers are kept when they are zero.
const OMITTED_WHEN_ZERO: &str = "hostNetwork hostPID hostIPC readOnly stdin stdinOnce tty paused \
    publishNotReadyAddresses globalDefault unschedulable insecureSkipTLSVerify preserveUnknownFields deprecated \
    nullable uniqueItems exclusiveMinimum exclusiveMaximum x-kubernetes-embedded-resource x-kubernetes-int-or-string \
    minReadySeconds initialDelaySeconds hostPort nodePort healthCheckNodePort priority targetPort timeoutSeconds \
    periodSeconds successThreshold failureThreshold";
const QUANTITY_MAPS: &str =
    "limits requests hard capacity overhead podFixed max min default defaultRequest maxLimitRequestRatio";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_in_free_map(path: &[&str]) -> bool {
    match path {
        ["spec", "selector", key] => !key.starts_with("match"),
        [.., parent, _] => is_among(FREE_MAPS, parent),
        _ => false,
    }
}

/// Whether `{}` here means something other than leaving the field out.
pub fn empty_map_is_data(kind: &str, path: &[&str]) -> bool {
    match path {
        ["spec", "selector"] => kind == "PodDisruptionBudget",
        ["spec", "podSelector"] | ["webhooks", _] | [.., "nodeSelector"] => false,
        [.., "emptyDir"] | [.., "subresources", _] | [.., "properties", _] => true,
        [.., "containers" | "initContainers", "securityContext"] => true,
        [.., key] => key.ends_with("Selector") || (*key == "default" && kind == "CustomResourceDefinition"),
        [] => false,
    }
}

/// Whether a server stores this value as if the field weren't there.
pub fn is_omitted(kind: &str, path: &[&str], value: &Node) -> bool {
    let key = path.last().copied().unwrap_or_default();
    match value.content() {
        Content::Null => true,
        _ if is_in_free_map(path) || (key == "default" && kind == "CustomResourceDefinition") => false,
        Content::Text(text) => text.is_empty() && key != "storageClassName",
        Content::Bool(false) | Content::Int(0) => is_among(OMITTED_WHEN_ZERO, key),
        Content::List(items) => items.is_empty(),
        Content::Map(entries) => {
            !empty_map_is_data(kind, path)
                && entries.iter().all(|entry| is_omitted(kind, &[path, &[&entry.key]].concat(), &entry.value))
        }
        _ => false,
    }
}

/// Whether a server would put `value` here by itself. `defaults` is what strip's rules found at this place.
pub fn is_default(kind: &str, path: &[&str], value: &Node, defaults: Option<&Defaulted>) -> bool {
    let below = |index| defaults.and_then(|defaults| defaults.below.get(&index));
    match path {
        _ if defaults.is_some_and(|defaults| defaults.is_default) || is_omitted(kind, path, value) => true,
        // No rule calls these defaults: `strip` removes every status, and schemas require the group.
        ["spec", "volumeClaimTemplates", "status"] | ["roleRef", "apiGroup"] => true,
        _ => {
            let mut entries = value.entries().iter().enumerate();
            value.is_map()
                && !empty_map_is_data(kind, path)
                && entries
                    .all(|(index, entry)| is_default(kind, &[path, &[&entry.key]].concat(), &entry.value, below(index)))
        }
    }
}

/// Whether a server chooses this field's value when it is left empty.
pub fn is_allocated(path: &[&str]) -> bool {
    matches!(
        path,
        ["spec", "clusterIP" | "clusterIPs" | "healthCheckNodePort" | "volumeName" | "host" | "nodeName"]
            | ["spec", "ports", "nodePort"]
    )
}

/// Whether two spellings stand for one value in this field.
pub fn is_respelt(is_built_in: bool, path: &[&str], left: &Node, right: &Node) -> bool {
    let is_quantity = match path {
        [.., "resources", "limits" | "requests", _] => true,
        _ if !is_built_in || is_in_free_map(path) => false,
        [.., "sizeLimit" | "divisor" | "averageValue"]
        | [.., "target", "value"]
        | ["capacity" | "maximumVolumeSize"] => true,
        [.., parent, _] => is_among(QUANTITY_MAPS, parent) && !path.contains(&"openAPIV3Schema"),
        _ => false,
    };
    let bytes = |node: &Node| decode_base64(&node.as_str()?.replace(['\n', '\r'], ""));
    let is_base64 = is_built_in && matches!(path, ["binaryData", _] | [.., "caBundle"]);
    (is_quantity && nanos(left).is_some_and(|amount| nanos(right) == Some(amount)))
        || (is_base64 && bytes(left).is_some_and(|left| bytes(right) == Some(left)))
}
