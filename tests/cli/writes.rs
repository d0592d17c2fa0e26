//! A write removes only what its source wrote, within what the run looked at, and loses nobody's work.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::support::{BINARY, Folder, Run, assert_contains, command, config, config_map, deployment, read, run};

const INDEX: &str = "out/.prerender-index";
const FLEET: &str =
    "{apiVersion: prerender.krm/v1, kind: Fleet, spec: {out: out, clusters: [{name: eu1}], apps: [{path: 'apps/*'}]}}";

fn map(name: &str) -> String {
    config_map(name, "{k: v}")
}

fn manifests(folder: &Folder) -> Vec<String> {
    folder.files_in("out").into_keys().filter(|name| name.ends_with(".yaml")).collect()
}

fn shell(folder: &Folder, script: &str) -> Run {
    run(command("bash").current_dir(folder.root()).args(["-c", script, BINARY]), "")
}

fn fleet() -> Folder {
    let folder = Folder::with(&[("fleet.yaml", FLEET), ("apps/a/m.yaml", &map("a")), ("apps/b/m.yaml", &map("b"))]);
    folder.run("fleet render", "").ok();
    folder
}

fn edit(folder: &Folder, name: &str, old: &str, new: &str) {
    assert_contains(&folder.read(name), &[old]);
    folder.write(name, folder.read(name).replace(old, new));
}

fn check_out_with_crlf(folder: &Folder) {
    for (name, text) in folder.files_in("out") {
        folder.write(&format!("out/{name}"), text.replace('\n', "\r\n"));
    }
}

#[test]
fn another_app_is_refused_even_if_the_two_share_an_object() {
    let folder = Folder::with(&[("db/a.yaml", &map("db")), ("web/a.yaml", &map("web")), ("both.yaml", &map("both"))]);
    folder.run("db both.yaml --out-dir out", "").ok();
    let before = folder.files_in("out");
    for other in ["web", "web both.yaml", "both.yaml", "export -n default --fixtures web"] {
        folder.run(&format!("{other} --out-dir out"), "").fails(&["is made from ../both.yaml, ../db", "`inputs`"]);
    }
    folder.write("fleet.yaml", FLEET.replace("apps/*", "web"));
    folder.run("fleet render", "").fails(&["is made from"]);
    assert_eq!(folder.files_in("out"), before);
    edit(&folder, INDEX, "inputs:\n- ../both.yaml\n- ../db\n", "");
    folder.run("web --out-dir out", "").ok();
    assert_eq!(manifests(&folder), ["configmap-web.yaml"]);
}

#[test]
fn inputs_may_come_go_and_move() {
    let folder = Folder::with(&[("app/a.yaml", &map("a")), ("app/b.yaml", &map("b")), ("app/c.yaml", &map("c"))]);
    folder.run("app/a.yaml app/b.yaml --out-dir out", "").ok();
    fs::remove_file(folder.path("app/b.yaml")).unwrap();
    folder.run("app/a.yaml app/c.yaml --out-dir out", "").ok();
    folder.run("app --out-dir out --verify", "").ok();
    folder.run("app --out-dir out", "").ok();
    fs::rename(folder.path("app"), folder.path("moved")).unwrap();
    folder.write("moved/c.yaml", map("d"));
    shell(&folder, "cd moved && \"$0\" . --out-dir ../out").ok();
    assert_eq!(manifests(&folder), ["configmap-a.yaml", "configmap-d.yaml"]);
}

#[test]
fn a_pipe_is_another_source_if_no_object_stays() {
    let folder = Folder::with(&[]);
    folder.run("--out-dir out", &(map("a") + &map("b"))).ok();
    folder.run("--out-dir out", &(map("a") + &map("c"))).ok();
    folder.run("--out-dir out", &map("other")).fails(&["a pipe that had other objects"]);
    folder.run("--out-dir out --allow-empty", "").ok();
    assert_eq!(manifests(&folder), [""; 0]);
}

#[test]
fn a_render_takes_over_neither_a_fleets_folder_nor_one_with_an_earlier_index() {
    let folder = fleet();
    folder.write("other/o.yaml", map("o"));
    let app = folder.files_in("out").into_keys().find(|name| name.matches('/').count() == 2).unwrap();
    folder
        .run(&format!("other --out-dir out/{}", app.rsplit_once('/').unwrap().0), "")
        .fails(&["is written by a fleet"]);

    folder.write("earlier/configmap-a.yaml", map("a"));
    folder.write("earlier/.prerender-index", "version: 1\nfiles:\n- configmap-a.yaml\n");
    folder.run("other --out-dir earlier", "").fails(&["an input that had other objects"]);
    folder.write("other/a.yaml", map("a"));
    folder.run("other --out-dir earlier", "").ok();
}

#[test]
fn an_export_keeps_the_file_of_a_live_object_whose_labels_have_changed() {
    let live = |label: &str| map("a, labels: {app: web}") + &map(&format!("b, labels: {{app: {label}}}"));
    let folder = Folder::with(&[("live.yaml", &live("web"))]);
    let export =
        |flags: &str| folder.run(&format!("export -n shop --fixtures live.yaml --out-dir out {flags}"), "").ok();
    export("");
    let before = folder.files_in("out");
    folder.write("live.yaml", live("db"));
    for filter in ["--exclude app=db", "-l app=web"] {
        export(filter);
        assert_eq!(folder.files_in("out"), before);
    }
}

fn exported() -> Folder {
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: aHVudGVyMg==}}\n";
    let objects = [map("a, labels: {tier: web}"), map("b"), deployment("web", "replicas: 2"), secret.to_owned()];
    let folder =
        Folder::with(&[("live.yaml", &objects.concat().replace("metadata: {", "metadata: {namespace: shop, "))]);
    export(&folder, "--write-secrets").ok();
    folder
}

fn export(folder: &Folder, flags: &str) -> Run {
    folder.run(&format!("export -n shop --fixtures live.yaml --out-dir out {flags}"), "")
}

#[test]
fn an_export_removes_only_what_its_filters_cover() {
    let folder = exported();
    let before = folder.files_in("out");
    for flags in ["", "--kind cm", "--kind deploy", "-l tier=web", "--exclude cm", "--exclude cm/b", "--name a"] {
        export(&folder, flags).ok();
        assert_eq!(folder.files_in("out"), before, "{flags}");
        export(&folder, &format!("{flags} --verify")).ok();
    }
    folder.write("live.yaml", map("a, namespace: shop, labels: {tier: web}"));
    export(&folder, "--kind cm").ok();
    assert_eq!(manifests(&folder), ["shop/configmap-a.yaml", "shop/deployment-web.yaml", "shop/secret-s.yaml"]);
    export(&folder, "--write-secrets").ok();
    assert_eq!(manifests(&folder), ["shop/configmap-a.yaml"]);
}

#[test]
fn an_export_doesnt_give_one_objects_file_to_its_namesake() {
    let thing =
        |group: &str| format!("--- {{apiVersion: {group}/v1, kind: Thing, metadata: {{name: t, namespace: shop}}}}\n");
    let folder = Folder::with(&[("live.yaml", &(thing("a.io") + &thing("b.io")))]);
    export(&folder, "--kind thing.a.io").ok();
    export(&folder, "--kind thing.b.io").fails(&["another object needs its name"]);
    export(&folder, "").ok();
    assert_eq!(manifests(&folder), ["shop/thing.a.io-t.yaml", "shop/thing.b.io-t.yaml"]);
}

#[test]
fn an_export_neither_replaces_nor_removes_an_edited_file() {
    let folder = exported();
    check_out_with_crlf(&folder);
    edit(&folder, "live.yaml", "k: v", "k: w");
    edit(&folder, "live.yaml", "aHVudGVyMg==", "cm90YXRlZA==");
    export(&folder, "--write-secrets").ok();

    edit(&folder, "out/shop/configmap-a.yaml", "k: w", "k: mine");
    edit(&folder, "out/shop/configmap-b.yaml", "kind:", "# Why.\nkind:");
    edit(&folder, "out/shop/secret-s.yaml", "cm90YXRlZA==", "$(ref:PASSWORD)");
    edit(&folder, "live.yaml", "name: b", "name: c");
    let before = folder.files_in("out");
    export(&folder, "--write-secrets").fails(&["a.yaml was edited", "would remove it", "s.yaml was edited"]);
    assert_eq!((export(&folder, "--verify").code, folder.files_in("out")), (3, before));
    export(&folder, "--kind deploy").ok();
    export(&folder, "").fails(&["a.yaml was edited"]);
    export(&folder, "--waive edited-file").ok();
    assert_contains(&folder.read("out/shop/configmap-a.yaml"), &["k: w"]);
}

#[test]
fn the_index_says_nothing_of_a_secret_value() {
    let folder = exported();
    let before = folder.read(INDEX);
    edit(&folder, "live.yaml", "aHVudGVyMg==", "cm90YXRlZA==");
    assert_contains(&export(&folder, "--write-secrets").stderr, &["1 written"]);
    assert_eq!(folder.read(INDEX), before);
}

#[test]
fn indexes_of_both_versions_open() {
    let folder = exported();
    assert_eq!(folder.read(INDEX), read("fixtures/indexes/v2-export"));
    let without_digests = folder.read(INDEX).split("digests:").next().unwrap().replace("version: 2", "version: 1");
    folder.write(INDEX, &without_digests);
    export(&folder, "--write-secrets --verify").ok();
    export(&folder, "--write-secrets").ok();
    assert_eq!(folder.read(INDEX), read("fixtures/indexes/v2-export"));
    folder.write(INDEX, without_digests);
    edit(&folder, "live.yaml", "k: v", "k: w");
    export(&folder, "").fails(&["may have been edited"]);
}

#[test]
fn a_windows_checkout_verifies_and_is_left_alone() {
    let folder = fleet();
    check_out_with_crlf(&folder);
    let before = folder.files_in("");
    folder.run("fleet render --verify --strict", "").ok();
    folder.run("fleet render", "").ok();
    assert_eq!(folder.files_in(""), before);

    let folder = Folder::with(&[("a.yaml", &config_map("a", "\n  k: $(ref:cm/live#k)").replace('\n', "\r\n"))]);
    folder.write("live.yaml", config_map("live", "{k: \"two\\nlines\\n\"}"));
    let line = "a.yaml --fixtures live.yaml --out-dir out/app --record out/new/r.yaml";
    folder.run(line, "").ok();
    for newline in ["\n", "\r\n"] {
        for (name, text) in folder.files_in("out") {
            folder.write(&format!("out/{name}"), text.replace('\r', "").replace('\n', newline));
        }
        folder.run(&format!("{line} --verify --strict"), "").ok();
    }
}

#[test]
fn a_lost_index_never_keeps_what_is_gone() {
    for (lost, gone) in
        [(INDEX, "apps/b"), ("out/eu1/b/.prerender-index", "apps/b"), ("out/eu1/a/.prerender-index", "apps/a/more")]
    {
        let folder = fleet();
        folder.write("apps/a/more/m.yaml", map("more"));
        fs::remove_file(folder.path(lost)).unwrap();
        folder.run("fleet render", "").ok();
        fs::remove_file(folder.path(lost)).unwrap();
        fs::remove_dir_all(folder.path(gone)).unwrap();
        for line in ["fleet render", "fleet render --verify"] {
            folder.run(line, "").fails(&["error[invalid-index]", lost]);
        }
    }
    let folder = fleet();
    folder.run("apps/a --out-dir out/eu1/by-hand", "").ok();
    folder.run("fleet render", "").ok();
    fs::remove_file(folder.path("out/eu1/by-hand/.prerender-index")).unwrap();
    folder.write("out/eu1/by-hand/configmap-gone.yaml", map("gone"));
    folder.run("apps/a --out-dir out/eu1/by-hand", "").fails(&["configmap-gone.yaml seems to be left"]);
}

#[test]
fn a_broken_link_removes_no_app_and_no_object() {
    for (pattern, link) in
        [("apps/*", "apps/b"), ("apps/*/base", "apps/b"), ("apps/*/base", "apps/b/base"), ("apps/*", "apps/a/v1.2")]
    {
        let folder = Folder::with(&[("apps/a/base/m.yaml", &map("a")), ("lib/base/m.yaml", &map("b"))]);
        folder.write("fleet.yaml", FLEET.replace("apps/*", pattern));
        fs::create_dir_all(folder.root().join(link).parent().unwrap()).unwrap();
        symlink(folder.path("lib"), folder.path(link)).unwrap();
        folder.run("fleet render", "").ok();
        fs::rename(folder.path("lib"), folder.path("moved")).unwrap();
        folder.run("fleet render", "").fails(&[&format!("{link} is a link to nothing")]);
        assert_eq!(manifests(&folder).len(), 2);
        folder.run("apps", "").fails(&["error[skipped-file]"]);
        folder.run("apps --waive skipped-file", "").ok();
    }
}

#[test]
fn what_editors_leave_is_passed_over() {
    let folder = fleet();
    for link in ["apps/a/.#m.yaml", "apps/a/notes.txt", "apps/a/.cache", "apps/.#README"] {
        symlink("me@host.1234", folder.path(link)).unwrap();
    }
    folder.write("apps/a/._m.yaml", b"\0\x05\x16\x07");
    folder.run("fleet render --verify --strict", "").ok();
    assert_eq!(folder.run("apps/a --strict", "").ok(), map("a"));
}

#[test]
fn the_log_is_no_part_of_the_output() {
    let folder = fleet();
    folder.run("apps/a --out-dir single", "").ok();
    let before = folder.files_in("");
    for line in [
        "apps/a --out-dir single --log-file single/configmap-a.yaml",
        "apps/a --out-dir single --log-file single/.prerender-index",
        "apps --out-dir single --strict --log-file single/../single/configmap-b.yaml",
        "fleet render --log-file out/eu1/a/.prerender-index",
        "fleet render --log-file out/eu1/log.json",
        "migrate --from flux --write apps/a --log-file apps/a/render.yaml",
    ] {
        folder.run(line, "").fails(&["--log-file", "part of the output"]);
        assert_eq!(folder.files_in(""), before, "{line}");
    }
    shell(&folder, "\"$0\" apps/a --log-file all.yaml >all.yaml").fails(&["part of the output"]);
    folder.run("apps/a --out-dir single --log-file single/render.log", "").ok();
}

#[test]
fn a_write_that_finds_no_room_changes_no_file() {
    let folder = fleet();
    let large = "x".repeat(5000);
    folder.write("apps/a/m.yaml", map("moved"));
    folder.write("apps/b/m.yaml", config_map("b", &format!("{{k: {large}}}")));
    folder.write("reader.yaml", config_map("r", "{k: '$(ref:cm/b#k | sha256)'}"));
    folder.write("old/a.yaml", template("a", &format!("{{name: HOST, value: {large}}}")));
    let before = folder.files_in("");
    for line in [
        "fleet render",
        "apps --out-dir new/deep",
        "reader.yaml --fixtures apps/b --out-dir small --record recordings/r.yaml",
        "migrate --from openshift --write old",
    ] {
        shell(&folder, &format!("ulimit -f 2; \"$0\" {line}")).fails(&["error[write-failed]", "too large"]);
        assert_eq!(folder.files_in(""), before, "{line}");
    }
    assert!(["new", "small", "recordings"].iter().all(|name| !folder.root().join(name).exists()));
}

#[test]
fn runs_may_record_to_one_folder_at_once() {
    let folder = Folder::with(&[("a.yaml", &config_map("a", "{k: '$(ref:cm/b#k)'}")), ("live.yaml", &map("b"))]);
    shell(&folder, "seq 16 | xargs -P16 -I{} \"$0\" a.yaml --fixtures live.yaml --record out/{}.yaml").ok();
    assert_eq!((manifests(&folder).len(), fs::read_dir(folder.path("out")).unwrap().count()), (16, 16));
}

fn template(name: &str, parameters: &str) -> String {
    let object = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{k: '${{HOST}}'}}}}");
    format!("apiVersion: v1\nkind: Template\nparameters: [{parameters}]\nobjects:\n- {object}\n")
}

fn migrate(folder: &Folder, from: &str, paths: &str) -> Run {
    folder.run(&format!("migrate --write --from {from} {paths}"), "")
}

#[test]
fn a_later_template_changes_no_earlier_default() {
    let with_host = |name: &str| template(name, &format!("{{name: HOST, value: host-{name}}}"));
    for paths in ["app", "app/c.yaml app/render.yaml"] {
        let folder = Folder::with(&[("app/a.yaml", &with_host("a")), ("app/b.yaml", &with_host("b"))]);
        migrate(&folder, "openshift", "app").ok();
        folder.write("app/c.yaml", with_host("c"));
        migrate(&folder, "openshift", "app/c.yaml").fails(&["name it among the paths"]);
        migrate(&folder, "openshift", paths).ok();
        let objects = folder.run("app -o json", "").json();
        assert_eq!(Vec::from_iter(objects.iter().map(|object| &object["data"]["k"])), ["host-a", "host-b", "host-c"]);
    }
}

#[test]
fn a_later_template_lifts_no_earlier_requirement() {
    let folder = Folder::with(&[("app/a.yaml", &template("a", "{name: HOST, required: true}"))]);
    migrate(&folder, "openshift", "app").ok();
    folder.write("app/b.yaml", template("b", "{name: HOST, value: b}, {name: PORT, required: true}"));
    migrate(&folder, "openshift", "app").ok();
    folder.run("app --var PORT=1", "").fails(&["`HOST`"]);
    folder.run("app --var PORT=1 --var HOST=", "").fails(&["is empty"]);
    folder.run("app --var PORT=1 --var HOST=h", "").ok();
}

#[test]
fn a_later_kustomization_may_not_beat_an_earlier_default() {
    for section in ["substitute: {level: debug}", "substituteFrom: [{kind: ConfigMap, name: vars}]"] {
        let folder = Folder::with(&[("app/a.yaml", &config_map("a", "{k: '${level:=info}'}"))]);
        migrate(&folder, "flux", "app").ok();
        let kind = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization";
        folder.write("flux.yaml", format!("{{{kind}, metadata: {{name: k}}, spec: {{postBuild: {{{section}}}}}}}"));
        let before = folder.files_in("");
        migrate(&folder, "flux", "app flux.yaml").fails(&["the default that app/a.yaml has for `level`"]);
        assert_eq!(folder.files_in(""), before);
        migrate(&folder, "flux", "app flux.yaml --waive unfinished-migration").ok();
    }
}

#[test]
fn a_migrated_file_keeps_its_mode_and_its_link() {
    let folder = Folder::with(&[("lib/a.yaml", &config_map("a", "{k: '${A}'}")), ("app/render.yaml", &config("{}"))]);
    fs::set_permissions(folder.path("lib/a.yaml"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../lib/a.yaml", folder.path("app/a.yaml")).unwrap();
    migrate(&folder, "flux", "app").ok();
    assert_contains(&folder.read("lib/a.yaml"), &["$(ref:A)"]);
    assert!(folder.root().join("app/a.yaml").is_symlink());
    assert_eq!(fs::metadata(folder.path("lib/a.yaml")).unwrap().mode() & 0o777, 0o640);
}
