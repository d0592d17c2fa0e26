//! A string with placeholders, and the references that it becomes.

use crate::diagnostics::Problem;
use crate::references::syntax::escape;
use crate::yaml::to_json;

/// The text to point at, and why its placeholder can't be rewritten.
pub type Unconvertible<'t> = (&'t str, Problem);

/// One placeholder, or the text between two.
pub struct Fragment {
    pub written: String,
    pub meaning: Meaning,
}

pub enum Meaning {
    Text(String),
    Variable(NewReference),
}

pub struct NewReference {
    pub name: String,
    /// With its `#`, or empty.
    pub field: String,
    pub filters: Vec<String>,
}

impl NewReference {
    pub fn to(name: &str) -> Self {
        Self { name: name.to_owned(), field: String::new(), filters: Vec::new() }
    }

    pub fn with(mut self, filter: impl Into<String>) -> Self {
        self.filters.push(filter.into());
        self
    }

    pub fn to_text(&self) -> String {
        let filters: String = self.filters.iter().flat_map(|filter| [" | ", filter]).collect();
        format!("$(ref:{}{}{filters})", self.name, self.field)
    }
}

/// `text` as a filter's argument.
pub fn argument(text: &str) -> String {
    to_json(&text.into()).replace("$(ref:", "$\\u0028ref:")
}

#[derive(Default)]
pub struct Template(pub Vec<Fragment>);

impl Template {
    pub fn push_text(&mut self, written: &str, text: &str) {
        if !written.is_empty() {
            self.0.push(Fragment { written: written.to_owned(), meaning: Meaning::Text(text.to_owned()) });
        }
    }

    /// Adds plain text and escapes any `$(ref:` in it, since OpenShift and Razee gave that no meaning.
    pub fn push_literal(&mut self, text: &str) {
        self.push_text(text, &escape(text));
    }

    pub fn push_variable(&mut self, written: &str, reference: NewReference) {
        self.0.push(Fragment { written: written.to_owned(), meaning: Meaning::Variable(reference) });
    }

    pub fn references(&self) -> impl Iterator<Item = &NewReference> {
        self.0.iter().filter_map(|piece| match &piece.meaning {
            Meaning::Variable(reference) => Some(reference),
            Meaning::Text(_) => None,
        })
    }

    pub fn references_mut(&mut self) -> impl Iterator<Item = &mut NewReference> {
        self.0.iter_mut().filter_map(|piece| match &mut piece.meaning {
            Meaning::Variable(reference) => Some(reference),
            Meaning::Text(_) => None,
        })
    }

    /// The placeholder, if there is one and nothing else.
    pub fn whole(&mut self) -> Option<&mut NewReference> {
        if let [Fragment { meaning: Meaning::Variable(reference), .. }] = &mut self.0[..] {
            Some(reference)
        } else {
            None
        }
    }

    /// What is written for each piece, and what takes its place.
    pub fn replacements(&self) -> Vec<(&str, String)> {
        let mut replacements: Vec<(&str, String)> = Vec::new();
        for Fragment { written, meaning } in &self.0 {
            let new = match meaning {
                Meaning::Text(text) => text.clone(),
                Meaning::Variable(reference) => {
                    // A `$` right before a reference would escape it, so such signs become a reference of their own.
                    let before = replacements.iter_mut().map(|(_, text)| text).rfind(|text| !text.is_empty());
                    if let Some(before) = before.filter(|text| text.ends_with('$')) {
                        let dollars = before.split_off(before.trim_end_matches('$').len());
                        *before += &format!("$(ref:_ | default \"{dollars}\")");
                    }
                    reference.to_text()
                }
            };
            replacements.push((written, new));
        }
        replacements
    }

    pub fn to_text(&self) -> String {
        self.replacements().into_iter().map(|(_, new)| new).collect()
    }
}
