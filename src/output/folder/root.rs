//! The folder that a run writes to, or verifies.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::contents::OutputFile;
use super::index::{FolderIndex, INDEX};
use super::origin::{Origin, refuse_folder_of_fleet, refuse_other_source};
use super::update::{Request, Update, refuse_links};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::Item;
use crate::object::files::{files_at, is_hidden_name};
use crate::output::transaction::{Stage, Transaction, Turn};
use crate::output::write_failure;
use crate::system::paths::resolved;

const MOST_NAMED_FILES: usize = 20;

pub struct Folder {
    root: PathBuf,
    /// The folder's index before this run.
    pub index: FolderIndex,
    origin: Origin,
    /// None when verifying.
    stage: Option<Stage>,
    /// A fleet's index as it is to be, if it changes.
    fleet_index: Option<FolderIndex>,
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
    /// Waits for any other run that writes there.
    pub fn open(root: &Path, origin: Origin, is_verifying: bool) -> Result<Self, Problem> {
        if root.exists() && !root.is_dir() {
            return Err(problem!(WriteFailed, "{} is not a folder", root.display()));
        }
        let stage = (!is_verifying).then(|| Stage::new(root)).transpose().map_err(write_failure(root))?;
        // Not every system can lock a folder.
        let lock = fs::File::open(root).ok().filter(|handle| !is_verifying && handle.lock().is_ok());
        let index = FolderIndex::read(root)?.unwrap_or_default();
        if matches!(origin, Origin::Fleet(_)) {
            refuse_other_source(root, &index, &origin.empty_index(root))?;
        } else if !is_verifying && index.inputs.is_empty() {
            refuse_folder_of_fleet(root)?;
        }
        Ok(Self { root: root.to_owned(), index, origin, stage, fleet_index: None, _lock: lock })
    }

    /// Finds what must change for the folder to hold `files`.
    pub fn prepare(&self, files: &[OutputFile]) -> Result<Update, Problem> {
        let covers: Option<&dyn Fn(&Item) -> bool> = match &self.origin {
            Origin::Export { covers, .. } => Some(covers),
            _ => None,
        };
        let index = Some(self.origin.empty_index(&self.root));
        Request { folder: self.root.clone(), index, files, covers, is_listed: false }.prepare(self.stage.as_ref())
    }

    /// The same for a fleet's `CLUSTER/APP`. With no `files`, that folder is to go.
    pub fn prepare_app(&self, name: &str, files: Option<&[OutputFile]>) -> Result<Update, Problem> {
        refuse_links(&self.root, name)?;
        let request = Request {
            folder: self.root.join(name),
            index: files.map(|_| FolderIndex::default()),
            files: files.unwrap_or_default(),
            covers: None,
            is_listed: self.index.folders.contains(name),
        };
        request.prepare(self.stage.as_ref())
    }

    /// Lists the `wanted` folders in a fleet's index. Gives the removal of each other listed folder that is in scope.
    pub fn list_folders(
        &mut self,
        wanted: &BTreeSet<String>,
        is_in_scope: impl Fn(&str) -> bool,
    ) -> Result<Vec<Update>, Problem> {
        let old = &self.index;
        let mut new = old.clone();
        new.source = self.origin.empty_index(&self.root).source;
        new.folders.retain(|name| !is_in_scope(name));
        new.folders.extend(wanted.iter().cloned());
        // Where the file system ignores case, an app whose name changed only in that still has the same folder.
        let is_renamed = |name: &&String| {
            let mut namesakes = wanted.iter().filter(|other| other.to_lowercase() == name.to_lowercase());
            namesakes.any(|other| same_file::is_same_file(self.root.join(other), self.root.join(name)).unwrap_or(false))
        };
        let is_gone = |name: &&String| self.root.join(name).exists() && !is_renamed(name);
        let is_unlisted = |name: &&String| !old.folders.contains(*name) && !new.folders.contains(*name);
        let rendered = self.folders_of_some_fleet();
        if let Some(name) = rendered.iter().filter(is_unlisted).filter(is_gone).find(|name| is_in_scope(name)) {
            let [orphan, index] = [&**name, INDEX].map(|inside| self.root.join(inside));
            let cause = format!("{} was rendered, but is no app's", orphan.display());
            return Err(problem!(InvalidIndex, "{cause}, and {} doesn't list it", index.display())
                .help("restore that index, or delete the folder; if --out-dir writes it, run that again first"));
        }
        let gone = old.folders.difference(&new.folders).filter(is_gone);
        let removals = gone.map(|name| self.prepare_app(name, None)).collect();
        self.fleet_index = (*old != new).then_some(new);
        removals
    }

    /// Each `CLUSTER/APP` whose own index names no other origin.
    fn folders_of_some_fleet(&self) -> Vec<String> {
        let entries = walkdir::WalkDir::new(&self.root).min_depth(2).max_depth(2).sort_by_file_name();
        let name = |entry: walkdir::DirEntry| {
            let parts =
                Vec::from_iter(entry.path().strip_prefix(&self.root).ok()?.iter().map(|part| part.to_string_lossy()));
            let name = parts.join("/");
            let is_unknown = entry.file_type().is_dir() && !self.index.folders.contains(&name);
            let index = is_unknown.then(|| FolderIndex::read(entry.path()))?.ok()??;
            (index.source.is_none() && index.inputs.is_empty()).then_some(name)
        };
        entries.into_iter().flatten().filter_map(name).collect()
    }

    /// Commits the updates with the rest of `transaction`, or when verifying says what they would change.
    /// After a failure it does neither.
    pub fn finish(mut self, updates: Vec<Update>, mut transaction: Transaction, diagnostics: &mut Sink) {
        if !diagnostics.passes() {
            // The transaction may hold a signal back, which must not come before the stage is gone.
            return drop(self);
        }
        let Some(stage) = self.stage.take() else { return self.report_differences(&updates, diagnostics) };
        let sum = |count: fn(&Update) -> usize| updates.iter().map(count).sum::<usize>();
        let written = sum(|update| update.changed.len());
        let unchanged = sum(|update| update.file_count) - written;
        let removed = sum(|update| update.stale.len());
        let mut changes = Vec::new();
        for update in updates {
            let namespaces = update.stale.iter().filter_map(|name| Some(update.folder.join(name.split_once('/')?.0)));
            transaction.remove_if_empty(BTreeSet::from_iter(namespaces));
            diagnostics.extend(update.edits);
            changes.extend(update.changes);
        }
        if let Some(new) = &self.fleet_index {
            transaction.hold_signals();
            let of_index = diagnostics.ok(new.stage(Some(&self.index), &self.root, &stage));
            // The fleet's index must list a folder for as long as that has an index of its own.
            let (first, last): (Vec<_>, Vec<_>) =
                of_index.into_iter().flatten().partition(|change| change.turn == Turn::First);
            changes = first.into_iter().chain(changes).chain(last).collect();
            for name in self.index.folders.difference(&new.folders) {
                transaction.remove_if_empty(Path::new(name).ancestors().take(2).map(|inside| self.root.join(inside)));
            }
        }
        transaction.add(stage, changes);
        if transaction.commit(diagnostics) {
            let root = self.root.display();
            diagnostics.push(problem!(Written, "{root}: {written} written, {removed} removed, {unchanged} unchanged"));
        }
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
                continue;
            } else if update.is_index_wrong && update.changed.is_empty() && update.stale.is_empty() {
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
