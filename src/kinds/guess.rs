//! The fields that take only strings, by their names. This is for objects whose schema isn't known.

use super::types::ChildKey;

pub fn wants_text(steps: &[ChildKey]) -> bool {
    matches!(
        steps,
        [.., Some("metadata"), Some("labels" | "annotations"), _]
            | [.., Some("metadata"), Some("name" | "generateName" | "namespace")]
            | [.., Some("matchLabels" | "nodeSelector"), _]
            | [.., Some("matchExpressions"), None, Some("values"), None]
            | [.., Some("env" | "httpHeaders" | "tolerations" | "sysctls"), None, Some("name" | "value")]
            | [.., Some("containers" | "initContainers"), None, Some("name" | "image")]
            | [.., Some("args" | "command"), None]
    )
}
