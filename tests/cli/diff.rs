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
        (stream, "-unmanaged", "", 0),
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
fn malformed_history_is_a_warning() {
    let metadata =
        "name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{'}, managedFields: [{fieldsV1: 1}]";
    let run = diff(&object("ConfigMap", metadata, "data: {key: value}"), &object("ConfigMap", "name: a", ""), &[]);
    assert_contains(&run.stderr, &["last-applied", "managedFields", "ConfigMap a"]);
    run.ok();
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
