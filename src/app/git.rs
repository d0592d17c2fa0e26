//! Reads a repository with the user's `git`. The work tree, its index and its refs are untouched.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::diagnostics::{Problem, problem};
use crate::system::process::{self, DEFAULT_TIMEOUT, RunError, Streams};

/// These Git settings would leave files out, or write into the repository.
const SWITCHED_OFF: [&str; 4] = ["core.sparseCheckout", "index.sparse", "core.splitIndex", "core.fsmonitor"];
const DEEPEN: &str = "clone with full history (`fetch-depth: 0` on GitHub)";

#[derive(Clone)]
pub struct Git {
    /// The top of a work tree, or else the folder in which Git keeps a submodule that is no longer checked out.
    folder: PathBuf,
    has_work_tree: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryType {
    File,
    Link,
    Folder,
    Submodule,
}

/// One name in a commit's tree.
#[derive(Clone)]
pub struct Entry {
    /// From the top of the repository.
    pub path: PathBuf,
    pub object: String,
    mode: String,
}

impl Entry {
    /// `line` is `MODE TYPE OBJECT<tab>NAME`. A name that would lead out of its folder gives none.
    fn parse(folder: &Path, line: &[u8]) -> Option<Self> {
        let (details, name) = std::str::from_utf8(line).ok()?.split_once('\t')?;
        let (mode, object) = details.split_once(' ').zip(details.rsplit_once(' ')).map(|(a, b)| (a.0, b.1))?;
        let is_plain = |part: &str| !["", ".", "..", ".git"].contains(&&*part.to_lowercase());
        name.split('/').all(is_plain).then(|| Self {
            path: folder.join(name),
            object: object.into(),
            mode: mode.into(),
        })
    }

    fn listed_by(ls_tree: &mut Command, folder: &Path) -> Result<Vec<Self>, Problem> {
        Ok(output(ls_tree, "")?.split(|byte| *byte == 0).filter_map(|line| Self::parse(folder, line)).collect())
    }

    pub fn entry_type(&self) -> EntryType {
        match &*self.mode {
            "040000" => EntryType::Folder,
            "120000" => EntryType::Link,
            "160000" => EntryType::Submodule,
            _ => EntryType::File,
        }
    }
}

/// A path as Git takes it, with `/` on every system.
fn slashed(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|name| name.to_string_lossy())).join("/")
}

fn output(command: &mut Command, input: &str) -> Result<Vec<u8>, Problem> {
    let as_file = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).map(|()| Stdio::from(file))
    };
    let stdin = if input.is_empty() { Ok(Stdio::null()) } else { as_file() };
    let stdin = stdin.map_err(|error| problem!(InvalidBase, "can't write a temporary file: {error}"))?;
    process::run(command, Streams { stdin, ..Streams::default() }, DEFAULT_TIMEOUT).map_err(|error| match error {
        RunError::Failed { stderr, .. } => problem!(InvalidBase, "`git` failed: {}", stderr.trim()),
        RunError::TimedOut => {
            problem!(TimedOut, "`git` timed out after {}", humantime::format_duration(DEFAULT_TIMEOUT))
        }
        other => problem!(InvalidBase, "`git` {other}"),
    })
}

impl Git {
    pub fn at(top: &Path) -> Self {
        Self { folder: top.to_owned(), has_work_tree: true }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // In a Git hook these name the hook's repository, which would be the wrong one for a submodule.
        command
            .current_dir(&self.folder)
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE");
        if !self.has_work_tree {
            // Its config may name a work tree that is gone.
            command.args(["--git-dir=.", "--work-tree=."]);
        }
        command.args(SWITCHED_OFF.iter().flat_map(|setting| ["-c".to_owned(), format!("{setting}=false")]));
        command.args(arguments);
        command
    }

    fn text_of(&self, arguments: &[&str]) -> Result<String, Problem> {
        Ok(String::from_utf8_lossy(&output(&mut self.command(arguments), "")?).trim().to_owned())
    }

    pub fn commit(&self, revision: &str) -> Option<String> {
        self.text_of(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
    }

    /// The addresses of the checkout's remotes and submodules. Empty if it has none, or `git` can't tell.
    pub fn known_urls(&self) -> Vec<String> {
        self.urls(&["config", "--file", ".git/config", "--get-regexp", r"\.url$"])
    }

    /// Those of its remotes alone.
    pub fn remote_urls(&self) -> Vec<String> {
        self.urls(&["config", "--get-regexp", r"^remote\..*\.url$"])
    }

    fn urls(&self, arguments: &[&str]) -> Vec<String> {
        let printed = self.text_of(arguments).unwrap_or_default();
        printed.lines().filter_map(|line| Some(line.split_once(".url ")?.1.to_owned())).collect()
    }

    /// The commit that `revision` names, and the last one that it shares with the work tree's history.
    pub fn merge_base(&self, revision: &str) -> Result<(String, String), Problem> {
        let is_shallow = || Ok::<_, Problem>(self.text_of(&["rev-parse", "--is-shallow-repository"])? == "true");
        let Some(tip) = self.commit(revision) else {
            let help = if self.commit(&format!("origin/{revision}")).is_some() {
                format!("did you mean origin/{revision}?")
            } else if is_shallow()? {
                format!("this clone is shallow: fetch the revision, or {DEEPEN}")
            } else {
                "check its spelling, or run `git fetch`".to_owned()
            };
            let top = self.folder.display();
            return Err(
                problem!(InvalidBase, "`{revision}` is neither a folder nor a revision that {top} has").help(help)
            );
        };
        // During a merge, the work tree already holds the other branch's changes.
        let merged = self.commit("MERGE_HEAD");
        let arguments = Vec::from_iter(["merge-base", &tip, "HEAD"].into_iter().chain(merged.as_deref()));
        let cut_off = problem!(InvalidBase, "this clone is too shallow to show where HEAD left {revision}")
            .help(format!("run `git fetch --unshallow`, or {DEEPEN}"));
        let Ok(shared) = self.text_of(&arguments) else {
            let help =
                format!("to compare with it as it is, run `git worktree add --detach DIR {revision}`, and pass DIR");
            let unrelated = problem!(InvalidBase, "{revision} and HEAD have no commit in common").help(help);
            return Err(if is_shallow()? { cut_off } else { unrelated });
        };
        // If a line of history ends before it reaches that commit, a later shared one may lie behind the cut.
        let loose_ends = || self.text_of(&["rev-list", "--max-parents=0", &tip, "HEAD", "--not", &shared, "--"]);
        if shared != tip && is_shallow()? && !loose_ends()?.is_empty() {
            return Err(cut_off);
        }
        Ok((tip, shared))
    }

    /// What `tree` holds, which is at `folder`.
    pub fn entries(&self, tree: &str, folder: &Path) -> Result<Vec<Entry>, Problem> {
        Entry::listed_by(&mut self.command(&["ls-tree", "-z", "--full-tree", tree]), folder)
    }

    /// All that lies at any depth below some folders of `commit`, and the folders that lead there.
    pub fn entries_below(&self, commit: &str, folders: &[&Path]) -> Result<Vec<Entry>, Problem> {
        let mut command = self.command(&["--literal-pathspecs", "ls-tree", "-rtz", "--full-tree", commit, "--"]);
        Entry::listed_by(command.args(folders.iter().map(|folder| format!("./{}", slashed(folder)))), Path::new(""))
    }

    /// `file` is a real path. False too if there is no `git` to ask.
    pub fn ignores(&self, file: &Path) -> bool {
        output(self.command(&["check-ignore", "--quiet", "--"]).arg(file), "").is_ok()
    }

    pub fn is_partial_clone(&self) -> bool {
        self.text_of(&["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"]).is_ok()
    }

    /// Has a partial clone fetch those of the files that it lacks. `copy` would make one request for each.
    pub fn fetch(&self, files: &[Entry]) -> Result<(), Problem> {
        let objects: String = files.iter().map(|file| format!("{}\n", file.object)).collect();
        // Of the commands that fetch all that they need at once, this one writes nothing else.
        output(&mut self.command(&["pack-objects", "--stdout", "--window=0", "--compression=0"]), &objects).map(drop)
    }

    /// Writes files and links of `commit` below `target`, as a checkout would. `index` is a path that is free for Git.
    pub fn copy(&self, commit: &str, files: &[Entry], index: &Path, target: &Path) -> Result<(), Problem> {
        let run = |arguments: &[&str], last: &OsString, input: &str| {
            let mut command = self.command(arguments);
            // Which files are in LFS, say, may have changed since.
            output(command.arg(last).env("GIT_INDEX_FILE", index).env("GIT_ATTR_SOURCE", commit), input)
        };
        let line = |file: &Entry| format!("{} {}\t{}\0", file.mode, file.object, slashed(&file.path));
        let prefix = OsString::from_iter(["--prefix=".as_ref(), target.as_os_str(), "/".as_ref()]);
        let copied = run(&["update-index", "-z"], &"--index-info".into(), &String::from_iter(files.iter().map(line)))
            .and_then(|_| run(&["checkout-index", "--all", "--force"], &prefix, ""));
        _ = std::fs::remove_file(index);
        copied.map(drop)
    }

    /// The work tree's file, if committing it would give `file` again.
    pub fn unchanged_file(&self, file: &Entry) -> Option<PathBuf> {
        let object = self.text_of(&["hash-object", "--", &slashed(&file.path)]).ok()?;
        (self.has_work_tree && object == file.object).then(|| self.folder.join(&file.path))
    }

    /// The commit that the index has for a submodule which isn't checked out.
    pub fn unopened_submodule(&self, path: &Path) -> Option<String> {
        if !self.has_work_tree || self.folder.join(path).join(".git").exists() {
            return None;
        }
        let listed = self.text_of(&["ls-files", "--stage", "--", &format!(":(literal){}", slashed(path))]).ok()?;
        Some(listed.strip_prefix("160000 ")?.split(' ').next()?.to_owned())
    }

    /// The repository that has the commit which `submodule`, an entry of `commit`, points at.
    pub fn submodule(&self, commit: &str, submodule: &Entry) -> Option<Self> {
        let has_commit = |git: &Self| git.commit(&submodule.object).is_some();
        let checked_out = Some(self.folder.join(&submodule.path)).filter(|top| top.join(".git").exists());
        checked_out.map(|top| Self::at(&top)).filter(has_commit).or_else(|| {
            // Git keeps a submodule under its name, even once it has been moved or removed.
            let blob = format!("{commit}:.gitmodules");
            let paths = self.text_of(&["config", "-z", "--blob", &blob, "--get-regexp", r"\.path$"]).ok()?;
            let end = format!(".path\n{}", slashed(&submodule.path));
            let name = paths.split('\0').find_map(|setting| setting.strip_prefix("submodule.")?.strip_suffix(&end))?;
            let name = Some(name).filter(|name| !name.split(['/', '\\']).any(|part| part == ".."))?;
            let kept = self.text_of(&["rev-parse", "--git-path", &format!("modules/{name}")]).ok()?;
            Some(Self { folder: self.folder.join(kept), has_work_tree: false }).filter(has_commit)
        })
    }
}
