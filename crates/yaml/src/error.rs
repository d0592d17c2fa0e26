//! Text that is not YAML or JSON.

use std::ops::Range;

use crate::node::MAX_DEPTH;

/// Why a document was not read.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    /// A byte offset into the file.
    pub at: usize,
    /// What is wrong, for the author of the text.
    pub cause: String,
    /// The bytes of the document that failed.
    pub document: Range<usize>,
    pub(crate) category: Category,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Syntax,
    /// Text follows a closing quote, which may have been meant as an opening one.
    TextAfterQuote,
    Quirk(Quirk),
    /// The text may be right, but its aliases have used up the budget.
    TooLarge,
    TooDeep,
}

/// What the YAML standard forbids, and kubectl reads.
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
    pub(crate) fn new(at: usize, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into(), document: 0..0, category: Category::Syntax }
    }

    /// Whether aliases have expanded past their limit. No later document of the file is read then.
    pub fn is_too_large(&self) -> bool {
        self.category == Category::TooLarge
    }

    /// Whether maps and lists nest past their limit.
    pub fn is_too_deep(&self) -> bool {
        self.category == Category::TooDeep
    }

    /// Whether text follows a closing quote, which suggests that an earlier quote was left open.
    pub fn is_text_after_quote(&self) -> bool {
        self.category == Category::TextAfterQuote
    }

    pub(crate) fn too_deep(at: usize) -> Self {
        let cause = format!("maps and lists nest more than {MAX_DEPTH} deep");
        Self { category: Category::TooDeep, ..Self::new(at, cause) }
    }

    pub(crate) fn within(self, document: Range<usize>) -> Self {
        Self { document, ..self }
    }
}
