//! Decides whether a map's merge keys and duplicates can stay in its text.

use std::collections::HashMap;

use crate::yaml::build::merge_sources;
use crate::yaml::node::{Flags, Node, Style};

/// Follows what someone reading the output would make of one map.
pub struct ReadBack<'w> {
    /// What the map must read as. Empty if it has no hidden entries, as then nothing can differ.
    wanted: HashMap<&'w str, &'w Node<'w>>,
    seen: HashMap<&'w str, &'w Node<'w>>,
}

impl<'w> ReadBack<'w> {
    pub fn new(node: &'w Node<'w>) -> Self {
        let has_hidden =
            node.extra.as_ref().is_some_and(|extra| !extra.merges.is_empty() || !extra.shadowed.is_empty());
        let entries = if has_hidden { node.entries() } else { &[] };
        Self { wanted: entries.iter().map(|entry| (&*entry.key, &entry.value)).collect(), seen: HashMap::new() }
    }

    pub fn read(&mut self, key: Option<&'w str>, value: &'w Node<'w>) {
        if let Some(key) = key.filter(|_| !self.wanted.is_empty()) {
            self.seen.insert(key, value);
        }
    }

    pub fn already_has(&self, key: Option<&str>, value: &Node) -> bool {
        key.and_then(|key| self.seen.get(key)).is_some_and(|seen| *seen == value)
    }

    /// An overridden duplicate goes with any edit of its key, so that no stale copy stays.
    pub fn tolerates_shadowed(&self, key: &str) -> bool {
        let is_unedited =
            |node: &&Node| node.entry_span().is_some() && !node.flags.intersects(Flags::TOUCHED | Flags::REPLACED);
        self.wanted.get(key).is_some_and(is_unedited)
    }

    /// Reads a `<<` entry, unless it would bring in a key or value that nothing later can undo.
    pub fn try_merge(&mut self, merge: &'w Node<'w>, anchors: &HashMap<&'w str, &'w Node<'w>>) -> bool {
        let follows_anchors = is_only_aliases(merge);
        let mut supplied = HashMap::new();
        for source in merge_sources(merge).rev() {
            let alias = source.extra.as_ref().and_then(|extra| extra.alias).filter(|_| follows_anchors);
            match alias.map_or(Some(source), |alias| anchors.get(alias).copied()) {
                // An anchor of the same name may have come to be the one around this very entry.
                Some(map) if map.is_map() && (alias.is_none() || map.origin.end <= merge.origin.slot) => {
                    supplied.extend(map.entries().iter().map(|entry| (&*entry.key, &entry.value)))
                }
                _ => return false,
            }
        }
        let fits = supplied.iter().all(|(key, value)| {
            self.wanted.get(key).is_some_and(|wanted| {
                let is_written = wanted.flags.contains(Flags::WRITTEN);
                let can_override = if is_written {
                    wanted.origin.slot > merge.origin.slot
                } else {
                    follows_anchors || self.tolerates_shadowed(key)
                };
                can_override || wanted == value
            })
        });
        if fits {
            self.seen.extend(supplied);
        }
        fits
    }
}

/// True for `*a` and `[*a, *b]`.
pub fn is_only_aliases(merge: &Node) -> bool {
    let is_bare_list = merge.style != Style::Alias && merge.extra.is_none();
    (merge.is_map() || is_bare_list) && merge_sources(merge).all(|source| source.style == Style::Alias)
}
