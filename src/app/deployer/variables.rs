//! The variables of one Kustomization's `postBuild`.

use std::collections::BTreeMap;

use super::data::{self, Data};
use super::envsubst;
use super::substitution::is_opted_out;
use crate::diagnostics::{Sink, problem};
use crate::object::Item;
use crate::references::{Link, Whereabouts};
use crate::sources::Sources;
use crate::yaml::Value;

pub const SUBSTITUTE_FROM: &[&str] = &["spec", "postBuild", "substituteFrom"];

#[derive(Clone)]
pub struct Variable {
    /// Text, which is marked if it is secret. None if it can't be read.
    pub value: Option<Value>,
    /// None for one of `substitute`.
    pub link: Option<Link>,
}

/// An entry of `substituteFrom`.
pub struct VariableSource {
    pub link: Link,
    pub data: Data,
    pub is_optional: bool,
}

#[derive(Default)]
pub struct FluxVariables {
    defined: BTreeMap<String, Variable>,
    pub sources: Vec<VariableSource>,
}

impl VariableSource {
    fn is_unseen(&self) -> bool {
        matches!(self.data, Data::Unseen)
    }
}

impl FluxVariables {
    pub fn read(kustomization: &Item, sources: &Sources, diagnostics: &mut Sink) -> Self {
        let mut variables = Self::default();
        for entry in kustomization.root.items_at(SUBSTITUTE_FROM) {
            let Some((link, data)) = data::read(kustomization, entry, sources, diagnostics) else { continue };
            if let Data::Keys(values) = &data {
                for (name, value) in values {
                    let link = Link { key: Some(name.clone()), value: value.clone().map(Into::into), ..link.clone() };
                    variables.define(name.clone(), value.clone(), Some(link));
                }
            }
            variables.sources.push(VariableSource { link, data, is_optional: data::is_optional(entry) });
        }
        for entry in kustomization.root.entries_at(&["spec", "postBuild", "substitute"]) {
            let (name, owner) = (&entry.key, kustomization.reference());
            if entry.value.as_str().is_none() && !entry.value.is_null() {
                let problem =
                    problem!(InvalidField, "the variable `{name}` of {owner} is no string, so a server refuses it");
                diagnostics.push(problem.help("put it in quotes"));
            }
            if !entry.value.is_null() {
                variables.define(
                    name.to_string(),
                    Some(entry.value.to_value()).filter(|value| !value.is_deferred()),
                    None,
                );
            }
        }
        let is_valid = |name: &str| {
            !name.starts_with(|first: char| first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        if let Some(name) = variables.defined.keys().find(|name| !is_valid(name)) {
            let problem =
                problem!(BuildFailed, "Flux refuses {}: `{name}` can't name a variable", kustomization.reference());
            diagnostics.push(problem.help("a name has only letters, digits and `_`"));
        }
        variables.settle_own(sources.items);
        variables
    }

    /// Flux deletes the line breaks in a value.
    fn define(&mut self, name: String, value: Option<Value>, link: Option<Link>) {
        let in_one_line =
            |value: Value| Value::from(value.written_text().unwrap_or_default().replace('\n', "")).marked_like(&value);
        self.defined.insert(name, Variable { value: value.map(in_one_line), link });
    }

    /// A source among the Kustomization's own objects has been substituted too, by the time that Flux reads it.
    fn settle_own(&mut self, items: &[Item]) {
        let (written, has_unseen_source) = (self.defined.clone(), self.last_unseen().is_some());
        for Variable { value, link } in self.defined.values_mut() {
            let Some(Whereabouts::Input(position)) = link.as_ref().map(|link| link.whereabouts) else { continue };
            let Some(own) = value.clone().filter(|_| !is_opted_out(&items[position].root)) else { continue };
            let Ok(pieces) = envsubst::parse(own.as_str().unwrap_or_default()) else { continue };
            let (mut is_secret, mut is_hidden) = (own.is_sensitive(), false);
            let mut value_of = |placeholder: &envsubst::Placeholder| {
                let found = written.get(&placeholder.name).map(|variable| variable.value.as_ref());
                is_hidden |= found.map_or(has_unseen_source, |value| value.is_none());
                is_secret |= found.flatten().is_some_and(Value::is_sensitive);
                found.flatten().and_then(Value::as_str).unwrap_or_default().to_owned()
            };
            let text = String::from_iter(pieces.iter().map(|piece| piece.evaluate(&mut value_of)));
            *value = (!is_hidden).then(|| Value::from(text).sensitive_if(is_secret));
        }
    }

    /// With no variables, Flux leaves even `$$` alone.
    pub fn are_substituted(&self, kustomization: &Item) -> bool {
        let strategy = kustomization.root.str_at(&["spec", "postBuild", "substituteStrategy"]);
        !self.defined.is_empty() || self.last_unseen().is_some() || strategy == Some("Always")
    }

    fn last_unseen(&self) -> Option<&VariableSource> {
        self.sources.iter().rfind(|source| source.is_unseen())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.defined.get(name)
    }

    /// None if it is unset, secret or can't be read.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.as_ref().filter(|value| !value.is_sensitive())?.as_str()
    }

    /// That text, unless a later source that can't be seen may give another.
    pub fn sure_text_of(&self, name: &str) -> Option<&str> {
        let mut after_unseen = self.sources.iter().rev().take_while(|source| !source.is_unseen());
        let is_sure = |own: &Link| after_unseen.any(|source| source.link.object == own.object);
        self.text_of(name).filter(|_| self.get(name).and_then(|variable| variable.link.as_ref()).is_none_or(is_sure))
    }

    /// The variable, as a source that can't be seen may have it.
    pub fn in_unseen_source(&self, name: &str) -> Option<Variable> {
        Some(Variable {
            value: None,
            link: Some(Link { key: Some(name.to_owned()), ..self.last_unseen()?.link.clone() }),
        })
    }

    /// Says of each source that it lacks this variable.
    pub fn misses(&self, name: &str) -> Vec<Link> {
        let miss = |link: &Link| Link { key: Some(name.to_owned()), whereabouts: Whereabouts::Missing, ..link.clone() };
        self.sources.iter().filter(|source| !source.is_unseen()).map(|source| miss(&source.link)).collect()
    }
}
