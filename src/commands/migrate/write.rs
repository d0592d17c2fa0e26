//! Writes migrated files: as one stream, or in place.

use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::run::Migrated;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Framing, Item, Source};
use crate::output::write_failure;
use crate::system::paths::real_path;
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
        let reread = |(source, text): (&Source, Option<String>)| {
            let mut new = Source::decode(&source.name, text?.into_bytes()).ok()?;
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

    /// A single file gets its config as a last document. Otherwise that goes to the first folder among `paths`.
    pub fn rewrite_files(mut self, sources: &[Source], paths: &[PathBuf], diagnostics: &mut Sink) {
        let mut changed = Vec::new();
        match (self.config, paths, sources, &mut self.texts[..]) {
            (None, ..) => {}
            (Some(config), [only], [source], [Some(text)]) if only.is_file() => {
                *text = with_config(source, text, config)
            }
            (Some(config), ..) => {
                let Some(file) = diagnostics.ok(create_config(&config, paths)) else { return };
                changed.push(file.display().to_string());
            }
        }
        for (source, text) in sources.iter().zip(self.texts) {
            let changed_text = text.filter(|text| text != source.text());
            let Some((path, text)) = source.path.as_deref().zip(changed_text) else { continue };
            let written = AtomicWriteFile::open(real_path(path)).and_then(|mut file| {
                write!(file, "{}{text}", if source.has_utf8_bom { "\u{feff}" } else { "" })?;
                file.commit()
            });
            if diagnostics.ok(written.map_err(write_failure(path))).is_some() {
                changed.push(source.name.clone());
            }
        }
        diagnostics.push(match changed.is_empty() {
            true => problem!(Written, "no file was changed"),
            false => problem!(Written, "wrote {}", changed.join(", ")),
        });
    }
}

fn create_config(config: &Value, paths: &[PathBuf]) -> Result<PathBuf, Problem> {
    let beside_first = || paths.first().and_then(|path| path.parent()).unwrap_or(Path::new(""));
    let file = paths.iter().find(|path| path.is_dir()).map_or_else(beside_first, PathBuf::as_path).join(CONFIG_FILE);
    match std::fs::File::create_new(&file).and_then(|mut new| new.write_all(to_yaml(config).as_bytes())) {
        Ok(()) => Ok(file),
        Err(error) => Err(problem!(WriteFailed, "can't make {}, so nothing is rewritten: {error}", file.display())
            .help("if it is a Render, name it among the paths")),
    }
}

fn with_config(source: &Source, text: &str, config: Value) -> String {
    let rewritten = Vec::from_iter(Source::decode(&source.name, text.as_bytes().to_vec()).ok());
    let (mut framing, mut items) = Framing::read(&rewritten, &mut Sink::default());
    items.push(Item::from_value(config));
    framing.write(items, &[], None)
}
