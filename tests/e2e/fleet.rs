//! Fleets, builds and revisions, with the real kustomize, Helm, Git and servers.

use serde_json::json;

use crate::builds::config_map;
use crate::support::charts::{rendered, write_fleet};
use crate::support::cluster::Cluster;
use crate::support::hosts::{copy, edit, host, objects};
use crate::support::{Folder, Run, assert_contains, read, run};

pub fn shell(folder: &Folder, script: &str) -> Run {
    let mut bash = host("bash", folder);
    for role in ["AUTHOR", "COMMITTER"] {
        bash.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    run(bash.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-euo", "pipefail", "-c", script]), "")
}

/// The example, committed on `main`.
pub fn example() -> Folder {
    let folder = Folder::with(&[]);
    copy("fixtures/fleet", &folder);
    shell(&folder, "git init -q -b main && git add -A && git commit -qm first").ok();
    folder
}

/// The folder `app` has what `--build` with `flags` gives, in the namespace that those name.
fn assert_holds_a_single_run(folder: &Folder, app: &str, flags: &str) {
    let namespace = flags.split(' ').skip_while(|word| *word != "-n").nth(1).unwrap();
    let single = shell(folder, &format!("prerender --build {flags} | yq '.metadata.namespace = \"{namespace}\"'")).ok();
    assert_eq!(objects(&shell(folder, &format!("yq . rendered/{app}/*.yaml")).ok()), objects(&single));
}

#[test]
fn the_example_is_current_and_holds_what_single_runs_give() {
    let folder = example();
    shell(&folder, "prerender fleet render --verify --strict").ok();
    let fleet = read("fixtures/fleet/fleet.yaml");
    assert_contains(&read("docs/fleet.md"), &[fleet.split_once('\n').unwrap().1]);
    for (app, flags) in [("web", "web/overlays/prod -n shop"), ("gateway", "charts/gateway -n edge --values prod.yaml")]
    {
        assert_holds_a_single_run(&folder, &format!("us1/{app}"), &format!("{flags} --fixtures recordings/us1.yaml"));
    }
}

#[test]
fn build_gives_the_base_with_its_patch() {
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &(config_map("a", "base") + "  kept: $(ref:V)\n")),
        ("overlay/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]"),
        ("overlay/patch.yaml", &config_map("a", "patched")),
    ]);
    let built = shell(&folder, "prerender --build overlay --var V=v --strict -o json").json();
    assert_eq!(built[0]["data"], json!({"k": "patched", "kept": "v"}));
    shell(&folder, "prerender --build overlay").fails(&["base/a.yaml:7"]);
    for target in ["--log-file base/a.yaml", "--out-dir base"] {
        shell(&folder, &format!("prerender --build overlay --var V=v {target}")).fails(&["base"]);
    }
    assert_eq!(shell(&folder, "prerender --build overlay --values v.yaml").code, 2);
}

#[test]
fn a_revision_is_compared_and_the_repository_is_untouched() {
    let folder = example();
    edit(&folder, "recordings/eu1.yaml", "eu1.example.com", "eu.example.org");
    shell(&folder, "git rm -rq apps/worker").ok();
    let before = shell(&folder, "find . -type f -exec cksum {} + | sort").ok();
    let report = shell(&folder, "cd web && prerender fleet diff .. --base main");
    let guide = read("docs/guides/many-clusters.md");
    let shown = guide
        .split("```text\n")
        .nth(1)
        .and_then(|rest| rest.split("\n\n").find(|part| part.starts_with("===")))
        .unwrap();
    assert_contains(&report.stdout, &[shown, "delete Deployment shop/worker on eu1, staging"]);
    let single = shell(
        &folder,
        "cd web && prerender diff --base HEAD --build overlays/prod -n shop --fixtures ../recordings/eu1.yaml",
    );
    assert_contains(&single.stdout, &["configMapRef/name because ConfigMap cluster#domain changed"]);
    assert_eq!((report.code, single.code), (3, 3));
    assert_eq!(shell(&folder, "find . -type f -exec cksum {} + | sort").ok(), before);

    shell(&folder, "prerender fleet diff --base mian").fails(&["`mian` is neither"]);
    shell(&folder, "prerender fleet diff --base=--output=x").fails(&["is neither"]);
    shell(&folder, "git branch web && prerender fleet diff --base web").fails(&["both a folder and a revision"]);
    let clone = "git commit -qam second && git clone -q --depth 1 file://$PWD clone && cd clone";
    shell(&folder, &format!("{clone} && prerender fleet diff --base HEAD~1")).fails(&["shallow", "fetch-depth"]);
    assert_eq!(
        shell(&folder, "git worktree add -q other HEAD~1 && prerender fleet diff --base other").stdout,
        report.stdout
    );
}

#[test]
fn a_submodule_is_compared_at_its_earlier_commit() {
    let folder = Folder::with(&[("top/part/a.yaml", &config_map("a", "old")), ("new.yaml", &config_map("a", "new"))]);
    let script = "cd top && for repository in part .; do (cd $repository && git init -q && git add -A && git commit -qm first); done
        cp ../new.yaml part/a.yaml && git -C part commit -qam second && prerender diff --base HEAD .";
    assert_contains(&shell(&folder, script).stdout, &["-  k: old\n+  k: new"]);
}

#[test]
fn a_fleets_recording_serves_one_app_by_itself_and_withholds_anothers_secret() {
    let cluster = Cluster::shared();
    let conf = |data: &str| crate::support::config_map("conf", data);
    cluster.apply("fleet-alone", &[], &conf("{host: db, dsn: 'u:planted-password@h'}"));
    cluster.apply("fleet-alone", &[], &config_map("zone", "old"));
    let config = "apiVersion: prerender.krm/v1\nkind: Render\nspec: {resolve: {allowSecretsIn: [{kind: ConfigMap}]}}";
    let folder = Folder::with(&[
        ("apps/a/conf.yaml", &conf("{host: db, dsn: 'u:$(ref:secret/db#password)@h'}")),
        ("apps/a/render.yaml", config),
        ("apps/a/zone.yaml", &config_map("zone", "new")),
        ("apps/b/b.yaml", &config_map("b", "$(ref:configmap/conf#host).$(ref:configmap/zone#k)")),
    ]);
    let apps = "apps: [{path: 'apps/*', namespace: fleet-alone}]";
    write_fleet(&folder, &format!("secrets: defer, clusters: [{{name: c, recording: c.yaml}}], {apps}"));
    let record = format!("prerender fleet record --kubeconfig {} --context c=admin", cluster.kubeconfig());
    shell(&folder, &format!("{record} && {record} --verify && prerender fleet render")).ok();
    assert!(!folder.read("c.yaml").contains("planted-password"));
    assert_eq!(rendered(&folder, "c/b")[0]["data"]["k"], "db.new");
    assert_contains(&shell(&folder, "prerender apps/b -n fleet-alone --fixtures c.yaml").ok(), &["db.old"]);
}

#[test]
fn recordings_of_two_servers_render_what_the_servers_do() {
    let (folder, clusters) = (example(), [("eu1", Cluster::start()), ("us1", Cluster::start())]);
    let facts = |domain: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cluster"}, "data": {"domain": domain, "replicas": "2"}});
    folder.write(
        "apps/address/a.yaml",
        config_map("a", "$(ref:service/default/kubernetes#/spec/clusterIP | default \"none\")"),
    );
    let mut kubeconfig = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []});
    for (name, cluster) in &clusters {
        cluster.apply("shop", &[], &facts(&format!("live.{name}.example.com")).to_string());
        let server = json!({"server": cluster.setting(".clusters[0].cluster.server"), "certificate-authority-data": cluster.setting(".clusters[0].cluster.certificate-authority-data")});
        let user = json!({"token": cluster.setting(".users[0].user.token")});
        for (field, value) in [
            ("cluster", server),
            ("user", user),
            ("context", json!({"cluster": format!("to-{name}"), "user": format!("to-{name}")})),
        ] {
            kubeconfig[format!("{field}s")]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": format!("to-{name}"), field: value}));
        }
    }
    folder.write("kubeconfig", kubeconfig.to_string());
    let record = "prerender fleet record --kubeconfig kubeconfig --context eu1=to-eu1 --context us1=to-us1";
    shell(&folder, &format!("rm -r recordings && {record} && {record} --verify && prerender fleet render")).ok();
    for (name, _) in &clusters {
        for (app, flags) in [
            ("address", "apps/address -n shop"),
            ("web", "web/overlays/prod -n shop"),
            ("gateway", "charts/gateway -n edge --values prod.yaml"),
        ] {
            let flags = format!("{flags} --kubeconfig kubeconfig --context to-{name}");
            assert_holds_a_single_run(&folder, &format!("{name}/{app}"), &flags);
        }
        assert_contains(
            &folder.read(&format!("rendered/{name}/monitor/configmap-monitor.yaml")),
            &[&format!("live.{name}.")],
        );
    }
    let requests = clusters[0].1.requests();
    let reads = requests.iter().filter(|request| request["objectRef"]["name"] == "cluster").count();
    assert_eq!(reads, 4, "once for each run that needs it");

    clusters[1].1.apply("shop", &[], &facts("moved.example.com").to_string());
    let (before, stale) = (folder.files_in("recordings"), shell(&folder, &format!("{record} --verify")));
    assert_contains(&format!("{stale:?}"), &["code: 3", "moved.example.com", "no longer matches recordings/us1.yaml"]);
    shell(&folder, &record.replace("to-eu1", "absent")).fails(&["absent"]);
    assert_eq!(folder.files_in("recordings"), before);
}
