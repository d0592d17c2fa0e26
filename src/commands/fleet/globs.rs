//! Finds the apps that a path with `*` stands for.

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
        for (folder, stars) in std::mem::take(&mut found).into_iter().filter(|(folder, _)| tidy(folder).is_dir()) {
            for name in visible_names(&tidy(&folder))?.into_iter().filter(|name| glob_matches(&text, name)) {
                let matched = name[first..name.len() - (text.len() - last - 1)].to_owned();
                found.push((folder.join(name), [stars.clone(), vec![matched]].concat()));
            }
        }
    }
    let takes_files = has_manifest_extension(Path::new(pattern));
    let apps = found.into_iter().filter(|(path, _)| path.is_dir() || (takes_files && path.is_file()));
    Ok(apps.map(|(path, stars)| (tidy(&path), stars.join("-"))).collect())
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
