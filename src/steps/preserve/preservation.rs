//! What is to be copied into one object, and the copying.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::config::{PathRule, PreserveConfig};
use super::copy::{Copier, put};
use super::presets::Presets;
use crate::diagnostics::{Problem, problem};
use crate::kinds::Schema;
use crate::kinds::data::{self, SECRET_DATA, STRING_DATA};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::object::{Item, LAST_APPLIED, config_connector};
use crate::sources::{Object, Purpose, Sources};
use crate::yaml::{Node, Path, Segment, Value};

const OWNERS: &[&str] = &["metadata", "managedFields"];

/// What the config's selectors ask for in one object.
pub struct Selection<'c> {
    pub config: &'c PreserveConfig,
    pub rules: Vec<&'c PathRule<'c>>,
    pub is_overlaid: bool,
}

pub struct Preservation<'c> {
    pub live: Value,
    schema: Option<Arc<Schema>>,
    selection: Selection<'c>,
    preset_paths: Vec<Path>,
}

impl<'c> Preservation<'c> {
    pub fn plan(
        selection: Selection<'c>,
        presets: &Presets,
        item: &Item,
        live: Object,
        sources: &Sources,
    ) -> Result<Self, Problem> {
        let Selection { config, rules, .. } = &selection;
        let needs_owners = !rules.is_empty() || !config.managers.is_empty();
        // Both are asked for before either can fail, so that they are fetched together.
        let schema = if needs_owners { sources.schema(item) } else { Ok(None) };
        let preset_paths = presets.paths(item, live);
        let (schema, preset_paths) = (schema?.cloned(), preset_paths?);
        let mut paths: Vec<Path> = rules.iter().map(|rule| stored_path(item, rule)).collect();
        paths.extend(preset_paths.iter().cloned());
        paths.extend(live.annotations_owned_by(|manager| config.chooses(manager)));
        // A recording that was made without `managers` has cut them, and it would seem that they own nothing.
        if !config.managers.is_empty() && !live.has(OWNERS) {
            paths.push(Path::of_keys(OWNERS));
        }
        let mut live = live.twin_of(item, &Purpose { paths: &paths, needs_owners })?.root.canonical();
        // This annotation holds every value of the object, and must never be preserved.
        live.remove_all(Vec::from_iter(live.locate(&["metadata", "annotations", LAST_APPLIED])));
        Ok(Self { live, schema, selection, preset_paths })
    }

    /// `managed_spec` is the part of the item's spec that an overlay takes from the input.
    pub fn apply(&self, item: &mut Item, managed_spec: Option<&FieldSet>) -> Result<(), Problem> {
        let Selection { config, rules, is_overlaid } = &self.selection;
        let all = FieldSet::of_managers(&self.live, |_| true)?;
        let of_same_kind = item.with_root(Value::null());
        let pairing = Pairing { types: of_same_kind.types(self.schema.as_deref()), fields: all.as_ref() };
        let written = (item.is_secret() || item.is_config_map()).then(|| item.clone());
        if *is_overlaid
            && let Some(spec) = config_connector::overlay(item.root.get("spec"), self.live.get("spec"), managed_spec)
        {
            put(&mut item.root, "spec", spec);
        }
        let owned = FieldSet::of_managers(&self.live, |manager| config.chooses(manager))?;
        if let (Some(owned), Some(all)) = (owned, &all) {
            Copier::new(&pairing, false).owned(&owned.without("status"), all, &mut item.root, &self.live);
        }
        for path in &self.preset_paths {
            Copier::new(&pairing, false).path(&path.0, &mut item.root, Some(&self.live))?;
        }
        for rule in rules {
            if Item::is_type_path(&rule.target.path) {
                return Err(problem!(EditFailed, "{} can't be preserved", rule.target.path));
            }
            let path = stored_path(item, rule);
            let is_data = matches!(path.0.first(), Some(Segment::Key(field)) if written.is_some() && item.data_map(field).is_some());
            Copier::new(&pairing, rule.removes && !is_data).path(&path.0, &mut item.root, Some(&self.live))?;
        }
        if let Some(written) = written {
            if item.is_secret() {
                self.drop_overriding_string_data(&written, item);
            }
            restore_new_keys(&written, item)?;
        }
        Ok(())
    }

    /// `stringData` beats `data` when it is applied, which would undo a preserved key.
    fn drop_overriding_string_data(&self, written: &Item, item: &mut Item) {
        let Some(live_data) = self.live.locate(&[SECRET_DATA.field]) else { return };
        let paths = self.selection.rules.iter().map(|rule| stored_path(item, rule));
        let named: BTreeSet<_> = paths.flat_map(|path| path.find(&self.live)).collect();
        let is_preserved = |key: &&str| {
            let keys = [SECRET_DATA.field, key];
            self.live.locate(&keys).is_some_and(|at| {
                named.contains(&at) || named.contains(&live_data) || item.root.dig(&keys) != written.root.dig(&keys)
            })
        };
        let keys = item.root.entries_at(&[STRING_DATA.field]).iter().map(|entry| &*entry.key);
        let overriding: Vec<_> =
            keys.filter(is_preserved).filter_map(|key| item.root.locate(&[STRING_DATA.field, key])).collect();
        if !overriding.is_empty() {
            item.root.remove_all(overriding);
            if item.root.get(STRING_DATA.field).is_some_and(Node::is_empty_collection) {
                item.root.remove(STRING_DATA.field);
            }
        }
    }
}

fn stored_path(item: &Item, rule: &PathRule) -> Path {
    if item.is_secret() { data::stored_path(&rule.target.path) } else { rule.target.path.clone() }
}

/// A key that is new in the input is absent live. If a whole live map took its place, it would never be made.
fn restore_new_keys(written: &Item, preserved: &mut Item) -> Result<(), Problem> {
    let kept: BTreeSet<String> = preserved.data().into_keys().map(str::to_owned).collect();
    for (key, data::Datum { map, node }) in written.data().into_iter().filter(|(key, _)| !kept.contains(*key)) {
        let restored = Path::of_keys(&[map.field, key]).set(&mut preserved.root, &node.to_value());
        restored.map_err(|cause| problem!(EditFailed, "can't keep a new key in `{}`: {cause}", map.field))?;
    }
    Ok(())
}
