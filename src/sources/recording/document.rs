//! Makes a recording from what renders have read.

use std::collections::BTreeSet;

use super::definitions;
use super::header::Header;
use super::reads::{Holders, Reads, Sightings};
use super::stored::Stored;
use super::volatile;
use crate::diagnostics::{ObjectRef, Sink};
use crate::object::fields_read::FieldsRead;
use crate::object::stored::NOT_TEXT;
use crate::secrets::Masker;
use crate::secrets::recorded::{Withholding, without_secrets};
use crate::yaml::{Path, Value, to_yaml};

/// What a render has read. The same state gives the same recording.
pub struct Recording {
    pub(super) header: Header,
    pub(super) objects: Vec<Recorded>,
    pub(super) masker: Masker,
    /// A chart has asked for the cluster's version or APIs.
    pub(super) needs_capabilities: bool,
    /// Others may come and go, as those of previews do, and the recording is still good.
    pub(super) used_namespaces: BTreeSet<String>,
}

pub struct Recorded {
    pub reference: ObjectRef,
    /// Its secret values are marked, and are still there.
    pub root: Value,
    /// It is a Secret, or the render may put secrets into it.
    pub takes_secrets: bool,
    /// The fields that the run read. None if it may have used any.
    pub read: Option<Vec<Path>>,
    /// It is a definition, with only what a check needs.
    is_short: bool,
}

impl Recording {
    /// What is secret is settled across all the `renders`. `earlier` is the recording that is to be replaced.
    pub fn of(renders: Vec<Reads>, has_secret_values: bool, earlier: Option<&Stored>) -> Self {
        let Reads {
            objects,
            holders,
            unread_secrets,
            custom_kinds,
            preferred_kinds,
            namespace,
            capabilities,
            needs_capabilities,
            namespaces,
            used_namespaces,
            coverage,
            masker,
        } = Reads::join(renders);
        let holders = Holders::of(holders);
        // A name without a version finds the first, so the server's preference is kept.
        let mut kinds = Vec::from_iter(&custom_kinds);
        kinds.sort_by_key(|kind| (&kind.group, &kind.name, !preferred_kinds.contains(kind)));
        let record = |(reference, Sightings { served, mut views }): (ObjectRef, Sightings)| {
            views.extend(holders.views_of(&served));
            let earlier = earlier.and_then(|stored| stored.objects.get(&reference));
            let marked =
                Withholding { masker: &masker, earlier, keeps_values: has_secret_values }.mark(&served, &views);
            let read = FieldsRead::join(views.iter().map(|view| &view.read));
            let takes_secrets = served.is_secret() || views.iter().any(|view| view.takes_secrets);
            let mut root = marked.root;
            volatile::remove(&mut root, &read);
            // A store that gives only the keys doesn't say their types, and the recording must come out the same.
            if served.is_stored_secret() && !has_secret_values {
                root.remove_all(Vec::from_iter(root.locate(&[NOT_TEXT])));
            }
            let is_short = served.is_definition() && definitions::is_only_for_schemas(&read);
            if is_short {
                root = definitions::shortened(&root);
            }
            let read = (!read.needs_owners).then(|| read.paths().cloned().collect());
            Recorded { reference, root, read, takes_secrets, is_short }
        };
        let mut objects: Vec<Recorded> = objects.into_iter().map(record).collect();
        // Whoever records a cluster may have no way into a store. What was known of that stays.
        let is_unread =
            |reference: &ObjectRef| reference.is_stored_secret() && unread_secrets.contains(&reference.name);
        let may_be_copied = |stored: &&Stored| has_secret_values || !stored.has_secret_values();
        for (reference, item) in earlier.filter(may_be_copied).iter().flat_map(|stored| &stored.objects) {
            if is_unread(reference) && objects.iter().all(|object| object.reference != *reference) {
                objects.push(Recorded {
                    reference: reference.clone(),
                    root: item.root.clone(),
                    takes_secrets: true,
                    read: None,
                    is_short: false,
                });
            }
        }
        objects.sort_by_key(|Recorded { reference, .. }| {
            (reference.namespace.clone(), reference.kind.clone(), reference.name.clone())
        });
        let header = Header::new(
            has_secret_values,
            namespace,
            capabilities,
            namespaces,
            &kinds,
            coverage,
            objects.iter().any(|object| object.reference.is_stored_secret()),
        );
        Self { header, objects, masker, needs_capabilities, used_namespaces }
    }

    pub fn mask(&self, diagnostics: &mut Sink) {
        diagnostics.iter_mut().for_each(|diagnostic| self.masker.mask_diagnostic(diagnostic));
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }

    pub fn to_text(&self) -> String {
        let written = |object: &Recorded| {
            let root =
                if self.header.has_secret_values { object.root.clone() } else { without_secrets(object.root.clone()) };
            if object.is_short { definitions::to_text(root) } else { to_yaml(&root) }
        };
        let documents = std::iter::once(to_yaml(&self.header.to_value())).chain(self.objects.iter().map(written));
        documents.collect::<Vec<_>>().join("---\n")
    }
}
