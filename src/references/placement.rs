//! Fits a resolved value to the field that takes it: its type, its encoding, and whether it may be secret.

use super::filters::{Conversion, Filter};
use super::limits::LONGEST_QUOTED;
use super::numbers::{is_ambiguous, number};
use super::syntax::{Piece, Reference, pieces};
use crate::diagnostics::{Problem, problem};
use crate::kinds::{ChildKey, Scalar, Schema, Shape, Types, wants_text};
use crate::object::Item;
use crate::secrets::remote;
use crate::yaml::{Content, Node, Value, decode_base64, encode_base64, to_json};

pub struct Placement<'p> {
    pub item: &'p Item<'p>,
    takes_secrets: bool,
    types: Types<'p>,
}

/// A field that takes a value, and the text that the value came from.
#[derive(Clone, Copy)]
struct Receiver<'f> {
    steps: &'f [ChildKey<'f>],
    schema: Option<&'f Schema>,
    template: &'f Node<'f>,
    /// How many of the steps may be named. The rest are keys from inside a secret value.
    public_steps: usize,
}

impl<'p> Placement<'p> {
    pub fn new(item: &'p Item<'p>, types: Types<'p>, takes_secrets: bool) -> Self {
        Self { item, takes_secrets, types }
    }

    /// `template` is what is written at `location`. None removes the field.
    pub fn fit(&self, value: Option<Value>, location: &[usize], template: &Node) -> Result<Option<Value>, Problem> {
        let steps: Vec<ChildKey> = self.item.root.keys_along(location).collect();
        if value.is_none() && matches!(steps[..], [Some("metadata")] | [Some("metadata"), Some("name")]) {
            return Err(problem!(MalformedReference, "an object's name can't be optional"));
        }
        let Some(value) = value else { return Ok(None) };
        if value.holds_sensitive() {
            self.admit_secret(&value, location)?;
        }
        self.convert(
            value,
            Receiver { steps: &steps, schema: self.types.at(&steps), template, public_steps: steps.len() },
        )
        .map(Some)
    }

    /// Why a `value` that fits its field may not be what the author of `template` meant.
    pub fn doubt(
        &self,
        value: &Value,
        location: &[usize],
        template: &Node,
        is_quoted: impl Fn() -> bool,
    ) -> Option<Problem> {
        let steps = || Vec::from_iter(self.item.root.keys_along(location));
        if location
            .first()
            .and_then(|&field| self.item.root.key_at(field))
            .is_some_and(|field| self.item.holds_base64(field))
        {
            return if location.len() <= 2 { doubt_about_base64(value, template) } else { None };
        }
        let is_untyped_boolean = matches!(value.as_str(), Some("true" | "false"))
            && self.types.at(&steps()).is_none()
            && !wants_text(&steps())
            && is_untyped_reference(template)
            && !is_quoted();
        is_untyped_boolean.then(|| {
            problem!(
                UnknownType,
                "no schema says whether this field takes a boolean or a string, and the value could be either"
            )
            .help("add `| boolean` or `| string`; to a chart, the string \"false\" is true")
        })
    }

    /// Fails unless a secret may be written at `location`.
    pub fn admit_secret(&self, value: &Value, location: &[usize]) -> Result<(), Problem> {
        let steps: Vec<ChildKey> = self.item.root.keys_along(location).collect();
        let is_identity = match steps[..] {
            [Some("metadata")] => {
                ["name", "namespace"].iter().any(|key| value.get(key).is_some_and(Value::holds_sensitive))
            }
            _ => matches!(steps[..], [Some("metadata"), Some("name" | "generateName" | "namespace")]),
        };
        if is_identity {
            return Err(problem!(MisplacedSecret, "a secret value can't be part of an object's name or namespace"));
        }
        let is_data = matches!(steps.first(), Some(Some(field)) if self.item.data_map(field).is_some());
        if self.takes_secrets || (self.item.is_secret() && is_data) {
            return Ok(());
        }
        let place = if self.item.is_secret() {
            "outside a Secret's `data` and `stringData`".into()
        } else {
            format!("to a {}", self.item.kind())
        };
        Err(problem!(MisplacedSecret, "a secret value can't be written {place}")
            .help("keep it in a Secret, or list this object under `resolve.allowSecretsIn`"))
    }

    fn convert(&self, value: Value, field: Receiver) -> Result<Value, Problem> {
        let shape = field.schema.map(Schema::shape);
        let is_sensitive = value.is_sensitive();
        let is_token = is_sensitive && remote::is_under(&value);
        let is_data = matches!(field.steps, [Some(map), _] if self.item.holds_base64(map));
        let as_text = || Value::from(&*value.written_text().unwrap_or_default());
        let converted = match (value.content(), shape) {
            (Content::Null, Some(Shape::Scalar(Scalar::Text | Scalar::Base64))) if self.needs_value(field.steps) => {
                return Err(self.mismatch(&value, &Shape::Scalar(Scalar::Text), field));
            }
            (Content::Null, _) => return Ok(value),
            (Content::List(_) | Content::Map(_), Some(shape)) if !shape.fits(&value) => {
                return Err(self.mismatch(&value, shape, field));
            }
            (Content::List(_) | Content::Map(_), _) => return self.convert_children(value, field),
            (Content::Text(_), _) if is_token && self.item.is_secret() && field.steps.len() == 1 => return Ok(value),
            (Content::Text(text), _) if is_token && is_data && says_encoded(field.template) => {
                encode_base64(remote::piped(text, |pipeline| pipeline + " | b64dec").as_bytes().unwrap_or_default())
                    .into()
            }
            (Content::Text(_), _) if is_data && says_encoded(field.template) => return Ok(value),
            (Content::Bytes(bytes), _) if is_data => encode_base64(bytes).into(),
            (Content::Bytes(_), _) => {
                let problem = problem!(
                    WrongType,
                    "the value is not UTF-8 text, so it fits only a Secret's `data` or a ConfigMap's `binaryData`"
                );
                return Err(problem.help("add `| base64`"));
            }
            _ if is_data => encode_base64(value.written_text().unwrap_or_default().as_bytes()).into(),
            (Content::Text(_), None | Some(Shape::Scalar(Scalar::Text))) => return Ok(value),
            (_, None) if wants_text(field.steps) => as_text(),
            (_, None) => return Ok(value),
            (_, Some(shape @ Shape::Scalar(scalar))) => match convert_scalar(&value, *scalar, field) {
                Some(converted) if shape.fits(&converted) => converted,
                _ => return Err(self.mismatch(&value, shape, field)),
            },
            (_, Some(shape)) => return Err(self.mismatch(&value, shape, field)),
        };
        Ok(converted.sensitive_if(is_sensitive))
    }

    /// Works in place, because copying each level would cost the value's size times its depth.
    fn convert_children(&self, mut value: Value, field: Receiver) -> Result<Value, Problem> {
        for index in 0..value.child_count() {
            let key = value.key_at(index).map(str::to_owned);
            let template =
                key.as_deref().map_or_else(|| field.template.items().get(index), |key| field.template.get(key));
            let steps = [field.steps, &[key.as_deref()]].concat();
            let public_steps = if value.is_sensitive() { field.public_steps } else { steps.len() };
            let template = template.unwrap_or(field.template);
            let below = Receiver { steps: &steps, schema: self.types.at(&steps), template, public_steps };
            if let Some(child) = value.child_mut(index) {
                *child = self.convert(child.take(), below)?;
            }
        }
        Ok(value)
    }

    /// Whether null is refused here. It leaves most fields unset, but a server takes it for an empty string in a list,
    /// in a map such as `labels`, and as a name or an image.
    fn needs_value(&self, steps: &[ChildKey]) -> bool {
        let Some((last, parent)) = steps.split_last() else { return false };
        let is_named =
            |key| self.types.at(parent).and_then(Schema::fields).is_some_and(|fields| fields.named.contains_key(key));
        let is_certain = self.item.built_in_kind().is_some() || parent.first() == Some(&Some("metadata"));
        is_certain && (!last.is_some_and(is_named) || wants_text(steps))
    }

    fn mismatch(&self, value: &Value, shape: &Shape, field: Receiver) -> Problem {
        let name = field.steps[..field.public_steps].iter().rev().flatten().next().copied().unwrap_or_default();
        let subject = match field.steps.last() {
            _ if field.public_steps < field.steps.len() => format!("a field inside `{name}`"),
            Some(None) => format!("an item of `{name}`"),
            _ => format!("`{name}`"),
        };
        let heads: Vec<String> =
            references(field.template).iter().map(|reference| format!("`{})`", reference.head)).collect();
        let source = if heads.is_empty() {
            "the value is".to_owned()
        } else {
            format!("the value from {} is", heads.join(" and "))
        };
        let found = match value.scalar_text() {
            Some(_) if value.is_sensitive() || self.item.is_secret() => "a secret of another form".to_owned(),
            Some(text) if text.len() <= LONGEST_QUOTED => to_json(value),
            _ => value.type_name().to_owned(),
        };
        let help = match (shape, value.as_str()) {
            (Shape::Scalar(Scalar::Text), _) if value.is_collection() => {
                Some("pick one field of it, or add `| string` for JSON or `| yaml`")
            }
            (Shape::Scalar(Scalar::Base64), Some(_)) => Some("add `| base64`"),
            (Shape::List { .. } | Shape::Object(_), Some(_)) => Some("if the text is YAML or JSON, add `| yaml`"),

            (_, Some(text)) if is_ambiguous(text) => {
                Some("a leading zero can mean octal: add `| yaml` for that, or `| number` for decimal")
            }
            _ => None,
        };
        // The hint about a leading zero would reveal how a secret starts.
        let reveals_secret = value.is_sensitive() && value.as_str().is_some_and(is_ambiguous);
        let help = if reveals_secret { None } else { help.map(str::to_owned) };
        problem!(WrongType, "{subject} takes {}, and {source} {found}", shape.name()).help_if_any(help)
    }
}

fn references<'t>(template: &'t Node) -> Vec<Reference<'t>> {
    let pieces = pieces(template.as_str().unwrap_or_default()).into_iter();
    pieces.filter_map(|piece| if let Piece::Reference(reference) = piece { Some(reference) } else { None }).collect()
}

/// Whether `template` is one reference, which leaves its type to the field.
pub fn is_untyped_reference(template: &Node) -> bool {
    sole_reference(template).is_some() && !asks_for_text(template)
}

/// The reference that is all of `template`.
fn sole_reference<'t>(template: &'t Node) -> Option<Reference<'t>> {
    references(template).pop().filter(|reference| template.as_str() == Some(reference.text))
}

/// `value` is what goes into a Secret's `data`, where we do the encoding unless the template says `encoded`.
fn doubt_about_base64(value: &Value, template: &Node) -> Option<Problem> {
    if says_encoded(template) {
        let problem = problem!(InvalidBase64, "this value is not base64, so a server will refuse it");
        let is_invalid = value.as_str().is_some_and(|text| decode_base64(text).is_none());
        return is_invalid.then(|| problem.help("to have it encoded, remove `| encoded`"));
    }
    let reference = sole_reference(template)?;
    let is_stored_data = reference.referent.is_secret()
        && reference.field.is_some_and(|path| path == "/data" || path.starts_with("/data/"));
    let changes_text = |filter: &&Filter| {
        !filter.covers_missing() && !matches!(filter, Filter::NonEmpty | Filter::Convert(Conversion::Trim))
    };
    let is_base64 = match reference.filters.iter().rfind(changes_text) {
        Some(filter) => matches!(filter, Filter::Convert(Conversion::Base64)),
        None => is_stored_data,
    };
    is_base64.then(|| {
        problem!(DoubleEncoding, "this value is base64 already, and would be encoded again for this field")
            .help("add `| encoded`; if the pod is to see base64, put the reference under `stringData`")
    })
}

pub fn asks_for_text(template: &Node) -> bool {
    let is_string = |filter: &Filter| matches!(filter, Filter::Convert(Conversion::String));
    references(template).iter().any(|reference| {
        reference.filters.iter().rfind(|filter| !matches!(filter, Filter::Optional)).is_some_and(is_string)
    })
}

pub fn says_encoded(template: &Node) -> bool {
    let is_encoded = |filter: &Filter| matches!(filter, Filter::Encoded);
    template.as_str().is_some_and(|text| text.contains("encoded"))
        && references(template).iter().any(|reference| reference.filters.iter().any(is_encoded))
}

/// `value` as near to `scalar` as it can be brought. None if text doesn't read as one.
fn convert_scalar(value: &Value, scalar: Scalar, field: Receiver) -> Option<Value> {
    let as_number = |text: &str| if is_ambiguous(text) { None } else { number(text) };
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());

    match (scalar, value.as_str()) {
        (Scalar::Integer | Scalar::Integer32 | Scalar::Number, Some(text)) => as_number(text),
        (Scalar::Boolean, Some(text)) => text.trim().to_lowercase().parse::<bool>().ok().map(Value::from),
        (Scalar::IntegerOrText, Some(text)) if is_digits(text.trim()) && !asks_for_text(field.template) => {
            as_number(text)
        }
        // A value from a file often ends in a line break, which a server doesn't take here.
        (Scalar::Quantity | Scalar::Base64 | Scalar::Time, Some(text)) => Some(text.trim().into()),
        (Scalar::Text | Scalar::Base64 | Scalar::Time, None) => value.written_text().map(|text| (*text).into()),
        _ => Some(value.clone()),
    }
}
