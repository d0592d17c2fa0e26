//! Compares a SOPS document, which the deployer decrypts before it applies it.
//!
//! Without the key, all that SOPS leaves in the clear is still compared: the object's existence, and its keys.

use super::verdict::Finding;
use super::{Differ, FOR_APPLY};
use crate::diagnostics::{MASK, Problem, problem};
use crate::kinds::data::{SECRET_DATA, STRING_DATA};
use crate::object::{Item, holds_ciphertext, is_ciphertext};
use crate::secrets::sops::stand_in;
use crate::secrets::withheld::holds_withheld;
use crate::sources::Object;
use crate::yaml::{Node, Value, encode_base64};

/// The object that is applied. Its encrypted values are marked as secret, and are stand-ins if there is no key.
pub fn opened(item: &Item) -> Item<'static> {
    let fields = item.readable().entries().iter().filter(|entry| entry.key != "sops");
    let open = |key: &str, value: &Node| match holds_ciphertext(value) {
        true => stand_in(value, key, item.holds_base64(key)),
        false => value.to_value(),
    };
    item.with_root(Value::map(fields.map(|entry| (&*entry.key, open(&entry.key, &entry.value)))))
}

impl Differ<'_> {
    pub(super) fn compare_encrypted(&self, item: &Item, opened: &Item, live: Object) -> Result<Finding, Problem> {
        // An operator's own kind, such as a SopsSecret, is still encrypted in the cluster.
        if live.is_encrypted() && item.built_in_kind().is_none() {
            return self.compare_with_live(item, live, live.twin_of(item, &FOR_APPLY)?);
        }
        let mut twin = live.twin_of(opened, &FOR_APPLY)?;
        twin.root.remove("sops");
        let has_key = !holds_ciphertext(item.readable());
        let has_live_values = !live.is_encrypted() && !live.has_stand_ins() && !holds_withheld(&twin.root);
        if has_key && has_live_values {
            return self.compare_with_live(opened, live, twin);
        }
        let mut wanted = opened.root.to_value();
        if item.is_secret() {
            level_data(item, &mut wanted, &mut twin.root, has_live_values);
        }
        level(&mut wanted, &mut twin.root);
        let mut finding = self.compare_with_live(&item.with_root(wanted), live, twin)?;
        let remark = problem!(NotCompared, "its encrypted values are not compared");
        let help = (!has_key).then_some("to compare them, pass --decrypt sources, with the key");
        finding.remarks.push(remark.help_if_any(help));
        Ok(finding)
    }
}

/// Gives each key of a Secret that can't be compared one value on both sides, whichever map it is written in.
fn level_data(item: &Item, wanted: &mut Value, live: &mut Value, has_live_values: bool) {
    let encoded = || Value::from(encode_base64(MASK.as_bytes()));
    let written = item.data();
    let is_clear = |key: &str| has_live_values && written.get(key).is_some_and(|datum| !is_ciphertext(datum.node));
    let overwrite = |root: &mut Value, field: &str, value: Value| {
        let Some(map) = root.get_mut(field) else { return };
        let keys = Vec::from_iter(map.entries().iter().map(|entry| entry.key.to_string()).filter(|key| !is_clear(key)));
        for key in keys {
            map.set(&key, value.clone().sensitive_if(true));
        }
    };
    overwrite(live, SECRET_DATA.field, encoded());
    overwrite(wanted, SECRET_DATA.field, encoded());
    overwrite(wanted, STRING_DATA.field, MASK.into());
}

/// Makes the two sides equal wherever `wanted` has an encrypted value, and `live` has any.
fn level(wanted: &mut Value, live: &mut Value) {
    if !wanted.is_collection() && wanted.is_sensitive() && !live.is_collection() {
        let value = if holds_withheld(live) { MASK.into() } else { live.clone() }.sensitive_if(true);
        live.replace(value.clone());
        wanted.replace(value);
        return;
    }
    for index in 0..wanted.child_count() {
        let position = wanted.key_at(index).map_or(live.is_list().then_some(index), |key| live.position(key));
        if let Some((wanted, live)) = wanted.child_mut(index).zip(position.and_then(|at| live.child_mut(at))) {
            level(wanted, live);
        }
    }
}
