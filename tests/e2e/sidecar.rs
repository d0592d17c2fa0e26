//! plugin.yaml's own commands, run as the sidecar runs them.

use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::hosts::objects;
use crate::support::{BINARY, Folder, Run, command, prerender, read, run, skip};

/// A repository with the example as the application `shop`, and the programs where uid 999 can run them.
fn sidecar() -> Option<Folder> {
    if run(command("id").arg("-u"), "").ok().trim() != "0" {
        skip("only root can run a command as uid 999");
        return None;
    }
    let folder = Folder::with(&[]);
    let script = "mkdir \"$1/bin\" \"$1/repo\" && cp -r fixtures/shop \"$1/repo\" && cp \"$2\" $(command -v kustomize) $(command -v helm) \"$1/bin\"";
    run(command("bash").args(["-c", script, "-", &folder.path(""), BINARY]), "").ok();
    Some(folder)
}

fn plugin(folder: &Folder, section: &str, environment: &[(&str, &str)]) -> Run {
    run(command("chmod").args(["-R", "a+rX", &folder.path("")]), "").ok();
    let words =
        run(command("yq").arg(format!(".spec.{section}.command[]")), read("integrations/argocd/plugin.yaml")).ok();
    let mut words = words.lines();
    let mut plugin = command(words.next().unwrap());
    plugin
        .args(words)
        .uid(999)
        .gid(999)
        .current_dir(folder.path("repo/shop"))
        .env_clear()
        .env("PATH", folder.path("bin"));
    plugin.envs([
        ("ARGOCD_APP_NAME", "team_shop"),
        ("ARGOCD_APP_NAMESPACE", "shop"),
        ("ARGOCD_APP_SOURCE_PATH", "shop"),
        ("KUBE_VERSION", "1.34"),
    ]);
    run(
        plugin
            .envs([("KUBECONFIG", "/dev/null"), ("PRERENDER_ALLOW", "db/secret/login,edge")])
            .envs(environment.iter().copied()),
        "",
    )
}

#[test]
fn manifests_a_kustomization_and_a_chart_give_the_shells_objects() {
    let Some(folder) = sidecar() else { return };
    let expected = objects(&prerender(&["fixtures/shop"], "").ok());
    assert_eq!(objects(&plugin(&folder, "generate", &[]).ok()), expected);

    folder.write("repo/shop/kustomization.yaml", "resources: [gone.yaml]\n");
    plugin(&folder, "generate", &[]).fails(&["`kustomize build` failed", "gone.yaml"]);
    folder.write("repo/shop/kustomization.yaml", "resources: [app.yaml]\n");
    assert_eq!(objects(&plugin(&folder, "generate", &[]).ok()), expected);

    std::fs::remove_file(folder.path("repo/shop/kustomization.yaml")).unwrap();
    folder.write("repo/shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    folder.write(
        "repo/shop/templates/app.yaml",
        format!(
            "{{{{ if and .Values.wanted (eq .Release.Name \"shop\") }}}}\n{}{{{{ end }}}}\n",
            read("fixtures/shop/app.yaml")
        ),
    );
    folder.write("repo/prod.yaml", "wanted: true\n");
    plugin(&folder, "generate", &[]).fails(&["no objects"]);
    let name = &plugin(&folder, "parameters.dynamic", &[]).json()[0][0]["name"];
    let parameters = json!([{"name": name, "array": ["../prod.yaml"]}]).to_string();
    assert_eq!(objects(&plugin(&folder, "generate", &[("ARGOCD_APP_PARAMETERS", &parameters)]).ok()), expected);
}

#[test]
fn the_server_accepts_the_patch_and_the_role_gives_no_more_than_reading() {
    let cluster = Cluster::shared();
    let repo_server = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: argocd-repo-server}
spec:\n  selector: {matchLabels: {a: b}}\n  template:\n    metadata: {labels: {a: b}}
    spec: {containers: [{name: argocd-repo-server, image: argocd}, {name: other-plugin, image: other}], volumes: [{name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}]}";
    cluster.apply("argocd", &[], repo_server);
    let patch = [
        "-n",
        "argocd",
        "patch",
        "deployment/argocd-repo-server",
        "-o",
        "json",
        "--patch-file",
        "integrations/argocd/repo-server-patch.yaml",
    ];
    let pod = &cluster.kubectl(&patch, "").json()[0]["spec"]["template"]["spec"];
    let with_token = pod["containers"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|container| container.to_string().contains("prerender-token"));
    assert_eq!(with_token.map(|container| &container["name"]).collect::<Vec<_>>(), ["prerender"]);
    assert_eq!(pod["containers"][0]["name"], "argocd-repo-server");
    assert_eq!(pod.get("automountServiceAccountToken"), None, "the other sidecar keeps its token");

    cluster.apply("tenant", &[], &read("integrations/argocd/rbac.yaml"));
    let read_as_sidecar = |kind: &str| {
        let input = format!("apiVersion: v1\nkind: Thing\nv: $(ref:{kind}/tenant/c#k | default 1)\n");
        cluster.prerender(&["--as", "system:serviceaccount:argocd:argocd-repo-server"], &input)
    };
    read_as_sidecar("configmap").ok();
    read_as_sidecar("secret").fails(&["forbidden"]);
}
