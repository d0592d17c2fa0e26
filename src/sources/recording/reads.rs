//! What one render has read, or several that share a recording.

use std::collections::{BTreeMap, BTreeSet};

use super::header::describe;
use super::secrets::{APPLIED_COPY, Evidence, within, without_secrets};
use super::stored::{Stored, key};
use crate::kinds::{self, Kind};
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::Masker;
use crate::secrets::places::RenderedVersions;
use crate::secrets::withheld::{WITHHELD, is_withheld};
use crate::sources::log::Usage;
use crate::sources::reader::Reader;
use crate::sources::twin::mark_all;
use crate::yaml::{Location, Node, to_json};

#[derive(Default)]
pub struct Reads {
    /// By namespace, kind, name and API version, which is a recording's order.
    pub(super) objects: BTreeMap<[String; 4], Vec<Sighting>>,
    pub(super) custom_kinds: BTreeSet<Kind>,
    pub(super) preferred_kinds: BTreeSet<Kind>,
    pub(super) absent: BTreeSet<String>,
    pub(super) secret_values: BTreeSet<Vec<u8>>,
}

/// One live object, as one render saw it.
pub struct Sighting {
    served: Item<'static>,
    /// With the values marked that this render would withhold.
    pub marked: Item<'static>,
    pub usage: Usage,
    /// It is a Secret, or the render may put secrets into it.
    pub takes_secrets: bool,
}

impl Reads {
    /// `earlier` is the recording that is to be replaced.
    pub fn of(reader: &Reader, rendered: &[Item], has_secret_values: bool, earlier: Option<&Stored>) -> Self {
        let (log, secret_values) = (reader.log.borrow(), reader.secret_values(rendered));
        let masker = Masker::new(secret_values.clone());
        let mut reads = Self { preferred_kinds: log.preferred_kinds.clone(), secret_values, ..Self::default() };
        let mut found = BTreeMap::new();
        for read in log.sorted_reads().into_keys() {
            reads
                .custom_kinds
                .extend(kinds::built_in(&read.kind.group, &read.kind.name).is_none().then(|| read.kind.clone()));
            let Ok(objects) = reader.backend.recorded_objects(read) else { continue };
            if let (Some(name), []) = (read.subject.name(), &objects[..]) {
                reads.absent.insert(describe(&read.kind.name, &read.namespace, name));
            }
            let order = |item: &Item| {
                [item.namespace().unwrap_or_default(), item.kind(), item.name(), item.api_version()].map(str::to_owned)
            };
            found.extend(objects.into_iter().map(|item| (order(item), item)));
        }
        let twins = RenderedVersions::new(reader.context, rendered, &Vec::from_iter(found.values().copied()));
        for (order, live) in found {
            let (usage, twin) = (log.usages.get(&live.reference()).cloned().unwrap_or_default(), twins.of(live));
            let earlier = earlier.and_then(|stored| stored.objects.get(&key(live)));
            let served = as_served(live);
            let mut marked = served.clone();
            Evidence { reader, masker: &masker, usage: &usage, rendered: twin, earlier }
                .mark(&mut marked, has_secret_values);
            let takes_secrets = live.is_secret() || reader.takes_secrets(live, twin);
            reads.objects.insert(order, vec![Sighting { served, marked, usage, takes_secrets }]);
        }
        reads
    }
}

/// Joins what several renders have read from the same live state.
impl FromIterator<Reads> for Reads {
    fn from_iter<I: IntoIterator<Item = Self>>(renders: I) -> Self {
        let mut all = Self::default();
        for reads in renders {
            for (order, sightings) in reads.objects {
                all.objects.entry(order).or_default().extend(sightings);
            }
            all.custom_kinds.extend(reads.custom_kinds);
            all.preferred_kinds.extend(reads.preferred_kinds);
            all.absent.extend(reads.absent);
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
        let (mut marked, mut usage) = (all[0].served.clone(), Usage::default());
        let is_needed = |at: &Location| {
            all.iter().any(|Self { marked, usage, .. }| {
                marked.root.at(at).is_some_and(|value| !value.holds_sensitive())
                    && within(usage.shown.iter().chain(&usage.needed), &marked.root)(at)
            })
        };
        for sighting in &all {
            let secret = sighting.marked.root.sensitive_places();
            mark_all(&mut marked.root, secret.iter().filter(|at| sighting.takes_secrets || !is_needed(at)));
            usage.shown.extend(sighting.usage.shown.iter().cloned());
            usage.needed.extend(sighting.usage.needed.iter().cloned());
            usage.needs_owners |= sighting.usage.needs_owners;
        }
        if let Some((at, text)) = marked.root.locate(APPLIED_COPY).zip(applied_copy(&all)) {
            marked.root.at_mut(&at)?.replace(text.into());
        }
        let takes_secrets = all.iter().any(|sighting| sighting.takes_secrets);
        Some(Self { served: all.pop()?.served, marked, usage, takes_secrets })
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
        mark_all(copy.get_or_insert(whole), &partial.find_all(&is_withheld));
    }
    Some(to_json(&without_secrets(copy?)))
}

/// The object as a server would return it, whether it came from one or from fixtures.
fn as_served(live: &Item) -> Item<'static> {
    let mut root = live.root.to_value();
    root.set("apiVersion", live.api_version().into());
    root.set("kind", live.kind().into());
    // These maps hold only text, so a fixture's unquoted `1.10` is just that.
    let text_maps = [root.locate(&["data"]).filter(|_| live.is_config_map()), root.locate(&["metadata", "labels"])];
    for location in text_maps.into_iter().flatten() {
        root.at_mut(&location).into_iter().for_each(Node::spell_out);
    }
    live.with_root(root.canonical())
}
