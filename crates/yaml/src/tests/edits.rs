//! Pins how edits look. That they read back right is left to the property tests.

use super::{parse_one, written};
use crate::{Path, parse_value};

fn set(text: &str, path: &str, value: &str) -> String {
    let mut document = parse_one(text);
    assert!(!path.parse::<Path>().unwrap().set(&mut document.root, &parse_value(value).unwrap()).unwrap().is_empty());
    written(&document)
}

fn remove(text: &str, path: &str) -> String {
    let mut document = parse_one(text);
    let found = path.parse::<Path>().unwrap().find(&document.root);
    document.root.remove_all(found);
    written(&document)
}

#[test]
fn a_replaced_scalar_keeps_its_quotes_and_comment() {
    assert_eq!(set("a:   'x'  # why\n", "/a", "it's"), "a:   'it''s'  # why\n");
    assert_eq!(set("a: \"x\"\n", "/a", "3"), "a: 3\n");
    assert_eq!(set("a: x # why\nb: 1\n", "/a", "\"l1\\nl2\\n\""), "a: | # why\n  l1\n  l2\nb: 1\n");
}

#[test]
fn new_collections_follow_the_files_indentation_and_line_ends() {
    let text = "a:\r\n    b:\r\n      - 1 # one\r\n";
    assert_eq!(set(text, "/a/c/d", "[x]"), format!("{text}    c:\r\n        d:\r\n          - x\r\n"));
    assert_eq!(
        set("{\n\t\"a\": 1\n}\n", "/b", "{c: [1]}"),
        "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t1\n\t\t]\n\t}\n}\n"
    );
    assert_eq!(set("{\"a\":1}", "/b", "[z]"), "{\"a\":1,\"b\":[\"z\"]}");
    assert_eq!(set("m: {a: 1}\n", "/m/b", "'c,d'"), "m: {a: 1, b: \"c,d\"}\n");
}

#[test]
fn removal_keeps_the_comments_around_an_entry() {
    assert_eq!(remove("a: 1\n# above\nb: 2 # beside\n# below\nc: 3\n", "/b"), "a: 1\n# above\n# below\nc: 3\n");
    assert_eq!(remove("l:\n- a: 1\n  b: 2\n", "/l/0/a"), "l:\n- b: 2\n");
    assert_eq!(remove("m: # why\n  a: 1\n", "/m/a"), "m: {} # why\n");
    assert_eq!(remove("m: { a: 1, b: 2, c: 3 }\n", "/m/a"), "m: { b: 2, c: 3 }\n");
    assert_eq!(remove("a: 1\nb: 2\na: 3\n", "/a"), "b: 2\n");
}

#[test]
fn removal_feeds_nothing_to_a_block_scalar() {
    assert_eq!(remove("a: |+\n  x\nb: 1\n\n    # note\nc: 2\n", "/b"), "a: |+\n  x\n# note\nc: 2\n");
}

#[test]
fn an_edit_through_a_link_changes_that_one_place() {
    let text = "a: &x {k: 1}\nb: *x\nc:\n  <<: *x\n  j: 2\n";
    assert_eq!(set(text, "/b/k", "5"), "a: &x {k: 1}\nb:\n  k: 5\nc:\n  <<: *x\n  j: 2\n");
    assert_eq!(set(text, "/c/k", "5"), format!("{text}  k: 5\n"));
    assert_eq!(remove(text, "/c/k"), "a: &x {k: 1}\nb: *x\nc:\n  j: 2\n");
    assert_eq!(remove(text, "/a"), "b:\n  k: 1\nc:\n  j: 2\n  k: 1\n");
}

#[test]
fn links_stay_when_both_ends_change_alike() {
    assert_eq!(set("a: &x {k: 1}\nb: *x\nc: {<<: *x}\n", "/*/k", "5"), "a: &x {k: 5}\nb: *x\nc: {<<: *x}\n");
}
