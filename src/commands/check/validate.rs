//! Validates each object against its schema, as a server would.
//!
//! A field that a newer cluster might have is only a warning, unless it is a near miss of a known one. No message
//! quotes a value.

use super::cluster::{Cluster, Defined};
use super::summary::Summary;
use super::values::{Fault, Judge, add_defaults, holds_unknown};
use super::{object_type, rules};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, is_typo, problem};
use crate::kinds::{Fields, Limits, Scalar, Schema, Shape, newest_release};
use crate::object::{Item, OPENING, Source, unknown_field};
use crate::secrets::withheld::holds_fake;
use crate::yaml::{Location, Node, Value, parse_value, to_json};

pub fn validate(cluster: &Cluster, summary: &mut Summary, diagnostics: &mut Sink) {
    for item in cluster.sources.items.iter().filter(|item| !item.is_local()) {
        summary.objects += 1;
        if item.is_encrypted() {
            summary.encrypted += 1;
            continue;
        }
        match cluster.defined(item) {
            Ok(defined) => Validator { item, cluster, defined, location: Location::new(), diagnostics }.object(summary),
            Err(problem) => item.report_once(problem, diagnostics),
        }
    }
}

/// Whether this is a reference, or a stand-in, and not the value that a server will get.
pub fn is_unknown(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.contains(OPENING) || holds_fake(text))
}

struct Validator<'w> {
    item: &'w Item<'w>,
    cluster: &'w Cluster<'w>,
    /// None for a built-in kind, which a server reads into Go's types. To those, an empty string or list is the same as none.
    defined: Option<&'w Defined>,
    location: Location,
    diagnostics: &'w mut Sink,
}

impl Validator<'_> {
    fn report(&mut self, problem: Problem) {
        self.diagnostics.push(self.item.diagnose(&self.location, problem));
    }

    fn is_built_in(&self) -> bool {
        self.defined.is_none()
    }

    fn object(&mut self, summary: &mut Summary) {
        let (item, earlier) = (self.item, self.diagnostics.len());
        let fault_of_type = object_type::fault(item, self.defined, self.cluster);
        let schema = self.defined.map_or(item.built_in_schema(), |defined| defined.schema.as_ref());
        if let Some(schema) = schema {
            self.visit(&item.root, schema);
        } else if let Some((index, schema)) =
            item.root.position("metadata").zip(item.types(None).at(&[Some("metadata")]))
        {
            self.visit_child(&item.root, index, schema);
        }
        if schema.is_some() {
            self.require_name();
        } else if !fault_of_type.as_ref().is_some_and(Diagnostic::is_error) {
            *summary.without_schema.entry(item.kind().to_owned()).or_default() += 1;
        }
        summary.unfinished += usize::from(self.cluster.provisions.is_some() && holds_unknown(&item.root));
        // After a wrong type or a missing field, the other rules would only report the same mistake again.
        if !self.diagnostics[earlier..].iter().any(Diagnostic::is_error) {
            summary.rules += self.values(schema);
            schema.iter().for_each(|_| rules::report_broken(item, self.diagnostics));
        }
        self.diagnostics.extend(fault_of_type);
    }

    /// Gives the number of rules that couldn't be run.
    fn values(&mut self, schema: Option<&Schema>) -> usize {
        let (item, root) = (self.item, &self.item.root);
        let of_kind = schema.and_then(Schema::type_name).and_then(Limits::built_in);
        // A server is asked for its version only where that can matter.
        let starts_with_digit = item.name().starts_with(|first: char| first.is_ascii_digit());
        let mut judge =
            Judge::new((starts_with_digit || item.kind() == "Ingress").then(|| self.cluster.release()).flatten());
        // OpenShift's own servers have other rules for names, such as `image:tag`.
        let is_free = schema.is_none() && item.is_typed(None);
        let usual = Limits::built_in(if is_free { "path-segment" } else { "dns-subdomain" });
        judge.built_in_at(root, &["metadata", "name"], of_kind.and_then(|kind| kind.name.as_deref()).or(usual));
        if item.namespace().is_some() && !item.is_known_as_cluster_scoped() {
            judge.built_in_at(root, &["metadata", "namespace"], Limits::built_in("dns-label"));
        }
        judge.built_in_at(root, &["metadata"], Limits::built_in("metadata"));
        schema.iter().filter(|_| self.is_built_in()).for_each(|schema| judge.built_in(root, schema));
        if let Some(limits) = self.defined.and_then(|defined| defined.limits.as_ref()) {
            let mut completed = root.to_value();
            completed.get_mut("status").into_iter().for_each(|status| status.replace(Value::null()));
            add_defaults(&mut completed, limits);
            judge.visit(&completed, limits);
        }
        for Fault { location, is_in_key, problem } in judge.faults {
            // A field that only a default has brought has the place of the nearest one above it.
            let written = (0..=location.len()).rev().map(|depth| &location[..depth]).find(|at| root.at(at).is_some());
            let at = written.unwrap_or_default();
            self.diagnostics.push(if is_in_key { item.diagnose_key(at, problem) } else { item.diagnose(at, problem) });
        }
        judge.skipped + usize::from(schema.is_some() && self.defined.is_some_and(|defined| defined.limits.is_none()))
    }

    fn require_name(&mut self) {
        let is_blank = |name: &Node| name.is_null() || name.as_str() == Some("");
        if ["name", "generateName"].iter().all(|key| self.item.root.dig(&["metadata", key]).is_none_or(is_blank)) {
            let problem = problem!(RequiredField, "the required field `metadata.name` is missing");
            self.diagnostics.push(self.item.diagnose_at(&["metadata"], problem));
        }
    }

    fn is_missing(&self, value: Option<&Node>) -> bool {
        if self.is_built_in() { rules::is_unset(value) } else { value.is_none_or(Node::is_null) }
    }

    /// A server discards an applied status, so a status only has to be readable, and needn't be valid.
    fn is_in_status(&self) -> bool {
        self.location.first().and_then(|&index| self.item.root.key_at(index)) == Some("status")
    }

    fn visit_child(&mut self, parent: &Node, index: usize, schema: &Schema) {
        let Some(child) = parent.child(index) else { return };
        self.location.push(index);
        self.visit(child, schema);
        self.location.pop();
    }

    fn visit(&mut self, node: &Node, schema: &Schema) {
        let shape = schema.shape();
        // A reference that is left over has an error of its own.
        if node.is_null() || is_unknown(node) {
            return;
        } else if !shape.fits(node) && !self.takes_anyway(node, shape) {
            if self.is_built_in() || !self.is_in_status() {
                self.wrong_type(node, shape);
            }
            return;
        }
        match shape {
            Shape::Object(fields) => self.visit_map(node, schema, fields),
            Shape::List { items, .. } => self.visit_list(node, items),
            // A server takes a string here for a port's name or a percentage, never for a number.
            Shape::Scalar(Scalar::IntegerOrText) if node.as_str().is_some_and(|text| text.parse::<u32>().is_ok()) => {
                let problem = problem!(InvalidField, "digits in this field must be a number");
                self.report(problem.help("take the quotes away"))
            }
            _ if schema.choices.is_empty() || schema.choices.iter().any(|choice| choice == node) => {}
            _ if self.is_in_status() => {}
            _ if self.is_missing(Some(node))
                && !schema.keeps_zero
                && self.item.root.last_key(&self.location).is_some() => {}
            _ => self.wrong_choice(node, &schema.choices),
        }
    }

    /// In a custom kind, a server doesn't hold an integer to its format, and takes `1.0` for one.
    fn takes_anyway(&self, node: &Node, shape: &Shape) -> bool {
        let is_integer = matches!(shape, Shape::Scalar(Scalar::Integer | Scalar::Integer32 | Scalar::AnyIntegerOrText));
        !self.is_built_in() && is_integer && node.to_value().canonical().as_int().is_some()
    }

    /// Whether the schemas are as new as the cluster, so that what they lack is no part of it.
    fn knows_all(&self) -> bool {
        !self.is_built_in() || self.cluster.release().is_some_and(|release| release <= newest_release())
    }

    fn wrong_choice(&mut self, node: &Node, choices: &[Value]) {
        let listed: Vec<String> = choices.iter().map(to_json).collect();
        let cause = format!("this field takes one of {}", listed.join(", "));
        let is_meant = |choice: &&str| node.as_str().is_some_and(|text| is_typo(text, choice));
        self.report(match choices.iter().filter_map(Node::as_str).find(is_meant) {
            Some(meant) if self.is_built_in() => problem!(MisspeltName, "{cause}; did you mean `{meant}`?"),
            None if self.is_built_in() && self.cluster.release().is_some_and(|release| release > newest_release()) => {
                Problem::new(Code::UnknownField, cause)
            }
            _ => Problem::new(Code::InvalidField, cause),
        })
    }

    fn visit_list(&mut self, list: &Node, items: &Schema) {
        for (index, item) in list.items().iter().enumerate() {
            self.location.push(index);
            match items.shape() {
                _ if !item.is_null() => self.visit(item, items),
                // Go reads a null item as an empty one.
                Shape::Object(fields) if self.is_built_in() => self.visit_map(item, items, fields),
                _ if self.is_built_in() && !items.choices.is_empty() => self.visit(&"".into(), items),
                _ => {}
            }
            self.location.pop();
        }
    }

    fn is_from_reference(&self, node: &Node) -> bool {
        let text = self.item.source.map(Source::text).unwrap_or_default();
        node.value_span(text).and_then(|span| text.get(span)).is_some_and(|written| written.contains(OPENING))
    }

    fn wrong_type(&mut self, node: &Node, shape: &Shape) {
        let found = match shape {
            Shape::Scalar(scalar) if scalar.has_form_of(node) => "a value that isn't",
            _ => node.type_name(),
        };
        let is_fitting_scalar = |plain: Value| !plain.is_null() && !plain.is_collection() && shape.fits(&plain);
        let help = match (node.as_str(), node.written_text()) {
            (None, Some(text)) if shape.fits(&(*text).into()) => Some("put it in quotes"),
            (Some(text), _) if parse_value(text).is_ok_and(is_fitting_scalar) => {
                Some(match self.is_from_reference(node) {
                    true => "add `| number` or `| boolean` to the reference",
                    false => "take the quotes away",
                })
            }
            _ => None,
        };
        self.report(problem!(InvalidField, "this field takes {}, and has {found}", shape.name()).help_if_any(help));
    }

    fn too_new(&self, since: u32) -> Option<Problem> {
        let release = self.cluster.release().filter(|release| *release < since && !self.is_in_status())?;
        Some(problem!(InvalidField, "this field came with Kubernetes 1.{since}, and the cluster has 1.{release}"))
    }

    fn visit_map(&mut self, map: &Node, schema: &Schema, fields: &Fields) {
        for (index, entry) in map.entries().iter().enumerate() {
            let problem = match schema.field(&entry.key) {
                Some(below) => {
                    self.visit_child(map, index, below);
                    below.since.and_then(|since| self.too_new(since))
                }
                None => unknown_field(self.item, schema, &entry.key).map(|problem| match problem.code {
                    Code::UnknownField if self.knows_all() && !self.is_in_status() => {
                        problem.recoded(Code::InvalidField)
                    }
                    _ => problem,
                }),
            };
            let at = || [&self.location[..], &[index]].concat();
            self.diagnostics.extend(problem.map(|problem| self.item.diagnose_key(&at(), problem)));
        }
        if self.is_in_status() {
            return;
        }
        let lacks = |name: &String| {
            let is_nullable = map.get(name).is_some() && fields.nullable.contains(name);
            let has_default = fields.named.get(name).is_some_and(|field| field.default.is_some());
            self.is_missing(map.get(name)) && !is_nullable && !has_default
        };
        let missing: Vec<&String> = fields.required.iter().filter(|name| lacks(name)).collect();
        let choices = &fields.required_choices;
        let meets_no_choice = !choices.is_empty() && choices.iter().all(|choice| choice.iter().any(lacks));
        for name in missing {
            let state = if map.get(name).is_some() { "empty" } else { "missing" };
            self.report(problem!(RequiredField, "the required field `{name}` is {state}"));
        }
        if meets_no_choice {
            let choices: Vec<String> = choices.iter().map(|choice| format!("`{}`", choice.join("` with `"))).collect();
            self.report(problem!(RequiredField, "one of these fields is required: {}", choices.join(", ")));
        }
    }
}
