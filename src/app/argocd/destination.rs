//! Tells an application for another cluster from one for the cluster that Argo CD runs in.
//!
//! Argo CD doesn't tell a plugin the destination, so `convert` writes it into a parameter.

use super::application::Application;
use super::parameters::DESTINATION;
use crate::diagnostics::{Code, Sink};
use crate::object::Item;
use crate::yaml::Node;

/// The name and the address that Argo CD gives its own cluster.
const OWN_CLUSTER: [&str; 2] = ["in-cluster", "https://kubernetes.default.svc"];

fn is_own(cluster: &str) -> bool {
    let cluster = cluster.trim_end_matches('/').trim_end_matches(":443").trim_end_matches(".cluster.local");
    OWN_CLUSTER.contains(&cluster)
}

/// The name or address of the cluster that an Application or ApplicationSet deploys to, unless that is Argo CD's own.
///
/// It may be a template, which an ApplicationSet fills in for the parameter as it does for the destination.
pub fn other_cluster<'i>(item: &'i Item) -> Option<&'i str> {
    let cluster_in = |spec: &'i Node| {
        ["server", "name"].iter().find_map(|key| spec.str_at(&["destination", key]).filter(|text| !text.is_empty()))
    };
    let spec = item.root.get("spec")?;
    let sets_cluster = |node: &Node| {
        ["server", "name"]
            .iter()
            .any(|key| node.str_at(&["template", "spec", "destination", key]).is_some_and(|text| !text.is_empty()))
    };
    let is_overridden = spec.get("generators").is_some_and(|generators| !generators.find_all(&sets_cluster).is_empty())
        || spec.str_at(&["templatePatch"]).is_some_and(|patch| patch.contains("destination"));
    if is_overridden {
        return Some("unknown");
    }
    cluster_in(spec.dig(&["template", "spec"]).unwrap_or(spec)).filter(|cluster| !is_own(cluster))
}

impl Application {
    pub fn other_cluster(&self) -> Option<&str> {
        self.parameters.get(DESTINATION)?.as_str().filter(|cluster| !cluster.is_empty() && !is_own(cluster))
    }

    /// The usual help names flags, which would not help this application.
    pub fn explain_missing_live_state(&self, diagnostics: &mut Sink) {
        let Some(cluster) = self.other_cluster() else { return };
        let help = format!(
            "the destination is {cluster}, which the plugin can't read: name its recording in the config's `fixtures`, \
             and set the parameter `use-fixtures`; if it is Argo CD's own cluster, set `{DESTINATION}` to `in-cluster`"
        );
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.problem.code == Code::NoLiveState) {
            *diagnostic = diagnostic.clone().help(&help);
        }
    }
}
