//! The questions that a recording can answer, other than by holding an object or a value.
//!
//! A recording has only what one render read. So that it lacks something means nothing, unless that is noted here.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::volatile;
use crate::diagnostics::{Problem, problem};
use crate::kinds::KindName;
use crate::object::{Item, Key, LabelSelector};
use crate::sources::backend::{Query, Read};
use crate::yaml::Path;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Coverage {
    /// Objects that were asked for and didn't exist, as `KIND NAMESPACE/NAME`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub absent: BTreeSet<String>,
    /// Kinds that were asked for and weren't served.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    absent_kinds: BTreeSet<String>,
    /// Lists of which every object is recorded, as `KIND NAMESPACE/*` or `KIND NAMESPACE/[SELECTOR]`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    listed: BTreeSet<String>,
    /// Volatile fields are cut from each object, but for these paths. What is missing there didn't exist.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    uncut: BTreeMap<String, BTreeSet<String>>,
}

/// How `absent` or `listed` names what a read asks for.
fn entry(Read { kind, namespace, query }: &Read) -> String {
    let name = match query {
        Query::Name(name) => name,
        Query::Labels(labels) if *labels == LabelSelector::default() => "*",
        Query::Labels(labels) => &format!("[{labels}]"),
    };
    Key::of_kind(kind, namespace, name).to_string()
}

/// A pull request's author may have no way to the cluster. A line added by hand is one that a reviewer sees.
fn unknown(question: &str, condition: &str, entry: &str, list: &str) -> Problem {
    problem!(UnrecordedRead, "the recording doesn't say {question}")
        .help(format!("record again; or, if {condition}, add `{entry}` to the recording's `spec.{list}`"))
}

impl Coverage {
    /// Notes a read that was answered in full.
    pub fn note_read(&mut self, read: &Read, is_empty: bool) {
        match read.query {
            Query::Name(_) if !is_empty => {}
            Query::Name(_) => _ = self.absent.insert(entry(read)),
            Query::Labels(_) => _ = self.listed.insert(entry(read)),
        }
    }

    pub fn note_absent_kind(&mut self, kind: &KindName) {
        self.absent_kinds.insert(kind.to_string());
    }

    /// Notes that all that `path` leads to in `object` is recorded.
    pub fn note_field(&mut self, object: &Item, path: &Path) {
        if self.gap_in_object(object, path).is_some() {
            self.uncut.entry(Key::of_reference(&object.reference()).to_string()).or_default().insert(path.to_string());
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.absent.extend(more.absent);
        self.absent_kinds.extend(more.absent_kinds);
        self.listed.extend(more.listed);
        more.uncut.into_iter().for_each(|(object, paths)| self.uncut.entry(object).or_default().extend(paths));
    }

    /// Whether the first version of the format, which has only `absent`, can hold this.
    pub(super) fn fits_first_format(&self) -> bool {
        self.absent_kinds.is_empty() && self.listed.is_empty() && self.uncut.is_empty()
    }

    /// Why the objects that `read` finds may not be all that there are.
    pub fn gap_in_objects(&self, read: &Read) -> Option<Problem> {
        let (own, whole_list) = (entry(read), Key::of_kind(&read.kind, &read.namespace, "*").to_string());
        match read.query {
            _ if self.listed.contains(&whole_list) || self.listed.contains(&own) || self.absent.contains(&own) => None,
            Query::Name(_) => Some(unknown(&format!("whether {own} exists"), "it doesn't exist", &own, "absent")),
            Query::Labels(_) => Some(unknown(&format!("which {own} exist"), "it has them all", &own, "listed")),
        }
    }

    /// Why a kind that the recording doesn't know may exist all the same.
    pub fn gap_in_kinds(&self, kind: &KindName) -> Option<Problem> {
        let name = kind.to_string();
        let question = format!("whether the cluster has the kind `{name}`");
        (!self.absent_kinds.contains(&name)).then(|| unknown(&question, "it hasn't", &name, "absentKinds"))
    }

    /// Why `path` may lead to less in a recorded `object` than it does in the cluster.
    pub fn gap_in_object(&self, object: &Item, path: &Path) -> Option<Problem> {
        if !volatile::may_be_cut(path) || path.select(&object.root, 0).is_ok_and(|value| !value.is_collection()) {
            return None;
        }
        let name = Key::of_reference(&object.reference()).to_string();
        let mut uncut = self.uncut.get(&name).into_iter().flatten().filter_map(|text| text.parse::<Path>().ok());
        let problem = problem!(UnrecordedRead, "the recording has left out {path} of {name}, or a part of it");
        (!uncut.any(|whole| path.0.starts_with(&whole.0))).then(|| problem.help("record again"))
    }
}
