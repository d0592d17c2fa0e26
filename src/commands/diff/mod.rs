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

use std::collections::HashSet;

use crate::diagnostics::{Code, Diagnostic, ObjectRef, Problem, Sink, problem};
use crate::kinds::Scope;
use crate::object::Item;
use crate::object::delta::Delta;
use crate::sources::Sources;
use crate::steps::Stage;
use object::Outcome;
pub use options::{Method, Options};
use sides::Tables;
use verdict::Finding;
pub use verdict::{Action, Verdict};

pub fn compare(options: &Options, stage: &mut Stage) -> Vec<Verdict> {
    let findings = match Tables::load() {
        Ok(tables) => stage.plan(|sources, diagnostics| find(options, &tables, sources, diagnostics)),
        Err(cause) => {
            stage.diagnostics.push(Problem::new(Code::SystemFailure, cause));
            Vec::new()
        }
    };
    let warning = (!options.prunes).then(|| unseen_removals(stage)).flatten();
    stage.diagnostics.extend(warning);
    let masker = (!options.reveals_secrets).then(|| stage.reader.masker(&stage.items));
    findings.into_iter().map(|finding| finding.verdict(masker.as_ref(), &|_| Vec::new())).collect()
}

fn find(options: &Options, tables: &Tables, sources: &Sources, diagnostics: &mut Sink) -> Vec<Finding> {
    let (context, mut findings) = (sources.context, Vec::new());
    for item in sources.items.iter().filter(|item| !item.is_local() && options.filter.chooses(item, context)) {
        if item.is_encrypted() {
            diagnostics
                .push(item.diagnose(&[], problem!(NotCompared, "this object is encrypted, so it is not compared")));
            continue;
        }
        let finding = sources.live_version(item).and_then(|live| match live {
            Some(live) => {
                object::compare(item, live, options, tables, sources, diagnostics).map(|outcome| update(item, outcome))
            }
            None => {
                diagnostics.extend(undefined_kind(item, sources));
                Ok(creation(item, sources))
            }
        });
        match finding {
            Ok(finding) => findings.push(finding),
            Err(problem) if problem.code == Code::DeferredSecret => {
                diagnostics.push(item.diagnose(
                    &[],
                    problem!(NotCompared, "--defer-secrets reads no Secret, so this one is not compared"),
                ));
            }
            Err(problem) => item.report_once(problem, diagnostics),
        }
    }
    if options.prunes {
        // Only the name is shown: nothing marks the secrets in an object that is no longer rendered.
        let deletion = |object| Finding::new(object, Action::Delete, None);
        findings.extend(prune::live_only(&options.filter, sources, diagnostics).into_iter().map(deletion));
    }
    findings
}

/// Another application may bring the definition before this is applied, so it is no error.
fn undefined_kind(item: &Item, sources: &Sources) -> Option<Diagnostic> {
    let is_guessed = sources.context.catalog.scope_of(item) == Scope::Unknown;
    let problem = || {
        problem!(
            UnknownKind,
            "the cluster has no {} in {}, and the input doesn't define it",
            item.kind(),
            item.api_version()
        )
    };
    (is_guessed && sources.cluster_lacks(&item.kind_name())).then(|| item.diagnose(&[], problem()))
}

fn creation(item: &Item, sources: &Sources) -> Finding {
    let mut object = item.reference();
    if sources.context.catalog.scope_of(item) == Scope::Namespaced {
        object.namespace = Some(sources.context.namespace_of(item).to_owned());
    }
    let wanted = sources.reader.stored_form(item, sides::comparable(item.root.to_value()));
    Finding::new(object, Action::Create, Some(Delta::added(&wanted)))
}

fn update(item: &Item, Outcome { namespace, delta, refused, is_uncertain }: Outcome) -> Finding {
    let action = match (delta.has_changes(), refused.is_empty()) {
        (false, _) => Action::Unchanged,
        (true, true) => Action::Update,
        (true, false) => Action::Recreate,
    };
    let object = ObjectRef { namespace, ..item.reference() };
    Finding { refused, is_uncertain, ..Finding::new(object, action, (action != Action::Unchanged).then_some(delta)) }
}

/// Fixtures that no server wrote are likely an earlier revision, and what that had besides would go unseen.
fn unseen_removals(stage: &Stage) -> Option<Problem> {
    let rendered: HashSet<(&str, &str)> = stage.items.iter().map(|item| (item.kind(), item.name())).collect();
    let others = stage.reader.unread_neighbours(|fixture| rendered.contains(&(fixture.kind(), fixture.name())));
    let placed: HashSet<_> =
        stage.items.iter().map(|item| (item.kind(), item.name(), stage.context.namespace_of(item))).collect();
    let first = others.iter().find(|other| match &other.namespace {
        Some(namespace) => !placed.contains(&(&other.kind, &other.name, namespace)),
        None => !rendered.contains(&(&other.kind, &other.name)),
    })?;
    let warning =
        problem!(UncertainDiff, "the fixtures also hold {first}, and can't show whether it was removed from the input");
    Some(warning.help("to compare two revisions, pass --base; to list what only live state has, --prune"))
}
