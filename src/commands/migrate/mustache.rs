//! Mustache's tags.

use super::template::{NewReference, Template, Unconvertible};
use crate::diagnostics::problem;
use crate::yaml::Path;

pub struct Delimiters {
    pub open: String,
    pub close: String,
}

impl Delimiters {
    /// Also gives the names whose values Mustache would escape for HTML.
    pub fn parse<'t>(&self, mut text: &'t str) -> Result<(Template, Vec<String>), Unconvertible<'t>> {
        let mut template = Template::default();
        let mut escaped = Vec::new();
        while let Some(at) = text.find(&self.open) {
            template.push_literal(&text[..at]);
            let (open, inside) = text[at..].split_at(self.open.len());
            let inside = inside.trim_start();
            let close = if inside.starts_with('{') { format!("}}{}", self.close) } else { self.close.clone() };
            let unclosed = (open, problem!(NotConvertible, "this tag is never closed"));
            let (content, rest) = inside.split_once(&close).ok_or(unclosed)?;
            let tag = &text[at..text.len() - rest.len()];
            let name = content.trim_start_matches(['{', '&']).trim();
            let keys: Vec<&str> = name.split('.').collect();
            let lacks = |what: &str| {
                let help = "references only put values in; use Helm or kustomize for the rest";
                (tag, problem!(NotConvertible, "{what} has no equivalent").help(help))
            };
            match name.chars().next() {
                Some('!') => template.push_text(tag, ""),
                Some('#' | '^' | '/') => return Err(lacks("a section")),
                Some('>') => return Err(lacks("a partial")),
                Some('=') => return Err(lacks("changing the delimiters within a template")),
                _ if name.contains(char::is_whitespace) || name == "else" => return Err(lacks("a helper")),
                _ if !keys.iter().all(is_plain_name) => return Err(lacks("a tag that is not a plain or dotted name")),
                _ => {
                    let field = if keys.len() > 1 { format!("#{}", Path::of_keys(&keys[1..])) } else { String::new() };
                    template.push_variable(tag, NewReference { field, ..NewReference::to(keys[0]) });
                    if !content.starts_with(['{', '&']) {
                        escaped.push(name.to_owned());
                    }
                }
            }
            text = rest;
        }
        template.push_literal(text);
        Ok((template, escaped))
    }
}

fn is_plain_name(name: &&str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}
