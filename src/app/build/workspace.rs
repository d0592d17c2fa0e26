//! A scratch copy of the parts of a repository that one build needs, in which its programs run.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::cache::{key_of, sha256};
use super::encrypted::{Opening, Plaintexts};
use super::sandbox::{Permissions, Sandbox};
use super::values::ValuesFile;
use crate::app::Originals;
use crate::app::repository::{Repository, outside_repository};
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::{Source, files};
use crate::system::paths::{make_link, relative};
use crate::system::process::{DEFAULT_TIMEOUT, RunError};

pub struct Workspace {
    pub permissions: Permissions,
    pub diagnostics: Sink,
    pub opening: Opening,
    pub plaintexts: Plaintexts,
    /// The files of values that have references.
    pub(super) values: Vec<ValuesFile>,
    /// The copies of values files that have other names than their originals, each with the original's.
    pub(super) renamed: Vec<(PathBuf, String)>,
    /// The copy of the folder that is built.
    pub home: PathBuf,
    /// The real paths of the files that the caller has named, and that were copied from anywhere.
    pub callers_files: Vec<PathBuf>,
    /// Set if the repository is itself a copy.
    pub copied_from: Option<Originals>,
    /// As in a `Recipe`.
    pub new_texts: Option<Arc<BTreeMap<PathBuf, String>>>,
    repository: Repository,
    sandbox: Sandbox,
    /// The real path of the temporary folder.
    scratch: PathBuf,
    /// The real paths of what has been copied.
    copied: HashSet<PathBuf>,
    /// What a build has named, and doesn't exist.
    missing: BTreeSet<String>,
    _cleanup: TempDir,
}

pub fn failed_copy(error: io::Error) -> Problem {
    problem!(BuildFailed, "can't prepare the build's folder: {error}")
}

impl Workspace {
    pub fn new(repository: Repository, permissions: &Permissions, opening: &Opening) -> Result<Self, Problem> {
        let mut diagnostics = Sink::default();
        let mut builder = tempfile::Builder::new();
        // It may come to hold decrypted files.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("prerender-").tempdir().map_err(failed_copy)?;
        let scratch = folder.path().canonicalize().map_err(failed_copy)?;
        fs::create_dir(scratch.join("tmp")).map_err(failed_copy)?;
        let sandbox = Sandbox::new(permissions, &scratch)?;
        let guard = if sandbox.has_landlock { "Landlock" } else { "a check of its paths, without Landlock" };
        if permissions.announces_confinement {
            diagnostics.push(problem!(Confinement, "the build is confined by {guard}"));
        }
        Ok(Self {
            permissions: permissions.clone(),
            diagnostics,
            opening: opening.clone(),
            values: Vec::new(),
            renamed: Vec::new(),
            home: scratch.clone(),
            callers_files: Vec::new(),
            copied_from: None,
            new_texts: None,
            missing: BTreeSet::new(),
            plaintexts: Plaintexts::default(),
            repository,
            sandbox,
            scratch,
            copied: HashSet::new(),
            _cleanup: folder,
        })
    }

    pub fn has_landlock(&self) -> bool {
        self.sandbox.has_landlock
    }

    /// The real paths of the files that have been copied.
    pub fn copied_files(&self) -> Vec<PathBuf> {
        self.copied.iter().filter(|path| path.is_file() && !path.is_symlink()).cloned().collect()
    }

    /// The real paths of all the files that it has a copy of.
    pub fn originals(&self) -> Vec<PathBuf> {
        let originals = self.copied_files().into_iter().map(|file| self.original(&file).to_owned());
        originals.chain(self.callers_files.clone()).collect()
    }

    fn original<'p>(&'p self, real: &'p Path) -> &'p Path {
        self.copied_from.as_ref().and_then(|all| all.get(real)).map_or(real, PathBuf::as_path)
    }

    /// None if the build gets the file as it is.
    pub fn new_text(&self, real: &Path) -> Option<&str> {
        self.new_texts.as_ref()?.get(self.original(real)).map(String::as_str)
    }

    /// What messages call the folder that is built. That of a copy starts at the copy's own name.
    pub fn shown(&self, folder: &Path) -> PathBuf {
        let above = self.root().parent().filter(|_| self.copied_from.is_some());
        above.and_then(|above| folder.strip_prefix(above).ok()).unwrap_or(folder).to_owned()
    }

    fn entries(&self) -> impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>> {
        WalkDir::new(&self.scratch)
            .sort_by_file_name()
            .into_iter()
            .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
    }

    /// The files that a program can read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.entries().flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
    }

    /// A name for a path of the workspace that is the same wherever the repository is checked out.
    pub fn portable(&self, path: &Path) -> PathBuf {
        match path.starts_with(self.scratch("repository")) {
            true => relative(&self.home, path),
            false => Path::new("/").join(path.strip_prefix(&self.scratch).unwrap_or(path)),
        }
    }

    /// It changes with any file or link that a program can read.
    pub fn digest(&self) -> Result<String, Problem> {
        let describe = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
            let entry = entry?;
            let target = entry.path_is_symlink().then(|| fs::read_link(entry.path())).transpose()?;
            let content = entry.file_type().is_file().then(|| fs::read(entry.path())).transpose()?;
            Ok((self.portable(entry.path()), target.map(|target| self.portable(&target)), content.map(sha256)))
        };
        let described = self.entries().map(describe).collect::<io::Result<BTreeSet<_>>>().map_err(failed_copy)?;
        Ok(key_of((described, &self.missing)))
    }

    /// A path in the temporary folder, beside the copy of the repository.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    pub fn root(&self) -> &Path {
        self.repository.root()
    }

    /// What messages call a real path.
    pub fn name<'p>(&self, real: &'p Path) -> &'p Path {
        real.strip_prefix(self.root()).unwrap_or(Path::new(""))
    }

    pub fn copy_of(&self, real: &Path) -> PathBuf {
        self.scratch("repository").join(self.name(real))
    }

    /// Copies what `entry` names, from the real folder `base`, and gives its real path. None if it doesn't exist.
    ///
    /// Like kustomize and Helm, this takes `..` out as text before it follows any link.
    pub fn include(&mut self, base: &Path, entry: &str) -> Result<Option<PathBuf>, Problem> {
        let mut parts: Vec<Component> = self.name(base).components().collect();
        for part in Path::new(entry).components() {
            match part {
                Component::CurDir => {}
                Component::Normal(_) => parts.push(part),
                Component::ParentDir if parts.pop().is_some() => {}
                _ => return Err(outside_repository(Path::new(entry))),
            }
        }
        let mut real = self.root().to_owned();
        for part in parts {
            real.push(part);
            if real.is_symlink() {
                let Some(target) = self.copy_link(&real)? else { return Ok(None) };
                real = target;
            }
        }
        if !real.exists() {
            self.missing.insert(entry.to_owned());
            return Ok(None);
        }
        self.copy_all(real.clone())?;
        Ok(Some(real))
    }

    /// Copies a link but not its target, and gives the target's real path. None if the link leads nowhere.
    fn copy_link(&mut self, link: &Path) -> Result<Option<PathBuf>, Problem> {
        let Ok(target) = link.canonicalize() else { return Ok(None) };
        if !target.starts_with(self.root()) {
            return Err(outside_repository(self.name(link)));
        }
        if self.copied.insert(link.to_owned()) {
            let copy = self.copy_of(link);
            make_parent(&copy).and_then(|()| make_link(&target, &self.copy_of(&target), &copy)).map_err(failed_copy)?;
        }
        Ok(Some(target))
    }

    fn copy_all(&mut self, start: PathBuf) -> Result<(), Problem> {
        let mut pending = vec![start];
        while let Some(start) = pending.pop() {
            make_parent(&self.copy_of(&start)).map_err(failed_copy)?;
            let mut entries = WalkDir::new(start).into_iter();
            while let Some(entry) = entries.next() {
                let entry = entry.map_err(|error| failed_copy(error.into()))?;
                let path = entry.path();
                let file_type = entry.file_type();
                if file_type.is_symlink() {
                    let is_new = !self.copied.contains(path);
                    pending.extend(self.copy_link(path)?.filter(|target| is_new || !self.copied.contains(target)));
                } else if entry.file_name() == ".git" || !self.copied.insert(path.to_owned()) {
                    if file_type.is_dir() {
                        entries.skip_current_dir();
                    }
                } else if file_type.is_dir() {
                    fs::create_dir_all(self.copy_of(path)).map_err(failed_copy)?;
                } else if let Some(text) = self.new_text(path) {
                    fs::write(self.copy_of(path), text).map_err(failed_copy)?;
                } else if file_type.is_file() {
                    // `fs::copy` would keep a read-only mode, and programs edit these files.
                    let copy = || io::copy(&mut fs::File::open(path)?, &mut fs::File::create(self.copy_of(path))?);
                    copy().map_err(failed_copy)?;
                }
            }
        }
        Ok(())
    }

    /// A command that runs in `folder`, keeps its files in the workspace, and finds no cluster.
    pub fn command(&self, program: &str, folder: &Path) -> Command {
        let mut command = Command::new(program);
        // These would be inputs that no key of the cache has, or would lead to a real cluster or a store.
        let is_setting = |name: &OsString| {
            ["HELM_", "KUSTOMIZE_", "VAULT_", "BAO_"].iter().any(|start| name.to_string_lossy().starts_with(start))
        };
        std::env::vars_os().map(|(name, _)| name).filter(is_setting).for_each(|name| _ = command.env_remove(name));
        command.current_dir(folder).env("TMPDIR", self.scratch("tmp")).env("KUBECONFIG", self.scratch("KUBECONFIG"));
        for place in ["CACHE_HOME", "CONFIG_HOME", "DATA_HOME", "PLUGINS", "REPOSITORY_CACHE", "REPOSITORY_CONFIG"] {
            let variable = format!("HELM_{place}");
            command.env(&variable, self.scratch(&variable));
        }
        command.env_remove("KUBERNETES_SERVICE_HOST").env_remove("SOPS_AGE_KEY");
        command
    }

    /// Gives what the command prints. Messages call it `name`. Only this command may read `credentials`.
    pub fn run(&self, name: &str, command: &mut Command, credentials: &[PathBuf]) -> Result<Source, Problem> {
        let timeout = self.permissions.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let stdout = self.sandbox.run(command, credentials, timeout);
        let stdout = stdout.map_err(|error| self.describe_failure(name, &error, timeout))?;
        files::read_stream(&format!("<{name}>"), &stdout[..])
    }

    fn describe_failure(&self, name: &str, error: &RunError, timeout: Duration) -> Problem {
        match error {
            RunError::Failed { stderr, .. } => {
                let copy = format!("{}{}", self.scratch("repository").display(), std::path::MAIN_SEPARATOR);
                let help =
                    "Landlock lets it read little but the build's files; see --let-builds-read and --confinement";
                let may_be_confined = self.has_landlock() && stderr.to_lowercase().contains("permission denied");
                let mut stderr = stderr.replace(&copy, "");
                for (copy, original) in &self.renamed {
                    stderr = stderr.replace(&copy.display().to_string(), original);
                }
                problem!(BuildFailed, "`{name}` {error}: {}", stderr.trim())
                    .help_if_any(may_be_confined.then_some(help))
            }
            RunError::TimedOut => {
                problem!(TimedOut, "`{name}` timed out after {}", humantime::format_duration(timeout))
                    .help("run it by hand, or raise --build-timeout")
            }
            _ => problem!(BuildFailed, "`{name}` {error}"),
        }
    }
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
