//! The config's `resolve` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::object::Selector;
use crate::references::{EnvEntry, EnvFromEntry, ExternalStore};
use crate::secrets::PublicKey;
use crate::yaml::{Path, Value};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct ResolveConfig {
    /// Every key of these objects' `data` becomes a variable. Later entries win.
    pub env_from: Vec<EnvFromEntry>,
    /// Single variables. They beat `envFrom`, and later entries win.
    pub env: Vec<EnvEntry>,
    /// Files of variables, from this file's folder: `.env`, YAML, JSON or Terraform's outputs. They beat `env`, and later files win.
    pub var_files: Vec<String>,
    /// Values for manifests that can't hold a reference.
    pub set: Vec<SetRule>,
    /// Objects in which `{value: x}` and `{valueFrom: {secretKeyRef: …}}` become the plain value.
    pub inline: Vec<Selector>,
    /// Objects that are not scanned for references.
    pub exclude: Vec<Selector>,
    /// Objects other than Secrets that may hold secret values.
    pub allow_secrets_in: Vec<Selector>,
    /// Keys of Secrets that aren't secret, as `secret/NAME#KEY`, `secret/NAMESPACE/NAME#KEY` or `STORE:PATH#KEY`. Each part takes `*`.
    pub public: Vec<PublicKey>,
    /// For ExternalSecrets: the object behind a store's name, or behind `secret/NAMESPACE` for the Secrets there.
    pub external_stores: BTreeMap<String, ExternalStore>,
    /// Lets secret values into items that kpt sent. kpt writes them into the package unless it is given `-o`.
    pub allow_secrets_in_package: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetRule {
    pub select: Selector,
    /// Missing map keys are created.
    pub path: Path,
    /// Edits this field of the YAML or JSON in the string at `path`, and keeps the rest of that text.
    pub inside: Option<Path>,
    pub value: Value,
    /// The rule needn't match any object or field.
    #[serde(default)]
    pub optional: bool,
}
