//! Files inside strings, and the filters for them.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, prerender};

const LIVE: &str = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {pem: "-----BEGIN-----\nAAAA\n\n-----END-----\n",
  host: Db.Example.com, port: "8080", odd: "a: \"b\" \\ \u2028 \x7f é"}}
--- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: "zq7: \"x"}}"#;

fn render(spec: &str, input: &Value, flags: &[&str]) -> Run {
    let folder = Folder::with(&[("live.yaml", LIVE), ("r.yaml", &config(spec))]);
    folder.prerender(&[&["--fixtures", "live.yaml", "-c", "r.yaml"], flags].concat(), &input.to_string())
}

fn holder(kind: &str, map: &str, key: &str, text: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "app"}, map: {key: text}})
}

fn file(key: &str, text: &str) -> Run {
    render("{}", &holder("ConfigMap", "data", key, text), &[])
}

fn only_value(run: Run) -> String {
    let object = run.json().remove(0);
    let data = object.get("data").unwrap_or(&object["stringData"]);
    data.as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
}

#[test]
fn the_filters_give_what_their_names_say() {
    for (text, expected) in [
        ("a:\n\t $(ref:cm/c#pem | trim | indent)!", "a:\n\t -----BEGIN-----\n\t AAAA\n\n\t -----END-----!"),
        ("  x $(ref:cm/c#pem | indent 1)", "  x -----BEGIN-----\n AAAA\n\n -----END-----\n"),
        ("$(ref:cm/c#odd | quote)", r#""a: \"b\" \\ \u2028 \u007f é""#),
        (r#"$(ref:cm/c#host | lower | replace "." "-" | replace ")|" "")"#, "db-example-com"),
        ("$(ref:cm/c#host | upper)", "DB.EXAMPLE.COM"),
        ("$(ref:cm/c#port | sha256)", "6c237681e70921603a306be9a1a5d9833fce5c1e268f52b1650970eaad0dce21"),
        ("$(ref:cm/gone#k | default $(ref:cm/c#host | lower) | upper)", "DB.EXAMPLE.COM"),
        ("$(ref:A | default $(ref:B) | default $(ref:C | default 3))", "3"),
    ] {
        assert_eq!(only_value(file("k", text)), expected, "{text}");
    }
}

#[test]
fn a_default_reference_is_read_only_if_it_is_needed() {
    let input = holder("ConfigMap", "data", "k", "$(ref:cm/c#port | default $(ref:cm/other/$(ref:NAME)#k))");
    assert_eq!(only_value(render("{}", &input, &["--allow", "default", "--var", "NAME=c", "--strict"])), "8080");
    file("k", "$(ref:cm/c#prot | default $(ref:PORT))").fails(&[
        "no key `prot`",
        "its default is missing too",
        "no variable `PORT`",
    ]);
    assert_eq!(file("k", "$(ref:A | default $(ref:B | optional))").json()[0]["data"], json!({}));
    let deferred = render(
        "{}",
        &holder("Secret", "stringData", "k", "$(ref:secret/s#gone | default $(ref:V))"),
        &["--defer-secrets", "--var", "V=x"],
    );
    assert_eq!(only_value(deferred), "$(ref:secret/s#gone | default \"x\")");
}

#[test]
fn a_secret_stays_secret_and_faults_are_named() {
    for filter in ["indent", "indent 2", "quote", "replace \"a\" \"b\"", "lower", "upper", "sha256"] {
        file("k", &format!("$(ref:secret/s#pw | {filter})")).fails(&["a secret value can't be written"]);
    }
    for (text, phrase) in [
        ("$(ref:A | default $(ref:secret/s#pw))", "a secret value can't be written"),
        ("$(ref:cm/c#pem | trim | nindent 4)", "unknown filter `nindent`; did you mean `indent`?"),
        ("$(ref:cm/c#pem | toYaml)", "the filters are number, boolean,"),
        ("$(ref:cm/c#pem | indent -1)", "a number of spaces"),
        ("$(ref:cm/c#pem | replace a b)", "two texts in double quotes"),
        ("$(ref:cm/c#pem | replace \"\" \"b\")", "the first can't be empty"),
        (&format!("$(ref:cm/c#pem{})", " | replace \"A\" \"AAAAAAAAAAAAAAAA\"".repeat(12)), "expands to more than"),
    ] {
        file("k", text).fails(&[phrase]);
    }
}

#[test]
fn a_value_that_breaks_its_file_is_an_error() {
    let yaml = "tls:\n  ca: |\n    $(ref:cm/c#pem)\n  verify: true\n";
    file("app.yaml", yaml).fails(&["`app.yaml` is no longer valid YAML", "| indent", "| quote"]);
    file("app.YML", "a: x$(ref:cm/c#odd)").fails(&["no longer valid YAML"]);
    file("app.json", r#"{"a": "$(ref:cm/c#pem)", "b": $(ref:cm/c#port)}"#).fails(&["no longer valid JSON", "| quote"]);
    let secret = holder("Secret", "stringData", "app.yaml", "a: x$(ref:secret/s#pw)\n");
    assert!(!render("{}", &secret, &[]).fails(&["no longer valid YAML"]).contains("zq7"));
    let half_deferred = holder("Secret", "stringData", "app.yaml", &format!("{yaml}pw: $(ref:secret/s#pw | quote)\n"));
    render("{}", &half_deferred, &["--defer-secrets"]).fails(&["no longer valid YAML"]);

    assert_contains(&only_value(file("app.yaml", &yaml.replace("pem", "pem | indent"))), &["\n    AAAA\n"]);
    let quoted = only_value(file("app.json", r#"{"a": $(ref:cm/c#odd | quote)}"#));
    assert_eq!(serde_json::from_str::<Value>(&quoted).unwrap()["a"], "a: \"b\" \\ \u{2028} \x7f é");
    for (key, text) in
        [("app.conf", yaml), ("template.yaml", "{{ if a }}: b: $(ref:cm/c#pem)"), ("copy.json", "$(ref:cm/c#pem)")]
    {
        file(key, text).ok();
    }
}

fn set_inside(input: &Value, rules: &[(&str, &str)], flags: &[&str]) -> Run {
    let map = ["data", "stringData"].into_iter().find(|map| input.get(map).is_some()).unwrap();
    let rule = |(inside, value): &(&str, &str)| {
        format!("{{select: {{name: app}}, path: /{map}/f, inside: '{inside}', value: {value}}}")
    };
    render(&format!("{{resolve: {{set: [{}]}}}}", rules.iter().map(rule).collect::<Vec<_>>().join(", ")), input, flags)
}

#[test]
fn set_edits_inside_a_string_and_keeps_the_rest_of_it() {
    let rules = [
        ("/server/port", "$(ref:cm/c#port | number)"),
        ("/server/ca", "$(ref:cm/c#pem)"),
        ("/gone", "$(ref:X | optional)"),
    ];
    for (text, expected) in [
        (
            "# Mine.\nserver:\n    port: 80   # plain\n    host: $(ref:cm/c#host)\ngone: 1\n",
            "# Mine.\nserver:\n    port: 8080   # plain\n    host: Db.Example.com\n    ca: |\n        -----BEGIN-----\n        AAAA\n\n        -----END-----\n",
        ),
        (
            r#"{"server": {"port": 80, "ca": ""},  "keep":  1.10}"#,
            r#"{"server": {"port": 8080, "ca": "-----BEGIN-----\nAAAA\n\n-----END-----\n"},  "keep":  1.10}"#,
        ),
    ] {
        assert_eq!(only_value(set_inside(&holder("ConfigMap", "data", "f", text), &rules, &["--strict"])), expected);
    }
    assert_eq!(
        only_value(set_inside(&holder("ConfigMap", "data", "f", "# Empty."), &rules[..1], &[])),
        "# Empty.\nserver:\n  port: 8080\n"
    );
}

#[test]
fn set_edits_inside_a_secret_in_one_run_or_in_two() {
    // a: 1
    let (secret, rules) = (holder("Secret", "data", "f", "YTogMQo="), [("/pw", "$(ref:secret/s#pw)"), ("/a", "2")]);
    let whole = set_inside(&secret, &rules, &[]).json();
    let decoded =
        base64::Engine::decode(&base64::engine::general_purpose::STANDARD, whole[0]["data"]["f"].as_str().unwrap());
    assert_eq!(String::from_utf8(decoded.unwrap()).unwrap(), "a: 2\npw: \"zq7: \\\"x\"\n");
    let first = set_inside(&secret, &rules, &["--defer-secrets"]).json();
    assert_eq!(set_inside(&first[0], &rules, &[]).json(), whole);
    set_inside(&holder("ConfigMap", "data", "f", "a: 1"), &rules, &[]).fails(&["a secret value can't be written"]);
}

#[test]
fn what_inside_cannot_edit_is_named() {
    let run = |key: &str, text: &str, inside: &str| {
        set_inside(&holder("ConfigMap", "data", key, text), &[(inside, "$(ref:cm/c#port)")], &[])
    };
    run("other", "a: 1", "/a").fails(&["`inside` needs a string there"]);
    run("f", "a: b: c", "/a").fails(&["syntax error at its line 1"]);
    run("f", "a: 1\n---\na: 2", "/a").fails(&["has several"]);
    run("f", "a: text", "/a/b").fails(&["can't set /a/b inside"]);
    run("f", "a: []", "/a/[name=b]/c").fails(&["inside this text, no field matches", "optional: true"]);
    assert_eq!(only_value(run("f", "a: []", "/a/*")), "a: []");
}

#[test]
fn inside_goes_by_the_files_own_syntax() {
    let edit = |key: &str, text: &str, inside: &str, value: &str| {
        let rule = format!("{{select: {{}}, path: /data/{key}, inside: {inside}, value: {value}}}");
        render(&format!("{{resolve: {{set: [{rule}]}}}}"), &holder("ConfigMap", "data", key, text), &[])
    };
    assert_eq!(only_value(edit("a.yaml", "on:\n  n: 1\n", "/on/n", "2")), "on:\n  n: 2\n");
    assert_eq!(only_value(edit("a.json", "", "/b", "hi")), r#"{"b":"hi"}"#);
    edit("a.json", "{\"a\": 1, // mine\n \"b\": 2}", "/b", "hi").fails(&["needs JSON", "line 1"]);
    assert_eq!(only_value(edit("a.yaml", "\u{feff}a: |\n  1\n", "/b", "hi")), "\u{feff}a: |\n  1\nb: hi\n");
    assert_eq!(only_value(edit("a.json", "\u{feff}{\"a\":1}", "/b", "hi")), "\u{feff}{\"a\":1,\"b\":\"hi\"}");
    edit("a.ini", "a=1\nb=2", "/a", "2").fails(&["has neither"]);
}

#[test]
fn a_value_inside_takes_the_type_of_the_one_that_it_replaces() {
    let edit = |text: &str, value: &str| {
        let spec = format!("{{resolve: {{set: [{{select: {{}}, path: /data/a.yaml, inside: /v, value: {value}}}]}}}}");
        render(&spec, &holder("ConfigMap", "data", "a.yaml", text), &["--var", "NO_=false"])
    };
    for (text, value, expected) in [
        ("v: true", "$(ref:NO_)", "v: false"),
        ("v: true", "$(ref:NO_ | string)", "v: \"false\""),
        ("v: 80", "$(ref:cm/c#port)", "v: 8080"),
        ("v: '80'", "$(ref:cm/c#port)", "v: '8080'"),
        ("v: 80", "auto", "v: auto"),
        ("v: old", "1.10", "v: \"1.10\""),
        ("v: old", "2", "v: 2"),
    ] {
        assert_eq!(only_value(edit(text, value)), expected, "{value}");
    }
    edit("v: 80", "$(ref:cm/c#host)").fails(&["/v inside this text is a number", "| string"]);
}

#[test]
fn a_value_reads_back_from_its_file_as_itself() {
    let fill = |key: &str, text: &str, value: &str, kind: &str| {
        let map = if kind == "Secret" { "stringData" } else { "data" };
        let source = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "v"}, map: {"k": value}});
        let input = holder("Secret", "stringData", key, &text.replace('@', &format!("$(ref:{kind}/v#k)")));
        Folder::with(&[("live.json", &source.to_string())]).prerender(&["--fixtures", "live.json"], &input.to_string())
    };
    let quoted = |value: &str| format!("a: {}\n", json!(value));
    for value in ["s3cret #42", "*star", "&amp b", "!tag x", "a: b", "'x'", " lead", "", "%x", "|"] {
        assert_eq!(only_value(fill("a.yaml", "a: @\n", value, "ConfigMap")), quoted(value), "{value}");
    }
    for value in ["0123", "1e5", "no", "null", "[abc]"] {
        assert_eq!(only_value(fill("a.yaml", "a: @\n", value, "Secret")), quoted(value), "{value}");
        assert_eq!(only_value(fill("a.yaml", "a: @\n", value, "ConfigMap")), format!("a: {value}\n"));
    }
    for value in ["8080", "true", "p4ss", "a#b c", "{\"a\": 1}"] {
        assert_eq!(only_value(fill("a.yaml", "a: @\n", value, "Secret")), format!("a: {value}\n"));
    }
    assert_eq!(only_value(fill("a.yaml", "a: [@, b]\n", "x, y", "ConfigMap")), "a: [\"x, y\", b]\n");
    assert_eq!(only_value(fill("a.yaml", "a: @\nb: 1\n", "from-a-file\n", "Secret")), "a: from-a-file\n\nb: 1\n");
    assert_eq!(only_value(fill("a.yaml", "a:\n  @\n", "b: 1", "ConfigMap")), "a:\n  b: 1\n");

    for (key, text, value) in [
        ("a.yaml", "url: x@\n", "zq7 #b"),
        ("a.yaml", "a: '@'\n", "zq7''s"),
        ("a.yaml", "a: @\n", "zq7\nadmin: true"),
        ("a.json", r#"{"a": "@"}"#, r"zq7\new"),
        ("a.json", r#"{"a": "@"}"#, r#"zq7", "admin": "true"#),
    ] {
        assert!(
            !fill(key, text, value, "Secret").fails(&["error[altered-value]", "| quote"]).contains("zq7"),
            "{value}"
        );
    }
}

#[test]
fn indent_lines_up_after_a_dash_and_numbers_keep_their_spelling() {
    let text = "l:\n- $(ref:X | default \"a: 1\\nb: 2\" | indent)\nv: $(ref:X | default 1.10)\n";
    assert_eq!(only_value(file("a.yaml", text)), "l:\n- a: 1\n  b: 2\nv: 1.10\n");
    let large = r#"$(ref:X | default "[123456789012345678901]" | json | get /0)"#;
    assert_eq!(only_value(file("id", large)), "123456789012345678901");
}

#[test]
fn a_filter_inside_a_default_works_or_is_refused() {
    let object =
        |kind: &str, text: &str| format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: c}}\ndata:\n  f: {text}\n");
    let nested = object("ConfigMap", "|\n    a:\n      $(ref:X | default $(ref:Y | default $(ref:M | indent)))");
    assert_eq!(
        prerender(&["--var", "M=x: 1\nz: 2", "-o", "json"], &nested).json()[0]["data"]["f"],
        "a:\n  x: 1\n  z: 2\n"
    );
    prerender(&["--var", "B=aGk="], &object("Secret", "$(ref:X | default $(ref:B | encoded))"))
        .fails(&["put it after the default"]);
}

#[test]
fn a_value_inside_json_takes_the_type_of_the_one_that_it_replaces() {
    for (value, expected) in [("$(ref:NO_)", r#"{"v": false}"#), ("$(ref:NO_ | string)", r#"{"v": "false"}"#)] {
        let spec = format!("{{resolve: {{set: [{{select: {{}}, path: /data/a.json, inside: /v, value: {value}}}]}}}}");
        let input = holder("ConfigMap", "data", "a.json", r#"{"v": true}"#);
        assert_eq!(only_value(render(&spec, &input, &["--var", "NO_=false"])), expected, "{value}");
    }
}
