//! Text that is not YAML or JSON.

use std::ops::Range;

use super::node::MAX_DEPTH;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// A byte offset into the file.
    pub at: usize,
    pub cause: String,
    /// The bytes of the document that failed.
    pub document: Range<usize>,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Syntax,
    /// Text follows a closing quote, which may have been meant as an opening one.
    TextAfterQuote,
    Quirk(Quirk),
    /// The text may be right, but the run can't hold it, nor what follows.
    TooLarge,
}

/// What the parser refuses, and kubectl reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// `"v"# comment`
    CloseComment,
    /// A line is indented with a tab, which is right only inside brackets.
    LeadingTab,
    /// `[apply, -f, -]`
    LoneDash,
}

impl SyntaxError {
    pub(super) fn new(at: usize, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into(), document: 0..0, sort: Sort::Syntax }
    }

    pub(super) fn exhausted(at: usize, cause: &dyn std::fmt::Display) -> Self {
        Self { sort: Sort::TooLarge, ..Self::new(at, cause.to_string()) }
    }

    pub fn is_too_large(&self) -> bool {
        self.sort == Sort::TooLarge
    }

    pub fn is_text_after_quote(&self) -> bool {
        self.sort == Sort::TextAfterQuote
    }

    pub(super) fn too_deep(at: usize) -> Self {
        Self::new(at, format!("maps and lists nest more than {MAX_DEPTH} deep"))
    }

    pub(super) fn within(self, document: Range<usize>) -> Self {
        Self { document, ..self }
    }
}
