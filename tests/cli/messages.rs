//! `--strict`, `--quiet`, `--message-format`, and a format in the environment.

use serde_json::json;

use crate::support::{BINARY, Folder, assert_contains, command, json_values, prerender, run};

const THING: &str = "{apiVersion: v1, kind: Thing, metadata: {name: t}}\n";

/// `--drop-namespace` warns of its `spec`.
const IN_SHOP: &str = "{apiVersion: v1, kind: Thing, metadata: {name: t, namespace: shop}, spec: {namespace: shop}}\n";

#[test]
fn strict_fails_on_a_warning_and_writes_nothing() {
    let folder = Folder::with(&[("live.yaml", "")]);
    let flags = ["--strict", "--fixtures", "live.yaml", "--record", "r.yaml"];
    for command in ["render", "diff", "explain"] {
        folder
            .prerender(&[&[command, "--drop-namespace"], &flags[..]].concat(), IN_SHOP)
            .fails(&["error[dangling-leftover]"]);
        assert!(!folder.root().join("r.yaml").exists());
    }
    assert_eq!(folder.prerender(&flags, IN_SHOP).ok(), IN_SHOP);
}

#[test]
fn a_log_that_cannot_be_written_fails_a_strict_run_before_any_output() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.prerender(&["--log-file", "missing/log"], THING).ok(), THING);
    folder.prerender(&["--strict", "--log-file", "missing/log"], THING).fails(&["error[log-not-written]"]);
    folder.prerender(&["--strict", "--log-file", "missing/log", "--out-dir", "out"], THING).fails(&["missing/log"]);
    assert!(!folder.root().join("out").exists());
}

#[test]
fn quiet_shows_only_errors_and_the_log_has_everything() {
    let folder = Folder::with(&[]);
    let quiet = folder.prerender(&["-q", "--drop-namespace", "--log-file", "log"], IN_SHOP);
    assert_eq!((quiet.stderr.clone(), quiet.ok()), (String::new(), IN_SHOP.replacen(", namespace: shop", "", 1)));
    assert_contains(&folder.read("log"), &["still names the namespace"]);
    prerender(&["--quiet", "--strict", "--drop-namespace"], IN_SHOP).fails(&["still names the namespace"]);
    let item = json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"namespace": "a"}, "spec": {"namespace": "a"}});
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [item]});
    let has_results =
        |flags: &[&str]| json_values(&prerender(flags, &list.to_string()).ok())[0].get("results").is_some();
    assert!(has_results(&["--drop-namespace"]) && !has_results(&["-q", "--drop-namespace"]));
}

#[test]
fn a_format_in_the_environment_applies_to_the_commands_that_have_it() {
    let with = |format: &str, name: &str| {
        run(command(BINARY).env("PRERENDER_OUTPUT", format).args([name, "fixtures/shop"]), "")
    };
    for (format, name) in
        [("yaml", "explain"), ("yaml", "diff"), ("yaml", "inventory"), ("markdown", "render"), ("table", "strip")]
    {
        let (set, unset) = (with(format, name), with("", name));
        assert_eq!((set.code, set.stdout), (unset.code, unset.stdout), "{name}");
    }
    assert!(with("json", "explain").json()[0]["references"].is_array());
    assert_eq!(with("yml", "explain").code, 2);
}

#[test]
fn a_message_for_a_program_is_one_line_whatever_the_input_holds() {
    let object = json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "t\n::error::100%##[group]"}, "k": "$(ref:V)"});
    let folder = Folder::with(&[("a,b%.json", &object.to_string())]);
    let messages = |format: &str| folder.prerender(&["a,b%.json", "--message-format", format], "").fails(&[]);
    let command = messages("github");
    assert!(command.starts_with("::error file=a%2Cb%25.json,line=1::") && command.lines().count() == 1, "{command}");
    assert_contains(&command, &["Thing t%0A::error::100%25"]);
    let line = messages("json");
    assert!(line.lines().count() == 1 && !line.contains("##["));
    let [message] = &json_values(&line)[..] else { panic!("{line}") };
    let expected = json!(["error", "a,b%.json", 1, "/k", object["metadata"]["name"]]);
    assert_eq!(
        json!([message["severity"], message["file"], message["line"], message["field"], message["object"]["name"]]),
        expected
    );
}
