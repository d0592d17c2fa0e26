//! What follows when a manifest is in another API version than its fixture, or than its earlier apply.

use serde_json::json;

use super::history::History;
use super::options::Method;
use crate::object::Item;
use crate::object::manager::Manager;
use crate::yaml::{Node, Path, Value};

const CPU_TARGET: &str = "targetCPUUtilizationPercentage";
/// What an autoscaler aims for, in each of its versions.
const TARGETS: [&str; 2] = [CPU_TARGET, "metrics"];

fn is_autoscaler(item: &Item) -> bool {
    item.is("autoscaling", "HorizontalPodAutoscaler")
}

/// `live` in the version of `wanted`. None if we can't convert between the two.
pub fn convert(live: &Item, wanted: &Item) -> Option<Value> {
    let mut root = live.root.to_value();
    if live.api_version() == wanted.api_version() {
        return Some(root);
    }
    if !is_autoscaler(live) {
        return None;
    }
    let spec = root.get_mut("spec")?;
    match (live.version(), wanted.version()) {
        ("v2" | "v2beta2", "v2" | "v2beta2") => {}
        // The first version keeps other metrics and the behaviour in annotations, which no manifest has.
        ("v2" | "v2beta2", "v1") => {
            let target = |metric: &Node| {
                let resource = metric.get("resource").filter(|resource| resource.str_at(&["name"]) == Some("cpu"))?;
                Some(resource.dig(&["target", "averageUtilization"])?.to_value())
            };
            if let Some(target) = spec.items_at(&["metrics"]).iter().find_map(target) {
                spec.set(CPU_TARGET, target);
            }
            ["metrics", "behavior"].iter().for_each(|field| spec.remove(field));
        }
        ("v1", "v2" | "v2beta2") => {
            let has_more = |part| live.annotation(&format!("autoscaling.alpha.kubernetes.io/{part}")).is_some();
            if ["metrics", "behavior"].into_iter().any(has_more) {
                return None;
            }
            let percent = spec.get(CPU_TARGET).and_then(Node::as_int).unwrap_or(80);
            let target = json!({"type": "Utilization", "averageUtilization": percent});
            spec.remove(CPU_TARGET);
            spec.set("metrics", json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]).into());
        }
        _ => return None,
    }
    Some(root)
}

/// The record of the earlier server-side apply, if that was in another version than `live` is in.
fn earlier_apply<'l>(live: &'l Item, history: &History) -> Option<Manager<'l>> {
    let is_ours = |manager: &Manager| manager.applied && history.manager.as_deref() == Some(manager.name);
    let manager = Manager::all_of(&live.root).find(|manager| is_ours(manager) && manager.subresource.is_empty())?;
    let is_other = !manager.api_version.is_empty() && manager.api_version != live.api_version();
    (history.method == Method::Server && is_other).then_some(manager)
}

/// The field of an autoscaler's target, if it stays though the manifest drops it.
///
/// A server prunes in the version of the earlier apply. It finds a default target there, and so puts the old one back.
pub fn kept_target(live: &Item, history: &History) -> Option<&'static str> {
    let owned = earlier_apply(live, history).filter(|_| is_autoscaler(live))?.fields?.get("f:spec")?;
    let [field, other] = if live.version() == "v1" { TARGETS } else { [TARGETS[1], TARGETS[0]] };
    owned.get(&format!("f:{other}")).map(|_| field)
}

/// The fields of another version that the apply may remove. `fixture` is `live` before it was converted.
pub fn hidden_removals(live: &Item, fixture: &Item, history: &History, may_be_server_side: bool) -> Vec<Path> {
    let mut found = Vec::new();
    if let Some(owned) = earlier_apply(live, history).and_then(|manager| manager.fields) {
        find_missing(owned, &live.root, &mut Vec::new(), &mut found);
        found.retain(|keys| match keys[..] {
            ["metadata" | "status", ..] => false,
            ["spec", field] => !(is_autoscaler(live) && TARGETS.contains(&field)),
            _ => true,
        });
    } else if may_be_server_side && history.manager.is_none() && history.applied.is_none() {
        let behavior = vec!["spec", "behavior"];
        if fixture.root.dig(&behavior).is_some() && live.root.dig(&behavior).is_none() {
            found.push(behavior);
        }
    }
    found.iter().map(|keys| Path::of_keys(keys)).collect()
}

/// Adds the keys of each field that `owned`, a FieldsV1 map, names and `value` lacks.
fn find_missing<'o>(owned: &'o Node, value: &Node, keys: &mut Vec<&'o str>, found: &mut Vec<Vec<&'o str>>) {
    for entry in owned.entries() {
        let Some(key) = entry.key.strip_prefix("f:") else { continue };
        keys.push(key);
        match value.get(key) {
            Some(below) => find_missing(&entry.value, below, keys, found),
            None => found.push(keys.clone()),
        }
        keys.pop();
    }
}
