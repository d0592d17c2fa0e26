//! The whole live version of a rendered object, for the steps and reports that lay the two side by side.

use std::collections::HashSet;

use super::object::Object;
use super::reader::Reader;
use crate::diagnostics::Problem;
use crate::kinds::data::{self, SECRET_DATA};
use crate::object::manager::Manager;
use crate::object::{Item, LAST_APPLIED};
use crate::secrets::doubt::{Doubt, Doubter};
use crate::secrets::places::Places;
use crate::secrets::withheld::{fake, holds_withheld, refuse_withheld};
use crate::yaml::{Location, Node, Path, Segment, Value};

/// What a twin is wanted for, so that a recording keeps enough of it.
#[derive(Default)]
pub struct Purpose<'p> {
    /// The fields that may be copied out of it.
    pub paths: &'p [Path],
    /// It matters who owns what, and what was applied last.
    pub needs_owners: bool,
}

impl Reader<'_> {
    /// Whether this render puts secrets into the object, or its config lets it.
    pub(super) fn takes_secrets(&self, live: &Item, rendered: Option<&Item>) -> bool {
        let is_holder = |item: &Item| self.secrecy.holders.iter().any(|selector| self.context.matches(selector, item));
        !live.is_secret()
            && (is_holder(live) || rendered.is_some_and(|item| is_holder(item) || item.root.holds_sensitive()))
    }

    /// The rendered object that a live one is held against, with every place marked that is meant for a secret.
    pub(super) fn wanted_form(&self, rendered: &Item) -> Value {
        let (mut root, gaps) = (rendered.root.to_value(), self.secret_gaps.borrow());
        for path in rendered.id.and_then(|id| gaps.get(&id)).into_iter().flatten() {
            mark_all(&mut root, &path.find(&rendered.root));
        }
        self.stored_form(rendered, root)
    }

    /// `root`, which is some version of `item`, as a server would store it. A Secret's hidden fields are marked.
    pub fn stored_form(&self, item: &Item, mut root: Value) -> Value {
        if item.is_secret() {
            data::fold_string_data(&mut root);
            let hidden = self.secrecy.hidden_fields(item, &root);
            mark_all(&mut root, &hidden);
        }
        root
    }
}

pub fn mark_all<'l>(root: &mut Node, locations: impl IntoIterator<Item = &'l Location>) {
    for location in locations {
        root.at_mut(location).into_iter().for_each(Node::mark_sensitive);
    }
}

/// The fields that `paths` name one by one. Whoever names a field vouches for it, as they don't for a `*` or a whole map.
pub fn named_fields<'p>(paths: impl IntoIterator<Item = &'p Path>, root: &Node) -> HashSet<Location> {
    let named = paths.into_iter().filter(|path| matches!(path.0.last(), Some(Segment::Key(_))));
    named.flat_map(|path| path.find(root)).collect()
}

impl Object<'_> {
    /// The paths of the annotations that the chosen managers own. A recording drops those that churn, unless they are needed.
    pub fn annotations_owned_by(&self, is_chosen: impl Fn(&Manager) -> bool) -> Vec<Path> {
        let fields = Manager::all_of(&self.item.root).filter(is_chosen).filter_map(|manager| manager.fields);
        let owned = fields.flat_map(|fields| fields.entries_at(&["f:metadata", "f:annotations"]));
        let keys = owned.filter_map(|entry| entry.key.strip_prefix("f:")).filter(|key| *key != LAST_APPLIED);
        keys.map(|key| Path::of_keys(&["metadata", "annotations", key])).collect()
    }

    /// A copy of this live object, in which all that is secret in the place of `rendered`'s fields, or could be, is marked.
    ///
    /// Values that a recording withholds stay in it. The pipeline refuses those that reach the output.
    pub fn twin_of(&self, rendered: &Item, purpose: &Purpose) -> Result<Item<'static>, Problem> {
        let (reader, live) = (self.reader, self.item);
        self.note(|usage| {
            usage.needed.extend(purpose.paths.iter().cloned());
            usage.needs_owners |= purpose.needs_owners;
        });
        if let Some(owners) = live
            .root
            .dig(&["metadata", "managedFields"])
            .filter(|_| purpose.needs_owners && !reader.policy.fakes_secrets)
        {
            refuse_withheld(owners, || live.reference().to_string())?;
        }
        let mut copy = reader.stored_form(live, live.root.to_value());
        let takes_secrets = reader.takes_secrets(live, Some(rendered));
        if takes_secrets || live.is_secret() {
            let wanted = reader.wanted_form(rendered);
            let places = Places::find(live, &copy, Some(&wanted), &|node| node.is_sensitive());
            mark_all(&mut copy, &places.secret);
            if takes_secrets {
                let (doubter, named) =
                    (Doubter::new(live, Doubt::TakesSecrets), named_fields(purpose.paths, &live.root));
                mark_all(&mut copy, places.unmatched.iter().filter(|at| !named.contains(*at) && doubter.doubts(at)));
                mark_all(&mut copy, &live.root.locate(&["metadata", "annotations", LAST_APPLIED]));
            }
        }
        if reader.policy.fakes_secrets {
            if let Some(data) = copy.get_mut(SECRET_DATA.field).filter(|_| live.is_secret()) {
                fake(data, SECRET_DATA.field, true);
            }
            fake(&mut copy, "", false);
        }
        reader.gave_withheld.set(reader.gave_withheld.get() || holds_withheld(&copy));
        Ok(live.with_root(copy))
    }
}
