//! Finds Kubernetes' own references that would dangle once the input is applied.

use std::collections::{HashMap, HashSet};

use crate::diagnostics::{Code, Problem, Sink, did_you_mean, problem};
use crate::object::consumers::{self, Usage, UsedKind};
use crate::sources::{Object, Sources};
use crate::yaml::Node;

pub fn refuse_dangling(sources: &Sources, diagnostics: &mut Sink) {
    let (context, items) = (sources.context, sources.items);
    let applied = || items.iter().filter(|item| !item.is_local());
    let claim_prefixes: HashSet<(&str, String)> = applied()
        .flat_map(|set| {
            consumers::claim_templates(set).map(|name| (context.namespace_of(set), format!("{name}-{}", set.name())))
        })
        .collect();
    let made_secrets: HashSet<(&str, &str)> = applied()
        .flat_map(|maker| {
            let names = maker.facts().makes_secret.iter().flat_map(|secret| secret.names(&maker.root));
            names.map(|name| (context.namespace_of(maker), name))
        })
        .collect();
    let mut offers = HashMap::new();
    for item in applied().filter(|item| !item.is_encrypted()) {
        let namespace = context.namespace_of(item);
        let is_from_template = |usage: &Usage| {
            usage.kind == UsedKind::Claim
                && usage.name.rsplit_once('-').is_some_and(|(prefix, ordinal)| {
                    ordinal.parse::<u32>().is_ok() && claim_prefixes.contains(&(namespace, prefix.to_owned()))
                })
        };
        for usage in consumers::usages(item) {
            let is_made = usage.kind == UsedKind::Secret && made_secrets.contains(&(namespace, &*usage.name));
            if usage.is_optional || is_made || usage.is_built_in() || is_from_template(&usage) {
                continue;
            }
            let (kind, what) = (usage.kind.kind_name(), format!("{} {namespace}/{}", usage.kind.name(), usage.name));
            match sources.get_applied(&kind, namespace, &usage.name) {
                Ok(Some(found)) => {
                    let offer = match offers.entry(what.clone()).or_insert_with(|| offered(found, usage.kind)) {
                        Ok(Some(offer)) => offer,
                        Ok(None) => continue,
                        Err(problem) => {
                            diagnostics.push(item.diagnose(&usage.location, problem.clone()));
                            continue;
                        }
                    };
                    let part = if usage.kind == UsedKind::Service { "port" } else { "key" };
                    for (key, location) in usage.keys.iter().filter(|(key, _)| !offer.contains(key)) {
                        let hint = did_you_mean(key, offer.iter().map(String::as_str).filter(|_| part == "key"));
                        diagnostics.push(
                            item.diagnose(location, problem!(DanglingReference, "{what} has no {part} `{key}`{hint}")),
                        );
                    }
                }
                Ok(None) => {
                    let hint = sources.hint(&kind, namespace, &usage.name);
                    diagnostics
                        .push(item.diagnose(&usage.location, problem!(DanglingReference, "{what} is not found{hint}")));
                }
                Err(problem) => diagnostics.push(match problem.code {
                    Code::NoLiveState => item
                        .diagnose(&usage.location, problem!(UncheckedReference, "{what} is not in the input"))
                        .help("pass --cluster or --fixtures PATH to look for it"),
                    Code::DeferredSecret => item.diagnose(&usage.location, problem.recoded(Code::UncheckedReference)),
                    _ => item.diagnose(&usage.location, problem),
                }),
            }
        }
    }
}

/// The keys of an object, or the names and numbers of a Service's ports. None if any will do.
fn offered(object: Object, kind: UsedKind) -> Result<Option<HashSet<String>>, Problem> {
    if kind != UsedKind::Service {
        // A controller fills a token's Secret in.
        let filled = ["token", "ca.crt", "namespace"].into_iter().filter(|_| object.is_service_account_token());
        return Ok(Some(object.data_keys()?.into_keys().chain(filled).map(str::to_owned).collect()));
    } else if object.text(&["spec", "type"])?.is_some_and(|kind| kind == "ExternalName") {
        return Ok(None);
    }
    let ports = object.get(&["spec", "ports"])?;
    let names = ports
        .iter()
        .flat_map(Node::items)
        .flat_map(|port| ["name", "port"].map(|field| Some(port.get(field)?.scalar_text()?.into_owned())));
    Ok(Some(names.flatten().collect()))
}
