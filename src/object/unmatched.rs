//! Whether it is a fault that a rule matches nothing.
//!
//! One config may serve many apps, so a pattern needn't match. An exact name must, and a near miss is a typo.

use super::context::Context;
use super::item::Item;
use super::selector::{Labels, Selector};
use crate::diagnostics::{Problem, did_you_mean, is_typo, problem};
use crate::yaml::{Node, Path, Segment};

pub const IF_OPTIONAL: &str = "correct the rule; if it needn't match, add `optional: true` to it";
/// So many objects or keys are compared with a name. Without a limit, the time would grow with the square of the input.
const MOST_COMPARED: usize = 2000;

/// For a `selector` that matches none of `items`.
pub fn unmatched_selector(selector: &Selector, items: &[Item], context: &Context) -> Option<Problem> {
    if selector.optional {
        return None;
    }
    let items = || items.iter().take(MOST_COMPARED).filter(|item| !item.is_tool_config());
    let hint = match selector.exact_name() {
        Some(name) => {
            let any_name = Selector { name: None, ..selector.clone() };
            let mut names = items().filter(|item| context.matches(&any_name, item)).map(Item::name);
            // A chart or kustomize may have put a prefix before the name.
            match (did_you_mean(name, names.clone()), names.find(|other| other.ends_with(&format!("-{name}")))) {
                (hint, Some(longer)) if hint.is_empty() => format!("; did you mean `{longer}`?"),
                (hint, _) => hint,
            }
        }
        None => format!("; did you mean {}?", items().find_map(|item| corrected(selector, item, context))?),
    };
    let help = "correct it; if it needn't match, write it as a pattern, or add `optional: true` to the selector";
    Some(problem!(UnmatchedRule, "this rule matches no object: {selector}{hint}").help(help))
}

/// `selector` without the typos that keep it from matching `item`. None if it has other reasons not to.
fn corrected(selector: &Selector, item: &Item, context: &Context) -> Option<Selector> {
    let fix = |written: &str, actual: &str| if is_typo(written, actual) { actual } else { written }.to_owned();
    let fix_all = |field: &str, written: &Labels| {
        let actual = item.root.entries_at(&["metadata", field]);
        let fix_entry = |(key, value): (&String, &String)| match actual
            .iter()
            .find(|entry| entry.key == **key || is_typo(key, &entry.key))
        {
            Some(entry) => (entry.key.to_string(), fix(value, entry.value.as_str().unwrap_or_default())),
            None => (key.clone(), value.clone()),
        };
        Labels(written.0.iter().map(fix_entry).collect())
    };
    let mut fixed = Selector {
        group: selector.group.as_ref().map(|group| fix(group, item.group())),
        namespace: selector.namespace.as_ref().map(|namespace| fix(namespace, context.namespace_of(item))),
        labels: fix_all("labels", &selector.labels),
        // A Secret's annotations are never shown.
        annotations: if item.is_secret() {
            selector.annotations.clone()
        } else {
            fix_all("annotations", &selector.annotations)
        },
        ..selector.clone()
    };
    // Short kinds, such as Role and Rule, differ by one letter on purpose.
    if let Some(kind) = fixed.kind.as_mut().filter(|kind| kind.built_in().is_none() && item.kind().len() > 4) {
        kind.name = fix(&kind.name, &item.kind().to_lowercase());
    }
    context.matches(&fixed, item).then_some(fixed)
}

/// A fault if `path` matches nothing in any of `roots`, unless it fails at a pattern.
pub fn unmatched_path(path: &Path, roots: &[&Node]) -> Option<Problem> {
    let (depth, _) = first_miss(path, roots)?;
    let is_pattern = |segment: &Segment| segment.to_string().contains('*');
    let names_item = |segment: &Segment| matches!(segment, Segment::Where { .. }) && !is_pattern(segment);
    let is_exact = path.0[depth..].iter().any(names_item) || !path.0[depth..].iter().any(is_pattern);
    let missing = Path(path.0[..=depth].to_vec());
    misspelt_path(path, roots).or_else(|| is_exact.then(|| problem!(UnmatchedRule, "no field matches {missing}")))
}

/// A fault if `path` matches nothing in any of `roots`, and would get further without a typo.
pub fn misspelt_path(path: &Path, roots: &[&Node]) -> Option<Problem> {
    let (depth, parents) = first_miss(path, roots)?;
    let parents = parents.into_iter().filter(|parent| !parent.is_sensitive());
    let (written, existing): (&str, Vec<&str>) = match &path.0[depth] {
        Segment::Key(key) => {
            (key, parents.flat_map(Node::entries).map(|entry| &*entry.key).take(MOST_COMPARED).collect())
        }
        Segment::Where { key, value } => {
            let fields =
                parents.flat_map(Node::items).filter_map(|item| item.get(key)).filter(|field| !field.is_sensitive());
            (value, fields.filter_map(Node::as_str).take(MOST_COMPARED).collect())
        }
        Segment::Glob(_) => return None,
    };
    let meant = existing.into_iter().find(|other| is_typo(written, other))?;
    Some(problem!(MisspeltName, "no field matches {}; did you mean `{meant}`?", Path(path.0[..=depth].to_vec())))
}

/// The number of the first segment that matches nothing, and the nodes in which it was looked for.
fn first_miss<'n>(path: &Path, roots: &[&'n Node<'n>]) -> Option<(usize, Vec<&'n Node<'n>>)> {
    let mut parents = roots.to_vec();
    for (depth, segment) in path.0.iter().enumerate() {
        let mut children = Vec::new();
        parents.iter().for_each(|parent| segment.for_each_match(parent, |_, child| children.push(child)));
        if children.is_empty() {
            return Some((depth, parents));
        }
        parents = children;
    }
    None
}
