//! The `Fleet` file.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::build_settings::{DirectorySpec, HelmSpec, KustomizeSpec};
use super::choice::Choice;
use crate::app::SourceType;
use crate::app::build::remote::Chart;
use crate::diagnostics::{Sink, Waiver, problem};
use crate::object::{API_VERSION, Item, Labels, read_settings};
use crate::output::deployment::Hooks;
use crate::yaml::Value;

/// Lists clusters and applications for `prerender fleet`. Paths start at this file's folder.
#[derive(Deserialize, JsonSchema)]
#[serde(rename = "Fleet", deny_unknown_fields, rename_all = "camelCase")]
#[expect(dead_code, reason = "the envelope is here to be checked and described")]
struct FleetFile {
    #[schemars(extend("const" = API_VERSION))]
    api_version: String,
    #[schemars(extend("const" = "Fleet"))]
    kind: String,
    metadata: Option<BTreeMap<String, Value>>,
    spec: Spec,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The output goes to OUT/CLUSTER/APP. The default is `rendered`.
    pub out: Option<String>,
    #[serde(default)]
    pub secrets: SecretHandling,
    /// The codes of messages that are to be only notes, in every render.
    #[serde(default)]
    pub waive: Vec<Waiver>,
    /// For the start of a repository's URL, another URL or a folder that has its charts, or a checkout of it.
    #[serde(default)]
    pub mirrors: BTreeMap<String, String>,
    pub clusters: Vec<ClusterSpec>,
    #[serde(default)]
    pub apps: Vec<AppSpec>,
}

/// What becomes of a reference to a secret value.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SecretHandling {
    /// It is an error.
    #[default]
    Fail,
    /// It stays in the output, for the Argo CD plugin to resolve.
    Defer,
    /// Its Secret becomes an ExternalSecret.
    External,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClusterSpec {
    /// It is also the variable `cluster`.
    pub name: String,
    /// Apps choose clusters by these. They are variables too.
    #[serde(default)]
    pub labels: Labels,
    /// Variables, which beat labels and those of an app's `Render`.
    #[serde(default)]
    pub vars: BTreeMap<String, Value>,
    /// Files of variables. Later files win, and `vars` beat them.
    #[serde(default)]
    pub var_files: Vec<String>,
    /// What charts see as the cluster's version of Kubernetes. The default is the recording's.
    pub kube_version: Option<String>,
    /// The APIs that charts see, besides the built-in ones and the recording's, as GROUP/VERSION or GROUP/VERSION/KIND.
    pub api_versions: Option<Vec<String>>,
    /// Files and folders that stand in for the cluster, in place of each app's own fixtures.
    #[serde(default)]
    pub fixtures: Vec<String>,
    /// The file that `fleet record` writes, and the other commands read.
    pub recording: Option<String>,
    /// The folder that Flux starts from. Each Kustomization that it leads to is an app of this cluster.
    pub flux: Option<String>,
    /// The folder or the file that holds Argo CD's first Applications. Each one that it leads to is an app.
    pub argocd: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AppSpec {
    /// The default is what `*` matched, or else the path's last name, or the chart's.
    pub name: Option<String>,
    /// Plain manifests, a kustomization or a chart. Takes `*` and variables.
    pub path: Option<String>,
    /// A chart from a repository, in place of `path`.
    pub chart: Option<Chart>,
    /// Variables, which beat the cluster's.
    #[serde(default)]
    pub vars: BTreeMap<String, Value>,
    /// It is written into the objects that name none. Takes variables.
    pub namespace: Option<String>,
    /// Only the clusters that have these labels, or those of any map in a list. The key `cluster` stands for the name.
    pub clusters: Option<Choice>,
    /// But not these.
    pub except_clusters: Option<Choice>,
    /// What builds a folder that is both a chart and a kustomization. The default is the tool whose settings the app has.
    pub source_type: Option<SourceType>,
    /// A chart's values files, from the chart's folder or else from this file's. They take variables.
    #[serde(default)]
    pub values: Vec<String>,
    /// A chart's release. The default is the app's name. Takes variables.
    pub release_name: Option<String>,
    /// Which of Helm's hooks are rendered.
    #[serde(default)]
    pub hooks: Hooks,
    /// A chart's `lookup` reads the cluster's recording. Otherwise it finds nothing.
    #[serde(default)]
    pub lookup: bool,
    /// For this app's charts, in place of the cluster's.
    pub kube_version: Option<String>,
    /// For this app's charts, besides the cluster's.
    pub api_versions: Option<Vec<String>>,
    pub helm: Option<HelmSpec>,
    pub kustomize: Option<KustomizeSpec>,
    pub directory: Option<DirectorySpec>,
}

impl AppSpec {
    pub fn goes_to(&self, cluster: &ClusterSpec) -> bool {
        self.clusters.as_ref().is_none_or(|choice| choice.takes(cluster))
            && !self.except_clusters.as_ref().is_some_and(|choice| choice.takes(cluster))
    }

    /// What messages call the entry.
    pub fn label(&self) -> &str {
        let source = self.path.as_ref().or(self.chart.as_ref().map(|chart| &chart.name));
        source.or(self.name.as_ref()).map_or("this app", String::as_str)
    }
}

/// None if it has any fault: with a misspelt `clusters`, an app would go to every cluster.
pub fn read_spec(item: &Item, diagnostics: &mut Sink) -> Option<Spec> {
    if item.api_version() != API_VERSION {
        diagnostics.push(item.diagnose_at(&["apiVersion"], problem!(InvalidFleet, "a Fleet is of {API_VERSION}")));
        return None;
    }
    // The fields of a cluster or an app, such as `/spec/apps/0/values`. A null there counts as left out.
    let is_optional_field = |location: &Vec<usize>| location.len() == 4;
    let blank_fields = item.root.find_all(&|node| node.is_null()).into_iter().filter(is_optional_field).collect();
    let earlier = diagnostics.len();
    let report = |location: &[usize], problem| diagnostics.push(item.diagnose(location, problem));
    let file: FleetFile = read_settings(&item.root, blank_fields, report)?;
    (diagnostics.len() == earlier).then_some(file.spec)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_current() {
        crate::published_schemas::assert_schema_is_published::<super::FleetFile>("fleet");
    }
}
