//! Where a change happens, and the shortest true name for a set of clusters.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::diagnostics::ObjectRef;
use crate::object::Labels;

/// So few clusters are named as well, where a label stands for them.
const FEW: usize = 3;

/// All of a fleet's, in its order, each with its labels.
#[derive(Default)]
pub struct Clusters(pub Vec<(String, Labels)>);

impl Clusters {
    /// `write` gives a name its form.
    pub fn name(&self, chosen: &BTreeSet<&str>, write: fn(&str) -> String) -> String {
        let names = |is_wanted: bool| {
            let wanted = self.0.iter().filter(|(name, _)| chosen.contains(&**name) == is_wanted);
            Vec::from_iter(wanted.map(|(name, _)| write(name))).join(", ")
        };
        let is_only_theirs = |(key, value): &(&String, &String)| {
            self.0.iter().all(|(name, labels)| (labels.0.get(*key) == Some(*value)) == chosen.contains(&**name))
        };
        let label = self.0.iter().flat_map(|(_, labels)| &labels.0).find(is_only_theirs);
        match (chosen.len(), self.0.len().saturating_sub(chosen.len()), label) {
            (0..=1, ..) | (2, 0, _) => names(true),
            (count, 0, _) => format!("all {count} clusters"),
            (..=FEW, _, Some((key, value))) => format!("{} ({})", write(&format!("{key}={value}")), names(true)),
            (count, _, Some((key, value))) => format!("{} ({count} clusters)", write(&format!("{key}={value}"))),
            (count, others, None) if count > FEW && 2 * others < count => format!("all clusters but {}", names(false)),
            _ => names(true),
        }
    }
}

/// Some objects, each with its app and its clusters.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope<'c>(pub BTreeMap<(&'c str, &'c ObjectRef), BTreeSet<&'c str>>);

impl<'c> Scope<'c> {
    pub fn add(&mut self, app: &'c str, object: &'c ObjectRef, cluster: &'c str) {
        self.0.entry((app, object)).or_default().insert(cluster);
    }

    pub fn apps(&self) -> BTreeSet<&'c str> {
        self.0.keys().map(|(app, _)| *app).collect()
    }

    pub fn objects(&self) -> impl ExactSizeIterator<Item = &'c ObjectRef> {
        self.0.keys().map(|(_, object)| *object)
    }

    pub fn clusters(&self) -> BTreeSet<&'c str> {
        self.0.values().flatten().copied().collect()
    }

    /// Its parts in which every object has the same clusters.
    pub fn by_clusters(&self) -> Vec<Self> {
        let mut parts = BTreeMap::<_, Self>::new();
        for (object, clusters) in &self.0 {
            parts.entry(clusters).or_default().0.insert(*object, clusters.clone());
        }
        parts.into_values().collect()
    }
}

impl Serialize for Scope<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|((app, object), clusters)| {
            let mut entry = serde_json::json!(object);
            if !app.is_empty() {
                (entry["app"], entry["clusters"]) = ((*app).into(), Vec::from_iter(clusters.iter().copied()).into());
            }
            entry
        }))
    }
}
