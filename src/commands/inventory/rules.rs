//! The `wire` rules that would give an application its wiring.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};

use super::application::{Application, Requirement};
use super::container::{Configuration, Container, Folder, How};
use crate::diagnostics::MASK;
use crate::references::syntax::escape;
use crate::steps::wire::names;

/// A rule for each container that has wiring. `left_out` gets what `wire` can't express.
pub fn of(application: &Application, left_out: &mut Vec<String>) -> Vec<Json> {
    let object = &application.object;
    let select = json!({"kind": object.kind, "namespace": object.namespace, "name": object.name});
    let rule = |fields: Vec<(&str, Json)>| {
        let is_empty = |value: &Json| value.is_null() || *value == json!({}) || *value == json!([]);
        fields
            .into_iter()
            .filter(|(_, value)| !is_empty(value))
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<Map<_, _>>()
    };
    let mut rules = Vec::new();
    for container in &application.containers {
        let configurations = json!(configurations(container, left_out));
        let folders: Vec<Json> =
            container.folders.iter().filter_map(|known| folder(&object.name, known, left_out)).collect();
        let wiring =
            rule(vec![("env", env(container)), ("configurations", configurations), ("folders", json!(folders))]);
        if !wiring.is_empty() {
            let name = (application.containers.len() > 1).then_some(&container.name);
            rules.push(
                rule(vec![("select", select.clone()), ("container", json!(name))])
                    .into_iter()
                    .chain(wiring)
                    .collect::<Map<_, _>>(),
            );
        }
    }
    let autoscale = application.autoscaler.as_ref().map(|autoscaler| {
        left_out
            .extend((autoscaler.other_metrics > 0).then(|| "the autoscaler's metrics other than CPU use".to_owned()));
        left_out.extend(autoscaler.has_behavior.then(|| "the autoscaler's `behavior`".to_owned()));
        rule(vec![("min", json!(autoscaler.min)), ("max", json!(autoscaler.max)), ("cpu", json!(autoscaler.cpu))])
    });
    let placement =
        ["required", "preferred", "nodeSelector"].map(|strength| (strength, labels(application, strength, left_out)));
    let of_workload = rule(vec![("placement", rule(placement.into()).into()), ("autoscale", json!(autoscale))]);
    match rules.last_mut() {
        Some(last) => last.extend(of_workload),
        None if of_workload.is_empty() => {}
        None => rules.push(rule(vec![("select", select)]).into_iter().chain(of_workload).collect()),
    }
    rules.into_iter().map(Json::Object).collect()
}

/// The variables that no configuration accounts for. Without a source's keys, `omit` can't be known, so those are here too.
fn env(container: &Container) -> Json {
    let known = container.configurations.iter().filter(|source| source.keys.is_some());
    let accounted: BTreeSet<&str> = known
        .flat_map(|source| &source.uses)
        .filter(|used| used.is_plain && used.how == How::Variable)
        .map(|used| &*used.at)
        .collect();
    let entries = container.variables.iter().filter(|variable| !accounted.contains(&*variable.name)).map(|variable| {
        let literal = || json!(variable.value.as_ref().map(|text| escape(text)));
        (variable.name.clone(), variable.value_from.as_ref().map_or_else(literal, |from| json!({"valueFrom": from})))
    });
    Json::Object(entries.collect())
}

/// In an order that gives both the variables and the mounts their order again.
fn ordered(container: &Container) -> Vec<&Configuration> {
    let first_mount =
        |source: &Configuration| source.uses.iter().find(|used| used.how == How::File).map(|used| used.mount);
    let has_variable =
        |source: &&Configuration| source.uses.iter().any(|used| used.is_plain && used.how == How::Variable);
    let position = |source: &&Configuration| {
        container
            .variables
            .iter()
            .position(|variable| source.uses.iter().any(|used| used.is_plain && used.at == variable.name))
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
        let (mut variables, mut files) = (BTreeSet::new(), BTreeMap::<&str, Vec<&str>>::new());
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
            let fields = [
                (field, json!(source.name), true),
                ("files", json!(files), !files.is_empty()),
                ("omit", json!(omit), !omit.is_empty()),
            ];
            let entry =
                fields.into_iter().filter(|(.., is_needed)| *is_needed).map(|(key, value, _)| (key.to_owned(), value));
            entries.extend((!used.is_empty()).then(|| Json::Object(entry.collect())));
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

fn folder(workload: &str, folder: &Folder, left_out: &mut Vec<String>) -> Option<Json> {
    let generated_name =
        if folder.per_replica { names::folder(&folder.path) } else { names::claim(workload, &folder.path) };
    match (&folder.size, &folder.access_modes[..]) {
        (Some(size), [mode]) if folder.is_plain && folder.claim == generated_name => {
            let mut entry = json!({"path": folder.path, "size": size});
            folder.storage_class.iter().for_each(|class| entry["storageClass"] = json!(class));
            if mode != "ReadWriteOnce" {
                entry["accessMode"] = json!(mode);
            }
            Some(entry)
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
fn labels(application: &Application, strength: &str, left_out: &mut Vec<String>) -> Json {
    let label = |requirement: &Requirement| {
        let is_usual = requirement.term == 0
            && requirement.weight.unwrap_or(1) == 1
            && !requirement.values.iter().any(|value| value.contains(MASK))
            && strength != "nodeSelector"
            && application.object.kind != "DaemonSet";
        match (&*requirement.operator, &requirement.values[..]) {
            ("Exists", []) if is_usual => Some((requirement.key.clone(), json!(""))),
            ("In", [value]) if is_usual && !value.is_empty() => Some((requirement.key.clone(), json!(value))),
            _ => None,
        }
    };
    let labels: Option<Map<_, _>> =
        application.placement.iter().filter(|requirement| requirement.strength == strength).map(label).collect();
    left_out.extend(labels.is_none().then(|| format!("the {strength} placement")));
    json!(labels)
}
