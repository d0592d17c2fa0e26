//! `diff --base` with a file or another folder. The end-to-end tests have Git.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, config, json_values};

fn map(name: &str, data: &str) -> String {
    format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}\n")
}

/// Compares `new/app` with `old/app`, whose files are given in that order.
fn changes(files: &[(&str, [&str; 2])], flags: &[&str]) -> Value {
    let folder = Folder::with(&[]);
    for (name, [old, new]) in files {
        folder.write(&format!("old/{name}"), old);
        folder.write(name, new);
    }
    let run = folder.prerender(&[&["diff", "--base", "old", "app", "-o", "json"], flags].concat(), "");
    assert_eq!(run.code, 3, "{}", run.stderr);
    json_values(&run.stdout).remove(0)["objects"].take()
}

#[test]
fn removed_keys_and_objects_show() {
    let old = [map("a", "{keep: x, gone: y1}"), map("b", "{k: v}")].concat();
    let folder = Folder::with(&[("old.yaml", &old), ("new.yaml", &map("a", "{keep: x}"))]);
    let run = folder.prerender(&["diff", "--base", "old.yaml", "new.yaml"], "");
    assert_eq!(run.code, 3);
    assert_contains(
        &run.stdout,
        &["-  gone: y1", "ConfigMap default/b (absent from the input)", "1 to update", "1 to delete"],
    );
    folder.write(
        "new.yaml",
        format!("# Only the layout differs.\n{}{}", map("b", "{k: 'v'}"), map("a", "{gone: y1, keep: x}")),
    );
    assert_contains(&folder.prerender(&["diff", "--base", "old.yaml", "new.yaml"], "").ok(), &["2 unchanged"]);
}

#[test]
fn a_change_that_comes_from_a_reference_names_its_cause() {
    let app = |own: &str| {
        let data = "direct: '$(ref:cm/cluster#domain)-$(ref:cm/cluster#same)', through: $(ref:HOST), optional: '$(ref:cm/cluster#added | default \"d\")'";
        map("a", &format!("{{{data}, own: '{own} $(ref:cm/cluster#same)'}}"))
    };
    let render = config("{resolve: {env: [{name: HOST, value: 'www.$(ref:cm/cluster#domain)'}]}}");
    let live = [map("cluster", "{domain: a.io, same: s}"), map("cluster", "{domain: b.io, same: s, added: e}")];
    let files = [
        ("app/a.yaml", [&*app("1"), &app("2")]),
        ("app/render.yaml", [&render, &render]),
        ("live.yaml", [&live[0], &live[1]]),
    ];
    let objects = changes(&files, &["--fixtures", "live.yaml"]);
    let causes: serde_json::Map<_, _> = objects[0]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| (change["path"].as_str().unwrap().to_owned(), change["causes"].clone()))
        .collect();
    let (domain, added) = (["ConfigMap cluster#domain changed"], ["ConfigMap cluster#added was added"]);
    assert_eq!(
        json!(causes),
        json!({"/data/direct": domain, "/data/through": domain, "/data/optional": added, "/data/own": null})
    );
}

#[test]
fn the_secrets_of_both_sides_stay_masked() {
    let secret = |name: &str, value: &str| {
        format!("---\n{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{k: '{value}'}}}}\n")
    };
    let (reference, render) = ("$(ref:secret/db#k)", config("{resolve: {allowSecretsIn: [{}]}}"));
    let old =
        [secret("s", reference), secret("gone", "hidden-gone"), map("m", &format!("{{k: '{reference}'}}"))].concat();
    let new = [secret("s", reference), secret("new", "hidden-new"), map("m", "{k: open, pasted: hidden-x7Q}")].concat();
    let live = [secret("db", "hidden-x7Q"), secret("db", "hidden-2")];
    let files =
        [("app/a.yaml", [&*old, &new]), ("app/render.yaml", [&render, &render]), ("live.yaml", [&live[0], &live[1]])];
    let report = changes(&files, &["--fixtures", "live.yaml"]).to_string();
    assert!(!report.contains("hidden") && !report.contains("aGlkZGVu"), "{report}");
    assert_contains(&report, &["Secret db#k changed", "delete", "create"]);
}

#[test]
fn a_base_that_cannot_be_compared_is_named() {
    let folder = Folder::with(&[
        ("app/a.yaml", &map("a", "{}")),
        ("old/app/a.yaml", &map("a", "{k: $(ref:V)}")),
        ("empty/other", ""),
    ]);
    let diff = |base: &str, more: &[&str]| folder.prerender(&[&["diff", "--base", base, "app"], more].concat(), "");
    for (format, said) in
        [("text", "doesn't render (old)"), ("markdown", "doesn't render (`old`)"), ("json", "brokenBase")]
    {
        let mended = diff("old", &["--strict", "-o", format]);
        assert_eq!(mended.code, 3, "{mended:?}");
        assert_contains(&mended.stdout, &[said, "create"]);
        assert_contains(&mended.stderr, &["note[broken-base]: in old, ", "`V`", "old:app/a.yaml:2"]);
    }
    diff(".", &[]).fails(&["compared with itself"]);
    diff("main", &[]).fails(&["not in a Git repository"]);
    let new = diff("empty", &[]);
    assert_contains(&format!("{new:?}"), &["code: 3", "1 to create", "empty has no app"]);
    assert_eq!([diff("old", &["--cluster"]).code, diff("old", &["-"]).code], [2, 2]);
}

#[test]
fn a_fleet_whose_base_is_broken_exits_3_and_says_so() {
    let fleet = |cluster: &str, apps: &str| {
        format!(
            "{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {{clusters: [{{name: eu{cluster}}}], apps: [{apps}]}}}}"
        )
    };
    let both = fleet("", "{path: a}, {path: b}");
    let (good, typo) = (map("a", "{}"), map("a", "{k: $(ref:TYPO)}"));
    let twice = [map("a", "{k: x}"), good.clone()].concat();
    // Each has the base's Fleet and app, this revision's Fleet, and then what the report says.
    for (old_fleet, old_app, new_fleet, broken, created) in [
        (&*both, &typo, &both, json!(["eu/a"]), 1),
        (&both, &twice, &both, json!(["eu/a"]), 1),
        (&both, &typo, &fleet("", "{path: b}"), json!(["eu/a"]), 0),
        ("{", &good, &both, json!(["fleet.yaml"]), 2),
        (&fleet("", "{path: a}, {path: b}, {path: gone}"), &good, &both, json!(["fleet.yaml"]), 0),
        (&fleet(", varFiles: [gone.env]", "{path: a}"), &good, &both, json!(["fleet.yaml", "eu/a"]), 2),
    ] {
        let other = map("b", "{}");
        let folder =
            Folder::with(&[("old/fleet.yaml", old_fleet), ("old/a/a.yaml", old_app), ("old/b/b.yaml", &other)]);
        for (name, text) in [("fleet.yaml", new_fleet), ("a/a.yaml", &good), ("b/b.yaml", &other)] {
            folder.write(name, text);
        }
        let run = folder.run("fleet diff --strict --base old -o json", "");
        assert_eq!(run.code, 3, "{run:?}");
        let report = json_values(&run.stdout).remove(0);
        let said = json!([report["drift"], report["brokenBase"], report["summary"]["create"]]);
        assert_eq!(said, json!([true, broken, created]), "{run:?}");
        folder.write("b/b.yaml", &typo);
        folder.run("fleet diff --base old", "").fails(&["error[missing-variable]"]);
    }
}
