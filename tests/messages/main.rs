//! Snapshots of whole messages. Each NAME.case is a test, and NAME.snap beside it shows what the user sees.
//!
//! A case has commands for `sh`, and then the files that they find:
//!
//! ```text
//! # A comment.
//! $ a command that prepares something, and must succeed
//! $ prerender app.yaml
//! -- app.yaml --
//! kind: ConfigMap
//! ```
//!
//! Files under `bin/` stand in for programs. A case in `codes/` is named CODE or CODE.ANYTHING, and its last command
//! must give that code. A case in `formats/` must give an error, a warning and a note.

#[path = "../support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use crate::support::{BINARY, Folder, Run, assert_contains, command, read, repository, run};

/// The codes that no case can give, and what each one needs.
const OUT_OF_REACH: &[(&str, &str)] = &[
    ("incomplete-export", "a server with an API that is down"),
    ("not-there-yet", "a server to record"),
    ("read-failed", "a server that fails"),
    ("system-failure", "a system that refuses a thread, or a broken build of the program"),
    ("unserved-version", "a server's list of its APIs"),
    ("unverified-mac", "sops, to encrypt a file with a new key"),
];

fn main() -> ExitCode {
    let mut trials = vec![
        Trial::test("every_code_has_a_case_or_a_reason", every_code_has_a_case_or_a_reason),
        Trial::test("every_snapshot_has_a_case", every_snapshot_has_a_case),
    ];
    for case in files("codes", "case") {
        trials.push(Trial::test(format!("codes/{}", name(&case)), move || shows_its_code(&case)));
    }
    for case in files("formats", "case") {
        trials.push(Trial::test(format!("formats/{}", name(&case)), move || shows_every_level(&case)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn every_code_has_a_case_or_a_reason() -> Result<(), Failed> {
    let cases = files("codes", "case");
    let mut accounted_for: BTreeSet<&str> = cases.iter().map(|case| code(case)).collect();
    for (code, need) in OUT_OF_REACH {
        assert!(accounted_for.insert(code), "`{code}` has a case, so it doesn't need {need}");
    }
    let levels = documented_levels();
    let documented: BTreeSet<&str> = levels.keys().map(String::as_str).collect();
    let missing = &documented - &accounted_for;
    assert!(missing.is_empty(), "add tests/messages/codes/CODE.case, or an entry in OUT_OF_REACH, for {missing:?}");
    let unknown = &accounted_for - &documented;
    assert!(unknown.is_empty(), "docs/messages.md doesn't have {unknown:?}");
    Ok(())
}

fn every_snapshot_has_a_case() -> Result<(), Failed> {
    for snapshot in [files("codes", "snap"), files("formats", "snap")].concat() {
        assert!(snapshot.with_extension("case").is_file(), "{} has no case", snapshot.display());
    }
    Ok(())
}

fn shows_its_code(case: &Path) -> Result<(), Failed> {
    let (line, result) = play(case);
    let code = code(case);
    let level = documented_levels().remove(code).ok_or("docs/messages.md has no code of this name")?;
    // `more-messages` takes the level of the messages that are left out, and its case leaves out warnings.
    let level = if code == "more-messages" { "warning" } else { &level };
    assert_contains(&result.stderr, &[&format!("{level}[{code}]: ")]);
    assert_snapshot(case, &transcript(&line, &result));
    Ok(())
}

/// The snapshot has stdout too, because a ResourceList's results go there.
fn shows_every_level(case: &Path) -> Result<(), Failed> {
    let (line, result) = play(case);
    let note = if name(case) == "github" { "notice" } else { "note" };
    assert_contains(&result.stderr, &["error", "warning", note]);
    assert_snapshot(case, &format!("{}\nstdout:\n{}", transcript(&line, &result), result.stdout));
    Ok(())
}

fn transcript(line: &str, result: &Run) -> String {
    format!("$ {line}\nexit code: {}\n\n{}", result.code, result.stderr)
}

fn assert_snapshot(case: &Path, text: &str) {
    let folder = case.parent().unwrap();
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name(case), text);
    });
}

/// Runs a case in a new folder. Gives its last command, and the result with `[FOLDER]` for that folder's path.
fn play(case: &Path) -> (String, Run) {
    let text = read(case);
    let (mut commands, inputs) = parse(&text);
    let folder = Folder::with(&[]);
    for (name, contents) in inputs {
        let path = folder.write(name, contents);
        if name.starts_with("bin/") {
            fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        }
    }
    let last = commands.pop().expect("a case needs a line that starts with `$ `");
    for line in commands {
        shell(&folder, line).ok();
    }
    let mut result = shell(&folder, last);
    result.stderr = result.stderr.replace(folder.root().canonicalize().unwrap().to_str().unwrap(), "[FOLDER]");
    (last.to_owned(), result)
}

/// Gives a case's commands, and the name and contents of each of its files.
fn parse(text: &str) -> (Vec<&str>, Vec<(&str, String)>) {
    let mut commands = Vec::new();
    let mut inputs = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
            inputs.push((name, String::new()));
        } else if let Some((_, contents)) = inputs.last_mut() {
            contents.extend([line, "\n"]);
        } else if let Some(command) = line.strip_prefix("$ ") {
            commands.push(command);
        } else {
            assert!(line.starts_with('#'), "this is no command, comment or file: {line:?}");
        }
    }
    (commands, inputs)
}

/// The environment is built from nothing, so that no setting of the user's changes a message.
fn shell(folder: &Folder, line: &str) -> Run {
    let programs = Path::new(BINARY).parent().unwrap().display();
    let path = format!("{}:{programs}:{}", folder.path("bin"), std::env::var("PATH").unwrap());
    let mut shell = command("sh");
    shell.args(["-c", line]).current_dir(folder.root()).env_clear().env("PATH", path).env("HOME", folder.root());
    shell.envs([
        ("KUBECONFIG", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_AUTHOR_NAME", "test"),
        ("GIT_COMMITTER_NAME", "test"),
        ("EMAIL", "test@example.com"),
    ]);
    run(&mut shell, "")
}

/// The level of each code, from the rows of docs/messages.md.
fn documented_levels() -> BTreeMap<String, String> {
    let mut levels = BTreeMap::new();
    for line in read("docs/messages.md").lines() {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        if let ["", code, level @ ("error" | "warning" | "note"), ..] = cells[..] {
            levels.insert(code.trim_matches('`').to_owned(), level.to_owned());
        }
    }
    levels
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/messages").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    paths
}

fn name(case: &Path) -> &str {
    case.file_stem().unwrap().to_str().unwrap()
}

fn code(case: &Path) -> &str {
    name(case).split('.').next().unwrap()
}
