//! Gets the parser past what kubectl reads and the standard doesn't allow.
//!
//! The parser is given a copy of the text, in which each such place is overwritten with as many bytes that it does
//! read. So every value stays at its offset.

use std::borrow::Cow;
use std::ops::Range;

use super::error::{Quirk, Sort, SyntaxError};
use super::node::{Node, Style};
use super::text::{content_start, is_blank, line_start, rest_of_line};

/// Each place costs another pass over its document.
const MOST_PLACES: usize = 200;

/// Calls `attempt` with the document at `range`, and again for each quirk that it fails on.
pub fn parse<'a>(
    text: &'a str,
    range: Range<usize>,
    mut attempt: impl FnMut(&str) -> Result<Node<'a>, SyntaxError>,
) -> Result<Node<'a>, SyntaxError> {
    let text = &text[..range.end];
    let mut copy = Cow::Borrowed(&text[range.start..]);
    if copy.starts_with("---#") {
        let comment = rest_of_line(text, range.start + 3).len();
        copy.to_mut().replace_range(3..3 + comment, &" ".repeat(comment));
    }
    // kubectl ends the last line, which adds a line break to a `|+` scalar if that line is blank.
    if copy.ends_with(' ') {
        copy.to_mut().push('\n');
    }
    let (mut tabs, mut count) = (Vec::new(), 0);
    let outcome = loop {
        let error = match attempt(&copy) {
            Ok(root) => break Ok(root),
            Err(error) => error,
        };
        let Some((start, patch)) = patch_for(&error, text).filter(|(start, _)| *start >= range.start) else {
            break Err(error);
        };
        count += 1;
        if count > MOST_PLACES {
            let cause = format!("{error}; that is read in at most {MOST_PLACES} places of a document");
            return Err(SyntaxError::new(error.at, cause));
        }
        copy.to_mut().replace_range(start - range.start..start - range.start + patch.len(), &patch);
        tabs.extend((error.sort == Sort::Quirk(Quirk::LeadingTab)).then_some(error));
    };
    let stray = tabs.into_iter().find(|tab| !outcome.as_ref().is_ok_and(|root| is_in_brackets(text, root, tab.at)));
    stray.map_or(outcome, Err)
}

/// Where to overwrite the text, and with what.
fn patch_for(error: &SyntaxError, text: &str) -> Option<(usize, String)> {
    let (Sort::Quirk(quirk), at) = (error.sort, error.at) else { return None };
    let line = line_start(text, at);
    match quirk {
        Quirk::CloseComment => text[at..].starts_with('#').then(|| (at, " ".repeat(rest_of_line(text, at).len()))),
        Quirk::LeadingTab => is_blank(&text[line..at]).then(|| (line, " ".repeat(at - line))),
        Quirk::LoneDash => text[at..].starts_with('-').then(|| (at, "x".into())),
    }
}

fn is_in_brackets(text: &str, node: &Node, at: usize) -> bool {
    match node.style {
        Style::Flow => content_start(text, node.origin.start as usize) < at && at < node.origin.end as usize,
        _ => {
            let shadowed = node.shadowed_entries().iter().map(|entry| &entry.value);
            let merges = node.extra.iter().flat_map(|extra| &extra.merges);
            node.children().chain(shadowed).chain(merges).any(|child| is_in_brackets(text, child, at))
        }
    }
}
