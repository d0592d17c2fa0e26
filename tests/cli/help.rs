//! `--help`.

use crate::support::{BINARY, assert_contains, command, prerender, read, run};

/// The commands that may follow `parent`, which is written as the completion script names it.
fn commands_of(parent: &str) -> Vec<String> {
    let completions = prerender(&["completions", "bash"], "").ok();
    let names =
        completions.lines().filter_map(|line| line.trim().strip_prefix(parent)?.strip_prefix(',')?.strip_suffix(')'));
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

#[test]
fn every_command_is_listed_and_has_a_short_help_with_examples_first() {
    let overview = prerender(&["--help"], "").ok();
    let mut lines = commands_of("prerender");
    lines.iter().for_each(|name| assert_contains(&overview, &[&format!("\n  {name} ")]));
    for parent in ["fleet", "argocd"] {
        let children = commands_of(&format!("prerender__subcmd__{parent}"));
        lines.extend(children.iter().map(|name| format!("{parent} {name}")));
    }
    assert!(lines.len() >= 26, "{lines:?}");
    for line in lines {
        let help = run(command(BINARY).arg("help").args(line.split(' ')).env("COLUMNS", "100"), "").ok();
        let opening = help.split("Usage:").next().unwrap();
        assert_contains(opening, &["Examples:", "prerender "]);
        assert!(help.lines().count() <= 120, "{help}");
    }
}

#[test]
fn the_help_on_references_and_the_manual_name_every_filter() {
    let message = prerender(&[], "{apiVersion: v1, kind: A, a: $(ref:a | nonsense)}").fails(&[]);
    let filters: Vec<&str> = message.split("the filters are ").nth(1).unwrap().trim().split(", ").collect();
    assert!(filters.len() > 20);
    assert_contains(&prerender(&["help", "references"], "").ok(), &filters);
    assert_contains(&read("docs/references.md"), &filters);
}

#[test]
fn a_misspelt_command_is_a_fault_in_the_command_line() {
    let run = prerender(&["chekc", "fixtures/shop"], "");
    assert_contains(&format!("{run:?}"), &["code: 2", "unknown command `chekc`; did you mean `check`?"]);
    prerender(&["absent.yaml"], "").fails(&["can't read absent.yaml"]);
}
