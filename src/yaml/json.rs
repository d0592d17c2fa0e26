//! Parses JSON into the same tree. YAML parsers refuse some JSON, and are several times slower on it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::error::SyntaxError;
use super::laziness::Laziness;
use super::node::{Content, Entry, Flags, MAX_DEPTH, Node, Style, Value};
use super::scan::{skip_spaces, string_stop};
use super::text::{is_blank, is_space, line_start};
use super::unread::{Reread, Unread};
use super::{build, memory, scalar};

type Parsed<T> = Result<T, SyntaxError>;

/// The items of a large List are parsed on all cores, in pieces of about this size.
const PIECE_BYTES: usize = 1 << 20;

/// Parses text that is one JSON value.
pub fn parse_json_value(text: &str) -> Parsed<Value> {
    parse_json_node(text).map(|node| node.to_value())
}

/// The same, with its strings borrowed from `text`.
pub fn parse_json_node(text: &str) -> Parsed<Node<'_>> {
    let mut parser = JsonParser::new(text);
    let value = parser.value(0)?;
    if parser.at_end() { Ok(value) } else { Err(parser.error("more text follows the value")) }
}

/// Builds the children of what this parser left unread.
pub struct JsonText(pub Laziness);

impl Reread<Value> for JsonText {
    fn file_text(&self) -> &str {
        &self.0.text
    }

    fn read(self: Arc<Self>, unread: &Unread<Value>) -> Option<Value> {
        let (text, at) = (&self.0.text[..unread.text.end as usize], unread.text.start as usize);
        let mut parser = JsonParser {
            at,
            lazy: (!unread.is_built_whole()).then(|| Arc::clone(&self)),
            next_marker: usize::MAX,
            ..JsonParser::new(text)
        };
        parser.value(0).ok().map(Node::into_owned)
    }
}

pub struct JsonParser<'a> {
    text: &'a str,
    pub at: usize,
    /// The entries of all open maps, so that each map can be allocated once, at its size.
    open_entries: Vec<Entry<'a>>,
    open_items: Vec<Node<'a>>,
    has_duplicates: bool,
    pub lazy: Option<Arc<JsonText>>,
    /// Where the marker stands next, as far as this is known.
    next_marker: usize,
    /// Only one list is cut into pieces. Those are sought to the end of the text, which for each list would be quadratic.
    has_cut_list: bool,
    /// The latest string that had escapes, without them.
    unescaped: String,
}

impl<'a> JsonParser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            open_entries: Vec::new(),
            open_items: Vec::new(),
            has_duplicates: false,
            lazy: None,
            next_marker: 0,
            has_cut_list: false,
            unescaped: String::new(),
        }
    }

    /// Skips white space, and tells whether the text is used up.
    pub fn at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while let Some(&byte) = bytes.get(self.at) {
            if !is_space(byte) {
                return Some(byte);
            }
            self.at = skip_spaces(self.text, self.at + 1);
        }
        None
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError::new(self.at, if self.at < self.text.len() { cause } else { "the JSON ends too early" })
    }

    pub fn value(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let first = self.peek();
        let start = self.at;
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::too_deep(start));
        }
        let node = match first {
            Some(b'{') => self.map(depth)?,
            Some(b'[') => self.list(depth)?,
            Some(b'"') => return Ok(build::parsed(Content::Text(self.string()?), Style::DoubleQuoted, start, self.at)),
            _ => {
                let mut node = build::parsed(self.word()?, Style::Plain, start, self.at);
                let written = &self.text[start..self.at];
                if !matches!(node.content, Content::Int(_)) || written.contains(['.', 'e', 'E']) {
                    node.respell(node.scalar_text().is_some_and(|text| text != written).then_some(written));
                }
                return Ok(node);
            }
        };
        self.has_duplicates |= node.flags.contains(Flags::LINKED);
        Ok(if self.has_duplicates { build::inherit_links(node) } else { node })
    }

    /// Consumes what follows an entry, and tells whether another one comes.
    fn continues(&mut self, closing: u8) -> Parsed<bool> {
        if self.eat(b',') {
            Ok(true)
        } else if self.eat(closing) {
            Ok(false)
        } else {
            Err(self.error(&format!("expected `,` or `{}`", char::from(closing))))
        }
    }

    fn map(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let (start, first) = (self.at, self.open_entries.len());
        self.at += 1;
        let mut more = !self.eat(b'}');
        while more {
            if self.peek() != Some(b'"') {
                return Err(self.error("expected a key in double quotes"));
            }
            let slot = self.at as u32;
            let key = self.string()?;
            if !self.eat(b':') {
                return Err(self.error("expected `:`"));
            }
            let mut value = self.unread(&key, depth + 1).map_or_else(|| self.value(depth + 1), Ok)?;
            value.origin.slot = slot;
            memory::admit_growth(&self.open_entries).map_err(|cause| SyntaxError::exhausted(self.at, &cause))?;
            self.open_entries.push(Entry { key, value });
            more = self.continues(b'}')?;
        }
        Ok(build::map(self.open_entries.split_off(first), Vec::new(), Style::Flow, start, self.at))
    }

    /// The map or list that comes next, if it can be left unbuilt. If not, nothing is consumed.
    fn unread(&mut self, key: &str, depth: usize) -> Option<Node<'a>> {
        self.lazy.as_ref()?;
        let is_map = self.peek().filter(|byte| matches!(byte, b'{' | b'['))? == b'{';
        let (start, lazy) = (self.at, self.lazy.as_ref().filter(|lazy| !lazy.0.eager_keys.contains(&key))?);
        if self.next_marker < start {
            self.next_marker = lazy.0.next_marker(self.text, start);
        }
        let (file, marker) = (Arc::clone(lazy), lazy.0.marker);
        if self.skim(depth, marker) != Some(true) {
            self.at = start;
            return None;
        }
        let unread = Unread { file, text: start as u32..self.at as u32, column: 0, is_map, built: OnceLock::new() };
        Some(build::parsed(Content::Unread(Box::new(unread)), Style::Flow, start, self.at))
    }

    /// Passes over a value, and tells whether it has children. None if it has a fault or the marker.
    fn skim(&mut self, depth: usize, marker: &str) -> Option<bool> {
        let closing = match self.peek().filter(|_| depth < MAX_DEPTH)? {
            b'{' => b'}',
            b'[' => b']',
            b'"' => {
                // An escape can hide the marker from a search of the text.
                let is_marked = self.scan_string().ok()?.is_none() && self.unescaped.contains(marker);
                return (!is_marked && self.at < self.next_marker).then_some(false);
            }
            _ => return self.word().ok().map(|_| false),
        };
        self.at += 1;
        if self.eat(closing) {
            return Some(false);
        }
        loop {
            if closing == b'}' {
                (self.peek() == Some(b'"') && self.scan_string().is_ok() && self.eat(b':')).then_some(())?;
            }
            self.skim(depth + 1, marker)?;
            if !self.continues(closing).ok()? {
                return Some(true);
            }
        }
    }

    fn list(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let (start, first) = (self.at, self.open_items.len());
        self.at += 1;
        let mut more = !self.eat(b']');
        if more && depth == 1 && self.text.len() - self.at > 2 * PIECE_BYTES && !self.has_cut_list {
            self.has_cut_list = true;
            more = self.items_in_pieces();
        }
        while more {
            let item = self.value(depth + 1)?;
            memory::admit_growth(&self.open_items).map_err(|cause| SyntaxError::exhausted(self.at, &cause))?;
            self.open_items.push(item);
            more = self.continues(b']')?;
        }
        Ok(build::parsed(Content::List(self.open_items.split_off(first).into()), Style::Flow, start, self.at))
    }

    /// Parses as many of a list's items as lie in sound pieces, and tells whether more follow.
    ///
    /// A piece ends where a line is indented as the first item is. Any fault is left for `list` to find again.
    fn items_in_pieces(&mut self) -> bool {
        let (text, indentation) = (self.text, &self.text[line_start(self.text, self.at)..self.at]);
        let item_start = format!("\n{indentation}{{");
        let next_cut = |cut: &usize| {
            let from = cut + PIECE_BYTES;
            let found = memchr::memmem::find(text.as_bytes().get(from..)?, item_start.as_bytes())?;
            Some(from + found + item_start.len() - 1)
        };
        let starts: Vec<usize> = std::iter::successors(is_blank(indentation).then_some(self.at), next_cut).collect();
        let piece = |(number, &at): (usize, &usize)| {
            memory::admit(4 * PIECE_BYTES).ok()?;
            let lazy = self.lazy.as_ref().map(|lazy| Arc::new(JsonText(lazy.0.clone())));
            let mut parser =
                Self { at, lazy, ..Self::new(&text[..starts.get(number + 1).map_or(text.len(), |end| *end)]) };
            loop {
                let item = parser.value(2).ok()?;
                memory::admit_growth(&parser.open_items).ok()?;
                parser.open_items.push(item);
                let more = parser.continues(b']').ok()?;
                if !more || parser.at_end() {
                    return Some((parser, more));
                }
            }
        };
        // A thread takes one piece at a time, so that all finish together.
        let pieces: Vec<_> = starts.par_iter().with_max_len(1).enumerate().map(piece).collect();
        for (mut parser, more) in pieces.into_iter().map_while(|piece| piece) {
            self.open_items.append(&mut parser.open_items);
            (self.at, self.has_duplicates) = (parser.at, self.has_duplicates || parser.has_duplicates);
            if !more {
                return false;
            }
        }
        true
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        Ok(self.scan_string()?.map_or_else(|| self.unescaped.clone().into(), Cow::Borrowed))
    }

    /// Passes over a string, and gives its text. One that has escapes is put into `unescaped` instead.
    fn scan_string(&mut self) -> Parsed<Option<&'a str>> {
        let (bytes, first) = (self.text.as_bytes(), self.at + 1);
        let mut from = first;
        loop {
            let end = string_stop(self.text, from);
            if from == first && bytes.get(end) == Some(&b'"') {
                self.at = end + 1;
                return Ok(Some(&self.text[from..end]));
            } else if from == first {
                self.unescaped.clear();
            }
            self.unescaped.push_str(&self.text[from..end]);
            match bytes[end..] {
                [b'"', ..] => {
                    self.at = end + 1;
                    return Ok(None);
                }
                [b'\\', b'"', ..] => self.unescaped.push('"'),
                [b'\\', b'n', ..] => self.unescaped.push('\n'),
                _ => return self.scan_rarer_escapes(end).map(|()| None),
            }
            from = end + 2;
        }
    }

    /// The string doesn't close before `end`.
    fn scan_rarer_escapes(&mut self, mut end: usize) -> Parsed<()> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        loop {
            let Some(found) = bytes.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) else {
                return Err(self.error("this string is never closed"));
            };
            end += found;
            if bytes[end] == b'"' {
                break;
            }
            end += 2;
        }
        let value = serde_json::from_str(&self.text[start..=end]);
        self.unescaped = value.map_err(|error| {
            // A string that runs into the next line is better shown where it starts.
            let offset = if error.line() == 1 { error.column().saturating_sub(1) } else { 0 };
            let at = self.text.floor_char_boundary(start + offset);
            SyntaxError::new(at, "this string has a bad escape or a control character")
        })?;
        self.at = end + 1;
        Ok(())
    }

    fn word(&mut self) -> Parsed<Content<'a>> {
        let rest = &self.text[self.at..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let content = match &rest[..length] {
            "true" => Content::Bool(true),
            "false" => Content::Bool(false),
            "null" => Content::Null,
            word => {
                let number: serde_json::Number = word.parse().map_err(|_| self.error("expected a JSON value"))?;
                number.as_i64().map_or_else(|| scalar::float(number.as_f64().unwrap_or_default()), Content::Int)
            }
        };
        self.at += length;
        Ok(content)
    }
}
