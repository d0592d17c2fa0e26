//! `fleet`, with plain manifests. The end-to-end tests have builds, Git and clusters.

use serde_json::json;

use crate::support::{Folder, Run, assert_contains, config, config_map as map, json_values};

const CLUSTERS: &str = "
  - {name: eu1, labels: {env: prod}, vars: {COUNT: 3}, fixtures: [clusters/eu1.yaml]}
  - {name: us1, labels: {env: prod}, vars: {COUNT: 3}, fixtures: [clusters/us1.yaml]}
  - {name: dev, labels: {env: dev}, vars: {COUNT: 1}, fixtures: [clusters/dev.yaml]}";

fn fleet_file(clusters: &str, apps: &str) -> String {
    format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec:\n  clusters: {clusters}\n  apps: {apps}\n")
}

/// Three clusters with the apps `a` and `b`, and a copy of it all under `old`.
fn shop() -> Folder {
    let folder = Folder::with(&[]);
    let write = |name: &str, text: String| ["", "old/"].map(|top| folder.write(&format!("{top}{name}"), &text));
    write("fleet.yaml", fleet_file(CLUSTERS, "[{path: 'apps/*', namespace: shop}]"));
    write("apps/a/a.yaml", map("a", "{host: '$(ref:cm/cluster#domain)', own: first}"));
    write("apps/b/b.yaml", map("b", "{place: '$(ref:env)/$(ref:cluster)', count: '$(ref:COUNT)'}"));
    write("apps/README.md", String::new());
    for name in ["eu1", "us1", "dev"] {
        write(&format!("clusters/{name}.yaml"), map("cluster, namespace: shop", &format!("{{domain: {name}.io}}")));
    }
    folder
}

fn fleet(folder: &Folder, line: &str) -> Run {
    folder.prerender(&Vec::from_iter(["fleet"].into_iter().chain(line.split(' '))), "")
}

#[test]
fn each_folder_is_what_a_single_run_writes_with_the_apps_namespace() {
    let folder = shop();
    folder.write("apps/a/render.yaml", config("{strip: {remove: [/data/own]}}"));
    fleet(&folder, "render --strict").ok();
    assert_eq!(folder.read("rendered/eu1/a/configmap-a.yaml"), map("a, namespace: shop", "{host: 'eu1.io'}")[4..]);
    for (cluster, env, count) in [("eu1", "prod", 3), ("us1", "prod", 3), ("dev", "dev", 1)] {
        for app in ["a", "b"] {
            let variables = format!("--var env={env} --var cluster={cluster} --var COUNT={count}");
            let line = format!("apps/{app} -n shop --fixtures clusters/{cluster}.yaml {variables}");
            let single = folder.prerender(&Vec::from_iter(line.split(' ')), "").ok();
            let written = folder.read(&format!("rendered/{cluster}/{app}/configmap-{app}.yaml"));
            assert_eq!(written.replace(", namespace: shop", ""), single[4..]);
        }
    }
    fleet(&folder, "render --verify").ok();
}

/// One cluster, to which each folder under `apps` goes, in the namespace `shop`.
fn one_cluster(cluster: &str, app: &str, files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write(
        "fleet.yaml",
        fleet_file(&format!("[{{name: eu1, {cluster}}}]"), &format!("[{{path: 'apps/*', namespace: shop, {app}}}]")),
    );
    folder
}

#[test]
fn the_namespace_goes_only_into_objects_that_can_have_one_and_name_none() {
    let objects = "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}
--- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}
--- {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: a}}
--- {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: a}}";
    let folder = one_cluster("", "", &[("apps/a/all.yaml", objects)]);
    fleet(&folder, "render").ok();
    let files = folder.files_in("rendered/eu1/a");
    let placed =
        Vec::from_iter(files.iter().filter(|(_, text)| text.contains("namespace: shop")).map(|(name, _)| name));
    assert_eq!(placed, ["certificate-a.yaml"]);

    folder.write("apps/a/sealed.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, sops: {mac: x}}");
    fleet(&folder, "render").fails(&["error[unplaced-object]", "MAC"]);
}

#[test]
fn hooks_for_later_events_stay_out_of_a_folder() {
    let hook =
        |events: &str| map(&format!("{}, annotations: {{helm.sh/hook: '{events}'}}", events.replace(',', "-")), "{}");
    let hooks = ["pre-delete", "test", "post-rollback,post-delete", "pre-install", "pre-upgrade,pre-rollback"]
        .map(hook)
        .concat();
    let count =
        |folder: &Folder, name: &str| folder.files_in(name).keys().filter(|name| name.ends_with(".yaml")).count();
    for (setting, flag, expected) in [("", "--hooks=install", 2), ("hooks: all", "--hooks=all", 5)] {
        let folder = one_cluster("", setting, &[("apps/a/hooks.yaml", &hooks)]);
        fleet(&folder, "render").ok();
        folder.prerender(&["apps/a", flag, "--out-dir", "single"], "").ok();
        assert_eq!([count(&folder, "rendered"), count(&folder, "single")], [expected; 2]);
        assert_eq!(folder.prerender(&["apps/a"], "").ok(), hooks);
    }
}

#[test]
fn two_apps_may_share_an_object_only_if_it_is_the_same() {
    let folder = one_cluster(
        "",
        "",
        &[("apps/a/c.yaml", &map("c", "{a: x, b: z}")), ("apps/b/c.yaml", &map("c, namespace: shop", "{b: z, a: x}"))],
    );
    fleet(&folder, "render --strict").ok();
    folder.write("apps/b/c.yaml", map("c", "{a: other}"));
    fleet(&folder, "render").fails(&["error[shared-object]", "a and b", "ConfigMap shop/c"]);
}

#[test]
fn two_apps_share_an_object_of_a_well_known_kind_that_has_no_namespace() {
    let pool =
        |cpu| format!("{{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: p}}, spec: {{cpu: {cpu}}}}}");
    let apps = "[{path: a, namespace: a}, {path: b, namespace: b}]";
    let file =
        format!("{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {{clusters: [{{name: eu1}}], apps: {apps}}}}}");
    let folder = Folder::with(&[("fleet.yaml", &file), ("a/p.yaml", &pool(1)), ("b/p.yaml", &pool(100))]);
    fleet(&folder, "render").fails(&["error[shared-object]", "NodePool p"]);
}

#[test]
fn what_one_app_keeps_in_a_secret_is_masked_in_the_reports_on_another() {
    let folder = Folder::with(&[]);
    for (top, password) in [("old/", "Former7xT2mw"), ("", "Present7xT2mw")] {
        let clusters = format!("[{{name: eu1, vars: {{PW: {password}, USER: postgres}}}}]");
        folder.write(&format!("{top}fleet.yaml"), fleet_file(&clusters, "[{path: 'apps/*', namespace: shop}]"));
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: $(ref:PW), b: $(ref:USER)}}";
        folder.write(&format!("{top}apps/db/s.yaml"), secret);
        let data = format!("{{url: 'db://u:$(ref:PW)@db', engine: postgres-{}}}", top.len());
        folder.write(&format!("{top}apps/web/c.yaml"), map("c", &data));
    }
    let [explained, compared] = ["explain -o json", "diff --base old"].map(|line| fleet(&folder, line).stdout);
    assert_contains(&explained, &["/data/url"]);
    assert_contains(&compared, &["/data/url", "postgres-0"]);
    assert!(!explained.contains("7xT2mw") && !compared.contains("7xT2mw"), "{explained}{compared}");
}

#[test]
fn an_apps_own_fixtures_serve_a_cluster_only_if_its_variable_chooses_them() {
    let app = map("a", "{host: '$(ref:cm/cluster#host | default \"none\")'}");
    let stand_in = map("cluster", "{host: from-fixtures}");
    let folder = one_cluster("", "", &[("apps/a/a.yaml", &app), ("apps/a/test/eu1.yaml", &stand_in)]);
    folder.write("apps/a/render.yaml", config("{fixtures: [test/]}"));
    fleet(&folder, "render").fails(&["error[no-live-state]", "`fixtures` or a `recording`"]);
    folder.write("apps/a/render.yaml", config("{fixtures: ['test/$(ref:cluster).yaml']}"));
    fleet(&folder, "render").ok();
    assert_contains(&folder.read("rendered/eu1/a/configmap-a.yaml"), &["from-fixtures"]);
}

#[test]
fn while_a_recording_is_missing_what_the_fixtures_lack_is_unknown() {
    let reading = |name: &str| map("a", &format!("{{count: '$(ref:cm/{name}#count | default 1)'}}"));
    let files = [("apps/a/a.yaml", &*reading("common")), ("common.yaml", &map("common", "{count: '3'}"))];
    let folder = one_cluster("recording: misspelt.yaml, fixtures: [common.yaml]", "", &files);
    fleet(&folder, "render").ok();
    folder.write("apps/a/a.yaml", reading("scale"));
    fleet(&folder, "render").fails(&["misspelt.yaml doesn't exist", "error[unrecorded-read]"]);
}

#[test]
fn an_app_that_goes_nowhere_is_not_removed() {
    let folder =
        one_cluster("labels: {env: prod}", "clusters: {env: production}", &[("apps/a/a.yaml", &map("a", "{}"))]);
    fleet(&folder, "render").fails(&["goes nowhere", "remove its entry"]);
}

#[test]
fn what_leaves_the_fleet_leaves_the_folder_unless_only_spares_it() {
    let folder = shop();
    fleet(&folder, "render").ok();
    folder.write("rendered/dev/notes.md", "mine");
    let apps =
        "[{path: apps/a, namespace: shop, clusters: {env: prod}}, {name: c, path: apps/b, clusters: {cluster: us1}}]";
    folder.write("fleet.yaml", fleet_file(CLUSTERS, apps));
    let files = || Vec::from_iter(folder.files_in("rendered").into_keys().filter(|name| !name.ends_with("index")));
    assert_eq!(fleet(&folder, "render --verify").code, 3);
    fleet(&folder, "render --only eu*").ok();
    assert_eq!(files().len(), 6);
    assert!(!folder.root().join("rendered/eu1/b").exists());
    fleet(&folder, "render --only eu2").fails(&["matches no app"]);
    fleet(&folder, "render").ok();
    assert_eq!(files(), ["dev/notes.md", "eu1/a/configmap-a.yaml", "us1/a/configmap-a.yaml", "us1/c/configmap-b.yaml"]);
    fleet(&folder, "render --verify").ok();
}

#[test]
fn every_fault_is_reported_once_and_nothing_is_written() {
    let folder = shop();
    fleet(&folder, "render").ok();
    let before = folder.files_in("rendered");
    folder.write("fleet.yaml", fleet_file(CLUSTERS, "[{path: 'apps/*', namespace: shop}, {path: absent}]"));
    folder.write("apps/a/a.yaml", map("a", "{k: '$(ref:cm/cluster#domian)', l: '$(ref:cm/absent#k)'}"));
    folder.write("apps/b/b.yaml", "kind: [");
    folder.write("apps/c/c.yaml", map("c", "{}"));
    let messages = json_values(&fleet(&folder, "render --message-format json").fails(&[]));
    let places: Vec<_> = messages
        .iter()
        .map(|message| (message["file"].as_str().unwrap(), message["renders"].as_array().unwrap().len()))
        .collect();
    assert_eq!(places, [("fleet.yaml", 3), ("apps/a/a.yaml", 3), ("apps/a/a.yaml", 3), ("apps/b/b.yaml", 3)]);
    assert_eq!(folder.files_in("rendered"), before);
}

#[test]
fn a_fault_in_the_fleet_file_is_named() {
    let one = "[{name: x, fixtures: [clusters/dev.yaml], vars: {COUNT: 1, env: e}}]";
    for (clusters, apps, cause) in [
        (one, "[{path: apps/b, cluster: {env: prod}}]", "did you mean `clusters`"),
        (one, "[{path: 'none/*'}]", "nothing matches"),
        (one, "[{path: apps/b}, {name: B, path: apps/a}]", "two apps are named"),
        (one, "[{name: ../up, path: apps/b}]", "can't be an app's name"),
        (one, "[{name: b, path: 'apps/$(ref:tier)'}]", "no variable `tier`"),
        (one, "[{path: apps/b, values: [v.yaml]}]", "for a chart"),
        (one, "[{name: all, path: .}]", "lies inside"),
        (one, "[]", "--allow-empty"),
        ("[{name: x}, {name: X}]", "[{path: apps/b}]", "another cluster has this name"),
        ("[{name: a/b}]", "[{path: apps/b}]", "can't be a cluster's name"),
        ("[{name: x, vars: {A: $(ref:B)}}]", "[{path: apps/b}]", "literal"),
        ("[{name: x, recording: r.yaml}]", "[{path: apps/b}]", "fleet record --context x="),
        ("[{name: x}]", "[{path: apps/a}]", "give the cluster `fixtures`"),
    ] {
        let folder = shop();
        folder.write("fleet.yaml", fleet_file(clusters, apps));
        fleet(&folder, "render").fails(&[cause]);
        assert!(!folder.root().join("rendered").exists());
    }
}

#[test]
fn secrets_fail_or_are_deferred() {
    let folder = shop();
    let render = |key: &str| config(&format!("{{resolve: {{env: [{{name: P, value: '$(ref:secret/db#{key})'}}]}}}}"));
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: hunter2-x, other: b}}";
    let plain = fleet_file("[{name: x, fixtures: [login.yaml]}]", "[{path: s, namespace: shop}]");
    for top in ["", "old/"] {
        folder.write(
            &format!("{top}s/s.yaml"),
            "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: $(ref:P)}}",
        );
        folder.write(&format!("{top}s/render.yaml"), render("password"));
        folder.write(&format!("{top}login.yaml"), login);
        folder.write(&format!("{top}fleet.yaml"), plain.clone() + "  secrets: defer");
    }
    fleet(&folder, "render --strict").ok();
    assert!(folder.files_in("rendered").values().all(|text| !text.contains("hunter2")));
    assert_contains(&folder.prerender(&["rendered/x/s", "--fixtures", "login.yaml"], "").ok(), &["hunter2-x"]);
    // Only the second run's config shows this change.
    folder.write("s/render.yaml", render("other"));
    assert_contains(&fleet(&folder, "diff --base old").stdout, &["update Render", "db#other"]);

    folder.write("s/render.yaml", render("password"));
    folder.write("fleet.yaml", plain);
    fleet(&folder, "render").fails(&["secrets: defer"]);
}

#[test]
fn the_diff_groups_each_change_with_the_clusters_that_share_it() {
    let folder = shop();
    assert_contains(&fleet(&folder, "diff --base old").ok(), &["0 to delete, 6 unchanged"]);
    folder.write("apps/a/a.yaml", map("a", "{host: '$(ref:cm/cluster#domain)', own: second}"));
    folder.write("clusters/us1.yaml", map("cluster, namespace: shop", "{domain: moved.io}"));
    folder.write(
        "fleet.yaml",
        fleet_file(
            CLUSTERS,
            "[{path: apps/a, namespace: shop}, {path: apps/b, namespace: shop, clusters: {env: prod}}]",
        ),
    );
    let run = fleet(&folder, "diff --base old -o json");
    let report = json_values(&run.stdout).remove(0);
    let outline = |group: &serde_json::Value| {
        json!([group["app"], group["action"], group["clusters"], group["changes"][0]["causes"]])
    };
    assert_eq!(
        json!(Vec::from_iter(report["objects"].as_array().unwrap().iter().map(outline))),
        json!([
            ["a", "update", ["eu1", "us1", "dev"], null],
            ["a", "update", ["us1"], ["ConfigMap cluster#domain changed"]],
            ["b", "delete", ["dev"], null]
        ])
    );
    assert_eq!((run.code, &report["summary"]["update"]), (3, &json!(3)));
    assert_eq!(fleet(&folder, "diff --base old --only eu1/b").code, 0);
    assert!(!folder.root().join("rendered").exists());
}

#[test]
fn the_markdown_fits_a_comment_and_keeps_text_as_text() {
    let folder = shop();
    let many: String = (0..900).map(|number| map(&format!("m{number}"), "{k: v}")).collect();
    let large = map("a", &json!({"file": "```\n<b>@all</b>\n".repeat(2000)}).to_string());
    folder.write("apps/a/a.yaml", large + &many);
    folder.write("old/apps/b/gone.yaml", map("'`<i>'", "{}"));
    let comment = fleet(&folder, "diff --base old -o markdown").stdout;
    assert!((50_000..=60_000).contains(&comment.len()), "{}", comment.len());
    assert!(
        comment
            .lines()
            .take(12)
            .any(|line| line.starts_with("- **Deleted**") && line.contains("`ConfigMap shop/ <i>`"))
    );
    assert_contains(&comment, &["````diff\n", "more lines were cut", "more changes didn't fit", "- and "]);
}

#[test]
fn explain_says_who_reads_a_value() {
    let folder = shop();
    folder.write("apps/c/c.yaml", map("c", "{k: $(ref:domain)}"));
    folder.write("apps/c/render.yaml", config("{resolve: {envFrom: [{configMapRef: {name: cluster}}]}}"));
    let readers = |source: &str| {
        let report = fleet(&folder, &format!("explain -o json --only dev --source {source}")).json().remove(0);
        let mut apps: Vec<_> = report["references"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["app"].as_str().unwrap().to_owned())
            .collect();
        apps.dedup();
        apps.concat()
    };
    assert_eq!(["configmap/cluster#domain", "cm/shop/clus*", "cm/cluster#/data/domain"].map(readers), ["ac"; 3]);
    assert_eq!(["secret/cluster", "cm/other/cluster"].map(readers), [""; 2]);
    assert!(!readers("cm/cluster#other").contains('a'));
    assert_contains(&fleet(&folder, "explain").ok(), &["eu1,us1"]);
}

#[test]
fn what_would_go_wrong_on_a_cluster_gets_a_warning() {
    let folder = shop();
    folder.write("overlays/web/prod/a.yaml", map("a", "{k: '$(ref:cm/new#k | default 1)'}"));
    folder.write("r.yaml", "{apiVersion: prerender.krm/v1, kind: Recording, spec: {version: 1}}");
    let apps = "[{path: apps/a, namespace: shop}, {path: 'overlays/*/$(ref:env)', namespace: shop}]";
    folder.write("fleet.yaml", fleet_file(&CLUSTERS.replace("eu1.yaml]", "eu1.yaml], recording: r.yaml"), apps));
    let warnings = [
        "nothing matches this path",
        "for dev",
        "a and web both have ConfigMap shop/a",
        "whether ConfigMap shop/new exists",
    ];
    fleet(&folder, "render --strict").fails(&warnings);
}

#[test]
fn one_fleet_leaves_anothers_folder_and_its_own_files_alone() {
    let folder = shop();
    fleet(&folder, "render").ok();
    folder.write("rendered/eu1/a/stray.yaml", map("stray", "{}"));
    let before = folder.files_in("rendered");
    assert_contains(&fleet(&folder, "render --verify").stderr, &["didn't write: rendered/eu1/a/stray.yaml\n"]);
    folder.write(
        "other.yaml",
        fleet_file("[{name: x, fixtures: [clusters/dev.yaml]}]", "[{path: apps/a, namespace: shop}]"),
    );
    fleet(&folder, "render other.yaml").fails(&["is made from ../fleet.yaml"]);
    fleet(&folder, "render --log-file rendered/eu1/a/configmap-a.yaml").fails(&["would replace"]);
    assert_eq!(folder.files_in("rendered"), before);
}

#[test]
fn a_source_with_a_pattern_for_its_key_finds_who_reads_it_by_path() {
    let folder = Folder::with(&[
        (
            "fleet.yaml",
            "{apiVersion: prerender.krm/v1, kind: Fleet, spec: {out: out, apps: [{path: app}], clusters: [{name: c, fixtures: [live.yaml]}]}}",
        ),
        ("live.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: src}, data: {ab: x}}"),
        (
            "app/a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: o}, data: {a: '$(ref:configmap/src#/data/ab)'}}",
        ),
    ]);
    let readers = |source| {
        folder.prerender(&["fleet", "explain", "--source", source, "-o", "json"], "").json()[0]["references"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([readers("configmap/src#a*"), readers("configmap/src#b*")], [1, 0]);
}
