//! `diff` predicts an apply by the evidence in a fixture. tests/e2e/applies.rs holds it to a real server.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, json_values, prerender, read};

fn case(name: &str, flags: &[&str]) -> Run {
    let [live, input] = ["live", "input"].map(|file| format!("fixtures/cases/diff/{name}/{file}.yaml"));
    let namespace = if name.starts_with("helm") { "store" } else { "default" };
    prerender(&[&["diff", "-o", "json", "-n", namespace, "--fixtures", &live, &input], flags].concat(), "")
}

fn diff(live: &str, wanted: &str, flags: &[&str]) -> Run {
    let arguments = [&["diff", "-o", "json", "--fixtures", "live.yaml"], flags].concat();
    Folder::with(&[("live.yaml", live)]).prerender(&arguments, wanted)
}

/// Each change, as its object's action and its path.
fn changes(run: &Run) -> Vec<String> {
    let report = json_values(&run.stdout).pop().unwrap_or_else(|| panic!("{}", run.stderr));
    let lines = |object: &Value| {
        let line = |change: &Value| format!("{} {}", object["action"], change["path"]).replace('"', "");
        object["changes"].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let changes: Vec<String> = report["objects"].as_array().unwrap().iter().flat_map(lines).collect();
    assert_eq!(run.code, if changes.is_empty() { 0 } else { 3 });
    changes
}

#[test]
fn what_the_server_or_the_tool_puts_back_is_no_drift() {
    for name in [
        "argocd-tracking-drift",
        "flux-labels-drift",
        "helm4-own-metadata-drift",
        "hpa-version-fixture-drift",
        "null-map-value-drift",
        "null-nodeport-drift",
        "zero-value-drift",
    ] {
        let run = case(name, &[]);
        assert_eq!((changes(&run), &*run.stderr), (vec![], ""), "{name}");
    }
}

#[test]
fn what_an_apply_takes_away_is_drift() {
    assert_eq!(changes(&case("atomic-map-edit-missed", &[])), ["update /spec/podSelector/matchLabels"]);
    assert_eq!(changes(&case("cr-list-item-edit-missed", &[])), ["update /spec/rules/0/to"]);
    assert_eq!(
        changes(&case("helm-client-side-removal-missed", &[])),
        ["update /data/debug", "update /spec/template/spec/containers/[name=app]/env/[name=DEBUG]"]
    );
}

#[test]
fn a_refused_change_is_marked() {
    assert_eq!(changes(&case("null-class-refusal-missed", &[])), ["recreate /spec/storageClassName"]);
    assert_eq!(changes(&case("refusal-not-marked", &[])), ["recreate /spec/containers/[name=a]/args/0"]);
}

#[test]
fn a_removal_that_the_server_ignores_is_a_warning() {
    for (name, path) in [
        ("removal-that-server-ignores", "/spec/template/spec/serviceAccountName"),
        ("stringdata-removal-ignored", "/data/old"),
    ] {
        let run = case(name, &[]);
        assert_contains(&run.stderr, &[&format!("leaves {path} as it is")]);
        assert!(changes(&run).is_empty());
        assert_eq!(case(name, &["--strict"]).code, 1);
    }
}

#[test]
fn flags_override_the_evidence() {
    // A client-side apply merges into the selector, and no other manager's apply removes Helm's keys.
    assert!(changes(&case("atomic-map-edit-missed", &["--apply-mode", "client"])).is_empty());
    assert!(
        changes(&case("helm-client-side-removal-missed", &["--apply-mode=server", "--field-manager=other"])).is_empty()
    );
}

#[test]
fn without_evidence_it_is_not_sure() {
    let map = |metadata: &str, data: &str| {
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a, {metadata}}}, data: {{{data}}}}}")
    };
    for (live, doubted) in
        [(map("", "a: b, c: d"), "/data/c"), (map("annotations: {team: shop}", "a: b"), "/metadata/annotations/team")]
    {
        let run = diff(&live, &map("", "a: b"), &[]);
        assert_contains(&run.stderr, &["nothing shows what was applied", doubted]);
        assert_eq!(run.json()[0]["objects"][0]["uncertain"], true);
        let text =
            Folder::with(&[("live.yaml", &live)]).prerender(&["diff", "--fixtures", "live.yaml"], &map("", "a: b"));
        assert_contains(&text.ok(), &["0 unchanged, 1 uncertain"]);
        assert_eq!(diff(&live, &map("", "a: b"), &["--apply-mode", "client"]).stderr, "");
    }
    assert_eq!(diff(&map("annotations: {cattle.io/status: x}", "a: b"), &map("", "a: b"), &[]).stderr, "");
}

#[test]
fn a_fixture_in_another_version_is_converted_or_doubted() {
    let [live, input] =
        ["live", "input"].map(|file| read(format!("fixtures/cases/diff/hpa-version-fixture-drift/{file}.yaml")));
    assert_eq!(changes(&diff(&live, &input.replace("60", "70"), &[])), ["update /spec/targetCPUUtilizationPercentage"]);

    let thing = |version: &str| {
        format!("---\n{{apiVersion: example.com/{version}, kind: Thing, metadata: {{name: a}}, spec: {{a: 1}}}}")
    };
    let run = diff(&thing("v2"), &thing("v1"), &[]);
    assert_contains(&run.stderr, &["the live object is in example.com/v2"]);
    assert_eq!(run.json()[0]["objects"][0]["uncertain"], true);
}

#[test]
fn a_tool_that_changes_its_method_keeps_its_fields() {
    let removals = changes(&case("helm-client-side-removal-missed", &[]));
    assert_eq!(changes(&case("helm-client-side-removal-missed", &["--apply-mode=server"])), removals);
    assert_eq!(case("helm4-own-metadata-drift", &["--apply-mode=helm", "--strict"]).code, 0);
}

/// An object as it is after a client-side apply of `spec`, if the server has made `stored` of that.
fn applied(head: &str, spec: Value, stored: Value) -> String {
    let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": json!({"spec": spec}).to_string()});
    format!("{head}\nmetadata: {{name: a, annotations: {copy}}}\nspec: {stored}")
}

#[test]
fn a_patch_of_items_that_share_a_key_is_uncertain() {
    let (head, ports) =
        ("apiVersion: v1\nkind: Service", json!({"ports": [{"port": 53}, {"port": 53, "protocol": "UDP"}]}));
    let live = applied(head, ports.clone(), ports.clone());
    let manifest = |spec: Value| format!("{head}\nmetadata: {{name: a}}\nspec: {spec}");
    assert_eq!(diff(&live, &manifest(ports), &[]).stderr, "");
    let run = diff(&live, &manifest(json!({"ports": [{"port": 53, "protocol": "UDP"}]})), &[]);
    assert_contains(&run.stderr, &["two items of /spec/ports", "drop both"]);
    assert_contains(&run.stdout, &["\"uncertain\": true"]);
}

#[test]
fn a_merge_that_keeps_a_forbidden_field_is_a_warning() {
    let head = "apiVersion: apps/v1\nkind: StatefulSet";
    let live = applied(
        head,
        json!({}),
        json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}}),
    );
    let run = diff(&live, &format!("{head}\nmetadata: {{name: a}}\nspec: {{updateStrategy: {{type: OnDelete}}}}"), &[]);
    assert_contains(&run.stderr, &["the server will refuse this: /spec/updateStrategy/rollingUpdate"]);
}

#[test]
fn a_stand_in_is_no_evidence() {
    let secret = |value: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ndata: {{a: {value}}}");
    assert_contains(
        &diff(&secret("(withheld by prerender)"), &secret("YQ=="), &["--fake-secrets"]).stderr,
        &["stand-ins were compared"],
    );
}

#[test]
fn an_empty_selector_chooses_all_and_a_bad_one_is_refused() {
    case("zero-value-drift", &["-l", ""]).ok();
    assert_eq!(case("zero-value-drift", &["-l", "", "--prune"]).code, 2);
    for selector in ["a in b", "a=(b)", "!", "a>b", "a b", "a,,b"] {
        let run = case("zero-value-drift", &["-l", selector]);
        assert_eq!(run.code, 2, "{selector}");
        assert_contains(&run.stderr, &["KEY notin (A,B)"]);
    }
}
