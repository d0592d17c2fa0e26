//! `migrate --from avp`.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, prerender, secret};

const STORE: &str = r#"{"kv/db": {"pw": "hunter2-x", "b64": "aGk=", "json": "{\"a\": [{\"b\": 7}]}", "yaml": "k: v", "pem": "one\ntwo\n"},
"kv/db?version=1": {"pw": "first"}, "old/data/db": {"pw": "in-kv1"}}"#;

/// The object that comes of migrating and rendering. A second migration must change nothing.
#[track_caller]
fn rendered(text: &str) -> Value {
    let migrated = prerender(&["migrate", "--from", "avp"], text).ok();
    assert_eq!(prerender(&["migrate", "--from", "avp"], &migrated).ok(), migrated);
    Folder::with(&[("store.json", STORE)]).run("--store vault=file:store.json -o json", &migrated).json().remove(0)
}

#[test]
fn each_placeholder_and_modifier_gives_what_the_plugin_gives() {
    for (written, result) in [
        ("a <b> <path:kv/data/db#pw>:<path:kv/data/db#pw#1> <path:no-key>", "a <b> hunter2-x:first <path:no-key>"),
        ("<path:kv/data/db#pw | base64encode>", "aHVudGVyMi14"),
        (
            "<path:kv/data/db#b64|base64decode | sha256sum>",
            "8f434346648f6b96df89dda901c5176b10a6d83961dd3c1ac88b59b2dc327aa4",
        ),
        ("<path:kv/data/db#json | jsonPath {.a[0].b}>", "7"),
        ("<path:kv/data/db#yaml | yamlParse | jsonPath {.k}>", "v"),
        ("k: <path:kv/data/db#pem | indent 2>", "k: one\n  two"),
    ] {
        assert_eq!(rendered(&secret("s", &json!({"k": written}).to_string()))["stringData"]["k"], result, "{written}");
    }
    assert_eq!(rendered(&secret("s", "<path:kv/data/db#yaml | yamlParse>"))["stringData"], json!({"k": "v"}));
    for written in ["<path:a#b | jsonPath {.a[*]}>", "<path:a#b | upper>", "<path:a b#c>", "<path:a#b c>"] {
        prerender(&["migrate", "--from", "avp"], &secret("s", &json!({"k": written}).to_string()))
            .fails(&["error[not-convertible]", "<stdin>:5"]);
    }
}

#[test]
fn a_secrets_data_is_encoded_once() {
    // The last is the base64 of `u:<path:kv/data/db#pw>`.
    let data = "{a: '<path:kv/data/db#b64>', b: '<path:kv/data/db#pw | base64encode>', c: dTo8cGF0aDprdi9kYXRhL2RiI3B3Pg==, d: aGk=}";
    let object = rendered(&secret("s", data).replace("stringData", "data"));
    assert_eq!(object["data"], json!({"a": "aGk=", "b": "aHVudGVyMi14", "c": "dTpodW50ZXIyLXg=", "d": "aGk="}));
}

#[test]
fn annotations_become_parts_of_the_references() {
    let with = |annotations: Value, data: &str| {
        let annotations: serde_json::Map<_, _> = annotations
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| (format!("avp.kubernetes.io/{key}"), value.clone()))
            .collect();
        rendered(&secret(&format!("s, annotations: {}", json!(annotations)), data))
    };
    let object = with(
        json!({"path": "kv/data/db", "remove-missing": "true"}),
        "{a: '<pw>', b: '<absent>', c: '<path:kv/data/db#pw#1>'}",
    );
    assert_eq!(
        (&object["metadata"], &object["stringData"]),
        (&json!({"name": "s"}), &json!({"a": "hunter2-x", "c": "first"}))
    );
    assert_eq!(with(json!({"path": "kv/data/db", "secret-version": "1"}), "{a: '<pw>'}")["stringData"]["a"], "first");
    assert_eq!(with(json!({"path": "old/data/db", "kv-version": "1"}), "{a: '<pw>'}")["stringData"]["a"], "in-kv1");
    assert_eq!(
        with(json!({"ignore": "true"}), "{a: '<path:kv/data/db#pw>'}")["stringData"]["a"],
        "<path:kv/data/db#pw>"
    );
}

#[test]
fn values_templates_and_generators_files_keep_their_other_bytes() {
    let files = [
        ("chart/values.yaml", "# Note\r\ndb:\r\n  pw: \"@\" # why\r\n  list: [a, '@']\r\n"),
        ("chart/templates/a.yaml", "{{ if .Values.a }}\nk: @\n{{ end }}\n"),
        ("app/db.env", "PW=@\n"),
    ];
    let folder = Folder::with(&[("chart/Chart.yaml", "name: chart"), ("app/README.md", "<path:a#b>")]);
    files.iter().for_each(|(name, text)| _ = folder.write(name, text.replace('@', "<path:prod/data/db#pw>")));
    folder.run("migrate --from avp --store-name aws --write chart app", "").ok();
    files
        .iter()
        .for_each(|(name, text)| assert_eq!(folder.read(name), text.replace('@', "$(ref:aws:prod/data/db#pw)")));
    assert_eq!(folder.read("app/README.md"), "<path:a#b>");

    folder.write("values.yaml", "annotations:\n  avp.kubernetes.io/path: kv/data/db\npw: <pw>\n");
    folder.run("migrate --from avp values.yaml", "").fails(&["error[unfinished-migration]", "values.yaml:2"]);
    folder.write("values.yaml", "pw: <path:kv/data/db#pw>\n");
    assert_contains(&folder.run("migrate --from avp values.yaml", "").ok(), &["pw: $(ref:vault:kv/db#pw)"]);
}

#[test]
fn a_charts_template_keeps_its_actions_and_what_it_encodes() {
    let template = |[plain, encoded, piped, other]: [&str; 4]| {
        format!(
            "kind: Secret\ndata:\n{{{{- if .Values.on }}}}\n  a: {plain}\n  b: {encoded}\n  c: {{{{ \"{piped}\" | b64enc }}}}\n\
            {{{{- end }}}}\n---\nkind: ConfigMap\ndata:\n  d: {other}\n"
        )
    };
    let before = template([
        "<path:kv/data/{{ .Values.env | default \"a\" }}/db#a>",
        "<path:kv/data/db#b | base64encode>",
        "<path:kv/data/db#c>",
        "<path:kv/data/db#d>",
    ]);
    let folder = Folder::with(&[("Chart.yaml", "name: a\nversion: 1.0.0\n"), ("templates/all.yaml", &before)]);
    folder.run("migrate --from avp . --write", "").ok();
    let after = template([
        "$(ref:vault:kv/{{ .Values.env | default \"a\" }}/db#a | encoded)",
        "$(ref:vault:kv/db#b)",
        "$(ref:vault:kv/db#c)",
        "$(ref:vault:kv/db#d)",
    ]);
    assert_eq!(folder.read("templates/all.yaml"), after);
}
