//! Converts a fixture to the API version of its manifest, as a server would.

use serde_json::json;

use crate::object::Item;
use crate::yaml::{Node, Value};

const CPU_TARGET: &str = "targetCPUUtilizationPercentage";

/// `live` in the version of `wanted`. None if we can't convert between the two.
pub fn convert(live: &Item, wanted: &Item) -> Option<Value> {
    let mut root = live.root.to_value();
    if live.api_version() == wanted.api_version() {
        return Some(root);
    }
    if !live.is("autoscaling", "HorizontalPodAutoscaler") {
        return None;
    }
    let spec = root.get_mut("spec")?;
    match (live.version(), wanted.version()) {
        ("v2" | "v2beta2", "v2" | "v2beta2") => {}
        // The first version keeps other metrics and the behaviour in annotations, which an apply leaves alone.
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
