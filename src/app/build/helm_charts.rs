//! Prepares the charts that a kustomization lists under `helmCharts`, so that kustomize downloads none itself.

use std::fs;
use std::path::Path;

use super::archive;
use super::encrypted::{self, Role};
use super::kustomization::key_for;
use super::remote::Chart;
use super::workspace::{Workspace, failed_copy};
use crate::diagnostics::Problem;
use crate::object::OPENING;
use crate::system::paths::tidy;
use crate::yaml::{Node, Value, to_yaml};

/// `root` is the kustomization in the real folder `folder`. Its paths have been checked.
pub fn prepare(workspace: &mut Workspace, folder: &Path, root: &mut Value) -> Result<(), Problem> {
    let globals = root.get(&key_for(root, "helmGlobals"));
    let home = globals.and_then(|globals| text(globals, "chartHome")).unwrap_or_else(|| "charts".into());
    let home = tidy(&workspace.copy_of(folder).join(home));
    let Some(entries) = root.get_mut(&key_for(root, "helmCharts")) else { return Ok(()) };
    for number in 0..entries.items().len() {
        let Some(entry) = entries.child_mut(number).filter(|entry| entry.is_map()) else { continue };
        unpack(workspace, entry, &home)?;
        move_inline_values(workspace, folder, entry, number)?;
    }
    Ok(())
}

fn text(map: &Value, field: &str) -> Option<String> {
    map.get(&key_for(map, field)).and_then(Node::written_text).filter(|text| !text.is_empty()).map(String::from)
}

/// kustomize takes a chart that lies where its own download would go.
fn unpack(workspace: &mut Workspace, entry: &Value, home: &Path) -> Result<(), Problem> {
    let Some((repo, name)) = text(entry, "repo").zip(text(entry, "name")) else { return Ok(()) };
    let version = text(entry, "version");
    let place =
        version.as_ref().map_or_else(|| home.to_owned(), |version| home.join(format!("{name}-{version}"))).join(&name);
    if place.is_dir() {
        return Ok(());
    }
    let packed = Chart { repo, name, version: version.unwrap_or_default(), digest: None }.fetch(workspace)?;
    for (path, content) in archive::files(&packed).map_err(failed_copy)? {
        let file = place.join(path.iter().skip(1).collect::<std::path::PathBuf>());
        file.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&file, content))
            .map_err(failed_copy)?;
    }
    Ok(())
}

/// References are resolved in files of values. The first additional file has the rank that inline values have by default.
fn move_inline_values(
    workspace: &mut Workspace,
    folder: &Path,
    entry: &mut Value,
    number: usize,
) -> Result<(), Problem> {
    let [inline, additional] = ["valuesInline", "additionalValuesFiles"].map(|field| key_for(entry, field));
    let has_usual_rank = text(entry, "valuesMerge").is_none_or(|merge| merge == "override");
    let Some(values) = entry.get(&inline).map(to_yaml).filter(|text| has_usual_rank && text.contains(OPENING)) else {
        return Ok(());
    };
    let name = format!(".prerender-values-{number}.yaml");
    let copy = workspace.copy_of(folder).join(&name);
    _ = fs::remove_file(&copy);
    fs::write(&copy, values).map_err(failed_copy)?;
    let label = format!("the valuesInline of {}", text(entry, "name").unwrap_or_default());
    encrypted::admit_copy(workspace, &copy, Path::new(&label), Role::Values)?;
    entry.set(&additional, Value::list([&[name.into()], entry.items_at(&[&additional])].concat()));
    entry.remove(&inline);
    Ok(())
}
