//! One document of a file.

use std::ops::Range;

use super::node::Node;
use super::text::{is_marker, skip_trivia};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Json,
}

/// One document with the comments and markers around it. A file's documents hold all its bytes.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    /// Null for a document with no content.
    pub root: Node<'a>,
    pub syntax: Syntax,
    pub(super) file: &'a str,
    pub(super) range: Range<usize>,
}

impl<'a> Document<'a> {
    /// The text as it was read.
    pub fn text(&self) -> &'a str {
        &self.file[self.range.clone()]
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    pub fn has_directive(&self) -> bool {
        self.text()[skip_trivia(self.text(), 0)..].starts_with('%')
    }

    /// Whether the text begins with `---`.
    pub fn has_start_marker(&self) -> bool {
        is_marker(self.text(), "---")
    }
}
