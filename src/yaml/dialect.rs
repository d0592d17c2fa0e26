//! Where the YAML that kubectl reads is narrower than the standard, or means something else.

use std::ops::Range;

use super::error::SyntaxError;
use super::text::{is_space, line_start};

/// What kubectl makes of a piece of text that the standard allows.
pub enum Objection {
    /// It refuses the document. We read it, since a step may yet replace the text, or another tool apply it.
    Refuses(&'static str),
    /// It reads another value, so we refuse.
    Misreads(&'static str),
}

/// For an unquoted scalar inside `{}` or `[]`.
pub fn of_plain_in_flow(text: &str) -> Option<Objection> {
    if text.starts_with('?') {
        Some(Objection::Misreads("Kubernetes reads this `?` as the start of a key; quote the text"))
    } else if text.starts_with(':') || text.contains('?') {
        Some(Objection::Refuses("inside brackets, text with a `?`, or that starts with `:`, needs quotes"))
    } else {
        None
    }
}

/// For the name after `&` or `*`.
pub fn of_anchor(name: &str) -> Option<Objection> {
    const CAUSE: &str = "an anchor's name can have only letters, digits, `-` and `_`";
    let odd = name.chars().find(|letter| !letter.is_ascii_alphanumeric() && !"-_".contains(*letter))?;
    Some(if "?:%@`".contains(odd) { Objection::Misreads(CAUSE) } else { Objection::Refuses(CAUSE) })
}

/// A tab in `gap`, which lies between two tokens of block style, where a key could start.
pub fn stray_tab(text: &str, gap: Range<usize>) -> Option<SyntaxError> {
    let is_stray = |at: &usize| {
        let before = &text.as_bytes()[line_start(text, *at)..*at];
        before.iter().all(|byte| is_space(*byte) || b"-?:".contains(byte))
    };
    let tab = memchr::memchr_iter(b'\t', text.as_bytes().get(gap.clone())?).map(|at| gap.start + at).find(is_stray)?;
    Some(SyntaxError::new(tab, "a tab can't start a line or follow a list's dash"))
}
