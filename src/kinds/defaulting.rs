//! The defaults that a custom kind's schema gives.

use super::schema::Schema;
use crate::yaml::{Location, Node};

/// The fields of an object that hold the default that `schema` gives them. One may lie within another.
pub fn defaults_in(root: &Node, schema: &Schema) -> Vec<Location> {
    let mut found = Vec::new();
    collect(root, schema, &mut Location::new(), &mut found);
    found.retain(|location| !matches!(root.key_at(location[0]), Some("apiVersion" | "kind" | "metadata")));
    found
}

fn collect(node: &Node, schema: &Schema, at: &mut Location, found: &mut Vec<Location>) {
    for (index, child) in node.children().enumerate() {
        let key = node.key_at(index);
        let Some(below) = schema.child(key) else { continue };
        at.push(index);
        if key.is_some_and(|key| is_default(schema, key, child)) {
            found.push(at.clone());
        }
        collect(child, below, at, found);
        at.pop();
    }
}

/// Only named properties have defaults: a server makes up no map entries or list items.
fn is_default(parent: &Schema, key: &str, value: &Node) -> bool {
    let Some(property) = parent.fields().and_then(|fields| fields.named.get(key)) else { return false };
    property.default.as_ref().is_some_and(|default| grows_into(default, Some(property), value))
}

/// Whether `default` becomes `value` once the defaults within it are filled in.
fn grows_into(default: &Node, schema: Option<&Schema>, value: &Node) -> bool {
    match schema {
        Some(schema) if default.is_map() && value.is_map() => {
            default.entries().iter().all(|entry| value.get(&entry.key).is_some())
                && value.entries().iter().all(|entry| match default.get(&entry.key) {
                    Some(given) => grows_into(given, schema.field(&entry.key), &entry.value),
                    None => is_default(schema, &entry.key, &entry.value),
                })
        }
        Some(schema) if default.is_list() && value.is_list() => {
            default.child_count() == value.child_count()
                && default.children().zip(value.children()).all(|(given, item)| grows_into(given, schema.item(), item))
        }
        _ => default == value,
    }
}
