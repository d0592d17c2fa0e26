//! Spares the evaluator the fields that it has seen the like of.
//!
//! Large inputs repeat themselves: one string stands in the same field of many objects. The evaluator runs on one
//! core, but its results can be looked up on all of them.

use std::sync::Arc;

use foldhash::HashMap;

use super::placement::steps_to;
use super::sites::{Form, Site};
use crate::kinds::Step;
use crate::krm::{Item, OPENING};
use crate::yaml::Value;

/// With the string, this is all that a value depends on, in a run that keeps no trace.
#[derive(PartialEq, Eq, Hash)]
struct Field<'r> {
    api_version: &'r str,
    kind: &'r str,
    namespace: Option<&'r str>,
    steps: Vec<Step<'r>>,
}

impl<'r> Field<'r> {
    fn of(item: &'r Item<'r>, site: &Site) -> Self {
        let steps = steps_to(&item.root, &site.location).collect();
        Self { api_version: item.api_version(), kind: item.kind(), namespace: item.namespace(), steps }
    }
}

#[derive(Default)]
pub struct Repeats<'r>(HashMap<Field<'r>, HashMap<&'r str, Arc<Value>>>);

impl<'r> Repeats<'r> {
    /// `value` is what the site came to, without any message.
    pub fn remember(&mut self, item: &'r Item<'r>, site: &Site<'r>, value: &Arc<Value>) {
        // Anything larger has to be counted against the limits each time that it is written.
        const LONGEST: usize = 256;
        let is_short = !value.is_collection()
            && value.as_bytes().is_none_or(|text| text.len() <= LONGEST && !text.contains(&b'\n'));
        let has_known_namespace = item.namespace().is_none_or(|namespace| !namespace.contains(OPENING));
        if let Some(text) = plain_text(site).filter(|_| is_short && has_known_namespace) {
            self.0.entry(Field::of(item, site)).or_default().insert(text, Arc::clone(value));
        }
    }

    /// For each of the item's sites, the value of a like one.
    pub fn recall(&self, item: &'r Item<'r>, sites: &[Site<'r>]) -> Vec<Option<Arc<Value>>> {
        if self.0.is_empty() {
            return vec![None; sites.len()];
        }
        let mut latest: Option<(Field, Option<&HashMap<_, _>>)> = None;
        let value = |site: &Site<'r>| {
            let is_same = |field: &Field| steps_to(&item.root, &site.location).eq(field.steps.iter().copied());
            latest.take_if(|(field, _)| !is_same(field));
            let (_, values) = latest.get_or_insert_with(|| {
                let field = Field::of(item, site);
                let values = self.0.get(&field);
                (field, values)
            });
            (*values)?.get(plain_text(site)?).cloned()
        };
        sites.iter().map(value).collect()
    }
}

/// The site's string, unless a rule has a say in its value.
fn plain_text<'r>(site: &Site<'r>) -> Option<&'r str> {
    site.node.as_str().filter(|_| matches!(site.form, Form::Text) && site.edits.is_empty())
}
