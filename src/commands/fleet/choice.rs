//! Which clusters an app goes to.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer};

use super::config::ClusterSpec;
use crate::object::Labels;

/// A cluster is chosen if it has all the labels of any of these. It is written as one map, or as a list of them.
pub struct Choice(Vec<Labels>);

/// The label `cluster` is its name, unless it sets that itself.
fn has_all(cluster: &ClusterSpec, labels: &Labels) -> bool {
    let label = |key: &String| cluster.labels.0.get(key).or((key == "cluster").then_some(&cluster.name));
    labels.0.iter().all(|(key, value)| label(key) == Some(value))
}

impl Choice {
    pub fn takes(&self, cluster: &ClusterSpec) -> bool {
        self.0.iter().any(|labels| has_all(cluster, labels))
    }

    /// The first set of labels that no cluster has, and that is so likely to be misspelt.
    pub fn unmatched(&self, clusters: &[ClusterSpec]) -> Option<&Labels> {
        self.0.iter().find(|labels| !clusters.iter().any(|cluster| has_all(cluster, labels)))
    }
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would lose the spelling of a label such as `1.30`.
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Vec<Labels>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a map of labels, or a list of them")
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
                Labels::deserialize(MapAccessDeserializer::new(map)).map(|labels| vec![labels])
            }

            fn visit_seq<S: de::SeqAccess<'de>>(self, list: S) -> Result<Self::Value, S::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

impl JsonSchema for Choice {
    fn schema_name() -> Cow<'static, str> {
        "ClusterChoice".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [generator.subschema_for::<Labels>(), generator.subschema_for::<Vec<Labels>>()]})
    }
}
