use crate::{Path, Value, glob_matches, parse, parse_value, to_json, to_yaml};

fn cause(text: &str) -> String {
    parse_value(text).expect_err("it should be refused").cause
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../../../fixtures/cases/scalars.json")).unwrap();
    assert_eq!(cases.len(), 295);
    for case in cases {
        let yaml = case["yaml"].as_str().unwrap();
        let read = parse_value(&format!("key: {yaml}\n"));
        let Some(expected) = case.get("json") else {
            assert!(read.is_err(), "{yaml} should be refused");
            continue;
        };
        let read = read.unwrap_or_else(|error| panic!("{yaml}: {error}"));
        assert!(read.get("key") == Some(&Value::from(expected.clone())), "{yaml} was read as {}", to_json(&read));
        assert!(parse_value(&to_yaml(&read)).unwrap() == read, "{yaml} changed when written");
    }
}

#[test]
fn strings_that_any_reader_would_retype_are_quoted() {
    for text in ["yes", "004", "1e3", "1e999", "2001-01-01", "12:30", "=", "<<", "0x1FFFFFFFFFFFFFFFF", "", "a: b", "~"]
    {
        assert_eq!(to_yaml(&text.into()), format!("\"{text}\"\n"));
    }
    for text in ["10.0.0.1", "500m", "--flag", "example.com/web:1.2", "https://a/b#c"] {
        assert_eq!(to_yaml(&text.into()), format!("{text}\n"));
    }
}

#[test]
fn text_that_kubernetes_reads_differently_is_refused() {
    assert!(cause("a: b\u{2028}c\n").contains("U+2028"));
    assert!(cause("a: \"b\u{85}c\"\n").contains("U+0085"));
    assert!(cause("a: {b:, c: 1}\n").contains("part of the key"));
    assert!(cause("a: b\0c: d\n").contains("control character"));
    assert!(cause("a: b\rc: d\r").contains("carriage return"));
    assert_eq!(parse_value("a: \"b\u{2028}c\"\n").unwrap().str_at(&["a"]), Some("b\u{2028}c"));
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let levels: String = (1..12).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9))).collect();
    assert!(cause(&format!("l0: &l0 x\n{levels}")).contains("aliases expand"));
    assert!(cause(&format!("{{\"a\": {}", "[".repeat(100_000))).contains("nest"));
}

#[test]
fn a_broken_document_does_not_hide_its_neighbours() {
    let results: Vec<bool> = parse("a: 1\n---\nb: [\n---\nc: 3\n...\nd: 4\n").iter().map(Result::is_ok).collect();
    assert_eq!(results, [true, false, true, true]);
}

#[test]
fn an_unprintable_character_fails_only_its_own_document() {
    for (character, is_read) in [("\u{1}", false), ("\r", false), ("\u{2028}", false), ("é", true), ("\r\n ", true)] {
        let text = format!("a: x{character}y\n---\nb: 1\n");
        assert_eq!(Vec::from_iter(parse(&text).iter().map(Result::is_ok)), [is_read, true], "{character:?}");
    }
}

#[test]
fn no_document_is_read_after_the_aliases_are_over_their_limit() {
    let text = format!("a: &a {}\nb: [{}]\n---\nc: 1\n", "x".repeat(1 << 20), "*a, ".repeat(200));
    assert!(matches!(&parse(&text)[..], [Err(error)] if error.is_too_large()));
}

#[test]
fn json_may_be_concatenated_and_use_its_own_escapes() {
    let documents = parse("{\"a\":\"\\/\\ud83d\\ude00\"}{\n\t\"b\": 1.0\n}\n");
    let values: Vec<String> = documents.iter().map(|document| to_json(&document.as_ref().unwrap().root)).collect();
    assert_eq!(values, ["{\"a\":\"/😀\"}", "{\"b\":1}"]);
}

#[test]
fn paths_select_by_key_index_pattern_and_field() {
    let root = parse_value("{a/b: [{name: x, at: /d}, {name: z, port: 80}]}").unwrap();
    let find = |path: &str| path.parse::<Path>().unwrap().find(&root);
    assert_eq!(find("/a~1b/*/name"), [[0, 0, 0], [0, 1, 0]]);
    assert_eq!(find("/a~1b/[port=80]"), [[0, 1]]);
    assert_eq!(find("/a*/[at=/d]/name"), [[0, 0, 0]]);
    assert!(find("/a~1b/01").is_empty());
    for bad in ["", "a", "/a/", "/a//b", "/~2", "/[x]", "/[a=b"] {
        assert!(bad.parse::<Path>().is_err(), "{bad}");
    }
    assert!(glob_matches("a*b*c", "a-b-b-c") && !glob_matches("ab*ba", "aba"));
}
