//! Makes the folder that an ArtifactGenerator's copy rules describe.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};

use super::checkouts::{Checkout, Checkouts, inside};
use crate::app::deployer::{NOT_FOLLOWED_HELP, merge_values};
use crate::diagnostics::{Problem, problem};
use crate::object::{Item, files};
use crate::system::paths::real_path;
use crate::yaml::{Node, to_yaml};

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

/// A rule, after the folder of its source and its pattern there.
pub type Rule<'r> = (Arc<Checkout>, &'r str, &'r Node<'r>);

/// The entry of the generator's `sources` that a rule copies from, and the pattern.
pub fn source_of<'g>(generator: &'g Item, rule: &'g Node) -> Option<(&'g Node<'g>, &'g str)> {
    let (alias, pattern) = rule.str_at(&["from"])?.strip_prefix('@')?.split_once('/')?;
    let mut sources = generator.root.items_at(&["spec", "sources"]).iter();
    Some((sources.find(|source| source.str_at(&["alias"]) == Some(alias))?, pattern))
}

/// The path up to the first name that has a wildcard.
pub fn start_of(pattern: &str) -> &str {
    pattern.find(WILDCARDS).map_or(pattern, |at| pattern[..at].rsplit_once('/').map_or("", |(start, _)| start))
}

pub fn malformed(rule: &Node) -> Problem {
    let from = rule.str_at(&["from"]).unwrap_or_default();
    problem!(InvalidField, "the ArtifactGenerator's rule for `{from}` is malformed")
        .help("it copies from `@ALIAS/PATTERN` of one of the `sources`, to `@artifact/PATH`")
}

fn failed(error: impl std::fmt::Display) -> Problem {
    problem!(BuildFailed, "can't copy its artifact's files: {error}")
}

pub fn copy(name: &str, rules: &[Rule], checkouts: &Checkouts) -> Result<Checkout, Problem> {
    let scratch = tempfile::Builder::new().prefix("prerender-").tempdir().map_err(failed)?;
    let top = real_path(scratch.path()).join(format!("@{}", name.replace(['/', '\\'], "")));
    fs::create_dir(&top).map_err(failed)?;
    let mut originals = BTreeMap::new();
    for rule @ (_, pattern, written) in rules {
        let strategy = written.str_at(&["strategy"]);
        if strategy == Some("Extract") {
            return Err(problem!(NotFollowed, "its artifact unpacks `{pattern}`").help(NOT_FOLLOWED_HELP));
        }
        for (file, target) in pairs(rule, &top, checkouts)? {
            fs::create_dir_all(target.parent().unwrap_or(&top)).map_err(failed)?;
            let merged = || {
                let (mut values, more) = files::read_yaml(&target).zip(files::read_yaml(&file))?;
                merge_values(&mut values, &more);
                Some(to_yaml(&values).into_bytes())
            };
            let content = (strategy == Some("Merge")).then(merged).flatten().map_or_else(|| fs::read(&file), Ok);
            content.and_then(|content| fs::write(&target, content)).map_err(failed)?;
            originals.insert(target, real_path(&file));
        }
    }
    let remark = rules.iter().find_map(|(checkout, ..)| checkout.remark.clone());
    let origins = std::collections::BTreeSet::from_iter(rules.iter().map(|(checkout, ..)| &*checkout.origin));
    let origin = Vec::from_iter(origins).join(" and ");
    Ok(Checkout { top, origin, remark, copy: Some((originals.into(), scratch)), ..Checkout::default() })
}

/// Each file that a rule copies, and where to. As with `cp -r`, a folder without `/**` is copied into the target.
fn pairs(
    (checkout, pattern, rule): &Rule,
    top: &Path,
    checkouts: &Checkouts,
) -> Result<Vec<(PathBuf, PathBuf)>, Problem> {
    let to = rule.str_at(&["to"]).and_then(|to| to.strip_prefix("@artifact/"));
    let to = to.filter(|to| !inside(to).starts_with("..")).ok_or_else(|| malformed(rule))?;
    let matcher = |pattern: &str| -> Result<GlobMatcher, Problem> {
        Ok(GlobBuilder::new(pattern).literal_separator(true).build().map_err(|_| malformed(rule))?.compile_matcher())
    };
    let excluded = rule.items_at(&["exclude"]).iter().filter_map(Node::as_str).map(matcher);
    let (excluded, wanted) = (excluded.collect::<Result<Vec<_>, _>>()?, matcher(pattern)?);
    let (start, target) = (checkouts.require(checkout, start_of(pattern))?, top.join(inside(to)));
    let mut pairs = Vec::new();
    // Flux leaves links out of a source.
    for entry in
        walkdir::WalkDir::new(&start).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git")
    {
        let entry = entry.map_err(failed)?;
        let below = entry.path().strip_prefix(&start).unwrap_or(Path::new(""));
        let whole = inside(&inside(start_of(pattern)).join(below).to_string_lossy());
        let names = [&whole, below, Path::new(entry.file_name())];
        if !entry.file_type().is_file() || excluded.iter().any(|glob| names.iter().any(|name| glob.is_match(name))) {
            continue;
        }
        let own_name = inside(pattern).file_name().map(PathBuf::from).unwrap_or_default();
        let place = match pattern.contains(WILDCARDS) {
            true if !whole.ancestors().any(|path| wanted.is_match(path)) => continue,
            true if pattern.strip_suffix("/**") == Some(start_of(pattern)) => target.join(below),
            true => target.join(whole),
            false if start.is_dir() => target.join(own_name).join(below),
            false if to.ends_with('/') || target.is_dir() => target.join(own_name),
            false => target.clone(),
        };
        pairs.push((entry.into_path(), place));
    }
    if pairs.is_empty() && pattern.contains(WILDCARDS) {
        return Err(problem!(UnreadableFile, "its artifact copies `{pattern}`, and no file fits that"));
    }
    Ok(pairs)
}
