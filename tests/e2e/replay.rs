//! Recordings, deferred secrets and least-privilege Roles, with a real server.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, definition};
use crate::support::{Folder, assert_contains, config, prerender};

const LIVE: &str = "
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {part: p}}, data: {host: db, port: '5432'}}
--- {apiVersion: v1, kind: ConfigMap, metadata: {name: d, labels: {part: p}}, data: {port: '1'}}
--- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: marker-password}}
--- {apiVersion: GROUP/v1, kind: Pool, metadata: {name: p}, status: {ip: 10.0.0.1, heartbeat: 1}}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
";
const APP: &str = "
--- {apiVersion: v1, kind: Secret, metadata: {name: out}, stringData: {url: '$(ref:cm/c#host):$(ref:PORT):$(ref:secret/s#pw)'}}
--- {apiVersion: v1, kind: Thing, metadata: {name: t}, ip: $(ref:SHORT/p#/status/ip), id: $(ref:ns/kube-system#/metadata/uid), d: $(ref:cm/gone#k | default 1)}
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
";

/// Live objects in a namespace of that name, and a folder with an application that reads them in every way.
fn scene(name: &str) -> (Cluster, Folder) {
    let (cluster, group) = (Cluster::shared(), format!("{name}.example.com"));
    let live = LIVE.replace("--- ", "---\n").replace("GROUP", &group);
    cluster.apply(name, &[], &(definition(&group, "Pool", name) + &live));
    let port = "{name: PORT, valueFrom: {configMapKeyRef: {matchLabels: {part: p}, key: port}}}";
    let spec =
        format!("{{namespace: {name}, resolve: {{env: [{port}]}}, preserve: {{paths: ['svc:/spec/clusterIP']}}}}");
    (cluster, Folder::with(&[("app/app.yaml", &APP.replace("SHORT", name)), ("app/render.yaml", &config(&spec))]))
}

#[test]
fn a_recording_replays_does_not_churn_and_can_be_verified() {
    let (cluster, folder) = scene("replay");
    let (app, file) = (folder.path("app"), folder.path("r.yaml"));
    let live = |flags: &[&str]| cluster.prerender(&[&[&app, "--record", &file], flags].concat(), "");
    let expected = live(&["--record-secrets"]).ok();
    assert_eq!(prerender(&[&app, "--fixtures", &file], "").ok(), expected);

    live(&[]).ok();
    let recorded = folder.read("r.yaml");
    assert!(
        !recorded.contains("marker-password")
            && !recorded.contains("bWFya2VyLXBhc3N3b3Jk")
            && !recorded.contains("resourceVersion")
    );
    let patch = |object: &str, change: Value| {
        cluster.kubectl(&["-n", "replay", "patch", object, "--type=merge", "-p", &change.to_string()], "").ok()
    };
    patch("pools.replay.example.com/p", json!({"status": {"heartbeat": 2}}));
    assert_eq!(live(&["--verify"]).ok(), expected);
    live(&[]).ok();
    assert_eq!(folder.read("r.yaml"), recorded);

    for (host, said) in [(json!("other"), "\"other\" now"), (Value::Null, "absent now")] {
        patch("configmap/c", json!({"data": {"host": host}}));
        let run = live(&["--verify"]);
        assert_eq!((run.code, &*run.stdout, &folder.read("r.yaml")), (3, "", &recorded), "{}", run.stderr);
        assert_contains(&run.stderr, &["ConfigMap replay/c differs at /data/host", said]);
    }
}

#[test]
fn a_deferring_run_asks_for_no_secret() {
    let (cluster, folder) = scene("deferring");
    let first = cluster.prerender(&[&folder.path("app"), "--defer-secrets"], "").ok();
    let is_secret = |request: &Value| {
        request["objectRef"]["namespace"] == "deferring" && request["objectRef"]["resource"] == "secrets"
    };
    assert!(!cluster.requests().iter().any(is_secret));
    assert_eq!(
        cluster.prerender(&["-n", "deferring"], &first).ok(),
        cluster.prerender(&[&folder.path("app")], "").ok()
    );
    assert!(cluster.requests().iter().any(is_secret));
}

#[test]
fn the_explained_roles_are_enough_and_every_rule_is_needed() {
    let (cluster, folder) = scene("least");
    let app = folder.path("app");
    let roles =
        prerender(&["resolve", "-o", "json"], &cluster.prerender(&["explain", &app, "-o", "rbac"], "").ok()).json();
    assert_eq!(roles.iter().map(|role| role["rules"].as_array().unwrap().len()).collect::<Vec<_>>(), [1, 5]);
    // Each trial has a user and Roles of its own, so that no earlier grant lingers in the server's cache.
    let render_without = |user: &str, left_out: Option<(usize, usize)>| {
        for (number, role) in roles.iter().enumerate() {
            let mut role = role.clone();
            role["metadata"]["name"] = json!(user);
            if let Some((_, rule)) = left_out.filter(|(wanted, _)| *wanted == number) {
                role["rules"].as_array_mut().unwrap().remove(rule);
            }
            let binding = json!({"apiVersion": role["apiVersion"], "kind": format!("{}Binding", role["kind"].as_str().unwrap()), "metadata": role["metadata"],
                "roleRef": {"kind": role["kind"], "name": user}, "subjects": [{"kind": "User", "name": user}]});
            cluster.kubectl(&["create", "-f", "-"], &format!("{role}{binding}")).ok();
        }
        cluster.prerender(&[&app, "--as", user], "")
    };
    assert_eq!(render_without("least-all", None).ok(), cluster.prerender(&[&app], "").ok());
    for (number, role) in roles.iter().enumerate() {
        for (index, rule) in role["rules"].as_array().unwrap().iter().enumerate() {
            let refused = format!(
                "forbidden to {} {}",
                rule["verbs"][0].as_str().unwrap(),
                rule["resources"][0].as_str().unwrap()
            );
            render_without(&format!("least-{number}-{index}"), Some((number, index))).fails(&[&refused]);
        }
    }
}

#[test]
fn a_rotated_password_shows_in_no_report_or_recording() {
    let web =
        "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, args: ['-p$(ref:secret/db#pw)'],
      env: [{name: URL, value: 'db://$(ref:secret/db#pw | urlencode)@db'}]}]}}}}\n";
    let secret = |password: &str| {
        format!("---\n{{apiVersion: v1, kind: Secret, metadata: {{name: db}}, stringData: {{pw: {password}}}}}\n")
    };
    for (namespace, flags) in [("rotated-client", &[][..]), ("rotated-server", &["--server-side"])] {
        let spec = format!("{{namespace: {namespace}, resolve: {{allowSecretsIn: [{{kind: Deployment}}]}}}}");
        let (cluster, folder) =
            (Cluster::shared(), Folder::with(&[("app/web.yaml", web), ("app/render.yaml", &config(&spec))]));
        let (app, file) = (folder.path("app"), folder.path("r.yaml"));
        cluster.apply(namespace, flags, &secret("a/MARKER@1"));
        cluster.apply(namespace, flags, &cluster.prerender(&[&app], "").ok());
        cluster.apply(namespace, flags, &secret("a/MARKER@2"));
        for input in [web.to_owned(), web.replace("URL", "RENAMED").replace("args: ['-p$(ref:secret/db#pw)'],", "")] {
            folder.write("app/web.yaml", input);
            folder.write("r.yaml", "");
            let run = cluster.prerender(&["diff", &app, "--record", &file], "");
            let shown = run.stdout + &run.stderr + &folder.read("r.yaml");
            assert!(run.code == 3 && !shown.contains("MARKER"), "{shown}");
            assert_contains(&shown, &["*** (before)", "dnsPolicy: ClusterFirst"]);
        }
    }
}
