//! `diff`: what applying the rendered objects would change.

mod causes;
mod encrypted;
mod history;
mod masking;
mod merge;
mod object;
mod options;
mod prediction;
mod prune;
mod recreation;
mod refill;
mod refusal;
pub mod revisions;
mod sides;
mod verdict;
mod versions;

use sides::Tables;
use verdict::{Finding, reported_name};

use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::kinds::Scope;
use crate::object::delta::Delta;
use crate::object::{Item, is_ciphertext};
use crate::sources::{Lookup, Purpose, Sources, taken_as_new};
use crate::steps::Stage;

pub use options::{DiffOptions, Method};
pub use verdict::{Action, Remark, Verdict};

/// Predicting an apply needs to know who owns each live field.
const FOR_APPLY: Purpose = Purpose { paths: &[], needs_owners: true };

pub fn compare(options: &DiffOptions, stage: &mut Stage) -> Vec<Verdict> {
    let tables = Tables::load().map_err(|cause| Problem::new(Code::SystemFailure, cause));
    let Some(tables) = stage.diagnostics.ok(tables) else { return Vec::new() };
    let findings = stage.plan(|sources, diagnostics| Differ { options, tables: &tables, sources, diagnostics }.find());
    let masker = (!options.reveals_secrets).then(|| stage.reader.masker(&stage.items));
    findings.into_iter().map(|finding| finding.verdict(masker.as_ref(), &|_| Default::default())).collect()
}

/// Compares the rendered objects with live state.
struct Differ<'d> {
    options: &'d DiffOptions,
    tables: &'d Tables,
    sources: &'d Sources<'d>,
    diagnostics: &'d mut Sink,
}

impl Differ<'_> {
    fn find(&mut self) -> Vec<Finding> {
        let Self { options, sources, .. } = *self;
        let mut findings = Vec::new();
        for item in
            sources.items.iter().filter(|item| !item.is_local() && options.filter.chooses(item, sources.context))
        {
            let finding = match self.finding(item) {
                Ok(finding) => finding,
                Err(problem) if problem.code == Code::DeferredSecret => {
                    let doubt = problem!(
                        UncertainDiff,
                        "{} reads no Secret, so this one is not compared",
                        self.sources.reader.policy().withholding_flag()
                    );
                    self.uncompared(item, doubt.help("to leave Secrets out, pass --exclude secret"))
                }
                Err(problem) => {
                    item.report_once(problem, self.diagnostics);
                    continue;
                }
            };
            self.diagnostics.extend(finding.remarks.iter().map(|remark| item.diagnose(&[], remark.clone())));
            findings.push(finding);
        }
        if options.prunes {
            // Only the name is shown: nothing marks the secrets in an object that is no longer rendered.
            let deletion = |object| Finding::new(object, Action::Delete, None);
            findings.extend(prune::live_only(&options.filter, sources, self.diagnostics).into_iter().map(deletion));
        }
        findings
    }

    /// For an object of which it isn't even known whether it exists.
    fn uncompared(&self, item: &Item, doubt: Problem) -> Finding {
        let object = reported_name(item, self.sources.context);
        Finding { remarks: vec![doubt], ..Finding::new(object, Action::Unchanged, None) }
    }

    fn finding(&mut self, item: &Item) -> Result<Finding, Problem> {
        let sources = self.sources;
        let identity = [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];
        if item.is_encrypted() && identity.iter().filter_map(|keys| item.readable().dig(keys)).any(is_ciphertext) {
            let doubt = problem!(UncertainDiff, "this object's kind or name is encrypted, so it can't be looked up");
            return Ok(self.uncompared(item, doubt.help("pass --decrypt sources, with the key")));
        }
        let opened = item.is_encrypted().then(|| encrypted::opened(item));
        let shown = opened.as_ref().unwrap_or(item);
        match sources.live_version(shown) {
            Lookup::Present(live) if item.is_encrypted() => self.compare_encrypted(item, shown, live),
            Lookup::Present(live) => {
                let mut finding = self.compare_with_live(item, live, live.twin_of(item, &FOR_APPLY)?)?;
                finding.remarks.extend(self.stand_in_doubt(item, live));
                Ok(finding)
            }
            Lookup::Absent => Ok(self.creation(shown, item)),
            // Whether it is created or only may change, the report's result is that there is drift.
            Lookup::Unknown(problem) if problem.code == Code::UnrecordedRead => {
                Ok(Finding { remarks: vec![taken_as_new(problem)], ..self.creation(shown, item) })
            }
            Lookup::Unknown(problem) => Err(problem),
        }
    }

    /// `written` is `item` as it stands in its file.
    fn creation(&mut self, item: &Item, written: &Item) -> Finding {
        let sources = self.sources;
        // Another application may bring the definition before this is applied, so a missing one is no error.
        if sources.context.catalog.scope_of(item) == Scope::Unknown && sources.cluster_lacks(&item.kind_name()) {
            let kind = format!("{} in {}", item.kind(), item.api_version());
            let problem = problem!(UnknownKind, "the cluster has no {kind}, and the input doesn't define it");
            self.diagnostics.push(written.diagnose_at(&["kind"], problem));
        }
        let wanted = sources.reader.secrecy().stored_form(item, sides::comparable(item.root.to_value()));
        Finding::new(reported_name(item, sources.context), Action::Create, Some(Delta::added(&wanted)))
    }
}
