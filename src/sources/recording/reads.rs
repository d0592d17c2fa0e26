//! What one render has read, or several that share a recording.

use std::collections::{BTreeMap, BTreeSet};

use super::coverage::Coverage;
use super::stored::Stored;
use crate::diagnostics::ObjectRef;
use crate::kinds::{self, Kind};
use crate::object::fields_read::{FieldsRead, within};
use crate::object::{Item, LAST_APPLIED, NamespaceSource};
use crate::secrets::Masker;
use crate::secrets::places::RenderedVersions;
use crate::secrets::recorded::{APPLIED_COPY, Withholding, without_secrets};
use crate::secrets::withheld::{WITHHELD, is_withheld};
use crate::sources::reader::Reader;
use crate::yaml::{Location, to_json};

#[derive(Default)]
pub struct Reads {
    pub(super) objects: BTreeMap<ObjectRef, Vec<Sighting>>,
    pub(super) custom_kinds: BTreeSet<Kind>,
    pub(super) preferred_kinds: BTreeSet<Kind>,
    pub(super) namespace: Option<String>,
    pub(super) coverage: Coverage,
    pub(super) secret_values: BTreeSet<Vec<u8>>,
}

/// One live object, as one render saw it.
pub struct Sighting {
    /// As the server returned it.
    served: Item<'static>,
    /// With the values marked that this render would withhold.
    pub marked: Item<'static>,
    pub read: FieldsRead,
    /// It is a Secret, or the render may put secrets into it.
    pub takes_secrets: bool,
}

impl Reads {
    /// `earlier` is the recording that is to be replaced.
    pub fn of(reader: &Reader, rendered: &[Item], has_secret_values: bool, earlier: Option<&Stored>) -> Self {
        let log = reader.log.borrow();
        let secret_values = reader.secret_values(rendered);
        let masker = Masker::new(secret_values.clone());
        let mut reads = Self { preferred_kinds: log.preferred_kinds.clone(), secret_values, ..Self::default() };
        let context = reader.context;
        let is_used = rendered.iter().any(Item::needs_namespace)
            || log.reads.keys().any(|read| read.namespace == context.namespace);
        if context.namespace_source == NamespaceSource::LiveState && is_used {
            reads.namespace = Some(context.namespace.clone());
        }
        log.absent_kinds.iter().for_each(|kind| reads.coverage.note_absent_kind(kind));
        let mut found = BTreeMap::new();
        for read in log.sorted_reads().into_keys() {
            if kinds::built_in(&read.kind.group, &read.kind.name).is_none() {
                reads.custom_kinds.insert(read.kind.clone());
            }
            let Ok(objects) = reader.backend.recorded_objects(read) else { continue };
            // What an earlier recording can't answer is still unknown in the one that is made from it.
            if reader.backend.coverage().is_none_or(|coverage| coverage.gap_in_objects(read).is_none()) {
                reads.coverage.note_read(read, objects.is_empty());
            }
            found.extend(objects.into_iter().map(|item| (item.reference(), item)));
        }
        let twins = RenderedVersions::new(reader.context, rendered, &Vec::from_iter(found.values().copied()));
        let secrets = &reader.secrets;
        for (reference, live) in found {
            let read = log.fields_read.get(&reference).cloned().unwrap_or_default();
            let known = read.paths().filter(|path| reader.backend.gap_in_object(live, path).is_none());
            known.for_each(|path| reads.coverage.note_field(live, path));
            let rendered = twins.of(live);
            let earlier = earlier.and_then(|stored| stored.objects.get(&reference));
            let served = as_served(live);
            let mut marked = served.clone();
            Withholding { secrets, masker: &masker, read: &read, rendered, earlier }
                .mark(&mut marked, has_secret_values);
            let takes_secrets = live.is_secret() || secrets.takes_secrets(live, rendered);
            reads.objects.insert(reference, vec![Sighting { served, marked, read, takes_secrets }]);
        }
        reads
    }
}

/// Joins what several renders have read from the same live state.
impl FromIterator<Reads> for Reads {
    fn from_iter<I: IntoIterator<Item = Self>>(renders: I) -> Self {
        let mut all = Self::default();
        for reads in renders {
            for (reference, sightings) in reads.objects {
                all.objects.entry(reference).or_default().extend(sightings);
            }
            all.custom_kinds.extend(reads.custom_kinds);
            all.preferred_kinds.extend(reads.preferred_kinds);
            all.coverage.extend(reads.coverage);
            all.secret_values.extend(reads.secret_values);
        }
        all
    }
}

impl Sighting {
    /// Withholds what any render does, except a value that was only suspected and that another render needs.
    pub fn merge(mut all: Vec<Self>) -> Option<Self> {
        if all.len() < 2 {
            return all.pop();
        }
        let mut marked = all[0].served.clone();
        let mut read = FieldsRead::default();
        let is_needed = |at: &Location| {
            all.iter().any(|Self { marked, read, .. }| {
                marked.root.at(at).is_some_and(|value| !value.holds_sensitive())
                    && within(read.paths(), &marked.root)(at)
            })
        };
        for sighting in &all {
            let secret = sighting.marked.root.sensitive_places();
            marked.root.mark_all(secret.iter().filter(|at| sighting.takes_secrets || !is_needed(at)));
            read.shown.extend(sighting.read.shown.iter().cloned());
            read.needed.extend(sighting.read.needed.iter().cloned());
            read.needs_owners |= sighting.read.needs_owners;
        }
        if let Some((at, text)) = marked.root.locate(APPLIED_COPY).zip(applied_copy(&all)) {
            marked.root.replace_at(&at, text.into());
        }
        let takes_secrets = all.iter().any(|sighting| sighting.takes_secrets);
        Some(Self { served: all.pop()?.served, marked, read, takes_secrets })
    }
}

/// The last-applied annotation without all that any render withholds of it. None if none withholds anything.
fn applied_copy(all: &[Sighting]) -> Option<String> {
    let rewritten =
        all.iter().filter(|seen| seen.marked.annotation(LAST_APPLIED) != seen.served.annotation(LAST_APPLIED));
    let mut copy = None;
    for Sighting { served, marked, .. } in rewritten {
        let Some((whole, partial)) = served.last_applied().zip(marked.last_applied()) else {
            return Some(WITHHELD.into());
        };
        copy.get_or_insert(whole).mark_all(&partial.find_all(&is_withheld));
    }
    Some(to_json(&without_secrets(copy?)))
}

/// The object as a server would return it, whether it came from one or from fixtures.
fn as_served(live: &Item) -> Item<'static> {
    let mut root = live.root.to_value();
    root.set("apiVersion", live.api_version().into());
    root.set("kind", live.kind().into());
    // These maps hold only text, so a fixture's unquoted `1.10` is just that.
    if let (true, Some(data)) = (live.is_config_map(), root.get_mut("data")) {
        data.spell_out();
    }
    if let Some(labels) = root.get_mut("metadata").and_then(|metadata| metadata.get_mut("labels")) {
        labels.spell_out();
    }
    live.with_root(root.canonical())
}
