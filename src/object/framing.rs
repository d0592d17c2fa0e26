//! Finds the objects in the input, whatever wraps them, and remembers where each belongs.

use super::ciphertext::is_encrypted_empty_document;
use super::files::is_hidden_name;
use super::item::{API_VERSION, Item, OPENING};
use super::key::ItemId;
use super::source::Source;
use super::syntax_errors::{stray_title, syntax_error};
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, is_typo, problem};
use crate::kinds::{BUILT_IN, split_api_version};
use crate::yaml::{self, AliasBudget, Document, Location, Node};

/// The documents of the input. Their objects are taken out as items, and are put back for the output.
#[derive(Clone)]
pub struct Framing<'a> {
    pub documents: Vec<Framed<'a>>,
    /// For each item's ID, the number of its document and its place in there.
    pub homes: Vec<(usize, Location)>,
    pub is_resource_list: bool,
}

#[derive(Clone)]
pub struct Framed<'a> {
    pub document: Document<'a>,
    pub source: &'a Source,
    /// Where objects were taken from.
    pub homes: Vec<Location>,
    pub is_dropped: bool,
}

impl<'a> Framing<'a> {
    pub fn read(sources: &'a [Source], diagnostics: &mut Sink) -> (Self, Vec<Item<'a>>) {
        let (mut documents, mut items) = (Vec::<Framed>::new(), Vec::new());
        let mut alias_budget = AliasBudget::default();
        'sources: for source in sources {
            let (first_document, first_item) = (documents.len(), items.len());
            for parsed in yaml::parse_with_budget(source.text(), &mut alias_budget) {
                match parsed {
                    Ok(document) => {
                        let mut framed = Framed { document, source, homes: Vec::new(), is_dropped: false };
                        framed.take_items(&mut items, diagnostics);
                        documents.push(framed);
                    }
                    Err(error) if error.is_too_large() => {
                        diagnostics.push(problem!(LimitExceeded, "{}: {error}", source.name));
                        break 'sources;
                    }
                    Err(error) => diagnostics.push(syntax_error(source, &error)),
                }
            }
            let file = &mut documents[first_document..];
            if items.len() == first_item && file.iter().any(|framed| framed.is_dropped) {
                file.iter_mut().for_each(|framed| framed.is_dropped = true);
            }
        }
        let mut is_resource_list = documents.iter().any(|framed| is_resource_list(&framed.document.root));
        if is_resource_list && documents.iter().filter(|framed| framed.has_content()).count() > 1 {
            diagnostics.push(problem!(NotAnObject, "a ResourceList must be the only document of the input"));
            is_resource_list = false;
        }
        let mut homes = Vec::new();
        for (number, framed) in documents.iter().enumerate() {
            homes.extend(framed.homes.iter().map(|home| (number, home.clone())));
        }
        (Self { documents, homes, is_resource_list }, items)
    }

    pub fn function_config(&self) -> Option<Item<'a>> {
        let framed = self.documents.iter().find(|framed| is_resource_list(&framed.document.root))?;
        let config = framed.document.root.get("functionConfig");
        let config = config.filter(|config| !config.is_null() && !config.is_empty_collection())?;
        let text = |key| config.str_at(&[key]).unwrap_or_default();
        Some(Item::new(config.clone(), text("apiVersion"), text("kind"), Some(framed.source)))
    }

    /// Takes whole files out of the input.
    pub fn drop_sources(&mut self, items: &mut Vec<Item<'a>>, is_unwanted: impl Fn(&Source) -> bool) {
        for file in self.documents.chunk_by_mut(|left, right| std::ptr::eq(left.source, right.source)) {
            if is_unwanted(file[0].source) {
                file.iter_mut().for_each(|framed| framed.is_dropped = true);
            }
        }
        items.retain(|item| item.id.is_none_or(|ItemId(id)| !self.documents[self.homes[id].0].is_dropped));
    }
}

/// Copies of the objects that `node` is or lists.
pub fn objects_in<'a>(node: &Node<'a>, source: &'a Source, diagnostics: &mut Sink) -> Vec<Item<'a>> {
    let mut finder = ObjectFinder { source, found: Vec::new(), diagnostics };
    finder.visit(node, Location::new(), ("", ""));
    let copy = |(home, api_version, kind): (Location, String, String)| {
        Some(Item::new(node.at(&home)?.clone(), &api_version, &kind, Some(source)))
    };
    finder.found.into_iter().filter_map(copy).collect()
}

pub fn is_resource_list(root: &Node) -> bool {
    root.str_at(&["kind"]) == Some("ResourceList")
        && root.str_at(&["apiVersion"]).is_some_and(|version| version.starts_with("config.kubernetes.io/"))
}

/// True for `List`, `ResourceList` and typed lists, but not for a named object whose kind happens to end so.
pub fn is_list(node: &Node) -> bool {
    let is_typed =
        |kind: &str| kind.ends_with("List") && node.get("items").is_some() && node.dig(&["metadata", "name"]).is_none();
    node.str_at(&["kind"]).is_some_and(|kind| kind == "List" || is_typed(kind)) || is_resource_list(node)
}

/// A mistyped manifest must be an error: skipping it could get its object pruned.
fn may_be_manifest(root: &Node, source: &Source) -> bool {
    let has = |key: &str| root.entries().iter().any(|entry| entry.key.eq_ignore_ascii_case(key));
    let is_object = |item: &Node| ["apiVersion", "kind", "metadata"].iter().all(|key| item.get(key).is_some());
    // A linter's or an editor's settings may have a `kind`, but they have no `metadata`.
    let is_hidden = || source.path.as_deref().and_then(|path| path.file_name()).is_some_and(is_hidden_name);
    (has("kind") && (has("metadata") || has("items") || has("spec") || !is_hidden()))
        || (has("metadata") && (has("apiVersion") || has("spec") || has("data")))
        || root.items().iter().any(is_object)
}

impl<'a> Framed<'a> {
    pub fn has_content(&self) -> bool {
        !self.is_dropped && (!self.homes.is_empty() || !self.document.root.is_null())
    }

    fn take_items(&mut self, items: &mut Vec<Item<'a>>, diagnostics: &mut Sink) {
        let (root, source) = (&self.document.root, self.source);
        if root.is_null() {
            return;
        } else if is_encrypted_empty_document(root) {
            self.is_dropped = true;
            return;
        }
        if source.found_in.is_some() && !may_be_manifest(root, source) {
            let note = problem!(SkippedDocument, "skipped a document that is not a Kubernetes object");
            diagnostics.push(note.at(source.place_of(root)));
            self.is_dropped = true;
            return;
        }
        let mut finder = ObjectFinder { source, found: Vec::new(), diagnostics };
        finder.visit(root, Location::new(), ("", ""));

        for (home, api_version, kind) in finder.found {
            if let Some(node) = self.document.root.at_mut(&home) {
                let mut item = Item::new(node.take(), &api_version, &kind, Some(source));
                item.id = Some(ItemId(items.len()));
                items.push(item);
                self.homes.push(home);
            }
        }
    }
}

/// A chart may write one `kind` twice, and that loses nothing.
fn hides_another_object(node: &Node) -> bool {
    let hidden = |key: &str| node.shadowed_entries().iter().find(|entry| entry.key == key).map(|entry| &entry.value);
    hidden("kind").is_some_and(|kind| Some(kind) != node.get("kind") || hidden("metadata").is_some())
}

/// The kind of ours that was meant, if this is nearly one.
fn misspelt_own_kind(api_version: &str, kind: &str) -> Option<&'static str> {
    let (group, own_group) = (api_version.split('/').next()?, split_api_version(API_VERSION).0);
    let meant = ["Render", "Fleet", "Recording"].into_iter().find(|own| kind == *own || is_typo(kind, own))?;
    let is_near = is_typo(group, own_group) || group.to_lowercase().split('.').any(|label| label == "prerender");
    (is_near && (kind != meant || split_api_version(api_version).0 != own_group)).then_some(meant)
}

struct ObjectFinder<'f> {
    source: &'f Source,
    found: Vec<(Location, String, String)>,
    diagnostics: &'f mut Sink,
}

impl ObjectFinder<'_> {
    fn report(&mut self, node: &Node, problem: Problem) {
        self.diagnostics.push(problem.at(self.source.place_of(node)));
    }

    /// The later of two keys wins, so two objects with nothing between them read as the second alone.
    fn report_lost_object(&mut self, object: &Node) {
        let problem = problem!(SecondKind, "this object has a second `kind`, and so one object would be lost");
        match object.entries().iter().find(|entry| entry.key.starts_with("---")) {
            Some(glued) => {
                self.report(&glued.value, problem.recoded(Code::InvalidSyntax).help("put `---` on a line of its own"))
            }
            None => self.report(object.get("kind").unwrap_or(object), problem.help("is a `---` missing?")),
        }
    }

    /// `implied` is the type that a typed list gives its items.
    fn visit(&mut self, node: &Node, location: Location, implied: (&str, &str)) {
        if !node.is_map() {
            let problem = problem!(NotAnObject, "expected a Kubernetes object, and found {}", node.type_name());
            let found = problem.at(self.source.place_of(node));
            let line = |message: &Diagnostic| message.subject.place.as_ref().map(|place| place.line);
            let title = stray_title(self.source).filter(|title| line(title) == line(&found));
            return self.diagnostics.push(title.unwrap_or(found));
        }
        let api_version = node.str_at(&["apiVersion"]).unwrap_or(implied.0);
        let kind = node.str_at(&["kind"]).unwrap_or(implied.1);
        if is_list(node) {
            return self.visit_list(node, location, api_version, kind);
        }
        // A kustomization may leave out its `apiVersion`.
        let is_bare_kustomization = api_version.is_empty() && kind == "Kustomization";
        let api_version = if is_bare_kustomization { "kustomize.config.k8s.io/v1beta1" } else { api_version };
        if hides_another_object(node) {
            self.report_lost_object(node);
        }
        let trimmed_kind = kind.trim();
        let bad_metadata = node.get("metadata").filter(|metadata| !metadata.is_map() && !metadata.is_null());
        if let Some((missing, _)) =
            [("kind", kind), ("apiVersion", api_version)].iter().find(|(_, value)| value.is_empty())
        {
            let mut problem = problem!(NotAnObject, "this is not a Kubernetes object: it has no `{missing}`");
            if kind.is_empty() && node.get("items").is_some() {
                problem = problem.help("kubectl writes a List's `kind` after its `items`; is the file cut off?");
            }
            self.report(node, problem);
        } else if let Some(metadata) = bad_metadata {
            self.report(metadata, problem!(NotAnObject, "`metadata` must be a map, not {}", metadata.type_name()));
        } else if let Some(meant) = BUILT_IN.iter().find(|known| {
            known.name.eq_ignore_ascii_case(trimmed_kind) && known.name != kind && known.api_version() == api_version
        }) {
            // Taken for a custom kind, a `secret` would not be guarded as a Secret.
            self.report(node, problem!(NotAnObject, "there is no kind `{kind}`; did you mean `{}`?", meant.name));
        } else if let Some(meant) = misspelt_own_kind(api_version, trimmed_kind) {
            // Taken for a manifest, a config would be applied, and its rules would not run.
            let problem = problem!(InvalidConfig, "there is no `{kind}` in {api_version}");
            self.report(node, problem.help(format!("write `apiVersion: {API_VERSION}` and `kind: {meant}`")));
        } else if api_version.contains(OPENING) || kind.contains(OPENING) {
            self.report(node, problem!(NotAnObject, "`apiVersion` and `kind` can't hold a reference"));
        } else {
            self.found.push((location, api_version.to_owned(), kind.to_owned()));
        }
    }

    fn visit_list(&mut self, list: &Node, location: Location, api_version: &str, kind: &str) {
        let is_resource_list = is_resource_list(list);
        if is_resource_list && !matches!(api_version.rsplit('/').next(), Some("v1" | "v1beta1" | "v1alpha1")) {
            let problem = problem!(NotAnObject, "unknown version of ResourceList");
            return self.report(list, problem.help("use config.kubernetes.io/v1"));
        }
        let items = list.position("items").zip(list.get("items"));
        let Some((position, items)) = items.filter(|(_, items)| items.is_list() || items.is_null()) else {
            return self.report(list, problem!(NotAnObject, "a {kind} needs a list of `items`"));
        };
        let implied = match kind.strip_suffix("List") {
            Some(item_kind) if !item_kind.is_empty() && !is_resource_list => (api_version, item_kind),
            _ => ("", ""),
        };
        for (index, item) in items.items().iter().enumerate().filter(|(_, item)| !item.is_null()) {
            self.visit(item, [&location[..], &[position, index]].concat(), implied);
        }
    }
}
