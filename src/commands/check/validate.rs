//! Validates each object against its schema, as a server would.
//!
//! What a newer cluster might accept, such as an unknown field, is only a warning, unless it is a near miss
//! of what is known. No message quotes a value.

use std::sync::Arc;

use super::{object_type, rules};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, is_typo, problem};
use crate::kinds::{Fields, Scalar, Schema, Shape};
use crate::object::{Item, OPENING, unknown_field};
use crate::sources::Sources;
use crate::yaml::{Location, Node, Value, parse_value, to_json};

pub fn validate(sources: &Sources, diagnostics: &mut Sink) {
    for item in sources.items.iter().filter(|item| item.is_rendered()) {
        let custom = match sources.schema(item) {
            Ok(schema) => schema.map(Arc::as_ref),
            Err(problem) => {
                item.report_once(problem, diagnostics);
                continue;
            }
        };
        let mut walk = Validator { item, is_built_in: custom.is_none(), location: Location::new(), diagnostics };
        match item.types(custom).schema {
            Some(schema) => walk.object(schema),
            None => walk.object_without_schema(sources),
        }
    }
}

struct Validator<'w> {
    item: &'w Item<'w>,
    /// A server reads such kinds into Go's types, to which an empty string or list is the same as none.
    is_built_in: bool,
    location: Location,
    diagnostics: &'w mut Sink,
}

impl Validator<'_> {
    fn report(&mut self, problem: Problem) {
        self.diagnostics.push(self.item.diagnose(&self.location, problem));
    }

    fn object(&mut self, schema: &Schema) {
        let earlier = self.diagnostics.len();
        self.visit(&self.item.root, schema);
        self.require_name();
        // After an error, the rules between fields would only report the same mistake again.
        if !self.diagnostics[earlier..].iter().any(Diagnostic::is_error) {
            rules::report_broken(self.item, self.diagnostics);
        }
    }

    fn object_without_schema(&mut self, sources: &Sources) {
        let item = self.item;
        let metadata = item.root.position("metadata").zip(item.types(None).at(&[Some("metadata")]));
        if let Some((index, schema)) = metadata {
            self.visit_child(&item.root, index, schema);
        }
        self.diagnostics.extend(object_type::fault(item, sources));
    }

    fn require_name(&mut self) {
        let is_blank = |name: &Node| name.is_null() || name.as_str() == Some("");
        if ["name", "generateName"].iter().all(|key| self.item.root.dig(&["metadata", key]).is_none_or(is_blank)) {
            let problem = problem!(RequiredField, "the required field `metadata.name` is missing");
            self.diagnostics.push(self.item.diagnose_at(&["metadata"], problem));
        }
    }

    fn is_missing(&self, value: Option<&Node>) -> bool {
        if self.is_built_in { rules::is_unset(value) } else { value.is_none_or(Node::is_null) }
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
        if node.is_null() || node.as_str().is_some_and(|text| text.contains(OPENING)) {
            return;
        } else if !shape.fits(node) {
            if self.is_built_in || !self.is_in_status() {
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
            _ if self.is_in_status() || self.is_missing(Some(node)) => {}
            _ => self.wrong_choice(node, &schema.choices),
        }
    }

    fn wrong_choice(&mut self, node: &Node, choices: &[Value]) {
        let listed: Vec<String> = choices.iter().map(to_json).collect();
        let cause = format!("this field takes one of {}", listed.join(", "));
        let is_meant = |choice: &&str| node.as_str().is_some_and(|text| is_typo(text, choice));
        self.report(match choices.iter().filter_map(Node::as_str).find(is_meant) {
            _ if !self.is_built_in => Problem::new(Code::InvalidField, cause),
            Some(meant) => problem!(MisspeltName, "{cause}; did you mean `{meant}`?"),
            None => Problem::new(Code::UnknownField, cause),
        })
    }

    fn visit_list(&mut self, list: &Node, items: &Schema) {
        for (index, item) in list.items().iter().enumerate() {
            self.location.push(index);
            match items.shape() {
                _ if !item.is_null() => self.visit(item, items),
                // Go reads a null item as an empty one.
                Shape::Object(fields) if self.is_built_in => self.visit_map(item, items, fields),
                _ => {}
            }
            self.location.pop();
        }
    }

    fn wrong_type(&mut self, node: &Node, shape: &Shape) {
        let found = match shape {
            Shape::Scalar(scalar) if scalar.has_form_of(node) => "a value that isn't",
            _ => node.type_name(),
        };
        let is_fitting_scalar = |plain: Value| !plain.is_null() && !plain.is_collection() && shape.fits(&plain);
        let help = match (node.as_str(), node.written_text()) {
            (None, Some(text)) if shape.fits(&(*text).into()) => Some("put it in quotes"),
            (Some(text), _) if parse_value(text).is_ok_and(is_fitting_scalar) => Some("take the quotes away"),
            _ => None,
        };
        self.report(problem!(InvalidField, "this field takes {}, and has {found}", shape.name()).help_if_any(help));
    }

    fn visit_map(&mut self, map: &Node, schema: &Schema, fields: &Fields) {
        for (index, entry) in map.entries().iter().enumerate() {
            if let Some(below) = schema.field(&entry.key) {
                self.visit_child(map, index, below);
            } else if let Some(problem) = unknown_field(self.item, schema, &entry.key) {
                self.diagnostics.push(self.item.diagnose_key(&[&self.location[..], &[index]].concat(), problem));
            }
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
