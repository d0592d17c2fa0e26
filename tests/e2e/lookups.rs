//! Helm's `lookup`: who gets an answer, and what becomes of a secret in it.

use serde_json::json;

use crate::builds::plugin;
use crate::support::charts::{HELMS, chart, rendered, shell, template, write_fleet};
use crate::support::cluster::Cluster;
use crate::support::hosts::objects;
use crate::support::{Folder, assert_contains, config, config_map, run};

const ZONE: &str = r#"lookup "v1" "ConfigMap" "shop" "facts" | dig "data" "zone" "none""#;
const LIVE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: facts, namespace: shop}, data: {zone: a}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, stringData: {password: hunter2-x}}
";
/// It keeps the password that the cluster has, as many charts do.
const KEEPER: &str = r#"{{- $password := lookup "v1" "Secret" "shop" "login" | dig "data" "password" (randAlpha 12 | b64enc) }}
apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {checksum/password: {{ sha256sum $password }}}
data: {password: {{ $password }}, shouted: {{ $password | b64dec | upper | b64enc }}}
{{- if .Values.leak }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: leak}, data: {k: {{ $password | b64dec | upper }}}}
{{- end }}
"#;

fn with_fixtures(template: &str) -> Folder {
    let folder = chart(template);
    folder.write("live.yaml", LIVE);
    folder
}

#[test]
fn only_an_app_that_asks_is_answered_and_only_within_its_grants() {
    let unserved = "---\n{apiVersion: new.example.com/v1, kind: New, metadata: {name: n, annotations: {helm.sh/hook: pre-install}}}\n";
    let folder = with_fixtures(&(template(&[("zone", ZONE)]) + unserved + &unserved.replace("helm.sh/hook", "a")));
    for helm in HELMS {
        let render = |flags: &str| shell(&folder, &format!("{helm}; prerender --build app {flags}"));
        let blind = render("--fixtures live.yaml").ok();
        assert_contains(&blind, &["zone: \"none\""]);
        let answered = render("--fixtures live.yaml --helm-lookup --allow shop/configmap").ok();
        let order = |text: &str| {
            Vec::from_iter(text.lines().filter(|line| !line.is_empty()).map(|line| line.replace("none", "a")))
        };
        assert_eq!((order(&answered), answered.contains("none")), (order(&blind), false));
        render("--fixtures live.yaml --helm-lookup --allow other")
            .fails(&["error[read-refused]", "shop/configmap/facts"]);
        render("--helm-lookup").fails(&["error[no-live-state]"]);
        render(&format!("--helm-lookup --fixtures {}/fixtures/recordings/v2.yaml", env!("CARGO_MANIFEST_DIR")))
            .fails(&["error[unrecorded-read]"]);
    }
    let astray = "HELM_KUBEAPISERVER=http://127.0.0.1:1 HELM_KUBECONTEXT=other prerender --build app --fixtures live.yaml --helm-lookup";
    assert_contains(&shell(&folder, astray).ok(), &["zone: \"a\""]);
    assert_contains(
        &shell(&folder, "prerender explain --build app --fixtures live.yaml --helm-lookup -o rbac").ok(),
        &["configmaps", "facts"],
    );
}

#[test]
fn a_secret_is_served_only_where_it_may_be_written_and_stays_secret() {
    let folder = with_fixtures(KEEPER);
    folder.write("leak.yaml", "leak: true");
    let flags = "--build app -n shop --fixtures live.yaml --helm-lookup";
    let with = |command: &str, more: &str| shell(&folder, &format!("prerender {command} {flags} {more}"));
    let is_clean =
        |text: &str| !["hunter2", "HUNTER2", "aHVudGVy", "SFVOVEVS"].iter().any(|trace| text.contains(trace));
    assert_eq!(
        objects(&with("", "--record r.yaml").ok())[0]["data"],
        json!({"password": "aHVudGVyMi14", "shouted": "SFVOVEVSMi1Y"})
    );
    assert!(is_clean(&folder.read("r.yaml")));
    assert!(is_clean(&with("", "--values leak.yaml").fails(&["error[misplaced-secret]", "ConfigMap leak"])));
    with("", "--out-dir out").fails(&["error[secret-in-folder]", "`lookup`"]);
    with("", "--defer-secrets").fails(&["error[deferred-secret]"]);
    with("", "--out-dir out --write-secrets").ok();

    folder.write("app/render.yaml", config("{resolve: {allowSecretsIn: [{name: leak, optional: true}]}}"));
    let report = with("diff", "--values leak.yaml");
    assert!(report.stdout.contains("ConfigMap shop/leak") && is_clean(&format!("{report:?}")), "{report:?}");
    let replay = "prerender --build app -n shop --fixtures r.yaml --helm-lookup";
    shell(&folder, replay).fails(&["error[withheld-value]"]);
    assert_contains(&shell(&folder, &format!("{replay} --fake-secrets")).ok(), &["RkFLRS1wYXNzd29yZA=="]);
    write_fleet(&folder, "clusters: [{name: c, fixtures: [live.yaml]}], apps: [{path: app, lookup: true}]");
    for command in ["render", "explain"] {
        shell(&folder, &format!("prerender fleet {command}")).fails(&["a fleet's charts get no secret value"]);
    }
    assert!(folder.files_in(".cache").values().all(|text| is_clean(text)));
}

#[test]
fn a_recording_keeps_what_the_chart_reads_of_an_object_and_not_its_passwords() {
    let cluster = Cluster::shared();
    let containers = json!([{"name": "web", "image": "web:7", "env": [{"name": "PASSWORD", "value": "hunter2-x"}]}]);
    let labels = json!({"a": "b"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}});
    cluster.apply(
        "lookups",
        &[],
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}).to_string(),
    );
    let container = r#"(first (lookup "apps/v1" "Deployment" "lookups" "web").spec.template.spec.containers)"#;
    let folder = chart(&template(&[("image", &format!("{container}.image"))]));
    let live = shell(
        &folder,
        &format!("prerender --build app --helm-lookup --kubeconfig {} --record r.yaml", cluster.kubeconfig()),
    )
    .ok();
    assert!(live.contains("web:7") && !folder.read("r.yaml").contains("hunter2"));
    let replay = "prerender --build app --helm-lookup --fixtures r.yaml";
    assert_eq!(shell(&folder, replay).ok(), live);
    for expression in [format!("toJson {container} | sha256sum"), format!("eq (first {container}.env).value \"x\"")] {
        folder.write("app/templates/all.yaml", template(&[("k", &expression)]));
        shell(&folder, replay).fails(&["error[withheld-value]"]);
    }
}

#[test]
fn a_chart_looks_up_what_another_app_renders() {
    let address = r#"(lookup "v1" "Service" "shop" "db").spec.clusterIP"#;
    let protocol = r#"(index (lookup "v1" "Service" "shop" "db").spec.ports 0).protocol"#;
    let kind = r#"(lookup "v1" "Service" "shop" "db").spec.type"#;
    let folder = with_fixtures(&template(&[("zone", ZONE), ("address", address), ("p", protocol), ("t", kind)]));
    let service = |spec: &str| {
        format!("---\n{{apiVersion: v1, kind: Service, metadata: {{name: db, namespace: shop}}, spec: {{{spec}}}}}\n")
    };
    folder.write("live.yaml", LIVE.to_owned() + &service("clusterIP: 10.0.0.7"));
    folder.write("facts/a.yaml", config_map("facts", "{zone: b}") + &service("ports: [{port: 80}]"));
    write_fleet(
        &folder,
        "clusters: [{name: c, fixtures: [live.yaml]}], apps: [{path: app, lookup: true}, {path: facts, namespace: shop}]",
    );
    shell(&folder, "prerender fleet render").ok();
    assert_eq!(
        rendered(&folder, "c/app")[0]["data"],
        json!({"zone": "b", "address": "10.0.0.7", "p": "TCP", "t": "ClusterIP"})
    );
}

#[test]
fn a_recording_keeps_the_counters_and_labels_that_a_chart_takes_and_no_password_that_it_only_tests() {
    let live = "{apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {tier: web}}},
  metadata: {name: d, namespace: shop, annotations: {deployment.kubernetes.io/revision: '2'}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: u, namespace: shop}, data: {url: 'db://u:hunter2@db'}}";
    let deployment = r#"(lookup "apps/v1" "Deployment" "shop" "d")"#;
    let revision = format!(r#"dig "metadata" "annotations" "deployment.kubernetes.io/revision" "none" {deployment}"#);
    let labels = format!("{deployment}.spec.selector.matchLabels | toJson | sha256sum");
    let folder = chart(&template(&[("revision", &revision), ("labels", &labels)]));
    folder.write("live.yaml", live);
    let build = "prerender --build app --helm-lookup -n shop --fixtures";
    let recorded = shell(&folder, &format!("{build} live.yaml --record r.yaml")).ok();
    assert_contains(&recorded, &["revision: \"2\""]);
    assert_eq!(shell(&folder, &format!("{build} r.yaml")).ok(), recorded);

    let test = r#"hasPrefix "db" (lookup "v1" "ConfigMap" "shop" "u").data.url"#;
    folder.write("app/templates/all.yaml", template(&[("is", test)]));
    shell(&folder, &format!("{build} live.yaml --record r.yaml")).ok();
    assert!(!folder.read("r.yaml").contains("hunter2"));
}

#[test]
fn the_plugin_answers_within_its_projects_grants() {
    let folder = with_fixtures(&template(&[("zone", ZONE), ("version", ".Capabilities.KubeVersion.Version")]));
    let generate = |grant: &str| {
        let mut command = plugin(&folder, "", "app");
        command
            .env("ARGOCD_APP_PARAMETERS", r#"[{"name": "helm-lookup", "string": "true"}]"#)
            .env("ARGOCD_APP_PROJECT_NAME", "team");
        command.env("KUBE_VERSION", "1.31").env("KUBE_API_VERSIONS", "v1,v1/ConfigMap");
        run(command.args(["--fixtures", &folder.path("live.yaml"), "--allow-project", grant]), "")
    };
    assert_eq!(objects(&generate("team=shop").ok())[0]["data"], json!({"zone": "a", "version": "v1.31.0"}));
    generate("other=shop").fails(&["--allow-project team=shop/configmap/facts"]);
}
