//! Terraform's strings, each of which is a template, and the spelling of names.

use crate::diagnostics::Problem;

type Filled = Result<String, Problem>;

/// A template that stands for exactly `text`.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

/// Joins two templates. A last `$` or `%` is quoted where it would merge with what follows.
pub fn append(template: &mut String, more: &str) {
    if more.starts_with(['{', '$', '%']) {
        let signs = template.split_off(template.trim_end_matches(['$', '%']).len());
        if !signs.is_empty() {
            template.push_str(&format!("${{\"{signs}\"}}"));
        }
    }
    template.push_str(more);
}

/// Fills a mapping's value template. `value`, and what `field` gives for other names, are templates already.
pub fn fill(pattern: Option<&str>, value: &str, field: impl Fn(&str) -> Filled) -> Filled {
    let mut filled = String::new();
    let mut rest = pattern.filter(|pattern| !pattern.is_empty()).unwrap_or("{{value}}");
    while let Some((before, open)) = rest.split_once("{{")
        && let Some((name, after)) = open.split_once("}}")
    {
        append(&mut filled, &escape(before));
        append(&mut filled, &if name == "value" { value.to_owned() } else { field(name)? });
        rest = after;
    }
    append(&mut filled, &escape(rest));
    Ok(filled)
}

pub fn snake_case(key: &str) -> String {
    let letters: Vec<char> = key.chars().collect();
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = at > 0
            && letter.is_ascii_uppercase()
            && (letters.get(at + 1).is_some_and(char::is_ascii_lowercase)
                || letters[at - 1].is_ascii_lowercase()
                || letters[at - 1].is_ascii_digit());
        name.extend(starts_word.then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// A name for a resource or a variable.
pub fn identifier(name: &str) -> String {
    let lead = if name.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "_" };
    lead.chars().chain(name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' })).collect()
}
