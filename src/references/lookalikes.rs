//! Finds text that was meant as a reference, and doesn't open like one.
//!
//! Shells, Make, Spring and templates have placeholders of their own, so the likelier an opening is one of theirs, the
//! more its body has to look like ours.

use super::syntax::{Piece, Referent, pieces};
use crate::kinds::KindName;
use crate::object::OPENING;

/// No reference is longer, for this purpose. It keeps the search linear.
const LONGEST_BODY: usize = 400;

/// `ref`, and the slips that fingers make of it.
const WORDS: [&str; 4] = ["ref", "refs", "rfe", "erf"];

/// The ways in which people open a placeholder, each with its end. An opening comes before those that it ends in.
const BRACKETS: [(&str, &str); 7] =
    [("$(", ")"), ("${{", "}"), ("${", "}"), ("{{", "}"), ("$[", "]"), ("(", ")"), ("$", " ")];

/// The opening of the first mistyped reference in `text`, such as `${ref:`.
pub fn mistyped_opening(text: &str) -> Option<&str> {
    memchr::memchr_iter(b':', text.as_bytes()).find_map(|colon| {
        let before_colon = text[..colon].trim_end_matches(' ');
        let before_word = WORDS.iter().find_map(|meant| {
            let (before, word) = before_colon.split_at_checked(before_colon.len().checked_sub(meant.len())?)?;
            word.eq_ignore_ascii_case(meant).then_some(before)
        })?;
        let strip = |&(open, close)| Some((before_word.trim_end_matches(' ').strip_suffix(open)?, open, close));
        let (before, open, close) = BRACKETS.iter().find_map(strip)?;
        let (opening, rest) = text[before.len()..].split_at(colon + 1 - before.len());
        // `$$` is an escape to us, and to Flux, Make and the kubelet.
        if opening == OPENING || (before.ends_with('$') && open.starts_with('$')) {
            return None;
        }
        let rest = &rest[..rest.floor_char_boundary(LONGEST_BODY)];
        let body = rest.split_once(close).map_or(rest, |(body, _)| body);
        let may_name_variable = open == "$(" || (opening == "${ref:" && body.starts_with(char::is_alphabetic));
        is_reference(body, may_name_variable).then_some(opening)
    })
}

fn is_reference(body: &str, may_name_variable: bool) -> bool {
    let text = format!("{OPENING}{body})");
    let Some(Piece::Reference(reference)) = pieces(&text).into_iter().next() else { return false };
    let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    match reference.referent {
        Referent::Variable(name) => may_name_variable && is_name(name),
        Referent::Stored { .. } => may_name_variable && reference.field.is_some(),
        Referent::Object { kind, name, .. } => {
            let is_known = kind.parse::<KindName>().is_ok_and(|kind| kind.built_in().is_some());
            is_name(kind) && is_name(name) && (may_name_variable || (is_known && reference.field.is_some()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_opening_is_found_by_its_body() {
        let mistyped = [
            ("${ref:configmap/cluster#host}", "${ref:"),
            ("a ${ref:HOST | default \"x\"} b", "${ref:"),
            ("$(Ref:HOST)", "$(Ref:"),
            ("$(refs:HOST)", "$(refs:"),
            ("$(rfe:HOST)", "$(rfe:"),
            ("$( ref:HOST)", "$( ref:"),
            ("$(ref :secret/db#password)", "$(ref :"),
            ("${REF:secret/db#password}", "${REF:"),
            ("{{ ref:secret/db#password }}", "{{ ref:"),
            ("${{ ref:secret/db#password }}", "${{ ref:"),
            ("(ref:secret/db#password)", "(ref:"),
            ("$ref:secret/db#password", "$ref:"),
            ("$(ref:A) ${ref:B}", "${ref:"),
        ];
        for (text, opening) in mistyped {
            assert_eq!(mistyped_opening(text), Some(opening), "{text}");
        }
    }

    #[test]
    fn other_placeholders_are_left_alone() {
        let others = [
            "$(ref:HOST) $$(ref:HOST) $${ref:HOST} $(ref:secret/db#password)",
            "${ref:-main} ${ref:0:7} ${ref:start:length} ${ref:=main} ${ref:?unset} ${REF:main}",
            "$(REF:.c=.o) $(REF:refs/heads/%=%)  $(REF) $(refs:.c=.o) $(perf:a)",
            "$ref: '#/definitions/a'\n$ref: schemas/pet.yaml#/Pet\nhref: a/b#c",
            "see (ref: https://example.com/a#b) (ref: kubernetes/kubernetes#123) é:",
        ];
        for text in others {
            assert_eq!(mistyped_opening(text), None, "{text}");
        }
    }
}
