use crate::support::{Folder, assert_contains, config};

const OPEN: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {host: db, tricky: 'a $(ref:x) $$(ref:y)', price: 5$, empty: '', half: '$('}}\n";
const SECRET: &str =
    "--- {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pw: hunter2, pin: '7', odd: $(ref:z)}}\n";
const INPUT: &str = "apiVersion: v1
kind: Secret
metadata: {name: out}
data:
  wrapped: JChyZWY6Y20vYyN0cmlja3kpJChyZWY6c2VjcmV0L3MjcHcp
  open: $(ref:cm/c#tricky)
stringData:
  url: $(ref:cm/c#host):$(ref:secret/$(ref:WHICH)#pw | urlencode) $$(ref:escaped) $(ref:secret/s#odd)
  dollar: $(ref:cm/c#price)$(ref:secret/s#pw)
  joined: $(ref:cm/c#half)ref:x)
  variable: $(ref:PASSWORD)
  local: $(ref:secret/l#k)
---
apiVersion: x/v1
kind: Release
metadata: {name: r}
text: $(ref:cm/c#empty)$(ref:secret/s#pin | number)
whole: $(ref:cm/c)
chained: $(ref:secret/out#url)
---
apiVersion: v1
kind: Secret
metadata: {name: l, annotations: {config.kubernetes.io/local-config: 'true'}}
stringData: {k: from-local}
";

#[test]
fn two_runs_give_what_one_would() {
    let spec = "{resolve: {allowSecretsIn: [{kind: Release}], env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: s, key: pw}}}]}}";
    let folder =
        Folder::with(&[("open.yaml", OPEN), ("all.yaml", &[OPEN, SECRET].concat()), ("r.yaml", &config(spec))]);
    let first = folder
        .prerender(&["-c", "r.yaml", "--fixtures", "open.yaml", "--var", "WHICH=s", "--defer-secrets"], INPUT)
        .ok();
    assert_contains(&first, &["url: db:$(ref:secret/s#pw | urlencode) $$(ref:escaped)"]);
    let whole = |flags: &[&str], input| {
        folder.prerender(&[&["-c", "r.yaml", "--fixtures", "all.yaml", "-o", "json"], flags].concat(), input).json()
    };
    assert_eq!(whole(&[], &first), whole(&["--var", "WHICH=s"], INPUT));
}

#[test]
fn a_secret_bound_for_a_config_map_fails_in_the_first_run() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: $(ref:secret/s#pw)}}";
    Folder::with(&[]).prerender(&["--defer-secrets"], input).fails(&["secret value can't be written"]);
}

/// Renders `app` in one run and in two, and gives the objects, which must be the same.
fn finished_by_a_second_run(spec: &str, app: &str) -> Vec<serde_json::Value> {
    let live = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PW: live-password}}";
    let folder = Folder::with(&[("app/app.yaml", app), ("app/render.yaml", &config(spec)), ("live.yaml", live)]);
    folder.prerender(&["app", "--fixtures", "live.yaml", "--defer-secrets", "--out-dir", "out"], "").ok();
    let [whole, finished] =
        ["app", "out"].map(|input| folder.prerender(&[input, "--fixtures", "live.yaml", "-o", "json"], "").json());
    assert_eq!(finished, whole);
    whole
}

#[test]
fn a_folders_second_run_does_all_that_the_first_has_left() {
    let web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: c}]}}}}";
    let local = "{apiVersion: v1, kind: ConfigMap, metadata: {name: local, annotations: {config.kubernetes.io/local-config: 'true'}}, data: {host: db.prod}}";
    let host = "'$(ref:configmap/local#host | default \"localhost\")'";
    let wire =
        format!("{{wire: [{{select: {{name: web}}, env: {{HOST: {host}}}, configurations: [{{secret: db}}]}}]}}");
    assert_contains(
        &finished_by_a_second_run(&wire, &format!("{web}\n---\n{local}"))[0].to_string(),
        &["db.prod", "PW"],
    );

    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {}}";
    let rule = |key: &str, value: &str| format!("{{select: {{name: s}}, path: /stringData/{key}, value: {value}}}");
    let set = format!("{{resolve: {{set: [{}, {}]}}}}", rule("pw", "'$(ref:secret/db#PW)'"), rule("host", host));
    assert_eq!(finished_by_a_second_run(&set, &format!("{secret}\n---\n{local}"))[0]["stringData"]["host"], "db.prod");

    let variables = "{resolve: {env: [{name: STAGE, value: prod}, {name: PW_prod, value: '$(ref:secret/db#PW)'},
        {name: PW, value: '$(ref:PW_$(ref:STAGE) | default \"changeme\")'}]}}";
    let objects = finished_by_a_second_run(variables, &secret.replace("{}", "{pw: '$(ref:PW)'}"));
    assert_eq!(objects[0]["stringData"]["pw"], "live-password");
}

#[test]
fn a_flag_that_the_second_run_would_lack_is_refused() {
    let run = Folder::with(&[]).prerender(&["--defer-secrets", "--out-dir", "out", "--keep-live", "/data/PW"], "");
    assert_eq!(run.code, 2);
    assert_contains(&run.stderr, &["name what is to be preserved in the config"]);
}
