//! Stripped exports keep what their authors meant.

use std::path::Path;

use crate::support::cluster::Cluster;
use crate::support::{Folder, captures, command, prerender, repository, run};

/// What `tools/score-strip` says of `output`.
pub fn score(authored: &Path, live: &Path, output: &str) -> String {
    let folder = Folder::with(&[("output.yaml", output)]);
    run(
        command(repository().join("tools/score-strip"))
            .args([authored, live])
            .args([&folder.path("output.yaml"), "-v"]),
        "",
    )
    .ok()
}

/// Gives each capture a server that has none of its objects. The applications share no name, so they share servers.
pub fn for_each_capture(test: impl Fn(&Cluster, &Path, &Path)) {
    let (server_applied, client_applied): (Vec<_>, Vec<_>) =
        captures().into_iter().partition(|(_, live)| live.to_string_lossy().ends_with("server-applied.yaml"));
    for side in [client_applied, server_applied] {
        let cluster = Cluster::start();
        // The last one asks for fixed addresses and ports, which must not be allocated before.
        side.iter().rev().for_each(|(authored, live)| test(&cluster, authored, live));
    }
}

#[test]
fn strip_loses_no_meant_field_and_a_new_server_accepts_its_output() {
    for_each_capture(|cluster, authored, capture| {
        let output = prerender(&["strip", capture.to_str().unwrap()], "").ok();
        let score = score(authored, capture, &output);
        assert!(score.contains("lost 0 of"), "{}: {score}", capture.display());
        cluster.apply("app", &[], &output);
    });
}

#[test]
fn volumes_bind_to_the_same_claims_on_a_new_server() {
    let object = |kind: &str, name: &str, rest: &str| {
        format!(
            "---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{storageClassName: nas, accessModes: [ReadWriteOnce], {rest}}}\n"
        )
    };
    let bindings = |cluster: &Cluster| {
        cluster
            .kubectl(
                &["wait", "-n", "store", "--for=jsonpath={.status.phase}=Bound", "--timeout=90s", "--all", "pvc"],
                "",
            )
            .ok();
        cluster.kubectl(&["get", "-n", "store", "pvc", "-o", "jsonpath={.items[*].spec.volumeName}"], "").ok()
    };
    let old = Cluster::start();
    // A free choice would give the first claim the smallest volume.
    for (claim, size) in [("a", 4), ("b", 3), ("c", 2), ("d", 1)] {
        let volume = object(
            "PersistentVolume",
            &format!("disk-{size}"),
            &format!("capacity: {{storage: {size}Gi}}, nfs: {{server: nas, path: /{claim}}}"),
        );
        old.apply(
            "store",
            &[],
            &(volume + &object("PersistentVolumeClaim", claim, "resources: {requests: {storage: 1Gi}}")),
        );
        bindings(&old);
    }
    assert_eq!(bindings(&old), "disk-4 disk-3 disk-2 disk-1");
    let export = old.kubectl(&["get", "-n", "store", "pv,pvc", "-o", "yaml", "--show-managed-fields"], "").ok();
    drop(old);
    let new = Cluster::start();
    new.apply("store", &[], &prerender(&["strip", "--defaults"], &export).ok());
    assert_eq!(bindings(&new), "disk-4 disk-3 disk-2 disk-1");
}
