//! The two sides of an apply: what the tool sends, and the part of the live object that this can change.

use std::collections::BTreeSet;

use crate::kinds::{DEFAULTS, REFILLS, TRACKING};
use crate::object::manager::Manager;
use crate::object::{Context, Item, LAST_APPLIED, is_host_annotation};
use crate::steps::strip::{Rule, applied_fields, built_in_rules, known_by_name};
use crate::yaml::{Location, Node, Path, Value};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// The built-in rules that a comparison needs.
pub struct Tables {
    /// What a server puts back.
    pub refills: Vec<Rule>,
    /// The labels and annotations that deployment tools add.
    tracking: Vec<Rule>,
    bookkeeping: Vec<Rule>,
}

impl Tables {
    pub fn load() -> Result<Self, String> {
        let refills = [built_in_rules(DEFAULTS)?, built_in_rules(REFILLS)?].concat();
        Ok(Self { refills, tracking: built_in_rules(TRACKING)?, bookkeeping: known_by_name()? })
    }

    /// `live` without the fields that servers and controllers are known to write.
    pub fn without_bookkeeping(&self, live: &Item, context: &Context) -> Value {
        let mut root = live.root.to_value();
        let mut removed = BTreeSet::from_iter(matches(&self.bookkeeping, live, context));
        // The controller marks the claims that it has chosen a volume for. In any other, the author named it.
        if live.is("", "PersistentVolumeClaim") && live.annotation("pv.kubernetes.io/bound-by-controller").is_none() {
            removed.retain(|location| Some(location) != root.locate(&["spec", "volumeName"]).as_ref());
        }
        // A list or map that holds nothing else is theirs too, such as a claim's finalizers or a Job's selector.
        let mut pending = removed.clone();
        while let Some(mut parent) = pending.pop_last() {
            parent.pop();
            let count = root.at(&parent).map_or(0, Node::child_count);
            if !parent.is_empty() && (0..count).all(|index| removed.contains(&[&parent[..], &[index]].concat())) {
                removed.insert(parent.clone());
                pending.insert(parent);
            }
        }
        root.remove_all(Vec::from_iter(removed));
        root
    }
}

/// The fields of `item` that any of the rules match.
fn matches(rules: &[Rule], item: &Item, context: &Context) -> Vec<Location> {
    let rules = rules.iter().filter(|rule| context.matches(&rule.select, item));
    rules.flat_map(|rule| rule.matches(item, &BTreeSet::new())).collect()
}

/// `root` without what an apply never sets.
pub fn comparable(mut root: Value) -> Value {
    ["apiVersion", "kind", "status"].iter().for_each(|key| root.remove(key));
    if let Some(metadata) = root.get_mut("metadata") {
        keep_keys(metadata, |key| matches!(key, "labels" | "annotations" | "finalizers" | "ownerReferences"));
        if let Some(annotations) = metadata.get_mut("annotations") {
            keep_keys(annotations, |key| key != LAST_APPLIED && !is_host_annotation(key));
        }
    }
    root
}

fn keep_keys(map: &mut Value, is_kept: impl Fn(&str) -> bool) {
    let kept: Vec<bool> = map.entries().iter().map(|entry| is_kept(&entry.key)).collect();
    map.retain(|index, _| kept.get(index) != Some(&false));
}

/// Tools add annotations of their own, so no apply removes the whole map.
fn with_annotations(mut root: Value) -> Value {
    if !root.dig(&["metadata", "annotations"]).is_some_and(Node::is_map) {
        _ = Path::of_keys(&["metadata", "annotations"]).set(&mut root, &Value::empty_map());
    }
    root
}

/// The manifest, with the labels and annotations that the tool which deployed `live` will add to it again.
pub fn wanted(item: &Item, live: &Item, tables: &Tables, context: &Context) -> Value {
    let mut added = matches(&tables.tracking, live, context);
    // Argo CD adds this label. `strip` keeps it in case a person wrote it, but here it would be drift for ever.
    if Manager::all_of(&live.root).any(|manager| manager.name.starts_with("argocd")) {
        added.extend(live.root.locate(&["metadata", "labels", "app.kubernetes.io/instance"]));
    }
    let mut wanted = item.root.to_value();
    for (location, value) in added.iter().filter_map(|location| Some((location, live.root.at(location)?))) {
        let path = Path::of_location(&live.root, location);
        // Helm overwrites this label, whatever the chart says.
        if path.find(&wanted).is_empty() || path == Path::of_keys(&["metadata", "labels", MANAGED_BY]) {
            _ = path.set(&mut wanted, &value.to_value());
        }
    }
    with_annotations(comparable(wanted))
}

pub fn live(live: &Item) -> Value {
    let mut root = live.root.to_value();
    // On OpenShift, a trigger replaces the image that was applied with its digest.
    for (location, applied) in applied_fields(live, &["initContainers", "containers"]).unwrap_or_default() {
        if let Some(image) = root.at_mut(&location)
            && image.as_str().is_some_and(|image| image.contains("@sha256:"))
        {
            image.replace(applied);
        }
    }
    with_annotations(comparable(root))
}
