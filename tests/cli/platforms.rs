//! `strip` on exports from real platforms.

use serde_json::{Value, json};

use crate::support::{Run, assert_contains, prerender, read};

fn case(name: &str) -> String {
    read(format!("fixtures/cases/export/{name}.yaml"))
}

fn strip(flags: &[&str], export: &str) -> Run {
    prerender(&[&["strip", "-o", "json"], flags].concat(), export)
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}

/// An exported object. Each of `owners` is a manager's name, and its fields in FieldsV1.
fn exported(kind: &str, metadata: &str, rest: &str, owners: &[(&str, Value)]) -> String {
    let entry =
        |(manager, fields): &(&str, Value)| json!({"manager": manager, "operation": "Update", "fieldsV1": fields});
    let owners: Value = owners.iter().map(entry).collect();
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{uid: u, managedFields: {owners}, {metadata}}}\n{rest}\n")
}

fn annotation(key: &str) -> Value {
    json!({"f:metadata": {"f:annotations": {format!("f:{key}"): {}}}})
}

#[test]
fn what_tools_and_controllers_noted_goes() {
    for name in ["controller-annotation-kept-ovn", "controller-annotation-kept-rancher", "strip-leaves-tool-tracking"] {
        for object in strip(&[], &case(name)).json() {
            assert_eq!(Vec::from_iter(object["metadata"].as_object().unwrap().keys()), ["name", "namespace"], "{name}");
        }
    }
}

#[test]
fn evidence_comes_before_a_name() {
    for (key, manager, stays) in [
        ("example.com/seen", "example-controller", false),
        ("example.com/seen", "kubectl-annotate", true),
        ("example.com/seen", "k9s", true),
        ("field.cattle.io/publicEndpoints", "rancher", false),
        ("field.cattle.io/publicEndpoints", "kubectl-edit", true),
        ("field.cattle.io/description", "rancher", true),
        ("meta.helm.sh/release-name", "helm", false),
        ("meta.helm.sh/release-name", "kubectl-annotate", true),
    ] {
        let owners = [("kubectl-create", json!({"f:data": {"f:a": {}}})), (manager, annotation(key))];
        let export = exported("ConfigMap", &format!("name: a, annotations: {{{key}: x}}"), "data: {a: b}", &owners);
        assert_eq!(strip(&[], &export).ok().contains(key), stays, "{key} by {manager}");
    }
    let made =
        exported("ServiceAccount", "name: a, annotations: {role: x}", "", &[("role-operator", annotation("role"))]);
    assert_contains(&strip(&[], &made).ok(), &["role"]);
}

#[test]
fn what_never_came_from_a_server_stays() {
    let claim = case("strip-authored-selected-node");
    assert_eq!(prerender(&[], &claim).ok(), claim);
    let pod = case("injected-sidecar-kept").replace(" uid:", " a:").replace(" resourceVersion:", " b:");
    assert_contains(&strip(&[], &pod).ok(), &["istio-proxy", "istio-init", "istio-envoy", "sidecar.istio.io/status"]);
}

#[test]
fn injected_containers_and_mounts_go() {
    let containers = json!([{"name": "tool", "image": "example.com/tool:1"}]);
    let sidecar = case("injected-sidecar-kept");
    let without = |key: &str| sidecar.lines().filter(|line| !line.contains(key)).collect::<Vec<_>>().join("\n");
    for export in [sidecar.clone(), without("last-applied"), without("sidecar.istio.io").replace("istio", "other")] {
        let pod = strip(&[], &export).json().remove(0);
        assert_eq!((&pod["spec"], &pod["metadata"]["annotations"]), (&json!({"containers": containers}), &Value::Null));
    }
    let pod = strip(&[], &case("legacy-token-mount-kept")).json().remove(0);
    assert_eq!(pod["spec"], json!({"serviceAccountName": "default", "containers": containers}));
}

#[test]
fn owners_show_what_was_injected_into_a_controllers_pod() {
    let spec = "spec: {volumes: [{name: own}, {name: vault}], containers: [{name: vault, volumeMounts: [{name: own, mountPath: /o}]},
  {name: app, env: [{name: A}, {name: INJECTED}], volumeMounts: [{name: vault, mountPath: /v}]}]}";
    let app = json!({".": {}, "f:name": {}, "f:env": {"k:{\"name\":\"A\"}": {}}});
    let fields =
        json!({"f:spec": {"f:volumes": {"k:{\"name\":\"own\"}": {}}, "f:containers": {"k:{\"name\":\"app\"}": app}}});
    let export = exported("Pod", "name: a", spec, &[("kube-controller-manager", fields)]);
    let expected = json!({"volumes": [{"name": "own"}], "containers": [{"name": "app", "env": [{"name": "A"}]}]});
    assert_eq!(strip(&[], &export).json()[0]["spec"], expected);
    let kept = strip(&["--keep", "/spec/containers/[name=app]/volumeMounts"], &export).json().remove(0);
    assert_eq!(kept["spec"]["volumes"], json!([{"name": "own"}, {"name": "vault"}]));
    // Owners that don't cover the Pod's creation prove nothing.
    assert_contains(&strip(&[], &exported("Pod", "name: a", spec, &[("multus", annotation("a"))])).ok(), &["INJECTED"]);
}

#[test]
fn platforms_are_known_by_name_without_any_evidence() {
    let pod = |annotations: &str, app: &str, other: &str| {
        let spec = format!("spec: {{containers: [{{name: app, {app}}}, {other}], volumes: [{{name: VOLUME}}]}}");
        exported("Pod", &format!("name: a, annotations: {{{annotations}}}"), &spec, &[])
    };
    let (mount, linkerd) =
        ("volumeMounts: [{name: VOLUME, mountPath: /t}]", "linkerd.io/created-by: linkerd/proxy-injector 2");
    for export in [
        pod("kubernetes.io/psp: a", &format!("env: [{{name: AWS_ROLE_ARN}}], {mount}"), "")
            .replace("VOLUME", "aws-iam-token"),
        pod("openshift.io/scc: a", &format!("env: [{{name: AZURE_TENANT_ID}}], {mount}"), "")
            .replace("VOLUME", "azure-identity-token"),
        pod(linkerd, "", &format!("{{name: linkerd-proxy, {mount}}}")),
    ] {
        let expected = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "app"}]}});
        assert_eq!(strip(&[], &export).json(), [expected]);
    }
    let probed = pod(
        "sidecar.istio.io/status: a",
        "readinessProbe: {httpGet: {path: /app-health/app/readyz}}",
        "{name: istio-proxy}",
    );
    assert_contains(&strip(&[], &probed).stderr, &["Istio has pointed this Pod's probes at its sidecar"]);
}

#[test]
fn a_platforms_finalizers_and_certificates_go() {
    let metadata = "name: a, finalizers: [service.k8s.aws/resources, example.com/mine], annotations: {service.beta.openshift.io/inject-cabundle: 'true'}";
    let map =
        strip(&[], &exported("ConfigMap", metadata, "data: {service-ca.crt: old, mine: a}", &[])).json().remove(0);
    assert_eq!((&map["metadata"]["finalizers"], &map["data"]), (&json!(["example.com/mine"]), &json!({"mine": "a"})));
}

#[test]
fn a_volume_stays_tied_to_its_claim() {
    let objects = strip(&[], &case("pv-pvc-pairing-lost")).json();
    for (volume, name) in objects.iter().zip(["audit", "mail", "orders", "users"]) {
        assert_eq!(volume["spec"]["claimRef"], json!({"name": format!("c-{name}"), "namespace": "store"}));
    }
}

#[test]
fn a_blank_value_is_not_authorship() {
    let export = case("empty-value-counts-as-authored");
    assert_contains(&strip(&[], &export).stderr, &["kept /spec/clusterIP, /spec/ports/0/nodePort"]);
    assert_eq!(strip(&["--keep", "/spec/clusterIP", "--remove", "/spec/ports/*/nodePort"], &export).stderr, "");

    let applied = r#"{"spec":{"clusterIP":"","ports":[{"port":443,"nodePort":null}]}}"#;
    let annotations =
        format!("metadata:\n  annotations: {{kubectl.kubernetes.io/last-applied-configuration: '{applied}'}}\n");
    let run = strip(&[], &export.replacen("metadata:\n", &annotations, 1));
    assert!(run.stderr.is_empty() && !run.stdout.contains("10.96.") && !run.stdout.contains("31860"), "{run:?}");
}

#[test]
fn an_owner_in_another_version_keeps_its_fields_or_is_named() {
    let (export, flags) = (case("owned-by-other-version-loses-field"), ["--owned-by", "kubectl-client-side-apply"]);
    assert_eq!(strip(&flags, &export).json()[0]["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 60);
    assert_contains(
        &strip(&flags, &export.replace("autoscaling/", "example.com/")).stderr,
        &["wrote this as example.com/v1"],
    );
}

#[test]
fn generated_objects_go_and_those_that_people_touched_stay() {
    assert_eq!(names(&strip(&["--drop-generated"], &case("drop-generated-keeps-events")).json()), ["mine"]);
    assert_eq!(names(&strip(&["--drop-generated"], &case("openshift-dockercfg-kept")).json()), ["app"]);
    let binding =
        |name: &str, subjects: &str| {
            exported("RoleBinding", &format!("name: 'system:{name}'"), &format!("subjects: [{subjects}]"), &[])
                .replacen("v1", "rbac.authorization.k8s.io/v1", 1)
        };
    let export = [
        exported("ServiceAccount", "name: builder", "imagePullSecrets: [{name: builder-dockercfg-x}]", &[]),
        binding("deployers", "{name: deployer}"),
        exported("ServiceAccount", "name: deployer", "", &[]),
        exported("Secret", "name: registry", "type: kubernetes.io/dockercfg", &[]),
        binding("image-pullers", "{name: 'system:serviceaccounts:shop'}, {name: guest}"),
    ];
    assert_eq!(
        names(&strip(&["--drop-generated"], &export.concat()).json()),
        ["deployer", "registry", "system:image-pullers"]
    );
}

#[test]
fn each_mention_of_a_dropped_namespace_is_a_warning() {
    assert_contains(
        &strip(&["--drop-namespace"], &case("drop-namespace-leaves-subject")).stderr,
        &["/subjects/0/namespace still names"],
    );
    let warnings = |kind: &str, rest: &str| {
        let run = strip(&["--drop-namespace"], &exported(kind, "name: shop, namespace: shop", rest, &[]));
        assert!(run.code == 0 && !run.stderr.contains("hunter2"), "{run:?}");
        run.stderr.matches("still names the namespace").count()
    };
    for mention in [
        "a: db.shop.svc.cluster.local",
        "a: 'http://db.shop.svc:80/up'",
        "args: [-n, shop]",
        "env: [{name: WATCH_NAMESPACE, value: shop}]",
        "matchLabels: {kubernetes.io/metadata.name: shop}",
        "a: {key: kubernetes.io/metadata.name, values: [shop]}",
    ] {
        assert_eq!(warnings("Thing", mention), 1, "{mention}");
    }
    assert_eq!(warnings("Thing", "a: [shop, 'shop/web:1', shop.example.com, www.shop.com, db.shopping.svc]"), 0);
    // This is hunter2@db.shop.svc.
    assert_eq!(warnings("Secret", "data: {a: aHVudGVyMkBkYi5zaG9wLnN2Yw==}\nstringData: {b: hunter2@db.shop.svc}"), 2);
}
