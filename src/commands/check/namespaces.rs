//! Finds the objects of a fleet whose namespace won't exist.

use std::collections::BTreeSet;

use super::cluster::Provisions;
use super::summary::Summary;
use crate::diagnostics::{Sink, did_you_mean, problem};
use crate::kinds::Scope;
use crate::sources::Sources;

const ON_EVERY_CLUSTER: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Each missing namespace is reported once, at its first object.
pub fn refuse_missing(sources: &Sources, provisions: &Provisions, summary: &mut Summary, diagnostics: &mut Sink) {
    let existing = sources.reader.namespaces().filter(|_| !provisions.is_incomplete);
    let mut missing = BTreeSet::new();
    let applied = sources.items.iter().filter(|item| !item.is_local());
    for item in applied.filter(|item| sources.context.catalog.scope_of(item) != Scope::Cluster) {
        let is_there = |name: &&str| ON_EVERY_CLUSTER.contains(name) || provisions.namespaces.contains(*name);
        let Some(name) = item.namespace().filter(|name| !is_there(name)) else { continue };
        match &existing {
            None => summary.namespaces += 1,
            Some(existing) if !existing.contains(name) && missing.insert(name) => {
                let hint = did_you_mean(name, existing.iter().chain(&provisions.namespaces).map(String::as_str));
                let problem = problem!(
                    MissingNamespace,
                    "the cluster has no namespace `{name}`, and no app makes it{hint}"
                )
                .help(
                    "add the Namespace to an app, or record again; if the deployer makes it, waive `missing-namespace`",
                );
                diagnostics.push(item.diagnose_at(&["metadata", "namespace"], problem));
            }
            Some(_) => {}
        }
    }
}
