//! Flux's `postBuild` substitution.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::json;

use super::draft::{Draft, Spot};
use super::field::Field;
use super::flux_syntax::{has_placeholder, parse};
use super::needs::{Needs, literal};
use super::template::{Meaning, Reference, Template};
use crate::diagnostics::problem;
use crate::object::{Item, files};
use crate::yaml::{Node, Path, Syntax, Value, parse_json_value, parse_value};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// Once `$${NAME}` has become `${NAME}`, only this tells a second run that it is text.
const DONE: &str = "# prerender: migrated from Flux, so a dollar sign in here is only text.";

/// What the input says of the variables.
#[derive(Default)]
struct Variables {
    values: BTreeMap<String, String>,
    /// Each Secret that Flux reads, with its keys if it is in the input.
    secrets: Vec<(String, Option<BTreeSet<String>>)>,
    /// Whether some Kustomization has a `postBuild`. None if the input has no Kustomization.
    is_substituted: Option<bool>,
    /// A variable is warned of once for each cause.
    warned: HashSet<(String, &'static str)>,
}

pub fn migrate(drafts: &mut [Draft], needs: &mut Needs) {
    let objects: Vec<Item> =
        drafts.iter().flat_map(|draft| draft.objects().into_iter().map(|spot| draft.item(&spot))).collect();
    let mut variables = Variables::default();
    for draft in drafts.iter_mut() {
        for spot in draft.objects() {
            let is_kustomization = draft.item(&spot).is("kustomize.toolkit.fluxcd.io", "Kustomization");
            let Some(section) = draft.find(&spot, &["spec", "postBuild"]).filter(|_| is_kustomization) else {
                continue;
            };
            let own = variables.read(draft, &section, draft.item(&spot).namespace(), &objects);
            let problem = problem!(NextStep, "Flux would substitute again in what prerender gives");
            match needs.join(own) {
                Ok(()) => draft.report(
                    &section,
                    "",
                    problem.help("remove `postBuild` when you point Flux at the rendered files"),
                ),
                Err(problem) => draft.report(&section, "", problem),
            }
        }
    }
    let kustomizations = objects.iter().filter(|item| item.is("kustomize.toolkit.fluxcd.io", "Kustomization"));
    let mut sections = kustomizations.map(|item| item.root.dig(&["spec", "postBuild"])).peekable();
    variables.is_substituted = sections.peek().is_some().then(|| sections.any(|section| section.is_some()));
    for draft in drafts {
        for objects in draft.objects().chunk_by(|left, right| left.0 == right.0) {
            if !draft.document(&objects[0]).text().contains(DONE) {
                objects.iter().for_each(|object| variables.rewrite(draft, object));
            }
        }
    }
}

impl Variables {
    fn read(&mut self, draft: &mut Draft, section: &Spot, namespace: Option<&str>, objects: &[Item]) -> Needs {
        let mut needs = Needs::default();
        for spot in draft.children(section, &["substituteFrom"]) {
            let entry = draft.node(&spot).to_value();
            let (Some(kind @ ("ConfigMap" | "Secret")), Some(name)) =
                (entry.str_at(&["kind"]), entry.str_at(&["name"]))
            else {
                draft.report(
                    &spot,
                    "",
                    problem!(NotConvertible, "this needs a `name`, and the `kind` ConfigMap or Secret"),
                );
                continue;
            };
            let mut address =
                Value::map([("name", parse(name).map_or_else(|_| name.to_owned(), |name| name.to_text()).into())]);
            namespace.into_iter().for_each(|namespace| address.set("namespace", namespace.into()));
            let mut source = Value::map([(if kind == "Secret" { "secretMapRef" } else { "configMapRef" }, address)]);
            entry.get("optional").into_iter().for_each(|optional| source.set("optional", optional.clone()));
            needs.env_from.push(source);

            let is_at_home = |item: &&Item| item.namespace().zip(namespace).is_none_or(|(own, wanted)| own == wanted);
            let found = objects.iter().filter(is_at_home).find(|item| item.is("", kind) && item.name() == name);
            let data = found
                .iter()
                .flat_map(|item| item.data())
                .map(|(key, datum)| (key.to_owned(), String::from_utf8_lossy(&datum.bytes_or_text()).into_owned()));
            let data: BTreeMap<String, String> = data.collect();
            let dropped = |what: String| {
                problem!(ConvertedDifferently, "Flux deletes the line breaks in {what}, and a reference keeps them")
                    .help("add `| trim` where that matters")
            };
            for (key, _) in data.iter().filter(|(_, value)| value.contains('\n')) {
                draft.report(&spot, "", dropped(format!("`{key}` of {kind} {name}")));
            }
            if found.is_none_or(Item::is_encrypted) {
                draft.report(&spot, "", dropped(format!("any value of {kind} {name}")));
            }
            match kind {
                "Secret" => self.secrets.push((name.to_owned(), found.map(|_| data.into_keys().collect()))),
                _ => self.values.extend(data),
            }
        }
        for (name, spot) in draft
            .node(section)
            .entries_at(&["substitute"])
            .iter()
            .map(|entry| entry.key.to_string())
            .collect::<Vec<_>>()
            .into_iter()
            .zip(draft.children(section, &["substitute"]))
        {
            let written = draft.node(&spot).written_text().unwrap_or_default().into_owned();
            if written.contains('\n') {
                draft.report(
                    &spot,
                    "",
                    problem!(
                        ConvertedDifferently,
                        "Flux deletes the line breaks in `{name}`, so the Render has it without them"
                    ),
                );
            }
            let written = written.replace('\n', "");
            let text = parse(&written).map_or(written.clone(), |template| template.to_text());
            // This only hands on the variable of an outer Kustomization.
            if text != Reference::to(&name).to_text() {
                self.values.extend((text == written).then(|| (name.clone(), written)));
                needs.env.push(literal(&name, text.into()));
            }
        }
        needs
    }

    fn rewrite(&mut self, draft: &mut Draft, object: &Spot) {
        let item = draft.item(object);
        let is_opted_out =
            [item.label(OPT_OUT), item.annotation(OPT_OUT)].iter().flatten().any(|value| value == "disabled");
        if is_opted_out || item.is_render_config() {
            return;
        }
        let strings = draft.strings(object, &has_placeholder);
        if item.kind() == "Kustomization" || item.kind() == "Component" || item.root.get("configMapGenerator").is_some()
        {
            warn_of_generator_files(draft, object);
        }
        let is_part_of_build =
            draft.source.path.as_ref().and_then(|path| path.file_stem()).is_some_and(|name| name == "kustomization");
        if let Some((spot, ..)) = strings.first().filter(|_| item.is_encrypted()) {
            return draft.report(
                spot,
                "$",
                problem!(NotConvertible, "editing this would break the SOPS document")
                    .help("decrypt it, migrate it, and encrypt it again"),
            );
        } else if let Some((spot, ..)) = strings.first().filter(|_| item.kind().is_empty() && !is_part_of_build) {
            let problem =
                problem!(ConvertedDifferently, "this is no Kubernetes object, so its placeholders stay as they are");
            return draft.report(
                spot,
                "$",
                problem.help("if kustomize reads it as a patch or into a ConfigMap, rewrite them by hand"),
            );
        }
        if item.is_encrypted() && self.is_substituted == Some(true) {
            let problem =
                problem!(ConvertedDifferently, "Flux also substitutes inside encrypted values, and prerender doesn't");
            draft.report(
                object,
                "",
                problem.help(
                    "if one has a placeholder, build that text in a Secret that isn't encrypted, from references",
                ),
            );
        } else if let Some((spot, ..)) = strings.first().filter(|_| self.is_substituted == Some(false)) {
            let problem = problem!(
                ConvertedDifferently,
                "no Kustomization in the input has a `postBuild`, so Flux leaves this as it is"
            );
            return draft.report(
                spot,
                "$",
                problem.help("so does migrate; if another Kustomization substitutes here, name that one too"),
            );
        }
        let mut keeps_dollars = false;
        for (spot, text, field) in strings {
            match parse(&text) {
                Ok(mut template) => {
                    self.keep_type(draft, &spot, &mut template, field);
                    template
                        .references()
                        .filter(|_| !item.is_secret())
                        .for_each(|reference| self.warn_of_secret(draft, &spot, &reference.name));
                    keeps_dollars |= has_placeholder(&template.to_text());
                    draft.rewrite(&spot, template, field);
                }
                Err((needle, problem)) => draft.report(&spot, needle, problem),
            }
        }
        if keeps_dollars && draft.document(object).syntax == Syntax::Yaml {
            draft.add_heading(object, DONE);
        } else if let Some(wanted) = draft.wanted(object).filter(|_| keeps_dollars) {
            _ = Path::of_keys(&["metadata", "annotations", OPT_OUT]).set(wanted, &json!("disabled").into());
        }
    }

    /// The variable's value or default, if the input has it.
    fn value_of(&self, reference: &Reference) -> Option<String> {
        let default =
            || Some(parse_json_value(reference.filters.last()?.strip_prefix("default ")?).ok()?.as_str()?.to_owned());
        self.values.get(&reference.name).cloned().or_else(default)
    }

    /// Flux edits the object's YAML text, so a value that is a whole field is read as YAML, whatever quotes the author wrote.
    fn keep_type(&mut self, draft: &mut Draft, spot: &Spot, template: &mut Template, field: Field) {
        let outer = template
            .references()
            .next()
            .zip(template.references().last())
            .filter(|(first, last)| first.name == last.name)
            .map(|(first, _)| first.clone());
        let is_wrapped = template.references().count() > 1
            && [template.0.first(), template.0.last()]
                .iter()
                .flatten()
                .all(|piece| matches!(piece.meaning, Meaning::Variable(_)));
        if let Some(outer) = outer.filter(|_| is_wrapped) {
            match self.value_of(&outer).as_deref() {
                // That is Flux's way to keep a string, and a reference gives one anyway.
                Some("\"" | "'") => [0, template.0.len() - 1].into_iter().for_each(|at| template.0[at].meaning = Meaning::Text(String::new())),
                Some(_) => {}
                None => draft.report(spot, "$", problem!(ConvertedDifferently, "if `{}` is a quote that keeps this value a string, remove it: here it would be part of the text", outer.name)),
            }
        }
        // Such text is quoted when Flux writes the object, and so stays a string.
        let is_quoted = template.0.iter().any(|piece| piece.written.contains(": ") || piece.written.contains(" #"));
        let Some(reference) = template.whole().filter(|_| !is_quoted) else { return };
        let (name, value) = (reference.name.clone(), self.value_of(reference));
        let flux_type = value
            .as_deref()
            .and_then(|value| parse_value(value).ok())
            .filter(|read| read.as_str().is_none())
            .map(|read| Node::type_name(&read));
        let problem = match (field, flux_type) {
            (Field::Collection, _) => return reference.filters.push("yaml".into()),
            (Field::Unknown, Some(flux_type)) => {
                reference.filters.push("yaml".into());
                problem!(
                    ConvertedDifferently,
                    "Flux gives {flux_type} for `{name}`, so its reference has `| yaml` to do the same"
                )
            }
            (Field::Unknown, None) if value.is_none() => problem!(
                ConvertedDifferently,
                "if `{name}` is a number, a boolean or a list, Flux gives that type, and a reference gives a string"
            )
            .help("add `| yaml` where that is meant, or give the render the kind's definition with --schemas"),
            (Field::Text, Some(flux_type)) => problem!(
                ConvertedDifferently,
                "Flux gives {flux_type} for `{name}`, and a reference gives the string that this field takes"
            ),
            _ => return,
        };
        if self.warned.insert((name, if field == Field::Text { "text" } else { "type" })) {
            draft.report(spot, "$", problem);
        }
    }

    fn warn_of_secret(&mut self, draft: &mut Draft, spot: &Spot, name: &str) {
        let has = |keys: &Option<BTreeSet<String>>| {
            keys.as_ref().map_or(!self.values.contains_key(name), |keys| keys.contains(name))
        };
        let Some((secret, keys)) = self.secrets.iter().rfind(|(_, keys)| has(keys)) else { return };
        let comes = if keys.is_some() { "comes" } else { "may come" };
        let problem = problem!(ConvertedDifferently, "`{name}` {comes} from the Secret {secret}, and a secret value is refused outside a Secret")
            .help(format!("if it isn't secret, add \"secret/{secret}#{name}\" to `resolve.public`; or else list this object under `resolve.allowSecretsIn`"));
        if self.warned.insert((name.to_owned(), "secret")) {
            draft.report(spot, &format!("${{{name}"), problem);
        }
    }
}

/// Flux substitutes after the build, so also in the files that a generator reads.
fn warn_of_generator_files(draft: &mut Draft, kustomization: &Spot) {
    let Some(folder) = draft.source.path.as_deref().and_then(std::path::Path::parent) else { return };
    for generator in draft.children(kustomization, &["configMapGenerator"]) {
        for spot in ["files", "envs"].map(|list| draft.children(&generator, &[list])).concat() {
            let name =
                draft.node(&spot).as_str().and_then(|entry| entry.rsplit('=').next()).unwrap_or_default().to_owned();
            if files::read(&folder.join(&name)).is_ok_and(|file| has_placeholder(file.text())) {
                draft.report(
                    &spot,
                    "",
                    problem!(
                        ConvertedDifferently,
                        "Flux also substitutes in {name}, which has to be rewritten by hand"
                    ),
                );
            }
        }
    }
}
