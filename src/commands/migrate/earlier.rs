//! The references that are there before a migration. What it adds to the config must not change their values.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::needs::Needs;
use super::write::config_file;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Item, OPENING, Source, files};
use crate::references::syntax::{Piece, pieces};
use crate::references::unevaluated::variables_in;
use crate::yaml::Node;

#[derive(Default)]
pub struct EarlierReferences {
    variables: BTreeSet<String>,
    /// The variables that a reference can do without, each with a file that has one.
    with_fallback: BTreeMap<String, String>,
}

impl EarlierReferences {
    /// Looks in `sources`. If files are `rewritten`, it also looks in the others that the config will serve.
    pub fn find(sources: &[Source], source_with_config: Option<usize>, rewritten: &[PathBuf]) -> Self {
        let mut found = Self::default();
        sources.iter().for_each(|source| found.add(source, false));
        if !rewritten.is_empty() {
            let config = match (source_with_config.and_then(|number| sources[number].path.clone()), rewritten) {
                (Some(existing), _) => existing,
                (None, [only]) if only.is_file() => only.clone(),
                (None, _) => config_file(rewritten),
            };
            let folder = config.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            let serves_subfolders = config.ends_with(CONFIG_FILE);
            let enters = |entry: &walkdir::DirEntry| {
                serves_subfolders && !files::is_hidden(entry) && !entry.path().join(CONFIG_FILE).exists()
            };
            let others = files::search(folder, enters, files::has_manifest_extension, &mut Sink::default());
            others.iter().filter_map(|path| files::read(path).ok()).for_each(|source| found.add(&source, true));
        }
        found
    }

    fn add(&mut self, source: &Source, may_have_other_config: bool) {
        if !source.text().contains(OPENING) {
            return;
        }
        let items = source.items(&mut Sink::default());
        if may_have_other_config && items.iter().any(Item::is_render_config) {
            return;
        }
        for Item { root, .. } in &items {
            let places = root.find_all(&|node: &Node| node.as_str().is_some_and(|text| text.contains(OPENING)));
            for piece in places.iter().filter_map(|at| root.at(at)?.as_str()).flat_map(pieces) {
                let Piece::Reference(reference) = piece else { continue };
                for name in variables_in(reference.text) {
                    self.variables.insert(name.to_owned());
                    if !reference.fallbacks.is_empty() {
                        self.with_fallback.entry(name.to_owned()).or_insert_with(|| source.name.clone());
                    }
                }
            }
        }
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }

    /// An error for each value that may change, if the config goes from `before` to `after`.
    pub fn refuse_changes(&self, before: &Needs, after: &Needs) -> Vec<Problem> {
        let mut causes = Vec::new();
        for (name, file) in self.with_fallback.iter().filter(|(name, _)| before.entries(name).next().is_none()) {
            if after.entries(name).next().is_some() || before.env_from != after.env_from {
                causes.push(format!("the Render's new variables could beat the default that {file} has for `{name}`"));
            }
        }
        let reads_objects =
            !before.env_from.is_empty() || before.env.iter().any(|entry| entry.get("valueFrom").is_some());
        if reads_objects && before.namespace != after.namespace {
            causes.push("the Render would get a namespace, and read the variables that it has from there".to_owned());
        }
        let help =
            "migrate the new files in a folder of their own; if that is meant, pass --waive unfinished-migration";
        causes.iter().map(|cause| problem!(UnfinishedMigration, "{cause}").help(help)).collect()
    }
}
