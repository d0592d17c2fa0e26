//! The format of strip rules, for built-in ones and users' alike.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::condition::{Condition, Original, Start, fits};
use crate::object::{Item, Selector, Target};
use crate::yaml::{Location, Node, Path, Segment, Value, from_node, parse_value};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rule {
    pub select: Selector,
    pub path: Option<Path>,
    pub paths: Vec<Path>,
    /// More paths, each with the one value that it must have.
    pub fields: FieldValues,
    /// Where the paths start.
    pub within: Within,
    /// Moves the start down, to each match of these paths.
    pub under: Vec<Path>,
    pub when: When,
    /// The field managers that write such fields by themselves, for `added` and `bookkeeping`. `*` matches anything.
    pub by: Vec<String>,
    /// Only fields with one of these values. In a string, `*` matches anything.
    pub values: Vec<Value>,
    /// Never fields with one of these values.
    pub except: Vec<Value>,
    /// Only fields that are a copy of this one.
    #[serde(rename = "sameAs")]
    pub same_as: Option<Original>,
    /// Only where all of these hold.
    #[serde(rename = "if")]
    pub conditions: Vec<Condition>,
    /// Never where one of these holds.
    pub unless: Vec<Condition>,
    /// How many levels of parents go too, if nothing is left in them.
    pub prune: usize,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename = "Fields", try_from = "BTreeMap<String, Value>")]
pub struct FieldValues(Vec<(Path, Value)>);

impl TryFrom<BTreeMap<String, Value>> for FieldValues {
    type Error = String;

    fn try_from(fields: BTreeMap<String, Value>) -> Result<Self, String> {
        fields.into_iter().map(|(path, value)| Ok((path.parse()?, value))).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Within {
    #[default]
    Object,
    /// The map that holds a pod's `metadata` and `spec`, wherever the kind keeps it.
    PodTemplate,
    /// Each container of that pod.
    Container,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum When {
    #[default]
    Always,
    /// If the object came from a server.
    Exported,
    /// If it came from a server, and nothing shows that the author wrote the field.
    Unauthored,
    /// Like `unauthored`, for a value that a server picks if it is blank. A warning says where it may have been.
    Allocated,
    /// If it came from a server, and something shows that the author didn't write the field.
    Foreign,
    /// If it came from a server, and the field is neither in the last-applied copy nor applied server-side.
    Default,
    /// If it came from a server, unless a person wrote the field with a tool that isn't in `by`. Without a warning.
    Added,
    /// If it came from a server, and something shows that the field was put in while the object was admitted.
    Injected,
    /// If it came from a server, and only controllers that write nothing but metadata and status own the field.
    Bookkeeping,
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Target { select, path } = text.parse()?;
        Ok(Self { select, path: Some(path), ..Self::default() })
    }
}

/// Reads a table of rules that is part of the program.
pub fn built_in_rules<R: DeserializeOwned>(text: &str) -> Result<Vec<R>, String> {
    from_node(&parse_value(text).map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

impl Rule {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.path.iter().chain(&self.paths).chain(self.fields.0.iter().map(|(path, _)| path))
    }

    /// The fields that the rule's paths, values and conditions match. `removed` is what earlier rules remove.
    pub fn matches(&self, item: &Item, removed: &BTreeSet<Location>) -> Vec<Location> {
        let mut found = Vec::new();
        let mut search = |location: &[usize], node: &Node| self.search(&Start { node, location, removed }, &mut found);
        for mut location in self.starts(item) {
            let Some(node) = item.root.at(&location) else { continue };
            if self.under.is_empty() {
                search(&location, node);
            }
            self.under.iter().for_each(|path| path.visit(node, &mut location, &mut search));
        }
        found
    }

    fn starts(&self, item: &Item) -> Vec<Location> {
        match self.within {
            Within::Object => vec![Location::new()],
            Within::PodTemplate => Vec::from_iter(item.pod_template_keys().and_then(|keys| item.root.locate(&keys))),
            Within::Container => item.containers().into_iter().map(|(location, _)| location).collect(),
        }
    }

    /// Adds those of its `fields` that the item lacks, and that it would remove again.
    pub fn fill(&self, item: &mut Item, is_wanted: &dyn Fn(&str) -> bool) {
        let (here, mut added) = ([Path::default()], Vec::new());
        let under = if self.under.is_empty() { &here[..] } else { &self.under };
        for (start, (path, value)) in
            self.starts(item).iter().flat_map(|at| self.fields.0.iter().map(move |field| (at, field)))
        {
            let Some((Segment::Key(key), above)) = path.0.split_last() else { continue };
            let start = Path::of_location(&item.root, start);
            let maps = under.iter().filter(|_| is_wanted(key)).map(|under| Path([&start.0, &under.0, above].concat()));
            for at in Vec::from_iter(maps.flat_map(|maps| maps.find(&item.root))) {
                if let Some(map) = item.root.at_mut(&at).filter(|map| map.is_map() && map.get(key).is_none()) {
                    added.push([&at[..], &[map.child_count()]].concat());
                    map.set(key, value.clone());
                }
            }
        }
        let confirmed = self.matches(item, &BTreeSet::new());
        added.retain(|at| !confirmed.contains(at));
        item.root.remove_all(added);
    }

    fn search(&self, start: &Start, found: &mut Vec<Location>) {
        // Most paths match nothing, and then the conditions needn't be looked at.
        let applies = LazyCell::new(|| start.meets(&self.conditions, &self.unless));
        let plain = self.path.iter().chain(&self.paths).map(|path| (path, None));
        let paths = plain.chain(self.fields.0.iter().map(|(path, value)| (path, Some(value))));
        let mut below = Location::new();
        for (path, exact) in paths {
            path.visit(start.node, &mut below, &mut |below, value| {
                let is_among = |patterns: &[Value]| patterns.iter().any(|pattern| fits(pattern, value));
                if exact.is_none_or(|exact| exact == value)
                    && (self.values.is_empty() || is_among(&self.values))
                    && !is_among(&self.except)
                    && *applies
                    && self.same_as.as_ref().is_none_or(|original| original.gives(start, below, value))
                {
                    found.push([start.location, below].concat());
                }
            });
        }
    }
}
