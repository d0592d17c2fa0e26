//! The apps of one cluster read each other's rendered objects.

use crate::support::{Folder, assert_contains, config, config_map as map};

/// The cluster has older versions of `a`, `b` and `c`. Each app is named like its file, and goes to `shop`.
fn fleet(spec: &str, apps: &[(&str, &str)]) -> Folder {
    let live = ["a", "b", "c"].map(|name| map(&format!("{name}, namespace: shop"), "{x: old, z: old}")).concat();
    let folder = Folder::with(&[("live.yaml", &live)]);
    let spec = format!(
        "{{clusters: [{{name: eu1, fixtures: [live.yaml]}}], apps: [{{path: 'apps/*', namespace: shop}}], {spec}}}"
    );
    folder.write("fleet.yaml", format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {spec}"));
    apps.iter().for_each(|(name, text)| _ = folder.write(&format!("apps/{name}/all.yaml"), text));
    folder
}

fn data(folder: &Folder, app: &str) -> String {
    folder.read(&format!("rendered/eu1/{app}/configmap-{app}.yaml")).rsplit_once("data: ").unwrap().1.trim().to_owned()
}

#[test]
fn a_value_follows_a_chain_of_apps_in_any_order() {
    let folder = fleet(
        "",
        &[
            ("a", &map("a", "{x: '$(ref:cm/b#x)-a', live: '$(ref:live:cm/b#x)', z: mine}")),
            ("b", &map("b", "{x: '$(ref:cm/c#x)-b', z: '$(ref:cm/a#z)'}")),
            ("c", &map("c", "{x: new}")),
        ],
    );
    folder.run("fleet render --only eu1/a --strict", "").ok();
    assert_eq!(data(&folder, "a"), "{x: 'new-b-a', live: 'old', z: mine}");
    assert!(!folder.root().join("rendered/eu1/b").exists());
    folder.run("fleet render", "").ok();
    assert_eq!(data(&folder, "b"), "{x: 'new-b', z: 'mine'}");
    assert_contains(&folder.run("fleet explain -o json --only eu1/b", "").ok(), &["\"origin\": \"app\""]);

    for (name, text) in folder.files_in("") {
        folder.write(&format!("old/{name}"), text);
    }
    folder.write("apps/c/all.yaml", map("c", "{x: newer}"));
    let report = folder.run("fleet diff --base old", "").stdout;
    assert_contains(&report, &["-new-b-a\n+newer-b-a\n! because ConfigMap b#x changed", "3 to update"]);
}

#[test]
fn a_cycle_names_its_fields_though_the_cluster_has_values_for_them() {
    let folder = fleet(
        "",
        &[
            ("a", &map("a", "{x: '$(ref:cm/b#z)'}")),
            ("b", &map("b", "{z: '$(ref:cm/a#x | default 1)'}")),
            ("c", &map("c", "{x: '$(ref:cm/a#x)'}")),
        ],
    );
    for line in ["fleet render", "fleet render --only eu1/c"] {
        let said = folder
            .run(line, "")
            .fails(&["error[reference-cycle]", "ConfigMap a /data/x in the app a; ConfigMap b /data/z in the app b"]);
        assert_eq!(said.matches("error[").count(), 1);
    }
    folder.write("apps/b/all.yaml", map("b", "{z: '$(ref:NONE)'}"));
    folder.run("fleet render", "").fails(&["error[missing-variable]", "error[unresolved-in-app]"]);
}

#[test]
fn only_what_a_server_or_a_controller_adds_comes_from_the_cluster() {
    let service = |more: &str| {
        format!("---\n{{apiVersion: v1, kind: Service, metadata: {{name: s, namespace: shop}}, spec: {{{more}}}}}\n")
    };
    let folder = fleet(
        "",
        &[
            (
                "a",
                &map(
                    "a",
                    "{ip: '$(ref:svc/s#/spec/clusterIP)', filled: '$(ref:cm/c#x)', removed: '$(ref:cm/b#z | default 7)'}",
                ),
            ),
            ("b", &(map("b", "{x: new}") + &map("c", "{}") + &service("type: ClusterIP"))),
        ],
    );
    folder.write("live.yaml", folder.read("live.yaml") + &service("clusterIP: 10.0.0.7"));
    folder.run("fleet render", "").ok();
    assert_eq!(data(&folder, "a"), "{ip: '10.0.0.7', filled: 'old', removed: '7'}");
    folder.write("apps/a/all.yaml", map("a", "{removed: '$(ref:cm/b#z)'}"));
    folder.run("fleet render", "").fails(&["ConfigMap shop/b has no key `z`"]);
}

#[test]
fn lists_variables_and_custom_kinds_see_other_apps_too() {
    let thing = "---\n{apiVersion: new.example.com/v1, kind: Thing, metadata: {name: t}, spec: {size: large}}\n";
    let folder = fleet(
        "",
        &[
            ("a", &map("a", "{all: '$(ref:x)', labelled: '$(ref:ZONE)', size: '$(ref:thing/t#/spec/size)'}")),
            ("b", &(map("b, labels: {role: facts}", "{x: new, zone: z}") + thing)),
        ],
    );
    let variables = "envFrom: [{configMapRef: {name: b}}], env: [{name: ZONE, valueFrom: {configMapKeyRef: {matchLabels: {role: facts}, key: zone}}}]";
    folder.write("apps/a/render.yaml", config(&format!("{{resolve: {{{variables}}}}}")));
    folder.run("fleet render", "").ok();
    assert_eq!(data(&folder, "a"), "{all: 'new', labelled: 'z', size: 'large'}");
}

#[test]
fn a_secret_stays_secret_or_deferred_across_apps() {
    let secret =
        "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, stringData: {k: hunter2-x}}\n";
    let apps =
        [("a", &*map("a", "{x: '$(ref:cm/b#x)'}")), ("b", &map("b", "{x: '$(ref:secret/s#k)', z: '$$(ref:text)'}"))];
    for spec in ["", "secrets: defer"] {
        let folder = fleet(spec, &apps);
        folder.write("live.yaml", secret);
        folder.write("apps/b/render.yaml", config("{resolve: {allowSecretsIn: [{name: b}]}}"));
        assert!(!folder.run("fleet render", "").fails(&["error[misplaced-secret]", "for eu1/a"]).contains("hunter2"));
    }
    let folder =
        fleet("secrets: defer", &[("a", &map("a", "{z: '$(ref:cm/b#z)'}")), ("b", &map("b", "{z: '$$(ref:text)'}"))]);
    folder.run("fleet render", "").ok();
    assert_eq!(data(&folder, "a"), data(&folder, "b"));
}

#[test]
fn an_app_that_is_left_out_may_fail_unless_it_had_the_object() {
    let apps = [("a", &*map("a", "{x: '$(ref:cm/b#x)'}")), ("b", &map("b", "{x: new}")), ("c", &map("c", "{}"))];
    let folder = fleet("", &apps);
    folder.run("fleet render", "").ok();
    folder.write("apps/c/all.yaml", "kind: [");
    folder.run("fleet render --only eu1/a --verify", "").ok();
    folder.write("apps/b/all.yaml", "kind: [");
    folder.run("fleet render --only eu1/a", "").fails(&["error[unknown-neighbour]", "eu1/b"]);
}

#[test]
fn the_reader_of_an_app_that_is_not_built_is_told_so() {
    let folder = fleet("", &[("a", &map("a", "{x: '$(ref:cm/new#x)'}"))]);
    folder.write("apps/b/kustomization.yaml", "resources: [");
    folder.run("fleet render", "").fails(&["error[missing-object]", "the app b can't be built, and may have this"]);
    folder.write("fleet.yaml", folder.read("fleet.yaml").replace("name: eu1,", "name: eu1, vars: {N: 3},"));
    folder.run("fleet render", "").fails(&["put the name in quotes"]);
}

#[test]
fn a_new_cluster_needs_no_recording_for_what_its_own_apps_give() {
    let folder = fleet("", &[("a", &map("a", "{x: '$(ref:cm/b#x)'}")), ("b", &map("b", "{x: new}"))]);
    folder.write("fleet.yaml", folder.read("fleet.yaml").replace("fixtures: [live.yaml]", "recording: eu1.yaml"));
    assert_contains(&folder.run("fleet render", "").stderr, &["warning[missing-recording]"]);
    assert_eq!(data(&folder, "a"), "{x: 'new'}");
    folder.write("apps/c/all.yaml", map("c", "{x: '$(ref:cm/other#x | default 1)'}"));
    folder.run("fleet render", "").fails(&["error[unrecorded-read]", "eu1.yaml doesn't exist", "fleet record"]);
    folder.write("apps/c/all.yaml", "{apiVersion: v1, kind: Service, metadata: {name: s}}");
    folder.write("apps/c/render.yaml", config("{preserve: {presets: [immutable]}}"));
    folder.run("fleet render", "").fails(&["error[unrecorded-read]"]);
}
