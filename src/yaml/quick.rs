//! A short cut through plain block YAML, which is nearly all that people and kubectl write.
//!
//! It builds the tree that `events` would, several times faster. It judges nothing: an unusual entry goes to
//! `events` by itself, and on any doubt the whole document does. A property test holds the two together.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::laziness::Laziness;
use super::lines::{self, LONGEST_KEY};
use super::node::{Content, Entry, Flags, Node, Reread, Style, Unread, Value};
use super::scan::skip_spaces;
use super::text::{line_start, next_line};
use super::{build, events, memory, scalar};

/// Deeper documents are left to `events`, which enforces the limit.
const DEEPEST: usize = 64;
/// A top-level list is parsed on all cores, in pieces of about this size.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Debug)]
enum Doubt {
    /// About the entry under way.
    Entry,
    Document,
    /// What was to be left unread holds the marker.
    Marked,
}

/// Builds the children of what this parser left unread.
struct BlockText(Laziness);

impl Reread for BlockText {
    fn file_text(&self) -> &str {
        &self.0.text
    }

    #[expect(clippy::expect_used, reason = "any value in its place would be a wrong one")]
    fn read(self: Arc<Self>, unread: &Unread) -> Value {
        let (at, text) = (unread.text.start as usize, &self.0.text[..unread.text.end as usize]);
        let mut parser = Parser {
            at,
            column: unread.column.into(),
            lazy: (!unread.is_built_whole()).then_some(&self),
            next_marker: usize::MAX,
            ..Parser::new(text)
        };
        memory::admitting_all(|| parser.collection(at, 1))
            .expect("this parser has checked the text before")
            .into_owned()
    }
}

type Quick<T> = Result<T, Doubt>;

/// One for a whole file.
pub struct Lazy(Arc<BlockText>);

impl Lazy {
    pub fn new(laziness: &Laziness) -> Self {
        Self(Arc::new(BlockText(laziness.clone())))
    }
}

pub fn parse_document<'a>(text: &'a str, range: Range<usize>, laziness: Option<&Lazy>) -> Option<Node<'a>> {
    let text = &text[..range.end];
    if lines::has_odd_character(&text[range.start..]) {
        return None;
    }
    let mut parser = Parser { lazy: laziness.map(|lazy| &lazy.0), cuts_lists: true, ..Parser::new(text) };
    match text[range.start..].starts_with("---") {
        true => parser.finish_line(range.start + 3).ok()?,
        false => parser.find_content(range.start).ok()?,
    }
    let root = (!parser.is_at_end()).then(|| parser.collection(parser.at, 0).ok())??;
    parser.is_at_end().then_some(root)
}

struct Parser<'a, 'l> {
    text: &'a str,
    /// The next content, and its column.
    at: usize,
    column: usize,
    /// The children of all open collections, so that each can be allocated once, at its size.
    entries: Vec<Entry<'a>>,
    items: Vec<Node<'a>>,
    lazy: Option<&'l Arc<BlockText>>,
    /// Where the marker stands next, as far as this is known.
    next_marker: usize,
    /// The text is only checked, and the nodes are dropped.
    skims: bool,
    /// A long list at the top is parsed in pieces.
    cuts_lists: bool,
    /// That of the latest scalar that was skimmed.
    last_style: Style,
}

/// What a plain or quoted token is followed by.
enum Token<'a> {
    /// A colon, at this position.
    Key(Cow<'a, str>, usize),
    Value(Node<'a>),
}

impl<'a> Parser<'a, '_> {
    fn new(text: &'a str) -> Self {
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

    fn byte(&self, at: usize) -> u8 {
        lines::byte_at(self.text, at)
    }

    fn is_gap(&self, at: usize) -> bool {
        lines::is_gap(self.text, at)
    }

    fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    fn is_at_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_gap(self.at + 1)
    }

    fn is_deeper_than(&self, column: usize) -> bool {
        !self.is_at_end() && self.column > column
    }

    #[inline(always)]
    fn skip_spaces(&self, at: usize) -> usize {
        skip_spaces(self.text, at)
    }

    /// Moves to the first content at or after the line that starts at `line`.
    #[inline(always)]
    fn find_content(&mut self, mut line: usize) -> Quick<()> {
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
    fn finish_line(&mut self, end: usize) -> Quick<()> {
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

    fn collection(&mut self, start: usize, depth: usize) -> Quick<Node<'a>> {
        if depth > DEEPEST {
            return Err(Doubt::Document);
        }
        let column = self.column;
        if self.skims {
            return self.skim(depth).map(|end| build::parsed(Content::Null, Style::Block, start, end));
        } else if self.is_at_dash() {
            let items = if self.cuts_lists && depth == 1 && self.text.len() - self.at > 2 * PIECE_BYTES {
                self.items_in_pieces(column)?
            } else {
                self.items(column, depth)?
            };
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
        let map = build::map(self.entries.drain(first..).collect(), Vec::new(), Style::Block, start, end);
        Ok(if is_linked { build::inherit_links(map) } else { map })
    }

    fn entry(&mut self, column: usize, depth: usize) -> Quick<Entry<'a>> {
        let Token::Key(key, colon) = self.token(self.at, self.at)? else { return Err(Doubt::Entry) };
        let value = match self.lazy.filter(|lazy| !self.skims && !lazy.0.eager_keys.contains(&&*key)) {
            Some(lazy) => self.lazy_value(colon + 1, column, depth, lazy)?,
            None => self.value(colon + 1, column, true, depth)?,
        };
        Ok(Entry { key, value })
    }

    /// The value after a key. A map or list on the lines below is only checked.
    fn lazy_value(&mut self, start: usize, column: usize, depth: usize, lazy: &Arc<BlockText>) -> Quick<Node<'a>> {
        if !matches!(self.byte(self.skip_spaces(start)), b'\n' | b'\r' | b'#') {
            return self.value(start, column, true, depth);
        }
        if self.next_marker < start {
            self.next_marker = lazy.0.next_marker(self.text, start);
        }
        self.finish_line(start)?;
        let (first, is_map, own_column) = (self.at, !self.is_at_dash(), u16::try_from(self.column));
        self.skims = true;
        let skimmed = self.value(start, column, true, depth);
        self.skims = false;
        match (skimmed, own_column) {
            (Ok(node), _) if node.style != Style::Block => Ok(node),
            (Ok(node), Ok(column)) => {
                let end = if self.is_at_end() { self.at } else { self.at - self.column };
                let (file, text) = (Arc::clone(lazy), first as u32..end as u32);
                let unread = Unread { file, text, column, is_map, last_style: self.last_style, built: OnceLock::new() };
                Ok(Node { content: Content::Unread(Box::new(unread)), ..node })
            }
            (Ok(_) | Err(Doubt::Marked), _) => self.value(start, column, true, depth),
            (Err(doubt), _) => Err(doubt),
        }
    }

    /// Goes through a collection as `collection` does, and gives only its end.
    fn skim(&mut self, depth: usize) -> Quick<usize> {
        let (column, is_list, mut end) = (self.column, self.is_at_dash(), self.at);
        while !self.is_at_end() && self.column == column && (!is_list || self.is_at_dash()) {
            let slot = self.at;
            let simple =
                if is_list { self.skim_simple_item(column, depth) } else { self.skim_simple_entry(column, depth) };
            end = match simple? {
                Some(end) => end,
                None => {
                    (self.at, self.column) = (slot, column);
                    self.skim_child(column, is_list, depth)?
                }
            };
            if end > self.next_marker {
                return Err(Doubt::Marked);
            }
        }
        if self.is_deeper_than(column) { Err(Doubt::Document) } else { Ok(end) }
    }

    /// Nearly all lines of an export are `key: word`, `key: {}`, or a key above more of those. None for any other.
    fn skim_simple_entry(&mut self, column: usize, depth: usize) -> Quick<Option<usize>> {
        let Some(colon) = lines::simple_key_end(self.text, self.at) else { return Ok(None) };
        if self.byte(colon + 1) != b'\n' || depth >= DEEPEST {
            return self.skim_simple_value(colon, column);
        }
        self.find_content(colon + 2)?;
        let has_list = !self.is_at_end() && self.column >= column && self.is_at_dash();
        let has_map = || self.is_deeper_than(column) && lines::simple_key_end(self.text, self.at).is_some();
        (has_list || has_map()).then(|| self.skim(depth + 1)).transpose()
    }

    /// `mark` is the colon or dash before the value.
    #[inline(always)]
    fn skim_simple_value(&mut self, mark: usize, column: usize) -> Quick<Option<usize>> {
        let Some((end, style)) = lines::simple_value_end(self.text, mark) else { return Ok(None) };
        self.find_content(end + 1)?;
        self.last_style = style;
        Ok((!self.is_deeper_than(column)).then_some(end))
    }

    /// Most items are a word, or a map that starts beside the dash. None for any other.
    fn skim_simple_item(&mut self, column: usize, depth: usize) -> Quick<Option<usize>> {
        let first = self.at + "- ".len();
        if self.byte(first - 1) != b' ' || depth >= DEEPEST || lines::simple_key_end(self.text, first).is_none() {
            return self.skim_simple_value(self.at, column);
        }
        (self.at, self.column) = (first, column + "- ".len());
        self.skim(depth + 1).map(Some)
    }

    fn skim_child(&mut self, column: usize, is_item: bool, depth: usize) -> Quick<usize> {
        let slot = self.at;
        let child = if is_item {
            self.value(slot + 1, column, false, depth)
        } else {
            self.entry(column, depth).map(|entry| entry.value)
        };
        let child = match child {
            Err(Doubt::Entry) => {
                let child = self.unusual(slot, column, !is_item)?.1;
                // An escape can hide the marker from a search of the text.
                let is_marked =
                    |node: &Node| node.as_str().zip(self.lazy).is_some_and(|(text, lazy)| text.contains(lazy.0.marker));
                self.last_style = child.last_style();
                child.find_all(&is_marked).is_empty().then_some(child).ok_or(Doubt::Marked)?
            }
            other => other.inspect(|child| {
                self.last_style = if child.style == Style::Block { self.last_style } else { child.style }
            })?,
        };
        Ok(child.origin.end as usize)
    }

    fn items(&mut self, column: usize, depth: usize) -> Quick<Vec<Node<'a>>> {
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
        if self.is_deeper_than(column) { Err(Doubt::Document) } else { Ok(self.items.drain(first..).collect()) }
    }

    /// A cut that falls inside a quoted scalar leaves it unclosed, which is a doubt like any other.
    fn items_in_pieces(&mut self, column: usize) -> Quick<Vec<Node<'a>>> {
        let (text, item_start) = (self.text, format!("\n{}- ", " ".repeat(column)));
        let next_cut = |cut: &usize| {
            let from = cut + PIECE_BYTES;
            memchr::memmem::find(text.as_bytes().get(from..)?, item_start.as_bytes())
                .map(|found| from + found + 1 + column)
        };
        let starts: Vec<usize> = std::iter::successors(Some(self.at), next_cut).collect();
        let piece = |(number, &at): (usize, &usize)| {
            let end = starts.get(number + 1).map_or(text.len(), |next| next - column);
            memory::admit(4 * PIECE_BYTES).map_err(|_| Doubt::Document)?;
            // Each piece gets its own `Arc`, so that the threads don't contend for one reference count.
            let lazy = self.lazy.map(|lazy| Arc::new(BlockText(lazy.0.clone())));
            let mut parser = Parser { at, column, lazy: lazy.as_ref(), ..Parser::new(&text[..end]) };
            parser.items(column, 1).map(|items| (items, parser.at, parser.column, parser.is_at_end()))
        };
        let pieces: Vec<Quick<_>> = starts.par_iter().enumerate().map(piece).collect();
        let mut all = Vec::new();
        for (number, piece) in pieces.into_iter().enumerate() {
            let (mut items, at, column, is_at_end) = piece?;
            all.append(&mut items);
            (self.at, self.column) = (at, column);
            // The later pieces are of another list, and each such list would cost them all again.
            if !is_at_end {
                return if starts.len() - number > 2 { Err(Doubt::Document) } else { Ok(all) };
            }
        }
        Ok(all)
    }

    /// The value that follows a colon or a dash at `column`.
    fn value(&mut self, start: usize, column: usize, after_key: bool, depth: usize) -> Quick<Node<'a>> {
        let at = self.skip_spaces(start);
        let node = match (self.byte(at), self.byte(at + 1)) {
            (b'\n' | b'\r' | b'#', _) => {
                self.finish_line(start)?;
                let is_unindented_list = after_key && !self.is_at_end() && self.column == column && self.is_at_dash();
                if !is_unindented_list && !self.is_deeper_than(column) {
                    return Ok(build::parsed(Content::Null, Style::Plain, start, start));
                }
                let is_collection = self.is_at_dash()
                    || self.byte(self.at) == b'?'
                    || matches!(self.token(self.at, start)?, Token::Key(..));
                return if is_collection { self.collection(start, depth + 1) } else { Err(Doubt::Entry) };
            }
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

    /// A scalar on one line. As a value, its origin starts at `start`.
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
            } else {
                value.to_mut().extend([&self.text[end + 1..line], &self.text[line + indent..next]]);
            }
            (end, line) = (next - 1, next);
        }
        if strips {
            value.to_mut().pop();
        }
        Ok(build::parsed(Content::Text(value), Style::BlockScalar, start, end))
    }

    /// Has `events` parse the lines of the one entry or item at `slot`.
    fn unusual(&mut self, slot: usize, column: usize, is_entry: bool) -> Quick<(Option<Cow<'a, str>>, Node<'a>)> {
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
