//! Limits what aliases expand to, since a few lines of them can stand for gigabytes.

use crate::error::{Category, SyntaxError};
use crate::node::{Entry, Node};

const MAX_ALIAS_BYTES: usize = 128 << 20;

/// The memory that aliases have expanded to so far. Files that share a budget are held to the limit together.
#[derive(Default)]
pub struct AliasBudget {
    spent: usize,
}

impl AliasBudget {
    /// Counts a copy of `node`, which is made `depth` levels down for the text at byte `at`.
    pub(crate) fn charge(&mut self, node: &Node, depth: usize, at: usize) -> Result<(), SyntaxError> {
        let indentation = node.indentation_at(0) / 4 + node.child_count() * depth * 2;
        self.spent += bytes_of_copy(node) + indentation;
        if self.spent > MAX_ALIAS_BYTES {
            let cause = format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(SyntaxError { category: Category::TooLarge, ..SyntaxError::new(at, cause) });
        }
        Ok(())
    }
}

/// A copy also holds the merged and shadowed entries, which `Node::weight_and_depth` leaves out.
fn bytes_of_copy(node: &Node) -> usize {
    let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
    let text = node.as_bytes().map_or(0, <[u8]>::len);
    let own = size_of::<Entry>() * if node.extra.is_some() { 3 } else { 1 };
    own + keys + text + node.children().chain(node.hidden_children()).map(bytes_of_copy).sum::<usize>()
}
