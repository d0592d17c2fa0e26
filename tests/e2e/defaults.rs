//! `strip --defaults` removes all that a real server adds, and nothing that it wouldn't add again.

use crate::strip::{for_each_capture, score};
use crate::support::cluster::Cluster;
use crate::support::{Folder, prerender, read, repository};

/// The live objects that `manifests` name.
fn capture(cluster: &Cluster, namespace: &str, flags: &[&str], manifests: &str) -> String {
    cluster.kubectl(&[&["get", "-n", namespace, "-o", "yaml", "-f", "-"], flags].concat(), manifests).ok()
}

#[test]
fn minimal_objects_come_back_as_they_were_written() {
    let (cluster, authored) = (Cluster::start(), repository().join("fixtures/live/minimal.yaml"));
    let manifests = read(&authored);
    for (apply, get) in [(&["--server-side"][..], &["--show-managed-fields"][..]), (&[], &[])] {
        cluster.apply("app", apply, &manifests);
        let folder = Folder::with(&[("live.yaml", &capture(&cluster, "app", get, &manifests))]);
        let output = folder.prerender(&["strip", "--defaults", "live.yaml"], "").ok();
        let score = score(&authored, &folder.root().join("live.yaml"), &output);
        assert!(score.contains("lost 0 of") && score.contains("left 0 of"), "{apply:?}: {score}");
    }

    let gadget = cluster.kubectl(&["get", "-n", "app", "gadget/minimal", "-o", "yaml"], "").ok();
    assert!(gadget.contains("size: small"), "{gadget}");
    let output = cluster.prerender(&["strip", "--defaults"], &gadget).ok();
    assert!(!output.contains("size: small"), "the live definition is not used: {output}");
}

#[test]
fn captures_are_left_without_noise_and_mean_the_same_on_a_new_server() {
    for_each_capture(|cluster, authored, live| {
        let name = live.to_str().unwrap();
        let output = prerender(&["strip", "--defaults", name], "").ok();
        let first = score(authored, live, &output);
        assert!(first.contains("left 0 of"), "{name}: {first}");
        assert!(first.contains("lost 0 of") || name.ends_with("server-applied.yaml"), "{name}: {first}");

        cluster.apply("app", &[], &output);
        let again = score(authored, live, &capture(cluster, "app", &[], &output));
        assert!(again.contains("lost 0 of"), "{name}: {again}");
    });
}
