use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, prerender};

const LIVE: &str = r#"
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: app}, binaryData: {blob: //4=},
 data: {host: db, id: "004", "on": "yes", count: "3", version: 1.10, text: " a b/c\n", doc: '{"a":{"b":[1,true]}}', tricky: "$(ref:nope)"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {host: anywhere}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: app}, data: {password: aHVudGVyMg==, raw: //4=}}
---
{apiVersion: example.com/v1, kind: Policy, metadata: {name: p, namespace: app}, status: {ports: [{name: web, port: 80}]}}
"#;

fn render(spec: &str, input: &str, flags: &[&str]) -> Run {
    let folder = Folder::with(&[("live.yaml", LIVE), ("config.yaml", &config(spec))]);
    folder.prerender(
        &[&["-n", "app", "--fixtures", "live.yaml", "-c", "config.yaml", "-o", "json"], flags].concat(),
        input,
    )
}

fn object(kind: &str, body: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: x}}\n{body}\n")
}

fn value_of(template: &str) -> Run {
    render(
        "{resolve: {env: [{name: settings, value: {db: {port: 5432}}}]}}",
        &object("Thing", &format!("v: {}", json!(template))),
        &["--var", "which=c"],
    )
}

#[test]
fn references_give_typed_values() {
    let cases = [
        ("$(ref:configmap/c#id)", json!("004")),
        ("$(ref:CM/c#on)", json!("yes")),
        ("$(ref:configmaps/c#version)", json!("1.10")),
        ("$(ref:configmap/other/c#host)", json!("anywhere")),
        ("$(ref:configmap/c#count | number)", json!(3)),
        ("n=$(ref:configmap/c#count|number)!", json!("n=3!")),
        ("$(ref:settings#/db)", json!({"port": 5432})),
        ("db=$(ref:settings#/db)", json!("db={\"port\":5432}")),
        ("$(ref:settings | yaml)", json!("db:\n  port: 5432\n")),
        ("$(ref:configmap/c#doc | json | get /a/b/1)", json!(true)),
        ("$(ref:configmap/c#doc | yaml | get /a/z | default 7 | string)", json!("7")),
        ("$(ref:configmap/c#text | trim | urlencode)", json!("a%20b%2Fc")),
        ("$(ref:configmap/c#blob | base64)", json!("//4=")),
        ("$(ref:configmap/c#host | base64 | base64decode)", json!("db")),
        ("$(ref:configmap/gone#k | default \"a|b)\")", json!("a|b)")),
        ("$(ref:configmap/gone#k | optional)", Value::Null),
        ("$(ref:policies/p#/status/ports/[name=web]/port)", json!(80)),
        ("$(ref:policy.example.com/p#/status/ports/*/name)", json!(["web"])),
        ("$(ref:configmap/$(ref:which)#host)", json!("db")),
        ("$(ref:configmap/c#tricky)", json!("$(ref:nope)")),
        ("$$(ref:x) $(VAR) ${x} $$ {{ y }}", json!("$(ref:x) $(VAR) ${x} $$ {{ y }}")),
    ];
    for (template, expected) in cases {
        assert_eq!(value_of(template).json()[0]["v"], expected, "{template}");
    }
}

#[test]
fn faults_in_references_are_named() {
    let cases = [
        ("$(ref:configmap/c#hots)", "no key `hots`; did you mean `host`?"),
        ("$(ref:configmap/c#host", "no closing `)`"),
        ("$(ref:configmap/c#host | nubmer)", "did you mean `number`?"),
        ("$(ref:configmap/c#host | default word)", "JSON scalar"),
        ("$(ref:configmap/c#host | number | default 1)", "not a number"),
        ("$(ref:confgmap/c#host | default 1)", "did you mean `configmap`?"),
        ("$(ref:configmap/c#blob)", "not UTF-8"),
        ("$(ref:configmap/..#k)", "not a valid name"),
        ("$(ref:setings)", "did you mean `settings`?"),
        ("$(ref:secret/s#password | base64 | trim)", "secret value can't be written"),
        ("$(ref:configmap/$(ref:secret/s#password)#k | optional)", "name of something that is looked up"),
    ];
    for (template, phrase) in cases {
        assert!(!value_of(template).fails(&[phrase, "<stdin>:5", "Thing x, at /v"]).contains("hunter2"));
    }
}

#[test]
fn fields_that_take_strings_get_strings() {
    let port = "$(ref:configmap/c#count | number)";
    let pod = format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: x, labels: {{a: {port}}}}}\nspec:\n  priority: {port}\n  containers: [{{args: [{port}], env: [{{name: A, value: {port}}}]}}]"
    );
    let pod = &render("{}", &pod, &[]).json()[0];
    assert_eq!(pod["metadata"]["labels"]["a"], "3");
    assert_eq!(
        pod["spec"],
        json!({"priority": 3, "containers": [{"args": ["3"], "env": [{"name": "A", "value": "3"}]}]})
    );
}

#[test]
fn a_secrets_data_is_encoded_once() {
    // `wrapped` holds pw=$(ref:secret/s#password), as kustomize's generator writes it.
    let body = "data:\n  plain: $(ref:secret/s#password)\n  raw: $(ref:secret/s#raw)\n  same: aGk=\n  wrapped: |\n    cHc9JChyZWY6c2Vj\n    cmV0L3MjcGFzc3dvcmQp";
    let expected = json!({"plain": "aHVudGVyMg==", "raw": "//4=", "same": "aGk=", "wrapped": "cHc9aHVudGVyMg=="});
    assert_eq!(render("{}", &object("Secret", body), &[]).json()[0]["data"], expected);
    assert_eq!(
        render("{}", &object("Secret", "data: $(ref:secret/s)"), &[]).json()[0]["data"],
        json!({"password": "aHVudGVyMg==", "raw": "//4="})
    );
}

#[test]
fn sensitivity_follows_chains_and_merges() {
    let spec = "{resolve: {env: [{name: m, value: {open: 1}}, {name: m, overrideStrategy: merge, value: {closed: $(ref:secret/s#password)}}]}}";
    assert_eq!(render(spec, &object("ConfigMap", "data: {a: $(ref:m#open)}"), &[]).json()[0]["data"]["a"], "1");
    render(spec, &object("ConfigMap", "data: {a: $(ref:m | string)}"), &[]).fails(&["secret value"]);
    let chain = object("HelmRelease", "v: $(ref:secret/s#password)");
    let spec = "{resolve: {allowSecretsIn: [{kind: HelmRelease}]}}";
    assert_eq!(render(spec, &chain, &[]).json()[0]["v"], "hunter2");
    render(spec, &(chain + &object("Thing", "v: $(ref:helmrelease/x#/v)")), &[]).fails(&["secret value", "Thing x"]);
}

#[test]
fn the_input_comes_first_and_chains_resolve_in_any_order() {
    let input = "
{apiVersion: v1, kind: Thing, metadata: {name: t}, a: $(ref:configmap/c#host), b: $(ref:live:configmap/c#host), c: $(ref:thing/t#/a)}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: $(ref:NAME), namespace: $(ref:NS)}, data: {host: in-$(ref:URL)}}";
    let spec =
        "{resolve: {env: [{name: URL, value: x$(ref:NAME)}, {name: NAME, value: overridden}, {name: NS, value: app}]}}";
    let thing = &render(spec, input, &["--var", "NAME=c"]).json()[0];
    assert_eq!([&thing["a"], &thing["b"], &thing["c"]], ["in-xc", "db", "in-xc"]);
}

#[test]
fn set_inline_and_exclude_follow_their_selectors() {
    let spec = "{resolve: {
      set: [{select: {kind: Secret}, path: /data/new, value: $(ref:configmap/c#host)}, {select: {name: nobody}, path: /a, value: 1, optional: true}],
      inline: [{kind: SQLUser}], allowSecretsIn: [{kind: sqlusers}], exclude: [{kind: cm, name: '*'}]}}";
    let user = "spec: {host: {value: h}, password: {valueFrom: {secretKeyRef: {name: s, key: password}}}}";
    let run = render(
        spec,
        &[object("Secret", ""), object("SQLUser", user), object("ConfigMap", "data: {a: $(ref:x)}")].concat(),
        &[],
    );

    let objects = run.json();
    assert_eq!(objects[0]["data"], json!({"new": "ZGI="}));
    assert_eq!(objects[1]["spec"], json!({"host": "h", "password": "hunter2"}));
    assert_eq!(objects[2]["data"]["a"], "$(ref:x)");
}

#[test]
fn comments_skipped_objects_and_sops_are_not_scanned() {
    let input = "apiVersion: v1 # $(ref:a)\nkind: Thing\n---
{apiVersion: v1, kind: Thing, metadata: {annotations: {prerender.krm/skip: \"true\"}}, v: $(ref:c)}\n---
{apiVersion: v1, kind: Secret, metadata: {creationTimestamp: null}, stringData: {a: $$(ref:d)}, sops: {mac: x}}\n";
    assert_eq!(prerender(&[], input).ok(), input);
}

#[test]
fn only_a_section_that_sops_wrote_marks_a_document_as_encrypted() {
    let thing = |section: &str, value: &str| object("Thing", &format!("sops: {section}\nv: {value}"));
    assert_contains(&prerender(&["--var", "A=a"], &thing("{enabled: true}", "$(ref:A)")).ok(), &["v: a"]);
    prerender(&["--var", "A=a"], &thing("{mac: x}", "$(ref:A)")).fails(&["error[unresolved-reference]", "SOPS", "/v"]);
    prerender(&["--strict"], &thing("{mac: x}", "$$(ref:A)")).ok();
}

#[test]
fn a_render_of_an_export_gives_the_live_text_back() {
    for data in ["{a: '$(ref:A)'}", "{a: '$$(ref:A)'}", "{a: '${ref:A}'}", "{'$(ref:A)': a}", "{a: $(C)}"] {
        let folder = Folder::with(&[("live.yaml", &object("ConfigMap", &format!("data: {data}")))]);
        let exported = folder.prerender(&["export", "-n", "app", "--fixtures", "live.yaml"], "").ok();
        assert_eq!(exported.contains("prerender.krm/skip"), data.contains("ref:"));
        assert_eq!(prerender(&["--var", "A=a"], &exported).ok(), exported);
    }
}

#[test]
fn a_default_covers_neither_a_refusal_nor_absent_live_state() {
    let input = object("Thing", "v: $(ref:configmap/c#host | default 1)");
    render("{}", &input, &["--allow", "other", "--allow", "app/secret"])
        .fails(&["--allow doesn't cover app/configmap/c"]);
    assert_eq!(render("{}", &input, &["--allow", "*/cm/c"]).json()[0]["v"], "db");
    prerender(&[], &input).fails(&["--cluster", "--fixtures"]);
}

#[test]
fn a_kind_that_two_groups_have_is_ambiguous() {
    let input = "{apiVersion: a.io/v1, kind: Bucket, metadata: {name: b}, v: 1}\n---\n{apiVersion: b.io/v1, kind: Bucket, metadata: {name: b}, v: 2}\n";
    render("{}", &(input.to_owned() + &object("Thing", "v: $(ref:bucket/b#/v)")), &[]).fails(&[
        "ambiguous",
        "bucket.a.io",
        "bucket.b.io",
    ]);
    assert_eq!(
        render("{}", &(input.to_owned() + &object("Thing", "v: $(ref:bucket.b.io/b#/v)")), &[]).json()[2]["v"],
        2
    );
}

#[test]
fn a_number_used_as_text_keeps_its_spelling() {
    let spec = "{resolve: {env: [{name: V, value: 1.10}]}}";
    let thing =
        &render(spec, &object("Thing", "mode: 0644\nv: $(ref:V)-$(ref:thing/x#/mode)\nw: $(ref:V)"), &[]).json()[0];
    assert_eq!([&thing["v"], &thing["w"]], [&json!("1.10-0644"), &json!(1.1)]);
    render("{}", &object("Thing", "v: $(ref:N | number)"), &["--var", "N=12345678901234567890"]).fails(&["64 bits"]);
}

#[test]
fn an_object_keeps_its_identity() {
    render("{}", "apiVersion: v1\nkind: Thing\nmetadata: {name: $(ref:gone | optional)}", &[])
        .fails(&["name can't be optional"]);
    render("{}", &object("Thing", ""), &["--remove", "/*"]).fails(&["can't be removed"]);
    render("{resolve: {set: [{select: {}, path: /kind, value: Other}]}}", &object("Thing", ""), &[])
        .fails(&["type can't be changed"]);
}

#[test]
fn a_default_in_a_secret_is_never_quoted_and_may_go_anywhere() {
    let secret = |value: &str| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: x, namespace: '$(ref:NS | default \"app\")'}}\nstringData:\n  a: {value}\n"
        )
    };
    let output = &render("{}", &secret("$(ref:secret/$(ref:WHICH | default \"s\")#password)"), &[]).json()[0];
    assert_eq!([&output["metadata"]["namespace"], &output["stringData"]["a"]], ["app", "hunter2"]);
    let failing = secret("$(ref:cm/gone#k | default \"first-password\" | number)");
    assert!(!render("{}", &failing, &[]).fails(&["not a number"]).contains("first-password"));
}

#[test]
fn a_built_in_kind_in_the_wrong_case_is_refused() {
    prerender(&[], &object("secret", "")).fails(&["did you mean `Secret`?"]);
}

#[test]
fn a_render_of_an_exported_folder_has_the_live_text() {
    let live =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: docs, namespace: app}, data: {a: 'write $(ref:A) here'}}";
    let folder = Folder::with(&[("live.yaml", live)]);
    folder.run("export -n app --fixtures live.yaml --out-dir out", "").ok();
    assert_eq!(folder.run("out --var A=a -o json", "").json()[0]["data"], json!({"a": "write $(ref:A) here"}));
}
