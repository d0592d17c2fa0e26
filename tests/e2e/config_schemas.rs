//! The JSON schemas that editors use for the config files. The judge is Helm, which validates a chart's values by one.

use crate::hosts::host;
use crate::support::{Folder, Run, read, run};

fn validate(schema: &str, config: &str) -> Run {
    let chart = Folder::with(&[
        ("Chart.yaml", "{apiVersion: v2, name: config, version: 1.0.0}\n"),
        ("values.schema.json", &read(format!("schema/{schema}.schema.json"))),
        ("values.yaml", config),
    ]);
    run(host("helm", &chart).args(["template", "."]), "")
}

#[test]
fn the_schema_of_render_tells_good_configs_from_bad() {
    let validate =
        |spec: &str| validate("render", &format!("apiVersion: prerender.krm/v1\nkind: Render\nspec: {spec}"));
    validate("{fixtures: [a, {kind: B}], resolve: {env: [{name: A, value: [1]}]}, strip: {keep: [/a, {path: /b}]}}")
        .ok();
    validate("{step: []}").fails(&["'step' not allowed"]);
    validate("{steps: [paint]}").fails(&["/spec/steps"]);
    validate("{resolve: {set: [{select: {}, path: a, value: 1}]}}").fails(&["/spec/resolve/set/0/path"]);
}

#[test]
fn the_schema_of_fleet_fits_the_example_and_catches_a_misspelt_field() {
    let example = read("fixtures/fleet/fleet.yaml");
    validate("fleet", &example).ok();
    validate("fleet", &example.replace("labels:", "label:")).fails(&["'label' not allowed"]);
}
