//! A reference takes the type of the field where it lands.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, captures, config, prerender, read, repository};

const LIVE: &str = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {three: "3", line: "3\n", mode: "0644", word: many,
  flag: "True", half: "0.5", big: "3000000000", size: 2Gi, pem: "-----BEGIN CERTIFICATE-----\nAAAA\n"}}
--- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: "4711", word: zq7, map: '{zq7: {a: b}}'}}"#;

fn render(spec: &str, input: &str, flags: &[&str]) -> Run {
    let folder = Folder::with(&[("live.yaml", LIVE), ("r.yaml", &config(spec))]);
    folder.prerender(&[&["--fixtures", "live.yaml", "-c", "r.yaml", "-o", "json"], flags].concat(), input)
}

/// An object of a built-in kind with `value` at `pointer`, where `0` makes a list.
fn with(api_version: &str, kind: &str, pointer: &str, value: &str) -> String {
    let mut object = pointer
        .rsplit('/')
        .filter(|key| !key.is_empty())
        .fold(json!(value), |inner, key| if key == "0" { json!([inner]) } else { json!({key: inner}) });
    (object["apiVersion"], object["kind"], object["metadata"]) =
        (api_version.into(), kind.into(), json!({"name": "x"}));
    object.to_string()
}

fn in_deployment(pointer: &str, value: &str) -> (String, Run) {
    let pointer =
        pointer.replace("POD", "/spec/template/spec").replace("CONTAINER", "/spec/template/spec/containers/0");
    let spec = "{resolve: {allowSecretsIn: [{}], env: [{name: TWO, value: 2}, {name: PROBE, value: {periodSeconds: '5', exec: {command: [1.10]}}}]}}";
    (pointer.clone(), render(spec, &with("apps/v1", "Deployment", &pointer, value), &[]))
}

#[test]
fn a_value_takes_its_fields_type() {
    for (pointer, value, expected) in [
        ("/spec/replicas", "$(ref:cm/c#three)", json!(3)),
        ("/spec/replicas", "$(ref:cm/c#line)", json!(3)),
        ("/spec/replicas", "$(ref:cm/c#three)0", json!(30)),
        ("/spec/replicas", "$(ref:cm/c#three | number)", json!(3)),
        ("/spec/replicas", "$(ref:secret/s#pin)", json!(4711)),
        ("/spec/replicas", "$(ref:cm/c#gone | default null)", json!(null)),
        ("/spec/paused", "$(ref:cm/c#flag)", json!(true)),
        ("/spec/strategy/rollingUpdate/maxSurge", "$(ref:cm/c#three)", json!(3)),
        ("/spec/strategy/rollingUpdate/maxSurge", "$(ref:cm/c#three)%", json!("3%")),
        ("/spec/strategy/rollingUpdate/maxSurge", "$(ref:cm/c#three | string)", json!("3")),
        ("CONTAINER/ports/0/containerPort", "$(ref:cm/c#three)", json!(3)),
        ("CONTAINER/resources/limits/cpu", "$(ref:cm/c#three)", json!("3")),
        ("CONTAINER/resources/limits/cpu", "$(ref:TWO)", json!(2)),
        ("CONTAINER/resources/limits/cpu", "$(ref:cm/c#line)", json!("3")),
        ("CONTAINER/volumeMounts/0/subPath", "$(ref:TWO)", json!("2")),
        ("CONTAINER/livenessProbe", "$(ref:PROBE)", json!({"periodSeconds": 5, "exec": {"command": ["1.10"]}})),
        ("POD/dnsConfig/options/0/value", "$(ref:TWO)", json!("2")),
        ("POD/activeDeadlineSeconds", "$(ref:cm/c#big)", json!(3_000_000_000_u32)),
        ("POD/volumes/0/secret/defaultMode", "$(ref:cm/c#mode | yaml)", json!(420)),
        ("POD/fieldOfALaterRelease", "$(ref:cm/c#three)", json!("3")),
    ] {
        let (pointer, run) = in_deployment(pointer, value);
        assert_eq!(run.json()[0].pointer(&pointer), Some(&expected), "{pointer}: {value}");
    }
}

#[test]
fn text_of_another_type_is_an_error_that_names_its_source_and_field() {
    for (pointer, value, phrase) in [
        (
            "/spec/replicas",
            "$(ref:cm/c#word)",
            "`replicas` takes an integer of 32 bits, and the value from `$(ref:cm/c#word)` is \"many\"",
        ),
        ("/spec/replicas", "$(ref:cm/c#half)", "takes an integer"),
        ("/spec/replicas", "$(ref:cm/c#big)", "of 32 bits"),
        ("/spec/replicas", "$(ref:secret/s#word)", "`$(ref:secret/s#word)` is a secret"),
        ("/spec/paused", "$(ref:TWO)", "takes true or false"),
        ("POD/nodeSelector", "$(ref:secret/s#map | yaml)", "a field inside `nodeSelector` takes a string"),
        ("CONTAINER/resources/limits/cpu", "$(ref:cm/c#word)", "takes a quantity"),
        ("CONTAINER/resources", "$(ref:cm/c#word)", "add `| yaml`"),
        ("CONTAINER/image", "$(ref:cm/c)", "pick one field"),
        ("CONTAINER/image", "$(ref:cm/c#gone | default null)", "is null"),
        ("POD/volumes/0/secret/defaultMode", "$(ref:cm/c#mode)", "can mean octal"),
    ] {
        let (pointer, run) = in_deployment(pointer, value);
        assert!(!run.fails(&[phrase, &pointer]).contains("zq7"));
    }
}

#[test]
fn nothing_is_encoded_unasked_and_a_field_of_bytes_says_so() {
    let hook = |value| {
        with(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "/webhooks/0/clientConfig/caBundle",
            value,
        )
    };
    render("{}", &hook("$(ref:cm/c#pem)"), &[]).fails(&["`caBundle` takes base64", "add `| base64`"]);
    assert_contains(&render("{}", &hook("$(ref:cm/c#pem | base64)"), &[]).ok(), &["LS0tLS1CRUdJTi"]);
}

#[test]
fn alpha_kinds_and_the_pod_templates_of_custom_ones_have_types() {
    let port = "/spec/template/spec/containers/0/ports/0/containerPort";
    let named = "{kinds: [{kind: cloneset.apps.kruise.io, podTemplate: /spec/template}]}";
    for (spec, api_version, kind, pointer, expected) in [
        ("{}", "certificates.k8s.io/v1alpha1", "PodCertificateRequest", "/spec/maxExpirationSeconds", json!(3)),
        ("{}", "serving.knative.dev/v1", "Service", port, json!(3)),
        (named, "apps.kruise.io/v1alpha1", "CloneSet", port, json!(3)),
        ("{}", "apps.kruise.io/v1alpha1", "CloneSet", port, json!("3")),
    ] {
        assert_eq!(
            render(spec, &with(api_version, kind, pointer, "$(ref:cm/c#three)"), &[]).json()[0].pointer(pointer),
            Some(&expected)
        );
    }
}

#[test]
fn set_takes_the_type_too_and_refuses_a_misspelt_path() {
    let set = |path: &str, value: &str| {
        let spec = format!("{{resolve: {{set: [{{select: {{}}, path: {path}, value: {value}}}]}}}}");
        render(&spec, &with("apps/v1", "Deployment", "/spec/template/spec/containers/0/name", "web"), &[])
    };
    for value in ["$(ref:cm/c#three)", "'3'", "3"] {
        let run = set("/spec/replicas", value);
        assert_eq!((run.stderr.clone(), &run.json()[0]["spec"]["replicas"]), (String::new(), &json!(3)));
    }
    assert_eq!(set("/metadata/labels/anything", "1").stderr, "");
    set("/spec/replicas", "many").fails(&["takes an integer", "r.yaml:4"]);
    for (path, meant) in
        [("/spec/replcas", "replicas"), ("/spec/template/spec/containers/*/resource/limits", "resources")]
    {
        set(path, "3").fails(&["error[misspelt-name]", &format!("did you mean `{meant}`?")]);
    }
    let newer = set("/spec/fieldOfTheFuture", "3");
    assert_contains(&newer.stderr, &["warning[unknown-field]: the schema of Deployment has no field"]);
    newer.ok();
}

/// Replaces each number and boolean by a reference to its text in `data`.
fn refer(value: &mut Value, data: &mut serde_json::Map<String, Value>) {
    match value {
        Value::Number(_) | Value::Bool(_) => {
            let key = format!("k{}", data.len());
            data.insert(key.clone(), value.to_string().into());
            *value = format!("$(ref:configmap/values/all#{key})").into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| refer(item, data)),
        Value::Object(fields) => fields.values_mut().for_each(|field| refer(field, data)),
        _ => {}
    }
}

/// Renders `objects` with their numbers and booleans read from a ConfigMap, and gives how many there were.
#[track_caller]
fn assert_renders_back(objects: &[Value], flags: &[&str]) -> usize {
    let (mut referring, mut data) = (objects.to_vec(), serde_json::Map::new());
    referring.iter_mut().for_each(|object| refer(object, &mut data));
    let values = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "all", "namespace": "values"}, "data": data});
    let input: String = referring.iter().map(Value::to_string).collect();
    let run = Folder::with(&[("live.json", &values.to_string())])
        .prerender(&[&["resolve", "--fixtures", "live.json"], flags].concat(), &input);
    for (rendered, object) in run.json().iter().zip(objects) {
        assert_eq!(rendered, object);
    }
    data.len()
}

fn objects_in(path: &str) -> Vec<Value> {
    prerender(&["resolve", "-o", "json", path], "").json()
}

#[test]
fn every_number_and_boolean_of_real_manifests_renders_back() {
    let mut files: Vec<_> = captures().into_iter().map(|(authored, _)| authored).collect();
    files.dedup();
    for file in files {
        assert!(assert_renders_back(&objects_in(file.to_str().unwrap()), &[]) > 20);
    }
}

#[test]
fn a_custom_resource_takes_its_types_from_its_definition() {
    let (pool, folder) = (objects_in("fixtures/schemas/pool.yaml"), repository().join("fixtures/schemas"));
    assert_eq!(assert_renders_back(&pool, &["--schemas", folder.to_str().unwrap()]), 7);
    assert_renders_back(&[objects_in("fixtures/schemas/pools.yaml"), pool].concat(), &[]);

    let input = "{apiVersion: types.example.com/v1, kind: Pool, metadata: {name: p}, spec: {size: $(ref:N), memory: $(ref:N), version: $(ref:N | number)}}";
    let files = [
        ("app/r.yaml", &*config("{schemas: [../crds]}")),
        ("app/pool.yaml", input),
        ("crds/pools.yaml", &read("fixtures/schemas/pools.yaml")),
    ];
    let objects = Folder::with(&files).prerender(&["app", "--var", "N=3", "-o", "json"], "").json();
    assert_eq!((objects.len(), &objects[0]["spec"]), (1, &json!({"size": 3, "memory": "3", "version": "3"})));
    prerender(&["--var", "N=3", "--schemas", "absent"], input).fails(&["can't read absent"]);
    assert_contains(
        &prerender(&["--var", "N=3", "--schemas", "fixtures/shop"], input).stderr,
        &["holds no CustomResourceDefinition"],
    );
}
