//! `--record` and `--log-file` lose nothing, and leave nothing behind.

use serde_json::json;

use crate::support::{BINARY, Folder, assert_contains, command, config, json_values, run};

const APP: &str = "{apiVersion: v1, kind: Thing, metadata: {name: t}, v: $(ref:configmap/c#a)}\n";
const LIVE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: one}}\n";

fn scene() -> Folder {
    Folder::with(&[
        ("app/app.yaml", APP),
        ("live/c.yaml", LIVE),
        ("other.yaml", LIVE),
        ("render.yaml", &config("{fixtures: [live]}")),
    ])
}

#[test]
fn neither_replaces_an_input_a_config_or_a_fixture() {
    let folder = scene();
    std::fs::hard_link(folder.path("app/app.yaml"), folder.path("link")).unwrap();
    for flag in ["--record", "--log-file"] {
        for (target, role) in [
            ("app/app.yaml", "an input"),
            ("link", "an input"),
            ("render.yaml", "an input"),
            ("live/c.yaml", "a fixture"),
            ("./other.yaml", "a fixture"),
        ] {
            let before = folder.read(target);
            folder.prerender(&["app", "-c", "render.yaml", "--fixtures", "other.yaml", flag, target], "").fails(&[
                flag,
                "would replace",
                role,
            ]);
            assert_eq!(folder.read(target), before);
        }
    }
    folder
        .prerender(&["app", "-c", "render.yaml", "--record", "r", "--log-file", "r"], "")
        .fails(&["which is the recording"]);
}

#[cfg(unix)]
#[test]
fn a_file_on_stdin_is_an_input() {
    let folder = scene();
    let script = "\"$0\" -c render.yaml --record app/app.yaml <app/app.yaml";
    run(command("bash").current_dir(folder.root()).args(["-c", script, BINARY]), "").fails(&["an input"]);
    assert_eq!(folder.read("app/app.yaml"), APP);
}

#[test]
fn a_recording_may_replace_a_recording_wherever_that_lies() {
    let folder = scene();
    for _ in 0..2 {
        folder.prerender(&["app", "-c", "render.yaml", "--record", "app/r.yaml"], "").ok();
    }
    folder.prerender(&["app", "--fixtures", "app/r.yaml", "--record", "app/r.yaml"], "").ok();
    folder.prerender(&["app", "--fixtures", "app/r.yaml", "--log-file", "app/r.yaml"], "").fails(&["would replace"]);
    folder.prerender(&["app", "-c", "render.yaml", "--record", "r.yaml"], "").ok();
    folder
        .prerender(&["app", "-c", "render.yaml", "--record", "r.yaml", "--verify", "--log-file", "./r.yaml"], "")
        .fails(&["would replace"]);
    assert_eq!(folder.read("r.yaml"), folder.read("app/r.yaml"));
    assert_contains(&folder.read("app/r.yaml"), &["kind: Recording", "a: one"]);
}

#[test]
fn a_failed_write_still_returns_the_resource_list() {
    let items = json!([{"apiVersion": "v1", "kind": "Thing", "v": "$(ref:configmap/c#a)"}]);
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items});
    let failed = scene().prerender(&["--fixtures", "live", "--record", "other.yaml/r.yaml"], &list.to_string());
    let returned = json_values(&failed.stdout).remove(0);
    assert_eq!((failed.code, &returned["items"]), (1, &items));
    assert_contains(returned["results"][0]["message"].as_str().unwrap(), &["can't write other.yaml/r.yaml"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_write_leaves_no_temporary_file() {
    let keys: String = (0..2000).map(|n| format!("  k{n}: {}\n", "x".repeat(2000))).collect();
    let folder = Folder::with(&[
        ("live.yaml", &format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n  a: one\n{keys}")),
        ("app.yaml", APP),
    ]);
    let record = "\"$0\" --fixtures live.yaml --record out/r.yaml --record-secrets app.yaml >/dev/null";
    // The first is ended in the middle of its write by the size limit. The second gets a signal once it has a file open there.
    let too_large = format!("ulimit -c 0 -f 100; {record}");
    let terminated = format!(
        "{record} & until ls -l /proc/$!/fd | grep -q /out || [ -e out/r.yaml ] || ! kill -0 $!; do :; done; kill -TERM $!; wait"
    );
    for (script, may_finish) in [(too_large, false), (terminated, true)] {
        let listed = format!("rm -rf out; mkdir out; ({script}); ls -A out");
        let left = run(command("bash").current_dir(folder.root()).args(["-c", &listed, BINARY]), "").ok();
        assert!(
            left.is_empty() || (may_finish && left == "r.yaml\n" && folder.read("out/r.yaml").contains("k999:")),
            "{left}"
        );
    }
}

#[test]
fn the_log_replaces_no_input_of_a_run_that_ends_early_nor_the_base() {
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n";
    let files = [("a/c.yaml", object), ("old.yaml", object), ("v.json", "{}"), ("fleet.yaml", "kind: Flet")];
    for arguments in [
        "diff --base nope a --log-file a/c.yaml",
        "diff --base old.yaml a --log-file old.yaml",
        "export -n default --fixtures old.yaml,nope.yaml --log-file old.yaml",
        "fleet render --log-file v.json",
    ] {
        let folder = Folder::with(&files);
        folder.prerender(&Vec::from_iter(arguments.split(' ')), "").fails(&["--log-file would replace"]);
        files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text, "{arguments}"));
    }
}
