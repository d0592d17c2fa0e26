//! The whole live version of a rendered object, for the steps and reports that lay the two side by side.

use super::object::Object;

use crate::diagnostics::Problem;
use crate::kinds::data::SECRET_DATA;
use crate::object::fields_read::{named_fields, within};
use crate::object::manager::Manager;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::doubt::{Doubt, DoubtfulFields};
use crate::secrets::places::Places;
use crate::secrets::replaced::replaced_by_secrets;
use crate::secrets::withheld::{fake, holds_withheld, refuse_withheld};
use crate::yaml::Path;

/// What a twin is wanted for, so that a recording keeps enough of it.
#[derive(Default)]
pub struct Purpose<'p> {
    /// The fields that may be copied out of it.
    pub paths: &'p [Path],
    /// The caller goes by who owns each field, and by what was applied last.
    pub needs_owners: bool,
}

impl Object<'_> {
    /// The paths of the annotations that the chosen managers own. A recording drops those that churn, unless they are needed.
    pub fn annotations_owned_by(&self, is_chosen: impl Fn(&Manager) -> bool) -> Vec<Path> {
        let fields = Manager::all_of(&self.item.root).filter(is_chosen).filter_map(|manager| manager.fields);
        let owned = fields.flat_map(|fields| fields.entries_at(&["f:metadata", "f:annotations"]));
        let keys = owned.filter_map(|entry| entry.key.strip_prefix("f:")).filter(|key| *key != LAST_APPLIED);
        keys.map(|key| Path::of_keys(&["metadata", "annotations", key])).collect()
    }

    /// A copy of this live object. Each field is marked that stands where `rendered` has a secret, or that may hold one.
    ///
    /// Values that a recording withholds stay in it. The pipeline refuses those that reach the output.
    pub fn twin_of(&self, rendered: &Item, purpose: &Purpose) -> Result<Item<'static>, Problem> {
        let (reader, live) = (self.reader, self.item);
        purpose.paths.iter().try_for_each(|path| self.refuse_cut(path))?;
        self.note(|usage| {
            usage.needed.extend(purpose.paths.iter().cloned());
            usage.needs_owners |= purpose.needs_owners;
        });
        if purpose.needs_owners
            && !reader.policy.fakes_secrets
            && let Some(owners) = live.root.dig(&["metadata", "managedFields"])
        {
            refuse_withheld(owners, || live.reference().to_string())?;
        }
        let mut copy = reader.secrecy().stored_form(live, live.root.to_value());
        let takes_secrets = reader.secrets.takes_secrets(live, Some(rendered));
        if takes_secrets || live.is_secret() {
            let wanted = reader.secrets.marked_rendered(rendered);
            let places = Places::find(live, &copy, Some(&wanted), &|node| node.is_sensitive());
            copy.mark_all(&places.secret);
            if takes_secrets {
                let doubtful = DoubtfulFields::new(live, Doubt::TakesSecrets);
                let named = named_fields(purpose.paths, &live.root);
                copy.mark_all(places.unmatched.iter().filter(|at| !named.contains(*at) && doubtful.contains(at)));
                copy.mark_all(&live.root.locate(&["metadata", "annotations", LAST_APPLIED]));
            }
        }
        let is_kept = within(purpose.paths, &live.root);
        copy.mark_all(replaced_by_secrets(live, &rendered.root).iter().filter(|at| !is_kept(at)));
        if reader.policy.fakes_secrets {
            if let (true, Some(data)) = (live.is_secret(), copy.get_mut(SECRET_DATA.field)) {
                fake(data, SECRET_DATA.field, true);
            }
            fake(&mut copy, "", false);
        }
        reader.gave_withheld.set(reader.gave_withheld.get() || holds_withheld(&copy));
        Ok(live.with_root(copy))
    }
}
