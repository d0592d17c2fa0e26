//! A config has the effect that it seems to have. An exact name must match, a pattern need not, and a near miss is a typo.

use serde_json::json;

use crate::support::{Folder, Run, assert_contains, config, config_map, deployment};

fn render(spec: &str) -> Run {
    let input =
        deployment("shop-web, labels: {tier: frontend}", "replicas: 1") + &config_map("settings", "{level: info}");
    Folder::with(&[("app/all.yaml", &input), ("app/render.yaml", &config(spec)), ("live.yaml", "")])
        .run("app --fixtures live.yaml", "")
}

/// A rule of each section, with this selector.
fn rules(selector: &str) -> [String; 6] {
    [
        "{resolve: {set: [{select: @, path: /spec/replicas, value: 2}]}}",
        "{resolve: {exclude: [@]}}",
        "{strip: {remove: [{select: @, path: /spec/paused}]}}",
        "{strip: {keep: [{select: @, path: /status}]}}",
        "{preserve: {keepLive: [{select: @, path: /spec/replicas}]}}",
        "{wire: [{select: @, env: {A: b}}]}",
    ]
    .map(|spec| spec.replace('@', selector))
}

#[test]
fn an_exact_name_or_a_near_miss_must_match() {
    for (selector, hint) in [
        ("{kind: Deployment, name: web}", "did you mean `shop-web`?"),
        ("{kind: Deploymnet}", "did you mean {kind: deployment}?"),
        ("{labels: {tier: fronted}}", "tier=frontend"),
    ] {
        for spec in rules(selector) {
            render(&spec).fails(&["error[unmatched-rule]", hint, "optional: true"]);
        }
    }
}

#[test]
fn a_shared_config_may_have_rules_for_what_this_app_lacks() {
    for selector in ["{kind: CronJob}", "{name: 'db-*'}", "{labels: {tier: backend}}", "{name: db, optional: true}"] {
        for spec in rules(selector) {
            assert_eq!(render(&spec).stderr, "", "{spec}");
        }
    }
    assert_eq!(render("{resolve: {allowSecretsIn: [{name: db}]}}").stderr, "");
}

#[test]
fn a_path_that_names_a_list_item_or_has_a_typo_must_match() {
    let set = |path: &str, more: &str| {
        render(&format!("{{resolve: {{set: [{{select: {{kind: Deployment}}, path: '{path}', value: a, {more}}}]}}}}"))
    };
    let preserve = |path: &str| render(&format!("{{preserve: {{paths: ['deploy:{path}']}}}}"));
    for path in ["/spec/template/spec/containers/[name=app]/image", "/spec/template/spec/contianers/*/image"] {
        set(path, "").fails(&["no field matches", "optional: true"]);
        preserve(path).fails(&["no field matches"]);
        assert_eq!(set(path, "optional: true").stderr, "");
    }
    assert_eq!(set("/spec/template/spec/initContainers/*/image", "").stderr, "");
    assert_eq!(preserve("/spec/template/spec/containers/*/env/[name=LATER]").stderr, "");
    preserve("/spec/replcas").fails(&["did you mean `replicas`?"]);
    render("{strip: {remove: [/data/levle]}}").fails(&["did you mean `level`?"]);
}

#[test]
fn a_section_whose_step_is_left_out_is_an_error() {
    for section in ["preserve: {presets: [restart]}", "checksum: {}", "strip: {remove: [/data]}"] {
        render(&format!("{{steps: [resolve], {section}}}")).fails(&["error[ignored-config]", "`steps`"]);
        Folder::with(&[("c.yaml", &config(&format!("{{{section}}}")))])
            .run("resolve -c c.yaml", &config_map("a", "{}"))
            .ok();
    }
    assert_eq!(render("{steps: [checksum], resolve: {public: ['secret/a#b']}}").stderr, "");
}

#[test]
fn a_config_is_never_passed_over() {
    let (own, input) = (config("{strip: {remove: [/data]}}"), config_map("a", "{k: v}"));
    let folder = Folder::with(&[("c.yaml", &own)]);
    let piped = own.clone() + &input;
    folder.run("", &piped).fails(&["error[ignored-config]", "--config"]);
    assert!(!folder.run("-c c.yaml", &piped).ok().contains("k: v"));
    assert_contains(&folder.run("--waive ignored-config", &piped).ok(), &["k: v"]);

    let list = |api_version: &str, kind: &str| {
        let items = json!([{"apiVersion": "v1", "kind": "Thing"}]);
        let function_config = json!({"apiVersion": api_version, "kind": kind});
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items, "functionConfig": function_config}).to_string()
    };
    let both = folder.run("-c c.yaml", &list("prerender.krm/v1", "Render"));
    assert!(both.code == 1 && both.stderr.contains("two configs"));
    folder.run("-c c.yaml", &list("v1", "ConfigMap")).ok();

    for (right, wrong) in [
        ("Render", "render"),
        ("Render", "Rendr"),
        ("prerender.krm/v1", "prerender/v1"),
        (".krm/v1", ".krm"),
        ("krm", "io"),
    ] {
        let app = Folder::with(&[("a.yaml", &input), ("render.yaml", &own.replace(right, wrong))]);
        app.run(".", "").fails(&["render.yaml", "`kind: Render`"]);
    }
}

#[test]
fn a_file_of_variables_that_would_be_misread_is_refused() {
    let render = |name: &str, text: &str| {
        Folder::with(&[(name, text)])
            .run(&format!("--var-file {name}"), &config_map("a", "{k: '$(ref:A | default 1)'}"))
    };
    render("prod.tfvars", "A = null").fails(&["HCL", ".tfvars.json"]);
    render("v.env", "export A=eu1 B=gold").fails(&["v.env:1", "several variables"]);
    render("v.env", "A=eu1; export B=gold").fails(&["v.env:1", "several variables"]);
    render("outputs.json", "{}").fails(&["error[empty-file]", "outputs.json"]);
    assert_contains(&render("v.env", "A=-x a=b").ok(), &["-x a=b"]);
    assert_contains(&render("v.env", "export A='x a=b'").ok(), &["x a=b"]);
    assert_eq!(render("v.env", "# none yet\n").stderr, "");
}

#[test]
fn a_path_that_no_object_of_the_kind_can_have_is_not_absent() {
    let folder = Folder::with(&[("live.yaml", &config_map("app", "{level: debug}"))]);
    let run = |flags: &str, level: &str| {
        folder.run(&format!("--fixtures live.yaml {flags}"), &config_map("app", &format!("{{level: '{level}'}}")))
    };
    run("", "$(ref:live:cm/app#/level | default \"info\")").fails(&["no ConfigMap has the field /level", "/data/"]);
    run("--keep-live cm:app:/level", "info").fails(&["no ConfigMap has the field /level"]);
    run("--keep-live cm:app:/binaryData/logo", "$(ref:live:cm/app#/binaryData/logo | default \"info\")").ok();
}
