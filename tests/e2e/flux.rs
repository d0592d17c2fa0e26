//! The objects of a Flux repository. The judge is `flux build kustomization`.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::charts::{rendered, shell};
use crate::support::flux::{RENDER, commit, flux_object, kustomization};
use crate::support::hosts::objects;
use crate::support::{Folder, config_map, deployment, public_data};

/// What Flux builds from the Kustomization `name` in `file`, without the labels by which it knows its own objects.
fn built_by_flux(folder: &Folder, name: &str, path: &str, file: &str) -> Vec<Value> {
    let source = "--local-sources GitRepository/flux-system/flux-system=.";
    let build =
        format!("flux build kustomization {name} --path {path} --kustomization-file {file} --dry-run -r {source}");
    let mut built = objects(&shell(folder, &build).ok());
    for metadata in built.iter_mut().map(|object| object["metadata"].as_object_mut().unwrap()) {
        let labels = metadata["labels"].as_object_mut().unwrap();
        labels.retain(|key, _| {
            !["kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"].contains(&&**key)
        });
        if labels.is_empty() {
            metadata.remove("labels");
        }
    }
    built
}

#[track_caller]
fn assert_same(ours: &[Value], theirs: &[Value]) {
    let lacking =
        |all: &[Value], others: &[Value]| Vec::from_iter(all.iter().filter(|object| !others.contains(object)).cloned());
    assert_eq!(lacking(ours, theirs), lacking(theirs, ours));
    assert!(ours.len() == theirs.len() && !ours.is_empty());
}

fn all_but_root(folder: &Folder, cluster: &str) -> Vec<Value> {
    std::fs::remove_dir_all(folder.path(&format!("rendered/{cluster}/root"))).unwrap();
    rendered(folder, cluster)
}

#[test]
fn every_setting_gives_what_flux_builds() {
    let for_children = json!([{"target": {"kind": "Kustomization", "name": "web"}, "patch":
        "- {op: add, path: /spec/postBuild, value: {substitute: {zone: '${zone}-${zone}', size: '3'}}}"}]);
    let web = "targetNamespace: shop, namePrefix: a-, nameSuffix: -z, components: [../extra, ../none], ignoreMissingComponents: true,
  images: [{name: web, newName: mirror/web}, {name: side, digest: 'sha256:1234'}],
  patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/replicas, value: \"$${size}\"}'}]";
    let two_images = deployment("web", "").replace("}]", "}, {name: b, image: side}]");
    let folder = Folder::with(&[
        (
            "prod/apps.yaml",
            &kustomization("apps", &format!("patches: {for_children}, postBuild: {{substitute: {{zone: eu}}}}")),
        ),
        ("apps/all.yaml", &(kustomization("web", web) + &kustomization("plain", "postBuild: {substitute: {}}"))),
        (
            "apps/more.yml",
            &(kustomization("empty", "") + &kustomization("always", "postBuild: {substituteStrategy: Always}")),
        ),
        (
            "web/kustomization.yaml",
            "resources: [../shared/web.yaml, off.yaml]
images: [{name: web, newTag: '1'}, {name: side, newTag: '2'}]
configMapGenerator: [{name: files, files: [../shared/app.conf]}]",
        ),
        (
            "web/off.yaml",
            &config_map("kept, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}", "{a: '${zone} $$'}"),
        ),
        ("shared/web.yaml", &two_images),
        ("shared/app.conf", "zone=${zone}\npid=$$\n"),
        (
            "extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]",
        ),
        ("extra/a.yaml", &config_map("extra", "{'${zone}': '${other:=default}'}")),
        ("plain/.hidden/a.yaml", &config_map("hidden", "{a: '${zone} $$ $(ref:X)'}")),
        ("plain/nested/kustomization.yaml", "resources: [a.yaml]"),
        ("plain/nested/a.yaml", &config_map("listed", "{}")),
        ("plain/nested/b.yaml", &config_map("unlisted", "{}")),
        ("plain/a.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#),
        ("always/a.yaml", &config_map("always", "{a: 'x${zone:=y} $$'}")),
        ("empty/README", ""),
    ]);
    shell(&folder, RENDER).ok();
    // This version of Flux has no `substituteStrategy` yet.
    assert_eq!(rendered(&folder, "prod/flux-system-always")[0]["data"]["a"], "xy $");
    let others = |objects: Vec<Value>| {
        Vec::from_iter(objects.into_iter().filter(|object| object["metadata"]["name"] != "always"))
    };
    assert_same(
        &others(all_but_root(&folder, "prod")),
        &others(built_by_flux(&folder, "apps", "apps", "prod/apps.yaml")),
    );
}

#[test]
fn generated_placeholders_give_what_flux_builds() {
    let argument = || select(&["a", "*.", ".*", "b.c", "${dot}", "?", "[a-c]", "$$", "x\\/y"][..]);
    let operation = prop_oneof![
        select(&["", "^", "^^", ",", ",,", ":1", ":1:2", ":20", ":x", ":=", "=d"][..]).prop_map(String::from),
        (select(&[":=", ":-", ":+", ":?", "#", "##", "%", "%%"][..]), argument())
            .prop_map(|(sign, text)| [sign, text].concat()),
        (select(&["/", "//", "/#", "/%"][..]), argument(), prop::option::of(argument()))
            .prop_map(|(sign, from, to)| format!("{sign}{from}/{}", to.unwrap_or_default())),
    ];
    let placeholder = (select(&["host", "word", "blank", "count", "lines"][..]), operation)
        .prop_map(|(name, operation)| format!("${{{name}{operation}}}"));
    let text = (select(&["v", "v$$", "v ${#word}", "v: ", "v\n"][..]), placeholder)
        .prop_map(|(start, rest)| [start, &rest, "."].concat());
    let mut runner = TestRunner::deterministic();
    let texts = prop::collection::vec(text, 600).new_tree(&mut runner).unwrap().current();
    let typed =
        ["${count}", "${flag}", "${blank}", "${list}", "${quote}${count}${quote}", "${none:=\"5\"}", "a${comment}"];
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "t"}, "texts": texts, "typed": typed});
    let variables = json!({"host": "a.b.c.a", "word": "Ea/x/y", "blank": "", "count": "0123", "lines": "a\nb", "dot": ".",
        "flag": "yes", "list": "[a, b]", "quote": "\"", "comment": " # b"});
    let folder = Folder::with(&[
        ("prod/app.yaml", &kustomization("app", &format!("postBuild: {{substitute: {variables}}}"))),
        ("app/thing.yaml", &thing.to_string()),
    ]);
    shell(&folder, RENDER).ok();
    let canonical = "prerender rendered/prod/flux-system-app -o json";
    let (ours, theirs) =
        (shell(&folder, canonical).json().remove(0), built_by_flux(&folder, "app", "app", "prod/app.yaml").remove(0));
    for (at, written) in texts.iter().enumerate() {
        assert_eq!(ours["texts"][at], theirs["texts"][at], "{written}");
    }
    assert_eq!(ours["typed"], theirs["typed"]);
}

#[test]
fn an_artifact_has_the_files_that_its_rules_copy() {
    let rules = "[{from: '@r/base/**', to: '@artifact/app/', exclude: ['*.skip.yaml']}, {from: '@r/more/', to: '@artifact/app/'},
  {from: '@r/over.yaml', to: '@artifact/app/a.yaml', strategy: Merge}, {from: '@r/single/*.yaml', to: '@artifact/app/'}]";
    let generator = format!(
        "sources: [{{alias: r, kind: GitRepository, name: flux-system}}], artifacts: [{{name: made, copy: {rules}}}]"
    );
    let spec = "path: ./app, sourceRef: {kind: ExternalArtifact, name: made}, commonMetadata: {labels: {team: shop}}";
    let folder = Folder::with(&[
        (
            "prod/all.yaml",
            &(flux_object("ArtifactGenerator", "g", &generator) + &flux_object("Kustomization", "app", spec)),
        ),
        ("base/a.yaml", &config_map("a", "{own: base, both: base}")),
        ("base/b.skip.yaml", &config_map("skipped", "{}")),
        ("more/c.yaml", &config_map("c", "{}")),
        ("single/d.yaml", &config_map("d", "{}")),
        ("single/deep/e.yaml", &config_map("deep", "{}")),
        ("over.yaml", "data: {both: over}"),
    ]);
    shell(&folder, RENDER).ok();
    let made = rendered(&folder, "prod/flux-system-app");
    assert_eq!(Vec::from_iter(made.iter().map(|object| &object["metadata"]["name"])), ["a", "c", "d"]);
    assert_eq!(
        (&made[0]["data"], &made[0]["metadata"]["labels"]),
        (&json!({"own": "base", "both": "over"}), &json!({"team": "shop"}))
    );
    folder.write(
        "prod/all.yaml",
        folder.read("prod/all.yaml").replace("'@artifact/app/a.yaml'", "'@artifact/../a.yaml'"),
    );
    shell(&folder, RENDER).fails(&["the ArtifactGenerator's rule for `@r/over.yaml` is malformed"]);
}

#[test]
fn what_a_source_ignores_is_not_deployed() {
    let source =
        flux_object("GitRepository", "flux-system", "url: 'https://git.example.com/own', ignore: by-source.yaml");
    let folder = Folder::with(&[
        ("prod/all.yaml", &(kustomization("app", "") + &source)),
        (".sourceignore", "/app/drafts/\n"),
        ("app/drafts/a.yaml", &config_map("draft", "{}")),
        ("app/by-source.yaml", &config_map("ignored", "{}")),
        ("app/.sops.yaml", "creation_rules: []"),
        ("app/a.yaml", &config_map("a", "{}")),
    ]);
    commit(&folder);
    shell(&folder, &format!("{RENDER} && prerender fleet diff --flux prod --base HEAD")).ok();
    assert_eq!(rendered(&folder, "prod/flux-system-app").len(), 1);
}

#[test]
fn a_public_repository_gives_what_flux_builds_and_its_shared_claim_shows_everywhere() {
    let Some(original) = public_data("repositories/home-ops") else { return };
    let folder = Folder::with(&[]);
    shell(&folder, &format!("cp -R {}/. . && chmod -R u+w .", original.display())).ok();
    commit(&folder);
    let theirs = built_by_flux(&folder, "cluster-apps", "kubernetes/apps", "kubernetes/flux/cluster/ks.yaml");
    shell(&folder, "prerender fleet render --flux kubernetes/flux/cluster").ok();
    // This one needs a Secret. Flux's dry run reads none, and so substitutes nothing there.
    assert_same(&all_but_root(&folder, "cluster"), &theirs);

    shell(&folder, "sed -i s/5Gi/10Gi/ kubernetes/components/kopiur/backup/pvc.yaml").ok();
    let diff = "prerender fleet diff --flux kubernetes/flux/cluster --base HEAD --waive source-unavailable -o json";
    let changed = crate::support::flux::actions(&shell(&folder, diff).stdout);
    let after = built_by_flux(&folder, "cluster-apps", "kubernetes/apps", "kubernetes/flux/cluster/ks.yaml");
    let grown = after.iter().filter(|object| !theirs.contains(object));
    let mut grown = Vec::from_iter(
        grown.map(|object| format!("update PersistentVolumeClaim {}", object["metadata"]["name"].as_str().unwrap())),
    );
    grown.sort_by_key(|line| changed.iter().position(|other| other == line));
    assert!(changed == grown && grown.len() > 10, "{changed:?} {grown:?}");
}
