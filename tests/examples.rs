//! One test for each fixtures/examples/NAME/CASE, named NAME/CASE. `UPDATE_EXAMPLES=1` rewrites the expected files.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;

use crate::support::{BINARY, Folder, assert_contains, command, read, repository, run};

fn main() -> ExitCode {
    let update = std::env::var_os("UPDATE_EXAMPLES").is_some_and(|value| value == "1");
    let mut trials = vec![
        Trial::test("every_command_with_a_page_has_an_example", every_command_with_a_page_has_an_example),
        Trial::test("a_stale_example_fails_until_it_is_updated", a_stale_example_fails_until_it_is_updated),
    ];
    for function in functions() {
        for example in folders(&function) {
            let name =
                format!("{}/{}", function.file_name().unwrap().display(), example.file_name().unwrap().display());
            trials.push(Trial::test(name, move || check(&example, update)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn every_command_with_a_page_has_an_example() -> Result<(), Failed> {
    assert!(!functions().is_empty());
    for page in fs::read_dir(repository().join("docs/commands"))? {
        let examples = repository().join("fixtures/examples").join(page?.path().file_stem().unwrap());
        assert!(!folders(&examples).is_empty(), "{} has no example", examples.display());
    }
    Ok(())
}

fn a_stale_example_fails_until_it_is_updated() -> Result<(), Failed> {
    let example = Folder::with(&[("command", "absent.yaml\n"), ("expected.stdout", "old\n")]);
    let failure = check(example.root(), false).unwrap_err();
    assert_contains(failure.message().unwrap(), &["expected.stdout", "expected.stderr", "expected.code"]);
    check(example.root(), true)?;
    check(example.root(), false)
}

fn functions() -> Vec<PathBuf> {
    folders(&repository().join("fixtures/examples"))
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

fn check(example: &Path, update: bool) -> Result<(), Failed> {
    let line = read(example.join("command"));
    assert_eq!(line.lines().count(), 1, "`command` must be one line");
    let result = run(command(BINARY).current_dir(example).args(line.split_whitespace()), "");
    let mut differences = String::new();
    for (name, actual, when_absent) in [
        ("expected.stdout", result.stdout, ""),
        ("expected.stderr", result.stderr, ""),
        ("expected.code", format!("{}\n", result.code), "0\n"),
    ] {
        let path = example.join(name);
        let expected = if path.exists() { read(&path) } else { when_absent.to_owned() };
        if actual == expected {
            continue;
        }
        if !update {
            differences += &TextDiff::from_lines(&expected, &actual).unified_diff().header(name, "actual").to_string();
        } else if actual == when_absent {
            fs::remove_file(path)?;
        } else {
            fs::write(path, actual)?;
        }
    }
    if differences.is_empty() { Ok(()) } else { Err((differences + "UPDATE_EXAMPLES=1 accepts these changes.").into()) }
}
