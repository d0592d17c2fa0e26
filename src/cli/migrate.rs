//! The `migrate` command.

use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use clap::{Args, ValueEnum};

use super::ending::{self, Exit};
use super::flags::MessageArgs;
use super::input;
use super::run::Misuse;
use super::targets::Inputs;
use crate::krm::{CONFIG_FILE, Diagnostic, Input, Item, Source, files, promote_warnings};
use crate::migrate::{Dialect, Migrated, migrate};
use crate::yaml::{Syntax, Value, to_yaml};

const NO_OBJECTS: &str = "there are no objects to migrate";

#[derive(Args)]
pub struct MigrateArgs {
    /// Whose placeholders the input has
    #[arg(long, value_name = "TOOL")]
    from: Tool,
    /// Rewrite the files in place
    #[arg(long)]
    write: bool,
    /// Files, folders, or - for stdin [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    messages: MessageArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tool {
    /// `${NAME}`, and a Kustomization's postBuild
    Flux,
    /// Templates, as `oc process` and Tailor read them
    Openshift,
    /// MustacheTemplates
    Razee,
}

pub fn command(MigrateArgs { from, write, paths, mut messages }: MigrateArgs) -> Result<Exit, Misuse> {
    if write && (paths.is_empty() || paths.iter().any(|path| path.as_os_str() == "-")) {
        return Err(Misuse::Flags("--write needs files or folders"));
    }
    let dialect = match from {
        Tool::Flux => Dialect::Flux,
        Tool::Openshift => Dialect::OpenShift,
        Tool::Razee => Dialect::Razee,
    };
    let input = input::read(&input::or_stdin(&paths).ok_or(Misuse::NoInput)?);
    let mut diagnostics =
        [input.faults, Inputs(paths.clone()).refuse_targets(&[], &mut messages.log_file, &Default::default())].concat();
    if input.sources.is_empty() && diagnostics.is_empty() {
        diagnostics.push(Diagnostic::error(NO_OBJECTS));
    }
    // The config would lack the variables of a file that can't be read.
    let is_incomplete = diagnostics.iter().any(Diagnostic::is_error);
    let migrated = migrate(&input.sources, dialect, &mut diagnostics);
    let is_too_strict = messages.strict && promote_warnings(&mut diagnostics);
    let mut output = String::new();
    if write && !is_too_strict && !is_incomplete {
        rewrite_files(&input.sources, migrated, &paths, &mut diagnostics);
    } else if !diagnostics.iter().any(Diagnostic::is_error) {
        output = stream(&input.sources, migrated, &mut diagnostics);
    }
    Ok(ending::print(&output, diagnostics, &messages))
}

/// The objects of all files, and then the config.
fn stream(
    sources: &[Source],
    Migrated { texts, config, has_made_list }: Migrated,
    diagnostics: &mut Vec<Diagnostic>,
) -> String {
    let reread = |(source, text): (&Source, Option<String>)| {
        let mut new = Source::decode(&source.name, text?.into_bytes()).ok()?;
        (new.found_in, new.has_utf8_bom) = (source.found_in.clone(), source.has_utf8_bom);
        Some(new)
    };
    let rewritten: Vec<Source> = sources.iter().zip(texts).filter_map(reread).collect();
    let (mut input, mut items) = Input::read(&rewritten, diagnostics);
    if items.is_empty() {
        diagnostics.push(Diagnostic::error(NO_OBJECTS));
    }
    if diagnostics.iter().any(Diagnostic::is_error) {
        return String::new();
    }
    items.extend(config.map(Item::from_value));
    if has_made_list {
        return items.iter_mut().map(|item| format!("---\n{}", input.write_alone(item))).collect();
    }
    let has_config = items.last().is_some_and(|item| item.id.is_none());
    input.write(items, &[], has_config.then_some(Syntax::Yaml))
}

/// A single file gets its config as a last document. Otherwise that goes to the first folder.
fn rewrite_files(
    sources: &[Source],
    Migrated { mut texts, config, .. }: Migrated,
    paths: &[PathBuf],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut changed = Vec::new();
    if let Some(config) = config {
        match (paths, sources, &mut texts[..]) {
            ([only], [source], [Some(text)]) if only.is_file() => *text = with_config(source, text, config),
            _ => {
                let beside_first = || paths.first().and_then(|path| path.parent()).unwrap_or(Path::new(""));
                let file = paths
                    .iter()
                    .find(|path| path.is_dir())
                    .map_or_else(beside_first, PathBuf::as_path)
                    .join(CONFIG_FILE);
                if let Err(error) =
                    std::fs::File::create_new(&file).and_then(|mut new| new.write_all(to_yaml(&config).as_bytes()))
                {
                    let error =
                        Diagnostic::error(format!("can't make {}, so nothing is rewritten: {error}", file.display()));
                    return diagnostics.push(error.help("if it is a Render, name it among the paths"));
                }
                changed.push(file.display().to_string());
            }
        }
    }
    for (source, text) in sources.iter().zip(texts) {
        let Some((path, text)) = source.path.as_deref().zip(text).filter(|(_, text)| text != source.text()) else {
            continue;
        };
        let written = AtomicWriteFile::open(files::real_path(path)).and_then(|mut file| {
            write!(file, "{}{text}", if source.has_utf8_bom { "\u{feff}" } else { "" })?;
            file.commit()
        });
        match written {
            Ok(()) => changed.push(source.name.clone()),
            Err(error) => diagnostics.push(Diagnostic::error(format!("can't write {}: {error}", source.name))),
        }
    }
    diagnostics.push(Diagnostic::note(if changed.is_empty() {
        "no file was changed".to_owned()
    } else {
        format!("wrote {}", changed.join(", "))
    }));
}

fn with_config(source: &Source, text: &str, config: Value) -> String {
    let rewritten = Vec::from_iter(Source::decode(&source.name, text.as_bytes().to_vec()).ok());
    let (mut input, mut items) = Input::read(&rewritten, &mut Vec::new());
    items.push(Item::from_value(config));
    input.write(items, &[], None)
}
