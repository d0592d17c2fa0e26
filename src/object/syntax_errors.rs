//! Reports text that doesn't parse, without quoting a line that may hold a secret.

use super::source::Source;
use crate::diagnostics::{Diagnostic, Snippet, problem};
use crate::kinds::BUILT_IN;
use crate::yaml::{self, SyntaxError};

pub fn syntax_error(source: &Source, error: &SyntaxError) -> Diagnostic {
    if let Some(title) = stray_title(source).filter(|_| error.document.start == 0) {
        return title;
    }
    let document = &source.text()[error.document.clone()];
    let line = source.line_at(error.at).1;
    let at = error.at.min(line.end) - line.start;
    let line_text = &source.text()[line];
    // A stray `---` cuts a Secret in two, and its values may name any kind.
    let may_be_cut_off = !starts_like_object(document) && has_telltale(&source.text()[..error.document.start]);
    let snippet = (!may_hold_secrets(document) && !may_be_cut_off).then(|| Snippet::new(line_text, at..at));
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

/// The error for a file that would hold a map but for a line of prose at its top. A parser blames the line after it.
pub fn stray_title(source: &Source) -> Option<Diagnostic> {
    let mut lines = (1..).zip(source.text().split_inclusive('\n'));
    let (number, title) = lines.find(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))?;
    let first_root = |text| {
        yaml::parse(text).into_iter().map_while(Result::ok).map(|document| document.root).find(|root| !root.is_null())
    };
    let rest = String::from_iter(lines.map(|(_, line)| line));
    // `kind:Secret` and `A=b` are strings too, but are mistyped fields.
    let is_prose = title.starts_with(char::is_alphanumeric) && !title.contains([':', '=']);
    (is_prose && first_root(title)?.as_str().is_some() && first_root(&rest)?.is_map()).then(|| {
        let problem = problem!(InvalidSyntax, "this line looks like a title, and is no part of the YAML or JSON below");
        problem.help("delete it, or in YAML make it a comment with `#`").at(Some(source.place_of_line(number)))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn has_telltale(text: &str) -> bool {
    const TELLTALES: [&str; 6] = ["secret", "secrets", "secretlist", "stringdata", "render", "sops"];
    words(text).any(|word| TELLTALES.iter().any(|telltale| word.eq_ignore_ascii_case(telltale)))
}

/// Whether the document has an object's own fields at the left margin, where no part of a value can be.
fn starts_like_object(document: &str) -> bool {
    let content =
        || document.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', '-']));
    let has_field = |field: &str| content().any(|line| line.starts_with(field));
    content().next().is_some_and(|line| !line.starts_with([' ', '\t']))
        && ["apiVersion:", "kind:"].into_iter().all(has_field)
}

/// Broken text has no fields to go by, so this goes by its words, in any letter case.
///
/// A document that names no kind may be the second half of a Secret. One of an unknown kind with `data` may be a
/// Secret whose kind is misspelt.
fn may_hold_secrets(document: &str) -> bool {
    let words = || words(document);
    let has = |wanted: &str| words().any(|word| word.eq_ignore_ascii_case(wanted));
    let kinds = words().zip(words().skip(1)).filter(|(word, _)| word.eq_ignore_ascii_case("kind"));
    let kinds: Vec<&str> = kinds.map(|(_, kind)| kind).collect();
    let is_known = |name: &&str| *name == "List" || BUILT_IN.iter().any(|kind| kind.name == *name);
    let names_config_map_or_the_like = kinds.iter().all(is_known) && kinds.iter().any(|name| *name != "List");
    kinds.is_empty() || has_telltale(document) || (has("data") && !names_config_map_or_the_like)
}
