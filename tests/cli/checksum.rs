use crate::support::{Folder, config, prerender};

const WORKLOAD: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:
      containers: [{env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}], envFrom: [{configMapRef: {name: c}}]}]\n";

fn input(secret: &str, data: &str) -> String {
    format!(
        "{WORKLOAD}---\n{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, {secret}}}
---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {data}}}\n"
    )
}

fn checksum(flags: &[&str], input: &str) -> String {
    let output = prerender(&[&["checksum", "-o", "json"], flags].concat(), input).ok();
    output.split_once("prerender.krm/checksum").unwrap().1.split('"').nth(2).unwrap().to_owned()
}

#[test]
fn only_consumed_data_counts() {
    let folder = Folder::with(&[]);
    let of = |secret, data| checksum(&[&folder.write("app.yaml", input(secret, data))], "");
    let first = of("stringData: {a: x}", "{k: v, l: w}");
    assert_eq!(first, of("data: {unused: eQ==, a: eA==}", "{l: w, k: v}"));
    assert_ne!(first, of("stringData: {a: z}", "{k: v, l: w}"));
    assert_ne!(first, of("stringData: {a: x}", "{k: w, l: v}"));
}

#[test]
fn a_second_run_changes_nothing() {
    let once = prerender(&["checksum"], &input("stringData: {a: Zq7xT2mw9K}", "{}")).ok();
    assert_eq!(prerender(&["checksum"], &once).ok(), once);
}

#[test]
fn a_copied_secret_is_keyed_with_the_uid_of_its_source() {
    let folder = Folder::with(&[("render.yaml", &config("{checksum: {}}"))]);
    let of = |reference: &str, uid: &str, other_uid: &str| {
        let secret = |name, uid, value| {
            format!(
                "--- {{apiVersion: v1, kind: Secret, metadata: {{name: {name}, uid: {uid}}}, stringData: {{k: '{value}'}}}}\n"
            )
        };
        folder.write("live.yaml", secret("pin", uid, "47/11") + &secret("other", other_uid, "unrelated"));
        let unrelated =
            "--- {apiVersion: v1, kind: Secret, metadata: {name: t}, stringData: {k: $(ref:secret/other#k)}}";
        let input = input(&format!("stringData: {{a: '{reference}'}}"), "{}") + unrelated;
        let mut objects = folder.run("-c render.yaml --fixtures live.yaml -o json --strict", &input).json();
        objects[0]["spec"]["template"]["metadata"]["annotations"].take()
    };
    for reference in ["$(ref:secret/pin#k)", "db://u:$(ref:secret/pin#k | urlencode)@host.example.com/shop"] {
        assert_ne!(of(reference, "one", "a"), of(reference, "two", "a"));
        assert_eq!(of(reference, "one", "a"), of(reference, "one", "b"));
    }
}

#[test]
fn short_values_with_no_key_are_refused_unless_the_input_shows_them_anyway() {
    let folder = Folder::with(&[("render.yaml", &config("{checksum: {}}"))]);
    folder.write("app.yaml", input("stringData: {a: $(ref:PIN)}", "{}"));
    folder.run("-c render.yaml app.yaml --var PIN=4711", "").fails(&["error[guessable-checksum]", "`checksum.salt`"]);
    folder.run("-c render.yaml app.yaml --var PIN=Zq7xT2mw9K --strict", "").ok();
    folder.write("app.yaml", input("stringData: {a: '4711'}", "{}"));
    let run = folder.run("-c render.yaml app.yaml", "");
    assert!(run.code == 0 && run.stderr.contains("warning[exposed-secret]"), "{run:?}");
}

#[test]
fn a_digest_of_stand_ins_goes_to_no_folder() {
    let folder = Folder::with(&[("live.yaml", &input("stringData: {a: Zq7xT2mw9K}", "{}"))]);
    folder.run("checksum --fixtures live.yaml --record recording.yaml", WORKLOAD).ok();
    folder.run("checksum --fixtures recording.yaml --fake-secrets", WORKLOAD).ok();
    folder.run("checksum --fixtures recording.yaml --fake-secrets --out-dir out", WORKLOAD).fails(&["stand-ins"]);
}

#[test]
fn a_missing_source_is_an_error() {
    prerender(&["checksum"], WORKLOAD).fails(&["Secret default/s"]);
    prerender(&["checksum"], &input("stringData: {b: x}", "{}")).fails(&["has no key `a`"]);
}

#[test]
fn jobs_and_deferred_workloads_are_left_alone() {
    let job = WORKLOAD.replace("apps/v1", "batch/v1").replace("Deployment", "Job");
    assert_eq!(prerender(&["checksum"], &job).ok(), job);
    assert_eq!(prerender(&["checksum", "--defer-secrets"], WORKLOAD).ok(), WORKLOAD);
}

#[test]
fn the_salt_keys_the_digest() {
    let folder = Folder::with(&[("render.yaml", &config("{checksum: {salt: {name: s, key: salt}}}"))]);
    let of = |secret| checksum(&["-c", &folder.path("render.yaml")], &input(secret, "{}"));
    assert_ne!(of("stringData: {a: x, salt: one}"), of("stringData: {a: x, salt: two}"));
    folder.prerender(&["-c", "render.yaml"], &input("stringData: {a: x}", "{}")).fails(&["for the salt"]);
}

#[test]
fn knatives_pod_template_is_known_and_a_config_can_name_others() {
    let run = |api_version: &str, kind: &str, kinds: &str| {
        let input = format!(
            "--- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {{a: b}}}}
--- {{apiVersion: {api_version}, kind: {kind}, metadata: {{name: w}}, spec: {{template: {{spec: {{containers: [{{envFrom: [{{configMapRef: {{name: c}}}}]}}]}}}}}}}}"
        );
        Folder::with(&[("r.yaml", &config(&format!("{{kinds: [{kinds}]}}")))])
            .prerender(&["checksum", "-c", "r.yaml"], &input)
    };
    let named =
        |path: &str| run("apps.kruise.io/v1alpha1", "CloneSet", &format!("{{kind: clonesets, podTemplate: {path}}}"));
    let unnamed = run("apps.kruise.io/v1alpha1", "CloneSet", "");
    for annotated in [run("serving.knative.dev/v1", "Service", ""), named("/spec/template"), unnamed] {
        assert!(annotated.stderr.is_empty() && annotated.ok().contains("prerender.krm/checksum"));
    }
    named("/spec/tempalte").fails(&["CloneSet w has no pod template at this path"]);
    let opted_out = run("apps.kruise.io/v1alpha1", "CloneSet", "{kind: clonesets}").ok();
    assert!(!opted_out.contains("prerender.krm/checksum"));
}

#[test]
fn a_secret_that_an_operator_will_make_does_not_block_the_first_install() {
    let operator = "--- {apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: login}}\n";
    let web = "--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
      spec: {template: {spec: {containers: [{envFrom: [{secretRef: {name: login}}]}]}}}}\n";
    let made = "{apiVersion: v1, kind: Secret, metadata: {name: login, uid: u}, stringData: {k: v}}";
    let run = |live: &str, input: &str| {
        Folder::with(&[("live.yaml", live)]).prerender(&["checksum", "--fixtures", "live.yaml"], input)
    };
    let input = [operator, web].concat();
    assert_ne!(run("", &input).ok(), run(made, &input).ok());
    run("", web).fails(&["Secret default/login is not found"]);
}

#[test]
fn a_knative_revision_with_a_fixed_name_gets_a_warning() {
    let input = "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: b}}
--- {apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: w},
  spec: {template: {metadata: {name: w-v1}, spec: {containers: [{envFrom: [{configMapRef: {name: c}}]}]}}}}";
    assert!(Folder::with(&[]).prerender(&["checksum"], input).stderr.contains("needs a new revision name"));
}
