//! Tells which changes a server refuses to make to an existing object.
//!
//! facts.yaml lists the fields that are immutable as a rule. The exceptions, which depend on values, are here.

use crate::diagnostics::{Problem, problem};
use crate::kinds::quantity::nanos;
use crate::kinds::{KindName, Schema};
use crate::object::Item;
use crate::object::delta::Change;
use crate::sources::{Object, Sources};
use crate::yaml::{Node, Value};

/// An object before and after an apply, as a server validates the update.
pub struct UpdateCheck<'u> {
    pub item: &'u Item<'u>,
    pub before: &'u Value,
    pub after: &'u Value,
    pub custom: Option<&'u Schema>,
    /// The live object, for its status. That is read only where it matters, so that a recording needn't keep it.
    /// None between two revisions.
    pub live: Option<Object<'u>>,
    pub sources: &'u Sources<'u>,
}

impl UpdateCheck<'_> {
    pub fn refuses(&self, change: &Change) -> Result<bool, Problem> {
        let keys: Vec<&str> = change.keys.iter().map(String::as_str).collect();
        let (was_set, is_set) = (change.before.is_some(), change.after.is_some());
        let both = |field: &[&str], value: &str| {
            [self.before, self.after].iter().all(|root| root.str_at(field) == Some(value))
        };
        Ok(match (self.item.group(), self.item.kind(), &keys[..]) {
            ("", "Pod", ["spec", rest @ ..]) => !self.pod_allows(rest, change),
            ("", "ConfigMap" | "Secret", ["data" | "binaryData" | "immutable", ..]) => {
                is_true(self.before.get("immutable"))
            }
            ("", "PersistentVolumeClaim", ["spec", "storageClassName" | "volumeName"]) => was_set,
            ("", "PersistentVolumeClaim", ["spec", "resources", "requests", "storage"]) => !self.may_resize()?,
            ("", "PersistentVolumeClaim", ["spec", "volumeAttributesClassName"]) => self.is_unbound()?,
            ("", "PersistentVolumeClaim", ["spec", ..]) => true,
            ("", "PersistentVolume", ["spec", "nodeAffinity"] | ["spec", "csi", "controllerExpandSecretRef"]) => {
                was_set
            }
            ("", "Node", ["spec", "podCIDR" | "podCIDRs" | "providerID"]) => was_set,
            // A manifest doesn't show the address that a server has given the Service.
            ("", "Service", ["spec", "clusterIP"]) if change.after.as_ref().and_then(Node::as_str) == Some("None") => {
                self.before.str_at(&["spec", "type"]) != Some("ExternalName")
            }
            ("", "Service", ["spec", "clusterIP" | "healthCheckNodePort"]) => was_set && is_set,
            ("", "Service", ["spec", "clusterIPs" | "ipFamilies"]) => was_set && is_set && change.path.ends_with("/0"),
            ("", "Service", ["spec", "loadBalancerClass"]) => both(&["spec", "type"], "LoadBalancer"),
            ("batch", "Job", ["spec", "completions"]) => {
                !both(&["spec", "completionMode"], "Indexed")
                    || self.after.dig(&["spec", "parallelism"]) != change.after.as_ref()
            }
            ("batch", "Job", ["spec", "template", rest @ ..]) if is_about_scheduling(rest, change) => {
                !is_true(self.before.dig(&["spec", "suspend"])) || self.status(&["status", "startTime"])?.is_some()
            }
            _ => {
                self.item.facts().immutable.iter().any(|field| touches(change, &keys, &field.keys()))
                    || self.is_frozen_by_rule(&keys)
            }
        })
    }

    /// Why the server refuses the merged object, though the manifest is valid and no immutable field changes.
    pub fn obstacle(&self) -> Option<Problem> {
        let (field, other_type) = match (self.item.group(), self.item.kind()) {
            ("apps", "Deployment") => ("strategy", "Recreate"),
            ("apps", "StatefulSet") => ("updateStrategy", "OnDelete"),
            _ => return None,
        };
        let strategy = self.after.dig(&["spec", field])?;
        let is_refused =
            strategy.str_at(&["type"]) == Some(other_type) && strategy.get("rollingUpdate").is_some_and(Node::is_map);
        let problem = problem!(
            RefusedUpdate,
            "the server will refuse this: /spec/{field}/rollingUpdate stays, and {other_type} doesn't allow it"
        );
        is_refused.then(|| problem.help("remove that field and set the type with one `kubectl patch` first"))
    }

    /// A server stores no empty map, and yet these checks of its take one for a change. `wanted` is the manifest.
    pub fn empty_for_absent(&self, wanted: &Value) -> Option<Problem> {
        let is_frozen = is_true(self.before.get("immutable"));
        let field = match (self.item.group(), self.item.kind()) {
            ("storage.k8s.io", "StorageClass") => "parameters",
            ("", "ConfigMap") if is_frozen => "binaryData",
            ("", "Secret") if is_frozen => "data",
            _ => return None,
        };
        let is_empty = |root: &Value| root.get(field).is_some_and(Node::is_empty_collection);
        let is_refused = is_empty(wanted) && is_empty(self.after) && self.before.get(field).is_none();
        let problem = problem!(
            RefusedUpdate,
            "the server will refuse this: it takes the empty /{field} for a change, and that field can't change"
        );
        is_refused.then(|| problem.help(format!("remove `{field}` from the manifest")))
    }

    fn status(&self, keys: &[&str]) -> Result<Option<Value>, Problem> {
        self.live.map_or(Ok(None), |live| live.get(keys))
    }

    fn pod_allows(&self, keys: &[&str], change: &Change) -> bool {
        let [old, new] = [self.before, self.after].map(|root| root.items_at(&["spec", keys.first().unwrap_or(&"")]));
        let is_gated = !self.before.items_at(&["spec", "schedulingGates"]).is_empty();
        let timeless = |toleration: &Value| {
            let mut rest = toleration.clone();
            rest.remove("tolerationSeconds");
            rest
        };
        match keys {
            ["containers" | "initContainers", "image"] => true,
            ["activeDeadlineSeconds"] => {
                let [old, new] = [&change.before, &change.after].map(|side| side.as_ref().and_then(Node::as_int));
                new.is_some_and(|new| old.is_none_or(|old| new <= old))
            }
            ["tolerations", ..] => old.iter().all(|old| new.iter().any(|new| timeless(new) == timeless(old))),
            ["schedulingGates", ..] => new.iter().all(|gate| old.contains(gate)),
            ["nodeSelector", ..] => is_gated && change.before.is_none(),
            ["affinity", rest @ ..] => is_gated && is_node_affinity(rest, change),
            _ => false,
        }
    }

    /// A fixture that doesn't tell is taken to be bound: wrongly advising to recreate a claim would destroy its data.
    fn is_unbound(&self) -> Result<bool, Problem> {
        Ok(self.status(&["status", "phase"])?.is_some_and(|phase| phase.as_str() != Some("Bound")))
    }

    fn may_resize(&self) -> Result<bool, Problem> {
        let [old, new] =
            [self.before, self.after].map(|root| nanos(root.dig(&["spec", "resources", "requests", "storage"])?));
        if self.is_unbound()? {
            return Ok(false);
        } else if new < old {
            // A request that has failed to grow the volume may be taken back, to above the size that it has.
            return Ok(self.status(&["status", "capacity", "storage"])?.is_some_and(|size| new > nanos(&size)));
        }
        let Some(class) = self.before.str_at(&["spec", "storageClassName"]).filter(|class| !class.is_empty()) else {
            return Ok(!self.live.is_some_and(|live| live.has(&["status", "phase"])));
        };
        let class = self.sources.get_if_allowed(&KindName::exact("storage.k8s.io/v1", "StorageClass"), class)?;
        class.map_or(Ok(true), |class| Ok(is_true(class.get(&["allowVolumeExpansion"])?.as_ref())))
    }

    /// A definition's `self == oldSelf` holds only where there is a value both before and after.
    fn is_frozen_by_rule(&self, keys: &[&str]) -> bool {
        let mut schema = self.custom;
        (1..=keys.len()).any(|depth| {
            schema = schema.and_then(|schema| schema.field(keys[depth - 1]));
            schema.is_some_and(|schema| schema.is_immutable)
                && [self.before, self.after].iter().all(|root| root.dig(&keys[..depth]).is_some())
        })
    }
}

fn is_true(value: Option<&Node>) -> bool {
    value.and_then(Node::as_bool) == Some(true)
}

/// Whether a change at `keys` is to `field`, or to something in it, or takes it along.
fn touches(change: &Change, keys: &[&str], field: &[&str]) -> bool {
    let mut sides = change.before.iter().chain(&change.after);
    keys.starts_with(field) || field.strip_prefix(keys).is_some_and(|rest| sides.any(|side| side.dig(rest).is_some()))
}

/// `keys` start in an `affinity`.
fn is_node_affinity(keys: &[&str], change: &Change) -> bool {
    !["podAffinity", "podAntiAffinity"].iter().any(|other| touches(change, keys, &[other]))
}

/// What may change in a Job's template until it starts. `keys` start in the template.
fn is_about_scheduling(keys: &[&str], change: &Change) -> bool {
    match keys {
        ["metadata", ..] | ["spec", "nodeSelector" | "tolerations" | "schedulingGates", ..] => true,
        ["spec", "affinity", rest @ ..] => is_node_affinity(rest, change),
        _ => false,
    }
}
