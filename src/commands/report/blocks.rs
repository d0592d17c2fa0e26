//! Gathers the changes that are alike, so that each is shown once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::Comparison;
use super::places::Scope;
use super::risks::Risky;
use super::templates::Template;
use crate::commands::diff::{Action, Remark, Verdict};
use crate::diagnostics::Code;
use crate::object::delta::Change;
use crate::yaml::{Value, to_json};

/// The changes that happen to exactly the same objects on the same clusters.
#[derive(Serialize)]
pub struct Block<'c> {
    pub action: Action,
    #[serde(rename = "objects")]
    pub scope: Scope<'c>,
    pub changes: Vec<Shown<'c>>,
    #[serde(skip)]
    pub remarks: Vec<&'c Remark>,
    /// Set if it has all that is said of one object, so that it can be shown amid that object's other fields.
    #[serde(skip)]
    pub whole: Option<&'c Verdict>,
    #[serde(skip)]
    pub is_risky: bool,
    /// Earlier blocks show other changes to each of its fields.
    #[serde(skip)]
    pub is_repeat: bool,
}

/// One change, wherever it happens.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown<'c> {
    pub path: &'c str,
    #[serde(skip)]
    pub first: &'c Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    pub causes: BTreeSet<&'c str>,
    /// For each reference that stands in place of a value, what it gives where.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<&'c str, Vec<Variant<'c>>>,
}

#[derive(Serialize)]
pub struct Variant<'c> {
    pub before: Option<&'c str>,
    pub after: Option<&'c str>,
    #[serde(rename = "objects")]
    pub scope: Scope<'c>,
}

/// One change to one object on one cluster. An object of which only a remark is made has no change.
struct Sighting<'c> {
    app: &'c str,
    cluster: &'c str,
    verdict: &'c Verdict,
    change: Option<(&'c Change, Template<'c>)>,
}

fn scope_of<'s, 'c: 's>(sightings: impl IntoIterator<Item = &'s Sighting<'c>>) -> Scope<'c> {
    let mut scope = Scope::default();
    sightings.into_iter().for_each(|seen| scope.add(seen.app, &seen.verdict.object, seen.cluster));
    scope
}

/// The groups keep the order of their first members.
pub(super) fn grouped<K: Ord, T>(members: impl IntoIterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let (mut positions, mut groups) = (BTreeMap::new(), Vec::<Vec<T>>::new());
    for (key, member) in members {
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    groups
}

impl<'c> Sighting<'c> {
    /// Its other changes needn't share the fate of one that needs re-creation.
    fn action(&self) -> Action {
        match &self.change {
            Some((change, _)) if self.verdict.action == Action::Recreate && !change.needs_recreation => Action::Update,
            _ => self.verdict.action,
        }
    }

    /// What sightings have in common if they are shown as one. A whole object, or a remark, is like no other object's.
    fn likeness(&self, is_risky: bool) -> impl Ord + use<'c> {
        let change = self.change.as_ref().map(|(change, template)| {
            let sides = if is_risky { [&change.before, &change.after] } else { template.sides.each_ref() };
            (&*change.path, sides.map(|side| side.as_ref().map(to_json)))
        });
        let is_own = change.as_ref().is_none_or(|(path, _)| path.is_empty()) || !self.verdict.remarks.is_empty();
        (self.action(), is_risky, change, is_own.then_some((self.app, &self.verdict.object)))
    }
}

fn shown<'c>(sightings: &[Sighting<'c>]) -> Option<Shown<'c>> {
    let changes = || sightings.iter().filter_map(|seen| seen.change.as_ref());
    let (first, template) = changes().next()?;
    let is_same_everywhere =
        changes().all(|(change, _)| (&change.before, &change.after) == (&first.before, &first.after));
    let [mut before, mut after] = [first.before.clone(), first.after.clone()];
    let mut references = BTreeMap::new();
    if !is_same_everywhere {
        // Where only a reference's value changes, both sides would look the same. The first sighting is the example then.
        if template.sides[0] != template.sides[1] {
            [before, after] = template.sides.clone();
        }
        for reference in template.values.keys() {
            let values =
                |seen: &Sighting<'c>| seen.change.as_ref().and_then(|(_, own)| own.values.get(reference).copied());
            let variant = |alike: Vec<&Sighting<'c>>| {
                let [before, after] = values(alike[0]).unwrap_or_default();
                Variant { before, after, scope: scope_of(alike) }
            };
            let variants = grouped(sightings.iter().map(|seen| (values(seen), seen)));
            references.insert(*reference, variants.into_iter().map(variant).collect());
        }
    }
    let causes = changes().flat_map(|(change, _)| &change.causes).map(String::as_str).collect();
    Some(Shown { path: &first.path, first, before, after, causes, references })
}

pub(super) fn of<'c>(comparison: &'c Comparison, risky: &Risky) -> Vec<Block<'c>> {
    // The counts have the encrypted objects. A block for each would be in every report, and hide the changes.
    let is_shown =
        |verdict: &Verdict| verdict.is_drift() || verdict.remarks.iter().any(|remark| remark.code != Code::NotCompared);
    let mut sightings = Vec::new();
    for (render, verdict) in comparison.verdicts().filter(|(_, verdict)| is_shown(verdict)) {
        let changes = verdict.changes.iter().map(|change| Some((change, Template::of(change))));
        for change in changes.chain(verdict.changes.is_empty().then_some(None)) {
            let is_risky = risky.has(verdict, change.as_ref().map(|(change, _)| *change));
            let sighting = Sighting { app: &render.app, cluster: &render.cluster, verdict, change };
            sightings.push((sighting.likeness(is_risky), (sighting, is_risky)));
        }
    }
    let alike = grouped(sightings).into_iter().map(|group| {
        let (sightings, is_risky): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let scope = scope_of(&sightings);
        // An object that is at hand whole is shown in one piece, whatever each of its changes needs.
        let verdict = sightings[0].verdict;
        let is_together = scope.0.len() == 1 && (verdict.before.is_some() || verdict.after.is_some());
        let part = (!is_together).then(|| (sightings[0].action(), is_risky[0]));
        ((scope, part), (sightings, is_risky[0]))
    });
    let mut blocks = Vec::from_iter(grouped(alike).into_iter().map(block));
    blocks.sort_by_key(|block| (!block.is_risky, matches!(block.action, Action::Create | Action::Delete)));
    let mut times_shown = HashMap::<_, usize>::new();
    for block in &mut blocks {
        let fields = HashSet::<_>::from_iter(block.changes.iter().map(|change| &change.first.keys));
        let kind = (block.scope.objects().next().map(|object| &object.kind), block.action, block.is_risky);
        let counts = fields
            .into_iter()
            .map(|keys| times_shown.entry((kind, keys)).and_modify(|count| *count += 1).or_default().to_owned());
        block.is_repeat = counts.min().is_some_and(|count| count > 0);
    }
    blocks
}

fn block<'c>(members: Vec<(Vec<Sighting<'c>>, bool)>) -> Block<'c> {
    let (first, scope) = (&members[0].0[0], scope_of(&members[0].0));
    let changes = Vec::from_iter(members.iter().filter_map(|(sightings, _)| shown(sightings)));
    let has_all = scope.0.len() == 1 && changes.len() == first.verdict.changes.len();
    let actions = members.iter().map(|(sightings, _)| sightings[0].action());
    Block {
        action: actions.max().unwrap_or(first.verdict.action),
        remarks: first.verdict.remarks.iter().collect(),
        whole: has_all.then_some(first.verdict),
        is_risky: members.iter().any(|(_, is_risky)| *is_risky),
        is_repeat: false,
        scope,
        changes,
    }
}
