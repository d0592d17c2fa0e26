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

/// How many bytes there are before a control character or one of `stops`. It looks at eight at a time.
pub fn run_before(bytes: &[u8], stops: [u8; 2]) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // The top bit of each byte that is less than `limit`. Only the lowest one that is set is exact.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let found = below(word, b' ')
            | below(word ^ (ONES * u64::from(stops[0])), 1)
            | below(word ^ (ONES * u64::from(stops[1])), 1);
        if found != 0 {
            return number * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().position(|&byte| byte < b' ' || stops.contains(&byte)).unwrap_or(rest.len())
}

pub fn skip_spaces(text: &str, mut at: usize) -> usize {
    while let Some(word) = text.as_bytes().get(at..).and_then(<[u8]>::first_chunk::<8>) {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return at + others.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while text.as_bytes().get(at) == Some(&b' ') {
        at += 1;
    }
    at
}
