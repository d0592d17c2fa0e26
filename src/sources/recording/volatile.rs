//! Keeps what churns out of a recording, unless the run used it.

use std::collections::BTreeSet;

use crate::object::LAST_APPLIED;
use crate::object::fields_read::{FieldsRead, needed_by};
use crate::yaml::{Location, Node, Path, Segment, Value, glob_matches};

const STABLE_METADATA: [&str; 6] = ["name", "namespace", "labels", "annotations", "ownerReferences", "finalizers"];
/// Annotations that controllers rewrite while nothing that matters changes.
const CHURNING_ANNOTATIONS: [&str; 4] = [
    "deployment.kubernetes.io/",
    "control-plane.alpha.kubernetes.io/leader",
    "endpoints.kubernetes.io/last-change",
    "autoscaling.alpha.kubernetes.io/c",
];

pub fn remove(object: &mut Value, read: &FieldsRead) {
    let used: BTreeSet<Location> = read.paths().flat_map(|path| needed_by(path, object)).collect();
    let mut unwanted = Vec::new();
    for location in volatile(object, read.needs_owners) {
        all_but(object, location, &used, &mut unwanted);
    }
    object.remove_all(unwanted);
    object.remove_if_empty(&["metadata", "annotations"]);
}

/// Whether `remove` can take away some of what `path` leads to.
pub fn may_be_cut(path: &Path) -> bool {
    let may_be = |segment: &Segment, key: &str| match segment {
        Segment::Key(own) => own == key,
        Segment::Glob(pattern) => glob_matches(pattern, key),
        Segment::Where { .. } => false,
    };
    let may_churn = |segment: &Segment| {
        let mut prefixes = CHURNING_ANNOTATIONS.iter().chain(&[LAST_APPLIED]);
        match segment {
            Segment::Key(key) => prefixes.any(|prefix| key.starts_with(prefix)),
            Segment::Glob(pattern) => {
                let start = pattern.split('*').next().unwrap_or_default();
                prefixes.any(|prefix| start.starts_with(prefix) || prefix.starts_with(start))
            }
            Segment::Where { .. } => false,
        }
    };
    match &path.0[..] {
        [top, ..] if may_be(top, "status") => true,
        [top, ..] if !may_be(top, "metadata") => false,
        [_, Segment::Key(field), rest @ ..] if field == "annotations" => rest.first().is_none_or(may_churn),
        [_, Segment::Key(field), ..] => !STABLE_METADATA.contains(&field.as_str()),
        _ => true,
    }
}

fn volatile(object: &Node, uses_owners: bool) -> Vec<Location> {
    let mut found: Vec<Location> = object.locate(&["status"]).into_iter().collect();
    let is_stable = |key: &str| STABLE_METADATA.contains(&key) || (uses_owners && key == "managedFields");
    let metadata = object.entries_at(&["metadata"]).iter().filter(|entry| !is_stable(&entry.key));
    found.extend(metadata.filter_map(|entry| object.locate(&["metadata", &entry.key])));
    let churns = |key: &str| {
        CHURNING_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)) || (key == LAST_APPLIED && !uses_owners)
    };
    let annotations = object.entries_at(&["metadata", "annotations"]).iter().filter(|entry| churns(&entry.key));
    found.extend(annotations.filter_map(|entry| object.locate(&["metadata", "annotations", &entry.key])));
    if uses_owners {
        for below in ["*/time", "*/fieldsV1/f:status", "[subresource=status]"] {
            let path = format!("/metadata/managedFields/{below}").parse::<Path>();
            found.extend(path.iter().flat_map(|path| path.find(object)));
        }
    }
    found
}

/// Adds `location` to `unwanted`, less what is `used` of it. The items before a used one stay as `{}`, to keep its index.
fn all_but(object: &Node, location: Location, used: &BTreeSet<Location>, unwanted: &mut Vec<Location>) {
    let used_below = used.range(location.clone()..).take_while(|kept| kept.starts_with(&location));
    let last_used = used_below.filter_map(|kept| kept.get(location.len()).copied()).max();
    match (object.at(&location), last_used) {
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
