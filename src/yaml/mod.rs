//! YAML and JSON as an editable tree that remembers its source. Knows no Kubernetes kind.

#[cfg(any(test, feature = "fuzzing"))]
mod agreement;
mod build;
mod children;
mod convert;
mod deserialize;
mod dialect;
mod document;
mod edit;
mod error;
mod events;
mod fresh;
mod json;
mod laziness;
mod memory;
mod node;
mod path;
mod quick;
mod scalar;
mod scan;
mod select;
mod splice;
mod stream;
mod survey;
mod text;
mod tidy;
mod unread;

#[cfg(any(test, feature = "fuzzing"))]
pub use agreement::assert_parsers_agree;
pub use deserialize::{Mismatch, ReadError, from_node, from_node_without};
pub use document::{Document, Syntax};
pub use error::SyntaxError;
pub use fresh::{Layout, to_json, to_pretty_json, to_yaml};
pub use json::{parse_json_node, parse_json_value};
pub use node::{Content, Entry, MAX_DEPTH, Node, Value};
pub use path::{Location, Path, Segment, glob_matches, list_index};
pub use scalar::{decode_base64, encode_base64, is_printable};
pub use select::{Miss, NoValue};
pub use stream::{AliasBudget, parse, parse_value, parse_with_budget, refused_by_kubectl};

#[cfg(test)]
mod tests;
