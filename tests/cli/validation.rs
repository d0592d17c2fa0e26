//! `check` holds objects against their schemas. tests/e2e/schema.rs compares it with a real server.

use crate::support::{Folder, Run, assert_contains, config, prerender, read};

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: nginx
        ports: [{containerPort: 8080}]
";

fn check(input: &str, flags: &[&str]) -> Run {
    Folder::with(&[("app.yaml", input), ("none.yaml", ""), ("pools.yaml", &read("fixtures/schemas/pools.yaml"))])
        .prerender(&[&["check", "app.yaml"], flags].concat(), "")
}

#[test]
fn a_wrong_type_or_a_missing_field_fails_with_its_line() {
    check(WEB, &["--strict"]).ok();
    for (from, to, phrases) in [
        (
            "replicas: 3",
            "replicas: \"3\"",
            ["takes an integer of 32 bits, and has a string", "app.yaml:5", "take the quotes away"],
        ),
        ("image: nginx", "image: 1.10", ["takes a string, and has a number", "app.yaml:12", "put it in quotes"]),
        ("containerPort: 8080", "name: http", ["required field `containerPort` is missing", "app.yaml:13", "/ports/0"]),
        ("image: nginx", "image: ''", ["required field `image`", "app.yaml:11", "/containers/0"]),
        (
            "image: nginx",
            "image: a\n        livenessProbe: {periodSeconds: 1}",
            ["one of these fields is required", "`httpGet`", "app.yaml:13"],
        ),
        (
            "image: nginx",
            "image: a\n        resources: {limits: {memory: 1GB}}",
            ["takes a quantity", "app.yaml:13", "/limits/memory"],
        ),
        (
            "{labels: {app: web}}",
            "{labels: {app: other}}",
            ["label `app` is not on the pod template", "app.yaml:6", "/selector"],
        ),
        ("{name: web}", "{}", ["`metadata.name` is missing", "app.yaml:3", "/metadata"]),
    ] {
        assert_eq!(check(&WEB.replacen(from, to, 1), &[]).fails(&phrases).matches("error[").count(), 1, "{to}");
    }
}

#[test]
fn rules_between_fields_hold() {
    let mounted = WEB.replace("image: nginx", "image: a\n        volumeMounts: [{name: data, mountPath: /d}]");
    check(&mounted, &[]).fails(&["no volume of this mount's name", "app.yaml:13"]);
    let set = |claim| {
        format!(
            "{}  volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {claim}}}]",
            mounted.replace("Deployment", "StatefulSet")
        )
    };
    check(&set("{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"), &["--strict"]).ok();
    check(&set("{accessModes: [ReadWriteOnce]}"), &[]).fails(&["needs /spec/resources/requests/storage"]);
    let core = |rest| format!("{{apiVersion: v1, metadata: {{name: a}}, {rest}}}");
    check(&core("kind: Service, spec: {ports: [{port: 1, name: a}, {port: 2}]}"), &[])
        .fails(&["`name` for each", "/ports/1"]);
    check(&core("kind: Service, spec: {ports: [{port: 1, targetPort: '1'}]}"), &[]).fails(&["take the quotes away"]);
    check(&core("kind: Service, spec: {ports: [null]}"), &[]).fails(&["`port` is missing"]);
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a},
      roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: a}]}";
    check(binding, &[]).fails(&["needs a `namespace`"]);
    check(&core("kind: Secret, type: kubernetes.io/tls, stringData: {tls.crt: a}"), &[]).fails(&["`tls.key`"]);
    check(&core("kind: Secret, type: kubernetes.io/basic-auth, stringData: {password: a}"), &[]).ok();
}

#[test]
fn what_a_newer_cluster_might_take_is_a_warning() {
    for (from, to, phrase) in [
        ("replicas", "fieldOfTheFuture", "no field `fieldOfTheFuture` here"),
        ("apps/v1", "apps/v2beta1", "Deployment is known in apps/v1, and not in apps/v2beta1"),
        ("apps/v1\nkind: Deployment", "v1\nkind: RoleBinding", "and not in v1"),
        ("Deployment", "Rollout", "apps/v1 has no kind `Rollout`"),
    ] {
        let input = WEB.replacen(from, to, 1);
        let run = check(&input, &[]);
        assert_contains(&run.stderr, &["warning", phrase]);
        run.ok();
        check(&input, &["--strict"]).fails(&[phrase]);
    }
}

#[test]
fn a_near_miss_or_a_removed_version_is_an_error_that_can_be_waived() {
    let type_fields = "apps/v1\nkind: Deployment";
    for (from, to, code, phrase) in [
        ("replicas", "replcias", "misspelt-name", "app.yaml:5:3"),
        ("image: nginx", "image: nginx\n        imagePullPolicy: always", "misspelt-name", "did you mean `Always`?"),
        ("Deployment", "Deploymnt", "misspelt-name", "app.yaml:2:7"),
        ("apps/v1", "app/v1", "misspelt-name", "known in apps/v1"),
        (type_fields, "rbac.authorisation.k8s.io/v1\nkind: Role", "misspelt-name", "known in rbac.authorization"),
        ("apps/v1", "v1", "invalid-field", "and not in v1"),
        ("apps/v1", "extensions/v1beta1", "removed-api", "use apps/v1"),
        ("apps/v1", "apps/v1beta2", "removed-api", "app.yaml:1:13"),
        (type_fields, "autoscaling/v2beta2\nkind: HorizontalPodAutoscaler", "removed-api", "use autoscaling/v2"),
        (type_fields, "policy/v1beta1\nkind: PodSecurityPolicy", "removed-api", "remove it"),
    ] {
        let input = WEB.replacen(from, to, 1);
        check(&input, &[]).fails(&[&format!("error[{code}]"), phrase]);
        check(&input, &["--waive", code]).ok();
    }
}

#[test]
fn a_custom_kind_is_misspelt_only_if_its_letters_are_those_of_a_defined_one() {
    let run = |kind: &str| {
        check(&read("fixtures/schemas/pool.yaml").replace("kind: Pool", kind), &["--strict", "--schemas", "pools.yaml"])
    };
    run("kind: Polo").fails(&["did you mean `Pool`?"]);
    run("kind: Pools").ok();
    check(&WEB.replace("apps/v1", "apps.example.com/v1beta1"), &["--strict"]).ok();
}

#[test]
fn a_key_that_is_repeated_with_another_value_is_an_error() {
    let with = |lines: &str| format!("{WEB}        {}\n", lines.replace('\n', "\n        "));
    let lost = with("resources: {limits: {memory: 1Gi}}\nresources: {}");
    check(&lost, &[]).fails(&["error[repeated-key]", "another value on line 14", "app.yaml:15:9"]);
    check(&lost, &["--waive", "repeated-key"]).ok();
    check(&with("image: nginx"), &["--strict"]).ok();
    check(&with("resources: {limits: &all {cpu: 1, memory: 1}, requests: {<<: *all, cpu: 0}}"), &["--strict"]).ok();
    let secret =
        r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "zq7", "a": "zq8"}}"#;
    assert!(!check(secret, &[]).fails(&["repeated-key"]).contains("zq"));
}

#[test]
fn a_key_in_brackets_must_be_on_one_line() {
    let map = |data: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {data}\n");
    for data in ["{a: b, c\n  d: e}", "{a\n  : b}", "{'a\n  b': c}"] {
        check(&map(data), &[]).fails(&["error[kubectl-syntax]", "a key must be on one line"]);
    }
    for data in ["{a: b\n  c,\n  d:\n  e}", "{? a\n  b: c}"] {
        assert!(!check(&map(data), &[]).stderr.contains("kubectl-syntax"), "{data}");
    }
}

#[test]
fn a_secrets_faults_show_none_of_its_values() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: 'zq7 !'}, stringData: {b: 4711}, stringdata: {c: zq7}}";
    let stderr = check(secret, &[]).fails(&["takes base64", "takes a string", "did you mean `stringData`?"]);
    assert!(!stderr.contains("zq7") && !stderr.contains("4711"), "{stderr}");
}

#[test]
fn a_custom_resource_is_held_against_its_definition_wherever_that_is() {
    let (pool, definition) = (read("fixtures/schemas/pool.yaml"), read("fixtures/schemas/pools.yaml") + "---\n");
    for (prefix, flags) in [
        (&*definition, &["--strict"][..]),
        ("", &["--strict", "--schemas", "pools.yaml"]),
        ("", &["--strict", "--fixtures", "pools.yaml"]),
    ] {
        let run = |from: &str, to: &str| check(&(prefix.to_owned() + &pool.replace(from, to)), flags);
        run("  tier: gold\n", "").ok();
        run("size: 3", "size: '3'").fails(&["takes an integer"]);
        run("size: 3", "sise: 3").fails(&["`size` is missing", "did you mean `size`?"]);
        run("gold", "iron").fails(&["takes one of"]);
    }
    check(&pool.replace("size: 3", "size: many"), &["--strict"]).ok();
    check(&pool.replace("name: main", "name: main, labels: {a: 1}"), &[]).fails(&["takes a string"]);
}

#[test]
fn a_reference_in_a_key_fails() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {'$(ref:SITE).conf': hello}}";
    check(input, &[]).fails(&["a map key can't hold a reference", "app.yaml:1"]);
    prerender(&["check"], &input.replace("name: app", "name: app, annotations: {prerender.krm/skip: 'true'}")).ok();
}

#[test]
fn a_secret_that_an_operator_will_make_counts() {
    let user = WEB.replace(
        "image: nginx",
        "image: a\n        env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: a}}}]",
    );
    let maker = |api_version: &str, kind: &str, name: &str, spec: &str| {
        format!("---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}\n")
    };
    let external = |name: &str, spec: &str| maker("external-secrets.io/v1", "ExternalSecret", name, spec);
    let own = maker("example.com/v1", "Vault", "v", "{to: login}");
    let own_config =
        "---\n".to_owned() + &config("{kinds: [{kind: vault.example.com, makesSecret: {name: [/spec/to]}}]}");
    let run = |makers: &str| check(&[&*user, makers].concat(), &["--fixtures", "none.yaml", "--strict"]);
    for makers in [
        external("login", "{}"),
        external("other", "{target: {name: login}}"),
        maker("bitnami.com/v1alpha1", "SealedSecret", "login", "{}"),
        maker("cert-manager.io/v1", "Certificate", "c", "{secretName: login}"),
        own.clone() + &own_config,
    ] {
        run(&makers).ok();
    }
    for makers in [
        external("login", "{target: {name: other}}"),
        external("login", "{target: {creationPolicy: Merge}}"),
        external("login, namespace: other", "{}"),
        own,
    ] {
        run(&makers).fails(&["Secret default/login is not found"]);
    }
}
