//! Makes a recording from what renders have read.

use super::header::Header;
use super::reads::{Reads, Sighting};
use super::volatile;
use crate::diagnostics::ObjectRef;
use crate::secrets::Masker;
use crate::secrets::recorded::without_secrets;
use crate::yaml::{Path, Value, to_yaml};

/// What a render has read. The same state gives the same recording.
pub struct Recording {
    pub(super) header: Header,
    pub(super) objects: Vec<Recorded>,
    pub(super) masker: Masker,
}

pub struct Recorded {
    pub reference: ObjectRef,
    /// Its secret values are marked, and are still there.
    pub root: Value,
    /// It is a Secret, or the render may put secrets into it.
    pub takes_secrets: bool,
    /// The fields that the run read. None if it may have used any.
    pub read: Option<Vec<Path>>,
}

impl Recording {
    pub fn of(reads: Reads, has_secret_values: bool) -> Self {
        let Reads { objects, custom_kinds, preferred_kinds, namespace, coverage, secret_values } = reads;
        // A name without a version finds the first, so the server's preference is kept.
        let mut kinds = Vec::from_iter(&custom_kinds);
        kinds.sort_by_key(|kind| (&kind.group, &kind.name, !preferred_kinds.contains(kind)));
        let record = |sightings: Vec<Sighting>| {
            let Sighting { marked, read, takes_secrets, .. } = Sighting::merge(sightings)?;
            let reference = marked.reference();
            let mut root = marked.root;
            volatile::remove(&mut root, &read);
            let read = (!read.needs_owners).then(|| read.paths().cloned().collect());
            Some(Recorded { reference, root, read, takes_secrets })
        };
        let mut objects: Vec<Recorded> = objects.into_values().filter_map(record).collect();
        objects.sort_by_key(|Recorded { reference, .. }| {
            (reference.namespace.clone(), reference.kind.clone(), reference.name.clone())
        });
        Self {
            header: Header::new(has_secret_values, namespace, &kinds, coverage),
            objects,
            masker: Masker::new(secret_values),
        }
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }

    pub fn to_text(&self) -> String {
        let written = |object: &Recorded| match self.header.has_secret_values {
            true => to_yaml(&object.root),
            false => to_yaml(&without_secrets(object.root.clone())),
        };
        let documents = std::iter::once(to_yaml(&self.header.to_value())).chain(self.objects.iter().map(written));
        documents.collect::<Vec<_>>().join("---\n")
    }
}
