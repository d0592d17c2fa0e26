//! Deferring: `--defer-secrets` leaves the output as a template that a second run finishes.

use std::collections::{BTreeSet, HashMap};

use super::filters::Filter;
use super::sites::{self, Form, Site, Treatment};
use super::syntax::{Reference, escape};
use crate::object::{Item, OPENING};
use crate::secrets::Secrecy;
use crate::yaml::{Node, Value, encode_base64, to_json};

/// What the second run needs from this one.
#[derive(Default)]
pub struct Deferrals {
    /// By item and site: the text with all but its deferred references resolved. Other deferred sites stay as written.
    pub templates: HashMap<(usize, usize), String>,
    /// The positions of the items that deferred references read. They stay in the output even if they are local config.
    pub needed_later: BTreeSet<usize>,
    /// The items that `set` rules read. If one rule is deferred, the second run repeats them all, in order.
    pub read_by_rules: BTreeSet<usize>,
    pub has_deferred_rule: bool,
}

/// Text in which some references are resolved and others are left.
#[derive(Default)]
pub struct Partial {
    /// Each deferred reference, and where in the resolved text it goes.
    pub references: Vec<(usize, String)>,
}

impl Partial {
    /// The text for the second run. None if that run would misread it, and so must get the string as it was written.
    pub fn template(&self, resolved: &[u8]) -> Option<String> {
        if resolved.is_empty() && self.references.len() == 1 {
            return None;
        }
        let (mut template, mut from) = (String::new(), 0);
        for (at, reference) in &self.references {
            let before = std::str::from_utf8(&resolved[from..*at]).ok().filter(|text| !text.ends_with('$'))?;
            template.extend([&escape(before), reference].map(String::as_str));
            from = *at;
        }
        Some(template + &escape(std::str::from_utf8(&resolved[from..]).ok()?))
    }
}

impl Reference<'_> {
    /// Whether this gives a secret value whatever the cluster holds.
    pub fn is_certainly_secret(&self, secrecy: &Secrecy) -> bool {
        let key = self.field.filter(|field| !field.starts_with('/') && !field.contains(OPENING));
        self.referent.is_secret() && !secrecy.may_be_public(key) && !self.filters.iter().any(Filter::covers_missing)
    }

    /// What stands between the opening and the filters.
    pub fn written_address(&self) -> &str {
        self.head[OPENING.len()..].trim_start()
    }

    /// This reference without its fallbacks, if they could stand in only for the referent itself.
    pub fn without_fallbacks(&self) -> Option<String> {
        let may_miss_a_part = self.field.is_some()
            || self.filters.iter().any(|filter| matches!(filter, Filter::Get(_) | Filter::NonEmpty));
        let mut text = self.text.to_owned();
        self.fallbacks.iter().rev().for_each(|span| text.replace_range(span.clone(), ""));
        (!may_miss_a_part).then_some(text)
    }

    /// This reference with its address and its defaults resolved, so that the second run needn't know their variables.
    ///
    /// `values` has one for each of `defaults`. None leaves a part as it is written.
    pub fn restated(&self, address: Option<String>, values: Vec<Option<Value>>) -> String {
        let is_plain = |address: &String| !address.contains(|c: char| c.is_whitespace() || "()|$".contains(c));
        let mut filters = self.text[self.head.len()..].to_owned();
        for (default, value) in self.defaults().zip(values) {
            let literal = value.filter(|value| !value.is_collection() && value.written_text() == value.scalar_text());
            if let Some(literal) = literal.map(|value| to_json(&value)).filter(|literal| !literal.contains(OPENING)) {
                filters = filters.replacen(default.text, &literal, 1);
            }
        }
        match address.filter(is_plain) {
            Some(address) => [OPENING, &address, &filters].concat(),
            None => [self.head, &filters].concat(),
        }
    }
}

/// Escapes all text that looks like a reference and isn't a deferred one, whichever step wrote it.
pub fn escape_literals(item: &mut Item, treatment: &Treatment) {
    let escaped = |site: Site| {
        let mut enclosing = (1..=site.location.len()).filter_map(|depth| item.root.at(&site.location[..depth]));
        let is_deferred = enclosing.any(Node::is_deferred);
        let value: Value = match &site.form {
            _ if is_deferred => return None,
            Form::Encoded(bytes) => encode_base64(escape(std::str::from_utf8(bytes).ok()?).as_bytes()).into(),
            _ => escape(site.node.as_str()?).into(),
        };
        Some((site.location, value))
    };
    let edits: Vec<_> = sites::find_written(item, treatment).into_iter().filter_map(escaped).collect();
    for (location, value) in edits {
        item.root.replace_at(&location, value);
    }
}
