//! What is to be copied into one object, and the copying.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::config::{PathRule, PreserveConfig};
use super::copy::Copier;
use super::presets::Presets;
use crate::diagnostics::{Diagnostic, Problem, problem};
use crate::kinds::Schema;
use crate::kinds::data::{self, SECRET_DATA, STRING_DATA};
use crate::object::field_set::FieldSet;
use crate::object::pairing::Pairing;
use crate::object::{Item, LAST_APPLIED, config_connector};
use crate::sources::{Lookup, Purpose, Sources};
use crate::yaml::{Node, Path, Value};

/// What the config's selectors ask for in one object.
pub struct Selected {
    /// Numbers of path rules.
    pub rules: Vec<usize>,
    pub is_overlaid: bool,
}

pub struct Task {
    pub live: Value,
    schema: Option<Arc<Schema>>,
    wishes: Selected,
    preset_paths: Vec<Path>,
}

impl Task {
    /// None if the item isn't live.
    pub fn plan(
        config: &PreserveConfig,
        rules: &[PathRule],
        wishes: Selected,
        presets: &Presets,
        item: &Item,
        sources: &Sources,
    ) -> Lookup<Self> {
        let Some(live) = sources.live_version(item)? else { return Ok(None) };
        let needs_owners = !wishes.rules.is_empty() || !config.managers.is_empty();
        // Both are asked for before either can fail, so that they are fetched together.
        let (schema, preset_paths) =
            (if needs_owners { sources.schema(item) } else { Ok(None) }, presets.paths(item, live));
        let (schema, preset_paths) = (schema?.cloned(), preset_paths?);
        let mut paths: Vec<Path> = wishes.rules.iter().map(|&number| stored_path(item, &rules[number])).collect();
        paths.extend(preset_paths.iter().cloned());
        paths.extend(live.annotations_owned_by(|manager| config.chooses(manager)));
        let mut live = live.twin_of(item, &Purpose { paths: &paths, needs_owners })?.root.canonical();
        // It holds every value of the object, and is never one to preserve.
        live.remove_all(Vec::from_iter(live.locate(&["metadata", "annotations", LAST_APPLIED])));
        Ok(Some(Self { live, schema, wishes, preset_paths }))
    }

    /// Notes in `has_matched` which rules met a field, and gives warnings.
    pub fn apply(
        &self,
        config: &PreserveConfig,
        rules: &[PathRule],
        managed_spec: Option<&FieldSet>,
        item: &mut Item,
        has_matched: &mut [Option<bool>],
    ) -> Result<Vec<Diagnostic>, Problem> {
        let all = FieldSet::of_managers(&self.live, |_| true)?;
        let of_same_kind = item.with_root(Value::null());
        let pairing = Pairing { types: of_same_kind.types(self.schema.as_deref()), fields: all.as_ref() };
        let written = (item.is_secret() || item.is_config_map()).then(|| item.clone());
        if self.wishes.is_overlaid
            && let Some(spec) = config_connector::overlay(item.root.get("spec"), self.live.get("spec"), managed_spec)
        {
            match item.root.get_mut("spec") {
                Some(written) => written.assign(spec),
                None => item.root.set("spec", spec),
            }
        }
        if let Some((owned, all)) =
            FieldSet::of_managers(&self.live, |manager| config.chooses(manager))?.zip(all.as_ref())
        {
            Copier::new(&pairing, false).owned(&owned.without("status"), all, &mut item.root, &self.live);
        }
        for path in &self.preset_paths {
            Copier::new(&pairing, false).path(&path.0, &mut item.root, Some(&self.live))?;
        }
        for &number in &self.wishes.rules {
            let rule = &rules[number];
            if Item::is_type_path(&rule.target.path) {
                return Err(problem!(EditFailed, "{} can't be preserved", rule.target.path));
            }
            let (mut copier, path) = (Copier::new(&pairing, rule.removes), stored_path(item, rule));
            // A new key that is written in `stringData` is in neither object's `data`.
            let is_new_key = written.as_ref().is_some_and(|written| !path.find(&folded(written)).is_empty());
            copier.path(&path.0, &mut item.root, Some(&self.live))?;
            *has_matched[number].get_or_insert(false) |= copier.has_matched || is_new_key;
        }
        let Some(written) = written else { return Ok(Vec::new()) };
        if item.is_secret() {
            self.drop_overriding_string_data(rules, &written, item);
        }
        Ok(lost_keys(&written, item))
    }

    /// `stringData` beats `data` when it is applied, which would undo a preserved key.
    fn drop_overriding_string_data(&self, rules: &[PathRule], written: &Item, item: &mut Item) {
        let Some(live_data) = self.live.locate(&[SECRET_DATA.field]) else { return };
        let named: BTreeSet<_> =
            self.wishes.rules.iter().flat_map(|&number| stored_path(item, &rules[number]).find(&self.live)).collect();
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

fn folded(item: &Item) -> Value {
    let mut root = item.root.to_value();
    data::fold_string_data(&mut root);
    root
}

/// A key that is new in the input is absent live, so preserving it keeps it from ever being made.
fn lost_keys(written: &Item, preserved: &Item) -> Vec<Diagnostic> {
    let (kept, all) = (preserved.data(), written.data());
    let lost = all.iter().filter(|(key, datum)| {
        !kept.contains_key(*key) && !written.root.get(datum.map.field).is_some_and(Node::is_sensitive)
    });
    let warning = |(key, datum): (&&str, &data::Datum)| {
        let problem =
            problem!(LostKey, "the key `{key}` is removed, because it is preserved and the live object lacks it")
                .help("to keep the input's value until there is a live one, use --keep-live or `preserve.keepLive`");
        written.diagnose(&written.root.locate(&[datum.map.field, key]).unwrap_or_default(), problem)
    };
    lost.map(warning).collect()
}
