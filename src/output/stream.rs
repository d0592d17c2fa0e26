//! Puts items back where they came from, and writes the result in the input's shape.

use crate::diagnostics::Diagnostic;
use crate::object::{Framed, Framing, Item, ItemId, is_list, is_resource_list};
use crate::yaml::{Layout, Node, Syntax, Value, to_pretty_json, to_yaml};

/// About how much of the output is held before it is handed on.
const PART_BYTES: usize = 128 << 10;

impl<'a> Framing<'a> {
    /// Items that are missing are left out, and new ones come last. Only a ResourceList carries `results`.
    pub fn write(&mut self, items: Vec<Item<'a>>, results: &[Diagnostic], syntax: Option<Syntax>) -> String {
        let mut whole = String::new();
        self.write_in_parts(items, results, syntax, &mut |part| whole.push_str(part));
        whole
    }

    /// The same, handed to `emit` some documents at a time, so that a large output is never held whole.
    pub fn write_in_parts(
        &mut self,
        items: Vec<Item<'a>>,
        results: &[Diagnostic],
        syntax: Option<Syntax>,
        emit: &mut dyn FnMut(&str),
    ) {
        let mut added = self.put_back(items);
        let mut contents = self.documents.iter_mut().filter(|framed| framed.has_content());
        if let (Some(only), None) = (contents.next(), contents.next())
            && is_list(&only.document.root)
        {
            let root = &mut only.document.root;
            append(root, "items", added.drain(..).map(|item| item.to_value()));
            if is_resource_list(root) {
                append(root, "results", results.iter().map(Diagnostic::to_result));
            }
        }
        let mut contents = self.documents.iter().filter(|framed| framed.has_content()).peekable();
        let is_json = contents.peek().is_some() && contents.all(|framed| framed.document.syntax == Syntax::Json);
        let rest = match syntax.unwrap_or(if is_json { Syntax::Json } else { Syntax::Yaml }) {
            Syntax::Json => self.write_json(&added, emit),
            Syntax::Yaml => self.write_yaml(&added, emit),
        };
        emit(&rest);
    }

    /// One item as a YAML file of its own, with the comments that stand before and after its document.
    ///
    /// An item that has no document to itself, as in a List, is written anew.
    pub fn write_alone(&mut self, item: &mut Item<'a>) -> String {
        let home = item.id.and_then(|ItemId(id)| self.homes.get(id)).filter(|(_, home)| home.is_empty());
        let is_yaml = |number: &usize| self.documents[*number].document.syntax == Syntax::Yaml;
        // kubectl takes the last of a repeated key, and kustomize, which Flux runs on a folder, refuses the file.
        let has_repeated_key = || !item.root.find_all(&|node| !node.shadowed_entries().is_empty()).is_empty();
        let Some(number) = home.map(|(number, _)| *number).filter(|number| is_yaml(number) && !has_repeated_key())
        else {
            return to_yaml(&item.to_typed_value());
        };
        // Only comments from a file are kept. Those between the documents of a build's output aren't the author's.
        let source = self.documents[number].source;
        let is_comment = |framed: &&Framed| {
            source.path.is_some() && std::ptr::eq(framed.source, source) && !framed.is_dropped && !framed.has_content()
        };
        let first = number - self.documents[..number].iter().rev().take_while(is_comment).count();
        let end = number + 1 + self.documents[number + 1..].iter().take_while(is_comment).count();
        let is_last = self.documents.get(end).is_none_or(|next| !std::ptr::eq(next.source, source));

        let mut out = String::new();
        std::mem::swap(&mut self.documents[number].document.root, &mut item.root);
        for framed in &self.documents[first..if is_last { end } else { number + 1 }] {
            framed.document.write(&mut out, &|| source.layout());
        }
        std::mem::swap(&mut self.documents[number].document.root, &mut item.root);
        let marker = ["---\n", "---\r\n"].into_iter().find(|marker| out.starts_with(marker));
        out.drain(..marker.map_or(0, str::len));
        out
    }

    /// Moves each item back into its document, and removes the places that stay empty. Gives the items that are new.
    fn put_back(&mut self, items: Vec<Item<'a>>) -> Vec<Node<'a>> {
        let mut added = Vec::new();
        for item in items {
            let home = item.id.and_then(|ItemId(id)| self.homes.get(id));
            let home = home.and_then(|(number, home)| self.documents.get_mut(*number)?.document.root.at_mut(home));
            match home {
                Some(home) => *home = item.root,
                None => added.push(item.root),
            }
        }
        for framed in &mut self.documents {
            let root = &mut framed.document.root;
            let is_vacant = |home: &&Vec<usize>| root.at(home).is_some_and(Node::is_null);
            let vacant: Vec<_> = framed.homes.iter().filter(is_vacant).cloned().collect();
            framed.is_dropped |= vacant.iter().any(Vec::is_empty);
            root.remove_all(vacant);
            // A home has two steps for each List around it. kubectl can't apply a List within a List.
            if framed.homes.iter().any(|home| home.len() > 2) {
                let items = Value::list(flattened(root));
                root.set("items", items);
            }
        }
        added
    }

    fn start_output(&self, syntax: Syntax) -> String {
        let first = self.documents.first().filter(|framed| framed.document.syntax == syntax);
        String::from(if first.is_some_and(|framed| framed.source.has_utf8_bom) { "\u{feff}" } else { "" })
    }

    fn write_json(&self, added: &[Node], emit: &mut dyn FnMut(&str)) -> String {
        let mut out = self.start_output(Syntax::Json);
        let convert = |out: &mut String, node: &Node| {
            end_line(out, "\n");
            out.extend([&to_pretty_json(node, "  "), "\n"]);
        };
        for framed in self.documents.iter().filter(|framed| framed.has_content()) {
            match framed.document.syntax {
                Syntax::Json => framed.write(&mut out, emit),
                Syntax::Yaml => convert(&mut out, &framed.document.root),
            }
            pass_on(&mut out, emit);
        }
        added.iter().for_each(|node| convert(&mut out, node));
        out
    }

    fn write_yaml(&self, added: &[Node], emit: &mut dyn FnMut(&str)) -> String {
        let mut out = self.start_output(Syntax::Yaml);
        let mut previous: Option<&Framed> = None;
        for framed in self.documents.iter().filter(|framed| !framed.is_dropped) {
            let document = &framed.document;
            let follows_on = previous.is_none_or(|previous| {
                std::ptr::eq(previous.source, framed.source) && previous.document.range().end == document.range().start
            });
            if document.syntax == Syntax::Json {
                end_line(&mut out, "\n");
                out.extend([if previous.is_some() { "---\n" } else { "" }, &to_yaml(&document.root)]);
            } else {
                // After `...`, kubectl would drop a document that has no `---`.
                let lacks_marker = framed.has_content() && !document.has_start_marker() && !document.has_directive();
                if !follows_on || (previous.is_some() && lacks_marker) {
                    let marker = if document.has_directive() { "..." } else { "---" };
                    let newline = framed.source.layout().newline;
                    end_line(&mut out, newline);
                    if !document.has_start_marker() {
                        out.extend([marker, newline]);
                    }
                }
                framed.write(&mut out, emit);
            }
            pass_on(&mut out, emit);
            previous = Some(framed);
        }
        for node in added {
            let layout = previous.map_or_else(Layout::default, |framed| framed.source.layout());
            end_line(&mut out, layout.newline);
            out.extend(["---", layout.newline, &layout.to_yaml(node)]);
        }
        out
    }
}

impl Framed<'_> {
    fn write(&self, out: &mut String, emit: &mut dyn FnMut(&str)) {
        self.document.write_in_parts(out, &|| self.source.layout(), &mut |out| pass_on(out, emit));
    }
}

/// The objects in a List, and in the Lists that it holds. Those of a typed list get their type.
fn flattened(list: &Node) -> Vec<Value> {
    let kind = list.str_at(&["kind"]).and_then(|kind| kind.strip_suffix("List")).unwrap_or_default();
    let implied = [("apiVersion", list.str_at(&["apiVersion"]).unwrap_or_default()), ("kind", kind)];
    let objects = |item: &Node| {
        let [api_version, kind] = implied.map(|(key, implied)| item.str_at(&[key]).unwrap_or(implied));
        if is_list(item) {
            flattened(item)
        } else {
            vec![Item::new(item.clone(), api_version, kind, None).to_typed_value()]
        }
    };
    list.items_at(&["items"]).iter().filter(|item| !item.is_null()).flat_map(objects).collect()
}

fn append(root: &mut Node, key: &str, values: impl Iterator<Item = Value>) {
    for value in values {
        match root.get_mut(key) {
            Some(list) => list.push(value),
            None => root.set(key, Value::list([value])),
        }
    }
}

/// Hands on a large `out` but for its last line, or the end of a very long one. What is written next depends on that.
fn pass_on(out: &mut String, emit: &mut dyn FnMut(&str)) {
    if out.len() > PART_BYTES {
        let end =
            out.rfind('\n').filter(|at| out.len() - at < PART_BYTES).unwrap_or(out.floor_char_boundary(out.len() - 1));
        emit(&out[..end]);
        out.drain(..end);
    }
}

fn end_line(out: &mut String, newline: &str) {
    if !out.is_empty() && !out.ends_with('\n') {
        out.push_str(newline);
    }
}
