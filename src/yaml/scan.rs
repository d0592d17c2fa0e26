//! The parsers' inner loops, which look at many bytes at a time.

use wide::{u8x16, u8x32};

#[inline(always)]
pub fn skip_spaces(text: &str, at: usize) -> usize {
    // Most runs of spaces are short, as after a colon.
    if text.as_bytes().get(at) != Some(&b' ') { at } else { indentation_end(text, at + 1) }
}

/// As `skip_spaces`, where some are likely.
#[inline(always)]
pub fn indentation_end(text: &str, at: usize) -> usize {
    first_stop::<32>(text, at, |bytes| !u8x32::from(*bytes).simd_eq(u8x32::splat(b' ')).to_bitmask())
}

/// The next space or control character, or else the end.
#[inline(always)]
pub fn word_stop(text: &str, at: usize) -> usize {
    first_stop::<32>(text, at, |bytes| u8x32::from(*bytes).simd_le(u8x32::splat(b' ')).to_bitmask())
}

/// A bit for each byte that is a space or a control character.
#[inline(always)]
pub fn word_stops(bytes: &[u8; 64]) -> u64 {
    let stops = |part: &[u8; 32]| u8x32::from(*part).simd_le(u8x32::splat(b' ')).to_bitmask();
    bytes.as_chunks().0.iter().rev().fold(0, |later, part| (later << 32) | u64::from(stops(part)))
}

/// The next quote, backslash or control character, or else the end.
pub fn string_stop(text: &str, at: usize) -> usize {
    first_stop::<16>(text, at, |bytes| {
        let bytes = u8x16::from(*bytes);
        (is_control(bytes) | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
    })
}

/// The next control character, colon before white space, or space before a `#`, or else the end.
#[inline]
pub fn plain_stop(text: &str, at: usize) -> usize {
    first_stop::<17>(text, at, |window| {
        let ([bytes @ .., _], [_, next @ ..]) = (window, window);
        let (bytes, next) = (u8x16::from(*bytes), u8x16::from(*next));
        let ends_key = bytes.simd_eq(u8x16::splat(b':')) & next.simd_le(u8x16::splat(b' '));
        let starts_comment = bytes.simd_eq(u8x16::splat(b' ')) & next.simd_eq(u8x16::splat(b'#'));
        (is_control(bytes) | ends_key | starts_comment).to_bitmask()
    })
}

fn is_control(bytes: u8x16) -> u8x16 {
    bytes.simd_le(u8x16::splat(b' ' - 1))
}

/// `stops` sets a bit for each byte of a window that ends the search. A line feed has to, as the text is padded with them.
///
/// The last byte of an odd `WIDTH` is only looked ahead to.
#[inline(always)]
fn first_stop<const WIDTH: usize>(text: &str, mut at: usize, stops: impl Fn(&[u8; WIDTH]) -> u32) -> usize {
    #[cold]
    #[inline(never)]
    fn padded<const WIDTH: usize>(text: &str, at: usize) -> [u8; WIDTH] {
        let (mut bytes, rest) = ([b'\n'; WIDTH], text.as_bytes().get(at..).unwrap_or_default());
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    loop {
        let window = text.as_bytes().get(at..at + WIDTH).and_then(<[u8]>::first_chunk);
        match window.map_or_else(|| stops(&padded(text, at)), &stops) {
            0 => at += WIDTH / 2 * 2,
            marks => return at + marks.trailing_zeros() as usize,
        }
    }
}
