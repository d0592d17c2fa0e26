//! Works out the object that a server would hold after an apply.

use super::history::History;
use super::merge::{Caveats, Merge, Past};
use super::options::Method;
use super::refill::Refill;
use super::versions;
use crate::kinds::Slot;
use crate::kinds::data::{SECRET_DATA, STRING_DATA};
use crate::object::Item;
use crate::sources::Reader;
use crate::yaml::{Node, Path, Value};

pub struct Prediction {
    pub object: Value,
    pub caveats: Caveats,
}

pub struct Apply<'a> {
    pub root: &'a Slot<'a>,
    pub wanted: &'a Value,
    /// The whole live object, and the part of it that an apply can change.
    pub twin: &'a Item<'a>,
    pub live: &'a Value,
    pub refill: Refill<'a>,
    pub reader: &'a Reader<'a>,
}

impl Apply<'_> {
    pub fn predict(&self, history: &History) -> Prediction {
        let item = self.refill.item;
        // Helm owns `data` whichever field the chart wrote, and is taken to have written the one that it does now.
        let has = |field| self.wanted.get(field).is_some();
        let wrote_text =
            history.method == Method::Helm && item.is_secret() && has(STRING_DATA.field) && !has(SECRET_DATA.field);
        let without_data = wrote_text.then(|| history.ours.clone().without(SECRET_DATA.field));
        let ours = without_data.as_ref().unwrap_or(&history.ours);
        let past = Past { applied: history.applied.as_ref(), ours: Some(ours), theirs: Some(&history.theirs) };
        let mut merge = Merge { method: history.method, is_strategic: self.root.is_typed, caveats: Caveats::default() };
        let mut merged = self.reader.secrecy().stored_form(item, merge.value(self.root, self.wanted, self.live, past));
        let unchanged = &mut merge.caveats.unchanged;

        let owned_text = history.ours.field(if wrote_text { SECRET_DATA.field } else { STRING_DATA.field });
        let was_text = |key: &str| match &history.applied {
            Some(applied) => applied.dig(&[STRING_DATA.field, key]).is_some(),
            None => owned_text.has_leaf(key),
        };
        let is_wanted = |key: &str| {
            item.data_maps().iter().any(|map| self.wanted.dig(&[map.field, key]).is_some_and(|value| !value.is_null()))
        };
        let keys = merged.entries_at(&[SECRET_DATA.field]).iter().map(|entry| &*entry.key);
        for key in keys.filter(|key| item.is_secret() && was_text(key) && !is_wanted(key)) {
            let path = Path::of_keys(&[SECRET_DATA.field, key]);
            unchanged.push((path, "a key that was written in `stringData` stays in `data`"));
        }
        unchanged.extend(self.follow_account_name(&mut merged).map(|path| (path, "`serviceAccountName` overrides it")));

        if let Some(spec) = merged.get_mut("spec") {
            // An update can't change a Namespace's finalizers, and clears the settings of an affinity that is off.
            if item.is("", "Namespace") {
                spec.remove("finalizers");
            } else if item.is("", "Service") && spec.str_at(&["sessionAffinity"]) != Some("ClientIP") {
                spec.remove("sessionAffinityConfig");
            } else if item.is("", "PersistentVolumeClaim") {
                // The server drops a data source that names no kind.
                spec.remove_if_empty(&["dataSource"]);
            } else if let Some(field) = versions::kept_target(self.twin, history)
                && let (None, Some(target)) = (spec.get(field), self.live.dig(&["spec", field]))
            {
                spec.set(field, target.clone());
                unchanged.push((Path::of_keys(&["spec", field]), "it was applied in another API version"));
            }
        }

        let (object, kept) = self.refill.run(self.root, &merged, self.live);
        // A null asks the server to choose, so nobody expects the value to go.
        let is_null =
            |path: &Path| path.find(self.wanted).iter().any(|at| self.wanted.at(at).is_some_and(Node::is_null));
        unchanged
            .extend(kept.into_iter().filter(|path| !is_null(path)).map(|path| (path, "the server keeps its value")));
        Prediction { object, caveats: merge.caveats }
    }

    /// `serviceAccount` is an old name, which the server overwrites. Gives its path if that undoes the manifest's value.
    fn follow_account_name(&self, merged: &mut Value) -> Option<Path> {
        if !self.root.is_typed {
            return None;
        }
        let template = self.refill.item.pod_template_keys()?;
        let [old_name, new_name] =
            ["serviceAccount", "serviceAccountName"].map(|key| [&template[..], &["spec", key]].concat());
        let is_set = |name: &&Node| name.as_str().is_some_and(|name| !name.is_empty());
        let account = merged.dig(&new_name).filter(is_set)?.clone();
        let written = self.wanted.dig(&old_name).filter(is_set).filter(|written| **written != account)?;
        merged.at_mut(&merged.locate(&old_name)?)?.replace(account.sensitive_if(written.is_sensitive()));
        Some(Path::of_keys(&old_name))
    }
}
