//! Config Connector's view of managed fields: every list is atomic, and every map is granular.

use super::field_set::FieldSet;
use super::manager::Manager;
use crate::yaml::{Node, Value};

/// Fills in a spec from what it finds in the cloud. Its fields are the ones that no one manages.
pub const CONTROLLER: &str = "cnrm-controller-manager";

/// The controller needs these to find a resource, whoever wrote them.
const HIERARCHICAL_REFERENCES: [&str; 4] = ["projectRef", "folderRef", "organizationRef", "billingAccountRef"];

/// The fields of `spec` that the chosen managers own. None if the object doesn't say.
pub fn managed_spec(object: &Node, is_chosen: impl Fn(&Manager) -> bool) -> Option<FieldSet> {
    Some(FieldSet::of_managers(object, is_chosen).ok()??.field("spec"))
}

/// The managed part of `spec`. With no information, that is all of it.
pub fn trim(spec: &Node, managed: Option<&FieldSet>) -> Value {
    let (Some(managed), true) = (managed, spec.is_map()) else { return spec.to_value() };
    let mut trimmed = extract(spec, managed);
    for (key, reference) in HIERARCHICAL_REFERENCES.iter().filter_map(|key| Some((key, spec.get(key)?))) {
        trimmed.set(key, reference.to_value());
    }
    trimmed
}

fn extract(map: &Node, managed: &FieldSet) -> Value {
    Value::map(map.entries().iter().filter_map(|entry| {
        let below = managed.field(&entry.key);
        let value = match entry.value.is_map() && !managed.has_leaf(&entry.key) {
            true => Some(extract(&entry.value, &below)).filter(|part| part.child_count() > 0),
            false => (entry.value.is_list() || managed.has_leaf(&entry.key)).then(|| entry.value.to_value()),
        };
        Some((&*entry.key, value?))
    }))
}

/// The managed part of `spec` on top of `state`. None if neither has a field.
pub fn overlay(spec: Option<&Node>, state: Option<&Node>, managed: Option<&FieldSet>) -> Option<Value> {
    let mut result = state.filter(|state| state.is_map()).map_or_else(Value::empty_map, Node::to_value);
    if let Some(spec) = spec.filter(|spec| spec.is_map()) {
        // An object has one parent, and it is the one that the spec names.
        if HIERARCHICAL_REFERENCES.iter().any(|key| spec.get(key).is_some()) {
            HIERARCHICAL_REFERENCES.iter().for_each(|key| result.remove(key));
        }
        merge(&mut result, &trim(spec, managed));
    }
    (result.child_count() > 0).then_some(result)
}

fn merge(base: &mut Value, top: &Node) {
    for entry in top.entries() {
        match base.get_mut(&entry.key) {
            Some(below) if below.is_map() && entry.value.is_map() => merge(below, &entry.value),
            _ => base.set(&entry.key, entry.value.to_value()),
        }
    }
}
