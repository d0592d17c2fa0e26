//! Gets a chart from elsewhere: from a mirror's folder, from the cache, or by a download.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use nodejs_semver::{Range, Version};
use schemars::JsonSchema;
use serde::Deserialize;

use super::cache::{Shelf, sha256};
use super::download;
pub use super::download::without_login;
use super::helm::CHART;
use super::workspace::Workspace;
use super::{Permissions, archive};
use crate::diagnostics::{Problem, Sink, problem};
use crate::system::paths::tidy;
use crate::yaml::Node;

const SCHEMES: [&str; 3] = ["https://", "http://", "oci://"];

#[derive(Clone, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    /// The repository's URL, which starts with `https://` or `oci://`.
    pub repo: String,
    pub name: String,
    /// An exact version. Takes variables.
    pub version: String,
    /// `sha256:…`, of the packed chart or of its OCI manifest.
    pub digest: Option<String>,
}

/// Stands in for the repositories whose URLs start with `prefix`.
#[derive(Clone)]
pub struct Mirror {
    prefix: String,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Url(String),
    Folder(PathBuf),
}

impl Mirror {
    /// A target that is no URL is a path from `folder`.
    pub fn new(prefix: &str, target: &str, folder: &Path) -> Result<Self, &'static str> {
        let target = match target {
            _ if !prefix.contains("://") && !prefix.contains('@') => {
                return Err("a mirror's prefix is the start of a URL, with its scheme");
            }
            url if is_url(url) => Target::Url(url.trim_end_matches('/').to_owned()),
            other if other.is_empty() || other.contains("://") => {
                return Err("a mirror's target is a folder, or a URL with https://, http:// or oci://");
            }
            path => Target::Folder(tidy(&folder.join(path))),
        };
        Ok(Self { prefix: prefix.trim_end_matches('/').to_owned(), target })
    }

    pub fn folder(&self) -> Option<&PathBuf> {
        if let Target::Folder(folder) = &self.target { Some(folder) } else { None }
    }

    /// The folder that is a checkout of the Git repository at `url`, or an unpacked OCI artifact.
    pub fn checkout_of(&self, url: &str) -> Option<PathBuf> {
        let (folder, address) = (self.folder()?, plain_address(url));
        match address.strip_prefix(&plain_address(&self.prefix))? {
            "" => Some(folder.clone()),
            rest => {
                let written = url.trim_end_matches('/').trim_end_matches(".git");
                let below = written.get(written.len().checked_sub(rest.strip_prefix('/')?.len())?..)?;
                Some(folder.join(below)).filter(|below| below.is_dir() && !rest.contains(".."))
            }
        }
    }

    fn target_for(&self, repo: &str) -> Option<Target> {
        let rest = repo.strip_prefix(&self.prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(match &self.target {
            Target::Url(url) => Target::Url(format!("{url}{rest}")),
            Target::Folder(folder) => {
                let below = folder.join(rest.trim_start_matches('/'));
                Target::Folder(if below.is_dir() { below } else { folder.clone() })
            }
        })
    }
}

impl FromStr for Mirror {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (prefix, target) = text.split_once('=').ok_or("write PREFIX=TARGET")?;
        Self::new(prefix, target, Path::new(""))
    }
}

/// A repository's address as `HOST/PATH`, which is the same over SSH and HTTPS.
pub fn plain_address(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let login = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
    rest[login..].trim_end_matches('/').trim_end_matches(".git").replace(':', "/").to_ascii_lowercase()
}

fn is_url(text: &str) -> bool {
    SCHEMES.iter().any(|scheme| text.starts_with(scheme))
}

/// None for a range, of which Helm takes the newest version.
pub fn exact(version: &str) -> Option<Version> {
    let is_whole = version.split(['-', '+']).next().is_some_and(|numbers| numbers.split('.').count() == 3);
    Version::parse(version).ok().filter(|_| is_whole && !version.contains(' '))
}

/// Whether `version` is one that `wanted` stands for. Helm reads ranges as npm does, and takes commas too.
pub fn is_within(version: &str, wanted: &str) -> bool {
    let range = || Range::parse(if wanted.is_empty() { "*".into() } else { wanted.replace(',', " ") }).ok();
    exact(version).is_some_and(|version| match exact(wanted) {
        Some(wanted) => version == wanted,
        None => range().is_some_and(|range| range.satisfies(&version)),
    })
}

impl fmt::Display for Chart {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let version = if self.version.is_empty() { self.digest.as_deref().unwrap_or("*") } else { &self.version };
        write!(formatter, "the chart {} {version} of {}", self.name, without_login(&self.repo))
    }
}

impl Chart {
    /// `url` ends in the chart's name.
    pub fn at(url: &str, version: String, digest: Option<String>) -> Self {
        let (repo, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        Self { repo: repo.to_owned(), name: name.to_owned(), version, digest }
    }

    /// Refuses what could name a file, or pass for a flag.
    pub fn check(&self) -> Result<(), &'static str> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_url(&self.repo) || self.repo.split('/').any(|part| part == "..") {
            Err("a chart's repository is a URL with https://, http:// or oci://")
        } else if !self.name.starts_with(char::is_alphanumeric) || !self.name.chars().all(is_plain) {
            Err("a chart's name has only letters, digits, `-`, `_` and `.`; the rest of its URL is its repository")
        } else if self.pinned().is_some_and(|digest| !is_digest(&digest)) {
            Err("a digest is `sha256:` and 64 hexadecimal digits")
        } else {
            Ok(())
        }
    }

    fn pinned(&self) -> Option<String> {
        self.digest.as_ref().map(|digest| digest.trim_start_matches("sha256:").to_lowercase())
    }

    /// The packed chart.
    pub fn fetch(&self, workspace: &mut Workspace) -> Result<Arc<[u8]>, Problem> {
        let Workspace { permissions, diagnostics, .. } = workspace;
        self.check().map_err(|cause| problem!(BuildFailed, "can't get {self}: {cause}"))?;
        let repo = self.repo.trim_end_matches('/');
        let mirrors = permissions.mirrors.iter().filter_map(|mirror| Some((mirror, mirror.target_for(repo)?)));
        let nearest = mirrors.min_by_key(|(mirror, _)| std::cmp::Reverse(mirror.prefix.len()));
        match nearest.map_or_else(|| Target::Url(repo.to_owned()), |(_, target)| target) {
            Target::Folder(folder) => {
                let key = format!("{}\n{}", folder.display(), self.key(repo, self.pinned()));
                permissions.cache.charts.get(&key, || self.read_from(&folder).map(Arc::from))
            }
            Target::Url(url) => {
                let key = self.key(&url, self.pinned());
                permissions.cache.charts.get(&key, || self.cached_or_downloaded(&url, permissions, diagnostics))
            }
        }
    }

    /// A later release must find the entries of this one, so this never changes.
    fn key(&self, url: &str, digest: Option<String>) -> String {
        sha256([&*without_login(url), &self.name, &self.version, &digest.unwrap_or_default()].join("\n"))
    }

    fn read_from(&self, folder: &Path) -> Result<Vec<u8>, Problem> {
        let Self { name, version, .. } = self;
        let fits = |file: &PathBuf| {
            let rest = file.file_name().and_then(|file| file.to_str()?.strip_prefix(name)?.strip_prefix('-'));
            rest.and_then(|rest| rest.strip_suffix(".tgz"))
                .and_then(|own| exact(own).filter(|_| is_within(own, version)))
        };
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let packed = files.filter_map(|file| Some((fits(&file)?, file))).max().map(|(_, file)| file);
        let path = packed.unwrap_or_else(|| folder.join(name));
        let archive = match path.is_file() {
            true => std::fs::read(&path),
            false if !path.join(CHART).exists() => {
                let problem = problem!(SourceUnavailable, "{self} is not in its mirror, {}", folder.display());
                return Err(problem.help(format!("put it there as {name}-{version}.tgz, with `helm pull`")));
            }
            false if self.digest.is_some() => {
                let problem = problem!(DownloadFailed, "{} is unpacked, so it can't have a digest", path.display());
                return Err(problem.help(format!("keep {name}-{version}.tgz in its place")));
            }
            false => archive::pack(&path, name),
        };
        let archive = archive.map_err(|error| problem!(UnreadableFile, "can't read {}: {error}", path.display()))?;
        self.verify(&archive, None, &path.display().to_string()).map(|()| archive)
    }

    fn cached_or_downloaded(
        &self,
        url: &str,
        permissions: &Permissions,
        diagnostics: &mut Sink,
    ) -> Result<Arc<[u8]>, Problem> {
        let cache = &permissions.cache;
        let key = self.key(url, self.pinned());
        let unpinned =
            || cache.read(Shelf::Charts, &self.key(url, None)).filter(|kept| Some(sha256(kept)) == self.pinned());
        if let Some(archive) = cache.read(Shelf::Charts, &key).or_else(unpinned) {
            return Ok(archive.into());
        }
        let is_exact = exact(&self.version).is_some() || self.digest.is_some();
        if !permissions.fetches_charts {
            let cause = if is_exact { "is not in the cache" } else { "has no exact version, so it is never cached" };
            let help = "pass --fetch-charts, or name a mirror that has it; under Argo CD, only the operator can";
            return Err(problem!(SourceUnavailable, "{self} {cause}").help(help));
        }
        let (archive, manifest) = download::pull(url, self, permissions)?;
        self.verify(&archive, manifest, "the download")?;
        if is_exact && let Err(error) = cache.write(Shelf::Charts, &key, &archive) {
            let problem = problem!(CacheNotWritten, "{self} can't be kept in the cache: {error}");
            diagnostics.push(problem.help("name a folder that can be written, with --cache"));
        }
        Ok(archive.into())
    }

    /// `manifest` is the digest that a registry has for the chart. Messages call the archive `origin`.
    fn verify(&self, archive: &[u8], manifest: Option<String>, origin: &str) -> Result<(), Problem> {
        let digest = sha256(archive);
        if self.pinned().is_some_and(|pinned| pinned != digest && Some(pinned) != manifest) {
            let problem = problem!(DownloadFailed, "{origin} has the digest sha256:{digest}, and {self} has another");
            return Err(problem.help(
                "if the chart was published anew and you trust it, change its `digest`; a mirror's folder has no OCI \
                 manifest, so there it is that of the packed chart",
            ));
        }
        let metadata = archive::top_file(archive, CHART);
        let field = |key| metadata.as_ref().and_then(|chart| chart.get(key)).and_then(Node::written_text);
        match field("name").zip(field("version")) {
            // Helm chooses among the versions of a range, and may read an odd one in its own way.
            Some((_, version)) if exact(&self.version).is_none() || is_within(&version, &self.version) => Ok(()),
            Some((name, version)) => Err(problem!(DownloadFailed, "{origin} is {name} {version}, and not {self}")),
            None => Err(problem!(DownloadFailed, "{origin} is not a whole packed chart, so it can't be {self}")
                .help("it needs a Chart.yaml that is valid YAML, with a `name` and a `version`")),
        }
    }
}
