//! Edits in block style, where an entry is whole lines.

use super::splicer::{EntryEditor, OpenScalar, Parent, Splicer};
use crate::fresh::{After, BlockWriter, ends_in_literal, fits_one_line, write_inline};
use crate::node::{Flags, Node, Origin, Style};
use crate::text::{content_start, indentation, is_blank, line_start, next_line, rest_of_line, skip_trivia};

impl Splicer<'_> {
    pub(super) fn note_copied_scalar(&mut self, node: &Node, after: After) {
        if let style @ (Style::BlockScalar | Style::OpenEndedBlockScalar) = node.last_style {
            self.note_scalar(after.column(), style == Style::OpenEndedBlockScalar);
        }
    }

    fn note_scalar(&mut self, safe_column: usize, takes_blank_lines: bool) {
        self.last_scalar = Some(OpenScalar { output_end: self.out.len(), safe_column, takes_blank_lines });
    }

    /// Skips the source to the end of the line that holds `end`.
    fn skip_line(&mut self, end: usize) {
        self.cursor = self.cursor.max(next_line(self.text, end));
        self.guarded = self.last_scalar.filter(|scalar| self.out.get(scalar.output_end..).is_some_and(is_blank));
    }

    /// Copies blank lines and the next comment in a way that keeps them out of a guarded scalar.
    pub(super) fn copy_guarded_lines(&mut self, end: usize) {
        while let Some(scalar) = self.guarded.filter(|_| self.cursor < end) {
            let line = rest_of_line(self.text, self.cursor);
            if is_blank(line) {
                if !scalar.takes_blank_lines {
                    self.out.push_str(self.layout().newline);
                }
                self.cursor = next_line(self.text, self.cursor);
                continue;
            }
            let indent = indentation(line);
            if line[indent.len()..].starts_with('#') {
                self.out.extend(std::iter::repeat_n(' ', indent.len().min(scalar.safe_column)));
                self.cursor += indent.len();
            }
            self.guarded = None;
        }
    }

    fn block_writer(&mut self) -> BlockWriter<'_> {
        BlockWriter { layout: self.layout(), out: self.out }
    }

    fn begin_line(&mut self) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.out.push_str(self.layout().newline);
        }
    }

    fn trim_output(&mut self) {
        self.out.truncate(self.out.trim_end_matches([' ', '\t']).len());
    }

    /// Moves on to the line after `end`, now that `node` has been written in block style.
    fn resume_after(&mut self, node: &Node, column: usize, end: usize) {
        if ends_in_literal(node) {
            self.note_scalar(column, false);
        }
        self.skip_line(end);
    }

    pub(super) fn rewrite_root(&mut self, node: &Node) {
        self.copy_to(node.origin.start as usize);
        self.trim_output();
        self.begin_line();
        self.anchors.clear();
        self.out.push_str(&self.layout().to_yaml(node));
        self.resume_after(node, 0, node.origin.end as usize);
    }

    pub(super) fn rewrite_in_block(&mut self, node: &Node, after: After, anchor: &str) {
        let (start, end) = (node.origin.start as usize, node.origin.end as usize);
        self.copy_to(start);
        let value_start = skip_trivia(self.text, start).min(end);
        let lead = &self.text[start..value_start];
        let was_inline =
            matches!(node.style, Style::Plain | Style::SingleQuoted | Style::DoubleQuoted | Style::Flow | Style::Alias);
        // On a line of its own, a value may need more indentation than the old one had.
        if was_inline && fits_one_line(node) && !lead.contains('\n') {
            self.out.extend([anchor, if lead.is_empty() { " " } else { lead }]);
            let style = if node.flags.contains(Flags::REPLACED) { node.style } else { Style::Plain };
            write_inline(self.out, node, style, false);
            return self.skip_to(end);
        }
        let comment = self.comment_beside(node, was_inline);
        self.block_writer().value(node, after, anchor, comment);
        self.resume_after(node, after.column(), end);
    }
}

impl<'w> Splicer<'w> {
    /// The comment on the key's line or, failing that, after an inline value; with the space before it.
    fn comment_beside(&self, node: &Node, was_inline: bool) -> &'w str {
        let comment_in = |line: &'w str| {
            let hash = line.starts_with('#').then_some(0).or_else(|| line.find(" #")).or_else(|| line.find("\t#"))?;
            Some(&line[line[..hash].trim_end().len()..])
        };
        let start = node.origin.start as usize;
        let content_is_below = content_start(self.text, start) >= next_line(self.text, start);
        let has_header = matches!(node.style, Style::BlockScalar | Style::OpenEndedBlockScalar);
        let beside_key = (content_is_below || has_header).then(|| comment_in(rest_of_line(self.text, start))).flatten();
        let after_value =
            || was_inline.then(|| comment_in(rest_of_line(self.text, node.origin.end as usize))).flatten();
        beside_key.or_else(after_value).unwrap_or("")
    }
}

pub struct BlockEditor {
    after: After,
    last_end: usize,
    /// The first entry shared its line with a dash and was cut, so the output ends in `- `.
    has_bare_dash: bool,
}

impl BlockEditor {
    pub fn new(splicer: &Splicer, node: &Node, first: Origin, last: Origin) -> Self {
        let column = first.entry_start as usize - line_start(splicer.text, first.entry_start as usize);
        let after = if node.is_map() { After::Key(column) } else { After::Dash(column) };
        Self { after, last_end: last.end as usize, has_bare_dash: false }
    }

    /// Moves the entry at `entry_start` up to a bare dash. If comments are between them, the dash stays alone on its line.
    fn fill_bare_dash(&mut self, splicer: &mut Splicer, entry_start: usize) {
        if self.has_bare_dash && is_blank(&splicer.text[splicer.cursor..entry_start]) {
            splicer.cursor = entry_start;
        } else if self.has_bare_dash {
            splicer.trim_output();
            splicer.begin_line();
            self.has_bare_dash = false;
        }
    }
}

impl<'w> EntryEditor<'w> for BlockEditor {
    fn parent(&self) -> Parent {
        Parent::Block(self.after)
    }

    fn keep(&mut self, splicer: &mut Splicer<'w>, origin: Origin) {
        self.fill_bare_dash(splicer, origin.entry_start as usize);
        self.has_bare_dash = false;
    }

    fn cut(&mut self, splicer: &mut Splicer<'w>, origin: Origin) {
        let entry_start = origin.entry_start as usize;
        self.fill_bare_dash(splicer, entry_start);
        if !self.has_bare_dash {
            let line = line_start(splicer.text, entry_start);
            self.has_bare_dash = !is_blank(&splicer.text[line..entry_start]);
            splicer.copy_to(if self.has_bare_dash { entry_start } else { line });
        }
        splicer.skip_line(origin.end as usize);
    }

    fn append(&mut self, splicer: &mut Splicer<'w>, key: Option<&str>, value: &Node) {
        let column = self.after.column();
        if !std::mem::take(&mut self.has_bare_dash) {
            splicer.copy_to(next_line(splicer.text, self.last_end));
            splicer.begin_line();
            splicer.block_writer().indent(column);
        }
        splicer.block_writer().entry(key, value, column);
        splicer.resume_after(value, column, self.last_end);
    }
}
