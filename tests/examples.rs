//! Runs each functions/NAME/examples/CASE. `UPDATE_EXAMPLES=1` rewrites the expected files instead.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use similar::TextDiff;

use crate::support::{BINARY, Folder, assert_contains, command, read, repository, run};

#[test]
fn every_example_gives_what_it_shows() {
    let update = std::env::var_os("UPDATE_EXAMPLES").is_some_and(|value| value == "1");
    let faults = faults(&repository().join("functions"), update);
    assert!(faults.is_empty(), "{}\nUPDATE_EXAMPLES=1 accepts changed output.", faults.join("\n"));
}

#[test]
fn each_broken_example_and_missing_part_is_named() {
    let functions = Folder::with(&[
        ("bare/notes.txt", ""),
        ("step/README.md", ""),
        ("step/examples/no-command/app.yaml", ""),
        ("step/examples/fails/command", "absent.yaml\n"),
        ("step/examples/stale/command", "--version\n"),
        ("step/examples/stale/expected.stdout", "old\n"),
    ]);
    let expected = [
        "bare: no README.md",
        "bare: no example",
        "no-command: `command`",
        "fails/expected.code",
        "fails/expected.stderr",
        "stale/expected.stdout",
    ];
    assert_contains(&faults(functions.root(), false).join("\n"), &expected);
    faults(functions.root(), true);
    assert_eq!(faults(functions.root(), false).len(), 3, "an update mends only the expected files");
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

fn faults(root: &Path, update: bool) -> Vec<String> {
    let functions = folders(root);
    assert!(!functions.is_empty(), "nothing in {}", root.display());
    let mut faults = Vec::new();
    for function in functions {
        if !function.join("README.md").is_file() {
            faults.push(format!("{}: no README.md", function.display()));
        }
        let examples = folders(&function.join("examples"));
        if examples.is_empty() {
            faults.push(format!("{}: no example", function.display()));
        }
        faults.extend(examples.iter().flat_map(|example| differences(example, update)));
    }
    faults
}

fn differences(example: &Path, update: bool) -> Vec<String> {
    let line = fs::read_to_string(example.join("command")).unwrap_or_default();
    if line.lines().count() != 1 {
        return vec![format!("{}: `command` must be a file of one line", example.display())];
    }
    let result = run(command(BINARY).current_dir(example).args(line.split_whitespace()), "");
    let mut differences = Vec::new();
    // The last of each row is what an absent file stands for.
    for (name, actual, implied) in [
        ("expected.stdout", result.stdout, ""),
        ("expected.stderr", result.stderr, ""),
        ("expected.code", format!("{}\n", result.code), "0\n"),
    ] {
        let path = example.join(name);
        let mut expected = if path.exists() { read(&path) } else { implied.to_owned() };
        if name == "expected.code" {
            expected = format!("{}\n", expected.trim());
        }
        if actual == expected {
            continue;
        }
        if !update {
            let diff = TextDiff::from_lines(&expected, &actual).unified_diff().header("expected", "actual").to_string();
            differences.push(format!("{} differs:\n{diff}", path.display()));
        } else if actual == implied {
            fs::remove_file(path).unwrap();
        } else {
            fs::write(path, actual).unwrap();
        }
    }
    differences
}
