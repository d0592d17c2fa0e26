//! Splits a YAML file into documents, so that a fault in one doesn't hide the others.

use std::ops::Range;

use crate::text::{is_marker, next_line, skip_trivia};

/// The bytes of each document. Together they hold all the text.
///
/// YAML allows `---` and `...` at the start of a line only between documents, so no parsing is needed.
pub fn documents(text: &str) -> Vec<Range<usize>> {
    let mut cuts: Vec<usize> = markers(text, "---").chain(markers(text, "...").map(|at| next_line(text, at))).collect();
    cuts.sort_unstable();
    cuts.push(text.len());
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut follows_directives = false;
    for cut in cuts {
        // Directives belong to the document that follows them, so the `---` after them starts no new one.
        follows_directives =
            !follows_directives && cut < text.len() && text[skip_trivia(&text[..cut], start)..cut].starts_with('%');
        if cut > start && !follows_directives {
            ranges.push(start..cut);
            start = cut;
        }
    }
    ranges
}

/// The starts of the lines that begin with `marker`.
fn markers(text: &str, marker: &'static str) -> impl Iterator<Item = usize> {
    memchr::memmem::find_iter(text.as_bytes(), marker)
        .filter(move |&at| (at == 0 || text.as_bytes()[at - 1] == b'\n') && is_marker(&text[at..], marker))
}
