//! `--base REV`, with the real Git on local repositories.

use crate::fleet::shell;
use crate::support::{Folder, Run, assert_contains};

/// `put FILE TEXT` and `map FILE VALUE` write a file, and `save` commits. Each script starts in the repository `top`.
const HELPERS: &str = r#"
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
put() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" >"$1"; }
map() { put "$1" "{apiVersion: v1, kind: ConfigMap, metadata: {name: $(basename "$1" .yaml)}, data: {k: '$2'}}"; }
render() { put "$1" "{apiVersion: prerender.krm/v1, kind: Render, spec: $2}"; }
fleet() { put fleet.yaml "{apiVersion: prerender.krm/v1, kind: Fleet, spec: {clusters: $1, apps: $2}}"; }
save() { git add -A && git commit -qm change; }
[[ -d top ]] || git init -q -b main top
cd top
"#;

struct Repository(Folder);

impl Repository {
    fn after(script: &str) -> Self {
        let repository = Self(Folder::with(&[]));
        repository.run(script).ok();
        repository
    }

    fn run(&self, script: &str) -> Run {
        shell(&self.0, &format!("{HELPERS}{script}"))
    }

    /// The script ends in a comparison with a base that renders, and whose report has all of `phrases`.
    #[track_caller]
    fn shows(&self, script: &str, phrases: &[&str]) {
        let run = self.run(script);
        assert!(run.code == 3 && !run.stdout.contains("doesn't render"), "{run:#?}");
        assert_contains(&run.stdout, phrases);
    }
}

const ONE_UPDATE: &str = "0 to create, 1 to update, 0 to recreate, 0 to delete";

#[test]
fn the_base_is_the_merge_base() {
    let repository = Repository::after(
        "map app/web.yaml old; save; git branch topic; map app/other.yaml x; save
        git checkout -q topic; map app/web.yaml new; save",
    );
    for base in ["main", "main...", "main...HEAD"] {
        repository.shows(&format!("prerender diff --strict --base {base} app"), &[ONE_UPDATE]);
    }
    assert_contains(&repository.run("prerender diff --base main app").stderr, &["main has commits that HEAD lacks"]);
    let shallow = "git clone -q --depth 1 --no-single-branch file://$PWD ../shallow; cd ../shallow";
    repository.run(&format!("{shallow}; prerender diff --base origin/main app")).fails(&["git fetch --unshallow"]);
    repository.shows("cd ../shallow; git fetch -q --unshallow; prerender diff --base origin/main app", &[ONE_UPDATE]);
    repository.shows("git merge -q --no-commit main; prerender diff --base main app", &[ONE_UPDATE, "1 unchanged"]);
    let orphan = "save; git checkout -q --orphan alone; save; prerender diff --base main app";
    repository.run(orphan).fails(&["no commit in common", "git worktree add"]);
}

#[test]
fn a_shallow_clone_that_shows_only_an_older_shared_commit_is_refused() {
    // By way of `side`, main is a few commits from the first one. The true merge base is many commits away.
    let repository = Repository::after(
        "map app/web.yaml old; save; git branch side; map app/other.yaml x; save; git branch topic
        for n in {1..6}; do put notes $n; save; done
        git checkout -q side; put more x; save; git checkout -q main; git merge -q --no-edit side
        git checkout -q topic; map app/web.yaml new; save; git branch -qD side
        git clone -q --depth 4 --no-single-branch file://$PWD ../shallow",
    );
    let diff = "prerender diff --base origin/main app";
    repository.run(&format!("cd ../shallow; git merge-base origin/main HEAD >&2; {diff}")).fails(&["too shallow"]);
    repository.shows(&format!("cd ../shallow; git fetch -q --unshallow; {diff}"), &[ONE_UPDATE]);
}

#[test]
fn a_render_gets_the_files_that_it_reads_from_the_base_and_no_others() {
    let repository = Repository::after(
        r#"git config filter.log.smudge "echo %f >> $PWD/../copied; cat"; put .gitattributes '* filter=log'
        map plain/a.yaml '$(ref:cm/live#k) $(ref:V)'; put plain/picture.png x; map plain/.hidden/b.yaml x
        render plain/render.yaml '{fixtures: ["../live/$(ref:C)"], resolve: {varFiles: [../vars/v.env]}}'
        map live/eu/live.yaml old; map live/us/live.yaml old; put vars/v.env V=old; put vars/eu.env C=eu
        put overlay/kustomization.yaml 'resources: [../bases/used]'; put bases/unused/kustomization.yaml '{}'
        put bases/used/kustomization.yaml 'configMapGenerator: [{name: g, files: [text], options: {disableNameSuffixHash: true}}]'
        put bases/used/text old
        put chart/Chart.yaml '{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: l, version: 1.0.0, repository: "file://../lib"}]}'
        put lib/Chart.yaml '{apiVersion: v2, name: l, version: 1.0.0}'; put lib/text old; put values/eu.yaml 'l: {v: old}'
        map lib/templates/h.yaml '{{ .Files.Get "text" | trim }} {{ .Values.v }}'
        fleet '[{name: eu, varFiles: [vars/eu.env]}]' '[{path: "pl*n"}, {path: overlay}, {path: chart, values: ["values/$(ref:cluster).yaml"]}]'
        map unrelated/u.yaml x; save; git grep -l old | xargs sed -i s/old/new/"#,
    );
    let plain = "live/eu/live.yaml plain/a.yaml plain/render.yaml vars/eu.env vars/v.env";
    let overlay = "bases/used/kustomization.yaml bases/used/text overlay/kustomization.yaml";
    let chart = "chart/Chart.yaml lib/Chart.yaml lib/templates/h.yaml lib/text values/eu.yaml";
    let fleet = format!("fleet.yaml {plain} {overlay} {chart}");
    for (command, change, files) in [
        ("diff plain --var-file vars/eu.env", "-  k: old old", plain),
        ("diff --build overlay", "-    old", overlay),
        ("diff --build chart --values values/eu.yaml", "-  k: old old", chart),
        ("fleet diff", "0 to create, 3 to update", &fleet),
    ] {
        repository.shows(&format!("rm -f ../copied; prerender {command} --base HEAD"), &[change]);
        let sorted = |text: &str| std::collections::BTreeSet::from_iter(text.split_whitespace().map(str::to_owned));
        assert_eq!(sorted(&repository.0.read("copied")), sorted(files), "{command}");
    }
}

#[test]
fn links_lead_to_the_bases_own_files_or_to_the_same_ones_outside() {
    let repository = Repository::after(
        r#"map ../outside/o.yaml x; ln -s top ../alias; mkdir app
        for name in a b c d e; do map $name/$name.yaml old; done
        ln -s ../a/a.yaml "$PWD/b" ../../top/c ../../outside app; ln -s "$PWD/../alias/d" app/d
        ln -s e chain; ln -s ../chain/e.yaml app; ln -s app entry; ln -s loop loop
        save; sed -i s/old/new/ ?/?.yaml"#,
    );
    for path in ["app", "entry"] {
        let summary = "0 to create, 5 to update, 0 to recreate, 0 to delete, 1 unchanged";
        repository.shows(&format!("prerender diff --base HEAD {path}"), &[summary]);
    }
    let other_checkout = "git worktree add -q --detach ../other; prerender diff --base ../other app";
    repository.run(other_checkout).fails(&["would be compared with itself"]);
    let absolute = r#"map own/x.yaml '$(ref:cm/a#k)'; render own/render.yaml "{fixtures: [$PWD/a]}"; save"#;
    repository.run(&format!("{absolute}; prerender diff --base HEAD own")).fails(&["a would be compared with itself"]);
}

#[test]
fn a_submodule_matters_only_if_it_is_read() {
    let repository = Repository::after(
        "git init -q ../part; (cd ../part; map db.yaml old; save)
        map app/web.yaml old; put kustomization.yaml 'resources: [app/web.yaml]'
        git submodule -q add file://$PWD/../part shared/part; save
        (cd ../part; map db.yaml new; save); git submodule -q update --remote; map app/web.yaml new; save
        git clone -q --depth 2 --recurse-submodules --shallow-submodules file://$PWD ../shallow; git clone -q . ../bare",
    );
    for (clone, way_out) in [("shallow", "git -C shared/part fetch origin"), ("bare", "git submodule update --init")] {
        for input in ["app", "--build ."] {
            repository.shows(&format!("cd ../{clone}; prerender diff --base HEAD^ {input}"), &[ONE_UPDATE]);
        }
        let run = repository.run(&format!("cd ../{clone}; prerender diff --base HEAD^ app shared"));
        let advice = run.fails(&["can't read shared/part in HEAD^", way_out]);
        let command = advice.split("run `").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
        repository.shows(&format!("cd ../{clone}; {command}; prerender diff --base HEAD^ shared"), &[ONE_UPDATE]);
    }
    repository.run("cd ../bare; git submodule -q deinit --all; prerender diff --base HEAD app shared").ok();
    repository.shows("git mv shared/part app; save; prerender diff --base HEAD~2 app", &["1 to create, 1 to update"]);
    repository.shows("git rm -q app/part; save; prerender diff --base HEAD^ app", &["1 to delete"]);
    repository.run("rm -rf .git/modules; prerender diff --base HEAD^ app").fails(&["if the submodule is gone"]);
}

#[test]
fn a_file_that_a_filter_cannot_give_matters_only_if_it_is_read_and_has_changed() {
    // As with Git LFS when a download fails.
    let repository = Repository::after(
        "git config filter.large.clean cat; git config filter.large.smudge false; git config filter.large.required true
        put .gitattributes '*.bin filter=large'; map app/web.yaml old; put app/picture.bin old; put app/same.bin x
        put app/kustomization.yaml '{resources: [web.yaml], configMapGenerator: [{name: g, files: [same.bin]}]}'
        put reads/kustomization.yaml 'configMapGenerator: [{name: g, files: [data.bin]}]'; put reads/data.bin old
        put chart/Chart.yaml '{apiVersion: v2, name: c, version: 1.0.0}'; put chart/data.bin old; map chart/templates/c.yaml x
        put pointer/kustomization.yaml 'configMapGenerator: [{name: g, files: [data]}]'
        put pointer/data 'version https://git-lfs.github.com/spec/v1'
        save; git grep -l old | xargs sed -i s/old/new/; put pointer/data whole",
    );
    repository.shows("prerender diff --base HEAD --build app", &[ONE_UPDATE, "1 unchanged"]);
    for input in ["reads", "chart", "pointer"] {
        let run = repository.run(&format!("prerender diff --base HEAD --build {input}"));
        run.fails(&[&format!("can't read {input}/data"), "git lfs fetch"]);
    }
}

#[test]
fn a_partial_clone_fetches_what_is_read_in_a_few_requests() {
    let repository = Repository::after(
        "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
        for n in {1..12}; do map apps/a$n/m$n.yaml old; map other/$n.yaml old; done
        fleet '[{name: eu}]' '[{path: apps/*}]'; save; sed -i s/old/new/ apps/*/* other/*; save
        for clone in blob:none tree:0; do
          git clone -q --filter=$clone --sparse file://$PWD ../${clone%:*}; git -C ../${clone%:*} sparse-checkout set apps
        done; cp -R ../blob ../offline",
    );
    for clone in ["blob", "tree"] {
        let script = format!("cd ../{clone}; GIT_TRACE=$PWD.trace prerender fleet diff --base HEAD^");
        repository.shows(&script, &["12 to update"]);
        let fetches = repository.0.read(&format!("{clone}.trace")).matches("built-in: git fetch").count();
        assert!((1..=3).contains(&fetches), "{clone}: {fetches}");
        let missing =
            repository.run(&format!("cd ../{clone}; git rev-list --objects --missing=print HEAD | grep -c '?'"));
        assert_eq!(missing.ok().trim(), "24");
    }
    let offline = "cd ../offline; git remote set-url origin file://$PWD/gone; prerender diff --base HEAD^ apps";
    repository.run(offline).fails(&["partial clone"]);
}
