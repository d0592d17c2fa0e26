//! Finds the few rules that may match an object, by following all their paths in one walk.

use super::rule::{Rule, Within};
use crate::yaml::{Node, Path, Segment};

/// The rules for one kind.
pub struct Shortlist<'r> {
    rules: Vec<&'r Rule>,
    paths: Branch<'r>,
}

/// The paths that start with the same segments.
#[derive(Default)]
struct Branch<'r> {
    /// The numbers of the rules with a path that ends here.
    ending: Vec<usize>,
    children: Vec<(&'r Segment, Branch<'r>)>,
}

impl<'r> Shortlist<'r> {
    pub fn new(rules: Vec<&'r Rule>) -> Self {
        let mut paths = Branch::default();
        for (number, rule) in rules.iter().enumerate() {
            if rule.within != Within::Object {
                paths.ending.push(number);
                continue;
            }
            // A condition holds only where its path leads somewhere, and it is rarer than what the rule removes.
            let needed: Vec<&Path> = rule.conditions.first().map_or_else(|| rule.paths().collect(), |c| vec![&c.path]);
            let starts = rule.under.iter().map(|path| &path.0[..]).chain(rule.under.is_empty().then_some(&[][..]));
            for start in starts {
                for path in &needed {
                    start.iter().chain(&path.0).fold(&mut paths, Branch::child).ending.push(number);
                }
            }
        }
        Self { rules, paths }
    }

    /// In their order. No other rule matches `object`.
    pub fn for_object(&self, object: &Node) -> impl Iterator<Item = &'r Rule> {
        let mut may_match = vec![false; self.rules.len()];
        self.paths.follow(object, &mut may_match);
        self.rules.iter().zip(may_match).filter_map(|(rule, may_match)| may_match.then_some(*rule))
    }
}

impl<'r> Branch<'r> {
    fn child(&mut self, segment: &'r Segment) -> &mut Self {
        let position = self.children.iter().position(|(known, _)| *known == segment).unwrap_or_else(|| {
            self.children.push((segment, Self::default()));
            self.children.len() - 1
        });
        &mut self.children[position].1
    }

    fn follow(&self, node: &Node, may_match: &mut [bool]) {
        // Looking inside would build it, which the rule itself can often avoid.
        if node.is_unread() {
            return self.mark_all(may_match);
        }
        self.ending.iter().for_each(|&number| may_match[number] = true);
        for (segment, branch) in &self.children {
            segment.for_each_match(node, |_, child| branch.follow(child, may_match));
        }
    }

    fn mark_all(&self, may_match: &mut [bool]) {
        self.ending.iter().for_each(|&number| may_match[number] = true);
        self.children.iter().for_each(|(_, branch)| branch.mark_all(may_match));
    }
}
