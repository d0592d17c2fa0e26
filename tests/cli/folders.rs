//! `--out-dir`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{Folder, Run, assert_contains, config, read};

fn map(name: &str, value: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  k: {value}\n")
}

fn write(folder: &Folder, flags: &[&str]) -> Run {
    folder.prerender(&[&["app", "--out-dir", "out"], flags].concat(), "")
}

fn names(folder: &Folder) -> Vec<String> {
    folder.files_in("out").into_keys().filter(|name| name != ".prerender-index").collect()
}

#[test]
fn each_object_gets_a_file_with_its_comments() {
    let first = "# About a.\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata:\n  k: $(ref:V) # why\n";
    let list = json!({"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "c"}}]}).to_string();
    let folder = Folder::with(&[("app/1.yaml", &[first, &map("b", "x")].concat()), ("app/2.json", &list)]);
    assert_eq!(write(&folder, &["--var", "V=v"]).ok(), "");
    assert_eq!(names(&folder), ["configmap-b.yaml", "service-c.yaml", "shop/configmap-a.yaml"]);
    assert_eq!(folder.read("out/shop/configmap-a.yaml"), first.replace("$(ref:V)", "v"));
    assert_eq!(folder.read("out/service-c.yaml"), "apiVersion: v1\nkind: Service\nmetadata:\n  name: c\n");
}

#[test]
fn only_its_own_stale_files_go_and_unchanged_ones_are_untouched() {
    let in_shop = map("gone, namespace: shop", "x");
    let folder = Folder::with(&[
        ("app/a.yaml", &[map("same", "x"), map("edited", "x"), in_shop].concat()),
        ("out/mine.yaml", "a: b"),
    ]);
    write(&folder, &[]).ok();
    let modified = || std::fs::metadata(folder.path("out/configmap-same.yaml")).unwrap().modified().unwrap();
    let (before, earlier_files) = (modified(), folder.files_in("out"));
    assert_eq!(write(&folder, &["--verify", "--strict"]).ok(), "");

    folder.write("app/a.yaml", [map("same", "x"), map("edited", "z"), map("new", "x")].concat());
    let verified = write(&folder, &["--verify", "--strict"]);
    assert_eq!((verified.code, folder.files_in("out")), (3, earlier_files));
    assert_contains(
        &verified.stderr,
        &["edited.yaml differs", "new.yaml is missing", "gone.yaml is no longer rendered"],
    );
    assert_contains(&write(&folder, &[]).stderr, &["2 written, 1 removed, 1 unchanged"]);
    assert_eq!(names(&folder), ["configmap-edited.yaml", "configmap-new.yaml", "configmap-same.yaml", "mine.yaml"]);
    assert_eq!((modified(), folder.root().join("out/shop").exists()), (before, false));
}

#[test]
fn a_failed_run_changes_nothing() {
    let folder = Folder::with(&[("app/a.yaml", &map("a", "$(ref:V)"))]);
    folder.prerender(&["app", "--out-dir", "new/deep"], "").fails(&["`V`"]);
    assert_eq!(folder.prerender(&["app", "--var", "V=1", "--out-dir", "new/deep", "--verify"], "").code, 3);
    let warned = "{apiVersion: v1, kind: Thing, metadata: {name: t, namespace: a}, spec: {namespace: a}}";
    folder.prerender(&["--drop-namespace", "--strict", "--out-dir", "new/deep"], warned).fails(&["still names"]);
    assert!(!folder.root().join("new").exists());

    write(&folder, &["--var", "V=1"]).ok();
    folder.write("out/configmap-b.yaml", "mine");
    let before = folder.files_in("out");
    folder.write("app/b.yaml", map("b", "x"));
    write(&folder, &["--var", "V=2"]).fails(&["configmap-b.yaml is in the way"]);
    folder.write("app/b.yaml", map("a", "x"));
    write(&folder, &["--var", "V=2"]).fails(&["in the output twice"]);
    assert_eq!(folder.files_in("out"), before);
}

#[test]
fn the_run_after_a_kill_mends_the_folder() {
    let folder = Folder::with(&[("app/a.yaml", &map("a", "x"))]);
    write(&folder, &[]).ok();
    let clean = folder.files_in("out");
    folder.write(
        "out/.prerender-index",
        "version: 1\nfiles: [configmap-a.yaml, configmap-moved.yaml, x/configmap-waiting.yaml]",
    );
    folder.write("out/configmap-moved.yaml", "moved");
    folder.write("out/configmap-a.yaml", "of the killed run");
    folder.write("out/.prerender-new/0/x/configmap-waiting.yaml", "waiting");
    write(&folder, &[]).ok();
    assert_eq!(folder.files_in("out"), clean);
}

#[test]
fn no_name_leaves_the_folder_or_collides() {
    let long = "n".repeat(253);
    let named =
        ["../../up", "/etc/x", "a\\b", "Admin", "admin", "system:a", "system%3aa", "é", "É", "a\nb", &long, &long[1..]];
    let object = |api_version: &str, kind: &str, metadata| json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
    let mut objects = Vec::from(named.map(|name| object("x.io/v1", "Role", json!({"name": name}))));
    objects.extend(
        ["..", ".", ".git", "a/b", "A", "a"]
            .map(|namespace| object("x.io/v1", "Role", json!({"name": "r", "namespace": namespace}))),
    );
    objects.extend(["v1", "serving.knative.dev/v1"].map(|version| object(version, "Service", json!({"name": "web"}))));
    objects.extend([0, 1].map(|_| object("x.io/v1", "Run", json!({"generateName": "run-"}))));
    let text = |objects: &[serde_json::Value]| objects.iter().map(ToString::to_string).collect::<String>();
    let folder = Folder::with(&[("app/a.json", &text(&objects))]);
    write(&folder, &[]).ok();
    let found = names(&folder);
    assert_eq!((found.len(), folder.files_in("").len()), (objects.len(), objects.len() + 2));
    assert!(found.iter().all(|name| *name == name.to_lowercase() && name.is_ascii() && !name.starts_with('.')));
    assert_contains(
        &found.join(" "),
        &[" service-web.yaml", " service.serving.knative.dev-web.yaml", " role-system%3aa.yaml"],
    );

    objects.reverse();
    folder.write("app/a.json", text(&objects));
    write(&folder, &["--verify"]).ok();
}

#[test]
fn it_keeps_clear_of_its_input() {
    let folder = Folder::with(&[("app/configmap-a.yaml", &map("a", "x")), ("live/a.yaml", &map("b", "x"))]);
    let before = folder.files_in("");
    for out in ["app", ".", "app/out", "live", "./app/../app/", "r"] {
        folder
            .prerender(&["app", "--fixtures", "live", "--record", "r/r.yaml", "--out-dir", out], "")
            .fails(&["which is read"]);
    }
    assert_eq!(folder.files_in(""), before);
    assert_eq!(write(&folder, &["-o", "json"]).code, 2);
    let list = r#"{"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [{"apiVersion": "v1", "kind": "A"}]}"#;
    folder.prerender(&["--out-dir", "out"], list).fails(&["ResourceList"]);
}

#[test]
fn an_index_of_version_1_opens_and_cannot_point_elsewhere() {
    let index = read("fixtures/indexes/v1");
    let objects = [map("a", "x"), map("b, namespace: shop", "x")];
    let folder = Folder::with(&[
        ("app/a.yaml", &objects.concat()),
        ("out/.prerender-index", &index),
        ("out/shop/configmap-b.yaml", "old"),
    ]);
    write(&folder, &[]).ok();
    assert_eq!(
        (folder.read("out/.prerender-index"), folder.read("out/shop/configmap-b.yaml")),
        (read("fixtures/indexes/v2"), objects[1][4..].to_owned())
    );
    folder.write("out/.prerender-index", format!("\u{feff}{}", index.replace('\n', "\r\n")));
    write(&folder, &["--verify"]).ok();

    for (text, cause) in [
        ("version: 3", "later prerender"),
        ("version: 1\nfiles: [../app/a.yaml]", "never writes"),
        ("version: 1\nfiles: [README.md]", "never writes"),
        ("version: 1\nfiles:\n<<<<<<< HEAD\n- a.yaml\n=======\n", "merge conflict"),
        ("", "damaged"),
    ] {
        folder.write("out/.prerender-index", text);
        write(&folder, &[]).fails(&[cause]);
    }
}

#[cfg(unix)]
#[test]
fn it_writes_through_no_link() {
    let folder =
        Folder::with(&[("app/a.yaml", &map("a, namespace: shop", "x")), ("elsewhere/keep", ""), ("out/keep", "")]);
    std::os::unix::fs::symlink("../elsewhere", folder.path("out/shop")).unwrap();
    write(&folder, &[]).fails(&["out/shop is in the way"]);
    assert_eq!(folder.files_in("elsewhere"), BTreeMap::from([("keep".into(), String::new())]));
}

const LOGIN: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: hunter2-x}}";

#[test]
fn a_secret_value_is_written_only_when_asked_for() {
    let secret =
        |value: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  k: {value}\n");
    let folder = Folder::with(&[("app/a.yaml", &secret("$(ref:secret/shop/db#password)")), ("live.yaml", LOGIN)]);
    write(&folder, &["--fixtures", "live.yaml"]).fails(&["--write-secrets", "app/a.yaml:5"]);
    assert!(!folder.root().join("out").exists());
    write(&folder, &["--fixtures", "live.yaml", "--write-secrets", "--strict"]).ok();
    assert_eq!(folder.read("out/secret-s.yaml"), secret("hunter2-x"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(folder.path("out/secret-s.yaml")).unwrap()) & 0o777,
        0o600
    );

    folder.write("app/a.yaml", secret("plain"));
    assert_contains(&write(&folder, &[]).stderr, &["warning", "unencrypted"]);
}

#[test]
fn a_deferring_folder_has_the_config_that_finishes_it() {
    let spec = "{namespace: shop, checksum: {}, resolve: {allowSecretsIn: [{name: a}], env: [
      {name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}, {name: URL, value: '$(ref:P)@$(ref:HOST)'},
      {name: UNUSED, valueFrom: {configMapKeyRef: {name: only-at-first, key: k}}}]}}";
    let objects = [map("a", "$(ref:URL) $$(ref:literal)"), map("b", "$(ref:UNUSED)")].concat();
    let folder = Folder::with(&[("app/a.yaml", &objects), ("app/config.yaml", &config(spec)), ("login.yaml", LOGIN)]);
    folder.write("first.yaml", map("only-at-first, namespace: shop", "x"));
    let flags = ["--fixtures", "first.yaml,login.yaml", "--var", "HOST=db"];
    write(&folder, &[&flags[..], &["--defer-secrets", "--strict"]].concat()).ok();
    assert!(folder.files_in("out").values().all(|text| !text.contains("hunter2")));
    let at_once = folder.prerender(&[&flags[..], &["app", "-o", "json"]].concat(), "").json();
    assert_eq!(at_once[0]["data"]["k"], "hunter2-x@db $(ref:literal)");
    assert_eq!(folder.prerender(&["out", "--fixtures", "login.yaml", "-o", "json"], "").json(), at_once);
}

#[test]
fn a_kustomization_or_a_chart_that_is_not_built_gets_a_warning() {
    for (file, text, sort) in
        [("kustomization.yaml", "patches: [{path: patch.yaml}]", "kustomization"), ("Chart.yaml", "name: a", "chart")]
    {
        let folder = Folder::with(&[("overlay/patch.yaml", &map("a", "x")), (&format!("overlay/{file}"), text)]);
        for path in ["overlay", "."] {
            folder.prerender(&[path, "--strict"], "").fails(&[&format!("overlay is a {sort}"), "--build"]);
        }
        folder.prerender(&["overlay/patch.yaml", "--strict"], "").ok();
    }
}

#[test]
fn a_commands_name_never_means_a_folder() {
    let live = "{apiVersion: v1, kind: ConfigMap, metadata: {name: live, namespace: shop}}";
    let folder = Folder::with(&[
        ("fleet/a.yaml", &map("a", "x")),
        ("export/a.yaml", &map("a", "x")),
        ("migrate/a.yaml", &map("a", "x")),
        ("live.yaml", live),
    ]);
    let run = |line: &str| folder.prerender(&Vec::from_iter(line.split(' ')), "");
    for line in ["fleet", "migrate", "export", "fleet -n shop"] {
        let refused = run(line);
        assert_eq!((refused.code, &*refused.stdout), (2, ""), "{line}");
    }
    for line in ["export --namespace=shop", "export -nshop", "export -n shop", "-n shop export"] {
        assert_contains(&run(&format!("{line} --fixtures live.yaml")).ok(), &["name: live"]);
    }
    assert_eq!(run("-n shop ./export").ok(), map("a", "x"));
    run("fleet check").fails(&["there is no fleet.yaml"]);
}

#[test]
fn a_stray_namespace_doesnt_tell_two_cluster_scoped_objects_apart() {
    let role = |namespace: &str| {
        format!(
            "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: r, namespace: {namespace}}}}}\n"
        )
    };
    let folder = Folder::with(&[]);
    let other = role("b").replace("name: r,", "name: r, labels: {a: b},");
    folder.prerender(&["--out-dir", "out"], &(role("a") + &other)).fails(&["error[duplicate-object]"]);
    assert!(!folder.root().join("out").exists());
}
