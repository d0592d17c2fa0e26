//! Flux's `${NAME}`, with its operators.

use super::template::{Fragment, Meaning, NewReference, Template, Unconvertible, argument};
use crate::diagnostics::problem;

/// How deep placeholders may stand in one another's defaults.
const MOST_NESTING: usize = 7;

pub fn has_placeholder(text: &str) -> bool {
    text.contains("${") || text.replace("$$(ref:", "").contains("$$")
}

pub fn parse(mut text: &str) -> Result<Template, Unconvertible<'_>> {
    let mut template = Template::default();
    while let Some(at) = text.find('$') {
        template.push_text(&text[..at], &text[..at]);
        let mut rest = &text[at..];
        // `$$` is an escaped dollar sign. Before `(ref:` it must stay escaped, or the text would become a reference.
        let escapes = [("$$(ref:", "$$(ref:"), ("$$", "$")];
        if let Some((written, meaning)) = escapes.into_iter().find(|(start, _)| rest.starts_with(start)) {
            template.push_text(written, meaning);
            rest = &rest[written.len()..];
        } else if rest.starts_with("${") {
            let reference = placeholder(&mut rest, 0)?;
            template.push_variable(&text[at..text.len() - rest.len()], reference);
        } else {
            template.push_text("$", "$");
            rest = &rest[1..];
        }
        text = rest;
    }
    template.push_text(text, text);
    template.0.dedup_by(joined_dollars);
    Ok(template)
}

/// Dollar signs in a row become one piece, since all of them must be escaped if a reference follows.
fn joined_dollars(later: &mut Fragment, earlier: &mut Fragment) -> bool {
    let (Meaning::Text(first), Meaning::Text(second)) = (&mut earlier.meaning, &later.meaning) else { return false };
    let are_dollars = first.chars().chain(second.chars()).all(|letter| letter == '$');
    if are_dollars {
        *first += second;
        earlier.written += &later.written;
    }
    are_dollars
}

/// Reads the placeholder that `rest` starts with.
fn placeholder<'t>(rest: &mut &'t str, depth: usize) -> Result<NewReference, Unconvertible<'t>> {
    let inner = &rest[2..];
    let name_length = inner.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(inner.len());
    let (name, after) = inner.split_at(name_length);
    // Messages quote no more than this, as a default may be a password.
    let needle = &rest[..2 + name_length];
    let lacks = |what: &str, help: &str| {
        (needle, problem!(NotConvertible, "{what}, in `{needle}…}}`, has no equivalent").help(help))
    };
    let malformed = || {
        let problem = problem!(NotConvertible, "Flux can't read `{needle}…` either");
        (needle, problem.help("to mean the text itself, write `$${`"))
    };
    const OWN_VARIABLE: &str = "give the result a variable of its own";
    let is_valid_name = name.is_ascii() && name.starts_with(|letter: char| !letter.is_ascii_digit());
    if inner.starts_with('#') {
        return Err(lacks("a value's length", OWN_VARIABLE));
    } else if !is_valid_name || depth > MOST_NESTING {
        return Err(malformed());
    }
    let operators = ["}", "^^}", ",,}", ":=", ":-", ":+", ":?", "=", "//", "/#", "/%", "/", "^}", ",}", ":", "#", "%"];
    let operator = operators.into_iter().find(|operator| after.starts_with(operator)).ok_or_else(malformed)?;
    *rest = &after[operator.len()..];
    let reference = NewReference::to(name);
    match operator {
        "}" => Ok(reference),
        "^^}" => Ok(reference.with("upper")),
        ",,}" => Ok(reference.with("lower")),
        // Unlike a shell, Flux reads all of these as a default.
        ":=" | ":-" | ":+" | ":?" | "=" => {
            let default = if rest.starts_with("${") {
                placeholder(rest, depth + 1)?.to_text()
            } else {
                let end = rest.find('}').into_iter().chain(rest.find("${")).min().ok_or_else(malformed)?;
                let (text, after) = rest.split_at(end);
                *rest = after;
                argument(text)
            };
            let mixed = || lacks("a default that mixes text and placeholders", OWN_VARIABLE);
            *rest = rest.strip_prefix('}').ok_or_else(mixed)?;
            // Flux also takes the default for an empty value. With an empty default, that makes no difference.
            let reference = if default == "\"\"" { reference } else { reference.with("nonEmpty") };
            Ok(reference.with(format!("default {default}")))
        }
        "//" => {
            let arguments = rest.split('}').next().unwrap_or_default();
            if rest.starts_with('/') || arguments.replace("$$", "").contains("${") {
                return Err(lacks("replacing with a variable, or replacing nothing", OWN_VARIABLE));
            }
            let [from, to] = ['/', '}'].map(|end| replacement_text(rest, end));
            let (from, to) = from.zip(to).ok_or_else(malformed)?;
            Ok(reference.with(format!("replace {} {}", argument(&from), argument(&to))))
        }
        "/" => Err(lacks("replacing only the first match", "if every match may be replaced, write `//`")),
        "/#" | "/%" => Err(lacks("replacing at the start or the end", "if every match may be replaced, write `//`")),
        "^}" | ",}" => Err(lacks("changing the case of only the first letter", OWN_VARIABLE)),
        ":" => Err(lacks("a slice", OWN_VARIABLE)),
        _ => Err(lacks("dropping a prefix or a suffix", OWN_VARIABLE)),
    }
}

/// Reads one argument of `${NAME//FROM/TO}`, and the `end` that closes it.
fn replacement_text(rest: &mut &str, end: char) -> Option<String> {
    let mut text = String::new();
    while !rest.starts_with(end) {
        let is_escape = ["\\/", "\\\\", "$$"].iter().any(|escape| rest.starts_with(escape));
        let mut letters = rest[usize::from(is_escape)..].chars();
        text.push(letters.next().filter(|letter| *letter != '}')?);
        *rest = letters.as_str();
    }
    *rest = &rest[1..];
    Some(text)
}
