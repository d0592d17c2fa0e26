//! Seeded properties. `PROPTEST_CASES` runs more of them.

use proptest::test_runner::{Config, RngAlgorithm, TestRng};

use super::generate::Generator;
use super::{parse_one, written};
use crate::yaml::node::{Flags, Style};
use crate::yaml::{
    Node, Path, Syntax, assert_parsers_agree, laziness::Laziness, parse, parse_json_value, parse_value,
    stream::parse_in_run, to_json, to_pretty_json, to_yaml,
};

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
        (0..node.child_count()).filter(|&i| node.child(i).unwrap().flags.contains(Flags::WRITTEN)).collect();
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

#[test]
fn a_tree_that_is_left_unread_reads_and_edits_alike() {
    let export = include_str!("../../../fixtures/live/traps.client-applied.yaml");
    let (lines, mut unread_count) = (Vec::from_iter(export.split_inclusive('\n')), 0);
    for_each_seed(|random| {
        let (first, value) = (random.below(lines.len() - 30), random.value(4));
        let texts =
            [random.document(), to_yaml(&value), to_pretty_json(&value, " "), lines[first..first + 30].concat()];
        for text in texts.clone().map(|text| damaged(text, random)).into_iter().chain(texts) {
            let laziness = Laziness { text: text.clone().into(), marker: "b", eager_keys: &["metadata"] };
            let lazily = || parse_in_run(&text, &0.into(), Some(&laziness));
            for ((eager, lazy), untouched) in parse(&text).into_iter().zip(lazily()).zip(lazily()) {
                let (Ok(eager), Ok(mut lazy), Ok(untouched)) = (eager.as_ref(), lazy, untouched) else {
                    assert_eq!(
                        format!("{:?}", Vec::from_iter(parse(&text).iter().map(|result| result.as_ref().err()))),
                        format!("{:?}", Vec::from_iter(lazily().iter().map(|result| result.as_ref().err())))
                    );
                    continue;
                };
                if let Some(place) = eager.root.find_all(&|node| !node.is_collection()).pop() {
                    assert_eq!(Path::of_location(&eager.root, &place).find(&lazy.root), [place], "{text}");
                }
                assert!(lazy.root == eager.root, "{text}");
                for unread in lazy.root.find_all(&|node| node.is_unread()).iter().filter_map(|at| lazy.root.at(at)) {
                    assert!(
                        unread.find_all(&|node| node.as_str().is_some_and(|text| text.contains('b'))).is_empty(),
                        "{text}"
                    );
                    unread_count += 1;
                }
                edit(&mut lazy.root, random);
                let mut written = [String::new(), String::new()];
                for (mut document, out) in [eager.clone(), untouched].into_iter().zip(&mut written) {
                    document.root.assign(lazy.root.to_value());
                    document.write(out, &Default::default);
                }
                assert_eq!(written[0], written[1], "{text}");
                written[1].clear();
                lazy.write(&mut written[1], &Default::default);
                assert!(parse_value(&written[1]).is_ok_and(|read| read == lazy.root), "{text}\n{}", written[1]);
            }
        }
    });
    assert!(unread_count > 1000, "{unread_count}");
}

/// Lines of the sort that a skim passes without a closer look, and lines that only seem so, at any indentation.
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
        let long_word = "w".repeat(if random.below(6) == 0 { 56 + random.below(14) } else { 0 });
        let mut line = lines[random.below(lines.len())].to_owned();
        line.insert_str(line.floor_char_boundary(random.below(line.len() + 1)), &long_word);
        text.extend([&" ".repeat(column), &line, "\n"]);
        let key_column = column + if line.starts_with("- ") { 2 } else { 0 };
        column = match random.below(6) {
            0 => random.below(key_column + 3),
            1 => column.saturating_sub(2),
            _ if line.ends_with(':') => key_column + 2 * random.below(2),
            _ => column,
        };
    }
    // The skim takes a closer look at every line that is near the end.
    text + "last: " + &"z".repeat(80) + "\n"
}

#[test]
fn a_skim_accepts_just_what_a_full_reading_does() {
    let mut skimmed = 0;
    for_each_seed(|random| {
        for text in [(); 8].map(|()| line_soup(random)) {
            let laziness = Laziness { text: text.clone().into(), marker: "$x", eager_keys: &[] };
            match (parse(&text).remove(0), parse_in_run(&text, &0.into(), Some(&laziness)).remove(0)) {
                (Ok(eager), Ok(lazy)) => {
                    let [eager_top, lazy_top] = [&eager, &lazy].map(|document| document.root.get("top").unwrap());
                    let ending = |node: &Node| (node.entry_span(), node.last_style);
                    assert_eq!(ending(eager_top), ending(lazy_top), "{text}");
                    assert!(eager.root == lazy.root, "{text}");
                    skimmed += usize::from(lazy_top.is_unread());
                }
                (eager, lazy) => assert_eq!(format!("{:?}", eager.err()), format!("{:?}", lazy.err()), "{text}"),
            }
        }
    });
    assert!(skimmed > 3000, "only {skimmed} texts were skimmed");
}

#[test]
fn the_short_cut_builds_the_same_tree() {
    let export = include_str!("../../../fixtures/live/traps.client-applied.yaml");
    let lines: Vec<&str> = export.split_inclusive('\n').collect();
    let mut taken = 0;
    for_each_seed(|random| {
        let first = random.below(lines.len() - 12);
        for text in [random.document(), to_yaml(&random.value(4)), lines[first..first + 12].concat()] {
            taken +=
                usize::from(assert_parsers_agree(&text)) + usize::from(assert_parsers_agree(&damaged(text, random)));
        }
    });
    assert!(taken > 2000, "the short cut took only {taken} documents");
    let items = &export[export.find("- ").unwrap()..export.find("\nkind: List").unwrap() + 1];
    assert!(assert_parsers_agree(&format!("items:\n{}kind: List\n", items.repeat(50))));
}

#[test]
fn a_long_json_list_reads_in_pieces_as_it_does_on_one_line() {
    let item = format!("\n {{\"a\": \"{}\"}}", "x".repeat(10_000));
    let many = vec![item; 150].join(",");
    // The second has lines that only seem to start an item, and the third has them in a later list.
    for items in
        [format!("{many},{many}"), format!("{many}, [{many},{many}],{many}"), format!("{many}], \"b\": [{many}")]
    {
        for end in ["]}", ",]}", ""] {
            let text = format!("{{\"items\": [\n {{}},{items}{end}");
            let read = |text: &str| parse_json_value(text).map_err(|error| (error.at, error.cause));
            assert!(read(&text) == read(&text.replace('\n', " ")) && read(&text).is_ok() == (end == "]}"));
        }
    }
}

#[test]
fn a_separator_is_found_wherever_a_large_file_has_it() {
    for length in (256 << 10) - 12..(256 << 10) {
        for separator in ["---", "..."] {
            let text = format!("a: {}\n{separator}\nb: 1\n", "x".repeat(length));
            assert_eq!(parse(&text).into_iter().flatten().count(), 2, "{separator} after {length}");
        }
    }
}

#[test]
fn an_odd_character_fails_its_own_document_wherever_a_large_file_has_it() {
    for length in (256 << 10) - 8..(256 << 10) {
        for (odd, is_read) in [("\u{1}", false), ("\r", false), ("\u{2028}", false), ("é", true), ("\r\n ", true)] {
            let text = format!("a: {}{odd}y\n---\nb: 1\n", "x".repeat(length));
            assert_eq!(
                Vec::from_iter(parse(&text).iter().map(Result::is_ok)),
                [is_read, true],
                "{odd:?} after {length}"
            );
        }
    }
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

#[test]
fn items_that_are_written_ahead_of_their_turn_come_out_the_same() {
    for_each_seed(|random| {
        let list = Node::list([(); 5].map(|()| random.value(3)));
        for text in [random.document(), to_yaml(&list), to_pretty_json(&list, "  ")] {
            let mut document = parse_one(&text);
            (0..8).for_each(|_| edit(&mut document.root, random));
            let mut out = String::new();
            document.write_in_batches(&mut out, &Default::default, &mut |_| {}, 1 + random.below(2));
            assert_eq!(out, written(&document), "{text}");
        }
    });
}

#[test]
fn a_path_finds_a_key_in_unread_text_however_it_is_spelt() {
    for (written, key) in [
        ("port", "port"),
        ("yes", "true"),
        ("0x10", "16"),
        (r#""p\x6frt""#, "port"),
        ("'it''s'", "it's"),
        (r#""a\"b""#, "a\"b"),
        ("? two\n    words\n  ", "two words"),
        ("!!binary cG9ydA==", "port"),
    ] {
        let text = format!("spec:\n  first: 1\n  {written}: 2\n");
        let laziness = Laziness { text: text.clone().into(), marker: "$(", eager_keys: &[] };
        let root = parse_in_run(&text, &0.into(), Some(&laziness)).remove(0).unwrap().root;
        assert!(root.get("spec").unwrap().is_unread(), "{text}");
        assert!(Path::of_keys(&["spec", "absent"]).find(&root).is_empty());
        assert_eq!(Path::of_keys(&["spec", key]).find(&root), [[0, 1]], "{text}");
    }
}
