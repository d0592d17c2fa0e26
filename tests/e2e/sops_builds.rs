//! Encrypted files that kustomize and Helm read.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::builds::plugin;
use crate::sops::{LOGIN, ONLY_DATA, Vault};
use crate::support::hosts::objects;
use crate::support::{assert_contains, run};

const USER: &str = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'web:16', envFrom: [{secretRef: {name: s}}]}]}}";
const VALUES: &str = "user: postgres\npassword: hunter2-x\npin: 42\nenabled: true\n";
const NO_KEY: &str = "SOPS_AGE_KEY_FILE=";

fn with_generators() -> Vault {
    let vault = Vault::new();
    vault.encrypt("app/login.env", "# Who.\nUSER=postgres\nPASSWORD=hunter2-x #1\nTEXT=$(ref:nothing)\n", "");
    vault.encrypt("app/init.yaml", "#cloud-config\nusers:\n    # First.\n    - name: hunter2-y\n", "");
    vault.encrypt("app/key.pem", "line one\nhunter2-z\n", "");
    vault.0.write("app/pod.yaml", USER);
    let kustomization = "resources: [pod.yaml]
secretGenerator: [{name: s, envs: [login.env], files: [key.pem]}]
configMapGenerator: [{name: c, files: [user-data=init.yaml], literals: [open=postgres]}]";
    vault.0.write("app/kustomization.yaml", kustomization);
    vault
}

fn with_chart(data: &str) -> Vault {
    let vault = Vault::new();
    vault.0.write("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}");
    vault.0.write(
        "chart/templates/a.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n{data}"),
    );
    vault.encrypt("secrets.yaml", VALUES, "");
    vault
}

/// The fields that `command` refuses to write to a folder.
fn secret_fields(vault: &Vault, command: &str) -> Vec<String> {
    let said = vault.shell(&format!("{command} --out-dir out")).fails(&["secret-in-folder"]);
    assert!(!said.contains("hunter2") && !said.contains("HUNTER2"), "{said}");
    let mut fields = Vec::from_iter(said.lines().filter_map(|line| Some(line.split_once(", at /")?.1.to_owned())));
    fields.sort();
    fields
}

#[test]
fn migrate_leaves_no_placeholder_in_an_encrypted_value() {
    let vault = Vault::new();
    let flux =
        "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {postBuild: {substitute: {a: b}}}}";
    vault.0.write("flux.yaml", flux);
    let secret = |data: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{data}\n");
    vault.encrypt("plain.yaml", &secret("stringData: {url: hunter2-x}"), ONLY_DATA);
    vault.encrypt("holed.yaml", &secret("stringData: {url: 'hunter2-x@${a}'}"), ONLY_DATA);
    vault.encrypt("encoded.yaml", &secret("data: {url: aGk=}"), ONLY_DATA);
    let migrate = |rest: &str| vault.shell(&format!("prerender migrate --from flux flux.yaml {rest}"));
    migrate("plain.yaml").fails(&["error[unfinished-migration]", "--decrypt"]);
    assert!(!migrate("plain.yaml --decrypt").ok().contains("hunter2"));
    assert!(!migrate("holed.yaml --decrypt").fails(&["has a placeholder"]).contains("hunter2"));
    migrate("encoded.yaml").ok();
    vault.encrypt("app/c.env", "A=hunter2-x.${a}\n", "");
    vault.0.write("app/kustomization.yaml", "configMapGenerator: [{name: c, envs: [c.env]}]");
    migrate("app").fails(&["--decrypt"]);
    migrate("app --decrypt").fails(&["c.env has a placeholder"]);
    vault
        .shell(&format!("{NO_KEY} prerender migrate --from flux flux.yaml plain.yaml --decrypt"))
        .fails(&["no age key"]);
}

#[test]
fn generators_give_what_kustomize_makes_of_the_decrypted_files() {
    let vault = with_generators();
    let decrypted = "cp -r app plain; for f in login.env init.yaml key.pem; do sops decrypt -i plain/$f; done";
    let theirs = objects(&vault.shell(&format!("{decrypted}; kustomize build plain")).ok());
    for mode in ["sources", "all"] {
        assert_eq!(objects(&vault.shell(&format!("prerender --decrypt {mode} --build app")).ok()), theirs);
    }
    assert_eq!(
        secret_fields(&vault, "prerender --decrypt all --build app"),
        ["data/PASSWORD", "data/TEXT", "data/USER", "data/key.pem", "data/user-data"]
    );
    vault.0.write("live.yaml", USER.replace("web:16", "web:15"));
    let diff = vault.shell("prerender diff --decrypt all --build app --fixtures live.yaml");
    assert_contains(&diff.stdout, &["web:16"]);
    assert!(!diff.stdout.contains("hunter2") && !diff.stdout.contains("aHVudGVy"), "{diff:?}");
}

#[test]
fn without_a_key_ciphertext_never_passes_for_a_value() {
    let vault = with_generators();
    for command in ["prerender", &format!("{NO_KEY} prerender --decrypt sources")] {
        vault.shell(&format!("{command} --build app")).fails(&["login.env", "--decrypt", "--fake-secrets"]);
        let faked = vault.shell(&format!("{command} --build app --fake-secrets")).ok();
        assert!(faked.contains("FAKE-name") && !faked.contains("ENC[") && !faked.contains("sops"), "{faked}");
        vault.shell(&format!("{command} check --build app --fake-secrets")).ok();
    }
    vault
        .shell("SOPS_AGE_KEY_FILE=quantum prerender --decrypt all --build app --fake-secrets")
        .fails(&["none of the age"]);
    vault.shell("kustomize build app | prerender").fails(&["still encrypted"]);

    vault.0.write("app/kustomization.yaml", "secretGenerator: [{name: s, files: [key.pem]}]");
    vault.shell("prerender --build app").fails(&["key.pem", "--waive undecrypted-object"]);
    vault.shell("prerender --build app --waive undecrypted-object; kustomize build app | prerender").ok();
    vault.shell("kustomize build app | prerender --decrypt all").fails(&["still encrypted"]);

    let vault = with_chart("  a: {{ .Values.password | sha256sum }}\n");
    vault.shell("prerender --build chart --values secrets.yaml").fails(&["secrets.yaml", "no key"]);
    vault
        .shell("yq -i 'del(.sops)' secrets.yaml; prerender --build chart --values secrets.yaml")
        .fails(&["no `sops` section"]);
}

#[test]
fn what_a_chart_makes_of_a_value_is_secret_and_nothing_else_is() {
    let vault = with_chart(
        "  image: postgres:16
  answer: '42'
  upper: {{ upper .Values.password }}
  digest: {{ sha256sum .Values.password }}
  pin: {{ quote .Values.pin }}
  url: db://{{ .Values.user }}:{{ .Values.password }}@$(ref:HOST)
  {{- if .Values.enabled }}
  host: $(ref:HOST)
  {{- end }}
",
    );
    let render = "prerender --decrypt sources --build chart --var HOST=db --values secrets.yaml";
    let data = &objects(&vault.shell(render).ok())[0]["data"];
    assert_eq!([&data["url"], &data["host"], &data["pin"]], ["db://postgres:hunter2-x@db", "db", "42"]);
    let secret = ["data/digest", "data/pin", "data/upper", "data/url"];
    assert_eq!(secret_fields(&vault, render), secret);
    assert!(!vault.shell(&render.replace("HOST=", "OTHER=")).fails(&["HOST"]).contains("hunter2"));

    vault.shell("cp secrets.yaml chart/values.yaml").ok();
    assert_eq!(secret_fields(&vault, "prerender --decrypt all --build chart --var HOST=db"), secret);
    let kustomization =
        "helmGlobals: {chartHome: .}\nhelmCharts: [{name: chart, releaseName: a, valuesFile: secrets.yaml}]";
    vault.0.write("kustomization.yaml", kustomization);
    let inflate = "echo '{}' > chart/values.yaml; prerender --decrypt all --enable-helm --build . --var HOST=db";
    assert_eq!(secret_fields(&vault, inflate), secret);
}

#[test]
fn no_report_shows_what_a_chart_makes_of_a_value() {
    let user = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: d}, data: {a: '$(ref:HOST)'}}";
    for data in
        ["{{ .Values.password }}: a", "a: {{ upper .Values.password }}", "a: {{ .Values.password }}@$(ref:HOST)"]
    {
        let vault = with_chart(&format!("  {data}\n{user}\n"));
        vault.0.write("live.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: old}}");
        let flags = "--build chart --values secrets.yaml --var HOST=db --fixtures live.yaml";
        let reports = "for report in check explain 'explain -o json' diff 'diff -o json' inventory";
        let shown =
            vault.shell(&format!("{reports}; do prerender $report --decrypt all {flags} 2>&1 || true; done")).ok();
        assert!(shown.contains("1 to update") && !shown.to_lowercase().contains("hunter2"), "{shown}");
        assert_contains(&vault.shell(&format!("prerender diff --fake-secrets {flags}")).stdout, &["1 to update"]);
    }
}

#[test]
fn a_chart_that_refuses_other_values_is_searched() {
    let vault = with_chart(
        "  {{- if ne .Values.user \"postgres\" }}{{ fail \"no\" }}{{ end }}\n  open: text\n  a: {{ b64enc .Values.password }}\n  b: {{ substr 1 7 .Values.password | quote }}\n",
    );
    let found = secret_fields(&vault, "prerender --decrypt all --build chart --values secrets.yaml");
    assert_eq!(found, ["data/a", "data/b"]);
}

#[test]
fn a_failed_build_quotes_no_value() {
    for shown in [".Values.password", "upper .Values.password", "trunc 6 .Values.password", "toString .Values.pin"] {
        let vault = with_chart(&format!("  a: {{{{ fail (printf \"can't use %s here\" ({shown})) }}}}\n"));
        vault.shell("prerender --decrypt all --build chart --values secrets.yaml").fails(&["can't use *** here"]);
    }
}

#[test]
fn the_mac_of_each_source_file_is_checked_before_the_build() {
    let vault = with_generators();
    vault.shell("sed -i /^USER=/d app/login.env; prerender --decrypt all --build app").fails(&["MAC of", "login.env"]);
    vault.encrypt("base/login.yaml", &format!("{LOGIN}---\n"), ONLY_DATA);
    vault.0.write("base/kustomization.yaml", "resources: [login.yaml]");
    vault.0.write("app/kustomization.yaml", "resources: [../base]\nnamespace: shop");
    assert_contains(&vault.shell("prerender --decrypt all --build app").ok(), &["hunter2-x"]);
    vault
        .shell("sed -i '/ user:/d' base/login.yaml; prerender --decrypt all --build app")
        .fails(&["MAC of", "login.yaml"]);
}

#[test]
fn a_windows_checkout_builds_the_same_and_a_damaged_file_fails() {
    let vault = with_generators();
    let render = "prerender --decrypt all --build app";
    let converted =
        vault.shell(&format!("cp -r app crlf; sed -i 's/$/\\r/' crlf/{{login.env,init.yaml}}; {render}/../crlf")).ok();
    assert_eq!(converted, vault.shell(render).ok());
    vault
        .shell(&format!("sed -i '1i <<<<<<< HEAD' app/key.pem; {render}"))
        .fails(&["app/key.pem has encrypted values"]);
}

#[test]
fn a_merge_key_that_kustomize_has_expanded_still_decrypts() {
    let vault = Vault::new();
    vault.encrypt(
        "app/s.yaml",
        &LOGIN.replace("{password: hunter2-x,", "{<<: {<<: {password: hunter2-x}},"),
        ONLY_DATA,
    );
    vault.0.write("app/kustomization.yaml", "resources: [s.yaml]");
    let secret = &objects(&vault.shell("prerender --decrypt all --build app").ok())[0];
    assert_eq!(secret["stringData"], json!({"password": "hunter2-x", "user": "shop-admin"}));
}

#[test]
fn the_decrypted_copy_is_private_and_goes_even_if_the_run_is_killed() {
    let vault = with_chart("  a: b\n");
    // Stands in for a Helm that is still at work when the run is killed.
    let helm = vault.0.write(
        "bin/helm",
        "#!/bin/sh\ngrep -rq hunter2 \"$TMPDIR/..\" && stat -c %a \"$TMPDIR/..\" > $SEEN\nkill -9 $PPID",
    );
    std::fs::set_permissions(helm, PermissionsExt::from_mode(0o755)).unwrap();
    let render = "TMPDIR=$PWD/tmp prerender --decrypt all --confinement check --build chart --values secrets.yaml";
    vault.shell(&format!("mkdir tmp; {render}; rmdir tmp")).ok();
    let wait = "for _ in $(seq 600); do rmdir tmp 2>/dev/null && exit; sleep 0.1; done; false";
    vault.shell(&format!("mkdir tmp; SEEN=$PWD/seen PATH=$PWD/bin:$PATH {render} || true; {wait}")).ok();
    assert_eq!(vault.0.read("seen"), "700\n");
}

#[test]
fn under_argo_cd_a_build_gets_only_its_projects_key() {
    let vault = with_generators();
    let generate = |project: &str| {
        let mut plugin = plugin(&vault.0, "app", ".");
        plugin.env("KUBE_VERSION", "1.34.3").env("KUBE_API_VERSIONS", "v1");
        plugin.env("PRERENDER_DECRYPT_PROJECT", format!("shop={}", vault.0.path("key")));
        plugin.env("SOPS_AGE_KEY_CMD", format!("cat {}", vault.0.path("key")));
        run(plugin.env("ARGOCD_APP_PROJECT_NAME", project), "")
    };
    let secret: Value = objects(&generate("shop").ok()).pop().unwrap();
    assert_eq!(secret["data"]["USER"], json!("cG9zdGdyZXM="));
    generate("another").fails(&["--decrypt-project"]);
}
