//! What an entry of a Fleet's `apps` says: where it goes, its variables, its config and its build.

use crate::support::{Folder, Run, config, config_map as map};

fn render(folder: &Folder, app: &str) -> Run {
    let clusters = "[{name: eu1, labels: {env: prod}, vars: {TIER: plain}}, {name: us1, labels: {env: prod}}, {name: lab, labels: {k8s: 1.30}}]";
    folder.write(
        "fleet.yaml",
        format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {{clusters: {clusters}, apps: [{{{app}}}]}}"),
    );
    folder.run("fleet render", "")
}

/// The names of the manifests that have been written, each with the last line of its text.
fn written(folder: &Folder) -> Vec<String> {
    let files = folder.files_in("rendered").into_iter().filter(|(name, _)| name.ends_with(".yaml"));
    files.map(|(name, text)| format!("{name} {}", text.lines().last().unwrap())).collect()
}

#[test]
fn a_list_chooses_any_of_its_clusters_and_an_exception_takes_some_away() {
    let folder = Folder::with(&[("a/a.yaml", &map("a", "{}"))]);
    for (choice, expected) in [
        ("clusters: [{cluster: us1}, {k8s: 1.30}]", "lab us1"),
        ("clusters: {env: prod}, exceptClusters: {cluster: eu1}", "us1"),
        ("exceptClusters: [{cluster: us1}, {cluster: lab}]", "eu1"),
    ] {
        render(&folder, &format!("path: a, {choice}")).ok();
        assert_eq!(Vec::from_iter(written(&folder).iter().map(|name| &name[..3])).join(" "), expected);
    }
    for choice in
        ["clusters: [{env: prod}, {env: porb}]", "exceptClusters: {cluster: eu2}", "clusters: []", "exceptClusters: {}"]
    {
        render(&folder, &format!("path: a, {choice}")).fails(&["error[unmatched-rule]"]);
    }
}

#[test]
fn an_apps_variables_beat_the_clusters_in_references_and_in_paths() {
    let folder = Folder::with(&[("gold/a.yaml", &map("a", "{k: $(ref:TIER)}"))]);
    render(&folder, "name: a, path: '$(ref:TIER)', vars: {TIER: gold}, clusters: {cluster: eu1}").ok();
    assert_eq!(written(&folder), ["eu1/a/configmap-a.yaml data: {k: gold}"]);
    render(&folder, "path: gold, vars: {TIER: '$(ref:env)'}").fails(&["are literal"]);
}

#[test]
fn an_app_without_a_config_takes_the_nearest_above_it() {
    let defines = |value: &str| config(&format!("{{resolve: {{env: [{{name: V, value: {value}}}]}}}}"));
    let folder = Folder::with(&[("render.yaml", &defines("top")), ("t/b/render.yaml", &defines("team"))]);
    for app in ["a/x", "b/x", "b/y"] {
        folder.write(&format!("t/{app}/a.yaml"), map(&app.replace('/', ""), "{k: $(ref:V)}"));
    }
    folder.write("t/b/y/own.yaml", defines("own"));
    render(&folder, "path: 't/*/*', clusters: {cluster: lab}").ok();
    assert_eq!(
        Vec::from_iter(written(&folder).iter().map(|line| line.split_once(' ').unwrap().1)),
        ["data: {k: top}", "data: {k: team}", "data: {k: own}"]
    );
    folder.write(
        "t/fleet.yaml",
        "apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {clusters: [{name: c}], apps: [{path: a/x}]}",
    );
    folder.run("fleet render t", "").fails(&["there is no variable `V`"]);
}

#[test]
fn a_folder_takes_argo_cds_settings_and_refuses_those_of_other_tools() {
    let folder = Folder::with(&[
        ("a/a.yaml", &map("a", "{}")),
        ("a/b.yaml", &map("b", "{}")),
        ("a/sub/c.yaml", &map("c", "{}")),
    ]);
    for (settings, count) in [("{}", 3), ("{recurse: false}", 2), ("{exclude: 'sub/*', include: '*b.yaml'}", 1)] {
        render(&folder, &format!("path: a, clusters: {{cluster: lab}}, directory: {settings}")).ok();
        assert_eq!(written(&folder).len(), count);
    }
    for setting in ["helm: {skipCrds: true}", "lookup: true", "kustomize: {namePrefix: a}"] {
        render(&folder, &format!("path: a, {setting}"))
            .fails(&[&format!("`{}` is for a", setting.split(':').next().unwrap())]);
    }
    for source in ["name: a", "path: a, chart: {repo: 'oci://a', name: a, version: 1.0.0}"] {
        render(&folder, source).fails(&["either a `path` or a `chart`"]);
    }
}
