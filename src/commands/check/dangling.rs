//! Finds Kubernetes' own references that would dangle once the input is applied.

use std::collections::{HashMap, HashSet};

use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::object::Key;
use crate::object::consumers::{self, UsedKind};
use crate::sources::{Object, Sources};
use crate::yaml::Node;

pub fn refuse_dangling(sources: &Sources, diagnostics: &mut Sink) {
    let applied = || sources.items.iter().filter(|item| !item.is_local());
    // What controllers will make is in no input. A StatefulSet's claims are listed without the number at their end.
    let mut to_be_made = consumers::made_by_operators(sources.items, sources.context);
    for item in applied() {
        let namespace = sources.context.namespace_of(item);
        let claims = consumers::claim_templates(item).map(|name| format!("{name}-{}", item.name()));
        to_be_made.extend(claims.map(|name| key_of(UsedKind::Claim, namespace, &name)));
    }
    let mut offers = HashMap::new();
    for item in applied().filter(|item| !item.is_encrypted()) {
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
            match sources.get_applied(&kind, namespace, &usage.name).known() {
                Ok(Some(found)) => match offers.entry(used.clone()).or_insert_with(|| offered(found, usage.kind)) {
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
                    Err(problem) => report(&usage.location, problem.clone()),
                },
                Ok(None) => {
                    let hint = sources.hint(&kind, namespace, &usage.name);
                    report(&usage.location, problem!(DanglingReference, "{used} is not found{hint}"));
                }
                Err(problem) => report(&usage.location, unchecked(&used, problem)),
            }
        }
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
        // A controller adds these keys to the Secret of a service account's token.
        let added: &[&str] = if object.is_service_account_token() { &["token", "ca.crt", "namespace"] } else { &[] };
        return Ok(Some(object.data_keys()?.keys().chain(added).map(|key| key.to_string()).collect()));
    } else if object.text(&["spec", "type"])?.is_some_and(|kind| kind == "ExternalName") {
        return Ok(None);
    }
    let ports = object.get(&["spec", "ports"])?;
    let names = ports.iter().flat_map(Node::items).flat_map(|port| [port.get("name"), port.get("port")]);
    Ok(Some(names.filter_map(|name| Some(name?.scalar_text()?.into_owned())).collect()))
}
