//! A short cut through plain block YAML, which is nearly all that people and kubectl write.
//!
//! It builds the tree that `events` would, several times faster. It judges nothing: an unusual entry goes to
//! `events` by itself, and on any doubt the whole document does. A property test holds the two together.

mod block;
mod lines;
mod parser;
mod pieces;
mod skim;

use std::ops::Range;
use std::sync::Arc;

use super::laziness::Laziness;
use super::node::Node;
use parser::{BlockText, Parser};

/// One for a whole file.
pub struct Lazy(Arc<BlockText>);

impl Lazy {
    pub fn new(laziness: &Laziness) -> Self {
        Self(Arc::new(BlockText(laziness.clone())))
    }
}

/// The document must not be one for which `survey::has_odd_character` holds.
pub fn parse_document<'a>(text: &'a str, range: Range<usize>, laziness: Option<&Lazy>) -> Option<Node<'a>> {
    debug_assert!(!super::survey::has_odd_character(text, range.clone()));
    let text = &text[..range.end];
    let mut parser = Parser { lazy: laziness.map(|lazy| &lazy.0), cuts_lists: true, ..Parser::new(text) };
    match text[range.start..].starts_with("---") {
        true => parser.finish_line(range.start + 3).ok()?,
        false => parser.find_content(range.start).ok()?,
    }
    let root = (!parser.is_at_end()).then(|| parser.collection(parser.at, 0).ok())??;
    parser.is_at_end().then_some(root)
}
