//! Finds Kubernetes' own references that would dangle once the input is applied.

use std::collections::{HashMap, HashSet};

use super::cluster::Cluster;
use super::summary::Summary;
use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::object::Key;
use crate::object::consumers::{self, UsedKind};
use crate::sources::{Object, Sources};
use crate::yaml::Node;

/// What some objects bring for others to use.
#[derive(Default)]
pub struct Targets {
    /// What controllers will make is in no input. A StatefulSet's claims are listed without the number at their end.
    to_be_made: HashSet<Key>,
    /// Each with its keys or ports, as `offered` gives them.
    rendered: HashMap<Key, Option<HashSet<String>>>,
}

impl Targets {
    pub fn of(sources: &Sources) -> Self {
        let mut targets = Self { to_be_made: to_be_made(sources), ..Self::default() };
        for (position, item) in sources.items.iter().enumerate().filter(|(_, item)| !item.is_local()) {
            if let Some(kind) = UsedKind::ALL.into_iter().find(|kind| item.is("", kind.name())) {
                let key = key_of(kind, sources.context.namespace_of(item), item.name());
                targets.rendered.insert(key, offered(sources.input(position), kind).ok().flatten());
            }
        }
        targets
    }

    pub fn add(&mut self, more: Self) {
        self.to_be_made.extend(more.to_be_made);
        self.rendered.extend(more.rendered);
    }
}

fn to_be_made(sources: &Sources) -> HashSet<Key> {
    let mut keys = consumers::made_by_operators(sources.items, sources.context);
    for item in sources.items.iter().filter(|item| !item.is_local()) {
        let namespace = sources.context.namespace_of(item);
        let claims = consumers::claim_templates(item).map(|name| format!("{name}-{}", item.name()));
        keys.extend(claims.map(|name| key_of(UsedKind::Claim, namespace, &name)));
    }
    keys
}

pub fn refuse_dangling(&Cluster { sources, provisions, .. }: &Cluster, summary: &mut Summary, diagnostics: &mut Sink) {
    let to_be_made = match provisions {
        Some(all) => &all.targets.to_be_made,
        None => &to_be_made(sources),
    };
    let mut offers = HashMap::new();
    for item in sources.items.iter().filter(|item| !item.is_local() && !item.is_encrypted()) {
        let namespace = sources.context.namespace_of(item);
        let mut report = |location: &[usize], problem| diagnostics.push(item.diagnose(location, problem));
        for usage in consumers::usages(item) {
            let listed_name =
                if usage.kind == UsedKind::Claim { without_ordinal(&usage.name) } else { Some(&*usage.name) };
            let is_made = listed_name.is_some_and(|name| to_be_made.contains(&key_of(usage.kind, namespace, name)));
            if usage.is_optional || is_made || usage.is_built_in() {
                continue;
            }
            let kind = usage.kind.kind_name();
            let used = key_of(usage.kind, namespace, &usage.name);
            let look_up = || match provisions.and_then(|all| all.targets.rendered.get(&used)) {
                Some(offer) => Ok(offer.clone()),
                None => match find(sources, usage.kind, namespace, &usage.name, provisions.is_some()) {
                    Ok(Some(found)) => offered(found, usage.kind),
                    Ok(None) => {
                        let hint = sources.hint(&kind, namespace, &usage.name);
                        Err(problem!(DanglingReference, "{used} is not found{hint}"))
                    }
                    Err(problem) => Err(unchecked(&used, problem)),
                },
            };
            // A recording has only what references read, so in a fleet this would be said of most workloads.
            let is_unknown = |problem: &Problem| {
                let is_unread = matches!(problem.code, Code::UncheckedReference | Code::UnrecordedRead);
                provisions.is_some_and(|all| is_unread || all.is_incomplete)
            };
            match offers.entry(used.clone()).or_insert_with(look_up) {
                Ok(Some(offer)) => {
                    for (key, location) in usage.keys.iter().filter(|(key, _)| !offer.contains(key)) {
                        let missing = match usage.kind {
                            UsedKind::Service => format!("port `{key}`"),
                            _ => format!("key `{key}`{}", did_you_mean(key, offer.iter().map(String::as_str))),
                        };
                        report(location, problem!(DanglingReference, "{used} has no {missing}"));
                    }
                }
                Ok(None) => {}
                Err(problem) if is_unknown(problem) => summary.references += 1,
                Err(problem) => report(&usage.location, problem.clone()),
            }
        }
    }
}

/// A fleet that reads no secret value may still know a Secret's keys.
fn find<'s>(
    sources: &'s Sources,
    kind: UsedKind,
    namespace: &str,
    name: &str,
    is_fleet: bool,
) -> Result<Option<Object<'s>>, Problem> {
    match sources.get_applied(&kind.kind_name(), namespace, name).known() {
        Err(Problem { code: Code::DeferredSecret, .. }) if is_fleet => {
            sources.reader.secret_for_its_keys(namespace, name, false).known()
        }
        found => found,
    }
}

fn key_of(kind: UsedKind, namespace: &str, name: &str) -> Key {
    Key::new("", kind.name(), namespace, name)
}

/// `data-web` for `data-web-0`.
fn without_ordinal(claim: &str) -> Option<&str> {
    claim.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok()).map(|(prefix, _)| prefix)
}

/// Where the run was not meant to read the object, the reference is only unchecked, and no error.
fn unchecked(used: &Key, failed_read: Problem) -> Problem {
    match failed_read.code {
        Code::NoLiveState => problem!(UncheckedReference, "{used} is not in the input")
            .help("pass --cluster or --fixtures PATH to look for it"),
        Code::DeferredSecret => failed_read.recoded(Code::UncheckedReference),
        _ => failed_read,
    }
}

/// The keys of an object, or the names and numbers of a Service's ports. None if any will do.
fn offered(object: Object, kind: UsedKind) -> Result<Option<HashSet<String>>, Problem> {
    if kind != UsedKind::Service {
        // A controller adds these keys to the Secret of a service account's token. The last is OpenShift's.
        let of_token = &["token", "ca.crt", "namespace", "service-ca.crt"];
        let added: &[&str] = if object.is_service_account_token() { of_token } else { &[] };
        return Ok(Some(object.data_keys()?.keys().chain(added).map(|key| key.to_string()).collect()));
    } else if object.text(&["spec", "type"])?.is_some_and(|kind| kind == "ExternalName") {
        return Ok(None);
    }
    let ports = object.get(&["spec", "ports"])?;
    let names = ports.iter().flat_map(Node::items).flat_map(|port| [port.get("name"), port.get("port")]);
    Ok(Some(names.filter_map(|name| Some(name?.scalar_text()?.into_owned())).collect()))
}
