//! An object that two managers wrote on a real server.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::prerender;

fn deployment(spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "owners"}, "spec": spec})
}

#[test]
fn each_managers_fields_are_told_apart() {
    let cluster = Cluster::shared();
    let web = json!({"name": "web", "image": "web:1", "env": [{"name": "A", "value": "1"}], "ports": [{"containerPort": 53, "protocol": "UDP"}]});
    let labels = json!({"app": "web"});
    let team = deployment(
        json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [web]}}}),
    );
    let added = json!([{"name": "web", "env": [{"name": "B", "value": "2"}]}, {"name": "proxy", "image": "proxy:1"}]);
    let mesh = deployment(json!({"replicas": 0, "template": {"spec": {"containers": added}}}));
    cluster.apply("owners", &["--server-side", "--field-manager=team"], &team.to_string());
    cluster.apply("owners", &["--server-side", "--field-manager=mesh"], &mesh.to_string());
    let live = cluster.kubectl(&["get", "-n", "owners", "deploy/web", "--show-managed-fields", "-o", "json"], "").ok();

    assert_eq!(prerender(&["strip", "--owned-by", "team"], &live).json()[0], team);
    assert_eq!(prerender(&["strip", "--owned-by", "mesh"], &live).json()[0], mesh);
    let rest = prerender(&["strip", "--not-owned-by", "mesh"], &live).ok();
    assert!(
        rest.contains("web:1")
            && rest.contains("\"A\"")
            && !["proxy", "\"B\"", "\"replicas\""].iter().any(|owned| rest.contains(owned)),
        "{rest}"
    );

    let preserved = &cluster.prerender(&["preserve", "--manager", "mesh"], &team.to_string()).json()[0]["spec"];
    let containers = &preserved["template"]["spec"]["containers"];
    assert_eq!(
        [&preserved["replicas"], &containers[0]["env"][1]["name"], &containers[1]["image"]],
        [&json!(0), &json!("B"), &json!("proxy:1")]
    );
}
