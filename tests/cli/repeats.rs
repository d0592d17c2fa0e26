//! A value that many references read is cached. Each field must still get the value that is right for it.

use serde_json::json;

use crate::support::{Folder, assert_contains};

const COUNT: usize = 400;

fn folder() -> Folder {
    let source = |namespace: &str, count: u8| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c, namespace: {namespace}}}, data: {{count: '{count}'}}}}\n"
        )
    };
    Folder::with(&[("live.yaml", &[source("a", 1), source("b", 2), source("default", 3)].concat())])
}

fn object(api_version: &str, kind: &str, name: &str, namespace: &str, rest: &str) -> String {
    let head =
        format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: {namespace}\n");
    head + &rest.replace("REF", "$(ref:configmap/c#count)") + "\n"
}

#[test]
fn one_string_gives_each_namespace_kind_and_field_its_own_value() {
    let objects = |n: usize| {
        let (name, namespace) = (format!("o{n}"), ["a", "b", "''"][n % 3]);
        let workload = "spec:\n  replicas: REF\n  serviceName: REF";
        [
            object("apps/v1", "StatefulSet", &name, namespace, workload),
            object("example.com/v1", "StatefulSet", &name, namespace, workload),
            object("v1", "ConfigMap", &name, namespace, "data:\n  a: REF"),
            object("v1", "Secret", &name, namespace, "data:\n  a: REF"),
        ]
    };
    let input: String = (0..COUNT).flat_map(objects).collect();
    let output = folder().prerender(&["--fixtures", "live.yaml", "-o", "json"], &input).json();
    assert_eq!(output.len(), COUNT * 4);
    for (n, four) in output.chunks(4).enumerate() {
        let (number, encoded) = [(1, "MQ=="), (2, "Mg=="), (3, "Mw==")][n % 3];
        let text = number.to_string();
        assert_eq!(
            json!([four[0]["spec"], four[1]["spec"]["replicas"], four[2]["data"]["a"], four[3]["data"]["a"]]),
            json!([{"replicas": number, "serviceName": text}, text, text, encoded]),
        );
    }
}

#[test]
fn each_repeat_is_explained_and_gets_its_own_message() {
    let secret = |n| object("v1", "Secret", &format!("o{n}"), "a", "data:\n  a: $(ref:configmap/c#count | encoded)");
    let (folder, input) = (folder(), (0..COUNT * 3).map(secret).collect::<String>());
    folder.prerender(&["--fixtures", "live.yaml", "--log-file", "log"], &input).fails(&["not base64"]);
    assert_eq!(folder.read("log").matches("this value is not base64").count(), COUNT * 3);
    assert_contains(
        &folder.prerender(&["explain", "--waive", "invalid-base64", "--fixtures", "live.yaml"], &input).ok(),
        &["o1199"],
    );
}
