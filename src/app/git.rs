//! Reads a repository with the user's `git`. The work tree, its index and its refs are untouched.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::diagnostics::{Problem, problem};
use crate::system::process::{self, DEFAULT_TIMEOUT, RunError, Streams};

/// These Git settings would leave files out, or write into the repository.
const SWITCHED_OFF: [&str; 4] = ["core.sparseCheckout", "index.sparse", "core.splitIndex", "core.fsmonitor"];

fn git(top: &Path) -> Command {
    let mut command = Command::new("git");
    // In a Git hook these name the hook's repository, which would be the wrong one for a submodule.
    command.current_dir(top).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    command.args(SWITCHED_OFF.iter().flat_map(|setting| ["-c".to_owned(), format!("{setting}=false")]));
    command
}

fn output(command: &mut Command, stdin: Stdio) -> Result<Vec<u8>, Problem> {
    process::run(command, Streams { stdin, ..Streams::default() }, DEFAULT_TIMEOUT).map_err(|error| match error {
        RunError::Failed { stderr, .. } => problem!(InvalidBase, "`git` failed: {}", stderr.trim()),
        RunError::TimedOut => {
            problem!(TimedOut, "`git` timed out after {}", humantime::format_duration(DEFAULT_TIMEOUT))
        }
        other => problem!(InvalidBase, "`git` {other}"),
    })
}

fn text_of(top: &Path, arguments: &[&str]) -> Result<String, Problem> {
    let printed = output(git(top).args(arguments), Stdio::null())?;
    Ok(String::from_utf8_lossy(&printed).trim().to_owned())
}

fn commit(top: &Path, revision: &str) -> Result<String, Problem> {
    text_of(top, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
}

pub fn is_revision(top: &Path, name: &str) -> bool {
    commit(top, name).is_ok()
}

/// The addresses of the checkout's remotes and submodules. Empty if it has none, or `git` can't tell.
pub fn known_urls(top: &Path) -> Vec<String> {
    let printed = text_of(top, &["config", "--file", ".git/config", "--get-regexp", r"\.url$"]).unwrap_or_default();
    printed.lines().filter_map(|line| Some(line.split_once(".url ")?.1.to_owned())).collect()
}

/// Says why the revision may be missing. Fails if `git` itself does.
fn unknown_revision(top: &Path, revision: &str) -> Result<Problem, Problem> {
    let help = if is_revision(top, &format!("origin/{revision}")) {
        &format!("did you mean origin/{revision}?")
    } else if text_of(top, &["rev-parse", "--is-shallow-repository"])? == "true" {
        "this clone is shallow: fetch the revision, or clone with full history (`fetch-depth: 0` on GitHub)"
    } else {
        "check its spelling, or run `git fetch`"
    };
    Ok(problem!(InvalidBase, "`{revision}` is neither a folder nor a revision that {} has", top.display()).help(help))
}

/// Copies a revision to the new folder `target`, with the submodules that are checked out. `skipped` starts at `top`.
pub fn export(top: &Path, revision: &str, skipped: Option<&Path>, target: &Path) -> Result<(), Problem> {
    let Ok(commit) = commit(top, revision) else { return Err(unknown_revision(top, revision)?) };
    let failure = |error: std::io::Error| problem!(InvalidBase, "can't copy {revision}: {error}");
    // This folder also marks the top of the repository for builds.
    let scratch = target.join(".git");
    fs::create_dir_all(&scratch).map_err(failure)?;
    let with_own_index = |arguments: &[&str]| {
        let mut command = git(top);
        command.env("GIT_INDEX_FILE", scratch.join("index")).args(arguments);
        command
    };
    output(&mut with_own_index(&["read-tree", &commit]), Stdio::null())?;
    let exclusion = skipped.map(|folder| OsString::from_iter([":(exclude,literal)".as_ref(), folder.as_os_str()]));
    let listing = output(with_own_index(&["ls-files", "--stage", "-z", "--", "."]).args(exclusion), Stdio::null())?;

    // Each entry is `MODE OBJECT STAGE<tab>PATH`.
    let entries = listing.split_inclusive(|byte| *byte == 0);
    let entries = entries.filter_map(|entry| Some(entry.split_at(memchr::memchr(b'\t', entry)? + 1)));
    let paths: Vec<u8> = entries.clone().flat_map(|(_, path)| path).copied().collect();
    fs::write(scratch.join("paths"), paths).map_err(failure)?;
    let prefix = OsString::from_iter(["--prefix=".as_ref(), target.as_os_str(), "/".as_ref()]);
    let paths = File::open(scratch.join("paths")).map_err(failure)?;
    output(with_own_index(&["checkout-index", "-z", "--stdin"]).arg(prefix), paths.into())?;

    // A submodule has the mode 160000.
    for (details, path) in entries.filter(|(details, _)| details.starts_with(b"160000 ")) {
        let [details, path] = [details, &path[..path.len() - 1]].map(String::from_utf8_lossy);
        if let Some(commit) = details.split(' ').nth(1)
            && top.join(&*path).join(".git").exists()
        {
            export(&top.join(&*path), commit, None, &target.join(&*path))?;
        }
    }
    Ok(())
}
