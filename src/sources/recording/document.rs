//! Makes a recording from what renders have read.

use super::header::Header;
use super::reads::{Reads, Sighting};
use super::secrets::without_secrets;
use super::stored::{Key, key};
use super::volatile;
use crate::secrets::Masker;
use crate::yaml::{Path, Value, to_yaml};

/// What a render has read. The same state gives the same recording.
pub struct Recording {
    pub(super) header: Header,
    pub(super) objects: Vec<Recorded>,
    pub(super) masker: Masker,
}

pub struct Recorded {
    pub key: Key,
    /// Its secret values are marked, and are still there.
    pub root: Value,
    /// It is a Secret, or the render may put secrets into it.
    pub takes_secrets: bool,
    /// The fields that the run read. None if it may have used any.
    pub read: Option<Vec<Path>>,
}

impl Recording {
    pub fn of(reads: Reads, has_secret_values: bool) -> Self {
        let Reads { objects, custom_kinds, preferred_kinds, absent, secret_values } = reads;
        // A name without a version finds the first, so the server's preference is kept.
        let mut kinds = Vec::from_iter(&custom_kinds);
        kinds.sort_by_key(|kind| (&kind.group, &kind.name, !preferred_kinds.contains(kind)));
        let record = |sightings: Vec<Sighting>| {
            let Sighting { marked, usage, takes_secrets, .. } = Sighting::merge(sightings)?;
            let (key, mut root) = (key(&marked), marked.root);
            volatile::remove(&mut root, &usage);
            let read = (!usage.needs_owners).then(|| usage.shown.into_iter().chain(usage.needed).collect());
            Some(Recorded { key, root, read, takes_secrets })
        };
        Self {
            header: Header::new(has_secret_values, kinds, Vec::from_iter(absent)),
            objects: objects.into_values().filter_map(record).collect(),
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
