//! Finds what a reviewer must not miss.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use super::blocks::grouped;
use super::places::Scope;
use super::{Compared, Comparison};
use crate::commands::diff::{Action, Verdict};
use crate::diagnostics::{Code, ObjectRef};
use crate::object::delta::Change;
use crate::object::without_hash;
use crate::yaml::{Node, to_json};

/// In the order in which they are told.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RiskKind {
    Deletion,
    Recreation,
    Refusal,
    NoReplicas,
    OneCluster,
}

/// One sort of risk, to objects that have the same clusters.
#[derive(Serialize)]
pub struct Risk<'c> {
    #[serde(rename = "risk")]
    pub kind: RiskKind,
    /// For a re-creation, the field that can't be changed.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub path: &'c str,
    #[serde(rename = "objects")]
    pub scope: Scope<'c>,
}

/// The objects and the changes that are risks, by where they are in memory.
#[derive(Default)]
pub struct Risky(HashSet<(*const Verdict, Option<*const Change>)>);

impl Risky {
    pub fn has(&self, verdict: &Verdict, change: Option<&Change>) -> bool {
        self.0.contains(&(verdict, None)) || self.0.contains(&(verdict, change.map(std::ptr::from_ref)))
    }
}

fn stops_all_pods(change: &Change) -> bool {
    let replicas = |side: &Option<crate::yaml::Value>| {
        let rest =
            ["spec", "replicas"].strip_prefix(&Vec::from_iter(change.keys.iter().map(String::as_str))[..])?.to_vec();
        side.as_ref()?.dig(&rest).and_then(Node::as_int)
    };
    !change.keys.is_empty() && replicas(&change.after) == Some(0) && replicas(&change.before) != Some(0)
}

/// A new object, or a new hash, is expected to differ with the cluster.
fn is_own_value(change: &Change) -> bool {
    !change.keys.is_empty() && change.after.as_ref().and_then(Node::as_str).and_then(without_hash).is_none()
}

/// The changes that one cluster gets and the app's others don't, or in which it alone departs from them.
fn lone_changes(comparison: &Comparison) -> HashSet<*const Change> {
    // To a new cluster, or an app that is new on one, everything happens for the first time.
    let is_new = |render: &Compared| {
        render.unchanged == 0 && render.verdicts.iter().all(|verdict| verdict.action == Action::Create)
    };
    let mut clusters_of = HashMap::<&str, HashSet<&str>>::new();
    comparison
        .renders
        .iter()
        .for_each(|render| _ = clusters_of.entry(&render.app).or_default().insert(&render.cluster));
    let mut by_field = BTreeMap::<_, Vec<(&str, &Change)>>::new();
    for render in comparison.renders.iter().filter(|render| clusters_of[&*render.app].len() > 1 && !is_new(render)) {
        for verdict in &render.verdicts {
            // A generated name differs with the content, and so from cluster to cluster.
            let ObjectRef { kind, namespace, name, .. } = &verdict.object;
            let object = (kind, namespace, without_hash(name).unwrap_or(name));
            for change in &verdict.changes {
                by_field.entry((&render.app, object, &change.path)).or_default().push((&render.cluster, change));
            }
        }
    }
    let mut lone = HashSet::new();
    for changes in by_field.into_values() {
        let values = grouped(changes.iter().map(|(_, change)| (change.after.as_ref().map(to_json), *change)));
        match &values[..] {
            _ if changes.iter().all(|(cluster, _)| *cluster == changes[0].0) => {
                lone.extend(changes.iter().map(|(_, change)| std::ptr::from_ref(*change)));
            }
            [one, others] | [others, one] if one.len() == 1 && others.len() > 1 && is_own_value(one[0]) => {
                lone.insert(std::ptr::from_ref(one[0]));
            }
            _ => {}
        }
    }
    lone
}

pub(super) fn find(comparison: &Comparison) -> (Vec<Risk<'_>>, Risky) {
    let lone = lone_changes(comparison);
    let (mut scopes, mut risky) = (BTreeMap::<_, Scope>::new(), Risky::default());
    for (render, verdict) in comparison.verdicts() {
        let of_object = match verdict.action {
            Action::Delete => Some(RiskKind::Deletion),
            _ => verdict.remarks.iter().any(|remark| remark.code == Code::RefusedUpdate).then_some(RiskKind::Refusal),
        };
        let of_change = |change: &Change| match verdict.action {
            Action::Delete => None,
            _ if change.needs_recreation => Some(RiskKind::Recreation),
            _ if stops_all_pods(change) => Some(RiskKind::NoReplicas),
            _ => lone.contains(&std::ptr::from_ref(change)).then_some(RiskKind::OneCluster),
        };
        let of_changes = verdict.changes.iter().filter_map(|change| Some((of_change(change)?, Some(change))));
        for (kind, change) in of_object.map(|kind| (kind, None)).into_iter().chain(of_changes) {
            risky.0.insert((verdict, change.map(std::ptr::from_ref)));
            let path = change.filter(|_| kind == RiskKind::Recreation).map_or("", |change| &change.path);
            scopes.entry((kind, path)).or_default().add(&render.app, &verdict.object, &render.cluster);
        }
    }
    let mut risks = Vec::new();
    for ((kind, path), scope) in scopes {
        risks.extend(scope.by_clusters().into_iter().map(|scope| Risk { kind, path, scope }));
    }
    (risks, risky)
}
