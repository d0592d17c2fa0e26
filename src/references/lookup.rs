//! Finds the object that an address names.

use super::evaluator::Evaluator;
use super::fault::{Fault, Reading};
use super::job::WrittenAt;
use super::trace::{Link, Whereabouts};
use crate::diagnostics::problem;
use crate::kinds::{BUILT_IN, KindName, Scope};
use crate::object::{CLUSTER_SCOPE, Item, Labels, OPENING};
use crate::sources::{Lookup, Object};
use crate::yaml::Node;

impl<'e> Evaluator<'e> {
    /// The namespace that an address names, or else the referrer's.
    pub fn namespace(&mut self, written: Option<&str>, written_at: WrittenAt) -> Reading<String> {
        let namespace = match (written, written_at) {
            (Some(written), _) => self.expand_name(written, written_at)?,
            (None, WrittenAt::Site { item, site, .. }) => self.namespace_of_item(item, site)?,
            (None, _) => self.sources.context.namespace.clone(),
        };
        let is_hidden = written.is_none() && namespace.is_empty() && self.sources.context.namespace.is_empty();
        if is_hidden { Ok(namespace) } else { check_name(&namespace).map(|()| namespace) }
    }

    /// An item's namespace may itself be a reference. That one, which is `asking_site`, reads from the run's namespace.
    fn namespace_of_item(&mut self, item: usize, asking_site: usize) -> Reading<String> {
        let (context, object) = (self.sources.context, &self.sources.items[item]);
        let written = context.namespace_of(object);
        if !written.contains(OPENING) {
            return Ok(written.to_owned());
        }
        let resolved = match object.root.locate(&["metadata", "namespace"]).and_then(|field| self.site_at(item, &field))
        {
            Some(site) if site != asking_site => self.site(item, site)?,
            _ => None,
        };
        Ok(resolved.as_deref().and_then(Node::as_str).unwrap_or(&context.namespace).to_owned())
    }

    pub fn object(
        &mut self,
        kind: &KindName,
        namespace: Option<&str>,
        name: &str,
        live_only: bool,
        written_at: WrittenAt,
    ) -> Reading<Object<'e>> {
        let names_namespace = namespace.is_some();
        let namespace = self.namespace(namespace, written_at)?;
        let name = self.expand_name(name, written_at)?;
        check_name(&name)?;
        // Whoever names a namespace takes the kind to have one, so an item that names none is only in the run's.
        let is_another = names_namespace
            && namespace != CLUSTER_SCOPE
            && self.sources.context.known_namespace().is_some_and(|own| own != namespace);
        let is_elsewhere = |object: &Object| {
            let is_unplaced = |item: &Item| {
                item.namespace().is_none() && self.sources.context.catalog.scope_of(item) != Scope::Cluster
            };
            is_another && object.in_input().is_some_and(|(_, item)| is_unplaced(item))
        };
        let lookup = match (!live_only).then(|| self.sources.get(kind, &namespace, &name)) {
            Some(Lookup::Present(object)) if is_elsewhere(&object) => self.sources.get_outside(kind, &namespace, &name),
            answer => answer.unwrap_or_else(|| self.sources.get_live(kind, &namespace, &name)),
        };
        self.tracer.link(|| match &lookup {
            Lookup::Present(object) => Link::found(*object),
            Lookup::Absent => Link::not_found(kind, &namespace, &name, Whereabouts::Missing),
            Lookup::Unknown(_) => Link::not_found(kind, &namespace, &name, Whereabouts::NotRead),
        });
        if let Some(object) = lookup.known().map_err(Fault::of_lookup)? {
            // Even a missing key of a Secret is left for the second run, which decides on any default.
            return Ok(object.refuse_deferred(object.is_secret()).map(|()| object)?);
        } else if self.sources.lacks_kind(kind) {
            return Err(unknown_kind(kind));
        }
        self.sources.refuse_unserved_version(kind).map_err(Fault::of_lookup)?;
        let missing = Link::not_found(kind, &namespace, &name, Whereabouts::Missing).object;
        let hint = self.sources.hint(kind, &namespace, &name);
        Err(Fault::Missing(problem!(MissingObject, "{missing} was not found{hint}")))
    }

    /// The objects with all of `labels`, in the order of their names.
    pub fn objects_labelled(&mut self, kind: &KindName, namespace: &str, labels: &Labels) -> Reading<Vec<Object<'e>>> {
        let listed = self.sources.list(kind, namespace, labels).map_err(Fault::of_lookup).and_then(|objects| {
            objects.iter().try_for_each(|object| object.refuse_deferred(object.is_secret()))?;
            if objects.is_empty() {
                self.sources.refuse_unserved_version(kind).map_err(Fault::of_lookup)?;
            }
            Ok(objects)
        });
        if listed.is_err() {
            self.tracer.link(|| Link::not_found(kind, namespace, &format!("[{labels}]"), Whereabouts::NotRead));
        }
        if matches!(listed, Err(Fault::Deferred)) {
            let in_input = self.sources.list_input(kind, namespace, labels).unwrap_or_default();
            let positions = in_input.iter().filter_map(Object::in_input).map(|(position, _)| position);
            self.deferrals.needed_later.extend(positions);
        }
        listed
    }
}

fn check_name(name: &str) -> Reading<()> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) || name.contains(char::is_control) {
        return Err(Fault::Error(problem!(MalformedReference, "{name:?} is not a valid name")));
    }
    Ok(())
}

/// A kind that isn't installed has no objects. A misspelt one must not quietly take a default.
fn unknown_kind(kind: &KindName) -> Fault {
    let names: Vec<String> = BUILT_IN.iter().map(|kind| kind.name.to_lowercase()).collect();
    let near =
        names.iter().find(|name| kind.group.is_none() && name.len() > 4 && strsim::osa_distance(name, &kind.name) == 1);
    if let Some(near) = near {
        return Fault::Error(problem!(MalformedReference, "there is no kind `{kind}`; did you mean `{near}`?"));
    }
    Fault::Missing(problem!(MissingObject, "no object of the kind `{kind}` was found, nor the kind itself"))
}
