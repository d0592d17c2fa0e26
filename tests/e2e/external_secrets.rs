//! ExternalSecrets. No operator runs: a server judges each object, and Helm's engine runs its templates.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::charts::{rendered, shell, write_chart, write_fleet};
use crate::support::cluster::Cluster;
use crate::support::hosts::objects;
use crate::support::{Folder, assert_contains, config, deployment, public_data, secret};

const PIECES: &[&str] = &[
    "word", "Mixed", " ", "\t", "\n", "\r\n", "\n\n", "\r", "{", "{{", "}}", "{{ .a }}", "{{-", "`", "\"", "'", "\\",
    "\\u003c", "<&>", "+", "%20", "/?#=~_.", "$", "${1}", "ß", "é", "ΟΔΟΣ", "İ", "😀", "\u{a0}", "\u{1}", "\u{8}",
    "007", "true", "null", ": ", "- ",
];
const FILTERS: &[&str] = &[
    "base64",
    "base64 | base64decode",
    "urlencode",
    "trim",
    "lower",
    "upper",
    "sha256",
    "quote",
    "jsonString",
    "string",
    "indent 3",
    r#"replace "o" "{{\"\\""#,
    r#"replace " " """#,
    r#"replace "\n" "$1}}""#,
];
const KEYS: &[&str] = &["password", "tls.key", "tls-key", "1st", "if", "clé"];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(PIECES), 0..5).prop_map(|pieces| pieces.concat())
}

fn reference() -> impl Strategy<Value = String> {
    let of_store = (select(&["one", "two"][..]), 0..40, select(KEYS))
        .prop_map(|(store, path, key)| format!("{store}:kv/{path}#{key}"));
    let source = prop_oneof![6 => of_store, 1 => Just("JOINED".to_owned()), 1 => Just("secret/relay#k".to_owned())];
    (source, prop::collection::vec(select(FILTERS), 0..4))
        .prop_map(|(source, filters)| format!("$(ref:{})", [vec![&*source], filters].concat().join(" | ")))
}

fn template() -> impl Strategy<Value = String> {
    // A dollar sign before a reference would be an escape.
    let part =
        (text(), reference()).prop_map(|(before, reference)| format!("{}{reference}", before.trim_end_matches('$')));
    (prop::collection::vec(part, 1..3), text()).prop_map(|(parts, end)| parts.concat() + &end)
}

/// The data of each Secret, in base64, by the Secret's name.
type Data = BTreeMap<String, BTreeMap<String, String>>;

fn data_of(objects: &[Value]) -> Data {
    let of = |secret: &Value| {
        let entries = |field: &str| {
            secret[field]
                .as_object()
                .cloned()
                .unwrap_or_default()
                .into_iter()
                .map(|(key, value)| (key, value.as_str().unwrap().to_owned()))
        };
        let data = entries("data").chain(entries("stringData").map(|(key, text)| (key, STANDARD.encode(text))));
        (secret["metadata"]["name"].as_str().unwrap().to_owned(), data.collect())
    };
    objects.iter().filter(|object| object["kind"] == "Secret").map(of).collect()
}

/// What the operator would make, if each store held `stored`.
fn made_by(external: &[Value], stored: &Value, folder: &Folder) -> Data {
    let job = |object: &Value| {
        let fetch = |entry: &Value| {
            let [path, key] = ["key", "property"].map(|field| entry["remoteRef"][field].as_str().unwrap());
            (entry["secretKey"].as_str().unwrap().to_owned(), stored[path][key].clone())
        };
        let values: serde_json::Map<_, _> = object["spec"]["data"].as_array().unwrap().iter().map(fetch).collect();
        json!({"name": object["spec"]["target"]["name"], "templates": object["spec"]["target"]["template"]["data"], "values": values})
    };
    let jobs = Vec::from_iter(external.iter().filter(|object| object["kind"] == "ExternalSecret").map(job));
    folder.write("engine/jobs.json", json!(jobs).to_string());
    let chart = r#"{{ range $job := .Files.Get "jobs.json" | fromJsonArray }}
---
kind: Secret
metadata: {name: {{ $job.name }}}
data:
{{ range $key, $template := $job.templates }}  {{ $key }}: "{{ tpl $template $job.values | b64enc }}"
{{ end }}{{ end }}"#;
    write_chart(folder, "engine", "1.0.0", chart);
    data_of(&objects(&shell(folder, "helm template engine").ok()))
}

#[test]
fn five_hundred_templates_give_the_bytes_of_a_direct_render_and_a_server_takes_them() {
    let Some(definitions) = public_data("external-secrets") else { return };
    let mut runner = TestRunner::deterministic();
    let mut next = |strategy: BoxedStrategy<String>| strategy.new_tree(&mut runner).unwrap().current();
    let mut stored = json!({});
    for (path, key) in (0..40).flat_map(|path| KEYS.iter().map(move |key| (path, key))) {
        stored[format!("kv/{path}")][key] = next(text().boxed()).into();
    }
    let mut app = secret("relay", "{k: 'r{$(ref:one:kv/1#password | trim)'}");
    for number in 0..500 {
        let metadata = json!({"name": format!("s{number}"), "annotations": {"note": next(text().boxed())}});
        let text = json!({"a": next(template().boxed()), "plain": next(text().boxed())});
        let data =
            json!({"b": next(template().boxed()), "binary": "/wCA", "c": "$(ref:two:kv/2#if | base64 | encoded)"});
        app += &format!(
            "---\n{}\n",
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": text, "data": data})
        );
    }
    let joined = r#"{waive: [double-encoding], resolve: {env: [{name: JOINED, value: ' $(ref:one:kv/3#1st){"$(ref:two:kv/4#if)'}]}}"#;
    let folder = Folder::with(&[
        ("app/a.yaml", &app),
        ("app/render.yaml", &config(joined)),
        ("store.json", &stored.to_string()),
    ]);
    let direct = data_of(&folder.run("app -o json --store one=file:store.json,two=file:store.json", "").json());
    let external = folder.run("app -o json --external-secrets", "").json();
    let made = made_by(&external, &stored, &folder);
    assert_eq!((direct.len(), made.len()), (501, 501));
    for ((name, direct), made) in direct.iter().zip(made.values()) {
        let object = external.iter().find(|object| object["metadata"]["name"] == **name);
        assert_eq!(direct, made, "{:#}", object.unwrap());
    }

    let cluster = Cluster::shared();
    cluster.kubectl(&["apply", "--server-side", "-f", definitions.to_str().unwrap()], "").ok();
    cluster.kubectl(&["wait", "--for=condition=established", "crd/externalsecrets.external-secrets.io"], "").ok();
    let whole = folder.run("--external-secrets", &secret("whole", "$(ref:one:kv/1?version=2)")).ok();
    let all = folder.run("app --external-secrets", "").ok() + "\n" + &whole;
    let accepted = cluster.kubectl(&["create", "--dry-run=server", "--validate=strict", "-f", "-"], &all).ok();
    assert_eq!(accepted.matches("externalsecret.external-secrets.io/").count(), 502);
}

#[test]
fn a_charts_own_secret_becomes_one_unless_the_chart_changes_the_value() {
    let chart = |expression: &str| {
        let uses = deployment("web", "").replace("image:", "envFrom: [{secretRef: {name: web}}], image:");
        let data = format!(
            "data:\n  password: {{{{ {expression} | b64enc }}}}\nstringData:\n  url: {{{{ printf \"db://u:%s@%s\" .Values.password .Values.host | quote }}}}\n"
        );
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: web}}\n{data}{uses}")
    };
    let values = "{password: '$(ref:vault:kv/db#password | urlencode)', host: '$(ref:HOST)'}";
    let stored = json!({"kv/db": {"password": "hun/ter 2"}});
    let folder = Folder::with(&[("web/values.yaml", values), ("store.json", &stored.to_string())]);
    write_chart(&folder, "web", "1.0.0", &chart(".Values.password"));
    write_fleet(
        &folder,
        "secrets: external, clusters: [{name: c, vars: {HOST: h}}], apps: [{path: web, namespace: shop}]",
    );
    shell(&folder, "prerender fleet render && prerender fleet render --verify").ok();
    let direct = shell(&folder, "prerender --build web --var HOST=h --store vault=file:store.json -o json").json();
    assert_eq!(made_by(&rendered(&folder, "c/web"), &stored, &folder), data_of(&direct));
    assert!(!folder.files_in("rendered").keys().any(|name| name.ends_with("render.yaml")));
    for expression in [".Values.password | upper", ".Values.password | sha256sum", ".Values.password | b64enc"] {
        write_chart(&folder, "web", "1.0.0", &chart(expression));
        shell(&folder, "prerender fleet render").fails(&["error[altered-value]"]);
    }
}

#[test]
fn a_generated_secret_keeps_the_name_that_its_users_have() {
    let uses = deployment("web", "").replace("image:", "envFrom: [{secretRef: {name: db}}], image:");
    let generator =
        "resources: [web.yaml]\nsecretGenerator: [{name: db, literals: ['password=$(ref:vault:kv/db#password)']}]";
    let folder = Folder::with(&[("app/kustomization.yaml", generator), ("app/web.yaml", &uses)]);
    let [user, external] = &objects(&shell(&folder, "prerender --build app --external-secrets").ok())[..] else {
        panic!()
    };
    let name = &user["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["secretRef"]["name"];
    assert!(*name == external["spec"]["target"]["name"] && name != "db", "{external}");
    assert!(!external.to_string().contains("kubernetes.io"), "{external}");
}

#[test]
fn a_recording_has_the_keys_of_a_clusters_secret_and_a_misspelt_one_fails() {
    let cluster = Cluster::shared();
    cluster.apply("keyed", &[], &secret("login", "{password: hunter2-x}"));
    let record = format!(
        "prerender fleet record --kubeconfig {} --context c={}",
        cluster.kubeconfig(),
        cluster.setting(".current-context")
    );
    for handling in ["defer", "external"] {
        let folder = Folder::with(&[
            ("web/a.yaml", &secret("web", "{k: '$(ref:secret/login#password)'}")),
            ("web/render.yaml", &config("{resolve: {externalStores: {secret/keyed: {name: own}}}}")),
        ]);
        write_fleet(
            &folder,
            &format!(
                "secrets: {handling}, clusters: [{{name: c, recording: c.yaml}}], apps: [{{path: web, namespace: keyed}}]"
            ),
        );
        shell(&folder, &format!("{record} && {record} --verify && prerender fleet render --strict")).ok();
        assert_contains(&folder.read("c.yaml"), &["password: (withheld"]);
        folder.write("web/a.yaml", folder.read("web/a.yaml").replace("password", "pasword"));
        for line in [&*record, "prerender fleet render"] {
            shell(&folder, line).fails(&["error[missing-secret]", "did you mean `password`"]);
        }
    }
}
