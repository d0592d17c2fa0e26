//! Which objects are applications, whose each pod is, and which tool manages them.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::fields::{int, text};
use crate::object::{Context, Item};
use crate::yaml::Node;

#[derive(Clone, Copy, Serialize)]
pub struct Readiness {
    pub ready: i64,
    pub total: i64,
}

/// Stops a loop of owner references. Real chains are short: Pod, ReplicaSet, Deployment.
const DEEPEST_OWNER: usize = 8;

#[derive(Serialize)]
pub struct Pod {
    pub name: String,
    pub phase: Option<String>,
    pub ready: bool,
    pub node: Option<String>,
}

impl Pod {
    pub fn of(pod: &Item) -> Self {
        let mut conditions = pod.root.items_at(&["status", "conditions"]).iter();
        Self {
            name: pod.name().to_owned(),
            phase: text(&pod.root, &["status", "phase"]),
            ready: conditions.any(|condition| {
                condition.str_at(&["type"]) == Some("Ready") && condition.str_at(&["status"]) == Some("True")
            }),
            node: text(&pod.root, &["spec", "nodeName"]),
        }
    }
}

/// The kind and name of the object's controller.
fn controller<'i>(item: &'i Item) -> Option<(&'i str, &'i str)> {
    let owner = item.controller()?;
    owner.str_at(&["kind"]).zip(owner.str_at(&["name"]))
}

/// The workloads that no other workload in the input controls, each with its pods.
pub fn applications<'i>(context: &'i Context, items: &'i [Item<'i>]) -> Vec<(&'i Item<'i>, Vec<&'i Item<'i>>)> {
    let workloads = items.iter().enumerate().filter(|(_, item)| item.pod_template_keys().is_some() && !item.is_local());
    let positions: HashMap<_, usize> =
        workloads.clone().map(|(at, item)| ((context.namespace_of(item), item.kind(), item.name()), at)).collect();
    let owner = |at: &usize| {
        let item = &items[*at];
        let (kind, name) = controller(item)?;
        let find = |kind, name| positions.get(&(context.namespace_of(item), kind, name)).copied();
        // An export may have Deployments and pods, but not the ReplicaSets between them.
        let deployment = || name.strip_suffix(&*item.label("pod-template-hash")?)?.strip_suffix('-');
        find(kind, name).or_else(|| if kind == "ReplicaSet" { find("Deployment", deployment()?) } else { None })
    };
    let mut applications: BTreeMap<usize, Vec<&Item>> = BTreeMap::new();
    for (at, item) in workloads {
        let top = std::iter::successors(Some(at), owner).take(DEEPEST_OWNER).last().unwrap_or(at);
        applications.entry(top).or_default().extend(item.is("", "Pod").then_some(item));
    }
    applications.into_iter().map(|(at, pods)| (&items[at], pods)).collect()
}

/// The status comes first, as it also counts pods that the input lacks. A Job's pods that have succeeded don't count.
pub fn readiness(workload: &Item, pods: &[&Item]) -> Option<Readiness> {
    let count = |field| int(&workload.root, &["status", field]).unwrap_or(0);
    let has_status = workload.root.get("status").is_some_and(|status| status.child_count() > 0);
    if has_status && workload.kind() == "DaemonSet" {
        return Some(Readiness { ready: count("numberReady"), total: count("desiredNumberScheduled") });
    } else if has_status && workload.is_scalable() {
        let total = int(&workload.root, &["spec", "replicas"]).unwrap_or(1);
        return Some(Readiness { ready: count("readyReplicas"), total });
    }
    let mut running: Vec<Pod> = pods.iter().copied().map(Pod::of).collect();
    running.retain(|pod| pod.phase.as_ref().is_some_and(|phase| phase != "Succeeded"));
    let ready = running.iter().filter(|pod| pod.ready).count() as i64;
    (!running.is_empty()).then_some(Readiness { ready, total: running.len() as i64 })
}

/// The tool that manages a workload, and its Helm release.
pub fn manager(workload: &Item, pods: &[&Item]) -> (Option<String>, Option<String>) {
    let template = workload.pod_template();
    let labelled: Vec<&Node> =
        std::iter::once(&workload.root).chain(template).chain(pods.iter().map(|pod| &pod.root)).collect();
    let label = |key: &str| labelled.iter().find_map(|node| text(node, &["metadata", "labels", key]));
    let tool = label("app.kubernetes.io/managed-by").or_else(|| label("heritage"));
    let is_helm = tool.as_ref().is_some_and(|tool| tool.eq_ignore_ascii_case("helm"));
    let by_labels = || if is_helm { label("app.kubernetes.io/instance").or_else(|| label("release")) } else { None };
    if let Some(release) = workload.annotation("meta.helm.sh/release-name").map(Into::into).or_else(by_labels) {
        return (Some("Helm".into()), Some(release));
    }
    let marks = [
        ("argocd.argoproj.io/tracking-id", "Argo CD"),
        ("argocd.argoproj.io/instance", "Argo CD"),
        ("kustomize.toolkit.fluxcd.io/name", "Flux"),
        ("kapp.k14s.io/app", "kapp"),
        ("config.k8s.io/owning-inventory", "kpt"),
        ("io.portainer.kubernetes.application.owner", "Portainer"),
    ];
    let has_mark = |key| workload.label(key).or_else(|| workload.annotation(key)).is_some();
    let marked = marks.into_iter().find(|(key, _)| has_mark(key)).map(|(_, tool)| tool.to_owned());
    (marked.or(tool).or_else(|| controller(workload).map(|(kind, name)| format!("{kind} {name}"))), None)
}
