//! Reports text that doesn't parse, without quoting a line that may hold a secret.

use super::source::Source;
use crate::diagnostics::{Diagnostic, Snippet, problem};
use crate::kinds::BUILT_IN;
use crate::yaml::SyntaxError;

pub fn syntax_error(source: &Source, error: &SyntaxError) -> Diagnostic {
    let document = &source.text()[error.document.clone()];
    let line = source.line_at(error.at).1;
    let at = error.at.min(line.end) - line.start;
    let line_text = &source.text()[line];
    let snippet = (!may_hold_secrets(document)).then(|| Snippet::new(line_text, at..at));
    let column = match snippet {
        Some(_) => String::new(),
        None => format!(", at column {}", line_text[..at].chars().count() + 1),
    };
    let place = Some(source.place(error.at..error.at, snippet));
    if error.is_too_deep() {
        return problem!(LimitExceeded, "{error}{column}").at(place);
    }
    let mut diagnostic = problem!(InvalidSyntax, "invalid YAML or JSON: {error}{column}").at(place);
    let lookalike = document.find('\u{a0}').map(|at| source.line_at(error.document.start + at).0);
    diagnostic.problem.help = match lookalike {
        Some(line) => Some(format!("line {line} has a non-breaking space, which YAML doesn't take for a space")),
        None if line_text.contains("\"$(ref:") && line_text.contains("default \"") => {
            Some("put a reference with a quoted default in single quotes".into())
        }
        None if error.is_text_after_quote() => {
            Some("a quote before this place, perhaps on an earlier line, may not be closed".into())
        }
        None => None,
    };
    diagnostic
}

/// Broken text has no fields to go by, so this goes by its words, in any letter case.
///
/// A document that names no kind may be the second half of a Secret. One of an unknown kind with `data` may be a
/// Secret whose kind is misspelt.
fn may_hold_secrets(document: &str) -> bool {
    const TELLTALES: [&str; 6] = ["secret", "secrets", "secretlist", "stringdata", "render", "sops"];
    let words = || document.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let has = |wanted: &str| words().any(|word| word.eq_ignore_ascii_case(wanted));
    let kinds = words().zip(words().skip(1)).filter(|(word, _)| word.eq_ignore_ascii_case("kind"));
    let kinds: Vec<&str> = kinds.map(|(_, kind)| kind).collect();
    let is_known = |name: &&str| *name == "List" || BUILT_IN.iter().any(|kind| kind.name == *name);
    let names_config_map_or_the_like = kinds.iter().all(is_known) && kinds.iter().any(|name| *name != "List");
    kinds.is_empty() || TELLTALES.into_iter().any(has) || (has("data") && !names_config_map_or_the_like)
}
