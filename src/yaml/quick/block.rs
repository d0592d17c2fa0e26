//! Builds maps, lists and scalars.

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;

use super::lines::{self, LONGEST_KEY};
use super::parser::{DEEPEST, Doubt, Parser, Quick};
use crate::yaml::children::is_same;
use crate::yaml::node::{Content, Entry, Flags, Node, Style};
use crate::yaml::text::{line_start, next_line};
use crate::yaml::{build, events, memory, scalar};

/// What a plain or quoted token is followed by.
enum Token<'a> {
    /// A colon, at this position.
    Key(Cow<'a, str>, usize),
    Value(Node<'a>),
}

impl<'a> Parser<'a, '_> {
    pub(super) fn collection(&mut self, start: usize, depth: usize) -> Quick<Node<'a>> {
        let column = self.column;
        if depth > DEEPEST {
            return Err(Doubt::Document);
        } else if self.skims {
            return self.skim(depth).map(|end| self.skimmed(Content::Null, start, end));
        } else if self.is_at_dash() {
            let items =
                if depth == 1 && self.cuts_lists { self.items_at_top(column)? } else { self.items(column, depth)? };
            let end = items.last().map_or(start, |item| item.origin.end as usize);
            return Ok(build::inherit_links(build::parsed(Content::List(items.into()), Style::Block, start, end)));
        }
        let (first, mut is_linked) = (self.entries.len(), false);
        while !self.is_at_end() && self.column == column {
            let slot = self.at;
            let mut entry = match self.entry(column, depth) {
                Err(Doubt::Entry) => self
                    .unusual(slot, column, true)
                    .and_then(|(key, value)| Ok(Entry { key: key.ok_or(Doubt::Document)?, value }))?,
                other => other?,
            };
            entry.value.origin.slot = slot as u32;
            is_linked |= entry.value.flags.contains(Flags::LINKED);
            memory::admit_growth(&self.entries).map_err(|_| Doubt::Document)?;
            self.entries.push(entry);
        }
        if self.is_deeper_than(column) {
            return Err(Doubt::Document);
        }
        let end = self.entries.last().map_or(start, |entry| entry.value.origin.end as usize);
        let map = build::map(self.entries.split_off(first), Vec::new(), Style::Block, start, end);
        Ok(if is_linked { build::inherit_links(map) } else { map })
    }

    // Inlined, as are `token` and `build::plain`, so that a node is built in its place and not copied up call by call.
    #[inline(always)]
    pub(super) fn entry(&mut self, column: usize, depth: usize) -> Quick<Entry<'a>> {
        let (mut key, colon) = self.key()?;
        if let Some(lazy) = self.lazy.filter(|_| !self.skims && self.ends_line(colon + 1)) {
            match lazy.0.eager_keys.iter().find(|eager| is_same(eager, &key)) {
                // Steps look these keys up often. The constant is in the processor's cache then, and the file's text isn't.
                Some(&eager) => key = eager.into(),
                None => return Ok(Entry { key, value: self.unread_value(colon + 1, column, depth, lazy)? }),
            }
        }
        Ok(Entry { key, value: self.value(colon + 1, column, true, depth)? })
    }

    /// The key that comes next, and the position of its colon.
    #[inline(always)]
    fn key(&self) -> Quick<(Cow<'a, str>, usize)> {
        let word = lines::simple_key_end(self.text, self.at).map(|colon| (&self.text[self.at..colon], colon));
        match word.filter(|(word, _)| matches!(scalar::read_non_string(word), Ok(None))) {
            Some((word, colon)) => Ok((word.into(), colon)),
            None => match self.token(self.at, self.at)? {
                Token::Key(key, colon) => Ok((key, colon)),
                Token::Value(_) => Err(Doubt::Entry),
            },
        }
    }

    pub(super) fn items(&mut self, column: usize, depth: usize) -> Quick<Vec<Node<'a>>> {
        let first = self.items.len();
        while !self.is_at_end() && self.column == column && self.is_at_dash() {
            let slot = self.at;
            let mut item = match self.value(slot + 1, column, false, depth) {
                Err(Doubt::Entry) => self.unusual(slot, column, false)?.1,
                other => other?,
            };
            item.origin.slot = slot as u32;
            memory::admit_growth(&self.items).map_err(|_| Doubt::Document)?;
            self.items.push(item);
        }
        if self.is_deeper_than(column) { Err(Doubt::Document) } else { Ok(self.items.split_off(first)) }
    }

    /// The value that follows a colon or a dash at `column`.
    pub(super) fn value(&mut self, start: usize, column: usize, after_key: bool, depth: usize) -> Quick<Node<'a>> {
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
                Token::Key(..) if after_key => return Err(Doubt::Entry),
                Token::Key(..) => {
                    (self.at, self.column) = (at, column + 1 + at - start);
                    return self.collection(start, depth + 1);
                }
            },
        };
        self.finish_line(node.origin.end as usize)?;
        if self.is_deeper_than(column) { Err(Doubt::Entry) } else { Ok(node) }
    }

    /// Moves on from a line that ends at `start` with no value. Tells whether a map or list follows, or else nothing.
    pub(super) fn enters_block(&mut self, start: usize, column: usize, after_key: bool) -> Quick<bool> {
        self.finish_line(start)?;
        let is_unindented_list = after_key && !self.is_at_end() && self.column == column && self.is_at_dash();
        if !is_unindented_list && !self.is_deeper_than(column) {
            return Ok(false);
        } else if !self.is_at_dash() && self.byte(self.at) != b'?' {
            self.key()?;
        }
        Ok(true)
    }

    /// A scalar on one line. As a value, its origin starts at `start`.
    #[inline(always)]
    fn token(&self, at: usize, start: usize) -> Quick<Token<'a>> {
        let (written, style, end) = match self.byte(at) {
            quote @ (b'"' | b'\'') => {
                let length = memchr::memchr3(quote, b'\\', b'\n', &self.text.as_bytes()[at + 1..])
                    .filter(|length| self.byte(at + 1 + length) == quote);
                let closing = at + 1 + length.ok_or(Doubt::Entry)?;
                (
                    &self.text[at + 1..closing],
                    if quote == b'"' { Style::DoubleQuoted } else { Style::SingleQuoted },
                    closing + 1,
                )
            }
            b'-' if self.is_gap(at + 1) || self.text[at..].starts_with("---") => return Err(Doubt::Entry),
            b'.' if self.text[at..].starts_with("...") => return Err(Doubt::Entry),
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' | b'%' | b'@'
            | b'`' | b'<' => return Err(Doubt::Entry),
            _ => {
                let written = self.text[at..lines::plain_end(self.text, at).ok_or(Doubt::Entry)?].trim_end_matches(' ');
                (written, Style::Plain, at + written.len())
            }
        };
        if self.byte(end) == b':' && self.is_gap(end + 1) && end - at < LONGEST_KEY {
            let typed = if style == Style::Plain { scalar::read_non_string(written) } else { Ok(None) };
            let key = typed.and_then(|typed| typed.map_or(Ok(written.into()), scalar::key_text));
            return key.map(|key| Token::Key(key, end)).map_err(|_| Doubt::Document);
        }
        match style {
            Style::Plain => build::plain(written.into(), start, end).map(Token::Value).map_err(|_| Doubt::Entry),
            _ => Ok(Token::Value(build::parsed(Content::Text(written.into()), style, start, end))),
        }
    }

    /// `|` or `|-`, with no odd white space.
    fn literal(&self, start: usize, header: usize, column: usize) -> Quick<Node<'a>> {
        let strips = self.byte(header + 1) == b'-';
        let mut line = header + 2 + usize::from(strips);
        let indent = self.skip_spaces(line) - line;
        if self.byte(line - 1) != b'\n' || indent <= column || self.byte(line + indent) <= b' ' {
            return Err(Doubt::Entry);
        }
        let (mut value, mut end) = (Cow::Borrowed(""), line);
        while line < self.text.len() {
            let (content, next) = (self.skip_spaces(line), next_line(self.text, line));
            if self.byte(line) == b'\n' {
                line = next;
                continue;
            } else if self.byte(content) <= b' ' || !self.text[..next].ends_with('\n') || self.byte(next - 2) <= b' ' {
                return Err(Doubt::Entry);
            } else if content - line < indent {
                break;
            } else if value.is_empty() {
                value = self.text[line + indent..next].into();
            } else if !self.skims {
                // A skim drops the node, so it needs no value.
                value.to_mut().extend([&self.text[end + 1..line], &self.text[line + indent..next]]);
            }
            (end, line) = (next - 1, next);
        }
        match &mut value {
            Cow::Borrowed(line) if strips => *line = line.trim_end_matches('\n'),
            Cow::Owned(lines) if strips => _ = lines.pop(),
            _ => {}
        }
        Ok(build::parsed(Content::Text(value), Style::BlockScalar, start, end))
    }

    /// Has `events` parse the lines of the one entry or item at `slot`.
    pub(super) fn unusual(
        &mut self,
        slot: usize,
        column: usize,
        is_entry: bool,
    ) -> Quick<(Option<Cow<'a, str>>, Node<'a>)> {
        let mut end = next_line(self.text, slot);
        while end < self.text.len() {
            let at = self.skip_spaces(end);
            let continues_entry =
                is_entry && at - end == column && matches!(self.byte(at), b'-' | b':') && self.is_gap(at + 1);
            if at - end <= column && !continues_entry && !matches!(self.byte(at), b'\n' | b'\r' | b'#') {
                break;
            }
            end = next_line(self.text, at);
        }
        let start = line_start(self.text, slot);
        let mut node =
            events::parse_document(self.text, start..end, &AtomicUsize::new(0)).map_err(|_| Doubt::Document)?;
        if node.flags.contains(Flags::LINKED)
            || node.weight_and_depth().1 > DEEPEST
            || self.text[start..].starts_with(['%', '.'])
        {
            return Err(Doubt::Document);
        }
        self.find_content(end)?;
        // The first line may also hold the dashes of the lists around the entry.
        while node.style == Style::Block && node.child_count() == 1 {
            match (node.content, is_entry) {
                (Content::Map(only), true) if only[0].value.origin.slot as usize == slot => {
                    let Entry { key, value } = only.into_vec().remove(0);
                    return Ok((Some(key), value));
                }
                (Content::List(only), false) if only[0].origin.slot as usize == slot => {
                    return Ok((None, only.into_vec().remove(0)));
                }
                (Content::List(only), _) => node = only.into_vec().remove(0),
                _ => break,
            }
        }
        Err(Doubt::Document)
    }
}
