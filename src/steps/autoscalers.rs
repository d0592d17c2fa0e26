//! Which workload an autoscaler scales.

use crate::kinds::split_api_version;
use crate::object::Key;
use crate::yaml::Node;

pub const SCALE_TARGET: &[&str] = &["spec", "scaleTargetRef"];

/// The workload that a `scaleTargetRef` in `namespace` names. KEDA lets it leave out the kind and the API version.
pub fn target(reference: &Node, namespace: &str) -> Option<Key> {
    let group = match split_api_version(reference.str_at(&["apiVersion"]).unwrap_or_default()).0 {
        // Old autoscalers still name the group that Deployments had before `apps`.
        "extensions" => "apps",
        group => group,
    };
    let kind = reference.str_at(&["kind"]).unwrap_or("Deployment");
    Some(Key::new(group, kind, namespace, reference.str_at(&["name"])?))
}

/// The targets that mean `workload`. One that names no group matches a workload of any.
pub fn targets_for(workload: Key) -> [Key; 2] {
    [workload.clone(), Key { group: String::new(), ..workload }]
}
