//! Puts a chart's values into its workspace, and gives Helm's flags for them.

use std::path::Path;

use super::archive;
use super::encrypted::{self, Role};
use super::helm::{RELEASE_VALUES, Settings};
use super::set_syntax::{ValuePath, typed};
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::{Problem, problem};
use crate::object::{OPENING, files};
use crate::references::is_untyped_reference;
use crate::system::paths::{real_path, relative, tidy};
use crate::yaml::{Value, to_json, to_yaml};

/// Stands in a flag for the workspace's folder, which differs from run to run. No real argument can hold this byte.
const SCRATCH: &str = "\0scratch/";
/// Starts a stand-in for the flag of a parameter that has a reference. The flag, a file and the parameter's name follow.
const PARAMETER: &str = "\0parameter ";

/// Puts values into the workspace, and gives the flag for them. Messages call them `original`.
fn add_values(workspace: &mut Workspace, name: &str, values: &[u8], original: &Path) -> Result<String, Problem> {
    let copy = workspace.scratch(name);
    std::fs::write(&copy, values).map_err(failed_copy)?;
    encrypted::admit_copy(workspace, &copy, original, Role::Values)?;
    workspace.renamed.push((copy, original.display().to_string()));
    Ok(format!("--values={SCRATCH}{name}"))
}

fn read_callers(workspace: &mut Workspace, file: &Path) -> Result<Vec<u8>, Problem> {
    workspace.callers_files.push(real_path(file));
    std::fs::read(file).map_err(|error| problem!(UnreadableFile, "can't read {}: {error}", file.display()))
}

/// For the `values_files` of a chart from elsewhere.
pub fn of_packed_files(workspace: &mut Workspace, packed: &[u8], settings: &Settings) -> Result<Vec<String>, Problem> {
    let mut flags = Vec::new();
    for (number, name) in settings.values_files.iter().enumerate() {
        match archive::file(packed, &tidy(Path::new(name))) {
            Some(values) => {
                flags.push(add_values(workspace, &format!("packed-{number}.yaml"), &values, Path::new(name))?)
            }
            None if settings.ignores_missing_files => {}
            None => return Err(problem!(BuildFailed, "the chart has no file `{name}`")),
        }
    }
    Ok(flags)
}

pub fn value_flags(workspace: &mut Workspace, chart: &Path, settings: &Settings) -> Result<Vec<String>, Problem> {
    // Helm splits these flags at commas, and fetches what looks like a URL.
    let is_plain = |text: &str| !text.contains([',', '"', '\n']);
    let not_plain =
        |name: &str| problem!(BuildFailed, "the values file `{name}` is not a plainly named file in the repository");
    let root = workspace.root().to_owned();
    let copy_of = |workspace: &mut Workspace, name: &str, role| {
        let (base, path) = name.strip_prefix('/').map_or((chart, name), |path| (&root, path));
        let Some(real) = workspace.include(base, path)? else { return Ok(None) };
        encrypted::admit(workspace, &real, role)?;
        let copy = Path::new(".")
            .join(relative(&workspace.home, &workspace.copy_of(&real)))
            .into_os_string()
            .into_string()
            .ok();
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
        let values = read_callers(workspace, file)?;
        flags.push(add_values(workspace, &format!("values-{number}.yaml"), &values, file)?);
    }
    flags.extend(settings.takes_release_values.then(|| format!("--values={SCRATCH}{RELEASE_VALUES}")));
    if let Some(values) = &settings.values {
        flags.push(add_values(workspace, "values.yaml", values.as_bytes(), Path::new("the inline values.yaml"))?);
    }
    let lists = [(false, &settings.parameters), (true, &settings.string_parameters)];
    let parameters =
        Vec::from_iter(lists.into_iter().flat_map(|(is_string, list)| list.iter().map(move |pair| (is_string, pair))));
    for (at, (is_string, (name, value))) in parameters.iter().enumerate() {
        if parameters[at + 1..].iter().any(|(_, (later, _))| later == name) {
            continue;
        }
        let flag = if *is_string { "set-string" } else { "set" };
        flags.push(match as_values(name, value, *is_string) {
            Some(values) => {
                let (file, label) = (format!("parameter-{at}.yaml"), format!("the parameter {name}"));
                add_values(workspace, &file, values.as_bytes(), Path::new(&label))?;
                [PARAMETER, flag, "\0", &file, "\0", name].concat()
            }
            None => format!("--{flag}={name}={}", escape_commas(value)),
        });
    }
    for (number, (name, file)) in settings.own_file_parameters.iter().enumerate() {
        let copy = format!("file-{number}");
        std::fs::write(workspace.scratch(&copy), read_callers(workspace, file)?).map_err(failed_copy)?;
        encrypted::admit_copy(workspace, &workspace.scratch(&copy), file, Role::Content)?;
        flags.push(file_flag(name, &format!("{SCRATCH}{copy}"))?);
    }
    for (name, path) in &settings.file_parameters {
        flags.push(file_flag(name, &copy_of(workspace, path, Role::Content)?.ok_or_else(|| not_plain(path))?)?);
    }
    Ok(flags)
}

fn file_flag(name: &str, path: &str) -> Result<String, Problem> {
    if name.contains(['=', ',']) {
        return Err(problem!(BuildFailed, "the file parameter `{name}` can't have `=` or `,` in its name"));
    }
    Ok(format!("--set-file={name}={path}"))
}

/// References are resolved in files of values, so a parameter that has one becomes such a file.
fn as_values(name: &str, value: &str, is_string: bool) -> Option<String> {
    if !value.contains(OPENING) || (value.starts_with('{') && value.ends_with('}')) {
        return None;
    }
    let mut value = value.replace("\\,", ",");
    if is_string && is_untyped_reference(&value.as_str().into()) {
        value.insert_str(value.len() - 1, " | string");
    }
    let mut values = Value::empty_map();
    ValuePath::new(name).set(&mut values, value.into());
    Some(to_yaml(&values))
}

/// Completes a flag for one run. None for a parameter that `optional` has removed.
pub fn for_run(workspace: &Workspace, flag: &str) -> Result<Option<String>, Problem> {
    let parts = Vec::from_iter(flag.strip_prefix(PARAMETER).unwrap_or_default().splitn(3, '\0'));
    let [flag, file, name] = parts[..] else {
        return Ok(Some(flag.replace(SCRATCH, &workspace.scratch("").display().to_string())));
    };
    let resolved = workspace.scratch(file);
    let values = files::read_yaml(&resolved).unwrap_or_else(Value::null);
    let Some(value) = ValuePath::new(name).get(&values) else { return Ok(None) };
    // Any user of this machine can see a command line, so text goes through a file.
    Ok(Some(match value.written_text() {
        None if !name.contains('[') => format!("--values={}", resolved.display()),
        None => format!("--set-json={name}={}", to_json(value)),
        Some(text) if flag == "set" && typed(&text).is_some() => format!("--set={name}={text}"),
        Some(text) => {
            let plain = resolved.with_extension("txt");
            std::fs::write(&plain, &*text).map_err(failed_copy)?;
            file_flag(name, &plain.display().to_string())?
        }
    }))
}

/// As in Argo CD, a comma is part of the value, unless braces make that a list.
fn escape_commas(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.to_owned() } else { value.replace("\\,", ",").replace(',', "\\,") }
}
