//! OpenShift's Templates, as `oc process` reads them.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Child, Draft, Spot};
use super::field::Field;
use super::needs::{Needs, literal};
use super::template::{Reference, Template, argument};
use crate::diagnostics::problem;
use crate::object::OPENING;
use crate::references::syntax::escape;
use crate::yaml::{Node, Path, Value};

/// An entry that reads each required parameter. Every entry is evaluated, so an empty or missing one fails the run.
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

struct Parameter {
    spot: Spot,
    /// None if the caller has to give it.
    default: Option<String>,
    is_required: bool,
    is_generated: bool,
    /// Another Template, or the config, has another default, so each reference carries this one.
    has_own_default: bool,
}

struct Parameters(BTreeMap<String, Parameter>);

pub fn migrate(drafts: &mut [Draft], needs: &mut Needs) {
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
    let mut required = Vec::new();
    for (number, mut parameters, spot) in templates {
        let draft = &mut drafts[number];
        for (name, parameter) in &mut parameters.0 {
            let entry = parameter.default.as_ref().map(|default| literal(name, escape(default).into()));
            parameter.has_own_default = defaults[name].len() > 1;
            match needs.entries(name).last().cloned() {
                Some(other) if Some(&other) != entry.as_ref() => {
                    draft.report(
                        &parameter.spot,
                        "",
                        problem!(
                            ConvertedDifferently,
                            "the Render defines `{name}` already, which beats this Template's default"
                        ),
                    );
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
    let required = Value::list(BTreeSet::from_iter(required).into_iter().map(Value::from));
    let entry =
        (required.child_count() > 0).then(|| literal(REQUIRED, required)).filter(|entry| !needs.env.contains(entry));
    needs.env.extend(entry);
}

impl Parameters {
    fn read(draft: &mut Draft, template: &Spot) -> Self {
        let mut parameters = BTreeMap::new();
        for spot in draft.children(template, &["parameters"]) {
            let entry = draft.node(&spot);
            let text =
                |key| entry.get(key).and_then(Node::written_text).filter(|text| !text.is_empty()).map(String::from);
            let (name, value, is_required) =
                (text("name"), text("value"), entry.get("required").and_then(Node::as_bool) == Some(true));
            let is_generated = value.is_none() && text("generate").is_some();
            let default = value.or((!is_required && !is_generated).then(String::new));
            match name {
                Some(name) if name.bytes().all(is_name_byte) => {
                    _ = parameters
                        .insert(name, Parameter { spot, default, is_required, is_generated, has_own_default: false })
                }
                // No placeholder can name it.
                Some(_) => {}
                None => draft.report(&spot, "", problem!(NotConvertible, "a parameter needs a `name`")),
            }
        }
        Self(parameters)
    }

    /// None if the Template doesn't declare it, and then it is only text.
    fn reference(&self, name: &str) -> Option<Reference> {
        let (parameter, reference) = (self.0.get(name)?, Reference::to(name));
        Some(match parameter.default.as_ref().filter(|_| parameter.has_own_default) {
            Some(default) => reference.with(format!("default {}", argument(default))),
            None => reference,
        })
    }

    fn parse(&self, mut text: &str, field: Field) -> Template {
        let mut template = Template::default();
        if let Some(reference) = text.strip_prefix("${{").and_then(|rest| self.reference(rest.strip_suffix("}}")?)) {
            let is_converted = matches!(field, Field::Converting | Field::Encoded);
            template.push_variable(text, if is_converted { reference } else { reference.with("jsonOrString") });
            return template;
        }
        let placeholder = |text: &str, at: usize| {
            let length = text[at + 2..]
                .bytes()
                .position(|byte| !is_name_byte(byte))
                .filter(|length| text[at + 2 + length..].starts_with('}'))?;
            Some((at, at + length + 3, self.reference(&text[at + 2..at + 2 + length])?))
        };
        while let Some((start, end, reference)) = text.match_indices("${").find_map(|(at, _)| placeholder(text, at)) {
            template.push_literal(&text[..start]);
            template.push_variable(&text[start..end], reference);
            text = &text[end..];
        }
        template.push_literal(text);
        template
            .whole()
            .into_iter()
            .filter(|_| field == Field::IntegerOrText)
            .for_each(|reference| reference.filters.push("string".into()));
        template
    }

    fn unwrap(&self, draft: &mut Draft, template: Spot) {
        let has_parameter = |text: &str| self.parse(text, Field::Text).references().next().is_some();
        let (mut labels, mut used) = (Vec::new(), BTreeSet::new());
        for (index, spot) in draft.children(&template, &["labels"]).iter().enumerate() {
            let key = draft
                .node(&template)
                .entries_at(&["labels"])
                .get(index)
                .map(|entry| entry.key.to_string())
                .unwrap_or_default();
            if has_parameter(&key) {
                draft.report(
                    spot,
                    "",
                    problem!(NotConvertible, "a placeholder in a key has no equivalent")
                        .help("write the label's name out"),
                );
            }
            let value = self.parse(&draft.node(spot).written_text().unwrap_or_default(), Field::Text);
            used.extend(value.references().map(|reference| reference.name.clone()));
            labels.push((key, Value::from(value.to_text())));
        }
        let objects: Vec<Spot> =
            draft.children(&template, &["objects"]).into_iter().flat_map(|spot| draft.objects_at(spot)).collect();
        if objects.is_empty() {
            draft.report(&template, "", problem!(NotConvertible, "this Template has no `objects`"));
        }
        for object in &objects {
            let item = draft.item(object);
            if item.is_template() || item.kind().is_empty() {
                draft.report(
                    object,
                    "",
                    if item.is_template() {
                        problem!(NotConvertible, "a Template inside a Template has no equivalent")
                    } else {
                        problem!(NotConvertible, "this object has no `kind`")
                    },
                );
            }
            for (spot, text, field) in draft.strings(object, &|text| has_parameter(text) || text.contains(OPENING)) {
                let template = self.parse(&text, field);
                used.extend(template.references().map(|reference| reference.name.clone()));
                draft.rewrite(&spot, template, field);
            }
            let Some(wanted) = draft.wanted(object) else { continue };
            if item.namespace().is_some_and(|namespace| !namespace.contains("${")) {
                wanted.get_mut("metadata").into_iter().for_each(|metadata| metadata.remove("namespace"));
            }
            if let Some((group, _)) = GROUPS
                .iter()
                .find(|(_, kinds)| item.api_version() == "v1" && kinds.split(' ').any(|kind| kind == item.kind()))
            {
                wanted.set("apiVersion", format!("{group}.openshift.io/v1").into());
            }
            labels.iter().for_each(|(key, value)| _ = Path::of_keys(&["metadata", "labels", key]).set(wanted, value));
        }
        for (name, parameter) in self
            .0
            .iter()
            .filter(|(name, parameter)| parameter.is_generated && (parameter.is_required || used.contains(*name)))
        {
            let problem = problem!(
                ConvertedDifferently,
                "`{name}` is no longer generated, so it is a variable that you must give"
            );
            draft.report(
                &parameter.spot,
                "",
                problem.help("to keep the value that a cluster already has, also pass --keep-live with its field"),
            );
        }
        draft.unwrap(template, objects.into_iter().map(Child::At).collect());
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
