//! Secrets are planted across the apps of one fleet and applied to a server. No file or report may then show one.

use std::cell::Cell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::{Folder, config, config_map};

const MARKER: &str = "Zq7xMARKERw9Kp";
const STORE: &str = "--store=store=file:store.json";
const FILTERS: &[&str] = &["", "| urlencode", "| base64", "| jsonString"];
const REPORTS: &[&str] =
    &["explain", "explain -o json", "diff --base base", "diff --base base -o json", "diff --base base -o markdown"];

/// How an app comes to have a secret in the object that it shares with the others.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Plant {
    /// It renders a Secret of the cluster into a ConfigMap.
    InConfigMap,
    /// The same, in the annotation of a Service.
    InAnnotation,
    /// It reads the Secret, and someone has pasted the value into a live ConfigMap.
    Pasted,
}

#[derive(Clone, Debug)]
struct App {
    plant: Plant,
    filter: &'static str,
    /// The app whose object it reads, counted on from itself.
    reads: usize,
    /// It asks for the very field that holds the secret.
    reads_secret: bool,
    /// The Secret has had another value since the object was applied.
    is_rotated: bool,
    /// The secret is in a store, and in no Secret.
    is_stored: bool,
}

fn fleets() -> impl Strategy<Value = (Vec<App>, &'static str)> {
    let plants = select(&[Plant::InConfigMap, Plant::InAnnotation, Plant::Pasted][..]);
    let app = (plants, select(FILTERS), 1..3_usize, prop::bool::weighted(0.1), any::<[bool; 2]>()).prop_map(
        |(plant, filter, reads, reads_secret, [is_rotated, is_stored])| App {
            plant,
            filter,
            reads,
            reads_secret,
            is_rotated,
            is_stored,
        },
    );
    (prop::collection::vec(app, 3..5), select(&["fail", "defer"][..]))
}

impl App {
    fn shared_object(&self, name: &str, secret: &str) -> Value {
        match self.plant {
            Plant::InAnnotation => json!({"apiVersion": "v1", "kind": "Service",
                "metadata": {"name": name, "annotations": {"host": name, "dsn": secret}},
                "spec": {"type": "ExternalName", "externalName": "db.example.com"}}),
            _ => {
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"host": name, "dsn": secret}})
            }
        }
    }

    fn reference(&self, name: &str, key: &str) -> String {
        match self.plant {
            Plant::InAnnotation => format!("$(ref:service/{name}#/metadata/annotations/{key})"),
            _ => format!("$(ref:configmap/{name}#{key})"),
        }
    }
}

fn secret(name: &str, value: &str) -> String {
    format!(
        "---\n{}\n",
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"pw": value}})
    )
}

/// Writes the apps, and gives what the cluster holds.
fn write_apps(apps: &[App], prefix: &str, folder: &Folder) -> String {
    let (mut live, mut store) = (String::new(), json!({"unused": "a"}));
    for (number, app) in apps.iter().enumerate() {
        let (name, password) = (format!("{prefix}-{number}"), format!("p/w+{number}{MARKER}"));
        let source = if app.is_stored { "store:" } else { "secret/" };
        let template = app.shared_object(&name, &format!("db://u:$(ref:{source}{name}#pw {})@db", app.filter));
        let mut add = |name: &str, value: &str| {
            store[name] = json!({"pw": value});
            folder.write("store.json", store.to_string());
            if app.is_stored { String::new() } else { secret(name, value) }
        };
        add(&name, &password);
        folder.write("secret.yaml", secret(&name, &password));
        let holders = format!("{{resolve: {{allowSecretsIn: [{{name: {name}, optional: true}}]}}}}");
        folder.write("render.yaml", config(&holders));
        live += &format!(
            "---\n{}\n",
            folder.run(&format!("-c render.yaml --fixtures secret.yaml {STORE} -o json"), &template.to_string()).json()
                [0]
        );
        if app.plant == Plant::Pasted {
            folder.write(&format!("apps/{number}/own.yaml"), secret(&name, &format!("$(ref:{source}{name}-login#pw)")));
            live += &add(&format!("{name}-login"), &password);
        } else {
            folder.write(&format!("apps/{number}/own.json"), template.to_string());
            folder.write(&format!("apps/{number}/render.yaml"), config(&holders));
            live += &add(&name, if app.is_rotated { "rotated-since" } else { &password });
        }
        let other = (number + app.reads) % apps.len();
        let key = if app.reads_secret && apps[other].plant != Plant::Pasted { "dsn" } else { "host" };
        let mut reference = apps[other].reference(&format!("{prefix}-{other}"), key);
        // The first app may read the other's render. The rest read the cluster, where nothing marks the secret.
        if key == "dsn" || number > 0 {
            reference = reference.replace("$(ref:", "$(ref:live:");
        }
        folder.write(
            &format!("apps/{number}/reader.yaml"),
            config_map(&format!("reader-{number}"), &format!("{{k: '{reference}'}}")),
        );
    }
    live
}

#[test]
fn no_file_or_report_of_a_fleet_shows_a_secret_that_any_app_has() {
    let cluster = Cluster::shared();
    let shifted = (0..3).map(|shift| &MARKER.as_bytes()[shift..]);
    let encoded = shifted.map(|bytes| STANDARD.encode(&bytes[..bytes.len() / 3 * 3]));
    let traces = Vec::from_iter(encoded.chain([MARKER.to_owned()]));
    let context = cluster.setting(".current-context");
    let (runs, withheld, rendered) = (Cell::new(0), Cell::new(0), Cell::new(0));
    let config = Config {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 5,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&fleets(), |(mut apps, secrets)| {
        let defers = secrets == "defer";
        // A run that defers reads no Secret, so it can't know a pasted value.
        apps.iter_mut().filter(|app| defers && app.plant == Plant::Pasted).for_each(|app| app.plant = Plant::InConfigMap);
        let folder = Folder::with(&[]);
        let live = write_apps(&apps, &format!("app{}", runs.replace(runs.get() + 1)), &folder);
        prop_assert!(traces.iter().any(|trace| live.contains(trace)));
        cluster.apply("planted", &[], &live);
        let spec = json!({"secrets": secrets, "clusters": [{"name": "c", "recording": "recordings/c.yaml"}], "apps": [{"path": "apps/*", "namespace": "planted"}]});
        folder.write("fleet.yaml", json!({"apiVersion": "prerender.krm/v1", "kind": "Fleet", "spec": spec}).to_string());
        folder.write("base/README", "An empty base.");

        let record = format!("record --kubeconfig {} --context c={context}", cluster.kubeconfig());
        let mut shown = Vec::new();
        for line in [&record, &format!("{record} --verify"), "render", "render --verify"].into_iter().chain(REPORTS.iter().copied()) {
            let run = folder.run(&format!("fleet {line} {STORE}"), "");
            prop_assert!(if line == record { run.code == 0 } else { [0, 1, 3].contains(&run.code) }, "{line}: {run:?}");
            shown.push((line.to_owned(), run.stdout + &run.stderr));
        }
        withheld.set(withheld.get() + folder.read("recordings/c.yaml").matches("dsn: (withheld").count());
        for name in ["recordings", "rendered"].into_iter().filter(|name| folder.root().join(name).exists()) {
            rendered.set(rendered.get() + usize::from(name == "rendered"));
            shown.extend(folder.files_in(name));
        }
        for (name, text) in shown {
            prop_assert!(!traces.iter().any(|trace| text.contains(trace)), "{name} shows a secret:\n{text}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(withheld.get() >= 30 && rendered.get() >= 3, "{withheld:?} values withheld, {rendered:?} fleets rendered");
}
