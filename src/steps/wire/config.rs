//! The config's `wire` section.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::diagnostics::{Problem, problem};
use crate::object::{Labels, OPENING, Selector};
use crate::yaml::{Mismatch, Value, from_node};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WireConfig(pub Vec<WireRule>);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WireRule {
    pub select: Selector,
    /// Needed where the pod has several.
    pub container: Option<String>,
    /// Variables: each a plain value, or `{valueFrom: …}` as a container has it.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Value>")]
    pub env: WiredEnv,
    #[serde(default)]
    pub configurations: Vec<WiredConfiguration>,
    #[serde(default)]
    pub folders: Vec<WiredFolder>,
    #[serde(default)]
    pub placement: NodePlacement,
    pub autoscale: Option<Autoscale>,
}

/// A ConfigMap or a Secret. Each key that is neither a file nor omitted becomes a variable.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename = "Configuration", deny_unknown_fields, default, rename_all = "camelCase")]
pub struct WiredConfiguration {
    pub config_map: Option<String>,
    pub secret: Option<String>,
    /// Mount paths, and the keys that are files in each.
    pub files: BTreeMap<String, Vec<String>>,
    pub omit: Vec<String>,
}

/// A persisted folder: a new claim of a `size`, or a `claim` that exists.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Folder", deny_unknown_fields, rename_all = "camelCase")]
pub struct WiredFolder {
    pub path: String,
    pub size: Option<String>,
    pub storage_class: Option<String>,
    /// Of a new claim. The default is `ReadWriteOnce`.
    pub access_mode: Option<OrReference<AccessMode>>,
    pub claim: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, serde::Serialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "Kubernetes names them")]
pub enum AccessMode {
    ReadWriteOnce,
    ReadWriteOncePod,
    ReadWriteMany,
    ReadOnlyMany,
}

/// Node labels. `""` means that the label exists.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename = "Placement", deny_unknown_fields, default)]
pub struct NodePlacement {
    pub required: Labels,
    pub preferred: Labels,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Autoscale {
    /// The default is 1.
    pub min: Option<OrReference<u32>>,
    pub max: OrReference<u32>,
    /// The target use of requested CPU, in percent.
    pub cpu: Option<OrReference<u32>>,
}

/// A map, in the order in which it is written.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct WiredEnv(pub Value);

impl Default for WiredEnv {
    fn default() -> Self {
        Self(Value::empty_map())
    }
}

impl TryFrom<Value> for WiredEnv {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if value.is_map() { Ok(Self(value)) } else { Err(format!("expected a map, and found {}", value.type_name())) }
    }
}

/// A number or a choice, in whose place a reference may be written.
#[derive(Clone, Copy, Debug)]
pub enum OrReference<T> {
    Given(T),
    Reference,
}

impl<T> OrReference<T> {
    /// Rules are read again once they are resolved, so a reference is left only if one gave text that looks like another.
    pub fn get(self) -> Result<T, Problem> {
        match self {
            Self::Given(value) => Ok(value),
            Self::Reference => {
                Err(problem!(WrongType, "a reference gave text that is neither a number nor an access mode"))
            }
        }
    }
}

impl<'de, T: de::DeserializeOwned> Deserialize<'de> for OrReference<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if value.as_str().is_some_and(|text| text.contains(OPENING)) {
            return Ok(Self::Reference);
        }
        // A ConfigMap or a variable gives its numbers as text.
        let number = value.as_str().and_then(|text| text.trim().parse::<i64>().ok()).map(Value::from);
        from_node(number.as_ref().unwrap_or(&value)).map(Self::Given).map_err(|error| match error.mismatch {
            Mismatch::UnknownValue { name, known } => de::Error::unknown_variant(&name, known),
            other => de::Error::custom(other),
        })
    }
}

impl<T: JsonSchema> JsonSchema for OrReference<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("ReferenceOr_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "string", "pattern": "\\$\\(ref:"}]})
    }
}
