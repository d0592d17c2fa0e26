//! Control planes on loopback.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use crate::support::network::Network;
use crate::support::{self, BINARY, Folder, Run, command, repository, run};

pub struct Cluster {
    pub folder: PathBuf,
    /// Set if this value started the cluster, and so has to stop it.
    owned: Option<Folder>,
    network: Option<Arc<Network>>,
}

impl Cluster {
    /// The one that `tools/e2e` started. Each test keeps to a namespace of its own in it.
    pub fn shared() -> Self {
        let folder = std::env::var_os("TEST_CLUSTER").expect("run these tests with tools/e2e").into();
        Self { folder, owned: None, network: None }
    }

    pub fn start() -> Self {
        Self::start_in(None, &[])
    }

    /// `flags` are for the API server.
    pub fn start_in(network: Option<Arc<Network>>, flags: &[&str]) -> Self {
        let folder = Folder::with(&[]);
        let cluster = Self { folder: folder.root().to_owned(), owned: Some(folder), network };
        cluster.control("up", flags).ok();
        cluster
    }

    /// A command that can reach this cluster.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.network.as_ref().map_or_else(|| command(&program), |network| network.command(&program))
    }

    fn control(&self, verb: &str, flags: &[&str]) -> Run {
        run(self.command(repository().join("tools/test-cluster")).arg(verb).arg(&self.folder).args(flags), "")
    }

    /// A field of the administrator's kubeconfig, with its files read in.
    pub fn setting(&self, path: &str) -> String {
        self.kubectl(&["config", "view", "--flatten", "--minify", "-o", &format!("jsonpath={{{path}}}")], "").ok()
    }

    pub fn kubeconfig(&self) -> String {
        self.folder.join("kubeconfig").to_str().unwrap().to_owned()
    }

    pub fn kubectl(&self, arguments: &[&str], stdin: &str) -> Run {
        run(
            self.command("kubectl")
                .args(["--kubeconfig", &self.kubeconfig(), "--cache-dir"])
                .arg(self.folder.join("cache"))
                .args(arguments),
            stdin,
        )
    }

    pub fn prerender(&self, arguments: &[&str], stdin: &str) -> Run {
        run(self.command(BINARY).args(["--kubeconfig", &self.kubeconfig()]).args(arguments), stdin)
    }

    /// Makes a namespace that takes pods.
    pub fn namespace(&self, name: &str) {
        self.kubectl(
            &["apply", "-f", "-"],
            &format!("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}"),
        )
        .ok();
        self.kubectl(&["wait", "--for=create", "--timeout=90s", "-n", name, "serviceaccount/default"], "").ok();
    }

    /// Applies `manifests`, definitions first, in a namespace that is made if need be.
    pub fn apply(&self, namespace: &str, flags: &[&str], manifests: &str) {
        self.namespace(namespace);
        let objects = "(select(.kind == \"List\") | .items[] | split_doc), select(.kind != \"List\" and . != null)";
        let objects = run(command("yq").arg(objects), manifests).ok();
        let [definitions, rest] = ["==", "!="].map(|is| {
            run(command("yq").arg(format!("select(.kind {is} \"CustomResourceDefinition\")")), &objects).ok()
        });
        if !definitions.trim().is_empty() {
            self.kubectl(&["apply", "--server-side", "-f", "-"], &definitions).ok();
            self.kubectl(
                &["wait", "--for=jsonpath={.status.conditions[?(@.type==\"Established\")].status}=True", "-f", "-"],
                &definitions,
            )
            .ok();
        }
        if !rest.trim().is_empty() {
            self.kubectl(&[&["apply", "-n", namespace, "-f", "-"], flags].concat(), &rest).ok();
        }
    }

    /// The audit log's entries for all that `prerender` asked as the administrator.
    pub fn requests(&self) -> Vec<Value> {
        // An entry is written after its reply; one more request lets the earlier ones land.
        self.kubectl(&["get", "--raw", "/version"], "").ok();
        let entries = support::read(self.folder.join("audit.log"));
        let entries = entries.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries
            .filter(|entry| entry["userAgent"].as_str().is_some_and(|agent| agent.starts_with("prerender/")))
            .collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.owned.is_some() {
            self.control("down", &[]);
        }
    }
}

/// A definition of the namespaced kind `kind` in `group`, which takes any fields.
pub fn definition(group: &str, kind: &str, short_name: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {plural}.{group}}}
spec:\n  group: {group}\n  scope: Namespaced\n  names: {{kind: {kind}, plural: {plural}, shortNames: [{short_name}]}}
  versions:\n  - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}\n"
    )
}
