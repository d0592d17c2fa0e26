//! What a chart sees of its cluster. The judge is `helm install --dry-run=server` on that cluster.

use serde_json::{Value, json};

use crate::support::charts::{HELMS, Repository, chart, rendered, shell, template, write_chart, write_fleet};
use crate::support::cluster::{Cluster, definition};
use crate::support::hosts::objects;
use crate::support::proxy::{Fault, Upstream};
use crate::support::{Folder, assert_contains, config_map};

const MONITOR: &str = r#"{{- if .Capabilities.APIVersions.Has "watch.example.com/v1/Monitor" }}
---
{apiVersion: watch.example.com/v1, kind: Monitor, metadata: {name: {{ .Release.Name }}}}
{{- end }}
"#;

/// Charts that each ask in another way: their names, and their templates.
fn inquisitive() -> Vec<(&'static str, String)> {
    let has = |api: &str| template(&[("has", &format!(".Capabilities.APIVersions.Has \"{api}\""))]);
    let lookup = |arguments: &str, pipeline: &str| template(&[("found", &format!("lookup {arguments} | {pipeline}"))]);
    vec![
        (
            "version",
            template(&[("whole", ".Capabilities.KubeVersion.Version"), ("minor", ".Capabilities.KubeVersion.Minor")]),
        ),
        ("monitor", template(&[("a", "1")]) + MONITOR),
        ("removed", has("policy/v1beta1")),
        ("kind", has("policy/v1/PodDisruptionBudget")),
        ("part", has("apps/v1/Scale")),
        ("absent", has("route.openshift.io/v1")),
        ("all", template(&[("apis", "without (sortAlpha .Capabilities.APIVersions) \"batch/v1beta1\" | toJson")])),
        ("value", lookup("\"v1\" \"ConfigMap\" .Release.Namespace \"facts\"", "dig \"data\" \"zone\" \"none\"")),
        ("missing", lookup("\"v1\" \"Secret\" .Release.Namespace \"none\"", "toJson")),
        ("uid", lookup("\"v1\" \"Namespace\" \"\" \"kube-system\"", "dig \"metadata\" \"uid\" \"none\"")),
        ("list", lookup("\"v1\" \"ConfigMap\" \"\" \"\"", "toJson | contains \"facts\"")),
        (
            "custom",
            lookup(
                "\"watch.example.com/v1\" \"Monitor\" .Release.Namespace \"main\"",
                "dig \"spec\" \"target\" \"none\"",
            ),
        ),
    ]
}

#[test]
fn a_fleet_renders_offline_what_helm_installs_on_the_recorded_cluster() {
    let (folder, cluster) = (Folder::with(&[]), Cluster::start());
    let Some(registry) = Repository::oci(&folder, "") else { return };
    let monitor =
        "---\n{apiVersion: watch.example.com/v1, kind: Monitor, metadata: {name: main}, spec: {target: web}}\n";
    cluster.apply(
        "shop",
        &[],
        &(definition("watch.example.com", "Monitor", "mon") + monitor + &config_map("facts", "{zone: a}")),
    );
    let (charts, url, kubeconfig) = (inquisitive(), registry.url.clone(), cluster.kubeconfig());
    for (name, template) in &charts {
        write_chart(&folder, &format!(".src/{name}"), "1.0.0", template);
    }
    shell(
        &folder,
        &format!(
            "helm package .src/* -d .packed; for chart in .packed/*; do helm push --plain-http $chart {url}; done"
        ),
    )
    .ok();
    let app = |(name, _): &(&str, _)| {
        format!("{{chart: {{repo: '{url}', name: {name}, version: 1.0.0}}, namespace: shop, lookup: true}}")
    };
    let apps = Vec::from_iter(charts.iter().map(app)).join(", ");
    write_fleet(&folder, &format!("clusters: [{{name: c, recording: c.yaml}}], apps: [{apps}]"));
    let record =
        format!("prerender fleet record --kubeconfig {kubeconfig} --context c={}", cluster.setting(".current-context"));
    shell(&folder, &format!("{record} --fetch-charts && {record} --verify")).ok();
    let installed = HELMS.map(|helm| {
        let install = |(name, _): &(&str, _)| {
            let flags = format!("--kubeconfig {kubeconfig} -n shop --dry-run=server -o json");
            let script = format!("{helm}; helm install {name} .packed/{name}-* {flags} | yq -r .manifest | yq '.metadata.namespace = \"shop\"'");
            objects(&shell(&folder, &script).ok())
        };
        Vec::from_iter(charts.iter().map(install))
    });

    cluster.apply("shop", &[], &definition("later.example.com", "Later", "lat"));
    assert_contains(
        &shell(&folder, &format!("{record} --verify")).stderr,
        &["out-of-date", "the API later.example.com/v1"],
    );
    drop((cluster, registry));
    for (helm, installed) in HELMS.iter().zip(installed) {
        shell(&folder, &format!("{helm}; prerender fleet render --strict")).ok();
        for ((name, _), theirs) in charts.iter().zip(installed) {
            assert_eq!(rendered(&folder, &format!("c/{name}")), theirs, "{name}, with {helm}");
        }
    }
    let data = |name: &str| rendered(&folder, &format!("c/{name}")).remove(0)["data"].take();
    assert_eq!(
        ["removed", "kind", "value", "list", "custom"].map(data),
        [
            json!({"has": "false"}),
            json!({"has": "true"}),
            json!({"found": "a"}),
            json!({"found": "true"}),
            json!({"found": "web"})
        ]
    );
    assert_eq!(rendered(&folder, "c/monitor").len(), 2);
}

#[test]
fn a_single_render_reads_the_cluster_and_records_it() {
    let cluster = Cluster::shared();
    let folder = chart(&template(&[("version", ".Capabilities.KubeVersion.Version"), ("in", ".Release.Namespace")]));
    folder.write(
        "kubeconfig",
        shell(
            &folder,
            &format!(
                "kubectl --kubeconfig {} config view --flatten | yq '.contexts[0].context.namespace = \"own\"'",
                cluster.kubeconfig()
            ),
        )
        .ok(),
    );
    let live = shell(&folder, "prerender --build app --kubeconfig kubeconfig --record r.yaml").ok();
    let version = cluster.kubectl(&["get", "--raw", "/version"], "").json().remove(0)["gitVersion"].take();
    assert_eq!(objects(&live)[0]["data"], json!({"version": version, "in": "own"}));
    assert_eq!(shell(&folder, "prerender --build app --fixtures r.yaml").ok(), live);
    assert_contains(
        &shell(&folder, "prerender --build app --fixtures r.yaml --kube-version 1.30.1").ok(),
        &["v1.30.1"],
    );
}

#[test]
fn what_nobody_gave_is_unknown_wherever_it_changes_the_output() {
    let folder = chart(&(template(&[("a", "1")]) + MONITOR));
    let kinds = |flags: &str| -> Vec<Value> {
        objects(&shell(&folder, &format!("prerender --build app {flags}")).ok())
            .iter()
            .map(|object| object["kind"].clone())
            .collect()
    };
    // The second run finds the first one's build in the cache.
    for _ in 0..2 {
        shell(&folder, "prerender --build app").fails(&[
            "error[unknown-capabilities]",
            "watch.example.com/v1",
            "--api-versions",
        ]);
    }
    folder.write("crd.yaml", definition("watch.example.com", "Monitor", "mon"));
    for flags in
        ["--api-versions watch.example.com/v1", "--api-versions watch.example.com/v1/Monitor", "--fixtures crd.yaml"]
    {
        assert_eq!(kinds(flags), ["ConfigMap", "Monitor"]);
    }
    for flags in ["--api-versions ''", "--api-versions watch.example.com/v1/Other", "--waive unknown-capabilities"] {
        assert_eq!(kinds(flags), ["ConfigMap"]);
    }

    let compare = |range: &str| format!("semverCompare \"{range}\" .Capabilities.KubeVersion.Version");
    let unasked = format!("{{{{ if .Values.monitor }}}}{MONITOR}{{{{ end }}}}");
    let built_in = ".Capabilities.APIVersions.Has \"apps/v1/Deployment\"";
    folder.write(
        "app/templates/all.yaml",
        template(&[("a", &compare(">=1.21-0")), ("b", built_in), ("c", "randAlpha 9")]) + &unasked,
    );
    assert_contains(&shell(&folder, "prerender --build app").ok(), &["a: \"true\"", "b: \"true\""]);
    folder.write("app/templates/all.yaml", template(&[("a", &compare(">=1.33-0"))]));
    shell(&folder, "prerender --build app").fails(&["the version of Kubernetes"]);
    assert_contains(&shell(&folder, "prerender --build app --kube-version 1.32").ok(), &["a: \"false\""]);
    folder.write(
        "app/templates/all.yaml",
        "{{ if not (.Capabilities.APIVersions.Has \"x.io/v1\") }}{{ fail \"no\" }}{{ end }}",
    );
    shell(&folder, "prerender --build app").fails(&["it builds if the cluster has x.io/v1"]);
    let only_one = r#"and (.Capabilities.APIVersions.Has "x.io/v1") (not (.Capabilities.APIVersions.Has "y.io/v1"))"#;
    folder.write("app/templates/all.yaml", template(&[("a", only_one)]));
    shell(&folder, "prerender --build app").fails(&["error[unknown-capabilities]", "x.io/v1"]);
}

#[test]
fn a_kustomizations_charts_see_the_cluster_too() {
    let folder = Folder::with(&[
        ("k/kustomization.yaml", "helmCharts: [{name: app, releaseName: r}]"),
        ("k/charts/app/values.yaml", "{}"),
    ]);
    write_chart(
        &folder,
        "k/charts/app",
        "1.0.0",
        &(template(&[("version", ".Capabilities.KubeVersion.Version")]) + MONITOR),
    );
    folder.write("c.yaml", crate::support::read("fixtures/recordings/v2.yaml"));
    let render = |cluster: &str| {
        write_fleet(&folder, &format!("clusters: [{{name: c, {cluster}}}], apps: [{{path: k}}]"));
        shell(&folder, "prerender fleet render --enable-helm")
    };
    render("").fails(&["the version of Kubernetes and on the API watch.example.com/v1", "`apiVersions: []`"]);
    for cluster in ["recording: c.yaml", "kubeVersion: 1.31.2, apiVersions: [watch.example.com/v1]"] {
        render(cluster).ok();
        let objects = rendered(&folder, "c/k");
        assert_eq!((&objects[0]["data"]["version"], objects.len()), (&json!("v1.31.2"), 2));
    }
    folder.write(
        "k/kustomization.yaml",
        "helmCharts: [{name: app, releaseName: r, kubeVersion: 1.30.0, apiVersions: []}]",
    );
    render("").ok();
    assert_eq!(rendered(&folder, "c/k")[0]["data"]["version"], "v1.30.0");
}

#[test]
fn a_new_cluster_is_recorded_as_far_as_it_goes() {
    let cluster = Cluster::start();
    cluster.apply("shop", &[], &config_map("facts", "{zone: a}"));
    let folder = Folder::with(&[
        ("apps/first/all.yaml", &config_map("first", "{zone: '$(ref:cm/facts#zone)'}")),
        ("apps/second/all.yaml", &config_map("second", "{address: '$(ref:cm/from-operator#address)'}")),
    ]);
    write_fleet(&folder, "clusters: [{name: new, recording: new.yaml}], apps: [{path: 'apps/*', namespace: shop}]");
    let record = format!("prerender fleet record --kubeconfig {} --context new=admin", cluster.kubeconfig());
    let recorded = shell(&folder, &record);
    assert_eq!(recorded.code, 0, "{}", recorded.stderr);
    assert_contains(&recorded.stderr, &["warning[not-there-yet]", "from-operator", "new/second"]);
    shell(&folder, "prerender fleet render").fails(&["error[missing-object]"]);
    shell(&folder, "prerender fleet render --only new/first").ok();
    assert_eq!(rendered(&folder, "new/first")[0]["data"]["zone"], "a");

    cluster.apply("shop", &[], &config_map("from-operator", "{address: b}"));
    shell(&folder, &format!("{record} --strict && prerender fleet render")).ok();
    assert_eq!(rendered(&folder, "new/second")[0]["data"]["address"], "b");
}

#[test]
fn a_server_that_doesnt_describe_itself_leaves_capabilities_unknown() {
    let upstream = Upstream::to(&Cluster::shared());
    let folder = chart(&(template(&[("a", "1")]) + MONITOR));
    folder.write("plain/all.yaml", config_map("c", "{a: '$(ref:namespace/default#/metadata/name)'}"));
    let record = |app: &str, status| {
        let describes = |url: &str| ["/version", "/apis"].contains(&url);
        let proxy = upstream.behind(move |url, _| describes(url).then_some(Fault::Status(status)));
        let contexts = json!([{"name": "c", "context": {"cluster": "c"}}]);
        let clusters = json!([{"name": "c", "cluster": {"server": proxy.url}}]);
        folder.write("kubeconfig", json!({"contexts": contexts, "clusters": clusters}).to_string());
        write_fleet(
            &folder,
            &format!("clusters: [{{name: c, recording: c.yaml}}], apps: [{{path: {app}, namespace: shop}}]"),
        );
        shell(&folder, "prerender fleet record --kubeconfig kubeconfig --context c=c && prerender fleet render")
    };
    record("plain", 401).fails(&["401"]);
    record("plain", 404).ok();
    assert_eq!(rendered(&folder, "c/plain")[0]["data"]["a"], "default");
    record("app", 404).fails(&["error[unknown-capabilities]"]);
}
