//! How a config defines variables: `envFrom` and `env`, in Razee's format.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::diagnostics::{Problem, problem};
use crate::object::Labels;
use crate::yaml::{Location, Node, Path, Value};

/// Places where Razee ignores an option without a word, and where each option belongs.
const MISPLACED_OPTIONS: [(&str, &str); 4] = [
    ("envFrom/*/overrideStrategy", "on an `env` entry"),
    ("env/*/type", "inside the reference under `valueFrom`, beside `key`"),
    ("env/*/valueFrom/*/optional", "beside `valueFrom`"),
    ("env/*/valueFrom/*/default", "beside `valueFrom`"),
];

/// `section` is the path of the map in `root` that holds `env` and `envFrom`.
pub fn misplaced_options(root: &Node, section: &str) -> Vec<(Location, Problem)> {
    let mut found = Vec::new();
    for (pattern, right_place) in MISPLACED_OPTIONS {
        let option = pattern.rsplit('/').next().unwrap_or(pattern);
        let problem = problem!(RetiredSetting, "`{option}` has no effect here")
            .help(format!("it belongs {right_place}; move it there, or remove it to keep the values as they are"));
        let locations = format!("{section}/{pattern}").parse::<Path>().map(|path| path.find(root)).unwrap_or_default();
        found.extend(locations.into_iter().map(|location| (location, problem.clone())));
    }
    found
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct EnvFromEntry {
    pub config_map_ref: Option<MapRef>,
    pub secret_map_ref: Option<MapRef>,
    /// Any kind with a `data` map. Nothing is decoded.
    pub generic_map_ref: Option<MapRef>,
    /// A missing object is skipped.
    pub optional: bool,
    /// Deletes the line breaks in each value, as Flux does.
    pub remove_line_breaks: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct MapRef {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EnvEntry {
    pub name: String,
    pub value: Option<Value>,
    pub value_from: Option<ValueFrom>,
    /// A missing object or key leaves the variable as it was.
    #[serde(default)]
    pub optional: bool,
    /// Stands in for a missing object or key.
    #[serde(default, deserialize_with = "even_if_null")]
    pub default: Option<Value>,
    /// `merge` joins maps and lists with the earlier value.
    pub override_strategy: Option<OverrideStrategy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OverrideStrategy {
    Merge,
    Replace,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ValueFrom {
    pub config_map_key_ref: Option<KeyRef>,
    pub secret_key_ref: Option<KeyRef>,
    /// Any kind with a `data` map. Nothing is decoded.
    pub generic_key_ref: Option<KeyRef>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KeyRef {
    pub api_version: Option<String>,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// In place of `name`: every object with these labels, in the order of their names.
    #[serde(default)]
    pub match_labels: Labels,
    pub key: String,
    /// Converts a string.
    #[serde(rename = "type")]
    pub cast: Option<Cast>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Cast {
    Number,
    Boolean,
    Json,
    JsonString,
    Base64,
    #[serde(rename = "")]
    None,
}
