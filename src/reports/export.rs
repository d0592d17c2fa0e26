//! `export`: every object of a namespace, as a server returns it.

use super::Filter;
use crate::functions::Stage;
use crate::kinds::{Kind, KindName, Scope};
use crate::krm::{Cause, Diagnostic, Problem, did_you_mean};
use crate::live::{KindList, Sources};
use crate::yaml::to_yaml;

/// A YAML stream, by kind and name. It is yet to be stripped, and holds the Secrets' values.
pub fn objects(filter: &Filter, stage: &mut Stage) -> String {
    stage.plan(|sources, diagnostics| {
        let kinds = sources.reader.authored_kinds().map_err(|problem| diagnostics.push(Diagnostic::error(problem)));
        let mut stream = String::new();
        for kind in kinds.map(|kinds| chosen(kinds, filter, diagnostics)).unwrap_or_default() {
            if let Err(problem) = add(&kind, filter, sources, &mut stream) {
                let help = format!("to leave this kind out, pass --exclude {}", kind.resource());
                let problem = if problem.cause == Cause::Refused { problem.help(help) } else { problem };
                diagnostics.push(Diagnostic::error(problem));
            }
        }
        stream
    })
}

fn chosen(
    KindList { mut kinds, silent_group }: KindList,
    filter: &Filter,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Kind> {
    // An Event is never authored, and many accounts may not list them.
    kinds.retain(|kind| {
        kind.scope != Scope::Cluster && !(kind.name == "Event" && matches!(&*kind.group, "" | "events.k8s.io"))
    });
    for name in filter.kinds.iter().filter(|name| !kinds.iter().any(|kind| name.names(kind))) {
        let hint = did_you_mean(&name.name, kinds.iter().map(|kind| &*kind.name));
        diagnostics
            .push(Diagnostic::error(format!("`{name}` is not a kind that can be exported from a namespace{hint}")));
    }
    let warning = |group| Diagnostic::warning(format!("the API {group} is not answering, so its kinds are left out"));
    diagnostics.extend(silent_group.filter(|_| filter.kinds.is_empty()).map(warning));
    kinds.retain(|kind| filter.may_choose(kind));
    kinds.sort_by(|left, right| (&left.name, &left.group).cmp(&(&right.name, &right.group)));
    kinds
}

fn add(kind: &Kind, filter: &Filter, sources: &Sources, stream: &mut String) -> Result<(), Problem> {
    let name = KindName::exact(&kind.api_version(), &kind.name);
    for object in sources.list_live(&name, &sources.context.namespace, &filter.labels)? {
        if filter.chooses_of_kind(&object.outline(), kind, &sources.context.namespace) {
            stream.extend(["---\n", &to_yaml(&object.whole()?)]);
        }
    }
    Ok(())
}

/// Also warns of each copy of their values in another object.
pub fn leave_out_secrets(stage: &mut Stage) {
    let masker = stage.reader.masker(&stage.items);
    for item in stage.items.iter().filter(|item| !item.is_secret()) {
        let copies = item.root.find_all(&|node| node.as_str().is_some_and(|text| masker.finds(text)));
        let warning = |at| {
            item.warning(at, "this field holds the value of a Secret")
                .help("if that is secret, put a reference in its place before you commit")
        };
        stage
            .diagnostics
            .extend(copies.iter().filter(|at| item.root.key_at(at[0]) != Some("metadata")).map(|at| warning(at)));
    }
    let secrets: Vec<String> =
        stage.items.extract_if(.., |item| item.is_secret()).map(|secret| secret.name().to_owned()).collect();
    if !secrets.is_empty() {
        let warning = Diagnostic::warning(format!("these Secrets are left out: {}", secrets.join(", ")));
        stage
            .diagnostics
            .push(warning.help("pass --write-secrets to export them, or --exclude secret to say nothing of them"));
    }
}
