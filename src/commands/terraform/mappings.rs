//! Config Connector's ServiceMappings: which Terraform type a kind is, and how its fields correspond.

use std::collections::HashMap;

use serde::Deserialize;

use super::rules::Rules;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::Item;
use crate::sources::Object;
use crate::yaml::from_node;

/// The entries of each group and kind.
pub struct Mappings(HashMap<(String, String), Vec<Mapping>>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mapping {
    /// The Terraform type.
    pub name: String,
    kind: String,
    pub locationality: Option<Locationality>,
    #[serde(default)]
    pub metadata_mapping: MetadataMapping,
    #[serde(default, rename = "resourceID")]
    pub resource_id: ResourceId,
    #[serde(rename = "serverGeneratedIDField")]
    pub server_generated_id_field: Option<String>,
    #[serde(default)]
    pub containers: Vec<ContainerMapping>,
    #[serde(default)]
    pub hierarchical_references: Vec<HierarchicalReference>,
    #[serde(default)]
    pub resource_references: Vec<RefMapping>,
    #[serde(default)]
    pub directives: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Locationality {
    Global,
    Regional,
    Zonal,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MetadataMapping {
    pub name: Option<String>,
    pub name_value_template: Option<String>,
    pub labels: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceId {
    pub target_field: Option<String>,
    pub value_template: Option<String>,
}

/// A project, folder or organization that holds the resource, and the field that names it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerMapping {
    #[serde(rename = "type")]
    pub level: String,
    pub tf_field: String,
    pub value_template: Option<String>,
}

#[derive(Deserialize)]
pub struct HierarchicalReference {
    #[serde(rename = "type")]
    pub level: String,
    pub key: String,
}

/// A reference field, or one of the `types` that it may have.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RefMapping {
    pub tf_field: String,
    pub key: Option<String>,
    pub gvk: Gvk,
    pub target_field: Option<String>,
    pub value_template: Option<String>,
    pub json_schema_type: Option<String>,
    pub types: Vec<RefMapping>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gvk {
    pub group: String,
    pub kind: String,
}

impl RefMapping {
    /// What `projectRef` means on a kind that has no mapping to say so.
    pub fn to_project() -> Self {
        let gvk = Gvk { group: "resourcemanager.cnrm.cloud.google.com".into(), kind: "Project".into() };
        Self { gvk, ..Self::default() }
    }
}

impl Mapping {
    pub fn has_generated_id(&self) -> bool {
        self.server_generated_id_field.is_some() && self.server_generated_id_field == self.resource_id.target_field
    }
}

impl Mappings {
    pub fn read(items: &[Item], diagnostics: &mut Sink) -> Self {
        let mut kinds: HashMap<_, Vec<Mapping>> = HashMap::new();
        for item in items.iter().filter(|item| item.kind() == "ServiceMapping") {
            for entry in item.root.items_at(&["spec", "resources"]) {
                let mapping = from_node::<Mapping>(entry).map_err(|error| {
                    let problem = problem!(NotForTerraform, "an entry can't be read: {error}");
                    item.diagnose_at(&["spec", "resources"], problem)
                });
                let Some(mapping) = diagnostics.ok(mapping) else { continue };
                kinds.entry((item.name().to_owned(), mapping.kind.clone())).or_default().push(mapping);
            }
        }
        Self(kinds)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// None if the object's kind has no entry.
    pub fn choose(&self, object: Object, rules: &Rules) -> Result<Option<&Mapping>, Problem> {
        let (group, kind) = object.group_and_kind();
        let Some(entries) = self.0.get(&(group.to_owned(), kind.to_owned())) else { return Ok(None) };
        if let [only] = &entries[..] {
            return Ok(Some(only));
        }
        let location = object.text(&["spec", "location"])?;
        let locationality = location.and_then(|location| match location.matches('-').count() {
            0 if location == "global" => Some(Locationality::Global),
            1 => Some(Locationality::Regional),
            2 => Some(Locationality::Zonal),
            _ => None,
        });
        let fitting =
            entries.iter().filter(|entry| entry.locationality.is_none() || entry.locationality == locationality);
        let needed_key = |entry: &Mapping| rules.type_needs.get(&entry.name);
        let is_asked_for = |entry: &&Mapping| needed_key(entry).is_some_and(|key| object.has(&["spec", key]));
        let chosen =
            fitting.clone().find(is_asked_for).or_else(|| fitting.clone().find(|entry| needed_key(entry).is_none()));
        chosen.map(Some).ok_or_else(|| {
            let types: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
            problem!(NotForTerraform, "spec.location fits none of {}", types.join(", "))
                .help("it is `global`, a region or a zone, as far as the kind has a type for that")
        })
    }
}
