//! The first document of a recording, which holds the format's version.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::coverage::Coverage;
use crate::diagnostics::{Diagnostic, problem};
use crate::kinds::{Apis, Capabilities, Kind, Scope};
use crate::object::{API_VERSION, Item};
use crate::yaml::{Node, Value, from_node};

/// Version 2 adds `namespace`, `kubeVersion`, `apis`, `namespaces`, all of `Coverage` but `absent`, and the secrets of stores.
const LATEST_VERSION: i64 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    version: i64,
    pub has_secret_values: bool,
    /// The namespace of the kubeconfig's context, if the render took it for the objects that name none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kube_version: Option<String>,
    /// All that the cluster serves, or none if that wasn't noted.
    #[serde(skip_serializing_if = "Apis::is_empty")]
    apis: Apis,
    /// All that the cluster has, if they were listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<BTreeSet<String>>,
    /// The names of the custom kinds that were read, which only a server knows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kinds: Vec<RecordedKind>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RecordedKind {
    group: String,
    version: String,
    kind: String,
    plural: String,
    names: Vec<String>,
    namespaced: Option<bool>,
}

impl Header {
    pub fn new(
        has_secret_values: bool,
        namespace: Option<String>,
        capabilities: Option<Capabilities>,
        namespaces: Option<BTreeSet<String>>,
        kinds: &[&Kind],
        coverage: Coverage,
        has_stored_secrets: bool,
    ) -> Self {
        // A recording that needs nothing newer keeps its bytes, and earlier releases can still read it.
        let fits_first_format =
            namespace.is_none() && capabilities.is_none() && coverage.fits_first_format() && !has_stored_secrets;
        let version = if fits_first_format { 1 } else { LATEST_VERSION };
        let Capabilities { version: kube_version, apis, .. } = capabilities.unwrap_or_default();
        let kinds = kinds.iter().map(|&kind| kind.into()).collect();
        Self { version, has_secret_values, namespace, kube_version, apis, namespaces, kinds, coverage }
    }

    pub fn capabilities(&self) -> Option<Capabilities> {
        let is_complete = !self.apis.is_empty();
        (is_complete || self.kube_version.is_some()).then(|| Capabilities {
            version: self.kube_version.clone(),
            apis: self.apis.clone(),
            is_complete,
        })
    }

    pub fn to_value(&self) -> Value {
        json!({"apiVersion": API_VERSION, "kind": "Recording", "metadata": {"name": "recording"}, "spec": self}).into()
    }

    pub fn read(item: &Item) -> Result<Self, Diagnostic> {
        if !matches!(item.root.dig(&["spec", "version"]).and_then(Node::as_int), Some(1..=LATEST_VERSION)) {
            let problem = problem!(InvalidRecording, "this recording is not of format version 1 or {LATEST_VERSION}");
            return Err(item.diagnose_at(&["spec", "version"], problem.help("use a later prerender, or record again")));
        }
        let damaged = |error| problem!(InvalidRecording, "this recording is damaged: {error}");
        let spec = item.root.get("spec").unwrap_or(&item.root);
        from_node(spec).map_err(|error| item.diagnose_at(&["spec"], damaged(error)))
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.kinds.iter().map(|kind| Kind {
            plural: kind.plural.clone().into(),
            short_names: kind.names.join(" ").into(),
            scope: match kind.namespaced {
                Some(true) => Scope::Namespaced,
                Some(false) => Scope::Cluster,
                None => Scope::Unknown,
            },
            ..Kind::guessed(&kind.group, &kind.version, &kind.kind)
        })
    }
}

impl From<&Kind> for RecordedKind {
    fn from(kind: &Kind) -> Self {
        Self {
            group: kind.group.to_string(),
            version: kind.version.to_string(),
            kind: kind.name.to_string(),
            plural: kind.plural.to_string(),
            names: kind.short_names.split_whitespace().map(str::to_owned).collect(),
            namespaced: (kind.scope != Scope::Unknown).then_some(kind.scope == Scope::Namespaced),
        }
    }
}
