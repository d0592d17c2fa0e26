use serde_json::{Value, json};

use crate::support::{Folder, config, prerender, read};

/// Every name that a case could define.
fn candidate_names(case: &Value) -> Vec<String> {
    let entries = case["spec"]["env"].as_array().into_iter().flatten().filter_map(|entry| entry["name"].as_str());
    let data = case["objects"].as_array().unwrap().iter().filter_map(|object| object["data"].as_object());
    entries.map(str::to_owned).chain(data.flat_map(|data| data.keys().cloned())).collect()
}

#[test]
fn env_and_env_from_give_razees_results() {
    let cases: Vec<Value> =
        read("fixtures/cases/razee.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 124);
    for case in cases {
        let mut resolve = case["spec"].clone();
        resolve["allowSecretsIn"] = json!([{"kind": "Probe"}]);
        let config = json!({"apiVersion": "prerender.krm/v1", "kind": "Render", "spec": {"namespace": case["namespace"], "resolve": resolve}});
        let fixtures = json!({"apiVersion": "v1", "kind": "List", "items": case["objects"]});
        let probes =
            candidate_names(&case).into_iter().map(|name| (name.clone(), json!(format!("$(ref:{name} | optional)"))));
        let input = json!({"apiVersion": "test/v1", "kind": "Probe", "metadata": {"name": "p"}, "values": Value::Object(probes.collect())});
        let folder = Folder::with(&[("config.json", &config.to_string()), ("live.json", &fixtures.to_string())]);
        let run = folder.prerender(&["resolve", "-c", "config.json", "--fixtures", "live.json"], &input.to_string());
        let name = &case["name"];
        match case["expect"].get("values") {
            Some(values) => {
                assert_eq!(run.code, 0, "{name}: {}", run.stderr);
                assert_eq!(&run.json()[0]["values"], values, "{name}");
            }
            None => assert_eq!((run.code, &*run.stdout), (1, ""), "{name}"),
        }
    }
}

#[test]
fn a_misplaced_option_is_an_error_that_says_where_it_belongs() {
    for (definitions, place) in [
        ("envFrom: [{configMapRef: {name: c}, optional: true, overrideStrategy: merge}]", "on an `env` entry"),
        ("env: [{name: A, value: '1', type: number}]", "beside `key`"),
        ("env: [{name: A, valueFrom: {secretKeyRef: {name: c, key: k, optional: true}}}]", "beside `valueFrom`"),
        ("env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: k, default: d}}}]", "beside `valueFrom`"),
    ] {
        let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: v}}";
        let folder = Folder::with(&[("r.yaml", &config(&format!("{{resolve: {{{definitions}}}}}")))]);
        let stderr = folder.prerender(&["-c", "r.yaml"], object).fails(&["has no effect here", place, "r.yaml:4"]);
        assert!(!stderr.contains("unknown field"), "{stderr}");

        let template = format!(
            "apiVersion: deploy.razee.io/v1alpha2\nkind: MustacheTemplate\nspec:\n  {definitions}\n  templates: [{object}]"
        );
        prerender(&["migrate", "--from", "razee"], &template).fails(&["has no effect here", place, "<stdin>:4"]);
    }
}

#[test]
fn an_unknown_override_strategy_is_an_error_that_names_it() {
    let env = "[{name: A, value: {a: 1}}, {name: A, value: {b: 2}, overrideStrategy: Merge}]";
    Folder::with(&[("r.yaml", &config(&format!("{{resolve: {{env: {env}}}}}")))])
        .run("-c r.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
        .fails(&["error[invalid-config]", "unknown value `Merge`", "did you mean `merge`?"]);
}
