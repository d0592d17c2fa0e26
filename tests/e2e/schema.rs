//! The built-in schemas, with a real server as the judge.

use crate::support::{Folder, command, read, repository, run};

#[test]
fn the_committed_schema_is_what_the_server_publishes() {
    let folder = Folder::with(&[]);
    run(command(repository().join("tools/generate-schema")).arg(folder.root()), "").ok();
    for name in ["kinds.rs", "releases.txt", "schemas.txt"] {
        assert!(
            folder.read(name) == read(format!("src/kinds/generated/{name}")),
            "{name} is stale; run tools/generate-schema"
        );
    }
}
