//! Files that the real `sops` has encrypted.

use serde_json::{Value, json};

use crate::builds::plugin;
use crate::support::hosts::{edit, host, objects};
use crate::support::{Folder, Run, assert_contains, config, run};

pub const ONLY_DATA: &str = "--encrypted-regex '^(data|stringData|spec)$'";
pub const LOGIN: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, labels: {a: b}}\nstringData: {password: hunter2-x, user: shop-admin}\n";
const APP: &str =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: app}\nstringData:\n  k: $(ref:secret/login#password)\n";
const EVERY_TYPE: &str = "# A comment.
text: |
  two
  lines é
word: 'yes'
empty: ''
nothing: null
numbers: [0, -7, 1.5, 1.0, 1e21, 0x10]
flags: [true, false]
day: 2024-01-02
list:
  # In a list.
  - a
  - {deep: [[b]]}
open_unencrypted: {text: plain, word: 'on', flag: true, number: 1.50, day: 2024-01-02}
";

pub struct Vault(pub Folder);

impl Vault {
    pub fn new() -> Self {
        let vault = Self(Folder::with(&[("app.yaml", APP)]));
        vault.shell("age-keygen -o key && age-keygen -o other && age-keygen -pq -o quantum").ok();
        vault
    }

    /// With the key `key`, and none of the user's.
    pub fn shell(&self, script: &str) -> Run {
        let mut bash = host("bash", &self.0);
        bash.env("SOPS_AGE_KEY_FILE", self.0.path("key"))
            .env("XDG_CONFIG_HOME", self.0.path("config"))
            .env("HOME", self.0.root());
        run(bash.args(["-euo", "pipefail", "-c", script]), "")
    }

    pub fn encrypt(&self, name: &str, text: &str, flags: &str) {
        self.0.write(name, text);
        self.shell(&format!("sops encrypt -i --age $(age-keygen -y other),$(age-keygen -y key) {flags} {name}")).ok();
    }

    fn password(&self, command: &str) -> Value {
        let objects = objects(&self.shell(command).ok());
        objects.into_iter().find(|object| object["metadata"]["name"] == "app").unwrap()["stringData"]["k"].take()
    }
}

#[test]
fn a_reference_in_the_clear_is_resolved_only_if_its_document_is_decrypted() {
    let vault = Vault::new();
    vault.encrypt("login.yaml", &LOGIN.replace("{a: b}", "{a: $(ref:TEAM)}"), ONLY_DATA);
    vault.shell("prerender --strict --decrypt sources --var TEAM=shop login.yaml").fails(&["--decrypt all"]);
    let decrypted = vault.shell("prerender --strict --decrypt all --var TEAM=shop -o json login.yaml").json();
    assert_eq!(decrypted[0]["metadata"]["labels"]["a"], "shop");
}

#[test]
fn manifests_read_as_sops_decrypt_reads_them() {
    let vault = Vault::new();
    vault.0.write("mac-only.yaml", "creation_rules: [{mac_only_encrypted: true}]");
    let thing = format!(
        "apiVersion: a/v1\nkind: A\nmetadata: {{name: a}}\nspec:\n  {}",
        EVERY_TYPE.trim_end().replace('\n', "\n  ")
    );
    let json = r#"{"apiVersion": "a/v1", "kind": "A", "spec": {"n": [1, 2.5, 1e21], "flag": true, "text": "<é>\n", "none": null}, "x_unencrypted": 3}"#;
    for mode in ["", "--config mac-only.yaml"] {
        for rule in ["", ONLY_DATA] {
            for (name, text) in [("m.yaml", &*format!("{thing}\n---\n{LOGIN}")), ("m.json", json)] {
                vault.0.write(name, text);
                vault.shell(&format!("sops {mode} encrypt -i --age $(age-keygen -y key) {rule} {name}")).ok();
                assert_eq!(vault.0.read(name).contains("mac_only_encrypted"), !mode.is_empty());
                let theirs = vault.shell(&format!("sops decrypt {name} | prerender -o json")).json();
                assert_eq!(
                    vault.shell(&format!("prerender --strict --decrypt all {name} -o json")).json(),
                    theirs,
                    "{mode} {rule} {name}"
                );
                assert_eq!(
                    vault.shell(&format!("prerender --strict --decrypt sources < {name}")).ok(),
                    vault.0.read(name)
                );
            }
            for source in ["m.yaml", "--fixtures m.yaml"] {
                assert_eq!(vault.password(&format!("prerender --decrypt sources {source} app.yaml")), "hunter2-x");
            }
        }
    }
}

#[test]
fn variable_files_read_as_their_decrypted_text_does() {
    let vault = Vault::new();
    vault.0.write("render.yaml", config("{resolve: {allowSecretsIn: [{}]}}"));
    let dotenv = "# note\ntext=a=b $c\nexport word=two words\nempty=\nlist=x y\nopen_unencrypted=plain\n";
    let json = r#"{"text": "a", "word": 1, "empty": "", "list": [true, {"a": null}], "open_unencrypted": 2}"#;
    for (name, text) in [("v.yaml", EVERY_TYPE), ("v.json", json), ("v.env", dotenv)] {
        vault.encrypt(name, text, "");
        vault.0.write("t.yaml", "{apiVersion: a/v1, kind: A, spec: [$(ref:text), $(ref:word), $(ref:empty), $(ref:list), $(ref:open_unencrypted)]}");
        let theirs = vault
            .shell(&format!("sops decrypt {name} > plain-{name}; prerender t.yaml -o json --var-file plain-{name}"))
            .json();
        assert_eq!(
            vault.shell(&format!("prerender t.yaml -o json -c render.yaml --decrypt sources --var-file {name}")).json(),
            theirs
        );
        vault
            .shell(&format!("prerender t.yaml --decrypt sources --var-file {name}"))
            .fails(&["a secret value can't be written"]);
        vault.shell(&format!("sed -i 's/=plain/=edited/; s/: plain/: edited/; s/\": 2/\": 4/' {name}; prerender app.yaml --decrypt sources --var-file {name}")).fails(&["MAC"]);
    }
    vault.encrypt("v.env.enc", dotenv, "");
    vault.shell("prerender t.yaml --var-file v.env.enc").fails(&["encrypted as a whole", "ends in .env"]);
    let whole = "prerender t.yaml -o json --decrypt sources --var-file v.env.enc";
    vault.shell(whole).fails(&["a secret value can't be written"]);
    assert_eq!(vault.shell(&format!("{whole} -c render.yaml")).json()[0]["spec"][1], "two words");
    // A file that was encrypted value by value may have any name.
    vault.encrypt("v.env", dotenv, "");
    let copy = "cp v.env v.env.enc; prerender t.yaml -o json -c render.yaml --decrypt sources --var-file v.env.enc";
    assert_eq!(vault.shell(copy).json()[0]["spec"][1], "two words");
}

#[test]
fn keys_come_from_where_sops_finds_them_and_only_if_the_caller_asks() {
    let vault = Vault::new();
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    vault.shell("prerender login.yaml app.yaml").fails(&["--decrypt"]);
    let render = "prerender --decrypt sources login.yaml app.yaml";
    vault.shell(&format!("SOPS_AGE_KEY_FILE= {render}")).fails(&["no key"]);
    assert_eq!(vault.password(&format!("SOPS_AGE_KEY_FILE= {render} --fake-secrets")), "FAKE-password");
    vault.shell("SOPS_AGE_KEY_FILE= prerender --decrypt all login.yaml").fails(&["no age key was found"]);
    vault
        .shell(&format!("SOPS_AGE_KEY_FILE=quantum {render}"))
        .fails(&["none of the age keys opens login.yaml", "age1"]);
    assert!(
        !vault
            .shell(&format!("SOPS_AGE_KEY_FILE= SOPS_AGE_KEY=AGE-SECRET-KEY-1TYPO {render}"))
            .fails(&["line 1 of SOPS_AGE_KEY"])
            .contains("TYPO")
    );
    for setting in [
        "SOPS_AGE_KEY=$(cat quantum other)",
        "SOPS_AGE_KEY_FILE=absent SOPS_AGE_KEY=\"TYPO $(cat key)\"",
        r#"SOPS_AGE_KEY_CMD='sh -c "grep -A1 $SOPS_AGE_RECIPIENT key"'"#,
        "mkdir -p config/sops/age; sed 's/$/\\r/' key > config/sops/age/keys.txt;",
    ] {
        assert_eq!(vault.password(&format!("unset SOPS_AGE_KEY_FILE; {setting} {render}")), "hunter2-x");
    }
    vault.0.write("login.yaml", LOGIN);
    assert_eq!(
        vault.password(&format!(
            "sops encrypt -i --age $(age-keygen -y quantum) login.yaml; SOPS_AGE_KEY_FILE=quantum {render}"
        )),
        "hunter2-x"
    );
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    vault
        .shell(&format!("yq -i 'del(.sops.age) | .sops.kms = [{{\"arn\": \"a\"}}]' login.yaml; {render}"))
        .fails(&["only AWS KMS keys"]);
}

#[test]
fn a_key_command_runs_only_when_its_key_is_needed() {
    let vault = Vault::new();
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    let command = r#"export SOPS_AGE_KEY_CMD='sh -c "echo >> runs; cat key"'; : > runs"#;
    vault
        .shell(&format!("{command}; SOPS_AGE_KEY_FILE= prerender login.yaml; prerender --decrypt all login.yaml"))
        .ok();
    assert_eq!(vault.0.read("runs"), "");
    vault.shell(&format!("{command}; SOPS_AGE_KEY_FILE= prerender --decrypt all login.yaml")).ok();
    assert_eq!(vault.0.read("runs"), "\n");
    let failing = "SOPS_AGE_KEY_FILE= SOPS_AGE_KEY_CMD=false prerender --decrypt all --fake-secrets login.yaml";
    vault.shell(failing).fails(&["SOPS_AGE_KEY_CMD failed"]);
}

#[test]
fn ssh_keys_decrypt_and_an_unrelated_one_counts_as_no_key() {
    let vault = Vault::new();
    let render = "prerender --decrypt sources login.yaml app.yaml";
    for kind in ["ed25519", "rsa"] {
        vault.0.write("login.yaml", LOGIN);
        let encrypt =
            format!("ssh-keygen -q -t {kind} -N '' -f {kind}; sops encrypt -i --age \"$(cat {kind}.pub)\" login.yaml");
        vault.shell(&encrypt).ok();
        for setting in [
            format!("SOPS_AGE_SSH_PRIVATE_KEY_FILE={kind}"),
            format!("SOPS_AGE_SSH_PRIVATE_KEY_CMD='cat {kind}'"),
            format!("mkdir -p .ssh; cp {kind} .ssh/id_{kind};"),
        ] {
            assert_eq!(vault.password(&format!("unset SOPS_AGE_KEY_FILE; {setting} {render}")), "hunter2-x");
        }
    }
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    assert_eq!(vault.password(&format!("SOPS_AGE_KEY_FILE= {render} --fake-secrets")), "FAKE-password");
}

#[test]
fn a_key_that_is_split_among_groups_is_joined() {
    let vault = Vault::new();
    vault.0.write("login.yaml", LOGIN);
    let groups = ["key", "other", "quantum"].map(|key| format!("{{age: [$(age-keygen -y {key})]}}")).join(", ");
    let rules =
        format!("creation_rules: [{{shamir_threshold: 2, encrypted_regex: stringData, key_groups: [{groups}]}}]");
    vault.shell(&format!("echo \"{rules}\" > rules; sops --config rules encrypt -i login.yaml")).ok();
    let render = "prerender --decrypt sources login.yaml app.yaml";
    vault.shell(render).fails(&["2 of its 3 groups"]);
    for second in ["other", "quantum"] {
        assert_eq!(vault.password(&format!("SOPS_AGE_KEY=$(cat {second}) {render}")), "hunter2-x");
    }
}

#[test]
fn the_documents_of_one_file_stay_together_in_a_folder() {
    let vault = Vault::new();
    let other = LOGIN.replace("name: login", "name: other");
    vault.encrypt("login.yaml", &format!("{other}extra: !!binary /w==\n---\n{LOGIN}---\n"), ONLY_DATA);
    vault.shell("prerender login.yaml --out-dir out; prerender login.yaml --out-dir out --verify").ok();
    assert_contains(&vault.shell("sops decrypt out/secret-other.yaml").ok(), &["name: login"]);
    assert_eq!(vault.password("prerender --decrypt all out app.yaml"), "hunter2-x");
}

#[test]
fn tampering_is_found_and_a_hosts_edits_are_not_taken_for_it() {
    let vault = Vault::new();
    for (change, cause) in [
        (".stringData.password = .stringData.user", "changed or moved"),
        (
            ".stringData.password |= sub(\"data:.\", \"data:+\") | .stringData.user |= sub(\"data:.\", \"data:/\")",
            "changed or moved",
        ),
        (".stringData.password = \"mine\"", "MAC"),
        ("del(.stringData.user)", "MAC"),
        (".metadata.labels.a = \"c\"", "MAC"),
        ("del(.sops.mac)", "MAC"),
        ("del(.sops)", "no `sops` section"),
    ] {
        vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
        vault.shell(&format!("yq -i '{change}' login.yaml")).ok();
        for input in ["login.yaml", "- < login.yaml", "--fixtures login.yaml"] {
            vault.shell(&format!("prerender --decrypt sources app.yaml {input}")).fails(&[cause]);
        }
    }
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    vault.0.write("kustomization.yaml", "resources: [login.yaml, app.yaml]\nnamespace: shop\n");
    assert_eq!(vault.password("prerender --decrypt all --strict --build ."), "hunter2-x");
    assert_eq!(vault.password("kustomize build | prerender --decrypt all"), "hunter2-x");
    vault.0.write(
        "render.yaml",
        config("{}").replace("test}", "test, annotations: {config.kubernetes.io/function: 'exec: {path: prerender}'}}"),
    );
    edit(&vault.0, "kustomization.yaml", "namespace", "transformers: [render.yaml]\nnamespace");
    assert_eq!(
        vault.password("PRERENDER_STRICT=1 PRERENDER_DECRYPT=all kustomize build --enable-alpha-plugins --enable-exec"),
        "hunter2-x"
    );
}

#[test]
fn under_argo_cd_only_the_operator_decrypts_and_only_for_its_project() {
    let vault = Vault::new();
    vault.0.write("repo/app.yaml", APP);
    vault.encrypt("repo/login.yaml", LOGIN, ONLY_DATA);
    let generate_for = |project: &str, kube_version: &str| {
        let grants = format!("shop={},rival={}", vault.0.path("key"), vault.0.path("quantum"));
        let mut plugin = plugin(&vault.0, "repo", ".");
        plugin.envs([
            ("PRERENDER_DECRYPT_PROJECT", &*grants),
            ("ARGOCD_APP_PROJECT_NAME", project),
            ("KUBE_VERSION", kube_version),
            ("KUBE_API_VERSIONS", "v1"),
            ("SOPS_AGE_KEY_FILE", &vault.0.path("key")),
        ]);
        run(plugin.envs([("PRERENDER_DECRYPT", "all"), ("ARGOCD_ENV_PRERENDER_DECRYPT", "all")]), "")
    };
    let generate = |project: &str| generate_for(project, "1.34.3");
    assert!(!generate_for("shop", "").fails(&["this is for the hydrator"]).contains("hunter2"));
    let values = objects(&generate("shop").ok()).into_iter().map(|mut object| object["stringData"].take());
    assert_eq!(
        json!(Vec::from_iter(values)),
        json!([{"k": "hunter2-x"}, {"password": "hunter2-x", "user": "shop-admin"}])
    );
    generate("rival").fails(&["none of the age keys"]);
    generate("another").fails(&["--decrypt-project"]);
}

#[test]
fn a_public_key_of_an_encrypted_secret_may_go_anywhere_and_the_rest_stays_out_of_folders() {
    let vault = Vault::new();
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    vault.0.write(
        "t.yaml",
        config("{resolve: {public: ['secret/login#user']}}")
            + "---\n{apiVersion: a/v1, kind: A, spec: '$(ref:secret/login#user)'}",
    );
    for mode in ["sources", "all"] {
        assert_contains(
            &vault.shell(&format!("prerender --decrypt {mode} login.yaml t.yaml")).ok(),
            &["spec: 'shop-admin'"],
        );
    }
    vault.shell("prerender --decrypt all login.yaml --out-dir out").fails(&["--write-secrets"]);
    vault.shell("prerender --strict --decrypt sources --defer-secrets login.yaml app.yaml --out-dir out").ok();
    assert!(vault.0.files_in("out").values().all(|text| !text.contains("hunter2")));
    assert_eq!(vault.password("prerender --decrypt all out"), "hunter2-x");
}

/// Every pairing of a place for the encrypted value, a use of it and a report.
#[test]
fn a_decrypted_value_shows_only_in_manifests() {
    const MARKER: &str = "Zq7xMARKERw9Kp";
    let (vault, mut delivered) = (Vault::new(), 0);
    let container = format!(
        "{{name: c, image: '{MARKER}', env: [{{name: K, value: '{MARKER}'}}], ports: [{{containerPort: '{MARKER}'}}]}}"
    );
    let sealed = format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{k: 'p/w {MARKER}'}}}}\n---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {{k: 'a: [{MARKER}'}}}}
---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p}}, spec: {{containers: [{container}]}}}}"
    );
    vault.encrypt("sealed.yaml", &sealed, ONLY_DATA);
    vault.encrypt("v.env", &format!("V=\"p/w {MARKER}\""), "");
    vault.0.write("live.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: old}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: p}}");
    vault.0.write("render.yaml", config("{resolve: {allowSecretsIn: [{kind: A}]}}"));
    vault.0.write("other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: new}}");
    let reports = "check explain 'explain -o json' diff 'diff -o json' 'diff --base live.yaml' inventory 'inventory -o json' 'render --out-dir out'";
    for reference in [
        "secret/s#k",
        "cm/c#k",
        "cm/c#k | yaml",
        "cm/c | string | urlencode",
        "pod/p#/spec",
        "V",
        "V | number",
        "cm/$(ref:V)#k",
    ] {
        vault.0.write(
            "t.yaml",
            format!("{{apiVersion: a/v1, kind: A, metadata: {{name: a}}, spec: '$(ref:{reference})'}}"),
        );
        for source in [
            "sources sealed.yaml --fixtures live.yaml",
            "all sealed.yaml --fixtures live.yaml",
            "sources --fixtures sealed.yaml",
            "sources other.yaml --fixtures sealed.yaml",
        ] {
            let flags = format!("t.yaml -c render.yaml --var-file v.env --decrypt {source}");
            let script = format!(
                "for report in {reports}; do prerender $report {flags} 2>&1 || true; done
                prerender diff {flags} --record r.yaml 2>&1 || true; cat r.yaml || true; grep -rs '' out || true; rm -rf r.yaml out"
            );
            let shown = vault.shell(&script).ok();
            assert!(!shown.contains(MARKER) && !shown.contains("TUFSS0VS"), "{reference}, {source}:\n{shown}");
            delivered += usize::from(vault.shell(&format!("prerender {flags}")).stdout.contains(MARKER));
        }
    }
    assert!(delivered >= 15, "{delivered}");
}

#[test]
fn diff_compares_encrypted_values_if_it_has_the_key() {
    let vault = Vault::new();
    vault.encrypt("login.yaml", LOGIN, ONLY_DATA);
    vault.0.write("same.yaml", LOGIN);
    vault.0.write("other.yaml", LOGIN.replace("hunter2-x", "hunter3-x"));
    for (live, flags, code, phrase) in [
        ("other", "", 0, "1 with encrypted values not compared"),
        ("same", "--decrypt sources", 0, "1 unchanged"),
        ("other", "--decrypt sources", 3, "1 to update"),
        ("other", "--decrypt all", 3, "1 to update"),
    ] {
        let run = vault.shell(&format!("prerender diff {flags} --fixtures {live}.yaml login.yaml"));
        assert!(run.code == code && run.stdout.contains(phrase) && !run.stdout.contains("aHVudGVy"), "{run:?}");
    }
}
