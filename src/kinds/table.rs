//! The built-in kinds, with their names and scopes.

use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub group: Cow<'static, str>,
    pub version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
    /// Separated by spaces.
    pub short_names: Cow<'static, str>,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Namespaced,
    Cluster,
    /// Only objects of the kind were seen, and no definition.
    Unknown,
}

impl Kind {
    /// A kind known only from an object of it. The plural follows the rule that most definitions do.
    pub fn guessed(group: &str, version: &str, name: &str) -> Self {
        let lower = name.to_lowercase();
        let plural = match lower.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
            _ if ["s", "x", "ch", "sh"].iter().any(|ending| lower.ends_with(ending)) => format!("{lower}es"),
            _ => format!("{lower}s"),
        };
        let short_names = OPENSHIFT_SHORT_NAMES.iter().find(|(kind, _)| *kind == name).map_or("", |(_, short)| short);
        Self {
            group: group.to_owned().into(),
            version: version.to_owned().into(),
            name: name.to_owned().into(),
            plural: plural.into(),
            short_names: short_names.into(),
            scope: Scope::Unknown,
        }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }

    /// `deployments.apps`, as RBAC messages have it.
    pub fn resource(&self) -> String {
        if self.group.is_empty() { self.plural.to_string() } else { format!("{}.{}", self.plural, self.group) }
    }

    pub fn answers_to(&self, lower_case_name: &str) -> bool {
        self.name.eq_ignore_ascii_case(lower_case_name)
            || self.plural == lower_case_name
            || self.short_names.split(' ').any(|short| short == lower_case_name)
    }
}

const OPENSHIFT_SHORT_NAMES: &[(&str, &str)] =
    &[("DeploymentConfig", "dc"), ("BuildConfig", "bc"), ("ImageStream", "is")];

macro_rules! kinds {
    ($($group:literal $version:literal $name:literal $plural:literal $short:literal $scope:ident;)*) => {
        &[$(Kind {
            group: Cow::Borrowed($group),
            version: Cow::Borrowed($version),
            name: Cow::Borrowed($name),
            plural: Cow::Borrowed($plural),
            short_names: Cow::Borrowed($short),
            scope: Scope::$scope,
        },)*]
    };
}

/// The stable kinds, which every cluster is taken to serve. A cluster has to be asked about alpha and beta ones.
pub static BUILT_IN: &[Kind] = include!("generated/kinds.rs");

pub fn built_in(group: &str, name: &str) -> Option<&'static Kind> {
    BUILT_IN.iter().find(|kind| kind.name == name && kind.group == group)
}

/// What an outside store holds at one path. It is named `STORE:PATH`, and only a recording or a fixture has one written.
pub const STORED_SECRET: Kind = Kind {
    group: Cow::Borrowed("prerender.krm"),
    version: Cow::Borrowed("v1"),
    name: Cow::Borrowed("StoredSecret"),
    plural: Cow::Borrowed("storedsecrets"),
    short_names: Cow::Borrowed(""),
    scope: Scope::Cluster,
};

pub fn is_stored_secret(group: &str, name: &str) -> bool {
    group == "prerender.krm" && name.eq_ignore_ascii_case("StoredSecret")
}
