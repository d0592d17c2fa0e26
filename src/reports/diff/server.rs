//! What a server does to the fields of built-in kinds: omits, fills in and respells them. Paths are map keys alone.

use crate::functions::strip::Defaulted;
use crate::kinds::quantity::nanos;
use crate::kinds::{Scalar, Schema, Types, is_omitted_when_zero};
use crate::yaml::{Content, Node, decode_base64};

pub struct Server<'s> {
    pub kind: &'s str,
    pub types: &'s Types<'s>,
    pub is_built_in: bool,
}

impl<'s> Server<'s> {
    /// For a list, the schema of its items, since the path doesn't tell the two apart.
    pub fn schema_at(&self, path: &[&str]) -> Option<&'s Schema> {
        self.types.at_keys(path).map(|schema| schema.item().unwrap_or(schema))
    }

    /// Whether the last key is the author's, as a label's is, so that its name says nothing about its value.
    fn is_in_free_map(&self, path: &[&str]) -> bool {
        let parent = path.split_last().and_then(|(_, parent)| self.schema_at(parent)?.fields());
        parent.and_then(|fields| fields.others.as_ref()).is_some_and(|values| values.scalar().is_some())
    }

    /// Whether `{}` here means something other than leaving the field out.
    fn empty_map_is_data(&self, path: &[&str]) -> bool {
        match path {
            ["spec", "selector"] => self.kind == "PodDisruptionBudget",
            ["spec", "podSelector"] | ["webhooks", _] | [.., "nodeSelector"] => false,
            [.., "emptyDir"] | [.., "subresources", _] | [.., "properties", _] => true,
            [.., "containers" | "initContainers", "securityContext"] => true,
            [.., key] => key.ends_with("Selector") || (*key == "default" && self.kind == "CustomResourceDefinition"),
            [] => false,
        }
    }

    /// Whether a server stores this value as if the field weren't there.
    pub fn is_omitted(&self, path: &[&str], value: &Node) -> bool {
        let key = path.last().copied().unwrap_or_default();
        match value.content() {
            Content::Null => true,
            _ if self.is_in_free_map(path) || (key == "default" && self.kind == "CustomResourceDefinition") => false,
            Content::Text(text) => text.is_empty() && key != "storageClassName",
            Content::Bool(false) | Content::Int(0) => is_omitted_when_zero(key),
            Content::List(items) => items.is_empty(),
            Content::Map(entries) => {
                !self.empty_map_is_data(path)
                    && entries.iter().all(|entry| self.is_omitted(&[path, &[&entry.key]].concat(), &entry.value))
            }
            _ => false,
        }
    }

    /// Whether a server would put `value` here by itself. `defaults` is what strip's rules found at this place.
    pub fn is_default(&self, path: &[&str], value: &Node, defaults: Option<&Defaulted>) -> bool {
        let below = |index| defaults.and_then(|defaults| defaults.below.get(&index));
        match path {
            _ if defaults.is_some_and(|defaults| defaults.is_default) || self.is_omitted(path, value) => true,
            // No rule calls these defaults: `strip` removes every status, and schemas require the group.
            ["spec", "volumeClaimTemplates", "status"] | ["roleRef", "apiGroup"] => true,
            _ => {
                let mut entries = value.entries().iter().enumerate();
                value.is_map()
                    && !self.empty_map_is_data(path)
                    && entries.all(|(index, entry)| {
                        self.is_default(&[path, &[&entry.key]].concat(), &entry.value, below(index))
                    })
            }
        }
    }

    /// Whether two spellings stand for one value in this field.
    pub fn is_respelt(&self, path: &[&str], left: &Node, right: &Node) -> bool {
        let bytes = |node: &Node| decode_base64(node.as_str()?);
        match self.schema_at(path).and_then(Schema::scalar) {
            Some(Scalar::Base64) => self.is_built_in && bytes(left).is_some_and(|left| bytes(right) == Some(left)),
            // Operators respell the quantities of their own kinds too, and no definition says which fields are such.
            scalar
                if scalar == Some(Scalar::Quantity) || matches!(path, [.., "resources", "limits" | "requests", _]) =>
            {
                nanos(left).is_some_and(|amount| nanos(right) == Some(amount))
            }
            _ => false,
        }
    }
}

/// Whether a server chooses this field's value when it is left empty.
pub fn is_allocated(path: &[&str]) -> bool {
    matches!(
        path,
        ["spec", "clusterIP" | "clusterIPs" | "healthCheckNodePort" | "volumeName" | "host" | "nodeName"]
            | ["spec", "ports", "nodePort"]
    )
}
