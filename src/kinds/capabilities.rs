//! A cluster's version and APIs, which a chart sees as `.Capabilities`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::table::Kind;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Capabilities {
    pub version: Option<String>,
    pub apis: Apis,
    /// The APIs are a server's own list, so whatever they lack is absent.
    pub is_complete: bool,
}

/// Each API version, with its kinds. A recording has the kinds as one text, so that an API takes one line.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, String>", into = "BTreeMap<String, String>")]
pub struct Apis(pub BTreeMap<String, BTreeSet<String>>);

impl Apis {
    /// Takes a name as Helm writes it: `apps/v1`, or `apps/v1/Deployment`.
    pub fn add(&mut self, name: &str) {
        let (version, kind) = Self::split(name);
        self.0.entry(version.to_owned()).or_default().extend(kind.map(str::to_owned));
    }

    pub fn add_kind(&mut self, kind: &Kind) {
        self.0.entry(kind.api_version()).or_default().insert(kind.name.to_string());
    }

    pub fn extend(&mut self, more: &Self) {
        more.names().for_each(|name| self.add(&name));
    }

    pub fn has(&self, name: &str) -> bool {
        let (version, kind) = Self::split(name);
        self.0.get(version).is_some_and(|kinds| kind.is_none_or(|kind| kinds.contains(kind)))
    }

    /// The API version in one of Helm's names, and the kind if it has one.
    pub fn split(name: &str) -> (&str, Option<&str>) {
        match name.rsplit_once('/') {
            Some((version, kind)) if kind.starts_with(char::is_uppercase) => (version, Some(kind)),
            _ => (name, None),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(version, kinds)| {
            std::iter::once(version.clone()).chain(kinds.iter().map(move |kind| format!("{version}/{kind}")))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<BTreeMap<String, String>> for Apis {
    fn from(lines: BTreeMap<String, String>) -> Self {
        let kinds = |line: String| line.split_whitespace().map(str::to_owned).collect();
        Self(lines.into_iter().map(|(version, line)| (version, kinds(line))).collect())
    }
}

impl From<Apis> for BTreeMap<String, String> {
    fn from(Apis(apis): Apis) -> Self {
        apis.into_iter().map(|(version, kinds)| (version, Vec::from_iter(kinds).join(" "))).collect()
    }
}
