//! What schemas don't say about a kind. facts.yaml has it for well-known kinds, and a config can give it for others.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use elsa::sync::FrozenMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::{Node, Path, Segment, Value, from_node, parse_value};

const FACTS: &str = include_str!("facts.yaml");

/// The values that a server fills in, as rules of `strip`.
pub const DEFAULTS: &str = include_str!("defaults.yaml");
/// The values that a server puts back only on an update, in the same form.
pub const REFILLS: &str = include_str!("refills.yaml");
/// The labels and annotations that deployment tools add, in the same form.
pub const TRACKING: &str = include_str!("tracking.yaml");

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct Facts {
    pub pod_template: Option<KeyPath>,
    pub makes_secret: Option<MadeSecret>,
    /// For a custom kind. Its definition has the last word, where that is at hand.
    pub cluster_scoped: bool,
    /// The fields that a server refuses to change once the object exists.
    pub immutable: Vec<KeyPath>,
    /// The fields that this kind needs, though their types allow leaving them out.
    pub required: Vec<KeyPath>,
}

/// A path of map keys alone. The empty one is the object itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct KeyPath(Vec<String>);

impl TryFrom<String> for KeyPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = if text.is_empty() { Path::default() } else { text.parse()? };
        let key = |segment| {
            if let Segment::Key(key) = segment { Ok(key) } else { Err("this path can't hold a pattern".to_owned()) }
        };
        path.0.into_iter().map(key).collect::<Result<_, _>>().map(Self)
    }
}

impl KeyPath {
    pub fn keys(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }
}

/// The Secret that an operator makes for each object of a kind, in that object's namespace.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MadeSecret {
    /// Where the Secret's name is. The first of these paths that leads to a name counts.
    name: Vec<Path>,
    /// Only if one of these fields exists.
    #[serde(default, rename = "if")]
    conditions: Vec<Path>,
    /// Not if one of these fields has one of its values.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Vec<Value>>")]
    unless: BTreeMap<Path, Vec<Value>>,
}

impl MadeSecret {
    pub fn names<'n>(&self, object: &'n Node) -> Vec<&'n str> {
        let at =
            |path: &Path| path.find(object).into_iter().filter_map(|location| object.at(&location)).collect::<Vec<_>>();
        let is_enabled = self.conditions.is_empty() || self.conditions.iter().any(|path| !at(path).is_empty());
        let has_one_of =
            |path, values: &[Value]| at(path).iter().any(|found| values.iter().any(|value| value == *found));
        if !is_enabled || self.unless.iter().any(|(path, values)| has_one_of(path, values)) {
            return Vec::new();
        }
        let names_at =
            |path| at(path).into_iter().filter_map(Node::as_str).filter(|name| !name.is_empty()).collect::<Vec<_>>();
        self.name.iter().map(names_at).find(|names| !names.is_empty()).unwrap_or_default()
    }
}

/// The built-in facts of a kind.
pub fn facts(group: &str, kind: &str) -> &'static Facts {
    static PARSED: LazyLock<FrozenMap<String, Box<Facts>>> = LazyLock::new(FrozenMap::new);
    let name = ["\n", kind, ".", if group.is_empty() { "core" } else { group }, ": "].concat();
    PARSED.get(&name).unwrap_or_else(|| {
        let facts = FACTS.split_once(&name).and_then(|(_, line)| parse_line(line));
        PARSED.insert(name, Box::new(facts.unwrap_or_default()))
    })
}

fn parse_line(text: &str) -> Option<Facts> {
    from_node(&parse_value(text.lines().next()?).ok()?).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_of_facts_parses() {
        let uncommented = super::FACTS.lines().filter(|line| !line.starts_with('#'));
        let lines: Vec<_> = uncommented.filter_map(|line| line.split_once(": ")).collect();
        assert!(lines.len() > 30);
        for (name, line) in lines {
            assert!(super::parse_line(line).is_some(), "{name}");
        }
    }
}
