//! Parses JSON into the same tree. YAML parsers refuse some JSON, and are several times slower on it.

use std::borrow::Cow;

use super::error::SyntaxError;
use super::node::{Content, Entry, Flags, MAX_DEPTH, Node, Style, Value};
use super::text::is_space;
use super::{build, scalar};

type Parsed<T> = Result<T, SyntaxError>;

/// Parses text that is one JSON value.
pub fn parse_json_value(text: &str) -> Parsed<Value> {
    let mut parser = JsonParser::new(text);
    let value = parser.value(0)?;
    if parser.at_end() { Ok(value.to_value()) } else { Err(parser.error("more text follows the value")) }
}

pub struct JsonParser<'a> {
    text: &'a str,
    pub at: usize,
    /// The entries of all open maps, so that each map can be allocated once, at its size.
    open_entries: Vec<Entry<'a>>,
    open_items: Vec<Node<'a>>,
    has_duplicates: bool,
}

impl<'a> JsonParser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, open_entries: Vec::new(), open_items: Vec::new(), has_duplicates: false }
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
            self.at += if bytes.get(self.at..self.at + 4) == Some(b"    ") { 4 } else { 1 };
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
            let mut value = self.value(depth + 1)?;
            value.origin.slot = slot;
            self.open_entries.push(Entry { key, value });
            more = self.continues(b'}')?;
        }
        Ok(build::map(self.open_entries.drain(first..).collect(), Vec::new(), Style::Flow, start, self.at))
    }

    fn list(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let (start, first) = (self.at, self.open_items.len());
        self.at += 1;
        let mut more = !self.eat(b']');
        while more {
            let item = self.value(depth + 1)?;
            self.open_items.push(item);
            more = self.continues(b']')?;
        }
        Ok(build::parsed(Content::List(self.open_items.drain(first..).collect()), Style::Flow, start, self.at))
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut end, mut escaped) = (start + 1, false);
        loop {
            let Some(found) = bytes.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) else {
                return Err(self.error("this string is never closed"));
            };
            end += found;
            if bytes[end] == b'"' {
                break;
            }
            escaped = true;
            end += 2;
        }
        let inner = &self.text[start + 1..end];
        let value = if escaped || inner.bytes().fold(false, |control, byte| control | (byte < b' ')) {
            let decoded = serde_json::from_str(&self.text[start..=end]);
            Cow::Owned(decoded.map_err(|_| self.error("this string has a bad escape or a control character"))?)
        } else {
            Cow::Borrowed(inner)
        };
        self.at = end + 1;
        Ok(value)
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
