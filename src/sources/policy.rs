//! What one render may read.

use std::str::FromStr;

use crate::kinds::{Kind, KindName};
use crate::object::Address;

/// Objects that the caller lets a render read.
#[derive(Clone, Debug)]
pub struct Grant(Address);

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Address::parse_grant(text).map(Self)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// None lets everything be read.
    pub grants: Option<Vec<Grant>>,
    /// The Argo CD project whose grants these are.
    pub project: Option<String>,
    /// Argo CD may commit the output, so no Secret is read, whatever the grants say.
    pub is_for_hydrator: bool,
    /// No secret value is read. What needs one is left for a second run.
    pub defers_secrets: bool,
    /// Stand-ins take the place of the values that a recording withholds.
    pub fakes_secrets: bool,
    /// The live object answers for a SOPS document that no key decrypts. It may have an older value than the input.
    pub reads_live_for_encrypted: bool,
    /// The reads go into a recording, so a step may also ask what it would need to know of a later input.
    pub is_recorded: bool,
}

impl Policy {
    /// `name` is none for a list, which only a grant of every name covers.
    pub fn allows(&self, kind: &Kind, namespace: &str, name: Option<&str>) -> bool {
        let Some(grants) = &self.grants else { return true };
        grants.iter().any(|Grant(grant)| {
            // A bare `secret` means the built-in kind, not a custom one of the same name.
            let built_in = grant.kind.as_ref().and_then(KindName::built_in);
            grant.has_kind(kind)
                && built_in.is_none_or(|built_in| built_in.group == kind.group)
                && grant.has_namespace(namespace)
                && name.map_or(grant.name.is_none(), |name| grant.has_name(name))
        })
    }
}
