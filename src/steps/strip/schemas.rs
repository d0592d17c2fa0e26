//! `--defaults` for custom resources, whose defaults are in their definition's schema.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::diagnostics::{Code, Sink};
use crate::kinds::{Schema, defaults_in};
use crate::object::Item;
use crate::sources::Sources;
use crate::yaml::Location;

#[derive(Default)]
pub struct Schemas {
    by_type: HashMap<(String, String), Arc<Schema>>,
}

impl Schemas {
    pub fn find(sources: &Sources, diagnostics: &mut Sink) -> Self {
        let (mut schemas, mut seen) = (Self::default(), HashSet::new());
        let exported = sources.items.iter().filter(|item| item.is_rendered() && item.came_from_server());
        for item in exported.filter(|item| seen.insert((item.api_version(), item.kind()))) {
            match sources.schema(item) {
                Ok(schema) => schemas.by_type.extend(schema.map(|schema| (type_of(item), Arc::clone(schema)))),
                Err(problem) => diagnostics.push(item.diagnose(&[], problem.recoded(Code::UnknownDefaults))),
            }
        }
        schemas
    }

    pub(super) fn defaults_in(&self, item: &Item) -> Vec<Location> {
        self.by_type.get(&type_of(item)).map(|schema| defaults_in(&item.root, schema)).unwrap_or_default()
    }
}

fn type_of(item: &Item) -> (String, String) {
    (item.api_version().to_owned(), item.kind().to_owned())
}
