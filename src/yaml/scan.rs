//! The parsers' inner loops, which look at many bytes at a time.

use wide::{u8x16, u8x32};

#[inline(always)]
pub fn skip_spaces(text: &str, at: usize) -> usize {
    // Most runs of spaces are short, as after a colon.
    if text.as_bytes().get(at) != Some(&b' ') {
        return at;
    }
    first_stop::<32>(at + 1, |at| !u8x32::from(window(text, at)).simd_eq(u8x32::splat(b' ')).to_bitmask())
}

/// The next space or control character, or else the end.
#[inline(always)]
pub fn word_stop(text: &str, at: usize) -> usize {
    first_stop::<32>(at, |at| u8x32::from(window(text, at)).simd_le(u8x32::splat(b' ')).to_bitmask())
}

/// The next quote, backslash or control character, or else the end.
pub fn string_stop(text: &str, at: usize) -> usize {
    first_stop::<16>(at, |at| {
        let bytes = u8x16::from(window(text, at));
        (is_control(bytes) | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
    })
}

/// The next control character, colon before white space, or space before a `#`, or else the end.
#[inline]
pub fn plain_stop(text: &str, at: usize) -> usize {
    first_stop::<16>(at, |at| {
        let (bytes, next) = (u8x16::from(window(text, at)), u8x16::from(window(text, at + 1)));
        let ends_key = bytes.simd_eq(u8x16::splat(b':')) & next.simd_le(u8x16::splat(b' '));
        let starts_comment = bytes.simd_eq(u8x16::splat(b' ')) & next.simd_eq(u8x16::splat(b'#'));
        (is_control(bytes) | ends_key | starts_comment).to_bitmask()
    })
}

fn is_control(bytes: u8x16) -> u8x16 {
    bytes.simd_le(u8x16::splat(b' ' - 1))
}

/// `stops` sets a bit for each byte of the window at a position that ends the search. A line feed has to, so that the
/// end of the text does.
#[inline(always)]
fn first_stop<const WIDTH: usize>(mut at: usize, stops: impl Fn(usize) -> u32) -> usize {
    loop {
        match stops(at) {
            0 => at += WIDTH,
            marks => return at + marks.trailing_zeros() as usize,
        }
    }
}

/// The bytes from `at` on. Past the end they are line feeds.
#[inline(always)]
fn window<const WIDTH: usize>(text: &str, at: usize) -> [u8; WIDTH] {
    #[cold]
    #[inline(never)]
    fn padded<const WIDTH: usize>(rest: &[u8]) -> [u8; WIDTH] {
        let mut bytes = [b'\n'; WIDTH];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| padded(rest), |bytes| *bytes)
}
