//! Config Connector's samples, converted and then validated by OpenTofu with the real Google provider.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::hosts::is_available;
use crate::support::{Folder, Run, command, public_data, read, run};

const DANGLING: [&str; 2] = ["alloydbcluster/restored-from-backup-cluster", "edgecontainervpnconnection"];

fn tofu(folder: &Folder, arguments: &[&str]) -> Run {
    let mut tofu = command("tofu");
    tofu.current_dir(folder.root())
        .env("CHECKPOINT_DISABLE", "1")
        .env("TF_CLI_CONFIG_FILE", folder.write("empty.tfrc", ""));
    run(tofu.args(arguments), "")
}

/// Makes the folder a root module that calls `modules`, with the plugins that lie beside `tofu`.
fn initialise<'m>(folder: &Folder, modules: impl Iterator<Item = &'m String>) {
    let mut root =
        json!({"terraform": {"required_providers": {"google": {"source": "registry.terraform.io/hashicorp/google"}}}});
    modules.for_each(|name| root["module"][name] = json!({"source": format!("./{name}")}));
    for (name, call) in root.get_mut("module").and_then(Value::as_object_mut).into_iter().flatten() {
        let module: Value = serde_json::from_str(&folder.read(&format!("{name}/main.tf.json"))).unwrap();
        module["variable"]
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(variable, _)| call[variable] = json!("${var.secret}"));
    }
    root["variable"] = json!({"secret": {"sensitive": true}});
    folder.write("main.tf.json", root.to_string());
    let programs =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).find(|path| path.join("tofu").is_file()).unwrap();
    tofu(folder, &["init", "-backend=false", &format!("-plugin-dir={}", programs.join("../plugins").display())]).ok();
}

fn files(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> {
    walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
}

/// Only the types that the mappings name, because a debug build reads it once for each sample.
fn trimmed_schema(folder: &Folder, mappings: &Path) -> String {
    let mappings: String = files(mappings).map(read).collect();
    let words: BTreeSet<&str> = mappings.split_whitespace().collect();
    let mut schema = tofu(folder, &["providers", "schema", "-json"]).json().remove(0);
    for provider in schema["provider_schemas"].as_object_mut().unwrap().values_mut() {
        let mut resources = provider["resource_schemas"].take();
        resources.as_object_mut().unwrap().retain(|name, _| words.contains(name.as_str()));
        *provider = json!({"resource_schemas": resources});
    }
    schema.to_string()
}

/// Each sample's manifests, with their placeholders filled.
fn samples(data: &Path) -> BTreeMap<String, String> {
    let placeholders: BTreeMap<String, String> = serde_json::from_str(&read(data.join("placeholders.json"))).unwrap();
    let (root, mut samples) = (data.join("samples"), BTreeMap::<String, String>::new());
    for file in files(&root) {
        let text = placeholders.iter().fold(read(&file), |text, (from, to)| text.replace(from, to));
        let name = file.parent().unwrap().strip_prefix(&root).unwrap().to_str().unwrap();
        samples.entry(name.to_owned()).or_default().push_str(&format!("\n---\n{text}"));
    }
    samples
}

#[test]
fn the_samples_validate() {
    let Some(data) = public_data("kcc").filter(|_| is_available("tofu")) else { return };
    let (folder, mappings, samples) = (Folder::with(&[]), data.join("servicemappings"), samples(&data));
    assert_eq!(samples.len(), 164);
    initialise(&folder, [].iter());
    let schema = folder.write("schema.json", trimmed_schema(&folder, &mappings));
    let arguments = ["terraform", "--mappings", mappings.to_str().unwrap(), "--provider-schema", &schema];
    // Some samples have kinds or fields that the provider lacks.
    let arguments = [&arguments[..], &["--waive", "dropped-from-module"]].concat();
    let runs: Vec<_> = samples.par_iter().map(|(name, input)| (name, folder.prerender(&arguments, input))).collect();

    let mut modules = Vec::new();
    for (name, run) in runs {
        if DANGLING.contains(&name.as_str()) {
            run.fails(&["dangling reference"]);
        } else {
            assert_eq!(run.code, 0, "{name}: {}", run.stderr);
            let module = name.replace('/', "_");
            folder.write(&format!("{module}/main.tf.json"), run.stdout);
            modules.push(module);
        }
    }
    initialise(&folder, modules.iter());
    let report: Value = serde_json::from_str(&tofu(&folder, &["validate", "-json"]).stdout).unwrap();
    let errors = report["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] == "error");
    let errors: Vec<_> = errors
        .map(|error| format!("{}: {} {}", error["range"]["filename"], error["summary"], error["detail"]))
        .collect();
    assert_eq!(report["valid"], true, "{}", errors.join("\n"));
}
