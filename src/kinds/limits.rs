//! What a server demands of values, beyond their types.
//!
//! A CustomResourceDefinition says it in OpenAPI. limits.yaml says it for the built-in types, in the same words and a few more.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::yaml::{Value, from_node, parse_value};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    #[serde(rename = "type")]
    pub type_name: String,
    pub format: String,
    pub nullable: bool,
    pub default: Option<Value>,
    #[serde(rename = "enum")]
    pub choices: Vec<Value>,

    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<f64>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub pattern: Option<String>,

    pub items: Option<Box<Limits>>,
    pub min_items: Option<usize>,
    pub max_items: Option<usize>,
    #[serde(rename = "x-kubernetes-list-type")]
    pub list_type: String,
    #[serde(rename = "x-kubernetes-list-map-keys", alias = "uniqueBy")]
    pub list_keys: Vec<String>,

    pub properties: BTreeMap<String, Limits>,
    additional_properties: Option<Others>,
    pub required: Vec<String>,
    pub min_properties: Option<usize>,
    pub max_properties: Option<usize>,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    pub is_embedded_object: bool,

    pub all_of: Vec<Limits>,
    pub any_of: Vec<Limits>,
    pub one_of: Vec<Limits>,
    pub not: Option<Box<Limits>>,
    #[serde(rename = "x-kubernetes-validations", alias = "rules")]
    pub rules: Vec<Rule>,

    /// The name of a `Syntax` for the text, and of one for a map's keys.
    pub syntax: Option<String>,
    pub key_syntax: Option<String>,
    /// Fields that exclude each other.
    pub at_most_one: Vec<String>,
    /// Of a map's values together.
    pub max_bytes: Option<usize>,
    /// The release from which on these limits no longer hold.
    pub lifted_in: Option<u32>,
    /// For a kind: the syntax of its objects' names, if that isn't a DNS subdomain's.
    pub name: Option<Box<Limits>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Others {
    Allowed(bool),
    Limited(Box<Limits>),
}

/// An expression in CEL that must be true of the value, which it calls `self`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub rule: String,
    pub message: Option<String>,
    /// The field that is to blame, as in `.spec.port`.
    pub field_path: String,
    pub optional_old_self: bool,
    /// It holds only if the value has these fields. Most values lack them, and then it needn't be compiled.
    #[serde(rename = "if")]
    pub conditions: Vec<String>,
}

impl Limits {
    /// `type_name` is as in the generated schemas, such as `core.v1.Container`.
    pub fn built_in(type_name: &str) -> Option<&'static Self> {
        static PARSED: LazyLock<HashMap<String, Limits>> = LazyLock::new(|| {
            parse_value(include_str!("limits.yaml")).ok().and_then(|all| from_node(&all).ok()).unwrap_or_default()
        });
        PARSED.get(type_name)
    }

    /// Whether its keys are data, as those of `labels` are, and not the names of fields.
    pub fn is_free_map(&self) -> bool {
        matches!(self.additional_properties, Some(Others::Allowed(true) | Others::Limited(_)))
    }

    /// The limits of the child that has this key. An item of a list has none.
    pub fn child(&self, key: Option<&str>) -> Option<&Self> {
        let Some(key) = key else { return self.items.as_deref() };
        self.properties.get(key).or(match &self.additional_properties {
            Some(Others::Limited(others)) => Some(others),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Limits;
    use crate::kinds::{Schema, Syntax};
    use crate::yaml::parse_value;

    fn assert_fits(limits: &Limits, schema: &Schema, at: &str) {
        let conditions = limits.rules.iter().flat_map(|rule| &rule.conditions);
        for name in limits.required.iter().chain(&limits.at_most_one).chain(conditions) {
            assert!(schema.field(name).is_some(), "{at} has no {name}");
        }
        for name in limits.syntax.iter().chain(&limits.key_syntax) {
            assert!(Syntax::named(name).is_some(), "{at}: {name}");
        }
        for (name, below) in &limits.properties {
            assert_fits(below, schema.field(name).unwrap_or_else(|| panic!("{at} has no {name}")), name);
        }
        limits.items.iter().for_each(|items| assert_fits(items, schema.item().expect(at), at));
    }

    #[test]
    fn the_built_in_limits_name_only_types_fields_and_syntaxes_that_exist() {
        let all = parse_value(include_str!("limits.yaml")).unwrap();
        for name in all.entries().iter().map(|entry| &*entry.key).filter(|name| name.contains('.')) {
            assert_fits(Limits::built_in(name).unwrap(), Schema::named(name).expect(name), name);
        }
    }
}
