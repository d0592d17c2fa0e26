//! References in a chart's values, and the values that a chart makes up.

use serde_json::{Value, json};

use crate::builds::plugin;
use crate::support::charts::{chart, rendered, shell, template, write_chart, write_fleet};
use crate::support::hosts::objects;
use crate::support::{Folder, assert_contains, config, config_map, run};

const LIVE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {flag: 'false', count: '4', id: '012', text: 'a $(ref:X)'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: hunter2-x}}";
const BUILD: &str = "prerender --build app --values v.yaml --fixtures live.yaml";

fn with_values(template: &str, values: &str) -> Folder {
    let folder = chart(template);
    folder.write("v.yaml", values);
    folder.write("live.yaml", LIVE);
    folder
}

fn secret(value: &str) -> String {
    format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: own}}\ndata:\n  k: {{{{ {value} | b64enc }}}}\n")
}

fn echoed(yaml: &str) -> Value {
    serde_json::from_str(objects(yaml)[0]["data"]["all"].as_str().unwrap()).unwrap()
}

#[test]
fn a_reference_takes_the_type_of_the_charts_default() {
    let values = "switch: '$(ref:cm/c#flag)'\nnumber: $(ref:cm/c#count)\nword: $(ref:cm/c#flag)\nnew: $(ref:cm/c#flag)
quoted: '$(ref:cm/c#flag)'\ndigits: $(ref:cm/c#count)\npadded: $(ref:cm/c#id)\nasked: $(ref:cm/c#flag | string)
gone: $(ref:NONE | optional)\ntext: $(ref:cm/c#text)\nescaped: $$(ref:X)\nlist: [$(ref:NONE | optional), $(ref:cm/c#flag)]";
    let folder = with_values(&template(&[("all", "toJson .Values")]), values);
    folder.write(
        "app/values.yaml",
        "switch: true\nnumber: 1\nword: ''\npadded: 1\nasked: true\ngone: kept\nown: $(ref:cm/c#flag)",
    );
    let expected = json!({
        "switch": false, "number": 4, "word": "false", "new": false, "quoted": "false", "digits": "4", "padded": "012",
        "asked": "false", "gone": "kept", "text": "a $(ref:X)", "escaped": "$(ref:X)", "own": false, "list": [false],
    });
    assert_eq!(echoed(&shell(&folder, &format!("{BUILD} --record r.yaml")).ok()), expected);
    assert_eq!(echoed(&shell(&folder, &BUILD.replace("live.yaml", "r.yaml")).ok()), expected);
    assert_contains(&shell(&folder, &BUILD.replace("prerender", "prerender explain")).ok(), &["v.yaml:2", "/number"]);
    folder.write("v.yaml", "a: 1\nswitch: $(ref:cm/c#flga)");
    assert_eq!(shell(&folder, BUILD).fails(&["v.yaml:2", "did you mean `flag`"]).matches("error[").count(), 1);
    folder.write("v.yaml", "a: 1\rswitch: $(ref:cm/c#flag)");
    shell(&folder, BUILD).fails(&["v.yaml:1", "a carriage return"]);
    folder.write("v.yaml", "switch: ${ref:ON}");
    shell(&folder, BUILD).fails(&["error[mistyped-reference]"]);
}

#[test]
fn inline_values_and_parameters_are_resolved_too() {
    let folder = with_values(&template(&[("all", "toJson .Values")]), "file: $(ref:ON)");
    let parameters = json!([
        {"name": "ON", "string": "false"},
        {"name": "values", "string": "inline: $(ref:ON)"},
        {"name": "helm-parameters", "map": {"a.b\\.c": "$(ref:ON)", "list[0]": "$(ref:ON)"}},
        {"name": "helm-string-parameters", "map": {"text": "$(ref:ON)"}},
    ]);
    let built = run(plugin(&folder, "", "app").env("ARGOCD_APP_PARAMETERS", parameters.to_string()), "").ok();
    assert_eq!(echoed(&built), json!({"inline": false, "a": {"b.c": false}, "list": [false], "text": "false"}));

    write_chart(&folder, "k/charts/app", "1.0.0", &template(&[("all", "toJson .Values")]));
    folder.write("k/v.yaml", "file: $(ref:ON)\ninline: true");
    folder.write(
        "k/kustomization.yaml",
        "helmCharts:\n- name: app\n  valuesFile: v.yaml\n  releaseName: r\n  valuesInline:\n    inline: $(ref:ON)",
    );
    assert_eq!(
        echoed(&shell(&folder, "prerender --build k --enable-helm --var ON=false").ok()),
        json!({"file": false, "inline": false})
    );
}

#[test]
fn a_parameter_gives_the_same_by_reference_as_written_out() {
    let folder = chart(&template(&[("all", "printf \"%#v\" .Values")]));
    folder.write("app/values.yaml", "large: 1\nobject: latest\nitems: [{on: true}]");
    let values = [
        ("large", "10485760"),
        ("tag", "1.10"),
        ("twice", "later"),
        ("zero", "0"),
        ("items[0].on", "false"),
        ("text", "a,b: c"),
    ];
    let app = |name: &str, value: &dyn Fn(usize, &str) -> String| {
        let listed =
            values.iter().enumerate().map(|(at, (name, text))| json!({"name": name, "value": value(at, text)}));
        let parameters = Vec::from_iter([json!({"name": "twice", "value": "earlier"})].into_iter().chain(listed));
        let helm = json!({"parameters": parameters, "valuesObject": {"object": value(1, "1.10")}});
        json!({"name": name, "path": "app", "helm": helm})
    };
    let apps = json!([app("written", &|_, text| text.into()), app("referred", &|at, _| format!("$(ref:V{at})"))]);
    let vars = "{V0: '10485760', V1: 1.10, V2: later, V3: '0', V4: false, V5: 'a,b: c'}";
    write_fleet(&folder, &format!("clusters: [{{name: c, vars: {vars}}}], apps: {apps}"));
    shell(&folder, "prerender fleet render").ok();
    assert_eq!(rendered(&folder, "c/referred")[0]["data"], rendered(&folder, "c/written")[0]["data"]);
}

#[test]
fn a_chart_may_only_copy_a_reference_that_is_resolved_later() {
    let beside_a_copy = "sha256sum | print .Values.copy";
    for change in ["b64enc", "b64dec", "len", "upper", "lower", "trunc 63", "list | toJson", beside_a_copy] {
        let template = template(&[("copy", &format!(".Values.copy | {change}"))]) + &config_map("c", "{count: '9'}");
        shell(&with_values(&template, "copy: $(ref:cm/c#count)"), BUILD).fails(&["error[altered-value]"]);
    }
}

#[test]
fn a_filter_makes_up_for_what_a_chart_does_with_a_later_value() {
    let with = |field: &str, filter: &str| {
        let template = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: own}}\n{field}\n");
        let folder = with_values(&template, &format!("p: $(ref:s:db#p{filter})"));
        shell(&folder, &format!("{BUILD} --external-secrets"))
    };
    for copy in ["{{ .Values.p }}", "\"{{ .Values.p }}\"", "'{{ .Values.p }}'", "{{ .Values.p | quote }}"] {
        assert_contains(&with(&format!("stringData:\n  k: {copy}"), "").ok(), &["{{ .p }}"]);
    }
    for (field, filter, action) in [
        ("data:\n  k: {{ .Values.p }}", "encoded", "{{ .p | b64dec }}"),
        ("stringData:\n  k: {{ toJson .Values | quote }}", "jsonString", "toRawJson"),
    ] {
        with(field, "").fails(&["error[altered-value]", &format!("add `| {filter}`")]);
        assert_contains(&with(field, &format!(" | {filter}")).ok(), &[action]);
    }
    with("data:\n  k: {{ print .Values.p (b64enc .Values.p) | b64enc }}", "").fails(&["error[altered-value]"]);
}

#[test]
fn a_reference_to_the_charts_own_object_is_resolved_in_its_output() {
    let folder = with_values(
        &(template(&[("copy", ".Values.copy")]) + &config_map("c", "{count: '9'}")),
        "copy: $(ref:cm/c#count)",
    );
    for command in [BUILD, "prerender --build app --values v.yaml"] {
        assert_eq!(objects(&shell(&folder, command).ok())[0]["data"]["copy"], "9");
    }
    folder.write("app/values.yaml", "copy: 1");
    shell(&folder, BUILD).fails(&["the chart takes a number here"]);
    folder.write("v.yaml", "copy: $(ref:live:cm/c#count)");
    assert_eq!(objects(&shell(&folder, BUILD).ok())[0]["data"]["copy"], "4");
}

#[test]
fn a_secret_value_stays_secret_in_what_the_chart_makes() {
    let folder = with_values(&secret(".Values.password | upper"), "password: $(ref:secret/s#password)");
    assert_eq!(objects(&shell(&folder, BUILD).ok())[0]["data"]["k"], "SFVOVEVSMi1Y");
    shell(&folder, &format!("{BUILD} --out-dir out")).fails(&["error[secret-in-folder]"]);
    shell(&folder, &format!("{BUILD} --defer-secrets")).fails(&["error[altered-value]", "/data/k of Secret own"]);
    for template in [template(&[("k", ".Values.password | upper")]), "{{ fail (upper .Values.password) }}".into()] {
        folder.write("app/templates/all.yaml", template);
        let said = shell(&folder, BUILD).fails(&["error["]);
        assert!(!said.to_lowercase().contains("hunter2"), "{said}");
    }
    assert!(folder.files_in(".cache").values().all(|text| !text.to_lowercase().contains("hunter2")));

    folder.write("app/templates/all.yaml", secret("print \"db://\" .Values.password"));
    let finished =
        shell(&folder, &format!("{BUILD} --defer-secrets --out-dir out; prerender out --fixtures live.yaml")).ok();
    assert_eq!(objects(&finished), objects(&shell(&folder, BUILD).ok()));
}

#[test]
fn a_value_follows_from_another_app_into_a_chart_and_into_a_diff() {
    let folder = with_values(
        &template(&[("host", ".Values.host | upper"), ("plain", ".Values.host")]),
        "host: $(ref:cm/db#host)",
    );
    folder.write("db/a.yaml", config_map("db", "{host: old, peer: '$(ref:cm/app#/metadata/name)'}"));
    write_fleet(&folder, "clusters: [{name: c}], apps: [{path: app, values: [v.yaml]}, {path: db}]");
    shell(&folder, "mkdir .old && cp -R * .old && sed -i s/old/new/ db/a.yaml && prerender fleet render").ok();
    assert_eq!(rendered(&folder, "c/app")[0]["data"]["host"], "NEW");
    let report = shell(&folder, "prerender fleet diff --base .old").stdout;
    assert_contains(&report, &["-OLD\n+NEW\n", "-old\n+new\n! because ConfigMap db#host changed"]);
}

#[test]
fn a_made_up_value_is_named_unless_a_step_settles_it() {
    for expression in ["randAlphaNum 12", "now | unixEpoch", "now | date \"2006-01-02\"", "(genCA \"a\" 1).Cert"] {
        let folder = chart(&template(&[("steady", "1"), ("k", expression)]));
        write_fleet(&folder, "clusters: [{name: c}], apps: [{path: app}]");
        let said = shell(&folder, "prerender fleet render").fails(&[
            "error[made-up-value]",
            "/data/k",
            "ConfigMap app",
            "`resolve.set`",
        ]);
        assert!(!said.contains("steady"));
        folder.write(
            "render.yaml",
            config("{resolve: {set: [{select: {kind: ConfigMap}, path: /data/k, value: fixed}]}}"),
        );
        shell(&folder, "prerender fleet render && prerender fleet render --verify").ok();
    }
    let folder = chart(&secret("randAlphaNum 12"));
    let [first, second] = [(); 2].map(|()| shell(&folder, "prerender --build app"));
    assert_contains(&first.stderr, &["note[varying-output]", "--keep-live"]);
    assert_ne!(first.ok(), second.ok());

    let test =
        "---\n{apiVersion: v1, kind: Pod, metadata: {name: {{ randAlpha 5 }}, annotations: {helm.sh/hook: test}}}\n";
    let folder = chart(&(template(&[("a", "1")]) + test));
    shell(&folder, "prerender --build app --out-dir out && prerender --build app --out-dir out --verify").ok();
}
