//! A value that one app keeps in a Secret is secret in the reports on every app of its cluster.

use std::collections::HashMap;

use crate::diagnostics::MASK;
use crate::secrets::Masker;
use crate::yaml::{Node, Value};

/// One masker for each cluster, from those of its renders.
pub fn by_cluster(renders: impl Iterator<Item = (String, Masker)>) -> HashMap<String, Masker> {
    let mut all = HashMap::<_, Vec<_>>::new();
    renders.for_each(|(cluster, masker)| all.entry(cluster).or_default().push(masker));
    all.into_iter().map(|(cluster, maskers)| (cluster, Masker::of_all(maskers))).collect()
}

/// Replaces each scalar that holds a secret, and each map that has one in a key.
pub fn hide(value: &mut Value, masker: &Masker) {
    let is_secret = |node: &Node| {
        node.scalar_text().is_some_and(|text| masker.finds(&text))
            || node.entries().iter().any(|entry| masker.finds(&entry.key))
    };
    if is_secret(value) {
        return *value = MASK.into();
    }
    for index in 0..value.child_count() {
        value.child_mut(index).into_iter().for_each(|child| hide(child, masker));
    }
}
