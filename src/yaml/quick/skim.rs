//! Checks a map or list without building it, and builds it later if something reads it.

use std::sync::{Arc, OnceLock};

use super::lines::simple_line;
use super::parser::{BlockText, DEEPEST, Doubt, Parser, Quick};
use crate::yaml::build;
use crate::yaml::node::{Content, Node, Style, Value};
use crate::yaml::scan::indentation_end;
use crate::yaml::unread::{Reread, Unread};

impl Reread<Value> for BlockText {
    fn file_text(&self) -> &str {
        &self.0.text
    }

    fn read(self: Arc<Self>, unread: &Unread<Value>) -> Option<Value> {
        /// The least that the value of a key has, and so no more than the first reading counted.
        const DEPTH: usize = 1;
        let (at, column) = (unread.text.start as usize, unread.column.into());
        let mut parser = Parser {
            at,
            column,
            lazy: (!unread.is_built_whole()).then_some(&self),
            next_marker: usize::MAX,
            ..Parser::new(&self.0.text[..unread.text.end as usize])
        };
        parser.collection(at, DEPTH).ok().map(Node::into_owned)
    }
}

/// The maps and lists that a line may continue, as one bit for each column from the outermost one on.
///
/// A list can share its column with the map that holds it.
#[derive(Clone, Copy)]
struct Open {
    outermost: usize,
    maps: u64,
    lists: u64,
}

impl Open {
    fn with(self, column: usize, is_list: bool) -> Self {
        let bit = 1 << (column - self.outermost);
        Self {
            maps: self.maps | if is_list { 0 } else { bit },
            lists: self.lists | if is_list { bit } else { 0 },
            ..self
        }
    }

    /// Without all that ends before an item or an entry at `column`. None if that belongs to none of them.
    fn continued_by(self, column: usize, is_item: bool) -> Option<Self> {
        let bit = 1_u64 << column.checked_sub(self.outermost).filter(|offset| *offset < u64::BITS as usize)?;
        let to_the_left = bit - 1;
        let (maps, lists) =
            (self.maps & (to_the_left | bit), self.lists & (to_the_left | if is_item { bit } else { 0 }));
        (bit & if is_item { lists } else { maps } != 0).then_some(Self { maps, lists, ..self })
    }

    /// Whether what `continued_by` has refused may belong to a collection around these.
    fn is_ended_by(self, column: usize, is_item: bool) -> bool {
        column < self.outermost || (column == self.outermost && !is_item)
    }

    fn count(self) -> usize {
        (self.maps.count_ones() + self.lists.count_ones()) as usize
    }
}

impl<'a> Parser<'a, '_> {
    /// The value on the lines below a key. A map or list is only checked, unless it holds the marker.
    pub(super) fn unread_value(
        &mut self,
        start: usize,
        column: usize,
        depth: usize,
        lazy: &Arc<BlockText>,
    ) -> Quick<Node<'a>> {
        if self.next_marker < start {
            self.next_marker = lazy.0.next_marker(self.text, start);
        }
        let (true, Ok(own_column)) = (self.enters_block(start, column, true)?, u16::try_from(self.column)) else {
            return self.value(start, column, true, depth);
        };
        let (first, is_map) = (self.at, !self.is_at_dash());
        self.skims = true;
        let skimmed = self.skim(depth + 1);
        self.skims = false;
        let end = match skimmed {
            Err(Doubt::Marked) => return self.value(start, column, true, depth),
            other => other?,
        };
        let next_line = if self.is_at_end() { self.at } else { self.at - self.column };
        let unread = Unread {
            file: Arc::<BlockText>::clone(lazy),
            text: first as u32..next_line as u32,
            column: own_column,
            is_map,
            built: OnceLock::new(),
        };
        Ok(self.skimmed(Content::Unread(Box::new(unread)), start, end))
    }

    /// The node for the collection that has just been skimmed.
    pub(super) fn skimmed(&self, content: Content<'a>, start: usize, end: usize) -> Node<'a> {
        Node { last_style: self.last_style, ..build::parsed(content, Style::Block, start, end) }
    }

    /// Goes through a collection as `collection` does, and gives only its end.
    pub(super) fn skim(&mut self, depth: usize) -> Quick<usize> {
        // Each column holds one level, give or take a list and a dash, so what starts left of this isn't too deep.
        let limit = self.column + DEEPEST.checked_sub(depth).ok_or(Doubt::Document)?.saturating_sub(4);
        let mut open = Open { outermost: self.column, maps: 0, lists: 0 }.with(self.column, self.is_at_dash());
        loop {
            let end = match self.pass_simple_lines(&mut open, limit) {
                Some(end) => end,
                None => self.skim_child(self.column, self.is_at_dash(), depth + open.count() - 1)?,
            };
            if end > self.next_marker {
                return Err(Doubt::Marked);
            }
            match open.continued_by(self.column, self.is_at_dash()) {
                _ if self.is_at_end() => return Ok(end),
                Some(continued) => open = continued,
                None if open.is_ended_by(self.column, self.is_at_dash()) => return Ok(end),
                None => return Err(Doubt::Document),
            }
        }
    }

    /// Passes each simple line that the next one shows to be whole, however they nest.
    ///
    /// If that ends the collection, this gives its end. If not, it stops at a child that needs a closer look.
    #[inline(never)]
    fn pass_simple_lines(&mut self, open: &mut Open, limit: usize) -> Option<usize> {
        let text = &self.text[..self.next_marker.min(self.text.len())];
        let mut line = simple_line(text, self.at).filter(|_| self.column < limit)?;
        loop {
            let at = indentation_end(text, line.end + 1);
            let column = at - (line.end + 1);
            let next = simple_line(text, at).filter(|_| column < limit)?;
            let key_column = self.column + if line.has_dash { "- ".len() } else { 0 };
            let mut wider = if line.has_key { open.with(key_column, false) } else { *open };
            if line.value.is_none() {
                let starts_value = column > key_column || (column == key_column && next.has_dash);
                wider = starts_value.then(|| wider.with(column, next.has_dash))?;
            }
            let Some(continued) = wider.continued_by(column, next.has_dash) else {
                self.last_style = line.value.filter(|_| open.is_ended_by(column, next.has_dash))?;
                (self.at, self.column) = (at, column);
                return Some(line.end);
            };
            (self.at, self.column, *open, line) = (at, column, continued, next);
        }
    }

    #[inline(never)]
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
                child.find_all(&is_marked).is_empty().then_some(child).ok_or(Doubt::Marked)?
            }
            other => other?,
        };
        self.last_style = child.last_style;
        Ok(child.origin.end as usize)
    }
}
