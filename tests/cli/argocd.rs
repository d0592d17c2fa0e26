//! What a tenant can and can't do. The end-to-end tests cover kustomize and Helm themselves.

use serde_json::json;

use crate::support::{BINARY, Folder, Run, assert_contains, command, config, run};

const LIVE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {k: found}}";

fn repository(reference: &str, spec: &str) -> Folder {
    let manifest = format!("apiVersion: v1\nkind: Thing\nv: $(ref:{reference})\n");
    Folder::with(&[
        ("repo/app/a.yaml", &manifest),
        ("repo/app/any-name.yaml", &config(spec)),
        ("repo/live.yaml", LIVE),
        ("outside/live.yaml", LIVE),
    ])
}

fn argocd(folder: &Folder, arguments: &[&str], environment: &[(&str, &str)]) -> Run {
    let mut command = command(BINARY);
    command
        .current_dir(folder.path("repo/app"))
        .envs([("ARGOCD_APP_NAMESPACE", "team"), ("ARGOCD_APP_SOURCE_PATH", "app")]);
    run(command.envs(environment.iter().copied()).arg("argocd").args(arguments), "")
}

#[test]
fn only_the_operators_grants_let_live_state_be_read_and_own_fixtures_need_none() {
    let own = repository("cm/other/c#k", "{fixtures: [../live.yaml]}");
    assert_contains(&argocd(&own, &["generate"], &[]).ok(), &["v: found"]);
    let folder = repository("cm/c#k", "{}");
    let generate = |flags: &[&str], setting: (&str, &str)| {
        let arguments = [&["generate", "--fixtures", "../live.yaml"], flags].concat();
        argocd(&folder, &arguments, &[("ARGOCD_APP_PROJECT_NAME", "shop"), setting])
    };
    let own_wish = ("ARGOCD_ENV_PRERENDER_ALLOW", "*");
    let refusal = ["--allow-project shop=team/configmap/c"];
    generate(&[], own_wish).fails(&refusal);
    generate(&["--allow", "other"], own_wish).fails(&refusal);
    generate(&[], ("ARGOCD_APP_NAMESPACE", "*")).fails(&["not the name of a namespace"]);
    assert_contains(&generate(&["--allow", "team"], own_wish).ok(), &["v: found"]);
}

#[test]
fn a_render_that_may_be_for_the_hydrator_gets_no_secret() {
    let secret = |name: &str, value: &str| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, stringData: {{k: '{value}'}}}}")
    };
    let folder = Folder::with(&[
        ("repo/app/a.yaml", &secret("copy", "$(ref:secret/login#k | default \"none\")")),
        ("repo/live.yaml", &secret("login", "hidden-value")),
    ]);
    let granted = ["generate", "--fixtures", "../live.yaml", "--allow", "team/secret/login"];
    let cluster = [("KUBE_VERSION", "1.34.3"), ("KUBE_API_VERSIONS", "v1")];
    for spec in ["{}", "{resolve: {public: ['secret/login#k']}}"] {
        folder.write("repo/app/render.yaml", config(spec));
        assert_contains(&argocd(&folder, &granted, &cluster).ok(), &["hidden-value"]);
        for told in [&cluster[..0], &cluster[..1], &cluster[1..]] {
            let message = argocd(&folder, &granted, told).fails(&["error[hydrated-secret]", "External Secrets"]);
            assert!(!message.contains("hidden-value"), "{message}");
        }
    }
    // The repository's own fixtures are in Git already.
    folder.write("repo/app/render.yaml", config("{fixtures: [../live.yaml]}"));
    assert_contains(&argocd(&folder, &["generate"], &[]).ok(), &["hidden-value"]);
    folder.write("repo/app/b.yaml", secret("login", "in-the-input"));
    argocd(&folder, &granted, &[]).fails(&["would commit this secret value"]);
}

#[test]
fn check_fails_a_hydrator_whose_source_needs_a_secret() {
    let check = |field: &str, file: &str, text: &str| {
        let source = "{repoURL: 'https://example.com/shop.git', path: shop}";
        let source = if field == "source" { source.to_owned() } else { format!("{{drySource: {source}}}") };
        let application = format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a}}, spec: {{{field}: {source}}}}}"
        );
        let folder = Folder::with(&[
            ("a.yaml", &application),
            ("shop/render.yaml", &config("{}")),
            ("shop/kustomization.yaml", "resources: [../base]"),
            ("base/kustomization.yaml", "{}"),
            (file, text),
        ]);
        folder.run("check a.yaml", "")
    };
    let sealed = |kind: &str| {
        format!("{{{kind}, metadata: {{name: s}}, data: {{k: 'ENC[AES256_GCM,data:AA==]'}}, sops: {{mac: x}}}}")
    };
    for (file, text) in [
        ("shop/a.yaml", "k: $(ref:secret/login#k)"),
        ("base/a.env", "K=$(ref:live:Secret/db/login#k)"),
        ("shop/render.yaml", &config("{resolve: {envFrom: [{secretMapRef: {name: login}}]}}")),
        ("base/a.yaml", &sealed("apiVersion: v1, kind: Secret")),
    ] {
        check("sourceHydrator", file, text).fails(&["error[hydrator-needs-secret]", file]);
        check("source", file, text).ok();
    }
    for text in [
        "k: $(ref:cm/secret#k) $$(ref:secret/login#k)\n# $(ref:secret/login#k)",
        &sealed("apiVersion: isindir.github.com/v1alpha3, kind: SopsSecret"),
    ] {
        check("sourceHydrator", "shop/a.yaml", text).ok();
    }
}

#[test]
fn parameters_and_environment_become_variables() {
    let folder = repository("A)-$(ref:B)-$(ref:M#k", "{resolve: {env: [{name: A, value: unset}]}}");
    let parameters = json!([{"name": "B", "string": "$(ref:b)"}, {"name": "M", "map": {"k": "m"}}]).to_string();
    let environment = [("ARGOCD_ENV_A", "a"), ("ARGOCD_ENV_B", "lost"), ("ARGOCD_APP_PARAMETERS", &parameters)];
    assert!(argocd(&folder, &["generate"], &environment).ok().contains("v: a-$(ref:b)-m\n"));
    let announced = &argocd(&folder, &["parameters"], &[]).json()[0];
    assert_eq!([&announced[0]["name"], &announced[0]["string"]], ["A", "unset"]);
}

#[cfg(unix)]
#[test]
fn no_path_leaves_the_repository() {
    let leaves = |folder: &Folder, environment: &[(&str, &str)]| {
        _ = argocd(folder, &["generate"], environment).fails(&["leaves the repository"])
    };
    leaves(&repository("cm/c#k", "{fixtures: [../../outside]}"), &[]);

    let folder = repository("cm/c#k", "{}");
    std::os::unix::fs::symlink(folder.path("outside"), folder.path("repo/app/link")).unwrap();
    leaves(&folder, &[]);

    let folder = repository("cm/c#k", "{}");
    folder.write("repo/app/kustomization.yaml", "resources: [../base]");
    for entry in ["../../outside", "file:///outside"] {
        folder.write("repo/base/kustomization.yaml", format!("Components: ['{entry}']"));
        leaves(&folder, &[]);
    }
    folder.write("repo/app/Chart.yaml", "name: c");
    let with_values = |file: &str| {
        json!([{"name": "source-type", "string": "helm"}, {"name": "values-files", "array": [file]}]).to_string()
    };
    leaves(&folder, &[("ARGOCD_APP_PARAMETERS", &with_values("../../outside/live.yaml"))]);
    argocd(&folder, &["generate"], &[("ARGOCD_APP_PARAMETERS", &with_values("--post-renderer=x"))])
        .fails(&["not a plainly named file"]);
}

#[test]
fn an_application_that_relies_on_a_removed_setting_fails_with_the_upgrade_step() {
    let folder = repository("A", "{}");
    let variables = [("ARGOCD_ENV_A", "a"), ("ARGOCD_ENV_VALUES_FILES", "prod.yaml")];
    // Only a chart ever took it for more than a variable.
    assert_contains(&argocd(&folder, &["generate"], &variables).ok(), &["v: a"]);
    folder.write("repo/app/Chart.yaml", "name: c");
    argocd(&folder, &["generate"], &variables).fails(&["error[retired-setting]", "parameter named `values-files`"]);
    folder.write("repo/app/kustomization.yaml", "resources: [a.yaml]");
    argocd(&folder, &["generate"], &[]).fails(&["both a chart and a kustomization", "set the parameter `source-type`"]);
}

#[test]
fn an_application_with_no_objects_fails() {
    argocd(&Folder::with(&[("repo/app/render.yaml", &config("{}"))]), &["generate"], &[]).fails(&["no objects"]);
    // Argo CD would prune the whole application, so its repository can't waive this.
    let waiving = Folder::with(&[("repo/app/render.yaml", &config("{waive: [no-objects]}"))]);
    argocd(&waiving, &["generate"], &[]).fails(&["`no-objects` can't be waived"]);
}

#[test]
fn with_grants_by_project_the_destination_is_no_grant() {
    let folder = repository("cm/c#k", "{}");
    let generate = |project: &str, grants: &str| {
        let flags = ["generate", "--fixtures", "../live.yaml", "--allow-project", grants];
        argocd(&folder, &flags, &[("ARGOCD_APP_PROJECT_NAME", project), ("ARGOCD_ENV_PRERENDER_ALLOW_PROJECT", "*=*")])
    };
    assert!(generate("shop", "other=x,sho*=team/configmap").ok().contains("v: found"));
    generate("shop", "other=team").fails(&["doesn't cover team/", "--allow-project shop=team/configmap/c"]);
    generate("", "*=team").fails(&["doesn't cover team/"]);
    assert_eq!(generate("shop", "team").code, 2);
}

fn thing(name: &str) -> String {
    format!("apiVersion: v1\nkind: Thing\nmetadata:\n  name: {name}\n")
}

fn names(folder: &Folder, parameters: &[(&str, &str)]) -> Vec<String> {
    let parameters: Vec<_> = parameters.iter().map(|(name, text)| json!({"name": name, "string": text})).collect();
    let output = argocd(folder, &["generate"], &[("ARGOCD_APP_PARAMETERS", &json!(parameters).to_string())]).ok();
    output.lines().filter_map(|line| Some(line.strip_prefix("  name: ")?.to_owned())).collect()
}

#[test]
fn a_directory_is_read_to_any_depth_unless_parameters_say_otherwise() {
    let folder = Folder::with(&[
        ("repo/app/a.yaml", &thing("top")),
        ("repo/app/archive/old.yaml", &thing("retired")),
        ("repo/app/skip.yaml", &format!("# +argocd:skip-file-rendering\n{}", thing("skipped"))),
    ]);
    assert_eq!(names(&folder, &[]), ["top", "retired"]);
    assert_eq!(names(&folder, &[("directory-recurse", "false")]), ["top"]);
    assert_eq!(names(&folder, &[("source-type", "directory")]), ["top"]);
    assert_eq!(names(&folder, &[("directory-include", "*/old.yaml")]), ["retired"]);
    assert_eq!(names(&folder, &[("directory-exclude", "{archive,dev}/*")]), ["top"]);
}

#[test]
fn a_kustomization_or_chart_among_plain_manifests_is_an_error_unless_it_is_left_out() {
    for recipe in ["kustomization.yaml", "Kustomization", "Chart.yaml"] {
        let folder = Folder::with(&[
            ("repo/app/a.yaml", &thing("top")),
            (&format!("repo/app/dev/{recipe}"), "{}"),
            ("repo/app/dev/patch.yaml", &thing("patch")),
        ]);
        argocd(&folder, &["generate"], &[]).fails(&["error[unbuilt-folder]", "dev", "`directory-exclude`"]);
        for parameter in [("directory-exclude", "dev/*"), ("directory-include", "a.yaml"), ("source-type", "argocd")] {
            assert_eq!(names(&folder, &[parameter]), ["top"]);
        }
        folder.write("repo/app/render.yaml", config("{fixtures: [dev]}"));
        assert_eq!(names(&folder, &[]), ["top"]);
    }
}

#[test]
fn the_rules_of_a_config_in_a_subfolder_are_not_dropped() {
    let folder =
        Folder::with(&[("repo/app/a.yaml", &thing("a")), ("repo/app/db/render.yaml", &config("{checksum: {}}"))]);
    argocd(&folder, &["generate"], &[]).fails(&["error[unused-config]", "`checksum`", "db/render.yaml"]);
    folder.write("repo/app/render.yaml", config("{checksum: {}}"));
    assert_eq!(names(&folder, &[]), ["a"]);
}

#[test]
fn a_setting_that_the_build_does_not_take_is_an_error_unless_it_is_a_variable() {
    let with = |folder: &Folder, name: &str, text: &str| {
        argocd(
            folder,
            &["generate"],
            &[("ARGOCD_APP_PARAMETERS", &json!([{"name": name, "string": text}]).to_string())],
        )
    };
    let plain = Folder::with(&[("repo/app/a.yaml", &thing("a"))]);
    for (name, meant) in [
        ("value-files", "values-files"),
        ("valueFiles", "values-files"),
        ("helm.valueFiles", "values-files"),
        ("releaseName", "release-name"),
        ("namePrefix", "kustomize-name-prefix"),
        ("directory-exlude", "directory-exclude"),
        ("recurse", "directory-recurse"),
        ("sourceType", "source-type"),
        ("use_fixtures", "use-fixtures"),
    ] {
        with(&plain, name, "x").fails(&["error[misspelt-name]", &format!("`{meant}`")]);
        assert_contains(&with(&repository(name, "{}"), name, "x").ok(), &["v: x"]);
    }
    with(&plain, "kustomize-name-prefix", "x").fails(&["error[unused-parameter]"]);
    assert_contains(&with(&repository("release-name", "{}"), "release-name", "x").ok(), &["v: x"]);
    for (name, text) in
        [("replicas", "3"), ("namespace", "a"), ("value", "a"), ("release-name", ""), ("helm-skip-crds", "false")]
    {
        assert_eq!(with(&plain, name, text).ok(), thing("a"));
    }

    // One `plugin.env` may serve charts and folders alike.
    assert_eq!(argocd(&plain, &["generate"], &[("ARGOCD_ENV_RELEASE_NAME", "a")]).ok(), thing("a"));
    argocd(&plain, &["generate"], &[("ARGOCD_ENV_DIRECTORY_EXCLUDE", "a")]).fails(&["`directory-exclude`"]);
    argocd(&plain, &["generate"], &[("ARGOCD_ENV_directory-exclude", "a")]).fails(&["`plugin.parameters`"]);
    plain.write("repo/app/render.yaml", config("{waive: [misspelt-name]}"));
    assert_eq!(with(&plain, "valueFiles", "x").ok(), thing("a"));
}

#[test]
fn an_application_for_another_cluster_reads_neither_the_hub_nor_its_test_fixtures() {
    let folder = repository("cm/c#k | default \"fallback\"", "{fixtures: [../own.yaml]}");
    folder.write("repo/own.yaml", LIVE.replace("found", "recorded"));
    let generate = |cluster: &str, use_fixtures: &str| {
        let parameters = json!([{"name": "destination-cluster", "string": cluster}, {"name": "use-fixtures", "string": use_fixtures}]);
        let flags = ["generate", "--fixtures", "../live.yaml", "--allow", "team"];
        argocd(&folder, &flags, &[("ARGOCD_APP_PARAMETERS", &parameters.to_string())])
    };
    generate("eu1", "").fails(&["the destination is eu1", "`use-fixtures`"]);
    assert_contains(&generate("eu1", "true").ok(), &["v: recorded"]);
    for own in ["in-cluster", "https://kubernetes.default.svc"] {
        assert_contains(&generate(own, "").ok(), &["v: found"]);
    }
    folder.write("repo/app/a.yaml", thing("reads-nothing"));
    assert_eq!(generate("eu1", "").ok(), thing("reads-nothing"));
}

#[test]
fn jsonnet_is_an_error_unless_it_is_excluded() {
    let folder = Folder::with(&[("repo/app/a.yaml", &thing("plain")), ("repo/app/claim.jsonnet", "{}")]);
    argocd(&folder, &["generate"], &[]).fails(&["claim.jsonnet"]);
    assert_eq!(names(&folder, &[("directory-exclude", "*.jsonnet")]), ["plain"]);
}

#[test]
fn a_file_that_does_not_parse_is_skipped_unless_it_may_be_a_manifest() {
    let template = "{% for x in y %}\n- a: {{ x }}\n{% endfor %}\n";
    let folder = Folder::with(&[("repo/app/a.yaml", &thing("top")), ("repo/app/template.yaml", template)]);
    assert_contains(&argocd(&folder, &["generate"], &[]).stderr, &["note", "template.yaml"]);
    assert_eq!(names(&folder, &[]), ["top"]);
    folder.write("repo/app/template.yaml", thing("broken") + template);
    argocd(&folder, &["generate"], &[]).fails(&["template.yaml"]);
}

#[test]
fn discovery_takes_a_render_yaml_or_a_plugin_section_that_may_be_ours() {
    let folder = Folder::with(&[("repo/app/a.yaml", &thing("a")), ("sockets/prerender.sock", "")]);
    let is_ours = |parameters: &str| {
        let environment =
            [("ARGOCD_APP_PARAMETERS", parameters), ("ARGOCD_PLUGINSOCKFILEPATH", &folder.path("sockets"))];
        !argocd(&folder, &["discover"], &environment).ok().is_empty()
    };
    assert_eq!(["", "null"].map(is_ours), [false, true]);
    folder.write("sockets/other.sock", "");
    assert_eq!(["null", r#"[{"name": "source-type", "string": "argocd"}]"#].map(is_ours), [false, true]);
    folder.write("repo/app/a.yaml", thing("$(ref:NAME)"));
    assert_eq!(["", "null"].map(is_ours), [false, true]);
    folder.write("repo/app/render.yaml", config("{}"));
    assert!(is_ours(""));
}

#[test]
fn each_builds_parameters_are_announced() {
    for (file, name) in
        [("Chart.yaml", "release-name"), ("kustomization.yaml", "kustomize-images"), ("a.yaml", "directory-recurse")]
    {
        let announced = argocd(&Folder::with(&[(&format!("repo/app/{file}"), "{}")]), &["parameters"], &[]).ok();
        let found = ["release-name", "kustomize-images", "directory-recurse"]
            .into_iter()
            .filter(|name| announced.contains(name));
        assert_eq!(found.collect::<Vec<_>>(), [name]);
    }
}

#[test]
fn a_variable_chooses_the_fixtures_and_no_clusters_fixtures_are_applied() {
    let folder = repository("cm/c#k", "{fixtures: ['clusters/$(ref:CLUSTER).yaml']}");
    for cluster in ["eu1", "us1"] {
        folder.write(&format!("repo/app/clusters/{cluster}.yaml"), LIVE.replace("found", cluster));
    }
    let generate =
        |cluster| argocd(&folder, &["generate", "--fixtures", "../live.yaml"], &[("ARGOCD_ENV_CLUSTER", cluster)]);
    assert_eq!(generate("us1").ok(), "apiVersion: v1\nkind: Thing\nv: us1\n");
    generate("").fails(&["needs the variable `CLUSTER`"]);
    generate("ap1").fails(&["clusters/ap1.yaml"]);
    generate("../../../outside/live").fails(&["leaves the repository"]);
    let from_the_shell = folder.prerender(&["--strict", "--var", "CLUSTER=eu1", "repo/app"], "");
    assert_eq!(from_the_shell.ok(), "apiVersion: v1\nkind: Thing\nv: eu1\n");
}
