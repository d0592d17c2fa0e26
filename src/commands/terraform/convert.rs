//! Converts one resource's spec along the provider's schema.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::mappings::RefMapping;
use super::module::Module;
use super::provider::{Block, TfField, TfType};
use super::scope::{ModuleScope, TfResource};
use super::text::{append, escape, snake_case};
use crate::diagnostics::{Problem, problem};
use crate::object::OPENING;
use crate::secrets::withheld::refuse_withheld;
use crate::yaml::{Node, to_json};

static PARENT_FIELD: TfField = TfField::plain(TfType::Text);

/// Whether this is `{value: …}` or `{valueFrom: …}`.
pub fn is_wrapper(node: &Node) -> bool {
    !node.entries().is_empty() && node.entries().iter().all(|entry| matches!(&*entry.key, "value" | "valueFrom"))
}

pub struct ResourceConverter<'c> {
    pub scope: &'c ModuleScope<'c>,
    pub resource: &'c TfResource<'c>,
    pub module: &'c mut Module,
    /// The keys and indexes from the spec down to the value at hand.
    pub trail: Vec<String>,
    /// The addresses of resources that this one needs, where no expression would tell Terraform so.
    pub depends_on: BTreeSet<String>,
}

impl<'c> ResourceConverter<'c> {
    pub fn new(scope: &'c ModuleScope<'c>, resource: &'c TfResource<'c>, module: &'c mut Module) -> Self {
        Self { scope, resource, module, trail: Vec::new(), depends_on: BTreeSet::new() }
    }

    /// The resource's arguments, or null once the cause has been reported.
    pub fn body(mut self) -> Json {
        self.try_body().map_err(|problem| self.report(problem)).map_or(Json::Null, Json::Object)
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
    pub fn below<T>(&mut self, step: &str, convert: impl FnOnce(&mut Self) -> Result<T, Problem>) -> Option<T> {
        self.trail.push(step.to_owned());
        let converted = convert(self).map_err(|problem| self.report(problem));
        self.trail.pop();
        converted.ok()
    }

    /// Reports a problem with one field of the value at hand.
    pub fn report_at(&mut self, key: &str, problem: Problem) {
        self.below::<()>(key, |_| Err(problem));
    }

    /// Points at as much of the trail as the author wrote, and never into a secret, whose keys are secret too.
    pub fn report(&mut self, problem: Problem) {
        let mut node = &self.resource.item.root;
        let mut location = Vec::new();
        for step in ["spec"].into_iter().chain(self.trail.iter().map(String::as_str)) {
            let index = if node.is_list() { step.parse().ok() } else { node.position(step) };
            let Some((index, child)) = index.and_then(|index| Some((index, node.child(index)?))) else { break };
            if node.is_sensitive() {
                break;
            }
            location.push(index);
            node = child;
        }
        self.module.diagnostics.push(self.resource.item.diagnose(&location, problem));
    }

    /// `path` is the block's Terraform path with a dot at its end, as in `settings.`. At the top it is empty.
    fn block(&mut self, map: &Node, block: &Block, path: &str) -> Map<String, Json> {
        let mut entries: Vec<_> = map.entries().iter().filter(|entry| !entry.value.is_null()).collect();
        // References go first, so that `networkRef` wins where `network` is set too.
        entries.sort_by_cached_key(|entry| self.reference_at(path, &entry.key).is_none());
        let mut body = Map::new();
        for entry in entries {
            let converted = self.below(&entry.key, |this| this.field(&entry.key, &entry.value, block, path));
            let Some((name, value)) = converted else { continue };
            if body.get(&name).is_some_and(|earlier| *earlier != value) {
                self.report_at(&entry.key, problem!(DroppedFromModule, "dropped: another field sets `{path}{name}`"));
            } else {
                body.insert(name, value);
            }
        }
        body.sort_keys();
        body
    }

    /// The mapping's entry for the key `key` of the block at `path`, if that key holds a reference.
    fn reference_at(&self, path: &str, key: &str) -> Option<&'c RefMapping> {
        self.resource.mapping.resource_references.iter().find(|reference| {
            let name = reference.tf_field.strip_prefix(path).filter(|name| !name.contains('.'));
            name.is_some_and(|name| reference.key.as_ref().map_or_else(|| snake_case(key) == name, |own| own == key))
        })
    }

    fn field(&mut self, key: &str, node: &Node, block: &Block, path: &str) -> Result<(String, Json), Problem> {
        let reference = self.reference_at(path, key);
        let wanted = reference.and_then(|reference| reference.tf_field.strip_prefix(path)).unwrap_or(key);
        let prefix = if path.is_empty() { self.parent_prefix(wanted) } else { None };
        let owner = &self.resource.mapping.name;
        let (name, field) = match block.find(wanted) {
            _ if prefix.is_some() => ("parent", &PARENT_FIELD),
            Some((name, field)) if field.is_configurable => (name.as_str(), field),
            Some((name, _)) => {
                return Err(problem!(NotForModule, "dropped: `{path}{name}` of {owner} is output only"));
            }
            None => {
                let name = if node.is_sensitive() { String::new() } else { format!(" `{path}{}`", snake_case(wanted)) };
                return Err(problem!(DroppedFromModule, "dropped: {owner} has no such field{name}"));
            }
        };
        let mut value = match reference {
            Some(reference) => self.references(node, reference, field)?,
            None if field.is_sensitive => self.secret(node, &field.shape, &format!("{path}{name}."))?,
            None => self.value(node, &field.shape, &format!("{path}{name}."))?,
        };
        if let Some(prefix) = prefix
            && let Json::String(id) = &mut value
            && !id.starts_with(prefix)
        {
            let mut parent = escape(prefix);
            append(&mut parent, id);
            *id = parent;
        }
        Ok((name.to_owned(), value))
    }

    /// If the provider has `parent` in place of the field `name`: the prefix, such as `projects/`, for its value.
    pub fn parent_prefix(&self, name: &str) -> Option<&'c str> {
        let block = self.resource.block;
        let prefix = self.scope.settings.rules.parent_prefixes.get(name)?;
        (!block.accepts(name) && block.accepts("parent")).then_some(prefix)
    }

    pub fn value(&mut self, node: &Node, shape: &TfType, path: &str) -> Result<Json, Problem> {
        let mismatch =
            |wanted: &str| problem!(NotForTerraform, "Terraform needs {wanted} here, and this is {}", node.type_name());
        // Blocks can't be expressions, so their secrets become variables one by one.
        let element = if let TfType::List(item) | TfType::Map(item) = shape { item } else { shape };
        let is_block = matches!(element, TfType::Block(_));
        let needs_variable = node.is_sensitive() && !is_block && !self.scope.settings.inlines_secrets;
        let text = node.scalar_text().unwrap_or_default();
        match shape {
            _ if node.is_null() => Ok(Json::Null),
            _ if needs_variable => Ok(self.variable(shape, None)),
            TfType::Text if is_wrapper(node) => self.secret(node, shape, path),
            TfType::Text => node.written_text().map(|text| escape(&text).into()).ok_or_else(|| mismatch("a string")),
            TfType::Bool => text.to_ascii_lowercase().parse().map(Json::Bool).map_err(|_| mismatch("true or false")),
            TfType::Number => text.parse().map(Json::Number).map_err(|_| mismatch("a number")),
            TfType::Any if node.is_list() => Ok(self.list(node, shape, path)),
            TfType::Any if node.is_map() => Ok(self.map(node, shape, path)),
            TfType::Any if node.as_str().is_some() => Ok(escape(&text).into()),
            TfType::Any => Ok(serde_json::to_value(node).unwrap_or_default()),
            TfType::List(item) if node.is_list() => Ok(self.list(node, item, path)),
            TfType::List(item) if node.is_map() && matches!(**item, TfType::Block(_) | TfType::Object(_)) => {
                Ok(json!([self.value(node, item, path)?]))
            }
            TfType::List(_) => Err(mismatch("a list")),
            _ if !node.is_map() => Err(mismatch("a map")),
            TfType::Map(item) => Ok(self.map(node, item, path)),
            TfType::Block(block) => Ok(self.block(node, block, path).into()),
            TfType::Object(block) => {
                let mut object: Map<_, _> = block.0.keys().map(|name| (name.clone(), Json::Null)).collect();
                object.extend(self.block(node, block, path));
                Ok(object.into())
            }
        }
    }

    /// None for null, and for a value whose fault has been reported.
    fn child(&mut self, step: &str, node: &Node, shape: &TfType, path: &str) -> Option<Json> {
        if node.is_null() { None } else { self.below(step, |this| this.value(node, shape, path)) }
    }

    fn list(&mut self, list: &Node, shape: &TfType, path: &str) -> Json {
        let items = list.items().iter().enumerate();
        items.filter_map(|(index, item)| self.child(&index.to_string(), item, shape, path)).collect()
    }

    fn map(&mut self, map: &Node, shape: &TfType, path: &str) -> Json {
        let entries = map.entries().iter().map(|entry| (&entry.key, &entry.value));
        entries.filter_map(|(key, value)| Some((escape(key), self.child(key, value, shape, path)?))).collect()
    }
}
