//! Finds any of a great many byte strings in a text.
//!
//! An automaton would take tens of bytes for each byte of a pattern, and a cluster has megabytes of certificates.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

/// A pattern is looked up by this many of its first bytes.
pub const START: usize = 5;
/// The start of a long value is enough to find it.
pub const LONGEST: usize = 512;

#[derive(Default)]
pub struct Patterns {
    all: HashSet<Box<[u8]>>,
    /// By their start, the lengths that patterns have.
    lengths: HashMap<[u8; START], Vec<usize>>,
    /// The lengths of those that are too short for that.
    short_lengths: Vec<usize>,
}

impl Patterns {
    pub fn add(&mut self, pattern: &[u8]) {
        let pattern = &pattern[..pattern.len().min(LONGEST)];
        if pattern.is_empty() || !self.all.insert(pattern.into()) {
            return;
        }
        let lengths = match pattern.first_chunk() {
            Some(start) => self.lengths.entry(*start).or_default(),
            None => &mut self.short_lengths,
        };
        if !lengths.contains(&pattern.len()) {
            lengths.push(pattern.len());
        }
    }

    /// Every place where a pattern stands in `text`, overlapping ones too.
    pub fn find(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let starts = if self.all.is_empty() { 0..0 } else { 0..text.len() };
        let candidates = starts.flat_map(move |start| {
            let lengths = text[start..].first_chunk().and_then(|start| self.lengths.get(start));
            lengths.into_iter().flatten().chain(&self.short_lengths).map(move |length| start..start + length)
        });
        candidates.filter(|place| text.get(place.clone()).is_some_and(|part| self.all.contains(part)))
    }
}
