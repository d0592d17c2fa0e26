//! `fleet check` with no server. The end-to-end tests have recordings of real ones.

use crate::support::{Folder, assert_contains, config_map, read, secret, valid_deployment};

fn fleet(spec: &str, files: &[(&str, &str)]) -> Folder {
    let fleet = format!(
        "{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {{{spec}, apps: [{{path: 'apps/*', namespace: shop}}]}}}}"
    );
    Folder::with(&[&[("fleet.yaml", &*fleet)], files].concat())
}

#[test]
fn a_fault_names_its_clusters_and_its_authors_line() {
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: $(ref:PORT)\n";
    let clusters =
        "clusters: [{name: eu1, vars: {PORT: 80}}, {name: us1, vars: {PORT: 99999}}, {name: us2, vars: {PORT: 70000}}]";
    let folder = fleet(clusters, &[("apps/web/a.yaml", service)]);
    let said = folder.run("fleet check", "").fails(&["this fails on us1, us2 only: this number", "apps/web/a.yaml:6"]);
    assert_eq!(said.matches("error[").count(), 1);
    assert!(!folder.run("fleet check --only us1", "").fails(&["65535"]).contains("only"));
    folder.run("fleet check --only eu1", "").ok();
}

#[test]
fn the_summary_says_what_was_not_checked_and_deferred_secrets_pass() {
    let user = valid_deployment("web").replace("image:", "envFrom: [{secretRef: {name: elsewhere}}], image:");
    let files = [
        ("apps/web/a.yaml", &*secret("web", "{k: '$(ref:secret/login#k)'}")),
        ("apps/web/b.yaml", &user),
        ("apps/gate/a.yaml", &read("fixtures/schemas/gate.yaml")),
    ];
    let run = fleet("secrets: defer, clusters: [{name: c}]", &files).run("fleet check", "");
    assert_contains(
        &run.stderr,
        &[
            "checked 3 objects, but not the spec of 1 object with no definition (Gate); the values that come later in 1 object; 1 reference",
            "namespace exists",
        ],
    );
    run.ok();
}

#[test]
fn apps_bring_what_others_use() {
    let user = valid_deployment("web")
        .replace("image:", "env: [{name: A, valueFrom: {configMapKeyRef: {name: shared, key: host}}}], image:");
    let files =
        [("live.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shops}}"), ("apps/web/a.yaml", &*user)];
    let folder = fleet("clusters: [{name: c, fixtures: [live.yaml]}]", &files);
    folder
        .run("fleet check", "")
        .fails(&["ConfigMap shop/shared is not found", "no app makes it; did you mean `shops`"]);
    let application = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a, namespace: default},
      spec: {destination: {namespace: shop}, syncPolicy: {syncOptions: [CreateNamespace=true]}}}";
    folder.write("apps/base/a.yaml", config_map("shared", "{host: a}") + "---\n" + application);
    folder.run("fleet check --only c/web", "").ok();
    folder.write("apps/base/a.yaml", config_map("shared", "{hots: a}"));
    folder.run("fleet check", "").fails(&["has no key `host`"]);
}

#[test]
fn a_recording_of_definitions_and_namespaces_keeps_its_format() {
    let gate = "{apiVersion: limits.example.com/v1, kind: Gate, metadata: {name: main}, spec: {size: 3}}";
    let files = [("r.yaml", &*read("fixtures/recordings/v2-definitions.yaml")), ("apps/web/a.yaml", gate)];
    let folder = fleet("clusters: [{name: c, recording: r.yaml}]", &files);
    assert_eq!(folder.run("fleet check", "").stderr, "note[checked]: checked 1 object\n");
    folder.write(
        "apps/web/a.yaml",
        gate.replace("size: 3", "size: 10").replace("name: main", "name: main, namespace: other"),
    );
    folder.run("fleet check", "").fails(&["at most 9", "error[missing-namespace]"]);
}

#[test]
fn a_recorded_secret_has_its_keys_and_a_references_type_has_its_own_help() {
    let user = valid_deployment("web")
        .replace("image:", "env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: pin}}}], image:");
    let gate = "---\n{apiVersion: limits.example.com/v1, kind: Gate, metadata: {name: a}, spec: {size: $(ref:SIZE)}}";
    let live = read("fixtures/schemas/gates.yaml") + &secret("login", "{password: hunter2-x}");
    let spec = "secrets: defer, clusters: [{name: c, vars: {SIZE: '3'}, fixtures: [live.yaml]}]";
    let folder = fleet(spec, &[("live.yaml", &live), ("apps/web/a.yaml", &(user + gate))]);
    folder.run("fleet check", "").fails(&["Secret shop/login has no key `pin`", "add `| number`"]);
}
