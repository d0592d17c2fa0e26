//! Sensitive fields: variables, or on request the values themselves.

use serde_json::{Value as Json, json};

use super::convert::{ResourceConverter, is_wrapper};
use super::provider::TfType;
use super::text::{escape, identifier, snake_case};
use crate::diagnostics::{Problem, problem};
use crate::kinds::KindName;
use crate::yaml::Node;

impl ResourceConverter<'_> {
    pub fn secret(&mut self, node: &Node, shape: &TfType, path: &str) -> Result<Json, Problem> {
        let inlines = self.scope.settings.inlines_secrets;
        if !matches!(shape, TfType::Text) || !is_wrapper(node) {
            return if inlines { self.value(node, shape, path) } else { Ok(self.variable(shape, None)) };
        }
        let selector =
            |key| node.dig(&["valueFrom", "secretKeyRef", key]).filter(|part| !part.is_sensitive())?.as_str();
        match (node.get("value").filter(|value| !value.is_null()), selector("name").zip(selector("key"))) {
            (Some(value), None) => self.secret(value, shape, path),
            (None, Some((name, key))) if inlines => Ok(escape(&self.read_secret(name, key)?).into()),
            (None, Some((name, key))) => Ok(self.variable(shape, Some(format!("the key {key} of the Secret {name}")))),
            _ => Err(problem!(
                NotForTerraform,
                "a sensitive field needs either `value`, or `valueFrom.secretKeyRef` with a `name` and a `key`"
            )),
        }
    }

    /// Declares a sensitive variable for the value at hand, and gives the expression that reads it.
    pub fn variable(&mut self, shape: &TfType, source: Option<String>) -> Json {
        let field = self.trail.join(".");
        let kind = self.resource.mapping.name.trim_start_matches("google_");
        let mut name = identifier(&format!("{kind}_{}_{}", self.resource.name, snake_case(&field)));
        while self.module.variables.contains_key(&name) {
            name = format!("{}_{}", name, self.module.variables.len());
        }
        let source = source.map(|source| format!(": {source}")).unwrap_or_default();
        let description = format!("{field} of {}{source}", self.resource.item.reference());
        let declaration = json!({"description": description, "type": shape.constraint(), "sensitive": true});
        self.module.variables.insert(name.clone(), declaration);
        format!("${{var.{name}}}").into()
    }

    fn read_secret(&mut self, name: &str, key: &str) -> Result<String, Problem> {
        let scope = self.scope;
        if scope.sources.reader.defers_secrets() {
            return Err(problem!(InvalidOption, "--inline-secrets can't go with --defer-secrets"));
        }
        let secret = scope.find(&KindName::exact("v1", "Secret"), "Secret", self.resource.object.namespace(), name)?;
        let owner = secret.reference();
        if secret.is_encrypted() {
            return Err(problem!(NotForTerraform, "{owner} is encrypted with SOPS").help("decrypt it first"));
        }
        let value =
            secret.data()?.remove(key).ok_or_else(|| problem!(MissingValue, "{owner} has no key `{key}`"))??;
        let text = value.as_str().ok_or_else(|| problem!(WrongType, "the key `{key}` of {owner} holds no text"))?;
        let version = match secret.resource_version() {
            _ if secret.in_input().is_some() => "from the input".to_owned(),
            Some(version) => format!("at version {version}"),
            None => "with no version".to_owned(),
        };
        self.module.diagnostics.push(problem!(SecretSource, "inlined {owner} {version}"));
        Ok(text.to_owned())
    }
}
