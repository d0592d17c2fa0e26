//! Resolves the references in a chart's values, before Helm sees them.
//!
//! To Helm, a reference is only text: true in an `if`, and zero as a number.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use super::Surroundings;
use super::decoys::{Planted, Swap, swap_scalars};
use crate::app::deployer::ReleaseValues;
use crate::diagnostics::{Code, Sink, problem};
use crate::kinds::{Kind, KindName, wants_text};
use crate::object::{Item, ItemId, Source};
use crate::references::{self, Findings, Link, UseResult, is_ambiguous, is_untyped_reference};
use crate::secrets::add_marked;
use crate::steps::{Stage, StepName};
use crate::yaml::{self, Location, Node, Path, Value, parse_value, to_yaml};

/// A file of values that has a reference.
pub struct ValuesFile {
    /// Its path in the workspace.
    pub copy: PathBuf,
    pub source: Source,
}

#[derive(Default)]
pub struct Resolved {
    pub files: Vec<Planted>,
    pub secret_values: BTreeSet<Vec<u8>>,
    pub findings: Findings,
    pub diagnostics: Sink,
}

/// For each document of the values, the fields whose references stay as they are, and are resolved in the output.
pub type Left = BTreeMap<usize, BTreeSet<Path>>;

/// Each document, as an object that the steps can work on, with the number of its file.
fn documents(files: &[ValuesFile]) -> Vec<(usize, Item<'_>)> {
    let mut documents = Vec::new();
    for (number, ValuesFile { source, .. }) in files.iter().enumerate() {
        for document in yaml::parse(source.text()).into_iter().collect::<Result<Vec<_>, _>>().unwrap_or_default() {
            let mut item = Item::new(document.root, "helm.sh/v1", "Values", Some(source));
            item.id = Some(ItemId(documents.len()));
            documents.push((number, item));
        }
    }
    documents
}

/// `defaults` are the chart's own values, which show the types that it expects.
pub fn resolve(files: &[ValuesFile], left: &Left, defaults: Option<&Value>, around: &Surroundings) -> Resolved {
    let Surroundings { reader, config, variables, .. } = *around;
    let Some(resolve) = config.resolve.as_ref().filter(|_| !files.is_empty() && config.runs(StepName::Resolve)) else {
        return Resolved::default();
    };
    let (owners, written): (Vec<usize>, Vec<Item>) = documents(files).into_iter().unzip();
    let mut stage = Stage::new(written.clone(), Sink::default(), Some(config), reader, variables, true);
    // Helm may read a file that we can't, and would then get its references as text.
    let mut faults = Sink::default();
    files.iter().for_each(|file| _ = file.source.items(&mut faults));
    stage.diagnostics.extend(faults.into_iter().filter(|fault| fault.problem.code == Code::InvalidSyntax));
    stage.diagnostics.extend(written.iter().flat_map(references::unresolvable));
    let left =
        Vec::from_iter((0..written.len()).map(|at| Vec::from_iter(left.get(&at).into_iter().flatten().cloned())));
    resolve.resolve_values(&mut stage, &left);
    let Stage { mut items, mut diagnostics, references: findings, .. } = stage;
    // The chart's defaults settle this.
    diagnostics.retain(|message| message.problem.code != Code::UnknownType);
    for (item, written) in items.iter_mut().zip(&written) {
        take_types(item, written, defaults, &mut diagnostics);
    }
    diagnostics.iter_mut().for_each(|message| message.subject.object = None);

    let mut secret_values = BTreeSet::new();
    let secrets =
        items.iter().flat_map(|item| item.root.secret_places().into_iter().filter_map(|at| item.root.at(&at)));
    secrets.for_each(|secret| add_marked(secret, &mut secret_values));
    let planted = |(number, file): (usize, &ValuesFile)| {
        let own = items.iter().zip(&owners).filter(|(_, owner)| **owner == number);
        let roots = Vec::from_iter(own.map(|(item, _)| item.root.to_value()));
        (!roots.is_empty()).then(|| plant(file.copy.clone(), &roots))
    };
    Resolved { files: files.iter().enumerate().filter_map(planted).collect(), secret_values, findings, diagnostics }
}

/// Text from a ConfigMap or from --var becomes the boolean or the number that the chart has in its place.
fn take_types(item: &mut Item, written: &Item, defaults: Option<&Value>, diagnostics: &mut Sink) {
    // `optional` may have removed an item before a field, so the field is known by where it is written.
    let references = written.root.find_all(&is_untyped_reference).into_iter();
    let by_span: HashMap<_, _> = references.filter_map(|at| Some((written.root.at(&at)?.entry_span()?, at))).collect();
    for at in item
        .root
        .find_all(&|node| !node.is_collection() && node.entry_span().is_some_and(|span| by_span.contains_key(&span)))
    {
        let Some(node) = item.root.at_mut(&at) else { continue };
        let Some(location) = node.entry_span().and_then(|span| by_span.get(&span)) else { continue };
        let default = defaults.and_then(|defaults| Path::of_location(&written.root, location).select(defaults, 0).ok());
        let default = default.filter(|default| !default.is_null() && !is_untyped_reference(default));
        let Some(text) = node.as_str().map(str::trim) else {
            // As a number, the tag 1.10 would lose its last digit.
            let would_change = node.written_text() != node.scalar_text();
            let takes_text =
                default.map_or(would_change, |default| default.as_str().is_some()) && node.as_bool().is_none();
            if let Some(text) = node.written_text().filter(|_| takes_text).map(String::from) {
                node.replace(Value::from(text).marked_like(node));
            }
            continue;
        };
        let typed = parse_value(text).unwrap_or_else(|_| Value::null());
        let takes_type = match &default {
            Some(default) if default.as_str().is_some() || default.is_collection() => false,
            Some(default) if node.is_deferred() => {
                let cause = format!("the chart takes {} here", default.type_name());
                let problem = problem!(WrongType, "{cause}, and this reference is resolved only in its output");
                let help = "refer to something that is neither secret nor made by this chart";
                diagnostics.push(written.diagnose(location, problem.help(help)));
                false
            }
            Some(default) => typed.type_name() == default.type_name() && !is_ambiguous(text),
            None => {
                let steps = Vec::from_iter(written.root.keys_along(location));
                matches!(text, "true" | "false") && !is_quoted(written, location) && !wants_text(&steps)
            }
        };
        if takes_type {
            node.replace(typed.canonical().marked_like(node));
        }
    }
}

fn is_quoted(item: &Item, location: &Location) -> bool {
    let text = item.source.map(Source::text).unwrap_or_default();
    let span = item.root.at(location).and_then(|node| node.value_span(text));
    span.is_some_and(|span| text[span].starts_with(['"', '\'']))
}

fn plant(copy: PathBuf, roots: &[Value]) -> Planted {
    let text = |swaps: &dyn Fn(&Node) -> bool| {
        let swapped = |root: &Value| {
            let mut root = root.clone();
            swap_scalars(&mut root, swaps);
            to_yaml(&root)
        };
        Vec::from_iter(roots.iter().map(swapped)).join("---\n").into_bytes()
    };
    let content = text(&|_| false);
    let secrets = text(&|node| node.is_sensitive() && !node.is_deferred());
    let decoys = [(Swap::Secrets, secrets), (Swap::References, text(&|node| node.is_deferred()))];
    Planted { copy, decoys: decoys.into_iter().filter(|(_, text)| *text != content).collect(), content }
}

impl Resolved {
    /// Adds a HelmRelease's values, as the file `copy` of the workspace.
    pub fn add(&mut self, copy: PathBuf, ReleaseValues { values, uses, .. }: &ReleaseValues) {
        let secrets = values.secret_places().into_iter().filter_map(|at| values.at(&at));
        secrets.for_each(|secret| add_marked(secret, &mut self.secret_values));
        self.files.push(plant(copy, std::slice::from_ref(values)));
        self.findings.uses.extend(uses.iter().cloned());
    }

    /// Adds to `left` the references that read one of the run's `own` objects, which didn't exist before the build.
    ///
    /// False if there are no more of them.
    pub fn leave_reads_of(&self, own: &[&Item], namespace: &str, left: &mut Left) -> bool {
        let is_own = |Link { object, .. }: &Link| {
            own.iter().any(|item| {
                let kind = Kind::guessed(item.group(), item.version(), item.kind());
                item.former_names().chain([item.name()]).any(|name| name == object.name)
                    && object.kind.parse::<KindName>().is_ok_and(|name| name.names(&kind))
                    && object.namespace.as_ref().is_none_or(|read| read == item.namespace().unwrap_or(namespace))
            })
        };
        let mut has_more = false;
        for used in self.findings.uses.iter().filter(|used| !used.reference.contains("live:")) {
            if let (Some(ItemId(document)), Some(field), true) =
                (used.item, &used.at.field, used.links.iter().any(is_own))
            {
                has_more |= left.entry(document).or_default().insert(field.clone());
            }
        }
        has_more
    }

    /// The findings, as those of the run. A reference that is left shows up in the output.
    pub fn take_findings(&mut self) -> Findings {
        let Findings { mut uses, variables_read, near_misses, .. } = std::mem::take(&mut self.findings);
        uses.retain(|used| used.result != UseResult::Deferred);
        uses.iter_mut().for_each(|used| _ = used.item.take().and_then(|_| used.at.object.take()));
        Findings { uses, variables_read, near_misses, ..Findings::default() }
    }
}
