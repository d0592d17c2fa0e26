//! Gathers what the rules remove from one object.

use std::collections::BTreeSet;

use super::evidence::{Evidence, Verdict};
use super::rule::{Rule, When};
use crate::krm::{Diagnostic, Item};
use crate::yaml::{Location, Node, Path};

/// The fields to be removed from one item.
pub struct Removal<'i> {
    item: &'i Item<'i>,
    evidence: Evidence<'i>,
    pub doomed: BTreeSet<Location>,
    /// What `keep` rules match. A default's removal can depend on another's, so these are known first.
    pub kept: BTreeSet<Location>,
    /// How many levels of parents go too, if nothing is left in them.
    prunes: Vec<(Location, usize)>,
    /// Removed although nothing shows who wrote them.
    doubtful: Vec<Location>,
}

impl<'i> Removal<'i> {
    pub fn new(item: &'i Item<'i>) -> Self {
        Self {
            item,
            evidence: Evidence::new(item),
            doomed: BTreeSet::new(),
            kept: BTreeSet::new(),
            prunes: Vec::new(),
            doubtful: Vec::new(),
        }
    }

    /// Tells whether the rule matched a field.
    pub fn add(&mut self, rule: &Rule) -> bool {
        if rule.when != When::Always && !self.evidence.came_from_server {
            return false;
        }
        let matches = rule.matches(self.item, &self.doomed);
        for location in &matches {
            let verdict = || self.evidence.verdict(location);
            let goes = match rule.when {
                When::Always | When::Exported => true,
                When::Default => self.is_unwanted_default(location),
                When::Foreign => verdict() == Verdict::NotAuthored,
                When::Unauthored => {
                    let verdict = verdict();
                    self.doubtful.extend((verdict == Verdict::Unknown).then(|| location.to_vec()));
                    verdict != Verdict::Authored
                }
            };
            if goes {
                self.doomed.insert(location.to_vec());
                let mut levels = rule.prune.max(usize::from(is_in_metadata_map(&self.item.root, location)));
                if rule.when == When::Default {
                    // A map that the author wrote stays even if it is empty.
                    let parents = (1..location.len()).rev().take(levels).map(|depth| &location[..depth]);
                    levels = parents.take_while(|parent| self.is_unwanted_default(parent)).count();
                }
                self.prunes.push((location.to_vec(), levels));
            }
        }
        !matches.is_empty()
    }

    pub fn is_unwanted_default(&self, location: &[usize]) -> bool {
        let holds_kept = self.kept.range(location.to_vec()..).next().is_some_and(|kept| kept.starts_with(location));
        self.evidence.came_from_server
            && !holds_kept
            && !(1..location.len()).any(|depth| self.kept.contains(&location[..depth]))
            && !self.evidence.is_spelt_out(location)
    }

    /// Takes `kept` out of the removal. A removed field above it loses only its other children.
    pub fn spare(&mut self, kept: &[usize]) {
        for depth in 1..kept.len() {
            if self.doomed.remove(&kept[..depth]) {
                let count = self.item.root.at(&kept[..depth]).map_or(0, Node::child_count);
                self.doomed.extend((0..count).map(|index| [&kept[..depth], &[index]].concat()));
            }
        }
        self.doomed.retain(|location| !location.starts_with(kept));
    }

    pub fn doubts(&self) -> Option<Diagnostic> {
        let removed = self.doubtful.iter().filter(|location| self.doomed.contains(*location));
        let paths: Vec<String> =
            removed.map(|location| Path::of_location(&self.item.root, location).to_string()).collect();
        let message = || {
            format!("removed {}, although nothing shows whether the author or the server set that", paths.join(", "))
        };
        let warning =
            || self.item.warning(&[], message()).help("export with --show-managed-fields, or pass --keep PATH");
        (!paths.is_empty()).then(warning)
    }

    pub fn finish(mut self) -> Vec<Location> {
        // The deepest come first, so that a parent is judged after all its children.
        let mut parents = BTreeSet::new();
        for (location, levels) in self.prunes.iter().filter(|(location, _)| self.doomed.contains(location)) {
            parents.extend(
                (location.len().saturating_sub(*levels).max(1)..location.len()).map(|depth| &location[..depth]),
            );
        }
        for parent in parents.into_iter().rev() {
            let count = self.item.root.at(parent).map_or(0, Node::child_count);
            if (0..count).all(|index| self.doomed.contains(&[parent, &[index]].concat())) {
                self.doomed.insert(parent.to_vec());
            }
        }
        self.doomed.into_iter().collect()
    }
}

/// Whether this is a label or an annotation. A server drops those maps when they are empty.
fn is_in_metadata_map(root: &Node, location: &[usize]) -> bool {
    let [above @ .., metadata, map, _] = location else { return false };
    root.at(above).is_some_and(|owner| {
        owner.key_at(*metadata) == Some("metadata")
            && matches!(owner.child(*metadata).and_then(|node| node.key_at(*map)), Some("labels" | "annotations"))
    })
}
