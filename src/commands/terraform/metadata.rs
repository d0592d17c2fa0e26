//! What a resource's metadata adds to its spec: the name, labels, container and directives.

use serde_json::{Map, Value as Json};

use super::convert::ResourceConverter;
use super::mappings::{ContainerMapping, Locationality, Mapping};
use super::rules::write;
use super::scope::{ModuleScope, TfResource};
use super::text::{escape, fill};
use crate::diagnostics::{Code, Problem, problem};
use crate::kinds::KindName;
use crate::sources::Object;
use crate::yaml::{Node, Value};

const ANNOTATION_PREFIX: &str = "cnrm.cloud.google.com/";

fn annotation(object: Object, name: &str) -> Result<Option<Value>, Problem> {
    object.get(&["metadata", "annotations", &format!("{ANNOTATION_PREFIX}{name}")])
}

/// The text of a name or an ID. It must not be secret, because addresses and messages show it.
pub fn public_text(node: &Node) -> Result<String, Problem> {
    if node.holds_sensitive() {
        return Err(problem!(MisplacedSecret, "a name or an ID can't come from a secret"));
    }
    let text = node.written_text().filter(|text| !text.is_empty() && !node.is_null());
    Ok(text.ok_or(problem!(NotForTerraform, "a name or an ID must be a string that isn't empty"))?.into_owned())
}

/// `spec.resourceID`, or else the object's name.
pub fn given_id(object: Object) -> Result<String, Problem> {
    let id = object.get(&["spec", "resourceID"])?.filter(|id| !id.is_null());
    public_text(&id.or(object.get(&["metadata", "name"])?).ok_or(problem!(NotForTerraform, "the object has no name"))?)
}

impl ModuleScope<'_> {
    /// Which of `levels`, such as project or folder, holds the object, and that container's ID.
    /// The object's annotations come first, then those of its Namespace, and last the Namespace's name as a project.
    pub fn container(&self, object: Object, levels: &[&str], reads_own: bool) -> Result<(usize, String), Problem> {
        let annotated = |holder: Object| -> Result<Option<(usize, String)>, Problem> {
            let mut found = Vec::new();
            for (at, level) in levels.iter().enumerate() {
                found.extend(annotation(holder, &format!("{level}-id"))?.map(|id| (at, id)));
            }
            let holder = holder.reference();
            match &found[..] {
                [] => Ok(None),
                [(at, id)] => Ok(Some((*at, public_text(id)?))),
                _ => Err(problem!(NotForTerraform, "the annotations of {holder} name more than one container")),
            }
        };
        if reads_own && let Some(found) = annotated(object)? {
            return Ok(found);
        }
        let namespace = object.namespace();
        let inherited = match self.sources.get_applied(&KindName::exact("v1", "Namespace"), "", namespace).known() {
            Err(problem) if problem.code == Code::NoLiveState => None,
            found => found?.map_or(Ok(None), annotated)?,
        };
        let by_name = || Some((levels.iter().position(|level| *level == "project")?, namespace.to_owned()));
        inherited.or_else(by_name).ok_or_else(|| {
            let keys: Vec<String> = levels.iter().map(|level| format!("{ANNOTATION_PREFIX}{level}-id")).collect();
            problem!(NotForTerraform, "nothing says which {} this belongs to", levels.join(" or "))
                .help(format!("annotate it or its Namespace with {}", keys.join(" or ")))
        })
    }
}

impl ResourceConverter<'_> {
    /// A copy of the spec with all that the mapping and the rules add, but for the name.
    pub fn complete_spec(&mut self) -> Result<Value, Problem> {
        let TfResource { item, object, mapping, block, .. } = *self.resource;
        item.root.dig(&["metadata", "name"]).map(public_text).transpose()?;
        let mut spec =
            item.root.get("spec").filter(|spec| !spec.is_null()).map_or_else(Value::empty_map, Node::to_value);
        if !spec.is_map() {
            return Err(problem!(NotForTerraform, "the spec is {}, not a map", spec.type_name()));
        }
        if mapping.resource_id.target_field.is_some() {
            spec.remove("resourceID");
        }
        self.scope.settings.rules.apply(item.kind(), &mut spec, block)?;
        if let Some((locationality, location)) = mapping.locationality.zip(spec.get("location").cloned()) {
            spec.remove("location");
            match locationality {
                Locationality::Global => {}
                Locationality::Regional => spec.set("region", location),
                Locationality::Zonal => spec.set("zone", location),
            }
        }
        if let Some(path) = &mapping.metadata_mapping.labels {
            let own = item.root.entries_at(&["metadata", "labels"]).iter();
            let own = own.filter(|label| label.key.matches('/').count() != 1 && label.key != "managed-by-cnrm");
            let mut labels = Value::map(own.map(|label| (&*label.key, label.value.to_value())));
            labels.set("managed-by-cnrm", "true".into());
            let are_secret = item.root.dig(&["metadata", "labels"]).is_some_and(Node::is_sensitive);
            write(&mut spec, path, &labels.sensitive_if(are_secret))?;
        }
        for directive in &mapping.directives {
            let name = directive.replace('_', "-");
            let Some(value) = annotation(object, &name)? else { continue };
            if value.is_null() || value.as_str() == Some("") {
                return Err(problem!(NotForTerraform, "the annotation {ANNOTATION_PREFIX}{name} must not be empty"));
            }
            write(&mut spec, directive, &value)?;
        }
        self.add_container(&mut spec)?;
        Ok(spec)
    }

    fn add_container(&self, spec: &mut Value) -> Result<(), Problem> {
        let TfResource { object, mapping, block, .. } = *self.resource;
        let Mapping { hierarchical_references: parents, containers, .. } = mapping;
        let is_named = |key: &&str| spec.get(key).is_some_and(|parent| !parent.is_null());
        let named: Vec<&str> = parents.iter().map(|parent| &*parent.key).filter(is_named).collect();
        if named.len() > 1 {
            return Err(problem!(NotForTerraform, "only one of {} may be set", named.join(" and ")));
        } else if !parents.is_empty() && named.is_empty() {
            let levels: Vec<&str> = parents.iter().map(|parent| &*parent.level).collect();
            let (at, id) = self.scope.container(object, &levels, !containers.is_empty())?;
            spec.set(&parents[at].key, Value::map([("external", id.into())]));
        } else if parents.is_empty() && !containers.is_empty() {
            let levels: Vec<&str> = containers.iter().map(|container| &*container.level).collect();
            let (at, id) = self.scope.container(object, &levels, true)?;
            let ContainerMapping { tf_field: field, value_template: template, .. } = &containers[at];
            let is_written = annotation(object, &format!("{}-id", levels[at]))?.is_some();
            // Only what the author wrote is worth the error that it is dropped.
            if is_written || block.accepts(field) || self.parent_prefix(field).is_some() {
                write(spec, field, &template.as_deref().unwrap_or("{{value}}").replace("{{value}}", &id).into())?;
            }
        }
        Ok(())
    }

    /// Comes last, because a name's template reads the other fields.
    pub fn add_name(&mut self, body: &mut Map<String, Json>) -> Result<(), Problem> {
        let TfResource { item, object, mapping, block, .. } = *self.resource;
        let has_id = item.root.dig(&["spec", "resourceID"]).is_some_and(|id| !id.is_null());
        let (field, template) = match &mapping.resource_id.target_field {
            Some(_) if has_id && mapping.has_generated_id() => {
                let problem = problem!(NotForModule, "dropped: the server chooses this ID");
                self.report_at("resourceID", problem.help("import the existing resource"));
                return Ok(());
            }
            Some(field) if has_id => (field, &mapping.resource_id.value_template),
            _ => match &mapping.metadata_mapping.name {
                Some(field) => (field, &mapping.metadata_mapping.name_value_template),
                None => return Ok(()),
            },
        };
        let name = fill(template.as_deref(), &escape(&given_id(object)?), |other| {
            let value = body.get(other).and_then(Json::as_str).map(str::to_owned);
            value.ok_or_else(|| problem!(NotForTerraform, "the name is made from `{other}`, which isn't set"))
        })?;
        if block.accepts(field) {
            body.insert(field.clone(), name.into());
            body.sort_keys();
        } else {
            self.report(problem!(DroppedFromModule, "the name is dropped: `{field}` of {} can't be set", mapping.name));
        }
        Ok(())
    }
}
