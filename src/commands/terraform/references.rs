//! Resource references. One to a resource of the module becomes an expression.

use serde_json::{Value as Json, json};

use super::convert::ResourceConverter;
use super::mappings::{Gvk, RefMapping};
use super::metadata::{given_id, public_text};
use super::provider::{TfField, TfType};
use super::scope::{ModuleScope, TfResource};
use super::text::{escape, fill};
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::KindName;
use crate::sources::Object;
use crate::yaml::Node;

/// The field, unless it is null or an empty string.
fn non_empty<'n>(map: &'n Node, key: &str) -> Option<&'n Node<'n>> {
    map.get(key).filter(|value| !value.is_null() && value.as_str() != Some(""))
}

impl<'s> ModuleScope<'s> {
    /// The object of this name in the input or in live state. It is an error if neither has it.
    pub fn find(&self, kind: &KindName, shown_kind: &str, namespace: &str, name: &str) -> Result<Object<'s>, Problem> {
        let dangling = |place: &str| {
            let hint = self.sources.hint(kind, namespace, name);
            problem!(MissingObject, "dangling reference: {shown_kind} {namespace}/{name} is not in {place}{hint}")
        };
        match self.sources.get_applied(kind, namespace, name).known() {
            Ok(found) => found.ok_or_else(|| dangling("the input or live state")),
            Err(problem) if problem.code == Code::NoLiveState => {
                Err(dangling("the input").help("add it, or pass --cluster or --fixtures"))
            }
            Err(problem) => Err(problem),
        }
    }

    /// The object that a reference's `name` and `namespace` mean.
    pub fn target(&self, referrer: Object, node: &Node, reference: &RefMapping) -> Result<Object<'s>, Problem> {
        let part = |key| non_empty(node, key).map(public_text).transpose();
        let name = part("name")?.ok_or(problem!(NotForTerraform, "a reference needs `name` or `external`"))?;
        if part("kind")?.is_some_and(|kind| kind != reference.gvk.kind) {
            return Err(problem!(NotForTerraform, "this field can refer only to a {}", reference.gvk.kind));
        }
        let namespace = part("namespace")?.unwrap_or_else(|| referrer.namespace().to_owned());
        // An object is the same in every version.
        let Gvk { group, kind } = &reference.gvk;
        let any_version = KindName { name: kind.to_lowercase(), group: Some(group.clone()), version: None };
        self.find(&any_version, kind, &namespace, &name)
    }
}

impl ResourceConverter<'_> {
    /// Resolves one reference or a list of them, as `field` needs it.
    pub fn references(&mut self, node: &Node, reference: &RefMapping, field: &TfField) -> Result<Json, Problem> {
        let wants_list = matches!(field.shape, TfType::List(_));
        if !node.is_list() {
            let value = self.reference(node, reference, field)?;
            return Ok(if wants_list { json!([value]) } else { value.into() });
        } else if !wants_list {
            return Err(problem!(NotForTerraform, "Terraform needs one reference here, and this is a list"));
        }
        let mut values = Vec::new();
        for (at, item) in node.items().iter().enumerate() {
            values.extend(self.below(&at.to_string(), |this| this.reference(item, reference, field)));
        }
        Ok(values.into())
    }

    fn reference(&mut self, node: &Node, reference: &RefMapping, field: &TfField) -> Result<String, Problem> {
        if !reference.types.is_empty() && node.is_map() {
            let mut forms = reference.types.iter().filter_map(|form| Some((form.key.as_deref()?, form)));
            let keys = forms.clone().map(|(key, _)| key).collect::<Vec<_>>().join(", ");
            let given = |key| node.get(key).filter(|value| !value.is_null());
            let Some((key, form, value)) = forms.find_map(|(key, form)| Some((key, form, given(key)?))) else {
                return Err(problem!(DroppedFromModule, "dropped: it has none of {keys}"));
            };
            if node.children().filter(|value| !value.is_null()).count() > 1 {
                self.report(problem!(DroppedFromModule, "all but `{key}` is dropped: only one of {keys} counts"));
            }
            return self.reference(value, form, field);
        }
        let template = reference.value_template.as_deref();
        if reference.json_schema_type.is_some() {
            let unknown = |name: &str| {
                Err(problem!(NotForTerraform, "the mapping's template needs `{name}`, and a literal has none"))
            };
            return fill(template, &self.written(node, field)?, unknown);
        } else if !node.is_map() {
            return Err(problem!(NotForTerraform, "a reference is a map, and this is {}", node.type_name()));
        }
        if let Some(external) = non_empty(node, "external") {
            if node.str_at(&["name"]).is_some_and(|name| !name.is_empty()) {
                return Err(problem!(NotForTerraform, "a reference has `name` or `external`, not both"));
            }
            return self.written(external, field);
        }
        let scope = self.scope;
        let found = scope.target(self.resource.object, node, reference)?;
        match found.in_input().and_then(|(position, _)| scope.resources.get(&position)) {
            Some(target) => {
                let value = self.expression(target, reference.target_field.as_deref())?;
                fill(template, &value, |name| self.attribute(target, name))
            }
            None => scope.literal(found, reference, 0),
        }
    }

    /// A value that the author gave in place of a reference's target.
    fn written(&mut self, node: &Node, field: &TfField) -> Result<String, Problem> {
        let value =
            if field.is_sensitive { self.secret(node, &TfType::Text, "") } else { self.value(node, &TfType::Text, "") };
        Ok(value?.as_str().unwrap_or_default().to_owned())
    }

    /// An expression for a field of `target`, or for its ID. Where no attribute holds the ID, it is written out.
    fn expression(&mut self, target: &TfResource, field: Option<&str>) -> Result<String, Problem> {
        let has_own_name = target.item.root.dig(&["spec", "name"]).is_some()
            || target.block.0.get("name").is_some_and(|name| !name.is_configurable);
        if let Some(field) = field.filter(|field| !field.is_empty() && (*field != "name" || has_own_name)) {
            return self.attribute(target, field);
        }
        let mapping = target.mapping;
        let id = &mapping.resource_id;
        let field = id.target_field.as_ref().or(mapping.metadata_mapping.name.as_ref());
        let is_templated = id.value_template.is_some() || mapping.metadata_mapping.name_value_template.is_some();
        match field.filter(|field| target.block.0.contains_key(*field)) {
            Some(field) if !is_templated => self.attribute(target, field),
            Some(field) if mapping.has_generated_id() => Ok(format!("${{basename({}.{field})}}", target.address())),
            _ => {
                self.depends_on.insert(target.address());
                Ok(escape(&given_id(target.object)?))
            }
        }
    }

    fn attribute(&self, target: &TfResource, name: &str) -> Result<String, Problem> {
        let fallback = self.scope.settings.rules.attribute_fallbacks.get(name).map(String::as_str);
        let known = [name].into_iter().chain(fallback).find(|name| target.block.0.contains_key(*name));
        let name = known.ok_or_else(|| {
            problem!(NotForTerraform, "{} has no attribute `{name}`", target.mapping.name).help("use `external`")
        })?;
        Ok(format!("${{{}.{name}}}", target.address()))
    }
}
