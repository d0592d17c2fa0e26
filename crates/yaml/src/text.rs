//! Finding one's way in source text, between the tokens that the parser reports.

pub fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |newline| newline + 1)
}

/// The start of the line after the one that holds `at`, or the end of the text.
pub fn next_line(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |newline| at + newline + 1)
}

/// From `at` to the end of its line, without the line break.
pub fn rest_of_line(text: &str, at: usize) -> &str {
    text[at..next_line(text, at)].trim_end_matches(['\n', '\r'])
}

pub fn is_blank(text: &str) -> bool {
    text.bytes().all(is_space)
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Skips white space and comments. `at` must lie between tokens.
pub fn skip_trivia(text: &str, mut at: usize) -> usize {
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'#' => at = next_line(text, at),
            _ if is_space(byte) => at += 1,
            _ => break,
        }
    }
    at
}

/// The end of the anchor or tag that starts at `at`.
pub fn property_end(text: &str, at: usize) -> usize {
    let rest = &text[at..];
    let verbatim_tag = rest.starts_with("!<").then(|| rest.find('>')).flatten().map(|close| close + 1);
    at + verbatim_tag
        .or_else(|| rest.bytes().position(|byte| is_space(byte) || b",[]{}".contains(&byte)))
        .unwrap_or(rest.len())
}

/// Skips white space, comments, anchors and tags.
pub fn content_start(text: &str, at: usize) -> usize {
    let mut at = skip_trivia(text, at);
    while matches!(text.as_bytes().get(at), Some(b'&' | b'!')) {
        at = skip_trivia(text, property_end(text, at));
    }
    at
}

/// Whether `line` starts with `marker`, which is `---` or `...`, as a word of its own.
pub fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|rest| rest.bytes().next().is_none_or(|next| is_space(next) || (next == b'#' && marker == "---")))
}
