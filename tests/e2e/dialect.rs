//! Seeded texts, read and written beside the real kubectl. `DIALECT_SEED` and `DIALECT_COUNT` give others, and more.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::{Folder, command, json_values, run};

const WORDS: &[&str] = &[
    "a",
    "b c",
    "yes",
    "Off",
    "~",
    "null",
    "1",
    "-1",
    "0",
    "0b",
    "0x",
    "0o",
    "1e3",
    ".5",
    "_",
    ".",
    "+",
    "e",
    "7",
    "9",
    "F",
    "2001-02-03",
    "1:30",
    "<<",
    "=",
    "é",
    "a?",
    "http://h/p",
];
const MARKS: &[&str] = &[
    ": ", ":", ", ", ",", "[", "]", "{", "}", "- ", "-", "? ", "?", "\"", "'", "\"q\"", "'s'", "#", " #c", "&x ", "*x",
    "&", "!!str ", "!!int ", "!t ", "! ", "|", "|-", ">", ">+", "|2", "\\", "\\n", "%", "@", " ", " ", "\t", "\n",
    "\n ", "\n  ", "\n  ", "\n   ", "\n  - ", "\n  k: ", "[a, ", "{a: ",
];

/// Every way in which a text can be a field's value, or a part of one.
const FRAMES: &[&str] = &[
    "v: @\n",
    "v:\n  @\n",
    "v:\n- @\n",
    "v: [@]\n",
    "v: {k: @}\n",
    "v:\n  @: 1\n",
    "u: &x {k: 1}\nv: @",
    "v: |\n  a\n  @\nw: 1\n",
];

fn texts() -> Vec<(String, &'static str)> {
    let number = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let mut seed = [0; 32];
    seed[..8].copy_from_slice(&number("DIALECT_SEED", 1).to_le_bytes());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    let mut pick = |among: &[&'static str]| among[random.random_range(0..among.len())];
    let mut text = |length: u64| {
        let sorts = [WORDS, MARKS];
        let tokens: String = (0..length)
            .map(|_| pick(&["0", "1"]) == "0")
            .collect::<Vec<_>>()
            .into_iter()
            .map(|is_mark| pick(sorts[usize::from(is_mark)]))
            .collect();
        (tokens, pick(FRAMES))
    };
    (0..number("DIALECT_COUNT", 1500)).map(|at| text(1 + at % 6)).collect()
}

fn head(number: usize) -> String {
    format!("apiVersion: x.io/v1\nkind: W\nmetadata:\n  name: n{number}\n")
}

/// By the objects' numbers, all but their metadata. kubectl passes over the files that it refuses.
fn read_by_kubectl(folder: &Folder, name: &str) -> BTreeMap<usize, Value> {
    let output =
        run(command("kubectl").args(["label", "--local", "-o", "json", "-f", &folder.path(name), "a=b"]), "").stdout;
    let objects =
        json_values(&output).into_iter().flat_map(|value| value["items"].as_array().cloned().unwrap_or(vec![value]));
    objects
        .filter_map(|mut object| {
            Some((object["metadata"].take()["name"].as_str()?.strip_prefix('n')?.parse().ok()?, object))
        })
        .collect()
}

/// Go writes 1e3 as 1000, and 1e21 as 1e+21.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| is_same(left, right)))
        }
        _ => left == right,
    }
}

#[test]
fn what_we_read_kubectl_reads_alike_or_check_reports() {
    let (folder, texts) = (Folder::with(&[]), texts());
    let texts: Vec<String> = texts.iter().map(|(text, frame)| frame.replace('@', text)).collect();
    texts
        .iter()
        .enumerate()
        .for_each(|(number, text)| _ = folder.write(&format!("in/{number}.yaml"), head(number) + text));
    let (theirs, mut faults, mut same, mut only_theirs) = (read_by_kubectl(&folder, "in"), Vec::new(), 0, Vec::new());
    for (number, text) in texts.iter().enumerate() {
        let file = format!("in/{number}.yaml");
        let ours = json_values(&folder.prerender(&["resolve", "-o", "json", &file], "").stdout).pop();
        let is_reported = || folder.prerender(&["check", &file], "").stderr.contains("kubectl can't read");
        match (ours, theirs.get(&number)) {
            (Some(mut ours), Some(theirs)) => {
                ours["metadata"].take();
                faults.extend(
                    (!is_same(&ours, theirs))
                        .then(|| format!("{text:?}: we read {}, and kubectl {}", ours["v"], theirs["v"])),
                );
                faults.extend(is_reported().then(|| format!("{text:?}: check is wrong that kubectl refuses it")));
                same += 1;
            }
            (Some(_), None) => faults
                .extend((!is_reported()).then(|| format!("{text:?}: kubectl refuses it, and check doesn't say so"))),
            (None, Some(_)) => only_theirs.push(text),
            (None, None) => {}
        }
    }
    println!(
        "{same} of {} texts are read by both, and {} only by kubectl: {only_theirs:?}",
        texts.len(),
        only_theirs.len()
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(same * 3 > texts.len() && only_theirs.len() * 25 < same);
}

#[test]
fn what_we_write_kubectl_reads_as_that_value() {
    const PLACES: &str =
        "plain: @\nsingle: '@'\ndouble: \"@\"# c\nflow: [@, {k: @}]\nlist:\n- @\nblock: |-\n  @\nmap: $(ref:M#)\n";
    let (folder, texts) = (Folder::with(&[]), texts());
    let (mut variables, mut app) = (serde_json::Map::new(), String::new());
    for (number, (text, _)) in texts.iter().enumerate() {
        variables.extend([(format!("V{number}"), json!(text)), (format!("M{number}"), json!({text: [text]}))]);
        app += &format!(
            "---\n{}{}",
            head(number),
            PLACES.replace("M#", &format!("M{number}")).replace('@', &format!("$(ref:V{number})"))
        );
    }
    folder.write("v.json", json!(variables).to_string());
    folder.write("out.yaml", folder.prerender(&["--var-file", "v.json"], &app).ok());
    let read = read_by_kubectl(&folder, "out.yaml");
    for (number, (text, _)) in texts.iter().enumerate() {
        let wanted = json!({
            "apiVersion": "x.io/v1", "kind": "W", "metadata": null,
            "plain": text, "single": text, "double": text, "flow": [text, {"k": text}], "list": [text], "block": text, "map": {text: [text]},
        });
        assert_eq!(read.get(&number), Some(&wanted));
    }
}
