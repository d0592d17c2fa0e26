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

use crate::diagnostics::{Code, Sink, problem};
use crate::object::{Context, Item};
use crate::sources::Sources;
use crate::steps::Stage;
use convert::ResourceConverter;
pub use mappings::Mappings;
pub use module::Module;
pub use provider::Provider;
pub use rules::Rules;
pub use scope::ModuleSettings;
use scope::{ModuleScope, TfResource};

const WAY_OUT: &str = "to get the module without it, and complete that by hand, pass --waive dropped-from-module";

pub fn module(settings: &ModuleSettings, stage: &mut Stage) -> Module {
    stage.plan(|sources, diagnostics| {
        let mut module = Module::default();
        let mut resources = choose_resources(settings, sources, diagnostics);
        separate_addresses(&mut resources, sources.context, diagnostics);
        let scope = ModuleScope { settings, sources, resources };
        for resource in scope.resources.values() {
            let body = ResourceConverter::new(&scope, resource, &mut module).body();
            module.resources.entry(resource.mapping.name.clone()).or_default().insert(resource.name.clone(), body);
        }
        diagnostics.extend(std::mem::take(&mut module.diagnostics));
        for diagnostic in diagnostics.iter_mut() {
            // A quoted line could hold a password that nothing marks as one.
            diagnostic.subject.conceal_text();
            if diagnostic.problem.code == Code::DroppedFromModule {
                diagnostic.problem.help.get_or_insert_with(|| WAY_OUT.into());
            }
        }
        module
    })
}

fn choose_resources<'s>(
    settings: &'s ModuleSettings,
    sources: &Sources<'s>,
    diagnostics: &mut Sink,
) -> BTreeMap<usize, TfResource<'s>> {
    let mut resources = BTreeMap::new();
    for (position, item) in sources.items.iter().enumerate().filter(|(_, item)| !item.is_local()) {
        let object = sources.input(position);
        let left_out = |cause: String| item.diagnose(&[], problem!(DroppedFromModule, "left out: {cause}"));
        match settings.mappings.choose(object, &settings.rules) {
            Ok(Some(mapping)) => {
                let Some(block) = settings.provider.resource(&mapping.name) else {
                    diagnostics.push(left_out(format!("the provider has no type {}", mapping.name)));
                    continue;
                };
                let name = text::identifier(item.name());
                resources.insert(position, TfResource { item, object, mapping, block, name });
            }
            Ok(None) if !is_cloud_resource(item) => {
                let note = problem!(NotForModule, "left out: {} is no cloud resource of Config Connector", item.kind());
                diagnostics.push(item.diagnose(&[], note));
            }
            Ok(None) => diagnostics.push(left_out(format!("there is no mapping for {}", item.kind()))),
            Err(problem) => diagnostics.push(item.diagnose_at(&["spec", "location"], problem)),
        }
    }
    resources
}

/// The groups under `core` hold the settings of Config Connector itself.
fn is_cloud_resource(item: &Item) -> bool {
    let service = item.group().strip_suffix(".cnrm.cloud.google.com");
    service.is_some_and(|service| service.rsplit('.').next() != Some("core"))
}

/// Resources with the same address get their namespace in front of their name. If they still clash, that is an error.
fn separate_addresses(resources: &mut BTreeMap<usize, TfResource>, context: &Context, diagnostics: &mut Sink) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for resource in resources.values() {
        *counts.entry(resource.address()).or_default() += 1;
    }
    let mut owners = HashMap::new();
    for resource in resources.values_mut() {
        let item = resource.item;
        if counts.get(&resource.address()) > Some(&1) {
            resource.name = text::identifier(&format!("{}_{}", context.namespace_of(item), item.name()));
        }
        let address = resource.address();
        if let Some(other) = owners.insert(address.clone(), item) {
            let clash = problem!(NotForTerraform, "this and {} would both be {address}", other.reference());
            let help = "rename one, and keep its name in the cloud with spec.resourceID";
            diagnostics.push(item.diagnose(&[], clash.help(help)));
        }
    }
}
