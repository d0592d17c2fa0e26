//! Converts one resource's spec along the provider's schema.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::mappings::Reference;
use super::module::Module;
use super::provider::{Block, Field, Shape};
use super::scope::{Resource, Scope};
use super::text::{append, escape, snake_case};
use crate::diagnostics::{Diagnostic, Problem, problem};
use crate::object::OPENING;
use crate::secrets::withheld::refuse_withheld;
use crate::yaml::{Node, to_json};

static TEXT: Field = Field::plain(Shape::Text);

/// Whether this is `{value: …}` or `{valueFrom: …}`.
pub fn is_wrapper(node: &Node) -> bool {
    !node.entries().is_empty() && node.entries().iter().all(|entry| matches!(&*entry.key, "value" | "valueFrom"))
}

pub struct Conversion<'c> {
    pub scope: &'c Scope<'c>,
    pub resource: &'c Resource<'c>,
    pub module: &'c mut Module,
    /// The keys and indexes from the spec down to the value at hand.
    pub trail: Vec<String>,
    /// Resources that are used, but not through an expression.
    pub depends_on: BTreeSet<String>,
}

impl<'c> Conversion<'c> {
    pub fn new(scope: &'c Scope<'c>, resource: &'c Resource<'c>, module: &'c mut Module) -> Self {
        Self { scope, resource, module, trail: Vec::new(), depends_on: BTreeSet::new() }
    }

    pub fn body(mut self) -> Json {
        let body = self.try_body();
        self.report(body).map_or(Json::Null, Json::Object)
    }

    fn try_body(&mut self) -> Result<Map<String, Json>, Problem> {
        let item = self.resource.item;
        refuse_withheld(&item.root, || item.reference().to_string())?;
        if item.is_encrypted() {
            return Err(problem!(NotForTerraform, "it is encrypted with SOPS").help("decrypt it first"));
        } else if self.scope.sources.reader.defers_secrets() && to_json(&item.root).contains(OPENING) {
            return Err(problem!(DeferredSecret, "Terraform can't resolve a deferred reference")
                .help("leave out --defer-secrets"));
        }
        let spec = self.complete_spec()?;
        let mut body = self.block(&spec, self.resource.block, "");
        self.add_name(&mut body)?;
        if !self.depends_on.is_empty() {
            body.insert("depends_on".into(), json!(self.depends_on));
        }
        Ok(body)
    }

    /// Runs `convert` one step further down the trail, and reports its failure there.
    pub fn below<T>(&mut self, step: &str, convert: impl FnOnce(&mut Self) -> Result<Option<T>, Problem>) -> Option<T> {
        self.trail.push(step.to_owned());
        let result = convert(self);
        let converted = self.report(result).flatten();
        self.trail.pop();
        converted
    }

    fn report<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.module.diagnostics.push(self.locate(problem))).ok()
    }

    pub fn warn(&mut self, message: Problem) {
        self.module.diagnostics.push(self.locate(message.into()));
    }

    /// Points at as much of the trail as the author wrote, and never into a secret, whose keys are secret too.
    fn locate(&self, problem: Problem) -> Diagnostic {
        let item = self.resource.item;
        let (mut node, mut location) = (&item.root, Vec::new());
        for step in ["spec"].into_iter().chain(self.trail.iter().map(String::as_str)) {
            let index = if node.is_list() { step.parse().ok() } else { node.position(step) };
            let next = index.filter(|_| !node.is_sensitive()).and_then(|index| Some((index, node.child(index)?)));
            let Some((index, child)) = next else { break };
            location.push(index);
            node = child;
        }
        item.diagnose(&location, problem)
    }

    /// `path` is the block's Terraform path with a dot at its end, as in `settings.`. At the top it is empty.
    fn block(&mut self, map: &Node, block: &Block, path: &str) -> Map<String, Json> {
        let mut entries: Vec<_> = map.entries().iter().filter(|entry| !entry.value.is_null()).collect();
        // A reference beats the plain form of its field.
        entries.sort_by_cached_key(|entry| self.reference_at(path, &entry.key).is_none());
        let mut body = Map::new();
        for entry in entries {
            let Some((name, value)) = self.below(&entry.key, |this| this.field(&entry.key, &entry.value, block, path))
            else {
                continue;
            };
            if body.contains_key(&name) {
                self.trail.push(entry.key.to_string());
                self.warn(problem!(DroppedFromModule, "dropped: another field sets `{path}{name}`"));
                self.trail.pop();
            } else {
                body.insert(name, value);
            }
        }
        body.sort_keys();
        body
    }

    fn reference_at(&self, path: &str, key: &str) -> Option<&'c Reference> {
        self.resource.mapping.resource_references.iter().find(|reference| {
            let name = reference.tf_field.strip_prefix(path).filter(|name| !name.contains('.'));
            name.is_some_and(|name| reference.key.as_ref().map_or_else(|| snake_case(key) == name, |own| own == key))
        })
    }

    fn field(&mut self, key: &str, node: &Node, block: &Block, path: &str) -> Result<Option<(String, Json)>, Problem> {
        let reference = self.reference_at(path, key);
        let wanted = reference.and_then(|reference| reference.tf_field.strip_prefix(path)).unwrap_or(key);
        let prefix = self.parent_prefix(wanted).filter(|_| path.is_empty());
        let owner = &self.resource.mapping.name;
        let (name, field) = match block.find(wanted) {
            _ if prefix.is_some() => ("parent", &TEXT),
            Some((name, field)) if field.is_configurable => (name.as_str(), field),
            Some((name, _)) => {
                self.warn(problem!(DroppedFromModule, "dropped: `{path}{name}` of {owner} is output only"));
                return Ok(None);
            }
            None => {
                let name = if node.is_sensitive() { String::new() } else { format!(" `{path}{}`", snake_case(wanted)) };
                self.warn(problem!(DroppedFromModule, "dropped: {owner} has no such field{name}"));
                return Ok(None);
            }
        };
        let mut value = match reference {
            Some(reference) => self.references(node, reference, field)?,
            None if field.is_sensitive => Some(self.secret(node, &field.shape, &format!("{path}{name}."))?),
            None => Some(self.value(node, &field.shape, &format!("{path}{name}."))?),
        };
        if let (Some(prefix), Some(Json::String(id))) = (prefix, &mut value)
            && !id.starts_with(prefix)
        {
            let mut parent = escape(prefix);
            append(&mut parent, id);
            *id = parent;
        }
        Ok(value.map(|value| (name.to_owned(), value)))
    }

    /// Some if this field of the mapping has become a part of `parent`.
    pub fn parent_prefix(&self, name: &str) -> Option<&'c str> {
        let block = self.resource.block;
        let prefix = self.scope.settings.rules.parent_prefixes.get(name)?;
        (!block.accepts(name) && block.accepts("parent")).then_some(prefix)
    }

    pub fn value(&mut self, node: &Node, shape: &Shape, path: &str) -> Result<Json, Problem> {
        let mismatch =
            |wanted: &str| problem!(NotForTerraform, "Terraform needs {wanted} here, and this is {}", node.type_name());
        // Blocks can't be expressions, so their secrets become variables one by one.
        let is_block = match shape {
            Shape::List(item) | Shape::Map(item) => matches!(**item, Shape::Block(_)),
            other => matches!(other, Shape::Block(_)),
        };
        match shape {
            _ if node.is_null() => Ok(Json::Null),
            _ if node.is_sensitive() && !is_block && !self.scope.settings.inlines_secrets => {
                Ok(self.variable(shape, None))
            }
            Shape::Text if is_wrapper(node) => self.secret(node, shape, path),
            Shape::Text => node.written_text().map(|text| escape(&text).into()).ok_or_else(|| mismatch("a string")),
            Shape::Bool => node
                .scalar_text()
                .and_then(|text| text.to_ascii_lowercase().parse().ok())
                .map(Json::Bool)
                .ok_or_else(|| mismatch("true or false")),
            Shape::Number => node
                .scalar_text()
                .and_then(|text| text.parse().ok())
                .map(Json::Number)
                .ok_or_else(|| mismatch("a number")),
            Shape::Any if node.is_list() => Ok(self.list(node, shape, path)),
            Shape::Any if node.is_map() => Ok(self.map(node, shape, path)),
            Shape::Any => Ok(node
                .as_str()
                .map_or_else(|| serde_json::to_value(node).unwrap_or_default(), |text| escape(text).into())),
            Shape::List(item) if node.is_list() => Ok(self.list(node, item, path)),
            Shape::List(item) if node.is_map() && matches!(**item, Shape::Block(_) | Shape::Object(_)) => {
                Ok(json!([self.value(node, item, path)?]))
            }
            Shape::List(_) => Err(mismatch("a list")),
            _ if !node.is_map() => Err(mismatch("a map")),
            Shape::Map(item) => Ok(self.map(node, item, path)),
            Shape::Block(block) => Ok(self.block(node, block, path).into()),
            Shape::Object(block) => {
                let mut object: Map<_, _> = block.0.keys().map(|name| (name.clone(), Json::Null)).collect();
                object.extend(self.block(node, block, path));
                Ok(object.into())
            }
        }
    }

    fn list(&mut self, list: &Node, shape: &Shape, path: &str) -> Json {
        let items = list.items().iter().enumerate().filter(|(_, item)| !item.is_null());
        items
            .filter_map(|(index, item)| self.below(&index.to_string(), |this| this.value(item, shape, path).map(Some)))
            .collect()
    }

    fn map(&mut self, map: &Node, shape: &Shape, path: &str) -> Json {
        let entries = map.entries().iter().filter(|entry| !entry.value.is_null());
        let converted = entries.filter_map(|entry| {
            Some((escape(&entry.key), self.below(&entry.key, |this| this.value(&entry.value, shape, path).map(Some))?))
        });
        Json::Object(converted.collect())
    }
}
