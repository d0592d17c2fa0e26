//! How the report of `diff` and `fleet diff` is arranged.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, config_map};

const WORKLOAD: &str =
    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: APP}\nspec:\n  replicas: $(ref:APP | default 6)
  selector: {matchLabels: {app: APP}}\n  template:\n    metadata: {labels: {app: APP}}\n    spec:\n      containers:
      - {name: proxy, image: 'proxy:1', env: [{name: MODE, value: live}]}\n";

/// The same fleet in the folder `base` and in `new`: 20 apps on 10 clusters, of which the first seven have `env: prod`.
struct Fleet(Folder);

impl Fleet {
    fn new() -> Self {
        let cluster = |n| {
            format!(
                "  - {{name: c{n}, labels: {{env: {}}}, vars: {{ZONE: z{n}, END{n}: 1}}}}\n",
                if n < 7 { "prod" } else { "test" }
            )
        };
        let spec = String::from_iter((0..10).map(cluster));
        let folder = Folder::with(&[]);
        for side in ["base", "new"] {
            folder.write(&format!("{side}/fleet.yaml"), format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec:\n  apps: [{{path: 'apps/*'}}]\n  clusters:\n{spec}"));
            (0..20).for_each(|n| {
                _ = folder.write(&format!("{side}/apps/a{n}/a.yaml"), WORKLOAD.replace("APP", &format!("a{n}")))
            });
        }
        Self(folder)
    }

    fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.0.read(&format!("new/{file}"));
        assert_contains(&text, &[from]);
        self.0.write(&format!("new/{file}"), text.replace(from, to));
        self
    }

    fn edit_apps(&self, from: &str, to: &str) -> &Self {
        (0..20).fold(self, |fleet, n| fleet.edit(&format!("apps/a{n}/a.yaml"), from, to))
    }

    fn report(&self, format: &str) -> String {
        let mut command = crate::support::command(crate::support::BINARY);
        let run = crate::support::run(
            command.current_dir(self.0.path("new")).args(["fleet", "diff", "--base", "../base", "-o", format]),
            "",
        );
        assert_eq!(run.code, 3, "{}", run.stderr);
        run.stdout
    }
}

#[test]
fn the_risks_come_first_and_a_shared_change_stands_once() {
    let fleet = Fleet::new();
    fleet
        .edit_apps("proxy:1", "proxy:2")
        .edit_apps("live}", "live}, {name: URL, value: 'https://$(ref:ZONE).example.com'}");
    fleet.edit("fleet.yaml", "END3: 1", "a15: 0").edit("fleet.yaml", "END4: 1", "a16: 7");
    fleet.edit("apps/a1/a.yaml", "{app: a1}", "{app: other}").0.write("base/apps/a2/b.yaml", config_map("old", "{}"));
    let markdown = fleet.report("markdown");
    let first_screen = Vec::from_iter(markdown.lines().take(20)).join("\n");
    assert_contains(
        &first_screen,
        &[
            "190 to update, 10 to recreate, 10 to delete",
            "| 16 apps | 1 update | 1 update | 1 update |",
            "- **Deleted** on all 10 clusters: `ConfigMap default/old` of `a2`\n- **Needs re-creation** on all 10 clusters",
            "- **Replicas go to 0** on `c3`: `Deployment default/a15` of `a15`\n- **Only one cluster gets this** on `c4`",
        ],
    );
    for report in [&markdown, &fleet.report("text")] {
        assert_eq!(["proxy:2", "name: URL"].map(|line| report.matches(line).count()), [1, 1], "{report}");
        assert_contains(report, &["https://$(ref:ZONE).example.com", "!   z9 on c9\n"]);
    }
    let json: Value = serde_json::from_str(&fleet.report("json")).unwrap();
    let risks = Vec::from_iter(json["risks"].as_array().unwrap().iter().map(|risk| &risk["risk"]));
    assert_eq!(json!(risks), json!(["deletion", "recreation", "no-replicas", "one-cluster"]));
    assert!(json["groups"].as_array().unwrap().iter().any(|group| group["objects"].as_array().unwrap().len() == 20));
}

#[test]
fn clusters_are_named_by_their_label_and_a_changed_value_by_each_cluster() {
    let fleet = Fleet::new();
    fleet.edit("fleet.yaml", "prod}, vars: {", "prod}, vars: {a1: 2, ").edit("fleet.yaml", "END", "a2: 1");
    let fleet_file = fleet.0.read("new/fleet.yaml").replace(": 1}}", "}}");
    fleet.0.write("new/fleet.yaml", fleet_file);
    let report = fleet.report("text");
    assert_contains(
        &report,
        &["a1: update Deployment default/a1 on env=prod (7 clusters)", "6 → 10 on c0, as shown\n", "6 → 19 on c9\n"],
    );
    assert!(!report.contains("one cluster"), "{report}");
}

#[test]
fn at_the_size_limit_repeats_are_cut_and_never_a_risk() {
    let fleet = Fleet::new();
    for n in 0..400 {
        for (side, value) in [("base", "old"), ("new", "new")] {
            let text = format!("{value}-{n}-{}", "x".repeat(100));
            fleet.0.write(&format!("{side}/apps/a0/{n}.yaml"), config_map(&format!("c{n}"), &format!("{{k: {text}}}")));
        }
        fleet.0.write(&format!("base/apps/a1/{n}.yaml"), config_map(&format!("gone{n}"), "{}"));
    }
    let markdown =
        fleet.edit("fleet.yaml", "END9: 1", "a9: 0").edit("apps/a8/a.yaml", "proxy:1", "proxy:2").report("markdown");
    assert!(markdown.len() <= 60_000);
    assert_contains(
        &markdown,
        &["Replicas go to 0", "-6\n+0\n", "+proxy:2", "default/gone399`", "more changes didn't fit"],
    );
}

fn between(before: &str, after: &str, format: &str) -> String {
    Folder::with(&[("old.yaml", before), ("new.yaml", after)])
        .run(&format!("diff --base old.yaml new.yaml -o {format}"), "")
        .stdout
}

#[test]
fn a_large_diff_of_one_app_fits_a_comment() {
    let lines = |word: &str| {
        config_map("a", &json!({"k": String::from_iter((0..9000).map(|n| format!("{word} {n}\n")))}).to_string())
    };
    let markdown = between(&lines("old"), &lines("new"), "markdown");
    assert!(markdown.len() < 10_000 && markdown.contains("more lines were cut"));
}

#[test]
fn users_text_neither_hides_nor_commands() {
    let with = |text: &str| {
        config_map("a", &json!({"host": text, "script": format!("::error::boom\n##[error]{text}\n")}).to_string())
    };
    for format in ["text", "markdown", "json"] {
        let report = between(&with("db"), &with("d\u{200b}b\u{202e}\u{a0}"), format);
        assert!(
            !report.contains(['\u{200b}', '\u{202e}', '\u{a0}']) && report.to_lowercase().contains("200b"),
            "{report}"
        );
        assert!(!report.contains("##[") && report.lines().all(|line| !line.trim_start().starts_with("::")), "{report}");
    }
    let named = |value: &str| config_map("'</code>@a|b'", &format!("{{k: '{value}'}}"));
    assert_contains(
        &between(&named("a"), &named("<b>"), "markdown"),
        &["&lt;/code&gt;@a|b</code>", "<code>&lt;b&gt;</code>"],
    );
}

#[test]
fn between_revisions_only_a_real_change_needs_re_creation() {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}";
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {containers: [{name: a, image: 'a:1'}]}}}}";
    let hook = &job.replacen("name: a", "name: a, annotations: {helm.sh/hook: pre-upgrade}", 1);
    for (before, from, to, needs_it) in [
        (claim, "2Gi", "3Gi", false),
        (claim, "2Gi", "2048Mi", false),
        (claim, "2Gi", "1Gi", true),
        (claim, "spec: {", "spec: {volumeMode: Filesystem, ", false),
        (claim, "spec: {", "spec: {volumeMode: Block, ", true),
        (job, "a:1", "a:2", true),
        (job, "image:", "imagePullPolicy: IfNotPresent, image:", false),
        (
            "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: []}}",
            "ports",
            "clusterIP: None, ports",
            true,
        ),
        (hook, "a:1", "a:2", false),
    ] {
        assert_eq!(between(before, &before.replace(from, to), "text").contains("1 to recreate"), needs_it, "{to}");
    }
}

#[test]
fn a_generated_object_with_a_new_hash_is_one_update() {
    let generated =
        |hash: &str, value: &str| config_map(&format!("web-{hash}"), &format!("{{k: {value}}}")) + "immutable: true\n";
    let report = between(&generated("2456789bcd", "old"), &generated("fghkmt2456", "new"), "text");
    assert_contains(&report, &["-  k: old\n+  k: new", "0 to create, 1 to update, 0 to recreate, 0 to delete"]);
}

#[test]
fn a_fleet_that_the_base_lacks_is_said_to_hide_deletions() {
    let fleet = Fleet::new();
    std::fs::remove_file(fleet.0.path("base/fleet.yaml")).unwrap();
    assert_contains(
        &fleet.report("markdown"),
        &["> The base has no `fleet.yaml`, so all objects count as new, and deletions don't show."],
    );
}
