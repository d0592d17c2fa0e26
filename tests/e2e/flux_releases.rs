//! The charts of HelmReleases.

use serde_json::{Value, json};

use crate::support::charts::{Repository, shell, template, write_chart};
use crate::support::flux::{DIFF, RENDER, actions, change, commit, drift, flux_object};
use crate::support::{Folder, assert_contains, config_map};

const FROM_GIT: &str = "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: flux-system}}}";

/// The ConfigMap that the release's chart gives.
fn expanded(folder: &Folder, flags: &str) -> Value {
    folder.write(".none/README", "");
    let report = drift(shell(folder, &format!("prerender fleet diff --flux prod --base .none -o json {flags}")));
    let report: Value = serde_json::from_str(&report).unwrap();
    let mut created = report["objects"].as_array().unwrap().iter().map(|object| &object["changes"][0]["after"]);
    created.find(|object| object["data"]["all"].is_string()).unwrap().clone()
}

#[test]
fn a_bump_in_any_kind_of_source_shows_the_charts_objects_which_are_never_written() {
    let folder = Folder::with(&[]);
    let (Some(registry), http) = (Repository::oci(&folder, ""), Repository::http(&folder, "")) else { return };
    for version in ["1.0.0", "1.1.0"] {
        write_chart(&folder, ".src/web", version, &template(&[("version", ".Chart.Version")]));
        let push =
            format!("helm push served/web-{version}.tgz {} --plain-http 2>&1 | sed -n 's/Digest: //p'", registry.url);
        folder.write(
            &format!(".{version}"),
            shell(&folder, &format!("helm package .src/web -d served >&2 && {push}")).ok().trim(),
        );
    }
    shell(&folder, "helm repo index served").ok();
    let from = |name: &str| {
        format!("chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: {name}}}}}}}")
    };
    let by_ref = |kind: &str, name: &str| format!("chartRef: {{kind: {kind}, name: {name}}}");
    let all = [
        flux_object("HelmRepository", "http", &format!("url: '{}'", http.url)),
        flux_object("HelmRepository", "oci", &format!("type: oci, url: '{}'", registry.url)),
        flux_object("OCIRepository", "tag", &format!("url: '{}/web', ref: {{tag: 1.0.0}}", registry.url)),
        flux_object(
            "OCIRepository",
            "digest",
            &format!("url: '{}/web', ref: {{digest: '{}'}}", registry.url, folder.read(".1.0.0")),
        ),
        flux_object(
            "HelmChart",
            "shared",
            "chart: web, version: '<=1.0.0', sourceRef: {kind: HelmRepository, name: http}",
        ),
        flux_object("HelmRelease", "a", &from("http")),
        flux_object("HelmRelease", "b", &from("oci")),
        flux_object("HelmRelease", "c", &by_ref("OCIRepository", "tag")),
        flux_object("HelmRelease", "d", &by_ref("OCIRepository", "digest")),
        flux_object("HelmRelease", "e", &by_ref("HelmChart", "shared")),
    ];
    folder.write("prod/all.yaml", all.concat());
    commit(&folder);
    change(&folder, "prod/all.yaml", "1.0.0", "1.1.0");
    change(&folder, "prod/all.yaml", &folder.read(".1.0.0"), &folder.read(".1.1.0"));

    shell(&folder, DIFF).fails(&["error[source-unavailable]", "--fetch-charts"]);
    assert_contains(
        &drift(shell(&folder, &format!("{DIFF} --waive source-unavailable"))),
        &["=== not seen", "web 1.1.0", "0 to delete"],
    );
    let mut changed = actions(&drift(shell(&folder, &format!("{DIFF} --fetch-charts -o json"))));
    changed.retain(|line| line.contains("ConfigMap"));
    assert_eq!(changed, ["a", "b", "c", "d", "e"].map(|name| format!("update ConfigMap {name}")));
    shell(&folder, RENDER).ok();
    assert!(folder.files_in("rendered").keys().all(|name| !name.contains("configmap")));
}

#[test]
fn a_target_path_beats_what_is_nested_in_the_releases_own_values() {
    let entries = ["db.host", "list[0].host", "top"]
        .map(|path| json!({"kind": "ConfigMap", "name": "v", "valuesKey": "h", "targetPath": path}));
    let spec = format!(
        "{FROM_GIT}, valuesFrom: {}, values: {{db: {{host: own}}, list: [{{host: own}}], top: own}}",
        json!(entries)
    );
    let all = flux_object("HelmRelease", "web", &spec) + &config_map("v, namespace: flux-system", "{h: read}");
    let folder = Folder::with(&[("prod/all.yaml", &all)]);
    write_chart(&folder, "charts/web", "1.0.0", &template(&[("all", "toJson .Values")]));
    assert_eq!(expanded(&folder, "")["data"]["all"], r#"{"db":{"host":"read"},"list":[{"host":"read"}],"top":"own"}"#);
}

#[test]
fn values_are_merged_as_helm_merges_them_and_post_renderers_follow() {
    let sources = "[{kind: ConfigMap, name: v}, {kind: ConfigMap, name: v, valuesKey: more}, {kind: ConfigMap, name: none, optional: true},
  {kind: ConfigMap, name: v, valuesKey: number, targetPath: 'list[1].a\\.b'}, {kind: ConfigMap, name: v, valuesKey: quoted, targetPath: text}]";
    let patch = "[{target: {kind: ConfigMap}, patch: '- {op: add, path: /data/patched, value: yes-it-is}'}]";
    let spec = format!(
        "{FROM_GIT}, targetNamespace: shop, valuesFrom: {sources}, values: {{map: {{c: own}}, gone: null}},
  postRenderers: [{{kustomize: {{patches: {patch}}}}}], commonMetadata: {{labels: {{team: shop}}}}"
    );
    let data = json!({"values.yaml": "map: {a: first, b: first, c: first}", "more": "map: {b: more}", "number": "3", "quoted": "'4'"});
    let folder = Folder::with(&[
        (
            "prod/all.yaml",
            &(flux_object("HelmRelease", "web", &spec) + &config_map("v, namespace: flux-system", &data.to_string())),
        ),
        ("charts/web/values.yaml", "{gone: here, kept: here}"),
        ("live.yaml", &config_map("unrelated", "{}")),
        ("first.yaml", data["values.yaml"].as_str().unwrap()),
        ("later.yaml", "{map: {b: more, c: own}, gone: null}"),
    ]);
    let asked = [
        ("all", "toJson .Values"),
        ("namespace", ".Release.Namespace"),
        ("version", ".Capabilities.KubeVersion.Version"),
    ];
    write_chart(&folder, "charts/web", "1.0.0", &template(&asked));
    let helm = r"helm template shop-web charts/web -n shop --kube-version 1.31.2 -f first.yaml -f later.yaml --set 'list[1].a\.b=3' --set-string text=4";
    let mut expected = crate::support::hosts::objects(&shell(&folder, helm).ok()).remove(0);
    expected["data"]["patched"] = json!("yes-it-is");
    expected["metadata"] = json!({"name": "shop-web", "namespace": "shop", "labels": {"team": "shop"}});
    assert_eq!(expanded(&folder, "--fixtures live.yaml --kube-version 1.31.2"), expected);
    shell(&folder, "prerender fleet explain --flux prod --fixtures live.yaml")
        .fails(&["error[unknown-capabilities]", "--kube-version"]);
}

#[test]
fn a_release_that_moves_to_another_kustomization_keeps_its_objects() {
    use crate::support::flux::kustomization;
    let folder = Folder::with(&[
        ("prod/all.yaml", &(kustomization("one", "") + &kustomization("two", ""))),
        ("one/web.yaml", &flux_object("HelmRelease", "web", FROM_GIT)),
        ("two/README", ""),
    ]);
    write_chart(&folder, "charts/web", "1.0.0", &template(&[("password", "randAlpha 9")]));
    commit(&folder);
    shell(&folder, "mv one/web.yaml two/").ok();
    assert_eq!(
        actions(&drift(shell(&folder, &format!("{DIFF} -o json")))),
        ["delete HelmRelease web", "create HelmRelease web"]
    );
    folder.write("charts/web/templates/more.yaml", flux_object("HelmRelease", "inner", FROM_GIT));
    shell(&folder, DIFF).fails(&["error[not-followed]", "it comes from a HelmRelease's chart"]);
}
