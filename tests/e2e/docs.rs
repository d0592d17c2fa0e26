//! Follows each page of the manual as its reader would: every command, in order, in one shell.

use crate::fleet::shell;
use crate::support::cluster::Cluster;
use crate::support::hosts::{self, RECIPE_IMAGE, is_available};
use crate::support::manual::{self, Block};
use crate::support::vault::Vault;
use crate::support::{Folder, prerender, read, repository};

/// These compile the program. tests/install.rs, `.ci/run` and `tools/test-image` run them, and the benchmark is run by hand.
const RUN_ELSEWHERE: [&str; 6] =
    ["cargo install", "cargo test", "tools/e2e", "tools/lint", "docker build", "benches/compare"];
const END_OF_BLOCK: &str = "\u{1}";

/// The manual's `prod` has what the example reads, and runs it.
fn prod() -> Cluster {
    let cluster = Cluster::start();
    ["shop", "db", "edge"].into_iter().for_each(|name| cluster.namespace(name));
    cluster.kubectl(&["apply", "-f", "fixtures/shop/cluster"], "").ok();
    let status = r#"{"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.10"}]}}}"#;
    cluster.kubectl(&["patch", "-n", "edge", "service/gateway", "--subresource=status", "-p", status], "").ok();
    cluster.apply("shop", &[], &prerender(&["fixtures/shop"], "").ok());
    cluster
}

/// A reader's home folder, with a checkout and a kubeconfig. No context is current, so each command must name one.
fn home(cluster: &Cluster) -> Folder {
    let home = Folder::with(&[]);
    let script = format!(
        "mkdir checkout .kube tmp
        cp -R {repository}/{{fixtures,integrations}} checkout
        (cd checkout && git init -qb main && git add . && git commit -qm first)
        kubectl --kubeconfig {kubeconfig} config view --flatten --minify |
          yq 'del(.current-context) | .contexts[0].context as $c | .contexts = ([\"prod\", \"prod-eu\", \"prod-us\"] | map({{\"name\": ., \"context\": $c}}))' > .kube/config",
        repository = repository().display(),
        kubeconfig = cluster.kubeconfig(),
    );
    shell(&home, &script).ok();
    home
}

/// Runs the page's commands and then `afterwards`, and holds each to the output that the page shows for it.
pub fn follow(page: &str, cluster: &Cluster, vault: &Vault, afterwards: &str) -> String {
    let blocks = manual::blocks(&read(page));
    let mut script = format!(
        "export HOME=$PWD TMPDIR=$PWD/tmp KUBECONFIG=$PWD/.kube/config VAULT_ADDR={} VAULT_TOKEN=root
        unset XDG_CONFIG_HOME XDG_DATA_HOME
        cd checkout
        exec 2>&1
        # Exit 3 means a difference, which many examples are there to show.
        set +e
        trap '[ $? = 3 ] || {{ echo \"FAILED: $BASH_COMMAND\"; exit 1; }}' ERR\n",
        vault.address
    );
    let mut shown = Vec::new();
    for (at, Block { text, .. }) in blocks.iter().enumerate().filter(|(_, block)| block.language == "sh") {
        let lines = text.lines().filter(|line| !RUN_ELSEWHERE.iter().any(|start| line.starts_with(start)));
        script += &format!("{}\nprintf '{END_OF_BLOCK}'\n", Vec::from_iter(lines).join("\n"));
        shown.push(blocks.get(at + 1).filter(|next| next.language == "text"));
    }
    if script.contains(RECIPE_IMAGE) {
        let Some(image) = hosts::image().filter(|_| is_available("kpt")) else { return String::new() };
        script = script.replace(RECIPE_IMAGE, image);
    }
    let outcome = shell(&home(cluster), &(script + afterwards + "\nexit 0"));
    assert_eq!(outcome.code, 0, "{page}:\n{}", outcome.stdout.replace(END_OF_BLOCK, "\n-----\n"));
    let mut outputs = outcome.stdout.split(END_OF_BLOCK);
    for expected in shown {
        let output = outputs.next().unwrap();
        match expected {
            Some(block) => assert_eq!(output, block.text, "{page}"),
            None => assert!(!output.contains("error["), "{page}:\n{output}"),
        }
    }
    outputs.next().unwrap().to_owned()
}

#[test]
fn every_pages_commands_run_and_give_the_output_that_it_shows() {
    let (cluster, vault) = (prod(), Vault::start());
    let pages = Vec::from_iter(manual::pages().into_iter().filter(|page| read(page).contains("```sh\n")));
    assert!(pages.len() >= 20, "{pages:?}");
    for page in pages {
        follow(&page, &cluster, &vault, "");
    }
    let strays = cluster.kubectl(&["get", "-n", "default", "deployments,secrets", "-o", "name"], "").ok();
    assert_eq!(strays, "", "a page applies into the wrong namespace");
}
