//! A program that hangs doesn't hang the run. Shell scripts stand in for kustomize.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use crate::support::{BINARY, Folder, Run, assert_contains, command, run};

const PRINT: &str = "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: built}}'";
/// Holds the pipes open until the test is over, which removes its folder.
const LINGER: &str = "(while [ -d \"$FOLDER\" ]; do sleep 0.1; done)";

fn build_with(folder: &Folder, script: &str, timeout: &str) -> Run {
    folder.write("app/kustomization.yaml", "resources: []");
    let program = folder.write("bin/kustomize", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = command(BINARY);
    // Landlock would keep a script from writing into the test's folder.
    command.current_dir(folder.root()).args(["--build", "app", "--confinement", "check", "--build-timeout", timeout]);
    command.env("PATH", format!("{}:/usr/bin:/bin", folder.path("bin"))).env("FOLDER", folder.root());
    let started = Instant::now();
    let outcome = run(&mut command, "");
    assert!(started.elapsed() < Duration::from_secs(60), "{script}");
    outcome
}

#[test]
fn a_build_that_hangs_is_killed() {
    let folder = Folder::with(&[]);
    build_with(&folder, "echo $$ > \"$FOLDER/id\"; exec sleep 600", "2s")
        .fails(&["`kustomize build` timed out after 2s", "--build-timeout"]);
    let probe = run(command("sh").args(["-c", "kill -0 \"$0\"", folder.read("id").trim()]), "");
    assert_ne!(probe.code, 0, "it is still running");
}

#[test]
fn output_that_never_ends_is_not_taken_for_whole() {
    for script in [format!("{PRINT}; {LINGER} & wait"), format!("{PRINT}; {LINGER} &")] {
        build_with(&Folder::with(&[]), &script, "1s").fails(&["timed out after 1s"]);
    }
}

#[test]
fn a_process_that_is_left_behind_delays_neither_a_result_nor_a_failure() {
    let output = build_with(&Folder::with(&[]), &format!("{PRINT}; {LINGER} >/dev/null &"), "5m").ok();
    assert_contains(&output, &["name: built"]);
    build_with(&Folder::with(&[]), &format!("echo broken >&2; {LINGER} & exit 3"), "5m")
        .fails(&["`kustomize build` failed (exit status: 3): broken"]);
}
