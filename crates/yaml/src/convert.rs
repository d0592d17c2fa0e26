//! Making values, and turning them into other types.

use std::borrow::Cow;

use serde::ser::{Serialize, Serializer};

use crate::node::{Content, Entry, Flags, Node, Value};
use crate::scalar::{encode_base64, float};

impl Value {
    /// `null`.
    pub fn null() -> Self {
        Self::new(Content::Null)
    }

    /// `{}`.
    pub fn empty_map() -> Self {
        Self::new(Content::Map(Vec::new().into()))
    }

    /// A map of these entries. No two may have the same key.
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| Entry { key: key.into().into(), value });
        Self::new(Content::Map(entries.collect()))
    }

    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::new(Content::List(items.into_iter().collect()))
    }

    /// A string if the bytes are UTF-8, and otherwise binary data.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::new(Content::Bytes(error.into_bytes().into())), Self::from)
    }

    /// With the keys of every map in order, and without the spellings of numbers and booleans.
    pub fn canonical(mut self) -> Self {
        self.for_each_mut(&|node| node.respell(None));
        self.sorted()
    }

    /// With the keys of every map in order.
    pub fn sorted(mut self) -> Self {
        self.for_each_mut(&|node| {
            if let Content::Map(entries) = &mut node.content {
                entries.rearrange(|list| list.sort_by(|left, right| left.key.cmp(&right.key)));
            }
        });
        self
    }

    /// A whole number becomes an integer.
    pub fn from_float(number: f64) -> Self {
        Self::new(float(number))
    }
}

impl Node<'_> {
    /// A copy that borrows from no source. It keeps spellings and marks.
    pub fn to_value(&self) -> Value {
        let content = match self.content() {
            Content::Null => Content::Null,
            Content::Bool(value) => Content::Bool(*value),
            Content::Int(value) => Content::Int(*value),
            Content::Float(value) => Content::Float(*value),
            Content::Text(text) => Content::Text(text.to_string().into()),
            Content::Bytes(bytes) => Content::Bytes(bytes.clone()),
            Content::List(items) => Content::List(items.iter().map(Node::to_value).collect()),
            Content::Map(entries) => {
                Value::map(entries.iter().map(|entry| (&*entry.key, entry.value.to_value()))).content
            }
        };
        let mut value = Value { flags: self.flags.intersection(Flags::MARKS), ..Value::new(content) };
        value.respell(self.spelling());
        value
    }

    /// A string, number or boolean as text.
    pub fn scalar_text(&self) -> Option<Cow<'_, str>> {
        match &self.content {
            Content::Text(text) => Some(Cow::Borrowed(text)),
            Content::Bool(value) => Some(value.to_string().into()),
            Content::Int(value) => Some(value.to_string().into()),
            Content::Float(value) => Some(serde_json::Value::from(*value).to_string().into()),
            _ => None,
        }
    }

    /// A scalar as its author spelt it, for places that hold only text: `1.10`, not `1.1`.
    pub fn written_text(&self) -> Option<Cow<'_, str>> {
        self.spelling().map(Cow::Borrowed).or_else(|| self.scalar_text())
    }

    /// Turns each number and boolean among the children into the text that it was written as.
    pub fn spell_out(&mut self) {
        self.retain(|_, child| {
            if let Some(text) = child.written_text().map(Cow::into_owned) {
                child.replace(Value::from(text).marked_like(child));
            }
            true
        });
    }

    /// The type, as a message would name it.
    pub fn type_name(&self) -> &'static str {
        match self.content() {
            Content::Null => "null",
            Content::Bool(_) => "a boolean",
            Content::Int(_) | Content::Float(_) => "a number",
            Content::Text(_) => "a string",
            Content::Bytes(_) => "binary data",
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        }
    }

    /// At most how many bytes of indentation it takes to write this at `column`, whatever the file's layout.
    pub fn indentation_at(&self, column: usize) -> usize {
        let lines = self.as_bytes().map_or(0, |text| memchr::memchr_iter(b'\n', text).count());
        let below = |child: &Node| column + child.indentation_at(column + 8);
        lines * (column + 8) + self.children().map(below).sum::<usize>()
    }

    /// Roughly the bytes that a copy takes, and how deep it nests.
    pub fn weight_and_depth(&self) -> (usize, usize) {
        let keys: usize = self.entries().iter().map(|entry| entry.key.len()).sum();
        let own = size_of::<Entry>() + keys + self.as_bytes().map_or(0, <[u8]>::len);
        self.children()
            .map(Node::weight_and_depth)
            .fold((own, 0), |(weight, depth), (more, below)| (weight + more, depth.max(below + 1)))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::new(Content::Text(text.into()))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::new(Content::Bool(value))
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::new(Content::Int(value))
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::null(),
            Json::Bool(value) => value.into(),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| Self::from_float(number.as_f64().unwrap_or_default()), Self::from)
            }
            Json::String(text) => text.into(),
            Json::Array(items) => Self::list(items.into_iter().map(Self::from)),
            Json::Object(entries) => Self::map(entries.into_iter().map(|(key, value)| (key, value.into()))),
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.content() {
            Content::Null => serializer.serialize_unit(),
            Content::Bool(value) => serializer.serialize_bool(*value),
            Content::Int(value) => serializer.serialize_i64(*value),
            Content::Float(value) => serializer.serialize_f64(*value),
            Content::Text(text) => serializer.serialize_str(text),
            Content::Bytes(bytes) => serializer.serialize_str(&encode_base64(bytes)),
            Content::List(items) => serializer.collect_seq(items.iter()),
            Content::Map(entries) => serializer.collect_map(entries.iter().map(|entry| (&entry.key, &entry.value))),
        }
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "AnyValue".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}
