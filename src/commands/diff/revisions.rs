//! Compares two renders of one application. Both sides are whole, so removals show.

use std::collections::{HashMap, VecDeque};

use super::causes::Causes;
use super::options::{Options, without};
use super::verdict::{Action, Finding, Verdict};
use crate::diagnostics::ObjectRef;
use crate::kinds::{Scope, Slot};
use crate::object::comparison::Comparison;
use crate::object::delta::Delta;
use crate::object::pairing::Pairing;
use crate::object::{Item, Key};
use crate::sources::{Reader, Sources};
use crate::steps::{Stage, second_run};
use crate::yaml::Value;

/// An object, and the render that it is from.
#[derive(Clone, Copy)]
struct Version<'v> {
    item: &'v Item<'v>,
    stage: &'v Stage<'v, 'v>,
}

impl<'v> Version<'v> {
    /// None for a cluster-scoped object.
    fn namespace(&self) -> Option<&'v str> {
        let context = self.stage.context;
        (context.catalog.scope_of(self.item) != Scope::Cluster).then(|| context.namespace_of(self.item))
    }

    fn key(&self) -> Key {
        self.stage.context.key_of(self.item)
    }

    fn compared(&self, options: &Options) -> Value {
        let whole = self.stage.reader.stored_form(self.item, self.item.root.to_value());
        without(&whole, &options.ignored_in(self.item, self.stage.context))
    }
}

/// The objects of both sides, before and after. An absent side has none.
fn pairs<'v>(stages: [Option<&'v Stage<'v, 'v>>; 2], options: &Options) -> Vec<[Option<Version<'v>>; 2]> {
    let [old, new] = stages.map(|stage| {
        let versions = stage.into_iter().flat_map(|stage| stage.items.iter().map(move |item| Version { item, stage }));
        versions.filter(|version| version.stage.is_written(version.item))
    });
    let mut old: Vec<Option<Version>> = old.map(Some).collect();
    let mut positions: HashMap<_, VecDeque<usize>> = HashMap::new();
    old.iter()
        .flatten()
        .enumerate()
        .for_each(|(at, version)| positions.entry(version.key()).or_default().push_back(at));
    let mut earlier = |version: &Version<'v>| old[positions.get_mut(&version.key())?.pop_front()?].take();
    let mut pairs: Vec<_> = new.map(|version| [earlier(&version), Some(version)]).collect();
    pairs.extend(old.into_iter().flatten().map(|version| [Some(version), None]));
    pairs.retain(|pair| {
        pair.iter().flatten().any(|version| options.filter.chooses(version.item, version.stage.context))
    });
    pairs
}

fn is_untouched(pair: &[Option<Version>; 2]) -> bool {
    matches!(pair, [Some(old), Some(new)] if old.item.root == new.item.root)
}

/// A quick look, which needs no trace of the references.
pub fn may_differ<'v>(stages: [Option<&'v Stage<'v, 'v>>; 2], options: &Options) -> bool {
    !pairs(stages, options).iter().all(is_untouched)
}

/// Causes are named if both renders have noted their references.
pub fn compare<'v>(stages: [Option<&'v Stage<'v, 'v>>; 2], options: &Options) -> Vec<Verdict> {
    let renders = stages.iter().flatten().map(|stage| (stage.reader, &stage.items[..]));
    let (pairs, mut causes) = (pairs(stages, options), Causes::between(stages));
    let masker = (!options.reveals_secrets && !pairs.iter().all(is_untouched)).then(|| Reader::shared_masker(renders));
    pairs.iter().filter_map(|[old, new]| new.filter(|_| old.is_none())).for_each(|new| causes.note_creation(new.item));
    let sources = stages[1].map(|stage| Sources::new(&stage.items, stage.reader));
    let judge = |pair: &[Option<Version>; 2]| {
        let latest = pair[1].or(pair[0])?;
        let sides =
            if is_untouched(pair) { [None, None] } else { pair.map(|version| Some(version?.compared(options))) };
        let (action, delta) = match &sides {
            [None, None] => (Action::Unchanged, None),
            [None, Some(after)] => (Action::Create, Some(Delta::added(after))),
            [Some(before), None] => (Action::Delete, Some(Delta::removed(before))),
            [Some(before), Some(after)] => {
                let delta = Some(between(latest.item, sources.as_ref()?, before, after)).filter(Delta::has_changes);
                (if delta.is_some() { Action::Update } else { Action::Unchanged }, delta)
            }
        };
        // A kind without a definition may have no namespace at all.
        let is_known = latest.stage.context.catalog.scope_of(latest.item) != Scope::Unknown;
        let namespace = if is_known { latest.namespace() } else { latest.item.namespace() };
        let object = ObjectRef { namespace: namespace.map(str::to_owned), ..latest.item.reference() };
        let items = pair.map(|version| Some(version?.item));
        Some(Finding::new(object, action, delta).verdict(masker.as_ref(), &|change| causes.of(change, items)))
    };
    pairs.iter().filter_map(judge).collect()
}

fn between(item: &Item, sources: &Sources, before: &Value, after: &Value) -> Delta {
    let custom = item.built_in_kind().is_none().then(|| sources.given_schema(item)).flatten().map(|schema| &**schema);
    let pairing = Pairing { types: item.types(custom), fields: None };
    let root = Slot::root(&pairing.types, item.is_typed(custom));
    Comparison { is_exact: true, ..Comparison::new(&pairing) }.between(&root, before, after, after)
}

/// The configs that finish two deferring renders. A change there gives other secrets, though no object shows it.
pub fn compare_configs<'v>(stages: [Option<&'v Stage<'v, 'v>>; 2]) -> Option<Verdict> {
    let configs = stages.map(|stage| second_run::config(stage?));
    let ([Some(before), Some(after)], Some(stage)) = (&configs, stages[1]) else { return None };
    let (item, renders) =
        (Item::from_value(after.clone()), stages.iter().flatten().map(|stage| (stage.reader, &stage.items[..])));
    let delta = (before != after).then(|| between(&item, &Sources::new(&stage.items, stage.reader), before, after))?;
    Some(
        Finding::new(item.reference(), Action::Update, Some(delta))
            .verdict(Some(&Reader::shared_masker(renders)), &|_| Vec::new()),
    )
}
