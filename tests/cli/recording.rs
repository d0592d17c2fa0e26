use crate::support::{Folder, assert_contains, prerender, read};

fn record(folder: &Folder, flags: &[&str]) -> String {
    prerender(&[&["fixtures/shop", "--record", &folder.path("r.yaml")], flags].concat(), "").ok()
}

#[test]
fn a_withheld_value_is_an_error_unless_it_is_faked() {
    let folder = Folder::with(&[]);
    let expected = record(&folder, &[]);
    let replay =
        |flags: &[&str]| prerender(&[&["fixtures/shop", "--fixtures", &folder.path("r.yaml")], flags].concat(), "");
    assert!(folder.read("r.yaml").contains("password: (withheld"));
    replay(&[]).fails(&["withholds this value of Secret db/login", "--fake-secrets"]);
    assert_eq!(replay(&["--fake-secrets"]).ok(), expected.replace("not%2Fa%40real-one", "FAKE-password"));
    record(&folder, &["--record-secrets"]);
    assert_eq!(replay(&[]).ok(), expected);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(folder.path("r.yaml")).unwrap()) & 0o777, 0o600);
}

/// This file was written by a released version, and must never be edited.
#[test]
fn a_recording_of_format_1_replays() {
    let stored = "fixtures/recordings/v1.yaml";
    assert_contains(
        &prerender(&["fixtures/shop", "--fixtures", stored, "--fake-secrets"], "").ok(),
        &["203.0.113.10", "FAKE-password"],
    );
    let later = Folder::with(&[("r.yaml", &read(stored).replace("version: 1", "version: 3"))]);
    prerender(&["fixtures/shop", "--fixtures", &later.path("r.yaml")], "").fails(&["format version"]);
}

#[test]
fn a_recording_in_an_input_folder_is_not_applied() {
    let folder =
        Folder::with(&[("a.yaml", "apiVersion: v1\nkind: Thing\n"), ("r.yaml", &read("fixtures/recordings/v1.yaml"))]);
    assert_eq!(folder.prerender(&["."], "").ok(), "apiVersion: v1\nkind: Thing\n");
}

#[test]
fn a_used_list_item_keeps_its_index_and_its_key() {
    let live = "{apiVersion: x/v1, kind: T, metadata: {name: t}, status: {noise: 1, l: [{k: a, v: 1}, {k: b, v: 2, at: now}, {k: c, v: 3}]}}";
    let (folder, input) = (
        Folder::with(&[("live.yaml", live)]),
        "{apiVersion: v1, kind: U, a: $(ref:t/t#/status/l/1/v), b: '$(ref:t/t#/status/l/[k=c]/v)'}",
    );
    let expected = folder.prerender(&["--fixtures", "live.yaml", "--record", "r.yaml"], input).ok();
    assert_eq!(folder.prerender(&["--fixtures", "r.yaml"], input).ok(), expected);
    assert!(!folder.read("r.yaml").contains("noise") && !folder.read("r.yaml").contains("now"));
}

#[test]
fn the_same_state_still_gives_that_recording() {
    let folder = Folder::with(&[]);
    record(&folder, &[]);
    assert_eq!(folder.read("r.yaml"), read("fixtures/recordings/v1.yaml"));
    let verified = prerender(&["fixtures/shop", "--record", "fixtures/recordings/v1.yaml", "--verify"], "");
    assert_eq!((verified.code, &*verified.stderr), (0, ""));
}
