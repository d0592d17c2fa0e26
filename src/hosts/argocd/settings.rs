//! Turns an application's parameters into the settings of its build.

use std::path::Path;

use super::application::Application;
use super::parameters::{self, Form, SOURCE_TYPE, TEXTS, VALUES_FILES, is_build_variable, substitute};
use crate::hosts::build::{directory, helm, is_kustomization, kustomize};
use crate::krm::{Diagnostic, Problem, did_you_mean};
use crate::yaml::{self, Node, parse_value, to_yaml};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Helm,
    Kustomize,
    Directory,
}

impl Tool {
    /// Its section in an Application's source.
    pub fn section(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Directory => "directory",
        }
    }
}

fn with_variables(text: &str) -> String {
    substitute(text, |name| is_build_variable(name).then(|| std::env::var(name).unwrap_or_default()))
}

/// A string holds names between commas.
fn texts(value: &Node) -> Vec<String> {
    let listed = value
        .items()
        .iter()
        .filter_map(Node::as_str)
        .chain(value.as_str().into_iter().flat_map(|text| text.split(',')));
    listed.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

impl Application {
    pub fn tool(&self, folder: &Path) -> Result<Tool, Problem> {
        Ok(match (self.text(SOURCE_TYPE).as_deref(), helm::is_chart(folder), is_kustomization(folder)) {
            (Some("helm"), ..) | (None, true, _) | (Some("argocd"), true, false) => Tool::Helm,
            (Some("kustomize"), ..) | (None | Some("argocd"), _, true) => Tool::Kustomize,
            (None | Some("directory" | "argocd"), ..) => Tool::Directory,
            (Some(other), ..) => {
                return Err(
                    format!("`{SOURCE_TYPE}` is `{other}`, and not helm, kustomize, directory or argocd").into()
                );
            }
        })
    }

    /// A setting that is dropped in silence could rename or prune objects. Any other parameter is only a variable.
    pub fn check_parameters(&self, tool: Tool, diagnostics: &mut Vec<Diagnostic>) {
        for (name, value) in &self.parameters {
            let Some(known) = parameters::ALL.iter().find(|known| known.name == name) else {
                let hint = did_you_mean(name, parameters::ALL.iter().map(|known| known.name));
                let is_misspelt = !hint.is_empty() && name.contains('-');
                diagnostics.extend(
                    is_misspelt
                        .then(|| Diagnostic::warning(format!("the parameter `{name}` is only a variable{hint}"))),
                );
                continue;
            };
            let needed = match known.form {
                Form::Text => value.as_str().is_none().then_some("a `string`"),
                Form::Switch => {
                    (!matches!(value.as_str(), Some("true" | "false" | ""))).then_some("the `string` true or false")
                }
                Form::List => value.is_map().then_some("an `array`"),
                Form::Map => (!value.is_map()).then_some("a `map`"),
            };
            if !known.belongs_to(tool.section()) {
                let problem =
                    format!("the parameter `{name}` is only a variable, since this is a {} build", tool.section());
                diagnostics.push(Diagnostic::warning(problem));
            } else if let Some(needed) = needed {
                diagnostics.push(Diagnostic::error(format!("the parameter `{name}` needs {needed}")));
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
            root.at_mut(&location).into_iter().zip(given).for_each(|(blank, given)| blank.replace(given.clone()));
        }
        Some(to_yaml(&root))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.text(name).as_deref() == Some("true")
    }

    fn list(&self, name: &str) -> Vec<String> {
        self.parameters.get(name).map(texts).unwrap_or_default()
    }

    fn map(&self, name: &str, read: fn(&str) -> String) -> Vec<(String, String)> {
        let entries = self.parameters.get(name).into_iter().flat_map(Node::entries);
        entries.map(|entry| (entry.key.to_string(), read(&entry.value.scalar_text().unwrap_or_default()))).collect()
    }

    fn chart_versions(&self) -> (Option<String>, Vec<String>) {
        let given = Some(self.list("helm-api-versions")).filter(|versions| !versions.is_empty());
        // Argo CD drops a vendor's suffix, as in `v1.29.3-eks-1`.
        let plain = |version: String| version.split(['-', '+']).next().map(str::to_owned);
        (
            self.text("helm-kube-version").and_then(plain).or(self.kube_version.clone()),
            given.unwrap_or(Vec::from_iter(self.api_versions.clone())),
        )
    }

    pub fn helm(&self) -> helm::Settings {
        let files = [VALUES_FILES, "VALUES_FILES"].iter().find_map(|name| self.variables.get(*name));
        let (kube_version, api_versions) = self.chart_versions();
        helm::Settings {
            release_name: self.text("release-name").or(self.name.clone()),
            namespace: self.text("helm-namespace").or(self.namespace.clone()),
            kube_version,
            api_versions,
            values_files: files.into_iter().flat_map(texts).map(|name| with_variables(&name)).collect(),
            own_values_files: Vec::new(),
            ignores_missing_files: self.is_on("helm-ignore-missing-values-files"),
            values: self.yaml("values"),
            parameters: self.map("helm-parameters", with_variables),
            string_parameters: self.map("helm-string-parameters", with_variables),
            file_parameters: self.map("helm-file-parameters", with_variables),
            skips_crds: self.is_on("helm-skip-crds"),
            skips_tests: self.is_on("helm-skip-tests"),
            skips_schema_validation: self.is_on("helm-skip-schema-validation"),
        }
    }

    pub fn kustomize(&self) -> kustomize::Settings {
        let (kube_version, api_versions) = self.chart_versions();
        kustomize::Settings {
            name_prefix: self.text("kustomize-name-prefix"),
            name_suffix: self.text("kustomize-name-suffix"),
            namespace: self.text("kustomize-namespace"),
            images: self.list("kustomize-images").iter().map(|image| with_variables(image)).collect(),
            replicas: self.map("kustomize-replicas", str::to_owned),
            labels: self.map("kustomize-labels", with_variables),
            forces_labels: self.is_on("kustomize-force-labels"),
            labels_without_selector: self.is_on("kustomize-label-without-selector"),
            labels_templates: self.is_on("kustomize-label-include-templates"),
            annotations: self.map(
                "kustomize-annotations",
                if self.is_on("kustomize-annotations-envsubst") { with_variables } else { str::to_owned },
            ),
            forces_annotations: self.is_on("kustomize-force-annotations"),
            patches: self.yaml("kustomize-patches"),
            components: self.list("kustomize-components"),
            ignores_missing_components: self.is_on("kustomize-ignore-missing-components"),
            kube_version,
            api_versions,
        }
    }

    pub fn directory(&self) -> directory::Settings {
        // A source type asks for Argo CD's ways, and it doesn't recurse unless it is told to.
        let is_chosen = self.text("directory-recurse").or(self.text(SOURCE_TYPE)).is_some();
        directory::Settings {
            recurses: is_chosen.then(|| self.is_on("directory-recurse")),
            is_as_argocd: self.text(SOURCE_TYPE).is_some(),
            include: self.text("directory-include"),
            exclude: self.text("directory-exclude"),
        }
    }
}
