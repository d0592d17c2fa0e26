//! Reads off a live object how it was applied, and which of its fields came from the manifest.

use super::options::{DiffOptions, Method};
use crate::object::field_set::FieldSet;
use crate::object::manager::Manager;
use crate::object::{Item, LAST_APPLIED};
use crate::yaml::{Node, Value};

pub struct History {
    pub method: Method,
    /// The field manager that the next apply is taken to be, if the object names one.
    pub manager: Option<String>,
    /// The copy that a client-side apply keeps.
    pub applied: Option<Value>,
    /// What the tool that applies the manifest owns, and what all others do.
    pub ours: FieldSet,
    pub theirs: FieldSet,
}

/// How the object may have been applied so far.
pub enum Histories {
    /// There are others if one tool took the object over from another.
    Found { likeliest: History, others: Vec<History> },
    /// No record of an earlier apply. `first_apply` assumes there was none, and `at_most` that it wrote all it could.
    /// `on_server` is a first apply too, and is there if that may as well be made server-side.
    Unknown { first_apply: History, at_most: History, on_server: Option<Box<History>> },
}

/// Whether this tool has the earlier manifest, and leaves no copy in the object. What it owns stands in for one.
fn keeps_manifests(manager: &Manager) -> bool {
    matches!(manager.name, "helm" | "helm-controller" | "kapp")
}

fn wrote_last_applied(manager: &Manager) -> bool {
    !manager.applied && manager.owns_annotation(LAST_APPLIED)
}

struct HistoryReader<'r> {
    live: &'r Item<'r>,
    options: &'r DiffOptions,
    /// Empty if `managedFields` is missing or malformed.
    managers: Vec<Manager<'r>>,
}

impl HistoryReader<'_> {
    fn history(&self, method: Method, is_ours: &dyn Fn(&Manager) -> bool) -> History {
        let is_ours = |manager: &Manager| manager.subresource.is_empty() && is_ours(manager);
        let fields = |is_chosen: &dyn Fn(&Manager) -> bool| {
            FieldSet::of_managers(&self.live.root, is_chosen).ok().flatten().unwrap_or_default()
        };
        History {
            method,
            manager: self.managers.iter().find(|manager| is_ours(manager)).map(|manager| manager.name.to_owned()),
            applied: if method == Method::Client { self.live.last_applied() } else { None },
            ours: fields(&is_ours),
            theirs: fields(&|manager| !is_ours(manager)),
        }
    }

    /// Each history that the object has a trace of, and whether a well-known deployment tool left that.
    fn candidates(&self) -> Vec<(History, bool)> {
        let options = self.options;
        let mut found = Vec::new();
        for manager in self.managers.iter().filter(|manager| manager.subresource.is_empty()) {
            let is_named = options.field_manager.as_deref().map(|name| name == manager.name);
            let method = match manager.name {
                // kubectl holds the annotation under this name once it applies on the server.
                "kubectl-last-applied" => continue,
                _ if is_named == Some(false) => continue,
                _ if manager.applied => Method::Server,
                _ if keeps_manifests(manager) || (is_named.is_some() && !wrote_last_applied(manager)) => Method::Helm,
                _ => continue,
            };
            let is_it = |other: &Manager| (other.name, other.applied) == (manager.name, manager.applied);
            found.push((self.history(method, &is_it), manager.is_client() || is_named.is_some()));
        }
        // A server keeps the annotation up to date for kubectl's server-side applies too.
        let is_left_over = found.iter().any(|(_, is_tool)| *is_tool) && !self.managers.iter().any(wrote_last_applied);
        if self.live.last_applied().is_some() && (!is_left_over || options.method == Some(Method::Client)) {
            found.push((self.history(Method::Client, &wrote_last_applied), true));
        }
        let is_ruled_out = |history: &History| match options.method {
            Some(method) => history.method != method,
            None => options.field_manager.is_some() && history.manager != options.field_manager,
        };
        found.retain(|(history, _)| !is_ruled_out(history));
        found
    }

    /// The history to assume where no manager seems to have applied the manifest, if the options settle it.
    fn assumed(&self) -> Option<History> {
        let method = self.options.method?;
        let is_named = |name: &str| self.options.field_manager.as_deref().is_none_or(|wanted| wanted == name);
        let is_helms = |manager: &Manager| keeps_manifests(manager) && is_named(manager.name);
        match method {
            Method::Client => Some(self.history(method, &|_| false)),
            // A tool that changes its method takes over what it wrote with the old one.
            _ if self.managers.iter().any(is_helms) => Some(self.history(method, &is_helms)),
            Method::Server if !self.managers.is_empty() => Some(self.history(method, &wrote_last_applied)),
            _ => None,
        }
    }

    fn unknown(&self, everything: &dyn Fn() -> Value) -> Histories {
        let at_most = if self.managers.is_empty() {
            History { applied: Some(everything()), ..self.history(Method::Client, &|_| false) }
        } else {
            self.history(Method::Helm, &|manager| !manager.is_system())
        };
        let method = self.options.method.unwrap_or(Method::Client);
        let first_apply = History { applied: None, ..self.history(method, &|_| false) };
        let on_server = self.options.method.is_none().then(|| Box::new(self.history(Method::Server, &|_| false)));
        Histories::Unknown { first_apply, at_most, on_server }
    }
}

/// `everything` gives all that a manifest could have written into the object.
pub fn read(live: &Item, wanted: &Node, options: &DiffOptions, everything: &dyn Fn() -> Value) -> Histories {
    let is_readable = FieldSet::of_managers(&live.root, |_| true).is_ok_and(|fields| fields.is_some());
    let managers = if is_readable { Manager::all_of(&live.root).collect() } else { Vec::new() };
    let reader = HistoryReader { live, options, managers };
    let size = wanted.find_all(&|node| !node.is_collection()).len();
    let candidates = reader.candidates();
    let tools = candidates.iter().filter(|(_, is_tool)| *is_tool).count();
    // Whoever deploys the manifest owns most of its fields. An applier that doesn't is some other writer, unless it
    // is a known deployment tool.
    let rank = |(history, is_tool): (History, bool)| {
        let owned = history.ours.count_in(wanted);
        // A client-side apply comes to own only what it changes, so its copy is the better evidence.
        let has_only_copy = history.applied.is_some() && tools == 1;
        ((2 * owned > size || has_only_copy, is_tool, owned), history)
    };
    let mut ranked: Vec<_> = candidates.into_iter().map(rank).collect();
    ranked.retain(|((owns_most, is_tool, _), _)| *owns_most || *is_tool);
    ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    let mut ranked = ranked.into_iter();
    let likeliest = ranked.next().map(|(_, history)| history).or_else(|| reader.assumed());
    let Some(likeliest) = likeliest else { return reader.unknown(everything) };
    let others = ranked.filter(|((owns_most, is_tool, _), _)| *owns_most && *is_tool);
    Histories::Found { likeliest, others: others.map(|(_, history)| history).collect() }
}
