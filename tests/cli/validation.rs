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
        ("replicas", "minReadySecnds", "no field `minReadySecnds` here; did you mean `minReadySeconds`?"),
        ("replicas: 3", "strategy: {type: Rolling}", "takes one of \"Recreate\", \"RollingUpdate\""),
        ("apps/v1", "apps/v1beta2", "Deployment is known in apps/v1, and not in apps/v1beta2"),
        ("apps/v1", "v1", "Deployment is known in apps/v1, and not in v1"),
        ("apps/v1\nkind: Deployment", "policy/v1beta1\nkind: PodSecurityPolicy", "has no kind `PodSecurityPolicy`"),
        ("Deployment", "Deploymnt", "did you mean `Deployment`?"),
    ] {
        let input = WEB.replacen(from, to, 1);
        let run = check(&input, &[]);
        assert_contains(&run.stderr, &["warning", phrase]);
        run.ok();
        check(&input, &["--strict"]).fails(&[phrase]);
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
