//! The schema that a CustomResourceDefinition gives its kind.

use crate::yaml::Node;

#[derive(Clone, Copy)]
pub struct Schema<'s>(pub &'s Node<'s>);

impl<'s> Schema<'s> {
    /// `spec` is the definition's.
    pub fn of(spec: &'s Node<'s>, version: &str) -> Option<Self> {
        let mut versions = spec.items_at(&["versions"]).iter();
        versions.find(|served| served.str_at(&["name"]) == Some(version))?.dig(&["schema", "openAPIV3Schema"]).map(Self)
    }

    pub fn field(self, key: &str) -> Option<Self> {
        self.0
            .dig(&["properties", key])
            .or_else(|| self.0.get("additionalProperties").filter(|schema| schema.is_map()))
            .map(Self)
    }

    /// The schema of a list's items.
    pub fn item(self) -> Option<Self> {
        self.0.get("items").map(Self)
    }
}
