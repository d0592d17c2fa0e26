//! Quick looks at block YAML, which build nothing. Each says no where it isn't sure.

use rayon::prelude::*;

use super::node::Style;
use super::scalar::is_printable;
use super::scan::{plain_stop, string_stop, word_stop};

pub const LONGEST_KEY: usize = 1000;

/// The end of the text reads as a line feed.
pub fn byte_at(text: &str, at: usize) -> u8 {
    text.as_bytes().get(at).copied().unwrap_or(b'\n')
}

pub fn is_gap(text: &str, at: usize) -> bool {
    matches!(byte_at(text, at), b' ' | b'\n' | b'\r')
}

/// Where the unquoted scalar at `at` meets a colon, a comment or the end of its line. None if it holds a tab.
#[inline]
pub fn plain_end(text: &str, at: usize) -> Option<usize> {
    let end = plain_stop(text, at);
    match byte_at(text, end) {
        b' ' => Some(end + 1),
        b':' => is_gap(text, end + 1).then_some(end),
        b'\t' => None,
        _ => Some(end),
    }
}

/// The colon after the key at `at`, if that is a word such as `name` or `f:spec`, or the `.` of `managedFields`.
#[inline(always)]
pub fn simple_key_end(text: &str, at: usize) -> Option<usize> {
    let end = word_stop(text, at);
    let is_simple = match text.as_bytes().get(at..end)? {
        b".:" => true,
        // It may spell `null`, which can't be a key.
        [b'n' | b'N', b'u' | b'U', _, _, b':'] => false,
        word @ [first, .., b':'] => first.is_ascii_alphabetic() && word.len() < LONGEST_KEY,
        _ => false,
    };
    (is_simple && is_gap(text, end)).then(|| end - 1)
}

/// The line feed after the value that follows the colon or dash at `mark`, if that is `{}`, a word, or plain text in
/// double quotes. And its style.
#[inline(always)]
pub fn simple_value_end(text: &str, mark: usize) -> Option<(usize, Style)> {
    let (bytes, start) = (text.as_bytes(), mark + 2);
    let (end, style) = match bytes[mark + 1..] {
        [b' ', b'{', b'}', ..] => (start + 2, Style::Flow),
        [b' ', b'"', ..] => {
            (Some(string_stop(text, start + 1)).filter(|&at| byte_at(text, at) == b'"')? + 1, Style::DoubleQuoted)
        }
        [b' ', first, ..] if first.is_ascii_alphanumeric() || first == b'/' => {
            (Some(word_stop(text, start)).filter(|&end| bytes[end - 1] != b':')?, Style::Plain)
        }
        _ => return None,
    };
    (bytes.get(end) == Some(&b'\n')).then_some((end, style))
}

/// Whether there is a control character, or one that only some readers take for a line break.
pub fn has_odd_character(text: &str) -> bool {
    // Most blocks are plain ASCII. A fold has no early exit, so the compiler makes it test many bytes at once.
    const BLOCK: usize = 4096;
    const WORTH_THREADS: usize = 2 << 20;
    let is_unusual = |byte: u8| ((byte < b' ') & (byte != b'\n')) | (byte >= 0x7f);
    let is_odd = |at: usize| match text.get(at..).and_then(|rest| rest.chars().next()) {
        Some('\r') => !text[at..].starts_with("\r\n"),
        Some('\t') | None => false,
        Some(character) => !is_printable(character),
    };
    let has_odd = |(number, block): (usize, &[u8])| {
        block.iter().fold(false, |found, &byte| found | is_unusual(byte))
            && block.iter().zip(number * BLOCK..).any(|(&byte, at)| is_unusual(byte) && is_odd(at))
    };
    if text.len() < WORTH_THREADS {
        text.as_bytes().chunks(BLOCK).enumerate().any(has_odd)
    } else {
        text.as_bytes().par_chunks(BLOCK).enumerate().any(has_odd)
    }
}
