//! Quick runs of the fuzz targets, on saved and on seeded texts. `PROPTEST_CASES` runs more seeded ones.

use std::fs;

use krm_prerender::Render;
use krm_prerender_fuzz::library::{config, names};
use krm_prerender_yaml::{Path, Value, parse_value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

/// These are the texts that `tools/fuzz` starts from, and those on which it has found a fault.
#[test]
fn every_sample_and_finding_passes() {
    let mut count = 0;
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/fuzz")).unwrap().map(Result::unwrap) {
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            println!("{}", file.path().display());
            // The fuzzer passes on only the start of its bytes that is UTF-8.
            let bytes = fs::read(file.path()).unwrap();
            let text = bytes.utf8_chunks().next().unwrap().valid();
            krm_prerender_fuzz::run(
                folder.file_name().to_str().unwrap(),
                text,
                env!("CARGO_BIN_EXE_prerender").as_ref(),
            );
            count += 1;
        }
    }
    assert!(count >= 10);
}

/// Some of these tokens in a row, with a random character now and then.
fn text_of(tokens: &'static [&'static str]) -> impl Strategy<Value = String> {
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
const FIELDS_V1_KEY: &[&str] = &["f:a", "f:b", "k:{\"a\":1}", "k:{}", "k:", "v:1", "v:", "i:0", "i:-1", ".", "é:", ":"];

fn field_set() -> impl Strategy<Value = Value> {
    Just(Value::empty_map()).prop_recursive(4, 24, 3, |below| {
        prop::collection::btree_map(prop::sample::select(FIELDS_V1_KEY), below, 0..3).prop_map(Value::map)
    })
}

fn object() -> Value {
    parse_value("{a: [{a: 1, b: [1, 2]}, {a: 2}], b: {a: 1, b: null}}").unwrap()
}

/// The first object of the output, or None if the render fails.
fn rendered(render: Render) -> Option<Value> {
    let rendered = render.run().ok()?;
    Some(parse_value(rendered.manifests()).unwrap())
}

fn resolved(text: &str) -> Option<Value> {
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "b"}, "text": text});
    rendered(Render::new().text("input", &thing.to_string()))?.get("text").cloned()
}

/// What `strip` leaves of `object()`, if each of these managers owns its field set.
fn stripped(managers: &[(&str, &Value)], strip: serde_json::Value) -> Option<Value> {
    let entry = |(name, fields): &(&str, &Value)| json!({"manager": name, "operation": "Apply", "fieldsType": "FieldsV1", "fieldsV1": {"f:spec": fields}});
    let metadata = json!({"name": "b", "managedFields": Vec::from_iter(managers.iter().map(entry))});
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata, "spec": object()});
    let render = Render::new().text("input", &thing.to_string()).text("config", &config(json!({"strip": strip})));
    rendered(render).map(|thing| thing.get("spec").cloned().unwrap_or_else(Value::null))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases.max(2000),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_references_change_a_text_and_escaping_hides_them(text in text_of(REFERENCE)) {
        let unchanged = Some(Value::from(text.as_str()));
        prop_assert!(resolved(&text) == unchanged || text.contains("$(ref:"));
        prop_assert_eq!(resolved(&text.replace("$(ref:", "$$(ref:")), unchanged);
    }

    #[test]
    fn a_path_prints_as_it_parses_and_sets_what_it_finds(text in text_of(PATH)) {
        names(&text);
        let Ok(path) = text.parse::<Path>() else { return Ok(()) };
        let mut edited = object();
        let found = path.find(&edited);
        if path.set(&mut edited, &"new".into()).is_ok() {
            prop_assert!(found.iter().all(|location| edited.at(location).and_then(Value::as_str) == Some("new")));
        }
    }

    #[test]
    fn field_sets_unite_in_either_order_and_a_shared_field_stays(left in field_set(), right in field_set()) {
        let both = json!({"ownedBy": ["left", "right"]});
        let in_order = stripped(&[("left", &left), ("right", &right)], both.clone());
        prop_assert_eq!(&in_order, &stripped(&[("right", &right), ("left", &left)], both));
        if in_order.is_some() {
            let shared = stripped(&[("left", &left), ("twin", &left), ("right", &right)], json!({"notOwnedBy": ["twin"]}));
            prop_assert_eq!(shared, Some(object()));
        }
    }
}
