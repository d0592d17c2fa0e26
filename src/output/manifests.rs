//! A run's objects, ready to be written as a stream or as files.

use std::collections::HashMap;

use super::folder::{OutputFile, file_names};
use super::gate::Destination;
use crate::diagnostics::{Diagnostic, Sink};
use crate::object::{CONFIG_FILE, Documents, Framing, Item};
use crate::secrets::sops::shared_mac;
use crate::steps::{Stage, second_run};
use crate::yaml::{Syntax, Value, to_yaml};

pub struct Manifests<'a> {
    items: Vec<Item<'a>>,
    framing: Framing<'a>,
    /// What the run was given.
    input: &'a Documents,
    destination: Destination,
    /// For a folder that holds deferred references, the config with which a second run resolves them.
    second_run: Option<Value>,
}

impl<'a> Manifests<'a> {
    pub fn take(
        stage: &mut Stage<'a, '_>,
        framing: Framing<'a>,
        input: &'a Documents,
        destination: Destination,
        is_in_fleet: bool,
    ) -> Self {
        // In a fleet the file sends its app through the plugin. Elsewhere the caller makes the second run in any case.
        let has_config = matches!(destination, Destination::Folder { .. })
            && stage.reader.defers_secrets()
            && (!is_in_fleet || second_run::is_needed(stage));
        let second_run = if has_config { second_run::config(stage) } else { None };
        let mut items = std::mem::take(&mut stage.items);
        items.retain(|item| framing.is_resource_list || stage.is_written(item));
        Self { items, framing, input, destination, second_run }
    }

    /// Hands the text to `out`, in the input's syntax unless another is given. `results` are the finished messages.
    ///
    /// After an error there is no text, except that a ResourceList goes back as it came, with the messages.
    pub fn write(mut self, results: &[Diagnostic], syntax: Option<Syntax>, out: &mut dyn FnMut(&str)) {
        if !results.iter().any(Diagnostic::is_error) {
            self.framing.write_in_parts(self.items, results, syntax, out);
        } else if self.framing.is_resource_list {
            let (mut framing, items) = self.input.parse(&mut Sink::default());
            framing.write_in_parts(items, results, syntax, out);
        }
    }

    /// One file for each object. The documents of an encrypted file stay together, under the name of the first.
    pub fn files(&mut self) -> Vec<OutputFile> {
        let takes_secrets = matches!(self.destination, Destination::Folder { takes_secrets: true, .. });
        let names = file_names(&self.items);
        let macs: Vec<_> = self.items.iter().map(shared_mac).collect();
        let file = |(item, name): (&mut Item<'a>, String)| {
            let is_private = takes_secrets && (item.is_secret() || item.root.holds_sensitive());
            OutputFile { name, text: self.framing.write_alone(item), is_private }
        };
        let config = |config| OutputFile { name: CONFIG_FILE.to_owned(), text: to_yaml(config), is_private: false };
        let mut files = joined(self.items.iter_mut().zip(names).map(file).zip(macs));
        files.extend(self.second_run.as_ref().map(config));
        files
    }
}

/// Makes one file of those that have the same MAC.
fn joined(files: impl Iterator<Item = (OutputFile, Option<(String, String)>)>) -> Vec<OutputFile> {
    let mut joined: Vec<OutputFile> = Vec::new();
    let mut positions = HashMap::new();
    for (file, mac) in files {
        let position = mac.map(|mac| *positions.entry(mac).or_insert(joined.len()));
        match position.and_then(|position| joined.get_mut(position)) {
            Some(first) => first.text.extend(["---\n", &file.text]),
            None => joined.push(file),
        }
    }
    joined
}
