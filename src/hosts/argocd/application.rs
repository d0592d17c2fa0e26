//! What Argo CD's environment says about the application.

use std::collections::BTreeMap;

use super::parameters::build_variables;
use super::sources::is_blank;
use crate::diagnostics::{Problem, problem};
use crate::yaml::{Value, parse_json_value};

pub struct Application {
    pub name: Option<String>,
    /// The namespace of the Application's destination.
    pub namespace: Option<String>,
    pub project: Option<String>,
    pub source_path: String,
    pub parameters: BTreeMap<String, Value>,
    /// From `ARGOCD_ENV_*`, and from parameters, which win.
    pub variables: BTreeMap<String, Value>,
    /// Argo CD's own variables, such as `ARGOCD_APP_REVISION`, which it puts into some settings.
    pub build_variables: BTreeMap<String, String>,
    pub kube_version: Option<String>,
    pub api_versions: Option<String>,
    /// The source has a `plugin` section. Argo CD doesn't say which plugin that names, if any.
    pub wants_plugin: bool,
}

impl Application {
    pub fn from_environment() -> Result<Self, Problem> {
        let get = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().and_then(|name| name.strip_prefix("ARGOCD_ENV_")) {
                let value = value.to_str().ok_or_else(|| problem!(InvalidOption, "ARGOCD_ENV_{name} is not UTF-8"))?;
                variables.insert(name.to_owned(), value.into());
            }
        }
        let listed = get("ARGOCD_APP_PARAMETERS");
        let parameters = read_parameters(listed.as_deref().unwrap_or("null"))?;
        variables.extend(parameters.clone());
        let namespace = get("ARGOCD_APP_NAMESPACE");
        let is_allowed = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-');
        if namespace.as_ref().is_some_and(|name| name.starts_with('-') || !name.chars().all(is_allowed)) {
            return Err(problem!(InvalidOption, "ARGOCD_APP_NAMESPACE is not the name of a namespace"));
        }
        Ok(Self {
            // An application outside Argo CD's own namespace is called NAMESPACE_NAME.
            name: get("ARGOCD_APP_NAME").and_then(|name| name.rsplit('_').next().map(str::to_owned)),
            namespace,
            source_path: get("ARGOCD_APP_SOURCE_PATH").unwrap_or_default(),
            project: get("ARGOCD_APP_PROJECT_NAME"),
            parameters,
            variables,
            wants_plugin: listed.is_some(),
            build_variables: build_variables().filter_map(|name| Some((name.clone(), get(&name)?))).collect(),
            kube_version: get("KUBE_VERSION"),
            api_versions: get("KUBE_API_VERSIONS"),
        })
    }
}

fn read_parameters(json: &str) -> Result<BTreeMap<String, Value>, Problem> {
    let list = parse_json_value(json).ok().filter(|list| list.is_list() || list.is_null());
    let list = list.ok_or(problem!(InvalidOption, "ARGOCD_APP_PARAMETERS is not a JSON list"))?;
    let mut parameters = BTreeMap::new();
    for parameter in list.items() {
        let name = parameter.str_at(&["name"]);
        let name = name.ok_or(problem!(InvalidOption, "a parameter in ARGOCD_APP_PARAMETERS has no name"))?;
        let given = ["string", "array", "map"].iter().filter_map(|key| parameter.get(key));
        // A blank `string` must not hide the `array` beside it.
        let value = given.filter(|value| !value.is_null()).min_by_key(|value| is_blank(value));
        parameters.extend(value.map(|value| (name.to_owned(), value.to_value())));
    }
    Ok(parameters)
}
