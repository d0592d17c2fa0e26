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

fn is_uncertain(run: &Run) -> bool {
    run.code == 3 && json_values(&run.stdout)[0]["objects"][0]["uncertain"] == true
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
fn a_removal_that_the_server_ignores_is_in_the_report() {
    for (name, path) in [
        ("removal-that-server-ignores", "/spec/template/spec/serviceAccountName"),
        ("stringdata-removal-ignored", "/data/old"),
    ] {
        let run = case(name, &[]);
        assert_contains(&run.stdout, &["\"ineffective-change\"", &format!("leaves {path} as it is")]);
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
        assert!(is_uncertain(&run));
        let text =
            Folder::with(&[("live.yaml", &live)]).prerender(&["diff", "--fixtures", "live.yaml"], &map("", "a: b"));
        assert_contains(&text.stdout, &["0 unchanged, 1 uncertain"]);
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
    assert!(is_uncertain(&run));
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
fn a_merge_that_keeps_a_forbidden_field_is_in_the_report() {
    let head = "apiVersion: apps/v1\nkind: StatefulSet";
    let live = applied(
        head,
        json!({}),
        json!({"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}}),
    );
    let run = diff(&live, &format!("{head}\nmetadata: {{name: a}}\nspec: {{updateStrategy: {{type: OnDelete}}}}"), &[]);
    assert_contains(&run.stdout, &["the server will refuse this: /spec/updateStrategy/rollingUpdate"]);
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

/// An object whose `fields` kubectl has applied on the server, in `version`.
fn server_applied(head: &str, version: &str, fields: Value, rest: &str) -> String {
    let entry = json!({"manager": "kubectl", "operation": "Apply", "apiVersion": version, "fieldsV1": fields});
    format!("{head}\nmetadata: {{name: a, managedFields: [{entry}]}}\n{rest}")
}

#[test]
fn a_volumes_claim_is_merged_field_by_field() {
    let head = "apiVersion: v1\nkind: PersistentVolume";
    let fields = json!({"f:spec": {"f:claimRef": {"f:name": {}}}});
    let live = server_applied(head, "v1", fields, "spec: {claimRef: {name: share, uid: u1}}");
    let manifest = |name: &str| format!("{head}\nmetadata: {{name: a}}\nspec: {{claimRef: {{name: {name}}}}}");
    assert!(changes(&diff(&live, &manifest("share"), &[])).is_empty());
    assert_eq!(changes(&diff(&live, &manifest("other"), &[])), ["update /spec/claimRef/name"]);
}

#[test]
fn a_volume_gets_its_defaults_back() {
    let head = "apiVersion: apps/v1\nkind: DaemonSet";
    let spec = |volume: &Value| json!({"template": {"spec": {"volumes": [volume]}}});
    for (written, stored, count) in [
        (json!({"name": "v"}), json!({"name": "v", "emptyDir": {}}), 0),
        (json!({"name": "v"}), json!({"name": "v", "emptyDir": {"medium": "Memory"}}), 1),
        (json!({"name": "v", "nfs": {"path": "/a"}}), json!({"name": "v", "emptyDir": {}}), 2),
        (json!({"name": "v", "rbd": {"image": "a"}}), json!({"name": "v", "rbd": {"image": "a", "pool": "rbd"}}), 0),
    ] {
        let manifest = format!("{head}\nmetadata: {{name: a}}\nspec: {}", spec(&written));
        let run = diff(&applied(head, spec(&stored), spec(&stored)), &manifest, &[]);
        assert_eq!(changes(&run).len(), count, "{stored}");
    }
}

#[test]
fn an_empty_map_that_the_server_takes_for_a_change_is_refused() {
    for (head, field) in [
        ("apiVersion: storage.k8s.io/v1\nkind: StorageClass", "parameters"),
        ("apiVersion: v1\nkind: ConfigMap\nimmutable: true", "binaryData"),
        ("apiVersion: v1\nkind: Secret\nimmutable: true", "data"),
    ] {
        let live = format!("{head}\nmetadata: {{name: a}}\n");
        let manifest = format!("{live}{field}: {{}}");
        let run = diff(&live, &manifest, &[]);
        assert_eq!(run.code, 3, "{run:?}");
        assert_contains(&run.stdout, &["\"refused-update\"", &format!("remove `{field}`")]);
        diff(&manifest, &manifest, &[]).ok();
    }
    let mutable = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n";
    diff(mutable, &format!("{mutable}data: {{}}"), &[]).ok();
}

#[test]
fn a_field_that_was_applied_in_another_version_may_go_unseen() {
    let head = "apiVersion: example.com/v2\nkind: Thing";
    let manifest = format!("{head}\nmetadata: {{name: a}}\nspec: {{size: 1}}");
    let run = |owned: Value| {
        diff(&server_applied(head, "example.com/v1", json!({"f:spec": owned}), "spec: {size: 1}"), &manifest, &[])
    };
    run(json!({"f:size": {}})).ok();
    let renamed = run(json!({"f:size": {}, "f:colour": {}}));
    assert!(is_uncertain(&renamed));
    assert_contains(&renamed.stdout, &["may remove /spec/colour"]);
}

#[test]
fn an_autoscaler_that_goes_back_a_version_loses_its_behavior_and_keeps_its_target() {
    let head = |version: &str| format!("apiVersion: autoscaling/{version}\nkind: HorizontalPodAutoscaler");
    let manifest = format!("{}\nmetadata: {{name: a}}\nspec: {{maxReplicas: 3}}", head("v1"));
    let run = |owned: Value| {
        let spec = "spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 60}";
        diff(&server_applied(&head("v1"), "autoscaling/v2", json!({"f:spec": owned}), spec), &manifest, &[])
    };
    assert_contains(&run(json!({"f:metrics": {}})).ok(), &["leaves /spec/targetCPUUtilizationPercentage as it is"]);
    assert!(is_uncertain(&run(json!({"f:metrics": {}, "f:behavior": {"f:scaleUp": {}}}))));
    let export =
        format!("{}\nmetadata: {{name: a}}\nspec: {{maxReplicas: 3, behavior: {{scaleUp: {{}}}}}}", head("v2"));
    assert!(is_uncertain(&diff(&export, &manifest, &[])));
    diff(&export, &manifest, &["--apply-mode=client"]).ok();
}

#[test]
fn what_only_a_server_wrote_is_no_doubt() {
    let claim = |more: &str| format!("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: a, {more}}}");
    diff(&claim("uid: u1, finalizers: [kubernetes.io/pvc-protection]"), &claim(""), &[]).ok();
    assert!(is_uncertain(&diff(&claim("uid: u1, finalizers: [example.com/backup]"), &claim(""), &[])));
}

#[test]
fn the_pod_template_of_a_custom_kind_gets_no_defaults_back() {
    let spec = json!({"template": {"spec": {"hostname": "a", "dnsPolicy": "ClusterFirst"}}});
    for (head, count) in
        [("apiVersion: apps/v1\nkind: Deployment", 0), ("apiVersion: argoproj.io/v1alpha1\nkind: Rollout", 1)]
    {
        let manifest = format!("{head}\nmetadata: {{name: a}}\nspec: {{template: {{spec: {{hostname: a}}}}}}");
        assert_eq!(changes(&diff(&applied(head, spec.clone(), spec.clone()), &manifest, &[])).len(), count, "{head}");
    }
}

#[test]
fn without_evidence_a_new_null_and_a_volume_that_the_author_named_are_in_doubt() {
    let map = |data: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{{data}}}");
    assert!(is_uncertain(&diff(&map("a: b"), &map("a: b, c: null"), &[])));
    diff(&map("a: b"), &map("a: b, c: null"), &["--apply-mode=client"]).ok();
    diff(&map("c: null"), &map("c: null"), &[]).ok();

    let claim = |metadata: &str, spec: &str| {
        format!("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: a, {metadata}}}\nspec: {{{spec}}}")
    };
    assert!(is_uncertain(&diff(&claim("uid: u1", "volumeName: v"), &claim("", ""), &[])));
    let bound = claim("uid: u1, annotations: {pv.kubernetes.io/bound-by-controller: 'yes'}", "volumeName: v");
    diff(&bound, &claim("", ""), &[]).ok();
}
