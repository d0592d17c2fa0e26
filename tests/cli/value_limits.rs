//! The limits on values that `check` knows. `tools/e2e agreement` holds them to a server's.

use serde_json::json;

use crate::support::{Folder, Run, assert_contains, config, prerender, read, valid_deployment};

const SCHEMAS: [&str; 3] = ["check", "--schemas", "fixtures/schemas/gates.yaml"];

#[test]
fn a_custom_kind_gets_all_that_a_server_does_on_create() {
    let gate = read("fixtures/schemas/gate.yaml");
    assert_eq!(prerender(&SCHEMAS, &gate).stderr, "");
    assert_eq!(prerender(&SCHEMAS, &gate.replace("  namespace: shop\n", "")).stderr, "");
    for (from, to, phrase) in [
        ("size: 3", "size: 10", "at most 9"),
        ("size: 3\n  least: 2", "least: 3", "least is above size\n --> <stdin>:5:10"),
        ("0.75", "0", "must be above 0"),
        ("pairs: 4", "pairs: 3", "a multiple of 2"),
        ("é", "more than twelve", "at most 12 characters"),
        ("é", "éé", "this breaks the rule size(self) != 2"),
        ("namespace: shop", "namespace: shöp", "must match the pattern"),
        ("namespace: shop", "namespace: kube-system", "that namespace is taken"),
        ("30m", "2h", "this breaks the rule !has(self.max_wait)"),
        ("10.0.0.1", "10.0.0", "address"),
        ("/8", "/33", "a range such as"),
        ("2030-01-31", "2030-02-31", "a date"),
        ("tags: [a]", "tags: [a, a]", "has this item twice"),
        ("tags: [a]", "tags: [a, null]", "this item is empty"),
        ("notes: {a: b}", "notes: {a: b, c: d}", "at most 1 field"),
        ("UDP", "TCP", "the same `port`, `protocol`"),
        ("digest: b", "git: b", "keep only one of `git`, `oci`"),
        ("oci: a", "git: a", "can't have `git`, `digest`"),
        ("kind: ConfigMap, ", "", "`kind` is missing"),
        ("{labels: {a: b}}", "{labels: {a: b c}}", "up to 63"),
        ("least:", "future:", "error[invalid-field]: the schema of Gate has no field"),
        ("name: main", "name: Main", "small letters"),
        ("example.com/v1", "example.com/v1beta1", "its definition serves v1"),
    ] {
        assert!(!prerender(&SCHEMAS, &gate.replacen(from, to, 1)).fails(&[phrase]).contains("too long"));
    }
}

fn check(flags: &str, input: &str) -> Run {
    Folder::with(&[]).run(format!("check {flags}").trim(), input)
}

#[test]
fn a_built_in_kind_gets_the_rules_that_are_most_often_broken() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: Web_1}, spec: {ports: [{port: 99999}]}}";
    check("", service).fails(&["/metadata/name", "at most 65535"]);
    let job = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a, labels: {tier: a}}, spec: {schedule: '*/5 1-3 * jan MON',
      jobTemplate: {spec: {template: {spec: {restartPolicy: Never, volumes: [{name: v, emptyDir: {}}], containers: [{name: a,
      image: a, volumeMounts: [{name: v, mountPath: /v}], resources: {requests: {cpu: 0.5}, limits: {cpu: 500m}}}]}}}}}}";
    assert_eq!(check("", job).stderr, "");
    for (from, to, phrase) in [
        ("tier: a", "a/b/c: a", "a key of this map"),
        ("MON", "7", "a schedule of five fields"),
        ("Never", "Always", "one of \"Never\", \"OnFailure\""),
        ("image: a", "image: a, imagePullPolicy: Sometimes", "one of \"Always\""),
        ("0.5", "0.6", "a request is above its limit"),
        ("emptyDir: {}", "emptyDir: {}, hostPath: {path: /a}", "at most 2 fields"),
    ] {
        check("", &job.replacen(from, to, 1)).fails(&[phrase]);
    }
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v}]}]}}";
    check("", pod).fails(&["no volume of this mount's name"]);
}

#[test]
fn the_clusters_release_decides_which_kinds_and_fields_exist() {
    let binding = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: a}}";
    let old = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}";
    let numbered = "{apiVersion: v1, kind: Service, metadata: {name: 1a}, spec: {ports: [{port: 1}]}}";
    let with_field = |field: &str| valid_deployment("a").replace("containers:", &format!("{field}: a, containers:"));
    for (input, taken, refused, phrase) in [
        (binding, "", "1.35", "came with Kubernetes 1.36"),
        (old, "--kube-version v1.24.9-eks", "1.25", "since 1.25"),
        (numbered, "--kube-version 1.36", "1.35", "start with a letter"),
        (&with_field("hostnameOverride"), "", "1.33", "came with Kubernetes 1.34"),
        (&with_field("ofTheFuture"), "--kube-version 1.99", "1.34", "has no field"),
    ] {
        check(taken, input).ok();
        check(&format!("--kube-version {refused}"), input).fails(&[phrase]);
    }
    check("--strict", binding).ok();
}

#[test]
fn a_rule_that_cannot_be_run_is_counted() {
    let rules = [
        "A{a: 1} == 1",
        "self.?a.b.hasValue()",
        "cel.bind(a, 1, a == 1)",
        "1 +",
        &"(".repeat(3000),
        &"1?1:".repeat(2000),
    ];
    let added = format!(
        "            - {}\n            - {{rule: self.least",
        Vec::from_iter(rules.map(|rule| json!({"rule": rule}).to_string())).join("\n            - ")
    );
    let definition = read("fixtures/schemas/gates.yaml").replacen("            - {rule: self.least", &added, 1);
    let run = check("", &format!("{definition}---\n{}", read("fixtures/schemas/gate.yaml")));
    assert_eq!((run.code, &*run.stderr), (0, "note[checked]: checked 2 objects, but not 6 rules that can't be run\n"));
}

#[test]
fn a_fleets_check_quotes_no_secret() {
    let gate = read("fixtures/schemas/gate.yaml")
        .replace("description: é", "description: $(ref:secret/s#k)")
        .replace("30m", "2h");
    let folder = Folder::with(&[
        (
            "fleet.yaml",
            "{apiVersion: prerender.krm/v1, kind: Fleet, spec: {clusters: [{name: c, fixtures: [live]}], apps: [{path: app}]}}",
        ),
        ("live/gates.yaml", &read("fixtures/schemas/gates.yaml")),
        ("app/all.yaml", &format!("{gate}---\n{}", config("{resolve: {allowSecretsIn: [{kind: Gate}]}}"))),
    ]);
    for value in ["hunter2-x", "hunter2-too-long"] {
        folder.write("live/s.yaml", crate::support::secret("s", &format!("{{k: {value}}}")));
        let said = folder.run("fleet check", "").fails(&["error[invalid-field]"]);
        assert!(!said.contains("hunter2"), "{said}");
        assert_contains(&said, &["app/all.yaml"]);
    }
}
