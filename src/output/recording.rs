//! Writes a recording's file.

use std::path::Path;

use super::transaction::{Access, NewFile, Transaction, Turn};
use crate::diagnostics::Sink;
use crate::sources::recording::Recording;

/// The file changes when `transaction` is committed.
pub fn write(recording: &Recording, path: &Path, transaction: &mut Transaction, diagnostics: &mut Sink) {
    if diagnostics.passes() {
        let access = Access::private_if(recording.has_secret_values());
        let file = NewFile { path: path.to_owned(), text: &recording.to_text(), access, turn: Turn::Replace };
        diagnostics.ok(transaction.put(file, None));
    }
}
