use serde_json::{Value, json};

use crate::support::{BINARY, Folder, Run, assert_contains, command, prerender, run};

fn preserve(flags: &[&str], desired: &str, live: &str) -> Run {
    Folder::with(&[("live.yaml", live)])
        .prerender(&[&["preserve", "--fixtures", "live.yaml", "-o", "json"], flags].concat(), desired)
}

fn object(api_version: &str, kind: &str, body: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: web}}\n{body}\n")
}

fn deployment(spec: &str) -> String {
    object("apps/v1", "Deployment", &format!("spec: {spec}"))
}

fn containers(list: &str) -> String {
    deployment(&format!("{{template: {{spec: {{containers: {list}}}}}}}"))
}

fn spec(run: Run) -> Value {
    run.json()[0]["spec"].clone()
}

#[test]
fn live_wins_absent_live_removes_and_a_new_object_is_left_alone() {
    let flags = ["--preserve", "deploy:web:/spec/replicas", "--preserve", "/spec/strategy/type"];
    let desired = deployment("{replicas: 2}");
    assert_eq!(
        spec(preserve(&flags, &desired, &deployment("{replicas: 7, strategy: {type: A, other: 1}}"))),
        json!({"replicas": 7, "strategy": {"type": "A"}})
    );
    assert_eq!(spec(preserve(&flags, &desired, &deployment("{}"))), json!({}));
    assert_eq!(spec(preserve(&flags, &desired, "")), json!({"replicas": 2}));
    preserve(&[&flags[..], &["--allow", "other"]].concat(), &desired, "").fails(&["--allow"]);
}

#[test]
fn the_removed_flag_and_its_variable_fail_with_the_upgrade_step() {
    let by_flag = prerender(&["--path", "/spec/replicas", "fixtures/shop"], "");
    let by_variable = run(command(BINARY).env("PRERENDER_PATH", "/spec/replicas").arg("fixtures/shop"), "");
    for refused in [by_flag, by_variable] {
        assert_eq!((refused.code, &*refused.stdout), (2, ""));
        assert_contains(&refused.stderr, &["write --preserve or PRERENDER_PRESERVE"]);
    }
}

#[test]
fn list_items_pair_by_key_and_never_by_position() {
    let (desired, live) = (
        containers("[{name: a, image: a1}, {name: new, image: n1}]"),
        containers("[{name: proxy, image: p}, {name: a, image: a2}]"),
    );
    for index in ["0", "*", "[name=a]"] {
        let output =
            spec(preserve(&["--preserve", &format!("/spec/template/spec/containers/{index}/image")], &desired, &live));
        assert_eq!(
            output["template"]["spec"]["containers"],
            json!([{"name": "a", "image": "a2"}, {"name": "new", "image": "n1"}])
        );
    }
    let (desired, live) = (
        object("x.io/v1", "Pool", "spec: [{id: a, size: 1}, {id: b, size: 1}]"),
        object("x.io/v1", "Pool", "spec: [{id: b, size: 2}, {id: a, size: 3}]"),
    );
    preserve(&["--preserve", "/spec/*/size"], &desired, &live).fails(&["no known key"]);
    let definition =
        "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.x.io},
      spec: {group: x.io, names: {kind: Pool, plural: pools}, versions: [{name: v1, schema: {openAPIV3Schema:
      {properties: {spec: {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id]}}}}}]}}";
    assert_eq!(
        spec(preserve(&["--preserve", "/spec/*/size"], &desired, &(live + definition))),
        json!([{"id": "a", "size": 3}, {"id": "b", "size": 2}])
    );
}

#[test]
fn a_preserved_secret_value_beats_string_data_and_is_sensitive() {
    let (desired, live) = (
        object("v1", "Secret", "stringData: {password: first, user: u}"),
        object("v1", "Secret", "data: {password: cm90YXRlZA==}"),
    );
    let secret = &preserve(&["--preserve", "secret:/data/password"], &desired, &live).json()[0];
    assert_eq!([&secret["data"], &secret["stringData"]], [&json!({"password": "cm90YXRlZA=="}), &json!({"user": "u"})]);
    let from_kpt =
        desired.replace("name: web", "name: web, annotations: {internal.config.kubernetes.io/seqindent: compact}");
    preserve(&["--preserve", "secret:/data/password"], &from_kpt, &live).fails(&["kpt would write this secret value"]);
}

#[test]
fn the_hpa_preset_follows_the_target_of_an_autoscaler() {
    let autoscaler = |target: &str| {
        object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            &format!("spec: {{scaleTargetRef: {{kind: Deployment, name: {target}}}}}"),
        )
    };
    let replicas = |more_desired: &str, more_live: &str| {
        spec(preserve(
            &["--preset", "hpa"],
            &(deployment("{replicas: 2}") + more_desired),
            &(deployment("{replicas: 7}") + more_live),
        ))["replicas"]
            .clone()
    };
    assert_eq!(
        [
            replicas(&autoscaler("web"), ""),
            replicas("", &autoscaler("web")),
            replicas(&autoscaler("other"), &autoscaler("web"))
        ],
        [7, 7, 2]
    );
}

#[test]
fn the_other_presets_keep_their_fields() {
    let live = deployment(
        "{template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now, other: x}}, spec: {containers: [{name: a, env: [{name: STAKATER_C, value: h}, {name: B}]}]}}}",
    );
    let template = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}, "spec": {"containers": [{"name": "a", "env": [{"name": "STAKATER_C", "value": "h"}]}]}});
    assert_eq!(
        spec(preserve(&["--preset", "restart,reloader"], &containers("[{name: a}]"), &live))["template"],
        template
    );

    let hooks = |list: &str| {
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", &format!("webhooks: {list}"))
    };
    let output = preserve(
        &["--preset", "ca-bundle"],
        &hooks("[{name: b}]"),
        &hooks("[{name: a, clientConfig: {caBundle: A}}, {name: b, clientConfig: {caBundle: B}}]"),
    );
    assert_eq!(output.json()[0]["webhooks"], json!([{"name": "b", "clientConfig": {"caBundle": "B"}}]));

    let claim = |class: &str, size: &str| {
        object(
            "v1",
            "PersistentVolumeClaim",
            &format!("spec: {{storageClassName: {class}, resources: {{requests: {{storage: {size}}}}}}}"),
        )
    };
    for (wanted, kept) in [("1Gi", "2Gi"), ("3Gi", "3Gi")] {
        let output = spec(preserve(&["--preset", "immutable"], &claim("new", wanted), &claim("old", "2Gi")));
        assert_eq!([&output["storageClassName"], &output["resources"]["requests"]["storage"]], ["old", kept]);
    }
}

#[test]
fn a_managers_annotations_replay_and_one_that_owns_nothing_is_no_fault() {
    let live = "apiVersion: v1\nkind: Endpoints\nmetadata:\n  name: a\n  namespace: default
  annotations: {control-plane.alpha.kubernetes.io/leader: one, seen: two}\n  managedFields:
  - {manager: m, operation: Update, fieldsV1: {'f:metadata': {'f:annotations': {'f:control-plane.alpha.kubernetes.io/leader': {}}}}}
  - {manager: m, operation: Update, subresource: status, fieldsV1: {'f:metadata': {'f:annotations': {'f:seen': {}}}}}\n";
    let folder = Folder::with(&[("live.yaml", live)]);
    let input = "apiVersion: v1\nkind: Endpoints\nmetadata:\n  name: a\n";
    let run = |flags: &[&str]| folder.prerender(&[&["preserve", "--manager"], flags].concat(), input);
    let first = run(&["m", "--fixtures", "live.yaml", "--record", "recorded.yaml"]).ok();
    assert!(first.contains("leader: one"), "{first}");
    assert_eq!(run(&["m", "--fixtures", "recorded.yaml"]).ok(), first);
    assert_eq!(run(&["other", "--strict", "--fixtures", "live.yaml"]).ok(), input);
    run(&["M", "--fixtures", "live.yaml"]).fails(&["error[misspelt-name]", "did you mean `m`?"]);
}

#[test]
fn an_autoscaler_targets_the_group_that_it_names_or_else_any() {
    let replicas_with = |target: &str| {
        let autoscaler =
            object("autoscaling/v2", "HorizontalPodAutoscaler", &format!("spec: {{scaleTargetRef: {target}}}"));
        let live = deployment("{replicas: 7}") + &autoscaler;
        spec(preserve(&["--preset", "hpa"], &deployment("{replicas: 2}"), &live))["replicas"].clone()
    };
    assert_eq!(replicas_with("{apiVersion: apps/v1, kind: Deployment, name: web}"), 7);
    assert_eq!(replicas_with("{kind: Deployment, name: web}"), 7);
    assert_eq!(replicas_with("{apiVersion: example.com/v1, kind: Deployment, name: web}"), 2);
}
