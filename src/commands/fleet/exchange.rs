//! Lets the apps of one cluster read each other's rendered objects.
//!
//! Every app is first rendered by itself, and notes which objects it has and which it looked for. Mostly no app has what
//! another wants, and that is all. Otherwise those apps are rendered again and again, each with what the others gave
//! last time, until nothing changes. An object starts out unknown, and never as the recording has it. So fields that
//! wait for each other stay unresolved, and can't settle on an old value.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::job::Name;
use crate::app::deployer::{Deployer, is_flux_source};
use crate::diagnostics::{Code, Diagnostic, Problem, problem};
use crate::kinds::Kind;
use crate::object::{Item, Key};
use crate::sources::{Neighbour, Neighbours, Offer, Wanted, as_published};
use crate::steps::Stage;

#[derive(Default)]
pub struct Exchange(Mutex<BTreeMap<String, Cluster>>);

#[derive(Default)]
struct Cluster {
    apps: BTreeMap<String, Party>,
    /// Its apps were given up on, as they kept changing.
    is_restless: bool,
}

/// What is known of one app from its latest render, and what its next one is given.
#[derive(Default)]
struct Party {
    offers: Vec<Offer>,
    wanted: BTreeSet<Wanted>,
    /// The fields that read what another app hasn't resolved.
    waiting: Vec<String>,
    has_own_errors: bool,
    /// It couldn't be built, so its objects are unknown.
    is_incomplete: bool,
    /// Those of its objects that lead to other apps. None until it has been built.
    leads: Option<Arc<[Item<'static>]>>,
    neighbours: Arc<Neighbours>,
    /// Those of its objects that other apps want.
    asked_for: BTreeSet<Key>,
    published: HashMap<Key, Arc<Item<'static>>>,
}

impl Exchange {
    fn clusters(&self) -> MutexGuard<'_, BTreeMap<String, Cluster>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_party<T>(&self, (cluster, app): &Name, work: impl FnOnce(&mut Party) -> T) -> T {
        work(self.clusters().entry(cluster.clone()).or_default().apps.entry(app.clone()).or_default())
    }

    pub fn neighbours_of(&self, name: &Name) -> Arc<Neighbours> {
        self.with_party(name, |party| Arc::clone(&party.neighbours))
    }

    pub fn leads_of(&self, (cluster, app): &Name) -> Option<Arc<[Item<'static>]>> {
        self.clusters().get(cluster)?.apps.get(app)?.leads.clone()
    }

    /// Says what an app will look for, which saves it a render.
    pub fn announce(&self, name: &Name, wanted: impl Iterator<Item = Wanted>) {
        self.with_party(name, |party| party.wanted = wanted.collect());
    }

    pub fn forget(&self, (cluster, app): &Name) {
        self.clusters().get_mut(cluster).and_then(|cluster| cluster.apps.remove(app));
    }

    pub fn knows(&self, (cluster, app): &Name) -> bool {
        self.clusters().get(cluster).is_some_and(|cluster| cluster.apps.contains_key(app))
    }

    pub fn has_failed(&self, (cluster, app): &Name) -> bool {
        let clusters = self.clusters();
        let party = clusters.get(cluster).and_then(|cluster| cluster.apps.get(app));
        party.is_some_and(|party| party.has_own_errors || party.is_incomplete)
    }

    /// Notes where an app's objects lead. `stage` is its render.
    pub fn note_leads(&self, name: &Name, stage: &Stage) {
        let applied = stage.items.iter().filter(|item| !item.is_local());
        let leads = applied.filter(|item| Deployer::is_one(item) || is_flux_source(item));
        let leads = (!stage.is_incomplete).then(|| leads.map(|item| item.with_root(item.to_typed_value())).collect());
        self.with_party(name, |party| (party.leads, party.is_incomplete) = (leads, stage.is_incomplete));
    }

    /// `stage` is the app's render, once its steps have run.
    pub fn note(&self, name: Name, stage: &Stage) {
        let asked_for = self.with_party(&name, |party| party.asked_for.clone());
        let (mut kinds, mut offers, mut published) = (HashMap::new(), Vec::new(), HashMap::new());
        for item in stage.items.iter().filter(|item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some())
        {
            let guess = || Kind::guessed(item.group(), item.version(), item.kind());
            let kind = || Arc::new(stage.context.catalog.kind_of(item).cloned().unwrap_or_else(guess));
            let key = stage.context.key_of(item);
            if asked_for.contains(&key) {
                let item = as_published(item, &key, stage.has_failed(), stage.reader.defers_secrets());
                published.insert(key.clone(), Arc::new(item));
            }
            offers.push(Offer { kind: Arc::clone(kinds.entry((item.group(), item.kind())).or_insert_with(kind)), key });
        }
        let errors = stage.diagnostics.iter().filter(|message| message.is_error());
        let (waiting, own): (Vec<_>, Vec<_>) = errors.partition(|error| error.problem.code == Code::UnresolvedInApp);
        self.with_party(&name, |party| {
            // A chart that waits for its values may not build. It still has the objects that it had before.
            if !stage.is_incomplete || party.offers.is_empty() {
                party.offers = offers;
            }
            (party.wanted, party.published) = (stage.reader.wanted(), published);
            party.waiting = waiting.into_iter().map(|error| describe(&name.1, error)).collect();
            (party.has_own_errors, party.is_incomplete) = (!own.is_empty(), stage.is_incomplete);
        });
    }

    /// The apps of a cluster that couldn't be built.
    pub fn incomplete(&self, cluster: &str) -> Vec<String> {
        let clusters = self.clusters();
        let apps = clusters.get(cluster).into_iter().flat_map(|cluster| &cluster.apps);
        apps.filter(|(_, party)| party.is_incomplete).map(|(app, _)| app.clone()).collect()
    }

    /// The clusters on which an app has looked for an object that it doesn't have itself.
    pub fn clusters_with_wishes(&self) -> BTreeSet<String> {
        let has_wishes = |cluster: &Cluster| cluster.apps.values().any(|party| !party.wanted.is_empty());
        self.clusters().iter().filter(|(_, cluster)| has_wishes(cluster)).map(|(name, _)| name.clone()).collect()
    }

    /// For an app that has failed: an object that another app wants and that it doesn't offer, though it once `had` it.
    pub fn lost_by(&self, (cluster, app): &Name, had: impl Fn(&str) -> bool) -> Option<String> {
        let clusters = self.clusters();
        let apps = &clusters.get(cluster)?.apps;
        let offers = &apps.get(app)?.offers;
        let wanted = apps.iter().filter(|(reader, _)| *reader != app).flat_map(|(_, party)| &party.wanted);
        let mut names = wanted
            .filter(|wanted| !offers.iter().any(|offer| wanted.fits(offer)))
            .filter_map(|wanted| wanted.name.as_ref());
        names.find(|name| had(name)).cloned()
    }

    /// Hands each app what it wants of the others. Gives those that have to be rendered again.
    pub fn deal(&self) -> Vec<Name> {
        let mut stale = Vec::new();
        for (name, cluster) in self.clusters().iter_mut() {
            stale.extend(cluster.deal().into_iter().map(|app| (name.clone(), app)));
        }
        stale
    }

    pub fn give_up_on(&self, names: &[Name]) {
        names.iter().for_each(|(cluster, _)| self.clusters().entry(cluster.clone()).or_default().is_restless = true);
    }

    /// Set if the fields that wait on this cluster do so for each other, and not for an app that has a fault.
    pub fn cycle_on(&self, cluster: &str) -> Option<Problem> {
        let clusters = self.clusters();
        let cluster = clusters.get(cluster)?;
        let mut suppliers = cluster.apps.values().filter(|party| !party.asked_for.is_empty());
        let help = "to read the live object in place of another app's, write `live:`";
        if cluster.is_restless {
            return Some(
                problem!(ReferenceCycle, "the apps that read each other's objects don't settle on a value").help(help),
            );
        }
        let fields = Vec::from_iter(suppliers.clone().flat_map(|party| party.waiting.iter().map(String::as_str)));
        (!fields.is_empty() && !suppliers.any(|party| party.has_own_errors))
            .then(|| problem!(ReferenceCycle, "references form a cycle across apps: {}", fields.join("; ")).help(help))
    }
}

impl Cluster {
    fn deal(&mut self) -> BTreeSet<String> {
        let mut by_name: HashMap<&str, Vec<(&String, &Offer)>> = HashMap::new();
        for (app, party) in &self.apps {
            party.offers.iter().for_each(|offer| by_name.entry(&offer.key.name).or_default().push((app, offer)));
        }
        let mut hands = Vec::new();
        for (reader, party) in &self.apps {
            let mut found = BTreeMap::new();
            for wanted in &party.wanted {
                let candidates = match &wanted.name {
                    Some(name) => Vec::from_iter(by_name.get(&**name)),
                    None => Vec::from_iter(by_name.values()),
                };
                let fitting =
                    candidates.into_iter().flatten().filter(|(app, offer)| *app != reader && wanted.fits(offer));
                found.extend(fitting.map(|&(app, offer)| ((app, &offer.key), offer)));
            }
            let mut neighbours = Neighbours::default();
            for ((app, key), offer) in found {
                neighbours.add(Neighbour {
                    app: app.clone(),
                    offer: offer.clone(),
                    item: self.apps[app].published.get(key).cloned(),
                });
            }
            hands.push(neighbours);
        }

        let mut stale = BTreeSet::new();
        for Neighbour { app, offer, .. } in hands.iter().flat_map(|hand| hand.0.values().flatten()) {
            if self.apps.get_mut(app).is_some_and(|supplier| supplier.asked_for.insert(offer.key.clone())) {
                stale.insert(app.clone());
            }
        }
        for ((app, party), hand) in self.apps.iter_mut().zip(hands) {
            if *party.neighbours != hand {
                party.neighbours = hand.into();
                stale.insert(app.clone());
            }
        }
        stale
    }
}

fn describe(app: &str, Diagnostic { subject, .. }: &Diagnostic) -> String {
    let file = subject.place.as_ref().map(|place| place.file.clone());
    let owner =
        subject.object.as_ref().map(ToString::to_string).or(file).unwrap_or_else(|| "a chart's `lookup`".into());
    let field = subject.field.as_ref().map(|field| format!(" {field}")).unwrap_or_default();
    format!("{owner}{field} in the app {app}")
}
