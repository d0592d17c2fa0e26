//! Stores that are files and programs. The end-to-end tests have Vault and AWS.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{
    BINARY, Folder, Run, assert_contains, command, config, config_map, deployment, read, run, secret,
};

const FILE: &str = "--store s=file:store.yaml";
const STORE: &str =
    "kv/db: {password: hunter2-x, host: db.example, port: 5432}\nkv/token: tok-en-1\nkv/short: {pin: '1234'}\n";

fn with_program(script: &str) -> Folder {
    let folder = Folder::with(&[("store.yaml", STORE)]);
    let program = folder.write("get", format!("#!/bin/sh\necho \"$#:$1\" >> calls\n{script}\n"));
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

fn render(folder: &Folder, flags: &str, text: &str) -> Run {
    folder.run(&format!("-o json {flags}"), &secret("s", &json!({"k": text}).to_string()))
}

#[track_caller]
fn value(run: Run) -> String {
    run.json()[0]["stringData"]["k"].as_str().unwrap().to_owned()
}

#[test]
fn a_store_gives_keys_one_value_or_a_whole_map() {
    let folder = with_program("");
    let text = "$(ref:s:kv/$(ref:NAME)#password | upper):$(ref:s:kv/db#port) $(ref:s:kv/token) $(ref:s:kv/none#a | default \"d\")";
    assert_eq!(value(render(&folder, &format!("{FILE} --var NAME=db"), text)), "HUNTER2-X:5432 tok-en-1 d");
    let whole = folder.run(&format!("{FILE} -o json"), &secret("s", "$(ref:s:kv/db)")).json();
    assert_eq!(whole[0]["stringData"], json!({"host": "db.example", "password": "hunter2-x", "port": "5432"}));
    let document = value(render(&folder, FILE, "$(ref:s:kv/db | string)"));
    assert_eq!(document, r#"{"host":"db.example","password":"hunter2-x","port":5432}"#);
    render(&folder, FILE, "$(ref:s:kv/db?version=2#host | default 1)").fails(&["keeps no versions"]);
    render(&folder, FILE, "$(ref:s:kv/db#pasword)").fails(&["did you mean `password`"]);
    render(&folder, FILE, "$(ref:s:kv/token#a | default \"d\")").fails(&["is one value"]);
    render(&folder, FILE, "$(ref:other:kv/db#a | default \"d\")").fails(&["error[undeclared-store]"]);
    render(&folder, "--fixtures store.yaml --waive skipped-document", "$(ref:s:kv/db#a | default \"d\")")
        .fails(&["error["]);
    assert_eq!(value(render(&folder, "--fake-secrets", "$(ref:s:kv/db#password)")), "FAKE-password");
    assert_eq!(
        value(render(
            &folder,
            "--store s=file:store.yaml",
            "$(ref:s:kv/db#host | upper | replaceFirst \"E\" \"ß\" | upper)"
        )),
        "DB.ßXAMPLE"
    );
}

#[test]
fn its_values_are_secret_unless_they_are_listed_as_public() {
    let folder = with_program("");
    let line = format!("{FILE} -c render.yaml");
    let public = |entry: &str| folder.write("render.yaml", config(&format!("{{resolve: {{public: ['{entry}']}}}}")));
    let settings = config_map("c", "{host: '$(ref:s:kv/db#host)'}");
    for entry in ["secret/*#host", "s:kv/db#port", "other:*"] {
        public(entry);
        folder.run(&line, &settings).fails(&["error[misplaced-secret]"]);
    }
    public("s:kv/*#host");
    for flags in ["", "--external-secrets"] {
        assert_contains(&folder.run(&format!("{line} {flags} --record r.yaml"), &settings).ok(), &["db.example"]);
        assert!(!folder.read("r.yaml").contains("hunter2"));
        assert_contains(
            &folder.run(&format!("-c render.yaml --fixtures r.yaml {flags}"), &settings).ok(),
            &["db.example"],
        );
    }
    let user = deployment("web", "").replace("image:", "envFrom: [{secretRef: {name: s}}], image:");
    folder.write("render.yaml", config("{checksum: {}}"));
    let digested = |reference: &str| folder.run(&line, &(secret("s", &format!("{{k: '{reference}'}}")) + &user));
    digested("$(ref:s:kv/short#pin)").fails(&["error[guessable-checksum]"]);
    assert_contains(&digested("$(ref:s:kv/db#password | sha256)").ok(), &["prerender.krm/checksum"]);
}

#[test]
fn a_grant_covers_only_its_own_paths() {
    let folder = with_program("echo value");
    let with = |grant: &str, path: &str| {
        render(&folder, &format!("--store s=exec:./get --allow {grant}"), &format!("$(ref:s:{path} | default \"d\")"))
    };
    for grant in ["*", "_", "*/*/*", "s:kv/other/*", "t:*"] {
        with(grant, "kv/shop/db").fails(&["error[read-refused]", "--allow s:kv/shop/db"]);
    }
    for path in
        ["kv/shop/../other", "kv/shop//db", "kv/shop/%2e%2e/a", "kv/shop/a?b", "--help", "kv/shop/a?version=1&b"]
    {
        with("s:*", path).fails(&["error[malformed-reference]"]);
    }
    assert!(!folder.root().join("calls").exists());
    with("s:kv/shop/*", "kv/shop/db").ok();
    with("s:kv/shop/db", "kv/shop/db?version=2").ok();
    render(&folder, "--store s=exec:./get", "$(ref:storedsecret.prerender.krm/_/s:a#b)").fails(&["STORE:PATH"]);
}

#[test]
fn a_program_is_run_once_for_each_path_and_is_never_quoted() {
    let folder = with_program(
        r#"case $1 in
  map) echo '{"a": "one", "b": {"c": [1]}}' ;; text*) printf 'two\n\n' ;; none) exit 44 ;; empty) ;; slow) exec sleep 20 ;;
  *) echo hunter2-x; echo hunter2-y >&2; exit 1 ;;
esac"#,
    );
    let with = |text: &str| render(&folder, "--store s=exec:./get --timeout 2s", text);
    let text = "$(ref:s:map#a) $(ref:s:map#b | json | get /c/0) $(ref:s:text;`id`$x)|$(ref:s:none | default 3)";
    assert_eq!(value(with(text)), "one 1 two\n|3");
    let mut calls = Vec::from_iter(folder.read("calls").lines().map(str::to_owned));
    calls.sort();
    assert_eq!(calls, ["1:map", "1:none", "1:text;`id`$x"]);
    for (path, cause) in [("broken", "exit status: 1"), ("empty", "printed nothing"), ("slow", "timed out")] {
        assert!(!with(&format!("$(ref:s:{path} | default 3)")).fails(&[cause]).contains("hunter2"));
    }
    folder.write("calls", "");
    render(&folder, "--store s=exec:./get --external-secrets", "$(ref:s:map#a)").ok();
    assert_eq!(folder.read("calls"), "");
}

#[test]
fn a_deferred_reference_is_finished_by_the_second_run() {
    let folder = with_program("");
    let first =
        folder.run("--defer-secrets --var NAME=db", &secret("s", "{k: 'a:$(ref:s:kv/$(ref:NAME)#password)'}")).ok();
    assert_eq!(value(folder.run(&format!("{FILE} -o json"), &first)), "a:hunter2-x");
    folder.run("--defer-secrets", &config_map("c", "{k: '$(ref:s:kv/db#host)'}")).fails(&["error[misplaced-secret]"]);
}

#[test]
fn a_recording_of_a_store_keeps_its_format() {
    let folder = with_program("");
    let text = "$(ref:s:kv/db#password) $(ref:s:kv/token) $(ref:s:kv/none#a | default 1)";
    render(&folder, &format!("{FILE} --record r.yaml"), text).ok();
    let pinned = read("fixtures/recordings/v2-stores.yaml");
    assert_eq!(folder.read("r.yaml"), pinned);
    assert_eq!(value(render(&folder, "--fixtures r.yaml --fake-secrets", text)), "FAKE-password FAKE-(value) 1");
    render(&folder, "--fixtures r.yaml", text).fails(&["error[withheld-value]"]);
    render(&folder, "--fixtures r.yaml", "$(ref:s:kv/new#a | default 1)").fails(&["error[undeclared-store]"]);
    folder.write("store.yaml", STORE.replace("port", "sslPort"));
    assert_eq!(render(&folder, &format!("{FILE} --record r.yaml --verify"), text).code, 3);
    render(&folder, &format!("{FILE} --record store.yaml"), text).fails(&["error[overwrite-refused]"]);
}

#[test]
fn the_plugin_needs_a_grant_even_with_fixtures_and_gives_the_hydrator_only_external_secrets() {
    let folder = Folder::with(&[("store.yaml", STORE), ("app/a.yaml", &secret("s", "{k: '$(ref:s:kv/db#password)'}"))]);
    let generate = |is_hydrator: bool, flags: &str| {
        let mut plugin = command(BINARY);
        plugin.current_dir(folder.path("app")).env("ARGOCD_APP_PROJECT_NAME", "shop").env("ARGOCD_APP_NAME", "web");
        plugin.envs([("KUBE_VERSION", "1.34.0"), ("KUBE_API_VERSIONS", "v1")].into_iter().filter(|_| !is_hydrator));
        run(plugin.args(["argocd", "generate"]).args(flags.split(' ')), "")
    };
    let store = format!("--store s=file:{}", folder.path("store.yaml"));
    let granted = format!("{store} --allow-project shop=s:kv/*");
    generate(false, &store).fails(&["--allow-project shop=s:kv/db"]);
    generate(false, "--external-secrets").fails(&["--allow-project shop=s:kv/db"]);
    assert_contains(&generate(false, &granted).ok(), &["hunter2-x"]);
    generate(true, &granted).fails(&["error[hydrated-secret]"]);
    assert_contains(&generate(true, &format!("{granted} --external-secrets")).ok(), &["kind: ExternalSecret"]);
    assert_eq!(generate(false, "--store s=exec:./get").code, 2);
}

#[test]
fn a_broken_file_gives_one_message_with_its_cause_and_no_value() {
    let folder = Folder::with(&[("store.yaml", "kv/db:\n  user: a\n\tpassword: hunter2\n")]);
    let input = secret("a", "{a: $(ref:f:kv/db#user | default 1), b: $(ref:f:kv/other#b)}");
    let message = folder.run("--store f=file:store.yaml", &input).fails(&["store.yaml can't be read, at line", "tab"]);
    assert!(message.matches("error[").count() == 1 && !message.contains("hunter2"), "{message}");
}
