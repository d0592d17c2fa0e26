//! Parses JSON into the same tree. YAML parsers refuse some JSON, and are several times slower on it.

use std::borrow::Cow;

use crate::error::SyntaxError;
use crate::node::{Content, Entry, MAX_DEPTH, Node, Style, Value};
use crate::text::is_space;
use crate::{build, scalar};

type Parsed<T> = Result<T, SyntaxError>;

/// Parses text that is one JSON value.
pub fn parse_json_value(text: &str) -> Parsed<Value> {
    parse_json_node(text).map(|node| node.to_value())
}

/// As [`parse_json_value`], with the strings borrowed from `text`.
pub fn parse_json_node(text: &str) -> Parsed<Node<'_>> {
    let mut parser = JsonParser::new(text);
    let value = parser.value(0)?;
    if parser.at_end() { Ok(value) } else { Err(parser.error("more text follows the value")) }
}

pub struct JsonParser<'a> {
    text: &'a str,
    pub at: usize,
    /// The entries of all unfinished maps. A finished map takes its own from the end, and so has no spare capacity.
    open_entries: Vec<Entry<'a>>,
    /// The same for lists.
    open_items: Vec<Node<'a>>,
}

impl<'a> JsonParser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, open_entries: Vec::new(), open_items: Vec::new() }
    }

    /// Skips white space, and tells whether the text is used up.
    pub fn at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        self.at += bytes[self.at..].iter().take_while(|byte| is_space(**byte)).count();
        bytes.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError::new(self.at, if self.at < self.text.len() { cause } else { "the JSON ends too early" })
    }

    pub fn value(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let first = self.peek();
        let start = self.at;
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::too_deep(start));
        }
        match first {
            Some(b'{') => self.map(depth).map(build::inherit_links),
            Some(b'[') => self.list(depth).map(build::inherit_links),
            Some(b'"') => Ok(build::parsed(Content::Text(self.string()?), Style::DoubleQuoted, start, self.at)),
            _ => {
                let mut node = build::parsed(self.word()?, Style::Plain, start, self.at);
                let written = &self.text[start..self.at];
                let is_integer =
                    matches!(node.content, Content::Int(_)) && !written.contains(['.', 'e', 'E']) && written != "-0";
                if !is_integer && node.scalar_text().is_some_and(|text| text != written) {
                    node.respell(Some(written));
                }
                Ok(node)
            }
        }
    }

    /// Consumes what follows an entry, and tells whether another one comes.
    fn continues(&mut self, closing: u8) -> Parsed<bool> {
        let has_comma = self.eat(b',');
        if !has_comma && !self.eat(closing) {
            return Err(self.error(&format!("expected `,` or `{}`", char::from(closing))));
        }
        Ok(has_comma)
    }

    fn map(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let start = self.at;
        let first = self.open_entries.len();
        self.at += 1;
        let mut more = !self.eat(b'}');
        while more {
            if self.peek() != Some(b'"') {
                return Err(self.error("expected a key in double quotes"));
            }
            let entry_start = self.at as u32;
            let key = self.string()?;
            if !self.eat(b':') {
                return Err(self.error("expected `:`"));
            }
            let mut value = self.value(depth + 1)?;
            value.origin.entry_start = entry_start;
            self.open_entries.push(Entry { key, value });
            more = self.continues(b'}')?;
        }
        Ok(build::map(self.open_entries.split_off(first), Vec::new(), Style::Flow, start, self.at))
    }

    fn list(&mut self, depth: usize) -> Parsed<Node<'a>> {
        let start = self.at;
        let first = self.open_items.len();
        self.at += 1;
        let mut more = !self.eat(b']');
        while more {
            let item = self.value(depth + 1)?;
            self.open_items.push(item);
            more = self.continues(b']')?;
        }
        Ok(build::parsed(Content::List(self.open_items.split_off(first).into()), Style::Flow, start, self.at))
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let start = self.at;
        let closing = self.closing_quote().ok_or_else(|| self.error("this string is never closed"))?;
        self.at = closing + 1;
        let inside = &self.text[start + 1..closing];
        if !inside.bytes().any(|byte| byte == b'\\' || byte < b' ') {
            return Ok(inside.into());
        }
        serde_json::from_str::<String>(&self.text[start..=closing]).map(Cow::Owned).map_err(|error| {
            // A string that runs into the next line is better shown where it starts.
            let offset = if error.line() == 1 { error.column().saturating_sub(1) } else { 0 };
            let at = self.text.floor_char_boundary(start + offset);
            SyntaxError::new(at, "this string has a bad escape or a control character")
        })
    }

    /// Where the string that comes next ends.
    fn closing_quote(&self) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let mut at = self.at + 1;
        loop {
            at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
            if bytes[at] == b'"' {
                return Some(at);
            }
            at += 2;
        }
    }

    /// `true`, `false`, `null` or a number.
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
