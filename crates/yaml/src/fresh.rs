//! Writes values that have no source text.

use std::fmt::Write;

use crate::node::{Content, Node, Style};
use crate::scalar::{encode_base64, is_printable, is_safe_plain};
use crate::text::indentation;

/// YAML readers give up on a key of more than 1,024 characters unless `?` announces it. Escapes take up to six.
const LONGEST_SIMPLE_KEY: usize = 170;

/// How a file indents and ends its lines. New text follows it.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// LF or CRLF.
    pub newline: &'static str,
    /// How far a map is indented under its key.
    map_indent: usize,
    /// How far a list's dashes are indented under its key.
    list_indent: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Self { newline: "\n", map_indent: 2, list_indent: 0 }
    }
}

impl Layout {
    /// The layout of the first nested map and the first list in `text`. `fallback` gives what `text` doesn't show.
    pub fn of(text: &str, fallback: &dyn Fn() -> Layout) -> Self {
        let mut map_indent = None;
        let mut list_indent = None;
        let mut key_column = None;
        for line in text.lines() {
            let content = line.trim();
            if content.is_empty() || content.starts_with('#') {
                continue;
            }
            let step = key_column.and_then(|column| indentation(line).len().checked_sub(column));
            match step.filter(|step| *step <= 8) {
                Some(step) if content.starts_with("- ") || content == "-" => list_indent = list_indent.or(Some(step)),
                Some(step) if step > 0 => map_indent = map_indent.or(Some(step)),
                _ => {}
            }
            if map_indent.is_some() && list_indent.is_some() {
                break;
            }
            let opens = content.split(" #").next().is_some_and(|code| code.trim_end().ends_with(':'));
            key_column = opens.then(|| line.len() - line.trim_start_matches([' ', '-']).len());
        }
        let newline = match text.find('\n') {
            Some(at) if text[..at].ends_with('\r') => "\r\n",
            Some(_) => "\n",
            None => fallback().newline,
        };
        Self {
            newline,
            map_indent: map_indent.unwrap_or_else(|| fallback().map_indent),
            list_indent: list_indent.unwrap_or_else(|| fallback().list_indent),
        }
    }

    /// A value as a YAML document without markers.
    pub fn to_yaml(self, node: &Node) -> String {
        let mut out = String::new();
        let mut writer = BlockWriter { out: &mut out, layout: self };
        if has_children(node) {
            writer.children(node, 0, false);
        } else {
            write_inline(writer.out, node, Style::Plain, false);
            writer.end_line("");
        }
        out
    }
}

/// A value as a YAML document in the default layout.
pub fn to_yaml(node: &Node) -> String {
    Layout::default().to_yaml(node)
}

/// A value as JSON on one line.
pub fn to_json(node: &Node) -> String {
    serde_json::to_string(node).unwrap_or_default()
}

/// JSON with `unit` as one level of indentation, and no final line break.
pub fn to_pretty_json(node: &Node, unit: &str) -> String {
    let mut out = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes());
    let written = serde::Serialize::serialize(node, &mut serde_json::Serializer::with_formatter(&mut out, formatter));
    written.ok().and_then(|()| String::from_utf8(out).ok()).unwrap_or_default()
}

/// What a block value follows: a key or a dash, at a column.
#[derive(Clone, Copy)]
pub enum After {
    Key(usize),
    Dash(usize),
}

impl After {
    pub fn column(self) -> usize {
        let (Self::Key(column) | Self::Dash(column)) = self;
        column
    }
}

pub struct BlockWriter<'o> {
    pub out: &'o mut String,
    pub layout: Layout,
}

impl BlockWriter<'_> {
    pub fn indent(&mut self, column: usize) {
        self.out.extend(std::iter::repeat_n(' ', column));
    }

    fn end_line(&mut self, rest: &str) {
        self.out.push_str(rest);
        self.out.push_str(self.layout.newline);
    }

    /// Writes a map entry or, with no key, a list item. The output already stands at `column`.
    pub fn entry(&mut self, key: Option<&str>, value: &Node, column: usize) {
        let Some(key) = key else {
            self.out.push('-');
            return self.value(value, After::Dash(column), "", "");
        };
        let is_long = key.len() > LONGEST_SIMPLE_KEY;
        self.out.push_str(if is_long { "? " } else { "" });
        write_string(self.out, key, Style::Plain, false);
        if is_long {
            self.end_line("");
            self.indent(column);
        }
        self.out.push(':');
        self.value(value, After::Key(column), "", "");
    }

    /// Writes what follows a colon or dash, to the end of its last line. `anchor` and `comment` start with a space.
    pub fn value(&mut self, node: &Node, after: After, anchor: &str, comment: &str) {
        self.out.push_str(anchor);
        let comment = &[if comment.starts_with('#') { " " } else { "" }, comment].concat();
        let column = match after {
            After::Dash(column) => column + 2,
            After::Key(column) if node.is_list() => column + self.layout.list_indent,
            After::Key(column) => column + self.layout.map_indent,
        };
        if let Some(text) = literal_text(node) {
            self.out.push_str(if text.ends_with('\n') { " |" } else { " |-" });
            self.end_line(comment);
            for line in text.lines() {
                self.indent(if line.is_empty() { 0 } else { column });
                self.end_line(line);
            }
        } else if !has_children(node) {
            self.out.push(' ');
            write_inline(self.out, node, Style::Plain, false);
            self.end_line(comment);
        } else if matches!(after, After::Dash(_)) && anchor.is_empty() && comment.is_empty() {
            self.out.push(' ');
            self.children(node, column, true);
        } else {
            self.end_line(comment);
            self.children(node, column, false);
        }
    }

    fn children(&mut self, node: &Node, column: usize, line_is_begun: bool) {
        for (index, child) in node.children().enumerate() {
            self.indent(if index == 0 && line_is_begun { 0 } else { column });
            self.entry(node.key_at(index), child, column);
        }
    }
}

fn has_children(node: &Node) -> bool {
    node.child_count() > 0
}

/// Whether block style writes this value on one line.
pub fn fits_one_line(node: &Node) -> bool {
    !has_children(node) && literal_text(node).is_none()
}

/// Whether block style ends this value with a block scalar.
pub fn ends_in_literal(node: &Node) -> bool {
    node.children().next_back().map_or_else(|| literal_text(node).is_some(), ends_in_literal)
}

/// Text of several lines that `|` or `|-` holds exactly, whatever follows it.
fn literal_text<'n>(node: &'n Node) -> Option<&'n str> {
    let text = node.as_str().filter(|text| text.contains('\n'))?;
    let body = text.strip_suffix('\n').unwrap_or(text);
    let edges = [' ', '\t', '\n'];
    let is_exact = !body.is_empty() && !body.starts_with(edges) && !body.ends_with(edges);
    (is_exact && body.chars().all(|c| is_printable(c) || matches!(c, '\n' | '\t'))).then_some(text)
}

/// Writes a value on one line, with the quotes of `style` if it is a string.
pub fn write_inline(out: &mut String, node: &Node, style: Style, in_flow: bool) {
    match node.content() {
        Content::Text(text) => write_string(out, text, style, in_flow),
        Content::Bytes(bytes) => write_string(out, &encode_base64(bytes), style, in_flow),
        Content::List(_) | Content::Map(_) => {
            out.push(if node.is_map() { '{' } else { '[' });
            for (index, child) in node.children().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                write_flow_entry(out, node.key_at(index), child);
            }
            out.push(if node.is_map() { '}' } else { ']' });
        }
        _ => out.push_str(node.scalar_text().as_deref().unwrap_or("null")),
    }
}

pub fn write_flow_entry(out: &mut String, key: Option<&str>, value: &Node) {
    if let Some(key) = key {
        out.push_str(if key.len() > LONGEST_SIMPLE_KEY { "? " } else { "" });
        write_string(out, key, Style::Plain, true);
        out.push_str(": ");
    }
    write_inline(out, value, Style::Plain, true);
}

fn write_string(out: &mut String, text: &str, style: Style, in_flow: bool) {
    if style == Style::SingleQuoted && text.chars().all(is_printable) {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else if style != Style::DoubleQuoted && is_safe_plain(text, in_flow) {
        out.push_str(text);
    } else {
        out.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => out.extend(['\\', character]),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                _ if is_printable(character) => out.push(character),
                _ => _ = write!(out, "\\u{:04X}", u32::from(character)),
            }
        }
        out.push('"');
    }
}
