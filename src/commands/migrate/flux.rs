//! Flux's `postBuild` substitution.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde_json::json;

use super::draft::{Draft, Spot};
use super::field::FieldType;
use super::flux_ciphertext;
use super::flux_syntax::{has_placeholder, parse};
use super::kustomization;
use super::needs::{Needs, REMOVES_LINE_BREAKS, literal};
use super::template::{Fragment, Meaning, NewReference, Template};
use crate::diagnostics::{Problem, problem};
use crate::object::{Item, files};
use crate::secrets::sops::Keys;
use crate::system::paths::real_path;
use crate::yaml::{Node, Path, Syntax, Value, parse_json_value, parse_value};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// Marks a migrated document. `$${NAME}` becomes `${NAME}`, which a second run would otherwise take for a placeholder.
const DONE: &str = "# prerender: migrated from Flux, so a dollar sign in here is only text.";

/// What the input says of the variables.
#[derive(Default)]
struct FluxVariables {
    /// Those that are known for sure.
    values: BTreeMap<String, String>,
    /// Flux reads an object that isn't in the input, or that is encrypted.
    has_unseen_source: bool,
    /// Each Secret that Flux reads, with its keys if it is in the input.
    secrets: Vec<(String, Option<BTreeSet<String>>)>,
    /// Whether some Kustomization has a `postBuild`. None if the input has no Kustomization.
    is_substituted: Option<bool>,
    /// The files that kustomizations read as patches or into generated objects, and whether Flux substitutes in them.
    used_files: HashMap<PathBuf, bool>,
    /// Each variable and cause that has had its warning.
    warned: HashSet<(String, &'static str)>,
}

/// With `keys`, encrypted values are searched for placeholders too.
pub fn migrate(drafts: &mut [Draft], needs: &mut Needs, keys: Option<&Keys>) {
    let objects: Vec<Item> =
        drafts.iter().flat_map(|draft| draft.objects().into_iter().map(|spot| draft.item(&spot))).collect();
    let is_kustomization = |item: &Item| item.is("kustomize.toolkit.fluxcd.io", "Kustomization");
    let mut variables = FluxVariables::default();
    for draft in drafts.iter_mut() {
        for spot in draft.objects() {
            let item = draft.item(&spot);
            if !is_kustomization(&item) {
                continue;
            }
            refuse_patched_post_build(draft, &spot);
            let section = draft.find(&spot, &["spec", "postBuild"]);
            *variables.is_substituted.get_or_insert(false) |= section.is_some();
            let Some(section) = section else { continue };
            let own = variables.read(draft, &section, item.namespace(), &objects);
            let next_step = problem!(NextStep, "Flux would substitute again in what prerender gives")
                .help("remove `postBuild` when you point Flux at the rendered files");
            draft.report(&section, needs.join(own).err().unwrap_or(next_step));
        }
    }
    let inputs: HashSet<PathBuf> = drafts.iter().filter_map(real_path_of).collect();
    drafts.iter_mut().for_each(|draft| variables.find_used_files(draft, &inputs, keys));
    for draft in drafts {
        for objects in draft.objects().chunk_by(|left, right| left.0 == right.0) {
            if !draft.document(&objects[0]).text().contains(DONE) {
                objects.iter().for_each(|object| variables.rewrite(draft, object, keys));
            }
        }
    }
}

impl FluxVariables {
    /// Learns the variables of one `postBuild` section, and gives the config that defines the same ones.
    fn read(&mut self, draft: &mut Draft, section: &Spot, namespace: Option<&str>, objects: &[Item]) -> Needs {
        let mut needs = Needs::default();
        for spot in draft.children(section, &["substituteFrom"]) {
            let entry = draft.node(&spot).to_value();
            let kind = entry.str_at(&["kind"]);
            let (Some(kind @ ("ConfigMap" | "Secret")), Some(name)) = (kind, entry.str_at(&["name"])) else {
                let problem = problem!(NotConvertible, "this needs a `name`, and the `kind` ConfigMap or Secret");
                draft.report(&spot, problem);
                continue;
            };
            let mut address = Value::map([("name", converted(name).into())]);
            if let Some(namespace) = namespace {
                address.set("namespace", namespace.into());
            }
            let mut source = Value::map([(if kind == "Secret" { "secretMapRef" } else { "configMapRef" }, address)]);
            if let Some(optional) = entry.get("optional") {
                source.set("optional", optional.clone());
            }

            let is_in_reach = |item: &&Item| item.namespace().zip(namespace).is_none_or(|(own, wanted)| own == wanted);
            let found = objects.iter().filter(is_in_reach).find(|item| item.is("", kind) && item.name() == name);
            let mut data = BTreeMap::new();
            for (key, datum) in found.map(Item::data).unwrap_or_default() {
                data.insert(key.to_owned(), String::from_utf8_lossy(&datum.bytes_or_text()).into_owned());
            }
            let is_unseen = found.is_none_or(Item::is_encrypted);
            if is_unseen {
                // It may give any of the earlier variables another value.
                self.values.retain(|name, _| found.is_some() && !data.contains_key(name));
                self.has_unseen_source = true;
            }
            if is_unseen || data.values().any(|value| value.contains('\n')) {
                source.set(REMOVES_LINE_BREAKS, true.into());
                data.values_mut().for_each(|value| value.retain(|letter| letter != '\n'));
            }
            needs.env_from.push(source);
            if kind == "Secret" {
                self.secrets.push((name.to_owned(), found.map(|_| data.keys().cloned().collect())));
            }
            self.values.extend(data.into_iter().filter(|_| !is_unseen));
        }
        for spot in draft.children(section, &["substitute"]) {
            let Some(name) = draft.key(&spot) else { continue };
            let written = draft.node(&spot).written_text().unwrap_or_default().into_owned();
            if written.contains('\n') {
                let cause = format!("Flux deletes the line breaks in `{name}`");
                draft.report(&spot, problem!(ConvertedDifferently, "{cause}, so the Render has it without them"));
            }
            let written = written.replace('\n', "");
            let text = converted(&written);
            // `NAME: ${NAME}` only hands on the variable of an outer Kustomization.
            if text == NewReference::to(&name).to_text() {
                continue;
            }
            if text == written {
                self.values.insert(name.clone(), written);
            }
            needs.env.push(literal(&name, text.into()));
        }
        needs
    }

    /// Refuses those that have a placeholder and aren't among the `inputs`. The others are judged in their turn.
    fn find_used_files(&mut self, draft: &mut Draft, inputs: &HashSet<PathBuf>, keys: Option<&Keys>) {
        for object in draft.objects() {
            if !kustomization::is_kustomization(&draft.item(&object), draft) {
                continue;
            }
            for file in kustomization::used_files(draft, &object) {
                let is_missed =
                    file.is_substituted && self.is_substituted != Some(false) && !inputs.contains(&file.real_path);
                if let Some(source) = is_missed.then(|| files::read(&file.real_path).ok()).flatten() {
                    let in_the_clear = has_placeholder(source.text()).then(|| left_in(&file.name));
                    if let Some(problem) = in_the_clear.or_else(|| flux_ciphertext::in_file(&source, &file.name, keys))
                    {
                        draft.report(&file.spot, problem);
                    }
                }
                *self.used_files.entry(file.real_path).or_default() |= file.is_substituted;
            }
        }
    }

    /// None if no kustomization reads the file as a patch or into a generated object.
    fn substitutes_in(&self, draft: &Draft) -> Option<bool> {
        self.used_files.get(&real_path_of(draft)?).copied()
    }

    fn rewrite(&mut self, draft: &mut Draft, object: &Spot, keys: Option<&Keys>) {
        let item = draft.item(object);
        let is_left_alone =
            item.root.get("metadata").is_some_and(is_opted_out) || self.substitutes_in(draft) == Some(false);
        if is_left_alone || item.is_render_config() {
            return;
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
        if self.is_substituted == Some(true)
            && let Some(problem) = flux_ciphertext::in_object(&item, keys)
        {
            draft.report(object, problem);
        }
        let mut keeps_dollars = false;
        for (spot, text, field) in strings {
            let Some(mut template) = draft.ok(&spot, parse(&text)) else { continue };
            self.drop_quote_variables(draft, &spot, &mut template, field);
            self.keep_type(draft, &spot, &mut template, field);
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

    /// Why the placeholders of this object can't be rewritten, or must not be.
    fn reason_to_leave(&self, item: &Item, draft: &Draft) -> Option<Problem> {
        let is_object = !item.kind().is_empty() || kustomization::is_kustomization(item, draft);
        Some(if self.is_substituted == Some(false) {
            let cause = "no Kustomization in the input has a `postBuild`";
            problem!(ConvertedDifferently, "{cause}, so Flux leaves this as it is")
                .help("so does migrate; if another Kustomization substitutes here, name that one too")
        } else if item.is_encrypted() {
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

    /// The variable's value, or the default that it takes, if the input shows that.
    fn value_of(&self, reference: &NewReference) -> Option<String> {
        let default =
            || Some(parse_json_value(reference.filters.last()?.strip_prefix("default ")?).ok()?.as_str()?.to_owned());
        self.values.get(&reference.name).cloned().or_else(|| default().filter(|_| !self.has_unseen_source))
    }

    /// `${quote}${NAME}${quote}` is Flux's way to keep a value a string. A reference needs no quotes for that.
    fn drop_quote_variables(&self, draft: &mut Draft, spot: &Spot, template: &mut Template, field: FieldType) {
        let [first, inside @ .., last] = &mut template.0[..] else { return };
        let (Meaning::Variable(opening), Meaning::Variable(closing)) = (&first.meaning, &last.meaning) else { return };
        if opening.name != closing.name {
            return;
        }
        match self.value_of(opening).as_deref() {
            Some("\"" | "'") => {
                first.meaning = Meaning::Text(String::new());
                last.meaning = Meaning::Text(String::new());
                if let ([Fragment { meaning: Meaning::Variable(only), .. }], FieldType::Unknown) = (inside, field) {
                    only.filters.push("string".into());
                }
            }
            // Only what YAML could take for a number or a word needs such quotes. `${app}.${zone}.${app}` is none.
            None if is_named_like_a_quote(&opening.name) || is_one_word(inside) => {
                let advice = format!("if `{}` is a quote that keeps this value a string, remove it", opening.name);
                let help = "name the object that defines it too; if it is no quote, pass --waive unfinished-migration";
                let problem = problem!(UnfinishedMigration, "{advice}: here it would be part of the text");
                draft.report_at(spot, "$", problem.help(help));
            }
            _ => {}
        }
    }

    /// Flux edits the YAML text, so a value that fills a whole field is read as YAML, whatever quotes the author wrote.
    fn keep_type(&mut self, draft: &mut Draft, spot: &Spot, template: &mut Template, field: FieldType) {
        // Such text is quoted when Flux writes the object, and so stays a string.
        if template.0.iter().any(|piece| piece.written.contains(": ") || piece.written.contains(" #")) {
            return;
        }
        if field == FieldType::Unknown && self.may_spell_a_number(template) {
            let problem =
                problem!(UnfinishedMigration, "Flux may read these parts as one number, and we give a string");
            let help = "make the whole value a variable; if a string is right, pass --waive unfinished-migration";
            return draft.report_at(spot, "$", problem.help(help));
        }
        let Some(reference) = template.whole() else { return };
        let name = reference.name.clone();
        let value = self.value_of(reference);
        let as_yaml = value.as_deref().and_then(|value| parse_value(value).ok());
        // As in `${size:="5"}`, a value may bring its own quotes, which YAML then takes off.
        let may_have_quotes = match (&value, &as_yaml) {
            (Some(value), Some(read)) => read.as_str().is_some_and(|read| read != value),
            (value, _) => value.is_none() && self.has_unseen_source,
        };
        if may_have_quotes && field != FieldType::Encoded {
            return reference.filters.push("yaml".into());
        }
        let flux_type = as_yaml.filter(|read| read.as_str().is_none()).map(|read| read.type_name());
        let flux_gives = flux_type.map(|flux_type| format!("Flux gives {flux_type} for `{name}`"));
        let problem = match (field, flux_gives) {
            (FieldType::Collection, _) => return reference.filters.push("yaml".into()),
            (FieldType::Unknown, Some(flux_gives)) => {
                reference.filters.push("yaml".into());
                problem!(ConvertedDifferently, "{flux_gives}, so its reference has `| yaml` to do the same")
            }
            (FieldType::Unknown, None) if value.is_none() => return reference.filters.push("yaml".into()),
            (FieldType::Text, Some(flux_gives)) => {
                problem!(ConvertedDifferently, "{flux_gives}, and a reference gives the string that this field takes")
            }
            _ => return,
        };
        if self.warned.insert((name, if field == FieldType::Text { "text" } else { "type" })) {
            draft.report_at(spot, "$", problem);
        }
    }

    /// Whether a text of several parts, such as `${base}00`, can come out as a number.
    fn may_spell_a_number(&self, Template(pieces): &Template) -> bool {
        let has_digit = pieces.iter().any(|piece| piece.written.starts_with(|first: char| first.is_ascii_digit()));
        let text = |piece: &Fragment| match &piece.meaning {
            Meaning::Variable(reference) => self.value_of(reference).or(has_digit.then(|| "1".into())),
            Meaning::Text(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        };
        let joined: Option<String> = pieces.iter().map(text).collect();
        pieces.len() > 1 && joined.is_some_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite))
    }

    fn warn_of_secret(&mut self, draft: &mut Draft, spot: &Spot, name: &str) {
        // A Secret that isn't in the input may have any variable that nothing else defines.
        let has = |keys: &Option<BTreeSet<String>>| {
            keys.as_ref().map_or(!self.values.contains_key(name), |keys| keys.contains(name))
        };
        let Some((secret, keys)) = self.secrets.iter().rfind(|(_, keys)| has(keys)) else { return };
        let comes = if keys.is_some() { "comes" } else { "may come" };
        let cause = format!("`{name}` {comes} from the Secret {secret}");
        let problem = problem!(NextStep, "{cause}, and a secret value is refused outside a Secret");
        let if_public = format!("if it isn't secret, add \"secret/{secret}#{name}\" to `resolve.public`");
        if self.warned.insert((name.to_owned(), "secret")) {
            let help = format!("{if_public}; or else list this object under `resolve.allowSecretsIn`");
            draft.report_at(spot, &format!("${{{name}"), problem.help(help));
        }
    }
}

fn is_named_like_a_quote(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("quot") || ["q", "qq", "dq", "sq"].contains(&&*name)
}

/// Whether these pieces start and end with a variable, a letter or a digit, and not with a separator.
fn is_one_word(pieces: &[Fragment]) -> bool {
    let text: String = pieces.iter().map(|piece| &*piece.written).collect();
    text.starts_with(|first: char| first == '$' || first.is_alphanumeric())
        && text.ends_with(|last: char| last == '}' || last.is_alphanumeric())
}

/// The text with references for its placeholders, or as it is if one of them has no equivalent.
fn converted(text: &str) -> String {
    parse(text).map_or_else(|_| text.to_owned(), |template| template.to_text())
}

/// Whether the `labels` or `annotations` of this map switch Flux's substitution off.
pub fn is_opted_out(holder: &Node) -> bool {
    ["labels", "annotations"].iter().any(|map| holder.str_at(&[map, OPT_OUT]) == Some("disabled"))
}

/// The error for a file whose placeholders would be applied as text once `postBuild` is gone.
fn left_in(file: &str) -> Problem {
    problem!(UnfinishedMigration, "Flux also substitutes in {file}, which migrate can't rewrite").help(
        "write `$(ref:NAME)` for `${NAME}` there, and `$` for `$$`; if what is left is only text, pass \
         --waive unfinished-migration",
    )
}

fn real_path_of(draft: &Draft) -> Option<PathBuf> {
    draft.source.path.as_deref().map(real_path)
}

/// A Kustomization can give the ones that it applies a `postBuild`, by a patch.
fn refuse_patched_post_build(draft: &mut Draft, kustomization: &Spot) {
    for patch in draft.children(kustomization, &["spec", "patches"]) {
        if draft.node(&patch).str_at(&["patch"]).is_some_and(|text| text.contains("postBuild")) {
            let problem = problem!(UnfinishedMigration, "migrate doesn't read the `postBuild` that this patch gives")
                .help("write it into the Kustomizations that get it, or pass --waive unfinished-migration");
            draft.report_at(&patch, "postBuild", problem);
        }
    }
}
