//! Writes the items of a long list on all cores, ahead of their turn.

use std::collections::HashMap;

use rayon::prelude::*;

use super::Part;
use super::splicer::{Context, Entries, OpenScalar, Splicer};
use crate::yaml::document::Document;
use crate::yaml::fresh::Layout;
use crate::yaml::node::{Flags, Node, Origin};

/// A shorter list is written by one thread.
pub const ITEMS_AT_ONCE: usize = 128;
/// The most items that one thread takes on at a time, so that the others don't wait while it finishes.
const ITEMS_IN_A_SHARE: usize = 16;
/// A longer item waits for its turn, so that a batch takes little memory.
const LONGEST_ITEM: usize = 64 << 10;

/// What the other threads need of the `Splicer`, which goes on meanwhile.
#[derive(Clone, Copy)]
struct ItemWriter<'w> {
    document: &'w Document<'w>,
    source: &'w str,
    layout: &'w (dyn Fn() -> Layout + Sync),
    items_at_once: usize,
    context: Context,
}

/// One item's text, and the state in which it leaves the writer.
struct Written<'w> {
    /// The line break and indentation that the output was taken to end with. `text` starts with them.
    lead: &'w str,
    text: String,
    cursor: usize,
    last_scalar: Option<OpenScalar>,
    guarded: Option<OpenScalar>,
}

impl<'w> ItemWriter<'w> {
    fn write_all(self, parts: &[(Origin, Part<'w>)]) -> Vec<Option<Written<'w>>> {
        parts.par_iter().with_max_len(ITEMS_IN_A_SHARE).map(|(_, part)| self.write(part.child()?)).collect()
    }

    /// None for an item whose text may depend on those before it, as it does with an alias or on a shared line.
    fn write(self, item: &'w Node<'w>) -> Option<Written<'w>> {
        let Self { document, source, layout, items_at_once, context } = self;
        let span =
            item.entry_span().filter(|span| span.len() <= LONGEST_ITEM && !item.flags.contains(Flags::LINKED))?;
        let line_break = source[..span.start].trim_end_matches(' ').strip_suffix('\n')?.len();
        let lead = &source[line_break..span.start];
        let mut text = String::with_capacity(lead.len() + span.len());
        text.push_str(lead);
        let mut splicer = Splicer {
            document,
            text: source,
            out: &mut text,
            cursor: span.start,
            layout,
            pass_on: &mut |_| {},
            items_at_once,
            anchors: HashMap::new(),
            last_scalar: None,
            guarded: None,
        };
        splicer.node(item, context);
        let Splicer { cursor, last_scalar, guarded, .. } = splicer;
        text.starts_with(lead).then_some(Written { lead, text, cursor, last_scalar, guarded })
    }
}

impl<'w> Splicer<'w> {
    /// Keeps and cuts the parts of a long list. While one batch is added to the output, the next is being written.
    pub(super) fn long_list(&mut self, parts: &[(Origin, Part<'w>)], entries: &mut impl Entries<'w>) {
        let Self { document, text: source, layout, items_at_once, .. } = *self;
        let writer = ItemWriter { document, source, layout, items_at_once, context: entries.context() };
        let mut batches = parts.chunks(items_at_once).peekable();
        let mut next = batches.peek().map_or_else(Vec::new, |first| writer.write_all(first));
        while let Some(batch) = batches.next() {
            let (ready, later) = (std::mem::take(&mut next), batches.peek().copied().unwrap_or_default());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = writer.write_all(later));
                for (&(origin, part), written) in batch.iter().zip(ready) {
                    let Some(item) = part.child() else {
                        entries.cut(self, origin);
                        continue;
                    };
                    entries.keep(self, origin);
                    self.add_item(item, written, writer.context);
                    self.offer_output();
                }
            });
        }
    }

    /// Does what `node` would do for `item`.
    fn add_item(&mut self, item: &'w Node<'w>, written: Option<Written>, context: Context) {
        let Some(written) = written else { return self.node(item, context) };
        self.copy_to(item.origin.slot as usize);
        if !self.out.ends_with(written.lead) {
            return self.node(item, context);
        }
        let start = self.out.len() - written.lead.len();
        let moved = |scalar: OpenScalar| OpenScalar { output_end: start + scalar.output_end, ..scalar };
        self.out.push_str(&written.text[written.lead.len()..]);
        self.cursor = written.cursor;
        (self.last_scalar, self.guarded) = (written.last_scalar.map(moved), written.guarded.map(moved));
    }
}
