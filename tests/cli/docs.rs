//! The manual is short, and its links and flags lead somewhere. tests/e2e/docs.rs runs its commands.

use std::path::Path;

use crate::support::manual::{blocks, pages};
use crate::support::{prerender, read, repository};

#[test]
fn the_manual_is_short() {
    let written = pages().into_iter().filter(|page| page != "docs/messages.md");
    let words: usize = written.map(|page| read(page).split_whitespace().count()).sum();
    assert!((10_000..=22_000).contains(&words), "{words}");
}

#[test]
fn no_command_stands_in_a_block_that_is_not_run() {
    for page in pages() {
        for block in blocks(&read(&page)).iter().filter(|block| block.language != "sh") {
            let is_command = |line: &&str| {
                ["prerender ", "kubectl ", "helm ", "kustomize ", "kpt ", "docker ", "git "]
                    .iter()
                    .any(|start| line.starts_with(start))
            };
            assert_eq!(block.text.lines().find(is_command), None, "{page}");
        }
    }
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -".contains(*letter);
    String::from_iter(heading.trim_start_matches('#').trim().chars().filter(is_kept)).to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_has_a_target_and_every_page_is_linked() {
    let mut unlinked = Vec::from_iter(pages().iter().map(|page| repository().join(page).canonicalize().unwrap()));
    for page in pages().into_iter().chain(["CHANGELOG.md", "fixtures/README.md"].map(String::from)) {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target =
                if file.is_empty() { Path::new(&page).to_owned() } else { Path::new(&page).with_file_name(file) };
            let target = repository().join(target).canonicalize().unwrap_or_else(|_| panic!("{page} links to {link}"));
            let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == fragment);
            assert!(fragment.is_empty() || has_heading(), "{page} links to {link}");
            unlinked.retain(|other| *other != target);
        }
    }
    assert!(unlinked.is_empty(), "{unlinked:?}");
}

#[test]
fn every_flag_that_the_manual_names_exists() {
    const OF_OTHER_PROGRAMS: [&str; 11] = [
        "--allow-exec",
        "--build-arg",
        "--dry-run",
        "--enable-exec",
        "--flag",
        "--fn-config",
        "--growth",
        "--preserve-immutable-fields",
        "--repo-cache-expiration",
        "--set",
        "--target",
    ];
    let completions = prerender(&["completions", "bash"], "").ok();
    for page in pages() {
        for rest in read(&page).split("`--").skip(1).filter(|rest| rest.starts_with(char::is_alphabetic)) {
            let flag = format!("--{}", rest.split(['`', ' ', '=', '\n']).next().unwrap());
            let is_ours = completions.split([' ', '"']).any(|word| word == flag);
            assert!(is_ours || OF_OTHER_PROGRAMS.contains(&&*flag), "{page} names {flag}");
        }
    }
}

#[test]
fn the_readmes_example_is_what_the_command_does() {
    let readme = read("README.md");
    let blocks: Vec<&str> = readme.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let texts = [read("fixtures/shop/app.yaml"), prerender(&["fixtures/shop"], "").ok()];
    assert!(blocks.len() >= 2);
    for (block, text) in blocks.into_iter().zip(texts) {
        crate::support::assert_contains(&text, &block.lines().collect::<Vec<_>>());
    }
}
