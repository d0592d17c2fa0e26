//! Keeps what churns out of a recording, unless the run used it.

use std::collections::BTreeSet;

use crate::object::LAST_APPLIED;
use crate::sources::log::Usage;
use crate::yaml::{Location, Node, Path, Segment, Value};

const STABLE_METADATA: [&str; 6] = ["name", "namespace", "labels", "annotations", "ownerReferences", "finalizers"];
/// Annotations that controllers rewrite while nothing that matters changes.
const CHURNING_ANNOTATIONS: [&str; 4] = [
    "deployment.kubernetes.io/",
    "control-plane.alpha.kubernetes.io/leader",
    "endpoints.kubernetes.io/last-change",
    "autoscaling.alpha.kubernetes.io/c",
];

pub fn remove(object: &mut Value, usage: &Usage) {
    let used: BTreeSet<Location> =
        usage.shown.iter().chain(&usage.needed).flat_map(|path| needed_by(path, object)).collect();
    let mut unwanted = Vec::new();
    for location in volatile(object, usage.needs_owners) {
        all_but(object, location, &used, &mut unwanted);
    }
    object.remove_all(unwanted);
    object.remove_if_empty(&["metadata", "annotations"]);
}

/// What `path` leads to, and the fields by which it picks list items.
pub fn needed_by(path: &Path, object: &Node) -> Vec<Location> {
    let keys = path.0.iter().enumerate().filter_map(|(at, segment)| match segment {
        Segment::Where { key, .. } => Some(Path([&path.0[..=at], &Path::of_keys(&[key]).0].concat())),
        _ => None,
    });
    keys.flat_map(|key| key.find(object)).chain(path.find(object)).collect()
}

fn volatile(object: &Node, uses_owners: bool) -> Vec<Location> {
    let mut found: Vec<Location> = object.locate(&["status"]).into_iter().collect();
    let is_stable = |key: &str| STABLE_METADATA.contains(&key) || (uses_owners && key == "managedFields");
    found.extend(
        object
            .entries_at(&["metadata"])
            .iter()
            .filter(|entry| !is_stable(&entry.key))
            .filter_map(|entry| object.locate(&["metadata", &entry.key])),
    );
    let churns = |key: &str| {
        CHURNING_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)) || (key == LAST_APPLIED && !uses_owners)
    };
    let annotations = object.entries_at(&["metadata", "annotations"]).iter().filter(|entry| churns(&entry.key));
    found.extend(annotations.filter_map(|entry| object.locate(&["metadata", "annotations", &entry.key])));
    let in_managers = ["*/time", "*/fieldsV1/f:status", "[subresource=status]"].iter().filter(|_| uses_owners);
    found.extend(
        in_managers
            .filter_map(|path| format!("/metadata/managedFields/{path}").parse::<Path>().ok())
            .flat_map(|path| path.find(object)),
    );
    found
}

/// Adds `location` to `unwanted`, less what is `used` of it. The items before a used one stay as `{}`, to keep its index.
fn all_but(object: &Node, location: Location, used: &BTreeSet<Location>, unwanted: &mut Vec<Location>) {
    let below = used
        .range(location.clone()..)
        .take_while(|kept| kept.starts_with(&location))
        .filter_map(|kept| kept.get(location.len()));
    let (node, last_used) = (object.at(&location), below.max().copied());
    match (node, last_used) {
        _ if (0..=location.len()).any(|depth| used.contains(&location[..depth])) => {}
        (Some(node), Some(last_used)) => {
            for (index, child) in node.children().enumerate() {
                let at = [&location[..], &[index]].concat();
                if node.is_list() && index <= last_used {
                    (0..child.child_count())
                        .for_each(|inner| all_but(object, [&at[..], &[inner]].concat(), used, unwanted));
                } else {
                    all_but(object, at, used, unwanted);
                }
            }
        }
        _ => unwanted.push(location),
    }
}
