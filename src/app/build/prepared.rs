//! A build whose files are in its workspace. The clusters of a fleet share it, and each completes it in its own way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::authors::Authors;
use super::cache::key_of;
use super::capabilities::{self, Given};
use super::decoys::Swap;
use super::differences::Spans;
use super::lookups::Lookups;
use super::made_up::MadeUp;
use super::questions::{self, Questions};
use super::runs::{Results, Run, Runs};
use super::secret_fields::SecretFields;
use super::tool::Identity;
use super::values::{self, Left};
use super::workspace::Workspace;
use super::{Build, Surroundings, helm, kustomize, probes};
use crate::app::deployer::ReleaseValues;
use crate::diagnostics::{Code, Diagnostic, Problem, Sink, problem};
use crate::object::Source;
use crate::references::Findings;
use crate::system::process::Sweeper;
use crate::yaml::Value;

const PARTIAL_HELP: &str = "some of its values are not at hand, and the chart may need them; it is left out";

#[derive(Hash)]
pub(super) enum Invocation {
    Helm(helm::Invocation),
    Kustomize(kustomize::Invocation),
}

pub struct Prepared {
    pub(super) workspace: Workspace,
    invocation: Invocation,
    /// A digest of the workspace's files, and of what the program is to do with them.
    pub(super) key: String,
    pub(super) questions: Arc<Questions>,
    given: Given,
    /// Set if the chart's `lookup` is to be answered: the words by which it may name a field.
    field_names: Option<BTreeSet<String>>,
    /// What the user calls it: its folder, or the name of a chart from elsewhere.
    pub(super) folder: PathBuf,
    turn: Mutex<()>,
    sweeper: OnceLock<Option<Sweeper>>,
}

impl Prepared {
    pub(super) fn new(
        workspace: Workspace,
        invocation: Invocation,
        folder: &Path,
        mut given: Given,
    ) -> Result<Self, Problem> {
        if let Invocation::Kustomize(kustomize) = &invocation {
            given.has_own_version = kustomize.charts_name_version;
            given.has_own_apis = kustomize.charts_name_apis;
        }
        let digest = workspace.digest()?;
        let (has_chart, may_look_up) = match &invocation {
            Invocation::Helm(helm) => (true, helm.may_look_up),
            Invocation::Kustomize(kustomize) => (kustomize.has_charts, false),
        };
        let questions = if has_chart { Questions::of(&workspace, &digest) } else { Arc::default() };
        let field_names = (may_look_up && questions.looks_up).then(|| questions::field_names(&workspace));
        let (key, folder) = (key_of((digest, &invocation)), folder.to_owned());
        let (turn, sweeper) = Default::default();
        Ok(Self { workspace, invocation, key, questions, given, field_names, folder, turn, sweeper })
    }

    /// A chart can't be built until its cluster is known.
    pub fn has_chart(&self) -> bool {
        !matches!(&self.invocation, Invocation::Kustomize(kustomize) if !kustomize.has_charts)
    }

    /// Whether the program gets nothing but what is in the workspace.
    pub(super) fn is_self_contained(&self) -> bool {
        !matches!(&self.invocation, Invocation::Kustomize(kustomize) if kustomize.has_remote_parts)
    }

    /// None if one of the programs doesn't say its version.
    pub(super) fn tools(&self) -> Option<Vec<Identity>> {
        let runs_kustomize = !matches!(&self.invocation, Invocation::Helm(helm) if helm.post_renderers.is_empty());
        let programs = [runs_kustomize.then_some("kustomize"), self.has_chart().then_some("helm")];
        programs.into_iter().flatten().map(|program| Identity::of(program, &self.workspace)).collect()
    }

    pub(super) fn output_name(&self) -> &'static str {
        match self.invocation {
            Invocation::Helm(_) => "<helm template>",
            Invocation::Kustomize(_) => "<kustomize build>",
        }
    }

    /// Runs rewrite the workspace's files, so only one cluster's may be under way.
    pub(super) fn take_turn(&self, may_write_secrets: bool) -> MutexGuard<'_, ()> {
        if may_write_secrets {
            self.sweeper.get_or_init(|| Sweeper::start(&self.workspace.scratch("")));
        }
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn run(&self, run: Run) -> Result<Source, Problem> {
        match &self.invocation {
            Invocation::Helm(helm) => helm.run(&self.workspace, run),
            Invocation::Kustomize(kustomize) => kustomize.run(&self.workspace, run),
        }
    }

    fn defaults(&self) -> Option<Value> {
        match &self.invocation {
            Invocation::Helm(helm) if !self.workspace.values.is_empty() => helm.defaults(&self.workspace),
            _ => None,
        }
    }

    /// For a build with no chart.
    pub fn build(&self) -> Result<(Source, Build), Problem> {
        let (secret_values, capabilities, unknowns) = Default::default();
        let runs = Runs {
            prepared: self,
            values: &[],
            secret_values: &secret_values,
            namespace: None,
            capabilities: &capabilities,
            unknowns: &unknowns,
            lookups: None,
            has_stand_ins: false,
        };
        let results = runs.results().map_err(|failure| self.blame(failure))?;
        Ok(self.describe(&results, BTreeSet::new()))
    }

    /// None if it fails. `findings` gain what the references in its values have read.
    pub fn build_for(
        &self,
        around: &Surroundings,
        findings: &mut Findings,
        diagnostics: &mut Sink,
    ) -> Option<(Source, Build)> {
        let reader = around.reader;
        let settled = self.given.settle(&self.questions, self.field_names.is_some(), reader);
        let (capabilities, unknowns) = &diagnostics.ok(settled)?;
        let namespace = reader.context.known_namespace().filter(|_| matches!(self.invocation, Invocation::Helm(_)));
        let (defaults, mut left) = (self.defaults(), Left::new());
        let of_release = around.release.map(|release| ReleaseValues::read(release, reader, diagnostics));
        if of_release.is_some() && diagnostics.has_errors() {
            return None;
        }
        loop {
            let mut resolved = values::resolve(&self.workspace.values, &left, defaults.as_ref(), around);
            if let Some(given) = &of_release {
                resolved.add(self.workspace.scratch(helm::RELEASE_VALUES), given);
            }
            let are_partial = of_release.as_ref().is_some_and(|given| given.are_partial);
            let lookups = self.field_names.as_ref().map(|names| Lookups::new(reader, names, around.serves_secrets));
            let runs = Runs {
                prepared: self,
                values: &resolved.files,
                secret_values: &resolved.secret_values,
                namespace,
                capabilities,
                unknowns,
                lookups: lookups.as_ref(),
                has_stand_ins: are_partial,
            };
            let (results, secrets) = (runs.results(), runs.secrets_read());
            if let (Ok(results), false) = (&results, resolved.findings.uses.is_empty()) {
                let built = results.output.items(&mut Sink::default());
                let own = Vec::from_iter(built.iter().chain(around.other_inputs));
                if resolved.leave_reads_of(&own, &reader.context.namespace, &mut left) {
                    continue;
                }
            }
            let earlier = diagnostics.len();
            diagnostics.extend(std::mem::take(&mut resolved.diagnostics));
            findings.extend(resolved.take_findings());
            // With a reference for a value, Helm's own complaint would only mislead.
            let has_all_values = !diagnostics[earlier..].iter().any(Diagnostic::is_error);
            let explained = |failure: Problem| match failure.code {
                Code::BuildFailed if are_partial => self.blame(failure.recoded(Code::NeedsSecret)).help(PARTIAL_HELP),
                _ => self.blame(failure),
            };
            let results =
                results.map_err(|failure| diagnostics.extend(has_all_values.then(|| explained(failure)))).ok()?;
            lookups.iter().for_each(|lookups| lookups.note_copies(results.output.text()));
            if has_all_values {
                diagnostics.extend(doubts(&results).into_iter().map(|doubt| doubt.prefixed(self.prefix())));
            }
            return Some(self.describe(&results, secrets));
        }
    }

    fn prefix(&self) -> String {
        if self.folder == Path::new(".") { String::new() } else { format!("in {}, ", self.folder.display()) }
    }

    fn blame(&self, failure: Problem) -> Problem {
        super::blame(&self.folder, failure)
    }

    /// `secrets` are the values that references and lookups gave the build.
    fn describe(
        &self,
        Results { output, made_up, of_decoys, .. }: &Results,
        secrets: BTreeSet<Vec<u8>>,
    ) -> (Source, Build) {
        let mut source = output.clone();
        source.name = self.output_name().to_owned();
        if self.folder != Path::new(".") {
            source.name = format!("{} {}>", source.name.trim_end_matches('>'), self.folder.display());
        }
        let made_up = made_up.clone().unwrap_or_default();
        let traced = |swap, values| Some(SecretFields::find(&source, of_decoys.get(&swap)?.as_ref(), values));
        let decrypted = traced(Swap::Decrypted, self.workspace.plaintexts.values.clone());
        let read = traced(Swap::Secrets, secrets).map(|fields| fields.guarded(&made_up));
        let finish = match &self.invocation {
            Invocation::Helm(_) => None,
            Invocation::Kustomize(kustomize) => kustomize.final_edits(&source.name),
        };
        let build = Build {
            finish,
            authors: Authors::new(&source, &self.folder, self.workspace.originals()),
            secret_fields: decrypted.into_iter().chain(read).collect(),
            made_up: MadeUp { output: source.name.clone(), fields: made_up },
        };
        (source, build)
    }
}

/// Why the output may not be what the cluster is to get.
fn doubts(Results { output, undecided, made_up, of_decoys }: &Results) -> Vec<Problem> {
    let mut doubts = Vec::from_iter((!undecided.is_empty()).then(|| capabilities::undecided(undecided)));
    let made_up = made_up.clone().unwrap_or_default();
    if let Some(probed) = of_decoys.get(&Swap::References) {
        doubts.extend(probes::alterations(output, probed.as_ref(), &made_up));
    }
    if let Some(Some(other)) = of_decoys.get(&Swap::Withheld) {
        let spans = Spans::differing(output, other).without(&made_up);
        for item in output.items(&mut Sink::default()) {
            let Some(at) = spans.find_in(&item).into_iter().next() else { continue };
            let field = format!("{} of {}", crate::yaml::Path::of_location(&item.root, &at), item.reference());
            doubts.push(
                problem!(WithheldValue, "the chart makes {field} from a value that the recording withholds")
                    .help("pass --fake-secrets, or record with --record-secrets; if it isn't secret, record again"),
            );
        }
    }
    doubts
}
