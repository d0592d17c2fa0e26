//! Kustomizations, charts and Jsonnet are never read as plain manifests unasked.

use crate::support::{Folder, config};

const WEB: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n";
const RECIPES: [(&str, &str); 5] = [
    ("kustomization.yaml", "unbuilt-folder"),
    ("kustomization.yml", "unbuilt-folder"),
    ("Kustomization", "unbuilt-folder"),
    ("Chart.yaml", "unbuilt-folder"),
    ("main.jsonnet", "unbuilt-jsonnet"),
];

fn with_recipe(file: &str) -> Folder {
    Folder::with(&[("app/web.yaml", WEB), (file, "namePrefix: a-")])
}

#[test]
fn a_recipe_at_any_depth_is_an_error_that_can_be_waived() {
    for (name, code) in RECIPES {
        for (place, flags) in [("app", &[][..]), ("app/deep/down", &[]), ("app/deep/down", &["--build"])] {
            let folder = with_recipe(&format!("{place}/{name}"));
            folder.prerender(&[flags, &["app"]].concat(), "").fails(&[&format!("error[{code}]"), name, "help:"]);
            assert_eq!(folder.prerender(&[flags, &["app", "--waive", code]].concat(), "").ok(), WEB);
            assert_eq!(folder.prerender(&["app/web.yaml"], "").ok(), WEB);
        }
    }
}

#[test]
fn a_recipe_among_fixtures_or_in_a_hidden_folder_is_no_input() {
    for (name, _) in RECIPES {
        let folder = with_recipe(&format!("app/cluster/{name}"));
        folder.write(&format!("app/.cache/{name}"), "{}");
        assert_eq!(folder.prerender(&["app", "--fixtures", "app/cluster"], "").ok(), WEB);
        folder.write("app/render.yaml", config("{fixtures: [cluster]}"));
        assert_eq!(folder.prerender(&["app"], "").ok(), WEB);
    }
}

#[test]
fn an_object_is_no_recipe_whatever_its_file_is_called() {
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata:\n  name: apps\n";
    assert_eq!(Folder::with(&[("app/kustomization.yaml", flux)]).prerender(&["app"], "").ok(), flux);
}

#[test]
fn a_fleet_refuses_a_recipe_that_it_would_not_build() {
    let fleet = "apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {clusters: [{name: a}], apps: [{path: app}]}";
    for (name, code) in RECIPES {
        let folder = with_recipe(&format!("app/more/{name}"));
        folder.write("fleet.yaml", fleet);
        folder.prerender(&["fleet", "render"], "").fails(&[&format!("error[{code}]"), name]);
        assert!(!folder.root().join("rendered").exists());
    }
}

#[test]
fn check_needs_no_build_for_a_kustomization_that_only_lists_its_files() {
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "namespace: shop\nresources: [web]"),
        ("app/web/kustomization.yaml", "resources: [web.yaml]"),
        ("app/web/web.yaml", WEB),
        ("base/web.yaml", WEB),
    ]);
    assert_eq!(folder.prerender(&["check", "--strict", "app"], "").ok(), "");
    for inner in ["resources: [web.yaml]\nnamePrefix: a-", "resources: [../../base/web.yaml]", "resources: [.]"] {
        folder.write("app/web/kustomization.yaml", inner);
        folder.prerender(&["check", "app"], "").fails(&["error[unbuilt-folder]", "--build"]);
    }
}
