//! `--strict`, `--quiet`, and a format in the environment.

use serde_json::json;

use crate::support::{BINARY, Folder, assert_contains, command, json_values, prerender, run};

const THING: &str = "{apiVersion: v1, kind: Thing, metadata: {name: t}}\n";

#[test]
fn strict_fails_on_a_warning_and_writes_nothing() {
    let folder = Folder::with(&[("live.yaml", "")]);
    let flags = ["--strict", "--fixtures", "live.yaml", "--record", "r.yaml"];
    for command in ["render", "diff", "explain"] {
        folder.prerender(&[&[command, "--var", "A=1"], &flags[..]].concat(), THING).fails(&["error: the variable `A`"]);
        assert!(!folder.root().join("r.yaml").exists());
    }
    assert_eq!(folder.prerender(&flags, THING).ok(), THING);
}

#[test]
fn quiet_shows_only_errors_and_the_log_has_everything() {
    let folder = Folder::with(&[]);
    let quiet = folder.prerender(&["-q", "--var", "A=1", "--log-file", "log"], THING);
    assert_eq!((quiet.stderr.clone(), quiet.ok()), (String::new(), THING.to_owned()));
    assert_contains(&folder.read("log"), &["never used"]);
    prerender(&["--quiet", "--strict", "--var", "A=1"], THING).fails(&["never used"]);
    let list = json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [{"apiVersion": "v1", "kind": "Thing"}]});
    assert_eq!(json_values(&prerender(&["-q", "--var", "A=1"], &list.to_string()).ok()), [list]);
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
