//! `optional` removes a field, unless that changes what the rest of the object means.

use crate::support::{Folder, assert_contains, config, config_map, deployment, prerender};

const MISSING: &str = "'$(ref:MISSING | optional)'";

fn policy(rule: &str) -> String {
    let rule = rule.replace('@', MISSING);
    format!(
        "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: p}}, spec: {{ingress: [{rule}]}}}}"
    )
}

#[test]
fn it_does_not_widen_what_an_object_allows_or_selects() {
    let role =
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{resourceNames: [@]}]}";
    let monitor = "{apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, metadata: {name: m}, spec: {selector: {matchLabels: {a: @, b: @}}}}";
    let ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}, spec: {rules: [{host: @}]}}";
    let rules = [
        "{from: [{namespaceSelector: {matchLabels: {team: @}}}]}",
        "{from: [{namespaceSelector: {matchLabels: @}}]}",
        "{from: [{namespaceSelector: {}, podSelector: @}]}",
        "{from: [@]}",
        "{ports: [{protocol: TCP, port: @}]}",
    ];
    for input in rules.map(policy).into_iter().chain([role, monitor, ingress].map(|text| text.replace('@', MISSING))) {
        prerender(&[], &input).fails(&["error[unsafe-optional]", "`default`"]);
        prerender(&["--waive", "unsafe-optional"], &input).ok();
    }
    let rule = format!("{{select: {{}}, path: /spec, value: {{podSelector: {{matchLabels: {{a: {MISSING}}}}}}}}}");
    let folder = Folder::with(&[("c.yaml", &config(&format!("{{resolve: {{set: [{rule}]}}}}")))]);
    folder.run("-c c.yaml", &policy("{}")).fails(&["empty the label selector `podSelector`"]);
}

#[test]
fn it_does_not_remove_a_required_field_or_a_whole_file() {
    prerender(&[], &deployment("web", "").replace("'web:1'", MISSING)).fails(&["the required field `image`"]);
    for data in
        ["\n  run.sh: |\n    a\n    $(ref:MISSING | optional)", r#"{a.json: '{"a": "$(ref:MISSING | optional)"}'}"#]
    {
        prerender(&[], &config_map("c", data)).fails(&["remove this whole text"]);
    }
}

#[test]
fn it_does_not_part_a_flag_from_its_value() {
    let with_args = |args: &str| {
        let containers = format!("containers: [{{args: [{}], ", args.replace('@', MISSING));
        prerender(&[], &deployment("web", "").replace("containers: [{", &containers))
    };
    with_args("--proxy, @, -v").fails(&["error[unsafe-optional]", "leave `--proxy` without a value"]);
    with_args("@, file], command: [app, --level").fails(&["leave `--level` without a value"]);
    assert_contains(&with_args("--level=1, @, -v").ok(), &["args: [--level=1, -v]"]);
    assert_contains(&with_args("-v, '--proxy=$(ref:MISSING | optional)'").ok(), &["args: [-v]"]);
}

#[test]
fn it_still_removes_what_can_go() {
    for rule in ["{from: [{podSelector: {matchLabels: {app: web, tier: @}}}]}", "{from: [{podSelector: {}}, @]}"] {
        assert!(!prerender(&[], &policy(rule)).ok().contains("ref:"));
    }
    let pod =
        format!("nodeSelector: {{pool: {MISSING}}}, containers: [{{args: ['--proxy=$(ref:MISSING | optional)', -v], ");
    let rendered =
        prerender(&[], &deployment("web", &format!("replicas: {MISSING}")).replace("containers: [{", &pod)).ok();
    assert_contains(&rendered, &["nodeSelector: {}", "args: [-v]"]);
}
