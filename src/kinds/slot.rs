//! One place in an object, and how a server stores what is written there.

use super::quantity::nanos;
use super::schema::Schema;
use super::shape::{Scalar, Shape};
use super::time::instant;
use super::types::{ChildKey, Types};
use crate::yaml::{Content, Node, Path, Segment, decode_base64};

pub struct Slot<'s> {
    types: &'s Types<'s>,
    pub steps: Vec<ChildKey<'s>>,
    /// None if the value may be anything.
    pub schema: Option<&'s Schema>,
    /// A server reads this into Go's types. Elsewhere, as in a custom resource's spec, it stores what is written.
    pub is_typed: bool,
    /// An item of a list or an entry of a free map, which counts even if it is blank.
    is_member: bool,
    is_nullable: bool,
}

impl<'s> Slot<'s> {
    pub fn root(types: &'s Types<'s>, is_typed: bool) -> Self {
        Self { types, steps: Vec::new(), schema: types.schema, is_typed, is_member: true, is_nullable: false }
    }

    pub fn below<'b>(&'b self, step: ChildKey<'b>) -> Slot<'b> {
        let steps = [&self.steps[..], &[step]].concat();
        let declared = self.schema.and_then(|schema| schema.child(step));
        let fields = self.schema.and_then(Schema::fields);
        let is_any = declared.is_some_and(|schema| matches!(schema.shape(), Shape::Any));
        let is_typed = (self.is_typed && !is_any) || steps == [Some("metadata")];
        let schema = if is_any { None } else { declared }.or_else(|| is_typed.then(|| self.types.at(&steps))?);
        let is_member = step.is_none() || fields.is_some_and(|fields| fields.others.is_some());
        // A server prunes nulls only from the fields that a definition declares.
        let is_free = !is_typed && declared.is_none() && self.types.schema.is_some();
        let is_nullable =
            is_free || fields.is_some_and(|fields| fields.nullable.iter().any(|name| Some(&**name) == step));
        Slot { types: self.types, steps, schema, is_typed, is_member, is_nullable }
    }

    /// The map keys that lead here, without the lists on the way.
    pub fn keys(&self) -> Vec<&'s str> {
        self.steps.iter().copied().flatten().collect()
    }

    /// With `*` for each item of a list.
    pub fn path(&self) -> Path {
        let segment = |step: &ChildKey| step.map_or_else(|| Segment::Glob("*".into()), |key| Segment::Key(key.into()));
        Path(self.steps.iter().map(segment).collect())
    }

    /// Whether it is known which fields a server adds here.
    pub fn has_known_defaults(&self) -> bool {
        self.schema.is_some() || self.types.schema.is_some()
    }

    /// Whether a server stores `value` as if the field weren't there.
    pub fn is_void(&self, value: &Node) -> bool {
        match value.content() {
            Content::Null => !(self.is_nullable || (self.is_typed && self.is_member)),
            _ if !self.is_typed || self.is_member || self.schema.is_some_and(|schema| schema.keeps_zero) => false,
            Content::Text(text) => text.is_empty(),
            // A field that the schema lacks is from a later release, and likely a pointer, which keeps its zero.
            Content::Bool(false) | Content::Int(0) => self.schema.is_some() || self.types.schema.is_none(),
            Content::List(items) => items.is_empty(),
            Content::Map(entries) => entries.iter().all(|entry| self.below(Some(&entry.key)).is_void(&entry.value)),
            _ => false,
        }
    }

    /// Whether a server reads `written` as the scalar that it has `stored`.
    pub fn is_same(&self, stored: &Node, written: &Node) -> bool {
        if stored == written || !self.is_typed {
            return stored == written;
        }
        let text = |node: &Node| if node.is_null() { Some(String::new()) } else { node.as_str().map(str::to_owned) };
        let texts = || text(stored).zip(text(written));
        match self.schema.and_then(Schema::scalar) {
            Some(Scalar::Text) => texts().is_some_and(|(stored, written)| stored == written),
            Some(Scalar::Quantity) => nanos(stored).zip(nanos(written)).is_some_and(|(stored, written)| {
                // In a map of resources, a server rounds up to a thousandth.
                let is_rounded = stored % 1_000_000 == 0 && (1..1_000_000).contains(&stored.saturating_sub(written));
                stored == written || (self.is_member && is_rounded)
            }),
            Some(Scalar::Base64) => texts().is_some_and(|(stored, written)| {
                decode_base64(&stored).is_some_and(|bytes| decode_base64(&written) == Some(bytes))
            }),
            Some(Scalar::Time) => texts().is_some_and(|(stored, written)| {
                // Most fields keep only whole seconds.
                let precision = if stored.contains('.') { 1 } else { 1_000_000 };
                let ticks = |time: &str| Some(instant(time)?.div_euclid(precision));
                ticks(&stored).is_some_and(|stored| ticks(&written) == Some(stored))
            }),
            _ => false,
        }
    }
}
