//! References to objects outside the module. No expression can read those, so their values are written out.

use super::mappings::{Mapping, RefMapping};
use super::metadata::{given_id, public_text};
use super::scope::ModuleScope;
use super::text::{escape, fill, snake_case};
use crate::diagnostics::{Code, Problem, problem};
use crate::sources::Object;
use crate::yaml::Node;

/// How many references a template may follow, each from the target of the last.
const LONGEST_CHAIN: usize = 8;

impl ModuleScope<'_> {
    /// The value that `reference` takes from `target`. `depth` counts the references that were followed to get here.
    pub fn literal(&self, target: Object, reference: &RefMapping, depth: usize) -> Result<String, Problem> {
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
        let ready = conditions.iter().flat_map(Node::items).find(|entry| entry.str_at(&["type"]) == Some("Ready"));
        let status = ready.and_then(|ready| ready.get("status")?.scalar_text());
        if status.is_some_and(|status| status.eq_ignore_ascii_case("true")) {
            return Ok(());
        }
        Err(problem!(NotForTerraform, "{} is not ready", target.reference())
            .help("wait for its Ready condition, or add it to the input"))
    }

    /// The target's ID in the cloud, without a path such as `projects/…/topics/` before it.
    fn bare_id(&self, target: Object, mapping: Option<&Mapping>) -> Result<String, Problem> {
        if let Some(id) = self.stated(target, "resource_id")? {
            return Ok(id);
        }
        let Some(mapping) = mapping.filter(|mapping| mapping.has_generated_id()) else {
            return Ok(escape(&given_id(target)?));
        };
        let field = mapping.server_generated_id_field.as_deref().unwrap_or_default();
        let id = self.stated(target, field)?.ok_or_else(|| lacks(target, field))?;
        let is_path = mapping.resource_id.value_template.is_some();
        Ok(if is_path { id.rsplit('/').next().unwrap_or_default().to_owned() } else { id })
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
        // The field may itself be a reference, to a third object.
        let references = mapping.iter().flat_map(|mapping| &mapping.resource_references);
        let mut for_field = references.filter(|reference| reference.tf_field == field);
        let onward = for_field.find_map(|reference| Some((reference, reference.key.as_deref()?)));
        let project = RefMapping::to_project();
        if let Some((reference, key)) = onward.or((field == "project").then_some((&project, "projectRef")))
            && let Some(node) = target.get(&["spec", key])?
        {
            let value = match node.get("external") {
                Some(external) => escape(&public_text(external)?),
                None => self.literal(self.target(target, &node, reference)?, reference, depth + 1)?,
            };
            // Templates write `projects/` themselves.
            let prefix = if field == "project" { "projects/" } else { "" };
            return Ok(value.strip_prefix(prefix).unwrap_or(&value).to_owned());
        }
        let id_field = mapping.and_then(|mapping| mapping.resource_id.target_field.as_deref());
        match field {
            "project" => Ok(escape(&self.container(target, &["project"], true)?.1)),
            "region" | "zone" => self.stated(target, "location")?.ok_or_else(|| lacks(target, field)),
            _ if field == "name" || id_field == Some(field) => self.bare_id(target, mapping),
            _ => Err(lacks(target, field)),
        }
    }

    /// A field of the spec or the status. For an object of the input, the status is that of its live version.
    fn stated(&self, target: Object, field: &str) -> Result<Option<String>, Problem> {
        for section in [&["spec"][..], &["status"], &["status", "observedState"]] {
            for key in target.keys_at(section).filter(|key| snake_case(key) == snake_case(field)) {
                if let Some(value) = target.get(&[section, &[key]].concat())?.filter(|value| !value.is_null()) {
                    return Ok(Some(escape(&public_text(&value)?)));
                }
            }
        }
        let Some((_, item)) = target.in_input() else { return Ok(None) };
        if field == "resource_id" {
            return Ok(None);
        }
        match self.sources.live_version(item).known() {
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
