//! What a check has covered, and what it couldn't.

use std::collections::BTreeMap;

use crate::diagnostics::{Problem, problem};

const MOST_NAMED: usize = 8;

#[derive(Default)]
pub struct Summary {
    pub objects: usize,
    /// By kind, the objects of which only the metadata was checked.
    pub without_schema: BTreeMap<String, usize>,
    pub encrypted: usize,
    /// Objects with a value that is filled in only later, or that has a stand-in.
    pub unfinished: usize,
    pub rules: usize,
    /// Names of other objects that nothing knows of.
    pub references: usize,
    /// Objects in a namespace that may or may not exist.
    pub namespaces: usize,
    /// Apps that couldn't be built.
    pub apps: usize,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Summary {
    pub fn add(&mut self, more: Self) {
        more.without_schema
            .into_iter()
            .for_each(|(kind, count)| *self.without_schema.entry(kind).or_default() += count);
        self.objects += more.objects;
        self.encrypted += more.encrypted;
        self.unfinished += more.unfinished;
        self.rules += more.rules;
        self.references += more.references;
        self.namespaces += more.namespaces;
        self.apps += more.apps;
    }

    pub fn gaps(&self) -> Vec<String> {
        let mut kinds = Vec::from_iter(self.without_schema.keys().take(MOST_NAMED).cloned());
        kinds.extend((self.without_schema.len() > MOST_NAMED).then(|| "…".to_owned()));
        let with_no_definition = format!(" with no definition ({})", kinds.join(", "));
        let gaps = [
            (self.apps, "", "app", " that can't be rendered"),
            (self.without_schema.values().sum(), "the spec of ", "object", &with_no_definition),
            (self.encrypted, "", "encrypted object", ""),
            (self.unfinished, "the values that come later in ", "object", ""),
            (self.rules, "", "rule", " that can't be run"),
            (self.references, "", "reference", " to what no app renders and no recording has"),
            (self.namespaces, "whether the namespace exists, for ", "object", ""),
        ];
        let gaps = gaps.into_iter().filter(|(count, ..)| *count > 0);
        gaps.map(|(count, before, noun, after)| format!("{before}{}{after}", counted(count, noun))).collect()
    }

    /// `help` says how to give it definitions.
    pub fn note(&self, help: &str) -> Problem {
        let gaps = Some(self.gaps().join("; ")).filter(|gaps| !gaps.is_empty());
        let gaps = gaps.map(|gaps| format!(", but not {gaps}")).unwrap_or_default();
        problem!(Checked, "checked {}{gaps}", counted(self.objects, "object"))
            .help_if_any((!self.without_schema.is_empty()).then_some(help))
    }
}
