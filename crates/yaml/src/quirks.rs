//! Lets the full parser read what kubectl reads and the YAML standard forbids.
//!
//! The parser is given a copy of the text, in which each such place is overwritten with valid text of the same length.
//! So every value stays at its offset.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::{Category, Quirk, SyntaxError};
use crate::node::{Node, Style};
use crate::text::{content_start, is_blank, line_start, rest_of_line};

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
    let mut tabs = Vec::new();
    let mut count = 0;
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
        if error.category == Category::Quirk(Quirk::LeadingTab) {
            tabs.push(error);
        }
    };
    // Only the finished tree shows whether a tab was inside brackets, which is the one place where kubectl allows it.
    let stray = tabs.into_iter().find(|tab| !outcome.as_ref().is_ok_and(|root| is_in_brackets(text, root, tab.at)));
    stray.map_or(outcome, Err)
}

/// Where to overwrite the text, and with what.
fn patch_for(error: &SyntaxError, text: &str) -> Option<(usize, String)> {
    let Category::Quirk(quirk) = error.category else { return None };
    let at = error.at;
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
        _ => node.children().chain(node.hidden_children()).any(|child| is_in_brackets(text, child, at)),
    }
}
