//! Runs `helm template`.

use std::path::{Path, PathBuf};

use super::encrypted;
use super::helm_values::{self, value_flags};
use super::remote::Chart;
use super::runs::Run;
use super::workspace::{Workspace, failed_copy};
use super::{archive, dependencies, helm_online, post_render, schemas};
use crate::diagnostics::{Problem, problem};
use crate::object::{Source, files};
use crate::yaml::Value;

/// The name in the workspace of a chart from elsewhere.
const PACKED: &str = "chart.tgz";

/// The name in the workspace of a HelmRelease's values.
pub const RELEASE_VALUES: &str = "release-values.yaml";

/// The file that makes a folder a chart.
pub const CHART: &str = "Chart.yaml";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub release_name: Option<String>,
    /// None takes the run's.
    pub namespace: Option<String>,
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
    /// The same, for files that the caller names.
    pub own_file_parameters: Vec<(String, PathBuf)>,
    pub skips_crds: bool,
    pub skips_tests: bool,
    pub skips_schema_validation: bool,
    /// The chart's `lookup` reads the run's live state. Otherwise it finds nothing.
    pub looks_up: bool,
    /// Each run is given the values of a HelmRelease, which beat the files.
    pub takes_release_values: bool,
    /// The kustomizations that edit the chart's objects, in turn.
    pub post_renderers: Vec<String>,
}

/// How Helm is to be run in its workspace.
#[derive(Hash)]
pub struct Invocation {
    /// Each value is joined to its flag, or follows `--`, so that none can be taken for a flag.
    flags: Vec<String>,
    release_name: String,
    namespace: Option<String>,
    /// A folder or a file, from the working folder.
    chart: &'static str,
    dependencies: dependencies::Local,
    pub may_look_up: bool,
    pub post_renderers: Vec<String>,
}

pub fn is_chart(folder: &Path) -> bool {
    folder.join(CHART).exists()
}

/// `chart` is a real folder.
pub fn prepare(workspace: &mut Workspace, chart: &Path, settings: &Settings) -> Result<Invocation, Problem> {
    workspace.home = workspace.copy_of(chart);
    workspace.include(chart, ".")?;
    let flags = value_flags(workspace, chart, settings)?;
    let dependencies = dependencies::bring(workspace, chart)?;
    encrypted::admit_charts(workspace)?;
    let has_archives = schemas::admit(workspace)?;
    Ok(Invocation { dependencies, ..invocation(workspace, ".", flags, has_archives, settings) })
}

/// The settings' `values_files` are in the packed chart.
pub fn prepare_remote(workspace: &mut Workspace, chart: &Chart, settings: &Settings) -> Result<Invocation, Problem> {
    let packed = chart.fetch(workspace)?;
    std::fs::write(workspace.home.join(PACKED), &packed).map_err(failed_copy)?;
    let mut flags = helm_values::of_packed_files(workspace, &packed, settings)?;
    let root = workspace.root().to_owned();
    flags.extend(value_flags(workspace, &root, &Settings { values_files: Vec::new(), ..settings.clone() })?);
    Ok(invocation(workspace, PACKED, flags, true, settings))
}

fn invocation(
    workspace: &mut Workspace,
    chart: &'static str,
    mut flags: Vec<String>,
    has_archives: bool,
    settings: &Settings,
) -> Invocation {
    let has_unseen_schemas = has_archives && !workspace.has_landlock();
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
    Invocation {
        flags,
        release_name: settings.release_name.clone().unwrap_or_else(|| "release-name".into()),
        namespace: settings.namespace.clone(),
        chart,
        dependencies: dependencies::Local::default(),
        may_look_up: settings.looks_up,
        post_renderers: settings.post_renderers.clone(),
    }
}

impl Invocation {
    pub fn run(&self, workspace: &Workspace, run: Run) -> Result<Source, Problem> {
        post_render::apply(workspace, self.template(workspace, run)?, &self.post_renderers)
    }

    fn template(&self, workspace: &Workspace, run: Run) -> Result<Source, Problem> {
        self.dependencies.pack(workspace)?;
        let mut command = workspace.command("helm", &workspace.home);
        let flags =
            self.flags.iter().map(|flag| helm_values::for_run(workspace, flag)).collect::<Result<Vec<_>, _>>()?;
        command.arg("template").args(flags.into_iter().flatten());
        command.args(self.namespace.as_deref().or(run.namespace).map(|namespace| format!("--namespace={namespace}")));
        command.args((run.swap.is_some() || run.has_stand_ins).then_some("--skip-schema-validation"));
        command.envs(run.time_zone.map(|zone| ("TZ", zone)));
        let operands = ["--", &self.release_name, self.chart];
        if run.lookups.is_some() || run.capabilities.is_complete {
            return helm_online::template(workspace, command, operands, run);
        }
        command.args(run.capabilities.version.iter().map(|version| format!("--kube-version={version}")));
        command.args(run.capabilities.apis.names().map(|name| format!("--api-versions={name}")));
        workspace.run("helm template", command.args(operands), &[])
    }

    /// The chart's own values.
    pub fn defaults(&self, workspace: &Workspace) -> Option<Value> {
        match self.chart {
            PACKED => archive::top_file(&std::fs::read(workspace.home.join(PACKED)).ok()?, "values.yaml"),
            _ => files::read_yaml(&workspace.home.join("values.yaml")),
        }
    }
}
