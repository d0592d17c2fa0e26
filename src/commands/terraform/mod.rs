//! Turns Config Connector resources into one module in Terraform's JSON syntax.

mod convert;
mod literals;
mod mappings;
mod metadata;
mod module;
mod provider;
mod references;
mod rules;
mod scope;
mod secrets;
mod text;

use std::collections::{BTreeMap, HashMap};

use crate::diagnostics::{Sink, problem};
use crate::object::Context;
use crate::sources::Sources;
use crate::steps::Stage;
use convert::Conversion;
pub use mappings::Mappings;
pub use module::Module;
pub use provider::Provider;
pub use rules::Rules;
pub use scope::Settings;
use scope::{Resource, Scope};

pub fn module(settings: &Settings, stage: &mut Stage) -> Module {
    stage.plan(|sources, diagnostics| {
        let mut module = Module::default();
        let mut resources = choose_resources(settings, sources, diagnostics);
        separate_addresses(&mut resources, sources.context, diagnostics);
        let scope = Scope { settings, sources, resources };
        for resource in scope.resources.values() {
            let body = Conversion::new(&scope, resource, &mut module).body();
            module.resources.entry(resource.mapping.name.clone()).or_default().insert(resource.name.clone(), body);
        }
        diagnostics.extend(std::mem::take(&mut module.diagnostics));
        // A quoted line could hold a password that nothing marks as one.
        diagnostics.iter_mut().for_each(|diagnostic| diagnostic.subject.conceal_text());
        module
    })
}

fn choose_resources<'s>(
    settings: &'s Settings,
    sources: &Sources<'s>,
    diagnostics: &mut Sink,
) -> BTreeMap<usize, Resource<'s>> {
    let mut resources = BTreeMap::new();
    for (position, item) in sources.items.iter().enumerate().filter(|(_, item)| !item.is_local()) {
        let object = sources.input(position);
        match settings.mappings.choose(object, &settings.rules) {
            Ok(Some(mapping)) => {
                match settings.provider.resource(&mapping.name) {
                    Some(block) => {
                        resources.insert(
                            position,
                            Resource { item, object, mapping, block, name: text::identifier(item.name()) },
                        );
                    }
                    None => diagnostics.push(item.diagnose(
                        &[],
                        problem!(DroppedFromModule, "left out: the provider has no type {}", mapping.name),
                    )),
                }
            }
            Ok(None) => diagnostics.push(
                item.diagnose(&[], problem!(DroppedFromModule, "left out: there is no mapping for {}", item.kind())),
            ),
            Err(problem) => diagnostics.push(item.diagnose_at(&["spec", "location"], problem)),
        }
    }
    resources
}

/// Namesakes get their namespace in front. Those that still share an address are an error.
fn separate_addresses(resources: &mut BTreeMap<usize, Resource>, context: &Context, diagnostics: &mut Sink) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    resources.values().for_each(|resource| *counts.entry(resource.address()).or_default() += 1);
    let mut owners = HashMap::new();
    for resource in resources.values_mut() {
        let item = resource.item;
        if counts.get(&resource.address()) > Some(&1) {
            resource.name = text::identifier(&format!("{}_{}", context.namespace_of(item), item.name()));
        }
        if let Some(other) = owners.insert(resource.address(), item) {
            let problem =
                problem!(NotForTerraform, "this and {} would both be {}", other.reference(), resource.address());
            diagnostics.push(
                item.diagnose(&[], problem.help("rename one, and keep its name in the cloud with spec.resourceID")),
            );
        }
    }
}
