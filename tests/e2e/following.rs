//! What a diff of a followed repository says, above all where something can't be followed.

use serde_json::json;

use crate::support::charts::{rendered, shell, template, write_chart, write_fleet};
use crate::support::cluster::Cluster;
use crate::support::flux::{DIFF, RENDER, actions, change, commit, drift, flux_object, kustomization};
use crate::support::{Folder, assert_contains, config_map};

const FROM_SETTINGS: &str =
    "postBuild: {substitute: {tier: gold}, substituteFrom: [{kind: ConfigMap, name: settings}]}";

fn settings(data: &str) -> String {
    config_map("settings, namespace: flux-system", data)
}

/// The root leads to `apps`, and that to `web`.
fn two_levels() -> Folder {
    let folder = Folder::with(&[
        ("prod/apps.yaml", &kustomization("apps", "")),
        ("apps/web.yaml", &kustomization("web", "")),
        ("web/a.yaml", &config_map("web, namespace: shop", "{a: old}")),
    ]);
    commit(&folder);
    folder
}

#[test]
fn a_variable_comes_from_any_app_and_is_named_as_the_cause() {
    let folder = Folder::with(&[
        ("prod/all.yaml", &(kustomization("web", FROM_SETTINGS) + &kustomization("vars", ""))),
        ("vars/a.yaml", &settings("{domain: old.example.com, tier: beaten}")),
        (
            "web/a.yaml",
            &config_map("web, namespace: shop", "{url: 'https://${domain}', tier: '${tier}', size: '${size:=s}'}"),
        ),
    ]);
    commit(&folder);
    assert_contains(&shell(&folder, DIFF).ok(), &["0 to update"]);
    change(&folder, "vars/a.yaml", "old.example.com", "new.example.com, size: l");
    change(&folder, "prod/all.yaml", "gold", "silver");
    let causes = [
        "+https://new.example.com\n! because ConfigMap flux-system/settings#domain changed",
        "+l\n! because ConfigMap flux-system/settings#size was added",
        "+silver\n! because the variable tier changed",
    ];
    assert_contains(&drift(shell(&folder, &format!("{DIFF} --only prod/flux-system-web"))), &causes);
    let readers =
        shell(&folder, "prerender fleet explain --flux prod --source 'cm/flux-system/settings#domain' -o json").json();
    let [reader] = &readers[0]["references"].as_array().unwrap()[..] else { panic!("{readers:?}") };
    assert_eq!((&reader["app"], &reader["file"]), (&json!("flux-system-web"), &json!("web/a.yaml")));

    change(&folder, "web/a.yaml", "${domain}", "${domian}");
    shell(&folder, DIFF).fails(&["error[unset-variable]", "did you mean `domain`", "web/a.yaml:"]);
    assert_contains(&drift(shell(&folder, &format!("{DIFF} --waive unset-variable"))), &["+https://\n"]);
}

#[test]
fn a_variable_of_the_cluster_comes_from_a_recording() {
    let (cluster, folder) = (Cluster::start(), two_levels());
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: private}, stringData: {token: hunter2-x}}";
    cluster.apply("flux-system", &[], &(settings("{domain: live.example.com}") + secret));
    let both = FROM_SETTINGS.replace("}]}", "}, {kind: Secret, name: private}]}");
    folder.write("apps/web.yaml", kustomization("web", &both));
    folder.write("web/a.yaml", config_map("web, namespace: shop", "{a: '${domain}', b: 'x-${token}'}"));
    shell(&folder, DIFF).fails(&["error[source-unavailable]", "ConfigMap flux-system/settings", "fleet record"]);

    let record = format!(
        "prerender fleet record --flux prod --kubeconfig {} --context admin --record r.yaml",
        cluster.kubeconfig()
    );
    shell(&folder, &format!("{record} && {record} --verify")).ok();
    assert!(!folder.read("r.yaml").contains("hunter2") && !folder.read("r.yaml").contains("aHVudGVy"));
    assert_contains(
        &drift(shell(&folder, &format!("{DIFF} --fixtures r.yaml"))),
        &["+live.example.com", "+x-FAKE-token"],
    );
    change(&folder, "web/a.yaml", "${token}", "${tokne}");
    shell(&folder, &format!("{DIFF} --fixtures r.yaml")).fails(&["did you mean `token`"]);
}

#[test]
fn the_kustomization_that_deploys_the_root_is_no_loop_and_any_other_is() {
    let folder = two_levels();
    let own = kustomization("prod", "postBuild: {substitute: {next: apps}}");
    folder.write("prod/apps.yaml", own + &kustomization("apps", "").replace("./apps", "'./${next}'"));
    shell(&folder, RENDER).ok();
    assert_eq!(rendered(&folder, "prod/flux-system-prod").len(), 2);
    assert_eq!(rendered(&folder, "prod/flux-system-web").len(), 1);
    for again in [kustomization("apps", ""), kustomization("other", "namePrefix: x-").replace("./other", "./web")] {
        folder.write("web/loop.yaml", again);
        shell(&folder, DIFF).fails(&["error[deployment-loop]", "flux-system-apps → flux-system-web → "]);
    }
}

#[test]
fn another_repository_is_a_named_gap_until_a_mirror_has_it() {
    let folder = two_levels();
    shell(&folder, RENDER).ok();
    let other = flux_object("GitRepository", "other", "url: 'https://git.example.com/team/other.git', ref: {tag: v1}");
    let own = flux_object("GitRepository", "flux-system", "url: 'https://git.example.com/team/own.git'");
    folder.write(
        "prod/apps.yaml",
        kustomization("apps", "").replace("name: flux-system}", "name: other}") + &other + &own,
    );
    shell(&folder, DIFF)
        .fails(&["error[source-unavailable]", "--mirror https://git.example.com/team/other.git=FOLDER"]);

    let waived = format!("{DIFF} --waive source-unavailable");
    for only in ["", "--only prod/flux-system-web"] {
        let report = drift(shell(&folder, &format!("{waived} {only}")));
        assert_contains(
            &report,
            &["other.git at v1 is not at hand", "flux-system-web on prod: it is no longer found", "0 to delete"],
        );
    }
    assert_contains(&drift(shell(&folder, &format!("{waived} -o markdown"))), &["### Not seen", "`flux-system-apps`"]);
    shell(&folder, &format!("{RENDER} --waive source-unavailable")).ok();
    assert_eq!(rendered(&folder, "prod/flux-system-web").len(), 1);

    commit(&folder);
    assert_contains(&drift(shell(&folder, &format!("{waived} -o json"))), &["\"unseen\": [", "\"drift\": true"]);
    let elsewhere = Folder::with(&[("apps/a.yaml", &config_map("theirs", "{}"))]);
    let mirrored = format!("{DIFF} --mirror ssh://git@git.example.com/team/other={}", elsewhere.root().display());
    assert_contains(&shell(&folder, &mirrored).ok(), &["4 unchanged"]);
    change(&folder, "prod/apps.yaml", "tag: v1", "tag: v2");
    assert_contains(&drift(shell(&folder, &mirrored)), &["=== not seen", "other.git at v2"]);
}

#[test]
fn a_deletion_shows_unless_a_template_may_have_taken_the_app_over() {
    let folder = two_levels();
    folder.write("apps/web.yaml", "");
    assert_eq!(
        actions(&drift(shell(&folder, &format!("{DIFF} -o json")))),
        ["delete Kustomization web", "delete ConfigMap web"]
    );
    folder.write("apps/web.yaml", flux_object("ResourceSet", "all", "resources: []"));
    shell(&folder, DIFF).fails(&["error[not-followed]", "ResourceSet flux-system/all"]);
    let report = drift(shell(&folder, &format!("{DIFF} --waive not-followed -o json")));
    assert_eq!(actions(&report), ["create ResourceSet all", "delete Kustomization web"]);
    assert_contains(&report, &["it is no longer found", "isn't followed"]);
}

#[test]
fn a_broken_parent_is_reported_for_the_app_that_it_hides() {
    let folder = two_levels();
    folder.write("apps/broken.yaml", "kind: [");
    for command in [DIFF, RENDER] {
        shell(&folder, &format!("{command} --only prod/flux-system-web"))
            .fails(&["error[build-failed]", "broken.yaml"]);
    }
    commit(&folder);
    folder.write("apps/broken.yaml", "");
    assert_contains(&drift(shell(&folder, DIFF)), &["The base doesn't render (prod/flux-system-apps)"]);
    change(&folder, "prod/apps.yaml", "./apps", "../outside");
    shell(&folder, DIFF).fails(&["error[outside-repository]"]);
}

#[test]
fn a_fleet_may_follow_on_some_clusters_and_list_apps_too() {
    let folder = two_levels();
    folder.write("apps/web.yaml", kustomization("web", FROM_SETTINGS));
    folder.write("web/a.yaml", config_map("web", "{a: '${domain}'}"));
    folder.write("vars/a.yaml", settings("{domain: $(ref:cluster).example.com}"));
    write_fleet(&folder, "clusters: [{name: home, flux: prod}, {name: lab}], apps: [{path: vars}]");
    shell(&folder, "prerender fleet render && prerender fleet render --verify").ok();
    assert_eq!(rendered(&folder, "home/flux-system-web")[0]["data"]["a"], "home.example.com");
    assert_eq!(rendered(&folder, "lab").len(), 1);
}

#[test]
fn applications_lead_to_remote_charts_and_to_the_plugin_and_a_set_is_named() {
    let application = |name: &str, sources: serde_json::Value| {
        let spec = json!({"sources": sources, "destination": {"server": "https://kubernetes.default.svc", "namespace": "shop"}});
        format!(
            "---\n{}\n",
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": spec})
        )
    };
    let own = "git@git.example.com:team/own.git";
    let helm = json!({"valueFiles": ["inner.yaml", "$values/values.yaml"]});
    let chart = json!([{"repoURL": "registry.example.com/charts", "chart": "web", "targetRevision": "1.0.0", "helm": helm},
        {"repoURL": own, "targetRevision": "main", "ref": "values"}]);
    let plugin = json!([{"repoURL": own, "path": "app", "plugin": {"name": "prerender", "env": [{"name": "WHO", "value": "us"}]}}]);
    let folder = Folder::with(&[
        ("root.yaml", &(application("web", chart) + &application("app", plugin))),
        ("values.yaml", "b: old"),
        ("vendor/web/inner.yaml", "{a: inner, b: inner}"),
        ("app/a.yaml", &config_map("app", "{who: $(ref:WHO), b: '$(ref:cm/web#b)'}")),
    ]);
    write_chart(&folder, "vendor/web", "1.0.0", &template(&[("a", ".Values.a"), ("b", ".Values.b")]));
    commit(&folder);
    let flags = "--argocd root.yaml --mirror oci://registry.example.com/charts=vendor";
    shell(&folder, &format!("prerender fleet render {flags}")).ok();
    assert_eq!(rendered(&folder, "root/argocd-web")[0]["data"], json!({"a": "inner", "b": "old"}));
    assert_eq!(rendered(&folder, "root/argocd-app")[0]["data"], json!({"who": "us", "b": "old"}));
    folder.write("values.yaml", "b: new");
    let diff = format!("prerender fleet diff --base HEAD -o json {flags}");
    assert_eq!(actions(&drift(shell(&folder, &diff))), ["update ConfigMap app", "update ConfigMap web"]);

    folder.write("app/set.yaml", "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: many}}");
    shell(&folder, &diff).fails(&["error[not-followed]", "ApplicationSet many"]);
    change(&folder, "root.yaml", "\"main\"", "\"v1.2.0\"");
    shell(&folder, &diff).fails(&["own.git at v1.2.0 is not at hand"]);
}

#[test]
fn a_source_that_moves_or_is_misspelt_is_never_no_change() {
    let source =
        flux_object("GitRepository", "flux-system", "url: 'https://example.com/team/fleet', ref: {branch: main}");
    let folder = Folder::with(&[
        ("prod/all.yaml", &(source + &kustomization("web", ""))),
        ("web/a.yaml", &config_map("a", "{}")),
    ]);
    commit(&folder);
    change(&folder, "prod/all.yaml", "branch: main", "branch: next");
    assert_contains(
        &drift(shell(&folder, DIFF)),
        &["=== not seen", "flux-system-web", "fleet at main to", "fleet at next"],
    );
    change(&folder, "prod/all.yaml", "GitRepository, name: flux-system", "GitRepository, name: flux-sytem");
    shell(&folder, DIFF).fails(&["error[source-unavailable]", "flux-sytem"]);
    change(&folder, "prod/all.yaml", "kind: Kustomization", "kind: Kustomisation");
    shell(&folder, DIFF).fails(&["error[not-followed]", "no such kind"]);
}

#[test]
fn a_report_says_what_a_stand_in_is_and_a_message_names_the_placeholders_own_file() {
    let post_build = "postBuild: {substitute: {zone: eu}, substituteFrom: [{kind: Secret, name: private}]}";
    let folder = Folder::with(&[
        ("prod/all.yaml", &kustomization("web", post_build)),
        ("web/a.yaml", &config_map("a", "{k: '${zone}'}")),
        ("web/b.yaml", &(config_map("b", "{k: '${zone}'}") + &config_map("bb", "{k: '${zone}'}"))),
    ]);
    commit(&folder);
    assert_contains(
        &shell(&folder, "prerender fleet explain --flux prod").ok(),
        &["a.yaml:5", "b.yaml:5", "b.yaml:10"],
    );
    change(&folder, "web/a.yaml", "zone", "znoe");
    assert_contains(&drift(shell(&folder, &format!("{DIFF} -q -o markdown"))), &["FAKE-znoe stands for a value that"]);
    change(&folder, "prod/all.yaml", "zone: eu", "zone: 'e: u'");
    shell(&folder, DIFF).fails(&["with `zone` substituted", "web/b.yaml:10"]);
}
