//! Finds the rules that won't run because their `Render` is not the app's config, as in a kustomization's base.

use crate::diagnostics::{Diagnostic, Sink, problem};
use crate::object::{Item, Source};
use crate::yaml::Node;

use super::config;

/// The settings that change objects by themselves. A base's fixtures and variables may be only for its own tests.
const RULES: [&[&str]; 5] = [&["resolve", "set"], &["wire"], &["strip"], &["preserve"], &["checksum"]];

/// `used` holds the app's config. It may say otherwise than the `others`, but not keep silent on what they ask for.
pub fn refuse<'s>(used: Option<&Source>, others: impl Iterator<Item = &'s Source>, is_tenant: bool) -> Vec<Diagnostic> {
    let own = used.and_then(|source| config::in_file(source, &mut Sink::default()));
    // A broken config is reported when it is read.
    if used.is_some() && own.is_none() {
        return Vec::new();
    }
    let own_spec = own.as_ref().and_then(|config| config.root.get("spec"));
    let cause = used.map_or("this is not the app's config".to_owned(), |used| format!("the config is {}", used.name));
    let way_out = if is_tenant { "" } else { " name the config with --config," };
    let help = format!("put it in a Render in the app's own folder,{way_out} or waive `unused-config`");
    let mut errors = Vec::new();
    for source in others.filter(|source| source.text().contains("prerender.krm/v")) {
        for other in source.items(&mut Sink::default()).into_iter().filter(Item::is_render_config) {
            if let Some(keys) = other.root.get("spec").and_then(|spec| lost_rule(spec, own_spec)) {
                let problem = problem!(UnusedConfig, "`{}` would have no effect, since {cause}", keys.join("."));
                errors.push(other.diagnose_at(&[&["spec"], &keys[..]].concat(), problem.help(&help)));
            }
        }
    }
    errors
}

/// Nothing can be said of the rules in a file that is meant as a config and isn't one.
pub fn refuse_broken(source: &Source) -> Option<Diagnostic> {
    let mut faults = Sink::default();
    let fault = config::in_file(source, &mut faults).is_none().then(|| faults.into_iter().next())??;
    let cause = &fault.problem.message;
    let problem = problem!(UnusedConfig, "this may be a Render with rules, and can't be read: {cause}");
    Some(problem.help("correct it, or waive `unused-config`").at(Some(source.place_of_line(1))))
}

/// The keys of the first setting in `spec` that `used` has nothing in place of.
fn lost_rule<'s>(spec: &'s Node, used: Option<&Node>) -> Option<Vec<&'s str>> {
    let settings = RULES.into_iter().flat_map(|keys| match spec.dig(keys) {
        None => Vec::new(),
        // This one does its work with no settings at all.
        Some(_) if keys == ["checksum"] => vec![keys.to_vec()],
        Some(section) if section.is_map() => {
            let set = section.entries().iter().filter(|entry| !is_blank(&entry.value));
            set.map(|entry| [keys, &[&*entry.key]].concat()).collect()
        }
        Some(section) => Vec::from_iter((!is_blank(section)).then(|| keys.to_vec())),
    });
    settings.into_iter().find(|keys| match used.and_then(|used| used.dig(keys)) {
        None => true,
        // Each of these guards a live value of its own, so one can't stand in for another.
        Some(list) if keys[0] == "preserve" => !spec.items_at(keys).iter().all(|rule| list.items().contains(rule)),
        Some(_) => false,
    })
}

fn is_blank(value: &Node) -> bool {
    value.is_null() || value.is_empty_collection() || value.as_bool() == Some(false)
}
