//! Where the YAML that kubectl reads is narrower than the standard, or means something else.

use std::ops::Range;

use crate::error::SyntaxError;
use crate::text::{is_space, line_start, rest_of_line, skip_trivia};

/// What kubectl makes of a piece of text that the standard allows.
pub enum Objection {
    /// kubectl refuses the document. It is read here all the same: an edit may replace the text, or another tool apply it.
    Refuses(&'static str),
    /// kubectl reads another value than the standard gives, so the document is refused here.
    Misreads(&'static str),
}

/// For an unquoted scalar inside `{}` or `[]`.
pub fn plain_in_flow_objection(text: &str) -> Option<Objection> {
    if text.starts_with('?') {
        Some(Objection::Misreads("Kubernetes reads this `?` as the start of a key; quote the text"))
    } else if text.starts_with(':') || text.contains('?') {
        Some(Objection::Refuses("inside brackets, text with a `?`, or that starts with `:`, needs quotes"))
    } else {
        None
    }
}

/// For a key inside `{}` or `[]` that has no `?` before it. `written` runs from its start to its colon.
pub fn flow_key_objection(written: &str) -> Option<Objection> {
    const LONGEST_KEY: usize = 1024;
    if written.contains('\n') {
        Some(Objection::Refuses("a key must be on one line with its colon; is a value or a comma missing?"))
    } else if written.chars().count() > LONGEST_KEY {
        Some(Objection::Refuses("a key of more than 1,024 characters needs a `? ` before it"))
    } else {
        None
    }
}

/// For the value of a `|` or `>` scalar, whose first line starts with `header`.
pub fn block_scalar_objection(header: &str, value: &str) -> Option<Objection> {
    let gives_indentation = header.bytes().take(3).any(|byte| byte.is_ascii_digit());
    (value.trim_start_matches('\n').starts_with('\t') && !gives_indentation)
        .then_some(Objection::Refuses("if such a block starts with a tab, give its indentation, as in `|2`"))
}

/// kubectl cuts a stream at each line that starts with `---`, and reads one document from each part.
///
/// So it drops a document that follows a `...` line and has no `---` of its own.
pub fn separator_refusal(text: &str, range: Range<usize>) -> Option<SyntaxError> {
    let text = &text[..range.end];
    let content = skip_trivia(text, range.start);
    let has_value_on_its_line = |at: &usize| {
        (*at == 0 || text.as_bytes()[at - 1] == b'\n')
            && rest_of_line(text, at + 3).trim().bytes().next().is_some_and(|next| next != b'#')
    };
    let mut dashes = memchr::memmem::find_iter(&text.as_bytes()[range.start..], "---").map(|at| range.start + at);
    let starts_with_marker = text[content..].starts_with("---") || text[content..].starts_with("...");
    if text[content..].starts_with('%') {
        Some(SyntaxError::new(content, "a document can't have a `%` directive"))
    } else if range.start > 0 && content < text.len() && !starts_with_marker {
        Some(SyntaxError::new(content, "a document after `...` is dropped, unless it starts with `---`"))
    } else {
        dashes.find(has_value_on_its_line).map(|at| SyntaxError::new(at, "only a comment can follow `---` on its line"))
    }
}

/// For the name after `&` or `*`.
pub fn anchor_objection(name: &str) -> Option<Objection> {
    const CAUSE: &str = "an anchor's name can have only letters, digits, `-` and `_`";
    let forbidden = name.chars().find(|letter| !letter.is_ascii_alphanumeric() && !"-_".contains(*letter))?;
    Some(if "?:%@`".contains(forbidden) { Objection::Misreads(CAUSE) } else { Objection::Refuses(CAUSE) })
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
