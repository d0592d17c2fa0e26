//! Secrecy by place and then by value, in reports, recordings and messages. leak_search.rs has the property behind these cases.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, prerender};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const ALLOWED: &str = "{resolve: {allowSecretsIn: [{kind: Deployment}]}}";

fn secret(password: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": password}})
}

/// A Deployment whose container has these fields too.
fn web(mut container: Value) -> Value {
    container["name"] = "c".into();
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {"containers": [container]}}}})
}

fn with_url(url: &str) -> Value {
    web(json!({"env": [{"name": "URL", "value": url}]}))
}

fn applied(mut object: Value) -> Value {
    object["metadata"]["annotations"][LAST_APPLIED] = object.to_string().into();
    object
}

struct Scene(Folder);

impl Scene {
    fn new(spec: &str, input: &[Value], live: &[Value]) -> Self {
        let scene = Self(Folder::with(&[("render.yaml", &config(spec)), ("r.yaml", "")]));
        scene.write("app.json", input);
        scene.write("live.json", live);
        scene
    }

    fn write(&self, name: &str, objects: &[Value]) {
        self.0.write(name, objects.iter().map(Value::to_string).collect::<String>());
    }

    fn run(&self, line: &str) -> Run {
        let fixtures = if line.contains("--fixtures") { "" } else { "--fixtures live.json" };
        self.0
            .prerender(&format!("{line} -c render.yaml app.json {fixtures}").split_whitespace().collect::<Vec<_>>(), "")
    }

    /// All that a report shows and records.
    #[track_caller]
    fn shown(&self, line: &str) -> String {
        let run = self.run(&format!("{line} --record r.yaml"));
        assert!([0, 3].contains(&run.code), "{run:?}");
        let report = if line.starts_with("diff") { run.stdout } else { String::new() };
        report + &run.stderr + &self.0.read("r.yaml")
    }
}

#[track_caller]
fn assert_hidden(text: &str, secret: &str) {
    assert!(!text.contains(secret), "{secret} shows in:\n{text}");
}

#[test]
fn a_live_field_is_secret_if_the_rendered_one_is_whatever_it_holds() {
    for (reference, live_value) in
        [("| urlencode", "not%2Fa%40real-one"), ("", "old-password-1"), ("| base64 | urlencode", "zq")]
    {
        let input = with_url(&format!("db://$(ref:secret/db#password {reference})@db"));
        for line in
            ["diff", "diff -o json", "diff --defer-secrets", "render --preset restart", "preserve --preset restart"]
        {
            let live = applied(with_url(&format!("db://{live_value}@db")));
            let shown =
                Scene::new(ALLOWED, std::slice::from_ref(&input), &[secret("not/a@real-one"), live]).shown(line);
            assert_hidden(&shown, live_value);
            assert_contains(&shown, &["name: URL", "value: (withheld"]);
        }
    }
}

#[test]
fn a_former_secret_is_hidden_where_no_rendered_field_is_in_its_place() {
    let reference = "$(ref:secret/db#password)";
    for (wanted, live) in [
        (
            json!({"env": [{"name": "RENAMED", "value": reference}]}),
            json!({"env": [{"name": "URL", "value": "former"}]}),
        ),
        (json!({"args": ["-v", reference]}), json!({"args": ["former"]})),
        (json!({"args": ["-v"]}), json!({"args": ["former"]})),
        (
            json!({"env": [{"name": "URL", "valueFrom": {"fieldRef": {}}}]}),
            json!({"env": [{"name": "URL", "value": "former"}]}),
        ),
        (json!({}), json!({"env": [{"name": "URL", "value": "former"}]})),
    ] {
        for live in [web(live.clone()), applied(web(live))] {
            assert_hidden(
                &Scene::new(ALLOWED, &[web(wanted.clone())], &[secret("present"), live]).shown("diff"),
                "former",
            );
        }
    }
}

#[test]
fn ordinary_changes_and_what_only_a_server_wrote_still_show() {
    let container = |image: &str, level: &str, url: &str| {
        web(json!({"image": image, "env": [{"name": "LEVEL", "value": level}, {"name": "URL", "value": url}]}))
    };
    let mut live = applied(container("web:1", "info", "former"));
    live["spec"]["template"]["spec"]["dnsPolicy"] = "ClusterFirst".into();
    let scene =
        Scene::new(ALLOWED, &[container("web:2", "debug", "$(ref:secret/db#password)")], &[secret("present"), live]);
    assert_contains(
        &scene.shown("diff"),
        &["-      - image: web:1", "-          value: info", "dnsPolicy: ClusterFirst"],
    );
}

#[test]
fn a_known_value_is_found_under_any_chain_of_filters_and_at_any_length() {
    let encode = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let password = "not/a@real \"one\"";
    for (password, copy) in [
        (password, format!("db://shop:{}@db", encode(password))),
        (password, encode(&encode(password))),
        (password, format!("Basic{}", STANDARD.encode(format!("shop:{password}")))),
        (password, encode(&STANDARD.encode(json!(json!(password).to_string()).to_string()))),
        (&STANDARD.encode("inner-value"), "inner-value".to_owned()),
        (r#"{"token": "one-field"}"#, "one-field".to_owned()),
        ("zq7", "db://shop:zq7@db".to_owned()),
        ("zq7", "enE3".to_owned()),
    ] {
        let scene = Scene::new("{}", &[web(json!({}))], &[secret(password), applied(with_url(&copy))]);
        let shown = scene.shown("diff");
        assert_hidden(&shown, &copy);
        assert_contains(&shown, &["*** (before)"]);
    }
}

#[test]
fn verify_and_a_new_recording_hide_a_value_that_has_been_rotated() {
    let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"k": "v", "pasted": "old-password"}});
    let mut input = with_url("$(ref:secret/db#password)");
    input["metadata"]["labels"] = json!({"k": "$(ref:configmap/c#k)"});
    for flags in ["", "--record-secrets"] {
        let scene = Scene::new(
            ALLOWED,
            std::slice::from_ref(&input),
            &[secret("old-password"), with_url("old-password"), copy.clone()],
        );
        scene.shown(&format!("diff {flags}"));
        for url in ["old-password", "new-password"] {
            scene.write("live.json", &[secret("new-password"), with_url(url), copy.clone()]);
            let run = scene.run("diff --record r.yaml --verify");
            assert_hidden(&(run.stdout + &run.stderr), "-password");
        }
        assert!(!flags.is_empty() || !scene.shown("diff").contains("-password"));
    }
}

#[test]
fn verify_says_when_a_stored_recording_shows_what_is_now_withheld() {
    let scene = Scene::new(ALLOWED, &[with_url("$(ref:secret/db#password)")], &[secret("zq7"), with_url("zq7")]);
    scene.shown("diff");
    scene.0.write("r.yaml", scene.0.read("r.yaml").replace("value: (withheld by prerender)", "value: zq7"));
    let run = scene.run("diff --record r.yaml --verify");
    assert_contains(
        &run.stderr,
        &["r.yaml shows /spec/template/spec/containers/[name=c]/env/[name=URL]/value of Deployment web"],
    );
    assert_eq!(run.code, 3);
}

#[test]
fn a_secrets_annotations_and_misspelt_fields_are_hidden() {
    let with = |value: &str| {
        let mut secret = secret("x");
        secret["metadata"]["annotations"] = json!({"token": value});
        secret["metadata"]["anotations"] = json!({"token": value});
        secret["stringdata"] = json!({"password": value});
        secret["Data"] = value.into();
        secret
    };
    for live in [vec![], vec![with("old-token")], vec![applied(with("old-token"))]] {
        let shown = Scene::new("{}", &[with("new-token")], &live).shown("diff");
        assert_hidden(&shown, "-token");
        assert_contains(&shown, &["stringdata", "password"]);
    }
}

#[test]
fn what_a_render_doesnt_read_of_anothers_workload_or_custom_resource_is_withheld() {
    let release = json!({"apiVersion": "example.com/v1", "kind": "Release", "metadata": {"name": "r"}, "spec": {"host": "db", "password": "theirs"}});
    let input = json!({"apiVersion": "v1", "kind": "Thing", "v": "$(ref:release/r#/spec/host) $(ref:deploy/web#/metadata/name)"});
    let scene = Scene::new("{}", &[input], &[release, applied(with_url("theirs"))]);
    assert_hidden(&scene.shown("render"), "theirs");
    assert_eq!(scene.run("--fixtures r.yaml").ok(), scene.run("").ok());
}

#[test]
fn a_value_read_from_a_secret_place_is_secret() {
    let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"},
        "data": {"url": "$(ref:live:deploy/web#/spec/template/spec/containers/0/env/0/value)"}});
    let scene =
        Scene::new(ALLOWED, &[with_url("$(ref:secret/db#password)"), copy], &[secret("present"), with_url("former")]);
    assert_hidden(&scene.run("").fails(&["a secret value can't be written to a ConfigMap"]), "former");
}

#[test]
fn a_deferring_run_preserves_no_secret_value() {
    let scene = Scene::new(ALLOWED, &[with_url("$(ref:secret/db#password)")], &[with_url("former")]);
    let run = scene.run("--defer-secrets --preserve /spec/template");
    assert_contains(&run.stderr, &["left for the second run"]);
    assert_eq!(run.json(), [with_url("$(ref:secret/db#password)")]);
}

#[test]
fn a_public_key_may_go_anywhere_and_is_recorded() {
    let mut live = secret("closed-value");
    live["stringData"]["DOMAIN"] = "example.com".into();
    let map = |reference: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"k": reference}});
    for public in ["secret/db#DOMAIN", "secret/*#DOM*", "secrets/default/db#DOMAIN"] {
        let spec = format!("{{resolve: {{public: ['{public}'], envFrom: [{{secretMapRef: {{name: db}}}}]}}}}");
        for reference in ["$(ref:secret/db#DOMAIN)", "$(ref:DOMAIN)", "$(ref:secret/db | get DOMAIN)"] {
            let scene = Scene::new(&spec, &[map(reference)], std::slice::from_ref(&live));
            assert_eq!(scene.run("").json(), [map("example.com")]);
            assert_contains(&scene.run("explain").ok(), &["\"example.com\""]);
            assert_eq!(scene.run("--defer-secrets").json(), [map(reference)]);
            assert_hidden(&scene.shown("render"), &STANDARD.encode("closed-value"));
            assert_eq!(scene.run("--fixtures r.yaml --fake-secrets").json(), [map("example.com")]);
        }
        for reference in ["$(ref:secret/db#password)", "$(ref:secret/db | string)"] {
            Scene::new(&spec, &[map(reference)], std::slice::from_ref(&live))
                .run("")
                .fails(&["secret value can't be written"]);
        }
    }
    let run = |public: &str| {
        Scene::new(
            &format!("{{resolve: {{public: ['{public}']}}}}"),
            &[map("$(ref:secret/db#DOMAIN)")],
            std::slice::from_ref(&live),
        )
        .run("")
    };
    run("secret/other/db#DOMAIN").fails(&["secret value can't be written"]);
    run("configmap/db#DOMAIN").fails(&["a public key is secret/NAME#KEY"]);
}

#[test]
fn a_syntax_error_shows_no_line_of_what_may_be_a_secret() {
    for head in [
        "kind: secret",
        "kind: SECRET",
        "kind: Secert",
        "Kind: \"Secret\"",
        "kind Secret",
        "",
        "kind: ConfigMap\nkind: Secrt",
        "kind: List",
    ] {
        let input = format!("apiVersion: v1\n{head}\ndata:\n  password: aHVudGVyMg==: x\n");
        assert_hidden(&prerender(&[], &input).fails(&["invalid YAML"]), "aHVudGVy");
    }
    prerender(&[], "kind: Deployment\nenv: [{valueFrom: {secretKeyRef: {}}}]\na: b: c\n").fails(&["a: b: c"]);
}

#[test]
fn a_place_stays_secret_when_its_reference_takes_a_default() {
    let variable = "{name: PW, default: none, valueFrom: {secretKeyRef: {name: db, key: renamed}}}";
    let spec = format!("{{resolve: {{allowSecretsIn: [{{kind: Deployment}}], env: [{variable}]}}}}");
    for reference in ["$(ref:secret/gone#pw | default 0)", "$(ref:secret/db#renamed | default 0)", "$(ref:PW)"] {
        let scene = Scene::new(&spec, &[with_url(reference)], &[secret("present"), applied(with_url("former"))]);
        assert_hidden(&scene.shown("diff"), "former");
    }
}

#[test]
fn a_plain_change_replays_though_its_object_may_take_secrets() {
    let scene = Scene::new(ALLOWED, &[with_url("new")], &[applied(with_url("old"))]);
    let live = scene.run("diff --record r.yaml").stdout;
    assert_contains(&live, &["value: old"]);
    assert_eq!(scene.run("diff --fixtures r.yaml").stdout, live);
}
