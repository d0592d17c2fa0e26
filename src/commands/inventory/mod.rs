//! `inventory`: the applications in a set of manifests, and how each is wired.

mod application;
mod container;
mod fields;
mod network;
mod ownership;
mod rules;

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use crate::diagnostics::{MASK, ObjectRef, Sink, problem};
use crate::object::{API_VERSION, Item};
use crate::sources::Sources;
use crate::steps::Stage;
use crate::yaml::{Node, Value};
pub use application::{AppSummary, Inventory};
use application::{Autoscaler, Release, Requirement};
pub use container::{ClaimMount, Container, How, KeyUse};
use fields::{int, text, texts};
pub use network::Port;
use ownership::Pod;

pub fn take(stage: &mut Stage) -> Inventory {
    // A value that was decrypted from SOPS may stand in any field, so it is masked before anything is read.
    for item in stage.items.iter_mut().filter(|item| !item.is_secret()) {
        for location in item.root.sensitive_places() {
            if let Some(node) = item.root.at_mut(&location) {
                node.replace(Value::from(MASK));
            }
        }
    }
    let mut inventory = stage.plan(survey);
    let masker = stage.reader.masker(&stage.items);
    let containers = inventory.applications.iter_mut().flat_map(|application| &mut application.containers);
    for variable in containers.flat_map(|container| &mut container.variables) {
        if let Some(value) = variable.value.as_mut().filter(|value| *value == MASK || masker.finds(value)) {
            *value = masker.mask(value).into_owned();
            variable.is_masked = true;
        }
    }
    for AppSummary { containers, placement, ports, .. } in &mut inventory.applications {
        let images = containers.iter_mut().flat_map(|container| &mut container.image);
        let routes = ports.iter_mut().flat_map(|port| &mut port.routes);
        let routes = routes.flat_map(|route| route.host.iter_mut().chain(&mut route.path));
        let labels = placement.iter_mut().flat_map(|requirement| &mut requirement.values);
        images.chain(routes).chain(labels).for_each(|text| *text = masker.mask(text).into_owned());
    }
    inventory
}

/// The Render config that would give this wiring.
pub fn wire_config(mut inventory: Inventory, diagnostics: &mut Sink) -> Value {
    let mut wire = Vec::new();
    for application in &mut inventory.applications {
        let mut left_out = Vec::new();
        for container in &mut application.containers {
            for variable in container.variables.extract_if(.., |variable| variable.is_masked) {
                left_out.push(format!("the variable {}, which holds a secret value", variable.name));
            }
        }
        wire.extend(rules::of(application, &mut left_out));
        if !left_out.is_empty() {
            let what = format!("these stay in the manifest, as no rule gives them: {}", left_out.join("; "));
            diagnostics.push(problem!(IncompleteReport, "{}: {what}", application.object));
        }
    }
    json!({"apiVersion": API_VERSION, "kind": "Render", "metadata": {"name": "wiring"}, "spec": {"wire": wire}}).into()
}

/// Live state only adds the keys of configurations and the sizes of claims that the input lacks.
fn survey(sources: &Sources, diagnostics: &mut Sink) -> Inventory {
    let Sources { context, items, .. } = *sources;
    let network = network::Network::new(context, items);
    let autoscalers = items.iter().filter(|item| item.is("autoscaling", "HorizontalPodAutoscaler") && !item.is_local());
    let target = |item: &'_ Item, key| text(&item.root, &["spec", "scaleTargetRef", key]).unwrap_or_default();
    let autoscalers: HashMap<_, &Item> = autoscalers
        .map(|item| ((context.namespace_of(item), target(item, "kind"), target(item, "name")), item))
        .collect();
    let mut applications = Vec::new();
    for (workload, pods) in ownership::applications(context, items) {
        let namespace = context.namespace_of(workload);
        let (managed_by, release) = ownership::manager(workload, &pods);
        let scaler = autoscalers.get(&(namespace, workload.kind().to_owned(), workload.name().to_owned()));
        applications.push(AppSummary {
            object: ObjectRef { namespace: Some(namespace.to_owned()), ..workload.reference() },
            managed_by,
            release,
            created: text(&workload.root, &["metadata", "creationTimestamp"]),
            replicas: int(&workload.root, &["spec", "replicas"]),
            readiness: ownership::readiness(workload, &pods),
            containers: container::all_of(workload, namespace, sources, diagnostics),
            placement: workload.pod_spec().map(placement).unwrap_or_default(),
            autoscaler: scaler.copied().map(autoscaler),
            ports: network.ports(workload, namespace),
            pods: pods.into_iter().map(Pod::of).collect(),
        });
    }
    applications.sort_by_cached_key(|AppSummary { object, .. }| (object.namespace.clone(), object.name.clone()));
    Inventory { releases: releases(&applications), applications }
}

fn placement(pod: &Node) -> Vec<Requirement> {
    let affinity = |keys: &[&str]| pod.items_at(&[&["affinity", "nodeAffinity"], keys].concat());
    let required = affinity(&["requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"]).iter();
    let required = required.map(|term| ("required", None, Some(term)));
    let preferred = affinity(&["preferredDuringSchedulingIgnoredDuringExecution"]).iter();
    let preferred = preferred.map(|term| ("preferred", int(term, &["weight"]), term.get("preference")));
    let mut found = Vec::new();
    for (term, (strength, weight, selector)) in required.enumerate().chain(preferred.enumerate()) {
        let Some(selector) = selector else { continue };
        for expression in selector.items_at(&["matchExpressions"]).iter().chain(selector.items_at(&["matchFields"])) {
            let [key, operator] = ["key", "operator"].map(|field| text(expression, &[field]).unwrap_or_default());
            found.push(Requirement { strength, term, weight, key, operator, values: texts(expression, &["values"]) });
        }
    }
    found.extend(pod.entries_at(&["nodeSelector"]).iter().map(|entry| Requirement {
        strength: "nodeSelector",
        term: 0,
        weight: None,
        key: entry.key.to_string(),
        operator: "In".into(),
        values: Vec::from_iter(text(&entry.value, &[])),
    }));
    found
}

fn autoscaler(item: &Item) -> Autoscaler {
    let metrics = item.root.items_at(&["spec", "metrics"]);
    let of_cpu = metrics.iter().filter(|metric| metric.dig(&["resource", "name"]) == Some(&Value::from("cpu")));
    let cpu = of_cpu.filter_map(|metric| int(metric, &["resource", "target", "averageUtilization"])).next();
    Autoscaler {
        name: item.name().to_owned(),
        min: int(&item.root, &["spec", "minReplicas"]).unwrap_or(1),
        max: int(&item.root, &["spec", "maxReplicas"]),
        cpu: cpu.or(int(&item.root, &["spec", "targetCPUUtilizationPercentage"])),
        other_metrics: metrics.len() - usize::from(cpu.is_some()),
        has_behavior: !item.root.entries_at(&["spec", "behavior"]).is_empty(),
    }
}

fn releases(applications: &[AppSummary]) -> Vec<Release> {
    let mut members: BTreeMap<(&String, &String), Vec<&AppSummary>> = BTreeMap::new();
    for application in applications {
        if let Some(release) = application.object.namespace.as_ref().zip(application.release.as_ref()) {
            members.entry(release).or_default().push(application);
        }
    }
    let release = |((namespace, name), members): ((&String, &String), Vec<&AppSummary>)| {
        let counts = members.iter().filter_map(|member| member.readiness);
        let is_ready = counts.map(|count| count.ready >= count.total).min();
        let objects = members.iter().map(|member| &member.object);
        Release {
            namespace: namespace.clone(),
            name: name.clone(),
            status: is_ready.map_or("unknown", |is_ready| if is_ready { "ready" } else { "not ready" }),
            created: members.iter().filter_map(|member| member.created.clone()).min(),
            applications: objects.map(|object| format!("{}/{}", object.kind, object.name)).collect(),
        }
    };
    members.into_iter().map(release).collect()
}
