//! One schema type, for built-in kinds and CustomResourceDefinitions alike.
//!
//! The built-in types are lines of text in the program. Each is parsed when a lookup first passes through it.

use std::cmp::Ordering;
use std::sync::{LazyLock, OnceLock};

use elsa::sync::FrozenMap;

use super::lists::{ListKey, ListType};
use super::shape::{Fields, Scalar, Shape};
use super::table::Scope;
use crate::yaml::{Node, Value, parse_json_node};

const BUILT_IN: &str = include_str!("generated/schemas.txt");
pub(super) const METADATA: &str = "meta.v1.ObjectMeta";
pub(super) const POD_TEMPLATE: &str = "core.v1.PodTemplateSpec";

/// What a field may hold. By default that is anything.
#[derive(Default)]
pub struct Schema {
    body: Body,
    pub default: Option<Value>,
    /// The only values that it may have, if there are any.
    pub choices: Vec<Value>,
    /// A built-in field in which a zero value, such as `0` or `{}`, is not the same as none.
    pub keeps_zero: bool,
    /// Its definition has the rule `self == oldSelf`.
    pub is_immutable: bool,
    /// The release that brought this built-in field, if that is a recent one.
    pub since: Option<u32>,
    pub patch: Patch,
    /// None if it doesn't say. A field may differ in this from its type, as a volume's `claimRef` does.
    is_atomic: Option<bool>,
}

/// How a client-side apply treats a field of a built-in kind. By default it merges maps and replaces lists.
#[derive(Default)]
pub struct Patch {
    pub merges_list: bool,
    /// The field that identifies an item of a merged list. Without one, the value does.
    pub key: Option<Box<str>>,
    /// Keys of this map that the manifest lacks are removed, whoever wrote them.
    pub drops_other_keys: bool,
    pub replaces_map: bool,
}

impl Patch {
    fn parse(open_api: &Node) -> Self {
        let strategy = open_api.str_at(&["x-kubernetes-patch-strategy"]).unwrap_or_default();
        Self {
            merges_list: strategy.contains("merge"),
            key: open_api.str_at(&["x-kubernetes-patch-merge-key"]).map(Box::from),
            drops_other_keys: strategy.contains("retainKeys"),
            replaces_map: strategy == "replace",
        }
    }
}

enum Body {
    Own(Shape),
    /// The name of a built-in type, and that type once it has been looked up.
    Named(Box<str>, OnceLock<Option<&'static Schema>>),
}

impl Default for Body {
    fn default() -> Self {
        Self::Own(Shape::Any)
    }
}

/// The rest of the line that starts with `name`. The lines are sorted, so this reads only a few of them.
fn built_in_line(name: &str) -> Option<&'static str> {
    let mut rest = BUILT_IN;
    while !rest.is_empty() {
        let start = memchr::memrchr(b'\n', &rest.as_bytes()[..rest.len() / 2]).map_or(0, |newline| newline + 1);
        let end = start + memchr::memchr(b'\n', &rest.as_bytes()[start..])?;
        let (found, json) = rest[start..end].split_once(' ')?;
        match found.cmp(name) {
            Ordering::Equal => return Some(json),
            Ordering::Less => rest = &rest[end + 1..],
            Ordering::Greater => rest = &rest[..start],
        }
    }
    None
}

/// The scope of a built-in kind, be it alpha or beta.
pub fn built_in_scope(api_version: &str, kind: &str) -> Option<Scope> {
    let line = parse_json_node(built_in_line(&format!("{api_version}/{kind}"))?).ok()?;
    Some(if line.str_at(&["scope"])? == "Cluster" { Scope::Cluster } else { Scope::Namespaced })
}

/// Every built-in kind in every version, as its API version and its name.
pub fn built_in_types() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILT_IN.lines().filter_map(|line| line.split_once(' ')?.0.rsplit_once('/'))
}

impl Schema {
    pub fn built_in(api_version: &str, kind: &str) -> Option<&'static Self> {
        Self::named(&[api_version, "/", kind].concat())
    }

    pub(super) fn named(name: &str) -> Option<&'static Self> {
        static PARSED: LazyLock<FrozenMap<String, Box<Schema>>> = LazyLock::new(FrozenMap::new);
        PARSED.get(name).or_else(|| {
            let schema = Self::parse(&parse_json_node(built_in_line(name)?).ok()?);
            Some(PARSED.insert(name.to_owned(), Box::new(schema)))
        })
    }

    /// The schema that a CustomResourceDefinition with these `versions` gives one of them.
    pub fn of_definition(versions: &[Node], version: &str) -> Option<Self> {
        let served = versions.iter().find(|served| served.str_at(&["name"]) == Some(version))?;
        let open_api = served.dig(&["schema", "openAPIV3Schema"])?;
        Some(Self::parse(open_api).with_envelope())
    }

    /// Every resource has these three fields, whatever its schema says.
    fn with_envelope(mut self) -> Self {
        if let Body::Own(Shape::Object(fields)) = &mut self.body {
            let text = || Self { body: Body::Own(Shape::Scalar(Scalar::Text)), ..Self::default() };
            let metadata = Self { body: Body::Named(METADATA.into(), OnceLock::new()), ..Self::default() };
            for (name, schema) in [("apiVersion", text()), ("kind", text()), ("metadata", metadata)] {
                fields.named.insert(name.to_owned(), schema);
            }
        }
        self
    }

    /// Reads an OpenAPI schema. A type that isn't understood allows any value.
    fn parse(open_api: &Node) -> Self {
        let is_set = |key| open_api.get(key).and_then(Node::as_bool) == Some(true);
        let keeps_unknown = is_set("x-kubernetes-preserve-unknown-fields");
        let scalar = |scalar| Body::Own(Shape::Scalar(scalar));
        let body = match (open_api.str_at(&["$ref"]), open_api.str_at(&["type"]), open_api.str_at(&["format"])) {
            (Some(name), ..) => Body::Named(name.into(), OnceLock::new()),
            _ if is_set("x-kubernetes-int-or-string") => scalar(Scalar::AnyIntegerOrText),
            (_, None, Some("int-or-string")) => scalar(Scalar::IntegerOrText),
            (_, None, Some("quantity")) => scalar(Scalar::Quantity),
            (_, Some("string"), Some("byte")) => scalar(Scalar::Base64),
            (_, Some("string"), Some("date-time")) => scalar(Scalar::Time),
            (_, Some("string"), _) => scalar(Scalar::Text),
            (_, Some("integer"), Some("int32")) => scalar(Scalar::Integer32),
            (_, Some("integer"), _) => scalar(Scalar::Integer),
            (_, Some("number"), _) => scalar(Scalar::Number),
            (_, Some("boolean"), _) => scalar(Scalar::Boolean),
            (_, Some("array"), _) => Body::Own(Self::parse_list(open_api)),
            (_, Some("object"), _) => Body::Own(Self::parse_object(open_api, keeps_unknown)),
            _ if open_api.get("properties").is_some() => Body::Own(Self::parse_object(open_api, true)),
            _ if open_api.get("x-kubernetes-list-type").is_some() => Body::Own(Self::parse_list(open_api)),
            _ => Body::Own(Shape::Any),
        };
        let schema = Self {
            body,
            default: open_api.get("default").filter(|default| !default.is_null()).map(Node::to_value),
            choices: open_api.items_at(&["enum"]).iter().map(Node::to_value).collect(),
            keeps_zero: is_set("keepsZero"),
            is_immutable: open_api.items_at(&["x-kubernetes-validations"]).iter().any(|validation| {
                let rule = validation.str_at(&["rule"]).unwrap_or_default().replace(char::is_whitespace, "");
                rule == "self==oldSelf" || rule == "oldSelf==self"
            }),
            since: open_api.get("since").and_then(|release| release.as_int()?.try_into().ok()),
            patch: Patch::parse(open_api),
            is_atomic: open_api.str_at(&["x-kubernetes-map-type"]).map(|map_type| map_type == "atomic"),
        };
        if is_set("x-kubernetes-embedded-resource") { schema.with_envelope() } else { schema }
    }

    fn parse_list(open_api: &Node) -> Shape {
        let mut items = open_api.get("items").map(Self::parse).unwrap_or_default();
        items.patch.drops_other_keys = Patch::parse(open_api).drops_other_keys;
        let list_type = open_api.str_at(&["x-kubernetes-list-type"]);
        let keys: Vec<String> = match list_type {
            Some("map") => names(open_api, "x-kubernetes-list-map-keys"),
            Some(_) => Vec::new(),
            None => Vec::from_iter(open_api.str_at(&["x-kubernetes-patch-merge-key"]).map(str::to_owned)),
        };
        Shape::List { items: Box::new(items), keys, is_set: list_type == Some("set") }
    }

    fn parse_object(open_api: &Node, keeps_unknown: bool) -> Shape {
        let others = open_api.get("additionalProperties").filter(|others| others.as_bool() != Some(false));
        // Only choices that do nothing but require fields are understood.
        let only_requires = |choice: &Node| choice.child_count() == 1 && choice.get("required").is_some();
        let lists = ["anyOf", "oneOf"].map(|key| open_api.items_at(&[key]));
        let choices = lists.into_iter().find(|choices| !choices.is_empty() && choices.iter().all(only_requires));
        let fields = open_api.entries_at(&["properties"]);
        let nullable = fields.iter().filter(|field| field.value.get("nullable").and_then(Node::as_bool) == Some(true));
        Shape::Object(Fields {
            named: fields.iter().map(|field| (field.key.to_string(), Self::parse(&field.value))).collect(),
            others: others.map(|others| Box::new(Self::parse(others))),
            keeps_unknown,
            required: names(open_api, "required"),
            nullable: nullable.map(|field| field.key.to_string()).collect(),
            required_choices: choices.unwrap_or_default().iter().map(|choice| names(choice, "required")).collect(),
        })
    }

    /// The type that this one names, or else itself.
    fn target(&self) -> Option<&Self> {
        match &self.body {
            Body::Own(_) => Some(self),
            Body::Named(name, target) => (*target.get_or_init(|| Self::named(name)))?.target(),
        }
    }

    /// The name of its built-in type, such as `core.v1.Container`.
    pub fn type_name(&self) -> Option<&str> {
        if let Body::Named(name, _) = &self.body { Some(name) } else { None }
    }

    pub fn shape(&self) -> &Shape {
        match self.target().map(|target| &target.body) {
            Some(Body::Own(shape)) => shape,
            _ => &Shape::Any,
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Shape::Scalar(scalar) = self.shape() { Some(*scalar) } else { None }
    }

    pub fn fields(&self) -> Option<&Fields> {
        if let Shape::Object(fields) = self.shape() { Some(fields) } else { None }
    }

    /// The schema of a named field, or of any value of a free map.
    pub fn field(&self, key: &str) -> Option<&Self> {
        self.fields().and_then(|fields| fields.named.get(key).or(fields.others.as_deref()))
    }

    /// The schema of a list's items.
    pub fn item(&self) -> Option<&Self> {
        if let Shape::List { items, .. } = self.shape() { Some(items) } else { None }
    }

    /// The schema of the child that has this key. An item of a list has none.
    pub fn child(&self, key: Option<&str>) -> Option<&Self> {
        key.map_or_else(|| self.item(), |key| self.field(key))
    }

    /// None for what isn't a list, or is an atomic one.
    pub fn list_type(&self) -> Option<ListType> {
        let Shape::List { items, keys, is_set } = self.shape() else { return None };
        let key = |name: &String| match items.field(name).and_then(|field| field.default.as_ref()?.scalar_text()) {
            Some(default) => ListKey { name: name.clone(), default: Some(default.into()) },
            None => ListKey::named(name),
        };
        if *is_set {
            return Some(ListType::Set);
        }
        (!keys.is_empty()).then(|| ListType::Keyed(keys.iter().map(key).collect()))
    }

    /// Whether this is a map that applying replaces whole.
    pub fn is_atomic_map(&self) -> bool {
        self.is_atomic.or_else(|| self.target()?.is_atomic) == Some(true)
    }
}

fn names(open_api: &Node, key: &str) -> Vec<String> {
    open_api.items_at(&[key]).iter().filter_map(Node::as_str).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::{BUILT_IN, Schema, built_in_line};

    #[test]
    fn every_built_in_line_is_found_and_parses() {
        let lines: Vec<_> = BUILT_IN.lines().skip(1).filter_map(|line| line.split_once(' ')).collect();
        assert!(lines.len() > 500);
        for (name, json) in lines {
            assert_eq!(built_in_line(name), Some(json));
            assert!(Schema::named(name).unwrap().fields().is_some(), "{name}");
        }
        assert_eq!(["", "apps/v1", "zzz"].map(built_in_line), [None; 3]);
    }
}
