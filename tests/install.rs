//! Installs the program as its users do, away from this checkout, and runs the README's example.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Folder, assert_contains, command, prerender, repository, run};

const PACKAGE: &str = env!("CARGO_PKG_NAME");
const YAML_PACKAGE: &str = "krm-prerender-yaml";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn the_packaged_crate_installs_and_runs_the_example() {
    let folder = Folder::with(&[]);
    let package = ["package", "--locked", "--offline", "--no-verify", "--allow-dirty", "--target-dir"];
    succeed(command(env!("CARGO")).args(package).arg(folder.root()));
    // -m: the archive's own dates are so old that Cargo would take an earlier build for current.
    for name in [PACKAGE, YAML_PACKAGE] {
        let archive = format!("package/{name}-{VERSION}.crate");
        succeed(command("tar").current_dir(folder.root()).args(["-xzmf", &archive]));
    }

    // The packaged program asks the registry for the YAML crate. It gets the one that was packaged with it.
    let patch = format!("[patch.crates-io]\n{YAML_PACKAGE}.path = '{YAML_PACKAGE}-{VERSION}'");
    folder.write(".cargo/config.toml", patch);
    let unpacked = folder.path(&format!("{PACKAGE}-{VERSION}"));
    succeed(command(env!("CARGO")).current_dir(&unpacked).args(["update", "--offline", "--workspace"]));
    let installed = install(&folder, &["--offline", "--path", &unpacked]);
    assert_works(&installed, Path::new(&unpacked));
}

#[test]
fn a_git_url_installs_and_runs_the_example() {
    let folder = Folder::with(&[]);
    let url = format!("file://{}", commit_working_tree().display());
    // With --offline, Cargo refuses even a file URL.
    let installed = install(&folder, &["--git", &url, PACKAGE]);
    succeed(command("git").current_dir(folder.root()).args(["clone", "--quiet", &url, "clone"]));
    assert_works(&installed, &folder.root().join("clone"));
}

fn succeed(command: &mut Command) -> String {
    run(command, "").ok().trim_end().to_owned()
}

/// The installs' target folder. In the tests' own, an install would replace the binary under test.
fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")
}

/// Starts the cache from the dependencies that were built for the tests, which saves minutes.
fn warm_cache() {
    let built = Path::new(env!("CARGO_BIN_EXE_prerender")).parent().unwrap();
    let profile = cache().join("debug");
    if !profile.exists() {
        std::fs::create_dir_all(&profile).unwrap();
        // Fingerprints go last, so that after an interrupted copy Cargo builds what is missing.
        succeed(command("cp").current_dir(built).args(["-Rp", "deps", "build", ".fingerprint"]).arg(&profile));
    }
}

/// Gives the installed binary.
fn install(folder: &Folder, source: &[&str]) -> String {
    // Both installs write the same binary in the cache.
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    warm_cache();
    let mut cargo = command("nice");
    cargo.current_dir(folder.root()).args([env!("CARGO"), "install", "--debug", "--locked", "--root", "installed"]);
    succeed(cargo.arg("--target-dir").arg(cache()).args(source));
    folder.path("installed/bin/prerender")
}

/// Gives a repository that holds the files as they are now, committed or not. The same files give the same URL and
/// commit, so Cargo's Git cache doesn't grow with each run.
fn commit_working_tree() -> PathBuf {
    let bare = cache().join("source.git");
    std::fs::create_dir_all(&bare).unwrap();
    let git = |arguments: &[&str]| {
        let mut git = command("git");
        git.env("GIT_DIR", &bare).env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "test"), ("EMAIL", "test@example.com"), ("DATE", "2020-01-01T00:00:00Z")] {
                git.env(format!("GIT_{role}_{field}"), value);
            }
        }
        succeed(git.args(arguments))
    };
    git(&["init", "--quiet", "--bare"]);
    git(&["--work-tree", repository().to_str().unwrap(), "add", "--all"]);
    let commit = git(&["commit-tree", "-m", "Working tree", &git(&["write-tree"])]);
    git(&["update-ref", "HEAD", &commit]);
    bare
}

/// Runs `binary` on the copy of the example that came with `sources`.
fn assert_works(binary: &str, sources: &Path) {
    assert_eq!(succeed(command(binary).arg("--version")), format!("prerender {VERSION}"));
    let rendered = run(command(binary).current_dir(sources).arg("fixtures/shop"), "").ok();
    assert_contains(&rendered, &["replicas: 3", "target: 203.0.113.10"]);
    assert_eq!(rendered, prerender(&["fixtures/shop"], "").ok());
}
