//! What the conversion of any resource may read.

use std::collections::BTreeMap;

use super::mappings::{Mapping, Mappings};
use super::provider::{Block, Provider};
use super::rules::Rules;
use crate::object::Item;
use crate::sources::{Object, Sources};

pub struct Settings {
    pub mappings: Mappings,
    pub provider: Provider,
    pub rules: Rules,
    pub inlines_secrets: bool,
}

/// An item that becomes a Terraform resource.
pub struct Resource<'s> {
    pub item: &'s Item<'s>,
    pub object: Object<'s>,
    pub mapping: &'s Mapping,
    pub block: &'s Block,
    pub name: String,
}

pub struct Scope<'s> {
    pub settings: &'s Settings,
    pub sources: &'s Sources<'s>,
    /// By position among the items.
    pub resources: BTreeMap<usize, Resource<'s>>,
}

impl Resource<'_> {
    pub fn address(&self) -> String {
        format!("{}.{}", self.mapping.name, self.name)
    }
}
