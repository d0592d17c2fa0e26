//! Whatever is done with a secret, only manifests show it.

use std::cell::Cell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Folder, json_values};

/// The searches go by these, which no escaping changes. The second stands for a value that has since been rotated.
const MARKERS: [&str; 2] = ["Zq7xMARKERw9Kp", "Hj3vFORMERc5Ty"];
/// Joined to each marker, so that escaping changes the whole, and a search for the plain secret misses its copies.
const ESCAPED: &str = "p/w+é=";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const STORE: &str = "--store=store=file:store.json";
const SHAPES: &[&str] = &[
    "@",
    " p\"a\\ss/@&=é ",
    "one\n@\n\ttwo",
    r#"{"a":"@","@":[1]}"#,
    "a: [@",
    "a: *@",
    "{\"@\": 1, \"@\": 2}",
    "'@: #%",
];
const FILTERS: &[&str] = &[
    "number",
    "boolean",
    "string",
    "json",
    "yaml",
    "jsonString",
    "base64",
    "base64decode",
    "urlencode",
    "trim",
    "get /a",
    "get /absent",
    "default 1",
    "optional",
    "indent 2",
    "quote",
    "replace \"/\" \"-\"",
    "default $(ref:secret/login#password)",
];
const SOURCES: &[&str] = &[
    "secret/login#password",
    "secret/login",
    "secret/login#/data/password",
    "secret/login#pasword",
    "secret/relay#copy",
    "store:kv/login#password",
    "store:kv/login",
    "store:kv/login#pasword",
    "store:kv/one",
    "password",
    "PASSWORD",
    "MERGED",
    "MERGED#/a",
];
const USES: &[&str] = &["@", "@", "@", "x-@-y", "$(ref:configmap/@#key)", "@ $(ref:absent)", "@ $(ref:"];
const DESTINATIONS: &[(&str, &str)] = &[
    ("Secret", "/stringData/out"),
    ("Secret", "/data/out"),
    ("Secret", "/stringData"),
    ("Secret", "/metadata/name"),
    ("ConfigMap", "/data/out"),
    ("ConfigMap", "/metadata/labels/out"),
    ("Service", "/spec/out"),
    ("Service", "/spec/out"),
    ("Service", "/metadata/annotations/out"),
    ("Service", "/spec"),
    ("Service", "/metadata/labels/out"),
];
const REPORTS: &[&str] = &[
    "explain",
    "explain -o json",
    "explain -o mermaid",
    "explain -o rbac",
    "diff",
    "diff -o json",
    "diff -o markdown",
];

const RECORDED: &[&str] = &[
    "diff",
    "diff --defer-secrets",
    "--preserve /spec",
    "--preserve /spec --defer-secrets",
    "explain --defer-secrets",
    "--external-secrets",
    "diff --external-secrets",
];

/// The markers, and the base64 of them at each alignment, up to three layers deep.
fn traces() -> Vec<String> {
    let mut traces = MARKERS.map(str::to_owned).to_vec();
    for index in 0..26 {
        for shift in 0..3 {
            let bytes = &traces[index].as_bytes()[shift..];
            traces.push(STANDARD.encode(&bytes[..bytes.len() / 3 * 3]));
        }
    }
    traces
}

fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = "v1".into();
    fields["kind"] = kind.into();
    fields["metadata"] = json!({"name": name, "namespace": "default"});
    fields
}

#[derive(Debug)]
struct Case {
    shape: &'static str,
    text: String,
    destination: (&'static str, &'static str),
    is_in_input: bool,
    uses_set: bool,
    /// The live objects were applied before the secret was rotated.
    is_rotated: bool,
    has_last_applied: bool,
}

fn cases() -> impl Strategy<Value = Case> {
    let filters = prop::collection::vec(select(FILTERS), 0..3);
    (select(SHAPES), select(SOURCES), filters, select(USES), select(DESTINATIONS), any::<[bool; 4]>()).prop_map(
        |(shape, source, filters, usage, destination, [is_in_input, uses_set, is_rotated, has_last_applied])| Case {
            shape,
            text: usage.replace('@', &format!("$(ref:{})", [vec![source], filters].concat().join(" | "))),
            destination,
            is_in_input,
            uses_set,
            is_rotated,
            has_last_applied,
        },
    )
}

impl Case {
    /// Writes the input, config and fixtures, and gives the same input as a ResourceList. `applied` is live too.
    fn write(&self, folder: &Folder, marker: &str, applied: &[Value]) -> String {
        let secret = self.shape.replace('@', &format!("{ESCAPED}{marker}"));
        let (kind, path) = self.destination;
        let data = [secret.clone(), json!({"a": secret}).to_string()].map(|text| STANDARD.encode(text));
        let login = object("Secret", "login", json!({"data": {"password": data[0], "map": data[1]}}));
        let relay = object("Secret", "relay", json!({"stringData": {"copy": "$(ref:secret/login#password)"}}));
        let mut target = object(kind, "target", json!({}));
        let mut resolve = json!({
            "allowSecretsIn": [{"kind": "Service"}],
            "envFrom": [{"secretMapRef": {"name": "login"}}],
            "env": [
                {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}},
                {"name": "MERGED", "value": {"plain": 1}},
                {"name": "MERGED", "overrideStrategy": "merge",
                    "valueFrom": {"secretKeyRef": {"name": "login", "key": "map", "type": "json"}}},
            ],
        });
        let mut fixtures = if applied.is_empty() { vec![target.clone()] } else { applied.to_vec() };
        if self.uses_set {
            resolve["set"] = json!([{"select": {"name": "target"}, "path": path, "value": self.text}]);
        } else {
            *path.split('/').skip(1).fold(&mut target, |node, key| &mut node[key]) = self.text.clone().into();
        }
        let mut items = vec![target, relay];
        if self.is_in_input { &mut items } else { &mut fixtures }.push(login);
        let config = json!({
            "apiVersion": "prerender.krm/v1", "kind": "Render", "metadata": {"name": "test"}, "spec": {"resolve": resolve},
        });
        folder.write("store.json", json!({"kv/login": {"password": secret}, "kv/one": secret}).to_string());
        folder.write("config.json", config.to_string());
        folder.write("input.json", items.iter().map(Value::to_string).collect::<String>());
        folder.write("live.json", fixtures.iter().map(Value::to_string).collect::<String>());
        json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items, "functionConfig": config})
            .to_string()
    }
}

impl Case {
    /// What a cluster holds once the render with this marker has been applied. Nothing if that fails.
    fn applied(&self, folder: &Folder, marker: &str) -> Vec<Value> {
        self.write(folder, marker, &[]);
        let mut objects =
            json_values(&folder.run(&format!("--fixtures live.json {STORE} -c config.json input.json"), "").stdout);
        for object in objects.iter_mut().filter(|_| self.has_last_applied) {
            object["metadata"]["annotations"][LAST_APPLIED] = object.to_string().into();
        }
        objects
    }
}

#[test]
fn a_marker_secret_shows_only_in_manifests() {
    let traces = traces();
    let find = |text: &str| {
        let text = percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        traces.iter().find(|trace| text.contains(*trace))
    };
    let (delivered, failed, rotated) = (Cell::new(0), Cell::new(0), Cell::new(0));
    let cases_wanted = std::env::var("PROPTEST_CASES").map_or(150, |count| count.parse().unwrap());
    let config = Config {
        cases: cases_wanted,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        let folder = Folder::with(&[("log", ""), ("recording.yaml", "")]);
        let run = |line: &str, stdin: &str| {
            let arguments: Vec<_> =
                line.split(' ').chain(["--fixtures", "live.json", STORE, "--log-file", "log"]).collect();
            let run = folder.prerender(&arguments, stdin);
            assert!([0, 1, 3].contains(&run.code), "{line}: {run:?}");
            run
        };
        let mut shown = Vec::new();
        let mut report = |line: &str| {
            let run = run(&format!("{line} -c config.json input.json"), "");
            let is_report = line.starts_with("diff") || line.starts_with("explain");
            let stdout = if is_report || (line.ends_with("-secrets --record recording.yaml") && !case.is_in_input) {
                run.stdout
            } else {
                String::new()
            };
            shown.push((line.to_owned(), stdout + &run.stderr + &folder.read("log") + &folder.read("recording.yaml")));
        };
        let marker = MARKERS[usize::from(case.is_rotated)];
        let applied = case.applied(&folder, marker);
        rotated.set(
            rotated.get()
                + i32::from(
                    case.is_rotated && applied.first().is_some_and(|target| find(&target.to_string()).is_some()),
                ),
        );
        case.write(&folder, marker, &applied);
        report("diff --record recording.yaml");
        report("diff --record private.yaml --record-secrets");

        let resource_list = case.write(&folder, MARKERS[0], &applied);
        report("diff --record recording.yaml --verify");
        report("diff --record private.yaml --verify");
        REPORTS.iter().for_each(|line| report(line));
        for line in RECORDED {
            // A recording that is replaced is evidence too, and each of these has to do without.
            folder.write("recording.yaml", "");
            report(&format!("{line} --record recording.yaml"));
        }
        let function = run("--record recording.yaml", &resource_list);
        let list = json_values(&function.stdout).remove(0);
        failed.set(failed.get() + function.code);
        delivered.set(delivered.get() + i32::from(function.code == 0 && find(&list["items"][0].to_string()).is_some()));
        let results =
            function.stderr + &list["results"].to_string() + &folder.read("log") + &folder.read("recording.yaml");
        for (line, text) in shown.into_iter().chain([("a ResourceList".to_owned(), results)]) {
            prop_assert!(find(&text).is_none(), "{line} shows the secret:\n{text}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    let counts = [delivered.get(), failed.get(), rotated.get()];
    assert!(
        counts.iter().all(|count| *count >= 10),
        "delivered the secret, failed, and had an older one live: {counts:?}"
    );
}
