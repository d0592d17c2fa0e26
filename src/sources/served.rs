//! A whole object, for a chart's `lookup`.
//!
//! Nothing shows which fields a template reads. So the chart is taken to read those whose keys its text names, and
//! those whose values show in its output.

use std::collections::BTreeSet;

use super::object::Object;
use super::recording::{may_be_cut, remove_volatile};
use crate::diagnostics::Problem;
use crate::kinds::data::SECRET_DATA;
use crate::object::fields_read::FieldsRead;
use crate::secrets::recorded::has_password_in_url;
use crate::secrets::withheld::{fake, holds_withheld, is_withheld, refuse_withheld};
use crate::yaml::{Location, Node, Path, Value};

/// Fields that a recording usually cuts. So that a replay gives the same, a chart gets only those that it names.
const VOLATILE: [&[&str]; 7] = [
    &["metadata", "deletionTimestamp"],
    &["metadata", "generateName"],
    &["status"],
    &["metadata", "uid"],
    &["metadata", "creationTimestamp"],
    &["metadata", "generation"],
    &["metadata", "resourceVersion"],
];

const LABEL_MAPS: [&str; 4] = ["labels", "matchLabels", "selector", "nodeSelector"];

fn scalars(root: &Node) -> Vec<Location> {
    root.find_all(&|node| !node.is_collection())
}

impl Object<'_> {
    /// `names` are the words that the chart may use as keys. Secret fields are marked. Withheld values that the chart
    /// doesn't name stay as placeholders.
    pub fn for_chart(&self, names: &BTreeSet<String>) -> Result<Value, Problem> {
        let (reader, owner) = (self.reader, || self.reference().to_string());
        let is_named = |keys: &&[&str]| keys.last().is_some_and(|key| names.contains(*key));
        let counters = names.iter().map(|name| Path::of_keys(&["metadata", "annotations", name])).filter(may_be_cut);
        let needed = BTreeSet::from_iter(VOLATILE.into_iter().filter(is_named).map(Path::of_keys).chain(counters));
        needed.iter().try_for_each(|path| self.refuse_cut(path))?;
        let mut root = self.item.to_typed_value();
        self.refuse_unresolved(&Path::default(), &root)?;
        remove_volatile(&mut root, &FieldsRead { needed: needed.clone(), ..FieldsRead::default() });
        if let (true, Some(data)) = (self.is_config_map(), root.get_mut("data")) {
            data.spell_out();
        }
        root = reader.secrecy().stored_form(self.item, root);
        let mut named = scalars(&root);
        // Labels are no secret, and a chart often takes all of them without naming one.
        let is_label = |at: &Location| {
            let map = at.split_last().and_then(|(_, map)| root.last_key(map));
            map.is_some_and(|map| LABEL_MAPS.contains(&map) && names.contains(map))
        };
        named.retain(|at| root.last_key(at).is_some_and(|key| names.contains(key)) || is_label(at));
        self.note(|usage| usage.needed.extend(needed));
        // Such a password is kept only if the output shows it anyway.
        let has_password = |at: &&Location| root.at(at).and_then(Node::as_str).is_some_and(has_password_in_url);
        self.note_shown(&root, named.iter().filter(|at| !has_password(at)));

        if let (true, Some(data)) = (self.is_secret(), root.get_mut(SECRET_DATA.field)) {
            *data = self.release(&Path::of_keys(&[SECRET_DATA.field]), data.take())?;
        }
        if reader.policy.fakes_secrets {
            reader.log.borrow_mut().gave_stand_ins |= holds_withheld(&root);
            fake(&mut root, "", false);
        }
        named.iter().filter_map(|at| root.at(at)).try_for_each(|field| refuse_withheld(field, owner))?;
        root.mark_all(&root.find_all(&is_withheld));
        Ok(root)
    }

    /// Notes which values of `served` stand in the chart's `output`, so that a recording keeps them.
    pub fn note_copies(&self, served: &Value, output: &str) {
        let is_copied = |at: &&Location| served.at(at).and_then(Node::as_str).is_some_and(|text| output.contains(text));
        self.note_shown(served, scalars(served).iter().filter(is_copied));
    }

    fn note_shown<'l>(&self, root: &Node, fields: impl Iterator<Item = &'l Location>) {
        let masker = self.reader.masker(&[]);
        let is_open = |at: &&Location| root.at(at).is_some_and(|node| !node.is_sensitive() && !masker.finds_in(node));
        let paths = Vec::from_iter(fields.filter(is_open).map(|at| Path::of_location(root, at)));
        self.note(|usage| usage.shown.extend(paths));
    }
}
