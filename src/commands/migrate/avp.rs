//! The placeholders, annotations and modifiers of argocd-vault-plugin.

use std::path::Path as FilePath;

use super::avp_syntax::{INLINE, Rules, parse};
use super::draft::{Draft, Spot};
use super::field::FieldType;
use super::template::NewReference;
use crate::diagnostics::problem;
use crate::object::Item;
use crate::object::files::has_manifest_extension;
use crate::yaml::{decode_base64, encode_base64};

const PREFIX: &str = "avp.kubernetes.io/";
const ACTION: &str = "prerender-action";
/// `ignore` isn't among them, as it has to keep a second run off its object too.
const CONVERTED: [&str; 4] = ["path", "secret-version", "kv-version", "remove-missing"];

/// Whether a file that is no manifest may be read by a build whose output the plugin fills.
pub fn has_placeholder(file: &FilePath) -> bool {
    let is_prose =
        file.extension().is_some_and(|extension| ["md", "rst", "adoc"].iter().any(|prose| extension == *prose));
    !is_prose && !has_manifest_extension(file) && std::fs::read_to_string(file).is_ok_and(|text| text.contains(INLINE))
}

/// A chart's templates, and what a generator reads, are only text.
pub fn is_text(draft: &Draft) -> bool {
    let is_template = |path: &FilePath| {
        path.ancestors().any(|above| above.ends_with("templates") && above.with_file_name("Chart.yaml").is_file())
    };
    draft.source.path.as_deref().is_some_and(|path| !has_manifest_extension(path) || is_template(path))
}

pub fn migrate(drafts: &mut [Draft], store: &str) {
    let mut has_advised = false;
    for draft in drafts {
        if is_text(draft) {
            rewrite_text(draft, store);
            continue;
        }
        for object in draft.objects() {
            let item = draft.item(&object);
            let has_changed = rewrite_object(draft, &object, &item, store);
            if has_changed && !item.is_secret() && !std::mem::replace(&mut has_advised, true) {
                let help = "list what isn't secret under `resolve.public`, or the objects that may hold it under `resolve.allowSecretsIn`";
                draft.report(
                    &object,
                    problem!(NextStep, "a value from a store is refused if it lands outside a Secret").help(help),
                );
            }
        }
    }
}

fn rewrite_text(draft: &mut Draft, store: &str) {
    let (text, whole) = (draft.source.text(), Spot(0, Vec::new()));
    refuse_unseen_annotation(draft, &whole, text);
    let rules = Rules { store, ..Rules::default() };
    let (mut lines, mut is_in_data) = (String::new(), false);
    for (number, line) in text.split_inclusive('\n').enumerate() {
        let place = Some(draft.source.place_of_line(number + 1));
        if line.starts_with(|first: char| first.is_ascii_alphabetic()) {
            is_in_data = line.starts_with("data:") && is_secret_around(text, line);
        }
        let (line, actions) = without_actions(line);
        match parse(&line, &rules) {
            Ok((mut template, doubts)) => {
                // In an action, the placeholder is on its way to `b64enc`.
                if is_in_data && !line.contains("{{") {
                    template.references_mut().for_each(keep_from_encoding);
                }
                lines += &actions.iter().fold(template.to_text(), |line, action| line.replacen(ACTION, action, 1));
                draft.diagnostics.extend(doubts.into_iter().map(|doubt| doubt.at(place.clone())));
            }
            Err((_, problem)) => draft.diagnostics.push(problem.at(place)),
        }
    }
    draft.replace_text(lines);
}

/// Whether the document of a template that has this `line`, which is a part of `text`, is a Secret.
fn is_secret_around(text: &str, line: &str) -> bool {
    let holds_line = |document: &&str| document.as_bytes().as_ptr_range().contains(&line.as_ptr());
    let is_secret =
        |line: &str| line.strip_prefix("kind:").is_some_and(|kind| kind.trim().trim_matches('"') == "Secret");
    text.split("\n---").find(holds_line).is_some_and(|document| document.lines().any(is_secret))
}

/// The plugin writes a value into a Secret's `data` as it is.
fn keep_from_encoding(reference: &mut NewReference) {
    if reference.filters.pop_if(|last| last == "base64").is_none() {
        reference.filters.push("encoded".into());
    }
}

/// A template's action may be a part of a path. Each that holds no placeholder gives way to a plain word.
fn without_actions(mut line: &str) -> (String, Vec<&str>) {
    let (mut plain, mut actions) = (String::new(), Vec::new());
    while let Some(start) = line.find("{{")
        && let Some(length) = line[start..].find("}}")
    {
        let (before, (action, after)) = (&line[..start], line[start..].split_at(length + 2));
        let stays = action.contains(INLINE);
        plain.extend([before, if stays { action } else { ACTION }]);
        actions.extend((!stays).then_some(action));
        line = after;
    }
    (plain + line, actions)
}

/// Only a build shows which object gets such an annotation, and so which `<KEY>` is a placeholder.
fn refuse_unseen_annotation(draft: &mut Draft, spot: &Spot, text: &str) {
    let annotation = format!("{PREFIX}path");
    if let Some(line) =
        text.lines().position(|line| line.split('#').next().is_some_and(|code| code.contains(&annotation)))
    {
        let problem =
            problem!(UnfinishedMigration, "migrate can't tell which `<KEY>` placeholders this `{annotation}` is for")
                .help("write each as `<path:PATH#KEY>`, and remove the annotation");
        match is_text(draft) {
            true => draft.diagnostics.push(problem.at(Some(draft.source.place_of_line(line + 1)))),
            false => draft.report_at(spot, &annotation, problem),
        }
    }
}

/// False if it has no placeholder.
fn rewrite_object(draft: &mut Draft, object: &Spot, item: &Item, store: &str) -> bool {
    let setting = |name: &str| item.annotation(&[PREFIX, name].concat());
    let is_on = |name| setting(name).is_some_and(|value| ["1", "t", "true"].contains(&&*value.to_lowercase()));
    if is_on("ignore") || item.is_render_config() {
        return false;
    }
    let (path, version) = (setting("path"), setting("secret-version"));
    let rules = Rules {
        store,
        path: path.as_deref(),
        version: version.as_deref(),
        is_first_kv: setting("kv-version").is_some_and(|version| version == "1"),
        removes_missing: is_on("remove-missing"),
    };
    if path.is_none() {
        refuse_unseen_annotation(draft, object, &crate::yaml::to_yaml(&item.root));
    }
    let in_base64 = |text: &str| {
        decode_base64(text)
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .filter(|text| item.is_secret() && rules.finds_any(text))
    };
    let strings = draft.values(object, &|text| rules.finds_any(text) || in_base64(text).is_some());
    if !strings.is_empty() && item.is_encrypted() {
        draft.report(
            object,
            problem!(NotConvertible, "editing this would break the SOPS document")
                .help("decrypt it, migrate it, and encrypt it again"),
        );
        return false;
    }
    for (spot, text, field) in &strings {
        let decoded = in_base64(text);
        let Some((mut template, doubts)) = draft.ok(spot, parse(decoded.as_deref().unwrap_or(text), &rules)) else {
            continue;
        };
        doubts.into_iter().for_each(|doubt| draft.report_at(spot, "<", doubt));
        let mut field = *field;
        if decoded.is_some() {
            // A reference in a Secret's `data` is encoded anyway, and so can be written for all to read.
            let new = template.to_text();
            let new = if field == FieldType::Encoded { new } else { encode_base64(new.as_bytes()) };
            draft.wanted(spot).into_iter().for_each(|wanted| *wanted = new.as_str().into());
            continue;
        } else if let Some(only) = template.whole().filter(|_| field == FieldType::Encoded)
            && let Some(at) =
                only.filters.iter().rposition(|filter| filter != "optional").filter(|at| only.filters[*at] == "base64")
        {
            only.filters.remove(at);
            field = FieldType::Text;
        }
        draft.rewrite(spot, template, field);
    }
    if let Some(wanted) = draft.wanted(object) {
        let found = |name| wanted.locate(&["metadata", "annotations", &[PREFIX, name].concat()]);
        let converted = Vec::from_iter(CONVERTED.into_iter().filter_map(found));
        let is_all = converted.len() == wanted.entries_at(&["metadata", "annotations"]).len() && !converted.is_empty();
        wanted.remove_all(if is_all { Vec::from_iter(wanted.locate(&["metadata", "annotations"])) } else { converted });
    }
    !strings.is_empty()
}
