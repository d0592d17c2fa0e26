//! The files that a config names: fixtures, definitions and variables.

use std::path::{Path, PathBuf};

use super::live_state::LiveState;
use super::options::Options;
use crate::app::Repository;
use crate::diagnostics::{Diagnostic, Problem, Sink, problem};
use crate::kinds::Kind;
use crate::object::{Item, OPENING, Source};
use crate::output::duplicates::as_applied;
use crate::references::syntax::{Piece, pieces};
use crate::references::unevaluated::{self, Unfilled};
use crate::sources::{Backend, Rank, Variables};
use crate::steps::Config;
use crate::system::paths::real_path;
use crate::yaml::glob_matches;

#[derive(Default)]
pub struct ConfiguredPaths {
    pub fixtures: Vec<PathBuf>,
    pub schemas: Vec<PathBuf>,
    pub var_files: Vec<PathBuf>,
    /// One for each path that has a variable. They also fit the files that are meant for other clusters.
    patterns: Vec<Pattern>,
}

impl ConfiguredPaths {
    /// Paths start at the config's folder. `variables` gain those of its files, which can then choose the fixtures.
    pub fn of(
        (config, item): (&Config, &Item),
        tenant: Option<&Repository>,
        options: &Options,
        variables: &mut Variables,
        diagnostics: &mut Sink,
    ) -> Self {
        let folder = item.source.and_then(|source| source.path.as_deref()?.parent()).unwrap_or(Path::new(""));
        let admit = |name: String| {
            let path = folder.join(name);
            options.loader.bring(&path);
            tenant.map_or(Ok(()), |repository| repository.admit(&path)).map(|()| path)
        };
        let var_files = config.var_file_paths().map(|path| fill(path, variables, config).and_then(admit));
        let var_files: Vec<PathBuf> = var_files.filter_map(|path| diagnostics.ok(path)).collect();
        var_files.iter().for_each(|file| variables.add_file(Rank::ConfigFile, file, options.keys(), diagnostics));
        // Other live state replaces the fixtures, and then their variables needn't be set.
        let fixtures = config.fixture_paths().map(|path| fill(path, variables, config));
        let fixtures = fixtures.filter(|path| path.is_ok() || options.live.is_none());
        let with_variables = config.fixture_paths().chain(config.var_file_paths());
        Self {
            fixtures: fixtures.filter_map(|path| diagnostics.ok(path.and_then(admit))).collect(),
            schemas: config.schemas.iter().filter_map(|path| diagnostics.ok(admit(path.clone()))).collect(),
            var_files,
            patterns: with_variables.filter_map(|path| Pattern::of(folder, path)).collect(),
        }
    }

    /// An error for each input file that is likely another cluster's fixtures, which would be read first and applied.
    ///
    /// An app may change an object that its fixtures have too. But then the two files don't lie side by side.
    pub fn refuse_other_stand_ins(&self, items: &[Item], options: &Options, backend: &dyn Backend) -> Vec<Diagnostic> {
        let Some((fixtures, index)) = backend.contents() else { return Vec::new() };
        let roots = options.live.as_ref().map_or(&self.fixtures[..], LiveState::fixture_paths);
        let error = |item: &Item| {
            let (file, folder) = item.source.and_then(|source| source.path.as_ref().zip(source.found_in.as_ref()))?;
            let is_twin = |fixture: &&Item| {
                fixture.namespace() == item.namespace()
                    && !fixture.came_from_server()
                    && fixture
                        .source
                        .and_then(|source| source.path.as_ref())
                        .is_some_and(|own| roots.iter().any(|root| lies_beside(file, own, root, folder)))
                    && as_applied(fixture) != as_applied(item)
            };
            let kind = Kind::guessed(item.group(), item.version(), item.kind());
            let twin = index.namesakes(&kind, item.name()).iter().map(|&at| &fixtures[at]).find(is_twin)?;
            let (own, other) = (file.display(), &twin.source?.name);
            let problem = problem!(FixtureInInput, "{own} is read as input, but looks like another cluster's {other}")
                .help(
                    "keep fixtures outside the input folder, or name them in the config by a variable, as in \
                `env/$(ref:ENV)`; if it is to be applied, waive `fixture-in-input`",
                );
            Some(item.diagnose(&[], problem))
        };
        items.iter().filter_map(error).collect()
    }

    /// Gives a test for the files in an input folder that are not to be applied: fixtures and files of variables.
    ///
    /// `others` are such files that the config doesn't name.
    pub fn test_for_side_files<'p, I: Iterator<Item = &'p Path>>(
        &self,
        others: I,
    ) -> impl Fn(&Source) -> bool + use<'_, I> {
        let named = self.fixtures.iter().chain(&self.var_files).map(|path| real_path(path));
        let named: Vec<PathBuf> = named.chain(others.map(real_path)).collect();
        move |source| {
            let (Some(path), Some(folder)) = (&source.path, &source.found_in) else { return false };
            if named.is_empty() && self.patterns.is_empty() {
                return false;
            }
            let [path, folder] = [path, folder].map(|path| real_path(path));
            named.iter().any(|side| path.starts_with(side) && !folder.starts_with(side))
                || self.patterns.iter().any(|pattern| pattern.covers(&path) && !pattern.covers(&folder))
        }
    }
}

/// Whether `file` of the `input` folder would take the place of `fixture`, if a sibling of `root` were the fixtures.
fn lies_beside(file: &Path, fixture: &Path, root: &Path, input: &Path) -> bool {
    let [file, fixture, root, input] = [file, fixture, root, input].map(real_path);
    let (Some(parent), Ok(inside)) = (root.parent(), fixture.strip_prefix(&root)) else { return false };
    let below_sibling = file.strip_prefix(parent).map(|path| path.iter().skip(1).collect::<PathBuf>());
    parent.starts_with(&input) && below_sibling.is_ok_and(|path| path == inside)
}

/// There is no live state yet, so only the given variables and the config's literal ones can be used.
fn fill(path: &str, variables: &Variables, config: &Config) -> Result<String, Problem> {
    let literal = |name: &str| config.resolve.as_ref()?.env.iter().rfind(|entry| entry.name == name)?.value.as_ref();
    unevaluated::fill(path, |name| variables.get(name).or_else(|| literal(name))).map_err(|fault| match fault {
        Unfilled::Unset(name) => problem!(MissingVariable, "the path `{path}` needs the variable `{name}`")
            .help("set it with --var, or in the Application's `plugin.env`"),
        Unfilled::NotPlain => {
            problem!(InvalidConfig, "the path `{path}` can hold only plain variables, such as $(ref:CLUSTER)")
        }
    })
}

/// Fits what a path with variables could name, whatever their values.
struct Pattern {
    start: PathBuf,
    rest: Vec<String>,
}

impl Pattern {
    /// `path` starts at `folder`. None if it has no variable.
    fn of(folder: &Path, path: &str) -> Option<Self> {
        let (fixed, rest) = path.split_at(path[..path.find(OPENING)?].rfind('/').map_or(0, |slash| slash + 1));
        let rest: String =
            pieces(rest).iter().map(|piece| if let Piece::Text(text) = piece { *text } else { "*" }).collect();
        let rest = rest.split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Some(Self { start: real_path(&Path::new(".").join(folder).join(fixed)), rest })
    }

    /// Whether a real path is such a file, or lies in such a folder.
    fn covers(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.start) else { return false };
        let mut names = below.iter().map(|name| name.to_string_lossy());
        self.rest.iter().all(|pattern| names.next().is_some_and(|name| glob_matches(pattern, &name)))
    }
}
