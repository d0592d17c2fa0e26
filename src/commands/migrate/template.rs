//! A string with placeholders, and the references that it becomes.

use crate::references::syntax::escape;
use crate::yaml::to_json;

pub struct Piece {
    pub written: String,
    pub meaning: Meaning,
}

pub enum Meaning {
    Text(String),
    Variable(Reference),
}

#[derive(Clone)]
pub struct Reference {
    pub name: String,
    /// With its `#`, or empty.
    pub field: String,
    pub filters: Vec<String>,
}

impl Reference {
    pub fn to(name: &str) -> Self {
        Self { name: name.to_owned(), field: String::new(), filters: Vec::new() }
    }

    pub fn with(mut self, filter: impl Into<String>) -> Self {
        self.filters.push(filter.into());
        self
    }

    pub fn to_text(&self) -> String {
        format!(
            "$(ref:{}{}{})",
            self.name,
            self.field,
            self.filters.iter().flat_map(|filter| [" | ", filter]).collect::<String>()
        )
    }
}

/// `text` as a filter's argument.
pub fn argument(text: &str) -> String {
    to_json(&text.into()).replace("$(ref:", "$\\u0028ref:")
}

#[derive(Default)]
pub struct Template(pub Vec<Piece>);

impl Template {
    pub fn push_text(&mut self, written: &str, text: &str) {
        self.0.extend(
            (!written.is_empty())
                .then(|| Piece { written: written.to_owned(), meaning: Meaning::Text(text.to_owned()) }),
        );
    }

    /// Adds plain text and escapes any `$(ref:` in it, since OpenShift and Razee gave that no meaning.
    pub fn push_literal(&mut self, text: &str) {
        self.push_text(text, &escape(text));
    }

    pub fn push_variable(&mut self, written: &str, reference: Reference) {
        self.0.push(Piece { written: written.to_owned(), meaning: Meaning::Variable(reference) });
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.0
            .iter()
            .filter_map(|piece| if let Meaning::Variable(reference) = &piece.meaning { Some(reference) } else { None })
    }

    /// The placeholder, if there is one and nothing else.
    pub fn whole(&mut self) -> Option<&mut Reference> {
        if let [Piece { meaning: Meaning::Variable(reference), .. }] = &mut self.0[..] { Some(reference) } else { None }
    }

    /// In a Secret's `data` other tools write the value as it is, and we would encode it again.
    pub fn keep_base64(&mut self) {
        for piece in &mut self.0 {
            if let Meaning::Variable(reference) = &mut piece.meaning {
                reference.filters.push("encoded".into());
            }
        }
    }

    /// What is written for each piece, and what takes its place.
    pub fn replacements(&self) -> Vec<(&str, String)> {
        let mut replacements: Vec<(&str, String)> = Vec::new();
        for Piece { written, meaning } in &self.0 {
            let new = match meaning {
                Meaning::Text(text) => text.clone(),
                Meaning::Variable(reference) => {
                    // A `$` right before it would escape it.
                    if let Some((_, before)) = replacements.iter_mut().rfind(|(_, text)| !text.is_empty()) {
                        let dollars = before.split_off(before.trim_end_matches('$').len());
                        *before +=
                            &if dollars.is_empty() { dollars } else { format!("$(ref:_ | default \"{dollars}\")") };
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
