//! The files that a render comes to, and what may go into them.

use std::collections::HashSet;

use super::names::file_names;
use crate::engine::Session;
use crate::functions::Stage;
use crate::krm::{CONFIG_FILE, Diagnostic, Item, Problem};
use crate::yaml::{Node, to_yaml};

pub struct File {
    /// From the folder, with `/`.
    pub name: String,
    pub text: String,
    /// Only its owner may read it.
    pub is_private: bool,
}

#[derive(Clone, Copy)]
pub enum Secrets {
    /// A resolved secret value is an error, with this help.
    Refused(&'static str),
    Written,
}

/// The files of a session whose steps have run. Its diagnostics say if they must not be written.
pub fn files_of(session: &mut Session, secrets: Secrets) -> Vec<File> {
    if session.is_resource_list() {
        session.stage.diagnostics.push(Diagnostic::error("a ResourceList goes back to its host, and not to a folder"));
    }
    let (positions, stage) = (session.written_items(), &session.stage);
    let items: Vec<&Item> = positions.iter().map(|&at| &stage.items[at]).collect();
    let mut objections = duplicates(&items, stage);
    if let Secrets::Refused(help) = secrets {
        objections.extend(items.iter().flat_map(|item| objections_to_secrets(item, stage, help)));
    }
    let not_carried = |name| {
        Diagnostic::warning(format!("the secret variable `{name}` is not written to the folder"))
            .help("give the second run its file")
    };
    objections.extend(session.variables_for_second_run().into_iter().map(not_carried));
    let names = file_names(&items);
    session.stage.diagnostics.extend(objections);

    let config = session.config_for_second_run();
    let file = |(at, name): (usize, String)| {
        let item = &session.stage.items[at];
        let is_private = matches!(secrets, Secrets::Written) && (item.is_secret() || item.root.holds_sensitive());
        File { name, text: session.text_of(at), is_private }
    };
    let config = config.map(|config| File { name: CONFIG_FILE.to_owned(), text: to_yaml(&config), is_private: false });
    positions.into_iter().zip(names).map(file).chain(config).collect()
}

/// In a stream the later one wins, and a folder has no order.
fn duplicates(items: &[&Item], stage: &Stage) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    let named = items.iter().filter(|item| !item.is_local() && item.root.dig(&["metadata", "name"]).is_some());
    let repeated =
        named.filter(|item| !seen.insert((item.group(), item.kind(), stage.context.namespace_of(item), item.name())));
    repeated.map(|item| item.error(&[], "this object is in the output twice").help("keep one of the two")).collect()
}

fn objections_to_secrets(item: &Item, stage: &Stage, help: &str) -> Vec<Diagnostic> {
    // What a deferring run marks are references, which hold no secret.
    let resolved = if stage.reader.defers_secrets() { Vec::new() } else { item.root.sensitive_places() };
    let refusal = || Problem::new("this secret value would be written to a folder").help(help);
    let mut objections: Vec<_> = resolved.iter().map(|at| item.error(at, refusal())).collect();
    let is_plain = |key: &str, value: &Node| {
        !value.holds_sensitive()
            && value.written_text().is_some_and(|text| !text.is_empty() && !value.is_null())
            && !stage.reader.secrecy().is_public(item, key)
    };
    let is_passed_on = item.is_secret() && !item.is_encrypted() && !stage.has_failed();
    if is_passed_on && item.data().iter().any(|(key, datum)| is_plain(key, datum.node)) {
        let warning = item.warning(&[], "this Secret's values are written to the folder unencrypted");
        objections.push(warning.help("if they aren't secret, list them under `resolve.public`"));
    }
    objections
}
