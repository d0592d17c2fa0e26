//! YAML and JSON as an editable tree that remembers its source, so that an edit changes only the text that it has to.
//!
//! Scalars are read as kubectl reads them, which is YAML 1.1: `yes` is a boolean, and `0644` is 420.
//!
//! ```
//! use krm_prerender_yaml::{Layout, parse};
//!
//! let mut document = parse("name:  'web'  # the service\nport: 80\n").remove(0)?;
//! document.root.set("name", "shop".into());
//! document.root.remove("port");
//!
//! let mut text = String::new();
//! document.write(&mut text, &Layout::default);
//! assert_eq!(text, "name:  'shop'  # the service\n");
//! # Ok::<(), krm_prerender_yaml::SyntaxError>(())
//! ```

#![deny(missing_docs, clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::disallowed_methods)]

mod aliases;
mod build;
mod children;
mod convert;
mod deserialize;
mod dialect;
mod document;
mod edit;
mod error;
mod fresh;
mod full;
mod json;
mod marks;
mod node;
mod path;
mod quick;
mod quirks;
mod scalar;
mod select;
mod splice;
mod split;
mod stream;
mod text;

pub use aliases::AliasBudget;
pub use deserialize::{Mismatch, ReadError, from_node, from_node_without};
pub use document::{Document, Syntax};
pub use error::SyntaxError;
pub use fresh::{Layout, to_json, to_pretty_json, to_yaml};
pub use json::{parse_json_node, parse_json_value};
pub use node::{Content, Entry, MAX_DEPTH, Node, Value};
pub use path::{Location, Path, Segment, glob_matches, list_index};
pub use scalar::{decode_base64, encode_base64, is_printable};
pub use select::{Miss, NoValue};
pub use stream::{
    parse, parse_value, parse_with_budget, parse_with_full_parser, parse_with_quick_parser, refused_by_kubectl,
};

#[cfg(test)]
mod tests;
