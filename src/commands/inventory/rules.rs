//! The `wire` rules that would give an application its wiring.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};

use super::application::{AppSummary, Requirement};
use super::container::{ClaimMount, Container, How, UsedConfig};
use crate::diagnostics::MASK;
use crate::references::syntax::escape;
use crate::steps::wire::names;

/// A map of the fields that aren't null or empty.
fn fields<const N: usize>(fields: [(&str, Json); N]) -> Map<String, Json> {
    let is_empty = |value: &Json| value.is_null() || *value == json!({}) || *value == json!([]);
    fields.into_iter().filter(|(_, value)| !is_empty(value)).map(|(key, value)| (key.to_owned(), value)).collect()
}

/// A rule for each container that has wiring. `left_out` gets what `wire` can't express.
pub fn of(application: &AppSummary, left_out: &mut Vec<String>) -> Vec<Json> {
    let object = &application.object;
    let select = json!({"kind": object.kind, "namespace": object.namespace, "name": object.name});
    let rule = |container: Option<&String>, wiring| -> Map<_, _> {
        fields([("select", select.clone()), ("container", json!(container))]).into_iter().chain(wiring).collect()
    };
    let mut rules = Vec::new();
    for container in &application.containers {
        let configurations = json!(configurations(container, left_out));
        let folders = container.folders.iter().filter_map(|known| folder(&object.name, known, left_out)).collect();
        let wiring = fields([("env", env(container)), ("configurations", configurations), ("folders", folders)]);
        if !wiring.is_empty() {
            rules.push(rule((application.containers.len() > 1).then_some(&container.name), wiring));
        }
    }
    let autoscale = application.autoscaler.as_ref().map(|autoscaler| {
        if autoscaler.other_metrics > 0 {
            left_out.push("the autoscaler's metrics other than CPU use".into());
        }
        if autoscaler.has_behavior {
            left_out.push("the autoscaler's `behavior`".into());
        }
        fields([("min", json!(autoscaler.min)), ("max", json!(autoscaler.max)), ("cpu", json!(autoscaler.cpu))])
    });
    let placement =
        ["required", "preferred", "nodeSelector"].map(|strength| (strength, labels(application, strength, left_out)));
    let of_workload = fields([("placement", fields(placement).into()), ("autoscale", json!(autoscale))]);
    match rules.last_mut() {
        Some(last) => last.extend(of_workload),
        None if of_workload.is_empty() => {}
        None => rules.push(rule(None, of_workload)),
    }
    rules.into_iter().map(Json::Object).collect()
}

/// The variables that no entry of `configurations` gives. An object whose keys aren't known gets no such entry.
fn env(container: &Container) -> Json {
    let known = container.configurations.iter().filter(|source| source.keys.is_some());
    let uses = known.flat_map(|source| &source.uses).filter(|used| used.is_plain && used.how == How::Variable);
    let accounted: BTreeSet<&str> = uses.map(|used| &*used.at).collect();
    let entries = container.variables.iter().filter(|variable| !accounted.contains(&*variable.name)).map(|variable| {
        let literal = || json!(variable.value.as_ref().map(|text| escape(text)));
        (variable.name.clone(), variable.value_from.as_ref().map_or_else(literal, |from| json!({"valueFrom": from})))
    });
    Json::Object(entries.collect())
}

/// The configurations, sorted so that `wire` writes both the variables and the mounts in their present order.
fn ordered(container: &Container) -> Vec<&UsedConfig> {
    let first_mount =
        |source: &UsedConfig| source.uses.iter().find(|used| used.how == How::File).map(|used| used.mount);
    let has_variable = |source: &&UsedConfig| source.uses.iter().any(|used| used.is_plain && used.how == How::Variable);
    let position = |source: &&UsedConfig| {
        let gives = |name: &String| source.uses.iter().any(|used| used.is_plain && used.at == *name);
        container.variables.iter().position(|variable| gives(&variable.name))
    };
    let (mut order, files_only): (Vec<_>, Vec<_>) = container.configurations.iter().partition(has_variable);
    order.sort_by_cached_key(position);
    for source in files_only {
        let later = order.iter().position(|other| first_mount(other) > first_mount(source));
        order.insert(later.unwrap_or(order.len()), source);
    }
    order
}

fn configurations(container: &Container, left_out: &mut Vec<String>) -> Vec<Json> {
    let mut entries = Vec::new();
    for source in ordered(container) {
        let mut variables = BTreeSet::new();
        let mut files = BTreeMap::<&str, Vec<&str>>::new();
        for used in &source.uses {
            match (used.key.as_deref(), used.how) {
                (Some(key), How::Variable) => variables.extend(used.is_plain.then_some(key)),
                (Some(key), How::File) if used.is_plain && source.keys.is_some() => {
                    files.entry(used.at.rsplit_once('/').map_or("/", |(folder, _)| folder)).or_default().push(key);
                }
                (_, How::Variable) => left_out.push(format!("`envFrom` of {} {}", source.kind, source.name)),
                (_, How::File) => left_out.push(format!("the mount of {} {} at {}", source.kind, source.name, used.at)),
            }
        }
        let Some(keys) = &source.keys else { continue };
        let mounted: BTreeSet<&str> = files.values().flatten().copied().collect();
        let mut add = |files: &BTreeMap<&str, Vec<&str>>, used: &BTreeSet<&str>| {
            let omit: Vec<&String> = keys.iter().filter(|key| !used.contains(key.as_str())).collect();
            let field = if source.kind == "Secret" { "secret" } else { "configMap" };
            if !used.is_empty() {
                let entry = fields([(field, json!(source.name)), ("files", json!(files)), ("omit", json!(omit))]);
                entries.push(entry.into());
            }
        };
        // In one entry, a key is either a variable or a file.
        if variables.is_disjoint(&mounted) {
            add(&files, &(&variables | &mounted));
        } else {
            add(&BTreeMap::new(), &variables);
            add(&files, &mounted);
        }
    }
    entries
}

fn folder(workload: &str, folder: &ClaimMount, left_out: &mut Vec<String>) -> Option<Json> {
    let generated_name =
        if folder.per_replica { names::folder(&folder.path) } else { names::claim(workload, &folder.path) };
    match (&folder.size, &folder.access_modes[..]) {
        (Some(size), [mode]) if folder.is_plain && folder.claim == generated_name => {
            let mode = json!((mode != "ReadWriteOnce").then_some(mode));
            let class = json!(folder.storage_class);
            let path = json!(folder.path);
            Some(fields([("path", path), ("size", json!(size)), ("storageClass", class), ("accessMode", mode)]).into())
        }
        _ if folder.is_plain && !folder.per_replica => Some(json!({"path": folder.path, "claim": folder.claim})),
        // Under another name, a claim template would start with empty disks.
        _ => {
            left_out.push(format!("the mount of the claim `{}` at {}", folder.claim, folder.path));
            None
        }
    }
}

/// Null unless all requirements of this strength are of the form that `wire` writes.
fn labels(application: &AppSummary, strength: &str, left_out: &mut Vec<String>) -> Json {
    let label = |requirement: &Requirement| {
        let is_usual = requirement.term == 0
            && requirement.weight.unwrap_or(1) == 1
            && !requirement.values.iter().any(|value| value.contains(MASK))
            && strength != "nodeSelector";
        match (&*requirement.operator, &requirement.values[..]) {
            ("Exists", []) if is_usual => Some((requirement.key.clone(), json!(""))),
            ("In", [value]) if is_usual && !value.is_empty() => Some((requirement.key.clone(), json!(value))),
            _ => None,
        }
    };
    let labels: Option<Map<_, _>> =
        application.placement.iter().filter(|requirement| requirement.strength == strength).map(label).collect();
    if labels.is_none() {
        left_out.push(format!("the {strength} placement"));
    }
    json!(labels)
}
