use serde_json::json;

use crate::support::{Folder, assert_contains, config, prerender};

#[test]
fn each_reference_has_its_place_source_and_value() {
    let report = &prerender(&["explain", "fixtures/shop", "-o", "json"], "").json()[0];
    let references = report["references"].as_array().unwrap();
    let origins: Vec<_> = references.iter().map(|row| row["sources"][0]["origin"].as_str().unwrap()).collect();
    assert_eq!(origins, ["fixture", "fixture", "fixture", "fixture", "default", "fixture", "fixture"]);
    let replicas = &references[1];
    assert_eq!(
        [&replicas["line"], &replicas["field"], &replicas["sources"][0]["key"], &replicas["value"]],
        [&json!(9), &json!("/spec/replicas"), &json!("replicas"), &json!("3")]
    );
    assert_eq!((&references[5]["sensitive"], references[5].get("value")), (&json!(true), None));
    assert!(!report.to_string().contains("real-one"));
}

#[test]
fn a_variable_leads_to_the_object_behind_it() {
    let live = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, resourceVersion: '12'}, data: {host: db}}";
    let spec = "{fixtures: [live.yaml], resolve: {envFrom: [{configMapRef: {name: c}}, {configMapRef: {name: gone}, optional: true}]}}";
    let folder = Folder::with(&[("live.yaml", live), ("r.yaml", &config(spec))]);
    let table = folder.prerender(&["explain", "-c", "r.yaml"], "{apiVersion: v1, kind: Thing, v: $(ref:host)}").ok();
    assert_contains(
        table.lines().find(|line| line.starts_with("<stdin>:1")).unwrap(),
        &["ConfigMap c#host ", "fixture@12", "\"db\""],
    );
}

#[test]
fn with_no_live_state_it_shows_what_would_be_read() {
    let explain = |format| prerender(&["explain", "-n", "shop", "fixtures/shop/app.yaml", "-o", format], "").ok();
    assert_contains(&explain("table"), &["Secret db/login#password", "unread"]);
    assert_contains(&explain("mermaid"), &["flowchart LR", "[\"Service edge/gateway\"]", "-->|\"domain\"|"]);
    assert_eq!(explain("rbac").matches("kind: Role").count(), 3);
}
