//! A temporary copy of a Git commit, which gets its files only as they are asked for.
//!
//! The copy lies at the checkout's own path below a temporary folder. So a path that leaves it by `..` can be led to
//! the same file as it is from the checkout, and one that comes back in stays in the copy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::{fs, mem};

use tempfile::TempDir;

use super::build::{KUSTOMIZATIONS, helm};
use super::git::{Entry, EntryType, Git};
use super::unbuilt::is_recipe;
use crate::diagnostics::{Problem, problem};
use crate::object::files::{has_manifest_extension, is_hidden_name};
use crate::system::paths::{make_link, real_path, resolved, tidy};
use crate::yaml::glob_matches;

/// As many links as Linux follows in one path. A loop ends there, and is for the reader to report.
const MOST_LINKS: usize = 40;
/// A command line is short on some systems.
const MOST_ARGUMENTS: usize = 100;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub struct Revision {
    /// The tops of our checkout and of the copy. Like all paths here, they are real.
    ours: PathBuf,
    pub top: PathBuf,
    /// The folder that stands for the root of the file system.
    root: PathBuf,
    /// A folder of the copy that is filled only if a path names it, as it may be large.
    skipped: Option<PathBuf>,
    /// The repository, and then the submodules that have been entered.
    modules: Vec<Module>,
    /// The entries of each folder that a path has led through, or that lies in a filled one.
    listings: HashMap<PathBuf, BTreeMap<OsString, Entry>>,
    /// The folders whose listings are known to any depth.
    listed_whole: HashSet<PathBuf>,
    filled: HashSet<PathBuf>,
    /// The files and links that have been copied, or are in `pending`.
    taken: HashSet<PathBuf>,
    /// What is still to be copied, by the number of its module.
    pending: BTreeMap<usize, Vec<Wanted>>,
    /// The links that paths have led to, each with the rest of its path.
    links: Vec<(PathBuf, PathBuf)>,
    pub gaps: Vec<Gap>,
    _cleanup: TempDir,
}

struct Module {
    git: Git,
    commit: String,
    top: PathBuf,
    is_partial: bool,
}

impl Module {
    fn name_of<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.top).unwrap_or(path)
    }
}

/// A folder of the copy, and the tree that it stands for.
#[derive(Clone)]
struct Folder {
    path: PathBuf,
    module: usize,
    tree: String,
}

struct Wanted {
    entry: Entry,
    is_needed: bool,
}

/// Something that could not be copied.
pub struct Gap {
    pub path: PathBuf,
    pub problem: Problem,
    /// False if only kustomize could read it, which fails when a file is missing.
    pub is_needed: bool,
}

fn failed_copy(error: io::Error) -> Problem {
    problem!(InvalidBase, "can't write to a temporary folder: {error}")
}

/// Where `path` is when `root` stands for the root of the file system.
fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(PathBuf::from_iter(path.components().filter(|part| matches!(part, Component::Normal(_)))))
}

fn is_lfs_pointer(file: &Path) -> bool {
    let mut start = [0; LFS_POINTER.len()];
    !file.is_symlink()
        && fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok_and(|()| start == LFS_POINTER)
}

impl Revision {
    /// `skipped` is a real path in our checkout.
    pub fn new(ours: &Path, commit: String, skipped: Option<&Path>) -> Result<Self, Problem> {
        let scratch = TempDir::with_prefix("prerender-").map_err(failed_copy)?;
        let root = resolved(scratch.path()).join("root");
        let top = below(&root, ours);
        let mut revision = Self {
            ours: ours.to_owned(),
            skipped: skipped.map(|folder| below(&root, folder)).filter(|folder| *folder != top),
            top: top.clone(),
            root,
            modules: Vec::new(),
            listings: HashMap::new(),
            filled: HashSet::new(),
            listed_whole: HashSet::new(),
            taken: HashSet::new(),
            pending: BTreeMap::new(),
            links: Vec::new(),
            gaps: Vec::new(),
            _cleanup: scratch,
        };
        revision.add_module(Git::at(ours), commit, top)?;
        Ok(revision)
    }

    fn add_module(&mut self, git: Git, commit: String, top: PathBuf) -> Result<(), Problem> {
        // This marks the top of the repository for builds.
        fs::create_dir_all(top.join(".git")).map_err(failed_copy)?;
        self.modules.push(Module { is_partial: git.is_partial_clone(), git, commit, top });
        Ok(())
    }

    fn top_of(&self, module: usize) -> Folder {
        Folder { path: self.modules[module].top.clone(), module, tree: self.modules[module].commit.clone() }
    }

    /// Copies these paths of the copy, which may hold `*`, with all that a render may read below them.
    ///
    /// Gives the folders that they lead to.
    pub fn bring(&mut self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>, Problem> {
        let mut folders = Vec::new();
        let mut followed = HashSet::new();
        for _ in 0..=MOST_LINKS {
            let mut reached = Vec::new();
            for path in paths.drain(..) {
                if let Ok(inside) = path.strip_prefix(&self.root) {
                    self.enter(inside, &mut reached)?;
                }
            }
            folders.extend(reached.iter().map(|folder| folder.path.clone()));
            self.fill(reached, false)?;
            for (module, files) in mem::take(&mut self.pending) {
                self.copy(module, files)?;
            }
            // A link's target is known only once the link has been copied.
            for (link, rest) in mem::take(&mut self.links) {
                let path = fs::read_link(&link).map(|target| link.with_file_name("").join(target).join(rest));
                paths.extend(path.into_iter().filter(|path| followed.insert(path.clone())));
            }
        }
        Ok(folders)
    }

    /// Follows a path from `root` until it reaches the copy's top. A folder in which it ends joins `folders`.
    fn enter(&mut self, path: &Path, folders: &mut Vec<Folder>) -> Result<(), Problem> {
        let mut at = self.root.clone();
        let mut parts = path.components();
        while at != self.top {
            match parts.next() {
                None => return Ok(()),
                Some(Component::ParentDir) if at != self.root => _ = at.pop(),
                Some(Component::Normal(name)) => at.push(name),
                Some(_) => {}
            }
            if !self.top.starts_with(&at) {
                return self.share_neighbours(&at.with_file_name(""));
            }
        }
        self.descend(vec![self.top_of(0)], parts.as_path(), folders)
    }

    /// What lies outside the checkout has no revisions, so both sides read the same files.
    fn share_neighbours(&mut self, folder: &Path) -> Result<(), Problem> {
        let height = self.top.components().count() - folder.components().count();
        let real = self.ours.ancestors().nth(height).filter(|_| self.filled.insert(folder.to_owned()));
        for neighbour in real.and_then(|real| fs::read_dir(real).ok()).into_iter().flatten().flatten() {
            let link = folder.join(neighbour.file_name());
            if !self.top.starts_with(&link) {
                make_link(&neighbour.path(), &neighbour.path(), &link).map_err(failed_copy)?;
            }
        }
        Ok(())
    }

    /// Follows `path` from the last folder of `trail`. The others lead there from the copy's top.
    fn descend(&mut self, mut trail: Vec<Folder>, path: &Path, folders: &mut Vec<Folder>) -> Result<(), Problem> {
        let mut parts = path.components();
        let (first, rest) = (parts.next(), parts.as_path());
        let Some(folder) = trail.last().cloned() else {
            let above = self.top.parent().and_then(|above| above.strip_prefix(&self.root).ok());
            return above.map(|above| above.join(path)).map_or(Ok(()), |path| self.enter(&path, folders));
        };
        fs::create_dir_all(&folder.path).map_err(failed_copy)?;
        let name = match first {
            None => {
                folders.push(folder);
                return Ok(());
            }
            Some(Component::Normal(name)) => name,
            Some(other) => {
                trail.pop_if(|_| other == Component::ParentDir);
                return self.descend(trail, rest, folders);
            }
        };
        for entry in self.entries_named(&folder, name)? {
            let path = self.modules[folder.module].top.join(&entry.path);
            let is_exact = path.file_name() == Some(name);
            let inner = match entry.entry_type() {
                _ if !is_exact && self.skipped.as_ref() == Some(&path) => None,
                EntryType::Folder => Some(Folder { path, module: folder.module, tree: entry.object }),
                EntryType::Submodule => self.open_submodule(folder.module, &entry, true)?,
                EntryType::Link => {
                    self.links.push((path, rest.to_owned()));
                    self.want(folder.module, entry, true);
                    None
                }
                EntryType::File => {
                    if rest.as_os_str().is_empty() && (is_exact || has_manifest_extension(&path)) {
                        self.want(folder.module, entry, true);
                    }
                    None
                }
            };
            if let Some(inner) = inner {
                self.descend([&trail[..], &[inner]].concat(), rest, folders)?;
            }
        }
        Ok(())
    }

    fn entries_named(&mut self, folder: &Folder, pattern: &OsStr) -> Result<Vec<Entry>, Problem> {
        if !self.listings.contains_key(&folder.path) {
            let module = &self.modules[folder.module];
            let entries = module.git.entries(&folder.tree, module.name_of(&folder.path))?.into_iter();
            let by_name = entries.filter_map(|entry| Some((entry.path.file_name()?.to_owned(), entry)));
            self.listings.insert(folder.path.clone(), by_name.collect());
        }
        let listing = &self.listings[&folder.path];
        let Some(glob) = pattern.to_str().filter(|text| text.contains('*')) else {
            return Ok(Vec::from_iter(listing.get(pattern).cloned()));
        };
        let fits = |name: &OsStr| !is_hidden_name(name) && glob_matches(glob, &name.to_string_lossy());
        Ok(listing.iter().filter(|(name, _)| fits(name)).map(|(_, entry)| entry.clone()).collect())
    }

    /// `is_built` says that they lie in a chart or a kustomization.
    fn fill(&mut self, mut folders: Vec<Folder>, is_built: bool) -> Result<(), Problem> {
        folders.retain(|folder| self.filled.insert(folder.path.clone()));
        self.list_whole(folders.iter().filter(|folder| !self.listed_whole.contains(&folder.path)).collect())?;
        folders.iter().try_for_each(|folder| self.choose_files(folder, self.files_below(&folder.path), is_built))
    }

    /// Lists many folders with one process, and keeps the result for the paths that lead into them later.
    fn list_whole(&mut self, mut folders: Vec<&Folder>) -> Result<(), Problem> {
        folders.sort_by_key(|folder| folder.module);
        let by_module = folders.chunk_by(|left, right| left.module == right.module);
        for batch in by_module.flat_map(|folders| folders.chunks(MOST_ARGUMENTS)) {
            let module = &self.modules[batch[0].module];
            let names = Vec::from_iter(batch.iter().map(|folder| module.name_of(&folder.path)));
            self.listed_whole.extend(batch.iter().map(|folder| folder.path.clone()));
            // Git names a folder before what it holds.
            for entry in module.git.entries_below(&module.commit, &names)? {
                let path = module.top.join(&entry.path);
                let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { continue };
                if self.listed_whole.contains(parent) {
                    self.listed_whole.extend((entry.entry_type() == EntryType::Folder).then(|| path.clone()));
                    self.listings.entry(parent.to_owned()).or_default().insert(name.to_owned(), entry);
                }
            }
        }
        Ok(())
    }

    /// The files, links and submodules at any depth below a folder that is listed whole.
    fn files_below(&self, folder: &Path) -> Vec<Entry> {
        let (mut pending, mut files) = (vec![folder.to_owned()], Vec::new());
        while let Some(folder) = pending.pop() {
            for (name, entry) in self.listings.get(&folder).into_iter().flatten() {
                match entry.entry_type() {
                    EntryType::Folder => pending.push(folder.join(name)),
                    _ => files.push(entry.clone()),
                }
            }
        }
        files
    }

    /// Of the `entries` below a folder, takes the manifests, and the whole of each chart and kustomization.
    fn choose_files(&mut self, folder: &Folder, entries: Vec<Entry>, is_built: bool) -> Result<(), Problem> {
        let top = self.modules[folder.module].top.clone();
        let folders_with = |names: &[&str]| -> HashSet<PathBuf> {
            let files = entries.iter().filter(|entry| names.iter().any(|name| entry.path.ends_with(name)));
            files.map(|file| top.join(&file.path).with_file_name("")).collect()
        };
        let (charts, kustomizations) = (folders_with(&[helm::CHART]), folders_with(&KUSTOMIZATIONS));
        let skipped = self.skipped.clone().filter(|skipped| !folder.path.starts_with(skipped));
        for entry in entries {
            let path = top.join(&entry.path);
            let lies_in = |folders: &HashSet<PathBuf>| path.ancestors().any(|above| folders.contains(above));
            let (is_in_chart, is_in_kustomization) = (is_built || lies_in(&charts), lies_in(&kustomizations));
            let is_submodule = entry.entry_type() == EntryType::Submodule;
            let mut between =
                path.ancestors().skip(usize::from(!is_submodule)).take_while(|above| *above != folder.path);
            let is_hidden = between.any(|above| above.file_name().is_some_and(is_hidden_name));
            let is_manifest = has_manifest_extension(&path) || is_recipe(&path);
            // Any of these may lead to a manifest.
            let is_searched = !is_hidden && (is_manifest || entry.entry_type() != EntryType::File);
            if !(is_searched || is_in_chart || is_in_kustomization)
                || skipped.as_ref().is_some_and(|skipped| path.starts_with(skipped))
            {
                continue;
            }
            let is_needed = is_in_chart || (is_searched && (is_manifest || !is_in_kustomization));
            if !is_submodule {
                self.links.extend((entry.entry_type() == EntryType::Link).then(|| (path, PathBuf::new())));
                self.want(folder.module, entry, is_needed);
            } else if let Some(inner) = self.open_submodule(folder.module, &entry, is_needed)? {
                self.fill(vec![inner], is_in_chart || is_in_kustomization)?;
            }
        }
        Ok(())
    }

    fn want(&mut self, module: usize, entry: Entry, is_needed: bool) {
        let path = self.modules[module].top.join(&entry.path);
        self.gaps.iter_mut().filter(|gap| gap.path == path).for_each(|gap| gap.is_needed |= is_needed);
        if self.taken.insert(path) {
            self.pending.entry(module).or_default().push(Wanted { entry, is_needed });
        }
    }

    fn open_submodule(&mut self, parent: usize, entry: &Entry, is_needed: bool) -> Result<Option<Folder>, Problem> {
        let Module { git, commit, top, .. } = &self.modules[parent];
        let path = top.join(&entry.path);
        if let Some(known) = self.modules.iter().position(|module| module.top == path) {
            return Ok(Some(self.top_of(known)));
        }
        let name = path.strip_prefix(&self.top).unwrap_or(&path).display();
        let problem = match git.unopened_submodule(&entry.path) {
            // Our side reads an empty folder too, and nothing in it has changed.
            Some(ours) if ours == entry.object => return fs::create_dir_all(path).map(|()| None).map_err(failed_copy),
            Some(_) => problem!(InvalidBase, "this submodule has changed since, and is not checked out")
                .help(format!("run `git submodule update --init {name}`")),
            None => {
                if let Some(inner) = git.submodule(commit, entry) {
                    self.add_module(inner, entry.object.clone(), path)?;
                    return Ok(Some(self.top_of(self.modules.len() - 1)));
                }
                let commit = &entry.object;
                problem!(InvalidBase, "this clone lacks the submodule's commit {commit}").help(format!(
                    "run `git -C {name} fetch origin {commit}`; if the submodule is gone, check the base out with its \
                     submodules, and pass that folder"
                ))
            }
        };
        self.gaps.push(Gap { path, problem, is_needed });
        Ok(None)
    }

    fn copy(&mut self, module: usize, files: Vec<Wanted>) -> Result<(), Problem> {
        let Module { git, commit, top, is_partial } = &self.modules[module];
        let entries = Vec::from_iter(files.iter().map(|file| file.entry.clone()));
        if *is_partial {
            let help = "this is a partial clone: let `git` reach its remote, or clone without a filter";
            git.fetch(&entries).map_err(|problem| problem.help(help))?;
        }
        let index = self.root.with_file_name("index");
        let are_all_copied = git.copy(commit, &entries, &index, top).is_ok();
        for Wanted { entry, is_needed } in files {
            let path = top.join(&entry.path);
            // Git stops at the first file whose filter fails.
            let copied =
                if are_all_copied { Ok(()) } else { git.copy(commit, std::slice::from_ref(&entry), &index, top) };
            let pointer = || is_lfs_pointer(&path).then(|| problem!(InvalidBase, "Git LFS has not downloaded it"));
            let Some(problem) = copied.err().or_else(pointer) else {
                self.redirect(&path).map_err(failed_copy)?;
                continue;
            };
            _ = fs::remove_file(&path);
            if let Some(ours) = git.unchanged_file(&entry) {
                let folder = fs::create_dir_all(path.with_file_name(""));
                folder.and_then(|()| fs::copy(ours, &path)).map_err(failed_copy)?;
            } else {
                let help = format!("if it is in Git LFS, run `git lfs install` and `git lfs fetch origin {commit}`");
                self.gaps.push(Gap { path, problem: problem.help(help), is_needed });
            }
        }
        Ok(())
    }

    /// Points a link at the copy if its target is an absolute path into our checkout, which has today's files.
    fn redirect(&self, link: &Path) -> io::Result<()> {
        let Some(target) = fs::read_link(link).ok().filter(|target| target.is_absolute()) else { return Ok(()) };
        let target = tidy(&target);
        let in_copy = |start: &Path| {
            let inside = real_path(start).strip_prefix(&self.ours).ok()?.join(target.strip_prefix(start).ok()?);
            Some(tidy(&self.top.join(inside)))
        };
        // The shortest start counts, since the links below it may have changed.
        let Some(in_copy) = target.ancestors().filter_map(in_copy).last() else { return Ok(()) };
        fs::remove_file(link).and_then(|()| make_link(&target, &in_copy, link))
    }
}
