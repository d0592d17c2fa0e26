//! The library's public interface, with a real server.

use std::sync::Barrier;

use krm_prerender::{LiveState, Render};

use crate::support::assert_contains;
use crate::support::cluster::Cluster;

const NAMESPACE: &str = "library";

#[test]
fn two_renders_on_two_threads_read_each_object_once() {
    let cluster = Cluster::shared();
    let map = |name: &str| {
        format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{k: from-{name}}}}}\n")
    };
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {k: from-login}}\n";
    cluster.apply(NAMESPACE, &[], &(["shared", "left", "right"].map(map).concat() + secret));

    let live = LiveState::cluster(cluster.kubeconfig(), Some("admin"));
    let render = |own: &str| {
        let data = format!(
            "{{v: '$(ref:cm/shared#k) $(ref:cm/{own}#k) $(ref:secret/login#k) $(ref:cm/absent#k | default 0)'}}"
        );
        let app = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: out}}, stringData: {data}}}");
        Render::new().text(own, &app).namespace(NAMESPACE).live(&live).record()
    };
    let start = Barrier::new(2);
    let [left, right] = std::thread::scope(|scope| {
        let threads = ["left", "right"].map(|own| {
            let (render, start) = (render(own), &start);
            scope.spawn(move || {
                start.wait();
                render.run().unwrap()
            })
        });
        threads.map(|thread| thread.join().unwrap())
    });
    for (rendered, own, other) in [(left, "left", "right"), (right, "right", "left")] {
        assert_contains(rendered.manifests(), &[&format!("from-shared from-{own} from-login 0")]);
        let recording = rendered.recording().unwrap();
        assert!(recording.contains(own) && !recording.contains(other), "each render has its own log:\n{recording}");
    }
    // The Secret is in the cache, and this render's policy still keeps it out.
    let refused = render("left").allow("library/configmap").run().unwrap_err();
    assert_contains(&refused.to_string(), &["--allow doesn't cover library/secret/login"]);

    let requests = cluster.requests();
    let ours = requests.iter().map(|request| &request["objectRef"]).filter(|object| object["namespace"] == NAMESPACE);
    let mut names: Vec<&str> = ours.map(|object| object["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["absent", "left", "login", "right", "shared"]);
}
