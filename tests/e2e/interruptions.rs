//! Fails or interrupts each system call of a write in turn. strace does that, so the program needs no hook for it.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{BINARY, Folder, command, config, config_map, skip};

/// `?` lets a processor lack a call.
const CALLS: &str =
    "?mkdir,mkdirat,openat,write,fsync,fchmod,linkat,?rename,?renameat,renameat2,?unlink,unlinkat,?rmdir";
const SECRET: &str = "hunter2-x";

type Tree = BTreeMap<String, String>;

/// Files before a write, and the command that makes it.
struct Scene {
    files: Tree,
    line: String,
    /// Texts that some visible file must have at every moment.
    lasting: Vec<String>,
}

/// `INTERRUPTIONS_SEED` chooses other scenes.
fn random() -> TestRng {
    let seed: u64 = std::env::var("INTERRUPTIONS_SEED").map_or(1, |text| text.parse().unwrap());
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

fn is_staged(name: &str) -> bool {
    name.contains(".prerender-new")
}

impl Scene {
    fn new(folder: &Folder, line: &str, lasting: Vec<String>) -> Self {
        Self { files: folder.files_in(""), line: line.to_owned(), lasting }
    }

    fn trace(&self, flags: &[&str]) -> (Folder, Output) {
        let folder = Folder::with(&Vec::from_iter(self.files.iter().map(|(name, text)| (&**name, &**text))));
        let mut strace = command("strace");
        strace.current_dir(folder.root()).env("RAYON_NUM_THREADS", "1").args(["-y", "-qq"]).args(flags);
        let output = strace.arg(BINARY).args(self.line.split(' ')).output().unwrap();
        (folder, output)
    }

    /// Each call that writes, as its name and its number among its thread's calls of that name, and whether that
    /// thread is the first. strace counts in the same way.
    fn steps(&self) -> (Tree, BTreeSet<(String, usize, bool)>) {
        let log = Folder::with(&[]);
        let (folder, output) = self.trace(&["-f", "-o", &log.path("log"), "-e", &format!("trace={CALLS}")]);
        assert!(output.status.success(), "{output:?}");
        let log = log.read("log");
        let mut counts = BTreeMap::new();
        let mut steps = BTreeSet::new();
        for (thread, rest) in log.lines().filter_map(|line| line.split_once(' ')) {
            let Some((call, arguments)) = rest.trim().split_once('(').filter(|_| !rest.contains("resumed>")) else {
                continue;
            };
            let number = *counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
            if is_staged(arguments) || !["openat", "write"].contains(&call) {
                steps.insert((call.to_owned(), number, log.starts_with(&format!("{thread} "))));
            }
        }
        (folder.files_in(""), steps)
    }

    fn try_every_step(&self) {
        if command("strace").arg("-V").output().is_err() {
            return skip("strace is missing");
        }
        let (finished, steps) = self.steps();
        assert!(steps.len() > 10 && finished != self.files, "{steps:?}");
        let (mut undone, mut mixed) = (0, 0);
        for (call, number, is_first_thread) in &steps {
            // With `+`, every later call fails too, and so does the way back.
            for (fault, later) in [("error=ENOSPC", ""), ("error=EIO", "+"), ("signal=TERM", ""), ("signal=KILL", "")] {
                if later == "+" && !call.starts_with("rename") {
                    continue;
                }
                let injection = format!("inject={call}:{fault}:when={number}{later}");
                let flags = ["-f", "-o", "/dev/null", "-e", &format!("trace={call}"), "-e", &injection];
                let (folder, output) = self.trace(&flags[usize::from(*is_first_thread)..]);
                let context = format!("{injection}: {output:?}");
                let all = folder.files_in("");
                let mut visible = all.clone();
                visible.retain(|name, _| !is_staged(name));
                self.assert_nothing_lost(&folder, &all, &finished, &context);
                let is_whole = visible == self.files || visible == finished;
                match (output.status.code(), output.status.signal()) {
                    (Some(0), _) => assert_eq!(visible, finished, "{context}"),
                    (Some(1), _) if later.is_empty() => assert_eq!(all, self.files, "{context}"),
                    (Some(1), _) | (_, Some(9)) => {}
                    (_, Some(15)) => assert!(is_whole, "{context}"),
                    _ => panic!("{context}"),
                }
                assert!(fault != "signal=TERM" || output.status.signal() == Some(15), "{context}");
                undone += usize::from(call.starts_with("rename") && visible == self.files);
                mixed += usize::from(!is_whole);
                if all != self.files && all != finished {
                    folder.run(&self.line, "").ok();
                    assert_eq!(folder.files_in(""), finished, "the run after {context}");
                }
            }
        }
        assert!(undone > 0 && mixed > 0, "no fault came between two moves");
        println!("{} steps, {mixed} left a mix of old and new files", steps.len());
    }

    fn assert_nothing_lost(&self, folder: &Folder, now: &Tree, finished: &Tree, context: &str) {
        for (name, text) in now {
            let is_known = [&self.files, finished].iter().any(|tree| tree.get(name) == Some(text));
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
            assert!(is_known || !is_manifest, "{name} is neither old nor new after {context}");
            if text.contains(SECRET) && !self.files.contains_key(name) {
                assert_eq!(std::fs::metadata(folder.path(name)).unwrap().mode() & 0o077, 0, "{name} after {context}");
            }
        }
        for name in self.files.keys().filter(|name| finished.contains_key(*name)) {
            assert!(now.contains_key(name), "{name} is missing after {context}");
        }
        for wanted in &self.lasting {
            let has_it = |(name, text): (&String, &String)| {
                name.starts_with("out/") && !is_staged(name) && text.contains(wanted)
            };
            assert!(now.iter().any(has_it), "{wanted} is in no file after {context}");
        }
    }
}

/// Objects of which the first stay, each in one of `apps` and in some namespace. The last is new in each revision.
fn write_revision(folder: &Folder, apps: &[&str], revision: usize, random: &mut TestRng) -> Vec<String> {
    let mut texts = vec![String::new(); apps.len()];
    let mut lasting = Vec::new();
    for number in [0, 1, 2, 3 + revision] {
        // The first object always moves, and the second always changes.
        let namespace = if number == 0 { revision } else { random.random_range(0..2) };
        let value = if number == 1 { revision } else { random.random_range(0..2) };
        let app = if number < apps.len() { number } else { random.random_range(0..apps.len()) };
        texts[(app + revision) % apps.len()] +=
            &config_map(&format!("c{number}, namespace: n{namespace}"), &format!("{{k: v{value}}}"));
        lasting.push(format!("name: c{number}"));
    }
    for (app, text) in apps.iter().zip(texts) {
        folder.write(&format!("{app}/all.yaml"), text);
    }
    lasting[..3].to_vec()
}

#[test]
fn a_folder_and_its_recording() {
    let (folder, mut random) = (Folder::with(&[]), random());
    let line = "app --fixtures live.yaml --out-dir out --write-secrets --record recordings/r.yaml --record-secrets";
    let secret =
        |value: &str| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{k: '{value}'}}}}");
    write_revision(&folder, &["app"], 0, &mut random);
    folder.write("live.yaml", secret("earlier"));
    folder.write("app/secret.yaml", secret("$(ref:secret/s#k)").replace("name: s", "name: copy"));
    folder.run(line, "").ok();
    folder.write("live.yaml", secret(SECRET));
    let lasting = write_revision(&folder, &["app"], 1, &mut random);
    Scene::new(&folder, line, lasting).try_every_step();
}

#[test]
fn a_fleet_whose_objects_move_between_apps() {
    let fleet = "{apiVersion: prerender.krm/v1, kind: Fleet, spec: {out: out, clusters: [{name: eu1}], apps: [{path: 'apps/*'}]}}";
    let (folder, mut random) = (Folder::with(&[("fleet.yaml", fleet)]), random());
    write_revision(&folder, &["apps/a", "apps/b"], 0, &mut random);
    folder.run("fleet render", "").ok();
    std::fs::remove_dir_all(folder.path("apps/a")).unwrap();
    let lasting = write_revision(&folder, &["apps/c", "apps/b"], 1, &mut random);
    Scene::new(&folder, "fleet render", lasting).try_every_step();
}

#[test]
fn an_export() {
    let (folder, mut random) = (Folder::with(&[]), random());
    let line = "export --fixtures live -n shop --out-dir out";
    let mut revise = |revision| {
        let lasting = write_revision(&folder, &["live"], revision, &mut random);
        folder.write("live/all.yaml", folder.read("live/all.yaml").replace("n0", "shop").replace("n1", "shop"));
        lasting
    };
    revise(0);
    folder.run(line, "").ok();
    let lasting = revise(1);
    Scene::new(&folder, line, lasting).try_every_step();
}

#[test]
fn a_migration_with_a_new_render_or_an_old_one() {
    let mut random = random();
    for has_render in [false, true] {
        let folder = Folder::with(&[]);
        let mut lasting = Vec::new();
        for name in ["a", "b", "sub/z"] {
            let [host, own] = [format!("host{}", random.random_range(0..3)), format!("own-{name}")];
            let letter = &name[name.len() - 1..];
            let parameters =
                format!("[{{name: HOST, value: {host}}}, {{name: {letter}, value: {own}, required: true}}]");
            let object = format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {letter}}}, data: {{k: '${{HOST}} ${{{letter}}}'}}}}"
            );
            let template = format!("apiVersion: v1\nkind: Template\nparameters: {parameters}\nobjects:\n- {object}\n");
            folder.write(&format!("out/{name}.yaml"), template);
            lasting.extend([host, own]);
        }
        if has_render {
            folder.write("out/render.yaml", config("{}"));
        }
        Scene::new(&folder, "migrate --from openshift --write out", lasting).try_every_step();
    }
}
