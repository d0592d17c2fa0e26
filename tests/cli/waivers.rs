//! The table of messages, and the three ways to waive one.

use crate::support::{Folder, assert_contains, command, config, json_values, prerender, read, repository, run};

const UNMATCHED: &str = "resolve: {exclude: [{name: nobody}]}";

/// `check` fails on its one value, which is a number.
fn broken(name: &str, annotations: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: {annotations}}}, data: {{k: 1}}}}\n"
    )
}

#[test]
fn the_manual_lists_the_codes_that_the_program_has() {
    let printed = prerender(&["help", "messages"], "").ok();
    if std::env::var_os("UPDATE_EXAMPLES").is_some() {
        std::fs::write(repository().join("docs/messages.md"), &printed).unwrap();
    }
    assert!(read("docs/messages.md") == printed, "run this test with UPDATE_EXAMPLES=1");
}

#[test]
fn a_flag_or_the_config_makes_an_error_a_note() {
    let folder = Folder::with(&[("a.yaml", &broken("a", "{}")), ("c.yaml", &config("{waive: [invalid-field]}"))]);
    folder.prerender(&["check", "a.yaml"], "").fails(&["error[invalid-field]"]);
    folder.prerender(&["check", "a.yaml", "--waive", "required-field"], "").fails(&["error[invalid-field]"]);
    for flags in [["--waive", "required-field,invalid-field"], ["--config", "c.yaml"]] {
        let waived = folder.prerender(&[&["check", "a.yaml", "--strict"], &flags[..]].concat(), "");
        assert_contains(&waived.stderr, &["note[invalid-field]"]);
        waived.ok();
    }
}

#[test]
fn an_annotation_waives_only_for_its_own_object() {
    let input = broken("a", "{prerender.krm/waive: 'unknown-field, invalid-field'}") + &broken("b", "{}");
    let messages = json_values(&prerender(&["check", "--message-format", "json"], &input).fails(&[]));
    let levels = messages.iter().map(|message| [&message["object"]["name"], &message["severity"], &message["code"]]);
    assert_eq!(Vec::from_iter(levels), [["a", "note", "invalid-field"], ["b", "error", "invalid-field"]]);
}

#[test]
fn a_waiver_holds_for_a_message_that_came_before_the_config() {
    let folder = Folder::with(&[("app/a.yaml", &broken("a", "{}"))]);

    run(command("mkfifo").arg(folder.path("app/b.yaml")), "").ok();
    folder.prerender(&["app"], "").fails(&["error[skipped-file]"]);
    folder.write("app/render.yaml", config("{waive: [skipped-file]}"));
    assert_contains(&folder.prerender(&["app", "--strict"], "").ok(), &["name: a"]);
}

#[test]
fn a_fleet_waives_for_all_its_renders_and_an_apps_config_for_its_own() {
    let fleet = |waived: &str| {
        let spec = format!("{{waive: [{waived}], clusters: [{{name: eu1}}], apps: [{{path: 'apps/*'}}]}}");
        format!("{{apiVersion: prerender.krm/v1, kind: Fleet, spec: {spec}}}")
    };
    let folder = Folder::with(&[
        ("fleet.yaml", &fleet("")),
        ("apps/a/a.yaml", &broken("a", "{}")),
        ("apps/a/render.yaml", &config(&format!("{{waive: [unmatched-rule], {UNMATCHED}}}"))),
        ("apps/b/b.yaml", &broken("b", "{}")),
        ("apps/b/render.yaml", &config(&format!("{{{UNMATCHED}}}"))),
    ]);
    let flags = ["fleet", "render", "-q", "--strict", "--message-format", "json"];
    let failed = json_values(&folder.prerender(&flags, "").fails(&[]));
    assert_eq!(Vec::from_iter(failed.iter().map(|message| &message["renders"][0])), ["eu1/b"]);
    folder.write("fleet.yaml", fleet("unmatched-rule"));
    folder.prerender(&["fleet", "render", "--strict"], "").ok();
    assert_eq!(folder.files_in("rendered/eu1/b").len(), 2);
}

#[test]
fn a_deferring_run_passes_its_waivers_on_to_the_second_run() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: '$(ref:secret/db#k | encoded)'}}";
    let live = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {k: 'not base64!'}}";
    let folder = Folder::with(&[("app/a.yaml", secret), ("live.yaml", live)]);
    folder.prerender(&["app", "--fixtures", "live.yaml", "--strict"], "").fails(&["error[invalid-base64]"]);
    folder.prerender(&["app", "--defer-secrets", "--out-dir", "out", "--waive", "invalid-base64"], "").ok();
    folder.prerender(&["out", "--fixtures", "live.yaml", "--strict"], "").ok();
}

#[test]
fn a_secrets_annotation_is_not_quoted() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {prerender.krm/waive: hunter2}}}";
    assert!(!prerender(&[], secret).fails(&["error[invalid-waiver]"]).contains("hunter2"));
}

#[test]
fn a_guard_a_fault_with_no_result_or_an_unknown_code_is_refused_wherever_it_is_waived() {
    let causes = [
        ("misplaced-secret", "it is a guard"),
        ("read-refused", "it is a guard"),
        ("outside-repository", "it is a guard"),
        ("missing-object", "it leaves no result"),
        ("invalid-feild", "did you mean `invalid-field`?"),
    ];
    for (code, cause) in causes {
        let folder = Folder::with(&[("c.yaml", &config(&format!("{{waive: [{code}]}}")))]);
        let by_flag = folder.prerender(&["--waive", code], &broken("a", "{}"));
        assert_eq!(by_flag.code, 2);
        assert_contains(&by_flag.stderr, &[cause]);
        folder.prerender(&["-c", "c.yaml"], &broken("a", "{}")).fails(&["error[invalid-config]", cause]);
        let annotated = broken("a", &format!("{{prerender.krm/waive: {code}}}"));
        folder.prerender(&[], &annotated).fails(&["error[invalid-waiver]", cause]);
    }
}

#[test]
fn a_span_is_the_bytes_of_the_fault_and_never_the_length_of_a_secret() {
    let span_in = |text: &str, command: &str| {
        let folder = Folder::with(&[("a.yaml", text)]);
        let messages = json_values(&folder.prerender(&[command, "a.yaml", "--message-format", "json"], "").fails(&[]));
        let [start, end] = ["start", "end"].map(|key| messages[0]["span"][key].as_u64().unwrap() as usize);
        text[start..end].to_owned()
    };
    let map =
        "\u{feff}# é\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {k: x-$(ref:GONE)-y}\r\n";
    assert_eq!(span_in(map, "render"), "$(ref:GONE)");
    assert_eq!(span_in(&broken("a", "{}"), "check"), "1");
    assert_eq!(span_in("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: 123456}}", "check"), "");
}
