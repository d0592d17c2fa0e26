//! Looks an object up: among the input's items first, then among those of a fleet's other apps, then in live state.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use elsa::FrozenMap;

use super::answer::{Listing, Lookup};
use super::backend::{Origin, Query};
use super::neighbours::Wanted;
use super::object::{Object, Whence};
use super::reader::Reader;
use super::recording::definitions::VERSIONS;
use crate::diagnostics::{Code, Problem, did_you_mean, problem};
use crate::kinds::{Kind, KindName, Schema, Scope, Types};
use crate::object::{Context, Index, Item, LabelSelector, Labels};
use crate::yaml::{Path, Value};

fn not_served(kind: &str, version: &str, served: Option<String>) -> Problem {
    let problem = problem!(UnservedVersion, "the cluster doesn't serve {kind} in {version}");
    problem.help_if_any(served.map(|served| format!("use {served}")))
}

/// All that a step can look at while it plans.
pub struct Sources<'s> {
    pub items: &'s [Item<'s>],
    pub context: &'s Context<'s>,
    pub reader: &'s Reader<'s>,
    index: OnceCell<Index>,
    /// By group and kind, the positions of definitions among those under `--schemas` followed by the input's items.
    definitions: OnceCell<HashMap<(String, String), usize>>,
    /// By API version and kind.
    schemas: FrozenMap<(String, String), Box<Option<Arc<Schema>>>>,
}

impl<'s> Sources<'s> {
    pub fn new(items: &'s [Item<'s>], reader: &'s Reader<'s>) -> Self {
        let context = reader.context;
        Self { items, context, reader, index: OnceCell::new(), definitions: OnceCell::new(), schemas: FrozenMap::new() }
    }

    pub fn get(&self, kind: &KindName, namespace: &str, name: &str) -> Lookup<Object<'s>> {
        self.get_unless(kind, namespace, name, |_| false)
    }

    /// What a cluster will hold once the input is applied, which leaves local config out.
    pub fn get_applied(&self, kind: &KindName, namespace: &str, name: &str) -> Lookup<Object<'s>> {
        self.get_unless(kind, namespace, name, |item| item.is_local())
    }

    fn get_unless(
        &self,
        kind: &KindName,
        namespace: &str,
        name: &str,
        is_passed_over: fn(&Item) -> bool,
    ) -> Lookup<Object<'s>> {
        match self.find_in_input(kind, namespace, name) {
            Ok(Some(position)) if !is_passed_over(&self.items[position]) => Lookup::Present(self.input(position)),
            Ok(_) => self.get_outside(kind, namespace, name),
            Err(problem) => Lookup::Unknown(problem),
        }
    }

    /// What another app renders, or else the live object.
    pub fn get_outside(&self, kind: &KindName, namespace: &str, name: &str) -> Lookup<Object<'s>> {
        match self.in_other_apps(kind, namespace, Some(name)).map(|mut found| found.pop()) {
            Ok(Some(object)) => Lookup::Present(object),
            Ok(None) => self.get_live(kind, namespace, name),
            Err(problem) => Lookup::Unknown(problem),
        }
    }

    fn in_other_apps(&self, kind: &KindName, namespace: &str, name: Option<&str>) -> Result<Vec<Object<'s>>, Problem> {
        let Some(neighbours) = self.reader.neighbours else { return Ok(Vec::new()) };
        let wanted = Wanted { kind: kind.clone(), namespace: namespace.to_owned(), name: name.map(str::to_owned) };
        let found = neighbours.find(&wanted);
        self.reader.log.borrow_mut().wanted.insert(wanted);
        Ok(found?.into_iter().map(|item| Object { item, whence: Whence::Neighbour, reader: self.reader }).collect())
    }

    pub fn get_live(&self, kind: &KindName, namespace: &str, name: &str) -> Lookup<Object<'s>> {
        self.reader.read(kind, namespace, Query::Name(name.to_owned()), true).only()
    }

    /// The live version of a rendered object. One with only `generateName` is new each time.
    pub fn live_version(&self, item: &Item) -> Lookup<Object<'s>> {
        let name = item.root.str_at(&["metadata", "name"]).filter(|name| !name.is_empty());
        let Some(name) = name else { return Lookup::Absent };
        let namespace = self.context.namespace_of(item);
        let answer = self.get_live(&item.kind_name(), namespace, name);
        if !matches!(answer, Lookup::Absent | Lookup::Unknown(Problem { code: Code::UnrecordedRead, .. })) {
            return answer;
        }
        match self.other_served_version(item) {
            Ok(Some(kind)) => self.get_live(&kind, namespace, name),
            Ok(None) => answer,
            Err(problem) => Lookup::Unknown(problem),
        }
    }

    /// For an object that wasn't found, the version under which live state may have it all the same.
    ///
    /// A cluster that serves the kind only in other versions is an error, unless the input's definition adds this one.
    fn other_served_version(&self, item: &Item) -> Result<Option<KindName>, Problem> {
        let is_stable = item.built_in_kind().is_some_and(|kind| kind.version == item.version());
        if is_stable || self.reader.is_served(&item.kind_name())? {
            return Ok(None);
        }
        let any_version = KindName { version: None, ..item.kind_name() };
        let served = self.reader.kind(&any_version)?.map(|kind| kind.api_version());
        let is_defined = |kind: &Kind| {
            kind.scope != Scope::Unknown && kind.name == item.kind() && kind.api_version() == item.api_version()
        };
        let is_coming =
            self.items.iter().any(Item::is_definition) && self.context.catalog.kinds().iter().any(is_defined);
        // A definition's group has a dot, so no later apply can bring any other.
        let may_come = served.is_none() && item.group().contains('.') && item.built_in_schema().is_none();
        if self.reader.origin() != Origin::Cluster || is_coming || may_come {
            let other = served.filter(|served| served != item.api_version());
            return Ok(other.map(|served| KindName::exact(&served, item.kind())));
        }
        Err(not_served(item.kind(), item.api_version(), served))
    }

    /// Fails if the cluster serves the kind only in other versions. Then finding nothing doesn't mean that nothing exists.
    pub fn refuse_unserved_version(&self, name: &KindName) -> Result<(), Problem> {
        let any_version = KindName { version: None, ..name.clone() };
        let is_unusual = |version: &&String| any_version.built_in().is_none_or(|kind| kind.version != **version);
        let Some(version) = name.version.as_ref().filter(is_unusual) else { return Ok(()) };
        if self.reader.origin() != Origin::Cluster || self.reader.is_served(name)? {
            return Ok(());
        }
        let served = self.reader.kind(&any_version)?;
        served.map_or(Ok(()), |kind| Err(not_served(&kind.name, version, Some(kind.api_version()))))
    }

    /// A cluster-scoped live object that the run can do without. None too if it may not be read, or isn't recorded.
    pub fn get_if_allowed(&self, kind: &KindName, name: &str) -> Result<Option<Object<'s>>, Problem> {
        match self.reader.read(kind, "", Query::Name(name.to_owned()), false).only() {
            Lookup::Unknown(Problem { code: Code::ReadRefused | Code::UnrecordedRead, .. }) => Ok(None),
            answer => answer.known(),
        }
    }

    /// The objects with all of `labels`, in the order of their names. An item hides the live object of its name.
    pub fn list(&self, kind: &KindName, namespace: &str, labels: &Labels) -> Result<Vec<Object<'s>>, Problem> {
        let mut found = self.list_input(kind, namespace, labels)?;
        let of_others = self.in_other_apps(kind, namespace, None)?;
        let is_visible = |outer: &Object| matches!(self.find_in_input(kind, namespace, outer.name()), Ok(None));
        let selector = LabelSelector::from(labels);
        found.extend(of_others.iter().copied().filter(|other| selector.chooses(&other.item.root)).filter(is_visible));
        if self.reader.origin() != Origin::Nothing || found.is_empty() {
            let is_rendered = |live: &Object| {
                of_others.iter().any(|other| other.name() == live.name() && other.namespace() == live.namespace())
            };
            let live = self.list_live(kind, namespace, &selector).complete()?;
            found.extend(live.into_iter().filter(|live| is_visible(live) && !is_rendered(live)));
        }
        found.sort_by_key(Object::name);
        Ok(found)
    }

    pub fn list_input(&self, kind: &KindName, namespace: &str, labels: &Labels) -> Result<Vec<Object<'s>>, Problem> {
        let Some(kind) = self.input_kind(kind)? else { return Ok(Vec::new()) };
        let positions = self.index().list(self.items, &kind, namespace, &labels.into())?;
        Ok(positions.into_iter().map(|at| self.input(at)).collect())
    }

    pub fn list_live(&self, kind: &KindName, namespace: &str, labels: &LabelSelector) -> Listing<'s> {
        self.reader.read(kind, namespace, Query::Labels(labels.clone()), true)
    }

    /// For a kind that live state has just named. Asked for again during an outage, it could seem to have no objects.
    pub fn list_served(&self, kind: &Kind, namespace: &str, labels: &LabelSelector) -> Result<Listing<'s>, Problem> {
        self.reader.read_served(kind.clone(), namespace, Query::Labels(labels.clone()), true)
    }

    /// For a list that the run can do without, so that no Role has to allow it.
    pub fn list_if_allowed(&self, kind: &KindName, namespace: &str) -> Listing<'s> {
        self.reader.read(kind, namespace, Query::Labels(LabelSelector::default()), false)
    }

    /// The live Secrets from which references have taken values, in the order of their names.
    pub fn secrets_referred_to(&self) -> Vec<Object<'s>> {
        let mut secrets = self.reader.objects_read();
        let log = self.reader.log.borrow();
        let is_data = |path: &Path| *path != Path::of_keys(&["metadata", "uid"]);
        let was_read =
            |secret: &Item| log.fields_read.get(&secret.reference()).is_some_and(|read| read.shown.iter().any(is_data));
        secrets.retain(|item| item.is_secret() && !item.is_stored_secret() && was_read(item));
        secrets.sort_by_key(|item| item.reference());
        secrets.dedup_by_key(|item| item.reference());
        secrets.into_iter().map(|item| Object { item, whence: Whence::Live, reader: self.reader }).collect()
    }

    pub fn input(&self, position: usize) -> Object<'s> {
        Object { item: &self.items[position], whence: Whence::Input(position), reader: self.reader }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self.items).of_input_to(self.context))
    }

    fn input_kind(&self, name: &KindName) -> Result<Option<Kind>, Problem> {
        match name.built_in() {
            Some(kind) => Ok(Some(kind)),
            None => Ok(name.choose(self.context.catalog.kinds())?.cloned()),
        }
    }

    pub fn find_in_input(&self, kind_name: &KindName, namespace: &str, name: &str) -> Result<Option<usize>, Problem> {
        let Some(kind) = self.input_kind(kind_name)? else { return Ok(None) };
        let index = self.index();
        // `service/web` means a core Service. If the input has a Knative Service called `web`, it could mean either.
        for rival in
            self.context.catalog.kinds().iter().filter(|rival| rival.group != kind.group && kind_name.names(rival))
        {
            if index.find(self.items, rival, namespace, name)?.is_some() {
                return Err(kind_name.ambiguous(&kind, rival));
            }
        }
        let found = index.find(self.items, &kind, namespace, name)?;
        if found.is_some() || kind.scope != Scope::Unknown || index.namesakes(&kind, name).is_empty() {
            return Ok(found);
        }
        // The input has it in another namespace, which doesn't count if live state says that the kind has none.
        match self.reader.kind(&KindName::exact(&kind.api_version(), &kind.name))? {
            Some(served) if served.scope == Scope::Cluster => index.find(self.items, &served, namespace, name),
            _ => Ok(None),
        }
    }

    /// The schema of a custom resource, if the input or `--schemas` has its definition.
    pub fn given_schema(&self, item: &Item) -> Option<&Arc<Schema>> {
        let versions = self.given_definition(item)?.root.items_at(&["spec", "versions"]);
        let key = (item.api_version().to_owned(), item.kind().to_owned());
        let parse = || Box::new(Schema::of_definition(versions, item.version()).map(Arc::new));
        self.schemas.get(&key).unwrap_or_else(|| self.schemas.insert(key, parse())).as_ref()
    }

    /// The types of an item's fields, as far as they are known without live state.
    pub fn types<'t>(&'t self, item: &'t Item) -> Types<'t> {
        item.types(self.given_schema(item).map(Arc::as_ref))
    }

    /// As `given_schema`, or else from live state, if the definition may be read there.
    pub fn schema(&self, item: &Item) -> Result<Option<&Arc<Schema>>, Problem> {
        if self.given_definition(item).is_some() || item.built_in_kind().is_some() || item.built_in_schema().is_some() {
            return Ok(self.given_schema(item));
        }
        let key = (item.api_version().to_owned(), item.kind().to_owned());
        if let Some(schema) = self.schemas.get(&key) {
            return Ok(schema.as_ref());
        }
        let schema =
            self.live_versions(item)?.and_then(|versions| Schema::of_definition(versions.items(), item.version()));
        Ok(self.schemas.insert(key, Box::new(schema.map(Arc::new))).as_ref())
    }

    /// The input's definition comes first, as it is the one that will be applied.
    pub fn given_definition(&self, item: &Item) -> Option<&'s Item<'s>> {
        let mut all = self.context.definitions.iter().chain(self.items);
        let definitions = self.definitions.get_or_init(|| {
            all.clone().enumerate().filter_map(|(at, item)| Some((item.defined_kind()?, at))).collect()
        });
        all.nth(*definitions.get(&(item.group().to_owned(), item.kind().to_owned()))?)
    }

    /// The `versions` of the definition that live state has for the item's kind, if that may be read.
    pub fn live_versions(&self, item: &Item) -> Result<Option<Value>, Problem> {
        match self.live_definition(item) {
            Err(problem) if matches!(problem.code, Code::ReadRefused | Code::NoLiveState) => Ok(None),
            other => Ok(other?.map(|definition| definition.get(&VERSIONS)).transpose()?.flatten()),
        }
    }

    fn live_definition(&self, item: &Item) -> Result<Option<Object<'s>>, Problem> {
        if self.reader.origin() == Origin::Nothing {
            return Ok(None);
        }
        let any_version = KindName { version: None, ..item.kind_name() };
        let in_own_version = self.reader.kind(&item.kind_name())?;
        let Some(kind) = in_own_version.map_or_else(|| self.reader.kind(&any_version), |kind| Ok(Some(kind)))? else {
            return Ok(None);
        };
        let definitions = KindName::exact("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        self.get_if_allowed(&definitions, &kind.resource())
    }

    /// What to add to the message that an object wasn't found: a similar name, or else another namespace.
    ///
    /// Only the input and fixtures are searched, and of fixtures only those that may be read.
    pub fn hint(&self, kind_name: &KindName, namespace: &str, name: &str) -> String {
        let (mut names, mut elsewhere) = (Vec::new(), Vec::new());
        let mut search =
            |items: &'s [Item<'s>], index: &Index, kind: &Kind, may_read: &dyn Fn(&str, Option<&str>) -> bool| {
                if may_read(namespace, None) {
                    names.extend(index.names(items, kind, namespace));
                }
                let others = index.namesakes(kind, name).iter().filter_map(|&at| items[at].namespace());
                elsewhere.extend(others.filter(|other| *other != namespace && may_read(other, Some(name))));
            };
        if let Ok(Some(kind)) = self.input_kind(kind_name) {
            search(self.items, self.index(), &kind, &|_, _| true);
        }
        if let Some((items, index)) = self.reader.backend.contents()
            && let Ok(Some(kind)) = self.reader.kind(kind_name)
        {
            search(items, index, &kind, &|namespace, name| self.reader.policy.allows(&kind, namespace, name));
        }
        match (elsewhere.first(), did_you_mean(name, names)) {
            (Some(other), similar) if similar.is_empty() => format!("; did you mean `{kind_name}/{other}/{name}`?"),
            (_, similar) => similar,
        }
    }

    /// Whether neither the input nor live state knows this kind.
    pub fn lacks_kind(&self, name: &KindName) -> bool {
        matches!(self.input_kind(name), Ok(None)) && matches!(self.reader.kind(name), Ok(None))
    }

    /// Asks live state even about a built-in kind.
    pub fn is_served(&self, name: &KindName) -> Result<bool, Problem> {
        self.reader.is_served(name)
    }

    /// Whether a real cluster doesn't serve this kind. Never true of fixtures, which needn't hold every kind.
    pub fn cluster_lacks(&self, name: &KindName) -> bool {
        self.reader.origin() == Origin::Cluster && matches!(self.reader.kind(name), Ok(None))
    }
}
