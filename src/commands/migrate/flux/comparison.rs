//! Finds where a render differs from what Flux builds, in a way that a cluster would notice.

use std::sync::LazyLock;

use regex::Regex;

use crate::app::App;
use crate::app::deployer::OPT_OUT;
use crate::commands::migrate::field::FieldType;
use crate::diagnostics::{Diagnostic, Sink, Subject, problem};
use crate::engine::{self, Options};
use crate::object::{Item, OPENING};
use crate::secrets::withheld::FAKE;
use crate::yaml::{Location, Node, Path, Value, to_json};

/// The end of a generated object's name, which changes with the text of a placeholder.
static NAME_HASH: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"-[bcdfghkmt2456789]{10}\b").ok());
const LONGEST_QUOTED: usize = 80;

pub struct Rendering {
    objects: Vec<Item<'static>>,
    is_built: bool,
    faults: Sink,
}

impl Rendering {
    pub fn of(app: &App, options: &Options) -> Self {
        let outcome = engine::run(app, options, Sink::default(), |stage| {
            let applied = stage.items.iter().filter(|item| !item.is_local());
            (applied.map(|item| item.with_root(item.to_typed_value())).collect(), !stage.is_incomplete)
        });
        let ((objects, is_built), mut faults) = (outcome.report, outcome.diagnostics);
        faults.retain(Diagnostic::is_error);
        Self { objects, is_built, faults }
    }

    /// The error of that object, or else of the whole run.
    fn fault(&self, item: Option<&Item>) -> Option<&str> {
        let about = |object| self.faults.iter().find(|fault| fault.subject.object == object);
        let fault = about(item.map(Item::reference)).or_else(|| about(None)).or(self.faults.iter().next())?;
        Some(&fault.problem.message)
    }
}

fn without_hashes(text: &str) -> String {
    NAME_HASH.as_ref().map_or(text.into(), |hash| hash.replace_all(text, "")).into_owned()
}

/// The first difference in each object.
pub fn differences(theirs: &Rendering, ours: &Rendering) -> Vec<Diagnostic> {
    if !ours.is_built || ours.objects.len() != theirs.objects.len() {
        let cause = ours.fault(None).map(|fault| format!(": {fault}")).unwrap_or_default();
        let counts =
            format!("Flux builds {} objects, and the migrated files give {}", theirs.objects.len(), ours.objects.len());
        return vec![problem!(UnfinishedMigration, "{counts}{cause}").into()];
    }
    // kustomize sorts by name, and a placeholder may sort in another way than its reference.
    let name = |item: &Item| without_hashes(&item.reference().to_string());
    let (mut unpaired, mut pairs) = (Vec::from_iter(ours.objects.iter().map(|item| (name(item), item))), Vec::new());
    let mut renamed = Vec::new();
    for old in &theirs.objects {
        let wanted = name(old);
        match unpaired.iter().position(|(name, _)| *name == wanted) {
            Some(position) => pairs.push((old, unpaired.remove(position).1)),
            None => renamed.push(old),
        }
    }
    pairs.extend(renamed.into_iter().zip(unpaired.into_iter().map(|(_, new)| new)));

    let describe = |(old, new): (&Item, &Item)| {
        let (mut at, mut old) = (Location::new(), old.clone());
        // JSON has no comments, so this annotation marks a migrated object there.
        if let Some(value) = new.annotation(OPT_OUT) {
            _ = Path::of_keys(&["metadata", "annotations", OPT_OUT]).set(&mut old.root, &Value::from(&*value));
        }
        let (before, after) = Comparison(&old).first(&old.root, &new.root, &mut at)?;
        let shown = |node: &Node| {
            let text = to_json(node);
            let is_shown = !old.is_secret() && !node.holds_sensitive() && text.len() <= LONGEST_QUOTED;
            if is_shown { text } else { node.type_name().to_owned() }
        };
        let result = match ours.fault(Some(new)).filter(|_| has_reference(after)) {
            Some(fault) => format!("a render would fail: {fault}"),
            None if shown(before) == shown(after) => "the migrated files would give another".to_owned(),
            None => format!("the migrated files would give {}", shown(after)),
        };
        let subject = Subject {
            object: Some(old.reference()),
            field: (!at.is_empty()).then(|| Path::of_location(&old.root, &at)),
            ..Subject::default()
        };
        Some(problem!(UnfinishedMigration, "Flux gives {}, and {result}", shown(before)).about(subject))
    };
    pairs.into_iter().filter_map(describe).collect()
}

fn has_reference(node: &Node) -> bool {
    node.as_str().is_some_and(|text| text.contains(OPENING))
}

/// Holds Flux's object.
struct Comparison<'c>(&'c Item<'c>);

impl Comparison<'_> {
    /// `at` is where `before` stands, and is left at the difference.
    fn first<'n>(
        &self,
        before: &'n Node<'n>,
        after: &'n Node<'n>,
        at: &mut Location,
    ) -> Option<(&'n Node<'n>, &'n Node<'n>)> {
        if before == after || self.is_excused(before, after, at) {
            return None;
        } else if !before.is_collection()
            || before.is_map() != after.is_map()
            || before.child_count() != after.child_count()
            || !after.is_collection()
        {
            return Some((before, after));
        }
        for (index, old) in before.children().enumerate() {
            let Some(new) = before.key_at(index).map_or(after.child(index), |key| after.get(key)) else {
                return Some((before, after));
            };
            at.push(index);
            if let Some(found) = self.first(old, new, at) {
                return Some(found);
            }
            at.pop();
        }
        None
    }

    fn is_excused(&self, before: &Node, after: &Node, at: &Location) -> bool {
        if before.is_collection() {
            return false;
        }
        let [old, new] = [before, after].map(|node| node.written_text().unwrap_or_default());
        // A stand-in may not fit its field, and a secret needs its own permission.
        let is_unknown = old.to_uppercase().contains(FAKE.trim_end_matches('-'))
            && (has_reference(after) || after.holds_sensitive());
        // Where the field's type is known, a reference gives that type, and a server would refuse any other.
        let has_type = || FieldType::of(self.0, &Vec::from_iter(self.0.root.keys_along(at))) != FieldType::Unknown;
        let is_same = !after.is_collection()
            && without_hashes(&old) == without_hashes(&new)
            && (before.type_name() == after.type_name() || has_type());
        is_same || is_unknown || has_reference(before)
    }
}
