//! The parser's state, and its moves from one line to the next.

use crate::node::{Entry, Node};
use crate::text::next_line;

/// What the quick parser has to leave to the full one.
pub enum Unsupported {
    /// The map entry or list item that is being read.
    Entry,
    Document,
}

pub type Attempt<T> = Result<T, Unsupported>;

pub struct Parser<'a> {
    pub text: &'a str,
    /// Where the next content starts.
    pub at: usize,
    /// The column of `at`.
    pub column: usize,
    /// The entries of all unfinished maps. A finished map takes its own from the end, and so has no spare capacity.
    pub open_entries: Vec<Entry<'a>>,
    /// The same for lists.
    pub open_items: Vec<Node<'a>>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, column: 0, open_entries: Vec::new(), open_items: Vec::new() }
    }

    /// The end of the text reads as a line feed.
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    pub fn is_space_or_line_end(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n' | b'\r')
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn is_at_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_space_or_line_end(self.at + 1)
    }

    pub fn is_deeper_than(&self, column: usize) -> bool {
        !self.is_at_end() && self.column > column
    }

    pub fn skip_spaces(&self, mut at: usize) -> usize {
        while self.byte(at) == b' ' {
            at += 1;
        }
        at
    }

    /// Moves to the first content at or after the line that starts at `line`.
    pub fn find_content(&mut self, mut line: usize) -> Attempt<()> {
        while line < self.text.len() {
            let at = self.skip_spaces(line);
            match self.byte(at) {
                b'\n' | b'\r' | b'#' => line = next_line(self.text, at),
                b'\t' => return Err(Unsupported::Document),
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
    pub fn finish_line(&mut self, end: usize) -> Attempt<()> {
        let at = self.skip_spaces(end);
        match self.byte(at) {
            b'\n' => self.find_content(at + 1),
            b'\r' => self.find_content(next_line(self.text, at)),
            // A comment needs a space before it, except that kubectl also reads one right after a closing quote.
            b'#' if at > end || matches!(self.byte(end - 1), b'"' | b'\'') => {
                self.find_content(next_line(self.text, at))
            }
            _ => Err(Unsupported::Entry),
        }
    }
}
