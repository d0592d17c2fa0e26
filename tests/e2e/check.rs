use crate::support::cluster::Cluster;
use crate::support::{Folder, prerender};

const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: hunter2, other: one}\n";

fn workload(namespace: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, namespace: {namespace}}}\nspec:
  selector: {{matchLabels: {{app: web}}}}\n  template:\n    metadata: {{labels: {{app: web}}}}\n    spec:
      containers: [{{name: web, image: web}}]
      volumes: [{{name: v, secret: {{secretName: db, items: [{{key: password, path: p}}]}}}}]\n"
    )
}

#[test]
fn check_reads_a_server_and_replays() {
    let (cluster, folder, input) = (Cluster::shared(), Folder::with(&[]), workload("check"));
    let recording = folder.path("recording.yaml");
    cluster.prerender(&["check"], &input).fails(&["Secret check/db is not found"]);
    cluster.apply("check", &[], SECRET);
    cluster.prerender(&["check", "--record", &recording], &input).ok();
    let replay = |input: &str| prerender(&["check", "--fixtures", &recording], input);
    assert_eq!(replay(&input).stderr, "");
    replay(&input.replace("password", "pin")).fails(&["has no key `pin`"]);
}

#[test]
fn a_checksum_follows_its_key_and_replays() {
    let (cluster, folder, input) = (Cluster::shared(), Folder::with(&[]), workload("checksum"));
    let [public, private] = ["public.yaml", "private.yaml"].map(|name| folder.path(name));
    let render = |flags: &[&str]| cluster.prerender(&[&["checksum"], flags].concat(), &input).ok();
    cluster.apply("checksum", &[], SECRET);
    let first = render(&["--record", &public]);
    render(&["--record", &private, "--record-secrets"]);
    assert_eq!(prerender(&["checksum", "--fixtures", &private], &input).ok(), first);
    prerender(&["checksum", "--fixtures", &public], &input).fails(&["withholds"]);
    assert_ne!(prerender(&["checksum", "--fixtures", &public, "--fake-secrets"], &input).ok(), first);
    let uid = cluster.kubectl(&["get", "-n", "checksum", "secret/db", "-o", "jsonpath={.metadata.uid}"], "").ok();
    assert!(!folder.read("public.yaml").contains(&uid));

    cluster.apply("checksum", &[], &SECRET.replace("one", "two"));
    assert_eq!(render(&[]), first);
    cluster.apply("checksum", &[], &SECRET.replace("hunter2", "hunter3"));
    assert_ne!(render(&[]), first);
    cluster.kubectl(&["delete", "-n", "checksum", "secret/db"], "").ok();
    cluster.apply("checksum", &[], SECRET);
    assert_ne!(render(&[]), first, "the uid keys the digest");
}
