//! All that is known of the types of one object's fields.

use super::lists::ListType;
use super::schema::{METADATA, POD_TEMPLATE, Schema};
use super::shape::Shape;

/// How a child is reached from its parent: by a map's key, or by none for an item of a list.
pub type ChildKey<'k> = Option<&'k str>;

/// Where its kind's schema is silent, or there is none, an object still has Kubernetes' own metadata and pod template.
#[derive(Clone)]
pub struct Types<'t> {
    pub schema: Option<&'t Schema>,
    pub pod_template: Option<Vec<&'t str>>,
}

impl<'t> Types<'t> {
    /// The schema of the field that `steps` lead to. None if it may be anything.
    pub fn at(&self, steps: &[ChildKey]) -> Option<&'t Schema> {
        let follow =
            |start, rest: &[ChildKey]| rest.iter().try_fold(start, |schema: &'t Schema, step| schema.child(*step));
        let declared =
            self.schema.and_then(|schema| follow(schema, steps)).filter(|schema| !matches!(schema.shape(), Shape::Any));
        declared.or_else(|| self.assumed(steps).and_then(|(start, depth)| follow(start, &steps[depth..])))
    }

    /// How the items of the list that `keys` lead to are identified. None if nothing says that they are.
    pub fn list_type(&self, keys: &[&str]) -> Option<ListType> {
        let list_type = |start: &Schema, rest: &[&str]| {
            rest.iter().try_fold(start, |schema, key| schema.item().unwrap_or(schema).field(key))?.list_type()
        };
        // A definition often copies the pod template's fields without their keys, so the built-in type is tried too.
        self.schema.and_then(|schema| list_type(schema, keys)).or_else(|| {
            let steps: Vec<ChildKey> = keys.iter().copied().map(Some).collect();
            let (start, depth) = self.assumed(&steps)?;
            list_type(start, &keys[depth..])
        })
    }

    /// The built-in type that `steps` lead into, and how many of them it takes to get there.
    fn assumed(&self, steps: &[ChildKey]) -> Option<(&'static Schema, usize)> {
        let is_within = |keys: &&Vec<&str>| {
            keys.len() <= steps.len() && keys.iter().zip(steps).all(|(key, step)| Some(*key) == *step)
        };
        match self.pod_template.as_ref().filter(is_within) {
            Some(keys) => Some((Schema::named(POD_TEMPLATE)?, keys.len())),
            None if steps.first() == Some(&Some("metadata")) => Some((Schema::named(METADATA)?, 1)),
            None => None,
        }
    }
}
