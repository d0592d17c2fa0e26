//! Reading a real API server.

use std::net::TcpListener;

use serde_json::json;

use crate::support::cluster::{Cluster, definition};
use crate::support::{BINARY, Folder, command, config, prerender, repository, run};

fn thing(reference: &str) -> String {
    json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "t"}, "v": format!("$(ref:{reference})")})
        .to_string()
}

#[test]
fn a_thousand_references_to_a_hundred_objects_take_a_hundred_requests() {
    let (cluster, folder) = (Cluster::start(), Folder::with(&[]));
    run(command(repository().join("tools/make-workloads")).arg(folder.root()), "").ok();
    let (app, expected) = (folder.path("cluster/app.yaml"), folder.read("cluster/expected.yaml"));
    cluster.apply("bench", &[], &folder.read("cluster/settings.yaml"));
    assert_eq!(cluster.prerender(&[&app], "").ok(), expected);
    assert_eq!(prerender(&["--fixtures", &folder.path("cluster/settings.yaml"), &app], "").ok(), expected);
    let requests = cluster.requests();
    assert_eq!(requests.len(), 100);
    assert!(requests.iter().all(|request| request["verb"] == "get"));
}

#[test]
fn a_custom_resources_status_is_read_by_any_of_its_names() {
    let cluster = Cluster::shared();
    let widget = "---\n{apiVersion: reading.example.com/v1, kind: Widget, metadata: {name: w}, status: {port: 5432}}\n";
    cluster.apply("custom", &[], &(definition("reading.example.com", "Widget", "wdg") + widget));
    for kind in ["Widget", "widgets", "wdg", "widget.reading.example.com", "widget.v1.reading.example.com"] {
        assert_eq!(
            cluster.prerender(&["-n", "custom"], &thing(&format!("{kind}/w#/status/port"))).json()[0]["v"],
            5432,
            "{kind}"
        );
    }
    assert_eq!(cluster.prerender(&[], &thing("namespace/custom#/status/phase")).json()[0]["v"], "Active");
}

#[test]
fn what_is_absent_takes_the_default() {
    for address in
        ["configmap/gone", "configmap/no-such-namespace/gone", "gadget/gone", "gadget.absent.example.com/gone"]
    {
        assert_eq!(
            Cluster::shared().prerender(&[], &thing(&format!("{address}#k | default 7"))).json()[0]["v"],
            7,
            "{address}"
        );
    }
}

#[test]
fn what_is_forbidden_does_not() {
    let run = Cluster::shared().prerender(&["--context", "nobody"], &thing("configmap/closed/c#k | default 7"));
    run.fails(&["forbidden to get configmaps `c` in namespace `closed`", "403"]);
}

#[test]
fn users_and_groups_are_impersonated() {
    let cluster = Cluster::shared();
    cluster.apply("acting", &[], "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: seen}}");
    cluster.kubectl(&["-n", "acting", "create", "role", "read", "--verb=get", "--resource=configmaps"], "").ok();
    cluster
        .kubectl(
            &["-n", "acting", "create", "rolebinding", "read", "--role=read", "--user=reader", "--group=readers"],
            "",
        )
        .ok();
    let input = thing("configmap/acting/c#k");
    cluster.prerender(&["--as", "other"], &input).fails(&["forbidden", "\"other\""]);
    assert_eq!(cluster.prerender(&["--as", "reader"], &input).json()[0]["v"], "seen");
    assert_eq!(cluster.prerender(&["--as", "other", "--as-group", "readers"], &input).json()[0]["v"], "seen");
}

#[test]
fn a_long_list_is_read_in_pages() {
    let cluster = Cluster::shared();
    let objects: String = (100..400)
        .map(|n| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c{n}, labels: {{part: p}}}}, data: {{k: '[{n}]'}}}}\n"))
        .collect();
    cluster.apply("paged", &["--server-side"], &objects);
    let entry = "{name: all, overrideStrategy: merge, valueFrom: {configMapKeyRef: {matchLabels: {part: p}, key: k, type: json}}}";
    let folder = Folder::with(&[("r.yaml", &config(&format!("{{namespace: paged, resolve: {{env: [{entry}]}}}}")))]);
    assert_eq!(
        cluster.prerender(&["-c", &folder.path("r.yaml")], &thing("all")).json()[0]["v"],
        json!((100..400).collect::<Vec<_>>())
    );
    assert_eq!(cluster.requests().iter().filter(|request| request["objectRef"]["namespace"] == "paged").count(), 2);
}

#[test]
fn without_a_cluster_flag_no_connection_is_made() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let kubeconfig = format!(
        "current-context: c\nclusters: [{{name: c, cluster: {{server: 'http://{address}'}}}}]\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n"
    );
    let folder = Folder::with(&[("kubeconfig", &kubeconfig)]);
    let attempt = |flags: &[&str]| {
        run(command(BINARY).env("KUBECONFIG", folder.path("kubeconfig")).args(flags), thing("configmap/c#k"))
    };
    attempt(&[]).fails(&["neither was given"]);
    attempt(&["--cluster", "--allow", "other"]).fails(&["--allow"]);
    assert!(listener.accept().is_err());
    attempt(&["--cluster", "--timeout", "300ms"]).fails(&["timed out"]);
    assert!(listener.accept().is_ok());
}
