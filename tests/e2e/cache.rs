//! A build is kept, and a change to anything that goes into it builds again.

use std::os::unix::fs::PermissionsExt;

use crate::support::charts::{shell, template, write_chart, write_fleet};
use crate::support::{Folder, assert_contains, config_map};

const RENDER: &str = "prerender fleet render";

/// A chart with a dependency, and an overlay. Both programs are called through scripts that count their builds.
fn counted() -> Folder {
    let folder = Folder::with(&[
        ("app/values.yaml", "a: 1\n"),
        ("app/note.txt", "one\n"),
        ("v.yaml", "b: $(ref:B)\n"),
        ("motd.txt", "one\n"),
        ("base/kustomization.yaml", "resources: [a.yaml]\nconfigMapGenerator: [{name: g, files: [link.txt]}]\n"),
        ("base/a.yaml", &config_map("base", "{k: one}")),
        ("base/one.txt", "one\n"),
        ("base/two.txt", "two\n"),
        ("overlay/kustomization.yaml", "resources: [../base]\n"),
    ]);
    let asks = [
        ("values", "toJson .Values"),
        ("note", ".Files.Get \"note.txt\""),
        ("version", ".Capabilities.KubeVersion.Version"),
    ];
    write_chart(&folder, "app", "1.0.0", &template(&asks));
    write_chart(&folder, "part", "1.0.0", &config_map("part", "{k: one}"));
    let dependency = "dependencies: [{name: part, version: 1.0.0, repository: 'file://../part'}]\n";
    folder.write("app/Chart.yaml", folder.read("app/Chart.yaml") + dependency);
    let chart = "{path: app, namespace: one, releaseName: one, values: [v.yaml], helm: {skipCrds: false, valuesObject: {c: 1}, \
                 parameters: [{name: d, value: 1}], fileParameters: [{name: e, path: motd.txt}]}}";
    let clusters = "{name: c, vars: {B: 1}, kubeVersion: 1.31.0, apiVersions: [a.io/v1]}";
    let clusters = [clusters.to_owned(), clusters.replace("name: c", "name: twin")].join(", ");
    write_fleet(
        &folder,
        &format!("clusters: [{clusters}], apps: [{chart}, {{path: overlay, kustomize: {{namePrefix: one-}}}}]"),
    );
    for (program, verb) in [("kustomize", "build"), ("helm", "template")] {
        let real = shell(&folder, &format!("command -v {program}")).ok();
        let count = format!("[ \"$1\" = {verb} ] && echo {program} >> {}", folder.path(".calls"));
        let script =
            folder.write(&format!(".bin/{program}"), format!("#!/bin/sh\n{count}\nexec {} \"$@\"\n", real.trim()));
        std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    }
    shell(&folder, "ln -s one.txt base/link.txt").ok();
    folder
}

/// How often `script` has Helm and kustomize build.
fn builds(folder: &Folder, script: &str) -> [usize; 2] {
    let run = shell(folder, &format!("export PATH=$PWD/.bin:$PATH PRERENDER_CONFINEMENT=check; : > .calls; {script}"));
    assert!([0, 3].contains(&run.code), "{script}: {run:?}");
    ["helm", "kustomize"].map(|program| folder.read(".calls").matches(program).count())
}

#[test]
fn a_change_to_any_input_of_a_build_misses_the_cache() {
    let folder = counted();
    // A kustomization is built as it is, and once more for kustomize's notes on its objects.
    let (chart, overlay) = ([1, 0], [0, 2]);
    assert_eq!(builds(&folder, RENDER), [1, 2]);
    let in_fleet = |from: &str, to: &str| format!("sed -i 's#{from}#{to}#g' fleet.yaml");
    for (change, expected) in [
        ("touch app/* base/*; echo x > unrelated.txt".into(), [0, 0]),
        ("echo '# more' >> app/templates/all.yaml".into(), chart),
        ("echo 'z: 1' >> app/values.yaml".into(), chart),
        ("echo two > app/note.txt".into(), chart),
        ("echo x > app/.helmignore".into(), chart),
        ("mv app/templates/all.yaml app/templates/other.yaml".into(), chart),
        ("sed -i s/one/two/ part/templates/all.yaml".into(), chart),
        ("echo 'y: 1' >> v.yaml".into(), chart),
        ("echo two > motd.txt".into(), chart),
        (in_fleet("B: 1", "B: 2"), chart),
        (in_fleet("c: 1", "c: 2"), chart),
        (in_fleet("value: 1", "value: 2"), chart),
        (in_fleet("skipCrds: false", "skipCrds: true"), chart),
        (in_fleet("namespace: one", "namespace: two"), chart),
        (in_fleet("releaseName: one", "releaseName: two"), chart),
        (in_fleet("1.31.0", "1.32.0"), chart),
        (in_fleet("a.io", "b.io"), chart),
        ("echo '# another' >> .bin/helm".into(), chart),
        ("sed -i s/one/two/ base/a.yaml".into(), overlay),
        ("echo 'nameSuffix: -x' >> overlay/kustomization.yaml".into(), overlay),
        ("ln -sf two.txt base/link.txt".into(), overlay),
        (in_fleet("namePrefix: one", "namePrefix: two"), overlay),
        ("echo '# another' >> .bin/kustomize".into(), overlay),
    ] {
        assert_eq!(builds(&folder, &format!("{change}; {RENDER}")), expected, "{change}");
    }
    let steered = "HELM_NAMESPACE=other KUSTOMIZE_ENABLE_MANAGEDBY_LABEL=on";
    assert_eq!(builds(&folder, &format!("{RENDER} --verify")), [0, 0]);
    shell(&folder, &format!("{steered} PRERENDER_CONFINEMENT=check {RENDER} --verify --cache .cold")).ok();
}

#[test]
fn a_build_that_looks_up_is_kept_with_its_answers() {
    let folder = counted();
    let second = r#"lookup "v1" "ConfigMap" "x" (lookup "v1" "ConfigMap" "x" "a").data.next | toJson"#;
    write_chart(&folder, "asks", "1.0.0", &template(&[("k", second)]));
    for (next, value, expected) in [("b", 1, 1), ("b", 1, 0), ("b", 2, 1), ("c", 1, 1), ("b", 1, 0), ("b", 2, 0)] {
        folder.write(
            "live.yaml",
            config_map("a", &format!("{{next: {next}}}")) + &config_map(next, &format!("{{k: v{value}}}")),
        );
        assert_eq!(
            builds(&folder, "prerender --build asks --helm-lookup --fixtures live.yaml --record r.yaml > out"),
            [expected, 0]
        );
        [folder.read("out"), folder.read("r.yaml")]
            .iter()
            .for_each(|text| assert_contains(text, &[&format!("v{value}")]));
    }
}

#[test]
fn both_sides_of_a_diff_share_a_build() {
    let folder = counted();
    let commit = "git init -q && git add * && git -c user.name=t -c user.email=t@example.com commit -qm first";
    assert_eq!(builds(&folder, &format!("{commit}; prerender fleet diff --base HEAD")), [1, 2]);
    assert_eq!(builds(&folder, "echo two > app/note.txt; prerender fleet diff --base HEAD"), [1, 0]);
    assert_eq!(builds(&folder, "prerender diff --base HEAD --build overlay --cache .cold"), [0, 2]);
}

#[test]
fn a_build_with_a_secret_or_a_made_up_value_is_never_kept() {
    let folder = counted();
    folder.write("s/kustomization.yaml", "secretGenerator: [{name: s, literals: [password=hunter2-x]}]");
    write_chart(&folder, "random", "1.0.0", &template(&[("k", "uuidv4")]));
    for _ in 0..2 {
        assert_eq!(builds(&folder, "prerender --build s random"), [2, 2]);
    }
    assert!(folder.files_in(".cache").values().all(|text| !text.contains("aHVudGVy")));
}

#[test]
fn the_default_folder_is_the_users_and_may_be_unwritable() {
    let folder = counted();
    let build = "unset PRERENDER_CACHE; prerender --build overlay";
    assert_eq!([(); 2].map(|()| builds(&folder, build)), [[0, 2], [0, 0]]);
    let kept = "find .home/.cache/prerender/v1/builds -type f";
    shell(&folder, &format!("{kept} -exec touch -d '40 days ago' {{}} +; echo '#' >> base/a.yaml; {build}")).ok();
    assert_eq!(shell(&folder, kept).ok().lines().count(), 1);
    assert_contains(&shell(&folder, "prerender --build overlay --cache motd.txt --strict").ok(), &["k: one"]);
}
