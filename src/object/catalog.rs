//! The custom kinds that a set of objects knows of.

use foldhash::HashSet;

use super::item::Item;
use crate::kinds::{Kind, Scope, built_in_scope, facts};
use crate::yaml::Node;

/// The kinds that some objects define or belong to, other than the built-in ones.
#[derive(Default)]
pub struct Catalog(Vec<Kind>);

impl Catalog {
    /// The kinds of `items`, with what `definitions` say of them. Other defined kinds would only make names ambiguous.
    pub fn of(items: &[Item], definitions: &[Item]) -> Self {
        let mut catalog = Self::extending(Vec::new(), items);
        for defined in definitions.iter().flat_map(|definition| defined_by(&definition.root)) {
            let is_guess = |kind: &Kind| kind.scope == Scope::Unknown || facts(&kind.group, &kind.name).cluster_scoped;
            for guess in catalog.0.iter_mut().filter(|kind| is_guess(kind)) {
                if guess.group == defined.group && guess.name == defined.name {
                    *guess = Kind { version: guess.version.clone(), ..defined.clone() };
                }
            }
        }
        catalog
    }

    /// `known` kinds come first, and so are preferred.
    pub fn extending(known: Vec<Kind>, items: &[Item]) -> Self {
        let definitions = items.iter().filter(|item| item.is_definition());
        let mut kinds: Vec<Kind> =
            known.into_iter().chain(definitions.flat_map(|definition| defined_by(&definition.root))).collect();
        let mut seen: HashSet<(&str, &str)> = HashSet::default();
        for item in items {
            let is_known =
                |kind: &Kind| kind.name == item.kind() && kind.group == item.group() && kind.version == item.version();
            if seen.insert((item.api_version(), item.kind()))
                && item.built_in_kind().is_none()
                && !kinds.iter().any(is_known)
            {
                let usual = if item.facts().cluster_scoped { Scope::Cluster } else { Scope::Unknown };
                let scope = built_in_scope(item.api_version(), item.kind()).unwrap_or(usual);
                kinds.push(Kind { scope, ..Kind::guessed(item.group(), item.version(), item.kind()) });
            }
        }
        Self(kinds)
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.0
    }

    pub fn scope_of(&self, item: &Item) -> Scope {
        self.kind_of(item).map_or(Scope::Unknown, |kind| kind.scope)
    }

    pub fn kind_of(&self, item: &Item) -> Option<&Kind> {
        item.built_in_kind()
            .or_else(|| self.0.iter().find(|kind| kind.name == item.kind() && kind.group == item.group()))
    }
}

/// The served versions of a CustomResourceDefinition.
fn defined_by(definition: &Node) -> Vec<Kind> {
    let name = |key| definition.str_at(&["spec", "names", key]);
    let (Some(group), Some(kind), Some(plural)) = (definition.str_at(&["spec", "group"]), name("kind"), name("plural"))
    else {
        return Vec::new();
    };
    let short_names = definition.items_at(&["spec", "names", "shortNames"]).iter().filter_map(Node::as_str);
    let short_names = short_names.chain(name("singular")).collect::<Vec<_>>().join(" ");
    let scope =
        if definition.str_at(&["spec", "scope"]) == Some("Cluster") { Scope::Cluster } else { Scope::Namespaced };
    let versions = definition.items_at(&["spec", "versions"]).iter();
    let served = versions.filter(|version| version.get("served").and_then(Node::as_bool) != Some(false));
    let (plural, short_names) = (plural.to_owned().into(), short_names.into());
    let kind = Kind { plural, short_names, scope, ..Kind::guessed(group, "", kind) };
    let kind_in = |version: &str| Kind { version: version.to_owned().into(), ..kind.clone() };
    served.filter_map(|version| version.str_at(&["name"])).map(kind_in).collect()
}
