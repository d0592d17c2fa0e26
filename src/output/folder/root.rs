//! The folder that a run writes to, or verifies.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use super::index::{FolderIndex, INDEX};
use super::update::{OutputFile, Update, refuse_links, rename};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::files::{files_at, is_hidden_name};
use crate::output::write_failure;
use crate::system::paths::resolved;

/// New files wait here, on the same file system, so that each can be moved into place whole.
const STAGE: &str = ".prerender-new";
const MOST_NAMED_FILES: usize = 20;

#[derive(Default)]
pub struct Folder {
    root: PathBuf,
    /// The folder's index before this run.
    pub index: FolderIndex,
    source: Option<String>,
    is_verifying: bool,
    /// The folders that were made on the way to `root`, innermost first. They go again if they stay empty.
    made: Vec<PathBuf>,
    staged_count: AtomicUsize,
    /// A fleet's index, as it is and as it is to be, if those differ.
    fleet_index: Option<[FolderIndex; 2]>,
    _lock: Option<fs::File>,
}

/// Fails if the output would replace an input, or be read as one by the next run.
pub fn refuse_overlap<'p>(root: &Path, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Result<(), Problem> {
    let real = resolved(root);
    for input in inputs.into_iter().filter(|input| input.as_os_str() != "-") {
        let real_input = resolved(input);
        let relation = match real.strip_prefix(&real_input) {
            _ if real_input.starts_with(&real) => "holds",
            Ok(inside) if !inside.iter().any(is_hidden_name) => "lies inside",
            _ => continue,
        };
        let [root, input] = [root, input].map(Path::display);
        let problem = problem!(OverwriteRefused, "the output folder {root} {relation} {input}, which is read");
        return Err(problem.help("choose a folder beside the input"));
    }
    Ok(())
}

impl Folder {
    /// Waits for any other run that writes there. A folder that was made from another `source` is refused.
    pub fn open(root: &Path, source: Option<String>, is_verifying: bool) -> Result<Self, Problem> {
        let shown = root.display();
        if root.exists() && !root.is_dir() {
            return Err(problem!(WriteFailed, "{shown} is not a folder"));
        }
        // `Drop` removes what is made here, even if a later check fails.
        let mut folder = Self::default();
        folder.root = root.to_owned();
        folder.source = source;
        folder.is_verifying = is_verifying;
        if !is_verifying {
            folder.made = root.ancestors().take_while(|above| !above.exists()).map(Path::to_owned).collect();
            fs::create_dir_all(root).map_err(write_failure(root))?;
            // Not every system can lock a folder.
            folder._lock = fs::File::open(root).ok().filter(|handle| handle.lock().is_ok());
            folder.clear_stage().map_err(write_failure(root))?;
        }
        folder.index = FolderIndex::read(root)?.unwrap_or_default();
        if let Some(other) = folder.index.source.as_ref().filter(|other| Some(*other) != folder.source.as_ref()) {
            let problem = problem!(OverwriteRefused, "{shown} is made from {other}, whose files would be removed");
            let help = format!("choose another folder; to take this one over, delete the line `source` in its {INDEX}");
            return Err(problem.help(help));
        }
        Ok(folder)
    }

    /// A killed run may have left its stage behind, which Git must not pick up.
    fn clear_stage(&self) -> io::Result<()> {
        let stage = self.root.join(STAGE);
        if stage.symlink_metadata().is_ok() {
            fs::remove_dir_all(&stage)?;
        }
        fs::create_dir(&stage)?;
        fs::write(stage.join(".gitignore"), "*\n")
    }

    /// Finds what must change for `files` to be at `inside`, which is empty or a fleet's `CLUSTER/APP`.
    pub fn prepare(&self, inside: &str, files: &[OutputFile]) -> Result<Update, Problem> {
        refuse_links(&self.root, inside)?;
        let number = self.staged_count.fetch_add(1, Ordering::Relaxed);
        let staged = if self.is_verifying { None } else { Some(self.root.join(STAGE).join(number.to_string())) };
        match inside {
            "" => Update::prepare(self.root.clone(), self.source.clone(), files, staged),
            _ => Update::prepare(self.root.join(inside), None, files, staged),
        }
    }

    /// Lists the `wanted` folders in a fleet's index. Gives the removal of each other listed folder that is in scope.
    pub fn list_folders(
        &mut self,
        wanted: &BTreeSet<String>,
        is_in_scope: impl Fn(&str) -> bool,
    ) -> Result<Vec<Update>, Problem> {
        let old = self.index.clone();
        let mut new = old.clone();
        new.source.clone_from(&self.source);
        new.folders.retain(|name| !is_in_scope(name));
        new.folders.extend(wanted.iter().cloned());
        // Where the file system ignores case, an app whose name changed only in that still has the same folder.
        let is_renamed = |name: &&String| {
            let mut namesakes = wanted.iter().filter(|other| other.to_lowercase() == name.to_lowercase());
            namesakes.any(|other| same_file::is_same_file(self.root.join(other), self.root.join(name)).unwrap_or(false))
        };
        let is_gone = |name: &&String| self.root.join(name).exists() && !is_renamed(name);
        let removal =
            |name: &String| refuse_links(&self.root, name).and_then(|()| Update::removal(self.root.join(name)));
        let removals = old.folders.difference(&new.folders).filter(is_gone).map(removal).collect();
        self.fleet_index = (old != new).then_some([old, new]);
        removals
    }

    /// Carries out the updates, or when verifying says what they would change. After a failure it does neither.
    pub fn finish(self, updates: &[Update], diagnostics: &mut Sink) {
        if !diagnostics.passes() {
            return;
        } else if self.is_verifying {
            return self.report_differences(updates, diagnostics);
        }
        let sum = |count: fn(&Update) -> usize| updates.iter().map(count).sum::<usize>();
        let written = sum(|update| if update.is_new { update.file_count } else { update.changed.len() });
        let unchanged = sum(|update| update.file_count) - written;
        let removed = sum(|update| update.stale.len());
        let root = self.root.display();
        diagnostics.push(match self.apply(updates) {
            Ok(()) => problem!(Written, "{root}: {written} written, {removed} removed, {unchanged} unchanged"),
            Err(problem) => problem.help("the folder is partly updated; the next run that succeeds mends it"),
        });
    }

    fn apply(&self, updates: &[Update]) -> Result<(), Problem> {
        let write_index = |index: &FolderIndex| {
            let staged = self.root.join(STAGE).join(INDEX);
            fs::write(&staged, index.to_file(INDEX).text).map_err(write_failure(&self.root))?;
            rename(&staged, &self.root.join(INDEX)).map_err(write_failure(&self.root))
        };
        // The old folders and the new are listed first, so that after a kill the next run knows them all as its own.
        if let Some([old, new]) = &self.fleet_index {
            write_index(&new.union(old))?;
        }
        updates.iter().try_for_each(|update| update.apply().map_err(write_failure(&update.folder)))?;
        let Some([old, new]) = &self.fleet_index else { return Ok(()) };
        for name in old.folders.difference(&new.folders) {
            // The app's folder and then the cluster's, each only if it is empty.
            Path::new(name).ancestors().take(2).for_each(|inside| _ = fs::remove_dir(self.root.join(inside)));
        }
        write_index(new)
    }

    /// Warns of manifests that no index lists. They may stay, but whoever applies the folder applies them too.
    fn foreign_manifests(&self) -> Option<Problem> {
        let folders = self.index.folders.iter().map(|name| self.root.join(name)).chain([self.root.clone()]);
        let mut ours = HashSet::new();
        for folder in folders {
            let index = FolderIndex::read(&folder).ok().flatten().unwrap_or_default();
            ours.extend(index.files.iter().map(|name| folder.join(name)));
        }
        let found = if ours.is_empty() { Vec::new() } else { files_at(&self.root, &mut Sink::default()) };
        let foreign = found.iter().filter(|file| !ours.contains(*file)).take(MOST_NAMED_FILES);
        let names = Vec::from_iter(foreign.map(|file| file.display().to_string())).join(", ");
        let problem = problem!(ForeignFiles, "the folder also holds manifests that prerender didn't write: {names}");
        (!names.is_empty()).then_some(problem)
    }

    fn report_differences(&self, updates: &[Update], diagnostics: &mut Sink) {
        diagnostics.extend(self.foreign_manifests());
        let mut differences = Vec::new();
        for update in updates {
            let said = |name: &str, state: &str| format!("{} {state}", update.folder.join(name).display());
            let state =
                |name: &str| if update.folder.join(name).exists() { "differs from the render" } else { "is missing" };
            if update.is_new {
                differences.push(format!("{} is missing", update.folder.display()));
            } else if update.changes_index && update.changed.is_empty() && update.stale.is_empty() {
                differences.push(said(INDEX, state(INDEX)));
            }
            differences.extend(update.changed.iter().map(|name| said(name, state(name))));
            differences.extend(update.stale.iter().map(|name| said(name, "is no longer rendered")));
        }
        if differences.is_empty() && self.fleet_index.is_none() {
            return;
        }
        diagnostics.extend(differences.iter().take(MOST_NAMED_FILES).map(|text| problem!(OutOfDate, "{text}")));
        let more = match differences.len().saturating_sub(MOST_NAMED_FILES) {
            0 => String::new(),
            count => format!(", in {count} more places"),
        };
        let summary = problem!(OutOfDate, "{} is out of date{more}", self.root.display());
        diagnostics.push(summary.help("run again without --verify, and commit the result"));
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if !self.is_verifying {
            _ = fs::remove_dir_all(self.root.join(STAGE));
            self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
        }
    }
}
