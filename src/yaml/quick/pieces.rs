//! Parses the items of a large List on all cores.

use std::sync::Arc;

use rayon::prelude::*;

use super::parser::{BlockText, Doubt, Parser, Quick};
use crate::yaml::memory;
use crate::yaml::node::Node;

/// A piece is searched for the marker and then parsed, so it should fit the cache of one core.
const PIECE_BYTES: usize = 256 << 10;

impl<'a> Parser<'a, '_> {
    /// The items of a list under a document's own key.
    ///
    /// A cut that falls inside a quoted scalar leaves it unclosed, which is a doubt like any other.
    pub(super) fn items_at_top(&mut self, column: usize) -> Quick<Vec<Node<'a>>> {
        if self.text.len() - self.at <= 2 * PIECE_BYTES {
            return self.items(column, 1);
        }
        let (text, item_start) = (self.text, format!("\n{}- ", " ".repeat(column)));
        let item_start = memchr::memmem::Finder::new(&item_start);
        let next_cut = |cut: &usize| {
            let from = cut + PIECE_BYTES;
            item_start.find(text.as_bytes().get(from..)?).map(|found| from + found + 1 + column)
        };
        let starts: Vec<usize> = std::iter::successors(Some(self.at), next_cut).collect();
        let piece = |(number, &at): (usize, &usize)| {
            let end = starts.get(number + 1).map_or(text.len(), |next| next - column);
            memory::admit(4 * PIECE_BYTES).map_err(|_| Doubt::Document)?;
            // Each piece gets its own `Arc`, so that the threads don't contend for one reference count.
            let lazy = self.lazy.map(|lazy| Arc::new(BlockText::clone(lazy)));
            let mut parser = Parser { at, column, lazy: lazy.as_ref(), ..Parser::new(&text[..end]) };
            parser.items(column, 1).map(|items| (items, parser.at, parser.column, parser.is_at_end()))
        };
        // A thread takes one piece at a time, so that all finish together.
        let pieces: Vec<Quick<_>> = starts.par_iter().with_max_len(1).enumerate().map(piece).collect();
        let mut all = Vec::with_capacity(pieces.iter().flatten().map(|(items, ..)| items.len()).sum());
        for (number, piece) in pieces.into_iter().enumerate() {
            let (mut items, at, column, is_at_end) = piece?;
            all.append(&mut items);
            (self.at, self.column) = (at, column);
            // The later pieces are of another list, and each such list would cost them all again.
            if !is_at_end {
                return if starts.len() - number > 2 { Err(Doubt::Document) } else { Ok(all) };
            }
        }
        Ok(all)
    }
}
