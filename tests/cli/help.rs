//! `--help`.

use crate::support::{assert_contains, prerender, read};

#[test]
fn every_command_is_listed_and_has_an_example() {
    let (overview, completions) = (prerender(&["--help"], "").ok(), prerender(&["completions", "bash"], "").ok());
    let commands = completions.lines().filter_map(|line| line.trim().strip_prefix("prerender,")?.strip_suffix(')'));
    let commands: Vec<&str> = commands.filter(|name| *name != "help").collect();
    assert!(commands.len() >= 16, "{commands:?}");
    for name in commands {
        assert_contains(&overview, &[&format!("\n  {name} ")]);
        assert_contains(&prerender(&["help", name], "").ok(), &["Example:", "prerender "]);
    }
    assert_contains(&prerender(&["fleet", "record", "--help"], "").ok(), &["prerender fleet record --context"]);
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
