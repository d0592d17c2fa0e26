//! `diff` against fixtures.

use crate::support::{Folder, Run, assert_contains, captures, json_values, prerender, public_data};

fn diff(live: &str, wanted: &str, flags: &[&str]) -> Run {
    Folder::with(&[("live.yaml", live)]).prerender(&[&["diff", "--fixtures", "live.yaml"], flags].concat(), wanted)
}

fn object(kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

fn actions(run: &Run) -> Vec<String> {
    let report = json_values(&run.stdout).pop().unwrap_or_else(|| panic!("{}", run.stderr));
    let line = |object: &serde_json::Value| format!("{} {}", object["action"], object["name"]).replace('"', "");
    report["objects"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn authored_files_match_their_captures() {
    for (authored, capture) in captures() {
        prerender(&["diff", "-n", "app", "--fixtures", capture.to_str().unwrap(), authored.to_str().unwrap()], "").ok();
    }
}

#[test]
fn tailors_pairs_give_its_verdicts() {
    let Some(data) = public_data("tailor") else { return };
    let (stream, config) = ("item-managed-annotations/is", "item-applied-config/dc");
    for (stem, live, wanted, code) in [
        (stream, "", "", 0),
        (stream, "", "-annotation", 3),
        (stream, "-annotation", "", 3),
        (stream, "-annotation", "-annotation", 0),
        (stream, "-annotation", "-annotation-changed", 3),
        (stream, "-annotation", "-different-annotation", 3),
        (stream, "-unmanaged", "-annotation", 0),
        // Tailor takes an annotation for another's if nothing shows who wrote it. Here that is uncertain.
        (stream, "-unmanaged", "", 3),
        (stream, "-unmanaged", "-other-change", 3),
        (config, "", "", 3),
        (config, "-annotation-other", "", 3),
        (config, "-annotation-applied", "", 0),
        (config, "-annotation-tailor", "", 0),
        (config, "-annotation-applied", "-changed", 3),
        ("item-omitted-fields/rolebinding", "", "", 3),
        ("empty-values/bc", "-defaulted", "-defaulted", 0),
        ("empty-values/bc", "-missing-env", "-empty-env", 0),
    ] {
        let [live, wanted] = [("platform", live), ("template", wanted)]
            .map(|(side, case)| format!("{}/{stem}-{side}{case}.yml", data.display()));
        let run = prerender(&["diff", "--fixtures", &live, &wanted], "");
        assert_eq!(run.code, code, "{live} {wanted}: {run:?}");
        assert_contains(&run.stdout, &["0 to create"]);
    }
}

#[test]
fn secrets_are_masked_in_every_format() {
    let state = |pin: &str, password: &str, arguments: &str| {
        object("Secret", "name: db", &format!("stringData: {{pin: {pin}, password: {password}}}"))
            + &object("ConfigMap", "name: copy", &format!("data: {{url: 'db://{password}@host'}}"))
            + &object("Pod", "name: job", &format!("spec: {{containers: [{{name: main, args: {arguments}}}]}}"))
            + &object("Secret", &format!("name: token-{}", password.len()), "stringData: {key: qq}")
    };
    let (live, wanted) =
        (state("zq1", "former-word", "[stale-word]"), state("zq2", "present-word", "[-v, present-word]"));
    for format in ["text", "json", "markdown"] {
        let run = diff(&live, &wanted, &["-o", format]);
        assert_eq!(run.code, 3, "{run:?}");
        assert_contains(&run.stdout, &["pin", "password", "url", "*** (before)", "*** (after)"]);
        for secret in ["zq", "enEx", "enEy", "cXE", "-word", "Zm9ybWVy", "cHJlc2Vud"] {
            assert!(!run.stdout.contains(secret), "{secret} in {}", run.stdout);
        }
    }
    assert_contains(&diff(&live, &wanted, &["--reveal-secrets"]).stdout, &["former-word", "enEy"]);
}

#[test]
fn refused_changes_need_recreation() {
    let claim = |size: &str| {
        object("PersistentVolumeClaim", "name: a", &format!("spec: {{resources: {{requests: {{storage: {size}}}}}}}"))
    };
    let frozen = |value: &str| object("ConfigMap", "name: a", &format!("immutable: true\ndata: {{key: {value}}}"));
    for (live, wanted, action) in [
        (claim("2Gi"), claim("1Gi"), "recreate a"),
        (claim("2Gi"), claim("3Gi"), "update a"),
        (claim("2Gi"), claim("2048Mi"), "unchanged a"),
        (frozen("1Gi"), frozen("1024Mi"), "recreate a"),
    ] {
        assert_eq!(actions(&diff(&live, &wanted, &["-o", "json"])), [action]);
    }
}

#[test]
fn filters_and_prune_choose_objects() {
    let map = |name: &str, value: &str| {
        object("ConfigMap", &format!("name: {name}, labels: {{app: shop}}"), &format!("data: {{key: {value}}}"))
    };
    let live = map("a", "old")
        + &object("Service", "name: gone, labels: {app: shop}", "")
        + &object("Service", "name: foreign", "")
        + &object("Secret", "name: owned, labels: {app: shop}, ownerReferences: [{controller: true}]", "");
    let wanted = map("a", "new") + &map("b", "new");
    let run = |flags: &[&str]| diff(&live, &wanted, &[&["-o", "json"], flags].concat());
    assert_eq!(actions(&run(&["--prune", "-l", "app=shop"])), ["update a", "create b", "delete gone"]);
    assert_eq!(actions(&run(&["--prune", "-l", "app=shop", "--kind", "svc"])), ["delete gone"]);
    assert_eq!(actions(&run(&["--exclude", "cm/b", "--ignore", "cm:/data/key"])), ["unchanged a"]);
    assert_eq!(run(&["--prune"]).code, 2);
    run(&["--name", "typo"]).fails(&["no object is left"]);
    run(&["--allow", "other"]).fails(&["--allow doesn't cover"]);
}

#[test]
fn malformed_history_is_uncertain() {
    let metadata =
        "name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{'}, managedFields: [{fieldsV1: 1}]";
    let run = diff(&object("ConfigMap", metadata, "data: {key: value}"), &object("ConfigMap", "name: a", ""), &[]);
    assert_contains(&run.stderr, &["last-applied", "managedFields", "ConfigMap a"]);
    assert_eq!(run.code, 3);
}

#[test]
fn removing_a_field_is_drift_unless_this_kind_defaults_to_its_value() {
    for (api_version, kind, spec, code) in [
        ("apps/v1", "DaemonSet", r#"{"updateStrategy":{"rollingUpdate":{"maxUnavailable":1}}}"#, 0),
        ("batch/v1", "Job", r#"{"parallelism":1,"backoffLimit":6}"#, 0),
        ("networking.k8s.io/v1", "NetworkPolicy", r#"{"policyTypes":["Ingress"]}"#, 0),
        ("batch/v1", "CronJob", r#"{"jobTemplate":{"spec":{"backoffLimit":6}}}"#, 3),
        ("apps/v1", "Deployment", r#"{"revisionHistoryLimit":9}"#, 3),
    ] {
        let head = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: a\n");
        let applied = format!("kubectl.kubernetes.io/last-applied-configuration: '{{\"spec\":{spec}}}'");
        let live = format!("{head}  annotations:\n    {applied}\nspec: {spec}\n");
        assert_eq!(diff(&live, &format!("{head}spec: {{}}\n"), &[]).code, code, "{kind}");
    }
}

#[test]
fn a_withheld_value_is_an_error_and_not_drift() {
    let service = |name| object("Service", "name: a", &format!("spec: {{externalName: {name}}}"));
    let run = diff(&service("(withheld by prerender)"), &service("db.example"), &[]);
    assert_eq!(run.code, 1, "{}", run.stdout);
    assert!(run.stderr.contains("the recording withholds"), "{}", run.stderr);
}

#[test]
fn an_ignored_value_may_be_withheld() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {pw: cGFzc3dvcmQ=}}";
    let folder = Folder::with(&[("s.yaml", secret)]);
    folder.prerender(&["diff", "--fixtures", "s.yaml", "--record", "r.yaml"], secret).ok();
    folder.prerender(&["diff", "--fixtures", "r.yaml"], secret).fails(&["withholds"]);
    folder.prerender(&["diff", "--fixtures", "r.yaml", "--ignore", "secret:/data"], secret).ok();
}

#[test]
fn a_stray_namespace_does_not_get_a_cluster_scoped_object_pruned() {
    let role = |namespace: &str| {
        let metadata = format!("{{name: reader, namespace: {namespace}, labels: {{app: shop}}}}");
        format!("---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {metadata}\n")
    };
    let run = diff(&role("a"), &role("b"), &["-o", "json", "--prune", "-l", "app=shop"]);
    assert_eq!(actions(&run), ["unchanged reader"]);
}

const CIPHERTEXT: &str = "'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'";

/// `rest` has `SEALED` for each encrypted value.
fn encrypted(kind: &str, metadata: &str, rest: &str) -> String {
    object(kind, metadata, &format!("{rest}\nsops: {{version: 3.9.0, mac: SEALED}}")).replace("SEALED", CIPHERTEXT)
}

#[test]
fn an_encrypted_secret_is_compared_by_its_existence_and_its_keys() {
    let owned =
        "managedFields: [{manager: kustomize-controller, operation: Apply, fieldsV1: {f:data: {f:a: {}, f:b: {}}}}]";
    let stored = object("Secret", &format!("name: s, {owned}"), "type: Opaque\ndata: {a: aHVudGVyMg==, b: /w==}");
    let withheld = stored.replace("aHVudGVyMg==", "(withheld by prerender)");
    for (live, flags) in [(&stored, &[][..]), (&withheld, &[]), (&withheld, &["--fake-secrets"])] {
        for field in ["data", "stringData"] {
            let run = |metadata: &str, data: &str| {
                let run = diff(live, &encrypted("Secret", metadata, &format!("{field}: {{{data}}}")), flags);
                assert!(
                    ["aHVudGVy", "hunter", "ENC[", "sops"].iter().all(|text| !run.stdout.contains(text)),
                    "{run:?}"
                );
                run
            };
            let same = run("name: s", "a: SEALED, b: SEALED");
            assert_contains(&same.stderr, &["note[not-compared]"]);
            assert_contains(&same.ok(), &["0 unchanged, 1 with encrypted values not compared"]);
            for (metadata, data, phrase) in [
                ("name: new", "a: SEALED", "1 to create"),
                ("name: s", "a: SEALED, b: SEALED, c: SEALED", "+  c:"),
                ("name: s", "b: SEALED", "-  a:"),
                ("name: s, labels: {team: shop}", "a: SEALED, b: SEALED", "+    team: shop"),
            ] {
                let run = run(metadata, data);
                assert_eq!(run.code, 3, "{run:?}");
                assert_contains(&run.stdout, &[phrase]);
            }
        }
    }
}

#[test]
fn the_live_values_of_another_encrypted_kind_stay_hidden() {
    let live = object("ConfigMap", "name: c", "data: {url: first-word, gone: second-word, mode: slow}");
    let applied = r#"name: c, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"gone":""}}'}"#;
    let wanted = encrypted("ConfigMap", "name: c", "data: {url: SEALED, mode: fast}");
    let run = diff(&live.replace("name: c", applied), &wanted, &[]);
    assert_contains(&run.stdout, &["-  gone:", "+  mode: fast", "! its encrypted values are not compared"]);
    assert!(run.code == 3 && !run.stdout.contains("-word"), "{run:?}");
}

#[test]
fn an_encrypted_fixture_that_equals_the_input_is_no_drift() {
    let secret = encrypted("Secret", "name: s", "stringData: {a: SEALED}");
    let of_operator = encrypted("SopsSecret", "name: s", "spec: {a: SEALED}").replace("v1", "example.com/v1");
    assert_contains(&diff(&secret, &secret, &[]).ok(), &["1 with encrypted values not compared"]);
    assert_contains(&diff(&of_operator, &of_operator, &[]).ok(), &["1 unchanged"]);
    assert_eq!(actions(&diff(&of_operator, &of_operator.replace("data:A", "data:B"), &["-o", "json"])), ["update s"]);
}

#[test]
fn what_is_uncertain_or_not_looked_up_is_drift_in_every_format() {
    let map = |data: &str| object("ConfigMap", "name: a", &format!("data: {{{data}}}"));
    let secret = object("Secret", "name: a", "stringData: {a: b}");
    for (live, wanted, flags, phrase) in [
        (map("a: b, c: d"), map("a: b"), &[][..], "whether applying removes /data/c"),
        (secret.clone(), secret, &["--defer-secrets"], "--defer-secrets reads no Secret"),
        (map(""), encrypted("Secret", "name: SEALED", ""), &[], "kind or name is encrypted"),
    ] {
        for (format, mark) in
            [("text", "1 uncertain"), ("markdown", "open><summary>uncertain"), ("json", "\"drift\": true")]
        {
            let run = diff(&live, &wanted, &[&["-q", "-o", format], flags].concat());
            assert_eq!(run.code, 3, "{run:?}");
            assert_contains(&run.stdout, &[mark, phrase]);
        }
    }
}

#[test]
fn other_objects_among_the_fixtures_are_no_drift() {
    let map = |name: &str| object("ConfigMap", &format!("name: {name}"), "data: {a: b}");
    let run = diff(&(map("a") + &map("b")), &map("a"), &[]);
    assert_eq!((run.code, &*run.stderr), (0, ""));
}
