//! `diff`: what applying the rendered objects would change.

mod causes;
mod history;
mod masking;
mod merge;
mod object;
mod options;
mod prediction;
mod prune;
mod refill;
mod refusal;
pub mod revisions;
mod sides;
mod verdict;
mod versions;

use prune::RenderedKeys;
use sides::Tables;
use verdict::{Finding, reported_name};

use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::kinds::Scope;
use crate::object::Item;
use crate::object::delta::Delta;
use crate::sources::{Lookup, Sources, taken_as_new};
use crate::steps::Stage;

pub use options::{DiffOptions, Method};
pub use verdict::{Action, Verdict};

pub fn compare(options: &DiffOptions, stage: &mut Stage) -> Vec<Verdict> {
    let tables = Tables::load().map_err(|cause| Problem::new(Code::SystemFailure, cause));
    let Some(tables) = stage.diagnostics.ok(tables) else { return Vec::new() };
    let findings = stage.plan(|sources, diagnostics| Differ { options, tables: &tables, sources, diagnostics }.find());
    if !options.prunes {
        stage.diagnostics.extend(unseen_removals(stage));
    }
    let masker = (!options.reveals_secrets).then(|| stage.reader.masker(&stage.items));
    findings.into_iter().map(|finding| finding.verdict(masker.as_ref(), &|_| Vec::new())).collect()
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
            match self.finding(item) {
                Ok(finding) => findings.extend(finding),
                Err(problem) if problem.code == Code::DeferredSecret => self.report(
                    item,
                    problem!(NotCompared, "--defer-secrets reads no Secret, so this one is not compared"),
                ),
                Err(problem) => item.report_once(problem, self.diagnostics),
            }
        }
        if options.prunes {
            // Only the name is shown: nothing marks the secrets in an object that is no longer rendered.
            let deletion = |object| Finding::new(object, Action::Delete, None);
            findings.extend(prune::live_only(&options.filter, sources, self.diagnostics).into_iter().map(deletion));
        }
        findings
    }

    fn report(&mut self, item: &Item, problem: Problem) {
        self.diagnostics.push(item.diagnose(&[], problem));
    }

    /// None if the item can't be compared.
    fn finding(&mut self, item: &Item) -> Result<Option<Finding>, Problem> {
        let sources = self.sources;
        if item.is_encrypted() {
            self.report(item, problem!(NotCompared, "this object is encrypted, so it is not compared"));
            return Ok(None);
        }
        match sources.live_version(item) {
            Lookup::Present(live) => return self.compare_with_live(item, live).map(Some),
            Lookup::Absent => {}
            // Whether it is created or only may change, the report's result is that there is drift.
            Lookup::Unknown(problem) if problem.code == Code::UnrecordedRead => {
                self.report(item, taken_as_new(problem))
            }
            Lookup::Unknown(problem) => return Err(problem),
        }
        // Another application may bring the definition before this is applied, so a missing one is no error.
        if sources.context.catalog.scope_of(item) == Scope::Unknown && sources.cluster_lacks(&item.kind_name()) {
            let kind = format!("{} in {}", item.kind(), item.api_version());
            self.report(item, problem!(UnknownKind, "the cluster has no {kind}, and the input doesn't define it"));
        }
        let wanted = sources.reader.secrecy().stored_form(item, sides::comparable(item.root.to_value()));
        Ok(Some(Finding::new(reported_name(item, sources.context), Action::Create, Some(Delta::added(&wanted)))))
    }
}

/// Fixtures that no server wrote are likely an earlier revision. Objects that only they have would be removed unseen.
fn unseen_removals(stage: &Stage) -> Option<Problem> {
    let rendered = RenderedKeys::of(stage.items.iter(), stage.context);
    let others = stage.reader.unread_neighbours(|fixture| rendered.has_namesake(&fixture.reference()));
    let first = others.iter().find(|other| !rendered.has(other))?;
    let warning =
        problem!(UncertainDiff, "the fixtures also hold {first}, and can't show whether it was removed from the input");
    Some(warning.help("to compare two revisions, pass --base; to list what only live state has, --prune"))
}
