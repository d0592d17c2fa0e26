//! `--profile tailor`: the parts of Tailor's behaviour that aren't paths. Those are in tailor.yaml.

use crate::diagnostics::{Problem, problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Value, parse_json_value};

/// Where Tailor kept applied images before it used kubectl's annotation.
const APPLIED_CONFIG: &str = "tailor.opendevstack.org/applied-config";

/// Why Tailor leaves the object out, if it does.
pub fn reason_to_drop(item: &Item) -> Option<String> {
    let kind = item.root.str_at(&["type"])?;
    let is_ignored = matches!(kind, "kubernetes.io/dockercfg" | "kubernetes.io/service-account-token");
    (item.is_secret() && is_ignored).then(|| format!("Tailor ignores Secrets of type {kind}"))
}

/// An image trigger replaces a DeploymentConfig's images with digests. These are the values that were applied,
/// for the containers in `lists`.
pub fn applied_fields(item: &Item, lists: &[&str]) -> Result<Vec<(Location, Value)>, Problem> {
    if item.kind() != "DeploymentConfig" {
        return Ok(Vec::new());
    }
    let mut fields = Vec::new();
    let mut add = |path: &str, value: &Node| {
        // A container that is gone has no image to restore, and its path finds nothing.
        if let Some(path) = path.parse().ok().filter(|path| !Item::is_type_path(path)) {
            fields.extend(path.find(&item.root).into_iter().map(|location| (location, value.to_value())));
        }
    };
    if let Some(pod) = applied_pod(item) {
        for list in lists {
            let images = pod.items_at(&[list]).iter().map(|container| container.get("image"));
            for (index, image) in images.enumerate().filter_map(|(index, image)| Some((index, image?))) {
                add(&format!("/spec/template/spec/{list}/{index}/image"), image);
            }
        }
    } else if let Some(text) = item.annotation(APPLIED_CONFIG) {
        let malformed = || problem!(InvalidManagedFields, "the annotation {APPLIED_CONFIG} is not a JSON map");
        let applied = parse_json_value(&text).ok().filter(Node::is_map).ok_or_else(malformed)?;
        applied.entries().iter().for_each(|entry| add(&entry.key, &entry.value));
    }
    Ok(fields)
}

fn applied_pod(item: &Item) -> Option<Value> {
    let pod = item.last_applied()?.dig(&["spec", "template", "spec"])?.to_value();
    pod.get("containers").is_some().then_some(pod)
}

pub fn restore_images(item: &mut Item) -> Result<(), Problem> {
    let uses_annotation = item.kind() == "DeploymentConfig" && applied_pod(item).is_none();
    for (location, value) in applied_fields(item, &["containers"])? {
        if let Some(field) = item.root.at_mut(&location) {
            field.replace(value);
        }
    }
    if uses_annotation && let Some(annotation) = item.root.locate(&["metadata", "annotations", APPLIED_CONFIG]) {
        item.root.remove_all(vec![annotation]);
        item.root.remove_if_empty(&["metadata", "annotations"]);
    }
    Ok(())
}
