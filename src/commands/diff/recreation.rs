//! Tells which changes between two revisions a server would refuse to make in place.

use super::refill::Refill;
use super::refusal::UpdateCheck;
use super::sides::Tables;
use crate::kinds::Slot;
use crate::object::Item;
use crate::object::comparison::Comparison;
use crate::object::delta::Delta;
use crate::object::pairing::Pairing;
use crate::sources::Sources;
use crate::steps::strip::Within;
use crate::yaml::Value;

/// Their tools delete such objects before they apply them again.
const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

/// Gives their paths. `delta` is between the two `sides` of `item`.
pub fn refused_changes(item: &Item, sources: &Sources, sides: [&Value; 2], delta: &Delta) -> Vec<String> {
    if HOOKS.iter().any(|hook| item.annotation(hook).is_some()) || item.root.dig(&["metadata", "name"]).is_none() {
        return Vec::new();
    }
    let custom = sources.schema(item).ok().flatten().map(|schema| &**schema);
    let refused = |[before, after]: [&Value; 2], delta: &Delta| {
        let update = UpdateCheck { item, before, after, custom, live: None, sources };
        Vec::from_iter(
            delta.changes().into_iter().filter(|change| update.refuses(change) == Ok(true)).map(|change| change.path),
        )
    };
    let mut paths = refused(sides, delta);
    let Some(tables) = (!paths.is_empty()).then(Tables::load).and_then(Result::ok) else { return paths };
    // To write a default out, to leave it out, or to spell a value in another way changes nothing on the server.
    let pairing = Pairing { types: item.types(custom), fields: None };
    let root = Slot::root(&pairing.types, item.is_typed(custom));
    let rules = tables.refills.iter().filter(|rule| root.is_typed || rule.within == Within::Object);
    let rules = rules.filter(|rule| sources.context.matches(&rule.select, item)).collect();
    let refill = Refill { item, rules, custom, pairing: &pairing };
    let [(mut before, carried_over), (after, _)] = [0, 1].map(|side| refill.run(&root, sides[side], sides[1 - side]));
    // A server carries values over only from the earlier side.
    before.remove_all(carried_over.iter().flat_map(|path| path.find(&before)).collect());
    let stored = refused([&before, &after], &Comparison::new(&pairing).between(&root, &before, &after, &after));
    paths.retain(|path| stored.iter().any(|other| other.starts_with(path) || path.starts_with(other)));
    paths
}
