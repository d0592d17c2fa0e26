//! Fits a resolved value to the field that takes it: its type, its encoding, and whether it may be secret.

use super::sites::holds_base64;
use crate::krm::{Item, Problem};
use crate::yaml::{Content, Value, encode_base64};

/// Stands for a list item in a path of keys.
const ITEM: &str = "[]";

pub struct Placement<'p> {
    pub item: &'p Item<'p>,
    pub takes_secrets: bool,
}

impl Placement<'_> {
    /// None removes the field.
    pub fn fit(&self, value: Option<Value>, location: &[usize]) -> Result<Option<Value>, Problem> {
        let mut node = Some(&self.item.root);
        let keys = location.iter().map(|&index| {
            let key = node.and_then(|node| node.key_at(index));
            node = node.and_then(|node| node.child(index));
            key.unwrap_or(ITEM)
        });
        let keys: Vec<&str> = keys.collect();
        let Some(value) = value else {
            return if matches!(keys[..], ["metadata"] | ["metadata", "name"]) {
                Err("an object's name can't be optional".into())
            } else {
                Ok(None)
            };
        };
        if value.holds_sensitive() {
            self.admit_secret(&value, &keys)?;
        }
        self.convert(value, &keys).map(Some)
    }

    fn admit_secret(&self, value: &Value, keys: &[&str]) -> Result<(), Problem> {
        let is_identity = match keys {
            ["metadata"] => ["name", "namespace"].iter().any(|key| value.get(key).is_some_and(Value::holds_sensitive)),
            _ => matches!(keys, ["metadata", "name" | "generateName" | "namespace"]),
        };
        if is_identity {
            return Err("a secret value can't be part of an object's name or namespace".into());
        }
        let is_data = self.item.data_maps().iter().any(|map| keys.first() == Some(&map.field));
        if self.takes_secrets || (self.item.is_secret() && is_data) {
            return Ok(());
        }
        let place = if self.item.is_secret() {
            "outside a Secret's `data` and `stringData`".into()
        } else {
            format!("to a {}", self.item.kind())
        };
        Err(Problem::new(format!("a secret value can't be written {place}"))
            .help("keep it in a Secret, or list this object under `resolve.allowSecretsIn`"))
    }

    fn convert(&self, value: Value, keys: &[&str]) -> Result<Value, Problem> {
        let is_base64 = matches!(keys, [field, _] if holds_base64(self.item, field));
        let wants_text = is_base64 || self.wants_text(keys);
        // A custom kind may use a well-known name for something else.
        let is_strict = || wants_text && (self.item.built_in_kind().is_some() || keys.first() == Some(&"metadata"));
        let is_sensitive = value.is_sensitive();
        let converted: Value = match value.content() {
            Content::Null | Content::List(_) | Content::Map(_) if is_strict() => {
                let problem =
                    Problem::new(format!("this field takes a string, and the value is {}", value.type_name()));
                return Err(if value.is_null() {
                    problem
                } else {
                    problem.help("pick one field of it, or add `| string` for JSON or `| yaml`")
                });
            }
            Content::List(_) | Content::Map(_) => return self.convert_children(value, keys),
            Content::Bytes(bytes) if is_base64 => encode_base64(bytes).into(),
            Content::Bytes(_) => {
                let problem = Problem::new(
                    "the value is not UTF-8 text, so it fits only a Secret's `data` or a ConfigMap's `binaryData`",
                );
                return Err(problem.help("add `| base64`"));
            }
            _ if is_base64 => encode_base64(value.written_text().unwrap_or_default().as_bytes()).into(),
            Content::Bool(_) | Content::Int(_) | Content::Float(_) if wants_text => {
                (*value.written_text().unwrap_or_default()).into()
            }
            _ => return Ok(value),
        };
        Ok(converted.sensitive_if(is_sensitive))
    }

    /// In place: copying each level would cost the value's size times its depth.
    fn convert_children(&self, mut value: Value, keys: &[&str]) -> Result<Value, Problem> {
        for index in 0..value.child_count() {
            let key = value.key_at(index).unwrap_or(ITEM).to_owned();
            if let Some(child) = value.child_mut(index) {
                *child = self.convert(child.take(), &[keys, &[&key]].concat())?;
            }
        }
        Ok(value)
    }

    fn wants_text(&self, keys: &[&str]) -> bool {
        match keys {
            [.., "metadata", "labels" | "annotations", _]
            | [.., "metadata", "name" | "generateName" | "namespace"]
            | [.., "matchLabels" | "nodeSelector", _]
            | [.., "matchExpressions", ITEM, "values", ITEM]
            | [.., "env" | "httpHeaders" | "tolerations" | "sysctls", ITEM, "name" | "value"]
            | [.., "containers" | "initContainers", ITEM, "name" | "image"]
            | [.., "args" | "command", ITEM] => true,
            ["data", _] => self.item.is_config_map(),
            ["stringData", _] => self.item.is_secret(),
            ["spec", "selector", _] => self.item.is("", "Service") || self.item.is("", "ReplicationController"),
            ["parameters", _] => self.item.is("storage.k8s.io", "StorageClass"),
            _ => false,
        }
    }
}
