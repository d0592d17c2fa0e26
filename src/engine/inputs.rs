//! Finds a render's config and the fixtures that it names, and keeps those out of the input.

use std::path::{Path, PathBuf};

use super::config::read_config;
use super::fixture_paths::{self, Pattern};
use super::options::Options;
use super::steps::Config;
use crate::krm::files::real_path;
use crate::krm::{Diagnostic, Documents, Input, Item, Problem, Source, Variables, objects_in};
use crate::yaml::Value;

/// Marks a config that `migrate` has made.
pub const MIGRATED_FROM: &str = "prerender.krm/migrated-from";

/// The `functionConfig` comes first, then `--config`, then a `Render` among the input's files.
pub fn find_config<'a>(
    options: &'a Options,
    input: &Input<'a>,
    items: &[Item<'a>],
    diagnostics: &mut Vec<Diagnostic>,
) -> (Option<Config>, Option<Item<'a>>) {
    let (variables, function_config) = match input.function_config() {
        Some(config) if config.is_config_map() => (Some(config), None),
        other => (None, other),
    };
    let errors_before = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let mut candidates: Vec<Item> = match (function_config, &options.config) {
        (Some(config), flag) => {
            diagnostics.extend(
                flag.as_ref()
                    .map(|_| Diagnostic::warning("--config is not used, because the input has a functionConfig")),
            );
            vec![config]
        }
        (None, Some(files)) => configs_in(files, diagnostics),
        (None, None) if options.repository.is_some() => Vec::new(),
        (None, None) => {
            let is_trusted =
                |item: &&Item| item.source.is_some_and(|source| source.path.is_some()) || only_defines_variables(item);
            let (usable, piped): (Vec<&Item>, Vec<&Item>) =
                items.iter().filter(|item| item.is_render_config()).partition(is_trusted);
            let ignored = Problem::new("a Render config on stdin is not used").help("pass it with --config");
            diagnostics
                .extend(piped.iter().filter(|_| usable.is_empty()).map(|item| item.warning(&[], ignored.clone())));
            usable.into_iter().cloned().collect()
        }
    };
    if let Some(second) = candidates.get(1) {
        diagnostics.push(
            second.error(
                &[],
                Problem::new("there is more than one Render config")
                    .help("merge them, render each with its own files, or name one with --config"),
            ),
        );
    }
    if diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count() > errors_before {
        return (None, None);
    }
    let item = candidates.pop();
    let mut config = item.as_ref().map_or_else(|| Some(Config::default()), |item| read_config(item, diagnostics));
    if let Some((config, variables)) = config.as_mut().zip(variables.as_ref()) {
        config.add_variables(variables);
    }
    (config, item.or(variables))
}

/// A Render on stdin may come from anyone's chart. It is used only if `migrate` made it, and it only defines variables.
fn only_defines_variables(config: &Item) -> bool {
    let has_only = |keys: &[&str], allowed: &[&str]| {
        config.root.entries_at(keys).iter().all(|entry| allowed.contains(&&*entry.key))
    };
    config.annotation(MIGRATED_FROM).is_some()
        && has_only(&["spec"], &["namespace", "steps", "resolve"])
        && has_only(&["spec", "resolve"], &["env", "envFrom"])
        && config
            .root
            .get("spec")
            .and_then(|spec| spec.get("steps"))
            .is_none_or(|steps| *steps == Value::list(["resolve".into()]))
}

fn configs_in<'a>(files: &'a Documents, diagnostics: &mut Vec<Diagnostic>) -> Vec<Item<'a>> {
    let count = diagnostics.len();
    let mut items = files.parse(diagnostics).1;
    items.retain(Item::is_render_config);
    if items.is_empty() && diagnostics.len() == count {
        let place = files.files().paths.first().map_or_else(|| "stdin".to_owned(), |path| path.display().to_string());
        let error = Diagnostic::error(format!("{place} holds no Render config"));
        diagnostics.push(error.help("it needs `apiVersion: prerender.krm/v1` and `kind: Render`"));
    }
    items
}

/// The files and folders that the config names.
#[derive(Default)]
pub struct ConfiguredPaths {
    pub fixtures: Vec<PathBuf>,
    /// They fit the fixtures of the other clusters too.
    pub patterns: Vec<Pattern>,
    pub schemas: Vec<PathBuf>,
    pub var_files: Vec<PathBuf>,
}

/// They start at the config's folder, and must stay inside a tenant's repository.
///
/// `variables` are the caller's, and gain those of the config's files, which can in turn choose the fixtures.
pub fn configured_paths(
    options: &Options,
    config: &Config,
    config_item: &Item,
    variables: &mut Variables,
    diagnostics: &mut Vec<Diagnostic>,
) -> ConfiguredPaths {
    let folder = config_item.source.and_then(|source| source.path.as_deref()?.parent()).unwrap_or(Path::new(""));
    let admitted = |name: Result<String, Problem>, diagnostics: &mut Vec<Diagnostic>| {
        let admit = |path: PathBuf| {
            options.repository.as_ref().map_or(Ok(()), |repository| repository.admit(&path)).map(|()| path)
        };
        name.and_then(|name| admit(folder.join(name)))
            .map_err(|problem| diagnostics.push(Diagnostic::error(problem)))
            .ok()
    };
    let named_var_files = || config.resolve.iter().flat_map(|resolve| &resolve.var_files).map(String::as_str);
    let var_files: Vec<PathBuf> = named_var_files()
        .filter_map(|path| admitted(fixture_paths::fill(path, variables, config), diagnostics))
        .collect();
    let of_caller = std::mem::take(variables);
    var_files.iter().for_each(|file| variables.add_file(file, options.keys(), diagnostics));
    variables.extend(of_caller);

    // Other live state replaces the fixtures, and then their variables needn't be set.
    let filled = config
        .fixture_paths()
        .map(|path| fixture_paths::fill(path, variables, config))
        .filter(|path| path.is_ok() || options.live.is_none());
    ConfiguredPaths {
        fixtures: filled.filter_map(|path| admitted(path, diagnostics)).collect(),
        patterns: config
            .fixture_paths()
            .chain(named_var_files())
            .filter_map(|path| Pattern::of(folder, path))
            .collect(),
        schemas: config.schemas.iter().filter_map(|path| admitted(Ok(path.clone()), diagnostics)).collect(),
        var_files,
    }
}

pub fn inline_fixtures<'a>(config: &Item<'a>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Item<'a>> {
    let objects = config.root.items_at(&["spec", "fixtures"]).iter().filter(|fixture| fixture.is_map());
    objects.filter_map(|node| Some(objects_in(node, config.source?, diagnostics))).flatten().collect()
}

/// Fixtures and recordings that lie inside an input folder describe the cluster, and must not be applied to it. Nor
/// are variable files any part of the input. Gives the test for such a file.
pub fn set_fixtures_aside<'a, 'p>(
    paths: &[PathBuf],
    patterns: &'p [Pattern],
    input: &mut Input<'a>,
    items: &mut Vec<Item<'a>>,
) -> impl Fn(&Source) -> bool + use<'p> {
    let recordings =
        items.iter().filter(|item| item.is_recording()).filter_map(|header| header.source?.path.as_deref());
    let fixtures: Vec<PathBuf> = paths.iter().map(PathBuf::as_path).chain(recordings).map(real_path).collect();
    let is_needed = !fixtures.is_empty() || !patterns.is_empty();
    let is_set_aside = move |source: &Source| {
        let Some((path, folder)) = source.path.as_deref().zip(source.found_in.as_deref()).filter(|_| is_needed) else {
            return false;
        };
        let (path, folder) = (real_path(path), real_path(folder));
        fixtures.iter().any(|fixture| path.starts_with(fixture) && !folder.starts_with(fixture))
            || patterns.iter().any(|pattern| pattern.covers(&path) && !pattern.covers(&folder))
    };
    input.drop_sources(items, &is_set_aside);
    is_set_aside
}

/// An input with no objects is more often a wrong path than a wish to delete everything.
pub fn empty_input_error(options: &Options, has_local_config: bool) -> Diagnostic {
    let names: Vec<String> = options.input.files().paths.iter().map(|path| path.display().to_string()).collect();
    let place = if names.is_empty() { "the input".to_owned() } else { names.join(", ") };
    let but = if has_local_config { " other than local config" } else { "" };
    let help = options.repository.is_none().then(|| "if that is meant, pass --allow-empty".to_owned());
    Diagnostic::error(Problem { help, ..Problem::new(format!("there are no objects in {place}{but}")) })
}
