//! Values come from the namespace and the cluster that the output goes to.

use crate::support::{BINARY, Folder, Run, assert_contains, command, config_map, run};

fn app(address: &str) -> String {
    config_map("app", &format!("{{host: '$(ref:{address})'}}"))
}

fn under_helm(folder: &Folder, line: &str, stdin: &str) -> Run {
    run(
        command(BINARY).current_dir(folder.root()).env("HELM_PLUGIN_NAME", "prerender").args(line.split_whitespace()),
        stdin,
    )
}

#[test]
fn an_input_object_with_no_namespace_is_only_in_the_runs() {
    let thing = |metadata: &str, host: &str| {
        format!("--- {{apiVersion: x.io/v1, kind: Thing, metadata: {{name: {metadata}}}, host: {host}}}\n")
    };
    let live = config_map("login, namespace: db", "{host: of-db}") + &thing("login, namespace: db", "of-db");
    let own = config_map("login", "{host: own}") + &thing("login", "own");
    let folder = Folder::with(&[("live.yaml", &live)]);
    let host = |flags: &str, input: String| {
        folder.run(&format!("--fixtures live.yaml -o json {flags}"), &(input + &own)).json()[0]["data"]["host"].take()
    };
    assert_eq!(host("-n shop", app("cm/db/login#host")), "of-db");
    assert_eq!(host("-n shop", app("thing/db/login#/host")), "of-db");
    assert_eq!(host("-n shop", app("cm/login#host").replace("name: app", "name: app, namespace: db")), "of-db");
    assert_eq!(host("-n shop", app("cm/login#host")), "own");
    assert_eq!(host("-n shop", app("cm/shop/login#host")), "own");
    // With no namespace given, kustomize may still put the input into `db`.
    assert_eq!(host("", app("cm/db/login#host")), "own");
}

#[test]
fn a_forgotten_namespace_is_not_taken_for_a_first_deploy() {
    let folder = Folder::with(&[("live.yaml", &config_map("app, namespace: shop", "{host: live}"))]);
    let inputs = [
        ("--keep-live cm:app:/data/*", config_map("app", "{host: new}")),
        ("", app("live:cm/app#host | default \"new\"")),
    ];
    for (flags, input) in inputs {
        let run = |namespace: &str| folder.run(&format!("--fixtures live.yaml -o json {flags} {namespace}"), &input);
        run("").fails(&["error[unknown-destination]", "pass -n shop or -n default"]);
        assert_eq!(run("-n shop").json()[0]["data"]["host"], "live");
        assert_eq!(run("-n default").json()[0]["data"]["host"], "new");
    }
}

#[test]
fn under_helm_a_read_that_depends_on_the_namespace_needs_it_given() {
    let live = ["default", "shop"]
        .map(|namespace| config_map(&format!("cluster, namespace: {namespace}"), &format!("{{host: db.{namespace}}}")));
    let folder =
        Folder::with(&[("live.yaml", &live.concat()), ("anywhere.yaml", &config_map("cluster", "{host: db}"))]);
    let input = app("cm/cluster#host");
    under_helm(&folder, "--fixtures live.yaml", &input).fails(&["error[unknown-destination]", "--namespace"]);
    under_helm(&folder, "--fixtures live.yaml --keep-live /data", &config_map("cluster", "{}")).fails(&["--namespace"]);
    assert_contains(&under_helm(&folder, "--fixtures live.yaml -n shop", &input).ok(), &["db.shop"]);
    assert_contains(&under_helm(&folder, "--fixtures live.yaml", &app("cm/shop/cluster#host")).ok(), &["db.shop"]);
    assert_contains(&under_helm(&folder, "--fixtures anywhere.yaml", &input).ok(), &["host: 'db'"]);
    assert_contains(&under_helm(&folder, "", &(input + &config_map("cluster", "{host: own}"))).ok(), &["host: 'own'"]);
}

#[test]
fn under_helm_one_of_several_contexts_has_to_be_named() {
    let kubeconfig = |names: &[&str]| {
        let contexts =
            Vec::from_iter(names.iter().map(|name| format!("{{name: {name}, context: {{cluster: c}}}}"))).join(", ");
        format!(
            "{{current-context: a, contexts: [{contexts}], clusters: [{{name: c, cluster: {{server: 'https://127.0.0.1:1'}}}}]}}"
        )
    };
    let folder = Folder::with(&[("one", &kubeconfig(&["a"])), ("two", &kubeconfig(&["a", "b"]))]);
    let reads_nothing = config_map("app", "{}");
    under_helm(&folder, "--kubeconfig two", &reads_nothing).fails(&["several contexts", "--context"]);
    under_helm(&folder, "--kubeconfig two --context b", &reads_nothing).ok();
    under_helm(&folder, "--kubeconfig one", &reads_nothing).ok();
}

#[test]
fn another_clusters_fixtures_are_not_taken_for_input() {
    let cluster = |host: &str| config_map("cluster", &format!("{{host: {host}}}"));
    for (dev, prod, fixtures) in
        [("env/dev/c.yaml", "env/prod/c.yaml", "env/dev"), ("env/dev.yaml", "env/prod.yaml", "env/dev.yaml")]
    {
        let folder =
            Folder::with(&[(dev, &cluster("dev")), (prod, &cluster("prod")), ("app.yaml", &app("cm/cluster#host"))]);
        folder.run(&format!("--fixtures {fixtures} ."), "").fails(&["error[fixture-in-input]", dev, prod]);
        assert_contains(&folder.run(&format!("--fixtures {fixtures} app.yaml"), "").ok(), &["host: 'dev'"]);
        // An export has the app's own objects, which a change then replaces.
        folder.write(dev, cluster("dev").replace("name: cluster", "name: cluster, uid: u"));
        assert_contains(&folder.run(&format!("--fixtures {fixtures} ."), "").ok(), &["host: 'prod'"]);
    }
}

#[test]
fn a_host_that_applies_the_output_gets_no_ciphertext() {
    let sealed = |kind: &str| {
        format!("{{{kind}, metadata: {{name: s}}, data: {{k: 'ENC[AES256_GCM,data:AA==]'}}, sops: {{mac: x}}}}")
    };
    let secret = sealed("apiVersion: v1, kind: Secret");
    let folder = Folder::with(&[("secret.yaml", &secret)]);
    under_helm(&folder, "", &secret).fails(&["error[undecrypted-object]"]);
    folder.run("argocd generate", "").fails(&["error[undecrypted-object]", "--decrypt-project"]);
    folder.run("secret.yaml", "").ok();
    folder.write("secret.yaml", sealed("apiVersion: isindir.github.com/v1alpha3, kind: SopsSecret"));
    folder.run("argocd generate", "").ok();
}
