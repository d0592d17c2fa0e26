//! `check` beside a server's dry run, on seeded changes to real objects.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::{Folder, command, json_values, public_data, repository, run};

const NAMESPACE: &str = "agreement";
/// These are about other objects, at which a dry run doesn't look.
const OTHER_CODES: [&str; 3] = ["ambiguous-reference", "dangling-reference", "duplicate-object"];

/// To ask the server for its reason takes a run of kubectl.
const MOST_EXPLAINED: usize = 150;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn objects_in(folders: &[PathBuf]) -> Vec<Value> {
    let files = folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name()).flatten();
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "yaml"));
    let of_text = |text: String| {
        let documents = krm_prerender_yaml::parse(&text).into_iter().flatten();
        Vec::from_iter(documents.filter_map(|document| serde_json::to_value(&document.root).ok()))
    };
    let objects = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).flat_map(of_text);
    objects.filter(|object| object["metadata"]["name"].is_string() && object["sops"].is_null()).collect()
}

fn kind_of(object: &Value) -> String {
    let group = object["apiVersion"].as_str().and_then(|text| text.split_once('/')).map_or("", |(group, _)| group);
    format!("{}.{group}", object["kind"].as_str().unwrap_or_default())
}

/// Each field below `value`: its JSON pointer, and the same with `*` for the items of lists.
fn fields(value: &Value, at: &(String, String), found: &mut Vec<(String, String)>) {
    let keys = value.as_object().into_iter().flatten();
    let keys = keys.map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    for (step, child) in keys.chain(items) {
        let below = (format!("{}/{step}", at.0), format!("{}/{}", at.1, if value.is_array() { "*" } else { &step }));
        // A chart's values may be anything, and have more fields than all the rest.
        if !["/apiVersion", "/kind", "/spec/values"].contains(&&*below.0) {
            fields(child, &below, found);
            found.push(below);
        }
    }
}

/// The objects of one kind, and for each of its fields the objects that have it, and where.
#[derive(Default)]
struct Kind {
    objects: Vec<Value>,
    fields: BTreeMap<String, Vec<(usize, String)>>,
}

fn pick<'c, T>(choices: &'c [T], random: &mut TestRng) -> &'c T {
    &choices[random.random_range(0..choices.len())]
}

impl Kind {
    fn add(&mut self, object: Value) {
        let mut found = Vec::new();
        fields(&object, &Default::default(), &mut found);
        found.into_iter().for_each(|(at, field)| self.fields.entry(field).or_default().push((self.objects.len(), at)));
        self.objects.push(object);
    }

    /// An object with one change, and what that is. None if the change makes no sense there.
    fn mutant(&self, random: &mut TestRng) -> Option<(Value, String)> {
        let places = self.fields.values().nth(random.random_range(0..self.fields.len()))?;
        let (number, pointer) = pick(places, random);
        let (other, at) = pick(places, random);
        // What another object has here is valid by itself, so it tries the rules between fields.
        let borrowed = self.objects[*other].pointer(at)?;
        let mut object = self.objects[*number].clone();
        let field = object.pointer_mut(pointer)?;
        let before = field.clone();
        let texts = [
            "",
            "Not_Valid!",
            "a b",
            "-a",
            "/a/../b",
            "9",
            "a.b",
            "a:1",
            "10.0.0.1",
            "*",
            &"a".repeat(64),
            &"a".repeat(300),
        ];
        let change = match (random.random_range(0..10), &mut *field) {
            (0, _) => format!(
                "set to {}",
                set(
                    field,
                    pick(&[json!("a"), json!(7), json!(true), json!(["a"]), json!({"a": "b"}), json!(null)], random)
                )
            ),
            (1 | 2, _) => {
                let (parent, key) = pointer.rsplit_once('/')?;
                object.pointer_mut(parent)?.as_object_mut()?.remove(&key.replace("~1", "/").replace("~0", "~"))?;
                return Some((object, format!("{pointer} removed")));
            }
            (3, Value::Object(map)) => {
                format!(
                    "given the key {}",
                    set_key(map, ["unknownField", "a b"][random.random_range(0..2)], json!("a"))
                )
            }
            (_, Value::Object(map)) => {
                let lacking = Vec::from_iter(borrowed.as_object()?.iter().filter(|(key, _)| !map.contains_key(*key)));
                let (key, value) = lacking.get(random.random_range(0..lacking.len().max(1)))?;
                format!("given the key {}", set_key(map, key, (*value).clone()))
            }
            (3 | 4, _) => format!("set to {}", set(field, borrowed)),
            (5, Value::Array(items)) => format!("emptied of {}", items.drain(..).count()),
            (_, Value::Array(items)) => {
                format!("given the item {}", items.push_mut(borrowed.as_array()?.first()?.clone()))
            }
            (5, Value::String(_)) => format!("set to {}", set(field, &json!(before.as_str()?.to_uppercase()))),
            (_, Value::String(_)) => format!("set to {}", set(field, &json!(pick(&texts, random)))),
            (_, Value::Number(_)) => format!(
                "set to {}",
                set(field, pick(&[json!(-1), json!(0), json!(1), json!(99_999), json!(1.5)], random))
            ),
            (_, _) => format!("set to {}", set(field, &json!(before != true))),
        };
        (object.pointer(pointer) != Some(&before)).then(|| (object, format!("{pointer} {change:.100}")))
    }
}

fn set(field: &mut Value, value: &Value) -> String {
    field.clone_from(value);
    value.to_string()
}

fn set_key<'k>(map: &mut serde_json::Map<String, Value>, key: &'k str, value: Value) -> &'k str {
    map.insert(key.to_owned(), value);
    key
}

/// For each object, whether the server takes it, and the first error that `check` has for it.
fn verdicts(cluster: &Cluster, definitions: &str, objects: &[Value]) -> Vec<(bool, Option<String>)> {
    let of_batch = |objects: &[Value]| {
        let folder = Folder::with(&[]);
        for (number, mut object) in objects.iter().cloned().enumerate() {
            // It says which objects the server has taken. Where it can't be set, the object is broken anyway.
            let metadata = object["metadata"].as_object_mut();
            let annotations = metadata.map(|metadata| metadata.entry("annotations").or_insert(Value::Null));
            let annotations = annotations.filter(|annotations| annotations.is_null() || annotations.is_object());
            annotations.into_iter().for_each(|annotations| annotations["number"] = number.to_string().into());
            folder.write(&format!("objects/{number}.json"), object.to_string());
        }
        let (files, format) = (folder.path("objects"), "-o=jsonpath={.metadata.annotations.number} ");
        let created = cluster.kubectl(&["create", "--dry-run=server", "-n", NAMESPACE, format, "-f", &files], "");
        let taken =
            HashSet::<usize>::from_iter(created.stdout.split_whitespace().map(|number| number.parse().unwrap()));
        folder.run(
            &format!("check objects --kube-version 1.34 --schemas {definitions} --message-format json --log-file log"),
            "",
        );
        let mut errors = HashMap::new();
        for message in json_values(&folder.read("log")) {
            if message["severity"] == "error" && !OTHER_CODES.iter().any(|code| message["code"] == *code) {
                let file = message["file"].as_str().unwrap_or_else(|| panic!("{message}"));
                let number: usize = file.trim_start_matches("objects/").trim_end_matches(".json").parse().unwrap();
                errors.entry(number).or_insert(format!("{} at {}", message["message"], message["field"]));
            }
        }
        Vec::from_iter((0..objects.len()).map(|number| (taken.contains(&number), errors.remove(&number))))
    };
    objects.par_chunks(500).flat_map(of_batch).collect()
}

#[test]
fn check_agrees_with_the_servers_dry_run() {
    let Some(data) = public_data("") else { return };
    let mut folders =
        Vec::from(["external-secrets", "flux", "live", "manifests", "repositories"].map(|name| data.join(name)));
    // Flux's own definitions have CEL rules, and the public repositories have many objects of their kinds.
    let folder = Folder::with(&[("flux.yaml", &run(command("flux").args(["install", "--export"]), "").ok())]);
    folders.extend([repository().join("fixtures/schemas"), folder.root().to_owned()]);
    folders.extend(std::env::var_os("AGREEMENT_DATA").iter().flat_map(std::env::split_paths));
    let (definitions, mut objects): (Vec<_>, Vec<_>) =
        objects_in(&folders).into_iter().partition(|object| object["kind"] == "CustomResourceDefinition");
    let defined = |definition: Value| {
        let spec = &definition["spec"];
        let kind = format!("{}.{}", spec["names"]["kind"].as_str()?, spec["group"].as_str()?);
        (spec["versions"][0]["schema"].is_object() && definition["metadata"]["uid"].is_null())
            .then_some((kind, definition))
    };
    let definitions = BTreeMap::from_iter(definitions.into_iter().filter_map(defined));
    let has_rules = |kind: &String| definitions[kind].to_string().contains("x-kubernetes-validations");
    let with_rules = BTreeSet::from_iter(definitions.keys().filter(|kind| has_rules(kind)));
    let text = String::from_iter(definitions.values().map(|definition| format!("---\n{definition}\n")));
    let cluster = Cluster::start();
    cluster.apply(NAMESPACE, &[], &text);
    let schemas = folder.write("definitions.yaml", text);

    let served = cluster.kubectl(&["api-versions"], "").ok();
    objects.retain(|object| served.lines().any(|version| object["apiVersion"] == version));
    for object in &mut objects {
        object.as_object_mut().unwrap().remove("status");
        let kept = ["name", "labels", "annotations"];
        object["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
    }
    let (mut kinds, mut accepted, mut false_alarms) = (BTreeMap::<String, Kind>::new(), 0, Vec::new());
    for (object, (is_taken, error)) in objects.iter().zip(verdicts(&cluster, &schemas, &objects)) {
        if is_taken {
            accepted += 1;
            false_alarms
                .extend(error.map(|error| format!("{} {}: {error}", kind_of(object), object["metadata"]["name"])));
            kinds.entry(kind_of(object)).or_default().add(object.clone());
        }
    }

    let seed = setting("AGREEMENT_SEED", 1).to_le_bytes().repeat(4);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    let (mut faults, mut missed) = (Vec::new(), Vec::new());
    for wants_rules in [false, true] {
        // A kind with many fields is chosen more often.
        let group = kinds.iter().filter(|(name, _)| with_rules.contains(name) == wants_rules);
        let group = Vec::from_iter(group.flat_map(|(_, kind)| vec![kind; kind.fields.len().isqrt()]));
        let mutants = std::iter::repeat_with(|| pick(&group, &mut random).mutant(&mut random)).flatten();
        let (mutants, changes): (Vec<_>, Vec<_>) = mutants.take(setting("AGREEMENT_COUNT", 2700) as usize).unzip();
        let found = verdicts(&cluster, &schemas, &mutants);
        faults.push(found.iter().filter(|(is_taken, _)| !is_taken).count());
        for ((mutant, change), (is_taken, error)) in mutants.iter().zip(changes).zip(found) {
            accepted += usize::from(is_taken);
            match (is_taken, error) {
                // By a fault of its own, a server takes a list for a string that has a `format`. No controller can read that.
                (true, Some(error)) if error.contains("takes a string, and has a list") => accepted -= 1,
                (true, Some(error)) => false_alarms.push(format!("{} {change}: {error}", kind_of(mutant))),
                (false, None) if missed.len() >= MOST_EXPLAINED => missed.push(kind_of(mutant)),
                (false, None) => {
                    let said = cluster
                        .kubectl(&["create", "--dry-run=server", "-n", NAMESPACE, "-f", "-"], &mutant.to_string());
                    missed.push(format!("{} {change}: {:.300}", kind_of(mutant), said.stderr.replace('\n', " ")));
                }
                _ => {}
            }
        }
    }
    let summary = format!(
        "The server refuses {} objects of kinds with no CEL rule and {} of kinds with some; check misses {}:\n{}\n\
        The server takes {accepted}; check refuses {}:\n{}",
        faults[0],
        faults[1],
        missed.len(),
        missed.join("\n"),
        false_alarms.len(),
        false_alarms.join("\n")
    );
    println!("{summary}");
    assert!(false_alarms.is_empty() && missed.len() * 100 <= faults[0] + faults[1], "{summary}");
    assert!(faults.iter().all(|count| *count >= 1000) && accepted >= 2000, "{summary}");
}
