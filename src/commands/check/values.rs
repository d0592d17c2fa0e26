//! Holds the values of an object to their limits, once they have the right types. No message quotes a value.

use std::collections::HashSet;

use super::cel::Scope;
use super::rules::is_unset;
use super::validate::is_unknown;
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::{Limits, Schema, Syntax, matches_pattern};
use crate::object::OPENING;
use crate::yaml::{Content, Location, Node, Value, to_json};

#[derive(Default)]
pub struct Judge {
    /// To a server, an empty string or list in such a kind is the same as none.
    is_built_in: bool,
    /// The cluster's, if it is known.
    release: Option<u32>,
    location: Location,
    pub faults: Vec<Fault>,
    /// How many rules and patterns couldn't be run.
    pub skipped: usize,
}

pub struct Fault {
    pub location: Location,
    /// The key is at fault, and not its value.
    pub is_in_key: bool,
    pub problem: Problem,
}

/// Fills in what a server would. Each field that was there keeps its position.
pub fn add_defaults(node: &mut Value, limits: &Limits) {
    for (name, below) in limits.properties.iter().filter(|_| node.is_map()).collect::<Vec<_>>() {
        let is_missing = node.get(name).is_none_or(|value| value.is_null() && !below.nullable);
        if let Some(default) = below.default.as_ref().filter(|_| is_missing) {
            node.set(name, default.clone());
        }
    }
    for index in 0..node.child_count() {
        if let Some((below, child)) = limits.child(node.key_at(index)).zip(node.child_mut(index)) {
            if let Some(default) = below.default.as_ref().filter(|_| child.is_null() && !below.nullable) {
                child.replace(default.clone());
            }
            add_defaults(child, below);
        }
    }
}

pub fn holds_unknown(node: &Node) -> bool {
    is_unknown(node) || node.children().any(holds_unknown)
}

fn listed<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}

impl Judge {
    pub fn new(release: Option<u32>) -> Self {
        Self { release, ..Self::default() }
    }

    fn report(&mut self, problem: Problem) {
        self.faults.push(Fault { location: self.location.clone(), is_in_key: false, problem });
    }

    fn demand(&mut self, holds: bool, cause: impl FnOnce() -> String) {
        if !holds {
            self.report(Problem::new(Code::InvalidField, cause()));
        }
    }

    fn below(&mut self, steps: &[usize], work: impl FnOnce(&mut Self)) {
        self.location.extend(steps);
        work(self);
        self.location.truncate(self.location.len() - steps.len());
    }

    /// For the field of `root` that `keys` lead to, which is of a built-in type.
    pub fn built_in_at(&mut self, root: &Node, keys: &[&str], limits: Option<&Limits>) {
        if let Some(((at, node), limits)) = root.locate(keys).zip(root.dig(keys)).zip(limits) {
            let was_built_in = std::mem::replace(&mut self.is_built_in, true);
            self.below(&at, |judge| judge.visit(node, limits));
            self.is_built_in = was_built_in;
        }
    }

    /// Each built-in type within `node` has its own limits.
    pub fn built_in(&mut self, node: &Node, schema: &Schema) {
        self.built_in_at(node, &[], schema.type_name().and_then(Limits::built_in));
        for (index, child) in node.children().enumerate().filter(|(_, child)| child.is_collection()) {
            if let Some(below) = schema.child(node.key_at(index)).filter(|_| !self.is_status(node.key_at(index))) {
                self.below(&[index], |judge| judge.built_in(child, below));
            }
        }
    }

    /// A server discards the status of an object that is applied.
    fn is_status(&self, key: Option<&str>) -> bool {
        self.location.is_empty() && key == Some("status")
    }

    fn has(&self, map: &Node, name: &str, limits: &Limits) -> bool {
        let is_nullable = || limits.child(Some(name)).is_some_and(|below| below.nullable);
        match map.get(name) {
            value if self.is_built_in => !is_unset(value),
            value => value.is_some_and(|value| !value.is_null() || is_nullable()),
        }
    }

    pub fn visit(&mut self, node: &Node, limits: &Limits) {
        let is_lifted = limits.lifted_in.zip(self.release).is_some_and(|(lifted, release)| release >= lifted);
        if node.is_null() || is_unknown(node) || is_lifted {
            return;
        }
        let earlier = self.faults.len();
        match node.content() {
            Content::Int(number) => self.number(*number as f64, limits),
            Content::Float(number) => self.number(*number, limits),
            Content::Text(text) => self.text(text, limits),
            Content::List(_) => self.list(node, limits),
            Content::Map(_) => self.map(node, limits),
            _ => {}
        }
        self.demand(limits.choices.is_empty() || limits.choices.iter().any(|choice| choice == node), || {
            format!("this field takes one of {}", Vec::from_iter(limits.choices.iter().map(to_json)).join(", "))
        });
        // Alternatives and rules would only report the same mistake again.
        if self.faults.len() == earlier {
            self.alternatives(node, limits);
            self.rules(node, limits);
        }
    }

    fn number(&mut self, number: f64, limits: &Limits) {
        for (bound, is_exclusive, sign, words) in [
            (limits.minimum, limits.exclusive_minimum, 1.0, ["at least", "above"]),
            (limits.maximum, limits.exclusive_maximum, -1.0, ["at most", "below"]),
        ] {
            let Some(bound) = bound else { continue };
            self.demand((number - bound) * sign > 0.0 || (number == bound && !is_exclusive), || {
                format!("this number must be {} {bound}", words[usize::from(is_exclusive)])
            });
        }
        if let Some(step) = limits.multiple_of {
            let times = number / step;
            self.demand((times - times.round()).abs() < 1e-9, || format!("this number must be a multiple of {step}"));
        }
    }

    fn size(&mut self, size: usize, least: Option<usize>, most: Option<usize>, unit: &str) {
        let cause =
            |words, bound| format!("this field takes {words} {bound} {unit}{}", if bound == 1 { "" } else { "s" });
        least.into_iter().for_each(|least| self.demand(size >= least, || cause("at least", least)));
        most.into_iter().for_each(|most| self.demand(size <= most, || cause("at most", most)));
    }

    fn text(&mut self, text: &str, limits: &Limits) {
        self.size(text.chars().count(), limits.min_length, limits.max_length, "character");
        if let Some(syntax) = limits.syntax.as_deref().and_then(Syntax::named).or(Syntax::of_format(&limits.format)) {
            self.demand((syntax.fits)(text), || format!("this field takes {}", syntax.description));
        }
        if let Some(pattern) = &limits.pattern {
            let matches = matches_pattern(pattern, text);
            self.skipped += usize::from(matches.is_none());
            self.demand(matches != Some(false), || format!("this text must match the pattern {pattern}"));
        }
    }

    fn list(&mut self, list: &Node, limits: &Limits) {
        self.size(list.child_count(), limits.min_items, limits.max_items, "item");
        let (mut seen, keys) = (HashSet::new(), &limits.list_keys);
        for (index, item) in list.items().iter().enumerate() {
            let is_named = !keys.is_empty() && (!self.is_built_in || keys.iter().all(|key| !is_unset(item.get(key))));
            let identity = match limits.list_type == "set" {
                true => Some(vec![Some(to_json(&item.to_value().sorted()))]),
                false => is_named.then(|| keys.iter().map(|key| item.get(key).map(to_json)).collect()),
            };
            self.below(&[index], |judge| {
                judge.demand(identity.is_none_or(|identity| seen.insert(identity)), || match keys.is_empty() {
                    true => "the list has this item twice".to_owned(),
                    false => format!("an earlier item has the same {}", listed(keys)),
                });
                if let Some(items) = &limits.items {
                    let takes_null = judge.is_built_in || items.nullable || items.type_name.is_empty();
                    judge.demand(takes_null || !item.is_null(), || "this item is empty".to_owned());
                    judge.visit(item, items);
                }
            });
        }
    }

    fn map(&mut self, map: &Node, limits: &Limits) {
        let is_present = |key: &str| limits.is_free_map() && self.is_built_in || self.has(map, key, limits);
        let present = Vec::from_iter(map.entries().iter().enumerate().filter(|(_, entry)| is_present(&entry.key)));
        self.size(present.len(), limits.min_properties, limits.max_properties, "field");
        if limits.max_bytes.is_some() {
            let bytes = map.children().filter_map(Node::as_bytes).map(<[u8]>::len).sum();
            self.size(bytes, None, limits.max_bytes, "byte");
        }
        let of_object = ["apiVersion", "kind"].into_iter().filter(|_| limits.is_embedded_object);
        for name in limits.required.iter().map(String::as_str).chain(of_object) {
            if !self.has(map, name, limits) && !self.is_status(Some(name)) {
                self.report(problem!(RequiredField, "the required field `{name}` is missing"));
            }
        }
        let rivals = Vec::from_iter(limits.at_most_one.iter().filter(|name| self.has(map, name, limits)));
        self.demand(rivals.len() < 2, || format!("these fields exclude each other: {}", listed(rivals)));
        if limits.is_embedded_object {
            self.built_in_at(map, &["kind"], Limits::built_in("kind"));
            self.built_in_at(map, &["metadata"], Limits::built_in("metadata"));
        }
        let key_syntax = limits.key_syntax.as_deref().and_then(Syntax::named);
        for (index, entry) in present {
            if let Some(syntax) = key_syntax.filter(|syntax| !(syntax.fits)(&entry.key) && !entry.key.contains(OPENING))
            {
                let problem = problem!(InvalidField, "a key of this map takes {}", syntax.description);
                self.faults.push(Fault { location: [&self.location[..], &[index]].concat(), is_in_key: true, problem });
            }
            if let Some(below) = limits.child(Some(&entry.key)).filter(|_| !self.is_status(Some(&entry.key))) {
                self.below(&[index], |judge| judge.visit(&entry.value, below));
            }
        }
    }

    /// What `node` would get wrong under other limits.
    fn faults_under(&mut self, node: &Node, limits: &Limits) -> Vec<Fault> {
        let earlier = self.faults.len();
        self.visit(node, limits);
        self.faults.split_off(earlier)
    }

    fn alternatives(&mut self, node: &Node, limits: &Limits) {
        limits.all_of.iter().for_each(|part| self.visit(node, part));
        // A value that isn't known fits every alternative.
        let is_known = || !holds_unknown(node);
        for (choices, most) in [(&limits.any_of, usize::MAX), (&limits.one_of, 1)] {
            let results = Vec::from_iter(choices.iter().map(|choice| self.faults_under(node, choice)));
            let fitting = Vec::from_iter(choices.iter().zip(&results).filter(|(_, faults)| faults.is_empty()));
            if fitting.len() > most && is_known() {
                let names = listed(fitting.iter().flat_map(|(choice, _)| &choice.required));
                let problem = problem!(InvalidField, "this fits more than one of the forms that its definition allows");
                self.report(problem.help_if_any((!names.is_empty()).then(|| format!("keep only one of {names}"))));
            } else if fitting.is_empty() {
                // The alternative that fails furthest down is likely the one that was meant.
                let depth = |faults: &Vec<Fault>| faults.iter().map(|fault| fault.location.len()).min();
                self.faults.extend(results.into_iter().max_by_key(depth).into_iter().flatten());
            }
        }
        if let Some(not) = &limits.not {
            let holds = !self.faults_under(node, not).is_empty() || !is_known();
            self.demand(holds, || match not.syntax.as_deref().and_then(Syntax::named) {
                Some(syntax) => format!("this can't be {}", syntax.description),
                None if let Some(pattern) = &not.pattern => format!("this text can't match the pattern {pattern}"),
                None if not.required.is_empty() => "this has a form that its definition forbids".to_owned(),
                None => format!("this can't have {}", listed(&not.required)),
            });
        }
    }

    fn rules(&mut self, node: &Node, limits: &Limits) {
        let applies = |names: &[String]| names.iter().all(|name| self.has(node, name, limits));
        let rules = Vec::from_iter(limits.rules.iter().filter(|rule| applies(&rule.conditions)));
        if rules.is_empty() {
            return;
        }
        let (scope, is_known) = (Scope::of(node, limits, self.is_built_in), !holds_unknown(node));
        for rule in rules {
            match scope.meets(rule) {
                Some(true) => {}
                Some(false) if is_known => {
                    // A rule's `messageExpression` may quote values, so it is never run.
                    let words = rule.message.clone().unwrap_or_else(|| format!("this breaks the rule {}", rule.rule));
                    let problem = Problem::new(Code::InvalidField, Vec::from_iter(words.split_whitespace()).join(" "));
                    let keys = Vec::from_iter(rule.field_path.split('.').skip(1));
                    self.below(&node.locate(&keys).unwrap_or_default(), |judge| judge.report(problem));
                }
                _ => self.skipped += 1,
            }
        }
    }
}
