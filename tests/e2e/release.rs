//! What a release gives its users besides the program: the formula, the hooks, and the values for Argo CD's chart.

use serde_json::Value;

use crate::fleet::{example, shell};
use crate::support::hosts::{edit, host};
use crate::support::{Folder, assert_contains, prerender, read, repository, run};
use crate::workflows::parsed;

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

#[test]
fn the_formula_and_binstall_name_the_archives_that_the_workflow_builds() {
    let workflow = parsed(".github/workflows/release.yaml");
    let builds = workflow["jobs"]["binaries"]["strategy"]["matrix"]["include"].as_array().unwrap();
    let targets = builds.iter().map(|build| build["target"].as_str().unwrap());
    let targets = Vec::from_iter(targets.filter(|target| !target.contains("windows")));
    let folder = Folder::with(&[]);
    for target in &targets {
        folder.write(&format!("prerender-{TAG}-{target}.tar.gz"), target);
    }
    let write_formula = format!("{}/tools/homebrew-formula https://example.com/p {TAG}", repository().display());
    let formula = shell(&folder, &write_formula).ok();
    let manifest = read("Cargo.toml");
    let template = manifest.lines().find_map(|line| line.strip_prefix("pkg-url = ")).unwrap();
    for target in &targets {
        let url = template.replace("{ repo }", "https://example.com/p").replace("{ version }", &TAG[1..]);
        let digest = shell(&folder, &format!("sha256sum *-{target}.tar.gz")).ok();
        assert_contains(
            &formula,
            &[&format!("url {}\n      sha256 \"{}\"", url.replace("{ target }", target), &digest[..64])],
        );
    }
    let manifest = formula.split("manifest = \"").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    assert_contains(&prerender(&["--var", "TIER=gold"], manifest).ok(), &["gold"]);
    shell(&folder, &format!("rm *-aarch64-apple-*; {write_formula}")).fails(&["aarch64-apple-darwin.tar.gz"]);
}

#[test]
fn pre_commit_refuses_a_stale_folder_and_what_a_cluster_would() {
    let hooks = Folder::with(&[(".pre-commit-hooks.yaml", &read(".pre-commit-hooks.yaml"))]);
    let commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm hooks";
    shell(&hooks, commit).ok();
    let folder = example();
    let try_hook = |hook: &str| {
        let mut pre_commit = host("pre-commit", &folder);
        pre_commit.env("PRE_COMMIT_HOME", hooks.path(".git/cache")).args(["try-repo", "--all-files"]).arg(hooks.root());
        run(pre_commit.arg(hook), "")
    };
    let hooks_and_faults = [("prerender-fleet-verify", "out-of-date"), ("prerender-fleet-check", "invalid-field")];
    for (hook, _) in hooks_and_faults {
        assert_contains(&try_hook(hook).ok(), &["Passed"]);
    }
    edit(&folder, "apps/monitor/targets.yaml", "name: monitor", "name: Monitor_1");
    for (hook, fault) in hooks_and_faults {
        let refused = try_hook(hook);
        assert_eq!(refused.code, 1);
        assert_contains(&refused.stdout, &[fault]);
    }
}

#[test]
fn the_charts_values_add_the_patchs_sidecar_and_keep_the_token_from_the_rest_of_the_pod() {
    let values = &parsed("integrations/argocd/helm-values.yaml")["repoServer"];
    let pod = &parsed("integrations/argocd/repo-server-patch.yaml")["spec"]["template"]["spec"];
    assert_eq!(values["extraContainers"][0]["name"], "prerender");
    assert_eq!((&values["extraContainers"][0], &values["volumes"]), (&pod["containers"][1], &pod["volumes"]));
    assert_eq!(values["automountServiceAccountToken"], Value::Bool(false));
    let account = values["serviceAccount"]["name"].as_str().unwrap();
    assert_contains(&read("integrations/argocd/rbac.yaml"), &[&format!("ServiceAccount, name: {account},")]);
}

#[test]
fn the_sidecars_base_is_the_argo_cd_that_is_tested() {
    let client = shell(&Folder::with(&[]), "argocd version --client --short").ok();
    let version = client.trim().trim_start_matches("argocd: ").split('+').next().unwrap().trim_start_matches('v');
    assert_contains(&read("Dockerfile"), &[&format!("/argocd:v{version}\n")]);
}

#[test]
fn the_recipes_name_this_version() {
    assert_eq!(parsed("integrations/helm/plugin.yaml")["version"], TAG[1..]);
    assert_contains(&read("integrations/github/fleet.yaml"), &[&format!("prerender@{TAG}")]);
    assert_contains(&read("integrations/kpt/image/Kptfile"), &[&format!("prerender:{}", &TAG[1..])]);
}
