//! `diff --base`: the same render of another revision, as the side to compare with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::Common;
use super::run::Run;
use crate::app::{App, Base, excuse_base};
use crate::commands::diff::{self, Verdict, revisions};
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::engine::{self, Options};
use crate::steps::Stage;
use crate::system::paths::folder_name;

pub struct Earlier {
    /// None if the base has none of the inputs.
    side: Option<(App, Options)>,
    /// None if `--base` names a file, which is rendered in place of the inputs.
    base: Option<Arc<Base>>,
    diagnostics: Sink,
}

impl Earlier {
    /// `run` is that of this revision, which `common` describes.
    pub fn open(name: &str, common: &Common, run: &mut Run) -> Result<Self, Problem> {
        let mut flags = common.clone();
        flags.allow_empty = true;
        let mut base = None;
        if Path::new(name).is_file() {
            flags.set_paths(vec![name.into()]);
        } else {
            let opened = Base::open(name, common.paths().first().map_or(Path::new("."), PathBuf::as_path), None)?;
            move_paths(&mut flags, base.insert(Arc::new(opened)), &mut run.diagnostics)?;
        }
        let mut diagnostics = run.diagnostics.scratch();
        let mut side =
            if flags.paths().is_empty() { None } else { flags.describe(&run.progress, &mut diagnostics).ok() };
        if let Some((_, options)) = &mut side {
            options.steps = run.options.steps.clone();
            options.traces = true;
            options.loader.permissions.cache = Arc::clone(&run.options.loader.permissions.cache);
            options.loader.base.clone_from(&base);
            options.destination = run.options.destination;
        }
        Ok(Self { side, base, diagnostics })
    }

    /// `stage` is this revision's, and its steps have run. Also says whether the base is broken.
    pub fn compare(self, options: &diff::DiffOptions, stage: &mut Stage) -> (Vec<Verdict>, bool) {
        let side = self.side.as_ref().map(|(app, options)| (app, options));
        let (mut verdicts, of_base) = engine::run_if_given(side, self.diagnostics, |old| {
            let has_failed = stage.has_failed() || old.is_some_and(Stage::has_failed);
            if has_failed { Vec::new() } else { revisions::compare([old, Some(stage)], options) }
        });
        let is_broken = of_base.has_errors();
        if is_broken && !stage.has_failed() {
            verdicts = revisions::compare([None, Some(stage)], options);
            stage.diagnostics.extend(match &self.base {
                Some(base) => base.excuse(of_base),
                None => excuse_base(of_base),
            });
        }
        if let Some(base) = &self.base {
            base.finish(is_broken, &mut stage.diagnostics);
        }
        (verdicts, is_broken)
    }
}

/// Points the flags at the base's files.
fn move_paths(flags: &mut Common, base: &Base, notes: &mut Sink) -> Result<(), Problem> {
    let lacks =
        |path: &Path, outcome: &str| problem!(BaseDiffers, "{} has no {}, so {outcome}", base.name(), path.display());
    let ours = flags.paths();
    let values = flags.builds.values_files(&ours);
    let named = [&ours, &flags.var_files, &values, &flags.live.fixtures, &flags.schemas].into_iter().flatten();
    base.bring(named.chain(&flags.config).filter_map(|path| base.counterpart(path)));
    let mut found = Vec::new();
    for path in &ours {
        match base.input(path)? {
            theirs if theirs.exists() => found.push(theirs),
            _ => notes.push(lacks(path, "its objects count as new").recoded(Code::AbsentFromBase)),
        }
    }
    flags.set_paths(found);
    // A release is named after the chart's folder, which has another name in the base if it is the checkout's top.
    if let ([chart], None) = (&ours[..], &flags.builds.release_name) {
        flags.builds.release_name = folder_name(chart);
    }
    let mut moved = |path: PathBuf, is_needed: bool| match base.counterpart(&path) {
        Some(theirs) if theirs.exists() => Some(theirs),
        None => Some(path),
        Some(_) => {
            notes.push(lacks(&path, if is_needed { "both sides read this one" } else { "it is rendered without" }));
            is_needed.then_some(path)
        }
    };
    flags.config = flags.config.take().and_then(|path| moved(path, false));
    flags.var_files = flags.var_files.drain(..).filter_map(|path| moved(path, true)).collect();
    flags.builds.values = values.into_iter().filter_map(|path| moved(path, false)).collect();
    for paths in [&mut flags.live.fixtures, &mut flags.schemas] {
        *paths = paths.drain(..).filter_map(|path| moved(path, true)).collect();
    }
    Ok(())
}
