//! One document of a file.

use std::ops::Range;

use crate::node::Node;
use crate::text::{is_marker, skip_trivia};

/// The language of a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// YAML, in block or flow style.
    Yaml,
    /// JSON, which stays JSON when it is edited.
    Json,
}

/// One document with the comments and markers around it. A file's documents hold all its bytes.
#[derive(Clone, Debug)]
pub struct Document<'a> {
    /// Null for a document with no content.
    pub root: Node<'a>,
    /// What it was read as, and is written as.
    pub syntax: Syntax,
    pub(crate) file: &'a str,
    pub(crate) range: Range<usize>,
}

impl<'a> Document<'a> {
    /// The text as it was read.
    pub fn text(&self) -> &'a str {
        &self.file[self.range.clone()]
    }

    /// Where the text lies in its file.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Whether the text begins with a directive, such as `%YAML 1.1`.
    pub fn has_directive(&self) -> bool {
        self.text()[skip_trivia(self.text(), 0)..].starts_with('%')
    }

    /// Whether the text begins with `---`.
    pub fn has_start_marker(&self) -> bool {
        is_marker(self.text(), "---")
    }
}
