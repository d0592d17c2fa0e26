//! Manifests that stand in for a cluster. A recording is such manifests, under a header that names its custom kinds.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::backend::{Backend, KindList, Origin, Query, Read, Unanswered};
use super::recording::{Coverage, Header};
use crate::diagnostics::{Problem, Sink};
use crate::kinds::{Capabilities, Kind, KindName, data};
use crate::object::{API_VERSION, Catalog, Index, Item};
use crate::secrets::{Secrecy, SecretValues, SharedSecrets};
use crate::yaml::Path;

pub struct Fixtures<'a> {
    items: Vec<Item<'a>>,
    index: Index,
    catalog: Catalog,
    /// None unless a recording is among the fixtures, or is meant to be.
    coverage: Option<Coverage>,
    /// The names of the files that are recordings. The objects in other files are whole.
    recordings: Vec<&'a str>,
    context_namespace: Option<String>,
    /// Those that a recording notes.
    capabilities: Option<Capabilities>,
    namespaces: Option<BTreeSet<String>>,
    secrets: SharedSecrets,
}

impl<'a> Fixtures<'a> {
    pub fn new(mut items: Vec<Item<'a>>, diagnostics: &mut Sink) -> Self {
        let headers = items.iter().filter(|item| item.is_recording());
        let recordings = headers.clone().filter_map(|item| Some(&*item.source?.name)).collect();
        let headers: Vec<Header> = headers.filter_map(|item| diagnostics.ok(Header::read(item))).collect();
        for secret in items.iter_mut().filter(|item| item.is_secret() && item.is_editable()) {
            data::fold_string_data(&mut secret.root);
        }
        let catalog = Catalog::extending(headers.iter().flat_map(Header::kinds).collect(), &items);
        let context_namespace = headers.iter().find_map(|header| header.namespace.clone());
        let capabilities = headers.iter().find_map(Header::capabilities);
        let namespaces = headers.iter().find_map(|header| header.namespaces.clone());
        let mut coverage = None::<Coverage>;
        headers.into_iter().for_each(|header| coverage.get_or_insert_default().extend(header.coverage));
        Self {
            index: Index::of(&items),
            catalog,
            items,
            coverage,
            recordings,
            context_namespace,
            capabilities,
            namespaces,
            secrets: SharedSecrets::default(),
        }
    }

    /// For fixtures that add to a recording. If that is missing, all that they lack is unknown.
    pub fn beside_recording(self) -> Self {
        Self { coverage: Some(self.coverage.unwrap_or_default()), ..self }
    }
}

impl Backend for Fixtures<'_> {
    fn origin(&self) -> Origin {
        Origin::Fixtures
    }

    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered> {
        Ok(name.choose(self.catalog.kinds())?.cloned())
    }

    fn objects(&self, read @ Read { kind, namespace, query }: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let positions = match query {
            Query::Labels(labels) if read.is_across_namespaces() => {
                let is_listed = |item: &&Item| item.is(&kind.group, &kind.name) && labels.chooses(&item.root);
                let mut listed = Vec::from_iter(self.items.iter().filter(is_listed));
                listed.sort_by_key(|item| item.name());
                return Ok(listed);
            }
            Query::Name(name) => Vec::from_iter(self.index.find(&self.items, kind, namespace, name)?),
            Query::Labels(labels) => self.index.list(&self.items, kind, namespace, labels)?,
        };
        Ok(positions.into_iter().map(|at| &self.items[at]).collect())
    }

    fn context_namespace(&self) -> Option<&str> {
        self.context_namespace.as_deref()
    }

    fn coverage(&self) -> Option<&Coverage> {
        self.coverage.as_ref()
    }

    fn gap_in_object(&self, object: &Item, path: &Path) -> Option<Problem> {
        let is_recorded = object.source.is_some_and(|source| self.recordings.contains(&&*source.name));
        self.coverage.as_ref().filter(|_| is_recorded)?.gap_in_object(object, path)
    }

    fn authored_kinds(&self) -> Result<KindList, Unanswered> {
        let objects = self.items.iter().filter(|item| !item.is_tool_config());
        Ok(KindList::preferred(objects.filter_map(|item| self.catalog.kind_of(item)), Vec::new()))
    }

    fn capabilities(&self) -> Result<Capabilities, Unanswered> {
        let mut capabilities = self.capabilities.clone().unwrap_or_default();
        let kinds = self.catalog.kinds().iter().filter(|kind| kind.api_version() != API_VERSION);
        kinds.for_each(|kind| capabilities.apis.add_kind(kind));
        Ok(capabilities)
    }

    fn namespaces(&self) -> Result<Option<BTreeSet<String>>, Unanswered> {
        let mut own = self.items.iter().filter(|item| item.is("", "Namespace")).map(Item::name).peekable();
        // Fixtures that have no Namespace at all are not meant to say which there are.
        let is_known = self.namespaces.is_some() || (self.coverage.is_none() && own.peek().is_some());
        let names = own.chain(self.items.iter().filter_map(Item::namespace)).map(str::to_owned);
        Ok(is_known.then(|| names.chain(self.namespaces.iter().flatten().cloned()).collect()))
    }

    fn secret_values(&self, secrecy: &Secrecy) -> Option<Arc<SecretValues>> {
        Some(self.secrets.of(&self.items, secrecy))
    }

    fn contents(&self) -> Option<(&[Item<'_>], &Index)> {
        Some((&self.items, &self.index))
    }
}
