//! `inventory`: the applications in a pile of manifests, and how each is wired.

mod application;
mod container;
mod fields;
mod network;
mod ownership;
mod rules;

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use crate::diagnostics::{Code, MASK, ObjectRef, Problem, Sink, problem};
use crate::object::{API_VERSION, Item};
use crate::sources::Sources;
use crate::steps::Stage;
use crate::yaml::{Node, Value};
pub use application::{Application, Inventory};
use application::{Autoscaler, Release, Requirement};
pub use container::{Container, Folder, How, KeyUse};
use fields::{int, text, texts};
pub use network::Port;
use ownership::Pod;

pub fn take(stage: &mut Stage) -> Inventory {
    // What SOPS had encrypted may stand in any field.
    for item in stage.items.iter_mut().filter(|item| !item.is_secret()) {
        for location in item.root.sensitive_places() {
            item.root.at_mut(&location).into_iter().for_each(|node| node.replace(Value::from(MASK)));
        }
    }
    let mut inventory = stage.plan(|sources, diagnostics| {
        let mut problems = Vec::new();
        let inventory = survey(sources, &mut problems);
        diagnostics.extend(problems.into_iter().map(|problem| match problem.code {
            Code::ReadRefused | Code::DeferredSecret => problem.recoded(Code::IncompleteReport),
            _ => problem,
        }));
        inventory
    });
    let masker = stage.reader.masker(&stage.items);
    let containers = inventory.applications.iter_mut().flat_map(|application| &mut application.containers);
    for variable in containers.flat_map(|container| &mut container.variables) {
        if let Some(value) = variable.value.as_mut().filter(|value| *value == MASK || masker.finds(value)) {
            (*value, variable.is_masked) = (masker.mask(value).into_owned(), true);
        }
    }
    for Application { containers, placement, ports, .. } in &mut inventory.applications {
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
            let secret = container.variables.extract_if(.., |variable| variable.is_masked);
            left_out
                .extend(secret.map(|variable| format!("the variable {}, which holds a secret value", variable.name)));
        }
        wire.extend(rules::of(application, &mut left_out));
        if !left_out.is_empty() {
            let (object, left_out) = (&application.object, left_out.join("; "));
            diagnostics.push(problem!(
                IncompleteReport,
                "{object}: these stay in the manifest, as no rule gives them: {left_out}"
            ));
        }
    }
    json!({"apiVersion": API_VERSION, "kind": "Render", "metadata": {"name": "wiring"}, "spec": {"wire": wire}}).into()
}

/// Live state only adds the keys of configurations and the sizes of claims that the input lacks.
fn survey(sources: &Sources, problems: &mut Vec<Problem>) -> Inventory {
    let (context, items) = (sources.context, sources.items);
    let network = network::Network::new(context, items);
    let autoscalers = items.iter().filter(|item| item.is("autoscaling", "HorizontalPodAutoscaler") && !item.is_local());
    let target = |item: &'_ Item, key| text(&item.root, &["spec", "scaleTargetRef", key]).unwrap_or_default();
    let autoscalers: HashMap<_, &Item> = autoscalers
        .map(|item| ((context.namespace_of(item), target(item, "kind"), target(item, "name")), item))
        .collect();
    let mut application = |(workload, pods): (&Item, Vec<&Item>)| {
        let namespace = context.namespace_of(workload);
        let (managed_by, release) = ownership::manager(workload, &pods);
        Application {
            object: ObjectRef { namespace: Some(namespace.to_owned()), ..workload.reference() },
            managed_by,
            release,
            created: text(&workload.root, &["metadata", "creationTimestamp"]),
            replicas: int(&workload.root, &["spec", "replicas"]),
            readiness: ownership::readiness(workload, &pods),
            containers: container::all_of(workload, namespace, sources, problems),
            placement: workload.pod_spec().map(placement).unwrap_or_default(),
            autoscaler: autoscalers
                .get(&(namespace, workload.kind().to_owned(), workload.name().to_owned()))
                .map(|item| autoscaler(item)),
            ports: network.ports(workload, namespace),
            pods: pods.into_iter().map(Pod::of).collect(),
        }
    };
    let mut applications: Vec<Application> =
        ownership::applications(context, items).into_iter().map(&mut application).collect();
    applications.sort_by(|left, right| {
        (&left.object.namespace, &left.object.name).cmp(&(&right.object.namespace, &right.object.name))
    });
    Inventory { releases: releases(&applications), applications }
}

fn placement(pod: &Node) -> Vec<Requirement> {
    let affinity = |keys: &[&str]| pod.items_at(&[&["affinity", "nodeAffinity"], keys].concat());
    let required = affinity(&["requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"])
        .iter()
        .map(|term| ("required", None, Some(term)));
    let preferred = affinity(&["preferredDuringSchedulingIgnoredDuringExecution"])
        .iter()
        .map(|term| ("preferred", int(term, &["weight"]), term.get("preference")));
    let mut found = Vec::new();
    for (term, (strength, weight, selector)) in required.enumerate().chain(preferred.enumerate()) {
        for expression in selector.iter().flat_map(|selector| {
            selector.items_at(&["matchExpressions"]).iter().chain(selector.items_at(&["matchFields"]))
        }) {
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

fn releases(applications: &[Application]) -> Vec<Release> {
    let mut members: BTreeMap<(&String, &String), Vec<&Application>> = BTreeMap::new();
    for application in applications {
        application
            .object
            .namespace
            .as_ref()
            .zip(application.release.as_ref())
            .into_iter()
            .for_each(|key| members.entry(key).or_default().push(application));
    }
    let release = |((namespace, name), members): ((&String, &String), Vec<&Application>)| {
        let is_ready =
            members.iter().filter_map(|member| member.readiness).map(|count| count.ready >= count.total).min();
        Release {
            namespace: namespace.clone(),
            name: name.clone(),
            status: is_ready.map_or("unknown", |is_ready| if is_ready { "ready" } else { "not ready" }),
            created: members.iter().filter_map(|member| member.created.clone()).min(),
            applications: members
                .iter()
                .map(|member| format!("{}/{}", member.object.kind, member.object.name))
                .collect(),
        }
    };
    members.into_iter().map(release).collect()
}
