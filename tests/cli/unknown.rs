//! What a recording was never asked is unknown, and only what is known to be absent takes a default.

use crate::support::{Folder, Run, assert_contains, config, config_map, deployment, read};

const GATEWAY: &str =
    "--- {apiVersion: v1, kind: Service, metadata: {name: gateway, uid: u}, spec: {ports: [{port: 443}]},
  status: {loadBalancer: {ingress: [{ip: 203.0.113.10}, {ip: 203.0.113.11}]}}}\n";
const AUTOSCALER: &str = "--- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n";

/// Records a render of `input` with `flags`, as `r.yaml`.
fn recorded(live: &str, flags: &str, input: &str) -> Folder {
    let folder = Folder::with(&[("live.yaml", live)]);
    let first = folder.run(&format!("--fixtures live.yaml --record r.yaml {flags}"), input).ok();
    assert_eq!(replay(&folder, flags, input).ok(), first);
    folder.run(&format!("--fixtures live.yaml --record r.yaml --verify {flags}"), input).ok();
    folder
}

fn replay(folder: &Folder, flags: &str, input: &str) -> Run {
    folder.run(&format!("--fixtures r.yaml {flags}"), input)
}

fn reading(address: &str) -> String {
    config_map("app", &format!("{{k: '$(ref:{address} | string | default \"none\")'}}"))
}

#[test]
fn an_object_or_a_kind_that_was_never_asked_for_takes_no_default() {
    let folder = recorded(&config_map("scale", "{count: '12'}"), "", &reading("cm/gone#count"));
    assert_contains(&replay(&folder, "", &reading("cm/gone#other")).ok(), &["none"]);
    replay(&folder, "", &reading("cm/scale#count")).fails(&["error[unrecorded-read]", "record again", "spec.absent"]);
    replay(&folder, "", &reading("bucket/b#/spec/a")).fails(&["the kind `bucket`", "spec.absentKinds"]);
    replay(&folder, "--keep-live /data/*", &config_map("own", "{}")).fails(&["whether ConfigMap default/own exists"]);

    let by_hand = folder.read("r.yaml").replace("default/gone\n", "default/gone\n  - ConfigMap default/scale\n");
    folder.write("r.yaml", by_hand);
    assert_contains(&replay(&folder, "", &reading("cm/scale#count")).ok(), &["none"]);
    recorded("", "", &reading("bucket/b#/spec/a"));
}

#[test]
fn a_field_that_was_cut_is_unknown_and_so_is_a_map_that_was_cut_in_part() {
    let folder = recorded(GATEWAY, "", &reading("svc/gateway#/status/loadBalancer/ingress/0/ip"));
    for path in ["/status/loadBalancer/ingress/1/ip", "/status/loadBalancer/ingress/*/ip", "/status", "/metadata/uid"] {
        replay(&folder, "", &reading(&format!("svc/gateway#{path}"))).fails(&["has left out", "record again"]);
        recorded(GATEWAY, "", &reading(&format!("svc/gateway#{path}")));
    }
    for path in ["/spec/externalName", "/metadata/labels/a", "/metadata/annotations/a"] {
        assert_contains(&replay(&folder, "", &reading(&format!("svc/gateway#{path}"))).ok(), &["none"]);
    }
    let asked = recorded(GATEWAY, "", &reading("svc/gateway#/status/conditions"));
    assert_contains(&replay(&asked, "", &reading("svc/gateway#/status/conditions/0/type")).ok(), &["none"]);
}

#[test]
fn owners_that_were_cut_are_not_taken_to_own_nothing() {
    let owners = "managedFields: [{manager: scaler, fieldsV1: {'f:spec': {'f:replicas': {}}}}]";
    let (live, input) = (deployment(&format!("web, {owners}"), "replicas: 20"), deployment("web", "replicas: 2"));
    replay(&recorded(&live, "--preset restart", &input), "--manager scaler", &input)
        .fails(&["/metadata/managedFields"]);
    recorded(&live, "--manager scaler", &input);
    recorded(&input, "--manager scaler", &input);
}

#[test]
fn a_list_that_was_never_made_is_unknown() {
    let (live, web) = (deployment("web", "replicas: 20") + AUTOSCALER, deployment("web", "replicas: 2"));
    let folder = recorded(&live, "--preset restart", &web);
    replay(&folder, "--preset hpa", &web).fails(&["HorizontalPodAutoscaler default/*", "spec.listed"]);
    replay(&folder, "--preset hpa", &deployment("web", "replicas: 20")).ok();
    replay(&recorded(&live, "", &web), "--preset hpa", &web).fails(&["whether Deployment default/web exists"]);
    assert_contains(&replay(&recorded(&live, "--preset hpa", &web), "--preset hpa", &web).ok(), &["replicas: 20"]);

    let labelled =
        [1, 2].map(|number| config_map(&format!("c{number}, labels: {{a: b}}"), &format!("{{k: v{number}}}")));
    let folder = recorded(&labelled.concat(), "", &reading("cm/c1#k"));
    folder.write(
        "c.yaml",
        config("{resolve: {env: [{name: K, valueFrom: {configMapKeyRef: {matchLabels: {a: b}, key: k}}}]}}"),
    );
    replay(&folder, "-c c.yaml", &reading("K")).fails(&["ConfigMap default/[a=b]"]);
    folder.run("--fixtures live.yaml --record r.yaml -c c.yaml", &reading("K")).ok();
    assert_contains(&replay(&folder, "-c c.yaml", &reading("K")).ok(), &["v2"]);
}

#[test]
fn a_pull_request_can_add_a_workload_under_a_preset() {
    let (settings, presets) = (config_map("settings", "{}"), "--preset hpa,restart,immutable");
    let folder = recorded(AUTOSCALER, presets, &settings);
    let added =
        replay(&folder, &format!("{presets} --strict"), &(settings.clone() + &deployment("worker", "replicas: 2")));
    assert_contains(&added.stderr, &["note[taken-as-new]"]);
    added.ok();
    // A live autoscaler shows that this one isn't new.
    replay(&folder, presets, &(settings + &deployment("web", "replicas: 2"))).fails(&["Deployment default/web"]);
}

#[test]
fn a_recording_of_a_replay_knows_no_more_than_the_first() {
    let (folder, web) = (recorded("", "", &config_map("a", "{}")), deployment("web", ""));
    replay(&folder, "--preset restart --record second.yaml", &web).ok();
    folder.run("--fixtures second.yaml --keep-live /spec/replicas", &web).fails(&["error[unrecorded-read]"]);
}

#[test]
fn a_field_that_only_a_server_sets_comes_from_the_live_object() {
    let own = "--- {apiVersion: v1, kind: Service, metadata: {name: gateway}, spec: {ports: [{port: 443}]}}\n";
    let input = reading("svc/gateway#/status/loadBalancer/ingress/0/ip") + own;
    assert_contains(&replay(&recorded(GATEWAY, "", &input), "", &input).ok(), &["203.0.113.10"]);
    assert_contains(&replay(&recorded("", "", &input), "", &input).ok(), &["none"]);
    Folder::with(&[]).run("", &input).fails(&["error[no-live-state]"]);
}

/// This file pins the format, and must never be edited.
#[test]
fn a_recording_of_format_2_replays() {
    let folder = Folder::with(&[("r.yaml", &read("fixtures/recordings/v2.yaml"))]);
    let unknown_before = ["svc/gateway#/status/conditions", "bucket/b#/spec/a", "cm/gone#k"].map(reading);
    for input in unknown_before {
        assert_contains(&replay(&folder, "", &input).ok(), &["none"]);
    }
    assert_contains(&replay(&folder, "--preset hpa", &deployment("web", "replicas: 2")).ok(), &["replicas: 20"]);
}
