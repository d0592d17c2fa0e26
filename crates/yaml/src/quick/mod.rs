//! The quick parser, for plain block YAML, which is nearly all that people and kubectl write.
//!
//! It builds the tree that the full parser would, several times faster. It reports no faults: it hands an entry that it
//! doesn't support to the full parser, and if that isn't safe, the whole document. Tests check that the two agree.

mod block;
mod parser;

use std::ops::Range;

use crate::node::Node;
use crate::scalar::is_printable;
use parser::Parser;

/// None if the document has to go to the full parser.
pub fn parse_document(text: &str, range: Range<usize>) -> Option<Node<'_>> {
    let document = &text[range.clone()];
    if has_unprintable_character(document) {
        return None;
    }
    let mut parser = Parser::new(&text[..range.end]);
    if document.starts_with("---") {
        parser.finish_line(range.start + 3).ok()?;
    } else {
        parser.find_content(range.start).ok()?;
    }
    if parser.is_at_end() {
        return None;
    }
    let root = parser.collection(parser.at, 0).ok()?;
    parser.is_at_end().then_some(root)
}

/// Finds control characters, and those that only some readers take for a line break.
fn has_unprintable_character(text: &str) -> bool {
    // Most text is plain ASCII. A fold has no early exit, so the compiler can check many bytes at once.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n'));
    let is_unprintable = |(at, character): (usize, char)| match character {
        '\n' | '\t' => false,
        '\r' => !text[at..].starts_with("\r\n"),
        _ => !is_printable(character),
    };
    !is_plain && text.char_indices().any(is_unprintable)
}
