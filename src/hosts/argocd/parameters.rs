//! The plugin's parameters, and the settings of an Application that they stand for.

use serde_json::{Value as Json, json};

pub const SOURCE_TYPE: &str = "source-type";
pub const VALUES_FILES: &str = "values-files";
pub const USE_FIXTURES: &str = "use-fixtures";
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
pub enum Form {
    Text,
    /// `true` or `false`, as text.
    Switch,
    List,
    Map,
}

pub struct Parameter {
    pub name: &'static str,
    pub form: Form,
    /// The settings that it replaces, each as its section, a dot and its field. A bare section says only where it belongs.
    pub settings: &'static [&'static str],
    pub tooltip: &'static str,
}

const fn parameter(
    name: &'static str,
    form: Form,
    settings: &'static [&'static str],
    tooltip: &'static str,
) -> Parameter {
    Parameter { name, form, settings, tooltip }
}

#[rustfmt::skip]
pub const ALL: &[Parameter] = &[
    parameter(VALUES_FILES, Form::List, &["helm.valueFiles"], "Value files for Helm, from the chart's folder. Later ones win."),
    parameter("values", Form::Text, &["helm.values", "helm.valuesObject"], "Values for Helm, as YAML. They beat the files."),
    parameter("release-name", Form::Text, &["helm.releaseName"], "The release's name. Default: the application's."),
    parameter("helm-parameters", Form::Map, &["helm.parameters"], "Values, as for --set."),
    parameter("helm-string-parameters", Form::Map, &["helm.parameters"], "Values, as for --set-string."),
    parameter("helm-file-parameters", Form::Map, &["helm.fileParameters"], "Values from files, as for --set-file."),
    parameter("helm-namespace", Form::Text, &["helm.namespace"], "The release's namespace. Default: the destination's."),
    parameter("helm-kube-version", Form::Text, &["helm.kubeVersion", "kustomize.kubeVersion"], "The Kubernetes version that charts see."),
    parameter("helm-api-versions", Form::List, &["helm.apiVersions", "kustomize.apiVersions"], "The API versions that charts see."),
    parameter("helm-ignore-missing-values-files", Form::Switch, &["helm.ignoreMissingValueFiles"], "Pass over a value file that doesn't exist."),
    parameter("helm-skip-crds", Form::Switch, &["helm.skipCrds"], "Leave out the chart's crds folder."),
    parameter("helm-skip-tests", Form::Switch, &["helm.skipTests"], "Leave out the chart's tests."),
    parameter("helm-skip-schema-validation", Form::Switch, &["helm.skipSchemaValidation"], "Don't check the values against the chart's schema."),
    parameter("kustomize-name-prefix", Form::Text, &["kustomize.namePrefix"], "Replaces the kustomization's namePrefix."),
    parameter("kustomize-name-suffix", Form::Text, &["kustomize.nameSuffix"], "Replaces the kustomization's nameSuffix."),
    parameter("kustomize-namespace", Form::Text, &["kustomize.namespace"], "Replaces the kustomization's namespace."),
    parameter("kustomize-images", Form::List, &["kustomize.images"], "Images, as for kustomize edit set image."),
    parameter("kustomize-replicas", Form::Map, &["kustomize.replicas"], "A count for each workload's name."),
    parameter("kustomize-labels", Form::Map, &["kustomize.commonLabels"], "Labels for all objects."),
    parameter("kustomize-force-labels", Form::Switch, &["kustomize.forceCommonLabels"], "Let them replace the kustomization's labels."),
    parameter("kustomize-label-without-selector", Form::Switch, &["kustomize.labelWithoutSelector"], "Keep them out of selectors and templates."),
    parameter("kustomize-label-include-templates", Form::Switch, &["kustomize.labelIncludeTemplates"], "Put them in templates all the same."),
    parameter("kustomize-annotations", Form::Map, &["kustomize.commonAnnotations"], "Annotations for all objects."),
    parameter("kustomize-force-annotations", Form::Switch, &["kustomize.forceCommonAnnotations"], "Let them replace the kustomization's annotations."),
    parameter("kustomize-annotations-envsubst", Form::Switch, &["kustomize.commonAnnotationsEnvsubst"], "Put Argo CD's build variables into them."),
    parameter("kustomize-patches", Form::Text, &["kustomize.patches"], "More patches, as a YAML list."),
    parameter("kustomize-components", Form::List, &["kustomize.components"], "More components."),
    parameter("kustomize-ignore-missing-components", Form::Switch, &["kustomize.ignoreMissingComponents"], "Pass over a component that doesn't exist."),
    parameter("directory-recurse", Form::Switch, &["directory.recurse"], "Read the folders below too."),
    parameter("directory-include", Form::Text, &["directory.include"], "Read only the files that fit this pattern."),
    parameter("directory-exclude", Form::Text, &["directory.exclude"], "Leave out the files that fit this pattern."),
    parameter(TEXTS, Form::Map, &["helm", "kustomize"], "Texts to put into values or kustomize-patches, by a path such as values/image/tag."),
    parameter(SOURCE_TYPE, Form::Text, &[], "helm, kustomize or directory; or argocd, to choose as Argo CD does."),
    parameter(USE_FIXTURES, Form::Switch, &[], "Read the config's fixtures, even if the sidecar may read a cluster."),
];

impl Parameter {
    pub fn belongs_to(&self, section: &str) -> bool {
        self.settings.is_empty() || self.settings.iter().any(|setting| setting.starts_with(section))
    }

    pub fn announcement(&self) -> Json {
        let title = self.name[..1].to_uppercase() + &self.name[1..].replace('-', " ");
        let mut announced = json!({"name": self.name, "title": title, "tooltip": self.tooltip});
        match self.form {
            Form::Text => {}
            Form::Switch => announced["itemType"] = json!("boolean"),
            Form::List => announced["collectionType"] = json!("array"),
            Form::Map => announced["collectionType"] = json!("map"),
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
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let (name, length) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, _)) => (name, name.len() + 2),
            None if after.starts_with(|first: char| first.is_ascii_digit() || "*#$@!?-".contains(first)) => {
                (&after[..1], 1)
            }
            None => {
                let length =
                    after.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(after.len());
                (&after[..length], length)
            }
        };
        let value = (!name.is_empty()).then(|| value_of(name)).flatten();
        result.extend([before, value.as_deref().unwrap_or(&rest[before.len()..=before.len() + length])]);
        rest = &after[length..];
    }
    result + rest
}
