//! Writes migrated files: as one stream, or in place.

use std::path::{Path, PathBuf};

use super::run::Migrated;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Framing, Item, Source, files};
use crate::output::transaction::{Access, NewFile, Transaction, Turn, clear_dead_stages};
use crate::system::paths::resolved;
use crate::yaml::{Syntax, Value, to_yaml};

pub fn no_objects() -> Problem {
    problem!(NoObjects, "there are no objects to migrate")
}

impl Migrated {
    /// The objects of all files, and then the config.
    pub fn stream(self, sources: &[Source], diagnostics: &mut Sink) -> String {
        if !diagnostics.passes() {
            return String::new();
        }
        if self.is_any_text {
            let separated = |(number, text): (usize, &String)| {
                let start = if number == 0 || text.starts_with("---") { "" } else { "---\n" };
                [start, text, if text.ends_with('\n') { "" } else { "\n" }].concat()
            };
            return self.texts.iter().enumerate().map(separated).collect();
        }
        let reread = |(source, text): (&Source, String)| {
            let mut new = Source::decode(&source.name, text.into_bytes()).ok()?;
            new.found_in = source.found_in.clone();
            new.has_utf8_bom = source.has_utf8_bom;
            Some(new)
        };
        let rewritten: Vec<Source> = sources.iter().zip(self.texts).filter_map(reread).collect();
        let (mut framing, mut items) = Framing::read(&rewritten, diagnostics);
        if items.is_empty() {
            diagnostics.push(no_objects());
        }
        items.extend(self.config.map(Item::from_value));
        if self.has_made_list {
            return items.iter_mut().map(|item| format!("---\n{}", framing.write_alone(item))).collect();
        }
        let has_config = items.last().is_some_and(|item| item.id.is_none());
        framing.write(items, &[], has_config.then_some(Syntax::Yaml))
    }

    /// Rewrites all files or none. With only some of them migrated, neither tool would give the right objects.
    pub fn rewrite_files(mut self, sources: &[Source], paths: &[PathBuf], diagnostics: &mut Sink) {
        if !diagnostics.passes() {
            return diagnostics.push(problem!(Written, "no file was changed"));
        }
        let mut transaction = Transaction::default();
        let changed = self.stage(sources, paths, &mut transaction);
        let Some(changed) = diagnostics.ok(changed) else { return };
        if transaction.commit(diagnostics) {
            diagnostics.push(match changed.is_empty() {
                true => problem!(Written, "no file was changed"),
                false => problem!(Written, "wrote {}", changed.join(", ")),
            });
        }
    }

    /// Gives the names of the files that will change. The config goes first: it has the values that the others lose.
    fn stage(
        &mut self,
        sources: &[Source],
        paths: &[PathBuf],
        transaction: &mut Transaction,
    ) -> Result<Vec<String>, Problem> {
        // A run that was killed at its very end has left nothing to rewrite, and still its stage.
        for path in paths.iter().map(|path| resolved(path)) {
            clear_dead_stages(path.parent().filter(|_| path.is_file()).unwrap_or(&path));
        }
        let mut changed = Vec::new();
        if let Some(config) = self.config.take() {
            let path = config_file(paths);
            let is_single_file = matches!(paths, [only] if only.is_file());
            if path.symlink_metadata().is_ok() && (!is_single_file || is_config(&path)) {
                return Err(problem!(OverwriteRefused, "{} is in the way of the new Render", path.display())
                    .help("if it is a Render, name it among the paths"));
            } else if let (true, [source], [text]) = (is_single_file, sources, &mut self.texts[..]) {
                *text = with_config(source, text, config);
            } else {
                changed.push(path.display().to_string());
                let file = NewFile { path, text: &to_yaml(&config), access: Access::Usual, turn: Turn::First };
                transaction.put(file, None)?;
            }
        }
        for (number, (source, text)) in sources.iter().zip(&self.texts).enumerate() {
            let Some(path) = source.path.clone().filter(|_| text != source.text()) else { continue };
            let text = &format!("{}{text}", if source.has_utf8_bom { "\u{feff}" } else { "" });
            let turn = if self.source_with_config == Some(number) { Turn::First } else { Turn::Replace };
            transaction.put(NewFile { path, text, access: Access::Unchanged, turn }, source.found_in.as_deref())?;
            changed.push(source.name.clone());
        }
        Ok(changed)
    }
}

/// Where a new config goes, unless a single file gets it as a last document: to the first folder among `paths`.
pub fn config_file(paths: &[PathBuf]) -> PathBuf {
    let beside_first = || paths.first().and_then(|path| path.parent()).unwrap_or(Path::new(""));
    paths.iter().find(|path| path.is_dir()).map_or_else(beside_first, PathBuf::as_path).join(CONFIG_FILE)
}

/// A second Render beside this one would keep the folder from being rendered.
fn is_config(path: &Path) -> bool {
    files::read(path).is_ok_and(|source| source.items(&mut Sink::default()).iter().any(Item::is_render_config))
}

fn with_config(source: &Source, text: &str, config: Value) -> String {
    let rewritten = Vec::from_iter(Source::decode(&source.name, text.as_bytes().to_vec()).ok());
    let (mut framing, mut items) = Framing::read(&rewritten, &mut Sink::default());
    items.push(Item::from_value(config));
    framing.write(items, &[], None)
}
