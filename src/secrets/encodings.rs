//! Undoes the encodings that filters apply, so that a search finds a value under any chain of them.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode;

/// A run of base64 letters inside other text may be cut anywhere.
const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(base64::engine::DecodePaddingMode::RequireNone),
);
/// Shorter runs are ordinary words, unless `=` follows them or they are the whole text.
const SHORTEST_RUN: usize = 8;
/// All decodings of a text together may be this many times its size.
const MOST_GROWTH: usize = 64;

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether `part` is in `text`, under however many layers of encoding.
pub fn holds_encoded(text: &[u8], part: &[u8]) -> bool {
    any_decoding(text, |decoded| memchr::memmem::find(decoded, part).is_some())
}

/// Whether `is_wanted` holds for `text`, or for what URL-decoding, JSON-unescaping and base64 make of it, in any order.
///
/// Text with too many layers to search counts as a match.
pub fn any_decoding(text: &[u8], mut is_wanted: impl FnMut(&[u8]) -> bool) -> bool {
    let mut budget = (text.len() + 1024) * MOST_GROWTH;
    let (mut waiting, mut seen) = (vec![text.to_vec()], HashSet::new());
    while let Some(text) = waiting.pop() {
        if seen.contains(&text) {
            continue;
        } else if is_wanted(&text) || text.len() > budget {
            return true;
        }
        budget -= text.len();
        if text.contains(&b'%') {
            waiting.push(percent_decode(&text).collect());
        }
        if text.contains(&b'\\') {
            waiting.push(unescape(&text));
        }
        for decoded in base64_runs(&text) {
            if is_wanted(&decoded) {
                return true;
            }
            // Most runs are ordinary words, which decode to noise. Only text can hold a further layer.
            let texts = decoded.utf8_chunks().map(|chunk| chunk.valid().as_bytes());
            waiting
                .extend(texts.filter(|text| text.len() >= SHORTEST_RUN || text.len() == decoded.len()).map(Vec::from));
        }
        seen.insert(text);
    }
    false
}

/// Decodes each run of base64 letters from each of its first four, as other text may be joined to its start.
fn base64_runs(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let runs = text.split_inclusive(move |byte| !is_letter(byte)).filter_map(move |piece| {
        let run = if piece.last().is_some_and(is_letter) { piece } else { &piece[..piece.len() - 1] };
        let is_whole = run.len() == text.len() && run.len() % 4 == 0;
        match run.len() {
            SHORTEST_RUN.. => Some((run, 4)),
            2.. if is_whole || piece.ends_with(b"=") => Some((run, 1)),
            _ => None,
        }
    });
    runs.flat_map(|(run, starts)| {
        (0..starts).filter_map(move |start| {
            let letters = &run[start..];
            // One letter alone holds no whole byte.
            LENIENT_BASE64.decode(&letters[..letters.len() - usize::from(letters.len() % 4 == 1)]).ok()
        })
    })
}

/// Reads JSON's escapes, and leaves any other backslash as it is.
fn unescape(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((&first, after)) = rest.split_first() {
        // `\n`, `\u00e9`, or a pair such as `\ud83d\udd11`.
        let escape_of = |length: usize| {
            let decoded: String = serde_json::from_slice(&[b"\"", rest.get(..length)?, b"\""].concat()).ok()?;
            Some((decoded, length))
        };
        if first == b'\\'
            && let Some((decoded, length)) = [2, 6, 12].into_iter().find_map(escape_of)
        {
            plain.extend(decoded.as_bytes());
            rest = &rest[length..];
        } else {
            plain.push(first);
            rest = after;
        }
    }
    plain
}
