//! A fleet's app is built as the Argo CD plugin builds an Application with the same settings.

use serde_json::{Value, json};

use crate::builds::plugin;
use crate::support::charts::{chart, rendered, shell, template, write_fleet};
use crate::support::hosts::{copy, objects};
use crate::support::{Folder, command, run};

const DEPLOYMENTS: &str = "apps/v1/Deployment";

/// What Argo CD or the plugin rewrites in a source, and a Fleet has to spell out.
const SPELT_OUT: [(&str, &str); 6] = [
    ("-eks-1", ""),
    ("$ARGOCD_APP_NAMESPACE", "shop"),
    ("$ARGOCD_APP_NAME", "shop-prod"),
    ("${ARGOCD_APP_NAME}", "shop-prod"),
    ("$$", "$"),
    ("\"/shared", "\"../shared"),
];

/// What a Fleet says in place of an Application's source.
fn as_app(source: &Value) -> Value {
    let text = SPELT_OUT.iter().fold(source.to_string(), |text, (from, to)| text.replace(from, to));
    let mut app: Value = serde_json::from_str(&text).unwrap();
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
    lift("kustomize", "commonAnnotationsEnvsubst", "dropped");
    lift("helm", "values", "dropped");
    app.as_object_mut().unwrap().remove("dropped");
    if let (Some(values), true) = (source["helm"]["values"].as_str(), source["helm"]["valuesObject"].is_null()) {
        app["helm"]["valuesObject"] = run(command("yq").args(["-o", "json"]), values).json().remove(0);
    }
    app
}

#[test]
fn each_setting_gives_what_it_gives_in_the_plugin() {
    let folder = Folder::with(&[]);
    copy("fixtures/argocd/repository", &folder);
    // Only Argo CD passes over a file for the case of its extension.
    std::fs::remove_file(folder.path("plain/CAPITALS.YAML")).unwrap();
    let sources = run(command("yq").args(["-o", "json", ".", "fixtures/argocd/sources.yaml"]), "").json().remove(0);
    // A fleet reads a values file at each of its mentions, as Helm does, and unasked it neither passes over a broken
    // file nor chooses between a chart and a kustomization.
    let is_alike = |name: &str| !["repeated", "directory", "both"].contains(&name);
    for (name, source) in sources.as_object().unwrap().iter().filter(|(name, _)| is_alike(name)) {
        // A fleet adds the built-in kinds to a list of APIs, and the plugin takes the list as it is.
        let mut source = source.clone();
        if let Some(apis) = source.pointer_mut("/helm/apiVersions").and_then(Value::as_array_mut) {
            apis.push(json!(DEPLOYMENTS));
        }
        let mut app = as_app(&source);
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
        generate.env("KUBE_VERSION", "1.31.0").env("KUBE_API_VERSIONS", DEPLOYMENTS).arg("--enable-helm");
        let without_namespace = |mut objects: Vec<Value>| {
            objects.iter_mut().for_each(|object| _ = object["metadata"].as_object_mut().unwrap().remove("namespace"));
            objects
        };
        let unpack = |object: Value| object["items"].as_array().cloned().unwrap_or_else(|| vec![object]);
        let documents = objects(&run(&mut generate, "").ok()).into_iter().flat_map(unpack);
        let theirs = objects(&String::from_iter(documents.map(|object| format!("---\n{object}\n"))));
        assert_eq!(without_namespace(rendered(&folder, "c/shop-prod")), without_namespace(theirs), "{name}");
    }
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
