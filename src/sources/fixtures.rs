//! Manifests that stand in for a cluster. A recording is such manifests, under a header that names its custom kinds.

use std::collections::HashSet;

use super::backend::{Backend, KindList, Origin, Query, Read, Unanswered};
use super::recording::Header;
use crate::diagnostics::Sink;
use crate::kinds::{Kind, KindName, data};
use crate::object::{Catalog, Index, Item};

pub struct Fixtures<'a> {
    items: Vec<Item<'a>>,
    index: Index,
    catalog: Catalog,
    /// The objects that a recording says don't exist. None unless a recording is among the fixtures.
    absent: Option<HashSet<String>>,
}

impl<'a> Fixtures<'a> {
    pub fn new(mut items: Vec<Item<'a>>, diagnostics: &mut Sink) -> Self {
        let headers = items.iter().filter(|item| item.is_recording());
        let headers: Vec<Header> = headers.filter_map(|item| diagnostics.ok(Header::read(item))).collect();
        for secret in items.iter_mut().filter(|item| item.is_secret() && item.is_editable()) {
            data::fold_string_data(&mut secret.root);
        }
        let catalog = Catalog::extending(headers.iter().flat_map(Header::kinds).collect(), &items);
        let absent = (!headers.is_empty()).then(|| headers.into_iter().flat_map(|header| header.absent).collect());
        Self { index: Index::of(&items), catalog, items, absent }
    }
}

impl Backend for Fixtures<'_> {
    fn origin(&self) -> Origin {
        Origin::Fixtures
    }

    fn kind(&self, name: &KindName) -> Result<Option<Kind>, Unanswered> {
        Ok(name.choose(self.catalog.kinds())?.cloned())
    }

    fn objects(&self, Read { kind, namespace, query }: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let positions = match query {
            Query::Name(name) => Vec::from_iter(self.index.find(&self.items, kind, namespace, name)?),
            Query::Labels(labels) => self.index.list(&self.items, kind, namespace, labels)?,
        };
        Ok(positions.into_iter().map(|at| &self.items[at]).collect())
    }

    fn is_unrecorded(&self, read: &Read) -> bool {
        let (Some(absent), Some(key)) = (&self.absent, read.key()) else { return false };
        !absent.contains(&key.to_string()) && self.objects(read).is_ok_and(|found| found.is_empty())
    }

    fn authored_kinds(&self) -> Result<KindList, Unanswered> {
        let objects = self.items.iter().filter(|item| !item.is_tool_config());
        Ok(KindList::preferred(objects.filter_map(|item| self.catalog.kind_of(item)), None))
    }

    fn contents(&self) -> Option<(&[Item<'_>], &Index)> {
        Some((&self.items, &self.index))
    }
}
