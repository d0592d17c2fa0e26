//! What the plugin builds, with the real kustomize and Helm.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::hosts::{assert_same_as_the_shell, host, objects, recipe};
use crate::support::{Folder, Run, assert_contains, command, config, run};

pub const CHART: &str = "apiVersion: v2\nname: app\nversion: 0.1.0\n";
const AS_FUNCTION: &str = "apiVersion: prerender.krm/v1\nkind: Render
metadata: {name: app, annotations: {config.kubernetes.io/function: 'exec: {path: prerender}'}}\n";

pub fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  k: {value}\n")
}

/// `prerender argocd generate` for the application at `path` in the repository `root`.
pub fn plugin(folder: &Folder, root: &str, path: &str) -> Command {
    let mut command = host("prerender", folder);
    command.current_dir(folder.root().join(root).join(path)).args(["argocd", "generate"]);
    command.envs([
        ("ARGOCD_APP_NAME", "shop-prod"),
        ("ARGOCD_APP_NAMESPACE", "shop"),
        ("ARGOCD_APP_SOURCE_PATH", path),
    ]);
    command
}

fn generate(folder: &Folder, environment: &[(&str, &str)]) -> Run {
    run(plugin(folder, "", "app").envs(environment.iter().copied()), "")
}

fn with_parameters(folder: &Folder, parameters: &Value) -> Run {
    generate(folder, &[("ARGOCD_APP_PARAMETERS", &parameters.to_string())])
}

fn names(run: Run) -> Vec<String> {
    objects(&run.ok()).iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

fn transformed(folder: &Folder) -> Vec<Value> {
    objects(&run(host("kustomize", folder).args(["build", "--enable-alpha-plugins", "--enable-exec", "app"]), "").ok())
}

#[test]
fn a_parameter_chooses_between_a_chart_and_a_kustomization() {
    let folder = Folder::with(&[
        ("app/Chart.yaml", CHART),
        ("app/templates/a.yaml", &config_map("from-helm", "v")),
        ("app/kustomization.yaml", "resources: [b.yaml]"),
        ("app/b.yaml", &config_map("from-kustomize", "v")),
    ]);
    generate(&folder, &[]).fails(&["error[ambiguous-folder]", "source-type"]);
    let build = |flags: &[&str]| run(host("prerender", &folder).args(["--build", "app"]).args(flags), "");
    build(&[]).fails(&["error[ambiguous-folder]", "--source-type"]);
    assert_eq!(names(build(&["--source-type", "kustomize"])), ["from-kustomize"]);
    assert_eq!(names(build(&["--source-type", "helm"])), ["from-helm"]);
    assert_eq!(names(build(&["--release-name", "a"])), ["from-helm"]);
    let fleet = |more: &str| {
        let spec = format!("{{clusters: [{{name: a}}], apps: [{{path: app, {more}}}]}}");
        folder.write("fleet.yaml", format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {spec}"));
        run(host("prerender", &folder).args(["fleet", "render"]), "")
    };
    fleet("").fails(&["error[ambiguous-folder]", "`sourceType`"]);
    for (more, name) in [("sourceType: kustomize", "from-kustomize"), ("releaseName: a", "from-helm")] {
        fleet(more).ok();
        assert_contains(&folder.files_in("rendered/a/app").into_values().collect::<String>(), &[name]);
    }
    for (choice, name) in [("helm", "from-helm"), ("kustomize", "from-kustomize"), ("argocd", "from-kustomize")] {
        assert_eq!(names(with_parameters(&folder, &json!([{"name": "source-type", "string": choice}]))), [name]);
    }
}

#[test]
fn a_comment_that_helm_joins_to_a_quote_is_read() {
    let template = config_map("c", "{{ .Release.Namespace | quote -}}\n  # comment");
    let folder = Folder::with(&[("app/Chart.yaml", CHART), ("app/templates/a.yaml", &template)]);
    assert_contains(&run(host("helm", &folder).args(["template", "app"]), "").ok(), &["\"# comment"]);
    assert_eq!(objects(&generate(&folder, &[]).ok())[0]["data"]["k"], "shop");
}

#[test]
fn helms_settings_are_parameters() {
    let folder = Folder::with(&[
        ("app/Chart.yaml", CHART),
        ("app/values.yaml", "tag: latest"),
        ("app/templates/a.yaml", &config_map("{{ .Release.Name }}-data", "{{ .Values.tag }}")),
    ]);
    let parameters = json!([
        {"name": "helm-parameters", "map": {"tag": "v1.2.3"}},
        {"name": "release-name", "string": "shop"},
        {"name": "values", "string": "tag: v2"},
    ]);
    assert_eq!(objects(&with_parameters(&folder, &parameters).ok()), objects(&config_map("shop-data", "v1.2.3")));
    with_parameters(&folder, &json!([{"name": "helm-parameters", "string": "tag=v1"}])).fails(&["needs a `map`"]);
    with_parameters(&folder, &json!([{"name": "relese-name", "string": "a"}])).fails(&["`release-name`"]);
    generate(&folder, &[("ARGOCD_ENV_RELEASE_NAME", "a")]).fails(&["`release-name`"]);
}

#[test]
fn the_rules_in_a_bases_config_are_not_dropped() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\ndata: {password: VALUE}\n";
    let keeps = "{preserve: {keepLive: ['secret:db:/data/*']}}";
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [../middle]"),
        ("middle/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [db.yaml]"),
        ("base/db.yaml", &secret.replace("VALUE", "bmV3")),
        ("base/render.yaml", &config(keeps)),
        ("live.yaml", &secret.replace("VALUE", "b2xk")),
    ]);
    let build = |flags: &[&str]| {
        run(host("prerender", &folder).args(["--build", "app", "--fixtures", "live.yaml"]).args(flags), "")
    };
    build(&[]).fails(&["error[unused-config]", "`preserve.keepLive`", "base/render.yaml"]);
    generate(&folder, &[]).fails(&["error[unused-config]", "base/render.yaml"]);
    assert_contains(&build(&["--config", "base/render.yaml"]).ok(), &["b2xk"]);
    folder.write("app/render.yaml", config("{preserve: {keepLive: ['secret:*:/data/other']}}"));
    build(&[]).fails(&["error[unused-config]", "the config is app/render.yaml"]);
    folder.write("app/render.yaml", config(keeps));
    assert_contains(&build(&[]).ok(), &["b2xk"]);

    folder.write("app/render.yaml", config("{}"));
    folder.write(
        "base/render.yaml",
        config("{namespace: test, fixtures: [absent], resolve: {env: [{name: A, value: a}]}}"),
    );
    assert_contains(&build(&[]).ok(), &["bmV3"]);
    folder.write("base/render.yaml", config("{checksum: "));
    build(&[]).fails(&["error[unused-config]", "can't be read"]);
}

#[test]
fn the_rules_in_a_dependencys_config_are_not_dropped() {
    let folder = charts("file://../common");
    folder.write("common/render.yaml", config("{checksum: {}}"));
    generate(&folder, &[]).fails(&["error[unused-config]", "common/render.yaml"]);
}

#[test]
fn a_misspelt_config_in_a_built_folder_is_not_passed_over() {
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "# Rendered by prerender.\nresources: [a.yaml]"),
        ("app/a.yaml", &config_map("renderer", "v")),
        ("app/values.yaml", "prerender: {kind: Render}"),
    ]);
    assert_eq!(names(generate(&folder, &[])), ["renderer"]);
    for (right, wrong) in [
        ("kind: Render", "kind: render"),
        ("kind: Render", "kind: Rendr"),
        ("kind:", "Kind:"),
        ("prerender.krm/", "prerender/"),
        ("prerender.krm/", "Prerender.krm/"),
        ("prerender.krm/", "prerneder.krm/"),
    ] {
        folder.write("app/config.yaml", config("{checksum: {}}").replace(right, wrong));
        generate(&folder, &[]).fails(&["config.yaml"]);
    }
}

fn chart_needing(repository: &str) -> String {
    format!("{CHART}dependencies:\n- {{name: common, version: 0.1.0, repository: '{repository}'}}\n")
}

fn charts(repository: &str) -> Folder {
    Folder::with(&[
        ("app/Chart.yaml", &chart_needing(repository)),
        ("app/templates/a.yaml", &config_map("own", "v")),
        ("common/Chart.yaml", &CHART.replace("app", "common")),
        ("common/templates/a.yaml", &config_map("common", "v")),
    ])
}

#[test]
fn a_dependency_in_the_repository_is_built_and_leaves_no_file() {
    let folder = charts("file://../common");
    assert_eq!(names(generate(&folder, &[])), ["common", "own"]);
    assert!(!folder.root().join("app/charts").exists());
}

#[test]
fn if_one_dependency_is_missing_all_are_built_and_each_version_of_one() {
    let folder = charts("file://../common");
    run(host("helm", &folder).args(["package", "common", "-d", "app/charts"]), "").ok();
    folder.write("common/templates/a.yaml", config_map("renewed", "v"));
    let mut chart = folder.read("app/Chart.yaml");
    for (alias, version) in [("first", "1.0.0"), ("second", "2.0.0")] {
        folder.write(&format!("{alias}/Chart.yaml"), format!("apiVersion: v2\nname: db\nversion: {version}"));
        folder.write(&format!("{alias}/templates/a.yaml"), config_map(alias, "v"));
        chart += &format!("- {{name: db, alias: {alias}, version: {version}, repository: 'file://../{alias}'}}\n");
    }
    folder.write("app/Chart.yaml", chart);
    assert_eq!(names(generate(&folder, &[])), ["first", "own", "renewed", "second"]);
}

#[test]
fn an_application_sets_values_reach_the_chart_whatever_they_hold() {
    let folder = Folder::with(&[
        ("app/Chart.yaml", CHART),
        ("app/templates/a.yaml", &config_map("a", "{{ index .Values \"a/b\" 0 | toJson }}")),
    ]);
    let source = json!({"helm": {"valuesObject": {"a/b": ["by {{.owner}}"]}}});
    let set = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "spec": {"template": {"spec": {"source": source}}}});
    let converted = folder.prerender(&["argocd", "convert"], &set.to_string()).json().remove(0);
    let parameters = converted["spec"]["template"]["spec"]["source"]["plugin"]["parameters"].to_string();
    let parameters = parameters.replace("{{.owner}}", r#"CORP\\nick #1\n\"two\""#);
    let built = objects(&generate(&folder, &[("ARGOCD_APP_PARAMETERS", &parameters)]).ok());
    assert_eq!(built[0]["data"]["k"], "by CORP\\nick #1\n\"two\"");
}

#[test]
fn a_remote_dependency_is_fetched_if_the_operator_allows_it() {
    let folder = charts("");
    for arguments in [&["package", "common", "-d", "served"][..], &["repo", "index", "served"]] {
        run(host("helm", &folder).args(arguments), "").ok();
    }
    let mut python = command("python3");
    python.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "-d", &folder.path("served")]);
    let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    folder.write("app/Chart.yaml", chart_needing(greeting.split(['(', ')']).nth(1).unwrap()));
    let by_tenant = generate(&folder, &[("ARGOCD_ENV_PRERENDER_FETCH_CHARTS", "true")]);
    let by_operator = generate(&folder, &[("PRERENDER_FETCH_CHARTS", "true")]);
    server.kill().and_then(|()| server.wait()).unwrap();
    by_tenant.fails(&["the chart common 0.1.0", "--fetch-charts"]);
    assert_eq!(names(by_operator), ["common", "own"]);
}

#[test]
fn only_the_operator_lets_kustomize_run_helm() {
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "helmCharts:\n- {name: app, releaseName: web}"),
        ("app/charts/app/Chart.yaml", CHART),
        ("app/charts/app/values.yaml", "{}"),
        ("app/charts/app/templates/a.yaml", &config_map("web", "v")),
    ]);
    generate(&folder, &[("ARGOCD_ENV_PRERENDER_ENABLE_HELM", "true")]).fails(&["only the operator"]);
    assert_eq!(names(generate(&folder, &[("PRERENDER_ENABLE_HELM", "true")])), ["web"]);
}

#[test]
fn a_part_of_the_repository_is_enough() {
    let folder = Folder::with(&[
        ("sent/overlays/prod/kustomization.yaml", "resources: [../../base]"),
        ("sent/base/kustomization.yaml", "resources: [a.yaml]"),
        ("sent/base/a.yaml", &config_map("a", "v")),
    ]);
    let mut plugin = plugin(&folder, "sent", "overlays/prod");
    assert_eq!(names(run(plugin.env("ARGOCD_APP_SOURCE_PATH", "apps/shop/overlays/prod"), "")), ["a"]);
}

#[test]
fn the_kustomize_recipe_works_with_plugins_off() {
    assert_same_as_the_shell(&run(&mut plugin(&recipe("kustomize/exec"), "", "."), "").ok());
}

#[test]
fn another_function_is_not_run() {
    let function = "apiVersion: example.com/v1\nkind: Other
metadata: {name: other, annotations: {config.kubernetes.io/function: 'exec: {path: cat}'}}\n";
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [a.yaml]\ntransformers: [other.yaml]"),
        ("app/a.yaml", &config_map("a", "v")),
        ("app/other.yaml", function),
    ]);
    generate(&folder, &[]).fails(&["plugins disabled"]);
}

#[test]
fn former_names_local_sources_and_generated_names_are_as_with_the_transformer() {
    let kustomization =
        "namePrefix: prod-\nnamespace: shop\nresources: [../base, local.yaml]\ntransformers: [render.yaml]
configMapGenerator:\n- {name: settings, literals: [host=db]}\n- {name: derived, literals: ['host=<$(ref:HOST)> & é']}
- {name: fixed, literals: ['host=$(ref:HOST)'], options: {disableNameSuffixHash: true}}
secretGenerator:\n- {name: login, literals: ['host=$(ref:HOST)']}\n";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: user}\nspec:\n  containers:\n  - name: a\n    image: a
    args: ['$(ref:configmap/settings#host) $(ref:configmap/old/facts#region)']
    envFrom: [{configMapRef: {name: derived}}, {configMapRef: {name: fixed}}, {secretRef: {name: '$(ref:NAME | default \"login\")'}}]\n";
    let local = "apiVersion: v1\nkind: ConfigMap\ndata: {region: eu1}
metadata: {name: facts, namespace: old, annotations: {config.kubernetes.io/local-config: 'true'}}\n";
    let folder = Folder::with(&[
        ("app/kustomization.yaml", kustomization),
        ("app/local.yaml", local),
        ("base/kustomization.yaml", "nameSuffix: -a\nresources: [pod.yaml]"),
        ("base/pod.yaml", pod),
    ]);
    let sources = ["old", "new"].map(|host| {
        folder.write(
            "app/render.yaml",
            format!("{AS_FUNCTION}spec: {{resolve: {{env: [{{name: HOST, value: {host}}}]}}}}"),
        );
        let built = objects(&generate(&folder, &[]).ok());
        assert_eq!(built, transformed(&folder));
        let container = &built.iter().find(|object| object["kind"] == "Pod").unwrap()["spec"]["containers"][0];
        assert_eq!(container["args"], json!(["db eu1"]));
        container["envFrom"].clone()
    });
    assert_eq!([0, 1, 2].map(|index| sources[0][index] == sources[1][index]), [false, true, false]);
}

#[test]
fn a_message_names_the_authors_file() {
    let folder = Folder::with(&[
        ("app/kustomization.yaml", "resources: [../base]"),
        ("app/render.yaml", &config("{}")),
        ("base/kustomization.yaml", "resources: [settings.yaml]"),
        ("base/settings.yaml", &config_map("a", "$(ref:UNSET)")),
    ]);
    generate(&folder, &[]).fails(&["base/settings.yaml", "UNSET"]);
    // Only kustomize can tell which of two files with the same text an object came from.
    folder.write("app/unlisted.yaml", config_map("b", "$(ref:UNSET)"));
    generate(&folder, &[]).fails(&["base/settings.yaml", "UNSET"]);
}

#[test]
fn kustomize_fn_run_puts_no_secret_into_the_work_tree() {
    let secret = |name: &str, value: &str| {
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {{password: '{value}'}}\n")
    };
    let manifest = secret("out", "$(ref:secret/login#password)");
    let folder = Folder::with(&[("fixtures.yaml", &secret("login", "made-up-value")), ("pkg/app.yaml", &manifest)]);
    let mut kustomize = host("kustomize", &folder);
    kustomize.args(["fn", "run", "pkg", "--enable-exec", "--exec-path", "prerender"]);
    run(kustomize.env("PRERENDER_FIXTURES", folder.path("fixtures.yaml")), "").fails(&["into the package's files"]);
    assert_eq!(folder.read("pkg/app.yaml"), manifest);
}
