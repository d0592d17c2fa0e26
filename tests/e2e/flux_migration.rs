//! `migrate --from flux` in a repository, where it follows the Kustomizations and proves its result.

use serde_json::{Value, json};

use crate::support::charts::shell;
use crate::support::flux::{commit, flux_object, kustomization};
use crate::support::{Folder, Run, assert_contains, config_map};

fn repository(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    commit(&folder);
    folder
}

fn migrate(folder: &Folder, paths: &str) -> Run {
    shell(folder, &format!("prerender migrate --from flux --write {paths}"))
}

#[track_caller]
fn refuses(folder: &Folder, paths: &str, words: &[&str]) {
    migrate(folder, paths).fails(words);
    assert_eq!(shell(folder, "git status --short").ok(), "");
}

fn data(folder: &Folder, arguments: &str) -> Value {
    shell(folder, &format!("prerender -o json {arguments}")).json()[0]["data"].clone()
}

fn giving_children(post_build: &str) -> String {
    let patch =
        json!([{"op": "add", "path": "/spec/postBuild", "value": serde_json::from_str::<Value>(post_build).unwrap()}]);
    format!("patches: {}", json!([{"target": {"kind": "Kustomization"}, "patch": patch.to_string()}]))
}

#[test]
fn a_parents_patch_counts_and_a_folder_with_no_variables_stays() {
    let script = config_map("jobs", "{run: 'echo $$ ${LEVEL:-info}'}");
    let folder = repository(&[
        (
            "prod/all.yaml",
            &(kustomization("apps", &giving_children(r#"{"substitute": {"zone": "a.b.c"}}"#))
                + &kustomization("jobs", "")),
        ),
        ("apps/site.yaml", &kustomization("site", "")),
        (
            "site/kustomization.yaml",
            "configMapGenerator: [{name: site, literals: ['host=${zone/./-}', 'pid=$$ $${x}']}]",
        ),
        ("jobs/a.yaml", &script),
    ]);
    migrate(&folder, ".").ok();
    assert_eq!(folder.read("jobs/a.yaml"), script);
    assert_eq!(data(&folder, "--build site --config render.yaml"), json!({"host": "a-b.c", "pid": "$ ${x}"}));
    assert_contains(&migrate(&folder, ".").stderr, &["no file was changed"]);
    migrate(&folder, ".").ok();
}

#[test]
fn one_kustomizations_variable_may_not_reach_anothers_files() {
    let claim = |name: &str| config_map(name, "{size: '${SIZE:=1Gi}'}");
    let folder = repository(&[
        ("notes.yaml", &kustomization("notes", "postBuild: {substitute: {TEAM: docs}}")),
        ("photos.yaml", &kustomization("photos", "postBuild: {substitute: {SIZE: 500Gi}}")),
        ("notes/a.yaml", &claim("notes")),
        ("photos/a.yaml", &claim("photos")),
    ]);
    refuses(&folder, ".", &["flux-system/notes", r#"Flux gives "1Gi", and the migrated files would give "500Gi""#]);
    for (app, size) in [("notes", "1Gi"), ("photos", "500Gi")] {
        migrate(&folder, &format!("{app}.yaml {app}")).ok();
        assert_eq!(data(&folder, app)["size"], size);
    }
}

#[test]
fn what_only_the_build_shows_is_refused() {
    let off = "commonAnnotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}";
    for (more, word) in [
        (off, "would give \"eu\""),
        ("components: [../part]", "name part/a.yaml among the paths"),
        (
            "patches: [{target: {kind: Thing}, patch: '- {op: add, path: /count, value: \"${count}\"}'}]",
            "Flux gives 3,",
        ),
    ] {
        let folder = repository(&[
            ("flux.yaml", &kustomization("web", "postBuild: {substitute: {zone: eu, count: '3'}}")),
            ("web/kustomization.yaml", &format!("resources: [a.yaml]\n{more}\n")),
            ("web/a.yaml", "apiVersion: a/v1\nkind: Thing\nmetadata: {name: t}\nzone: ${zone}\n"),
            (
                "part/kustomization.yaml",
                "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]",
            ),
            ("part/a.yaml", &config_map("part", "{zone: '${zone}'}")),
        ]);
        refuses(&folder, "flux.yaml web", &["error[unfinished-migration]", word]);
    }
}

#[test]
fn a_base_may_not_change_for_a_kustomization_that_has_no_variables() {
    let folder = repository(&[
        ("flux.yaml", &(kustomization("web", "postBuild: {substitute: {a: b}}") + &kustomization("jobs", ""))),
        ("web/kustomization.yaml", "resources: [../base]"),
        ("jobs/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &config_map("a", "{pid: $$}")),
    ]);
    refuses(&folder, ".", &["flux-system/jobs", r#"Flux gives "$$""#]);
}

#[test]
fn variables_stay_with_their_sources_and_no_secret_is_written() {
    let sources = "substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: private}]";
    let secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: flux-system}, stringData: {pw: hunter2-x}}\n";
    let folder = repository(&[
        ("prod/apps.yaml", &kustomization("apps", &format!("postBuild: {{{sources}}}"))),
        ("prod/vars.yaml", &(config_map("vars, namespace: flux-system", "{zone: eu}") + secret)),
        ("apps/web.yaml", &kustomization("web", "postBuild: {substitute: {zone: '${zone}', pw: '${pw}'}}")),
        ("web/a.yaml", &config_map("web", "{zone: '${zone}'}")),
        ("web/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {url: 'u:${pw}'}}"),
    ]);
    migrate(&folder, ".").ok();
    assert!(!shell(&folder, "git diff; cat render.yaml").ok().contains("hunter2"));
    folder.write("live.yaml", config_map("vars, namespace: flux-system", "{zone: us}") + secret);
    assert_eq!(data(&folder, "web --config render.yaml --fixtures live.yaml")["zone"], "us");
}

#[test]
fn what_cannot_be_read_for_sure_is_an_error() {
    let foreign = flux_object("GitRepository", "other", "url: 'https://example.com/other', ref: {tag: v1}")
        + &flux_object("Kustomization", "more", "path: ./more, sourceRef: {kind: GitRepository, name: other}");
    let web = kustomization("web", "postBuild: {substitute: {domain: a}}");
    let folder = repository(&[
        ("prod/web.yaml", &web),
        ("prod/more.yaml", &foreign),
        ("lab/web.yaml", &web.replace("domain: a", "domain: b")),
        ("web/a.yaml", &config_map("a", "{a: '${domain}'}")),
        ("web/typo.yaml", &config_map("b", "{a: '${domian}'}")),
        ("more/a.yaml", &config_map("c", "{a: '${x}'}")),
    ]);
    refuses(&folder, "prod web", &["error[unset-variable]", "did you mean `domain`", "web/typo.yaml"]);
    refuses(&folder, "prod web/a.yaml more", &["error[source-unavailable]", "example.com/other"]);
    refuses(&folder, "prod lab web/a.yaml", &["one cluster at a time"]);
}

#[test]
fn a_migrated_bootstrap_renders_what_flux_built() {
    let patch = giving_children(r#"{"substitute": {"count": "3", "on": "true", "quoted": "\"007\""}}"#);
    let thing = "apiVersion: a/v1\nkind: Thing\nmetadata: {name: 'a-${count}'}\nspec: ['${count}', '${on}', '${quoted}', '${no:=1.5}']\n";
    let folder = repository(&[
        ("prod/kustomization.yaml", &format!("resources: [sync.yaml, thing.yaml]\n{patch}\n")),
        ("prod/sync.yaml", &kustomization("prod", "")),
        ("prod/thing.yaml", thing),
    ]);
    let build = "kustomize build prod | yq 'select(.kind == \"Kustomization\")' > .ks.yaml
flux build kustomization prod --path prod --kustomization-file .ks.yaml --dry-run";
    let spec_of =
        |command: &str| shell(&folder, &format!("{command} | yq -o json 'select(.kind == \"Thing\") | .spec'")).ok();
    let theirs = spec_of(build);
    migrate(&folder, "prod").ok();
    assert_eq!(spec_of("prerender --build prod"), theirs);
    assert_eq!(serde_json::from_str::<Value>(&theirs).unwrap(), json!([3, true, "007", 1.5]));
}

#[test]
fn no_reference_is_left_where_only_flux_reads_it() {
    let variables = "postBuild: {substitute: {a: b}}";
    let folder = repository(&[
        ("web.yaml", &kustomization("web", variables)),
        ("jobs.yaml", &kustomization("jobs", "")),
        ("more.yaml", &kustomization("more", &format!("{variables}, components: [../part]"))),
        ("web/kustomization.yaml", "resources: [../base]"),
        ("jobs/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &config_map("a", "{a: '${a}'}")),
        ("more/a.yaml", &config_map("more", "{}")),
        (
            "part/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]",
        ),
        ("part/a.yaml", &config_map("part", "{a: '${a}'}")),
    ]);
    refuses(&folder, "web web.yaml base", &["builds base/a.yaml too", "jobs.yaml:"]);
    refuses(&folder, "more more.yaml part", &["the `components` of", "move them to the kustomization in more"]);
}
