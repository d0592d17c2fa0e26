//! The reference that stands for each of Flux's placeholders.

use crate::app::deployer::envsubst::{self, Operator, Piece, Placeholder};
use crate::commands::migrate::template::{Fragment, Meaning, NewReference, Template, Unconvertible, argument};
use crate::diagnostics::problem;

/// How deep references may stand in one another's defaults.
const MOST_NESTING: usize = 7;

pub fn has_placeholder(text: &str) -> bool {
    envsubst::may_change(&text.replace("$$(ref:", ""))
}

pub fn parse(text: &str) -> Result<Template, Unconvertible<'_>> {
    let pieces = envsubst::parse(text).map_err(|at| {
        let needle = envsubst::opening(text, at);
        let problem = problem!(NotConvertible, "Flux can't read `{needle}…` either");
        (needle, problem.help("to mean the text itself, write `$${`"))
    })?;
    let (mut template, mut end) = (Template::default(), 0);
    for piece in &pieces {
        let Piece::Placeholder(placeholder @ Placeholder { span, .. }) = piece else { continue };
        push_text(&mut template, &text[end..span.start]);
        template.push_variable(&text[span.clone()], reference(text, placeholder, 0)?);
        end = span.end;
    }
    push_text(&mut template, &text[end..]);
    template.0.dedup_by(joined_dollars);
    Ok(template)
}

/// `$$` is an escaped dollar sign. Before `(ref:` it must stay escaped, or the text would become a reference.
fn push_text(template: &mut Template, mut text: &str) {
    while let Some(at) = text.find('$') {
        template.push_text(&text[..at], &text[..at]);
        let escapes = [("$$(ref:", "$$(ref:"), ("$$", "$")];
        let (written, meaning) =
            escapes.into_iter().find(|(start, _)| text[at..].starts_with(start)).unwrap_or(("$", "$"));
        template.push_text(written, meaning);
        text = &text[at + written.len()..];
    }
    template.push_text(text, text);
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

/// The `placeholder` stands in `text`.
fn reference<'t>(text: &'t str, placeholder: &Placeholder, depth: usize) -> Result<NewReference, Unconvertible<'t>> {
    let Placeholder { span, name, operator, arguments } = placeholder;
    let needle = envsubst::opening(text, span.start).trim_end_matches('}');
    let lacks = |what: &str, help: &str| {
        Err((needle, problem!(NotConvertible, "{what}, in `{needle}…}}`, has no equivalent").help(help)))
    };
    const OWN_VARIABLE: &str = "give the result a variable of its own";
    if !name.is_ascii() || name.starts_with(|first: char| first.is_ascii_digit()) {
        return lacks("a name that no variable can have", "to mean the text itself, write `$${`");
    }
    let plain = NewReference::to(name);
    let or_else = |default: String| Ok(NewReference::to(name).with("nonEmpty").with(format!("default {default}")));
    let filter = if *operator == Operator::ReplaceAll { "replace" } else { "replaceFirst" };
    let replacing = |from, to| Ok(NewReference::to(name).with(format!("{filter} {} {}", argument(from), argument(to))));
    match (operator, &arguments[..]) {
        (Operator::None, _) => Ok(plain),
        (Operator::Case { is_upper, is_whole: true }, _) => Ok(plain.with(if *is_upper { "upper" } else { "lower" })),
        // Flux also takes the default for an empty value. With an empty default, that makes no difference.
        (Operator::Default, []) => Ok(plain.with("default \"\"")),
        (Operator::Default, [Piece::Text(default)]) => or_else(argument(default)),
        (Operator::Default, [Piece::Placeholder(inner)]) if depth < MOST_NESTING => {
            or_else(reference(text, inner, depth + 1)?.to_text())
        }
        (Operator::Default, [_]) => lacks("so long a chain of defaults", OWN_VARIABLE),
        (Operator::Default, _) => lacks("a default that mixes text and placeholders", OWN_VARIABLE),
        (Operator::ReplaceFirst | Operator::ReplaceAll, [Piece::Text(from)]) => replacing(from, ""),
        (Operator::ReplaceFirst | Operator::ReplaceAll, [Piece::Text(from), Piece::Text(to)]) => replacing(from, to),
        (Operator::ReplaceFirst | Operator::ReplaceAll, _) => lacks("replacing with a variable", OWN_VARIABLE),
        (Operator::ReplacePrefix | Operator::ReplaceSuffix, _) => {
            lacks("replacing at the start or the end", OWN_VARIABLE)
        }
        (Operator::Case { .. }, _) => lacks("changing the case of only the first letter", OWN_VARIABLE),
        (Operator::Length, _) => lacks("a value's length", OWN_VARIABLE),
        (Operator::Slice, _) => lacks("a slice", OWN_VARIABLE),
        (Operator::Trim { .. }, _) => lacks("dropping a prefix or a suffix", OWN_VARIABLE),
    }
}
