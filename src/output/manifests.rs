//! A run's objects, ready to be written as a stream or as files.

use super::folder::{OutputFile, file_names};
use super::gate::Destination;
use crate::diagnostics::{Diagnostic, Sink};
use crate::object::{CONFIG_FILE, Documents, Framing, Item};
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
    ) -> Self {
        let second_run =
            if matches!(destination, Destination::Folder { .. }) { second_run::config(stage) } else { None };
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

    /// One file for each object.
    pub fn files(&mut self) -> Vec<OutputFile> {
        let takes_secrets = matches!(self.destination, Destination::Folder { takes_secrets: true, .. });
        let names = file_names(&self.items);
        let file = |(item, name): (&mut Item<'a>, String)| {
            let is_private = takes_secrets && (item.is_secret() || item.root.holds_sensitive());
            OutputFile { name, text: self.framing.write_alone(item), is_private }
        };
        let config = |config| OutputFile { name: CONFIG_FILE.to_owned(), text: to_yaml(config), is_private: false };
        self.items.iter_mut().zip(names).map(file).chain(self.second_run.as_ref().map(config)).collect()
    }
}
