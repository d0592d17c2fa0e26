//! A CustomResourceDefinition that was read only for its schemas is recorded in short, so that people can review the file.

use crate::object::fields_read::FieldsRead;
use crate::yaml::{Node, Path, Value, parse_value, to_json, to_yaml};

/// The field that a run reads for the schemas.
pub const VERSIONS: [&str; 2] = ["spec", "versions"];
/// What is said to people, and not to a server.
const PROSE: [&str; 5] = ["description", "example", "externalDocs", "messageExpression", "title"];
const PLACEHOLDER: &str = "prerender-schema";

pub(super) fn is_only_for_schemas(read: &FieldsRead) -> bool {
    !read.needs_owners && read.paths().eq([&Path::of_keys(&VERSIONS)])
}

fn only(map: &Node, keys: &[&str]) -> Value {
    Value::map(
        map.entries()
            .iter()
            .filter(|entry| keys.contains(&&*entry.key))
            .map(|entry| (&*entry.key, entry.value.to_value())),
    )
}

pub(super) fn shortened(definition: &Node) -> Value {
    let mut short = only(definition, &["apiVersion", "kind"]);
    short.set("metadata", definition.get("metadata").map_or_else(Value::null, |all| only(all, &["name"])));
    let mut spec = definition.get("spec").map_or_else(Value::null, |all| only(all, &["group", "names", "scope"]));
    let version = |version: &Node| {
        let is_served = version.get("served").and_then(Node::as_bool) != Some(false);
        let mut short = only(version, if is_served { &["name", "schema", "served"] } else { &["name", "served"] });
        if let Some(schema) = short.get_mut("schema").and_then(|schema| schema.get_mut("openAPIV3Schema")) {
            // A server discards the status of an object that is applied.
            let status = schema.get_mut("properties").and_then(|fields| fields.get_mut("status"));
            status
                .into_iter()
                .zip(parse_value("x-kubernetes-preserve-unknown-fields: true"))
                .for_each(|(old, any)| *old = any);
            remove_prose(schema);
        }
        short
    };
    spec.set("versions", Value::list(definition.items_at(&VERSIONS).iter().map(version)));
    short.set("spec", spec);
    short
}

fn remove_prose(schema: &mut Value) {
    PROSE.iter().for_each(|key| schema.remove(key));
    for key in ["items", "additionalProperties", "not"] {
        schema.get_mut(key).into_iter().for_each(remove_prose);
    }
    for key in ["properties", "allOf", "anyOf", "oneOf", "x-kubernetes-validations"] {
        if let Some(several) = schema.get_mut(key) {
            (0..several.child_count()).for_each(|index| several.child_mut(index).into_iter().for_each(remove_prose));
        }
    }
}

/// Each version's schema takes one line.
pub(super) fn to_text(mut short: Value) -> String {
    let places = "/spec/versions/*/schema".parse::<Path>().map(|path| path.find(&short)).unwrap_or_default();
    let schemas = Vec::from_iter(places.iter().filter_map(|at| short.at(at)).map(to_json));
    places.iter().for_each(|at| short.replace_at(at, PLACEHOLDER.into()));
    let text = to_yaml(&short);
    let line = format!("schema: {PLACEHOLDER}");
    let schemas = schemas.into_iter().map(|json| format!("schema: {json}")).chain([String::new()]);
    text.split(&line).zip(schemas).map(|(before, schema)| format!("{before}{schema}")).collect()
}
