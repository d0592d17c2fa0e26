//! The kustomization that Flux builds: the folder's own or a list of its manifests, with the Kustomization's settings.

use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::GitignoreBuilder;

use super::kustomization::{is_kustomization, key_for};
use crate::diagnostics::{Problem, problem};
use crate::system::paths::real_path;
use crate::yaml::{Node, Value, parse_value, to_yaml};

/// Flux leaves the files out of a source that this file's patterns name.
pub const SOURCE_IGNORE: &str = ".sourceignore";
/// The folders and YAML files that it leaves out unasked.
const ALWAYS_IGNORED: [&str; 13] = [
    ".git",
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];
/// The fields of a Kustomization that replace those of the kustomization.
const REPLACING: [(&str, &str); 4] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("buildMetadata", "buildMetadata"),
];
const ADDING: [&str; 4] = ["patches", "patchesStrategicMerge", "patchesJson6902", "images"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FluxEdits {
    /// The fields of the Kustomization that matter here, as YAML.
    settings: String,
    /// For a folder with no kustomization, what it has in place of one.
    pub listing: Option<Vec<String>>,
}

/// The manifests and the kustomizations below `folder`. `ignored` has the patterns of the source at `top`.
pub fn listing(folder: &Path, top: &Path, ignored: &str) -> Result<Vec<String>, Problem> {
    let unlisted = |error: ignore::Error| problem!(UnreadableFile, "can't list {}: {error}", folder.display());
    let mut patterns = GitignoreBuilder::new(real_path(top));
    ignored.lines().try_for_each(|line| patterns.add_line(None, line).map(drop)).map_err(unlisted)?;
    let (patterns, real) = (patterns.build().map_err(unlisted)?, real_path(folder));
    let mut walk = WalkBuilder::new(&real);
    walk.standard_filters(false).parents(true).add_custom_ignore_filename(SOURCE_IGNORE).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        !ALWAYS_IGNORED.iter().any(|name| entry.file_name() == *name)
            && !entry.path().parent().is_some_and(is_kustomization)
    });
    let mut found = Vec::new();
    for entry in walk.build() {
        let path = entry.map_err(unlisted)?.into_path();
        let is_manifest = path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
        let is_listed = if path.is_dir() { is_kustomization(&path) } else { is_manifest };
        if is_listed && !patterns.matched_path_or_any_parents(&path, path.is_dir()).is_ignore() {
            found.extend(path.strip_prefix(&real).map(|inside| format!("./{}", inside.display())));
        }
    }
    Ok(found)
}

impl FluxEdits {
    pub fn new(spec: &Node, listing: Option<Vec<String>>) -> Self {
        let fields = REPLACING.iter().map(|(field, _)| *field).chain(ADDING);
        let settings = Value::map(fields.filter_map(|field| Some((field, spec.get(field)?.to_value()))));
        Self { settings: to_yaml(&settings), listing }
    }

    pub fn apply(&self, kustomization: &mut Value) {
        let settings = parse_value(&self.settings).unwrap_or_else(|_| Value::null());
        let list = |kustomization: &Value, field| kustomization.items_at(&[&key_for(kustomization, field)]).to_vec();
        let set = |kustomization: &mut Value, field, value| kustomization.set(&key_for(kustomization, field), value);
        match &self.listing {
            Some(paths) => set(kustomization, "resources", Value::list(paths.iter().map(|path| Value::from(&**path)))),
            // So Flux keeps kustomize from refusing an empty file.
            None if list(kustomization, "resources").is_empty() => {
                set(kustomization, "buildMetadata", Value::list(["originAnnotations".into()]));
            }
            None => {}
        }
        for (field, target) in REPLACING {
            settings.get(field).into_iter().for_each(|value| set(kustomization, target, value.clone()));
        }
        for field in ADDING.into_iter().filter(|field| !settings.items_at(&[field]).is_empty()) {
            let mut entries = list(kustomization, field);
            for entry in settings.items_at(&[field]) {
                match field {
                    "images" => add_image(&mut entries, entry),
                    "patchesStrategicMerge" => entries.push(to_yaml(entry).into()),
                    _ => entries.push(inline_patch(entry)),
                }
            }
            set(kustomization, field, Value::list(entries));
        }
    }
}

/// A server drops the other fields of one of Flux's patches, such as `path` and `options`.
pub fn inline_patch(patch: &Node) -> Value {
    let text = patch.get("patch").map(|text| text.as_str().map_or_else(|| to_yaml(text), str::to_owned).into());
    let fields = [("patch", text), ("target", patch.get("target").map(Node::to_value))];
    Value::map(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
}

/// A new tag or digest replaces both of an earlier entry's.
fn add_image(images: &mut Vec<Value>, image: &Value) {
    let Some(earlier) = images.iter_mut().find(|earlier| earlier.get("name") == image.get("name")) else {
        return images.push(image.clone());
    };
    if image.get("newTag").or(image.get("digest")).is_some() {
        ["newTag", "digest"].into_iter().for_each(|field| earlier.remove(field));
    }
    image.entries().iter().for_each(|entry| earlier.set(&entry.key, entry.value.clone()));
}
