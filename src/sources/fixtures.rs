//! Manifests that stand in for a cluster. A recording is such manifests, under a header that names its custom kinds.

use std::collections::HashSet;

use super::backend::{Backend, KindList, Origin, Read, Subject, Unanswered};
use super::recording::{Header, describe};
use crate::diagnostics::Sink;
use crate::kinds::{Kind, KindName, data};
use crate::object::{Catalog, Index, Item};

pub struct Fixtures<'a> {
    items: Vec<Item<'a>>,
    index: Index,
    catalog: Catalog,
    /// None unless a recording is among them.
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

    fn objects(&self, Read { kind, namespace, subject }: &Read) -> Result<Vec<&Item<'_>>, Unanswered> {
        let positions = match subject {
            Subject::Name(name) => Vec::from_iter(self.index.find(&self.items, kind, namespace, name)?),
            Subject::Labels(labels) => self.index.list(&self.items, kind, namespace, labels)?,
        };
        Ok(positions.into_iter().map(|at| &self.items[at]).collect())
    }

    fn unrecorded(&self, read: &Read) -> Option<String> {
        let (absent, name) = (self.absent.as_ref()?, describe(&read.kind.name, &read.namespace, read.subject.name()?));
        (!absent.contains(&name) && self.objects(read).is_ok_and(|found| found.is_empty())).then_some(name)
    }

    fn authored_kinds(&self) -> Result<KindList, Unanswered> {
        let objects = self.items.iter().filter(|item| !item.is_tool_config());
        Ok(KindList::preferred(objects.filter_map(|item| self.catalog.kind_of(item)), None))
    }

    fn contents(&self) -> Option<(&[Item<'_>], &Index)> {
        Some((&self.items, &self.index))
    }
}
