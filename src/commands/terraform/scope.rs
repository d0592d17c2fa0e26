//! What the conversion of any resource may read.

use std::collections::BTreeMap;

use super::mappings::{Mapping, Mappings};
use super::provider::{Block, Provider};
use super::rules::Rules;
use crate::object::Item;
use crate::sources::{Object, Sources};

pub struct ModuleSettings {
    pub mappings: Mappings,
    pub provider: Provider,
    pub rules: Rules,
    pub inlines_secrets: bool,
}

/// An item that becomes a Terraform resource.
pub struct TfResource<'s> {
    pub item: &'s Item<'s>,
    pub object: Object<'s>,
    pub mapping: &'s Mapping,
    pub block: &'s Block,
    pub name: String,
}

pub struct ModuleScope<'s> {
    pub settings: &'s ModuleSettings,
    pub sources: &'s Sources<'s>,
    /// By position among the items.
    pub resources: BTreeMap<usize, TfResource<'s>>,
}

impl TfResource<'_> {
    pub fn address(&self) -> String {
        format!("{}.{}", self.mapping.name, self.name)
    }
}
