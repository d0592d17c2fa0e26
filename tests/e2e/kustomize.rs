//! The recipes of integrations/kustomize, under kustomize.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::support::hosts::{assert_same_as_the_shell, edit, host, image, objects, recipe, use_image};
use crate::support::{Folder, Run, assert_contains, run};

const EXEC: &[&str] = &["--enable-alpha-plugins", "--enable-exec"];
const CONTAINER: &[&str] = &["--enable-alpha-plugins"];

fn build(folder: &Folder, flags: &[&str]) -> Run {
    run(host("kustomize", folder).arg("build").args(flags), "")
}

fn container_recipe(image: &str) -> Folder {
    let folder = recipe("kustomize/container");
    use_image(&folder, "render.yaml", image);
    folder
}

#[test]
fn exec_renders_the_example() {
    assert_same_as_the_shell(&build(&recipe("kustomize/exec"), EXEC).ok());
}

#[test]
fn exec_works_with_generators() {
    check_generators(&recipe("kustomize/exec"), EXEC);
}

#[test]
fn exec_fails_the_build() {
    check_failure(&recipe("kustomize/exec"), EXEC);
}

/// The manual warns of this.
#[test]
fn exec_is_silently_skipped_without_its_flag() {
    assert_contains(&build(&recipe("kustomize/exec"), &["--enable-alpha-plugins"]).ok(), &["$(ref:"]);
}

#[test]
fn image_renders_the_example() {
    let Some(image) = image() else { return };
    assert_same_as_the_shell(&build(&container_recipe(image), CONTAINER).ok());
}

#[test]
fn image_works_with_generators() {
    let Some(image) = image() else { return };
    check_generators(&container_recipe(image), CONTAINER);
}

#[test]
fn image_fails_the_build() {
    let Some(image) = image() else { return };
    check_failure(&container_recipe(image), CONTAINER);
}

fn check_failure(folder: &Folder, flags: &[&str]) {
    edit(folder, "app.yaml", "#domain", "#domian");
    build(folder, flags).fails(&["domian", "did you mean `domain`"]);
}

const GENERATORS: &str = "
namePrefix: eu-
resources: [pod.yaml, local.yaml]
configMapGenerator:
- {name: settings, literals: ['url=https://$(ref:configmap/cluster#domain)', 'tier=$(ref:configmap/local#tier)']}
secretGenerator:
- {name: database, literals: ['password=$(ref:secret/db/login#password)']}
transformers: [render.yaml]
";

const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
  - name: web
    image: example.com/web
    args: ['$(ref:configmap/settings#url)']
    envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: database}}]
";

const LOCAL: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: local, annotations: {config.kubernetes.io/local-config: 'true'}}
data: {tier: gold}
";

/// Hash suffixes and name fix-ups happen only if kustomize gets its annotations back.
fn check_generators(folder: &Folder, flags: &[&str]) {
    folder.write("kustomization.yaml", GENERATORS);
    folder.write("pod.yaml", POD);
    folder.write("local.yaml", LOCAL);
    let render = || <[Value; 3]>::try_from(objects(&build(folder, flags).ok())).unwrap();
    let [settings, pod, login] = render();
    assert_eq!(settings["data"], serde_json::json!({"url": "https://eu1.example.com", "tier": "gold"}));
    assert_eq!(login["data"]["password"], BASE64_STANDARD.encode("not/a@real-one"));

    let name = |object: &Value| object["metadata"]["name"].as_str().unwrap().to_owned();
    assert_eq!(name(&settings).strip_prefix("eu-settings-").unwrap().len(), 10);
    assert_eq!(name(&login).strip_prefix("eu-database-").unwrap().len(), 10);
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["args"][0], "https://eu1.example.com");
    assert_eq!(container["envFrom"][0]["configMapRef"]["name"], name(&settings));
    assert_eq!(container["envFrom"][1]["secretRef"]["name"], name(&login));

    edit(folder, "cluster/objects.yaml", "not/a@real-one", "rotated");
    let [same_settings, _, new_login] = render();
    assert_eq!(name(&same_settings), name(&settings));
    assert_ne!(name(&new_login), name(&login));
}
