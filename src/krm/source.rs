//! The text of one file.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::diagnostic::{Diagnostic, Place, Snippet};
use crate::yaml::Layout;

#[derive(Debug, Default)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    /// None for stdin and for a program's output.
    pub path: Option<PathBuf>,
    /// The folder that was searched, if the user didn't name this file itself.
    pub found_in: Option<PathBuf>,
    pub has_utf8_bom: bool,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    layout: OnceLock<Layout>,
}

impl Source {
    /// Reads UTF-8, or the UTF-16 that PowerShell's `>` writes.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let has_utf8_bom = bytes.starts_with(b"\xef\xbb\xbf");
        let text = match bytes[..] {
            [0xff, 0xfe, ..] => decode_utf16(&bytes[2..], u16::from_le_bytes),
            [0xfe, 0xff, ..] => decode_utf16(&bytes[2..], u16::from_be_bytes),
            [1..=0x7f, 0, 1..=0x7f, 0, ..] => decode_utf16(&bytes, u16::from_le_bytes),
            [0, 1..=0x7f, 0, 1..=0x7f, ..] => decode_utf16(&bytes, u16::from_be_bytes),
            _ => String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                format!("line {} is not UTF-8", memchr::memchr_iter(b'\n', valid).count() + 1)
            }),
        };
        let mut text =
            text.map_err(|cause| Diagnostic::error(format!("{name}: {cause}")).help("save the file as UTF-8"))?;
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        Ok(Self { name: name.to_owned(), has_utf8_bom, text, ..Self::default() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn layout(&self) -> Layout {
        *self.layout.get_or_init(|| Layout::of(&self.text, &Layout::default))
    }

    /// The number of the line that holds byte `at`, and its bytes without the line break.
    pub fn line_at(&self, at: usize) -> (usize, std::ops::Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|newline| newline + 1))
                .collect()
        });
        let number = starts.partition_point(|&start| start <= at);
        let (start, end) = (starts[number - 1], starts.get(number).copied().unwrap_or(self.text.len()));
        (number, start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len())
    }

    pub fn place(&self, at: usize, snippet: Option<Snippet>) -> Place {
        Place { file: self.name.clone(), line: self.line_at(at).0, snippet }
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| "it starts as UTF-16, but isn't".to_owned())
}
