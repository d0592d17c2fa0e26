//! Quick looks at block YAML, which build nothing. Each says no where it isn't sure.

use rayon::prelude::*;

use super::scalar::is_printable;
use super::scan::plain_stop;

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
#[inline]
pub fn simple_key_end(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    if !byte_at(text, at).is_ascii_alphabetic() {
        return bytes[at..].starts_with(b".: ").then_some(at + 1);
    }
    let colon = plain_end(text, at).filter(|&end| byte_at(text, end) == b':' && end - at < LONGEST_KEY)?;
    (bytes[colon - 1] != b' ' && !bytes[at..colon].eq_ignore_ascii_case(b"null")).then_some(colon)
}

/// The line feed after the value that follows `colon`, if that is `{}` or starts with a letter or a digit.
#[inline]
pub fn simple_value_end(text: &str, colon: usize) -> Option<usize> {
    match text.as_bytes()[colon + 1..] {
        [b' ', b'{', b'}', b'\n', ..] => Some(colon + 4),
        [b' ', first, ..] if first.is_ascii_alphanumeric() => plain_end(text, colon + 2)
            .filter(|&end| text.as_bytes().get(end) == Some(&b'\n') && byte_at(text, end - 1) != b' '),
        _ => None,
    }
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
