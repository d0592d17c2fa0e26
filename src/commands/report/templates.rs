//! Puts references back in place of their values, so that changes which differ only in those look the same.

use std::collections::BTreeMap;

use crate::object::delta::{Change, Origin};
use crate::yaml::{Node, Value};

/// A change with references for values.
pub struct Template<'c> {
    pub sides: [Option<Value>; 2],
    /// What each reference gave, before and after. The change shows these texts, so none is secret.
    pub values: BTreeMap<&'c str, [Option<&'c str>; 2]>,
}

impl<'c> Template<'c> {
    pub fn of(change: &'c Change) -> Self {
        let mut template = Self { sides: [change.before.clone(), change.after.clone()], values: BTreeMap::new() };
        for (side, (root, origins)) in template.sides.iter_mut().zip(&change.origins).enumerate() {
            let Some(root) = root else { continue };
            for Origin { reference, text, within } in origins {
                let scalars = |node: &Node| !node.is_collection();
                let places = within.as_ref().map_or_else(|| root.find_all(&scalars), |path| path.find(root));
                for at in places {
                    let Some(new) = root.at(&at).and_then(|node| replaced(&node.scalar_text()?, text, reference))
                    else {
                        continue;
                    };
                    root.replace_at(&at, new.into());
                    template.values.entry(reference).or_default()[side] = Some(text);
                }
            }
        }
        template
    }
}

/// None unless `value` stands in `text`, and as more than a part of a word.
fn replaced(text: &str, value: &str, reference: &str) -> Option<String> {
    let stands_apart = |&(at, _): &(usize, &str)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + value.len()..].starts_with(char::is_alphanumeric)
    };
    let (at, _) = text.match_indices(value).find(stands_apart).filter(|_| !value.is_empty())?;
    Some([&text[..at], reference, &text[at + value.len()..]].concat())
}
