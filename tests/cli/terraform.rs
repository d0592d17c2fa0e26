//! The values that `terraform` writes, which validation can't see.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config};

const MAPPINGS: &str = r#"
apiVersion: core.cnrm.cloud.google.com/v1alpha1
kind: ServiceMapping
metadata: {name: test.cnrm.cloud.google.com}
spec:
  resources:
    - name: google_net
      kind: Net
      metadataMapping: {name: name, labels: labels}
      resourceID: {targetField: name}
      containers: [{type: project, tfField: project}]
      directives: [force_destroy]
    - {name: google_disk, kind: Disk, locationality: zonal}
    - {name: google_region_disk, kind: Disk, locationality: regional}
    - name: google_folder
      kind: Folder
      serverGeneratedIDField: name
      resourceID: {targetField: name, valueTemplate: "folders/{{value}}"}
      containers: [{type: folder, tfField: parent_folder_id}]
      hierarchicalReferences: [{type: folder, key: folderRef}]
      resourceReferences:
        - {key: folderRef, tfField: parent_folder_id, gvk: &folder {group: test.cnrm.cloud.google.com, version: v1, kind: Folder}}
    - name: google_level
      kind: Level
      metadataMapping: {name: name, nameValueTemplate: "{{parent}}/levels/{{value}}"}
    - {name: google_sql, kind: SQLInstance}
    - {name: google_vm, kind: ComputeInstance}
    - {name: google_backend, kind: ComputeBackendService}
    - {name: google_pool, kind: ContainerNodePool}
    - name: google_alloy
      kind: AlloyDBCluster
      resourceReferences:
        - {key: networkRef, tfField: network}
        - {key: networkRef, tfField: network_config.network}
    - name: google_app
      kind: App
      resourceReferences:
        - {key: linkRef, tfField: link, targetField: self_link, gvk: &net {group: test.cnrm.cloud.google.com, version: v1, kind: Net}}
        - {key: bareRef, tfField: bare, gvk: *net}
        - {key: pathRef, tfField: path, gvk: *net, valueTemplate: "projects/{{project}}/nets/{{value}}"}
        - {key: folderRef, tfField: folder, gvk: *folder}
        - {key: levelRef, tfField: level, gvk: {group: test.cnrm.cloud.google.com, version: v1, kind: Level}}
        - {tfField: rule.nets, targetField: self_link, gvk: *net}
        - tfField: members
          types:
            - {key: netRef, gvk: *net, valueTemplate: "net:{{value}}"}
            - {key: user, jsonSchemaType: string, valueTemplate: "user:{{value}}"}
"#;

const SECRET: &str = "---\n{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: default, resourceVersion: '41'}, data: {password: aHVudGVyMiR7eH0=}}\n";
const FROM_SECRET: &str = "{password: {valueFrom: {secretKeyRef: {name: db, key: password}}}}";

fn schema() -> String {
    let of = |shape: Value| json!({"type": shape, "optional": true});
    let (text, output, texts) =
        (of(json!("string")), json!({"type": "string", "computed": true}), of(json!(["list", "string"])));
    let map = of(json!(["map", "string"]));
    let resource = |attributes: Value| json!({"block": {"attributes": attributes}});
    let mut app = resource(json!({
        "link": text, "bare": text, "path": text, "folder": text, "level": text, "note": text, "members": texts, "env": map,
        "size": of(json!("number")), "state": output, "password": {"type": "string", "optional": true, "sensitive": true},
    }));
    app["block"]["block_types"] = json!({"rule": {"nesting_mode": "list", "block": {"attributes": {"nets": texts}}}});
    json!({"provider_schemas": {"example.com/hashicorp/google": {"resource_schemas": {
        "google_net": resource(json!({"name": text, "project": text, "labels": map, "self_link": output, "force_destroy": of(json!("bool"))})),
        "google_disk": resource(json!({"zone": text})),
        "google_region_disk": resource(json!({"region": text})),
        "google_folder": resource(json!({"name": output, "parent": text})),
        "google_level": resource(json!({"name": text, "parent": text})),
        "google_sql": resource(json!({"database_version": text, "settings": of(json!(["object", {"ip_configuration": ["object", {"ssl_mode": "string"}]}]))})),
        "google_vm": resource(json!({"metadata": map})),
        "google_backend": resource(json!({"iap": of(json!(["object", {"enabled": "bool"}]))})),
        "google_pool": resource(json!({"node_config": of(json!(["object", {"workload_metadata_config": ["object", {"mode": "string"}]}]))})),
        "google_alloy": resource(json!({"network_config": of(json!(["object", {"network": "string"}]))})),
        "google_app": app,
    }}}})
    .to_string()
}

fn object(kind: &str, metadata: &str, spec: &str) -> String {
    format!("---\napiVersion: test.cnrm.cloud.google.com/v1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {spec}\n")
}

fn app(spec: &str) -> String {
    object("App", "name: app", spec)
}

fn live_net(ready: &str) -> String {
    let metadata = "name: main, namespace: default, annotations: {cnrm.cloud.google.com/project-id: host}";
    object("Net", metadata, "{resourceID: real}")
        + &format!("status: {{selfLink: 'https://net', conditions: [{{type: Ready, status: '{ready}'}}]}}\n")
}

fn convert(input: &str, live: &str, flags: &[&str]) -> Run {
    let folder = Folder::with(&[("mappings/test.yaml", MAPPINGS), ("schema.json", &schema()), ("live.yaml", live)]);
    folder.write("render.yaml", config("{resolve: {allowSecretsIn: [{kind: App}, {kind: Net}]}}"));
    let flags = &[flags, if input.contains("$(ref:") { &["--config", "render.yaml"] } else { &[] }].concat();
    let fixtures: &[&str] = if live.is_empty() { &[] } else { &["--fixtures", "live.yaml"] };
    folder.prerender(
        &[&["terraform", "--mappings", "mappings", "--provider-schema", "schema.json"], fixtures, flags].concat(),
        input,
    )
}

fn resources(run: Run) -> Value {
    run.json()[0]["resource"].clone()
}

fn app_body(run: Run) -> Value {
    resources(run)["google_app"]["app"].clone()
}

#[test]
fn references_into_the_input_are_expressions() {
    let input = app(
        "{linkRef: &main {name: main-net}, bareRef: *main, pathRef: *main, folderRef: {name: f}, levelRef: {name: high}, \
                     rule: [{nets: [*main, {external: other}]}], members: [{netRef: *main}, {user: ann}]}",
    ) + &object("Net", "name: main-net", "{}")
        + &object("Folder", "name: f", "{folderRef: {external: '7'}}")
        + &object("Level", "name: high", "{parent: policies/1}");
    let resources = resources(convert(&input, "", &[]));
    let expected = json!({
        "link": "${google_net.main_net.self_link}",
        "bare": "${google_net.main_net.name}",
        "path": "projects/${google_net.main_net.project}/nets/${google_net.main_net.name}",
        "folder": "${basename(google_folder.f.name)}",
        "level": "high",
        "depends_on": ["google_level.high"],
        "rule": [{"nets": ["${google_net.main_net.self_link}", "other"]}],
        "members": ["net:${google_net.main_net.name}", "user:ann"],
    });
    assert_eq!(resources["google_app"]["app"], expected);
    assert_eq!(resources["google_level"]["high"]["name"], "policies/1/levels/high");
    assert_eq!(resources["google_folder"]["f"], json!({"parent": "folders/7"}));
}

#[test]
fn external_is_never_templated() {
    let run = convert(&app("{pathRef: {external: as/is}, members: [{netRef: {external: plain}}]}"), "", &[]);
    assert_eq!(app_body(run), json!({"path": "as/is", "members": ["plain"]}));
}

#[test]
fn references_to_live_objects_are_literals() {
    let folder = object("Folder", "name: f, namespace: default", "{}")
        + "status: {name: folders/9, conditions: [{type: Ready, status: 'True'}]}\n";
    let input = app("{linkRef: &main {name: main}, bareRef: *main, pathRef: *main, folderRef: {name: f}}");
    let expected = json!({"link": "https://net", "bare": "real", "path": "projects/host/nets/real", "folder": "9"});
    assert_eq!(app_body(convert(&input, &(live_net("True") + &folder), &[])), expected);
}

#[test]
fn a_target_must_exist_and_be_ready() {
    let input = app("{linkRef: {name: main}}");
    convert(&input, &live_net("False"), &[]).fails(&["main is not ready", "linkRef"]);
    convert(&input, "", &[]).fails(&["dangling reference: Net default/main"]);
    convert(&app("{linkRef: {name: main, namespace: far}}"), &live_net("True"), &[])
        .fails(&["dangling reference: Net far/main"]);
    convert(&app("{linkRef: {name: main, external: x}}"), "", &[]).fails(&["not both"]);
}

#[test]
fn metadata_gives_the_name_labels_and_directives() {
    let metadata = "name: 1st.net, labels: {team: a, app.kubernetes.io/name: b}, annotations: {cnrm.cloud.google.com/force-destroy: 'true'}";
    let expected = json!({"name": "real", "project": "default", "force_destroy": true, "labels": {"team": "a", "managed-by-cnrm": "true"}});
    assert_eq!(
        resources(convert(&object("Net", metadata, "{resourceID: real}"), "", &[]))["google_net"]["_1st_net"],
        expected
    );
    let empty = object("Net", "name: a, annotations: {cnrm.cloud.google.com/force-destroy: ''}", "{}");
    convert(&empty, "", &[]).fails(&["force-destroy must not be empty"]);
}

#[test]
fn the_location_chooses_the_type() {
    let disk = |location: &str| convert(&object("Disk", "name: d", &format!("{{location: {location}}}")), "", &[]);
    assert_eq!(resources(disk("us-east1")), json!({"google_region_disk": {"d": {"region": "us-east1"}}}));
    assert_eq!(resources(disk("us-east1-b")), json!({"google_disk": {"d": {"zone": "us-east1-b"}}}));
    disk("global").fails(&["spec.location fits none of"]);
}

#[test]
fn a_container_comes_from_the_object_then_its_namespace() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {cnrm.cloud.google.com/folder-id: '2'}}}";
    let parent = |metadata| {
        resources(convert(&object("Folder", metadata, "{}"), namespace, &[]))["google_folder"]["f"]["parent"].clone()
    };
    assert_eq!(parent("name: f, annotations: {cnrm.cloud.google.com/folder-id: '1'}"), "folders/1");
    assert_eq!(parent("name: f"), "folders/2");
    convert(&object("Folder", "name: f", "{}"), "", &[]).fails(&["nothing says which folder", "folder-id"]);
}

#[test]
fn sensitive_values_become_variables() {
    for (spec, field) in [
        (FROM_SECRET, "password"),
        ("{password: {value: hunter2}}", "password"),
        ("{password: hunter2}", "password"),
        ("{note: {value: hunter2}}", "note"),
        ("{note: 'x $(ref:secret/db#password)'}", "note"),
    ] {
        let run = convert(&app(spec), SECRET, &[]);
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
        let (module, name) = (run.json().remove(0), format!("app_app_{field}"));
        assert_eq!(module["resource"]["google_app"]["app"], json!({field: format!("${{var.{name}}}")}));
        assert_eq!(module["variable"][&name]["sensitive"], true);
    }
}

#[test]
fn messages_quote_no_value() {
    let stderr = convert(
        &app("{password: {value: hunter2, valueFrom: {secretKeyRef: {name: a, key: b}}}, gone: hunter2}"),
        "",
        &[],
    )
    .fails(&["needs either"]);
    assert!(!stderr.contains("hunter2"), "{stderr}");
    convert(&object("Net", "name: a", "{resourceID: '$(ref:secret/db#password)'}"), SECRET, &[])
        .fails(&["can't come from a secret"]);
}

#[test]
fn inlined_secrets_are_reported_with_their_versions() {
    let run = convert(&app(FROM_SECRET), SECRET, &["--inline-secrets"]);
    assert_contains(&run.stderr, &["db at version 41"]);
    assert_eq!(app_body(run), json!({"password": "hunter2$${x}"}));
    convert(&app(FROM_SECRET), "", &["--inline-secrets"]).fails(&["Secret default/db"]);
}

#[test]
fn a_recording_replays_but_a_withheld_value_is_an_error() {
    let folder = Folder::with(&[]);
    let (path, input) = (folder.path("recording.yaml"), app("{pathRef: {name: main}, linkRef: {name: main}}"));
    let recorded = convert(&input, &live_net("True"), &["--record", &path]).ok();
    assert_eq!(convert(&input, &folder.read("recording.yaml"), &[]).ok(), recorded);

    convert(&app(FROM_SECRET), SECRET, &["--inline-secrets", "--record", &path]).ok();
    convert(&app(FROM_SECRET), &folder.read("recording.yaml"), &["--inline-secrets"]).fails(&["withholds"]);
}

#[test]
fn overlay_adds_what_no_one_manages() {
    let (input, live) = (app("{note: new}"), object("App", "name: app, namespace: default", "{note: old, size: 3}"));
    assert_eq!(app_body(convert(&input, &live, &[])), json!({"note": "new"}));
    assert_eq!(app_body(convert(&input, &live, &["--overlay"])), json!({"note": "new", "size": 3}));
}

#[test]
fn text_stays_text() {
    let run = convert(
        &app("{note: '${a} %{b}', env: {'${Key}': 1.10}, bareRef: {external: '${c}'}, members: [{user: '${d}'}]}"),
        "",
        &[],
    );
    let expected =
        json!({"note": "$${a} %%{b}", "env": {"$${Key}": "1.10"}, "bare": "$${c}", "members": ["user:$${d}"]});
    assert_eq!(app_body(run), expected);
}

#[test]
fn an_incomplete_module_is_an_error_that_can_be_waived() {
    let input = app("{rule: [{oldField: 1}], members: [{group: g}]}") + &object("Other", "name: o", "{}");
    let causes = ["no such field `rule.old_field`", "none of netRef, user", "no mapping for Other"];
    convert(&input, "", &[]).fails(&[&causes[..], &["--waive dropped-from-module"]].concat());
    let waiver = ["--waive", "dropped-from-module"];
    assert_eq!(app_body(convert(&input, "", &waiver)), json!({"rule": [{}], "members": []}));
    convert(&object("Other", "name: o", "{}"), "", &waiver).fails(&["no object became"]);
}

#[test]
fn outputs_and_objects_that_are_no_cloud_resources_are_left_out_with_a_note() {
    let others = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---\n{apiVersion: core.cnrm.cloud.google.com/v1beta1, kind: ConfigConnectorContext, metadata: {name: c}}";
    let run = convert(&(app("{state: up}") + others), "", &["--strict"]);
    assert_contains(&run.stderr, &["`state` of google_app is output only", "Namespace is no cloud resource"]);
    assert_eq!(app_body(run), json!({}));
}

#[test]
fn a_value_of_the_wrong_type_is_an_error() {
    convert(&app("{size: many}"), "", &[]).fails(&["needs a number"]);
}

#[test]
fn addresses_never_collide() {
    let net = |metadata| object("Net", metadata, "{}");
    let input = net("name: main, namespace: a")
        + &net("name: main, namespace: b")
        + &app("{bareRef: {name: main, namespace: b}}");
    let resources = resources(convert(&input, "", &[]));
    assert_eq!(resources["google_net"]["a_main"]["project"], "a");
    assert_eq!(resources["google_app"]["app"]["bare"], "${google_net.b_main.name}");
    convert(&(net("name: a-b") + &net("name: a.b")), "", &[]).fails(&["would both be google_net.default_a_b"]);
}

#[test]
fn fields_that_the_provider_has_changed_keep_their_meaning() {
    let body =
        |kind, spec: &str, name: &str| resources(convert(&object(kind, "name: a", spec), "", &[]))[name]["a"].clone();
    assert_eq!(
        body("AlloyDBCluster", "{networkRef: {external: main}}", "google_alloy"),
        json!({"network_config": {"network": "main"}})
    );
    assert_eq!(body("ComputeBackendService", "{iap: {}}", "google_backend"), json!({"iap": {"enabled": true}}));
    assert_eq!(body("ComputeBackendService", "{}", "google_backend"), json!({}));
    assert_eq!(
        body("ContainerNodePool", "{nodeConfig: {workloadMetadataConfig: {nodeMetadata: EXPOSE}}}", "google_pool"),
        json!({"node_config": {"workload_metadata_config": {"mode": "GCE_METADATA"}}})
    );
}

#[test]
fn kind_rules_default_move_and_reshape() {
    let body =
        |kind, spec: &str, name: &str| resources(convert(&object(kind, "name: a", spec), "", &[]))[name]["a"].clone();
    let sql = |version: &str| {
        body("SQLInstance", &format!("{{{version}settings: {{ipConfiguration: {{requireSsl: true}}}}}}"), "google_sql")
    };
    let expected =
        |version, mode| json!({"database_version": version, "settings": {"ip_configuration": {"ssl_mode": mode}}});
    assert_eq!(sql(""), expected("MYSQL_5_6", "TRUSTED_CLIENT_CERTIFICATE_REQUIRED"));
    assert_eq!(sql("databaseVersion: SQLSERVER_2019_WEB, "), expected("SQLSERVER_2019_WEB", "ENCRYPTED_ONLY"));
    assert_eq!(
        body("ComputeInstance", "{metadata: [{key: a, value: b}]}", "google_vm"),
        json!({"metadata": {"a": "b"}})
    );
    let twice = object("ComputeInstance", "name: a", "{metadata: [{key: a, value: b}, {key: a, value: c}]}");
    convert(&twice, "", &[]).fails(&["same key twice"]);
}
