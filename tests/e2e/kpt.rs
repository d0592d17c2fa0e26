//! The recipes of integrations/kpt, under kpt.

use std::collections::BTreeMap;

use crate::support::hosts::{assert_same_as_the_shell, edit, host, image, is_available, objects, recipe, use_image};
use crate::support::{Folder, Run, assert_contains, read, run};

const PASSWORD: &str = "real-one";

fn kpt(folder: &Folder, arguments: &[&str]) -> Run {
    run(host("kpt", folder).env("KPT_FN_RUNTIME", "docker").args(["fn", "--truncate-output=false"]).args(arguments), "")
}

fn exec_recipe() -> Option<Folder> {
    is_available("kpt").then(|| recipe("kpt/exec"))
}

fn image_recipe() -> Option<(Folder, &'static str)> {
    let image = is_available("kpt").then(image)??;
    let folder = recipe("kpt/image");
    use_image(&folder, "Kptfile", image);
    Some((folder, image))
}

fn files(folder: &Folder) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(folder.root()).into_iter().map(Result::unwrap);
    let paths = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.path().to_owned());
    paths.map(|path| (path.strip_prefix(folder.root()).unwrap().display().to_string(), read(&path))).collect()
}

/// The example has a password, and the recipes leave the guard on.
fn allow_secrets(folder: &Folder) {
    let config = folder.read("render.yaml");
    if !config.contains("allowSecretsInPackage") {
        folder.write("render.yaml", config + "  resolve: {allowSecretsInPackage: true}\n");
    }
}

/// Runs with `-o`, which must give the example's objects, and leave the package alone.
fn check_example(folder: &Folder, arguments: &[&str]) {
    allow_secrets(folder);
    let (before, output) = (files(folder), Folder::with(&[]));
    kpt(folder, &[arguments, &["-o", &output.path("rendered")]].concat()).ok();
    assert_same_as_the_shell(&output.read("rendered/app.yaml"));
    let names: Vec<String> = files(&output).into_keys().collect();
    assert_eq!(names, ["rendered/Kptfile", "rendered/app.yaml", "rendered/render.yaml"]);
    assert_eq!(files(folder), before);
}

#[test]
fn exec_renders_the_example() {
    let Some(folder) = exec_recipe() else { return };
    check_example(&folder, &["render", "--allow-exec"]);
    check_example(&folder, &["eval", "--exec", "prerender", "--fn-config", "render.yaml"]);
}

#[test]
fn image_renders_the_example() {
    let Some((folder, image)) = image_recipe() else { return };
    check_example(&folder, &["render", "--image-pull-policy=Never"]);
    check_example(&folder, &["eval", "--image-pull-policy=Never", "--image", image, "--fn-config", "render.yaml"]);
}

fn check_variables(function: &[&str]) {
    let text = "# Kept.\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  id: $(ref:ID)\n";
    let folder = Folder::with(&[("deep/odd-name.yml", text)]);
    kpt(&folder, &[&["eval"], function, &["--", "ID=007"]].concat()).ok();
    assert_eq!(files(&folder), [("deep/odd-name.yml".to_owned(), text.replace("$(ref:ID)", "\"007\""))].into());
}

#[test]
fn exec_takes_variables() {
    if is_available("kpt") {
        check_variables(&["--exec", "prerender"]);
    }
}

#[test]
fn image_takes_variables() {
    let Some((_, image)) = image_recipe() else { return };
    check_variables(&["--image-pull-policy=Never", "--image", image]);
}

#[test]
fn exec_fails_with_file_and_field_and_writes_nothing() {
    let Some(folder) = exec_recipe() else { return };
    allow_secrets(&folder);
    edit(&folder, "app.yaml", "#replicas", "#replica");
    let (before, results) = (files(&folder), Folder::with(&[]));
    let stderr = kpt(&folder, &["render", "--allow-exec", "--results-dir", &results.path("")]).fails(&["[error]"]);
    assert_contains(&stderr, &["did you mean `replicas`"]);
    let result = &objects(&results.read("results.yaml"))[0]["items"][0]["results"][0];
    assert_eq!(result["file"]["path"], "app.yaml");
    assert_eq!(result["field"]["path"], "spec.replicas");
    assert_eq!(result["resourceRef"]["name"], "web");
    assert_eq!(files(&folder), before);
}

#[test]
fn exec_writes_a_secret_in_place_only_if_the_config_opts_in() {
    let Some(folder) = exec_recipe() else { return };

    let before = files(&folder);
    let stderr = kpt(&folder, &["render", "--allow-exec"]).fails(&["allowSecretsInPackage", "`-o DIR`"]);
    assert!(!stderr.contains(PASSWORD), "{stderr}");
    assert_eq!(files(&folder), before);

    allow_secrets(&folder);
    kpt(&folder, &["render", "--allow-exec"]).ok();
    assert_same_as_the_shell(&folder.read("app.yaml"));
    assert!(files(&folder).keys().eq(before.keys()));
}
