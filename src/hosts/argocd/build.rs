//! Runs kustomize or Helm, where the application's folder is a kustomization or a chart.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::application::Application;
use crate::krm::files::{self, real_path};
use crate::krm::{Problem, Repository, Source};
use crate::yaml::{Node, parse_value};

const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that can name another folder. kustomize itself keeps each file inside the kustomization that names it.
const FOLDER_FIELDS: [&str; 6] = ["resources", "bases", "components", "generators", "transformers", "validators"];

pub fn is_chart() -> bool {
    Path::new("Chart.yaml").exists()
}

/// None for a folder of plain manifests.
pub fn run(application: &Application, repository: &Repository) -> Result<Option<Source>, Problem> {
    if is_chart() {
        output_of("helm template", &mut helm(application, repository)?).map(Some)
    } else if KUSTOMIZATION_FILES.iter().any(|name| Path::new(name).exists()) {
        admit_kustomizations(repository)?;
        // Plugins stay off: with them, the repository would write the command line.
        output_of("kustomize build", Command::new("kustomize").args(["build", "."])).map(Some)
    } else {
        Ok(None)
    }
}

/// Each value is joined to its flag, or follows `--`, so that none can be taken for a flag.
fn helm(application: &Application, repository: &Repository) -> Result<Command, Problem> {
    let mut command = Command::new("helm");
    command.args(["template", "--include-crds"]);
    let settings = [
        ("namespace", &application.namespace),
        ("kube-version", &application.kube_version),
        ("api-versions", &application.api_versions),
    ];
    command.args(settings.iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))));
    for name in application.values_files() {
        repository.admit(Path::new(name))?;
        // Helm splits this flag at commas, and fetches what looks like a URL.
        let path = Path::new(name).canonicalize().ok().filter(|path| path.is_file());
        let path = path.as_deref().and_then(Path::to_str).filter(|path| !path.contains([',', '"', '\n']));
        command.arg(format!(
            "--values={}",
            path.ok_or_else(|| format!("the values file `{name}` is not a plainly named file in the repository"))?
        ));
    }
    command.args(["--", application.name.as_deref().unwrap_or("release-name"), "."]);
    Ok(command)
}

fn admit_kustomizations(repository: &Repository) -> Result<(), Problem> {
    let (mut folders, mut seen) = (vec![PathBuf::from(".")], HashSet::new());
    while let Some(folder) = folders.pop() {
        if !seen.insert(real_path(&folder)) {
            continue;
        }
        for file in KUSTOMIZATION_FILES.iter().map(|name| folder.join(name)).filter(|file| file.exists()) {
            let source = files::read(&file).map_err(|diagnostic| diagnostic.problem.clone())?;
            let kustomization =
                parse_value(source.text()).map_err(|error| format!("{} is not valid YAML: {error}", file.display()))?;
            // kustomize reads field names in any letter case, and folds some non-ASCII letters too.
            let names_folders =
                |key: &str| !key.is_ascii() || FOLDER_FIELDS.iter().any(|field| key.eq_ignore_ascii_case(field));
            let lists = kustomization.entries().iter().filter(|entry| names_folders(&entry.key));
            for entry in lists.flat_map(|entry| entry.value.items()).filter_map(Node::scalar_text) {
                if entry.to_lowercase().contains("file:/") {
                    return Err(format!("`{entry}` in {} leaves the repository", file.display()).into());
                }
                let path = folder.join(&*entry);
                repository.admit(&path)?;
                folders.extend(path.is_dir().then(|| real_path(&path)));
            }
        }
    }
    Ok(())
}

fn output_of(name: &str, command: &mut Command) -> Result<Source, Problem> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("can't run `{name}`: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`{name}` failed ({}): {}", output.status, said.trim()).into());
    }
    files::read_stream(&format!("<{name}>"), &output.stdout[..]).map_err(|diagnostic| diagnostic.problem.clone())
}
