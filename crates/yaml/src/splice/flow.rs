//! Edits in flow style and JSON, where an entry is cut or added along with the comma before it.

use super::splicer::{EntryEditor, Parent, Splicer};
use crate::fresh::{to_json, to_pretty_json, write_flow_entry, write_inline};
use crate::node::{Node, Origin, Value};
use crate::text::{content_start, indentation, line_start, next_line, skip_trivia};

impl<'w> Splicer<'w> {
    pub(super) fn rewrite_in_flow(&mut self, node: &Node, anchor: &str) {
        let end = node.origin.end as usize;
        self.copy_to(skip_trivia(self.text, node.origin.start as usize).min(end));
        if self.is_json() {
            self.write_json(node);
        } else {
            self.out.push_str(if self.out.ends_with(':') { " " } else { "" });
            if !anchor.is_empty() {
                self.out.extend([anchor.trim_start(), " "]);
            }
            write_inline(self.out, node, node.style, true);
        }
        self.skip_to(end);
    }

    /// One level of the JSON document's indentation; none if it is on one line.
    fn json_indent(&self) -> Option<&'w str> {
        let root = self.document.root.origin;
        let first_entry = skip_trivia(self.text, root.start as usize + 1);
        let lead = self.text.get(root.start as usize..first_entry)?;
        lead.rfind('\n').map(|newline| &lead[newline + 1..])
    }

    fn write_json(&mut self, node: &Node) {
        match self.json_indent() {
            Some(unit) if node.child_count() > 0 => {
                let line = &self.out[line_start(self.out, self.out.len())..];
                let line_break = [self.layout().newline, indentation(line)].concat();
                self.out.push_str(&to_pretty_json(node, unit).replace('\n', &line_break));
            }
            _ => self.out.push_str(&to_json(node)),
        }
    }
}

pub struct FlowEditor<'w> {
    /// The text between the bracket and the first entry.
    opening: &'w str,
    /// What stands between the last entry and the one before it, or the bracket.
    last_gap: &'w str,
    first_entry_start: u32,
    last_entry_start: u32,
    has_entry: bool,
}

impl<'w> FlowEditor<'w> {
    pub fn new(splicer: &mut Splicer<'w>, node: &Node, first: Origin, last: Origin) -> Self {
        let inside = (content_start(splicer.text, node.origin.start as usize) + 1).min(first.entry_start as usize);
        splicer.copy_to(inside);
        let opening = &splicer.text[inside..first.entry_start as usize];
        let (first_entry_start, last_entry_start) = (first.entry_start, last.entry_start);
        Self { opening, last_gap: opening, first_entry_start, last_entry_start, has_entry: false }
    }

    /// Takes the source between the cursor and an entry.
    fn take_gap(&mut self, splicer: &mut Splicer<'w>, origin: Origin) -> &'w str {
        let gap = &splicer.text[splicer.cursor..origin.entry_start as usize];
        splicer.cursor = origin.entry_start as usize;
        if origin.entry_start == self.last_entry_start {
            self.last_gap = gap;
        }
        gap
    }

    fn write_separator(&self, splicer: &mut Splicer) {
        let comma = if self.has_entry { "," } else { "" };
        if let Some(newline) = self.last_gap.rfind('\n') {
            let indent = indentation(&self.last_gap[newline + 1..]);
            splicer.out.extend([comma, splicer.layout().newline, indent]);
        } else if self.has_entry {
            let is_compact = splicer.is_json() && !self.last_gap.contains(' ');
            splicer.out.push_str(if is_compact { "," } else { ", " });
        }
    }
}

/// Writes the comments of a gap, without its comma. Tells whether it had any.
fn write_comments(out: &mut String, gap: &str) -> bool {
    if !gap.contains('#') {
        return false;
    }
    let comma = skip_trivia(gap, 0);
    let after = gap[comma..].strip_prefix(',').unwrap_or(&gap[comma..]);
    out.extend([&gap[..comma], if after.starts_with('#') { " " } else { "" }, after]);
    true
}

impl<'w> EntryEditor<'w> for FlowEditor<'w> {
    fn parent(&self) -> Parent {
        Parent::Flow
    }

    fn keep(&mut self, splicer: &mut Splicer<'w>, origin: Origin) {
        let gap = self.take_gap(splicer, origin);
        if self.has_entry || origin.entry_start == self.first_entry_start {
            splicer.out.push_str(gap);
        } else if !write_comments(splicer.out, gap) && !self.opening.contains('#') {
            splicer.out.push_str(self.opening);
        }
        self.has_entry = true;
    }

    fn cut(&mut self, splicer: &mut Splicer<'w>, origin: Origin) {
        let gap = self.take_gap(splicer, origin);
        write_comments(splicer.out, gap);
        splicer.skip_to(origin.end as usize);
    }

    fn append(&mut self, splicer: &mut Splicer<'w>, key: Option<&str>, value: &Node) {
        self.write_separator(splicer);
        self.has_entry = true;
        if !splicer.is_json() {
            write_flow_entry(splicer.out, key, value);
            return splicer.skip_to(splicer.cursor);
        }
        if let Some(key) = key {
            let is_spaced = self.last_gap.contains(' ') || next_line(self.last_gap, 0) < self.last_gap.len();
            splicer.out.extend([to_json(&Value::from(key)).as_str(), if is_spaced { ": " } else { ":" }]);
        }
        splicer.write_json(value);
    }
}
