//! Finds the few rules that may match an object, by following all their paths in one walk.

use std::ops::Range;

use foldhash::HashMap;

use super::rule::{Rule, Within};
use crate::krm::Item;
use crate::yaml::{Node, Segment, list_index};

/// The rules for one kind.
#[derive(Default)]
pub struct Shortlist<'r> {
    rules: Vec<Listed<'r>>,
    path_count: usize,
    from_object: Branch<'r>,
    from_pod_template: Branch<'r>,
    from_container: Branch<'r>,
}

/// The paths of all the rules are numbered in one row.
type PathNumber = usize;

/// A rule, and the numbers of its paths.
struct Listed<'r> {
    rule: &'r Rule,
    /// In the order of `Rule::paths`.
    paths: Range<PathNumber>,
    /// The path of the rule's first condition. An object that lacks this path fails the condition.
    condition: Option<PathNumber>,
}

/// The paths that start with the same segments.
#[derive(Default)]
struct Branch<'r> {
    ending: Vec<PathNumber>,
    /// Those that end here or further on.
    all: Vec<PathNumber>,
    by_key: HashMap<&'r str, Branch<'r>>,
    /// A set of bits, one for each length that those keys have. It rules out most other keys by their length alone.
    key_lengths: u64,
    /// What isn't a plain map key.
    by_pattern: Vec<(&'r Segment, Branch<'r>)>,
}

impl<'r> Shortlist<'r> {
    pub fn new(rules: impl Iterator<Item = &'r Rule>) -> Self {
        let mut list = Self::default();
        for rule in rules {
            let first = list.path_count;
            rule.paths().for_each(|path| _ = list.add(rule, &path.0));
            let paths = first..list.path_count;
            let condition = rule.conditions.first().map(|condition| list.add(rule, &condition.path.0));
            list.rules.push(Listed { rule, paths, condition });
        }
        list
    }

    fn add(&mut self, rule: &'r Rule, path: &'r [Segment]) -> PathNumber {
        let root = match rule.within {
            Within::Object => &mut self.from_object,
            Within::PodTemplate => &mut self.from_pod_template,
            Within::Container => &mut self.from_container,
        };
        let number = self.path_count;
        self.path_count += 1;
        if rule.under.is_empty() {
            root.add(path.iter(), number);
        }
        rule.under.iter().for_each(|start| root.add(start.0.iter().chain(path), number));
        number
    }

    /// Calls `visit` for the rules in their order, with the positions of their paths. No other path matches `item`.
    pub fn for_each_candidate(&self, item: &Item, mut visit: impl FnMut(&'r Rule, &dyn Fn(usize) -> bool)) {
        let mut is_reached = vec![false; self.path_count];
        self.from_object.follow(&item.root, &mut is_reached);
        if let Some(template) = item.pod_template() {
            self.from_pod_template.follow(template, &mut is_reached);
        }
        // Only if a rule needs them, because listing the containers parses those that were left unread.
        if !self.from_container.all.is_empty() {
            item.containers().iter().for_each(|(_, container)| self.from_container.follow(container, &mut is_reached));
        }
        for Listed { rule, paths, condition } in &self.rules {
            let may_match = &is_reached[paths.clone()];
            if condition.is_none_or(|number| is_reached[number]) && may_match.contains(&true) {
                visit(rule, &|position| may_match[position]);
            }
        }
    }
}

impl<'r> Branch<'r> {
    fn add(&mut self, mut segments: impl Iterator<Item = &'r Segment>, number: PathNumber) {
        self.all.push(number);
        match segments.next() {
            None => self.ending.push(number),
            Some(Segment::Key(key)) if list_index(key).is_none() => {
                self.key_lengths |= length_bit(key);
                self.by_key.entry(key).or_default().add(segments, number);
            }
            Some(pattern) => {
                let position = self.by_pattern.iter().position(|(known, _)| *known == pattern).unwrap_or_else(|| {
                    self.by_pattern.push((pattern, Self::default()));
                    self.by_pattern.len() - 1
                });
                self.by_pattern[position].1.add(segments, number);
            }
        }
    }

    fn follow(&self, node: &Node, is_reached: &mut [bool]) {
        // Looking inside would build it, which the rule itself can often avoid.
        if node.is_unread() {
            return self.all.iter().for_each(|&number| is_reached[number] = true);
        }
        self.ending.iter().for_each(|&number| is_reached[number] = true);
        if !self.by_key.is_empty() {
            for entry in node.entries().iter().filter(|entry| self.key_lengths & length_bit(&entry.key) != 0) {
                self.by_key.get(&*entry.key).into_iter().for_each(|branch| branch.follow(&entry.value, is_reached));
            }
        }
        for (pattern, branch) in &self.by_pattern {
            pattern.for_each_match(node, |_, child| branch.follow(child, is_reached));
        }
    }
}

/// All long keys share the last bit.
fn length_bit(key: &str) -> u64 {
    1 << key.len().min(63)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Shortlist;
    use crate::functions::strip::rule::Within;
    use crate::functions::strip::{built_in_rules, known_by_name};
    use crate::kinds::DEFAULTS;
    use crate::krm::Item;
    use crate::yaml::parse_value;

    #[test]
    fn the_shortlist_loses_no_match_of_any_rule() {
        let rules = [known_by_name().unwrap(), built_in_rules(DEFAULTS).unwrap()].concat();
        let (shortlist, removed) = (Shortlist::new(rules.iter()), BTreeSet::new());
        let export = parse_value(include_str!("../../../fixtures/live/traps.client-applied.yaml")).unwrap();
        let mut starts = Vec::new();
        for item in export.items_at(&["items"]).iter().cloned().map(Item::from_value) {
            let mut found = Vec::new();
            shortlist.for_each_candidate(&item, |rule, may_match| {
                let matches = rule.matches_among(&item, &removed, may_match);
                starts.extend(matches.first().map(|_| rule.within));
                found.extend(matches);
            });
            let all: Vec<_> = rules.iter().flat_map(|rule| rule.matches(&item, &removed)).collect();
            assert_eq!(found, all, "{}", item.reference());
        }
        assert!([Within::Object, Within::PodTemplate, Within::Container].iter().all(|start| starts.contains(start)));
    }
}
