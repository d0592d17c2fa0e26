//! `fleet check` on recordings of real servers, and on what kustomize and Helm build.

use serde_json::json;

use crate::fleet::shell;
use crate::support::charts::write_chart;
use crate::support::cluster::Cluster;
use crate::support::hosts::edit;
use crate::support::{Folder, assert_contains, read};

fn fleet(clusters: &str, apps: &str) -> String {
    format!("{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {{clusters: {clusters}, apps: {apps}}}}}")
}

#[test]
fn each_cluster_is_judged_by_its_own_recording() {
    let (cluster, definition) = (Cluster::start(), read("fixtures/schemas/gates.yaml"));
    let gate = "apiVersion: limits.example.com/v1\nkind: Gate\nmetadata: {name: main}\nspec:\n  size: 3\n";
    let clusters =
        "[{name: eu1, recording: eu1.yaml}, {name: us1, recording: us1.yaml}, {name: lab, recording: lab.yaml}]";
    let folder =
        Folder::with(&[("fleet.yaml", &fleet(clusters, "[{path: web, namespace: shop}]")), ("web/gate.yaml", gate)]);
    let record = |name: &str, flags: &str| {
        shell(
            &folder,
            &format!("prerender fleet record --kubeconfig {} --context {name}=admin {flags}", cluster.kubeconfig()),
        )
    };
    record("lab", "").ok();
    cluster.apply("shop", &[], &definition);
    record("eu1", "").ok();
    cluster.namespace("preview");
    record("eu1", "--verify").ok();
    assert_eq!(record("lab", "--verify").code, 3);
    cluster.apply("shop", &[], &definition.replace("maximum: 9", "maximum: 5"));
    record("us1", "").ok();
    assert_contains(&record("eu1", "--verify").stderr, &["maximum"]);
    let recording = folder.read("eu1.yaml");
    let recorded = recording.split("---\n").nth(1).unwrap();
    assert!(recorded.lines().count() < 25 && !recorded.contains("How wide"), "{recorded}");

    let check = |flags: &str| shell(&folder, &format!("prerender fleet check {flags}"));
    check("")
        .fails(&["on lab only: the cluster doesn't serve Gate", "on lab only: the cluster has no namespace `shop`"]);
    assert_eq!(check("--only eu1,us1").stderr, "note[checked]: checked 2 objects\n");
    edit(&folder, "web/gate.yaml", "size: 3", "size: 7");
    check("--only eu1,us1").fails(&["this fails on us1 only: this number must be at most 5", "web/gate.yaml:5:9"]);
    cluster
        .kubectl(&["create", "--dry-run=server", "-n", "shop", "-f", &folder.path("web")], "")
        .fails(&["less than or equal to 5"]);

    // What another app brings comes before what the cluster has.
    folder.write("fleet.yaml", fleet(clusters, "[{path: web, namespace: shop}, {path: platform}]"));
    folder.write(
        "platform/all.yaml",
        format!("{definition}---\n{}", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})),
    );
    check("--only '*/web'").ok();
}

#[test]
fn a_fault_in_a_build_is_marked_where_its_value_is_written() {
    let service = |name: &str, rest: &str| {
        format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec:\n  ports:\n{rest}")
    };
    let patch = service("web", "  - name: admin\n    port: 70000\n");
    let folder = Folder::with(&[
        ("fleet.yaml", &fleet("[{name: c}]", "[{path: overlay}, {path: chart, values: [prod.yaml]}]")),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &service("web", "  - name: Main\n    port: 80\n")),
        ("overlay/kustomization.yaml", "{resources: [../base], namePrefix: prod-, patches: [{path: patch.yaml}]}"),
        ("overlay/patch.yaml", &patch),
        ("chart/prod.yaml", "service:\n  port: 99999\n"),
    ]);
    write_chart(
        &folder,
        "chart",
        "1.0.0",
        &service("api", "  - port: {{ .Values.service.port }}\n    name: {{ upper \"a\" }}\n"),
    );
    shell(&folder, "prerender fleet check").fails(&[
        "base/web.yaml:7",
        "overlay/patch.yaml:8",
        "chart/prod.yaml:2",
        "chart/templates/all.yaml:8",
    ]);
}

#[test]
fn a_misspelt_field_in_a_shared_base_is_one_error_at_its_line() {
    let clusters = "[{name: eu1, kubeVersion: '1.34'}, {name: us1, kubeVersion: '1.34'}]";
    let overlay = |name: &str| format!("resources: [../base]\ncommonAnnotations: {{{name}: a}}");
    let folder = Folder::with(&[
        ("fleet.yaml", &fleet(clusters, "[{name: web, path: '$(ref:cluster)', namespace: shop}]")),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nimutable: true\n"),
        ("eu1/kustomization.yaml", &overlay("eu1")),
        ("us1/kustomization.yaml", &overlay("us1")),
    ]);
    let message = shell(&folder, "prerender fleet check").fails(&["base/a.yaml:4"]);
    assert!(message.matches("error[").count() == 1 && !message.contains("only"), "{message}");
    edit(&folder, "us1/kustomization.yaml", "resources", "namePrefix: us-\nresources");
    let message = shell(&folder, "prerender fleet check").fails(&["ConfigMap shop/us-a"]);
    assert!(!message.contains("only"), "{message}");
}

#[test]
fn helms_error_names_the_users_file_of_values() {
    let folder = Folder::with(&[("chart/Chart.yaml", crate::builds::CHART), ("prod.yaml", "My values\na: b\n")]);
    shell(&folder, "prerender --build chart --values prod.yaml").fails(&["failed to parse prod.yaml"]);
}
