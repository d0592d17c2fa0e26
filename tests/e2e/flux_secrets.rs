//! A value from a Secret stays secret in a followed repository, and a report needs no key.

use crate::sops::{ONLY_DATA, Vault};
use crate::support::charts::{rendered, template, write_chart, write_fleet};
use crate::support::flux::{DIFF, RENDER, actions, change, commit, drift, flux_object, kustomization};
use crate::support::{assert_contains, config_map};

fn encrypt_secret(vault: &Vault, password: &str) {
    let data = format!("{{token: {password}, values.yaml: 'key: {password}-values'}}");
    let metadata = "{name: private, namespace: flux-system}";
    let from_data = format!("apiVersion: v1\nkind: Secret\nmetadata: {metadata}\nstringData: {data}\n");
    vault.encrypt(
        "vars/values.yaml",
        &from_data.replace("private", "values").replace(&format!("token: {password}, "), ""),
        ONLY_DATA,
    );
    vault.encrypt(
        "vars/token.yaml",
        &from_data.replace(&format!(", values.yaml: 'key: {password}-values'"), ""),
        ONLY_DATA,
    );
}

/// The token goes to a name, a key, a field, a child's variable and a chart.
fn repository() -> Vault {
    let vault = Vault::new();
    let from_secret = "postBuild: {substituteFrom: [{kind: Secret, name: private}]}";
    let release = "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: flux-system}}},
  values: {token: '${token}'}, valuesFrom: [{kind: Secret, name: values}]";
    let files = [
        ("prod/all.yaml", kustomization("vars", "decryption: {provider: sops}") + &kustomization("apps", from_secret)),
        (
            "apps/a.yaml",
            config_map(
                "'for-${token}', namespace: shop",
                "{'${token}': a, url: 'x://${token^^}', pid: '$$$$', open: old}",
            ),
        ),
        ("apps/child.yaml", kustomization("child", "postBuild: {substitute: {handed: 'on-${token}'}}")),
        ("apps/release.yaml", flux_object("HelmRelease", "web", release)),
        ("child/a.yaml", config_map("child, namespace: shop", "{a: '${handed}'}")),
    ];
    files.iter().for_each(|(name, text)| _ = vault.0.write(name, text));
    write_chart(
        &vault.0,
        "charts/web",
        "1.0.0",
        &template(&[("a", ".Values.token | b64enc"), ("b", ".Values.key | default \"\" | upper")]),
    );
    encrypt_secret(&vault, "hunter2-x");
    commit(&vault.0);
    vault
}

#[track_caller]
fn assert_hidden(text: &str) {
    assert!(!text.to_lowercase().contains("hunter") && !text.contains("aHVudGVy"), "{text}");
}

#[test]
fn with_the_key_a_rotation_shows_what_it_reaches_and_no_value() {
    let vault = repository();
    vault.shell(&format!("{DIFF} --decrypt sources")).ok();
    encrypt_secret(&vault, "hunter3-y");
    let changed = actions(&drift(vault.shell(&format!("{DIFF} --decrypt sources -o json"))));
    for object in ["ConfigMap for-FAKE-token", "ConfigMap child", "ConfigMap web", "HelmRelease web"] {
        assert!(changed.contains(&format!("update {object}")), "{changed:?}");
    }
    assert_contains(
        &vault.shell(&format!("{DIFF} --decrypt sources")).stdout,
        &["the secret variable token changes in a name"],
    );
    vault.0.write(".none/README", "");
    let from_nothing = DIFF.replace("HEAD", ".none");
    for command in
        [DIFF, &format!("{DIFF} -o markdown"), &from_nothing, "prerender fleet explain --flux prod -o json", RENDER]
    {
        let run = vault.shell(&format!("PRERENDER_CACHE=.cache {command} --decrypt sources"));
        assert!([0, 3].contains(&run.code), "{run:?}");
        assert_hidden(&(run.stdout + &run.stderr));
    }
    ["rendered", ".cache"].iter().flat_map(|name| vault.0.files_in(name)).for_each(|(_, text)| assert_hidden(&text));
}

#[test]
fn without_the_key_both_sides_have_one_stand_in_and_a_rotation_is_named() {
    let vault = repository();
    vault.shell(DIFF).ok();
    change(&vault.0, "apps/a.yaml", "x://", "y://");
    let report = drift(vault.shell(DIFF));
    assert_contains(&report, &["-x://FAKE-TOKEN\n+y://FAKE-TOKEN", "1 to update"]);
    assert!(!report.contains("not seen"), "{report}");
    encrypt_secret(&vault, "hunter3-y");
    assert_contains(
        &drift(vault.shell(DIFF)),
        &["flux-system-apps on prod: the values of Secret flux-system/values are encrypted"],
    );

    vault.0.write("charts/web/templates/all.yaml", template(&[("b", "required \"no key\" .Values.key")]));
    assert_contains(&drift(vault.shell(DIFF)), &["=== not seen", "no key", "0 to delete"]);
    change(&vault.0, "prod/all.yaml", "decryption: {provider: sops}", "");
    vault.shell(DIFF).fails(&["error[undecrypted-object]", "give its Kustomization a `decryption`"]);
}

#[test]
fn a_folder_keeps_the_placeholders_for_flux() {
    let vault = repository();
    vault.shell(RENDER).ok();
    let template = &rendered(&vault.0, "prod/flux-system-apps")[0];
    assert_eq!((&template["data"]["url"], &template["data"]["pid"]), (&"x://${token^^}".into(), &"$$$$".into()));
    assert_eq!(rendered(&vault.0, "prod/flux-system-child")[0]["data"]["a"], "${handed}");
    assert!(
        vault
            .0
            .files_in("rendered")
            .iter()
            .all(|(name, text)| !name.ends_with("render.yaml") && !text.contains("FAKE"))
    );
    write_fleet(&vault.0, "out: of-fleet, clusters: [{name: c, flux: prod}]");
    vault.shell("prerender fleet render").fails(&["error[secret-in-folder]", "secrets: defer"]);
}

#[test]
fn a_generators_encrypted_file_shows_its_change_without_a_key() {
    let vault = Vault::new();
    vault.0.write("prod/app.yaml", kustomization("app", "decryption: {provider: sops}"));
    vault.0.write(
        "app/kustomization.yaml",
        "secretGenerator: [{name: s, envs: [a.env], options: {disableNameSuffixHash: true}}]",
    );
    vault.encrypt("app/a.env", "A=hunter2-x\n", "");
    commit(&vault.0);
    vault.encrypt("app/a.env", "A=hunter3-y\n", "");
    for flag in ["", "--decrypt sources"] {
        let report = drift(vault.shell(&format!("{DIFF} -o json {flag}")));
        assert_eq!(actions(&report), ["update Secret s"]);
        assert_hidden(&report);
    }
}
