//! Choosing objects, and fields in them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::{self, Deserialize, Deserializer};

use super::address::{Address, CLUSTER_SCOPE, fits};
use super::catalog::Catalog;
use super::item::Item;
use crate::diagnostics::Problem;
use crate::kinds::{Kind, KindName, Scope};
use crate::yaml::{Node, Path, Value};

/// Chooses the objects for which every given field holds.
#[derive(Clone, Debug, Default, serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Selector {
    /// The API group; `""` is the core group. Takes `*`.
    pub group: Option<String>,
    /// In any letter case; also the plural, a short name, or `kind.group`.
    #[schemars(with = "Option<String>")]
    #[serde(deserialize_with = "kind_name")]
    pub kind: Option<KindName>,
    /// Takes `*`.
    pub name: Option<String>,
    /// Takes `*`.
    pub namespace: Option<String>,
    pub labels: Labels,
    pub annotations: Labels,
    /// The rule needn't match any object, even if it has an exact name.
    pub optional: bool,
}

fn kind_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<KindName>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?.filter(|text| text != "*");
    text.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

impl Selector {
    pub fn matches(&self, item: &Item, catalog: &Catalog, default_namespace: &str) -> bool {
        let fits_namespace = || match catalog.scope_of(item) {
            Scope::Cluster => fits(&self.namespace, CLUSTER_SCOPE),
            _ => fits(&self.namespace, item.namespace().unwrap_or(default_namespace)),
        };

        let fits_name = || fits(&self.name, item.name()) || item.former_names().any(|name| fits(&self.name, name));
        let fits_kind = |name: &KindName| match catalog.kind_of(item) {
            Some(kind) => name.names(kind),
            None => name.names(&Kind::guessed(item.group(), item.version(), item.kind())),
        };
        let has_all = |field, wanted: &Labels| {
            let found = |key| item.root.dig(&["metadata", field, key]).and_then(Node::written_text);
            wanted.0.iter().all(|(key, value)| found(key).is_some_and(|found| found == *value))
        };
        (fits(&self.group, item.group()) || (item.group().is_empty() && fits(&self.group, "core")))
            && self.kind.as_ref().is_none_or(fits_kind)
            && (self.name.is_none() || fits_name())
            && (self.namespace.is_none() || fits_namespace())
            && has_all("labels", &self.labels)
            && has_all("annotations", &self.annotations)
    }

    /// The name that is no pattern.
    pub fn exact_name(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| !name.contains('*'))
    }

    /// The positions of the matching objects, other than the configs of tools.
    pub fn select(
        &self,
        items: &[Item],
        names: &Names,
        catalog: &Catalog,
        default_namespace: &str,
    ) -> Result<Vec<usize>, Problem> {
        let is_chosen = |item: &Item| self.matches(item, catalog, default_namespace) && !item.is_tool_config();
        let chosen: Vec<usize> = match self.exact_name() {
            Some(name) => names.positions(items, name).iter().copied().filter(|&at| is_chosen(&items[at])).collect(),
            None => (0..items.len()).filter(|&at| is_chosen(&items[at])).collect(),
        };
        // A name that fits the kinds of two groups is an error.
        if let (Some(name), None) = (&self.kind, &self.group) {
            name.choose(chosen.iter().filter_map(|&at| catalog.kind_of(&items[at])))?;
        }
        Ok(chosen)
    }
}

/// Items by name, so that a rule with an exact name needn't scan them all. After a rename, make a new one.
#[derive(Default)]
pub struct Names(OnceCell<HashMap<String, Vec<usize>>>);

impl Names {
    fn positions(&self, items: &[Item], name: &str) -> &[usize] {
        let by_name = self.0.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
            for (position, item) in items.iter().enumerate() {
                let names: BTreeSet<&str> = item.former_names().chain([item.name()]).collect();
                names.into_iter().for_each(|name| by_name.entry(name.to_owned()).or_default().push(position));
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let pairs = |labels: &Labels| (!labels.0.is_empty()).then(|| labels.to_string());
        let fields = [
            ("group", self.group.clone()),
            ("kind", self.kind.as_ref().map(KindName::to_string)),
            ("name", self.name.clone()),
            ("namespace", self.namespace.clone()),
            ("labels", pairs(&self.labels)),
            ("annotations", pairs(&self.annotations)),
        ];
        let given: Vec<String> =
            fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect();
        write!(formatter, "{{{}}}", given.join(", "))
    }
}

/// Keys and the values that they must have. Numbers and booleans count as they are spelt.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
pub struct Labels(#[schemars(with = "BTreeMap<String, Value>")] pub BTreeMap<String, String>);

impl std::fmt::Display for Labels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<String, Value>::deserialize(deserializer)?.into_iter().map(|(key, value)| {
            let not_text = || de::Error::custom(format!("`{key}` must be text, not {}", value.type_name()));
            let text = value.written_text().ok_or_else(not_text)?;
            Ok((key, text.into_owned()))
        });
        entries.collect::<Result<_, _>>().map(Self)
    }
}

/// A path in the objects that a selector chooses.
#[derive(Clone, Debug, serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[serde(default)]
    pub select: Selector,
    pub path: Path,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = Address::parse_tailor(text)?;
        Ok(Self { path: address.field.as_deref().unwrap_or_default().parse()?, select: address.into() })
    }
}
