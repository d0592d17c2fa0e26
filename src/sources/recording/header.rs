//! The first document of a recording, which holds the format's version.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::diagnostics::{Diagnostic, problem};
use crate::kinds::{Kind, Scope};
use crate::object::{API_VERSION, Item};
use crate::yaml::{Value, from_node};

const FORMAT_VERSION: i64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    version: i64,
    pub has_secret_values: bool,
    /// The names of the custom kinds that were read, which only a server knows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kinds: Vec<RecordedKind>,
    /// Objects that were asked for and didn't exist.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<String>,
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
    pub fn new<'k>(has_secret_values: bool, kinds: impl IntoIterator<Item = &'k Kind>, absent: Vec<String>) -> Self {
        Self { version: FORMAT_VERSION, has_secret_values, kinds: kinds.into_iter().map(Into::into).collect(), absent }
    }

    pub fn to_value(&self) -> Value {
        json!({"apiVersion": API_VERSION, "kind": "Recording", "metadata": {"name": "recording"}, "spec": self}).into()
    }

    pub fn read(item: &Item) -> Result<Self, Diagnostic> {
        if item.root.dig(&["spec", "version"]) != Some(&Value::from(FORMAT_VERSION)) {
            let problem = problem!(InvalidRecording, "this recording is not of format version {FORMAT_VERSION}");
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
