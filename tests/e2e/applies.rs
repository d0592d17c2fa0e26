//! `diff` against the server's dry run, over seeded combinations of applies and edits.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::combinations::{Combination, Edit, generate};
use crate::support::{Folder, Run, json_values, read};

const NAMESPACE: &str = "applies";

/// How a server words that it won't change a field of an existing object.
const FROZEN: &[&str] =
    &["immutable", "may not change", "cannot change", "updates to", "be changed", "update from", "previous value"];

#[derive(Debug, PartialEq)]
enum Outcome {
    Unchanged,
    /// With the map keys that lead to each change.
    Update(BTreeSet<Vec<String>>),
    Recreate,
    /// The merge gives an object that is invalid in itself, which `diff` isn't asked to see.
    Invalid,
}

struct Trial<'t> {
    cluster: &'t Cluster,
    flags: &'t [&'t str],
    combinations: Vec<Combination>,
}

fn by_name(run: Run) -> BTreeMap<String, Value> {
    let objects = run.json().into_iter().flat_map(|value| value["items"].as_array().cloned().unwrap_or(vec![value]));
    objects.map(|object| (object["metadata"]["name"].as_str().unwrap().to_owned(), object)).collect()
}

/// Without what any write changes, and what controllers may write between two requests.
fn content(object: &Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().remove("status");
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !matches!(&**key, "managedFields" | "generation" | "resourceVersion"));
    let annotations = metadata.entry("annotations").or_insert_with(|| serde_json::json!({}));
    annotations
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !key.contains(".kubernetes.io/") && !key.starts_with("deprecated."));
    object
}

fn changed_fields(before: &Value, after: &Value) -> BTreeSet<Vec<String>> {
    fn collect(value: &Value, keys: &[String], found: &mut BTreeMap<Vec<String>, Vec<String>>) {
        match value {
            Value::Object(map) if !map.is_empty() => {
                map.iter().for_each(|(key, child)| collect(child, &[keys, std::slice::from_ref(key)].concat(), found))
            }
            Value::Array(items) if !items.is_empty() => items.iter().for_each(|item| collect(item, keys, found)),
            _ => found.entry(keys.to_vec()).or_default().push(value.to_string()),
        }
    }
    let [before, after] = [before, after].map(|object| {
        let mut found = BTreeMap::new();
        collect(object, &[], &mut found);
        found
    });
    before.keys().chain(after.keys()).filter(|keys| before.get(*keys) != after.get(*keys)).cloned().collect()
}

/// The same for a verdict of `diff`.
fn reported_fields(verdict: &Value) -> BTreeSet<Vec<String>> {
    let keys = |change: &Value| {
        let steps = change["path"].as_str().unwrap().split('/').skip(1);
        steps
            .filter(|step| !step.starts_with('[') && step.parse::<usize>().is_err())
            .map(|key| key.replace("~1", "/"))
            .collect()
    };
    verdict["changes"].as_array().unwrap().iter().map(keys).collect()
}

/// Whether one of `fields` is neither among `others`, nor in one of them, nor around one.
fn unmatched(fields: &BTreeSet<Vec<String>>, others: &BTreeSet<Vec<String>>) -> bool {
    fields.iter().any(|keys| !others.iter().any(|other| keys.starts_with(other) || other.starts_with(keys)))
}

impl Trial<'_> {
    fn kubectl(&self, arguments: &[&str], text: impl Fn(&Combination) -> Option<&String>) -> Run {
        let manifests: String = self.combinations.iter().filter_map(text).map(String::as_str).collect();
        self.cluster.kubectl(&[arguments, &["-n", NAMESPACE, "-f", "-"]].concat(), &manifests)
    }

    /// Gives the names that the server accepts, and what it says of the others.
    fn apply(&self, flags: &[&str], text: fn(&Combination) -> Option<&String>) -> (BTreeSet<String>, String) {
        let run = self.kubectl(&[&["apply", "-o", "name"], self.flags, flags].concat(), text);
        (run.stdout.lines().map(|line| line.split_once('/').unwrap().1.to_owned()).collect(), run.stderr)
    }

    fn write_history(&mut self) {
        let (accepted, _) = self.apply(&[], |combination| Some(&combination.first));
        self.combinations.retain(|combination| accepted.contains(&combination.name));
        for edit in self.combinations.iter().map(|combination| &combination.edit).collect::<BTreeSet<_>>() {
            let patch;
            let arguments = match edit {
                Edit::None => continue,
                Edit::Share => vec!["apply", "--server-side", "--force-conflicts", "--field-manager=other"],
                Edit::Patch(line) => {
                    let (sort, text) = line.split_once(": ").unwrap();
                    // kubectl takes a text that starts with a brace for JSON.
                    patch = format!("---\n{text}");
                    vec!["patch", "--type", sort, "-p", &patch]
                }
            };
            let run = self.kubectl(&arguments, |combination| (combination.edit == *edit).then_some(&combination.first));
            assert!(run.code == 0 || run.stderr.contains("is invalid"), "{edit:?}: {}", run.stderr);
        }
        // kubectl's server-side apply takes the last-applied annotation away, which would end a client-side history.
        self.apply(&[], |combination| (combination.edit == Edit::Share).then_some(&combination.first));
    }

    fn dry_run(&self) -> BTreeMap<&str, (Outcome, String)> {
        let (accepted, refusals) = self.apply(&["--dry-run=server"], |combination| Some(&combination.second));
        let live = by_name(self.kubectl(&["get", "-o", "json"], |combination| Some(&combination.second)));
        // kubectl prints no object if it has failed on one.
        let arguments = [&["apply", "--dry-run=server", "-o", "json"], self.flags].concat();
        let applied =
            by_name(self.kubectl(&arguments, |combination| {
                accepted.contains(&combination.name).then_some(&combination.second)
            }));
        let judge = |name: &str| match applied.get(name).map(content) {
            Some(after) if after == content(&live[name]) => (Outcome::Unchanged, String::new()),
            Some(after) => {
                let before = content(&live[name]);
                (Outcome::Update(changed_fields(&before, &after)), format!("from {before}\nto   {after}"))
            }
            None => {
                let refusal = refusals
                    .lines()
                    .filter(|line| line.contains(&format!("\"{name}\" is invalid")))
                    .collect::<String>();
                let is_frozen = FROZEN.iter().any(|phrase| refusal.contains(phrase));
                (if is_frozen { Outcome::Recreate } else { Outcome::Invalid }, refusal)
            }
        };
        self.combinations.iter().map(|combination| (&*combination.name, judge(&combination.name))).collect()
    }

    /// What `diff` says against the cluster, and against two sorts of export.
    fn verdicts(&self) -> [BTreeMap<String, Value>; 3] {
        let manifests: String = self.combinations.iter().map(|combination| &*combination.second).collect();
        let diff = ["diff", "-n", NAMESPACE, "-o", "json"];
        let against_export = |flags: &[&str]| {
            let export =
                self.kubectl(&[&["get", "-o", "json"], flags].concat(), |combination| Some(&combination.second)).ok();
            Folder::with(&[("live.json", &export)])
                .prerender(&[&diff[..], &["--fixtures", "live.json"]].concat(), &manifests)
        };
        [self.cluster.prerender(&diff, &manifests), against_export(&["--show-managed-fields"]), against_export(&[])]
            .map(|run| {
                assert_eq!(run.code, 3, "{}", run.stderr);
                let objects = json_values(&run.stdout)[0]["objects"].as_array().unwrap().clone();
                objects.into_iter().map(|object| (object["name"].as_str().unwrap().to_owned(), object)).collect()
            })
    }
}

#[derive(Debug, Default)]
struct Score {
    tried: usize,
    changed: usize,
    refused: usize,
    false_alarms: usize,
    /// Against an export too, unless `diff` says that it is uncertain.
    missed: usize,
    wrong_on_recreation: usize,
    /// Of the updates, those for which `diff` names other fields than the server changes.
    other_fields: usize,
}

impl Score {
    fn add(&mut self, trial: &Trial) {
        let (outcomes, [verdicts, exports @ ..]) = (trial.dry_run(), trial.verdicts());
        for Combination { name, first, edit, second } in &trial.combinations {
            let ((outcome, detail), verdict) = (&outcomes[&**name], &verdicts[name]);
            let (changes, says_unchanged) =
                (*outcome != Outcome::Unchanged, |verdict: &Value| verdict["action"] == "unchanged");
            let is_missed = |verdict: &Value| changes && says_unchanged(verdict);
            let reported = reported_fields(verdict);
            let names_others = matches!(outcome, Outcome::Update(fields) if unmatched(fields, &reported) || unmatched(&reported, fields));
            let faults = [
                (names_others, &mut self.other_fields, "other fields"),
                (!changes && !says_unchanged(verdict), &mut self.false_alarms, "false alarm"),
                (
                    is_missed(verdict)
                        || exports.iter().any(|export| is_missed(&export[name]) && export[name]["uncertain"] != true),
                    &mut self.missed,
                    "missed",
                ),
                (
                    *outcome != Outcome::Invalid
                        && (*outcome == Outcome::Recreate) != (verdict["action"] == "recreate"),
                    &mut self.wrong_on_recreation,
                    "recreation",
                ),
            ];
            for (_, count, fault) in faults.into_iter().filter(|fault| fault.0) {
                *count += 1;
                println!("{fault}: {name}\n{first}{edit:?}\n{second}server: {outcome:?} {detail}\ndiff: {verdict}\n");
            }
            self.tried += 1;
            self.changed += usize::from(changes);
            self.refused += usize::from(*outcome == Outcome::Recreate);
        }
    }
}

#[test]
fn diff_agrees_with_the_dry_run() {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (seed, count) = (setting("APPLIES_SEED", 1), setting("APPLIES_COUNT", 700) as usize);
    let (cluster, mut score) = (Cluster::start(), Score::default());
    cluster.apply(NAMESPACE, &[], &read("fixtures/applies/definitions.yaml"));
    for (side, flags, seed) in
        [("client", &[][..], 2 * seed), ("server", &["--server-side", "--force-conflicts"], 2 * seed + 1)]
    {
        let mut trial = Trial { cluster: &cluster, flags, combinations: generate(side, seed, count / 2) };
        trial.write_history();
        score.add(&trial);
    }
    writeln!(std::io::stderr(), "{score:?}").unwrap();
    assert!(score.tried * 10 >= count * 9 && score.refused > 0 && score.changed * 5 < score.tried * 4, "{score:?}");
    assert!(
        score.missed + score.wrong_on_recreation == 0 && (score.false_alarms + score.other_fields) * 50 <= score.tried,
        "{score:?}"
    );
}
