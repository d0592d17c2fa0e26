//! Writes an edited document by copying its source, and cutting or adding only where it changed.

mod ahead;
mod block;
mod flow;
mod links;
mod splicer;

use std::collections::HashMap;
use std::sync::OnceLock;

use super::document::Document;
use super::fresh::Layout;
use super::node::{Flags, Node, Origin, Style};
use links::ReadBack;
use splicer::{Context, Entries, Splicer};

impl Document<'_> {
    /// Appends the text with all edits. New maps and lists follow this document, or else `file_layout`.
    pub fn write(&self, out: &mut String, file_layout: &(dyn Fn() -> Layout + Sync)) {
        self.write_in_parts(out, file_layout, &mut |_| {});
    }

    /// The same. After each item of a list, `pass_on` may take all but the last line off the start of `out`.
    pub fn write_in_parts(
        &self,
        out: &mut String,
        file_layout: &(dyn Fn() -> Layout + Sync),
        pass_on: &mut dyn FnMut(&mut String),
    ) {
        self.write_in_batches(out, file_layout, pass_on, ahead::ITEMS_AT_ONCE);
    }

    pub(super) fn write_in_batches(
        &self,
        out: &mut String,
        file_layout: &(dyn Fn() -> Layout + Sync),
        pass_on: &mut dyn FnMut(&mut String),
        items_at_once: usize,
    ) {
        if !self.root.flags.intersects(Flags::TOUCHED | Flags::REPLACED) {
            return out.push_str(self.text());
        }
        let layout = OnceLock::new();
        let mut splicer = Splicer {
            text: &self.file[..self.range.end],
            document: self,
            out,
            cursor: self.range.start,
            layout: &|| *layout.get_or_init(|| Layout::of(self.text(), file_layout)),
            pass_on,
            items_at_once,
            anchors: HashMap::new(),
            last_scalar: None,
            guarded: None,
        };
        splicer.node(&self.root, Context::Root);
        splicer.copy_to(self.range.end);
    }
}

/// A stretch of a collection's source text.
#[derive(Clone, Copy)]
enum Part<'w> {
    Child(Option<&'w str>, &'w Node<'w>),
    Shadowed(&'w str, &'w Node<'w>),
    Merge(&'w Node<'w>),
    Removed,
}

impl<'w> Part<'w> {
    fn child(self) -> Option<&'w Node<'w>> {
        if let Self::Child(_, child) = self { Some(child) } else { None }
    }
}

impl<'w> Splicer<'w> {
    fn node(&mut self, node: &'w Node<'w>, context: Context) {
        let (anchor, alias) = node.extra.as_ref().map_or((None, None), |extra| (extra.anchor, extra.alias));
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node);
        }
        let is_intact = match alias {
            // An alias stays for as long as it still reads as the right value.
            Some(alias) => self.anchors.get(alias).is_some_and(|target| *target == node),
            None if node.flags.contains(Flags::REPLACED) => false,
            None if node.is_collection() && node.flags.intersects(Flags::TOUCHED | Flags::LINKED) => {
                return self.collection(node, context);
            }
            None => true,
        };
        if is_intact { self.copy(node, context) } else { self.rewrite(node, context) }
    }

    fn copy(&mut self, node: &Node, context: Context) {
        self.copy_to(node.origin.end as usize);
        if let Context::Block(after) = context {
            self.note_copied_scalar(node, after);
        }
    }

    fn rewrite(&mut self, node: &Node, context: Context) {
        let anchor = node.extra.as_ref().and_then(|extra| extra.anchor).map(|name| format!(" &{name}"));
        let anchor = anchor.as_deref().unwrap_or("");
        match context {
            Context::Block(after) => self.rewrite_in_block(node, after, anchor),
            Context::Root if !self.is_json() => self.rewrite_root(node),
            _ => self.rewrite_in_flow(node, anchor),
        }
    }

    fn collection(&mut self, node: &'w Node<'w>, context: Context) {
        let parts = parts(node);
        match (parts.first(), parts.last()) {
            (Some(&(first, _)), Some(&(last, _))) if node.child_count() > 0 && node.style == Style::Block => {
                let entries = block::BlockEntries::new(self, node, first, last);
                self.entries(node, parts, entries);
            }
            (Some(&(first, _)), Some(&(last, _))) if node.child_count() > 0 && node.style == Style::Flow => {
                let entries = flow::FlowEntries::new(self, node, first, last);
                self.entries(node, parts, entries);
                self.copy_to(node.origin.end as usize);
            }
            (None, _) if node.child_count() == 0 => self.copy(node, context),
            _ => self.rewrite(node, context),
        }
    }

    fn entries(&mut self, node: &'w Node<'w>, parts: Vec<(Origin, Part<'w>)>, mut entries: impl Entries<'w>) {
        let mut read_back = ReadBack::new(node);
        if node.items().len() >= self.items_at_once {
            self.long_list(&parts, &mut entries);
        } else {
            parts.into_iter().for_each(|(origin, part)| self.part(origin, part, &mut entries, &mut read_back));
        }
        for (index, value) in node.children().enumerate().filter(|(_, value)| !value.flags.contains(Flags::WRITTEN)) {
            let key = node.key_at(index);
            if !read_back.already_has(key, value) {
                entries.append(self, key, value);
            }
        }
    }

    fn part(&mut self, origin: Origin, part: Part<'w>, entries: &mut impl Entries<'w>, read_back: &mut ReadBack<'w>) {
        let context = entries.context();
        match part {
            Part::Child(None, item) => {
                entries.keep(self, origin);
                self.node(item, context);
                self.offer_output();
            }
            Part::Child(key, value) => {
                read_back.read(key, value);
                entries.keep(self, origin);
                self.node(value, context);
            }
            Part::Shadowed(key, value) if read_back.tolerates_shadowed(key) => {
                read_back.read(Some(key), value);
                entries.keep(self, origin);
                self.node(value, context);
            }
            Part::Merge(merge) if read_back.try_merge(merge, &self.anchors) => {
                entries.keep(self, origin);
                self.merge(merge, context);
            }
            _ => entries.cut(self, origin),
        }
    }

    /// Copies the value of a `<<` key. `try_merge` has checked that its aliases still give the right values.
    fn merge(&mut self, merge: &'w Node<'w>, context: Context) {
        if links::is_only_aliases(merge) { self.copy(merge, context) } else { self.node(merge, context) }
    }
}

/// All that a collection's source text holds, in order.
fn parts<'w>(node: &'w Node<'w>) -> Vec<(Origin, Part<'w>)> {
    let written = node.children().enumerate().filter(|(_, child)| child.flags.contains(Flags::WRITTEN));
    let mut parts = Vec::with_capacity(node.child_count() + node.extra.as_ref().map_or(0, |extra| extra.removed.len()));
    parts.extend(written.map(|(index, child)| (child.origin, Part::Child(node.key_at(index), child))));
    if let Some(extra) = &node.extra {
        parts.extend(extra.removed.iter().map(|origin| (*origin, Part::Removed)));
        parts.extend(extra.merges.iter().map(|merge| (merge.origin, Part::Merge(merge))));
        parts.extend(extra.shadowed.iter().map(|entry| (entry.value.origin, Part::Shadowed(&entry.key, &entry.value))));
        parts.sort_by_key(|(origin, _)| origin.slot);
    }
    parts
}
