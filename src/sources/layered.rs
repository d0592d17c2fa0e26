//! A cluster, or its recording, with fixtures for the objects that it lacks.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::backend::{Backend, Origin, Read, Request, Unanswered};
use super::cluster::Cluster;
use super::fixtures::Fixtures;
use crate::diagnostics::{Sink, problem};
use crate::kinds::{Capabilities, Kind, KindName};
use crate::object::{Item, Key};
use crate::secrets::withheld::is_withheld;
use crate::secrets::{Secrecy, SecretValues};
use crate::yaml::Node;

pub struct Layered<'a> {
    pub cluster: Cluster,
    pub fixtures: Fixtures<'a>,
}

impl Backend for Layered<'_> {
    fn origin(&self) -> Origin {
        Origin::Cluster
    }

    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered> {
        self.cluster.kind(name)?.map_or_else(|| self.fixtures.kind(name), |kind| Ok(Some(kind)))
    }

    fn objects(&self, read: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let mut found = [self.recorded_objects(read)?, self.fixtures.objects(read)?].concat();
        let is_across_namespaces = read.is_across_namespaces();
        let key = |item: &Item| {
            (item.name().to_owned(), item.namespace().filter(|_| is_across_namespaces).map(str::to_owned))
        };
        found.sort_by_cached_key(|item| key(item));
        found.dedup_by_key(|item| key(item));
        Ok(found)
    }

    fn recorded_objects(&self, read: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let name = KindName::exact(&read.kind.api_version(), &read.kind.name);
        let is_only_in_fixtures = self.fixtures.kind(&name)?.is_some() && self.cluster.kind(&name)?.is_none();
        if is_only_in_fixtures { Ok(Vec::new()) } else { self.cluster.objects(read) }
    }

    fn capabilities(&self) -> Result<Capabilities, Unanswered> {
        let mut capabilities = self.cluster.capabilities()?;
        capabilities.apis.extend(&self.fixtures.capabilities()?.apis);
        Ok(capabilities)
    }

    fn secret_values(&self, secrecy: &Secrecy) -> Option<Arc<SecretValues>> {
        self.fixtures.secret_values(secrecy)
    }

    fn fetch(&self, requests: BTreeSet<Request>, deadline: &OnceCell<Instant>) {
        self.cluster.fetch(requests, deadline);
    }
}

/// What `Layered` gives, once its cluster has been recorded. A fixture that the recording contradicts gets a note.
pub fn replayed<'a>(recorded: Vec<Item<'a>>, mut fixtures: Vec<Item<'a>>, diagnostics: &mut Sink) -> Vec<Item<'a>> {
    fn contradicts(recorded: &Node, fixture: &Node) -> bool {
        if !fixture.is_map() {
            return !is_withheld(recorded) && recorded != fixture;
        }
        let mut entries = fixture.entries().iter();
        entries.any(|entry| recorded.get(&entry.key).is_some_and(|other| contradicts(other, &entry.value)))
    }
    let key = |item: &Item| Key::of_reference(&item.reference());
    let by_key: HashMap<Key, &Item> = recorded.iter().map(|item| (key(item), item)).collect();
    fixtures.retain(|fixture| match by_key.get(&key(fixture)) {
        Some(twin) if !fixture.is_tool_config() => {
            if contradicts(&twin.root, &fixture.root) {
                let problem = problem!(ShadowedFixture, "the recording has other values for this fixture, and wins");
                diagnostics.push(fixture.diagnose(&[], problem.help("take it out of the fixtures")));
            }
            false
        }
        _ => true,
    });
    recorded.into_iter().chain(fixtures).collect()
}
