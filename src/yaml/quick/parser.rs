//! The parser's state, and its moves from one line to the next.

use std::sync::Arc;

use super::lines;
use crate::yaml::laziness::Laziness;
use crate::yaml::node::{Entry, Node, Style};
use crate::yaml::scan::skip_spaces;
use crate::yaml::text::next_line;

/// Deeper documents are left to `events`, which enforces the limit.
pub const DEEPEST: usize = 64;

/// Why the short cut gives up on some text.
#[derive(Debug)]
// If it took one byte, a `Quick<Node>` would be copied at unaligned offsets, which stalls the processor.
#[repr(usize)]
pub enum Doubt {
    /// About the entry under way.
    Entry,
    Document,
    /// What was to be left unread holds the marker.
    Marked,
}

pub type Quick<T> = Result<T, Doubt>;

/// A file of block YAML, parts of which may be left unread.
#[derive(Clone)]
pub struct BlockText(pub Laziness);

pub struct Parser<'a, 'l> {
    pub text: &'a str,
    /// The next content, and its column.
    pub at: usize,
    pub column: usize,
    /// The children of all open collections, so that each can be allocated once, at its size.
    pub entries: Vec<Entry<'a>>,
    pub items: Vec<Node<'a>>,
    pub lazy: Option<&'l Arc<BlockText>>,
    /// Where the marker stands next, as far as this is known.
    pub next_marker: usize,
    /// The text is only checked, and the nodes are dropped.
    pub skims: bool,
    /// A long list at the top is parsed in pieces. Not so in a late reading, whose caller may hold a lock that the
    /// other threads wait for.
    pub cuts_lists: bool,
    /// That of the latest scalar that was skimmed.
    pub last_style: Style,
}

impl<'a> Parser<'a, '_> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            column: 0,
            entries: Vec::new(),
            items: Vec::new(),
            lazy: None,
            next_marker: 0,
            skims: false,
            cuts_lists: false,
            last_style: Style::Plain,
        }
    }

    pub fn byte(&self, at: usize) -> u8 {
        lines::byte_at(self.text, at)
    }

    pub fn is_gap(&self, at: usize) -> bool {
        lines::is_gap(self.text, at)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn is_at_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_gap(self.at + 1)
    }

    pub fn ends_line(&self, at: usize) -> bool {
        matches!(self.byte(self.skip_spaces(at)), b'\n' | b'\r' | b'#')
    }

    pub fn is_deeper_than(&self, column: usize) -> bool {
        !self.is_at_end() && self.column > column
    }

    #[inline(always)]
    pub fn skip_spaces(&self, at: usize) -> usize {
        skip_spaces(self.text, at)
    }

    /// Moves to the first content at or after the line that starts at `line`.
    #[inline(always)]
    pub fn find_content(&mut self, mut line: usize) -> Quick<()> {
        while line < self.text.len() {
            let at = self.skip_spaces(line);
            match self.byte(at) {
                b'\n' | b'\r' | b'#' => line = next_line(self.text, at),
                b'\t' => return Err(Doubt::Document),
                _ => {
                    (self.at, self.column) = (at, at - line);
                    return Ok(());
                }
            }
        }
        (self.at, self.column) = (self.text.len(), 0);
        Ok(())
    }

    /// Moves on from a line that may hold only a comment after `end`.
    #[inline(always)]
    pub fn finish_line(&mut self, end: usize) -> Quick<()> {
        let at = self.skip_spaces(end);
        match self.byte(at) {
            b'\n' => self.find_content(at + 1),
            b'\r' => self.find_content(next_line(self.text, at)),
            // kubectl wants no space between a closing quote and a comment.
            b'#' if at > end || matches!(self.byte(end - 1), b'"' | b'\'') => {
                self.find_content(next_line(self.text, at))
            }
            _ => Err(Doubt::Entry),
        }
    }
}
