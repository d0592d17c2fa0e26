//! Rewrites an Application to use the plugin, so that it gives the objects that it gave before.

use serde_json::{Map, Value as Json, json};

use super::parameters::{self, DESTINATION, SECTIONS, SOURCE_TYPE, TEXTS, ValueType, is_build_variable, substitute};
use super::{destination, sources};
use crate::diagnostics::{Code, Sink, problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Path, Value, to_yaml};

pub const PLUGIN: &str = "prerender";
const WRONG_TYPE: &str = "it isn't of the type that Argo CD takes";

/// Rewrites each Application and ApplicationSet. Other objects stay as they are.
pub fn convert(items: &mut [Item], diagnostics: &mut Sink) {
    let mut has_application = false;
    for item in items {
        let Some(locations) = sources::locations(item) else { continue };
        has_application = true;
        refuse_other_templates(item, diagnostics);
        if locations.is_empty() {
            let problem = problem!(NotConvertible, "this has no `source` or `sources` to convert");
            diagnostics.push(item.diagnose_at(&["spec"], problem));
        }
        let cluster = destination::other_cluster(item).map(str::to_owned);
        for location in &locations {
            let plugin =
                SourceConverter { item, location, diagnostics, parameters: Vec::new(), texts: Map::new() }.run();
            if let Some((plugin, source)) = plugin.zip(item.root.at_mut(location)) {
                SECTIONS.iter().for_each(|section| source.remove(section));
                source.set("plugin", plugin);
            }
            if let Some((cluster, source)) = cluster.as_ref().zip(item.root.at_mut(location)) {
                name_destination(source, cluster);
            }
        }
    }
    if !has_application {
        diagnostics.push(problem!(NoObjects, "the input has no Application or ApplicationSet"));
    }
}

/// The `plugin` section for a source that has none, or why there can be none.
pub fn plugin_for(item: &Item, location: &Location) -> Result<Value, String> {
    // Credentials change no object.
    let mut item = item.clone();
    item.root
        .at_mut(location)
        .and_then(|source| source.get_mut("helm"))
        .into_iter()
        .for_each(|helm| helm.remove("passCredentials"));
    let mut diagnostics = Sink::default();
    let (parameters, texts) = Default::default();
    let plugin = SourceConverter { item: &item, location, diagnostics: &mut diagnostics, parameters, texts }.run();
    match diagnostics.into_iter().find(|fault| fault.problem.code == Code::NotConvertible) {
        Some(fault) => Err(fault.problem.message),
        None => Ok(plugin.unwrap_or_else(Value::null)),
    }
}

/// Without this the plugin would read Argo CD's own cluster. A source that already names one keeps it.
fn name_destination(source: &mut Node, cluster: &str) {
    let is_named = |parameter: &Node| parameter.str_at(&["name"]) == Some(DESTINATION);
    let Some(plugin) = source.get_mut("plugin") else { return };
    if plugin.items_at(&["parameters"]).iter().any(is_named) {
        return;
    }
    let parameter: Value = json!({"name": DESTINATION, "string": cluster}).into();
    match plugin.get_mut("parameters") {
        Some(parameters) => parameters.push(parameter),
        None => plugin.set("parameters", Value::list([parameter])),
    }
}

/// An ApplicationSet can set a source in more places than its template, and Argo CD merges those.
fn refuse_other_templates(item: &Item, diagnostics: &mut Sink) {
    let has_settings = |source: &Node| SECTIONS.iter().any(|section| source.get(section).is_some());
    let is_in_template = |node: &Node| {
        let Some(spec) = node.dig(&["template", "spec"]) else { return false };
        spec.items_at(&["sources"])
            .iter()
            .chain(spec.get("source"))
            .chain(spec.dig(&sources::DRY_SOURCE))
            .any(has_settings)
    };
    for location in find_below(&item.root, &["spec", "generators"], &is_in_template) {
        let problem = problem!(NotConvertible, "the settings in a generator's `template` can't be carried over");
        diagnostics.push(item.diagnose(&location, problem));
    }
    let patch = item.root.str_at(&["spec", "templatePatch"]).unwrap_or_default();
    let is_in_patch = |key: &&str| patch.contains(&format!("{key}:")) || patch.contains(&format!("\"{key}\""));
    if SECTIONS.iter().chain(&["sources"]).any(is_in_patch) {
        let problem = problem!(NotConvertible, "the settings in `templatePatch` can't be carried over");
        diagnostics.push(item.diagnose_at(&["spec", "templatePatch"], problem));
    }
}

/// The locations, from `root`, of the wanted nodes in the part that `keys` lead to.
fn find_below(root: &Node, keys: &[&str], is_wanted: &dyn Fn(&Node) -> bool) -> Vec<Location> {
    let Some((start, part)) = root.locate(keys).zip(root.dig(keys)) else { return Vec::new() };
    part.find_all(is_wanted).into_iter().map(|rest| [start.clone(), rest].concat()).collect()
}

/// Turns the settings of one source, the one at `location`, into the plugin's parameters.
struct SourceConverter<'c> {
    item: &'c Item<'c>,
    location: &'c Location,
    diagnostics: &'c mut Sink,
    parameters: Vec<Json>,
    /// The entries of the parameter `yaml-texts`.
    texts: Map<String, Json>,
}

impl SourceConverter<'_> {
    /// Gives the `plugin` section. None leaves the source as it is.
    fn run(mut self) -> Option<Value> {
        let source = self.item.root.at(self.location)?;
        let sections = sources::native_sections(source);
        if let Some(plugin) = source.get("plugin").filter(|plugin| !plugin.is_null()) {
            if plugin.str_at(&["name"]) != Some(PLUGIN) || !sections.is_empty() {
                self.refuse(&["plugin"], "prerender can't do another plugin's work");
            }
            return None;
        }
        let section = match sections[..] {
            [] if source.get("chart").is_some() => "helm",
            [] => "argocd",
            [only] => only,
            [_, second, ..] => {
                self.refuse(&[second], "a source has only one tool");
                return None;
            }
        };
        self.parameters.push(json!({"name": SOURCE_TYPE, "string": section}));
        let has_object = source.dig(&["helm", "valuesObject"]).is_some_and(|values| values.child_count() > 0);
        let has_envsubst = source.dig(&[section, "commonAnnotationsEnvsubst"]).is_some_and(|on| !sources::is_blank(on));
        for field in source.entries_at(&[section]).iter().filter(|field| sources::is_set(&field.key, &field.value)) {
            let has_variables = match (section, &*field.key) {
                // `version: v3` changes nothing, and Argo CD ignores `values` where `valuesObject` is set.
                ("helm", "version") if field.value.as_str() == Some("v3") => continue,
                ("helm", "values") if has_object => continue,
                (_, "valueFiles" | "parameters" | "fileParameters" | "images" | "commonLabels") => true,
                (_, key) => key == "commonAnnotations" && has_envsubst,
            };
            if let Err(reason) = self.carry(&format!("{section}.{}", field.key), &field.value, has_variables) {
                self.refuse(&[section, &field.key], &reason);
            }
        }
        self.refuse_nulls(source);
        if !self.texts.is_empty() {
            self.parameters.push(json!({"name": TEXTS, "map": self.texts}));
        }
        Some(json!({"name": PLUGIN, "parameters": self.parameters}).into())
    }

    /// A client-side apply drops a null from an Application, but not from the text of a parameter.
    fn refuse_nulls(&mut self, source: &Node) {
        let keys = ["helm", "valuesObject"];
        // What a server holds is what Argo CD sees.
        if !source.dig(&keys).is_some_and(Node::is_map) || self.item.came_from_server() {
            return;
        }
        for at in find_below(source, &keys, &|node| node.is_null()) {
            let problem = problem!(DoubtfulNull, "this null would remove the chart's value, and may not do so now")
                .help(
                    "if the Application is applied client-side, Argo CD has never seen it, so take it out; \
                 otherwise pass --waive doubtful-null",
                );
            self.diagnostics.push(self.item.diagnose(&[self.location.clone(), at].concat(), problem));
        }
    }

    /// `keys` lead from the source to the setting.
    fn refuse(&mut self, keys: &[&str], reason: &str) {
        let problem = problem!(NotConvertible, "`{}` can't be carried over: {reason}", keys.join("."));
        let below = self.item.root.at(self.location).and_then(|source| source.locate(keys)).unwrap_or_default();
        self.diagnostics.push(self.item.diagnose(&[self.location.clone(), below].concat(), problem));
    }

    /// Adds the parameters that stand for `setting`, or says why none can. With `has_variables`, `$NAME` is special.
    fn carry(&mut self, setting: &str, value: &Node, has_variables: bool) -> Result<(), String> {
        let mut targets = parameters::ALL.iter().filter(|known| known.settings.contains(&setting)).peekable();
        targets.peek().ok_or_else(|| match setting {
            "directory.jsonnet" => "prerender can't evaluate Jsonnet".to_owned(),
            "helm.version" | "kustomize.version" => "the sidecar has one version of each tool".to_owned(),
            "helm.passCredentials" => "Argo CD gives a plugin no credentials for chart repositories".to_owned(),
            _ => {
                let known = parameters::ALL.iter().flat_map(|known| known.settings).copied();
                format!("the plugin has no such parameter{}", crate::diagnostics::did_you_mean(setting, known))
            }
        })?;
        for target in targets {
            let text = |value: &Node| match value.written_text() {
                Some(text) if !value.is_collection() => {
                    let text = if has_variables { self.without_other_variables(&text)? } else { text.into_owned() };
                    plain_file(setting, text)
                }
                _ => Err(WRONG_TYPE.to_owned()),
            };
            let (key, carried) = match (target.takes, setting) {
                (_, "helm.valuesObject" | "kustomize.patches") => ("string", json!(self.as_text(target.name, value)?)),
                (ValueType::Switch, _) if value.as_bool().is_some() => ("string", json!(value.scalar_text())),
                (ValueType::Text | ValueType::Switch, _) => ("string", json!(text(value)?)),
                (ValueType::List, _) if !value.is_list() => return Err(WRONG_TYPE.into()),
                (ValueType::Map, _) if !value.is_collection() => return Err(WRONG_TYPE.into()),
                (ValueType::List, _) => ("array", value.items().iter().map(text).collect::<Result<_, _>>()?),
                (ValueType::Map, _) => {
                    let pairs = pairs(target.name, value)?.into_iter().map(|(key, value)| Ok((key, text(&value)?)));
                    ("map", pairs.collect::<Result<_, String>>()?)
                }
            };
            // `helm.parameters` is split over two parameters, and one of them may get nothing.
            if carried != json!({}) || target.settings != ["helm.parameters"] {
                self.parameters.push(json!({"name": target.name, key: carried}));
            }
        }
        Ok(())
    }

    fn is_template(&self, text: &str) -> bool {
        self.item.kind() == "ApplicationSet" && text.contains("{{")
    }

    /// An ApplicationSet would paste its values into this YAML unquoted, so each template is carried beside it.
    fn as_text(&mut self, parameter: &str, value: &Node) -> Result<String, String> {
        if !value.find_all(&|node| node.entries().iter().any(|entry| self.is_template(&entry.key))).is_empty() {
            return Err("one of its keys is a template".into());
        }
        let mut value = value.to_value();
        for location in value.find_all(&|node| node.as_str().is_some_and(|text| self.is_template(text))) {
            let path = format!("{parameter}{}", Path::of_location(&value, &location));
            if let Some(template) = value.at_mut(&location) {
                self.texts.insert(path, json!(template.as_str()));
                template.replace("".into());
            }
        }
        Ok(to_yaml(&value))
    }

    /// Argo CD replaces every `$NAME` here, and the plugin only the build's variables. So any other name is refused.
    fn without_other_variables(&self, text: &str) -> Result<String, String> {
        let mut unknown = None;
        let kept = substitute(text, |name| {
            unknown = unknown.take().or((name != "$" && !is_build_variable(name)).then(|| name.to_owned()));
            (name == "$").then(|| "$".to_owned())
        });
        match unknown {
            _ if text.contains("$$ARGOCD_APP_") || text.contains("$${ARGOCD_APP_") => {
                Err("the plugin would replace the escaped build variable".into())
            }
            // In an ApplicationSet, it can be a variable of the template.
            Some(_) if self.is_template(text) => Ok(text.to_owned()),
            Some(name) if text.starts_with(&format!("${name}/")) => {
                Err(format!("Argo CD doesn't send a plugin the files of the source `{name}`"))
            }
            Some(name) if name.starts_with("KUBE_") => Err(format!("the plugin doesn't replace `${name}`")),
            Some(_) => {
                Err("Argo CD replaces a `$` and the word after it with nothing; take that out, or write `$$`".into())
            }
            None => Ok(kept),
        }
    }
}

/// The entries that a setting has for the map parameter `name`.
fn pairs(name: &str, setting: &Node) -> Result<Vec<(String, Value)>, String> {
    if setting.is_map() {
        return Ok(setting.entries().iter().map(|entry| (entry.key.to_string(), entry.value.to_value())).collect());
    }
    let is_string = |item: &Node| item.get("forceString").and_then(Node::as_bool) == Some(true);
    let pair = |item: &Node| {
        let value = ["value", "path", "count"].iter().find_map(|key| item.get(key)).filter(|value| !value.is_null());
        Ok((item.str_at(&["name"]).ok_or("an item has no `name`")?.to_owned(), value.map_or("".into(), Node::to_value)))
    };
    setting.items().iter().filter(|item| is_string(item) == (name == "helm-string-parameters")).map(pair).collect()
}

/// Refuses the names of files that Argo CD takes and the plugin doesn't. Other settings pass.
fn plain_file(setting: &str, text: String) -> Result<String, String> {
    match setting {
        "helm.valueFiles" | "helm.fileParameters" if text.contains("://") => {
            Err("the plugin fetches no file from a URL".into())
        }
        "helm.valueFiles" if text.contains(['*', '?', '[']) && !text.contains("{{") => {
            Err("the plugin takes no pattern of files".into())
        }
        _ => Ok(text),
    }
}
