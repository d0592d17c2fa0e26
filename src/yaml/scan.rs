//! The parsers' inner loops, which look at sixteen bytes at a time.

use wide::u8x16;

const WIDTH: usize = 16;

pub fn skip_spaces(text: &str, at: usize) -> usize {
    // Most runs of spaces are short, as after a colon.
    if text.as_bytes().get(at) != Some(&b' ') {
        return at;
    }
    first_stop(at + 1, |at| window(text, at).simd_ne(u8x16::splat(b' ')))
}

/// The next quote, backslash or control character, or else the end.
pub fn string_stop(text: &str, at: usize) -> usize {
    first_stop(at, |at| {
        let bytes = window(text, at);
        is_control(bytes) | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))
    })
}

/// The next control character, colon before white space, or space before a `#`, or else the end.
#[inline]
pub fn plain_stop(text: &str, at: usize) -> usize {
    first_stop(at, |at| {
        let (bytes, next) = (window(text, at), window(text, at + 1));
        let ends_key = bytes.simd_eq(u8x16::splat(b':')) & next.simd_le(u8x16::splat(b' '));
        let starts_comment = bytes.simd_eq(u8x16::splat(b' ')) & next.simd_eq(u8x16::splat(b'#'));
        is_control(bytes) | ends_key | starts_comment
    })
}

fn is_control(bytes: u8x16) -> u8x16 {
    bytes.simd_le(u8x16::splat(b' ' - 1))
}

/// `stops` marks bytes of the window at a position. It has to mark a line feed, so that the end of the text stops it.
#[inline]
fn first_stop(mut at: usize, stops: impl Fn(usize) -> u8x16) -> usize {
    loop {
        match stops(at).to_bitmask() {
            0 => at += WIDTH,
            marks => return at + marks.trailing_zeros() as usize,
        }
    }
}

/// The bytes from `at` on. Past the end they are line feeds.
#[inline]
fn window(text: &str, at: usize) -> u8x16 {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; WIDTH] {
        let mut bytes = [b'\n'; WIDTH];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| padded(rest), |bytes| *bytes).into()
}
