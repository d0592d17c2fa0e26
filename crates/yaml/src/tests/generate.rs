//! Seeded random documents in every style that people write.

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use crate::Value;

const KEYS: &[&str] = &["a", "b", "c", "d", "\"e f\"", "'g'", "é", "on", "k.io/x"];
const SCALARS: &[&str] =
    &["x", "1", "yes", "~", "0644", "\"q\\n\"", "'it''s'", "a b", "1.5", "世界", "!!str 3", "\"\""];
const STRINGS: &[&str] = &[
    "",
    " ",
    "x",
    "no",
    "004",
    "1e3",
    "a: b",
    "a #b",
    "- x",
    "[",
    "a,b",
    "'",
    "\"",
    "\\",
    "l1\nl2",
    "l1\nl2\n",
    "l1\n\n",
    "\n",
    " lead\nx",
    "t\tt\n\tu",
    "a\r\nb",
    "\u{85}\u{2028}",
    "\u{feff}",
    "🚀",
    "---",
    "<<",
    "*a",
    "# c\n  # d\n",
    "k:",
    "?",
    "\u{7f}",
    "x\n \ny\n",
    "x\n---\ny",
];

pub struct Generator<'r> {
    pub rng: &'r mut TestRng,
    /// Finished anchors, and whether each is a map.
    anchors: Vec<(String, bool)>,
    out: String,
}

impl<'r> Generator<'r> {
    pub fn new(rng: &'r mut TestRng) -> Self {
        Self { rng, anchors: Vec::new(), out: String::new() }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.below(options.len())]
    }

    fn put(&mut self, options: &[&'static str]) {
        let text = self.pick(options);
        self.out.push_str(text);
    }

    pub fn string(&mut self) -> String {
        if self.one_in(40) { "long ".repeat(300) } else { self.pick(STRINGS).to_owned() }
    }

    pub fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 4 } else { 6 }) {
            0 => [Value::null(), true.into(), (-7).into(), Value::from_float(1e21), Value::from_float(0.5)]
                [self.below(5)]
            .clone(),
            1..=3 => self.string().into(),
            4 => Value::list((0..self.below(3)).map(|_| self.value(depth - 1))),
            _ => (0..self.below(3)).fold(Value::empty_map(), |mut map, _| {
                map.set(&self.string(), self.value(depth - 1));
                map
            }),
        }
    }

    pub fn document(&mut self) -> String {
        if self.one_in(5) {
            let root = Value::map([("a", self.value(3)), ("b", self.value(3))]);
            let unit = self.pick(&["", "  ", "\t"]);
            return if unit.is_empty() { crate::to_json(&root) } else { crate::to_pretty_json(&root, unit) };
        }
        self.put(&["", "", "---\n", "--- # head\n"]);
        self.block(true, 0, 3, false);
        let text = std::mem::take(&mut self.out);
        let text = if self.one_in(6) { text.strip_suffix('\n').unwrap_or(&text) } else { &text };
        if self.one_in(6) { text.replace('\n', "\r\n") } else { text.to_owned() }
    }

    fn end_line(&mut self) {
        self.put(&["\n", "\n", "\n", " # note\n", "  \n", "\n\n", "\n# low\n", "\n          # deep\n"]);
    }

    fn indent(&mut self, column: usize) {
        self.out.push_str(&" ".repeat(column));
    }

    fn alias(&mut self, needs_map: bool) -> Option<String> {
        let index = self.below(self.anchors.len().max(1));
        self.anchors.get(index).filter(|(_, is_map)| *is_map || !needs_map).map(|(name, _)| format!("*{name}"))
    }

    fn merge(&mut self) -> Option<String> {
        let first = self.one_in(4).then(|| self.alias(true))??;
        Some(match (self.below(4), self.alias(true)) {
            (0, Some(second)) => format!("<<: [{first} , {second} ]"),
            (1, _) => "<<: {a: 1, z: 2}".into(),
            _ => format!("<<: {first} "),
        })
    }

    fn block(&mut self, is_map: bool, column: usize, depth: usize, line_is_begun: bool) {
        for index in 0..=self.below(4) {
            self.indent(if index == 0 && line_is_begun { 0 } else { column });
            if let Some(merge) = is_map.then(|| self.merge()).flatten() {
                self.out.push_str(&merge);
                self.end_line();
                continue;
            }
            if is_map {
                let is_explicit = self.one_in(15);
                self.out.push_str(if is_explicit { "? " } else { "" });
                self.put(KEYS);
                if is_explicit {
                    self.out.push('\n');
                    self.indent(column);
                }
            }
            self.out.push(if is_map { ':' } else { '-' });
            self.block_value(column, depth, is_map);
        }
    }

    fn block_value(&mut self, column: usize, depth: usize, after_key: bool) {
        if let Some(alias) = self.one_in(6).then(|| self.alias(false)).flatten() {
            self.out.push_str(&format!(" {alias}"));
            return self.end_line();
        }
        let anchor = self.one_in(4).then(|| format!("n{}", self.below(4)));
        if let Some(name) = &anchor {
            self.anchors.retain(|(other, _)| other != name);
            self.out.push_str(&format!(" &{name}"));
        }
        let form = self.below(if depth == 0 { 5 } else { 9 });
        match form {
            0 => self.end_line(),
            1 | 2 => {
                if self.one_in(8) {
                    self.out.push_str(&format!("\n{}", " ".repeat(column + 1)));
                }
                self.out.push(' ');
                self.flow(2, column);
                self.end_line();
            }
            3 => self.out.push_str(&format!(" folded\n{}plain\n", " ".repeat(column + 1))),
            4 => {
                self.put(&[" |", " |-", " |+", " >", " >+", " |2", " | # head"]);
                self.out.push('\n');
                for _ in 0..self.below(3) {
                    self.indent(column + 2);
                    self.put(&["text\n", "# kept\n", "k: v\n\n", "end \n"]);
                }
                self.put(&["", "", "\n", "# after\n"]);
            }
            _ if !after_key && anchor.is_none() && !self.one_in(4) => {
                self.out.push(' ');
                self.block(form < 8, column + 2, depth - 1, true);
            }
            _ => {
                self.end_line();
                let step = if form == 8 && after_key && self.one_in(2) { 0 } else { 1 + self.below(4) };
                self.block(form < 8, column + step, depth - 1, false);
            }
        }
        if let Some(name) = anchor.filter(|name| self.anchors.iter().all(|(other, _)| other != name)) {
            self.anchors.push((name, (5..8).contains(&form)));
        }
    }

    fn flow(&mut self, depth: usize, column: usize) {
        let form = self.below(if depth == 0 { 1 } else { 4 });
        if form < 2 {
            return self.put(SCALARS);
        }
        let is_map = form == 2;
        self.out.push(if is_map { '{' } else { '[' });
        let count = self.below(4);
        for index in 0..count {
            let gap = self.pick(&["", " ", " ", "\n", " # gap\n"]);
            self.out.push_str(gap);
            self.indent(if gap.ends_with('\n') { column + 2 } else { 0 });
            if let Some(merge) = is_map.then(|| self.merge()).flatten() {
                self.out.push_str(&merge);
            } else if self.one_in(25) {
                self.put(if is_map { &["lone", "none: "] } else { &["pair: 1"] });
            } else {
                if is_map {
                    self.put(KEYS);
                    self.out.push_str(": ");
                }
                match self.one_in(6).then(|| self.alias(false)).flatten() {
                    Some(alias) => self.out.push_str(&format!("{alias} ")),
                    None => self.flow(depth - 1, column),
                }
            }
            if index + 1 < count || self.one_in(6) {
                self.out.push(',');
            }
        }
        self.out.push(if is_map { '}' } else { ']' });
    }
}
