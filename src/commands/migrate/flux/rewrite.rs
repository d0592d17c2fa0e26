//! Rewrites the placeholders of the files in which Flux substitutes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde_json::json;

use super::reading::{FluxBuild, Reading};
use super::syntax::{has_placeholder, parse};
use super::types::Typist;
use super::{ciphertext, kustomization};
use crate::app::deployer::{OPT_OUT, is_opted_out};
use crate::commands::migrate::draft::{Draft, Spot};
use crate::commands::migrate::template::NewReference;
use crate::diagnostics::{Problem, Sink, did_you_mean, problem};
use crate::object::{Item, files};
use crate::secrets::sops::Keys;
use crate::yaml::{Path, Syntax};

/// Marks a migrated document. `$${NAME}` becomes `${NAME}`, which a second run would otherwise take for a placeholder.
pub const DONE: &str = "# prerender: migrated from Flux, so a dollar sign in here is only text.";

/// Searches each document once, since a List has all its objects in one.
pub fn unmigrated_objects(draft: &Draft) -> Vec<Spot> {
    let objects = draft.objects();
    let documents = objects.chunk_by(|left, right| left.0 == right.0);
    documents.filter(|objects| !draft.document(&objects[0]).text().contains(DONE)).flatten().cloned().collect()
}

/// What the rewritten files turn out to hold.
#[derive(Default)]
pub struct Rewritten {
    /// The variables that a placeholder has no default for.
    pub required: BTreeSet<String>,
    /// The files that kustomizations read as patches or into generated objects, and whether Flux substitutes in them.
    pub used_files: HashMap<PathBuf, bool>,
}

struct Rewriter<'r> {
    reading: &'r Reading,
    keys: Option<&'r Keys>,
    typist: Typist<'r>,
    result: Rewritten,
    /// A file with placeholders is built by no Kustomization that was followed.
    has_left_unbuilt_file: bool,
}

pub fn rewrite(reading: &Reading, drafts: &mut [Draft], keys: Option<&Keys>, diagnostics: &mut Sink) -> Rewritten {
    let typist = Typist { builds: Vec::new(), warned: HashSet::new() };
    let mut rewriter = Rewriter { reading, keys, typist, result: Rewritten::default(), has_left_unbuilt_file: false };
    let substituting =
        |draft: &Draft| Vec::from_iter(reading.builds_of(draft).into_iter().filter(|build| build.substitutes()));
    let inputs: HashSet<PathBuf> = drafts.iter().filter_map(Draft::real_path).collect();
    for draft in drafts.iter_mut().filter(|draft| !substituting(draft).is_empty()) {
        rewriter.find_used_files(draft, &inputs);
    }
    for draft in drafts {
        rewriter.typist.builds = substituting(draft);
        unmigrated_objects(draft).iter().for_each(|object| rewriter.rewrite(draft, object));
    }
    if rewriter.has_left_unbuilt_file {
        diagnostics.extend(reading.gaps.clone());
    }
    rewriter.result
}

impl Rewriter<'_> {
    /// Refuses those that have a placeholder and aren't among the `inputs`. The others are judged in their turn.
    fn find_used_files(&mut self, draft: &mut Draft, inputs: &HashSet<PathBuf>) {
        for object in draft.objects() {
            if !kustomization::is_kustomization(&draft.item(&object), draft) {
                continue;
            }
            for file in kustomization::used_files(draft, &object) {
                let is_missed = file.is_substituted && !inputs.contains(&file.real_path);
                if let Some(source) = is_missed.then(|| files::read(&file.real_path).ok()).flatten() {
                    let in_the_clear = has_placeholder(source.text()).then(|| left_in(&file.name));
                    if let Some(problem) = in_the_clear.or_else(|| ciphertext::in_file(&source, &file.name, self.keys))
                    {
                        draft.report(&file.spot, problem);
                    }
                }
                *self.result.used_files.entry(file.real_path).or_default() |= file.is_substituted;
            }
        }
    }

    /// None if no kustomization reads the file as a patch or into a generated object.
    fn substitutes_in(&self, draft: &Draft) -> Option<bool> {
        self.result.used_files.get(&draft.real_path()?).copied()
    }

    fn rewrite(&mut self, draft: &mut Draft, object: &Spot) {
        let item = draft.item(object);
        if is_opted_out(&item.root) || self.substitutes_in(draft) == Some(false) || item.is_render_config() {
            return;
        }
        if self.typist.builds.is_empty() {
            return self.leave(draft, object);
        }
        let mut strings = draft.strings(object, &has_placeholder);
        if kustomization::is_kustomization(&item, draft) {
            let generators = kustomization::generators(draft, object).into_iter();
            let unseen = generators.filter(|(_, is_substituted)| !is_substituted);
            let literals = Vec::from_iter(unseen.filter_map(|(generator, _)| draft.find(&generator, &["literals"])));
            strings.retain(|(spot, ..)| !literals.iter().any(|list| spot.is_within(list)));
        }
        if let Some((first, ..)) = strings.first()
            && let Some(problem) = self.reason_to_leave(&item, draft)
        {
            return draft.report_at(first, "$", problem);
        }
        if self.typist.builds.iter().any(|build| !build.is_assumed())
            && let Some(problem) = ciphertext::in_object(&item, self.keys)
        {
            draft.report(object, problem);
        }
        let mut keeps_dollars = false;
        for (spot, text, field) in strings {
            let Some(mut template) = draft.ok(&spot, parse(&text)) else { continue };
            template.references().for_each(|reference| self.require(draft, &spot, reference));
            self.typist.drop_quote_variables(draft, &spot, &mut template, field);
            self.typist.keep_type(draft, &spot, &mut template, field);
            if !item.is_secret() {
                template.references().for_each(|reference| self.warn_of_secret(draft, &spot, &reference.name));
            }
            keeps_dollars |= has_placeholder(&template.to_text());
            draft.rewrite(&spot, template, field);
        }
        if keeps_dollars && draft.document(object).syntax == Syntax::Yaml {
            draft.add_heading(object, DONE);
        } else if keeps_dollars && let Some(wanted) = draft.wanted(object) {
            _ = Path::of_keys(&["metadata", "annotations", OPT_OUT]).set(wanted, &json!("disabled").into());
        }
    }

    /// For an object in which no Kustomization substitutes.
    fn leave(&mut self, draft: &mut Draft, object: &Spot) {
        if draft.node(object).find_all(&|node| node.as_str().is_some_and(has_placeholder)).is_empty() {
            return;
        }
        let is_built = !self.reading.builds_of(draft).is_empty();
        self.has_left_unbuilt_file |= !is_built;
        let cause =
            if is_built { "its Kustomization has no variables" } else { "no Kustomization in the input builds it" };
        let problem = problem!(ConvertedDifferently, "this stays as it is, since {cause}");
        draft.report_at(
            object,
            "$",
            problem.help("if another Kustomization substitutes here, or patches that one, name it too"),
        );
    }

    /// Why the placeholders of this object can't be rewritten, or must not be.
    fn reason_to_leave(&self, item: &Item, draft: &Draft) -> Option<Problem> {
        let is_object = !item.kind().is_empty() || kustomization::is_kustomization(item, draft);
        Some(if item.is_encrypted() {
            problem!(NotConvertible, "editing this would break the SOPS document")
                .help("decrypt it, migrate it, and encrypt it again")
        } else if !is_object && self.substitutes_in(draft) == Some(true) {
            left_in(&draft.source.name)
        } else if !is_object {
            let cause = "this is no Kubernetes object, and no kustomization in the input reads it";
            problem!(ConvertedDifferently, "{cause}, so its placeholders stay as they are")
                .help("if another kustomization reads it, name that one too")
        } else {
            return None;
        })
    }

    /// Notes a variable that has no default. A Kustomization that was followed must have it.
    fn require(&mut self, draft: &mut Draft, spot: &Spot, NewReference { name, filters, .. }: &NewReference) {
        if filters.iter().any(|filter| filter.starts_with("default ")) {
            let inner = filters.iter().filter_map(|filter| filter.rsplit_once("$(ref:")).map(|(_, rest)| rest);
            let names =
                inner.filter(|rest| !rest.contains("default ")).filter_map(|rest| rest.split([' ', ')']).next());
            return self.result.required.extend(names.map(str::to_owned));
        }
        self.result.required.insert(name.clone());
        let lacks_it = |FluxBuild { app, variables, .. }: &&&FluxBuild| {
            app.is_some() && variables.get(name).is_none() && variables.in_unseen_source(name).is_none()
        };
        if let Some(FluxBuild { kustomization, variables, .. }) = self.typist.builds.iter().find(lacks_it) {
            let hint = did_you_mean(name, variables.names());
            let problem = problem!(UnsetVariable, "{} has no variable `{name}`{hint}", kustomization.reference()).help(
                "define it, or write `$${` for the text itself; if an outer Kustomization gives it by a patch, name that one too",
            );
            draft.report_at(spot, &format!("${{{name}"), problem);
        }
    }

    fn warn_of_secret(&mut self, draft: &mut Draft, spot: &Spot, name: &str) {
        let source = |FluxBuild { variables, .. }: &&FluxBuild| match variables.get(name) {
            Some(variable) => Some((variable.link.clone()?.object, "comes")),
            None => Some((variables.in_unseen_source(name)?.link?.object, "may come")),
        };
        let mut sources = self.typist.builds.iter().filter_map(source);
        let Some((secret, comes)) = sources.find(|(object, _)| object.kind == "Secret") else { return };
        let cause = format!("`{name}` {comes} from the Secret {}", secret.name);
        let problem = problem!(NextStep, "{cause}, and a secret value is refused outside a Secret");
        let if_public = format!("if it isn't secret, add \"secret/{}#{name}\" to `resolve.public`", secret.name);
        if self.typist.warned.insert((name.to_owned(), "secret")) {
            let help = format!("{if_public}; or else list this object under `resolve.allowSecretsIn`");
            draft.report_at(spot, &format!("${{{name}"), problem.help(help));
        }
    }
}

/// The error for a file whose placeholders would be applied as text once `postBuild` is gone.
fn left_in(file: &str) -> Problem {
    problem!(UnfinishedMigration, "Flux also substitutes in {file}, which migrate can't rewrite").help(
        "write `$(ref:NAME)` for `${NAME}` there, and `$` for `$$`; if what is left is only text, pass \
         --waive unfinished-migration",
    )
}
