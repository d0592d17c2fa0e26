//! Holds the short cut and the full parser to one tree, for tests and for fuzzing.

use super::{events, quick, survey};

/// Tells whether the short cut took the text.
pub fn assert_parsers_agree(text: &str) -> bool {
    if survey::has_odd_character(text, 0..text.len()) {
        return false;
    }
    let Some(quick) = quick::parse_document(text, 0..text.len(), None) else { return false };
    let full = events::parse_document(text, 0..text.len(), &0.into());
    assert!(
        full.as_ref().is_ok_and(|full| format!("{quick:?}") == format!("{full:?}")),
        "for\n{text}\n{quick:?}\n{full:?}"
    );
    true
}
