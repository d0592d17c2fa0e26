//! Builds maps, lists and scalars.

use std::borrow::Cow;

use super::parser::{Attempt, Parser, Unsupported};
use crate::aliases::AliasBudget;
use crate::node::{Content, Entry, Flags, Node, Style};
use crate::text::{line_start, next_line};
use crate::{build, full, scalar};

/// Deeper documents are left to the full parser, which enforces the limit on nesting.
const DEEPEST: usize = 64;
/// YAML limits a key to 1,024 characters. One that comes near that is left to the full parser.
const LONGEST_KEY: usize = 1000;

/// A list's item has no key.
type KeyAndValue<'a> = (Option<Cow<'a, str>>, Node<'a>);

/// A plain or quoted scalar on one line.
enum Token<'a> {
    /// With the position of its colon.
    Key(Cow<'a, str>, usize),
    Value(Node<'a>),
}

impl<'a> Parser<'a> {
    /// The map or list that comes next. Its origin starts at `start`.
    pub(super) fn collection(&mut self, start: usize, depth: usize) -> Attempt<Node<'a>> {
        if depth > DEEPEST {
            return Err(Unsupported::Document);
        }
        let column = self.column;
        let node = if self.is_at_dash() { self.list(start, column, depth)? } else { self.map(start, column, depth)? };
        if self.is_deeper_than(column) { Err(Unsupported::Document) } else { Ok(build::inherit_links(node)) }
    }

    fn map(&mut self, start: usize, column: usize, depth: usize) -> Attempt<Node<'a>> {
        let first = self.open_entries.len();
        let mut end = start;
        while !self.is_at_end() && self.column == column {
            let entry_start = self.at;
            let mut entry = match self.entry(column, depth) {
                Err(Unsupported::Entry) => {
                    let (key, value) = self.ask_full_parser(entry_start, column, true)?;
                    Entry { key: key.ok_or(Unsupported::Document)?, value }
                }
                other => other?,
            };
            entry.value.origin.entry_start = entry_start as u32;
            end = entry.value.origin.end as usize;
            self.open_entries.push(entry);
        }
        Ok(build::map(self.open_entries.split_off(first), Vec::new(), Style::Block, start, end))
    }

    fn list(&mut self, start: usize, column: usize, depth: usize) -> Attempt<Node<'a>> {
        let first = self.open_items.len();
        let mut end = start;
        while !self.is_at_end() && self.column == column && self.is_at_dash() {
            let dash = self.at;
            let mut item = match self.value(dash + 1, column, false, depth) {
                Err(Unsupported::Entry) => self.ask_full_parser(dash, column, false)?.1,
                other => other?,
            };
            item.origin.entry_start = dash as u32;
            end = item.origin.end as usize;
            self.open_items.push(item);
        }
        Ok(build::parsed(Content::List(self.open_items.split_off(first).into()), Style::Block, start, end))
    }

    fn entry(&mut self, column: usize, depth: usize) -> Attempt<Entry<'a>> {
        let (key, colon) = self.key()?;
        Ok(Entry { key, value: self.value(colon + 1, column, true, depth)? })
    }

    /// The key that comes next, and the position of its colon.
    fn key(&self) -> Attempt<(Cow<'a, str>, usize)> {
        match self.token(self.at, self.at)? {
            Token::Key(key, colon) => Ok((key, colon)),
            Token::Value(_) => Err(Unsupported::Entry),
        }
    }

    /// The value that follows a colon or a dash at `column`.
    fn value(&mut self, start: usize, column: usize, after_key: bool, depth: usize) -> Attempt<Node<'a>> {
        let at = self.skip_spaces(start);
        let node = match (self.byte(at), self.byte(at + 1)) {
            (b'\n' | b'\r' | b'#', _) if self.enters_block(start, column, after_key)? => {
                return self.collection(start, depth + 1);
            }
            (b'\n' | b'\r' | b'#', _) => return Ok(build::parsed(Content::Null, Style::Plain, start, start)),
            (b'{', b'}') => build::parsed(Content::Map(Vec::new().into()), Style::Flow, start, at + 2),
            (b'[', b']') => build::parsed(Content::List(Vec::new().into()), Style::Flow, start, at + 2),
            (b'|', _) => self.literal(start, at, column)?,
            _ => match self.token(at, start)? {
                Token::Value(node) => node,
                Token::Key(..) if after_key => return Err(Unsupported::Entry),
                Token::Key(..) => {
                    (self.at, self.column) = (at, column + 1 + at - start);
                    return self.collection(start, depth + 1);
                }
            },
        };
        self.finish_line(node.origin.end as usize)?;
        if self.is_deeper_than(column) { Err(Unsupported::Entry) } else { Ok(node) }
    }

    /// Moves on from a line that ends at `start` with no value. Tells whether a map or list follows. If not, the value is null.
    fn enters_block(&mut self, start: usize, column: usize, after_key: bool) -> Attempt<bool> {
        self.finish_line(start)?;
        let is_unindented_list = after_key && !self.is_at_end() && self.column == column && self.is_at_dash();
        if !is_unindented_list && !self.is_deeper_than(column) {
            return Ok(false);
        } else if !self.is_at_dash() && self.byte(self.at) != b'?' {
            // Anything but a key here is a value on a line of its own, which is not supported.
            self.key()?;
        }
        Ok(true)
    }

    /// The token at `at`. If it is a value, its origin starts at `start`.
    fn token(&self, at: usize, start: usize) -> Attempt<Token<'a>> {
        let (written, style, end) = match self.byte(at) {
            quote @ (b'"' | b'\'') => {
                let length = memchr::memchr3(quote, b'\\', b'\n', &self.text.as_bytes()[at + 1..])
                    .filter(|length| self.byte(at + 1 + length) == quote);
                let closing = at + 1 + length.ok_or(Unsupported::Entry)?;
                let style = if quote == b'"' { Style::DoubleQuoted } else { Style::SingleQuoted };
                (&self.text[at + 1..closing], style, closing + 1)
            }
            b'-' if self.is_space_or_line_end(at + 1) || self.text[at..].starts_with("---") => {
                return Err(Unsupported::Entry);
            }
            b'.' if self.text[at..].starts_with("...") => return Err(Unsupported::Entry),
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%' | b'@'
            | b'`' | b'<' => return Err(Unsupported::Entry),
            _ => {
                let written = self.text[at..self.plain_end(at)?].trim_end_matches(' ');
                (written, Style::Plain, at + written.len())
            }
        };
        if self.byte(end) == b':' && self.is_space_or_line_end(end + 1) && end - at < LONGEST_KEY {
            let typed = if style == Style::Plain { scalar::read_non_string(written) } else { Ok(None) };
            let key = typed.and_then(|typed| typed.map_or(Ok(written.into()), scalar::key_text));
            return key.map(|key| Token::Key(key, end)).map_err(|_| Unsupported::Document);
        }
        match style {
            Style::Plain => build::plain(written.into(), start, end).map(Token::Value).map_err(|_| Unsupported::Entry),
            _ => Ok(Token::Value(build::parsed(Content::Text(written.into()), style, start, end))),
        }
    }

    /// Where the unquoted scalar at `at` meets a key's colon, a comment or the end of its line.
    fn plain_end(&self, mut at: usize) -> Attempt<usize> {
        loop {
            match self.byte(at) {
                b'\n' | b'\r' => return Ok(at),
                b':' if self.is_space_or_line_end(at + 1) => return Ok(at),
                b' ' if self.byte(at + 1) == b'#' => return Ok(at),
                b'\t' => return Err(Unsupported::Entry),
                _ => at += 1,
            }
        }
    }

    /// A block scalar that starts with `|` or `|-`. Lines that start with a tab or end in white space are not supported.
    fn literal(&self, start: usize, header: usize, column: usize) -> Attempt<Node<'a>> {
        let drops_last_newline = self.byte(header + 1) == b'-';
        let mut line = header + 2 + usize::from(drops_last_newline);
        let indent = self.skip_spaces(line) - line;
        if self.byte(line - 1) != b'\n' || indent <= column || self.byte(line + indent) <= b' ' {
            return Err(Unsupported::Entry);
        }
        let mut value = Cow::Borrowed("");
        let mut end = line;
        while line < self.text.len() {
            let content = self.skip_spaces(line);
            let next = next_line(self.text, line);
            if self.byte(line) == b'\n' {
                line = next;
                continue;
            } else if self.byte(content) <= b' ' || !self.text[..next].ends_with('\n') || self.byte(next - 2) <= b' ' {
                return Err(Unsupported::Entry);
            } else if content - line < indent {
                break;
            } else if value.is_empty() {
                value = self.text[line + indent..next].into();
            } else {
                value.to_mut().extend([&self.text[end + 1..line], &self.text[line + indent..next]]);
            }
            (end, line) = (next - 1, next);
        }
        match &mut value {
            Cow::Borrowed(line) if drops_last_newline => *line = line.trim_end_matches('\n'),
            Cow::Owned(lines) if drops_last_newline => _ = lines.pop(),
            _ => {}
        }
        Ok(build::parsed(Content::Text(value), Style::BlockScalar, start, end))
    }

    /// Has the full parser read the lines of one map entry or list item, and gives its key and value.
    fn ask_full_parser(&mut self, entry_start: usize, column: usize, is_in_map: bool) -> Attempt<KeyAndValue<'a>> {
        let mut end = next_line(self.text, entry_start);
        while end < self.text.len() {
            let at = self.skip_spaces(end);
            let continues_entry = is_in_map
                && at - end == column
                && matches!(self.byte(at), b'-' | b':')
                && self.is_space_or_line_end(at + 1);
            if at - end <= column && !continues_entry && !matches!(self.byte(at), b'\n' | b'\r' | b'#') {
                break;
            }
            end = next_line(self.text, at);
        }
        let start = line_start(self.text, entry_start);
        let mut node = full::parse_document(self.text, start..end, &mut AliasBudget::default())
            .map_err(|_| Unsupported::Document)?;
        let starts_with_marker = self.text[start..].starts_with(['%', '.']);
        if node.flags.contains(Flags::LINKED) || node.weight_and_depth().1 > DEEPEST || starts_with_marker {
            return Err(Unsupported::Document);
        }
        self.find_content(end)?;
        // The first line may also hold the dashes of the lists around the entry.
        while node.style == Style::Block && node.child_count() == 1 {
            match (node.content, is_in_map) {
                (Content::Map(only), true) if only[0].value.origin.entry_start as usize == entry_start => {
                    let Entry { key, value } = only.into_vec().remove(0);
                    return Ok((Some(key), value));
                }
                (Content::List(only), false) if only[0].origin.entry_start as usize == entry_start => {
                    return Ok((None, only.into_vec().remove(0)));
                }
                (Content::List(only), _) => node = only.into_vec().remove(0),
                _ => break,
            }
        }
        Err(Unsupported::Document)
    }
}
