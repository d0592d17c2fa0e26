//! What all test binaries share.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod manual;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// The program under test. `.ci/run` gives the end-to-end tests an optimised one.
pub const BINARY: &str = match option_env!("TEST_BINARY") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_prerender"),
};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A command that can reach no cluster but one that it is told of.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if ["KUBERNETES_SERVICE_", "PRERENDER_", "CLICOLOR", "SOPS_", "VAULT_", "BAO_", "AWS_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    // Not the user's own, nor one that an earlier build of the program has filled.
    command.env("PRERENDER_CACHE", format!("{}/cache-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id()));
    // Merely unsetting it would mean ~/.kube/config.
    command.env("KUBECONFIG", "/dev/null").current_dir(repository());
    command
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("can't start {:?}: {error}", command.get_program()));
    let mut pipe = child.stdin.take().unwrap();
    let input = stdin.as_ref().to_vec();
    let writer = std::thread::spawn(move || _ = pipe.write_all(&input));
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code().unwrap_or_else(|| panic!("killed by a signal: {stderr}")), stdout, stderr }
}

pub fn prerender(arguments: &[&str], stdin: &str) -> Run {
    run(command(BINARY).args(arguments), stdin)
}

impl Run {
    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stderr, self.stdout);
        self.stdout
    }

    /// Asserts success, and gives the JSON values on stdout.
    #[track_caller]
    pub fn json(self) -> Vec<Value> {
        json_values(&self.ok())
    }

    /// Asserts exit 1, no output, and a message with all of `phrases`. Gives stderr.
    #[track_caller]
    pub fn fails(self, phrases: &[&str]) -> String {
        assert_eq!((self.code, &*self.stdout), (1, ""), "{}", self.stderr);
        assert_contains(&self.stderr, phrases);
        self.stderr
    }
}

#[track_caller]
pub fn assert_contains(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

pub fn json_values(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

/// A temporary folder to run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.root().join(name).to_str().unwrap().to_owned()
    }

    /// Gives the file's path.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        read(self.path(name))
    }

    /// Every file below `name`, by its path from there.
    pub fn files_in(&self, name: &str) -> BTreeMap<String, String> {
        let top = self.root().join(name);
        let entries =
            walkdir::WalkDir::new(&top).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
        entries
            .map(|file| (file.path().strip_prefix(&top).unwrap().to_str().unwrap().to_owned(), read(file.path())))
            .collect()
    }

    /// Runs the program with the words of `line`.
    pub fn run(&self, line: &str, stdin: &str) -> Run {
        self.prerender(&Vec::from_iter(line.split_whitespace()), stdin)
    }

    pub fn prerender(&self, arguments: &[&str], stdin: &str) -> Run {
        run(command(BINARY).current_dir(self.root()).args(arguments), stdin)
    }
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A ConfigMap, as a document that others may follow. `name` may go on with more of its metadata.
pub fn config_map(name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {data}\n")
}

/// A Secret, in the same way.
pub fn secret(name: &str, string_data: &str) -> String {
    format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {string_data}\n")
}

/// A Deployment with one container, `web`, and `spec` among the fields of its spec.
pub fn deployment(name: &str, spec: &str) -> String {
    let template = "template: {spec: {containers: [{name: web, image: 'web:1'}]}}";
    format!("---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec: {{{template}, {spec}}}\n")
}

/// One that a server takes.
pub fn valid_deployment(name: &str) -> String {
    deployment(name, "selector: {matchLabels: {a: b}}")
        .replace("template: {", "template: {metadata: {labels: {a: b}}, ")
}

/// A `Render` config with this `spec`, given in flow style.
pub fn config(spec: &str) -> String {
    format!("apiVersion: prerender.krm/v1\nkind: Render\nmetadata: {{name: test}}\nspec: {spec}\n")
}

/// Says that a test is skipped, or fails it if `CI` is set. Unlike `eprintln!`, this shows when the test passes.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "in CI, no test is skipped: {reason}");
    let _ = writeln!(std::io::stderr(), "SKIPPED {}: {reason}", std::thread::current().name().unwrap_or_default());
}

/// A folder of the public data that isn't part of this repository. None means that the test is skipped.
pub fn public_data(name: &str) -> Option<PathBuf> {
    let path =
        std::env::var_os("TEST_DATA").map_or_else(|| repository().join("../shared/data"), PathBuf::from).join(name);
    if !path.is_dir() {
        skip(&format!("{} is absent", path.display()));
    }
    path.canonicalize().ok()
}

/// Pairs of files: the manifests that were applied to a server, and the objects that it then returned.
pub fn captures() -> Vec<(PathBuf, PathBuf)> {
    let public = public_data("live");
    let stems = public.iter().flat_map(|folder| [folder.join("boutique"), folder.join("argocd")]);
    let pairs = |stem: PathBuf| {
        ["client-applied.yaml", "server-applied.yaml"]
            .map(|side| (stem.with_extension("authored.yaml"), stem.with_extension(side)))
    };
    stems.chain([repository().join("fixtures/live/traps")]).flat_map(pairs).collect()
}
