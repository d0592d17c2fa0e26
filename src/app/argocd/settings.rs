//! Turns an application's parameters into the settings of its build.

use std::path::Path;

use super::application::Application;
use super::parameters::{self, SOURCE_TYPE, TEXTS, VALUES_FILES, ValueType, is_build_variable, substitute};
use crate::app::build::{Given, helm, is_kustomization, kustomize};
use crate::app::{BuildSettings, Tool, directory};
use crate::diagnostics::{Problem, Sink, problem};
use crate::yaml::{self, Node, parse_value, to_yaml};

/// The names in a list, or between the commas of a string.
fn texts(value: &Node) -> Vec<String> {
    let between_commas = value.as_str().unwrap_or_default().split(',');
    let listed = value.items().iter().filter_map(Node::as_str).chain(between_commas);
    listed.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Application {
    pub fn build_settings(&self, folder: &Path, diagnostics: &mut Sink) -> Result<BuildSettings, Problem> {
        let tool = self.tool(folder)?;
        self.check_types(parameters::section_of(tool), diagnostics);
        // Without its values files, a chart would be deployed with its defaults.
        let is_set = |name: &str| self.variables.contains_key(name);
        if tool == Tool::Helm && is_set("VALUES_FILES") && !is_set(VALUES_FILES) {
            let help = format!("list those files in the `array` of a parameter named `{VALUES_FILES}`");
            return Err(problem!(RetiredSetting, "`VALUES_FILES` doesn't choose a chart's values files").help(help));
        }
        Ok(BuildSettings {
            tool,
            source_type: None,
            capabilities: self.capabilities(),
            helm: self.helm(),
            kustomize: self.kustomize(),
            directory: self.directory(),
        })
    }

    fn tool(&self, folder: &Path) -> Result<Tool, Problem> {
        match (self.text(SOURCE_TYPE).as_deref(), is_kustomization(folder), helm::is_chart(folder)) {
            (None, true, true) => Err(problem!(AmbiguousFolder, "this folder is both a chart and a kustomization")
                .help(format!(
                    "set the parameter `{SOURCE_TYPE}` to `helm`, or to `kustomize`, which Argo CD would choose"
                ))),
            (Some("kustomize"), ..) | (None | Some("argocd"), true, _) => Ok(Tool::Kustomize),
            (Some("helm"), ..) | (None | Some("argocd"), _, true) => Ok(Tool::Helm),
            (None | Some("directory" | "argocd"), ..) => Ok(Tool::Directory),
            (Some(other), ..) => Err(problem!(
                InvalidOption,
                "`{SOURCE_TYPE}` is `{other}`, and not helm, kustomize, directory or argocd"
            )),
        }
    }

    fn check_types(&self, section: &str, diagnostics: &mut Sink) {
        for known in parameters::ALL.iter().filter(|known| known.belongs_to(section)) {
            let Some((name, value)) = self.parameters.get_key_value(known.name) else { continue };
            let (fits, needed) = match known.takes {
                ValueType::Text => (value.as_str().is_some(), "a `string`"),
                ValueType::Switch => {
                    (matches!(value.as_str(), Some("true" | "false" | "")), "the `string` true or false")
                }
                ValueType::List => (!value.is_map(), "an `array`"),
                ValueType::Map => (value.is_map(), "a `map`"),
            };
            if !fits {
                diagnostics.push(problem!(InvalidOption, "the parameter `{name}` needs {needed}"));
            }
        }
    }

    fn text(&self, name: &str) -> Option<String> {
        self.parameters.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// The YAML of a parameter, with the entries of `yaml-texts` in their places.
    fn yaml(&self, name: &str) -> Option<String> {
        let text = self.text(name)?;
        let (Some(texts), Ok(mut root)) = (self.parameters.get(TEXTS), parse_value(&text)) else { return Some(text) };
        for location in root.find_all(&|node| node.as_str() == Some("")) {
            let given = texts.get(&format!("{name}{}", yaml::Path::of_location(&root, &location)));
            if let Some((given, blank)) = given.zip(root.at_mut(&location)) {
                blank.replace(given.clone());
            }
        }
        Some(to_yaml(&root))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name).as_deref() == Some("true")
    }

    fn list(&self, name: &str) -> Vec<String> {
        self.parameters.get(name).map(texts).unwrap_or_default()
    }

    fn map(&self, name: &str) -> Vec<(String, String)> {
        let entries = self.parameters.get(name).into_iter().flat_map(Node::entries);
        entries.map(|entry| (entry.key.to_string(), entry.value.scalar_text().unwrap_or_default().into())).collect()
    }

    pub fn with_variables(&self, text: &str) -> String {
        substitute(text, |name| {
            is_build_variable(name).then(|| self.build_variables.get(name).cloned().unwrap_or_default())
        })
    }

    fn map_with_variables(&self, name: &str) -> Vec<(String, String)> {
        self.map(name).into_iter().map(|(key, text)| (key, self.with_variables(&text))).collect()
    }

    fn capabilities(&self) -> Given {
        // Argo CD drops a vendor's suffix, as in `v1.29.3-eks-1`.
        let plain = |version: String| version.split(['-', '+']).next().map(str::to_owned);
        let given = Some(self.list("helm-api-versions")).filter(|given| !given.is_empty());
        Given {
            kube_version: self.text("helm-kube-version").and_then(plain).or(self.kube_version.clone()),
            api_versions: given.or(self.api_versions.as_deref().map(|list| texts(&list.into()))),
            is_as_argocd: true,
            ..Given::default()
        }
    }

    fn helm(&self) -> helm::Settings {
        let files = self.variables.get(VALUES_FILES);
        helm::Settings {
            release_name: self.text("release-name").or(self.name.clone()),
            namespace: self.text("helm-namespace").or(self.namespace.clone()),
            values_files: files.into_iter().flat_map(texts).map(|name| self.with_variables(&name)).collect(),
            ignores_missing_files: self.is_on("helm-ignore-missing-values-files"),
            values: self.yaml("values"),
            parameters: self.map_with_variables("helm-parameters"),
            string_parameters: self.map_with_variables("helm-string-parameters"),
            file_parameters: self.map_with_variables("helm-file-parameters"),
            looks_up: self.is_on("helm-lookup"),
            skips_crds: self.is_on("helm-skip-crds"),
            skips_tests: self.is_on("helm-skip-tests"),
            skips_schema_validation: self.is_on("helm-skip-schema-validation"),
            ..helm::Settings::default()
        }
    }

    fn kustomize(&self) -> kustomize::Settings {
        kustomize::Settings {
            name_prefix: self.text("kustomize-name-prefix"),
            name_suffix: self.text("kustomize-name-suffix"),
            namespace: self.text("kustomize-namespace"),
            images: self.list("kustomize-images").iter().map(|image| self.with_variables(image)).collect(),
            replicas: self.map("kustomize-replicas"),
            labels: self.map_with_variables("kustomize-labels"),
            forces_labels: self.is_on("kustomize-force-labels"),
            labels_without_selector: self.is_on("kustomize-label-without-selector"),
            labels_templates: self.is_on("kustomize-label-include-templates"),
            annotations: match self.is_on("kustomize-annotations-envsubst") {
                true => self.map_with_variables("kustomize-annotations"),
                false => self.map("kustomize-annotations"),
            },
            forces_annotations: self.is_on("kustomize-force-annotations"),
            patches: self.yaml("kustomize-patches"),
            components: self.list("kustomize-components"),
            ignores_missing_components: self.is_on("kustomize-ignore-missing-components"),
            ..kustomize::Settings::default()
        }
    }

    fn directory(&self) -> directory::Settings {
        // With a source type, folders are read as Argo CD reads them: those below only if that is asked for.
        let is_chosen = self.text("directory-recurse").or(self.text(SOURCE_TYPE)).is_some();
        directory::Settings {
            recurses: is_chosen.then(|| self.is_on("directory-recurse")),
            is_as_argocd: self.text(SOURCE_TYPE).is_some(),
            include: self.text("directory-include"),
            exclude: self.text("directory-exclude"),
        }
    }
}
