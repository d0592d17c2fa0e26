//! Charts from HTTP and OCI repositories, their mirrors, and their place in the cache.

use crate::support::charts::{HELMS, Repository, rendered, shell, template, write_chart, write_fleet};
use crate::support::hosts::{copy, objects};
use crate::support::{Folder, assert_contains};

/// Has the chart `web` packed under `served`, in two versions, with an index.
fn published() -> Folder {
    let folder = Folder::with(&[("values.yaml", "colour: red")]);
    for version in ["1.0.0", "1.1.0"] {
        write_chart(
            &folder,
            ".src/web",
            version,
            &template(&[("version", ".Chart.Version"), ("colour", ".Values.colour")]),
        );
        folder.write(".src/web/values.yaml", "colour: none");
        shell(&folder, "helm package .src/web -d served && helm repo index served").ok();
    }
    folder
}

/// `more` are fields of the chart, and `spec` of the Fleet.
fn use_chart(folder: &Folder, repo: &str, more: &str, spec: &str) {
    let app = format!("{{chart: {{repo: '{repo}', name: web, {more}}}, values: [values.yaml]}}");
    write_fleet(folder, &format!("clusters: [{{name: c, vars: {{V: 1.1.0}}}}], apps: [{app}], {spec}"));
}

#[track_caller]
fn assert_renders(folder: &Folder, script: &str, version: &str) {
    shell(folder, &format!("rm -rf rendered; {script}")).ok();
    assert_eq!(rendered(folder, "c/web")[0]["data"], serde_json::json!({"version": version, "colour": "red"}));
}

const FETCH: &str = "prerender fleet render --fetch-charts";
const OFFLINE: &str = "prerender fleet render";

#[test]
fn a_chart_is_downloaded_once_with_helms_own_login_and_only_if_that_is_allowed() {
    for (helm, is_oci) in HELMS.into_iter().flat_map(|helm| [(helm, false), (helm, true)]) {
        let folder = published();
        let server =
            if is_oci { Repository::oci(&folder, "hunter2") } else { Some(Repository::http(&folder, "hunter2")) };
        let Some(server) = server else { return };
        let url = server.url.clone();
        use_chart(&folder, &url, "version: 1.0.0", "");
        shell(&folder, &format!("{helm}; {OFFLINE}")).fails(&[
            "error[source-unavailable]",
            "web 1.0.0",
            "--fetch-charts",
        ]);
        shell(&folder, &format!("{helm}; {FETCH}")).fails(&["error[download-failed]", "helm registry login"]);
        let login = match url.split('/').nth(2).filter(|_| is_oci) {
            Some(host) => format!(
                "helm registry login --plain-http -u reader -p hunter2 {host}
                 for chart in served/*.tgz; do helm push --plain-http $chart {url}; done"
            ),
            None => format!("helm repo add mine {url} --username reader --password hunter2"),
        };
        assert_renders(&folder, &format!("{helm}; {login}; {FETCH}"), "1.0.0");
        use_chart(&folder, &url, "version: 2.0.0", "");
        shell(&folder, &format!("{helm}; {FETCH}")).fails(&["error[download-failed]", "2.0.0"]);
        use_chart(&folder, &url, "version: '$(ref:V)'", "");
        assert_renders(&folder, &format!("{helm}; {FETCH}"), "1.1.0");
        drop(server);
        assert_renders(&folder, &format!("{helm}; rm -r .cache/v1/builds; {OFFLINE}"), "1.1.0");
        assert_renders(&folder, &format!("{helm}; {FETCH}"), "1.1.0");
    }
}

#[test]
fn a_digest_pins_the_archive_or_its_manifest() {
    let folder = published();
    let Some(registry) = Repository::oci(&folder, "") else { return };
    let push = format!("helm push --plain-http served/web-1.0.0.tgz {} 2>&1 | sed -n 's/^Digest: //p'", registry.url);
    let of_archive = format!("sha256:{}", &shell(&folder, "sha256sum served/web-1.0.0.tgz").ok()[..64]);
    for helm in HELMS {
        for digest in [shell(&folder, &push).ok().trim(), &of_archive] {
            use_chart(&folder, &registry.url, &format!("version: 1.0.0, digest: '{digest}'"), "");
            assert_renders(&folder, &format!("{helm}; rm -rf .cache; {FETCH}"), "1.0.0");
            assert_renders(&folder, OFFLINE, "1.0.0");
        }
    }
    use_chart(&folder, &registry.url, "version: 1.0.0", "");
    shell(&folder, FETCH).ok();
    use_chart(&folder, &registry.url, &format!("version: 1.0.0, digest: 'sha256:{}'", "0".repeat(64)), "");
    shell(&folder, OFFLINE).fails(&["not in the cache"]);
    shell(&folder, FETCH).fails(&["error[download-failed]", &of_archive]);
    for (more, cause) in [("version: '1.x'", "not an exact version"), ("version: 1.0.0, digest: abc", "64 hexadecimal")]
    {
        use_chart(&folder, &registry.url, more, "");
        shell(&folder, FETCH).fails(&["error[invalid-fleet]", cause]);
    }
}

#[test]
fn a_damaged_entry_is_never_used() {
    let folder = published();
    let server = Repository::http(&folder, "");
    for version in ["1.1.0", "1.0.0"] {
        use_chart(&folder, &server.url, &format!("version: {version}"), "");
        shell(&folder, &format!("{FETCH}; ls -t .cache/v1/charts | head -1 > .{version}")).ok();
    }
    let entry = ".cache/v1/charts/$(cat .1.0.0)";
    for damage in ["truncate -s -9", "truncate -s 0", "sed -i '1s/^./g/'", "cp .cache/v1/charts/$(cat .1.1.0)"] {
        shell(&folder, &format!("{damage} {entry}; {OFFLINE}")).fails(&["not in the cache"]);
        assert_renders(&folder, FETCH, "1.0.0");
    }
    assert_renders(&folder, &format!("sed -i 's/red/tan/' .cache/v1/builds/*; {OFFLINE}"), "1.0.0");
    folder.write("served/web-1.0.0.tgz", "<html>Log in</html>");
    shell(&folder, &format!("rm -r .cache; {FETCH}")).fails(&["error[download-failed]"]);
    shell(&folder, &format!("cp served/web-1.1.0.tgz served/web-1.0.0.tgz; {FETCH}"))
        .fails(&["error[download-failed]"]);
}

/// fixtures/cache was written by a released version, and must never be edited.
#[test]
fn a_cache_of_format_1_serves_its_chart() {
    let folder = Folder::with(&[("values.yaml", "colour: red")]);
    copy("fixtures/cache", &folder);
    use_chart(&folder, "http://127.0.0.1:18879", "version: 1.0.0", "");
    assert_renders(&folder, &format!("{OFFLINE} --cache ."), "1.0.0");
}

#[test]
fn a_mirror_is_a_folder_or_another_repository() {
    let folder = published();
    let server = Repository::http(&folder, "");
    let repo = "oci://registry.example.com/team/charts";
    use_chart(&folder, repo, "version: 1.0.0", "mirrors: {'oci://registry.example.com/team': served}");
    assert_renders(&folder, OFFLINE, "1.0.0");
    shell(&folder, &format!("{OFFLINE} --mirror {repo}=.src")).fails(&["is web 1.1.0, and not the chart web 1.0.0"]);
    shell(&folder, &format!("{FETCH} --mirror {repo}=.home")).fails(&["error[source-unavailable]", "web-1.0.0.tgz"]);
    use_chart(&folder, repo, "version: 1.1.0", "");
    assert_renders(&folder, &format!("{OFFLINE} --mirror {repo}=.src"), "1.1.0");
    shell(&folder, &format!("{OFFLINE} --mirror oci://registry.example.com/te=served")).fails(&["not in the cache"]);
    assert_renders(&folder, &format!("{FETCH} --mirror {repo}={}", server.url), "1.1.0");
}

#[test]
fn a_chart_bump_shows_in_a_diff_and_a_missing_base_is_no_creation() {
    let folder = published();
    let server = Repository::http(&folder, "");
    use_chart(&folder, &server.url, "version: 1.0.0", "");
    shell(&folder, "git init -q && git add *.yaml && git -c user.name=t -c user.email=t@example.com commit -qm first")
        .ok();
    use_chart(&folder, &server.url, "version: 1.1.0", "");
    shell(&folder, &format!("{FETCH}; prerender fleet diff --base HEAD"))
        .fails(&["error[source-unavailable]", "web 1.0.0"]);
    let report = shell(&folder, "prerender fleet diff --base HEAD --fetch-charts");
    assert_contains(&report.stdout, &["-1.0.0\n+1.1.0", "1 to update"]);
}

#[test]
fn dependencies_and_a_kustomizations_charts_come_the_same_way() {
    let folder = published();
    let server = Repository::http(&folder, "");
    let url = server.url.clone();
    write_chart(&folder, "app", "1.0.0", "");
    let depend = |dependency: &str| {
        folder.write(
            "app/Chart.yaml",
            format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{{name: web, {dependency}}}]"),
        );
    };
    let version = |script: &str| objects(&shell(&folder, script).ok())[0]["data"]["version"].take();
    depend(&format!("version: '>=1.0.0, <1.1.0', repository: '{url}'"));
    assert_eq!(version("prerender --build app --fetch-charts"), "1.0.0");
    shell(&folder, "prerender --build app").fails(&["has no exact version"]);
    shell(&folder, "helm dependency update app >&2 && rm -r app/charts").ok();
    depend(&format!("version: ^1.0.0, repository: '{url}'"));
    assert_eq!(version("prerender --build app --fetch-charts"), "1.0.0");
    depend(&format!("version: ^1.1.0, repository: '{url}'"));
    shell(&folder, "prerender --build app --fetch-charts").fails(&["helm dependency update"]);
    depend("version: 1.1.0, repository: '@mine'");
    shell(&folder, "prerender --build app --fetch-charts").fails(&["no repository called `@mine`"]);
    assert_eq!(version(&format!("helm repo add mine {url} >&2; prerender --build app --fetch-charts")), "1.1.0");

    folder.write(
        "k/kustomization.yaml",
        format!("helmCharts: [{{name: web, repo: '{url}', version: 1.0.0, releaseName: r}}]"),
    );
    let theirs = objects(&shell(&folder, "cp -R k own && kustomize build --enable-helm own").ok());
    shell(&folder, "prerender --build k --enable-helm --cache .empty").fails(&["error[source-unavailable]"]);
    drop(server);
    assert_eq!(objects(&shell(&folder, "prerender --build k --enable-helm").ok()), theirs);
    assert_eq!(version("prerender --build app"), "1.1.0");
}
