//! Names the changed values behind a field that differs between two renders.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::kinds::{self, data};
use crate::object::delta::{Change, HASH, Origin};
use crate::object::{Item, ItemId, Key};
use crate::references::unevaluated::variables_in;
use crate::references::{Link, Use, UseResult, Whereabouts};
use crate::steps::Stage;
use crate::yaml::{Node, Path, Segment, to_json};

/// The object that a reference read, and the data key in it.
type LinkTarget<'c> = (Key, Option<&'c str>);

/// The references of one render.
#[derive(Default)]
struct RenderUses<'c> {
    stage: Option<&'c Stage<'c, 'c>>,
    /// By object, and by the field as a server stores it.
    uses: HashMap<ItemId, BTreeMap<Vec<Segment>, Vec<&'c Use>>>,
    in_config: Vec<&'c Use>,
    links: HashMap<LinkTarget<'c>, &'c Link>,
}

pub struct Causes<'c> {
    sides: [RenderUses<'c>; 2],
    /// The causes within each new object, by its name. A generated name changes with the content, and so do its users.
    of_new_names: HashMap<&'c str, Vec<String>>,
    /// Those of the generated names that change, before and after.
    hashes: [Vec<&'c str>; 2],
}

impl<'c> RenderUses<'c> {
    fn of(stage: Option<&'c Stage<'c, 'c>>) -> Self {
        let mut side = Self { stage, ..Self::default() };
        let items = stage.iter().flat_map(|stage| &stage.items);
        let secrets: HashSet<ItemId> = items.filter(|item| item.is_secret()).filter_map(|item| item.id).collect();
        for used in stage.iter().flat_map(|stage| &stage.references.uses) {
            match (used.item, &used.at.field) {
                (None, _) => side.in_config.push(used),
                (Some(id), Some(field)) => {
                    let field = if secrets.contains(&id) { data::stored_path(field) } else { field.clone() };
                    side.uses.entry(id).or_default().entry(field.0).or_default().push(used);
                }
                (Some(_), None) => {}
            }
            for link in &used.links {
                side.links.insert(side.target(link), link);
            }
        }
        side
    }

    fn namespace(&self) -> &'c str {
        self.stage.map_or("", |stage| &stage.context.namespace)
    }

    fn target(&self, link: &'c Link) -> LinkTarget<'c> {
        let mut object = Key::of_reference(&link.object);
        object.namespace.get_or_insert_with(|| self.namespace().to_owned());
        // The link to a missing object of a custom kind has no group, and the kind in lower case. It must still match
        // the link of the other render, which found the object.
        if kinds::built_in(&object.group, &object.kind).is_none() {
            object = Key { group: String::new(), kind: object.kind.to_lowercase(), ..object };
        }
        (object, link.key.as_deref())
    }

    /// The references at, above or below the field at `path`, each with the rest of the way to its own field.
    fn uses_at(&self, item: &Item, path: &Path) -> Option<Vec<(&'c Use, Path)>> {
        let uses = self.uses.get(&item.id?)?;
        // A change names a list item by its key, and a reference's field names it by its position.
        let has_keys = path.0.iter().any(|step| matches!(step, Segment::Where { .. }));
        let path = if has_keys { Path::of_location(&item.root, &path.find(&item.root).pop()?) } else { path.clone() };
        let above = (0..path.0.len()).filter_map(|depth| uses.get_key_value(&path.0[..depth]));
        let below = uses.range(path.0.clone()..).take_while(|(field, _)| field.starts_with(&path.0));
        let rest = |field: &[Segment]| Path(field.get(path.0.len()..).unwrap_or_default().to_vec());
        Some(above.chain(below).flat_map(|(field, uses)| uses.iter().map(|used| (*used, rest(field)))).collect())
    }
}

impl<'c> Causes<'c> {
    pub fn between(stages: [Option<&'c Stage<'c, 'c>>; 2]) -> Self {
        Self { sides: stages.map(RenderUses::of), of_new_names: HashMap::new(), hashes: Default::default() }
    }

    /// `old` is the same generated object under its earlier name.
    pub fn note_new_name(&mut self, old: Option<&'c Item<'c>>, new: &'c Item<'c>) {
        let causes = self.within(&Path::default(), [None, Some(new)]);
        self.of_new_names.insert(new.name(), causes);
        for (hashes, item) in self.hashes.iter_mut().zip([old, old.and(Some(new))]) {
            hashes.extend(item.and_then(|item| Some(item.name().rsplit_once('-')?.1)));
        }
    }

    /// `items` are the object before and after.
    pub fn of(&self, change: &Change, items: [Option<&Item>; 2]) -> Vec<String> {
        let sides = [change.before.as_ref().and(items[0]), change.after.as_ref().and(items[1])];
        let causes = self.within(&change.steps, sides);
        let after = match &change.after {
            Some(after) if causes.is_empty() && items[0].is_some() => after,
            _ => return causes,
        };
        let by_name = after.as_str().and_then(|name| self.of_new_names.get(name)).into_iter().flatten().cloned();
        // A step such as `wire` takes its references from the config, so only the value shows where they land.
        let lands_here = |used: &&&Use| {
            !is_for_variable(used) && matches!(&used.result, UseResult::Value(value) if holds(after, value))
        };
        let settings = self.sides[1].in_config.iter().filter(lands_here);
        let earlier = &self.sides[0].in_config;
        let by_setting = settings.flat_map(|used| self.behind(used, earlier, self.sides[1].namespace()));
        Vec::from_iter(by_name.chain(by_setting).collect::<BTreeSet<_>>())
    }

    /// The references that gave a part of each side, other than a secret part.
    pub fn origins(&self, change: &Change, items: [Option<&Item>; 2]) -> [Vec<Origin>; 2] {
        let origin = |(used, within): (&Use, Option<Path>)| {
            let UseResult::Value(value) = &used.result else { return None };
            let text = value.scalar_text().filter(|_| !value.is_sensitive())?.into_owned();
            Some(Origin { reference: used.reference.clone(), text, within })
        };
        [0, 1].map(|side| {
            let in_object = items[side].and_then(|item| self.sides[side].uses_at(item, &change.steps));
            let in_object = in_object.into_iter().flatten().map(|(used, within)| (used, Some(within)));
            let elsewhere =
                self.sides[side].in_config.iter().filter(|used| !is_for_variable(used)).map(|used| (*used, None));
            let of_hash = |hash: &&str| Origin { reference: HASH.into(), text: hash.to_string(), within: None };
            in_object.chain(elsewhere).filter_map(origin).chain(self.hashes[side].iter().map(of_hash)).collect()
        })
    }

    fn within(&self, path: &Path, items: [Option<&Item>; 2]) -> Vec<String> {
        let uses = [0, 1].map(|side| self.sides[side].uses_at(items[side]?, path));
        let [old, new] = uses.map(|uses| Vec::from_iter(uses.into_iter().flatten().map(|(used, _)| used)));
        let namespace = items.iter().flatten().find_map(|item| item.namespace()).unwrap_or(self.sides[1].namespace());
        let of_new = new.iter().flat_map(|used| self.behind(used, &old, namespace));
        let of_old = old.iter().flat_map(|used| self.behind(used, &[], namespace));
        Vec::from_iter(of_new.chain(of_old).collect::<BTreeSet<_>>())
    }

    /// What has changed of all that `used` read. `earlier` may hold the same reference before the change.
    fn behind(&self, used: &'c Use, earlier: &[&Use], namespace: &str) -> Vec<String> {
        let named = |link: &Link, event: &str| {
            let other = link.object.namespace.as_deref().filter(|other| *other != namespace);
            let other = other.map(|other| format!("{other}/")).unwrap_or_default();
            let key = link.key.as_ref().map(|key| format!("#{key}")).unwrap_or_default();
            format!("{} {other}{}{key} {event}", link.object.kind, link.object.name)
        };
        let of_link = |link: &'c Link| {
            let [old, new] = self.sides.each_ref().map(|side| side.links.get(&side.target(link)));
            match [old?, new?].map(|link| (link.whereabouts == Whereabouts::Missing, &link.value)) {
                [old, new] if old == new => None,
                [(true, _), _] => Some(named(link, "was added")),
                [_, (true, _)] => Some(named(link, "was removed")),
                _ => Some(named(link, "changed")),
            }
        };
        let is_changed = |name: &&str| {
            let [old, new] = self.sides.each_ref().map(|side| Some(side.stage?.variables.get(name)));
            old.zip(new).is_some_and(|(old, new)| old != new)
        };
        let of_variable = |name| format!("the variable {name} changed");
        let of_variables = variables_in(&used.reference).filter(is_changed).map(of_variable);
        let causes: Vec<String> = used.links.iter().filter_map(of_link).chain(of_variables).collect();
        let namesakes = || earlier.iter().filter(|other| other.reference == used.reference);
        if !causes.is_empty() || namesakes().count() == 0 || namesakes().any(|other| other.result == used.result) {
            return causes;
        }
        // The config has changed a variable, or kustomize has renamed the source.
        let of_flux = used.reference.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
        let variable = variables_in(&used.reference).last().or(of_flux).map(of_variable);
        Vec::from_iter(variable.or_else(|| Some(named(used.links.last()?, "changed"))))
    }
}

/// For a reference in no object. Any other is in a step's setting or in a chart's values.
fn is_for_variable(used: &Use) -> bool {
    used.at.field.as_ref().is_none_or(|field| field.to_string().starts_with("/spec/resolve/"))
}

fn holds(field: &Node, value: &Node) -> bool {
    let text = |node: &Node| node.scalar_text().map_or_else(|| to_json(node), String::from);
    text(field).contains(&text(value))
}
