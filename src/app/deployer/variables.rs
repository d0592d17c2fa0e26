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

#[derive(Default)]
pub struct FluxVariables {
    defined: BTreeMap<String, Variable>,
    /// The last source whose keys are unknown.
    unseen: Option<Link>,
    /// The other sources.
    searched: Vec<Link>,
}

impl FluxVariables {
    pub fn read(kustomization: &Item, sources: &Sources, diagnostics: &mut Sink) -> Self {
        let mut variables = Self::default();
        for entry in kustomization.root.items_at(SUBSTITUTE_FROM) {
            match data::read(kustomization, entry, sources, diagnostics) {
                None => {}
                Some((link, Data::Unseen)) => variables.unseen = Some(link),
                Some((link, Data::Absent)) => variables.searched.push(link),
                Some((link, Data::Keys(values))) => {
                    for (name, value) in values {
                        let link =
                            Link { key: Some(name.clone()), value: value.clone().map(Into::into), ..link.clone() };
                        variables.define(name, value, Some(link));
                    }
                    variables.searched.push(link);
                }
            }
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
        let written = self.defined.clone();
        for Variable { value, link } in self.defined.values_mut() {
            let Some(Whereabouts::Input(position)) = link.as_ref().map(|link| link.whereabouts) else { continue };
            let Some(own) = value.clone().filter(|_| !is_opted_out(&items[position].root)) else { continue };
            let Ok(pieces) = envsubst::parse(own.as_str().unwrap_or_default()) else { continue };
            let (mut is_secret, mut is_hidden) = (own.is_sensitive(), false);
            let mut value_of = |placeholder: &envsubst::Placeholder| {
                let found = written.get(&placeholder.name).map(|variable| variable.value.as_ref());
                is_hidden |= found.map_or(self.unseen.is_some(), |value| value.is_none());
                is_secret |= found.flatten().is_some_and(Value::is_sensitive);
                found.flatten().and_then(Value::as_str).unwrap_or_default().to_owned()
            };
            let text = String::from_iter(pieces.iter().map(|piece| piece.evaluate(&mut value_of)));
            *value = (!is_hidden).then(|| Value::from(text).sensitive_if(is_secret));
        }
    }

    /// With no variables, Flux leaves even `$$` alone.
    pub fn is_empty(&self) -> bool {
        self.defined.is_empty() && self.unseen.is_none()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.defined.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.defined.get(name)
    }

    /// The variable, as a source that can't be seen may have it.
    pub fn in_unseen_source(&self, name: &str) -> Option<Variable> {
        Some(Variable { value: None, link: Some(Link { key: Some(name.to_owned()), ..self.unseen.clone()? }) })
    }

    /// Says of each source that it lacks this variable.
    pub fn misses(&self, name: &str) -> Vec<Link> {
        let miss = |link: &Link| Link { key: Some(name.to_owned()), whereabouts: Whereabouts::Missing, ..link.clone() };
        self.searched.iter().map(miss).collect()
    }
}
