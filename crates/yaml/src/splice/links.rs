//! Decides whether a map's merge keys and duplicates can stay in its text.

use std::collections::HashMap;

use crate::build::merge_sources;
use crate::node::{Flags, Node, Style};

/// Tracks the entries that a parser would read from one map of the output, as that is written.
pub struct ReadBack<'w> {
    /// What the map must read as. Empty if it has no merge keys or duplicates, as then nothing can differ.
    wanted: HashMap<&'w str, &'w Node<'w>>,
    /// What the output so far reads as.
    seen: HashMap<&'w str, &'w Node<'w>>,
}

impl<'w> ReadBack<'w> {
    pub fn new(node: &'w Node<'w>) -> Self {
        let has_hidden = node.hidden_children().next().is_some();
        let entries = if has_hidden { node.entries() } else { &[] };
        Self { wanted: entries.iter().map(|entry| (&*entry.key, &entry.value)).collect(), seen: HashMap::new() }
    }

    pub fn read(&mut self, key: Option<&'w str>, value: &'w Node<'w>) {
        if let Some(key) = key
            && !self.wanted.is_empty()
        {
            self.seen.insert(key, value);
        }
    }

    pub fn already_has(&self, key: Option<&str>, value: &Node) -> bool {
        key.and_then(|key| self.seen.get(key)).is_some_and(|seen| *seen == value)
    }

    /// Whether an overridden duplicate of `key` may stay. After any edit of that key it is cut, so that no old value is left.
    pub fn tolerates_shadowed(&self, key: &str) -> bool {
        let is_unedited =
            |node: &&Node| node.entry_span().is_some() && !node.flags.intersects(Flags::TOUCHED | Flags::REPLACED);
        self.wanted.get(key).is_some_and(is_unedited)
    }

    /// Tells whether a `<<` entry can stay, and notes what it supplies.
    ///
    /// It can't if it would bring back a removed key, or give a value that no later entry overrides.
    pub fn try_merge(&mut self, merge: &'w Node<'w>, anchors: &HashMap<&'w str, &'w Node<'w>>) -> bool {
        let follows_anchors = is_only_aliases(merge);
        let mut supplied = HashMap::new();
        for source in merge_sources(merge).rev() {
            let alias = if follows_anchors { source.extra.as_ref().and_then(|extra| extra.alias) } else { None };
            match alias.map_or(Some(source), |alias| anchors.get(alias).copied()) {
                // Once an anchor is cut, its name may mean a map around this very entry, which can't be merged into itself.
                Some(map) if map.is_map() && (alias.is_none() || map.origin.end <= merge.origin.entry_start) => {
                    supplied.extend(map.entries().iter().map(|entry| (&*entry.key, &entry.value)))
                }
                _ => return false,
            }
        }
        let fits = supplied.iter().all(|(key, value)| {
            self.wanted.get(key).is_some_and(|wanted| {
                let is_written = wanted.flags.contains(Flags::IN_SOURCE);
                let can_override = if is_written {
                    wanted.origin.entry_start > merge.origin.entry_start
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
