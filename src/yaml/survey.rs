//! What one pass over a YAML file shows, before any of it is parsed.

use std::ops::Range;

use rayon::prelude::*;

use super::scalar::is_printable;
use super::text::{is_marker, next_line, skip_trivia};

/// Every search goes through one stretch while that is in the processor's cache.
const STRETCH_BYTES: usize = 16 << 10;
/// One thread takes on this many bytes at a time. A shorter text needs no threads.
const SHARE_BYTES: usize = 256 << 10;

pub struct Survey {
    /// Together they hold all the text.
    pub documents: Vec<Range<usize>>,
    /// If so, no document has to be searched with `has_odd_character`.
    pub is_free_of_odd_characters: bool,
}

impl Survey {
    pub fn of(text: &str) -> Self {
        let search = |from: usize| {
            let stretch = from..text.len().min(from + STRETCH_BYTES);
            (cuts_in(text, stretch.clone()), has_odd_character(text, stretch))
        };
        let stretches: Vec<(Vec<usize>, bool)> = if text.len() < SHARE_BYTES {
            (0..text.len()).step_by(STRETCH_BYTES).map(search).collect()
        } else {
            (0..text.len())
                .into_par_iter()
                .step_by(STRETCH_BYTES)
                .with_max_len(SHARE_BYTES / STRETCH_BYTES)
                .map(search)
                .collect()
        };
        Self {
            is_free_of_odd_characters: !stretches.iter().any(|(_, has_odd)| *has_odd),
            documents: documents(text, stretches.into_iter().flat_map(|(cuts, _)| cuts).collect()),
        }
    }
}

/// Where one document gives way to the next: before a `---` line, or after a `...` line.
///
/// YAML allows `---` and `...` at the start of a line only between documents, so no parsing is needed.
fn cuts_in(text: &str, stretch: Range<usize>) -> Vec<usize> {
    let markers = |marker: &'static str| {
        // One that starts in the stretch may end after it.
        let bytes = &text.as_bytes()[stretch.start..text.len().min(stretch.end + marker.len() - 1)];
        let starts = memchr::memmem::find_iter(bytes, marker).map(|at| stretch.start + at);
        starts.filter(move |&at| (at == 0 || text.as_bytes()[at - 1] == b'\n') && is_marker(&text[at..], marker))
    };
    markers("---").chain(markers("...").map(|at| next_line(text, at))).collect()
}

fn documents(text: &str, mut cuts: Vec<usize>) -> Vec<Range<usize>> {
    cuts.sort_unstable();
    cuts.push(text.len());
    let (mut ranges, mut start, mut after_directives) = (Vec::new(), 0, false);
    for cut in cuts {
        // Directives belong to the document that follows them.
        after_directives =
            !after_directives && cut < text.len() && text[skip_trivia(&text[..cut], start)..cut].starts_with('%');
        if cut > start && !after_directives {
            ranges.push(start..cut);
            start = cut;
        }
    }
    ranges
}

/// Whether a control character starts in `range`, or one that only some readers take for a line break.
pub fn has_odd_character(text: &str, range: Range<usize>) -> bool {
    // Most blocks are plain ASCII. A fold has no early exit, so the compiler makes it test many bytes at once.
    const BLOCK: usize = 4096;
    // With one added and read as signed, 0x7f and above come out below the space too, so one comparison does.
    let is_unusual = |byte: u8| (byte.wrapping_add(1).cast_signed() <= b' '.cast_signed()) & (byte != b'\n');
    let is_odd = |at: usize| match text.get(at..).and_then(|rest| rest.chars().next()) {
        Some('\r') => !text[at..].starts_with("\r\n"),
        Some('\t') | None => false,
        Some(character) => !is_printable(character),
    };
    let has_odd = |(block, start): (&[u8], usize)| {
        block.iter().fold(false, |found, &byte| found | is_unusual(byte))
            && block.iter().zip(start..).any(|(&byte, at)| is_unusual(byte) && is_odd(at))
    };
    text.as_bytes()[range.clone()].chunks(BLOCK).zip(range.step_by(BLOCK)).any(has_odd)
}
