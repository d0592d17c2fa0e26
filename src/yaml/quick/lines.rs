//! Quick looks at block YAML, which build nothing. Each says no where it isn't sure.

use crate::yaml::node::Style;
use crate::yaml::scan::{plain_stop, string_stop, word_stop, word_stops};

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

/// The colon after the key at `at`, if that is a simple one.
#[inline(always)]
pub fn simple_key_end(text: &str, at: usize) -> Option<usize> {
    let end = word_stop(text, at);
    (is_simple_key(text.as_bytes().get(at..end)?) && is_gap(text, end)).then(|| end - 1)
}

/// Whether `word` is such as `name:` or `f:spec:`, or the `.:` of `managedFields`.
#[inline(always)]
fn is_simple_key(word: &[u8]) -> bool {
    const LOWER_CASE: u8 = b'a' - b'A';
    match *word {
        // It may spell `null`.
        [first, second, _, _, b':'] if [first | LOWER_CASE, second | LOWER_CASE] == *b"nu" => false,
        [first, .., b':'] if (first | LOWER_CASE).is_ascii_lowercase() => word.len() < LONGEST_KEY,
        _ => word == b".:",
    }
}

/// Whether an unquoted scalar can start so, and be neither markup nor a number that Kubernetes refuses.
fn starts_simple_value(first: u8) -> bool {
    first.is_ascii_alphanumeric() | (first == b'/')
}

/// A line such as `key: some text`, `key: {}`, `key:`, `- text` or `- key: text`. Nearly all lines of an export are.
#[derive(Clone, Copy)]
pub struct SimpleLine {
    pub has_dash: bool,
    pub has_key: bool,
    /// The style of its value. None if that is on the lines below.
    pub value: Option<Style>,
    /// Where its line feed is.
    pub end: usize,
}

/// The line whose content starts at `at`. None also if that is close to the end of the text.
#[inline(always)]
pub fn simple_line(text: &str, at: usize) -> Option<SimpleLine> {
    // A window of one size spares each look into it a check of its own.
    let line: &[u8; 70] = text.as_bytes().get(at..)?.first_chunk()?;
    let has_dash = line.starts_with(b"- ");
    let start = if has_dash { "- ".len() } else { 0 };
    let window: &[u8; 68] = line[start..].first_chunk()?;
    let stops = word_stops(window.first_chunk()?);
    let (key_end, value_end) =
        (stops.trailing_zeros() as usize, (stops & stops.wrapping_sub(1)).trailing_zeros() as usize);
    let has_key = is_simple_key(&window[..key_end]);
    let (start, first) = (at + start, window[key_end + 1]);
    let is_one_word = (window[key_end] == b' ') & (window[value_end] == b'\n');
    let (end, value) = if !has_key {
        simple_value_end(text, has_dash.then_some(at)?)?
    } else if window[key_end] == b'\n' {
        (start + key_end, None)
    } else if window[key_end..].starts_with(b" {}\n") {
        (start + key_end + " {}".len(), Some(Style::Flow))
    } else if is_one_word && starts_simple_value(first) && window[value_end - 1] != b':' {
        (start + value_end, Some(Style::Plain))
    } else {
        simple_value_end(text, start + key_end - 1)?
    };
    Some(SimpleLine { has_dash, has_key, value, end })
}

/// The line feed after the text that follows the colon or dash at `mark`, and its style. It has no escape or comment.
#[inline(never)]
fn simple_value_end(text: &str, mark: usize) -> Option<(usize, Option<Style>)> {
    let (bytes, start) = (text.as_bytes(), mark + 2);
    let (end, style) = match bytes[mark + 1..] {
        [b' ', b'"', ..] => {
            (Some(string_stop(text, start + 1)).filter(|&at| byte_at(text, at) == b'"')? + 1, Style::DoubleQuoted)
        }
        [b' ', first, ..] if starts_simple_value(first) => {
            (Some(plain_stop(text, start)).filter(|&end| bytes[end - 1] != b' ')?, Style::Plain)
        }
        _ => return None,
    };
    (bytes.get(end) == Some(&b'\n')).then_some((end, Some(style)))
}
