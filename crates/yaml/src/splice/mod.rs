//! Writes an edited document by copying its source, and cutting or adding only where it changed.

mod block;
mod flow;
mod links;
mod splicer;

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::document::Document;
use crate::fresh::Layout;
use crate::node::{Flags, Node, Origin, Style};
use links::ReadBack;
use splicer::{EntryEditor, Parent, Splicer};

impl Document<'_> {
    /// Appends the text with all edits. New maps and lists follow this document, or else `file_layout`.
    pub fn write(&self, out: &mut String, file_layout: &dyn Fn() -> Layout) {
        self.write_in_parts(out, file_layout, &mut |_| {});
    }

    /// As [`Document::write`], so that a large output needn't be held whole.
    ///
    /// After each item of a list, `flush` may take all but the last line off the start of `out`.
    pub fn write_in_parts(
        &self,
        out: &mut String,
        file_layout: &dyn Fn() -> Layout,
        flush: &mut dyn FnMut(&mut String),
    ) {
        if !self.root.flags.intersects(Flags::TOUCHED | Flags::REPLACED) {
            return out.push_str(self.text());
        }
        let layout = OnceCell::new();
        let mut splicer = Splicer {
            text: &self.file[..self.range.end],
            document: self,
            out,
            cursor: self.range.start,
            layout: &|| *layout.get_or_init(|| Layout::of(self.text(), file_layout)),
            flush,
            anchors: HashMap::new(),
            last_scalar: None,
            guarded: None,
        };
        splicer.node(&self.root, Parent::Document);
        splicer.copy_to(self.range.end);
    }
}

/// One entry or item of a collection's source text.
#[derive(Clone, Copy)]
enum Part<'w> {
    Child(Option<&'w str>, &'w Node<'w>),
    Shadowed(&'w str, &'w Node<'w>),
    Merge(&'w Node<'w>),
    Removed,
}

impl<'w> Splicer<'w> {
    fn node(&mut self, node: &'w Node<'w>, parent: Parent) {
        let (anchor, alias) = node.extra.as_ref().map_or((None, None), |extra| (extra.anchor, extra.alias));
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node);
        }
        let is_intact = match alias {
            // An alias stays for as long as it still reads as the right value.
            Some(alias) => self.anchors.get(alias).is_some_and(|target| *target == node),
            None if node.flags.contains(Flags::REPLACED) => false,
            None if node.is_collection() && node.flags.intersects(Flags::TOUCHED | Flags::LINKED) => {
                return self.collection(node, parent);
            }
            None => true,
        };
        if is_intact { self.copy(node, parent) } else { self.rewrite(node, parent) }
    }

    fn copy(&mut self, node: &Node, parent: Parent) {
        self.copy_to(node.origin.end as usize);
        if let Parent::Block(after) = parent {
            self.note_copied_scalar(node, after);
        }
    }

    fn rewrite(&mut self, node: &Node, parent: Parent) {
        let anchor = node.extra.as_ref().and_then(|extra| extra.anchor).map(|name| format!(" &{name}"));
        let anchor = anchor.as_deref().unwrap_or("");
        match parent {
            Parent::Block(after) => self.rewrite_in_block(node, after, anchor),
            Parent::Document if !self.is_json() => self.rewrite_root(node),
            _ => self.rewrite_in_flow(node, anchor),
        }
    }

    fn collection(&mut self, node: &'w Node<'w>, parent: Parent) {
        let parts = parts(node);
        match (parts.first(), parts.last()) {
            (Some(&(first, _)), Some(&(last, _))) if node.child_count() > 0 && node.style == Style::Block => {
                let editor = block::BlockEditor::new(self, node, first, last);
                self.entries(node, parts, editor);
            }
            (Some(&(first, _)), Some(&(last, _))) if node.child_count() > 0 && node.style == Style::Flow => {
                let editor = flow::FlowEditor::new(self, node, first, last);
                self.entries(node, parts, editor);
                self.copy_to(node.origin.end as usize);
            }
            (None, _) if node.child_count() == 0 => self.copy(node, parent),
            _ => self.rewrite(node, parent),
        }
    }

    fn entries(&mut self, node: &'w Node<'w>, parts: Vec<(Origin, Part<'w>)>, mut editor: impl EntryEditor<'w>) {
        let mut read_back = ReadBack::new(node);
        let parent = editor.parent();
        for (origin, part) in parts {
            match part {
                Part::Child(key, value) => {
                    read_back.read(key, value);
                    editor.keep(self, origin);
                    self.node(value, parent);
                    if node.is_list() {
                        self.offer_output();
                    }
                }
                Part::Shadowed(key, value) if read_back.tolerates_shadowed(key) => {
                    read_back.read(Some(key), value);
                    editor.keep(self, origin);
                    self.node(value, parent);
                }
                Part::Merge(merge) if read_back.try_merge(merge, &self.anchors) => {
                    editor.keep(self, origin);
                    self.merge(merge, parent);
                }
                _ => editor.cut(self, origin),
            }
        }
        for (index, value) in node.children().enumerate().filter(|(_, value)| !value.flags.contains(Flags::IN_SOURCE)) {
            let key = node.key_at(index);
            if !read_back.already_has(key, value) {
                editor.append(self, key, value);
            }
        }
    }

    /// Copies the value of a `<<` key. `try_merge` has checked that its aliases still give the right values.
    fn merge(&mut self, merge: &'w Node<'w>, parent: Parent) {
        if links::is_only_aliases(merge) { self.copy(merge, parent) } else { self.node(merge, parent) }
    }
}

/// All that a collection's source text holds, in order.
fn parts<'w>(node: &'w Node<'w>) -> Vec<(Origin, Part<'w>)> {
    let written = node.children().enumerate().filter(|(_, child)| child.flags.contains(Flags::IN_SOURCE));
    let mut parts: Vec<_> =
        written.map(|(index, child)| (child.origin, Part::Child(node.key_at(index), child))).collect();
    if let Some(extra) = &node.extra {
        parts.extend(extra.removed.iter().map(|origin| (*origin, Part::Removed)));
        parts.extend(extra.merges.iter().map(|merge| (merge.origin, Part::Merge(merge))));
        parts.extend(extra.shadowed.iter().map(|entry| (entry.value.origin, Part::Shadowed(&entry.key, &entry.value))));
        parts.sort_by_key(|(origin, _)| origin.entry_start);
    }
    parts
}
