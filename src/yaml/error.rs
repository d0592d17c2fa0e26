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
}

impl SyntaxError {
    pub(super) fn new(at: usize, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into(), document: 0..0 }
    }

    pub(super) fn too_deep(at: usize) -> Self {
        Self::new(at, format!("maps and lists nest more than {MAX_DEPTH} deep"))
    }

    pub(super) fn within(self, document: Range<usize>) -> Self {
        Self { document, ..self }
    }
}
