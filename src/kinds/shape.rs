//! The types that a field can have.

use std::collections::BTreeMap;

use super::schema::Schema;
use super::{quantity, time};
use crate::yaml::{Content, Node, decode_base64};

pub enum Shape {
    Any,
    Scalar(Scalar),
    List {
        items: Box<Schema>,
        /// The fields that identify an item.
        keys: Vec<String>,
        is_set: bool,
    },
    Object(Fields),
}

pub struct Fields {
    pub named: BTreeMap<String, Schema>,
    /// The schema of each value of a free map, such as `labels`.
    pub others: Option<Box<Schema>>,
    /// Fields that aren't named may be anything.
    pub keeps_unknown: bool,
    pub required: Vec<String>,
    /// The fields for which null is a value, and doesn't mean that they are left out.
    pub nullable: Vec<String>,
    /// Unless this is empty, all the fields of at least one choice are required.
    pub required_choices: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Text,
    Base64,
    Time,
    Integer,
    Integer32,
    Number,
    Boolean,
    Quantity,
    /// A built-in field such as `targetPort`, in which digits must be an integer.
    IntegerOrText,
    /// The same in a custom kind, where it may well be a quantity.
    AnyIntegerOrText,
}

impl Shape {
    /// Whether `value` has this type, whatever is inside it. Null has every type.
    pub fn fits(&self, value: &Node) -> bool {
        match self {
            _ if value.is_null() => true,
            Self::Any => true,
            Self::Scalar(scalar) => scalar.fits(value),
            Self::List { .. } => value.is_list(),
            Self::Object(_) => value.is_map(),
        }
    }

    /// The type, as a message would name it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::List { .. } => "a list",
            Self::Object(_) => "a map",
            Self::Scalar(Scalar::Text) => "a string",
            Self::Scalar(Scalar::Base64) => "base64",
            Self::Scalar(Scalar::Time) => "a time such as 2030-01-31T12:00:00Z",
            Self::Scalar(Scalar::Integer) => "an integer",
            Self::Scalar(Scalar::Integer32) => "an integer of 32 bits",
            Self::Scalar(Scalar::Number) => "a number",
            Self::Scalar(Scalar::Boolean) => "true or false",
            Self::Scalar(Scalar::Quantity) => "a quantity such as 500m or 2Gi",
            Self::Scalar(Scalar::IntegerOrText | Scalar::AnyIntegerOrText) => "an integer or a string",
        }
    }
}

impl Scalar {
    /// For a value that doesn't fit: whether only its content is wrong, as with bad base64 or too large an integer.
    pub fn has_form_of(self, value: &Node) -> bool {
        match self {
            Self::Base64 | Self::Time | Self::Quantity => value.as_str().is_some(),
            Self::Integer32 | Self::IntegerOrText => value.as_int().is_some(),
            _ => false,
        }
    }

    pub fn fits(self, value: &Node) -> bool {
        match (self, value.content()) {
            (Self::Text | Self::IntegerOrText | Self::AnyIntegerOrText, Content::Text(_))
            | (Self::Integer | Self::Number | Self::Quantity | Self::AnyIntegerOrText, Content::Int(_))
            | (Self::Number | Self::Quantity, Content::Float(_))
            | (Self::Boolean, Content::Bool(_)) => true,
            (Self::Integer32 | Self::IntegerOrText, Content::Int(number)) => i32::try_from(*number).is_ok(),
            // A server skips line breaks, and no other white space.
            (Self::Base64, Content::Text(text)) => !text.contains(' ') && decode_base64(text).is_some(),
            (Self::Time, Content::Text(text)) => time::instant(text).is_some(),
            (Self::Quantity, Content::Text(text)) => quantity::is_quantity(text.trim_matches(' ')),
            _ => false,
        }
    }
}
