//! Resource references. One to a resource of the module becomes an expression.

use serde_json::{Value as Json, json};

use super::convert::Conversion;
use super::mappings::Reference;
use super::metadata::{given_id, public_text};
use super::provider::{Field, Shape};
use super::scope::{Resource, Scope};
use super::text::{escape, fill};
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::KindName;
use crate::sources::Object;
use crate::yaml::Node;

impl Reference {
    pub fn kind(&self) -> KindName {
        // An object is the same in every version.
        KindName { name: self.gvk.kind.to_lowercase(), group: Some(self.gvk.group.clone()), version: None }
    }
}

impl<'s> Scope<'s> {
    pub fn find(&self, kind: &KindName, shown_kind: &str, namespace: &str, name: &str) -> Result<Object<'s>, Problem> {
        let dangling = |place: &str| {
            let hint = self.sources.hint(kind, namespace, name);
            problem!(MissingObject, "dangling reference: {shown_kind} {namespace}/{name} is not in {place}{hint}")
        };
        match self.sources.get_applied(kind, namespace, name) {
            Ok(found) => found.ok_or_else(|| dangling("the input or live state")),
            Err(problem) if problem.code == Code::NoLiveState => {
                Err(dangling("the input").help("add it, or pass --cluster or --fixtures"))
            }
            Err(problem) => Err(problem),
        }
    }

    /// The object that a reference's `name` and `namespace` mean.
    pub fn target(&self, referrer: Object, node: &Node, reference: &Reference) -> Result<Object<'s>, Problem> {
        let part = |key| {
            node.get(key).filter(|part| !part.is_null() && part.as_str() != Some("")).map(public_text).transpose()
        };
        let name = part("name")?.ok_or(problem!(NotForTerraform, "a reference needs `name` or `external`"))?;
        if part("kind")?.is_some_and(|kind| kind != reference.gvk.kind) {
            return Err(problem!(NotForTerraform, "this field can refer only to a {}", reference.gvk.kind));
        }
        let namespace = part("namespace")?.unwrap_or_else(|| referrer.namespace().to_owned());
        self.find(&reference.kind(), &reference.gvk.kind, &namespace, &name)
    }
}

impl Conversion<'_> {
    /// Resolves one reference or a list of them, as `field` needs it.
    pub fn references(&mut self, node: &Node, reference: &Reference, field: &Field) -> Result<Option<Json>, Problem> {
        let wants_list = matches!(field.shape, Shape::List(_));
        if !node.is_list() {
            let value = self.reference(node, reference, field)?;
            return Ok(value.map(|value| if wants_list { json!([value]) } else { value.into() }));
        } else if !wants_list {
            return Err(problem!(NotForTerraform, "Terraform needs one reference here, and this is a list"));
        }
        let items = node.items().iter().enumerate();
        Ok(Some(
            items
                .filter_map(|(at, item)| self.below(&at.to_string(), |this| this.reference(item, reference, field)))
                .collect(),
        ))
    }

    fn reference(&mut self, node: &Node, reference: &Reference, field: &Field) -> Result<Option<String>, Problem> {
        if !reference.types.is_empty() && node.is_map() {
            let mut present = reference
                .types
                .iter()
                .filter_map(|form| Some((form, node.get(form.key.as_ref()?).filter(|value| !value.is_null())?)));
            let keys = || reference.types.iter().filter_map(|form| form.key.as_deref()).collect::<Vec<_>>().join(", ");
            let Some((form, value)) = present.next() else {
                self.warn(problem!(DroppedFromModule, "dropped: it has none of {}", keys()));
                return Ok(None);
            };
            if node.child_count() > 1 {
                self.warn(problem!(
                    DroppedFromModule,
                    "all but `{}` is dropped: only one of {} counts",
                    form.key.as_deref().unwrap_or_default(),
                    keys()
                ));
            }
            return self.reference(value, form, field);
        }
        let template = reference.value_template.as_deref();
        if reference.json_schema_type.is_some() {
            let unknown = |name: &str| {
                Err(problem!(NotForTerraform, "the mapping's template needs `{name}`, and a literal has none"))
            };
            return fill(template, &self.written(node, field)?, unknown).map(Some);
        } else if !node.is_map() {
            return Err(problem!(NotForTerraform, "a reference is a map, and this is {}", node.type_name()));
        }
        if let Some(external) =
            node.get("external").filter(|external| !external.is_null() && external.as_str() != Some(""))
        {
            if node.str_at(&["name"]).is_some_and(|name| !name.is_empty()) {
                return Err(problem!(NotForTerraform, "a reference has `name` or `external`, not both"));
            }
            return self.written(external, field).map(Some);
        }
        let scope = self.scope;
        let found = scope.target(self.resource.object, node, reference)?;
        match found.in_input().and_then(|(position, _)| scope.resources.get(&position)) {
            Some(target) => {
                let value = self.expression(target, reference.target_field.as_deref())?;
                fill(template, &value, |name| self.attribute(target, name)).map(Some)
            }
            None => scope.literal(found, reference, 0).map(Some),
        }
    }

    fn written(&mut self, node: &Node, field: &Field) -> Result<String, Problem> {
        let value =
            if field.is_sensitive { self.secret(node, &Shape::Text, "") } else { self.value(node, &Shape::Text, "") };
        Ok(value?.as_str().unwrap_or_default().to_owned())
    }

    fn expression(&mut self, target: &Resource, field: Option<&str>) -> Result<String, Problem> {
        let has_own_name = target.item.root.dig(&["spec", "name"]).is_some()
            || target.block.0.get("name").is_some_and(|name| !name.is_configurable);
        if let Some(field) = field.filter(|field| !field.is_empty() && (*field != "name" || has_own_name)) {
            return self.attribute(target, field);
        }
        let (mapping, id) = (target.mapping, &target.mapping.resource_id);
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

    fn attribute(&self, target: &Resource, name: &str) -> Result<String, Problem> {
        let fallback = self.scope.settings.rules.attribute_fallbacks.get(name).map(String::as_str);
        let known = [name].into_iter().chain(fallback).find(|name| target.block.0.contains_key(*name));
        let name = known.ok_or_else(|| {
            problem!(NotForTerraform, "{} has no attribute `{name}`", target.mapping.name).help("use `external`")
        })?;
        Ok(format!("${{{}.{name}}}", target.address()))
    }
}
