//! A fleet's app is built as the Argo CD plugin builds an Application with the same settings.

use serde_json::{Value, json};

use crate::builds::plugin;
use crate::support::charts::{chart, rendered, shell, template, write_fleet};
use crate::support::hosts::{copy, objects};
use crate::support::{Folder, command, run};

/// What a Fleet says in place of an Application's source. None for the few settings that only Argo CD has a use for.
fn as_app(source: &Value) -> Option<Value> {
    let mut app = source.clone();
    let text = source.to_string();
    if text.contains("$") || text.contains("\"/") {
        return None;
    }
    let mut lift = |section: &str, field: &str, to: &str| {
        if let Some(value) = app.get_mut(section).and_then(|section| section.as_object_mut()?.remove(field)) {
            app[to] = value;
        }
    };
    for section in ["helm", "kustomize"] {
        ["kubeVersion", "apiVersions"].into_iter().for_each(|field| lift(section, field, field));
    }
    lift("helm", "valueFiles", "values");
    lift("helm", "releaseName", "releaseName");
    lift("helm", "version", "dropped");
    lift("helm", "values", "dropped");
    app.as_object_mut().unwrap().remove("dropped");
    if let (Some(values), true) = (source["helm"]["values"].as_str(), source["helm"]["valuesObject"].is_null()) {
        app["helm"]["valuesObject"] = run(command("yq").args(["-o", "json"]), values).json().remove(0);
    }
    Some(app)
}

#[test]
fn each_setting_gives_what_it_gives_in_the_plugin() {
    let folder = Folder::with(&[]);
    copy("fixtures/argocd/repository", &folder);
    let sources = run(command("yq").args(["-o", "json", ".", "fixtures/argocd/sources.yaml"]), "").json().remove(0);
    let mut compared = 0;
    // A fleet reads a values file at each of its mentions, as Helm does.
    for (name, source) in sources.as_object().unwrap().iter().filter(|(name, _)| *name != "repeated") {
        let Some(mut app) = as_app(source).filter(|_| source.get("helm").or(source.get("kustomize")).is_some()) else {
            continue;
        };
        (app["name"], app["hooks"], app["namespace"]) = (json!("shop-prod"), json!("all"), json!("shop"));
        write_fleet(&folder, &format!("clusters: [{{name: c, kubeVersion: 1.31.0, apiVersions: []}}], apps: [{app}]"));
        shell(&folder, "prerender fleet render --enable-helm").ok();

        let application =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": {"source": source}});
        let converted = folder
            .prerender(&["argocd", "convert", "--waive", "doubtful-null"], &application.to_string())
            .json()
            .remove(0);
        let mut generate = plugin(&folder, "", source["path"].as_str().unwrap());
        generate.env("ARGOCD_APP_PARAMETERS", converted["spec"]["source"]["plugin"]["parameters"].to_string());
        generate.env("KUBE_VERSION", "1.31.0").env("KUBE_API_VERSIONS", "v1").arg("--enable-helm");
        let without_namespace = |mut objects: Vec<Value>| {
            objects.iter_mut().for_each(|object| _ = object["metadata"].as_object_mut().unwrap().remove("namespace"));
            objects
        };
        let theirs = objects(&run(&mut generate, "").ok());
        assert_eq!(without_namespace(rendered(&folder, "c/shop-prod")), without_namespace(theirs), "{name}");
        compared += 1;
    }
    assert!(compared >= 12, "only {compared} sources were compared");
}

#[test]
fn a_hook_that_is_also_an_ordinary_object_is_left_out_unless_all_are_asked_for() {
    let hook =
        "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app, annotations: {helm.sh/hook: pre-install}}}\n";
    let folder = chart(&(template(&[("a", "1")]) + hook));
    for (hooks, count) in [("install", 1), ("all", 2)] {
        write_fleet(&folder, &format!("clusters: [{{name: c}}], apps: [{{path: app, hooks: {hooks}}}]"));
        shell(&folder, "prerender fleet render && prerender fleet render --verify").ok();
        let objects = rendered(&folder, "c/app");
        assert_eq!((objects.len(), objects.iter().any(|object| object["data"]["a"] == "1")), (count, true));
    }
}
