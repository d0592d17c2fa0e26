//! The targets for the YAML and JSON parsers, and for the writer.

use krm_prerender_yaml::{self as yaml, Layout, Node, Value};

pub fn assert_parses(text: &str) {
    assert!(yaml::parse(text.trim_start_matches('\u{feff}')).iter().all(Result::is_ok), "{text}");
}

pub fn yaml(text: &str) {
    if let Some(quick) = yaml::parse_with_quick_parser(text) {
        // Unlike `==`, this compares spans and styles too.
        assert_eq!(format!("{quick:?}"), format!("{:?}", yaml::parse_with_full_parser(text).unwrap()));
    }
    assert_edits_read_back(text);
}

/// Compares the JSON parser with serde_json.
pub fn json(text: &str) {
    let ours = yaml::parse_json_value(text).ok();
    // serde_json has the lower limit on nesting.
    if ours.as_ref().is_none_or(|value| value.weight_and_depth().1 < 100) {
        let theirs = serde_json::from_str::<serde_json::Value>(text).ok().map(Value::from);
        assert_eq!(ours.as_ref().map(with_numbers_as_floats), theirs.as_ref().map(with_numbers_as_floats));
    }
    if ours.as_ref().is_some_and(Node::is_collection) {
        assert_edits_read_back(text);
    }
}

fn with_numbers_as_floats(value: &Value) -> serde_json::Value {
    if value.is_map() {
        value.entries().iter().map(|entry| (&*entry.key, with_numbers_as_floats(&entry.value))).collect()
    } else if value.is_list() {
        value.items().iter().map(with_numbers_as_floats).collect()
    } else {
        let scalar = serde_json::json!(value);
        scalar.as_f64().map_or(scalar, Into::into)
    }
}

/// Replaces a third of the scalars, and removes another third.
fn assert_edits_read_back(text: &str) {
    yaml::refused_by_kubectl(text);
    // The parser's callers take the BOM off.
    let text = text.trim_start_matches('\u{feff}');
    for mut document in yaml::parse(text).into_iter().flatten().filter(|document| document.root.is_collection()) {
        assert!(yaml::parse_value(&yaml::to_yaml(&document.root)).is_ok_and(|read| read == document.root));
        let scalars = document.root.find_all(&|node| !node.is_collection());
        let every_third = |first: usize| scalars.iter().skip(first % 3).step_by(3).cloned();
        for at in every_third(text.len()) {
            document.root.at_mut(&at).unwrap().replace(["a", "b\nc\n"][at.len() % 2].into());
        }
        document.root.remove_all(every_third(text.len() + 1).collect());
        let mut out = String::new();
        document.write(&mut out, &Layout::default);
        assert!(yaml::parse_value(&out).is_ok_and(|read| read == document.root), "{out}");
    }
}
