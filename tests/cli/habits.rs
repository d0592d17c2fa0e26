//! What people who know kubectl, kustomize and Helm type first.

use crate::support::{Folder, Run, assert_contains, config_map};

const FLEET: &str = "apiVersion: prerender.krm/v1
kind: Fleet
metadata: {name: f}
spec: {clusters: [{name: eu1}], apps: [{name: web, path: app, namespace: shop}]}
";

fn folder() -> Folder {
    Folder::with(&[
        ("app/a.yaml", &config_map("a", "{}")),
        ("app/deep/b.yaml", &config_map("b", "{}")),
        ("chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"),
        ("values.yaml", ""),
        ("fleet.yml", FLEET),
    ])
}

#[track_caller]
fn assert_misuse(run: &Run, phrase: &str) {
    assert_eq!((run.code, &*run.stdout), (2, ""), "{}", run.stderr);
    assert_contains(&run.stderr, &[phrase]);
    assert!(!run.stderr.contains("as a value"), "{}", run.stderr);
}

#[test]
fn kubectls_flags_name_the_input() {
    let folder = folder();
    let expected = folder.run("app", "").ok();
    for line in ["-f app", "-Rf app", "-f app -R", "--filename=app --recursive", "-f app/a.yaml -f app/deep", "-k app"]
    {
        assert_eq!(folder.run(line, "").ok(), expected, "{line}");
    }
    assert_eq!(folder.run("-f app resolve", "").ok(), expected);
    assert_eq!(folder.run("-f -", &expected).ok(), expected);
    assert_eq!(folder.run("diff -f app --base app/a.yaml", "").code, 3);
    assert_contains(&folder.run("migrate --from razee -f app", "").ok(), &["name: b"]);
}

#[test]
fn version_is_a_command() {
    assert_eq!(folder().run("version", "").ok(), format!("prerender {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_fleet_is_found_under_either_extension() {
    let folder = folder();
    for line in ["fleet render", "fleet render . --verify", "fleet render -f fleet.yml --verify"] {
        folder.run(line, "").ok();
    }
    assert_contains(&folder.read("rendered/eu1/web/configmap-a.yaml"), &["namespace: shop"]);
    folder.run("fleet render app", "").fails(&["there is no app/fleet.yaml", "--flux PATH"]);
    folder.run("fleet render --only web", "").fails(&["--only '*/web'"]);
    folder.run("fleet render --only us1", "").fails(&["the fleet has eu1/web"]);
}

#[test]
fn other_tools_words_get_a_tip() {
    let folder = folder();
    for (line, tip) in [
        ("app --set a=b", "--var NAME=VALUE"),
        ("--set=a=b app", "--values FILE"),
        ("lint app", "prerender check"),
        ("validate -f app", "prerender check"),
        ("build app", "prerender -k DIR"),
        ("template web chart --set a=b", "--build CHART"),
        ("--build chart -f values.yaml", "--values FILE"),
        ("apply -f app", "| kubectl apply"),
        ("app --cluster prod", "--context NAME"),
        ("--cluster prod diff app", "--context NAME"),
        ("app --cluster=prod", "--context NAME"),
        ("export -n shop --cluster prod", "--context NAME"),
        ("app -o out.yaml", "> FILE"),
        ("app --color", "NO_COLOR"),
        ("diff app --server-side", "--apply-mode server"),
        ("strip --write app", "--out-dir"),
        ("app --output-dir out", "--out-dir"),
        ("fleet lint", "fleet check"),
        ("fleet render --cluster eu1", "--only CLUSTER"),
        ("app --nonsense", "--help"),
    ] {
        assert_misuse(&folder.run(line, ""), tip);
    }
}

#[test]
fn a_folder_named_like_another_tools_command_is_still_read() {
    let folder = Folder::with(&[("build/a.yaml", &config_map("a", "{}"))]);
    assert_contains(&folder.run("build", "").ok(), &["name: a"]);
    assert_contains(&folder.run("--cluster build", "").ok(), &["name: a"]);
}

#[test]
fn a_wrong_context_lists_the_right_ones_even_if_nothing_is_read() {
    let folder = folder();
    folder.write("kube", "contexts: [{name: admin, context: {cluster: c}}, {name: viewer, context: {cluster: c}}]");
    folder.write("reads.yaml", config_map("c", "{a: $(ref:configmap/x#a), b: $(ref:secret/y#b)}"));
    for line in ["app", "reads.yaml", "diff app", "export -n shop"] {
        let message = folder
            .run(&format!("{line} --kubeconfig kube --context admn"), "")
            .fails(&["no context `admn`; did you mean `admin`?", "one of: admin, viewer"]);
        assert_eq!(message.matches("error[").count(), 1, "{message}");
    }
    let message = folder.run("reads.yaml --kubeconfig kube", "").fails(&["no current context", "admin, viewer"]);
    assert_eq!(message.matches("error[").count(), 1, "{message}");
}

#[test]
fn a_missing_cluster_is_one_message() {
    let folder = folder();
    let data = "{a: $(ref:configmap/x#a), b: $(ref:configmap/y#b), c: $(ref:service/z#/spec/type)}";
    let message = folder.run("--log-file log", &config_map("c", data)).fails(&["(and 2 more like it)", "--fixtures"]);
    assert_eq!(message.matches("error[").count(), 1, "{message}");
    assert_eq!(folder.read("log").matches("error[").count(), 3);
}

#[test]
fn a_title_line_is_named_and_not_quoted() {
    let folder = folder();
    let object = config_map("a", "{}");
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
    for (line, body) in [
        ("t.yaml", &object[4..]),
        ("t.yaml", &object),
        ("t.yaml", json),
        (".", &object[4..]),
        ("app --var-file t.yaml", "A: 1\nB: 2\n"),
        ("fleet render t.yaml", &format!("# A comment\n{FLEET}")),
    ] {
        folder.write("t.yaml", format!("# A comment\nMy hunter2 app\n\n{body}"));
        let message = folder.run(line, "").fails(&["looks like a title", "t.yaml:2"]);
        assert!(!message.contains("hunter2"), "{message}");
    }
    let mistyped = folder.run("", "apiVersion:v1\nkind: ConfigMap\n").fails(&["invalid YAML"]);
    assert!(!mistyped.contains("title"), "{mistyped}");
}
