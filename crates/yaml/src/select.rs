//! The one value that a path names, or why there is none.

use crate::node::{Node, Value};
use crate::path::{Path, Segment};

/// Where a path stopped, and why.
pub struct NoValue<'n> {
    /// How many segments were followed.
    pub depth: usize,
    /// The node that they led to.
    pub node: &'n Node<'n>,
    /// Why the next segment led no further.
    pub miss: Miss,
}

/// Why a segment selects no single value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The map or list has no such key or item.
    NoSuchChild,
    /// A pattern with `*` matches nothing.
    NoMatch,
    /// `[key=value]` matches this many items.
    Several(usize),
    /// The node is a scalar, so it has no children.
    Scalar,
}

impl<'n> NoValue<'n> {
    /// For a segment that selects `count` children of `node`, where it should select one.
    pub fn of_count(node: &'n Node<'n>, depth: usize, count: usize) -> Self {
        let miss = match count {
            0 if node.is_collection() || node.is_null() => Miss::NoSuchChild,
            0 => Miss::Scalar,
            _ => Miss::Several(count),
        };
        Self { depth, node, miss }
    }
}

impl Path {
    /// A copy of what the segments from `from` on lead to in `node`. With a `*` among them, that is a list.
    pub fn select<'n>(&self, mut node: &'n Node<'n>, from: usize) -> Result<Value, NoValue<'n>> {
        for (depth, segment) in self.0.iter().enumerate().skip(from) {
            if matches!(segment, Segment::Glob(_)) && node.is_collection() {
                let mut matches = Vec::new();
                let rest = Self(self.0[depth..].to_vec());
                rest.visit(node, &mut Vec::new(), &mut |_, found| matches.push(found.to_value()));
                let no_match = NoValue { depth, node, miss: Miss::NoMatch };
                return if matches.is_empty() { Err(no_match) } else { Ok(Value::list(matches)) };
            }
            let mut matches = Vec::new();
            segment.for_each_match(node, |_, child| matches.push(child));
            match matches[..] {
                [only] => node = only,
                _ => return Err(NoValue::of_count(node, depth, matches.len())),
            }
        }
        Ok(node.to_value())
    }
}
