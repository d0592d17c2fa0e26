//! Flux's `${NAME}`, with its operators.

use super::template::{Meaning, Piece, Reference, Template, argument};
use crate::diagnostics::{Problem, problem};

const MOST_NESTING: usize = 7;

/// The start of the placeholder, and why it can't be rewritten. It quotes no more than a name, as the rest may be a password.
pub type Fault<'t> = (&'t str, Problem);

pub fn has_placeholder(text: &str) -> bool {
    text.contains("${") || text.replace("$$(ref:", "").contains("$$")
}

pub fn parse(mut text: &str) -> Result<Template, Fault<'_>> {
    let mut template = Template::default();
    while let Some(at) = text.find('$') {
        template.push_text(&text[..at], &text[..at]);
        let mut rest = &text[at..];
        // Flux gives `$(ref:` for this, and so do we.
        if let Some((written, meaning)) =
            [("$$(ref:", "$$(ref:"), ("$$", "$")].into_iter().find(|(start, _)| rest.starts_with(start))
        {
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

/// Dollars in a row become one piece, since all of them matter before a reference.
fn joined_dollars(later: &mut Piece, earlier: &mut Piece) -> bool {
    let (Meaning::Text(first), Meaning::Text(second)) = (&mut earlier.meaning, &later.meaning) else { return false };
    let are_dollars = first.chars().chain(second.chars()).all(|letter| letter == '$');
    if are_dollars {
        *first += second;
        earlier.written += &later.written;
    }
    are_dollars
}

/// Reads the placeholder that `rest` starts with.
fn placeholder<'t>(rest: &mut &'t str, depth: usize) -> Result<Reference, Fault<'t>> {
    let (start, inner) = (*rest, &rest[2..]);
    let (name, after) =
        inner.split_at(inner.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(inner.len()));
    let needle = &start[..2 + name.len()];
    let lacks = |what: &str, help: &str| {
        (needle, problem!(NotConvertible, "{what}, in `{needle}…}}`, has no equivalent").help(help))
    };
    let malformed = || {
        (
            needle,
            problem!(NotConvertible, "Flux can't read `{needle}…` either").help("to mean the text itself, write `$${`"),
        )
    };
    const OWN_VARIABLE: &str = "give the result a variable of its own";
    if inner.starts_with('#') {
        return Err(lacks("a value's length", OWN_VARIABLE));
    } else if name.is_empty()
        || name.starts_with(|letter: char| letter.is_ascii_digit())
        || !name.is_ascii()
        || depth > MOST_NESTING
    {
        return Err(malformed());
    }
    let operators = ["}", "^^}", ",,}", ":=", ":-", ":+", ":?", "=", "//", "/#", "/%", "/", "^}", ",}", ":", "#", "%"];
    let operator = operators.into_iter().find(|operator| after.starts_with(operator)).ok_or_else(malformed)?;
    *rest = &after[operator.len()..];
    let reference = Reference::to(name);
    match operator {
        "}" => Ok(reference),
        "^^}" => Ok(reference.with("upper")),
        ",,}" => Ok(reference.with("lower")),
        // Unlike a shell, Flux reads all of these as a default.
        ":=" | ":-" | ":+" | ":?" | "=" => {
            let default = match rest.starts_with("${") {
                true => placeholder(rest, depth + 1)?.to_text(),
                false => {
                    let (text, after) =
                        rest.split_at(rest.find('}').into_iter().chain(rest.find("${")).min().ok_or_else(malformed)?);
                    *rest = after;
                    argument(text)
                }
            };
            *rest = rest
                .strip_prefix('}')
                .ok_or_else(|| lacks("a default that mixes text and placeholders", OWN_VARIABLE))?;
            // For an empty default, an empty value is as good as none.
            Ok(if default == "\"\"" { reference } else { reference.with("nonEmpty") }
                .with(format!("default {default}")))
        }
        "//" => {
            if rest.starts_with('/')
                || rest.split('}').take(1).any(|arguments| arguments.replace("$$", "").contains("${"))
            {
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

/// Reads up to and past `end`.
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
