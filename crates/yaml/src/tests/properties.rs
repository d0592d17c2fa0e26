//! Seeded properties. `PROPTEST_CASES` runs more of them.

use proptest::test_runner::{Config, RngAlgorithm, TestRng};

use super::generate::Generator;
use super::{parse_one, written};
use crate::node::{Flags, Style};
use crate::{Node, Syntax, parse, parse_with_full_parser, parse_with_quick_parser, to_json, to_yaml};

fn for_each_seed(mut check: impl FnMut(&mut Generator)) {
    for seed in 0..Config::default().cases.max(4000) {
        let mut bytes = [7; 32];
        bytes[..4].copy_from_slice(&seed.to_le_bytes());
        check(&mut Generator::new(&mut TestRng::from_seed(RngAlgorithm::ChaCha, &bytes)));
    }
}

fn edit(node: &mut Node, random: &mut Generator) {
    let count = node.child_count();
    let index = random.below(count.max(1));
    match random.below(5) {
        0 if node.is_map() => node.set(&random.string(), random.value(2)),
        0 if node.is_list() => node.push(random.value(2)),
        1 => node.retain(|other, _| other != index),
        choice => match node.child_mut(index) {
            Some(child) if choice > 2 && child.is_collection() => edit(child, random),
            Some(child) => child.replace(random.value(2)),
            None => {}
        },
    }
}

fn assert_edits_read_back(text: &str, random: &mut Generator) {
    for mut document in parse(text).into_iter().flatten().filter(|document| document.root.is_collection()) {
        for _ in 0..=random.below(5) {
            edit(&mut document.root, random);
        }
        let out = written(&document);
        let context = format!("from\n{text}\n----- came\n{out}\n----- for\n{}", to_json(&document.root));
        let reread = parse(&out).pop().unwrap().unwrap_or_else(|error| panic!("{error} at {} {context}", error.at));
        assert!(reread.root == document.root, "read as {} {context}", to_json(&reread.root));
        assert!(document.syntax != Syntax::Json || reread.syntax == Syntax::Json, "{context}");
    }
}

/// Makes the writer walk every collection. Tells whether all of them are of a form that it can splice.
fn touch_all(node: &mut Node) -> bool {
    let is_hollow = node.extra.as_ref().is_some_and(|extra| !extra.merges.is_empty()) && node.child_count() == 0;
    let has_hidden_irregular = node.extra.as_ref().is_some_and(|extra| !extra.shadowed.is_empty());
    let is_regular = node.style != Style::Irregular && !is_hollow && !has_hidden_irregular;
    let written: Vec<usize> =
        (0..node.child_count()).filter(|&i| node.child(i).unwrap().flags.contains(Flags::IN_SOURCE)).collect();
    is_regular && written.into_iter().all(|index| touch_all(node.child_mut(index).unwrap()))
}

#[test]
fn untouched_text_is_identical() {
    let mut walked = 0;
    for_each_seed(|random| {
        let text = random.document();
        let mut document = parse_one(&text);
        assert_eq!(written(&document), text);
        if touch_all(&mut document.root) {
            assert_eq!(written(&document), text);
            walked += 1;
        }
    });
    assert!(walked > 1000, "only {walked} documents were walked");
}

#[test]
fn edited_text_reads_back_as_the_edited_value() {
    for_each_seed(|random| {
        let text = random.document();
        parse_one(&text);
        assert_edits_read_back(&text, random);
    });
}

fn damaged(mut text: String, random: &mut Generator) -> String {
    const NOISE: &[&str] = &[
        ":", "-", " ", "\n", "#", "&a ", "*a", "!t ", "|", "'", "\"", "{", "}", "[", "]", ",", "? ", "\t", "é", "",
        "- ", "\n  ", ": ", "\\", "%", "\u{2028}",
    ];
    for _ in 0..=random.below(3) {
        let at = text.floor_char_boundary(random.below(text.len() + 1));
        let end = text.ceil_char_boundary(at + random.below(3));
        text.replace_range(at..end, NOISE[random.below(NOISE.len())]);
    }
    text
}

#[test]
fn damaged_text_is_refused_or_edited_correctly() {
    for_each_seed(|random| {
        let text = damaged(random.document(), random);
        assert_edits_read_back(&text, random);
    });
}

/// Usual lines, and lines that only seem usual, at any indentation.
fn line_soup(random: &mut Generator) -> String {
    const USUAL: &[&str] =
        &["a:", "f:b:", "c: 1", "d: x y", "e: {}", ".: {}", "- g", "- h:", "- i: \"j\"", "k: /l", "m: é", "- \"n\""];
    const ODD: &[&str] = &[
        "null: 1", "Null:", "a: b:", "a: b: c", "a: b #c", "a:b", "a: {} x", "a: \"", "- - a", "-", "- a: - b",
        "a:  b", "a:\tb", "a: b\tc", "a: b ", "a: b\r", "a: $x", "..: {}", "a: 1e999", "y: 1", "a#: b", "a: |", "# a",
        "", "a: .inf", "a:: b",
    ];
    let (mut text, mut column) = (String::from("top:\n  first: 1\n"), 2);
    for _ in 0..=random.below(8) {
        let lines = if random.below(8) == 0 { ODD } else { USUAL };
        let line = lines[random.below(lines.len())];
        text.extend([&" ".repeat(column), line, "\n"]);
        let key_column = column + if line.starts_with("- ") { 2 } else { 0 };
        column = match random.below(6) {
            0 => random.below(key_column + 3),
            1 => column.saturating_sub(2),
            _ if line.ends_with(':') => key_column + 2 * random.below(2),
            _ => column,
        };
    }
    text
}

/// Tells whether the quick parser read the text.
fn assert_parsers_agree(text: &str) -> bool {
    let Some(quick) = parse_with_quick_parser(text) else { return false };
    let full = parse_with_full_parser(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    // Unlike `==`, this compares spans and styles too.
    assert_eq!(format!("{quick:?}"), format!("{full:?}"), "for\n{text}");
    true
}

#[test]
fn the_quick_parser_builds_the_same_tree() {
    let export = include_str!("../../../../fixtures/live/traps.client-applied.yaml");
    let lines: Vec<&str> = export.split_inclusive('\n').collect();
    let mut taken = 0;
    for_each_seed(|random| {
        let first = random.below(lines.len() - 12);
        for text in [random.document(), to_yaml(&random.value(4)), line_soup(random), lines[first..first + 12].concat()]
        {
            taken +=
                usize::from(assert_parsers_agree(&text)) + usize::from(assert_parsers_agree(&damaged(text, random)));
        }
    });
    assert!(taken > 2000, "the quick parser read only {taken} documents");
    let items = &export[export.find("- ").unwrap()..export.find("\nkind: List").unwrap() + 1];
    assert!(assert_parsers_agree(&format!("items:\n{}kind: List\n", items)));
}

#[test]
fn output_that_is_taken_in_parts_is_the_same() {
    for_each_seed(|random| {
        let text = random.document();
        let mut document = parse_one(&text);
        (0..5).for_each(|_| edit(&mut document.root, random));
        let (mut taken, mut rest) = (String::new(), String::new());
        document.write_in_parts(&mut rest, &Default::default, &mut |out| {
            taken.extend(out.drain(..out.rfind('\n').unwrap_or(0)))
        });
        assert_eq!(taken + &rest, written(&document));
    });
}
