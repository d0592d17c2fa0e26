//! The plugin of integrations/helm under Helm, and `diff` on what Helm has installed.

use crate::support::cluster::{Cluster, definition};
use crate::support::hosts::{assert_same_as_the_shell, edit, host, shop};
use crate::support::{Folder, Run, assert_contains, json_values, repository, run};

fn chart() -> Folder {
    let folder = shop();
    folder.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n");
    folder.write("chart/templates/app.yaml", folder.read("app.yaml"));
    helm(&folder, &["plugin", "install", repository().join("integrations/helm").to_str().unwrap()]).ok();
    folder
}

fn helm(folder: &Folder, arguments: &[&str]) -> Run {
    let homes = ["HELM_DATA_HOME", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"];
    run(
        host("helm", folder)
            .env_remove("HELM_PLUGINS")
            .envs(homes.map(|name| (name, folder.path(name))))
            .args(arguments),
        "",
    )
}

fn template(folder: &Folder) -> Run {
    let post_renderer = ["--post-renderer=prerender", "--post-renderer-args=--config=render.yaml"];
    helm(folder, &[&["template", "shop", "chart"][..], &post_renderer].concat())
}

#[test]
fn it_renders_the_example_and_keeps_the_source_names() {
    let output = template(&chart()).ok();
    assert_same_as_the_shell(&output);
    assert_eq!(output.matches("# Source: shop/templates/app.yaml").count(), 2, "{output}");
}

#[test]
fn a_failure_fails_helm_and_is_explained_in_the_log_file() {
    let folder = chart();
    edit(&folder, "chart/templates/app.yaml", "#domain", "#domian");
    template(&folder).fails(&["prerender"]);
    assert_contains(&folder.read("prerender.log"), &["did you mean `domain`"]);

    edit(&folder, "chart/templates/app.yaml", "#domian", "#domain");
    template(&folder).ok();
    assert_eq!(folder.read("prerender.log"), "");
}

#[test]
fn the_releases_namespace_is_not_taken_for_default() {
    let folder = chart();
    let rendered = |flag: &str| {
        let flags = ["--post-renderer-args=--fixtures=cluster", &format!("--post-renderer-args={flag}")];
        helm(&folder, &[&["template", "shop", "chart", "-n", "shop", "--post-renderer=prerender"][..], &flags].concat())
    };
    rendered("--quiet").fails(&["prerender"]);
    assert_contains(&folder.read("prerender.log"), &["error[unknown-destination]"]);
    assert_same_as_the_shell(&rendered("--namespace=shop").ok());
}

const RELEASE: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: app, labels: {app.kubernetes.io/managed-by: {{ .Release.Service }} }}
data: {mode: fast, {{ if .Values.key }}debug: 'true'{{ end }} }
---
apiVersion: v1
kind: Secret
metadata: {name: app}
stringData: {password: hunter2}
---
apiVersion: v1
kind: Service
metadata:
  name: app
  annotations:
    {{ if .Values.note }}team: shop{{ end }}
spec: {type: NodePort, clusterIP: '', ports: [{port: 80, nodePort: null}], selector: {app: app}}
---
apiVersion: helm.example.com/v1
kind: Knob
metadata: {name: app}
spec: {size: 1, {{ if .Values.custom }}colour: red{{ end }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  {{ if .Values.replicas }}replicas: 0{{ end }}
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      serviceAccountName: default
      securityContext: {}
      containers:
      - name: app
        image: app:1
        resources: { {{ if .Values.limits }}limits: {cpu: 0.5}{{ end }} }
        readinessProbe: {httpGet: {port: 80}}
        env: [{name: MODE, value: fast}, {{ if .Values.variable }}{name: DEBUG, value: 'true'}{{ end }}]
";

/// Each value of the chart, and the field that goes without it.
const REMOVALS: &[(&str, &str)] = &[
    ("key", "/data/debug"),
    ("note", "/metadata/annotations/team"),
    ("custom", "/spec/colour"),
    ("replicas", "/spec/replicas"),
    ("limits", "/spec/template/spec/containers/[name=app]/resources"),
    ("variable", "/spec/template/spec/containers/[name=app]/env/[name=DEBUG]"),
];

#[test]
fn diff_sees_a_removal_when_a_release_changes_its_mode() {
    let cluster = Cluster::shared();
    for (first, second, mode) in [(false, true, "server"), (true, false, "helm")] {
        let (namespace, map) =
            (format!("helm-to-{mode}"), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  a: b\n");
        cluster.namespace(&namespace);
        let folder = Folder::with(&[("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n")]);
        let upgrade = |manifest: &str, is_server_side: bool| {
            folder.write("chart/templates/app.yaml", manifest);
            let flags =
                [&format!("--server-side={is_server_side}"), "-n", &namespace, "--kubeconfig", &cluster.kubeconfig()];
            helm(&folder, &[&["upgrade", "--install", "app", "chart"][..], &flags].concat()).ok();
        };
        upgrade(&format!("{map}  gone: soon\n"), first);
        let run = cluster.prerender(&["diff", "-n", &namespace, "--apply-mode", mode], map);
        assert!(run.code == 3 && run.stdout.contains("-  gone: soon"), "{run:?}");
        upgrade(map, second);
        assert_eq!(
            cluster.kubectl(&["get", "-n", &namespace, "cm/app", "-o", "jsonpath={.data}"], "").ok(),
            r#"{"a":"b"}"#
        );
    }
}

#[test]
fn diff_follows_a_release_through_upgrades_in_both_modes() {
    let cluster = Cluster::shared();
    for is_server_side in [false, true] {
        let (namespace, mode) = (format!("helm-{is_server_side}"), format!("--server-side={is_server_side}"));
        cluster.apply(&namespace, &[], &definition("helm.example.com", "Knob", "kb"));
        let folder = Folder::with(&[
            ("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}\n"),
            ("chart/templates/app.yaml", RELEASE),
        ]);
        for removed in 0..=REMOVALS.len() {
            folder.write(
                "chart/values.yaml",
                REMOVALS[removed..].iter().map(|(value, _)| format!("{value}: true\n")).collect::<String>(),
            );
            let manifests = helm(&folder, &["template", "app", "chart"]).ok();
            let diff = || cluster.prerender(&["diff", "-n", &namespace, "-o", "json"], &manifests);
            if let Some((_, path)) = REMOVALS[..removed].last() {
                let run = diff();
                let objects = json_values(&run.stdout)[0]["objects"].to_string();
                assert!(
                    run.code == 3 && objects.matches("\"path\"").count() == 1 && objects.contains(path),
                    "{mode} {path}: {run:?}"
                );
            }
            helm(
                &folder,
                &[
                    "upgrade",
                    "--install",
                    "app",
                    "chart",
                    &mode,
                    "-n",
                    &namespace,
                    "--kubeconfig",
                    &cluster.kubeconfig(),
                ],
            )
            .ok();
            let run = diff();
            assert_eq!((run.code, &*run.stderr), (0, ""), "{mode} {removed}: {}", run.stdout);
        }
    }
}
