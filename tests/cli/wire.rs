use serde_json::json;

use crate::support::{Folder, Run, assert_contains, config, prerender, public_data};

const INPUT: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 2\n  template:\n    spec:\n      containers:
      - name: web\n        env: [{name: A, value: hunter2}]\n      - name: proxy
--- {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}\n";

fn wire(fields: &str) -> Run {
    let spec = format!("{{fixtures: [live.yaml], wire: [{{select: {{name: web}}, {fields}}}]}}");
    Folder::with(&[("r.yaml", &config(&spec)), ("live.yaml", "")])
        .prerender(&["-c", "r.yaml", "--var", "MODE=live"], INPUT)
}

#[test]
fn faults_are_named() {
    let cases = [
        ("env: {B: b}", "several containers"),
        ("container: wbe, env: {B: b}", "did you mean `web`?"),
        ("container: web, env: {A: other}", "the variable `A`"),
        ("container: web, env: {B: $(ref:secret/login#password)}", "secret value can't be wired"),
        ("container: web, configurations: [{secret: logni}]", "did you mean `login`?"),
        ("container: web, configurations: [{secret: login, omit: [pasword]}]", "no key `pasword`"),
        ("container: web, folders: [{path: /d, claim: gone}]", "PersistentVolumeClaim default/gone was not found"),
        ("container: web, folders: [{path: /d, size: big}]", "not a size"),
        ("container: web, env: {N: b}", "as a boolean"),
        ("autoscale: {min: 3, max: 2}", "`max` at least `min`"),
    ];
    for (fields, phrase) in cases {
        assert!(!wire(fields).fails(&[phrase]).contains("hunter2"));
    }
}

#[test]
fn replicas_that_share_a_single_node_folder_get_a_warning() {
    let run = wire("container: proxy, env: {MODE: $(ref:MODE), V: 1.10}, folders: [{path: /data, size: 1Gi}]");
    assert_contains(&run.stderr, &["warning", "several replicas share the ReadWriteOnce folder /data"]);
    assert_contains(
        &run.ok(),
        &["value: live", "value: \"1.10\"", "claimName: web-data", "kind: PersistentVolumeClaim"],
    );
}

#[test]
fn an_inventory_shows_no_secret_value() {
    for format in ["table", "json", "mermaid", "wire"] {
        let output = prerender(&["inventory", "-o", format], INPUT).ok();
        assert!(!output.is_empty() && !output.contains("hunter2"), "{output}");
    }
}

#[test]
fn the_inventory_of_two_real_applications_is_right() {
    let Some(folder) = public_data("live") else { return };
    let applications = |file: &str| {
        prerender(&["inventory", "-o", "json", folder.join(file).to_str().unwrap()], "").json()[0]["applications"]
            .as_array()
            .unwrap()
            .clone()
    };
    let (boutique, argocd) = (applications("boutique.client-applied.yaml"), applications("argocd.server-applied.yaml"));
    assert_eq!((boutique.len(), argocd.len()), (12, 8));
    let frontend = boutique.iter().find(|application| application["name"] == "frontend").unwrap();
    let ports: Vec<_> = frontend["ports"]
        .as_array()
        .unwrap()
        .iter()
        .map(|port| json!([port["service"], port["type"], port["published"], port["targetPort"]]))
        .collect();
    assert_eq!(
        ports,
        [json!(["frontend", "ClusterIP", 80, 8080]), json!(["frontend-external", "LoadBalancer", 80, 8080])]
    );
    assert_eq!([&frontend["managedBy"], &frontend["readiness"]], [&json!(null), &json!({"ready": 0, "total": 1})]);
    assert_eq!(frontend["containers"][0]["variables"][0], json!({"name": "PORT", "value": "8080"}));

    let redis = argocd.iter().find(|application| application["name"] == "argocd-redis-ha-haproxy").unwrap();
    let uses = json!({"kind": "Secret", "name": "argocd-redis", "keys": null, "uses": [{"key": "auth", "as": "variable", "at": "AUTH"}]});
    assert_eq!([&redis["containers"][0]["init"], &redis["containers"][2]["configurations"][0]], [&json!(true), &uses]);
    assert_eq!(argocd.iter().filter(|application| application["kind"] == "StatefulSet").count(), 2);
}

fn wire_web(rule: &str, more_input: &str, flags: &[&str]) -> Run {
    let web = "--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web}]}}}}\n";
    let spec = config(&format!("{{wire: [{{select: {{kind: Deployment}}, {rule}}}]}}"));
    Folder::with(&[("r.yaml", &spec), ("none.yaml", "")])
        .prerender(&[flags, &["-c", "r.yaml", "-o", "json"]].concat(), &[web, more_input].concat())
}

#[test]
fn numbers_and_access_modes_may_be_references() {
    let sizes = "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {max: '9', mode: ReadWriteMany, word: many}}\n";
    let rule = "autoscale: {min: $(ref:MIN), max: $(ref:cm/c#max | number), cpu: $(ref:CPU | default 70)},
      folders: [{path: /d, size: 1Gi, accessMode: $(ref:cm/c#mode)}]";
    for command in ["render", "wire"] {
        let objects = wire_web(rule, sizes, &[command, "--var", "MIN=2", "--strict"]).json();
        assert_eq!(objects[2]["spec"]["accessModes"], json!(["ReadWriteMany"]));
        let spec = &objects[3]["spec"];
        assert_eq!(
            [
                &spec["minReplicas"],
                &spec["maxReplicas"],
                &spec["metrics"][0]["resource"]["target"]["averageUtilization"]
            ],
            [2, 9, 70]
        );
    }
    wire_web("autoscale: {max: $(ref:cm/c#word)}", sizes, &[])
        .fails(&["expected a whole number", "/spec/wire/0/autoscale/max"]);
    wire_web("autoscale: {max: many}", sizes, &[]).fails(&["expected a whole number"]);
}

#[test]
fn local_config_is_not_attached() {
    let local = "--- {apiVersion: v1, kind: ConfigMap, data: {A: b},
      metadata: {name: settings, annotations: {config.kubernetes.io/local-config: 'true'}}}\n";
    for flags in [&[][..], &["--fixtures", "none.yaml"]] {
        wire_web("configurations: [{configMap: settings}]", local, flags).fails(&["is local config"]);
        let claim = local.replace("ConfigMap", "PersistentVolumeClaim");
        wire_web("folders: [{path: /d, claim: settings}]", &claim, flags).fails(&["is local config"]);
    }
}

#[test]
fn an_empty_value_clashes_with_one_from_elsewhere() {
    let folder = Folder::with(&[("render.yaml", &config("{wire: [{select: {name: p}, env: {A: ''}}]}"))]);
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, env: [{name: A, valueFrom: {fieldRef: {fieldPath: x}}}]}]}}";
    folder.prerender(&["-c", "render.yaml"], pod).fails(&["`A`", "clashes"]);
}
