//! What one render may read.

use std::str::FromStr;

use crate::kinds::{Kind, KindName};
use crate::yaml::glob_matches;

/// Stands for the namespace of objects that have none.
pub const CLUSTER_SCOPE: &str = "_";

/// `NAMESPACE[/KIND[/NAME]]`
#[derive(Clone, Debug)]
pub struct Grant {
    namespace: String,
    kind: Option<KindName>,
    name: String,
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<&str> = text.split('/').collect();
        if parts.len() > 3 || parts.contains(&"") {
            return Err("write NAMESPACE, NAMESPACE/KIND or NAMESPACE/KIND/NAME".into());
        }
        Ok(Self {
            namespace: parts[0].to_owned(),
            kind: parts.get(1).filter(|kind| **kind != "*").map(|kind| kind.parse()).transpose()?,
            name: (*parts.get(2).unwrap_or(&"*")).to_owned(),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// None lets everything be read.
    pub grants: Option<Vec<Grant>>,
    /// The Argo CD project whose grants these are, if the operator grants by project.
    pub project: Option<String>,
    /// No secret value is read. What needs one is left for a second run.
    pub defers_secrets: bool,
    /// Stand-ins take the place of the values that a recording withholds.
    pub fakes_secrets: bool,
}

impl Policy {
    /// `name` is none for a list, which only a grant of every name covers.
    pub fn allows(&self, kind: &Kind, namespace: &str, name: Option<&str>) -> bool {
        // A bare `secret` means the built-in kind, not a custom one of the same name.
        let names = |wanted: &KindName| {
            wanted.names(kind) && wanted.built_in().is_none_or(|built_in| built_in.group == kind.group)
        };
        self.grants.is_none()
            || self.grants.iter().flatten().any(|grant| {
                glob_matches(&grant.namespace, namespace)
                    && grant.kind.as_ref().is_none_or(names)
                    && name.map_or(grant.name == "*", |name| glob_matches(&grant.name, name))
            })
    }
}
