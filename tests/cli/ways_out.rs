//! Whatever stands in a Secret is secret on every way out, and an ordinary word is not hidden for being there too.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, command, config, config_map, prerender, run};

const PASSWORD: &str = "Zq7xT2mw9K";

fn secret(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {data}\n")
}

fn pod(container: &Value) -> String {
    let mut container = container.clone();
    container["name"] = "main".into();
    let spec = json!({"containers": [container]});
    format!("--- {}\n", json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}))
}

#[test]
fn a_folder_gets_no_value_of_a_secret_that_its_inputs_lack() {
    let folder = Folder::with(&[("live.yaml", &config_map("cluster", "{host: db.example.com}"))]);
    let render = |value: &str, flags: &str| {
        folder.write("app.yaml", secret("db", &format!("{{k: '{value}'}}")));
        folder.run(&format!("app.yaml --fixtures live.yaml --var P={PASSWORD} --var S=ref1 --out-dir out {flags}"), "")
    };
    for value in ["$(ref:P)", "db://u:$(ref:P | urlencode)@db", "$(ref:P | upper)", "$(ref:S)"] {
        render(value, "").fails(&["error[new-secret-in-folder]", "`secret/db#k` under `resolve.public`"]);
        assert!(!folder.root().join("out").exists());
    }
    folder.run("strip --out-dir out", &secret("db", "{k: piped}")).fails(&["error[new-secret-in-folder]"]);
    for value in ["written", "$(ref:configmap/cluster#host)", ""] {
        render(value, "").ok();
    }
    render("$(ref:P)", "--write-secrets").ok();
    folder.write("render.yaml", config("{resolve: {public: ['secret/db#k']}}"));
    render("$(ref:P)", "-c render.yaml --strict").ok();
}

#[test]
fn a_file_that_git_does_not_keep_is_no_excuse() {
    let folder = Folder::with(&[
        ("repo/app.yaml", &secret("db", "{k: $(ref:P)}")),
        ("repo/.gitignore", "private*\n"),
        ("repo/private.yaml", &secret("db", &format!("{{k: {PASSWORD}}}"))),
    ]);
    run(command("git").args(["init", "-q", &folder.path("repo")]), "").ok();
    for file in ["repo/private.env", "outside.env", "repo/shared.env"] {
        folder.write(file, format!("P={PASSWORD}\n"));
    }
    let render = |line: &str| folder.run(&format!("{line} --out-dir repo/out"), "");
    for line in
        ["repo/private.yaml", "repo/app.yaml --var-file repo/private.env", "repo/app.yaml --var-file outside.env"]
    {
        render(line).fails(&["error[new-secret-in-folder]"]);
    }
    render("repo/app.yaml --var-file repo/shared.env").ok();
}

#[test]
fn an_export_refuses_a_copy_of_a_secret_wherever_it_stands() {
    let login = secret("login", &format!("{{password: {PASSWORD}, DB_HOST: db.example.com, engine: postgres}}"));
    let folder = Folder::with(&[]);
    let export = |object: &str, flags: &str| {
        folder.write("live.yaml", login.clone() + object);
        folder.run(&format!("export -n shop --fixtures live.yaml {flags}"), "")
    };
    let copies = [
        config_map("c", &format!("{{url: 'db://u:{PASSWORD}@db'}}")),
        config_map(&format!("c, annotations: {{a: Bearer {PASSWORD}}}"), "{}"),
        config_map(&format!("c, labels: {{a: {PASSWORD}}}"), "{}"),
    ];
    for copy in &copies {
        for flags in ["", "--out-dir out", "--kind configmap", "--name c", "--exclude secret/login"] {
            let message = export(copy, flags).fails(&["error[copied-secret]", "ConfigMap c", "secret/login#password"]);
            assert!(!message.contains(PASSWORD) && !folder.root().join("out").exists(), "{message}");
        }
        assert_contains(&export(copy, "--public secret/login#password").ok(), &[PASSWORD]);
        assert_contains(&export(copy, "--exclude secret").stderr, &["note[unsearched-secrets]"]);
    }
    let ordinary = pod(&json!({"image": "postgres:17", "args": ["postgres://db.example.com"]}));
    assert_contains(&export(&ordinary, "").ok(), &["postgres://db.example.com"]);
}

#[test]
fn two_certificates_are_no_copies_of_each_other() {
    let certificate =
        |body: &str| format!("\"-----BEGIN CERTIFICATE-----\\n{}\\n-----END CERTIFICATE-----\"", body.repeat(20));
    let live = secret("tls", &format!("{{chain: {}}}", certificate("MIIB")))
        + &config_map("ca", &format!("{{ca: {}}}", certificate("MIIC")));
    Folder::with(&[("live.yaml", &live)]).run("export -n shop --fixtures live.yaml", "").ok();
}

#[test]
fn a_word_that_the_manifests_show_is_not_masked() {
    let login = secret("login", &format!("{{user: postgres, region: eu-west-1, password: {PASSWORD}}}"));
    let app = |version: u32| {
        let arguments = [format!("--queue=eu-west-1-{version}"), format!("--login={PASSWORD}-{version}")];
        login.clone() + &pod(&json!({"image": format!("postgres:{version}"), "args": arguments}))
    };
    let folder = Folder::with(&[("live.yaml", &app(16)), ("app.yaml", &app(17))]);
    let diff =
        |input: &str| folder.run(&format!("diff --fixtures live.yaml --apply-mode client {input}"), &app(17)).stdout;
    assert_contains(&diff("app.yaml"), &["postgres:16", "postgres:17", "eu-west-1-17"]);
    // A chart may have written the stream, so only its names and images are taken to be in the clear.
    assert_contains(&diff("-"), &["postgres:17"]);
    assert!(!diff("-").contains("eu-west-1") && !diff("app.yaml").contains(PASSWORD));
}

#[test]
fn a_value_that_moves_into_a_secret_is_neither_shown_nor_recorded() {
    let from_secret = json!({"name": "PW", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}});
    let release = |values: Value| {
        let spec = json!({"values": {"auth": values}});
        format!(
            "--- {}\n",
            json!({"apiVersion": "x.io/v1", "kind": "Release", "metadata": {"name": "r"}, "spec": spec})
        )
    };
    let plain = pod(&json!({"image": "web:1", "env": [{"name": "PW", "value": PASSWORD}]}));
    let moves = [
        (plain.clone(), pod(&json!({"image": "web:2", "env": [from_secret]}))),
        (plain, pod(&json!({"image": "web:2", "envFrom": [{"secretRef": {"name": "db"}}]}))),
        (
            pod(&json!({"image": "web:1", "args": [format!("--pw={PASSWORD}")]})),
            pod(&json!({"image": "web:2", "args": ["--pw=$(PW)"], "env": [from_secret]})),
        ),
        (
            release(json!({"image": "web:1", "password": PASSWORD})),
            release(json!({"image": "web:2", "existingSecret": "db"})),
        ),
    ];
    for (before, after) in moves {
        let mut live: Value = serde_json::from_str(&before[4..]).unwrap();
        live["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = live.to_string().into();
        let folder = Folder::with(&[("live.json", &live.to_string()), ("app.yaml", &after)]);
        let diff = folder.run("diff --fixtures live.json app.yaml --record recording.yaml", "");
        assert_contains(&diff.stdout, &["web:1", "web:2", "*** (before)"]);
        let shown = diff.stdout + &diff.stderr + &folder.read("recording.yaml");
        assert!(!shown.contains(PASSWORD), "{shown}");
    }
}

#[test]
fn a_recording_withholds_an_unread_url_with_a_password_that_it_has_never_seen() {
    let data = format!(
        "{{host: db, dsn: 'db://u:{PASSWORD}@db', site: 'https://example.com/a:b@c', form: 'db://u:$(PW)@db'}}"
    );
    let folder = Folder::with(&[("live.yaml", &config_map("cluster", &data))]);
    let app = config_map("app", "{k: $(ref:configmap/cluster#host)}");
    folder.run("--fixtures live.yaml --defer-secrets --record recording.yaml", &app).ok();
    assert_contains(&folder.read("recording.yaml"), &["dsn: (withheld", "example.com/a:b@c", "$(PW)"]);
}

#[test]
fn a_syntax_error_quotes_no_line_that_a_stray_separator_has_cut_from_a_secret() {
    let start = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  file: |\n    a: b\n---\n";
    for rest in [
        "    kind: Settings\n    pw: `made-up",
        "    apiVersion: v1\n    kind: Pod\n    pw: `made-up",
        "kind: Pod\npw: `made-up",
    ] {
        let message = prerender(&[], &format!("{start}{rest}")).fails(&["invalid YAML"]);
        assert!(!message.contains("made-up"), "{message}");
    }
    prerender(&[], &format!("{start}apiVersion: v1\nkind: Pod\nspec: `plain")).fails(&["spec: `plain"]);
}
