//! The built-in schema and `check`, with a real server as the judge.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::{Folder, captures, command, prerender, read, repository, run};

const NAMESPACE: &str = "schema";

#[test]
fn the_committed_schema_is_what_the_server_publishes() {
    let folder = Folder::with(&[]);
    run(command(repository().join("tools/generate-schema")).arg(folder.root()), "").ok();
    for name in ["kinds.rs", "schemas.txt"] {
        assert!(
            folder.read(name) == read(format!("src/kinds/generated/{name}")),
            "{name} is stale; run tools/generate-schema"
        );
    }
}

/// The JSON pointers of all fields below `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        [vec![format!("{at}/{key}")], pointers(child, &format!("{at}/{key}"))].concat()
    };
    children.into_iter().flat_map(below).collect()
}

#[derive(Clone, Copy, Debug)]
enum Mutation {
    /// With the number of another type.
    Retype(usize),
    /// Any field, be it required or not.
    Remove,
    AddUnknown,
}

/// None if this mutation makes no sense at that place.
fn mutate(object: &Value, pointer: &str, mutation: Mutation) -> Option<Value> {
    let mut mutant = object.clone();
    match mutation {
        Mutation::Retype(number) => {
            let field = mutant.pointer_mut(pointer)?;
            let text = if field.is_number() || field.is_boolean() { field.to_string() } else { "text".to_owned() };
            let other = [json!(text), json!(7), json!(true), json!(["a"]), json!({"a": "b"})][number].clone();
            (std::mem::discriminant(field) != std::mem::discriminant(&other)).then(|| *field = other)?;
        }
        Mutation::Remove => {
            let (parent, key) = pointer.rsplit_once('/')?;
            mutant.pointer_mut(parent)?.as_object_mut()?.remove(&key.replace("~1", "/").replace("~0", "~"))?;
        }
        Mutation::AddUnknown => {
            _ = mutant.pointer_mut(pointer)?.as_object_mut()?.insert("unknownField".into(), "x".into())
        }
    }
    Some(mutant)
}

/// Whether the server's dry run takes each object. They are sent in one call, so their names must differ.
fn accepted(cluster: &Cluster, objects: &[Value]) -> Vec<bool> {
    let folder = Folder::with(&[]);
    objects
        .iter()
        .enumerate()
        .for_each(|(number, object)| _ = folder.write(&format!("{number}.json"), object.to_string()));
    let applied =
        cluster.kubectl(&["apply", "--dry-run=server", "-n", NAMESPACE, "-o", "name", "-f", &folder.path("")], "");
    let names: HashSet<&str> =
        applied.stdout.lines().filter_map(|line| line.split_once('/')).map(|(_, name)| name).collect();
    objects.iter().map(|object| object["metadata"]["name"].as_str().is_some_and(|name| names.contains(name))).collect()
}

#[test]
fn check_agrees_with_the_servers_dry_run() {
    let mut files: Vec<_> = captures().into_iter().map(|(authored, _)| authored).collect();
    files.dedup();
    files.extend(["pools.yaml", "pool.yaml"].map(|name| repository().join("fixtures/schemas").join(name)));
    let authored: Vec<Value> = files
        .iter()
        .flat_map(|file| prerender(&["resolve", "-o", "json", file.to_str().unwrap()], "").json())
        .collect();
    let (definitions, mut originals): (Vec<Value>, Vec<Value>) =
        authored.iter().cloned().partition(|object| object["kind"] == "CustomResourceDefinition");
    let lines = |objects: &[Value]| objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>();
    let cluster = Cluster::start();
    cluster.apply(NAMESPACE, &[], &lines(&definitions));
    // Argo CD makes this Secret when it first starts.
    let made_later = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "argocd-redis"}, "stringData": {"auth": "x"}});
    // Argo CD's own definitions are large, and no object here is of their kinds.
    let used = definitions.iter().filter(|definition| definition["spec"]["group"] != "argoproj.io").cloned();
    let live: Vec<Value> = used.chain(originals.clone()).chain([made_later]).collect();
    let folder =
        Folder::with(&[("live.json", &json!({"apiVersion": "v1", "kind": "List", "items": live}).to_string())]);
    let check = |object: &Value| {
        folder.prerender(&["check", "--strict", "-n", NAMESPACE, "--fixtures", "live.json"], &object.to_string())
    };
    authored.par_iter().for_each(|object| _ = check(object).ok());

    let rename = |object: &mut Value, name: String| object["metadata"]["name"] = name.into();
    originals.iter_mut().enumerate().for_each(|(number, object)| rename(object, format!("original-{number}")));
    assert_eq!(accepted(&cluster, &originals).iter().position(|is_accepted| !is_accepted), None);

    let count: usize = std::env::var("PROPTEST_CASES").map_or(900, |count| count.parse().unwrap());
    let mutation =
        prop_oneof![(0..5_usize).prop_map(Mutation::Retype), Just(Mutation::Remove), Just(Mutation::AddUnknown)];
    let (choices, mut runner) =
        ((prop::sample::select(originals), any::<prop::sample::Index>(), mutation), TestRunner::deterministic());
    let (mut mutants, mut descriptions) = (Vec::new(), Vec::new());
    while mutants.len() < count {
        let (mut object, place, mutation) = choices.new_tree(&mut runner).unwrap().current();
        rename(&mut object, format!("mutant-{}", mutants.len()));
        let pointer = place.get(&pointers(&object, "")).clone();
        if let Some(mutant) =
            mutate(&object, &pointer, mutation).filter(|_| !["/apiVersion", "/kind"].contains(&&*pointer))
        {
            descriptions.push(format!("{mutation:?} at {pointer} of a {}", object["kind"]));
            mutants.push(mutant);
        }
    }
    let verdicts = accepted(&cluster, &mutants);
    let disagreement = |((mutant, is_accepted), description): ((&Value, &bool), &String)| {
        let run = check(mutant);
        ((run.code == 0) != *is_accepted)
            .then(|| format!("{description}: {}", run.stderr.lines().next().unwrap_or("only the server refuses it")))
    };
    let disagreements: Vec<String> =
        mutants.par_iter().zip(&verdicts).zip(&descriptions).filter_map(disagreement).collect();
    let refused = verdicts.iter().filter(|is_accepted| !**is_accepted).count();
    let summary = format!(
        "{} of {count} disagree, and the server refuses {refused}:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
    println!("{summary}");
    assert!(disagreements.len() * 50 <= count && refused > count / 2 && count - refused > count / 10, "{summary}");
}
