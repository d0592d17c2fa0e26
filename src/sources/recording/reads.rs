//! What one render has read, or several that share a recording.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::coverage::Coverage;
use crate::diagnostics::ObjectRef;
use crate::kinds::{self, Capabilities, Kind, Scope};
use crate::object::{Item, NamespaceSource};
use crate::secrets::Masker;
use crate::secrets::places::RenderedVersions;
use crate::secrets::recorded::View;
use crate::secrets::withheld::holds_withheld;
use crate::sources::reader::Reader;

#[derive(Default)]
pub struct Reads {
    pub(super) objects: BTreeMap<ObjectRef, Sightings>,
    pub(super) holders: Vec<Holder>,
    /// The secrets in stores that were asked for, and of which nothing could be learnt.
    pub(super) unread_secrets: BTreeSet<String>,
    pub(super) custom_kinds: BTreeSet<Kind>,
    pub(super) preferred_kinds: BTreeSet<Kind>,
    pub(super) namespace: Option<String>,
    pub(super) capabilities: Option<Capabilities>,
    pub(super) needs_capabilities: bool,
    pub(super) namespaces: Option<BTreeSet<String>>,
    /// Those that the rendered objects go to.
    pub(super) used_namespaces: BTreeSet<String>,
    pub(super) coverage: Coverage,
    pub(super) masker: Masker,
}

/// One live object, and what each render that read it knows of it.
pub struct Sightings {
    pub served: Item<'static>,
    pub views: Vec<View>,
}

/// A rendered object that takes secrets. Its live version holds them too, whichever render reads that.
pub struct Holder {
    /// It has no namespace if it may be in any.
    object: ObjectRef,
    view: View,
}

/// By name.
pub struct Holders(HashMap<String, Vec<Holder>>);

impl Holders {
    pub fn of(holders: Vec<Holder>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        holders.into_iter().for_each(|holder| by_name.entry(holder.object.name.clone()).or_default().push(holder));
        Self(by_name)
    }

    pub fn views_of(&self, live: &Item) -> Vec<View> {
        let is_same = |Holder { object, .. }: &&Holder| {
            let namespaces = object.namespace.as_deref().zip(live.namespace());
            object.kind == live.kind() && namespaces.is_none_or(|(rendered, live)| rendered == live)
        };
        self.0.get(live.name()).into_iter().flatten().filter(is_same).map(|holder| holder.view.clone()).collect()
    }
}

impl Reads {
    /// `capabilities` are noted if they are a server's own.
    pub fn of(reader: &Reader, rendered: &[Item], capabilities: Option<Capabilities>) -> Self {
        let needs_namespaces = reader.log.borrow().needs_namespaces;
        let namespaces = needs_namespaces.then(|| reader.namespaces()).flatten();
        let log = reader.log.borrow();
        let masker = reader.masker(rendered);
        let mut reads = Self { preferred_kinds: log.preferred_kinds.clone(), masker, ..Self::default() };
        reads.capabilities = capabilities.filter(|capabilities| capabilities.is_complete);
        reads.needs_capabilities = log.needs_capabilities;
        reads.namespaces = namespaces;
        reads.used_namespaces = rendered.iter().filter_map(Item::namespace).map(str::to_owned).collect();
        let context = reader.context;
        let is_used = rendered.iter().any(Item::needs_namespace)
            || log.reads.keys().any(|read| read.namespace == context.namespace);
        if context.namespace_source == NamespaceSource::LiveState && is_used {
            reads.namespace = Some(context.namespace.clone());
        }
        log.absent_kinds.iter().for_each(|kind| reads.coverage.note_absent_kind(kind));
        let mut found = BTreeMap::new();
        for read in log.sorted_reads().into_keys() {
            if let Some(address) = read.stored() {
                let secret = reader.stored_as_read(address);
                reads.unread_secrets.extend(secret.is_none().then(|| address.to_owned()));
                secret.iter().for_each(|secret| reads.coverage.note_read(read, secret.is_empty()));
                found.extend(secret.into_iter().flatten().map(|item| (item.reference(), item)));
                continue;
            }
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
        let (secrets, secrecy) = (&reader.secrets, Arc::new(reader.secrecy().clone()));
        let view = |live: &Item, rendered: Option<&Item>, read| View {
            secrecy: Arc::clone(&secrecy),
            rendered: rendered.map(|item| secrets.marked_rendered(item)),
            takes_secrets: secrets.takes_secrets(live, rendered),
            read,
        };
        let is_unread = |item: &&Item| {
            let namespace = Some(context.namespace_of(item).to_owned());
            ![None, namespace]
                .into_iter()
                .any(|namespace| found.contains_key(&ObjectRef { namespace, ..item.reference() }))
        };
        for item in
            rendered.iter().filter(|item| !item.is_local() && secrets.takes_secrets(item, Some(item))).filter(is_unread)
        {
            let namespace = item.namespace().or(context.known_namespace());
            let namespace = namespace.filter(|_| context.catalog.scope_of(item) != Scope::Cluster).map(str::to_owned);
            let object = ObjectRef { namespace, ..item.reference() };
            reads.holders.push(Holder { object, view: view(item, Some(item), Default::default()) });
        }
        for (reference, live) in found {
            let read = log.fields_read.get(&reference).cloned().unwrap_or_default();
            let known = read.paths().filter(|path| reader.backend.gap_in_object(live, path).is_none());
            known.for_each(|path| reads.coverage.note_field(live, path));
            let views = vec![view(live, twins.of(live), read)];
            reads.objects.insert(reference, Sightings { served: as_served(live), views });
        }
        reads
    }

    /// What several renders have read from the same live state.
    pub(super) fn join(renders: Vec<Self>) -> Self {
        let (mut all, mut maskers) = (Self::default(), Vec::new());
        for reads in renders {
            for (reference, Sightings { served, views }) in reads.objects {
                let known = all
                    .objects
                    .entry(reference)
                    .or_insert_with(|| Sightings { served: served.clone(), views: Vec::new() });
                known.views.extend(views);
                // Another app may have needed only its keys, and this one a public value.
                if known.served.is_stored_secret() && holds_withheld(&known.served.root) {
                    known.served = served;
                }
            }
            all.holders.extend(reads.holders);
            all.unread_secrets.extend(reads.unread_secrets);
            all.custom_kinds.extend(reads.custom_kinds);
            all.preferred_kinds.extend(reads.preferred_kinds);
            all.namespace = all.namespace.or(reads.namespace);
            all.capabilities = all.capabilities.or(reads.capabilities);
            all.needs_capabilities |= reads.needs_capabilities;
            all.namespaces = all.namespaces.or(reads.namespaces);
            all.used_namespaces.extend(reads.used_namespaces);
            all.coverage.extend(reads.coverage);
            maskers.push(reads.masker);
        }
        Self { masker: Masker::of_all(maskers), ..all }
    }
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
