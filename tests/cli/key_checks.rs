//! A run that reads no secret value still knows a secret's keys, and leaves a config only where it leaves work.

use crate::support::{Folder, assert_contains, config, config_map, deployment, secret};

fn fleet(handling: &str, data: &str) -> Folder {
    let spec = format!(
        "{{secrets: {handling}, clusters: [{{name: c, fixtures: [live.yaml]}}], apps: [{{path: 'apps/*', namespace: shop}}]}}"
    );
    let stored = "---\n{apiVersion: prerender.krm/v1, kind: StoredSecret, metadata: {name: 'vault:kv/db'}, stringData: {password: a}}\n";
    Folder::with(&[
        ("fleet.yaml", &format!("{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {spec}}}")),
        (
            "live.yaml",
            &(secret("login, namespace: shop", "{password: hunter2-x}")
                + &secret("later, namespace: shop", "{}")
                + stored),
        ),
        ("apps/web/a.yaml", &secret("web", data)),
        ("apps/web/render.yaml", &config("{resolve: {externalStores: {secret/shop: {name: own}}}}")),
    ])
}

#[test]
fn a_misspelt_key_fails_and_what_may_yet_come_passes() {
    for handling in ["defer", "external"] {
        let render = |reference: &str| fleet(handling, &format!("{{k: '$(ref:{reference})'}}")).run("fleet render", "");
        for misspelt in ["secret/login#pasword", "vault:kv/db#pasword"] {
            render(misspelt).fails(&["error[missing-secret]", "did you mean `password`", "a.yaml:5"]);
        }
        for fine in
            ["secret/login#password", "vault:kv/db#password", "secret/later#any", "secret/new#any", "vault:kv/new#any"]
        {
            render(fine).ok();
        }
    }
    fleet("defer", "{k: '$(ref:secret/login#user | default 1)'}").run("fleet render", "").ok();
    fleet("defer", "{k: '$(ref:secret/login#passwrod | default 1)'}")
        .run("fleet render", "")
        .fails(&["error[misspelt-name]"]);
}

#[test]
fn explain_says_whom_a_rotation_reaches() {
    for handling in ["defer", "external"] {
        let folder = fleet(
            handling,
            "{a: '$(ref:vault:kv/db#password)', b: '$(ref:vault:kv/db?version=1#user)', c: '$(ref:secret/login#password)'}",
        );
        let fields = |source: &str| {
            let report = folder.run(&format!("fleet explain --source {source}"), "").ok();
            String::from_iter(["a", "b", "c"].into_iter().filter(|key| report.contains(&format!("/stringData/{key}"))))
        };
        assert_eq!(
            ["vault:kv/db#password", "vault:kv/*", "secret/login#password", "other:*"].map(fields),
            ["a", "ab", "c", ""]
        );
    }
}

#[test]
fn only_an_app_that_leaves_work_for_the_second_run_gets_a_config() {
    let folder = fleet("defer", "{k: '$(ref:secret/login#password)'}");
    let user = deployment("web", "").replace("image:", "envFrom: [{secretRef: {name: login}}], image:");
    folder.write("apps/plain/a.yaml", config_map("plain", "{a: '$(ref:cluster)'}"));
    folder.write("apps/escaped/a.yaml", config_map("escaped", "{a: '$$(ref:text)'}"));
    folder.write("apps/digested/a.yaml", user + "---\n" + &config("{checksum: {}}"));
    folder.run("fleet render", "").ok();
    let configs =
        Vec::from_iter(folder.files_in("rendered/c").into_keys().filter(|name| name.ends_with("render.yaml")));
    assert_eq!(configs, ["digested/render.yaml", "escaped/render.yaml", "web/render.yaml"]);
    assert_contains(&folder.run("rendered/c/escaped", "").ok(), &["'$(ref:text)'"]);
}

#[test]
fn a_fleets_diff_needs_no_key_for_a_public_value() {
    let encrypted = "{domain: 'ENC[AES256_GCM,data:RY4R,iv:1UEH,tag:N9sS,type:str]'}\nsops: {mac: 'ENC[AES256_GCM,data:F8,iv:yl,tag:g2,type:str]'}";
    let folder = fleet("fail", "{}");
    folder.write("live.yaml", secret("settings, namespace: shop", encrypted));
    folder.write("apps/web/a.yaml", config_map("web", "{url: '$(ref:secret/settings#domain)'}"));
    folder.write("apps/web/render.yaml", config("{resolve: {public: ['secret/settings#domain']}}"));
    folder.write("base/README", "");
    folder.run("fleet diff --base base", "").fails(&["--fake-secrets"]);
    assert_contains(&folder.run("fleet diff --base base --fake-secrets", "").stdout, &["url: FAKE-domain"]);
}
