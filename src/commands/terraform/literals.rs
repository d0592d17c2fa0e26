//! The values of references to objects that are no resource of the module.

use super::mappings::{Mapping, Reference};
use super::metadata::{given_id, public_text};
use super::scope::Scope;
use super::text::{escape, fill, snake_case};
use crate::diagnostics::{Code, Problem, problem};
use crate::sources::Object;
use crate::yaml::Node;

/// How many references a template may follow, each from the target of the last.
const LONGEST_CHAIN: usize = 8;

impl Scope<'_> {
    pub fn literal(&self, target: Object, reference: &Reference, depth: usize) -> Result<String, Problem> {
        if depth > LONGEST_CHAIN {
            return Err(problem!(ReferenceCycle, "the references of {} go in a circle", target.reference()));
        } else if target.in_input().is_none() {
            self.require_ready(target)?;
        }
        let mapping = self.settings.mappings.choose(target, &self.settings.rules)?;
        let value = match reference.target_field.as_deref().filter(|field| !field.is_empty()) {
            None => self.bare_id(target, mapping)?,
            Some("name") => self.stated(target, "name")?.map_or_else(|| self.bare_id(target, mapping), Ok)?,
            Some(field) => self.target_field(target, mapping, field, depth)?,
        };
        fill(reference.value_template.as_deref(), &value, |field| self.target_field(target, mapping, field, depth))
    }

    fn require_ready(&self, target: Object) -> Result<(), Problem> {
        let conditions = target.get(&["status", "conditions"])?;
        let status = conditions
            .iter()
            .flat_map(Node::items)
            .find(|condition| condition.str_at(&["type"]) == Some("Ready"))
            .and_then(|ready| ready.get("status")?.scalar_text());
        if status.is_some_and(|status| status.eq_ignore_ascii_case("true")) {
            return Ok(());
        }
        Err(problem!(NotForTerraform, "{} is not ready", target.reference())
            .help("wait for its Ready condition, or add it to the input"))
    }

    fn bare_id(&self, target: Object, mapping: Option<&Mapping>) -> Result<String, Problem> {
        if let Some(id) = self.stated(target, "resource_id")? {
            return Ok(id);
        }
        let Some(mapping) = mapping.filter(|mapping| mapping.has_generated_id()) else {
            return Ok(escape(&given_id(target)?));
        };
        let field = mapping.server_generated_id_field.as_deref().unwrap_or_default();
        let id = self.stated(target, field)?.ok_or_else(|| lacks(target, field))?;
        Ok(if mapping.resource_id.value_template.is_some() {
            id.rsplit('/').next().unwrap_or_default().to_owned()
        } else {
            id
        })
    }

    /// The value of a Terraform field, wherever Config Connector keeps it.
    fn target_field(
        &self,
        target: Object,
        mapping: Option<&Mapping>,
        field: &str,
        depth: usize,
    ) -> Result<String, Problem> {
        if let Some(value) = self.stated(target, field)? {
            return Ok(value);
        }
        let references = mapping.iter().flat_map(|mapping| &mapping.resource_references);
        let mut own = references
            .filter(|reference| reference.tf_field == field)
            .filter_map(|reference| Some((reference, reference.key.as_deref()?)));
        let project = Reference::to_project();
        let own = own.next().or((field == "project").then_some((&project, "projectRef")));
        if let Some((reference, key)) = own
            && let Some(node) = target.get(&["spec", key])?
        {
            let value = match node.get("external") {
                Some(external) => escape(&public_text(external)?),
                None => self.literal(self.target(target, &node, reference)?, reference, depth + 1)?,
            };
            // Templates write `projects/` themselves.
            return Ok(value.strip_prefix("projects/").filter(|_| field == "project").unwrap_or(&value).to_owned());
        }
        match field {
            "project" => Ok(escape(&self.container(target, &["project"], true)?.1)),
            "region" | "zone" => self.stated(target, "location")?.ok_or_else(|| lacks(target, field)),
            _ if field == "name"
                || mapping.is_some_and(|mapping| mapping.resource_id.target_field.as_deref() == Some(field)) =>
            {
                self.bare_id(target, mapping)
            }
            _ => Err(lacks(target, field)),
        }
    }

    /// A field of the spec or the status. For an object of the input, the status is its live twin's.
    fn stated(&self, target: Object, field: &str) -> Result<Option<String>, Problem> {
        for section in [&["spec"][..], &["status"], &["status", "observedState"]] {
            for key in target.keys_at(section).filter(|key| snake_case(key) == snake_case(field)) {
                if let Some(value) = target.get(&[section, &[key]].concat())?.filter(|value| !value.is_null()) {
                    return Ok(Some(escape(&public_text(&value)?)));
                }
            }
        }
        let Some((_, item)) = target.in_input().filter(|_| field != "resource_id") else { return Ok(None) };
        match self.sources.live_version(item) {
            Err(problem) if problem.code == Code::NoLiveState => Ok(None),
            twin => twin?.map_or(Ok(None), |twin| self.require_ready(twin).and_then(|()| self.stated(twin, field))),
        }
    }
}

fn lacks(target: Object, field: &str) -> Problem {
    let owner = target.reference();
    match target.in_input() {
        Some(_) => problem!(NotForTerraform, "{owner} is left out of the module, so its `{field}` isn't known")
            .help("use `external`, or pass --cluster or --fixtures"),
        None => problem!(NotForTerraform, "{owner} has no `{field}` in its spec or status"),
    }
}
