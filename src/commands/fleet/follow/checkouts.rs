//! Finds the folder that stands for a Git repository or an OCI artifact: this checkout, or a mirror's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tempfile::TempDir;

use crate::app::build::SOURCE_IGNORE;
use crate::app::build::remote::{plain_address, without_login};
use crate::app::git::Git;
use crate::app::{Loader, Originals, Recipe, Repository, outside_repository};
use crate::diagnostics::{Problem, problem};
use crate::secrets::withheld::holds_fake;
use crate::system::paths::{real_path, relative, tidy, work_tree};

/// How the label of the source that a bootstrap makes ends.
pub const BOOTSTRAPPED: &str = " flux-system/flux-system";

/// Where a Kustomization, a HelmRelease or an Application says that its files are.
#[derive(Clone, Default)]
pub struct Origin {
    /// Flux's source, as `KIND NAMESPACE/NAME`. Argo CD has only the URL.
    pub label: Option<String>,
    /// None if no object that has been found defines the source.
    pub url: Option<String>,
    pub revision: String,
    /// The revision is a tag or a commit, so the work tree can't be taken for it.
    pub is_pinned: bool,
    /// Patterns for the files that are no part of it.
    pub ignored: String,
}

#[derive(Default)]
pub struct Checkout {
    pub top: PathBuf,
    pub ignored: String,
    /// The repositories and revisions that it stands for.
    pub origin: String,
    /// Says that the folder may not be at the revision that is asked for.
    pub remark: Option<Problem>,
    /// Set if the folder is a copy: its files' originals, and what removes it.
    pub copy: Option<(Originals, TempDir)>,
}

pub struct Checkouts {
    loader: Loader,
    root: PathBuf,
    /// Where the paths of this repository's source start.
    top: PathBuf,
    /// The labels and the addresses of the sources that are this repository.
    own: BTreeSet<String>,
    remotes: OnceLock<Vec<String>>,
}

/// One repository has many addresses, which end alike.
fn name_and_owner(url: &str) -> String {
    Vec::from_iter(plain_address(url).rsplit('/').take(2)).join("/")
}

/// A path of a source starts at its top, with or without a slash.
pub fn inside(path: &str) -> PathBuf {
    tidy(Path::new(path.trim_start_matches('/')))
}

impl Origin {
    fn names(&self) -> impl Iterator<Item = String> {
        self.label.clone().into_iter().chain(self.url.as_deref().map(name_and_owner))
    }
}

impl Checkout {
    /// The recipe of files that may reach nothing outside it.
    pub fn confining(&self, recipe: Recipe) -> Recipe {
        let copied_from = self.copy.as_ref().map(|(originals, _)| originals.clone());
        Recipe { tenant: Some(Repository::at(&self.top)), copied_from, ..recipe }
    }
}

impl Checkouts {
    pub fn new(root: &Path, loader: &Loader) -> Self {
        let (own, remotes) = Default::default();
        let mut checkouts = Self { loader: loader.clone(), root: root.to_owned(), top: PathBuf::new(), own, remotes };
        checkouts.top = checkouts.possible_tops().into_iter().next().unwrap_or_else(|| root.to_owned());
        loader.bring_all(checkouts.possible_tops().into_iter().map(|top| top.join(SOURCE_IGNORE)));
        checkouts
    }

    /// The likeliest comes first. An OCI artifact may be made of any folder of a repository.
    fn possible_tops(&self) -> Vec<PathBuf> {
        let (root, here) = (real_path(&self.root), real_path(Path::new(".")));
        let limit = self.loader.base.as_ref().map(|base| base.top().to_owned()).or_else(|| work_tree(&root));
        let likeliest = limit.clone().or(Some(here.clone())).filter(|top| root.starts_with(top));
        let others = root.ancestors().filter(|top| limit.as_ref().is_none_or(|limit| top.starts_with(limit)));
        let shown = |top: PathBuf| if self.root.is_absolute() { top } else { tidy(&relative(&here, &top)) };
        likeliest.into_iter().chain(others.filter(|top| top.is_dir()).map(Path::to_owned)).map(shown).collect()
    }

    /// `uses` are the paths that the root's own objects name, each with its source.
    pub fn learn(&mut self, uses: &[(Origin, String)]) {
        // Every folder has a `.`, so that path shows nothing.
        let has = |top: &Path, path: &str| inside(path).file_name().is_some() && self.bring(top, path).exists();
        let count = |top: &PathBuf| uses.iter().filter(|(_, path)| has(top, path)).count();
        let mut tops = self.possible_tops().into_iter();
        let likeliest = tops.next().filter(|top| count(top) > 0);
        let top = likeliest.or_else(|| tops.rev().max_by_key(count).filter(|top| count(top) > 0));
        let top = top.unwrap_or_else(|| self.top.clone());

        let is_root = |path: &str| real_path(&top.join(inside(path))) == real_path(&self.root);
        let fitting = Vec::from_iter(uses.iter().filter(|(_, path)| is_root(path) || has(&top, path)));
        let names_root = |path: &str| inside(path).file_name().is_some() && is_root(path);
        let known = uses.iter().filter(|(origin, _)| self.is_known_as_ours(origin));
        // Where the repository defines its own source, one that it doesn't define is more likely misspelt.
        let is_defined = known.clone().any(|(origin, _)| origin.url.is_some());
        let is_sure = |(origin, path): &&(Origin, String)| names_root(path) || (origin.url.is_none() && !is_defined);
        let sure = fitting.iter().copied().filter(is_sure);
        let mut own = BTreeSet::from_iter(sure.chain(known).flat_map(|(origin, _)| origin.names()));
        let addresses = BTreeSet::from_iter(fitting.iter().map(|(origin, _)| origin.names().last()));
        if own.is_empty() && addresses.len() == 1 {
            own.extend(
                fitting.iter().filter(|(origin, _)| self.may_be_ours(origin)).flat_map(|(origin, _)| origin.names()),
            );
        }
        (self.top, self.own) = (top, own);
    }

    /// The addresses of this checkout's remotes, other than folders.
    fn remotes(&self) -> &[String] {
        self.remotes.get_or_init(|| {
            let ours =
                self.loader.base.as_ref().map(|base| base.our_top().to_owned()).or_else(|| work_tree(&self.root));
            let urls = ours.iter().flat_map(|top| Git::at(top).remote_urls());
            urls.filter(|url| url.contains(':')).map(|url| name_and_owner(&url)).collect()
        })
    }

    /// For the only source whose paths exist here. A fork has another owner, and mostly the same name.
    fn may_be_ours(&self, origin: &Origin) -> bool {
        let name = origin.url.as_deref().map(name_and_owner).unwrap_or_default();
        let is_namesake = |remote: &String| remote.split('/').next() == name.split('/').next();
        !origin.is_pinned && (self.remotes().is_empty() || self.remotes().iter().any(is_namesake))
    }

    /// By the name that a bootstrap gives the source, or by the remotes of this checkout.
    fn is_known_as_ours(&self, origin: &Origin) -> bool {
        let is_remote = |url: &String| self.remotes().contains(&name_and_owner(url));
        origin.label.as_ref().is_some_and(|label| label.ends_with(BOOTSTRAPPED))
            || (!origin.is_pinned && origin.url.as_ref().is_some_and(is_remote))
    }

    pub fn find(&self, origin: &Origin) -> Result<Arc<Checkout>, Problem> {
        let Origin { label, url, revision, is_pinned, ignored } = origin;
        let mirror = url.as_ref().and_then(|url| self.mirror_of(url));
        let is_own_source = label.as_ref().is_some_and(|label| self.own.contains(label));
        let is_ours = is_own_source
            || (!is_pinned && origin.names().any(|name| self.own.contains(&name)))
            || self.is_known_as_ours(origin);
        let url = url.as_deref().map(without_login);
        let is_usual =
            |revision: &str| ["", "HEAD", "main", "master"].contains(&revision.trim_start_matches("refs/heads/"));
        let (top, is_sure) = match (mirror, &url) {
            (Some(folder), _) if folder.is_dir() => (folder, false),
            (None, _) if is_ours => (self.top.clone(), is_own_source || is_usual(revision)),
            (_, Some(url)) => {
                let at = if revision.is_empty() { String::new() } else { format!(" at {revision}") };
                let help = format!("name a checkout of it with `--mirror {url}=FOLDER`, or waive `source-unavailable`");
                return Err(problem!(SourceUnavailable, "{url}{at} is not at hand").help(help));
            }
            (_, None) => return Err(undefined(label.as_deref().unwrap_or_default())),
        };
        let revision = if revision.is_empty() { "its default revision" } else { revision };
        let origin = url.as_ref().map(|url| format!("{url} at {revision}")).or(label.clone()).unwrap_or_default();
        let remark = (url.is_some() && !is_sure).then(|| problem!(StandIn, "a checkout stands in for {origin}"));
        Ok(Checkout { top, ignored: ignored.clone(), origin, remark, copy: None }.into())
    }

    /// In the base, a folder of this repository is the base's own.
    fn mirror_of(&self, url: &str) -> Option<PathBuf> {
        let folder = self.loader.permissions.mirrors.iter().find_map(|mirror| mirror.checkout_of(url))?;
        let in_base = self.loader.base.as_ref().filter(|base| !folder.starts_with(base.top()));
        let theirs = in_base.and_then(|base| base.counterpart(&folder)).inspect(|theirs| self.loader.bring(theirs));
        Some(theirs.filter(|theirs| theirs.exists()).unwrap_or(folder))
    }

    /// A base gets the whole folder at the top, since asking Git for each app's would take far longer.
    pub fn bring(&self, top: &Path, path: &str) -> PathBuf {
        let inside = inside(path);
        if !inside.starts_with("..") {
            self.loader.bring(&tidy(&top.join(inside.iter().next().unwrap_or_default())));
        }
        tidy(&top.join(inside))
    }

    pub fn bring_all(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.loader.bring_all(paths);
    }

    /// A file or a folder of the `checkout`. None if it doesn't exist.
    pub fn locate(&self, checkout: &Checkout, path: &str) -> Result<Option<PathBuf>, Problem> {
        let found = self.bring(&checkout.top, path);
        match found.canonicalize() {
            _ if inside(path).starts_with("..") => Err(outside_repository(Path::new(path))),
            Ok(real) if real.starts_with(real_path(&checkout.top)) => Ok(Some(found)),
            Ok(_) => Err(outside_repository(Path::new(path))),
            Err(_) if holds_fake(path) || path.contains("${") => {
                let problem =
                    problem!(SourceUnavailable, "its path `{path}` has a variable whose value is not at hand");
                Err(problem.help("give the variable's source as a fixture, or waive `source-unavailable`"))
            }
            Err(_) => Ok(None),
        }
    }

    pub fn require(&self, checkout: &Checkout, path: &str) -> Result<PathBuf, Problem> {
        self.locate(checkout, path)?.ok_or_else(|| problem!(UnreadableFile, "its source has no `{path}`"))
    }
}

/// `label` is `KIND NAMESPACE/NAME`.
pub fn undefined(label: &str) -> Problem {
    problem!(SourceUnavailable, "its source, {label}, is not among the objects that the repository deploys")
        .help("correct its name; if it is made elsewhere, waive `source-unavailable`")
}
