//! What people who know kubectl, kustomize and Helm type first.

use crate::support::{Folder, Run, assert_contains, config_map, secret};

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
        ("fleet check --flux a --flux b", "flux: clusters/prod"),
        ("fleet check --flux a b", "flux: clusters/prod"),
        ("export shop", "-n NAMESPACE"),
        ("app --store vault=http://a", "VAULT_ADDR"),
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
    let message = folder
        .run("--log-file log", &config_map("c", data))
        .fails(&["(and 2 more like it, at <stdin>:5, <stdin>:5)", "--fixtures"]);
    assert_eq!(message.matches("error[").count(), 1, "{message}");
    assert_eq!(folder.read("log").matches("error[").count(), 3);
}

#[test]
fn a_missing_object_is_one_message_that_names_each_line() {
    let input = config_map("c", "\n  a: $(ref:configmap/x#a)\n  b: $(ref:configmap/x#b)\n  c: $(ref:configmap/y#c)");
    let message =
        folder().run("--fixtures app", &input).fails(&["<stdin>:6", "1 more like it, at <stdin>:7", "<stdin>:8"]);
    assert_eq!(message.matches("error[").count(), 2, "{message}");
}

#[test]
fn other_tools_ways_of_writing_a_reference_get_a_tip() {
    for (reference, tip) in [
        ("vault/secret/shop/db#password", "STORE:PATH"),
        ("configmap/a#k | b64enc", "did you mean `base64`?"),
        ("configmap/a#.data.k", "`#domain`"),
    ] {
        folder().run("--fixtures app", &secret("s", &format!("{{a: '$(ref:{reference})'}}"))).fails(&[tip]);
    }
}

#[test]
fn a_fleet_without_its_header_is_told_which() {
    Folder::with(&[("fleet.yaml", "clusters: []")]).run("fleet render", "").fails(&["`kind: Fleet`"]);
}

#[test]
fn many_controlled_objects_are_left_out_of_an_export_with_one_note() {
    let owner = "ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: '1', controller: true}]";
    let made = String::from_iter((0..6).map(|number| config_map(&format!("m{number}, {owner}"), "{}")));
    let run = Folder::with(&[("live.yaml", &(made + &config_map("kept", "{}")))])
        .run("export -n shop --fixtures live.yaml", "");
    assert_contains(&run.stderr, &["dropped 6 objects", "m0", "m5"]);
    assert_eq!((run.stderr.matches("dropped-object").count(), run.stdout.matches("kind:").count()), (1, 1));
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
