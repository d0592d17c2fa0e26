//! Finds the few rules that may match an object, by following all their paths in one walk.

use foldhash::HashMap;

use super::rule::{Rule, Within};
use crate::yaml::{Node, Segment, list_index};

/// The rules for one kind.
pub struct Shortlist<'r> {
    rules: Vec<&'r Rule>,
    paths: Branch<'r>,
}

/// A path of a rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    rule: usize,
    /// Its position in `Rule::paths`. None for the path of the first condition, which holds only where that exists.
    path: Option<usize>,
}

/// The paths that start with the same segments.
#[derive(Default)]
struct Branch<'r> {
    ending: Vec<Lead>,
    /// Those that end here or further on.
    all: Vec<Lead>,
    by_key: HashMap<&'r str, Branch<'r>>,
    /// What isn't a plain map key.
    by_pattern: Vec<(&'r Segment, Branch<'r>)>,
}

impl<'r> Shortlist<'r> {
    pub fn new(rules: Vec<&'r Rule>) -> Self {
        let mut paths = Branch::default();
        for (number, rule) in rules.iter().enumerate() {
            let condition = rule.conditions.first().map(|condition| (None, &condition.path));
            for (position, path) in rule.paths().enumerate().map(|(at, path)| (Some(at), path)).chain(condition) {
                let lead = Lead { rule: number, path: position };
                match (rule.within, &rule.under[..]) {
                    (Within::Object, []) => paths.add(path.0.iter(), lead),
                    (Within::Object, starts) => {
                        starts.iter().for_each(|start| paths.add(start.0.iter().chain(&path.0), lead));
                    }
                    _ => paths.add([].iter(), lead),
                }
            }
        }
        Self { rules, paths }
    }

    /// Calls `visit` for the rules in their order, with the positions of their paths. No other path matches `object`.
    pub fn for_each_candidate(&self, object: &Node, mut visit: impl FnMut(&'r Rule, &dyn Fn(usize) -> bool)) {
        let mut leads = Vec::with_capacity(self.rules.len());
        self.paths.follow(object, &mut leads);
        leads.sort_unstable();
        for leads in leads.chunk_by(|left, right| left.rule == right.rule) {
            let rule = self.rules[leads[0].rule];
            let may_apply = rule.conditions.is_empty() || leads[0].path.is_none();
            if may_apply && leads.iter().any(|lead| lead.path.is_some()) {
                visit(rule, &|position| leads.iter().any(|lead| lead.path == Some(position)));
            }
        }
    }
}

impl<'r> Branch<'r> {
    fn add(&mut self, mut segments: impl Iterator<Item = &'r Segment>, lead: Lead) {
        self.all.push(lead);
        match segments.next() {
            None => self.ending.push(lead),
            Some(Segment::Key(key)) if list_index(key).is_none() => {
                self.by_key.entry(key).or_default().add(segments, lead);
            }
            Some(pattern) => {
                let position = self.by_pattern.iter().position(|(known, _)| *known == pattern).unwrap_or_else(|| {
                    self.by_pattern.push((pattern, Self::default()));
                    self.by_pattern.len() - 1
                });
                self.by_pattern[position].1.add(segments, lead);
            }
        }
    }

    fn follow(&self, node: &Node, leads: &mut Vec<Lead>) {
        // Looking inside would build it, which the rule itself can often avoid.
        if node.is_unread() {
            return leads.extend(&self.all);
        }
        leads.extend(&self.ending);
        if !self.by_key.is_empty() {
            for entry in node.entries() {
                self.by_key.get(&*entry.key).into_iter().for_each(|branch| branch.follow(&entry.value, leads));
            }
        }
        for (pattern, branch) in &self.by_pattern {
            pattern.for_each_match(node, |_, child| branch.follow(child, leads));
        }
    }
}
