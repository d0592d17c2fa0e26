//! Objects that are in the output twice. Of two that differ, the order of files would decide which is applied.

use std::collections::{HashMap, HashSet};

use super::gate::Destination;
use crate::diagnostics::problem;
use crate::object::{Item, is_host_annotation};
use crate::steps::Stage;
use crate::yaml::Value;

/// Objects of one key that differ in one of these are applied at different times, or to different clusters.
const OCCASIONS: [&str; 3] = ["helm.sh/hook", "argocd.argoproj.io/hook", "internal.config.kubernetes.io/package-path"];

/// Reports each object that differs from an earlier one of its key.
///
/// A folder has no order, so it gets only the last, which is the one that kubectl would leave in the cluster.
pub fn settle(stage: &mut Stage, destination: Destination) {
    let is_folder = matches!(destination, Destination::Folder { .. });
    let is_applied = |item: &Item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some();
    let (mut latest, mut replaced) = (HashMap::new(), HashSet::new());
    for (position, item) in stage.items.iter().enumerate().filter(|(_, item)| is_applied(item)) {
        let occasion = OCCASIONS.map(|key| item.annotation(key).filter(|_| !is_folder || key == OCCASIONS[0]));
        let Some(earlier) = latest.insert((stage.context.key_of(item), occasion), position) else { continue };
        replaced.insert(earlier);
        let earlier = &stage.items[earlier];
        if as_applied(earlier) != as_applied(item) {
            let other =
                earlier.place(&[], None).map(|place| format!("; the other is at {}:{}", place.file, place.line));
            let problem = problem!(DuplicateObject, "this object is in the output twice, and the two differ").help(
                format!("keep one, or waive `duplicate-object` to let the later one win{}", other.unwrap_or_default()),
            );
            stage.diagnostics.push(item.diagnose(&[], problem));
        }
    }
    if is_folder {
        let mut positions = 0..;
        stage.items.retain(|_| !positions.next().is_some_and(|position| replaced.contains(&position)));
    }
}

/// What is left to compare of two objects with one key: all but the namespace, and the notes that hosts keep.
pub fn as_applied(item: &Item) -> Value {
    let mut root = item.to_typed_value();
    let annotations =
        root.entries_at(&["metadata", "annotations"]).iter().filter(|entry| is_host_annotation(&entry.key));
    let notes = annotations.filter_map(|entry| root.locate(&["metadata", "annotations", &entry.key]));
    root.remove_all(notes.chain(root.locate(&["metadata", "namespace"])).collect());
    root.remove_if_empty(&["metadata", "annotations"]);
    root
}
