//! The `export` command, from one real server to another.

use serde_json::Value;

use crate::builds::CHART;
use crate::support::cluster::{Cluster, definition};
use crate::support::{Folder, assert_contains, read, run};

const BY_KUBECTL: &str = "
{apiVersion: v1, kind: Service, metadata: {name: by-hand, labels: {tier: edge}}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2-x}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: export.example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 3}}
";

fn names(objects: Vec<Value>) -> Vec<String> {
    objects.iter().map(|object| format!("{}/{}", object["kind"], object["metadata"]["name"]).replace('"', "")).collect()
}

#[test]
fn what_helm_and_kubectl_installed_moves_to_a_new_server_with_no_drift() {
    let (old, new, widgets) = (Cluster::start(), Cluster::start(), definition("export.example.com", "Widget", "wd"));
    old.apply("shop", &[], &format!("{widgets}---{BY_KUBECTL}"));
    let templates =
        read("fixtures/shop/app.yaml").replace("$(ref:configmap/cluster#replicas)", "2").replace("$(ref:", "(");
    let folder = Folder::with(&[
        ("chart/Chart.yaml", CHART),
        ("chart/templates/app.yaml", &templates.replace("/status/loadBalancer", "")),
    ]);
    let mut helm = old.command("helm");
    run(helm.args(["install", "--kubeconfig", &old.kubeconfig(), "-n", "shop", "web", &folder.path("chart")]), "").ok();
    old.kubectl(&["wait", "-n", "shop", "--for=jsonpath={.status.replicas}=2", "deployment/web"], "").ok();

    let (out, export) = (folder.path("out"), |cluster: &Cluster, flags: &[&str]| {
        cluster.prerender(&[&["export", "-n", "shop"], flags].concat(), "")
    });
    let without_secrets = export(&old, &["-o", "json"]);
    assert_contains(&without_secrets.stderr, &["Secrets are left out: login, web\n"]);
    assert_eq!(
        names(without_secrets.json()),
        ["Deployment/web", "Job/once", "PersistentVolumeClaim/data", "Service/by-hand", "Widget/w"]
    );
    assert_eq!(names(export(&old, &["-o", "json", "-l", "tier"]).json()), ["Service/by-hand"]);
    assert_eq!(
        names(export(&old, &["-o", "json", "--kind", "secret,wd", "--exclude", "secret/web"]).json()),
        ["Secret/login", "Widget/w"]
    );
    export(&old, &["--kind", "deploymnt"]).fails(&["did you mean `Deployment`"]);
    old.prerender(&["export", "-n", "shpo"], "").fails(&["nothing to export"]);

    export(&old, &["--out-dir", &out, "--write-secrets", "--strict"]).ok();
    assert!(folder.files_in("out").values().all(|text| !text.to_lowercase().contains("helm")));
    new.apply("shop", &[], &widgets);
    new.kubectl(&["apply", "-R", "-f", &out], "").ok();
    new.kubectl(&["diff", "-R", "-f", &out], "").ok();
    assert_contains(&new.prerender(&["diff", "--strict", &out], "").ok(), &["7 unchanged"]);
    export(&new, &["--out-dir", &out, "--write-secrets", "--verify"]).ok();
}

#[test]
fn a_kind_that_may_not_be_listed_is_an_error_that_says_how_to_exclude_it() {
    let cluster = Cluster::shared();
    let access = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [''], resources: [configmaps], verbs: [list]}]}
---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: exporter}]}
---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}";
    cluster.apply("exporting", &[], &format!("---\n{access}"));
    let export = |flags: &[&str]| {
        cluster
            .prerender(&[&["export", "-n", "exporting", "--as", "exporter", "--kind", "cm,deploy"], flags].concat(), "")
    };
    export(&[]).fails(&["--exclude deployments.apps"]);
    assert_eq!(names(export(&["--exclude", "deployments.apps", "-o", "json"]).json()), ["ConfigMap/mine"]);
}
