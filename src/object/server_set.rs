//! The fields that a manifest usually lacks, and its live object has.

use super::item::Item;
use crate::yaml::{Path, Segment};

pub fn is_set_by_server(item: &Item, path: &Path) -> bool {
    let keys: Vec<&str> = path.0.iter().map(|segment| if let Segment::Key(key) = segment { key } else { "" }).collect();
    match keys[..] {
        ["status", ..] | ["metadata", "uid" | "creationTimestamp" | "generation" | "resourceVersion"] => true,
        ["spec", "clusterIP" | "clusterIPs" | "healthCheckNodePort", ..] | ["spec", "ports", _, "nodePort"] => {
            item.is("", "Service")
        }
        ["spec", "volumeName"] => item.is("", "PersistentVolumeClaim"),
        ["spec", "host"] => item.is("route.openshift.io", "Route"),
        _ => false,
    }
}
