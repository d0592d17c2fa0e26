//! What single kinds need beyond their mapping. The rules are data, in `rules.yaml`.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::provider::Block;
use crate::diagnostics::{Code, Problem, problem};
use crate::yaml::{Node, Path, Value, from_node, glob_matches, parse_value};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rules {
    /// Types that are chosen exactly when the spec has this key.
    pub type_needs: BTreeMap<String, String>,
    /// What a reference reads where its target has no such attribute.
    pub attribute_fallbacks: BTreeMap<String, String>,
    /// Fields that go to `parent`, after this prefix, where a type lacks them.
    pub parent_prefixes: BTreeMap<String, String>,
    kinds: BTreeMap<String, KindRules>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct KindRules {
    /// Lists of `key` and `value` that are maps in Terraform.
    key_value_lists: Vec<String>,
    defaults: Vec<DefaultValue>,
    moves: Vec<Move>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct DefaultValue {
    field: String,
    value: Option<Value>,
    copy_of: Option<String>,
    #[serde(default)]
    unless: Vec<String>,
    /// A field without which the default doesn't apply.
    needs: Option<String>,
}

/// Applies only if the provider accepts `to` and not `from`, and the spec leaves `to` unset.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Move {
    from: String,
    to: String,
    /// Patterns that fields of the spec must fit.
    #[serde(default)]
    when: BTreeMap<String, String>,
    /// The new value for each old one.
    values: Option<BTreeMap<String, Value>>,
}

impl Rules {
    pub fn built_in() -> Result<Self, String> {
        let rules = parse_value(include_str!("rules.yaml")).map_err(|_| "the built-in rules are not YAML")?;
        from_node(&rules).map_err(|error| error.to_string())
    }

    pub fn apply(&self, kind: &str, spec: &mut Value, block: &Block) -> Result<(), Problem> {
        let Some(rules) = self.kinds.get(kind) else { return Ok(()) };
        for key in &rules.key_value_lists {
            if let Some(list) = spec.get(key).filter(|list| list.is_list()) {
                let map = key_value_map(list).map_err(|fault| problem!(NotForTerraform, "spec.{key} {fault}"))?;
                spec.set(key, map);
            }
        }
        for rule in rules.defaults.iter().filter(|rule| block.accepts(&rule.field)) {
            let applies = rule.needs.as_ref().is_none_or(|path| read(spec, path).is_some())
                && rule.unless.iter().chain([&rule.field]).all(|path| read(spec, path).is_none());
            let value = rule.copy_of.as_ref().and_then(|path| read(spec, path)).or(rule.value.as_ref());
            if applies && let Some(value) = value.cloned() {
                write(spec, &rule.field, &value)?;
            }
        }
        // The provider knows `networkRef` as `network`.
        let accepts = |path: &str| block.accepts(path.strip_suffix("Ref").unwrap_or(path));
        for rule in rules.moves.iter().filter(|rule| accepts(&rule.to) && !accepts(&rule.from)) {
            if let Some(value) = rule.new_value(spec) {
                let old = spec.locate(&keys(&rule.from));
                spec.remove_all(old.into_iter().collect());
                write(spec, &rule.to, &value)?;
            }
        }
        Ok(())
    }
}

impl Move {
    fn new_value(&self, spec: &Value) -> Option<Value> {
        let fits = |path, pattern| spec.str_at(&keys(path)).is_some_and(|text| glob_matches(pattern, text));
        if read(spec, &self.to).is_some() || !self.when.iter().all(|(path, pattern)| fits(path, pattern)) {
            return None;
        }
        let old = read(spec, &self.from)?;
        match &self.values {
            Some(values) => Some(values.get(&*old.scalar_text()?)?.clone().sensitive_if(old.is_sensitive())),
            None => Some(old.clone()),
        }
    }
}

fn key_value_map(list: &Node) -> Result<Value, &'static str> {
    let mut seen = HashSet::new();
    let mut entries = Vec::new();
    for item in list.items() {
        let key = item.get("key").filter(|key| !key.is_sensitive()).and_then(Node::written_text);
        let (key, value) =
            key.zip(item.get("value")).ok_or("needs a `value` and a `key` that is no secret in each item")?;
        if !seen.insert(key.clone()) {
            return Err("has the same key twice");
        }
        entries.push((key, value.to_value()));
    }
    Ok(Value::map(entries))
}

fn keys(path: &str) -> Vec<&str> {
    path.split('.').collect()
}

fn read<'v>(spec: &'v Value, path: &str) -> Option<&'v Value> {
    spec.dig(&keys(path)).filter(|value| !value.is_null())
}

/// Sets the field at a dotted path.
pub fn write(spec: &mut Value, path: &str, value: &Value) -> Result<(), Problem> {
    Path::of_keys(&keys(path)).set(spec, value).map(drop).map_err(|cause| Problem::new(Code::NotForTerraform, cause))
}
