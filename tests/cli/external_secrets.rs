//! What becomes an ExternalSecret, and what is refused. The end-to-end tests run the templates.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, config_map, deployment, secret};

const PASSWORD: &str = "$(ref:vault:kv/db#password)";

fn external(spec: &str, objects: &str, flags: &str) -> Run {
    let sensitive = r#"{"PIN": {"sensitive": true, "type": "string", "value": "hunter2-x"}}"#;
    let folder = Folder::with(&[("app/a.yaml", objects), ("app/render.yaml", &config(spec)), ("vars.json", sensitive)]);
    folder.run(&format!("{flags} app --external-secrets --var-file vars.json --var TYPED=hunter2-y"), "")
}

fn spec_of(spec: &str, objects: &str) -> Value {
    external(spec, objects, "-o json").json()[0]["spec"].clone()
}

#[test]
fn a_secret_keeps_its_type_and_metadata_and_each_value_is_fetched_once() {
    let metadata = json!({"name": "db", "labels": {"a": "b"}, "annotations": {"argocd.argoproj.io/sync-wave": "1", "note": "{{x}}"}});
    let data = json!({"a": PASSWORD, "b": format!("{{{PASSWORD}"), "c": "$(ref:aws:db?version=3#password)", "d": "$(ref:secret/db/login#pw)"});
    let written = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "a/b", "immutable": true, "stringData": data});
    let stores = "{resolve: {externalStores: {vault: {kind: SecretStore, name: team}, secret/db: {name: db-secrets}}}}";
    let objects = external(stores, &format!("{written}\n{}", secret("plain", "{a: b}")), "-o json").json();
    let other = |name: &str| json!({"storeRef": {"kind": "ClusterSecretStore", "name": name}});
    let template = json!({
        "engineVersion": "v2",
        "type": "a/b",
        "metadata": {"labels": {"a": "b"}, "annotations": {"note": r#"{{ "{{" }}x}}"#}},
        "data": {"a": "{{ .password }}", "b": r#"{{ "{" }}{{ .password }}"#, "c": "{{ .password_2 }}", "d": "{{ .pw }}"},
    });
    let spec = json!({
        "secretStoreRef": {"kind": "SecretStore", "name": "team"},
        "target": {"name": "db", "immutable": true, "template": template},
        "data": [
            {"secretKey": "password", "remoteRef": {"key": "kv/db", "property": "password"}},
            {"secretKey": "password_2", "remoteRef": {"key": "db", "property": "password", "version": "3"}, "sourceRef": other("aws")},
            {"secretKey": "pw", "remoteRef": {"key": "login", "property": "pw"}, "sourceRef": other("db-secrets")},
        ],
    });
    assert_eq!(
        objects[0],
        json!({"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": metadata, "spec": spec})
    );
    assert_eq!(objects[1]["kind"], "Secret");
    assert_eq!(spec_of("{}", &secret("s", "$(ref:vault:kv/db)"))["dataFrom"], json!([{"extract": {"key": "kv/db"}}]));
}

#[test]
fn a_value_may_come_through_a_variable_or_a_rule() {
    let spec = format!(
        "{{resolve: {{externalStores: {{secret/default: {{name: own}}}}, set: [{{select: {{name: s}}, path: /stringData/b, value: '{PASSWORD}'}}],
  env: [{{name: A, valueFrom: {{secretKeyRef: {{name: login, key: pw}}}}}}, {{name: UNUSED, value: '$(ref:secret/login)'}}]}}}}"
    );
    let templates = &spec_of(&spec, &secret("s", "{a: '$(ref:A | trim)'}"))["target"]["template"]["data"];
    assert_eq!(*templates, json!({"a": "{{ .pw | trim }}", "b": "{{ .password }}"}));
}

#[test]
fn what_no_template_can_do_exactly_is_an_error_at_its_line() {
    let variables =
        "{resolve: {env: [{name: ALL, value: '$(ref:vault:kv/db)'}, {name: MAP, value: {a: '$(ref:vault:kv/db#a)'}}]}}";
    for (key, text, cause) in [
        ("k", "$(ref:vault:kv/db#a | default 1)", "no `default`"),
        ("k", "$(ref:vault:kv/db#a | optional)", "no `default`"),
        ("k", "$(ref:vault:kv/db#a | json | get /b)", "what `json` does"),
        ("k", "$(ref:vault:kv/db#a | nonEmpty)", "what `nonEmpty` does"),
        ("k", "$(ref:vault:kv/db#a | replaceFirst \"a\" \"b\")", "what `replaceFirst` does"),
        ("k", "$(ref:secret/login#a)", "`secret/default`"),
        ("k", "$(ref:secret/login#/data/a)", "can't get this secret value"),
        ("k", "$(ref:PIN)$(ref:vault:kv/db#a)", "can't get this secret value"),
        ("k", "$(ref:ALL#a | default 1)", "look into a variable"),
        ("k", "$(ref:MAP | yaml)", "what `yaml` does"),
        ("k", "a=$(ref:MAP)", "a map or a list"),
        ("a.yaml", "pw: $(ref:vault:kv/db#a)", "needs quotes"),
        ("a.json", "{\"pw\": \"$(ref:vault:kv/db#a)\"}", "needs quotes"),
    ] {
        let said = external(variables, &secret("s", &json!({key: text}).to_string()), "").fails(&[cause, "a.yaml:5"]);
        assert!(!said.contains("hunter2"), "{said}");
    }
    let file = "a: $(ref:vault:kv/db#a | quote)\nb: db://$(ref:vault:kv/db#a | urlencode)@h\nc: \"$(ref:vault:kv/db#a | jsonString)\"";
    external("{}", &secret("s", &json!({"a.yaml": file, "b.json": format!("{PASSWORD}\n")}).to_string()), "").ok();

    let outside = config_map("c", &format!("{{k: '{PASSWORD}'}}"));
    external("{}", &outside, "").fails(&["error[misplaced-secret]", "a.yaml:5"]);
    external("{resolve: {allowSecretsIn: [{name: c}]}}", &outside, "").fails(&["error[not-external]", "a.yaml:5"]);
    let kept = "{preserve: {paths: [{select: {name: s}, path: /data/a}]}}";
    external(kept, &secret("s", "{a: b}"), "").fails(&["--external-secrets reads no Secret"]);
}

#[test]
fn a_value_that_stays_in_the_template_is_guarded_as_in_a_secret() {
    let with = |literal: &str| secret("s", &format!("{{a: '{PASSWORD}', b: '{literal}'}}"));
    external("{}", &with("$(ref:TYPED)"), "--out-dir out").fails(&["error[new-secret-in-folder]"]);
    external("{}", &with("user"), "--out-dir out").ok();
    let folder = Folder::with(&[("new/app/a.yaml", &with("hunter2-z")), ("old/app/a.yaml", &with("hunter2-w"))]);
    let report = crate::support::run(
        crate::support::command(crate::support::BINARY).current_dir(folder.path("new")).args([
            "diff",
            "app",
            "--base",
            "../old",
            "--external-secrets",
        ]),
        "",
    );
    assert!(
        report.code == 3 && report.stdout.contains("ExternalSecret") && !report.stdout.contains("hunter2"),
        "{report:?}"
    );
}

#[test]
fn a_checksum_follows_all_but_the_secrets_values() {
    let user = deployment("web", "").replace(
        "image:",
        "envFrom: [{secretRef: {name: s}}, {secretRef: {name: live}}, {configMapRef: {name: c}}], image:",
    );
    let digest = |path: &str, level: &str| {
        let objects = user.clone()
            + &secret("s", &format!("{{a: '$(ref:vault:{path}#a)'}}"))
            + &config_map("c", &format!("{{level: {level}}}"));
        external("{checksum: {}}", &objects, "-o json --strict").json()[0]["spec"]["template"]["metadata"].to_string()
    };
    assert_contains(&digest("kv/a", "info"), &["prerender.krm/checksum", &digest("kv/a", "info")]);
    assert!(digest("kv/a", "info") != digest("kv/b", "info") && digest("kv/a", "info") != digest("kv/a", "debug"));
}
