//! The one grammar for naming objects. Flags, configs and references spell it in the ways that their users know.

use super::selector::Selector;
use super::stored::{is_store_name, split_version};
use crate::kinds::{Kind, KindName, STORED_SECRET};
use crate::yaml::glob_matches;

/// Stands for the namespace of objects that have none.
pub const CLUSTER_SCOPE: &str = "_";

/// Some objects, and perhaps a field of them. Each part takes `*`, and is None if it stands for any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    pub kind: Option<KindName>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// A data key, or a path that starts with a slash.
    pub field: Option<String>,
}

/// The kind, the namespace and the name in `KIND/[NAMESPACE/]NAME`, once that is split at its slashes.
pub fn kind_namespace_and_name<'t>(parts: &[&'t str]) -> Option<(&'t str, Option<&'t str>, &'t str)> {
    match *parts {
        [kind, name] => Some((kind, None, name)),
        [kind, namespace, name] => Some((kind, Some(namespace), name)),
        _ => None,
    }
}

impl Address {
    /// `usage` tells how to write the spelling at hand.
    fn new(kind: &str, namespace: &str, name: &str, field: Option<&str>, usage: &str) -> Result<Self, String> {
        if [kind, namespace, name].contains(&"") || field == Some("") {
            return Err(usage.to_owned());
        }
        let given = |part: &str| (part != "*").then(|| part.to_owned());
        Ok(Self {
            kind: given(kind).map(|kind| kind.parse()).transpose()?,
            namespace: given(namespace),
            name: given(name),
            field: field.map(str::to_owned),
        })
    }

    /// None unless `text` is `STORE:PATH`.
    fn of_stored(text: &str, field: Option<&str>) -> Option<Self> {
        text.split_once(':').filter(|(store, path)| is_store_name(&store.replace('*', "a")) && !path.is_empty())?;
        let kind = Some(KindName::exact(&STORED_SECRET.api_version(), &STORED_SECRET.name));
        Some(Self { kind, namespace: None, name: Some(text.to_owned()), field: field.map(str::to_owned) })
    }

    pub fn is_of_store(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.names(&STORED_SECRET))
    }

    /// Whether this names the secret at `STORE:PATH`, in whichever version.
    pub fn has_stored(&self, address: &str) -> bool {
        self.is_of_store() && (self.has_name(split_version(address).0) || self.name.as_deref() == Some(address))
    }

    /// As in a reference: `KIND/[NAMESPACE/]NAME[#KEY]`, or `STORE:PATH[#KEY]`.
    pub fn parse(text: &str) -> Result<Self, String> {
        const USAGE: &str = "write KIND/NAME, KIND/NAMESPACE/NAME or STORE:PATH, and perhaps #KEY";
        let (objects, field) = text.split_once('#').map_or((text, None), |(objects, field)| (objects, Some(field)));
        if let Some(stored) = Self::of_stored(objects, field) {
            return Ok(stored);
        }
        let (kind, namespace, name) = kind_namespace_and_name(&Vec::from_iter(objects.split('/'))).ok_or(USAGE)?;
        Self::new(kind, namespace.unwrap_or("*"), name, field, USAGE)
    }

    /// As kubectl names objects: `KIND[/NAME]`.
    pub fn parse_kubectl(text: &str) -> Result<Self, String> {
        const USAGE: &str = "write KIND or KIND/NAME";
        match Vec::from_iter(text.split('/'))[..] {
            [kind] => Self::new(kind, "*", "*", None, USAGE),
            [kind, name] => Self::new(kind, "*", name, None, USAGE),
            _ => Err(USAGE.to_owned()),
        }
    }

    /// As in a grant: `NAMESPACE[/KIND[/NAME]]`, or `STORE:PATH`.
    pub fn parse_grant(text: &str) -> Result<Self, String> {
        const USAGE: &str = "write NAMESPACE, NAMESPACE/KIND, NAMESPACE/KIND/NAME or STORE:PATH";
        if let Some(stored) = Self::of_stored(text, None) {
            return if text.contains('#') {
                Err("a grant covers a whole secret, so it has no #KEY".into())
            } else {
                Ok(stored)
            };
        }
        match Vec::from_iter(text.split('/'))[..] {
            [namespace] => Self::new("*", namespace, "*", None, USAGE),
            [namespace, kind] => Self::new(kind, namespace, "*", None, USAGE),
            [namespace, kind, name] => Self::new(kind, namespace, name, None, USAGE),
            _ => Err(USAGE.to_owned()),
        }
    }

    /// As Tailor names a field: `[KIND:[NAME:]]/PATH`.
    pub fn parse_tailor(text: &str) -> Result<Self, String> {
        const USAGE: &str = "write /PATH, KIND:/PATH or KIND:NAME:/PATH";
        let (objects, path) = text.split_at(text.find('/').unwrap_or(0));
        let objects = if objects.is_empty() { "*" } else { objects.strip_suffix(':').ok_or(USAGE)? };
        let (kind, name) = objects.split_once(':').unwrap_or((objects, "*"));
        Self::new(kind, "*", name, Some(path), USAGE)
    }

    pub fn has_kind(&self, kind: &Kind) -> bool {
        self.kind.as_ref().is_none_or(|name| name.names(kind))
    }

    pub fn has_namespace(&self, namespace: &str) -> bool {
        fits(&self.namespace, namespace)
    }

    pub fn has_name(&self, name: &str) -> bool {
        fits(&self.name, name)
    }
}

/// Whether `text` fits a pattern with `*`. With no pattern, any text does.
pub fn fits(pattern: &Option<String>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| glob_matches(pattern, text))
}

impl From<Address> for Selector {
    fn from(Address { kind, namespace, name, .. }: Address) -> Self {
        Self { kind, namespace, name, ..Self::default() }
    }
}
