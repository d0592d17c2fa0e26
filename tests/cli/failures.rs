//! A failure names its cause and place, writes no manifests, and shows no secret.

use crate::support::{Folder, config, prerender};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {encoded: dG9wLXNlY3JldC0y}\nstringData:\n  plain: top-secret-x7Q\n";

/// The fault comes on the line after a secret value.
fn failure(rest: &str, phrases: &[&str]) -> String {
    let stderr = Folder::with(&[("app.yaml", &format!("{SECRET}{rest}"))]).prerender(&["app.yaml"], "").fails(phrases);
    for secret in ["top-secret", "dG9wLXNlY3Jl"] {
        assert!(!stderr.contains(secret), "{stderr}");
    }
    stderr
}

fn config_map(data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:\n{data}\n")
}

#[test]
fn broken_yaml() {
    for broken in [
        "  b: \"top-secret-3",
        "  b: *top-secret-3",
        "  b: top-secret-3: x",
        "  b: !!int top-secret-3",
        "  b: \"top-secret-\\3\"",
    ] {
        failure(broken, &["invalid YAML", "app.yaml:7"]);
    }
    failure(&config_map("  a: b: c"), &["app.yaml:12", "a: b: c"]);
}

#[test]
fn no_objects() {
    for empty in ["", "# nothing\n---\nnull\n", "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": []}"] {
        prerender(&[], empty).fails(&["no objects in the input", "--allow-empty"]);
        assert_eq!(prerender(&["--allow-empty"], empty).ok(), empty);
    }
}

#[test]
fn a_missing_key() {
    failure(
        "  b: top-secret-3 $(ref:secret/s#plian)",
        &["no key `plian`; did you mean `plain`?", "app.yaml:7", "/stringData/b"],
    );
}

#[test]
fn a_failed_cast() {
    failure("  b: $(ref:secret/s#encoded | default \"top-secret-3\" | number)", &["not a number", "app.yaml:7"]);
    failure("  b: $(ref:secret/s#plain | json)", &["not valid JSON", "app.yaml:7"]);
}

#[test]
fn a_cycle() {
    let cycle = "ConfigMap c /data/a -> ConfigMap c /data/b -> ConfigMap c /data/a";
    let stderr = failure(&config_map("  a: $(ref:cm/c#b)\n  b: $(ref:cm/c#a)"), &[cycle, "app.yaml:13"]);
    assert_eq!(stderr.matches("error").count(), 1);
}

#[test]
fn a_secret_bound_for_a_config_map() {
    failure(
        &config_map("  a: top-secret-x7Q $(ref:secret/s#plain)"),
        &["secret value can't be written to a ConfigMap", "app.yaml:12"],
    );
}

#[test]
fn an_unknown_config_field() {
    failure(
        &format!("---\n{}", config("{resolve: {exlude: []}}")),
        &["unknown field `exlude`", "did you mean `exclude`?", "app.yaml:11"],
    );
}

#[test]
fn a_secret_on_the_same_line_is_not_shown() {
    let secret = r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":{"a":"pw1"}}"#;
    let stderr = prerender(&[], &format!(r#"{secret}{{"apiVersion":"v1","kind":"Thing","v":"$(ref:x)"}}{secret}"#))
        .fails(&["$(ref:x)"]);
    assert!(!stderr.contains("pw1"), "{stderr}");
}

#[test]
fn three_faults_give_three_messages() {
    let rest = format!(
        "  b: $(ref:secret/s#nope)\n{}---\n{}",
        config_map("  a: $(ref:cm/c#b | number)\n  b: many"),
        config("{stpes: []}")
    );
    let stderr = failure(&rest, &[]);
    assert_eq!(stderr.matches("error[").count(), 3);
    insta::assert_snapshot!(stderr);
}

#[test]
fn a_rule_is_not_blamed_for_an_input_that_cannot_be_read() {
    let stderr = Folder::with(&[]).prerender(&["strip", "--keep", "/status", "nope.yaml"], "").fails(&["can't read"]);
    assert!(!stderr.contains("warning"), "{stderr}");
}

#[test]
fn wrong_usage_is_exit_2() {
    for arguments in [
        &["--nope"][..],
        &["--cluster", "--fixtures", "x"],
        &["--var", "x"],
        &["--timeout", "soon"],
        &["strip", "--keep", "spec"],
    ] {
        let run = prerender(arguments, SECRET);
        assert_eq!((run.code, &*run.stdout), (2, ""), "{arguments:?}");
    }
}
