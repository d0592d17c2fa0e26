//! How a config defines variables: `envFrom` and `env`, in Razee's format.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::krm::Labels;
use crate::yaml::Value;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct EnvFromEntry {
    pub config_map_ref: Option<MapRef>,
    pub secret_map_ref: Option<MapRef>,
    /// Any kind with a `data` map. Nothing is decoded.
    pub generic_map_ref: Option<MapRef>,
    /// A missing object is skipped.
    pub optional: bool,
    /// Has no effect here.
    pub override_strategy: Option<String>,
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
    pub override_strategy: Option<String>,
    /// Has no effect here; it belongs in the reference.
    #[serde(rename = "type")]
    pub misplaced_type: Option<String>,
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
    /// Has no effect here; it belongs beside `name`.
    #[serde(rename = "optional")]
    pub misplaced_optional: Option<bool>,
    /// Has no effect here; it belongs beside `name`.
    #[serde(rename = "default")]
    pub misplaced_default: Option<Value>,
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
