//! The report for programs.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::escaping::spelt_out;
use super::words::ACTIONS;
use crate::commands::report::{Comparison, Report};

pub fn write(Report { comparison, risks, blocks, .. }: &Report) -> String {
    let counts = comparison.counts();
    let by_action = ACTIONS.map(|(action, word)| (word, counts.by_action.get(&action).copied().unwrap_or(0)));
    let apart =
        [("uncertain", counts.uncertain), ("notCompared", counts.not_compared), ("unseen", comparison.unseen.len())];
    let summary: Value = by_action.into_iter().chain(apart.into_iter().filter(|(_, count)| *count > 0)).collect();
    let objects = match &comparison.renders[..] {
        [only] if comparison.clusters.0.is_empty() => json!(only.verdicts),
        _ => by_clusters(comparison),
    };
    let mut report = json!({"drift": comparison.has_drift(), "summary": summary, "objects": objects, "risks": risks, "groups": blocks});
    if !comparison.broken_in_base.is_empty() {
        report["brokenBase"] = json!(comparison.broken_in_base);
    }
    if !comparison.unseen.is_empty() {
        report["unseen"] = json!(comparison.unseen);
    }
    let escape = |letter: char| letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    // A runner takes these anywhere in a line for a command. In JSON, only a string can hold them.
    spelt_out(&format!("{report:#}\n"), escape).replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b")
}

/// An entry for each object of an app and each set of clusters, with the changes that just those clusters have.
fn by_clusters(comparison: &Comparison) -> Value {
    let mut by_object = BTreeMap::<_, Vec<(&str, Value)>>::new();
    for render in &comparison.renders {
        for verdict in &render.verdicts {
            let changes = verdict.changes.iter().map(|change| (&*render.cluster, json!(change)));
            by_object.entry((&render.app, &verdict.object, verdict.action)).or_default().extend(changes);
        }
    }
    let mut entries = Vec::new();
    for ((app, object, action), found) in by_object {
        let mut clusters_of = HashMap::<&Value, Vec<&str>>::new();
        found.iter().for_each(|(cluster, change)| clusters_of.entry(change).or_default().push(cluster));
        let mut groups: Vec<(Vec<&str>, Vec<&Value>)> = Vec::new();
        for (clusters, change) in found.iter().filter_map(|(_, change)| Some((clusters_of.remove(change)?, change))) {
            match groups.iter_mut().find(|(others, _)| *others == clusters) {
                Some((_, changes)) => changes.push(change),
                None => groups.push((clusters, vec![change])),
            }
        }
        groups.sort_by_key(|(clusters, _)| std::cmp::Reverse(clusters.len()));
        entries.extend(groups.into_iter().map(|(clusters, changes)| {
            let parts = [
                json!({"app": app, "clusters": clusters}),
                json!(object),
                json!({"action": action, "changes": changes}),
            ];
            Value::from_iter(
                parts.iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key.clone(), value.clone())),
            )
        }));
    }
    entries.into()
}
