//! The input answers before fixtures do. A note says so, for whoever edits a fixture and sees no change.

use super::object::Object;
use crate::diagnostics::{Problem, problem};
use crate::kinds::data::{DataMap, Datum};
use crate::object::Item;
use crate::secrets::withheld::holds_withheld;
use crate::yaml::{Node, Path, Segment};

impl<'s> Object<'s> {
    /// A note if this input item gave `value` for `path`, and the fixtures hold another value for that very field.
    pub fn shadow_note(&self, path: &Path, value: &Node) -> Option<Problem> {
        let fixture = self.hidden_fixture()?;
        let map = match path.0.first() {
            Some(Segment::Key(field)) if self.is_secret() || self.is_config_map() => self.item.data_map(field),
            _ => None,
        };
        let differing_key = |map, key: &str, node: &Node| {
            let datum_in = |&map: &DataMap| Some(Datum { map, node: fixture.root.dig(&[map.field, key])? });
            let theirs = fixture.data_maps().iter().find_map(datum_in)?;
            let differs = !holds_withheld(theirs.node) && theirs.bytes_or_text() != Datum { map, node }.bytes_or_text();
            differs.then(|| {
                (format!("`{key}`"), Path::of_keys(&[map.field, key]), Path::of_keys(&[theirs.map.field, key]))
            })
        };
        let (field, own_path, their_path) = match (map, &path.0[..]) {
            (Some(map), [_, Segment::Key(key)]) => differing_key(map, key, value)?,
            // The keys of a marked map are secret, so the message can't name one.
            (Some(_), [_]) if value.is_sensitive() => return None,
            (Some(map), [_]) => {
                value.entries().iter().find_map(|entry| differing_key(map, &entry.key, &entry.value))?
            }
            _ => {
                path.select(&fixture.root, 0).ok().filter(|theirs| theirs != value && !holds_withheld(theirs))?;
                (path.to_string(), path.clone(), path.clone())
            }
        };
        let file = |item: &Item, path: &Path| {
            let place = item.place(&item.nearest(path), None);
            place.map_or_else(|| "the input".to_owned(), |place| format!("{}:{}", place.file, place.line))
        };
        let (own, theirs) = (file(self.item, &own_path), file(fixture, &their_path));
        let message = problem!(
            ShadowedFixture,
            "{field} of {} is taken from {own}, though the fixture {theirs} has another value",
            self.reference()
        );
        let help = "the input answers first; unless that is a change you mean to apply, leave the object out of the input, or write `live:`";
        Some(message.help(help))
    }

    /// The fixture that would have answered for this input item. Looking is no read, so it isn't logged.
    fn hidden_fixture(&self) -> Option<&'s Item<'s>> {
        let reader = self.reader;
        let (all, index) = self.in_input().and(reader.backend.contents())?;
        let kind = reader.context.catalog.kind_of(self.item)?;
        let namespace = reader.admit(kind, reader.context.namespace_of(self.item), Some(self.name())).ok()?;
        let mut names = std::iter::once(self.name()).chain(self.item.former_names());
        let fixture = &all[names.find_map(|name| index.find(all, kind, namespace, name).ok()?)?];
        (!fixture.is_encrypted() && !self.item.is_encrypted()).then_some(fixture)
    }
}
