//! The JSON schemas that editors use for the config files. The judge is Helm, which validates a chart's values by one.

use crate::builds::CHART;
use crate::support::hosts::host;
use crate::support::{Folder, Run, config, read, run};

fn validate(schema: &str, values: &str) -> Run {
    let chart = Folder::with(&[
        ("Chart.yaml", CHART),
        ("values.schema.json", &read(format!("schema/{schema}.schema.json"))),
        ("values.yaml", values),
    ]);
    run(host("helm", &chart).args(["template", "."]), "")
}

#[test]
fn the_schema_of_render_tells_good_configs_from_bad() {
    let validate = |spec: &str| validate("render", &config(spec));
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
