//! Flux substitutes in YAML text, and a reference gives a value. Here a reference is made to give the same type.

use std::collections::HashSet;

use super::reading::FluxBuild;
use super::syntax::has_placeholder;
use crate::commands::migrate::draft::{Draft, Spot};
use crate::commands::migrate::field::FieldType;
use crate::commands::migrate::template::{Fragment, Meaning, NewReference, Template};
use crate::diagnostics::problem;
use crate::yaml::{parse_json_value, parse_value};

pub struct Typist<'t> {
    /// Those that substitute in the file at hand.
    pub builds: Vec<&'t FluxBuild>,
    /// Each variable and cause that has had its warning.
    pub warned: HashSet<(String, &'static str)>,
}

impl Typist<'_> {
    fn may_be_unseen(&self, name: &str) -> bool {
        self.builds
            .iter()
            .any(|build| build.variables.get(name).or(build.variables.in_unseen_source(name).as_ref()).is_some())
    }

    /// The variable's value, or the default that it takes, if that is known for sure.
    fn value_of(&self, NewReference { name, filters, .. }: &NewReference) -> Option<String> {
        let default = || Some(parse_json_value(filters.last()?.strip_prefix("default ")?).ok()?.as_str()?.to_owned());
        let sure = self.builds.iter().find_map(|build| build.variables.sure_text_of(name));
        // A placeholder in a value is for an outer Kustomization.
        let sure = sure.filter(|value| !has_placeholder(value)).map(str::to_owned);
        sure.or_else(|| default().filter(|_| !self.may_be_unseen(name)))
    }

    /// `${quote}${NAME}${quote}` is Flux's way to keep a value a string. A reference needs no quotes for that.
    pub fn drop_quote_variables(&self, draft: &mut Draft, spot: &Spot, template: &mut Template, field: FieldType) {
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
    pub fn keep_type(&mut self, draft: &mut Draft, spot: &Spot, template: &mut Template, field: FieldType) {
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
            (value, _) => value.is_none() && self.may_be_unseen(&name),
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
