use serde_json::json;

use crate::support::{BINARY, Folder, assert_contains, captures, command, config, prerender, public_data, read, run};

const THING: &str = "{apiVersion: v1, kind: Thing, metadata: {name: t}, v: $(ref:X)}";
const LOCAL: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: l, annotations: {config.kubernetes.io/local-config: 'true'}}, data: {k: v}}";

#[test]
fn the_example_renders() {
    insta::assert_snapshot!(prerender(&["fixtures/shop"], "").ok());
}

#[test]
fn real_manifests_pass_through_resolve_byte_for_byte() {
    let manifests = public_data("manifests").into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    for path in manifests.map(|entry| entry.unwrap().path()).chain(captures().into_iter().map(|(authored, _)| authored))
    {
        assert_eq!(prerender(&["resolve", path.to_str().unwrap()], "").ok(), read(&path), "{}", path.display());
    }
}

#[test]
fn a_resource_list_keeps_its_shape_and_never_renders_its_config() {
    let render =
        "{apiVersion: prerender.krm/v1, kind: Render, spec: {resolve: {env: [{name: X, value: $(ref:cm/l#k)}]}}}";
    for version in ["v1", "v1beta1"] {
        let input = format!(
            "apiVersion: config.kubernetes.io/{version}\nkind: ResourceList\nitems:\n- {THING}\n- {LOCAL}\n- {render}\nfunctionConfig: {render}\n"
        );
        assert_eq!(prerender(&[], &input).ok(), input.replace("$(ref:X)", "v"));
    }
}

#[test]
fn a_failed_resource_list_comes_back_unchanged_with_results() {
    let input = format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nfunctionConfig: {{apiVersion: v1, kind: ConfigMap, data: {{X: '1'}}}}\nitems:\n- {THING}\n- {}\n",
        "{apiVersion: v1, kind: Thing, metadata: {name: u, annotations: {internal.config.kubernetes.io/path: u.yaml}}, l: [$(ref:other)]}"
    );
    let failed = prerender(&[], &input);
    assert_eq!(failed.code, 1);
    assert!(failed.stdout.starts_with(&format!("{input}results:\n")), "{}", failed.stdout);
    assert_contains(&failed.stderr, &["no variable `other`"]);
    let list: serde_json::Value = serde_json::from_str(&prerender(&["-o", "json"], &input).stdout).unwrap();
    let [result] = &list["results"].as_array().unwrap()[..] else { panic!("{list}") };
    assert_eq!((&result["severity"], &result["resourceRef"]["name"]), (&json!("error"), &json!("u")));
    assert_eq!((&result["field"], &result["file"]), (&json!({"path": "l[0]"}), &json!({"path": "u.yaml"})));
}

#[test]
fn local_config_is_a_source_and_is_left_out() {
    let user = THING.replace("X", "cm/l#k");
    let resolved = THING.replace("$(ref:X)", "v");
    assert_eq!(prerender(&[], &format!("{LOCAL}\n---\n{user}\n")).ok(), format!("---\n{resolved}\n"));
    let list = "apiVersion: v1\nkind: List\nitems:\n";
    assert_eq!(prerender(&[], &format!("{list}- {LOCAL}\n- {user}\n")).ok(), format!("{list}- {resolved}\n"));
}

#[test]
fn json_stays_json_unless_asked() {
    let input = "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"v\":\"$(ref:X)\"}{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"B\",\n\t\"status\": {}\n}\n";
    assert_eq!(
        prerender(&["--var", "X=no"], input).ok(),
        input.replace("$(ref:X)", "no").replace(",\n\t\"status\": {}", "")
    );
    assert_eq!(
        prerender(&["--var", "X=no", "-o", "yaml"], input).ok(),
        "apiVersion: v1\nkind: A\nv: \"no\"\n---\napiVersion: v1\nkind: B\n"
    );
}

#[test]
fn a_folder_is_read_in_order_with_its_config_and_without_its_fixtures() {
    let folder = Folder::with(&[
        ("app/b/one.yml", "apiVersion: v1\nkind: B\nv: $(ref:cm/c#k)"),
        ("app/a.yaml", "apiVersion: v1\nkind: A"),
        ("app/c.json", "{\"apiVersion\": \"v1\", \"kind\": \"C\"}"),
        ("app/values.yaml", "replicas: 1\n"),
        ("app/notes.txt", "{"),
        ("app/render.yaml", &config("{fixtures: [live]}")),
        ("app/live/c.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: x}}"),
    ]);
    assert_eq!(
        folder.prerender(&["app"], "").ok(),
        "apiVersion: v1\nkind: A\n---\napiVersion: v1\nkind: B\nv: x\n---\napiVersion: v1\nkind: C\n"
    );
    folder.prerender(&["app/values.yaml"], "").fails(&["no `kind`", "values.yaml:1"]);
    folder.prerender(&["app", "gone"], "").fails(&["can't read gone"]);
    assert_eq!(folder.prerender(&["app", "--fixtures", "gone"], "").fails(&[]).matches("error[").count(), 1);
    assert!(
        !folder
            .prerender(&["app", "--fixtures", &folder.write("other.yaml", folder.read("app/live/c.yaml"))], "")
            .ok()
            .contains("ConfigMap")
    );
    folder.write("app/typo.yaml", "ApiVersion: v1\nKind: D\n");
    folder.prerender(&["app"], "").fails(&["no `kind`", "typo.yaml:1"]);
}

#[test]
fn a_config_on_stdin_is_not_used() {
    let input = format!("{}---\n{THING}\n", config("{resolve: {env: [{name: X, value: 1}]}}"));
    prerender(&[], &input).fails(&["on stdin is not used", "no variable `X`"]);
}

#[test]
fn a_config_may_hold_its_fixtures() {
    let spec = "{fixtures: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: x}}]}";
    let output =
        Folder::with(&[("r.yaml", &config(spec))]).prerender(&["-c", "r.yaml"], &THING.replace("X", "cm/c#k")).ok();
    assert_eq!(output, THING.replace("$(ref:X)", "x"));
}

#[test]
fn flags_come_from_the_environment_and_from_either_side_of_the_command() {
    let folder = Folder::with(&[]);
    let output = run(
        command(BINARY)
            .env("PRERENDER_VAR", "X=a,b")
            .env("PRERENDER_CLUSTER", "false")
            .env("PRERENDER_FIXTURES", "")
            .args(["-o", "json", "resolve", "-"]),
        THING,
    );
    assert_eq!(output.json()[0]["v"], "a,b");
    let stderr = folder.prerender(&["--log-file", "log"], THING).fails(&[]);
    assert_eq!(folder.read("log"), stderr);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&prerender(&["completions", shell], "").ok(), &["fixtures", "in-cluster"]);
    }
}
