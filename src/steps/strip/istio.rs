//! Warns where removing Istio's sidecar leaves a Pod pointing at it.

use crate::diagnostics::{Diagnostic, problem};
use crate::object::Item;
use crate::yaml::{Location, Node};

/// Istio points a Pod's probes and metrics at its sidecar, and only the sidecar's variables say where they went before.
pub fn overwritten_fields(pod: &Item, doomed: &[Location]) -> Option<Diagnostic> {
    let containers = if pod.is("", "Pod") { pod.containers() } else { Vec::new() };
    let is_doomed = |at: &Location| doomed.iter().any(|doomed| at.starts_with(doomed));
    let is_named = |node: &Node, name| node.str_at(&["name"]) == Some(name);
    let (_, sidecar) = containers.iter().find(|(at, container)| is_named(container, "istio-proxy") && is_doomed(at))?;
    let is_redirected =
        |probe: &Node| probe.str_at(&["httpGet", "path"]).is_some_and(|path| path.starts_with("/app-health/"));
    let has_probes = containers.iter().any(|(_, container)| container.children().any(is_redirected));
    let has_metrics = sidecar.items_at(&["env"]).iter().any(|entry| is_named(entry, "ISTIO_PROMETHEUS_ANNOTATIONS"));
    let lost = match (has_probes, has_metrics) {
        (true, true) => "probes and Prometheus annotations",
        (true, false) => "probes",
        (false, true) => "Prometheus annotations",
        (false, false) => return None,
    };
    let problem = problem!(DanglingLeftover, "Istio has pointed this Pod's {lost} at its sidecar, which is removed");
    Some(pod.diagnose(&[], problem).help("put the originals back, or export the workload that made the Pod"))
}
