//! Turns each `postBuild` into the config that defines the same variables.

use super::reading::{FluxBuild, Reading, is_flux_kustomization};
use super::syntax::{has_placeholder, parse};
use crate::app::deployer::{Data, VariableSource};
use crate::commands::migrate::draft::{Draft, Spot};
use crate::commands::migrate::needs::{Needs, REMOVES_LINE_BREAKS, literal};
use crate::commands::migrate::template::NewReference;
use crate::diagnostics::{Problem, Sink, problem};
use crate::object::Item;
use crate::yaml::Value;

pub const SUBSTITUTE: &[&str] = &["spec", "postBuild", "substitute"];

/// Where the input has a Kustomization: the number of its file, and its place there.
struct Written(Option<(usize, Spot)>);

impl Written {
    /// A parent may have given it its namespace, so one that fits exactly only comes first.
    fn find(build: &FluxBuild, drafts: &[Draft]) -> Self {
        let wanted = &build.kustomization;
        let mut namesakes = Vec::new();
        for (number, draft) in drafts.iter().enumerate().filter(|(_, draft)| draft.source.text().contains("fluxcd.io"))
        {
            let items = draft.objects().into_iter().map(|spot| (draft.item(&spot), spot));
            let fitting = items.filter(|(item, _)| is_flux_kustomization(item) && item.name() == wanted.name());
            namesakes.extend(fitting.map(|(item, spot)| (item, number, spot)));
        }
        let differences = |item: &Item| {
            [&["spec", "path"][..], &["metadata", "namespace"], &["spec", "postBuild"]]
                .map(|keys| item.root.dig(keys) != wanted.root.dig(keys))
        };
        Self(namesakes.into_iter().min_by_key(|(item, ..)| differences(item)).map(|(_, number, spot)| (number, spot)))
    }

    fn text_at(&self, drafts: &[Draft], keys: &[&str]) -> Option<String> {
        let (number, spot) = self.0.as_ref()?;
        drafts[*number].node(spot).str_at(keys).map(str::to_owned)
    }

    fn report(&self, drafts: &mut [Draft], keys: &[&str], problem: Problem, diagnostics: &mut Sink) {
        let Some((number, spot)) = &self.0 else { return diagnostics.push(problem) };
        let draft = &mut drafts[*number];
        draft.report(&draft.find(spot, keys).unwrap_or_else(|| spot.clone()), problem);
    }
}

pub fn define_variables(reading: &Reading, drafts: &mut [Draft], needs: &mut Needs, diagnostics: &mut Sink) {
    for build in reading.substituting(drafts).into_iter().filter(|build| !build.is_assumed()) {
        let written = Written::find(build, drafts);
        let env_from = build.variables.sources.iter().map(|source| env_from(source, build)).collect();
        let mut own = Needs { env_from, ..Needs::default() };
        for entry in build.kustomization.root.entries_at(SUBSTITUTE).iter().filter(|entry| !entry.value.is_null()) {
            let (name, keys) = (&*entry.key, [SUBSTITUTE, &[&entry.key]].concat());
            // A parent has put its own variables in. The config should read them, and not freeze today's values.
            let with_placeholders = written.text_at(drafts, &keys).filter(|text| has_placeholder(text));
            let text = with_placeholders.unwrap_or_else(|| entry.value.written_text().unwrap_or_default().into_owned());
            if text.contains('\n') {
                let cause = format!("Flux deletes the line breaks in `{name}`");
                let problem = problem!(ConvertedDifferently, "{cause}, so the Render has it without them");
                written.report(drafts, &keys, problem, diagnostics);
            }
            let text = converted(&text.replace('\n', ""));
            // `NAME: ${NAME}` only hands on the variable of an outer Kustomization.
            if text != NewReference::to(name).to_text() {
                own.env.push(literal(name, text.into()));
            }
        }
        let next_step = problem!(NextStep, "Flux would substitute again in what prerender gives")
            .help("remove `postBuild` when you point Flux at the rendered files, and keep the other settings");
        written.report(drafts, &SUBSTITUTE[..2], needs.join(own).err().unwrap_or(next_step), diagnostics);
    }
}

fn env_from(VariableSource { link, data, is_optional }: &VariableSource, build: &FluxBuild) -> Value {
    let mut address = Value::map([("name", converted(&link.object.name).into())]);
    if let Some(namespace) = build.kustomization.namespace() {
        address.set("namespace", namespace.into());
    }
    let mut source =
        Value::map([(if link.object.kind == "Secret" { "secretMapRef" } else { "configMapRef" }, address)]);
    if *is_optional {
        source.set("optional", true.into());
    }
    let is_one_line =
        |value: &Option<Value>| value.as_ref().and_then(Value::as_str).is_some_and(|text| !text.contains('\n'));
    if !matches!(data, Data::Keys(values) if values.values().all(is_one_line)) {
        source.set(REMOVES_LINE_BREAKS, true.into());
    }
    source
}

/// The text with references for its placeholders, or as it is if one of them has no equivalent.
fn converted(text: &str) -> String {
    parse(text).map_or_else(|_| text.to_owned(), |template| template.to_text())
}
