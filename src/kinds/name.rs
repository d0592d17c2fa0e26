//! Finding a kind by any of its names.

use std::fmt;
use std::str::FromStr;

use super::table::{BUILT_IN, Kind};
use crate::diagnostics::{Problem, problem};

/// A kind as a user writes it: `Deployment`, `deploy`, `deployments.apps`, `service.core`, `bucket.v1.example.com`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindName {
    /// In lower case.
    pub name: String,
    pub group: Option<String>,
    pub version: Option<String>,
}

/// The group, which is empty for the core group, and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl KindName {
    pub fn exact(api_version: &str, kind: &str) -> Self {
        let (group, version) = split_api_version(api_version);
        Self { name: kind.to_lowercase(), group: Some(group.to_owned()), version: Some(version.to_owned()) }
    }

    /// Whether this names `kind`, in whichever version.
    pub fn names(&self, kind: &Kind) -> bool {
        kind.answers_to(&self.name) && self.group.as_ref().is_none_or(|group| *group == kind.group)
    }

    pub fn built_in(&self) -> Option<Kind> {
        let kind = BUILT_IN.iter().find(|kind| self.names(kind))?.clone();
        Some(Kind { version: self.version.clone().map_or(kind.version, Into::into), ..kind })
    }

    /// A guess at the kind, for when no definition or server tells of it. The name may be its plural.
    pub fn guess(&self) -> Kind {
        let group = self.group.as_deref().unwrap_or_default();
        let kind = Kind::guessed(group, self.version.as_deref().unwrap_or_default(), &self.name);
        let is_plural = self.name.ends_with('s') && !self.name.ends_with("ss");
        if is_plural { Kind { plural: self.name.clone().into(), ..kind } } else { kind }
    }

    pub fn is_secret(&self) -> bool {
        self.built_in().is_some_and(|kind| kind.name == "Secret")
    }

    /// The one kind among `kinds` that this names, in the first version that fits.
    pub fn choose<'k>(&self, kinds: impl IntoIterator<Item = &'k Kind>) -> Result<Option<&'k Kind>, Problem> {
        let fits =
            |kind: &&Kind| self.names(kind) && self.version.as_ref().is_none_or(|version| *version == kind.version);
        let mut fitting = kinds.into_iter().filter(fits);
        let Some(first) = fitting.next() else { return Ok(None) };
        match fitting.find(|kind| (&kind.group, &kind.name) != (&first.group, &first.name)) {
            Some(second) => Err(self.ambiguous(first, second)),
            None => Ok(Some(first)),
        }
    }

    pub fn ambiguous(&self, first: &Kind, second: &Kind) -> Problem {
        let [first, second] = [first, second].map(|kind| {
            format!("{}.{}", kind.name.to_lowercase(), if kind.group.is_empty() { "core" } else { &kind.group })
        });
        problem!(AmbiguousReference, "the kind `{self}` is ambiguous").help(format!("write `{first}` or `{second}`"))
    }
}

impl FromStr for KindName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_label =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !text.split('.').all(is_label) {
            return Err(format!("`{text}` is not the name of a kind"));
        }
        let text = text.to_lowercase();
        let Some((name, rest)) = text.split_once('.') else {
            return Ok(Self { name: text, group: None, version: None });
        };
        let (first, after) = rest.split_once('.').unwrap_or((rest, ""));
        let number = first.strip_prefix('v').unwrap_or_default().replace("alpha", "").replace("beta", "");
        let is_version = number.parse::<u32>().is_ok();
        let group = if is_version { after } else { rest };
        let group = if group == "core" { "" } else { group };
        Ok(Self { name: name.to_owned(), group: Some(group.to_owned()), version: is_version.then(|| first.to_owned()) })
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.group.as_deref() {
            None | Some("") => write!(formatter, "{}", self.name),
            Some(group) => write!(formatter, "{}.{group}", self.name),
        }
    }
}

impl<'de> serde::Deserialize<'de> for KindName {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
