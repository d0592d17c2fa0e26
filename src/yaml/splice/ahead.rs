//! Writes the items of a long list on all cores, ahead of their turn.

use std::collections::HashMap;

use rayon::prelude::*;

use super::splicer::{Context, OpenScalar, Splicer};
use crate::yaml::node::{Flags, Node};

/// A shorter list is written by one thread.
pub const ITEMS_AT_ONCE: usize = 512;
/// A longer item waits for its turn, so that a batch takes little memory.
const LONGEST_ITEM: usize = 64 << 10;

/// One item's text, and the state in which it leaves the writer.
pub struct Written<'w> {
    /// The line break and indentation that the output was taken to end with. `text` starts with them.
    lead: &'w str,
    text: String,
    cursor: usize,
    last_scalar: Option<OpenScalar>,
    guarded: Option<OpenScalar>,
}

impl<'w> Splicer<'w> {
    /// None for an item whose text may depend on those before it, as it does with an alias or on a shared line.
    pub(super) fn write_ahead(&self, items: &[&'w Node<'w>], context: Context) -> Vec<Option<Written<'w>>> {
        let Self { document, text: source, layout, items_at_once, .. } = *self;
        let write = |item: &&'w Node<'w>| {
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
        };
        items.par_iter().map(write).collect()
    }

    /// Does what `node` would do for `item`.
    pub(super) fn add_item(&mut self, item: &'w Node<'w>, written: Option<Written>, context: Context) {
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
