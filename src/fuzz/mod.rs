//! What `tools/fuzz` does with each text. A target fails by a panic.

#[cfg(test)]
mod seeded;

use std::sync::LazyLock;

use crate::engine::Render;
use crate::kinds::{KindName, quantity, time};
use crate::krm::sops::{self, Decryption, Keys};
use crate::krm::{Input, LabelSelector, Secrecy, Source, Target, Variables};
use crate::live::Grant;
use crate::migrate::{Dialect, migrate};
use crate::yaml::{self, Layout, Node, Path, Value};

static DECRYPTION: LazyLock<Decryption> = LazyLock::new(|| {
    let mut keys = Keys::default();
    assert!(keys.add("the key", &std::env::var("FUZZ_AGE_KEY").unwrap_or_default()).is_ok());
    Decryption { keys, is_for_output: true }
});

/// Gives `text` to one parser.
pub fn fuzz(target: &str, text: &str) {
    match target {
        "yaml" => {
            yaml::assert_parsers_agree(text);
            reads_and_writes(text);
        }
        "json" => json(text),
        "render" => {
            let rendered = Render::new().text("input", text).variable("V", "a").run();
            assert!(rendered.iter().all(|rendered| parses(rendered.manifests())));
        }
        "names" => text.lines().for_each(names),
        "variables" => variables(text),
        "sops" => with_source(text, |sources| {
            let (input, mut items) = Input::read(sources, &mut Vec::new());
            sops::open_input(
                &mut items,
                &DECRYPTION,
                &Secrecy::default(),
                input.is_resource_list,
                true,
                &mut Vec::new(),
            );
        }),
        "flux" => migrates(text, Dialect::Flux),
        "openshift" => migrates(text, Dialect::OpenShift),
        _ => {
            assert_eq!(target, "razee", "there is no such target");
            migrates(text, Dialect::Razee);
        }
    }
}

fn parses(text: &str) -> bool {
    yaml::parse(text.trim_start_matches('\u{feff}')).iter().all(Result::is_ok)
}

fn with_source(text: &str, work: impl FnOnce(&[Source])) {
    work(&Vec::from_iter(Source::decode("input", text.into()).ok()));
}

/// What is written reads back.
fn reads_and_writes(text: &str) {
    yaml::refused_by_kubectl(text);
    // Whoever edits a text takes its BOM off first.
    let text = text.trim_start_matches('\u{feff}');
    for mut document in yaml::parse(text).into_iter().flatten().filter(|document| document.root.is_collection()) {
        assert!(yaml::parse_value(&yaml::to_yaml(&document.root)).is_ok_and(|read| read == document.root));
        let scalars = document.root.find_all(&|node| !node.is_collection());
        let chosen = |turn: usize| scalars.iter().skip(turn).step_by(3).cloned();
        for at in chosen(text.len() % 3) {
            document.root.at_mut(&at).into_iter().for_each(|node| node.replace(["a", "b\nc\n"][at.len() % 2].into()));
        }
        document.root.remove_all(chosen((text.len() + 1) % 3).collect());
        let mut out = String::new();
        document.write(&mut out, &Layout::default);
        assert!(yaml::parse_value(&out).is_ok_and(|read| read == document.root), "{out}");
    }
}

fn json(text: &str) {
    fn as_floats(value: Value) -> serde_json::Value {
        match serde_json::json!(value) {
            _ if value.is_map() => {
                value.entries().iter().map(|entry| (&*entry.key, as_floats(entry.value.clone()))).collect()
            }
            _ if value.is_list() => value.items().iter().cloned().map(as_floats).collect(),
            scalar => scalar.as_f64().map_or(scalar, Into::into),
        }
    }
    let ours = yaml::parse_json_value(text).ok();
    // serde_json has the lower limit on nesting.
    if ours.as_ref().is_none_or(|value| value.weight_and_depth().1 < 100) {
        let theirs = serde_json::from_str::<serde_json::Value>(text).ok().map(Value::from);
        assert_eq!(ours.clone().map(as_floats), theirs.map(as_floats));
    }
    if ours.as_ref().is_some_and(Node::is_collection) {
        reads_and_writes(text);
    }
}

fn names(text: &str) {
    _ = (text.parse::<Target>(), text.parse::<Grant>(), text.parse::<KindName>(), time::instant(text));
    _ = (quantity::is_quantity(text), quantity::nanos(&text.into()));
    if let Ok(path) = text.parse::<Path>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }
    if let Ok(selector) = text.parse::<LabelSelector>() {
        assert!(selector.to_string().parse::<LabelSelector>().is_ok_and(|read| read == selector));
    }
}

fn variables(text: &str) {
    let file = tempfile::NamedTempFile::with_suffix(".env").and_then(|file| std::fs::write(&file, text).map(|()| file));
    assert!(file.is_ok());
    file.iter().for_each(|file| Variables::default().add_file(file.path(), Some(&DECRYPTION.keys), &mut Vec::new()));
}

fn migrates(text: &str, dialect: Dialect) {
    with_source(text, |sources| {
        for text in migrate(sources, dialect, &mut Vec::new()).texts.iter().flatten() {
            assert!(parses(text), "{text}");
        }
    });
}

#[test]
fn every_sample_and_finding_passes() {
    let files = crate::krm::files::walk(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/fuzz").as_ref(), |_| true);
    let files = Vec::from_iter(files.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()));
    assert!(files.len() >= 10);
    for file in files {
        println!("{}", file.display());
        // The fuzzer passes on only the start of its bytes that is UTF-8.
        let bytes = std::fs::read(&file).unwrap();
        let text = bytes.utf8_chunks().next().unwrap().valid();
        fuzz(file.parent().unwrap().file_name().unwrap().to_str().unwrap(), text);
    }
}
