//! `diff --base`: the same render of another revision, as the side to compare with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flags::Common;
use super::terminal::Progress;
use crate::engine::{Options, Session};
use crate::hosts::Base;
use crate::hosts::build::local::folder_name;
use crate::krm::{Diagnostic, Problem};
use crate::reports::diff::{self, Verdict, revisions};

pub struct Earlier {
    /// None if the base has none of the inputs.
    pub options: Option<Options>,
    /// None if a file stands for the input.
    base: Option<Base>,
    notes: Vec<Diagnostic>,
}

impl Earlier {
    pub fn open(name: &str, common: &Common, progress: &Arc<Progress>) -> Result<Self, Problem> {
        let (mut flags, mut notes) = (common.clone(), Vec::new());
        flags.allow_empty = true;
        let base = if Path::new(name).is_file() {
            flags.paths = vec![name.into()];
            None
        } else {
            let base = Base::open(name, common.paths.first().map_or(Path::new("."), PathBuf::as_path), None)?;
            move_paths(&mut flags, &base, &mut notes)?;
            Some(base)
        };
        let mut options = (!flags.paths.is_empty()).then(|| flags.options(progress));
        options.iter_mut().for_each(|options| options.caller.explains = true);
        Ok(Self { options, base, notes })
    }

    /// `session` is this revision's, and its steps have run.
    pub fn compare(&self, options: &diff::Options, session: &mut Session) -> Vec<Verdict> {
        session.stage.diagnostics.extend(self.notes.iter().cloned());
        Session::run_if_given(self.options.as_ref(), |old| {
            let stages = [old.as_ref().map(|old| &old.stage), Some(&session.stage)];
            let has_failed = stages.iter().flatten().any(|stage| stage.has_failed());
            let verdicts = if has_failed { Vec::new() } else { revisions::compare(stages, options) };
            let mut faults = old.map(|mut old| old.take_diagnostics()).unwrap_or_default();
            faults.retain(Diagnostic::is_error);
            session.stage.diagnostics.extend(match &self.base {
                Some(base) => base.errors_among(faults),
                None => faults,
            });
            verdicts
        })
    }
}

/// Points the flags at the base's files.
fn move_paths(flags: &mut Common, base: &Base, notes: &mut Vec<Diagnostic>) -> Result<(), Problem> {
    let lacks = |path: &Path, outcome: &str| format!("{} has no {}, so {outcome}", base.name(), path.display());
    let ours = std::mem::take(&mut flags.paths);
    for path in &ours {
        match base.input(path)? {
            theirs if theirs.exists() => flags.paths.push(theirs),
            _ => notes.push(Diagnostic::warning(lacks(path, "its objects count as new"))),
        }
    }
    // The chart may be the top of a checkout whose folder has another name.
    if let ([chart], None) = (&ours[..], &flags.builds.release_name) {
        flags.builds.release_name = folder_name(chart);
    }
    let mut moved = |path: PathBuf, is_needed: bool| match base.counterpart(&path) {
        Some(theirs) if theirs.exists() => Some(theirs),
        None => Some(path),
        Some(_) => {
            notes.push(Diagnostic::note(lacks(
                &path,
                if is_needed { "both sides read this one" } else { "it is rendered without" },
            )));
            is_needed.then_some(path)
        }
    };
    flags.config = flags.config.take().and_then(|path| moved(path, false));
    flags.var_files = flags.var_files.drain(..).filter_map(|path| moved(path, true)).collect();
    flags.builds.values = flags.builds.values_files(&ours).into_iter().filter_map(|path| moved(path, false)).collect();
    for paths in [&mut flags.live.fixtures, &mut flags.schemas] {
        *paths = paths.drain(..).filter_map(|path| moved(path, true)).collect();
    }
    Ok(())
}
