//! Argo CD's Applications, as `argocd convert` rewrites them and `check` judges them.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, config, prerender};

fn application(spec: &Value) -> String {
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "shop"}, "spec": spec})
        .to_string()
}

fn set(spec: &Value) -> String {
    application(spec).replace("Application", "ApplicationSet")
}

#[test]
fn only_the_source_changes_and_a_second_run_changes_nothing() {
    let head = "# The shop.\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n  source:\n    path: chart # here\n";
    let tail = "  project: default\n---\napiVersion: v1\nkind: Other\n";
    let converted = prerender(&["argocd", "convert"], &format!("{head}    helm:\n      releaseName: web\n{tail}")).ok();
    let plugin =
        "    plugin:\n      name: prerender\n      parameters:\n      - name: source-type\n        string: helm
      - name: release-name\n        string: web\n";
    assert_eq!(converted, format!("{head}{plugin}{tail}"));
    assert_eq!(prerender(&["argocd", "convert"], &converted).ok(), converted);
}

#[test]
fn each_source_of_a_set_is_converted_and_keeps_its_templates() {
    let sources =
        json!([{"chart": "web", "helm": {"valueFiles": ["{{.env}}.yaml"]}}, {"ref": "values"}, {"path": "{{.path}}"}]);
    let converted =
        prerender(&["argocd", "convert"], &set(&json!({"template": {"spec": {"sources": sources}}}))).json();
    let sources = &converted[0]["spec"]["template"]["spec"]["sources"];
    assert_eq!(sources[0]["plugin"]["parameters"][1], json!({"name": "values-files", "array": ["{{.env}}.yaml"]}));
    assert_eq!(sources[1], json!({"ref": "values"}));
    assert_eq!(sources[2]["plugin"]["parameters"], json!([{"name": "source-type", "string": "argocd"}]));
}

#[test]
fn a_null_that_argo_cd_may_never_have_seen_is_refused() {
    let application = application(&json!({"source": {"helm": {"valuesObject": {"limits": {"cpu": null}}}}}));
    prerender(&["argocd", "convert"], &application).fails(&["valuesObject/limits/cpu", "client-side"]);
    assert_contains(&prerender(&["argocd", "convert", "--waive", "doubtful-null"], &application).ok(), &["cpu: null"]);
    let exported = application.replace(r#""name":"shop""#, r#""name":"shop","uid":"1""#);
    assert_contains(&prerender(&["argocd", "convert"], &exported).ok(), &["cpu: null"]);
}

#[test]
fn a_destination_other_than_argo_cds_own_cluster_becomes_a_parameter() {
    let named = |text: String, source: &str| {
        let converted = prerender(&["argocd", "convert"], &text).ok();
        assert_eq!(prerender(&["argocd", "convert"], &converted).ok(), converted);
        let converted: Value = serde_json::from_str(&converted).unwrap();
        let parameters = converted.pointer(&format!("{source}/plugin/parameters")).unwrap().as_array().unwrap();
        let parameter = parameters.iter().find(|parameter| parameter["name"] == "destination-cluster");
        parameter.map(|parameter| parameter["string"].as_str().unwrap().to_owned())
    };
    let of = |destination: Value, source: Value| {
        named(application(&json!({"destination": destination, "source": source})), "/spec/source")
    };
    assert_eq!(of(json!({"name": "eu1"}), json!({})).unwrap(), "eu1");
    assert_eq!(of(json!({"server": "https://eu1"}), json!({"plugin": {"name": "prerender"}})).unwrap(), "https://eu1");
    assert_eq!(of(json!({"name": "in-cluster"}), json!({})), None);
    assert_eq!(of(json!({"server": "https://kubernetes.default.svc"}), json!({})), None);

    let mut spec = json!({"template": {"spec": {"destination": {"server": "{{.server}}"}, "source": {}}}});
    assert_eq!(named(set(&spec), "/spec/template/spec/source").unwrap(), "{{.server}}");
    spec["generators"] = json!([{"list": {"template": {"spec": {"destination": {"name": "eu1"}}}}}]);
    assert_eq!(named(set(&spec), "/spec/template/spec/source").unwrap(), "unknown");
}

#[test]
fn the_hydrators_source_is_checked_and_converted_like_any_other() {
    let hydrator =
        json!({"drySource": {"path": "shop", "directory": {"recurse": true}}, "syncSource": {"path": "shop"}});
    let folder = Folder::with(&[
        ("apps/shop.yaml", &application(&json!({"sourceHydrator": hydrator}))),
        ("apps/kustomization.yaml", "resources: [shop.yaml]\nnamePrefix: team-"),
        ("shop/render.yaml", &config("{}")),
    ]);
    let message = folder.prerender(&["check", "apps"], "").fails(&["with `directory`", "shop/render.yaml"]);
    assert!(!message.contains("unbuilt-folder"), "{message}");
    let converted = folder.prerender(&["argocd", "convert", "apps/shop.yaml"], "").json().remove(0);
    assert_eq!(
        converted["spec"]["sourceHydrator"]["drySource"]["plugin"]["parameters"][1]["name"],
        "directory-recurse"
    );
    assert_eq!(converted["spec"]["sourceHydrator"]["syncSource"], hydrator["syncSource"]);
}

#[test]
fn a_setting_that_cannot_be_carried_over_is_named() {
    for (source, phrase) in [
        (json!({"directory": {"jsonnet": {"libs": ["vendor"]}}}), "`directory.jsonnet`"),
        (json!({"helm": {"valueFiles": ["$values/prod.yaml"]}}), "the source `values`"),
        (json!({"helm": {"valueFiles": ["https://example.com/v.yaml"]}}), "from a URL"),
        (json!({"helm": {"parameters": [{"name": "a", "value": "pa$sword"}]}}), "`helm.parameters`"),
        (json!({"helm": {"passCredentials": true}}), "`helm.passCredentials`"),
        (json!({"helm": {"newSetting": 1}}), "`helm.newSetting`"),
        (json!({"kustomize": {"version": "v4"}}), "`kustomize.version`"),
        (json!({"plugin": {"name": "other"}}), "another plugin"),
    ] {
        prerender(&["argocd", "convert"], &application(&json!({"source": source}))).fails(&[phrase]);
    }
    let patched = set(&json!({"template": {"spec": {"source": {}}}, "templatePatch": "spec: {source: {helm: {}}}"}));
    prerender(&["argocd", "convert"], &patched).fails(&["`templatePatch`"]);
    prerender(&["argocd", "convert"], "apiVersion: v1\nkind: Other\n").fails(&["no Application"]);
}

#[test]
fn check_fails_an_application_that_would_bypass_the_plugin() {
    let folder = Folder::with(&[
        (".git/config", "[remote \"origin\"]\n\turl = git@example.com:team/shop.git\n"),
        ("overlay/kustomization.yaml", "resources: [../referring, ../overlay]"),
        ("configured/render.yaml", &config("{}")),
        ("referring/templates/a.yaml", "v: $(ref:A)"),
        ("overridden/render.yaml", &config("{}")),
        ("overridden/.argocd-source-shop.yaml", "kustomize: {images: [a=b]}"),
        ("plain/a.yaml", "v: 1"),
    ]);
    let check = |source: Value| {
        folder.write("apps/shop.yaml", application(&json!({"source": source})));
        folder.prerender(&["check", "apps"], "")
    };
    let helm = json!({"releaseName": "a"});
    check(json!({"path": "configured", "helm": helm})).fails(&[
        "with `helm`",
        "configured/render.yaml",
        "argocd convert",
    ]);
    check(json!({"path": "referring"})).fails(&["neither `plugin` nor a render.yaml", "referring/templates/a.yaml"]);
    check(json!({"path": "overlay", "repoURL": "https://example.com/team/shop"}))
        .fails(&["referring/templates/a.yaml"]);
    check(json!({"path": "overridden"})).fails(&[".argocd-source-shop.yaml"]);
    check(json!({"path": "elsewhere", "helm": helm, "plugin": {}})).fails(&["refuses `helm` beside `plugin`"]);
    for source in [
        json!({"path": "configured"}),
        json!({"path": "referring", "repoURL": "https://example.com/team/other.git"}),
        json!({"path": "referring", "plugin": {"name": "prerender"}}),
        json!({"path": "plain", "helm": helm}),
        json!({"path": "elsewhere", "helm": helm}),
    ] {
        check(source).ok();
    }
}

#[test]
fn a_setting_of_the_wrong_type_is_refused_and_a_switch_is_spelt_as_the_plugin_reads_it() {
    let convert = |helm: &str| {
        let application = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a}}, spec: {{source: {{helm: {helm}}}}}}}"
        );
        prerender(&["argocd", "convert"], &application)
    };
    convert("{valueFiles: prod.yaml}").fails(&["`helm.valueFiles`", "type"]);
    convert("{parameters: a=b}").fails(&["`helm.parameters`", "type"]);
    assert_contains(&convert("{skipCrds: yes}").ok(), &["string: \"true\""]);
}

#[test]
fn a_followed_application_with_a_misspelt_kind_is_an_error() {
    let follow = |kind: &str| {
        let object = format!("{{apiVersion: argoproj.io/v1alpha1, kind: {kind}, metadata: {{name: shop}}}}");
        Folder::with(&[("root/a.yaml", &object)]).run("fleet render --argocd root", "")
    };
    for kind in ["APPLICATION", "Aplication", "Application.", "applicationset"] {
        follow(kind).fails(&["error[not-followed]", "Argo CD has no such kind"]);
    }
    follow("Rollout").ok();
}
