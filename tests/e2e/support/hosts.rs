//! What the tests of the hosts share: the example, the recipes and the images.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{self, BINARY, Folder, command, repository, run};

/// The name that the recipes give the image.
pub const RECIPE_IMAGE: &str = concat!("localhost/prerender:", env!("CARGO_PKG_VERSION"));

/// A copy of fixtures/shop that a container's user can read.
pub fn shop() -> Folder {
    let folder = Folder::with(&[]);
    copy("fixtures/shop", &folder);
    std::fs::set_permissions(folder.root(), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

/// The example, with the files of integrations/`name` on top.
pub fn recipe(name: &str) -> Folder {
    let folder = shop();
    copy(&format!("integrations/{name}"), &folder);
    folder
}

pub fn copy(from: &str, to: &Folder) {
    run(command("cp").args(["-R", &format!("{from}/.")]).arg(to.root()), "").ok();
}

#[track_caller]
pub fn edit(folder: &Folder, file: &str, from: &str, to: &str) {
    let text = folder.read(file);
    support::assert_contains(&text, &[from]);
    folder.write(file, text.replace(from, to));
}

pub fn use_image(folder: &Folder, file: &str, image: &str) {
    edit(folder, file, RECIPE_IMAGE, image);
}

pub fn path_with_binary() -> String {
    format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap())
}

/// Runs in `folder`, with the binary under test first on PATH.
pub fn host(program: &str, folder: &Folder) -> Command {
    let mut command = command(program);
    command.env("PATH", path_with_binary()).current_dir(folder.root());
    command
}

/// The objects of a YAML stream as another parser reads them, by kind and name.
pub fn objects(yaml: &str) -> Vec<Value> {
    let mut objects = run(command("yq").args(["-o", "json", "select(. != null)"]), yaml).json();
    objects.sort_by_key(|object| (object["kind"].to_string(), object["metadata"]["name"].to_string()));
    objects
}

#[track_caller]
pub fn assert_same_as_the_shell(yaml: &str) {
    let expected = objects(&support::prerender(&["fixtures/shop"], "").ok());
    assert_eq!(expected[0]["spec"]["replicas"], 3);
    assert_eq!(objects(yaml), expected);
}

/// False means that the test is skipped.
pub fn is_available(program: &str) -> bool {
    let works = command(program).arg("version").output().is_ok_and(|output| output.status.success());
    if !works {
        support::skip(&format!("`{program} version` doesn't work"));
    }
    works
}

fn build(arguments: &[&str]) -> Result<String, String> {
    let built = run(command(repository().join("tools/test-image")).args(arguments), "");
    if built.code == 0 { Ok(built.stdout.trim().to_owned()) } else { Err(built.stderr) }
}

/// The Dockerfile's default image. None means that the test is skipped.
pub fn image() -> Option<&'static str> {
    // A failure is kept too, or each test would repeat the build.
    static IMAGE: OnceLock<Result<String, String>> = OnceLock::new();
    is_available("docker").then(|| IMAGE.get_or_init(|| build(&[])).as_deref().unwrap_or_else(|log| panic!("{log}")))
}

pub fn sidecar_image() -> Option<String> {
    // Waits for the default image, so that two runs of the script don't build the binary at once.
    image().map(|_| build(&["argocd"]).unwrap_or_else(|log| panic!("{log}")))
}
