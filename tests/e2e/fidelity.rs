//! A build gives the objects that kustomize or Helm alone would give.

use serde_json::json;

use crate::builds::{CHART, config_map};
use crate::support::hosts::{host, objects};
use crate::support::{Folder, assert_contains, config, run};

const ODD_SCALARS: &str = "apiVersion: example.com/v1\nkind: Odd\nmetadata: {name: odd}\nspec:
  integers: [9007199254740993, 1234567890123456789, -9223372036854775807, 18446744073709551615, 99999999999999999999]
  floats: [1.0, 1.10, 1e3, 1e21, 0.1234567890123456789, -0.0, 1e-7]
  times: [2001-12-14, 2001-12-14T21:59:43.10-05:00, '2001-12-14']
  others: [0755, 0o17, 0x1F, 1_000, yes, 'no', on, ~, '', '1e3', =, 12:30:45, \"a\\tb\\x85\", kept-for-prerender.x]
  empty: {map: {}, list: [], nothing: null}\n";

const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, annotations: {team: shop}}
spec: {template: {spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]}}}\n";

fn built(folder: &Folder) -> String {
    run(host("prerender", folder).args(["--build", "app"]), "").ok()
}

/// Compares the text, since a parser could round the numbers of both sides alike.
#[track_caller]
fn assert_as_kustomize(folder: &Folder) -> String {
    let alone = run(host("kustomize", folder).args(["build", "app"]), "").ok();
    assert_eq!(built(folder), alone);
    alone
}

#[test]
fn odd_scalars_come_through_kustomize_as_they_would_without_us() {
    for settings in
        ["", "namespace: shop", "namePrefix: a-", "buildMetadata: [originAnnotations, transformerAnnotations]"]
    {
        let kustomization = format!("resources: [odd.yaml]\n{settings}");
        let folder = Folder::with(&[("app/kustomization.yaml", &kustomization), ("app/odd.yaml", ODD_SCALARS)]);
        assert_contains(&assert_as_kustomize(&folder), &["1234567890123456789", "18446744073709551615"]);
    }
}

#[test]
fn odd_scalars_come_through_helm_as_they_would_without_us() {
    let folder = Folder::with(&[
        ("app/Chart.yaml", CHART),
        ("app/values.yaml", "id: 1234567890123456789"),
        ("app/templates/odd.yaml", &format!("{ODD_SCALARS}  id: {{{{ .Values.id }}}}\n")),
    ]);
    assert_eq!(built(&folder), run(host("helm", &folder).args(["template", "app", "app"]), "").ok());
}

#[test]
fn the_kustomization_itself_means_what_it_does_to_kustomize() {
    let kustomization = "resources: [web.yaml]\ncommonAnnotations: &notes {day: 2001-12-14, 'on': '010'}
labels: [{pairs: {<<: *notes, tier: '1e3'}}]\nimages: [{name: web, newTag: '1.10'}]\nreplicas: [{name: web, count: 010}]
configMapGenerator: [{name: settings, literals: ['a= b ', \"c=\\\"d\\\"\\n\"]}]\n";
    assert_as_kustomize(&Folder::with(&[("app/kustomization.yaml", kustomization), ("app/web.yaml", WEB)]));
}

#[test]
fn a_replacement_copies_only_the_authors_annotations() {
    let kustomization =
        "resources: [web.yaml]\nreplacements:\n- source: {kind: Deployment, fieldPath: metadata.annotations}
  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations], options: {create: true}}]";
    assert_as_kustomize(&Folder::with(&[("app/kustomization.yaml", kustomization), ("app/web.yaml", WEB)]));
}

#[test]
fn a_patch_that_origin_annotations_would_break_is_built() {
    let kustomization = "resources: [web.yaml]\npatches:
- {target: {annotationSelector: config.kubernetes.io/origin}, patch: '- {op: remove, path: /absent}'}";
    assert_as_kustomize(&Folder::with(&[("app/kustomization.yaml", kustomization), ("app/web.yaml", WEB)]));
}

#[test]
fn a_component_is_built_by_itself() {
    let component =
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [web.yaml]\nnamePrefix: a-";
    assert_as_kustomize(&Folder::with(&[("app/kustomization.yaml", component), ("app/web.yaml", WEB)]));
}

#[test]
fn a_name_that_kustomize_leaves_alone_stays() {
    let rollout = WEB.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout");
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [web.yaml, settings.yaml]\nnamePrefix: a-"),
        ("app/web.yaml", &rollout),
        ("app/settings.yaml", &config_map("settings", "v")),
    ]);
    assert_contains(&assert_as_kustomize(&folder), &["name: settings"]);
}

#[test]
fn a_generated_name_stays_where_kustomize_has_filled_in_a_var() {
    let kustomization = "resources: [web.yaml]\nconfigurations: [vars.yaml]
configMapGenerator: [{name: settings, literals: [host=$(WEB)]}]
vars: [{name: WEB, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]";
    let folder = Folder::with(&[
        ("app/kustomization.yaml", kustomization),
        ("app/vars.yaml", "varReference: [{kind: ConfigMap, path: data}]"),
        ("app/web.yaml", WEB),
    ]);
    assert_contains(&assert_as_kustomize(&folder), &["host: web"]);
}

#[test]
fn a_reference_reads_a_large_integer_in_local_config_and_a_generated_object_by_its_plain_name() {
    let local = "apiVersion: example.com/v1\nkind: Channel\nspec: {id: 1234567890123456789}
metadata: {name: alerts, annotations: {config.kubernetes.io/local-config: 'true'}}";
    let folder = Folder::with(&[
        (
            "app/kustomization.yaml",
            "resources: [local.yaml, a.yaml]\nconfigMapGenerator: [{name: made, literals: [k=v]}]",
        ),
        ("app/local.yaml", local),
        ("app/a.yaml", &config_map("a", "$(ref:channel/alerts#/spec/id) $(ref:configmap/made#k)")),
    ]);
    let built = objects(&built(&folder));
    assert_eq!(built.len(), 2);
    assert_eq!(built[0], objects(&config_map("a", "1234567890123456789 v"))[0]);
}

#[test]
fn a_name_that_a_reference_supplies_is_renamed_as_a_written_one_would_be() {
    let manifests = [
        ("v1", "ServiceAccount", json!({"imagePullSecrets": [{"name": "NAME"}]})),
        ("v1", "Secret", json!({})),
        ("v1", "Service", json!({})),
        ("scheduling.k8s.io/v1", "PriorityClass", json!({})),
        (
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            json!({"rules": [{"resources": ["secrets"], "resourceNames": ["NAME"]}]}),
        ),
        (
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "NAME"},
                "subjects": [{"kind": "ServiceAccount", "name": "NAME"}],
            }),
        ),
        (
            "apps/v1",
            "StatefulSet",
            json!({"spec": {"serviceName": "NAME", "template": {"spec": {"priorityClassName": "NAME"}}}}),
        ),
        (
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            json!({"spec": {"scaleTargetRef": {"kind": "StatefulSet", "name": "NAME"}}}),
        ),
        (
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            json!({
                "webhooks": [{"clientConfig": {"service": {"name": "NAME", "namespace": "default"}}}],
            }),
        ),
    ];
    let manifests = manifests.map(|(api_version, kind, mut object)| {
        (object["apiVersion"], object["kind"]) = (json!(api_version), json!(kind));
        object["metadata"] = json!({"name": "web"});
        object.to_string()
    });
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [all.yaml]\nnamePrefix: a-\nnamespace: shop"),
        ("app/render.yaml", &config("{resolve: {env: [{name: WEB, value: web}]}}")),
        ("app/all.yaml", &manifests.join("\n---\n").replace("NAME", "web")),
    ]);
    let written = objects(&assert_as_kustomize(&folder));
    folder.write("app/all.yaml", manifests.join("\n---\n").replace("NAME", "$(ref:WEB)"));
    assert_eq!(objects(&built(&folder)), written);
}

#[test]
fn each_copy_of_a_base_keeps_to_its_own_objects_and_an_outsider_must_choose() {
    let referring = WEB.replace("name: settings", "name: '$(ref:NAME | default \"settings\")'");
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [../a, ../b]"),
        ("a/kustomization.yaml", "resources: [../base]\nnamePrefix: a-"),
        ("b/kustomization.yaml", "resources: [../base]\nnamePrefix: b-"),
        ("base/kustomization.yaml", "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [k=v]}]"),
        ("base/web.yaml", WEB),
    ]);
    let written = objects(&assert_as_kustomize(&folder));
    folder.write("base/web.yaml", &referring);
    assert_eq!(objects(&built(&folder)), written);
    folder.write("app/web.yaml", &referring);
    folder.write("app/kustomization.yaml", "resources: [../a, ../b, web.yaml]");
    run(host("prerender", &folder).args(["--build", "app"]), "").fails(&["a-settings-", "b-settings-"]);
}
