//! The plugin's parameters, and the settings of an Application that they stand for.

use serde_json::{Value as Json, json};

use crate::app::Tool;

pub const SOURCE_TYPE: &str = "source-type";
pub const VALUES_FILES: &str = "values-files";
pub const USE_FIXTURES: &str = "use-fixtures";
pub const DESTINATION: &str = "destination-cluster";
pub const TEXTS: &str = "yaml-texts";

/// The sections of an Application's source that choose one of Argo CD's own builds.
pub const SECTIONS: [&str; 3] = ["helm", "kustomize", "directory"];

/// The variables that Argo CD puts into some settings, after `ARGOCD_APP_`.
const BUILD_VARIABLES: &[&str] = &[
    "NAME",
    "NAMESPACE",
    "PROJECT_NAME",
    "REVISION",
    "REVISION_SHORT",
    "REVISION_SHORT_8",
    "SOURCE_PATH",
    "SOURCE_REPO_URL",
    "SOURCE_TARGET_REVISION",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    Text,
    /// `true` or `false`, as text.
    Switch,
    List,
    Map,
}

pub struct Parameter {
    pub name: &'static str,
    pub takes: ValueType,
    /// The settings that it replaces, each as its section, a dot and its field. A bare section says only where it belongs.
    pub settings: &'static [&'static str],
    pub tooltip: &'static str,
}

const fn parameter(
    name: &'static str,
    takes: ValueType,
    settings: &'static [&'static str],
    tooltip: &'static str,
) -> Parameter {
    Parameter { name, takes, settings, tooltip }
}

#[rustfmt::skip]
pub const ALL: &[Parameter] = &[
    parameter(VALUES_FILES, ValueType::List, &["helm.valueFiles"], "Value files for Helm, from the chart's folder. Later ones win."),
    parameter("values", ValueType::Text, &["helm.values", "helm.valuesObject"], "Values for Helm, as YAML. They beat the files."),
    parameter("release-name", ValueType::Text, &["helm.releaseName"], "The release's name. Default: the application's."),
    parameter("helm-parameters", ValueType::Map, &["helm.parameters"], "Values, as for --set."),
    parameter("helm-string-parameters", ValueType::Map, &["helm.parameters"], "Values, as for --set-string."),
    parameter("helm-file-parameters", ValueType::Map, &["helm.fileParameters"], "Values from files, as for --set-file."),
    parameter("helm-namespace", ValueType::Text, &["helm.namespace"], "The release's namespace. Default: the destination's."),
    parameter("helm-kube-version", ValueType::Text, &["helm.kubeVersion", "kustomize.kubeVersion"], "The Kubernetes version that charts see."),
    parameter("helm-api-versions", ValueType::List, &["helm.apiVersions", "kustomize.apiVersions"], "The API versions that charts see."),
    parameter("helm-ignore-missing-values-files", ValueType::Switch, &["helm.ignoreMissingValueFiles"], "Pass over a value file that doesn't exist."),
    parameter("helm-skip-crds", ValueType::Switch, &["helm.skipCrds"], "Leave out the chart's crds folder."),
    parameter("helm-skip-tests", ValueType::Switch, &["helm.skipTests"], "Leave out the chart's tests."),
    parameter("helm-skip-schema-validation", ValueType::Switch, &["helm.skipSchemaValidation"], "Don't check the values against the chart's schema."),
    parameter("helm-lookup", ValueType::Switch, &["helm"], "Answer the chart's lookup, as far as the project may read."),
    parameter("kustomize-name-prefix", ValueType::Text, &["kustomize.namePrefix"], "Replaces the kustomization's namePrefix."),
    parameter("kustomize-name-suffix", ValueType::Text, &["kustomize.nameSuffix"], "Replaces the kustomization's nameSuffix."),
    parameter("kustomize-namespace", ValueType::Text, &["kustomize.namespace"], "Replaces the kustomization's namespace."),
    parameter("kustomize-images", ValueType::List, &["kustomize.images"], "Images, as for kustomize edit set image."),
    parameter("kustomize-replicas", ValueType::Map, &["kustomize.replicas"], "A count for each workload's name."),
    parameter("kustomize-labels", ValueType::Map, &["kustomize.commonLabels"], "Labels for all objects."),
    parameter("kustomize-force-labels", ValueType::Switch, &["kustomize.forceCommonLabels"], "Let them replace the kustomization's labels."),
    parameter("kustomize-label-without-selector", ValueType::Switch, &["kustomize.labelWithoutSelector"], "Keep them out of selectors and templates."),
    parameter("kustomize-label-include-templates", ValueType::Switch, &["kustomize.labelIncludeTemplates"], "Put them in templates all the same."),
    parameter("kustomize-annotations", ValueType::Map, &["kustomize.commonAnnotations"], "Annotations for all objects."),
    parameter("kustomize-force-annotations", ValueType::Switch, &["kustomize.forceCommonAnnotations"], "Let them replace the kustomization's annotations."),
    parameter("kustomize-annotations-envsubst", ValueType::Switch, &["kustomize.commonAnnotationsEnvsubst"], "Put Argo CD's build variables into them."),
    parameter("kustomize-patches", ValueType::Text, &["kustomize.patches"], "More patches, as a YAML list."),
    parameter("kustomize-components", ValueType::List, &["kustomize.components"], "More components."),
    parameter("kustomize-ignore-missing-components", ValueType::Switch, &["kustomize.ignoreMissingComponents"], "Pass over a component that doesn't exist."),
    parameter("directory-recurse", ValueType::Switch, &["directory.recurse"], "Read the folders below too."),
    parameter("directory-include", ValueType::Text, &["directory.include"], "Read only the files that fit this pattern."),
    parameter("directory-exclude", ValueType::Text, &["directory.exclude"], "Leave out the files that fit this pattern."),
    parameter(TEXTS, ValueType::Map, &["helm", "kustomize"], "Texts to put into values or kustomize-patches, by a path such as values/image/tag."),
    parameter(SOURCE_TYPE, ValueType::Text, &[], "helm, kustomize or directory; or argocd, to choose as Argo CD does."),
    parameter(USE_FIXTURES, ValueType::Switch, &[], "Read the config's fixtures, even if the sidecar may read a cluster."),
    parameter(DESTINATION, ValueType::Text, &[], "The destination's name or address. Argo CD's own cluster is read only if that is it."),
];

/// The section of an Application's source that stands for the plugin's `tool`.
pub fn section_of(tool: Tool) -> &'static str {
    match tool {
        Tool::Helm => "helm",
        Tool::Kustomize => "kustomize",
        Tool::Directory | Tool::Detect | Tool::None => "directory",
    }
}

impl Parameter {
    pub fn belongs_to(&self, section: &str) -> bool {
        self.settings.is_empty() || self.settings.iter().any(|setting| setting.starts_with(section))
    }

    pub fn announcement(&self) -> Json {
        let title = self.name[..1].to_uppercase() + &self.name[1..].replace('-', " ");
        let mut announced = json!({"name": self.name, "title": title, "tooltip": self.tooltip});
        match self.takes {
            ValueType::Text => {}
            ValueType::Switch => announced["itemType"] = json!("boolean"),
            ValueType::List => announced["collectionType"] = json!("array"),
            ValueType::Map => announced["collectionType"] = json!("map"),
        }
        announced
    }
}

pub fn build_variables() -> impl Iterator<Item = String> {
    BUILD_VARIABLES.iter().map(|name| format!("ARGOCD_APP_{name}"))
}

pub fn is_build_variable(name: &str) -> bool {
    build_variables().any(|known| known == name)
}

/// Finds `$NAME` and `${NAME}` where Argo CD does, and replaces each for which `value_of` has a text. `$$` is named `$`.
pub fn substitute(text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
    let is_special = |letter: char| letter.is_ascii_digit() || "*#$@!?-".contains(letter);
    let ends_name = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None if after.starts_with(is_special) => (&after[..1], 1),
            None => {
                let length = after.find(ends_name).unwrap_or(after.len());
                (&after[..length], length)
            }
        };
        let value = if name.is_empty() { None } else { value_of(name) };
        result.extend([before, value.as_deref().unwrap_or(&rest[before.len()..=before.len() + length])]);
        rest = &after[length..];
    }
    result + rest
}
