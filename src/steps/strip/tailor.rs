//! `--profile tailor`: the parts of Tailor's behaviour that aren't paths. Those are in tailor.yaml.

use crate::diagnostics::{Problem, problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Path, Value, parse_json_value};

/// Where Tailor kept applied images before it used kubectl's annotation.
const APPLIED_CONFIG: &str = "tailor.opendevstack.org/applied-config";

/// Why Tailor leaves the object out, if it does.
pub fn reason_to_drop(item: &Item) -> Option<String> {
    let kind = item.root.str_at(&["type"]).filter(|_| item.is_secret())?;
    matches!(kind, "kubernetes.io/dockercfg" | "kubernetes.io/service-account-token")
        .then(|| format!("Tailor ignores Secrets of type {kind}"))
}

/// An image trigger replaces a DeploymentConfig's images with digests. These are the values that were applied,
/// for the containers in `lists`.
pub fn applied_fields(item: &Item, lists: &[&'static str]) -> Result<Vec<(Location, Value)>, Problem> {
    if item.kind() != "DeploymentConfig" {
        return Ok(Vec::new());
    }
    let fields: Vec<(String, Value)> = match (applied_pod(item), item.annotation(APPLIED_CONFIG)) {
        (Some(pod), _) => {
            let images = |list: &'static str| {
                let image = move |(index, container): (usize, &Node)| {
                    Some((format!("/spec/template/spec/{list}/{index}/image"), container.get("image")?.to_value()))
                };
                pod.items_at(&[list]).iter().enumerate().filter_map(image)
            };
            lists.iter().copied().flat_map(images).collect()
        }
        (None, Some(text)) => {
            let fields = parse_json_value(&text)
                .ok()
                .filter(Node::is_map)
                .ok_or_else(|| problem!(InvalidManagedFields, "the annotation {APPLIED_CONFIG} is not a JSON map"))?;
            fields.entries().iter().map(|entry| (entry.key.to_string(), entry.value.to_value())).collect()
        }
        (None, None) => Vec::new(),
    };
    let places = |(path, value): (String, Value)| {
        // A container that is gone has no image to restore.
        let path = path.parse::<Path>().ok().filter(|path| !Item::is_type_path(path));
        path.into_iter().flat_map(|path| path.find(&item.root)).map(move |location| (location, value.clone()))
    };
    Ok(fields.into_iter().flat_map(places).collect())
}

fn applied_pod(item: &Item) -> Option<Value> {
    Some(
        item.last_applied()?
            .dig(&["spec", "template", "spec"])
            .filter(|pod| pod.get("containers").is_some())?
            .to_value(),
    )
}

pub fn restore_images(item: &mut Item) -> Result<(), Problem> {
    let uses_annotation = item.kind() == "DeploymentConfig" && applied_pod(item).is_none();
    for (location, value) in applied_fields(item, &["containers"])? {
        item.root.at_mut(&location).into_iter().for_each(|field| field.replace(value.clone()));
    }
    if let Some(annotation) = item.root.locate(&["metadata", "annotations", APPLIED_CONFIG]).filter(|_| uses_annotation)
    {
        item.root.remove_all(vec![annotation]);
        item.root.remove_if_empty(&["metadata", "annotations"]);
    }
    Ok(())
}
