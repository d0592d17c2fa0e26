//! Makes a recording from a render's log, and reads a stored one.

use std::collections::{BTreeMap, BTreeSet};

use super::header::{Header, describe};
use super::secrets::{Evidence, without_secrets};
use super::volatile;
use crate::kinds;
use crate::krm::{Diagnostic, Input, Item, Masker, Source};
use crate::live::log::Usage;
use crate::live::places::Twins;
use crate::live::reader::Reader;
use crate::yaml::{Node, Path, Value, to_yaml};

/// An object's name in messages, and its API version.
pub type Key = (String, String);

fn key(item: &Item) -> Key {
    (describe(item.kind(), item.namespace().unwrap_or_default(), item.name()), item.api_version().to_owned())
}

/// A recording that was read from a file.
pub struct Stored<'a> {
    pub(super) header: Header,
    pub(super) objects: BTreeMap<Key, Item<'a>>,
}

impl<'a> Stored<'a> {
    pub fn read(source: &'a Source) -> Result<Self, Diagnostic> {
        let mut faults = Vec::new();
        let items = Input::read(std::slice::from_ref(source), &mut faults).1;
        faults.pop().map_or(Ok(()), Err)?;
        let (headers, objects): (Vec<Item>, Vec<Item>) = items.into_iter().partition(Item::is_recording);
        let header = headers.first().ok_or_else(|| Diagnostic::error(format!("{} is not a recording", source.name)))?;
        Ok(Self {
            header: Header::read(header)?,
            objects: objects.into_iter().map(|item| (key(&item), item)).collect(),
        })
    }

    pub fn has_secret_values(&self) -> bool {
        self.header.has_secret_values
    }
}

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
    /// `earlier` is the recording that this one is to replace.
    pub fn of(reader: &Reader, rendered: &[Item], has_secret_values: bool, earlier: Option<&Stored>) -> Self {
        let (log, masker) = (reader.log.borrow(), reader.masker(rendered));
        let (mut found, mut absent, mut custom) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        for read in log.reads.keys() {
            custom.extend(kinds::built_in(&read.kind.group, &read.kind.name).is_none().then_some(&read.kind));
            let Ok(objects) = reader.backend.objects(read) else { continue };
            if let (Some(name), []) = (read.subject.name(), &objects[..]) {
                absent.insert(describe(&read.kind.name, &read.namespace, name));
            }
            found.extend(
                objects
                    .into_iter()
                    .map(|item| ((item.namespace(), item.kind(), item.name(), item.api_version()), item)),
            );
        }
        // A name without a version finds the first, so the server's preference is kept.
        let mut custom = Vec::from_iter(custom);
        custom.sort_by_key(|kind| (&kind.group, &kind.name, !log.preferred_kinds.contains(kind)));

        let found: Vec<&Item> = found.into_values().collect();
        let (twins, unused) = (Twins::new(reader.context, rendered, &found), Usage::default());
        let record = |live: &&Item| {
            let (key, usage, twin) = (key(live), log.usages.get(&live.reference()).unwrap_or(&unused), twins.of(live));
            let earlier = earlier.and_then(|stored| stored.objects.get(&key));
            let mut copy = as_served(live);
            Evidence { reader, masker: &masker, usage, rendered: twin, earlier }.mark(&mut copy, has_secret_values);
            volatile::remove(&mut copy.root, usage);
            let read = (!usage.needs_owners).then(|| usage.shown.iter().chain(&usage.needed).cloned().collect());
            Recorded { key, root: copy.root, read, takes_secrets: live.is_secret() || reader.takes_secrets(live, twin) }
        };
        let objects = found.iter().map(record).collect();
        Self { header: Header::new(has_secret_values, custom, Vec::from_iter(absent)), objects, masker }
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
