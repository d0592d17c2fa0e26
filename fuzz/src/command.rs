//! The targets that only the command line reaches. libFuzzer sees no coverage in another process.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::parsers::assert_parses;

const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: b, g: '2'}}}";

/// Runs the program in a folder that has `text` as `text.yaml` and `text.env`. Gives its output if it succeeds.
fn run(prerender: &Path, arguments: &[&str], text: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [("text.yaml", text), ("text.env", text), ("object.yaml", OBJECT)] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let output = Command::new(prerender)
        .args(arguments)
        .current_dir(folder.path())
        .env_clear()
        .env("HOME", folder.path())
        .env("SOPS_AGE_KEY", env::var_os("FUZZ_AGE_KEY").unwrap_or_default())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    // A panic exits with 101. An abort exits with 1, as a refusal does, but only a refusal starts a line with `error`.
    let is_refusal =
        matches!(output.status.code(), Some(1 | 2)) && stderr.lines().any(|line| line.starts_with("error"));
    assert!(output.status.success() || is_refusal, "{}\n{stderr}", output.status);
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

pub fn label_selector(prerender: &Path, text: &str) {
    // An argument can't hold a zero byte.
    let selector = format!("--selector={}", text.replace('\0', ""));
    run(prerender, &["diff", &selector, "--fixtures", "object.yaml", "object.yaml"], "");
}

pub fn decrypt(prerender: &Path, text: &str) {
    for input in [&["text.yaml"][..], &["--var-file", "text.env", "object.yaml"]] {
        if let Some(output) = run(prerender, &[&["--decrypt", "all"], input].concat(), text) {
            assert_parses(&output);
        }
    }
}

pub fn migrate(prerender: &Path, tool: &str, text: &str) {
    if let Some(output) = run(prerender, &["migrate", "--from", tool, "text.yaml"], text) {
        assert_parses(&output);
    }
}
