//! What is known of the field that holds a placeholder. It decides whether a reference needs a filter to keep its type.

use crate::kinds::{ChildKey, Scalar, Schema, Shape, wants_text};
use crate::object::Item;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FieldType {
    /// A value of a Secret's `data` or a ConfigMap's `binaryData`.
    Encoded,
    Text,
    /// An integer, a number or a boolean, to which a reference converts its text.
    Converting,
    /// Digits become an integer there, unless a filter asks for a string.
    IntegerOrText,
    /// A quantity, which can be a number or a string.
    NumberOrText,
    Collection,
    Unknown,
}

impl FieldType {
    pub fn of(item: &Item, steps: &[ChildKey]) -> Self {
        let is_base64 = |field| item.holds_base64(field);
        if matches!(*steps, [Some(field), _] if is_base64(field)) {
            return Self::Encoded;
        }
        match item.types(None).at(steps).map(Schema::shape) {
            Some(Shape::Scalar(Scalar::Text | Scalar::Base64 | Scalar::Time)) => Self::Text,
            Some(Shape::Scalar(Scalar::IntegerOrText)) => Self::IntegerOrText,
            Some(Shape::Scalar(Scalar::Quantity | Scalar::AnyIntegerOrText)) => Self::NumberOrText,
            Some(Shape::Scalar(_)) => Self::Converting,
            Some(Shape::List { .. } | Shape::Object(_)) => Self::Collection,
            _ if wants_text(steps) => Self::Text,
            _ => Self::Unknown,
        }
    }
}
