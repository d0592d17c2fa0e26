//! Live fields of which it can't be known whether they are secret, because no rendered field stands in their place.

use crate::object::field_set::{FieldSet, Ownership};
use crate::object::manager::Manager;
use crate::object::{Item, pairing};
use crate::yaml::{Content, Node, Value};

/// Why an object's unmatched fields could hold secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// This render puts secrets into the object, or may. An earlier one may have put them into other fields.
    TakesSecrets,
    /// This render doesn't have the object, so nothing says what whoever wrote it put there.
    NotRendered,
}

/// The fields that a deploying tool may have written. Those that only a server or a controller wrote hold no secret.
pub struct DoubtfulFields<'d> {
    live: &'d Item<'d>,
    doubt: Doubt,
    last_applied: Option<Value>,
    /// The fields that deploying tools own. None if `managedFields` names no such tool, or can't be read.
    deployed: Option<FieldSet>,
    /// Whether anything says who wrote what. If not, every field is doubtful.
    has_evidence: bool,
}

impl<'d> DoubtfulFields<'d> {
    pub fn new(live: &'d Item<'d>, doubt: Doubt) -> Self {
        let last_applied = live.last_applied();
        // Client-side apply also owns the defaults that it caused, and the last-applied copy is exact.
        let deploys = |manager: &Manager| {
            (manager.applied || manager.is_client())
                && manager.subresource.is_empty()
                && !(last_applied.is_some() && manager.name == "kubectl-client-side-apply")
        };
        let has_deployer = Manager::all_of(&live.root).any(|manager| deploys(&manager));
        let deployed = if has_deployer { FieldSet::of_managers(&live.root, deploys).ok().flatten() } else { None };
        let has_evidence = if has_deployer { deployed.is_some() } else { last_applied.is_some() };
        Self { live, doubt, last_applied, deployed, has_evidence }
    }

    /// Whether the scalar at `location` could be a secret.
    pub fn contains(&self, location: &[usize]) -> bool {
        let root = &self.live.root;
        let key = |depth: usize| root.at(location.get(..depth)?)?.key_at(*location.get(depth)?);
        match (key(0), key(1)) {
            _ if !root.at(location).is_some_and(|value| self.doubt.covers(value)) => false,
            (Some("status"), _) => false,
            // Tools keep whole copies of what they applied in annotations, and don't count those as applied.
            (Some("metadata"), Some("annotations")) => true,
            (Some("metadata"), _) if self.doubt == Doubt::NotRendered => false,
            _ => !self.has_evidence || self.was_deployed(location),
        }
    }

    fn was_deployed(&self, location: &[usize]) -> bool {
        let is_applied = |applied: &Value| {
            // A list without keys is applied whole, and its items may have changed since.
            let parent = &location[..location.len().saturating_sub(1)];
            let is_in_list = self.live.root.at(parent).is_some_and(Node::is_list);
            pairing::counterpart(self.live, if is_in_list { parent } else { location }, applied).is_some()
        };
        self.last_applied.as_ref().is_some_and(is_applied)
            || self.deployed.as_ref().is_some_and(|set| set.ownership(&self.live.root, location) != Ownership::NotOwned)
    }
}

impl Doubt {
    /// A filter can turn a secret into a number, so numbers count where this render's config lets secrets in.
    pub fn covers(self, value: &Node) -> bool {
        match value.content() {
            Content::Text(text) => !text.is_empty(),
            Content::Int(_) | Content::Float(_) => self == Self::TakesSecrets,
            _ => false,
        }
    }
}
