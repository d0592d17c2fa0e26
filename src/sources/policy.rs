//! What one render may read.

use std::str::FromStr;

use crate::diagnostics::{Problem, problem};
use crate::kinds::{Kind, KindName};
use crate::object::Address;

/// Objects, or secrets in a store, that the caller lets a render read.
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
    /// None lets every object be read.
    pub grants: Option<Vec<Grant>>,
    /// The same for stores, which are the caller's even where live state is an app's own fixtures.
    pub store_grants: Option<Vec<Grant>>,
    /// The Argo CD project whose grants these are.
    pub project: Option<String>,
    /// Argo CD may commit the output, so no Secret is read, whatever the grants say.
    pub is_for_hydrator: bool,
    /// No secret value is read. What needs one is left for a second run.
    pub defers_secrets: bool,
    /// No secret value is read. A Secret that needs one becomes an ExternalSecret.
    pub makes_external_secrets: bool,
    /// Stand-ins take the place of the values that a recording withholds.
    pub fakes_secrets: bool,
    /// The live object answers for a SOPS document that no key decrypts. It may have an older value than the input.
    pub reads_live_for_encrypted: bool,
    /// The reads go into a recording, so a step may also ask what it would need to know of a later input.
    pub is_recorded: bool,
}

impl Policy {
    pub fn withholds_secrets(&self) -> bool {
        self.defers_secrets || self.makes_external_secrets
    }

    /// The flag that keeps secrets from being read, for messages.
    pub fn withholding_flag(&self) -> &'static str {
        if self.defers_secrets { "--defer-secrets" } else { "--external-secrets" }
    }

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

    /// No grant of objects covers a store, however wide it is.
    pub fn allows_stored(&self, address: &str) -> bool {
        self.store_grants.as_ref().is_none_or(|grants| grants.iter().any(|Grant(grant)| grant.has_stored(address)))
    }

    /// For what no grant covers. `grant` is the narrowest that would.
    pub fn refusal(&self, grant: &str) -> Problem {
        let (flag, help) = match &self.project {
            Some(project) => ("--allow-project", format!("the operator can add `--allow-project {project}={grant}`")),
            None => ("--allow", format!("the caller can add `--allow {grant}`")),
        };
        problem!(ReadRefused, "{flag} doesn't cover {grant}").help(help)
    }
}
