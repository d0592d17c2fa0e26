//! Finds the apps that a path with `*` stands for.

use std::fs::FileType;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::diagnostics::{Problem, problem};
use crate::object::files::has_manifest_extension;
use crate::system::paths::tidy;
use crate::yaml::glob_matches;

/// Each match, in order, with what the stars matched. Files match only if the pattern has a manifest's extension.
pub fn expand(base: &Path, pattern: &str) -> Result<Vec<(PathBuf, String)>, Problem> {
    let mut found = vec![(base.to_owned(), Vec::new())];
    for part in Path::new(pattern).components() {
        let text = part.as_os_str().to_string_lossy();
        let Some((first, last)) = text.find('*').zip(text.rfind('*')) else {
            found.iter_mut().for_each(|(path, _)| path.push(part));
            continue;
        };
        for (folder, stars) in std::mem::take(&mut found) {
            if !type_at(&tidy(&folder))?.is_some_and(|found| found.is_dir()) {
                continue;
            }
            for name in visible_names(&tidy(&folder))?.into_iter().filter(|name| glob_matches(&text, name)) {
                let matched = name[first..name.len() - (text.len() - last - 1)].to_owned();
                found.push((folder.join(name), [stars.clone(), vec![matched]].concat()));
            }
        }
    }
    let takes_files = has_manifest_extension(Path::new(pattern));
    let mut apps = Vec::new();
    for (path, stars) in found {
        if type_at(&path)?.is_some_and(|found| found.is_dir() || (takes_files && found.is_file())) {
            apps.push((tidy(&path), stars.join("-")));
        }
    }
    Ok(apps)
}

/// None if nothing is there. Behind a broken link or a closed folder there may be an app, which must not be removed.
fn type_at(path: &Path) -> Result<Option<FileType>, Problem> {
    match path.metadata() {
        Ok(found) => Ok(Some(found.file_type())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            let Some(link) = path.ancestors().find(|step| step.is_symlink() && !step.exists()) else { return Ok(None) };
            Err(problem!(UnreadableFile, "{} is a link to nothing, and may stand for an app", link.display())
                .help("mend the link; to retire the app, remove it"))
        }
        Err(error) => Err(problem!(UnreadableFile, "can't search {}: {error}", path.display())),
    }
}

/// A folder that can't be read is an error, or its apps would be taken as removed.
fn visible_names(folder: &Path) -> Result<Vec<String>, Problem> {
    let failure = |error| problem!(UnreadableFile, "can't search {}: {error}", folder.display());
    let mut names = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(failure)? {
        let name = entry.map_err(failure)?.file_name().into_string();
        names.push(name.map_err(|name| problem!(UnreadableFile, "{} is not UTF-8", folder.join(name).display()))?);
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}
