//! Mustache's tags.

use super::template::{Reference, Template};
use crate::diagnostics::{Problem, problem};
use crate::yaml::Path;

pub struct Delimiters {
    pub open: String,
    pub close: String,
}

/// The tag, and why it can't be rewritten.
pub type Fault<'t> = (&'t str, Problem);

impl Delimiters {
    /// Also gives the names whose values Mustache would escape for HTML.
    pub fn parse<'t>(&self, mut text: &'t str) -> Result<(Template, Vec<String>), Fault<'t>> {
        let (mut template, mut escaped) = (Template::default(), Vec::new());
        while let Some(at) = text.find(&self.open) {
            template.push_literal(&text[..at]);
            let (start, inside) = (&text[at..], text[at + self.open.len()..].trim_start());
            let close = if inside.starts_with('{') { format!("}}{}", self.close) } else { self.close.clone() };
            let (content, rest) = inside
                .split_once(&close)
                .ok_or((&start[..self.open.len()], problem!(NotConvertible, "this tag is never closed")))?;
            let (tag, name) = (&start[..start.len() - rest.len()], content.trim_start_matches(['{', '&']).trim());
            let lacks = |what: &str| {
                (
                    tag,
                    problem!(NotConvertible, "{what} has no equivalent")
                        .help("references only put values in; use Helm or kustomize for the rest"),
                )
            };
            match name.chars().next() {
                Some('!') => template.push_text(tag, ""),
                Some('#' | '^' | '/') => return Err(lacks("a section")),
                Some('>') => return Err(lacks("a partial")),
                Some('=') => return Err(lacks("changing the delimiters within a template")),
                _ if name.contains(char::is_whitespace) || name == "else" => return Err(lacks("a helper")),
                _ if name.split('.').any(|part| {
                    part.is_empty() || !part.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
                }) =>
                {
                    return Err(lacks("a tag that is not a plain or dotted name"));
                }
                _ => {
                    let keys: Vec<&str> = name.split('.').collect();
                    let field = if keys.len() > 1 { format!("#{}", Path::of_keys(&keys[1..])) } else { String::new() };
                    template.push_variable(tag, Reference { field, ..Reference::to(keys[0]) });
                    escaped.extend((!content.starts_with(['{', '&'])).then(|| name.to_owned()));
                }
            }
            text = rest;
        }
        template.push_literal(text);
        Ok((template, escaped))
    }
}
