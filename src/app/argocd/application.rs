//! What Argo CD tells a plugin about an application.

use std::collections::BTreeMap;

use super::convert::{PLUGIN, plugin_for};
use super::parameters::build_variables;
use super::sources::is_blank;
use crate::diagnostics::{Problem, problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Value, parse_json_value, to_json};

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

    /// What the plugin would be told for the source at `location` of an Application, were that converted.
    ///
    /// The error says why it can't be.
    pub fn of_source(object: &Item, location: &Location) -> Result<Self, String> {
        let source = object.root.at(location).unwrap_or(&object.root);
        if to_json(source).contains("ARGOCD_APP_REVISION") {
            return Err("it uses the commit that is synced, which isn't known yet".into());
        }
        let own = source.get("plugin").filter(|plugin| !plugin.is_null());
        let plugin = match own {
            Some(plugin) if plugin.str_at(&["name"]) == Some(PLUGIN) => plugin.to_value(),
            Some(_) => return Err("another plugin builds it".into()),
            None => plugin_for(object, location)?,
        };
        let listed = plugin.get("parameters").map_or_else(|| "null".to_owned(), to_json);
        let parameters = read_parameters(&listed).map_err(|problem| problem.message)?;
        let pair = |entry: &Node| Some((entry.str_at(&["name"])?.to_owned(), entry.get("value")?.to_value()));
        let variables = plugin.items_at(&["env"]).iter().filter_map(pair).chain(parameters.clone()).collect();
        let text =
            |node: Option<&Node>| node.and_then(Node::written_text).filter(|text| !text.is_empty()).map(String::from);
        let [namespace, project] =
            [&["spec", "destination", "namespace"][..], &["spec", "project"]].map(|keys| text(object.root.dig(keys)));
        let (name, path) = (Some(object.name().to_owned()), text(source.get("path")));
        let known = [
            ("NAME", name.clone()),
            ("NAMESPACE", namespace.clone()),
            ("PROJECT_NAME", project.clone()),
            ("SOURCE_PATH", path.clone()),
            ("SOURCE_REPO_URL", text(source.get("repoURL"))),
            ("SOURCE_TARGET_REVISION", text(source.get("targetRevision"))),
        ];
        let build_variables =
            known.into_iter().filter_map(|(name, value)| Some((format!("ARGOCD_APP_{name}"), value?)));
        Ok(Self {
            name,
            namespace,
            project,
            source_path: path.unwrap_or_default(),
            parameters,
            variables,
            build_variables: build_variables.collect(),
            kube_version: None,
            api_versions: None,
            wants_plugin: own.is_some(),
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
