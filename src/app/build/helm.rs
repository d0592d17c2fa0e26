//! Runs `helm template`.

use std::path::{Path, PathBuf};

use super::encrypted::{self, Output, Role};
use super::workspace::{Workspace, failed_copy};
use super::{dependencies, schemas};
use crate::diagnostics::{Problem, problem};

/// The file that makes a folder a chart.
pub const CHART: &str = "Chart.yaml";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub release_name: Option<String>,
    pub namespace: Option<String>,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// From the chart's folder, or from the repository's root if they start with `/`.
    pub values_files: Vec<String>,
    /// Values files that the caller names and the repository doesn't, so they may lie anywhere.
    pub own_values_files: Vec<PathBuf>,
    pub ignores_missing_files: bool,
    /// YAML, which beats the files.
    pub values: Option<String>,
    pub parameters: Vec<(String, String)>,
    pub string_parameters: Vec<(String, String)>,
    /// For `--set-file`: each value's name, and the path of its file.
    pub file_parameters: Vec<(String, String)>,
    pub skips_crds: bool,
    pub skips_tests: bool,
    pub skips_schema_validation: bool,
}

pub fn is_chart(folder: &Path) -> bool {
    folder.join(CHART).exists()
}

/// `chart` is a real folder. Each value is joined to its flag, or follows `--`, so that none can be taken for a flag.
pub fn build(workspace: &mut Workspace, chart: &Path, settings: &Settings) -> Result<Output, Problem> {
    workspace.include(chart, ".")?;
    let mut flags = value_flags(workspace, chart, settings)?;
    schemas::admit(workspace)?;
    dependencies::build(workspace, chart)?;
    encrypted::admit_charts(workspace)?;
    let has_unseen_schemas = schemas::admit(workspace)? && !workspace.has_landlock();
    if has_unseen_schemas && !settings.skips_schema_validation {
        let reason = "without Landlock, one in a packed chart could read any file";
        workspace.diagnostics.push(problem!(Confinement, "the values aren't checked against schemas: {reason}"));
    }
    let switches = [
        ("--include-crds", !settings.skips_crds),
        ("--skip-tests", settings.skips_tests),
        ("--skip-schema-validation", settings.skips_schema_validation || has_unseen_schemas),
    ];
    flags.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).to_owned()));
    flags.extend(settings.namespace.iter().map(|namespace| format!("--namespace={namespace}")));
    flags.extend(settings.kube_version.iter().map(|version| format!("--kube-version={version}")));
    flags.extend(settings.api_versions.iter().map(|version| format!("--api-versions={version}")));
    workspace.plaintexts.trace(|is_decoy| {
        let mut command = workspace.command("helm", &workspace.copy_of(chart));
        command.arg("template").args(&flags).args(is_decoy.then_some("--skip-schema-validation"));
        command.args(["--", settings.release_name.as_deref().unwrap_or("release-name"), "."]);
        workspace.run("helm template", &mut command, &[])
    })
}

fn value_flags(workspace: &mut Workspace, chart: &Path, settings: &Settings) -> Result<Vec<String>, Problem> {
    // Helm splits these flags at commas, and fetches what looks like a URL.
    let is_plain = |text: &str| !text.contains([',', '"', '\n']);
    let not_plain =
        |name: &str| problem!(BuildFailed, "the values file `{name}` is not a plainly named file in the repository");
    let root = workspace.root().to_owned();
    let inline = workspace.scratch("values.yaml");
    let copy_of = |workspace: &mut Workspace, name: &str, role| {
        let (base, path) = name.strip_prefix('/').map_or((chart, name), |path| (&root, path));
        let Some(real) = workspace.include(base, path)? else { return Ok(None) };
        encrypted::admit(workspace, &real, role)?;
        let copy = workspace.copy_of(&real).into_os_string().into_string().ok();
        copy.filter(|copy| real.is_file() && is_plain(copy)).map(Some).ok_or_else(|| not_plain(name))
    };
    let mut flags = Vec::new();
    for name in &settings.values_files {
        match copy_of(workspace, name, Role::Values)? {
            // As in Argo CD, only a file's first mention counts, by whichever path.
            Some(copy) if flags.contains(&format!("--values={copy}")) => {}
            Some(copy) => flags.push(format!("--values={copy}")),
            None if settings.ignores_missing_files && !name.contains("://") => {}
            None => return Err(not_plain(name)),
        }
    }
    for (number, file) in settings.own_values_files.iter().enumerate() {
        let copy = inline.with_file_name(format!("values-{number}.yaml"));
        let values =
            std::fs::read(file).map_err(|error| problem!(UnreadableFile, "can't read {}: {error}", file.display()))?;
        std::fs::write(&copy, values).map_err(failed_copy)?;
        encrypted::admit_copy(workspace, &copy, file, Role::Values)?;
        flags.push(format!("--values={}", copy.display()));
    }
    if let Some(values) = &settings.values {
        std::fs::write(&inline, values).map_err(failed_copy)?;
        encrypted::admit_copy(workspace, &inline, Path::new("the inline values.yaml"), Role::Values)?;
        flags.push(format!("--values={}", inline.display()));
    }
    for (flag, parameters) in [("set", &settings.parameters), ("set-string", &settings.string_parameters)] {
        flags.extend(parameters.iter().map(|(name, value)| format!("--{flag}={name}={}", escape_commas(value))));
    }
    for (name, path) in &settings.file_parameters {
        if name.contains(['=', ',']) {
            return Err(problem!(BuildFailed, "the file parameter `{name}` can't have `=` or `,` in its name"));
        }
        flags.push(format!(
            "--set-file={name}={}",
            copy_of(workspace, path, Role::Content)?.ok_or_else(|| not_plain(path))?
        ));
    }
    Ok(flags)
}

/// As in Argo CD, a comma is part of the value, unless braces make that a list.
fn escape_commas(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.to_owned() } else { value.replace("\\,", ",").replace(',', "\\,") }
}
