//! The output of `tofu providers schema -json`, as far as conversion needs it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::text::snake_case;

pub struct Provider {
    /// Its address in a registry.
    pub source: String,
    resources: BTreeMap<String, RawResource>,
}

#[derive(Deserialize)]
struct RawSchemaFile {
    provider_schemas: BTreeMap<String, RawProvider>,
}

#[derive(Deserialize)]
struct RawProvider {
    #[serde(default)]
    resource_schemas: BTreeMap<String, RawResource>,
}

#[derive(Deserialize)]
struct RawResource {
    block: Block,
}

/// The fields of a resource, a nested block or an object.
#[derive(Default, Deserialize)]
#[serde(from = "RawBlock")]
pub struct Block(pub BTreeMap<String, TfField>);

pub struct TfField {
    pub shape: TfType,
    pub is_configurable: bool,
    pub is_sensitive: bool,
}

pub enum TfType {
    Text,
    Number,
    Bool,
    Any,
    List(Box<TfType>),
    Map(Box<TfType>),
    Block(Block),
    /// Unlike a block, it must name every one of its fields, so those that aren't set become null.
    Object(Block),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawBlock {
    attributes: BTreeMap<String, RawAttribute>,
    block_types: BTreeMap<String, RawNested>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawAttribute {
    r#type: Json,
    nested_type: Option<RawNested>,
    required: bool,
    optional: bool,
    sensitive: bool,
    write_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RawNested {
    nesting_mode: String,
    block: Option<Block>,
    attributes: BTreeMap<String, RawAttribute>,
}

impl From<RawBlock> for Block {
    fn from(raw: RawBlock) -> Self {
        let attributes = raw.attributes.into_iter().map(|(name, raw)| {
            let shape = raw.nested_type.map_or_else(|| TfType::of_type(&raw.r#type), TfType::of_nested);
            let is_sensitive = raw.sensitive || raw.write_only;
            (name, TfField { shape, is_configurable: raw.required || raw.optional, is_sensitive })
        });
        let blocks = raw.block_types.into_iter().map(|(name, raw)| (name, TfField::plain(TfType::of_nested(raw))));
        Self(attributes.chain(blocks).collect())
    }
}

impl TfField {
    pub const fn plain(shape: TfType) -> Self {
        Self { shape, is_configurable: true, is_sensitive: false }
    }
}

impl TfType {
    fn of_nested(raw: RawNested) -> Self {
        let attributes = RawBlock { attributes: raw.attributes, ..RawBlock::default() };
        let block = Self::Block(raw.block.unwrap_or_else(|| attributes.into()));
        match &*raw.nesting_mode {
            "list" | "set" => Self::List(Box::new(block)),
            "map" => Self::Map(Box::new(block)),
            _ => block,
        }
    }

    fn of_type(written: &Json) -> Self {
        match written.as_str().or(written[0].as_str()) {
            Some("string") => Self::Text,
            Some("number") => Self::Number,
            Some("bool") => Self::Bool,
            Some("list" | "set") => Self::List(Box::new(Self::of_type(&written[1]))),
            Some("map") => Self::Map(Box::new(Self::of_type(&written[1]))),
            Some("object") => {
                let fields = written[1].as_object().into_iter().flatten();
                let fields = fields.map(|(name, of)| (name.clone(), TfField::plain(Self::of_type(of))));
                Self::Object(Block(fields.collect()))
            }
            _ => Self::Any,
        }
    }

    /// The type of a variable that holds such a value.
    pub fn constraint(&self) -> &'static str {
        match self {
            Self::Text => "string",
            Self::Number => "number",
            Self::Bool => "bool",
            _ => "any",
        }
    }

    fn block(&self) -> Option<&Block> {
        match self {
            Self::Block(block) | Self::Object(block) => Some(block),
            Self::List(item) => item.block(),
            _ => None,
        }
    }
}

impl Block {
    /// The field that a key of a spec stands for. Acronyms are not always split alike, as in `enableIPv6`.
    pub fn find(&self, key: &str) -> Option<(&String, &TfField)> {
        let name = snake_case(key);
        let letters = name.replace('_', "");
        self.0.get_key_value(&name).or_else(|| self.0.iter().find(|(name, _)| name.replace('_', "") == letters))
    }

    /// Whether a module may set the field at this dotted path.
    pub fn accepts(&self, path: &str) -> bool {
        let Some((key, rest)) = path.split_once('.') else {
            return self.find(path).is_some_and(|(_, field)| field.is_configurable);
        };
        self.find(key).and_then(|(_, field)| field.shape.block()).is_some_and(|block| block.accepts(rest))
    }
}

impl Provider {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let file: RawSchemaFile = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        let mut providers = file.provider_schemas;
        let named = |name| providers.keys().find(|source| source.rsplit('/').next() == Some(name)).cloned();
        let chosen =
            named("google").or_else(|| named("google-beta")).and_then(|source| providers.remove_entry(&source));
        let (source, schemas) = chosen.ok_or("it has neither the google nor the google-beta provider")?;
        Ok(Self { source, resources: schemas.resource_schemas })
    }

    pub fn resource(&self, name: &str) -> Option<&Block> {
        self.resources.get(name).map(|resource| &resource.block)
    }
}
