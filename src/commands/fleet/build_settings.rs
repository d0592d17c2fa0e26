//! An app's `helm`, `kustomize` and `directory`. Their fields have the names that they have in Argo CD's Applications.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::build::{helm, kustomize};
use crate::app::directory;
use crate::object::Labels;
use crate::yaml::{Value, to_yaml};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct HelmSpec {
    /// Values, which beat the files.
    values_object: Option<Value>,
    /// Values as for `--set`, which beat all others.
    parameters: Vec<Parameter>,
    /// Values as for `--set-file`. A path starts where those of `values` do.
    pub file_parameters: Vec<FileParameter>,
    /// The release's namespace. The default is the app's.
    namespace: Option<String>,
    /// Passes over a file of `values` that doesn't exist.
    pub ignore_missing_value_files: bool,
    skip_crds: bool,
    skip_tests: bool,
    skip_schema_validation: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Parameter {
    name: String,
    value: Value,
    /// As for `--set-string`.
    #[serde(default)]
    force_string: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileParameter {
    pub name: String,
    pub path: String,
}

/// Edits to the outermost kustomization. All but `patches` and the maps take variables.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
pub struct KustomizeSpec {
    name_prefix: Option<String>,
    name_suffix: Option<String>,
    namespace: Option<String>,
    /// As for `kustomize edit set image`.
    images: Vec<String>,
    replicas: Vec<Replicas>,
    common_labels: Labels,
    force_common_labels: bool,
    label_without_selector: bool,
    label_include_templates: bool,
    common_annotations: Labels,
    force_common_annotations: bool,
    patches: Vec<Value>,
    pub components: Vec<String>,
    ignore_missing_components: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replicas {
    name: String,
    count: Value,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DirectorySpec {
    /// Whether the folders below are read. By default they are.
    recurse: Option<bool>,
    /// Only the files that fit this pattern, in which `*` also matches `/`.
    include: Option<String>,
    exclude: Option<String>,
}

fn text(value: &Value) -> String {
    value.written_text().map_or_else(|| to_yaml(value).trim_end().to_owned(), String::from)
}

impl HelmSpec {
    /// `fill` puts the cluster's variables into a text. The files are the caller's to find.
    pub fn settings<E>(&self, fill: &dyn Fn(&String) -> Result<String, E>) -> Result<helm::Settings, E> {
        let parameters = |are_strings: bool| {
            let chosen = self.parameters.iter().filter(|parameter| parameter.force_string == are_strings);
            chosen.map(|parameter| (parameter.name.clone(), text(&parameter.value))).collect()
        };
        Ok(helm::Settings {
            namespace: self.namespace.as_ref().map(fill).transpose()?,
            values: self.values_object.as_ref().map(to_yaml),
            parameters: parameters(false),
            string_parameters: parameters(true),
            skips_crds: self.skip_crds,
            skips_tests: self.skip_tests,
            skips_schema_validation: self.skip_schema_validation,
            ..helm::Settings::default()
        })
    }
}

impl KustomizeSpec {
    pub fn settings<E>(&self, fill: &dyn Fn(&String) -> Result<String, E>) -> Result<kustomize::Settings, E> {
        let replicas = self.replicas.iter().map(|Replicas { name, count }| Ok((fill(name)?, fill(&text(count))?)));
        Ok(kustomize::Settings {
            name_prefix: self.name_prefix.as_ref().map(fill).transpose()?,
            name_suffix: self.name_suffix.as_ref().map(fill).transpose()?,
            namespace: self.namespace.as_ref().map(fill).transpose()?,
            images: self.images.iter().map(fill).collect::<Result<_, _>>()?,
            replicas: replicas.collect::<Result<_, _>>()?,
            labels: Vec::from_iter(self.common_labels.0.clone()),
            forces_labels: self.force_common_labels,
            labels_without_selector: self.label_without_selector,
            labels_templates: self.label_include_templates,
            annotations: Vec::from_iter(self.common_annotations.0.clone()),
            forces_annotations: self.force_common_annotations,
            patches: (!self.patches.is_empty()).then(|| to_yaml(&Value::list(self.patches.clone()))),
            components: self.components.iter().map(fill).collect::<Result<_, _>>()?,
            ignores_missing_components: self.ignore_missing_components,
            ..kustomize::Settings::default()
        })
    }
}

impl DirectorySpec {
    pub fn settings(&self) -> directory::Settings {
        let (include, exclude) = (self.include.clone(), self.exclude.clone());
        directory::Settings { recurses: self.recurse, is_as_argocd: false, include, exclude }
    }
}
