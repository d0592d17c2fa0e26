//! FieldsV1: the sets of fields in `managedFields`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::manager::Manager;
use crate::diagnostics::{Problem, problem};
use crate::kinds::lists::{ListKey, ListType};
use crate::yaml::{Location, Node, parse_json_value, to_json};

/// One step of a FieldsV1 path. Values are kept as text, so equal ones compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Element {
    /// `f:`
    Field(String),
    /// `k:`, the list item whose keys have these values.
    Key(BTreeMap<ListKey, String>),
    /// `v:`, a member of a set.
    Member(String),
    /// `i:`
    Position(usize),
}

impl Element {
    /// None for a prefix that a later Kubernetes may add.
    fn parse(text: &str) -> Result<Option<Self>, Problem> {
        let malformed = || problem!(InvalidManagedFields, "`{text}` is not a FieldsV1 step");
        let (prefix, rest) = text.split_once(':').filter(|(prefix, _)| prefix.len() == 1).ok_or_else(malformed)?;
        let json = || parse_json_value(rest).map_err(|_| malformed());
        Ok(Some(match prefix {
            "f" => Self::Field(rest.to_owned()),
            "v" => Self::Member(to_json(&json()?)),
            "i" => Self::Position(rest.parse().map_err(|_| malformed())?),
            "k" => {
                let key = json().ok().filter(Node::is_map).ok_or_else(malformed)?;
                let keys = key.entries().iter().map(|entry| ListKey::named(&entry.key));
                Self::Key(keys.map(|field| (field.clone(), field.of(&key).unwrap_or_default().into_owned())).collect())
            }
            _ => return Ok(None),
        }))
    }

    /// Whether this step leads to `item`, at `index` in its list. A key field that the item omits is taken for a default.
    fn selects(&self, index: usize, item: &Node) -> bool {
        match self {
            Self::Field(_) => false,
            Self::Position(position) => *position == index,
            Self::Member(json) => *json == to_json(item),
            Self::Key(fields) => {
                fields.keys().any(|key| item.get(&key.name).is_some())
                    && fields.iter().all(|(key, wanted)| {
                        key.of(item)
                            .map_or(item.get(&key.name).is_none() || wanted.is_empty(), |found| found == *wanted)
                    })
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSet {
    /// Whether this field is in the set itself, besides what is below it.
    is_member: bool,
    children: BTreeMap<Element, FieldSet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    Owned,
    /// Below a leaf of the set: part of an atomic value, or a field added to what was an empty map.
    Within,
    NotOwned,
}

/// How much of one field is cut from the object.
enum Cut {
    All,
    Inside,
    Nothing,
}

/// What is done with a set of fields.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Extract,
    Remove,
}

impl Operation {
    /// `ours` and `second` are the parts of the two sets at one field, which `is_item` if it is in a list.
    fn judge(self, ours: Option<&FieldSet>, second: Option<&FieldSet>, is_item: bool) -> Cut {
        match (self, ours) {
            (Self::Extract, None) => Cut::All,
            (Self::Extract, Some(_)) if second.is_none_or(FieldSet::is_leaf) => Cut::Nothing,
            (Self::Remove, None) => Cut::Nothing,
            (Self::Remove, Some(ours)) if second.is_none() && (ours.is_leaf() || (is_item && ours.is_member)) => {
                Cut::All
            }
            _ => Cut::Inside,
        }
    }
}

impl FieldSet {
    pub fn parse(fields: &Node) -> Result<Self, Problem> {
        fn parse(fields: &Node) -> Result<FieldSet, Problem> {
            if !fields.is_map() {
                let found = fields.type_name();
                return Err(problem!(InvalidManagedFields, "FieldsV1 holds {found} where a map must be"));
            }
            let mut set = FieldSet { is_member: fields.child_count() == 0, children: BTreeMap::new() };
            for entry in fields.entries() {
                if entry.key == "." {
                    set.is_member = true;
                } else if let Some(step) = Element::parse(&entry.key)? {
                    set.add(step, parse(&entry.value)?);
                }
            }
            Ok(set)
        }
        Ok(Self { is_member: false, ..parse(fields)? })
    }

    /// The union of what the chosen managers own. None if the object has no `managedFields`, or has them in another format.
    pub fn of_managers(object: &Node, is_chosen: impl Fn(&Manager) -> bool) -> Result<Option<Self>, Problem> {
        let mut union = None;
        for manager in Manager::all_of(object) {
            let Some(fields) = manager.fields else { return Ok(None) };
            let union: &mut Self = union.get_or_insert_default();
            if is_chosen(&manager) {
                union.unite(Self::parse(fields)?.in_any_version(manager.api_version));
            }
        }
        Ok(union)
    }

    /// A manager's fields are named as in the version that it wrote. An autoscaler's differ between its two.
    fn in_any_version(mut self, api_version: &str) -> Self {
        let names = ["targetCPUUtilizationPercentage", "metrics"];
        if api_version.starts_with("autoscaling/")
            && let Some(spec) = self.children.get_mut(&Element::Field("spec".into()))
            && names.iter().any(|name| spec.has_leaf(name))
        {
            let leaf = Self { is_member: true, ..Self::default() };
            spec.children.extend(names.map(|name| (Element::Field(name.into()), leaf.clone())));
        }
        self
    }

    /// How many of the scalars in `node` this set has.
    pub fn count_in(&self, node: &Node) -> usize {
        let below = |(index, child): (usize, &Node)| match self.below(node, index) {
            Some(set) if set.is_leaf() => child.find_all(&|node| !node.is_collection()).len(),
            Some(set) => set.count_in(child),
            None => 0,
        };
        node.children().enumerate().map(below).sum()
    }

    /// Whether this field is owned itself, whatever is owned below it.
    pub fn is_member(&self) -> bool {
        self.is_member
    }

    /// Whether this field is owned, and nothing below it is named.
    pub fn is_leaf(&self) -> bool {
        self.is_member && self.children.is_empty()
    }

    pub fn has_leaf(&self, key: &str) -> bool {
        self.children.get(&Element::Field(key.to_owned())).is_some_and(Self::is_leaf)
    }

    /// What is below a map key.
    pub fn field(&self, key: &str) -> Self {
        Self { is_member: false, ..self.children.get(&Element::Field(key.to_owned())).cloned().unwrap_or_default() }
    }

    pub fn without(mut self, key: &str) -> Self {
        self.children.remove(&Element::Field(key.to_owned()));
        self
    }

    /// What the steps into the list at `path` show of its type. The path has map keys alone.
    pub fn list_type(&self, path: &[&str]) -> Option<ListType> {
        self.children.iter().find_map(|(step, below)| match (step, path.split_first()) {
            (Element::Key(fields), None) => Some(ListType::Keyed(fields.keys().cloned().collect())),
            (Element::Member(_), None) => Some(ListType::Set),
            (Element::Field(name), Some((key, rest))) if name == key => below.list_type(rest),
            (Element::Key(_) | Element::Position(_), Some(_)) => below.list_type(path),
            _ => None,
        })
    }

    /// What has to go from `node` to extract this set. `all` is every manager's fields.
    ///
    /// A leaf keeps all that is below it, unless `all` shows that its map is granular. List items keep their keys.
    pub fn outside(&self, all: &Self, node: &Node) -> Vec<Location> {
        self.cut(node, &[], Operation::Extract, Some(all))
    }

    /// What has to go from `node` to remove this set. What `others` own too stays.
    pub fn inside(&self, others: &Self, node: &Node) -> Vec<Location> {
        self.cut(node, &[], Operation::Remove, Some(others))
    }

    fn cut(&self, node: &Node, key_fields: &[&str], operation: Operation, second: Option<&Self>) -> Vec<Location> {
        let mut cuts = Vec::new();
        for (index, child) in node.children().enumerate() {
            if node.key_at(index).is_some_and(|key| key_fields.contains(&key)) {
                continue;
            }
            let step = self.step_to(node, index);
            let second = second.and_then(|second| second.below(node, index));
            match (operation.judge(step.map(|(_, below)| below), second, node.is_list()), step) {
                (Cut::All, _) => cuts.push(vec![index]),
                (Cut::Inside, Some((step, below))) => {
                    let keys: Vec<&str> = match step {
                        Element::Key(fields) => fields.keys().map(|key| key.name.as_str()).collect(),
                        _ => Vec::new(),
                    };
                    let inner = below.cut(child, &keys, operation, second);
                    // A map or list that only held what is cut goes too, unless it is owned by whoever is kept.
                    let is_emptied = !inner.is_empty()
                        && inner.iter().filter(|location| location.len() == 1).count() == child.child_count();
                    let is_wanted = operation == Operation::Extract && below.is_member;
                    if is_emptied && !is_wanted {
                        cuts.push(vec![index]);
                    } else {
                        cuts.extend(inner.into_iter().map(|location| [vec![index], location].concat()));
                    }
                }
                _ => {}
            }
        }
        cuts
    }

    pub fn unite(&mut self, other: Self) {
        self.is_member |= other.is_member;
        for (step, child) in other.children {
            self.add(step, child);
        }
    }

    fn add(&mut self, step: Element, child: Self) {
        match self.children.entry(step) {
            Entry::Vacant(vacant) => _ = vacant.insert(child),
            Entry::Occupied(known) => known.into_mut().unite(child),
        }
    }

    fn step_to(&self, node: &Node, index: usize) -> Option<(&Element, &Self)> {
        if let Some(key) = node.key_at(index) {
            return self.children.get_key_value(&Element::Field(key.to_owned()));
        }
        let item = node.child(index)?;
        match self.only_step_for(item) {
            Some(step) => self.children.get_key_value(&step),
            None => self.children.iter().find(|(step, _)| step.selects(index, item)),
        }
    }

    /// In a long list whose steps are all of one form, the step that `item` would have. Trying each would be quadratic.
    fn only_step_for(&self, item: &Node) -> Option<Element> {
        const FEW: usize = 32;
        match (self.children.keys().next()?, self.children.keys().next_back()?) {
            _ if self.children.len() <= FEW => None,
            (Element::Member(_), Element::Member(_)) => Some(Element::Member(to_json(item))),
            (Element::Key(first), Element::Key(last)) if first.keys().eq(last.keys()) => {
                let fields = first.keys().map(|key| Some((key.clone(), key.of(item)?.into_owned())));
                fields.collect::<Option<_>>().map(Element::Key)
            }
            _ => None,
        }
    }

    /// The part of the set below the child of `node` at `index`.
    pub fn below(&self, node: &Node, index: usize) -> Option<&Self> {
        self.step_to(node, index).map(|(_, below)| below)
    }

    /// Whether the set has the field at `location` in `object`, or something below it.
    pub fn ownership(&self, object: &Node, location: &[usize]) -> Ownership {
        let Some((&index, rest)) = location.split_first() else { return Ownership::Owned };
        match self.below(object, index).zip(object.child(index)) {
            Some((set, child)) => set.ownership(child, rest),
            None if self.is_leaf() => Ownership::Within,
            None => Ownership::NotOwned,
        }
    }
}
