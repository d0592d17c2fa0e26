//! Seeded fuzzing of the small parsers. `PROPTEST_CASES` runs more cases.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::kinds::{KindName, quantity};
use crate::krm::Target;
use crate::krm::field_set::FieldSet;
use crate::live::Grant;
use crate::references::syntax::{Piece, pieces};
use crate::yaml::{Path, Value, parse_value};

fn soup(tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
    let token = prop_oneof![9 => prop::sample::select(tokens).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(token, 0..14).prop_map(|tokens| tokens.concat())
}

const REFERENCE: &[&str] = &[
    "$(ref:",
    "$(ref:a/b#c",
    "$",
    "(",
    ")",
    ")",
    "|",
    " ",
    "/",
    "#",
    "[",
    "]",
    "\"",
    "\\",
    "live:",
    " | default ",
    "| get ",
    "| json",
    "1",
    "é",
    "\u{2003}",
];
const PATH: &[&str] = &[
    "/", "/a", "/b", "/0", "*", "[", "]", "=", "/[a=1]", "~", "~0", "~1", ":", ".", "v1", "deploy", "é", "-", "e9",
    "Gi", "9",
];
const STEP: &[&str] = &["f:a", "f:b", "k:{\"a\":1}", "k:{}", "k:", "v:1", "v:", "i:0", "i:-1", ".", "é:", ":"];

fn field_set() -> impl Strategy<Value = Value> {
    Just(Value::empty_map()).prop_recursive(4, 24, 3, |below| {
        prop::collection::btree_map(prop::sample::select(STEP), below, 0..3).prop_map(Value::map)
    })
}

fn object() -> Value {
    parse_value("{a: [{a: 1, b: [1, 2]}, {a: 2}], b: {a: 1, b: null}}").unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases.max(5000), rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn references_cover_their_text_and_escaping_hides_them(text in soup(REFERENCE)) {
        let joined = |text: &str| pieces(text).iter().map(|piece| match piece {
            Piece::Text(text) | Piece::Malformed(text, _) => *text,
            Piece::Reference(reference) => reference.text,
        }).collect::<String>();
        let (once, escaped) = (joined(&text), text.replace("$(ref:", "$$(ref:"));
        prop_assert!(text.contains("$$(ref:") || once == text);
        prop_assert!(pieces(&escaped).iter().all(|piece| matches!(piece, Piece::Text(_))));
        prop_assert_eq!(joined(&escaped), text);
    }

    #[test]
    fn a_path_prints_as_it_parses_and_sets_what_it_finds(text in soup(PATH)) {
        let _ = (text.parse::<Target>(), text.parse::<Grant>(), text.parse::<KindName>(), quantity::nanos(&text.as_str().into()));
        let Ok(path) = text.parse::<Path>() else { return Ok(()) };
        prop_assert_eq!(path.to_string().parse::<Path>(), Ok(path.clone()));
        let (mut edited, found) = (object(), path.find(&object()));
        if path.set(&mut edited, &"new".into()).is_ok() {
            prop_assert!(found.iter().all(|location| edited.at(location).and_then(Value::as_str) == Some("new")));
        }
    }

    #[test]
    fn field_sets_unite_either_way_and_cut_only_what_exists(left in field_set(), right in field_set()) {
        let (Ok(left), Ok(right)) = (FieldSet::parse(&left), FieldSet::parse(&right)) else { return Ok(()) };
        let (mut all, mut reversed, object) = (left.clone(), right.clone(), object());
        all.unite(right.clone());
        reversed.unite(left.clone());
        prop_assert_eq!(&all, &reversed);
        for cuts in [left.outside(&all, &object), left.inside(&right, &object)] {
            prop_assert!(cuts.iter().all(|location| object.at(location).is_some()));
        }
        prop_assert!(all.inside(&all, &object).is_empty());
    }
}
