//! Adds a wiring to what a workload has. What is already there is left alone; what differs is a clash.

use std::collections::HashMap;

use super::wiring::Wiring;
use crate::diagnostics::{Sink, problem};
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

/// A variable with an empty value, or none, says only its name, which any other of that name would cover.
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
    attacher.add_all(
        &[],
        &["spec", "volumeClaimTemplates"],
        &["metadata", "name"],
        "claim template",
        &wiring.claim_templates,
    );
    attacher.refuse_shadowed_volumes(&pod, wiring);
    attacher.require(&pod, &wiring.required);
    attacher.prefer(&pod, &wiring.preferred);
}

impl Attacher<'_, '_> {
    /// The location of the list at `keys` under `start`, which is made if it is missing.
    fn list(&mut self, start: &[usize], keys: &[&str]) -> Option<Location> {
        let owner = self.item.root.at_mut(start)?;
        let made = match owner.dig(keys) {
            Some(list) if list.is_list() => Ok(()),
            Some(other) if !other.is_null() => Err(format!("it is {}, not a list", other.type_name())),
            _ => Path::of_keys(keys).set(owner, &Value::list([])).map(drop),
        };
        let location = owner.locate(keys).map(|below| [start, &below].concat());
        made.map_err(|cause| {
            self.diagnostics
                .push(self.item.diagnose(start, problem!(InvalidWiring, "can't add to `{}`: {cause}", keys.join("."))))
        })
        .ok()
        .and(location)
    }

    /// Adds `values` to a list whose items are identified by the field at `identity`.
    fn add_all(&mut self, start: &[usize], keys: &[&str], identity: &[&str], noun: &str, values: &[Value]) {
        let Some(at) = (!values.is_empty()).then(|| self.list(start, keys)).flatten() else { return };
        let name_of = |node: &Node| {
            node.dig(identity).and_then(Node::written_text).map(|name| name.trim_end_matches('/').to_owned())
        };
        let present = self.item.root.at(&at).map_or(&[][..], Node::items).iter().enumerate().rev();
        let mut positions: HashMap<_, usize> = present.map(|(index, item)| (name_of(item), index)).collect();
        for value in values {
            let Some(list) = self.item.root.at_mut(&at) else { return };
            let name = name_of(value);
            let index = *positions.entry(name.clone()).or_insert(list.child_count());
            match list.child(index).map(|existing| (index, existing)) {
                None => list.push(value.clone()),
                Some((_, existing)) if covers(existing, value) && !has_other_value(existing, value) => {}
                Some((index, _)) => {
                    let problem = problem!(
                        InvalidWiring,
                        "the {noun} `{}` that is to be wired clashes with one that is already there",
                        name.unwrap_or_default()
                    );
                    self.diagnostics.push(
                        self.item
                            .diagnose(&[&at[..], &[index]].concat(), problem)
                            .help("remove one of the two, or `omit` the key"),
                    );
                }
            }
        }
    }

    /// A StatefulSet's claim template silently replaces a volume of its name.
    fn refuse_shadowed_volumes(&mut self, pod: &[usize], wiring: &Wiring) {
        let volumes = self.item.root.at(pod).map_or(&[][..], |pod| pod.items_at(&["volumes"]));
        let templates = self.item.root.items_at(&["spec", "volumeClaimTemplates"]);
        let is_both = |name: &&str| {
            volumes.iter().any(|v| v.str_at(&["name"]) == Some(name))
                && templates.iter().any(|t| t.str_at(&["metadata", "name"]) == Some(name))
        };
        for name in wiring.mounts.iter().filter_map(|mount| mount.str_at(&["name"])).filter(is_both) {
            self.diagnostics.push(self.item.diagnose(
                pod,
                problem!(InvalidWiring, "the name `{name}` clashes: it would be both a volume and a claim template"),
            ));
        }
    }

    /// A node has to satisfy only one term, so each term gets the requirements.
    fn require(&mut self, pod: &[usize], requirements: &[Value]) {
        let Some(at) = (!requirements.is_empty()).then(|| self.list(pod, &REQUIRED)).flatten() else { return };
        let Some(terms) = self.item.root.at_mut(&at) else { return };
        if terms.child_count() == 0 {
            terms.push(Value::empty_map());
        }
        for index in 0..terms.child_count() {
            self.add_all(&[&at[..], &[index]].concat(), &["matchExpressions"], &["key"], "node label", requirements);
        }
    }

    fn prefer(&mut self, pod: &[usize], requirements: &[Value]) {
        let Some(at) = (!requirements.is_empty()).then(|| self.list(pod, &PREFERRED)).flatten() else { return };
        let preference = Value::map([("matchExpressions", Value::list(requirements.iter().cloned()))]);
        if let Some(terms) = self
            .item
            .root
            .at_mut(&at)
            .filter(|terms| !terms.items().iter().any(|term| term.get("preference") == Some(&preference)))
        {
            terms.push(Value::map([("weight", 1.into()), ("preference", preference)]));
        }
    }
}
