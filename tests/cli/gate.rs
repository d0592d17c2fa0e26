//! Nothing unfinished or altered leaves, and ordinary text that only looks so does.

use serde_json::json;

use crate::support::{Folder, assert_contains, config, config_map, prerender};

#[test]
fn a_mistyped_reference_is_refused_wherever_one_would_be_resolved() {
    let mistyped = config_map("app", "{k: '${ref:configmap/cluster#host}'}");
    for command in ["render", "resolve", "check"] {
        prerender(&[command], &mistyped).fails(&["error[mistyped-reference]", "`${ref:`", "prerender.krm/waive"]);
    }
    let encoded = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: JHtyZWY6UEFTU1dPUkR9}}";
    prerender(&[], encoded).fails(&["error[mistyped-reference]"]);
    let folder = Folder::with(&[("c.yaml", &config("{resolve: {env: [{name: A, value: '$(Ref:B)'}]}}"))]);
    folder.run("-c c.yaml", &config_map("app", "{}")).fails(&["error[mistyped-reference]", "c.yaml"]);

    assert_eq!(prerender(&["strip"], &mistyped).ok(), mistyped);
    for annotation in ["prerender.krm/skip: 'true'", "prerender.krm/waive: mistyped-reference"] {
        let meant = mistyped.replace("name: app", &format!("name: app, annotations: {{{annotation}}}"));
        assert_eq!(prerender(&[], &meant).ok(), meant);
    }
    let of_a_value = prerender(&["--var", "A=${ref:B}"], &config_map("app", "{k: $(ref:A)}"));
    assert_contains(&of_a_value.ok(), &["${ref:B}"]);
}

#[test]
fn a_reference_in_a_key_and_an_unprocessed_template_are_refused() {
    prerender(&["--var", "PORT=1"], &config_map("app", "{$(ref:PORT): a}"))
        .fails(&["a map key can't hold a reference"]);
    let template = "{apiVersion: template.openshift.io/v1, kind: Template, metadata: {name: t}, objects: []}";
    prerender(&[], template).fails(&["error[unprocessed-template]", "migrate", "prerender.krm/skip"]);
    prerender(&[], &template.replace("name: t", "name: t, annotations: {prerender.krm/skip: 'true'}")).ok();
}

#[test]
fn two_copies_of_an_object_must_be_the_same() {
    let copy = |metadata: &str, level: &str| config_map(&format!("c{metadata}"), &format!("{{level: {level}}}"));
    let (differing, same) =
        (copy("", "info") + &copy("", "debug"), copy("", "info") + &copy(", namespace: shop", "info"));
    let folder = Folder::with(&[]);
    for line in ["", "check", "--out-dir out"] {
        folder.run(line, &differing).fails(&["error[duplicate-object]", "the other is at <stdin>:2"]);
        folder.run(&format!("{line} -n shop"), &same).ok();
    }
    assert_eq!(folder.files_in("out").len(), 2, "one object, and the index");
    folder.run("--out-dir out --waive duplicate-object", &differing).ok();
    assert_contains(&folder.read("out/configmap-c.yaml"), &["debug"]);
    // Helm applies a hook by itself, before the release's own object of that name.
    prerender(&[], &(copy(", annotations: {helm.sh/hook: pre-install}", "info") + &copy("", "debug"))).ok();
}

#[test]
fn base64_is_not_encoded_twice_or_claimed_falsely() {
    let folder =
        Folder::with(&[("live.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {k: pw}}")]);
    let render = |fields: &str| {
        folder.run(
            "--fixtures live.yaml -o json",
            &format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, {fields}}}"),
        )
    };
    for twice in [
        "data: {k: '$(ref:secret/db#k | base64)'}",
        "data: {k: $(ref:secret/db#/data/k)}",
        "data: $(ref:secret/db#/data)",
    ] {
        render(twice).fails(&["error[double-encoding]", "| encoded", "stringData"]);
    }
    for once in ["k", "k | base64 | encoded", "/data/k | encoded", "/data/k | base64decode"] {
        assert_eq!(render(&format!("data: {{k: '$(ref:secret/db#{once})'}}")).json()[0]["data"], json!({"k": "cHc="}));
    }
    assert_eq!(render("data: '$(ref:secret/db#/data | encoded)'").json()[0]["data"], json!({"k": "cHc="}));
    render("data: {k: 'Basic $(ref:secret/db#k | base64)'}").ok();
    render("stringData: {k: '$(ref:secret/db#k | base64)'}").ok();
    render("data: {k: '$(ref:secret/db#k | encoded)'}").fails(&["error[invalid-base64]"]);
}

#[test]
fn true_or_false_needs_a_type_where_no_schema_gives_one() {
    let render = |field: &str| {
        let release = format!(
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: a}}\nvalues:\n  {field}\n"
        );
        prerender(&["--var", "RESET=false", "--var", "SIZE=3", "-o", "json"], &release)
    };
    render("reset: $(ref:RESET)").fails(&["error[unknown-type]", "| boolean", "| string"]);
    for (field, expected) in [
        ("reset: $(ref:RESET | boolean)", json!({"reset": false})),
        ("reset: $(ref:RESET | string)", json!({"reset": "false"})),
        ("reset: \"$(ref:RESET)\"", json!({"reset": "false"})),
        ("args: [$(ref:RESET)]", json!({"args": ["false"]})),
        ("size: $(ref:SIZE)", json!({"size": "3"})),
    ] {
        assert_eq!(render(field).json()[0]["values"], expected);
    }
}

#[test]
fn a_list_in_a_list_is_flattened() {
    let typed = json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "inner"}}]});
    let outer = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "outer"}});
    let list = |items| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let inner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "inner"}});
    assert_eq!(
        prerender(&[], &list(json!([list(json!([typed])), outer])).to_string()).json(),
        [list(json!([inner, outer]))]
    );
}

#[test]
fn a_folder_has_no_repeated_key() {
    let folder = Folder::with(&[]);
    folder.run("--out-dir out", &config_map("c", "{k: first, k: last}")).ok();
    assert!(folder.read("out/configmap-c.yaml").ends_with("data:\n  k: last\n"));
}

#[test]
fn a_render_keeps_a_field_unless_something_shows_that_a_server_set_it() {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d, resourceVersion: '7'}, spec: {volumeName: restored}}";
    assert_eq!(prerender(&[], claim).ok(), claim.replace(", resourceVersion: '7'", ""));
    assert!(!prerender(&["strip"], claim).ok().contains("restored"));
    let owners = "managedFields: [{manager: kube-controller-manager, fieldsV1: {'f:spec': {'f:volumeName': {}}}}]";
    assert!(!prerender(&[], &claim.replace("resourceVersion: '7'", owners)).ok().contains("restored"));
}
