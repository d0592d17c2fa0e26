//! Reads part of a config into its type, and words each fault for the config's author.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer};

use crate::diagnostics::{Problem, did_you_mean, problem};
use crate::yaml::{Location, Mismatch, Node, ReadError, from_node_without};

const MOST_FAULTS: usize = 50;

/// Reads `node` without the fields at `skipped`, and reports every fault with its location.
///
/// An unknown field is a fault, but the rest is still given, so that the run can go on to find other faults.
pub fn read_settings<T: DeserializeOwned>(
    node: &Node,
    mut skipped: Vec<Location>,
    mut report: impl FnMut(&[usize], Problem),
) -> Option<T> {
    let (mut is_usable, mut at_fault) = (true, Vec::<Location>::new());
    for _ in 0..MOST_FAULTS {
        // Serde stops at the first fault. To find the next one, the node at fault is left out.
        let ReadError { mismatch, location } = match from_node_without(node, &skipped) {
            Ok(settings) => return is_usable.then_some(settings),
            Err(error) => error,
        };
        let was_left_out = |field: &str| {
            let index = node.at(&location).and_then(|map| map.position(field));
            index.is_some_and(|index| at_fault.contains(&[&location[..], &[index]].concat()))
        };
        if !matches!(mismatch, Mismatch::MissingField(field) if was_left_out(field)) {
            report(&location, describe(&mismatch));
        }
        is_usable &= matches!(mismatch, Mismatch::UnknownField { .. });
        if location.is_empty() {
            break;
        }
        at_fault.push(location.clone());
        skipped.push(location);
    }
    None
}

fn describe(mismatch: &Mismatch) -> Problem {
    let (Mismatch::UnknownField { name, known } | Mismatch::UnknownValue { name, known }) = mismatch else {
        return problem!(InvalidConfig, "invalid config: {mismatch}");
    };
    let known: Vec<&str> = known.iter().copied().filter(|name| !name.is_empty()).collect();
    let problem = problem!(InvalidConfig, "{mismatch} in the config{}", did_you_mean(name, known.iter().copied()));
    if known.is_empty() { problem } else { problem.help(format!("expected one of {}", known.join(", "))) }
}

/// A config value that is written either as a string or in full.
#[derive(Clone, Debug)]
pub struct ShortOr<T>(pub T);

impl<'de, T: Deserialize<'de> + FromStr<Err = String>> Deserialize<'de> for ShortOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // An untagged enum would lose the name of the field that is wrong.
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de> + FromStr<Err = String>> de::Visitor<'de> for Visitor<T> {
            type Value = T;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a string or a map")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<T, M::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(Visitor(PhantomData)).map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for ShortOr<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("StringOr{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<T>()]})
    }
}
