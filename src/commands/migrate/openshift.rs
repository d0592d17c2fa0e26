//! OpenShift's Templates, as `oc process` reads them.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Child, Draft, Spot};
use super::earlier::EarlierReferences;
use super::field::FieldType;
use super::needs::{Needs, literal};
use super::template::{NewReference, Template, argument};
use crate::diagnostics::problem;
use crate::object::OPENING;
use crate::references::syntax::escape;
use crate::yaml::{Node, Path, Value};

/// The name of an `env` entry that reads each required parameter, so that an empty or missing one fails the run.
const REQUIRED: &str = "requiredParameters";

/// The kinds that were in `v1` before OpenShift had API groups.
const GROUPS: [(&str, &str); 11] = [
    ("apps", "DeploymentConfig DeploymentConfigRollback"),
    ("authorization", "ClusterRole ClusterRoleBinding Role RoleBinding RoleBindingRestriction"),
    ("build", "Build BuildConfig"),
    ("image", "Image ImageSignature ImageStream ImageStreamImage ImageStreamImport ImageStreamMapping ImageStreamTag"),
    ("network", "ClusterNetwork EgressNetworkPolicy HostSubnet NetNamespace"),
    ("oauth", "OAuthAccessToken OAuthAuthorizeToken OAuthClient OAuthClientAuthorization"),
    ("project", "Project ProjectRequest"),
    ("quota", "AppliedClusterResourceQuota ClusterResourceQuota"),
    ("route", "Route"),
    ("security", "SecurityContextConstraints"),
    ("user", "Group Identity User UserIdentityMapping"),
];

struct TemplateParameter {
    spot: Spot,
    /// None if the caller has to give it.
    default: Option<String>,
    is_required: bool,
    is_generated: bool,
    /// Another Template or an earlier reference would take a default from the config, so it goes into each reference.
    has_own_default: bool,
}

struct Parameters(BTreeMap<String, TemplateParameter>);

pub fn migrate(drafts: &mut [Draft], needs: &mut Needs, earlier: &EarlierReferences) {
    let mut templates = Vec::new();
    for (number, draft) in drafts.iter_mut().enumerate() {
        for spot in draft.objects().into_iter().filter(|spot| draft.item(spot).is_template()).collect::<Vec<_>>() {
            templates.push((number, Parameters::read(draft, &spot), spot));
        }
    }
    let mut defaults: BTreeMap<String, BTreeSet<Option<String>>> = BTreeMap::new();
    for (name, parameter) in templates.iter().flat_map(|(_, parameters, _)| &parameters.0) {
        defaults.entry(name.clone()).or_default().insert(parameter.default.clone());
    }
    let mut required = BTreeSet::new();
    for (number, mut parameters, spot) in templates {
        let draft = &mut drafts[number];
        for (name, parameter) in &mut parameters.0 {
            let entry = parameter.default.as_ref().map(|default| literal(name, escape(default).into()));
            let is_undefined = needs.entries(name).next().is_none();
            parameter.has_own_default = defaults[name].len() > 1 || (is_undefined && earlier.reads(name));
            match needs.entries(name).last().cloned() {
                Some(other) if entry.as_ref().is_some_and(|entry| *entry != other) => {
                    let cause = format!("the Render defines `{name}` already");
                    let problem = problem!(UnfinishedMigration, "{cause}, which beats this Template's default");
                    let help = "rename one of them; if the Render's value is meant, pass --waive unfinished-migration";
                    draft.report(&parameter.spot, problem.help(help));
                }
                None if !parameter.has_own_default => needs.env.extend(entry),
                _ => {}
            }
        }
        let names = parameters.0.iter().filter(|(_, parameter)| parameter.is_required).map(|(name, _)| name);
        required.extend(names.filter_map(|name| Some(parameters.reference(name)?.with("nonEmpty").to_text())));
        parameters.unwrap(draft, spot);
        needs.only_resolves = true;
    }
    // Of two entries with one name the later wins, so those that are required already must stay in the one list.
    let listed = needs.entries(REQUIRED).last().map(|entry| entry.items_at(&["value"])).unwrap_or_default();
    let listed = BTreeSet::from_iter(listed.iter().filter_map(Node::as_str).map(str::to_owned));
    if !required.is_subset(&listed) {
        let all = Value::list(required.union(&listed).map(|reference| reference.as_str().into()));
        needs.env.retain(|entry| entry.str_at(&["name"]) != Some(REQUIRED));
        needs.env.push(literal(REQUIRED, all));
    }
}

impl Parameters {
    fn read(draft: &mut Draft, template: &Spot) -> Self {
        let mut parameters = BTreeMap::new();
        for spot in draft.children(template, &["parameters"]) {
            let entry = draft.node(&spot);
            let text =
                |key| entry.get(key).and_then(Node::written_text).filter(|text| !text.is_empty()).map(String::from);
            let Some(name) = text("name") else {
                draft.report(&spot, problem!(NotConvertible, "a parameter needs a `name`"));
                continue;
            };
            let is_required = entry.get("required").and_then(Node::as_bool) == Some(true);
            let is_generated = text("value").is_none() && text("generate").is_some();
            let default = text("value").or((!is_required && !is_generated).then(String::new));
            // No placeholder can name any other parameter.
            if name.bytes().all(is_name_byte) {
                let parameter = TemplateParameter { spot, default, is_required, is_generated, has_own_default: false };
                parameters.insert(name, parameter);
            }
        }
        Self(parameters)
    }

    /// None if the Template doesn't declare the parameter. Its placeholder is then only text.
    fn reference(&self, name: &str) -> Option<NewReference> {
        Some(match self.0.get(name)? {
            TemplateParameter { has_own_default: true, default: Some(default), .. } => {
                NewReference::to(name).with(format!("default {}", argument(default)))
            }
            _ => NewReference::to(name),
        })
    }

    fn parse(&self, mut text: &str, field: FieldType) -> Template {
        let mut template = Template::default();
        if let Some(reference) = text.strip_prefix("${{").and_then(|rest| self.reference(rest.strip_suffix("}}")?)) {
            let is_converted = matches!(field, FieldType::Converting | FieldType::Encoded);
            template.push_variable(text, if is_converted { reference } else { reference.with("jsonOrString") });
            return template;
        }
        let placeholder = |text: &str, at: usize| {
            let length = text[at + 2..].bytes().position(|byte| !is_name_byte(byte))?;
            let (name, after) = text[at + 2..].split_at(length);
            Some((at, text.len() - after.strip_prefix('}')?.len(), self.reference(name)?))
        };
        while let Some((start, end, reference)) = text.match_indices("${").find_map(|(at, _)| placeholder(text, at)) {
            template.push_literal(&text[..start]);
            template.push_variable(&text[start..end], reference);
            text = &text[end..];
        }
        template.push_literal(text);
        // `${NAME}` always gives a string, which a reference has to ask for where its value could be something else.
        let is_flag = |name: &str| matches!(self.0[name].default.as_deref(), Some("true" | "false"));
        if let Some(reference) = template.whole()
            && (field == FieldType::IntegerOrText || (field == FieldType::Unknown && is_flag(&reference.name)))
        {
            reference.filters.push("string".into());
        }
        template
    }

    fn unwrap(&self, draft: &mut Draft, template: Spot) {
        let has_parameter = |text: &str| self.parse(text, FieldType::Text).references().next().is_some();
        let mut labels = Vec::new();
        let mut used = BTreeSet::new();
        for spot in &draft.children(&template, &["labels"]) {
            let key = draft.key(spot).unwrap_or_default();
            if has_parameter(&key) {
                let problem = problem!(NotConvertible, "a placeholder in a key has no equivalent");
                draft.report(spot, problem.help("write the label's name out"));
            }
            let value = self.parse(&draft.node(spot).written_text().unwrap_or_default(), FieldType::Text);
            used.extend(value.references().map(|reference| reference.name.clone()));
            labels.push((key, Value::from(value.to_text())));
        }
        let objects = draft.objects_in(&template, &["objects"]);
        if objects.is_empty() {
            draft.report(&template, problem!(NotConvertible, "this Template has no `objects`"));
        }
        for object in &objects {
            let item = draft.item(object);
            if item.is_template() {
                draft.report(object, problem!(NotConvertible, "a Template inside a Template has no equivalent"));
            } else if item.kind().is_empty() {
                draft.report(object, problem!(NotConvertible, "this object has no `kind`"));
            }
            for (spot, text, field) in draft.strings(object, &|text| has_parameter(text) || text.contains(OPENING)) {
                let template = self.parse(&text, field);
                used.extend(template.references().map(|reference| reference.name.clone()));
                draft.rewrite(&spot, template, field);
            }
            let Some(wanted) = draft.wanted(object) else { continue };
            // `oc process` drops a namespace, unless it comes from a parameter.
            let has_fixed_namespace = item.namespace().is_some_and(|namespace| !namespace.contains("${"));
            if has_fixed_namespace && let Some(metadata) = wanted.get_mut("metadata") {
                metadata.remove("namespace");
            }
            let is_legacy =
                |kinds: &str| item.api_version() == "v1" && kinds.split(' ').any(|kind| kind == item.kind());
            if let Some((group, _)) = GROUPS.iter().find(|(_, kinds)| is_legacy(kinds)) {
                wanted.set("apiVersion", format!("{group}.openshift.io/v1").into());
            }
            for (key, value) in &labels {
                _ = Path::of_keys(&["metadata", "labels", key]).set(wanted, value);
            }
        }
        for (name, parameter) in &self.0 {
            if parameter.is_generated && (parameter.is_required || used.contains(name)) {
                let cause = format!("`{name}` is no longer generated");
                let problem = problem!(NextStep, "{cause}, so it is a variable that you must give");
                let help = "to keep the value that a cluster already has, also pass --keep-live with its field";
                draft.report(&parameter.spot, problem.help(help));
            }
        }
        draft.unwrap(template, objects.into_iter().map(Child::At).collect());
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
