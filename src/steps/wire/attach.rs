//! Adds a wiring to what a workload has. What is already there is left alone; what differs is a clash.

use std::collections::HashMap;

use super::wiring::Wiring;
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::object::Item;
use crate::yaml::{Location, Node, Path, Value};

const REQUIRED: [&str; 4] =
    ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
const PREFERRED: [&str; 3] = ["affinity", "nodeAffinity", "preferredDuringSchedulingIgnoredDuringExecution"];

/// Whether `existing` has all that `wanted` says. It may have more, such as a server's defaults.
pub fn covers(existing: &Node, wanted: &Node) -> bool {
    if existing.is_map() && wanted.is_map() {
        wanted.entries().iter().all(|entry| {
            existing.get(&entry.key).map_or(entry.value.as_str() == Some(""), |value| covers(value, &entry.value))
        })
    } else if existing.is_list() && wanted.is_list() {
        existing.child_count() == wanted.child_count()
            && existing.children().zip(wanted.children()).all(|(existing, wanted)| covers(existing, wanted))
    } else {
        existing == wanted
    }
}

/// `covers` isn't enough for a variable that is wanted with no value: any variable of that name would cover it.
fn has_other_value(existing: &Node, wanted: &Node) -> bool {
    (wanted.child_count() == 1 && existing.child_count() > 1)
        || existing.get("valueFrom").is_some() != wanted.get("valueFrom").is_some()
}

struct Attacher<'t, 'a> {
    item: &'t mut Item<'a>,
    diagnostics: &'t mut Sink,
}

pub fn attach(wiring: &Wiring, item: &mut Item, diagnostics: &mut Sink) {
    let Some(pod) = item.pod_spec_location() else {
        return diagnostics.push(item.diagnose(&[], problem!(InvalidWiring, "this workload has no pod spec to wire")));
    };
    let mut attacher = Attacher { item, diagnostics };
    attacher.add_all(&wiring.container, &["env"], &["name"], "variable", &wiring.env);
    attacher.add_all(&wiring.container, &["volumeMounts"], &["mountPath"], "mount path", &wiring.mounts);
    attacher.add_all(&pod, &["volumes"], &["name"], "volume", &wiring.volumes);
    let templates = &wiring.claim_templates;
    attacher.add_all(&[], &["spec", "volumeClaimTemplates"], &["metadata", "name"], "claim template", templates);
    attacher.refuse_shadowed_volumes(&pod, wiring);
    attacher.require(&pod, &wiring.required);
    attacher.prefer(&pod, &wiring.preferred);
}

impl Attacher<'_, '_> {
    /// The location of the list at `keys` under `start`, made if it is missing. None if there is nothing to add.
    fn list_for(&mut self, additions: &[Value], start: &[usize], keys: &[&str]) -> Option<Location> {
        if additions.is_empty() {
            return None;
        }
        let owner = self.item.root.at_mut(start)?;
        let made = match owner.dig(keys) {
            Some(list) if list.is_list() => Ok(()),
            Some(other) if !other.is_null() => Err(format!("it is {}, not a list", other.type_name())),
            _ => Path::of_keys(keys).set(owner, &Value::list([])).map(drop),
        };
        if let Err(cause) = made {
            let problem = problem!(InvalidWiring, "can't add to `{}`: {cause}", keys.join("."));
            self.diagnostics.push(self.item.diagnose(start, problem));
            return None;
        }
        Some([start, &owner.locate(keys)?].concat())
    }

    /// Adds `values` to a list whose items are identified by the field at `identity`.
    fn add_all(&mut self, start: &[usize], keys: &[&str], identity: &[&str], noun: &str, values: &[Value]) {
        let Some(at) = self.list_for(values, start, keys) else { return };
        let name_of = |node: &Node| {
            node.dig(identity).and_then(Node::written_text).map(|name| name.trim_end_matches('/').to_owned())
        };
        let present = self.item.root.at(&at).map_or(&[][..], Node::items).iter().enumerate().rev();
        let mut positions: HashMap<_, usize> = present.map(|(index, item)| (name_of(item), index)).collect();
        for value in values {
            let Some(list) = self.item.root.at_mut(&at) else { return };
            let name = name_of(value);
            let index = *positions.entry(name.clone()).or_insert(list.child_count());
            match list.child(index) {
                None => list.push(value.clone()),
                Some(existing) if covers(existing, value) && !has_other_value(existing, value) => {}
                Some(_) => {
                    let name = name.unwrap_or_default();
                    let message =
                        format!("the {noun} `{name}` that is to be wired clashes with one that is already there");
                    let problem =
                        Problem::new(Code::InvalidWiring, message).help("remove one of the two, or `omit` the key");
                    self.diagnostics.push(self.item.diagnose(&[&at[..], &[index]].concat(), problem));
                }
            }
        }
    }

    /// A StatefulSet's claim template silently replaces a volume of its name.
    fn refuse_shadowed_volumes(&mut self, pod: &[usize], wiring: &Wiring) {
        let volumes = self.item.root.at(pod).map_or(&[][..], |pod| pod.items_at(&["volumes"]));
        let templates = self.item.root.items_at(&["spec", "volumeClaimTemplates"]);
        for name in wiring.mounts.iter().filter_map(|mount| mount.str_at(&["name"])) {
            let has_name = |list: &[Node], keys| list.iter().any(|item| item.str_at(keys) == Some(name));
            if has_name(volumes, &["name"][..]) && has_name(templates, &["metadata", "name"]) {
                let problem = problem!(
                    InvalidWiring,
                    "the name `{name}` clashes: it would be both a volume and a claim template"
                );
                self.diagnostics.push(self.item.diagnose(pod, problem));
            }
        }
    }

    /// A node has to satisfy only one term, so each term gets the requirements.
    fn require(&mut self, pod: &[usize], requirements: &[Value]) {
        let Some(at) = self.list_for(requirements, pod, &REQUIRED) else { return };
        let Some(terms) = self.item.root.at_mut(&at) else { return };
        if terms.child_count() == 0 {
            terms.push(Value::empty_map());
        }
        for index in 0..terms.child_count() {
            self.add_all(&[&at[..], &[index]].concat(), &["matchExpressions"], &["key"], "node label", requirements);
        }
    }

    fn prefer(&mut self, pod: &[usize], requirements: &[Value]) {
        let Some(at) = self.list_for(requirements, pod, &PREFERRED) else { return };
        let Some(terms) = self.item.root.at_mut(&at) else { return };
        let preference = Value::map([("matchExpressions", Value::list(requirements.iter().cloned()))]);
        if !terms.items().iter().any(|term| term.get("preference") == Some(&preference)) {
            terms.push(Value::map([("weight", 1.into()), ("preference", preference)]));
        }
    }
}
