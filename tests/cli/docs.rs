//! The manual's commands run, and its links lead somewhere.

use std::path::{Path, PathBuf};

use crate::support::{BINARY, command, read, repository, run};

fn pages() -> Vec<PathBuf> {
    let within =
        |folder: &str| std::fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let functions = within("functions").map(|folder| folder.join("README.md"));
    within("docs")
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(within("docs/guides"))
        .chain(functions)
        .chain(["README.md", "fixtures/README.md"].map(|name| repository().join(name)))
        .collect()
}

#[cfg(unix)]
#[test]
fn every_sh_block_runs() {
    // `.ci/run` and the install tests run these, and they would start this test again.
    const RUN_ELSEWHERE: [&str; 5] = ["cargo install", "cargo test", "tools/e2e", "tools/lint", "benches/compare"];
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for page in pages() {
        for block in read(&page).split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()) {
            let lines = block.lines().filter(|line| !RUN_ELSEWHERE.iter().any(|start| line.starts_with(start)));
            let script = lines.collect::<Vec<_>>().join("\n");
            let outcome = run(command("bash").args(["-euo", "pipefail", "-c", &script]).env("PATH", &path), "");
            assert_eq!(outcome.code, 0, "{}:\n{script}\n{}", page.display(), outcome.stderr);
            count += usize::from(!outcome.stdout.is_empty());
        }
    }
    assert!(count >= 6, "only {count} blocks gave output");
}

#[test]
fn every_relative_link_has_a_target() {
    for page in pages() {
        for link in read(&page)
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.contains("://"))
        {
            assert!(page.parent().unwrap().join(link).exists(), "{} links to {link}", page.display());
        }
    }
}

#[test]
fn the_readmes_example_is_what_the_command_does() {
    let readme = read("README.md");
    let blocks: Vec<&str> = readme.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let texts = [read("fixtures/shop/app.yaml"), crate::support::prerender(&["fixtures/shop"], "").ok()];
    assert!(blocks.len() >= 2);
    for (block, text) in blocks.into_iter().zip(texts) {
        crate::support::assert_contains(&text, &block.lines().collect::<Vec<_>>());
    }
}
