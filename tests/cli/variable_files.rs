//! `--var-file`, `resolve.varFiles`, and SOPS documents for which there is no key. The end-to-end tests have keys.

use serde_json::{Value, json};

use crate::support::{BINARY, Folder, Run, assert_contains, command, config, run};

fn thing(fields: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: t}}\nspec: {fields}\n")
}

fn value_in(name: &str, text: impl AsRef<[u8]>) -> Run {
    let folder = Folder::with(&[]);
    folder.write(name, text);
    folder.prerender(&["--var-file", name, "-o", "json"], &thing("$(ref:A)"))
}

fn spec(run: Run) -> Value {
    run.json().remove(0)["spec"].take()
}

#[test]
fn dotenv_is_read_as_people_save_it() {
    for (text, value) in [
        ("A=1", "1"),
        ("\u{feff}# note\r\n\r\nexport A = x y # why\r\n", "x y"),
        ("A=first\nA=last", "last"),
        ("A=a#b=c", "a#b=c"),
        ("A= # nothing", ""),
        ("B=1\nA=$B ${B} $(ref:B)", "$B ${B} $(ref:B)"),
        (r#"A="a \"q\" # \n\\ $B \d" # why"#, "a \"q\" # \n\\ $B \\d"),
        (r#"A='a\n "q"'"#, r#"a\n "q""#),
        ("A=\"one\r\n  two\r\n\"\r\nB=2", "one\n  two\n"),
        ("A: it's é", "it's é"),
        ("export=1\nA=é", "é"),
    ] {
        assert_eq!(spec(value_in("vars.env", text)), value, "{text}");
    }
    let utf16: Vec<u8> = "\u{feff}A=é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(spec(value_in(".env", utf16)), "é");
}

#[test]
fn a_fault_in_a_file_gives_its_line_and_quotes_nothing() {
    for (name, text, phrase) in [
        ("v.env", "A=1\nhunter2", "v.env:2"),
        ("v.env", "A=\"hunter2\nB=1", "never closed"),
        ("v.env", "A='hunter2'x", "closing quote"),
        ("v.env", "A=hunter2\rB=1\r", "carriage return"),
        ("v.env", "A\0=\0x\0\n\0", "UTF-16 without a BOM"),
        ("v.yaml", "\0A\0:\0 \0x", "UTF-16 without a BOM"),
        ("v", "A = <sensitive>", "output -json"),
        ("v", "db:\n  A: hunter2", "v:2"),
        ("v.yaml", "B: 1\nA: *hunter2", "v.yaml:2"),
        ("v.json", "[\"hunter2\"]", "not a list"),
        ("v.yaml", "{apiVersion: v1, kind: Secret, metadata: {}, A: hunter2}", "Kubernetes object"),
    ] {
        assert!(!value_in(name, text).fails(&[phrase]).contains("hunter2"), "{text}");
    }
}

#[test]
fn yaml_json_and_terraform_keep_their_types() {
    assert_eq!(
        spec(value_in("v.yml", "A: {port: 80, tags: [x], 'on': true}")),
        json!({"port": 80, "tags": ["x"], "on": true})
    );
    assert_eq!(spec(value_in("outputs", r#"{"A": {"sensitive": false, "type": "number", "value": 3}}"#)), 3);
    assert_eq!(spec(value_in("v.json", r#"{"A": {"value": 3}}"#)), json!({"value": 3}));
    value_in("v.json", r#"{"A": {"sensitive": true, "type": "string", "value": "x"}}"#)
        .fails(&["a secret value can't be written"]);
    let folder = Folder::with(&[("v.yaml", "N: 1.10")]);
    assert_eq!(spec(folder.prerender(&["--var-file", "v.yaml", "-o", "json"], &thing("v$(ref:N)"))), "v1.10");
}

#[test]
fn later_sources_win_and_explain_names_the_line() {
    let settings = "{resolve: {varFiles: [one.env, 'vars/$(ref:TIER).yaml'], env: [{name: A, value: env}, {name: E, value: env}]}}";
    let folder = Folder::with(&[
        ("app/render.yaml", &config(settings)),
        ("app/t.yaml", &thing("'$(ref:A) $(ref:B) $(ref:C) $(ref:D) $(ref:E)'")),
        ("app/one.env", "A=one\nB=one\nC=one\nD=one"),
        ("app/vars/prod.yaml", "B: two\nC: two\nD: two"),
        ("app/vars/other.yaml", "kind: not-a-manifest"),
        ("flag.env", "\nC=file\nD=file\nUNUSED=1"),
    ]);
    let flags = ["app", "--strict", "--var", "D=flag", "--var", "TIER=prod", "--var-file", "flag.env"];
    assert_eq!(spec(folder.prerender(&[&flags[..], &["-o", "json"]].concat(), "")), "one two file flag env");
    assert_contains(
        &folder.prerender(&[&["explain"], &flags[..]].concat(), "").ok(),
        &["app/one.env:1", "app/vars/prod.yaml:1", "flag.env:2"],
    );
    folder.prerender(&[&flags[..], &["--log-file", "app/one.env"]].concat(), "").fails(&["would replace"]);
}

#[test]
fn a_tenants_variable_files_stay_in_its_repository() {
    let folder = Folder::with(&[("private.env", "A=x"), ("repo/t.yaml", &thing("$(ref:A)"))]);
    folder.write("repo/render.yaml", config("{resolve: {varFiles: [../private.env]}}"));
    let mut plugin = command(BINARY);
    run(plugin.args(["argocd", "generate"]).current_dir(folder.path("repo")).env("ARGOCD_APP_SOURCE_PATH", "."), "")
        .fails(&["leaves the repository"]);
}

#[test]
fn a_fleets_clusters_take_variable_files() {
    let clusters = "[{name: x, varFiles: [x.env], vars: {B: own}}]";
    let fleet = format!(
        "{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {{clusters: {clusters}, apps: [{{name: a, path: '$(ref:APP).yaml'}}]}}}}"
    );
    let folder =
        Folder::with(&[("fleet.yaml", &fleet), ("x.env", "APP=t\nB=file"), ("t.yaml", &thing("$(ref:APP)-$(ref:B)"))]);
    folder.prerender(&["fleet", "render"], "").ok();
    assert_eq!(folder.read("rendered/x/a/thing-t.yaml"), thing("t-own"));
}

const SEALED: &str = r#"apiVersion: v1
kind: Secret
metadata: {name: vars}
stringData: {TOKEN: "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"}
sops: {mac: "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]", version: 3.7.3}
"#;

#[test]
fn with_no_key_only_a_review_takes_a_live_value_or_a_stand_in() {
    let folder = Folder::with(&[
        (
            "plain.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: vars}, stringData: {TOKEN: made-up, TOKN: only-live}}",
        ),
        ("sealed.yaml", SEALED),
        ("config.yaml", &config("{resolve: {envFrom: [{secretMapRef: {name: vars}}]}}")),
        ("v.yaml", "V: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\nsops: {mac: x}"),
    ]);
    let render = |reference: &str, line: &str| {
        let app = format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: app}}, stringData: {{token: '$(ref:{reference})'}}}}"
        );
        folder.prerender(&Vec::from_iter(["-", "-o", "json"].into_iter().chain(line.split(' '))), &app)
    };
    let token = |run: Run| run.json().remove(0)["stringData"]["token"].take();
    // The live value may be the one that the input is to replace.
    render("secret/vars#TOKEN", "sealed.yaml --fixtures plain.yaml").fails(&["encrypted with SOPS", "`live:`"]);
    assert_eq!(token(render("live:secret/vars#TOKEN", "sealed.yaml --fixtures plain.yaml")), "made-up");
    assert_eq!(token(render("TOKEN", "sealed.yaml --fixtures plain.yaml -c config.yaml --fake-secrets")), "made-up");
    let reader = "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {token: $(ref:secret/vars#TOKEN)}}";
    assert_contains(
        &folder.prerender(&["explain", "-", "sealed.yaml", "--fixtures", "plain.yaml"], reader).ok(),
        &["(secret)"],
    );
    for line in ["sealed.yaml", "--fixtures sealed.yaml", "sealed.yaml --fixtures sealed.yaml"] {
        render("secret/vars#TOKEN | default \"d\"", line).fails(&["encrypted with SOPS", "--decrypt"]);
        assert_eq!(token(render("secret/vars#TOKEN", &format!("{line} --fake-secrets"))), "FAKE-TOKEN");
        render("secret/vars#TOKN", &format!("{line} --fake-secrets")).fails(&["did you mean `TOKEN`"]);
    }
    render("secret/vars#TOKN", "sealed.yaml --fixtures plain.yaml").fails(&["did you mean `TOKEN`"]);
    render("V", "--var-file v.yaml").fails(&["the variable `V` is encrypted"]);
    assert_eq!(token(render("V", "--var-file v.yaml --fake-secrets")), "FAKE-V");
    assert_eq!(token(render("V", "--var-file v.yaml --defer-secrets")), "$(ref:V)");
    assert_eq!(token(render("V | default 1 | trim", "--var-file v.yaml --defer-secrets")), "$(ref:V | trim)");
}

#[test]
fn names_that_yaml_reads_as_one_boolean_are_different_variables() {
    let folder = Folder::with(&[("v.yaml", "N : 3\nNO: norway\nY: 1\nON: 2\nY: 4\n")]);
    let input =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: '$(ref:N) $(ref:NO) $(ref:Y) $(ref:ON)'}}";
    assert_eq!(folder.prerender(&["--var-file", "v.yaml", "-o", "json"], input).json()[0]["data"]["a"], "3 norway 4 2");
}
