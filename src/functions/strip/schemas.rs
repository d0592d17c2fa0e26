//! `--defaults` for custom resources, whose defaults are in their definition's schema.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::kinds::Schema;
use crate::krm::{Diagnostic, Item};
use crate::live::Sources;
use crate::yaml::{Location, Node};

#[derive(Default)]
pub struct Schemas {
    by_type: HashMap<(String, String), Arc<Schema>>,
}

impl Schemas {
    pub fn find(sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let (mut schemas, mut seen) = (Self::default(), HashSet::new());
        let exported = sources.items.iter().filter(|item| item.is_rendered() && item.came_from_server());
        for item in exported.filter(|item| seen.insert((item.api_version(), item.kind()))) {
            match sources.schema(item) {
                Ok(schema) => schemas.by_type.extend(schema.map(|schema| (type_of(item), Arc::clone(schema)))),
                Err(problem) => diagnostics.push(item.warning(&[], problem)),
            }
        }
        schemas
    }

    /// The fields that hold what the schema would put there. Some lie within others.
    pub(super) fn defaults_in(&self, item: &Item) -> Vec<Location> {
        let mut found = Vec::new();
        if let Some(schema) = self.by_type.get(&type_of(item)) {
            collect(&item.root, schema, &mut Location::new(), &mut found);
        }
        found.retain(|location| !matches!(item.root.key_at(location[0]), Some("apiVersion" | "kind" | "metadata")));
        found
    }
}

fn type_of(item: &Item) -> (String, String) {
    (item.api_version().to_owned(), item.kind().to_owned())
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

/// Only named properties come back: a server makes up no map entries or list items.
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
