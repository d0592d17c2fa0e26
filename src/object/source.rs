//! The text of one file.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use encoding_rs::{Encoding, UTF_8};

use super::framing::Framing;
use super::item::Item;
use crate::diagnostics::{Place, Problem, Sink, Snippet, problem};
use crate::yaml::{Layout, Node};

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    /// None for stdin and for a program's output.
    pub path: Option<PathBuf>,
    /// The folder that was searched, if the user didn't name this file itself.
    pub found_in: Option<PathBuf>,
    pub has_utf8_bom: bool,
    pub(super) text: String,
    pub(super) line_starts: OnceLock<Vec<usize>>,
    pub(super) layout: OnceLock<Layout>,
}

impl Source {
    /// Reads UTF-8, or UTF-16 that starts with a BOM, as PowerShell's `>` writes it.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Self, Problem> {
        let marked_as = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let has_utf8_bom = marked_as == Some(UTF_8);
        let text = match marked_as {
            Some(utf16) if !has_utf8_bom => utf16
                .decode_without_bom_handling_and_without_replacement(&bytes)
                .map(String::from)
                .ok_or_else(|| "it starts as UTF-16, but isn't".to_owned()),
            _ => decode_utf8(bytes),
        };
        let mut text =
            text.map_err(|cause| problem!(UnreadableFile, "{name}: {cause}").help("save the file as UTF-8"))?;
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
    pub fn line_at(&self, at: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            let newlines = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(newlines.map(|newline| newline + 1)).collect()
        });
        let number = starts.partition_point(|&start| start <= at);
        let (start, end) = (starts[number - 1], starts.get(number).copied().unwrap_or(self.text.len()));
        (number, start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len())
    }

    /// `span` is of the text. The place has it as bytes of the file, which may start with a BOM.
    pub fn place(&self, span: Range<usize>, snippet: Option<Snippet>) -> Place {
        let bom = if self.has_utf8_bom { '\u{feff}'.len_utf8() } else { 0 };
        let line = self.line_at(span.start).0;
        Place { file: self.name.clone(), line, span: span.start + bom..span.end + bom, snippet }
    }

    /// The start of a line, by its number from 1.
    pub fn place_of_line(&self, line: usize) -> Place {
        let start = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        self.place(start..start, None)
    }

    /// The start of the entry that `node` is the value of.
    pub fn place_of(&self, node: &Node) -> Option<Place> {
        node.entry_span().map(|span| self.place(span.start..span.start, None))
    }

    /// The objects in this one file.
    pub fn items(&self, diagnostics: &mut Sink) -> Vec<Item<'_>> {
        Framing::read(std::slice::from_ref(self), diagnostics).1
    }
}

fn decode_utf8(bytes: Vec<u8>) -> Result<String, String> {
    let last_line = |start: &[u8]| memchr::memchr_iter(b'\n', start).count() + 1;
    // UTF-16 without a BOM is often valid UTF-8, but no format that is read here allows its NULs.
    if let Some(at) = memchr::memchr(0, &bytes) {
        let line = last_line(&bytes[..at]);
        return Err(format!("line {line} has the control character NUL, as UTF-16 without a BOM does"));
    }
    String::from_utf8(bytes).map_err(|error| {
        format!("line {} is not UTF-8", last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
    })
}
