//! A tenant's build reads nothing outside its repository, with Landlock and without.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::builds::{CHART, config_map, plugin};
use crate::support::hosts::host;
use crate::support::{Folder, Run, assert_contains, run};

const MARKER: &str = "MARKER";

/// The repository is `repo`. Beside it lie a base, a chart and a schema.
fn beside_a_neighbour(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    folder.write("outside/kustomization.yaml", "resources: [templates/a.yaml]");
    folder.write("outside/templates/a.yaml", config_map("out", MARKER));
    folder.write("outside/Chart.yaml", CHART.replace("app", "outside"));
    folder.write("outside/values.yaml", format!("a: {MARKER}"));
    folder.write("outside/schema.json", json!({"const": MARKER}).to_string());
    folder
}

fn chart() -> Folder {
    beside_a_neighbour(&[
        ("repo/app/Chart.yaml", CHART),
        ("repo/app/values.yaml", "a: x"),
        ("repo/app/templates/a.yaml", &config_map("a", "{{ .Values.a }}")),
    ])
}

fn schema_naming_the_neighbour(folder: &Folder) -> String {
    json!({"properties": {"a": {"$ref": format!("file://{}", folder.path("outside/schema.json"))}}}).to_string()
}

/// With Landlock, and then without.
#[track_caller]
fn both_ways(folder: &Folder, path: &str, environment: &[(&str, &str)]) -> [Run; 2] {
    ["landlock", "check"].map(|means| {
        let mut plugin = plugin(folder, "repo", path);
        let run = run(plugin.args(["--enable-helm", "--confinement", means]).envs(environment.iter().copied()), "");
        assert!(!run.stdout.contains(MARKER) && !run.stderr.contains(MARKER), "{means}: {run:?}");
        run
    })
}

#[track_caller]
fn assert_leaves(folder: &Folder, path: &str, environment: &[(&str, &str)]) {
    for run in both_ways(folder, path, environment) {
        run.fails(&["leaves the repository"]);
    }
}

#[test]
fn a_note_says_what_confines_the_build() {
    let [landlock, check] = both_ways(&chart(), "app", &[]);
    assert_contains(&landlock.stderr, &["confined by Landlock"]);
    assert_contains(&check.stderr, &["without Landlock"]);
    assert_eq!(landlock.ok(), check.ok());
}

#[test]
fn no_kustomization_names_a_neighbour() {
    for kustomization in [
        "resources: [nope/../../../outside]",
        "Bases: [../../outside]",
        "resources: [OUTSIDE]",
        "resources: ['file://OUTSIDE']",
        "helmGlobals: {chartHome: ../..}\nhelmCharts: [{name: outside}]",
        "helmCharts: [{name: ../../../outside}]",
    ] {
        let folder = beside_a_neighbour(&[]);
        folder.write("repo/app/kustomization.yaml", kustomization.replace("OUTSIDE", &folder.path("outside")));
        assert_leaves(&folder, "app", &[]);
    }
}

#[test]
fn a_key_that_kustomize_reads_in_another_way_is_refused() {
    let folder = beside_a_neighbour(&[("repo/app/kustomization.yaml", "{?resources: [../../outside]}")]);
    for run in both_ways(&folder, "app", &[]) {
        run.fails(&["kustomization.yaml is not valid YAML", "start of a key"]);
    }
}

#[test]
fn a_linked_source_path_does_not_move_the_root() {
    let folder =
        beside_a_neighbour(&[("repo/app/kustomization.yaml", "resources: [../../outside]"), ("repo/repo/keep", "")]);
    symlink("../app", folder.path("repo/repo/app")).unwrap();
    assert_leaves(&folder, "repo/app", &[]);
}

#[test]
fn a_link_in_a_base_is_followed_only_inside() {
    let folder = beside_a_neighbour(&[
        ("repo/app/kustomization.yaml", "resources: [../base]"),
        ("repo/base/kustomization.yaml", "resources: [link]"),
    ]);
    symlink("../../outside", folder.path("repo/base/link")).unwrap();
    assert_leaves(&folder, "app", &[]);
}

#[test]
fn no_chart_names_a_neighbour() {
    let folder = chart();
    for parameter in [
        json!({"name": "values-files", "array": ["nope/../../../outside/values.yaml"]}),
        json!({"name": "helm-file-parameters", "map": {"a": "../../outside/values.yaml"}}),
    ] {
        assert_leaves(&folder, "app", &[("ARGOCD_APP_PARAMETERS", &json!([parameter]).to_string())]);
    }
    folder.write("repo/app/values.schema.json", schema_naming_the_neighbour(&folder));
    assert_leaves(&folder, "app", &[]);

    let folder = chart();
    let dependency = "dependencies: [{name: outside, version: 0.1.0, repository: 'file://../../outside'}]";
    folder.write("repo/app/Chart.yaml", format!("{CHART}{dependency}"));
    assert_leaves(&folder, "app", &[]);
}

#[test]
fn a_schema_in_a_packed_chart_reads_nothing() {
    let folder = chart();
    folder.write("packed/Chart.yaml", CHART.replace("app", "packed"));
    folder.write("packed/values.yaml", "a: x");
    folder.write("packed/values.schema.json", schema_naming_the_neighbour(&folder));
    run(host("helm", &folder).args(["package", "packed", "-d", "repo/app/charts"]), "").ok();
    assert_contains(&run(host("helm", &folder).args(["template", "repo/app"]), "").stderr, &[MARKER]);
    let [landlock, check] = both_ways(&folder, "app", &[]);
    landlock.fails(&["permission denied"]);
    assert_contains(&check.stderr, &["aren't checked against schemas"]);
    check.ok();

    folder.write("repo/kustomization.yaml", "helmGlobals: {chartHome: .}\nhelmCharts: [{name: app}]");
    let [landlock, check] = both_ways(&folder, ".", &[]);
    landlock.fails(&["permission denied"]);
    check.fails(&["commit them unpacked"]);
}

#[test]
fn each_real_folder_is_visited_once() {
    let folder = Folder::with(&[("repo/app/a.yaml", &config_map("a", "v")), ("repo/d31/keep", "")]);
    // There are a billion ways through these links.
    for level in 1..=30 {
        folder.write(&format!("repo/d{level}/keep"), "");
        for name in ["a", "b"] {
            symlink(format!("../d{}", level + 1), folder.path(&format!("repo/d{level}/{name}"))).unwrap();
        }
    }
    symlink("../d1", folder.path("repo/app/link")).unwrap();
    for kustomization in [None, Some("resources: [a.yaml]")] {
        kustomization.map(|text| folder.write("repo/app/kustomization.yaml", text));
        for run in both_ways(&folder, "app", &[]) {
            assert_contains(&run.ok(), &["name: a"]);
        }
    }
}
