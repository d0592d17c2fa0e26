//! Reads Rust types straight from nodes. An error knows its node, and a `Value` keeps its spelling.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Unexpected, Visitor};

use crate::build;
use crate::node::{Content, Node, Value};
use crate::path::Location;

/// Serde has no way to pass on how a number was spelt. `Value` asks for a newtype of this name, and gets the spelling.
const SPELT_VALUE: &str = "$prerender::Value";

/// Why a node can't be read as a Rust type.
#[derive(Debug, thiserror::Error)]
#[error("{mismatch}")]
pub struct ReadError {
    /// What is wrong.
    pub mismatch: Mismatch,
    /// The node at fault. For a missing field, that is its map.
    pub location: Location,
}

/// How a node differs from its type. No variant quotes a node of the wrong type, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    /// A map has a key that the struct lacks.
    #[error("unknown field `{name}`")]
    UnknownField {
        /// The key.
        name: String,
        /// The struct's fields.
        known: &'static [&'static str],
    },
    /// A string names no variant of the enum.
    #[error("unknown value `{name}`")]
    UnknownValue {
        /// The string.
        name: String,
        /// The enum's variants.
        known: &'static [&'static str],
    },
    /// A map lacks this key, which the struct needs.
    #[error("missing field `{0}`")]
    MissingField(&'static str),
    /// The node is of another type.
    #[error("expected {expected}, and found {found}")]
    WrongType {
        /// Such as "a list".
        expected: String,
        /// Such as "a string".
        found: &'static str,
    },
    /// The Rust type refused the value, with this message.
    #[error("{0}")]
    Invalid(String),
}

/// Reads `node` as a Rust type.
pub fn from_node<T: DeserializeOwned>(node: &Node) -> Result<T, ReadError> {
    from_node_without(node, &[])
}

/// Reads `node` as if the fields and items at `skipped` weren't there.
pub fn from_node_without<T: DeserializeOwned>(node: &Node, skipped: &[Location]) -> Result<T, ReadError> {
    T::deserialize(NodeDeserializer { node, skipped: skipped.iter().map(Vec::as_slice).collect() })
}

impl From<Mismatch> for ReadError {
    fn from(mismatch: Mismatch) -> Self {
        Self { mismatch, location: Location::new() }
    }
}

impl ReadError {
    fn inside(mut self, index: usize) -> Self {
        self.location.insert(0, index);
        self
    }
}

impl de::Error for ReadError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Mismatch::Invalid(cause.to_string()).into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Self {
        let found = match found {
            Unexpected::Unit | Unexpected::Option => "null",
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) | Unexpected::Float(_) => "a number",
            Unexpected::Seq => "a list",
            Unexpected::Map => "a map",
            _ => "a string",
        };
        Mismatch::WrongType { expected: expected.to_string(), found }.into()
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Mismatch::UnknownValue { name: name.to_owned(), known }.into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Mismatch::UnknownField { name: name.to_owned(), known }.into()
    }

    fn missing_field(name: &'static str) -> Self {
        Mismatch::MissingField(name).into()
    }
}

struct NodeDeserializer<'n> {
    node: &'n Node<'n>,
    /// Locations within `node`.
    skipped: Vec<&'n [usize]>,
}

impl NodeDeserializer<'_> {
    /// Says what is wanted in YAML's words, where serde would name a Rust type.
    fn require(self, fits: bool, expected: &str) -> Result<Self, ReadError> {
        let mismatch = Mismatch::WrongType { expected: expected.to_owned(), found: self.node.type_name() };
        if fits { Ok(self) } else { Err(mismatch.into()) }
    }
}

impl<'de> Deserializer<'de> for NodeDeserializer<'_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.node.content() {
            Content::Null => visitor.visit_unit(),
            Content::Bool(value) => visitor.visit_bool(*value),
            Content::Int(value) => visitor.visit_i64(*value),
            Content::Float(value) => visitor.visit_f64(*value),
            Content::Text(text) => visitor.visit_str(text),
            Content::Bytes(bytes) => visitor.visit_bytes(bytes),
            Content::List(_) => visitor.visit_seq(ChildAccess { parent: self, next: 0 }),
            Content::Map(_) => visitor.visit_map(ChildAccess { parent: self, next: 0 }),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, ReadError> {
        match (name, self.node.spelling()) {
            (SPELT_VALUE, Some(spelling)) => visitor.visit_newtype_struct(StrDeserializer::new(spelling)),
            (SPELT_VALUE, None) => self.deserialize_any(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let is_list = self.node.is_list();
        self.require(is_list, "a list")?.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, ReadError> {
        let is_map = self.node.is_map();
        self.require(is_map, "a map")?.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, ReadError> {
        let name = self.node.as_str();
        self.require(name.is_some(), "a string")?;
        visitor.visit_enum(StrDeserializer::new(name.unwrap_or_default()))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        let is_count = self.node.as_int().is_some_and(|number| number >= 0);
        self.require(is_count, "a whole number that isn't negative")?.deserialize_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        map identifier
    }
}

struct ChildAccess<'n> {
    parent: NodeDeserializer<'n>,
    next: usize,
}

impl ChildAccess<'_> {
    /// Passes over skipped children, and tells whether another one follows.
    fn has_next(&mut self) -> bool {
        while self.parent.skipped.contains(&&[self.next][..]) {
            self.next += 1;
        }
        self.next < self.parent.node.child_count()
    }

    fn read_next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, ReadError> {
        let index = self.next;
        self.next += 1;
        let node = self.parent.node.child(index).ok_or_else(|| Mismatch::Invalid("a value is missing".into()))?;
        let skipped = self.parent.skipped.iter().filter_map(|location| location.strip_prefix(&[index])).collect();
        seed.deserialize(NodeDeserializer { node, skipped }).map_err(|error| error.inside(index))
    }
}

impl<'de> de::SeqAccess<'de> for ChildAccess<'_> {
    type Error = ReadError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        self.has_next().then(|| self.read_next(seed)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for ChildAccess<'_> {
    type Error = ReadError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        let key = self.has_next().then(|| self.parent.node.key_at(self.next)).flatten();
        let key = key.map(|key| seed.deserialize(StrDeserializer::<ReadError>::new(key)));
        key.transpose().map_err(|error| error.inside(self.next))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, ReadError> {
        self.read_next(seed)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(SPELT_VALUE, ValueVisitor)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, spelling: D) -> Result<Value, D::Error> {
        let spelling = String::deserialize(spelling)?;
        build::plain(spelling.into(), 0, 0).map(|node| node.to_value()).map_err(de::Error::custom)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::null())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::from_float(value))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<Vec<_>, _>>().map(Value::list)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry::<String, Value>().transpose());
        entries.collect::<Result<Vec<_>, _>>().map(Value::map)
    }
}
