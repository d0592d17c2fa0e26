//! Learns what kustomize tells only its transformers, without changing what it builds.
//!
//! The steps need each object's former names and its file, and the local-config objects. kustomize gives those up only
//! through patches and options that also alter objects: a JSON patch rounds large integers, and a replacement can copy
//! an origin annotation. So the objects come from the author's own build, and the rest from builds of a wrapper around it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::renaming::{self, FORMER_NAMES, FORMER_NAMESPACES, NEEDS_HASH};
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Problem, problem};
use crate::object::Source;
use crate::system::paths;
use crate::yaml::{self, Document, Node, Value, parse_value};

pub const ORIGIN: &str = "config.kubernetes.io/origin";
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// kustomize acts on its own annotations and then drops them. With this before their names, they reach us.
const DISGUISE: &str = "kept-for-prerender.";

/// Runs `kustomize build` on a folder of the workspace.
pub type Runner<'r> = &'r (dyn Fn(&Path) -> Result<Source, Problem> + Sync);

pub struct Bookkeeper<'b> {
    pub workspace: &'b Workspace,
    /// The real path of the outermost kustomization's folder.
    pub folder: &'b Path,
    pub is_component: bool,
    pub run: Runner<'b>,
}

impl Bookkeeper<'_> {
    /// Builds the objects with kustomize's notes on them. Only those notes, and the objects' names, can be trusted.
    pub fn survey(&self, with_origins: bool) -> Result<Source, Problem> {
        // A JSON patch adds the present name to the former ones. So a generated name without its hash is among them.
        let kept = [("move", LOCAL_CONFIG), ("copy", NEEDS_HASH), ("copy", FORMER_NAMES), ("copy", FORMER_NAMESPACES)];
        let patches = kept.map(|(operation, annotation)| {
            let [from, path] =
                ["", DISGUISE].map(|prefix| format!("/metadata/annotations/{prefix}{}", annotation.replace('/', "~1")));
            patch(annotation, &json!([{"op": operation, "from": from, "path": path}]))
        });
        let metadata = Vec::from_iter(with_origins.then_some("originAnnotations"));
        self.build_wrapped(json!({"patches": patches, "buildMetadata": metadata}))
    }

    /// The author's build, with the local-config objects added and the survey's notes as annotations.
    pub fn annotate(&self, built: &Source, survey: &Source) -> Result<Source, Problem> {
        let surveyed = documents(survey)?;
        let has_local_config = surveyed.iter().any(|document| is_local(&document.root));
        let with_local_config = has_local_config.then(|| self.build_with_local_config()).transpose()?;
        let mut objects = documents(built)?;
        for mut document in with_local_config.as_ref().map(documents).transpose()?.unwrap_or_default() {
            if is_local(&document.root) {
                if let Some(annotations) = annotations(&mut document.root) {
                    annotations.remove(&[DISGUISE, LOCAL_CONFIG].concat());
                    annotations.set(LOCAL_CONFIG, "true".into());
                }
                objects.push(document);
            }
        }

        let notes = Notes::of(&surveyed);
        let mut text = String::new();
        for mut document in objects {
            if let Some(noted) = notes.about(&document.root) {
                self.copy_notes(noted, &mut document.root);
            }
            if !text.is_empty() && !document.has_start_marker() {
                text += "---\n";
            }
            document.write(&mut text, &|| built.layout());
        }
        Source::decode(&built.name, text.into_bytes())
    }

    /// Unlike a JSON patch, a strategic merge patch leaves numbers as they are.
    fn build_with_local_config(&self) -> Result<Source, Problem> {
        let annotations = json!({LOCAL_CONFIG: "false", [DISGUISE, LOCAL_CONFIG].concat(): "true"});
        let keep = json!({"apiVersion": "v1", "kind": "Any", "metadata": {"name": "any", "annotations": annotations}});
        self.build_wrapped(json!({"patches": [patch(&format!("{LOCAL_CONFIG},{LOCAL_CONFIG}!=false"), &keep)]}))
    }

    fn wrapper(&self) -> PathBuf {
        self.workspace.scratch("wrapper")
    }

    fn build_wrapped(&self, mut kustomization: Json) -> Result<Source, Problem> {
        let wrapper = self.wrapper();
        let inner = paths::relative(&wrapper, &self.workspace.copy_of(self.folder));
        kustomization[if self.is_component { "components" } else { "resources" }] = json!([inner.to_string_lossy()]);
        fs::create_dir_all(&wrapper).map_err(failed_copy)?;
        fs::write(wrapper.join("kustomization.yaml"), kustomization.to_string()).map_err(failed_copy)?;
        (self.run)(&wrapper)
    }

    fn copy_notes(&self, noted: &Node, object: &mut Node) {
        let names = [FORMER_NAMES, FORMER_NAMESPACES].map(|key| (key, note(noted, key).map(str::to_owned)));
        let hash = note(noted, NEEDS_HASH).map(|_| renaming::hash(object));
        // If the object has an origin, its author has asked for that.
        let has_origin = object.dig(&["metadata", "annotations", ORIGIN]).is_some();
        let origin = if has_origin { None } else { self.origin(noted) };
        for (key, text) in names.into_iter().chain([(NEEDS_HASH, hash), (ORIGIN, origin)]) {
            if let Some(text) = text
                && let Some(annotations) = annotations(object)
            {
                annotations.set(key, text.into());
            }
        }
    }

    /// The origin annotation, with a path that starts at the author's folder and not at the wrapper.
    fn origin(&self, noted: &Node) -> Option<String> {
        let origin = parse_value(noted.str_at(&["metadata", "annotations", ORIGIN])?).ok()?;
        let file = Path::new(["path", "configuredIn"].iter().find_map(|key| origin.str_at(&[key]))?);
        let file = match origin.get("repo") {
            Some(_) => file.to_owned(),
            None => paths::relative(&self.workspace.copy_of(self.folder), &paths::tidy(&self.wrapper().join(file))),
        };
        Some(format!("path: {}\n", file.display()))
    }
}

fn patch(selector: &str, patch: &Json) -> Json {
    json!({"target": {"annotationSelector": selector}, "patch": patch.to_string()})
}

fn documents(output: &Source) -> Result<Vec<Document<'_>>, Problem> {
    let parsed: Result<Vec<_>, _> = yaml::parse(output.text()).into_iter().collect();
    parsed.map_err(|error| problem!(BuildFailed, "the output of kustomize can't be read: {error}"))
}

fn note<'n>(object: &'n Node, annotation: &str) -> Option<&'n str> {
    object.str_at(&["metadata", "annotations", &[DISGUISE, annotation].concat()])
}

fn is_local(object: &Node) -> bool {
    note(object, LOCAL_CONFIG).is_some_and(|value| value != "false")
}

/// Makes the map if the object has none.
fn annotations<'n, 'a>(object: &'n mut Node<'a>) -> Option<&'n mut Node<'a>> {
    let metadata = object.get_mut("metadata")?;
    if metadata.get("annotations").is_none() {
        metadata.set("annotations", Value::empty_map());
    }
    metadata.get_mut("annotations")
}

/// An object's `apiVersion`, kind, namespace and name. kustomize refuses two objects that agree in all of them.
type Identity<'n> = [&'n str; 4];

fn identity<'n>(object: &'n Node) -> Identity<'n> {
    [&["apiVersion"][..], &["kind"], &["metadata", "namespace"], &["metadata", "name"]]
        .map(|keys| object.str_at(keys).unwrap_or_default())
}

fn without_hash([api_version, kind, namespace, name]: Identity) -> Identity {
    [api_version, kind, namespace, name.rsplit_once('-').map_or(name, |(stem, _)| stem)]
}

/// The surveyed objects.
struct Notes<'n> {
    by_identity: HashMap<Identity<'n>, &'n Node<'n>>,
    /// Where the survey has altered a generated object, its hash differs too.
    generated: HashMap<Identity<'n>, &'n Node<'n>>,
}

impl<'n> Notes<'n> {
    fn of(surveyed: &'n [Document]) -> Self {
        let all = || surveyed.iter().map(|document| (identity(&document.root), &document.root));
        let generated = all().filter(|(_, object)| note(object, NEEDS_HASH).is_some());
        Self {
            by_identity: all().collect(),
            generated: generated.map(|(identity, object)| (without_hash(identity), object)).collect(),
        }
    }

    fn about(&self, object: &Node) -> Option<&'n Node<'n>> {
        let identity = identity(object);
        let (by_identity, generated): (&HashMap<Identity, _>, &HashMap<Identity, _>) =
            (&self.by_identity, &self.generated);
        by_identity.get(&identity).or_else(|| generated.get(&without_hash(identity))).copied()
    }
}
