//! `wire` and `inventory` with a real server, and with real Helm releases.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::{Folder, command, config, prerender, run};

const SOURCES: &str =
    "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: app.settings}, data: {HOST: db, app.ini: x, old: z}}
---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {PASSWORD: p, tls.key: k}}\n";

fn workload(kind: &str) -> Value {
    let labels = json!({"app": kind});
    let restart = if kind.ends_with("Job") { "Never" } else { "Always" };
    let template = json!({"metadata": {"labels": labels}, "spec": {"restartPolicy": restart, "containers": [{"name": "c", "image": "web:1"}]}});
    let (api_version, spec) = match kind {
        "Pod" => ("v1", template["spec"].clone()),
        "Job" => ("batch/v1", json!({"template": template})),
        "CronJob" => ("batch/v1", json!({"schedule": "0 3 29 2 *", "jobTemplate": {"spec": {"template": template}}})),
        _ => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": kind.to_lowercase()}, "spec": spec})
}

#[test]
fn every_kind_is_accepted_wires_once_and_reads_back() {
    for kind in ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"] {
        let mut rule = json!({
            "select": {"kind": kind},
            "env": {"MODE": "production", "A": 1},
            "configurations": [{"secret": "login", "files": {"/etc/tls": ["tls.key"]}}, {"configMap": "app.settings", "files": {"/etc/App_1": ["app.ini"]}, "omit": ["old"]}],
            "folders": [{"path": "/var/my-data", "size": "5Gi", "storageClass": "fast"}],
            "placement": {"required": {"disk": "ssd", "gpu": ""}, "preferred": {"zone": "a"}},
        });
        if matches!(kind, "Deployment" | "StatefulSet") {
            rule["autoscale"] = json!({"min": 1, "max": 3, "cpu": 70});
        }
        let folder = Folder::with(&[("r.yaml", &config(&json!({"wire": [rule]}).to_string()))]);
        let bare = format!("{SOURCES}---\n{}", prerender(&["-o", "yaml"], &workload(kind).to_string()).ok());
        let wired = folder.prerender(&["wire", "-c", "r.yaml"], &bare).ok();
        assert!(wired.contains("secretKeyRef") && wired.contains("5Gi"), "{wired}");
        Cluster::shared().apply("wired", &[], &wired);
        assert_eq!(folder.prerender(&["wire", "-c", "r.yaml"], &wired).ok(), wired, "{kind}");
        folder.write("read.yaml", prerender(&["inventory", "-o", "wire"], &wired).ok());
        assert_eq!(folder.prerender(&["wire", "-c", "read.yaml"], &bare).ok(), wired, "{kind}");
    }
}

#[test]
fn helm_releases_are_told_apart() {
    let cluster = Cluster::shared();
    let mut deployment = workload("Deployment");
    deployment["metadata"]["name"] = json!("{{ .Release.Name }}-web");
    deployment["spec"]["replicas"] = json!("REPLICAS");
    let template = deployment
        .to_string()
        .replace("\"REPLICAS\"", " {{ .Values.replicas }} ")
        .replace("\"app\":\"Deployment\"", "\"app\":\"{{ .Release.Name }}\"");
    let chart = Folder::with(&[
        ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("templates/web.yaml", &template),
    ]);
    cluster.apply("released", &[], &workload("Pod").to_string());
    for (release, replicas) in [("busy", "replicas=2"), ("idle", "replicas=0")] {
        let arguments = [
            "install",
            release,
            &chart.path(""),
            "-n",
            "released",
            "--set",
            replicas,
            "--kubeconfig",
            &cluster.kubeconfig(),
        ];
        run(command("helm").args(arguments), "").ok();
    }
    cluster
        .kubectl(
            &["-n", "released", "wait", "deploy/busy-web", "--for=jsonpath={.status.replicas}=2", "--timeout=90s"],
            "",
        )
        .ok();
    cluster
        .kubectl(&["-n", "released", "wait", "deploy/idle-web", "--for=condition=Available", "--timeout=90s"], "")
        .ok();
    let report = &prerender(
        &["inventory", "-o", "json"],
        &cluster.kubectl(&["-n", "released", "get", "all,secrets", "-o", "yaml"], "").ok(),
    )
    .json()[0];
    let rows =
        |list: &str, row: &dyn Fn(&Value) -> Value| report[list].as_array().unwrap().iter().map(row).collect::<Value>();
    let applications = rows("applications", &|found| {
        json!([found["name"], found["managedBy"], found["pods"].as_array().unwrap().len()])
    });
    assert_eq!(applications, json!([["busy-web", "Helm", 2], ["idle-web", "Helm", 0], ["pod", null, 1]]));
    let releases = rows("releases", &|found| json!([found["name"], found["status"], found["created"].is_string()]));
    assert_eq!(releases, json!([["busy", "not ready", true], ["idle", "ready", true]]));
}
