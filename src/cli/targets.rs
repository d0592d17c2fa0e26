//! Keeps `--record` and `--log-file` from replacing a file that the run reads or writes.

use std::path::{Path, PathBuf};

use same_file::Handle;

use super::flags::RecordArgs;
use crate::diagnostics::{Problem, Sink, problem};
use crate::engine::PathsRead;
use crate::object::{Item, files};
use crate::output::folder::INDEX;
use crate::system::paths::resolved;

/// The files and folders that a command reads, other than fixtures.
#[derive(Default)]
pub struct Inputs(pub Vec<PathBuf>);

impl Inputs {
    pub fn add_from_run(&mut self, paths: &PathsRead, log_file: Option<&Path>) {
        self.0.extend_from_slice(&paths.configured);
        let Some(built) = &paths.built else { return self.add_unknown(log_file) };
        // A build is given whole folders, in which a recording or an earlier log may lie unread.
        let is_log = |file: &Path| file.extension().is_some_and(|extension| extension == "log");
        self.0.extend(built.iter().filter(|file| !is_log(file) && !is_recording(file)).cloned());
    }

    /// For a run that ends before it knows all its inputs. Any manifest may be one, so the log must not replace it.
    pub fn add_unknown(&mut self, log_file: Option<&Path>) {
        self.0.extend(log_file.filter(|file| files::has_manifest_extension(file)).map(Path::to_owned));
    }

    /// Gives an error for each target that must not be written. A refused log file is taken out.
    pub fn refuse_targets(
        &self,
        fixtures: &[PathBuf],
        log_file: &mut Option<PathBuf>,
        args: &RecordArgs,
    ) -> Vec<Problem> {
        let refusal = |flag: &str, target: &Path, role: &str| {
            problem!(OverwriteRefused, "{flag} would replace {}, which is {role}", target.display())
                .help("name another file")
        };
        let mut refusals = Vec::new();
        let recording = args.record.as_deref();
        if let Some(target) = recording
            && !args.verify
            && let Some(role) = self.role(target, fixtures)
            // An earlier recording may be replaced if it is among the fixtures, or only lies in an input folder.
            && (is_among(target, self.0.iter().filter(|path| !path.is_dir())) || !is_recording(target))
        {
            refusals.push(refusal("--record", target, role));
        }
        if let Some(target) = log_file.as_deref() {
            let is_recording = recording.is_some_and(|other| {
                resolved(other) == resolved(target) || (target.is_file() && is_among(target, [&other.to_owned()]))
            });
            if let Some(role) = self.role(target, fixtures).or(is_recording.then_some("the recording")) {
                refusals.push(refusal("--log-file", target, role));
                *log_file = None;
            }
        }
        refusals
    }

    /// What the run reads `target` as. None if it doesn't read it, or the file is empty or missing.
    fn role(&self, target: &Path, fixtures: &[PathBuf]) -> Option<&'static str> {
        target.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
        let is_stdin = Handle::stdin().is_ok_and(|stdin| Handle::from_path(target).is_ok_and(|target| target == stdin));
        if is_among(target, fixtures) {
            Some("a fixture")
        } else {
            (is_stdin || is_among(target, &self.0)).then_some("an input")
        }
    }
}

/// Refuses a log file that is one of the `outputs`, or would be taken for a part of one, and takes it out.
pub fn refuse_log_over<'p>(
    outputs: impl IntoIterator<Item = &'p PathBuf>,
    log_file: &mut Option<PathBuf>,
) -> Option<Problem> {
    let target = log_file.as_deref()?;
    let real = resolved(target);
    let is_part_of =
        |output: PathBuf| real == output || (real.starts_with(output) && files::has_manifest_extension(&real));
    // `/dev/stdout` asks for the two to be joined.
    let is_stdout = real.is_file()
        && !target.starts_with("/dev")
        && Handle::stdout().is_ok_and(|stdout| Handle::from_path(target).is_ok_and(|target| target == stdout));
    if !is_stdout && !real.ends_with(INDEX) && !outputs.into_iter().map(|path| resolved(path)).any(is_part_of) {
        return None;
    }
    let problem = problem!(OverwriteRefused, "--log-file names {}, which is part of the output", target.display());
    *log_file = None;
    Some(problem.help("name another file"))
}

/// Whether `target` is among the files at `paths`, by any name or link. A pipe isn't opened, as that would block.
fn is_among<'p>(target: &Path, paths: impl IntoIterator<Item = &'p PathBuf>) -> bool {
    let mut all = paths.into_iter().flat_map(|path| files::files_at(path, &mut Sink::default()));
    all.any(|file| file.is_file() && same_file::is_same_file(file, target).unwrap_or(false))
}

fn is_recording(path: &Path) -> bool {
    let Ok(source) = files::read(path) else { return false };
    source.text().contains("Recording") && source.items(&mut Sink::default()).iter().any(Item::is_recording)
}
