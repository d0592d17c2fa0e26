//! argocd-vault-plugin's `<path:PATH#KEY#VERSION | MODIFIER>` and `<KEY>`.

use std::ops::Range;

use super::template::{NewReference, Template, Unconvertible};
use crate::diagnostics::{Problem, problem};
use crate::object::stored::fault_in_path;

pub const INLINE: &str = "<path:";

/// What an object's annotations say of its placeholders.
#[derive(Default)]
pub struct Rules<'r> {
    pub store: &'r str,
    /// With it, all text in angle brackets names a key at this path.
    pub path: Option<&'r str>,
    pub version: Option<&'r str>,
    pub is_first_kv: bool,
    pub removes_missing: bool,
}

impl Rules<'_> {
    /// Where the first placeholder stands, with its brackets.
    fn find(&self, text: &str) -> Option<Range<usize>> {
        text.match_indices(if self.path.is_some() { "<" } else { INLINE }).find_map(|(start, _)| {
            let inner = text[start..].lines().next()?.split_once('>')?.0;
            (self.path.is_some() || inner.contains('#')).then(|| start..start + inner.len() + 1)
        })
    }

    pub fn finds_any(&self, text: &str) -> bool {
        self.find(text).is_some()
    }
}

/// Also gives what comes out in another way than under the plugin.
pub fn parse<'t>(mut text: &'t str, rules: &Rules) -> Result<(Template, Vec<Problem>), Unconvertible<'t>> {
    let (mut template, mut doubts) = (Template::default(), Vec::new());
    while let Some(span) = rules.find(text) {
        let (before, written) = (&text[..span.start], &text[span.clone()]);
        template.push_text(before, before);
        let reference =
            reference(written.trim_matches(['<', '>']), rules, &mut doubts).map_err(|problem| (written, problem))?;
        template.push_variable(written, reference);
        text = &text[span.end..];
    }
    template.push_text(text, text);
    Ok((template, doubts))
}

fn reference(inner: &str, rules: &Rules, doubts: &mut Vec<Problem>) -> Result<NewReference, Problem> {
    let mut stages = inner.split('|').map(str::trim);
    let head = stages.next().unwrap_or_default();
    let (path, key, version) = match Vec::from_iter(head.strip_prefix("path:").unwrap_or_default().splitn(3, '#'))[..] {
        [path, key] => (path, key.trim(), None),
        [path, key, version] => (path, key.trim(), Some(version)),
        _ => (rules.path.unwrap_or_default(), head, rules.version),
    };
    // The plugin takes the path of Vault's API. Other stores have no such part.
    let is_kv2 = rules.store == "vault" && !rules.is_first_kv;
    let path = if is_kv2 { path.replacen("/data/", "/", 1) } else { path.to_owned() };
    let path = version
        .filter(|version| !["", "0", "latest"].contains(version))
        .map(|version| format!("{path}?version={version}"))
        .unwrap_or(path);
    let breaks_reference = |letter: char| letter.is_whitespace() || "()|[]$".contains(letter);
    if let Some(cause) = fault_in_path(&path) {
        return Err(problem!(NotConvertible, "{cause}"));
    } else if key.is_empty()
        || key.starts_with('/')
        || key.contains(breaks_reference)
        || path.contains(breaks_reference)
    {
        let problem = problem!(NotConvertible, "no reference can name this key or path");
        return Err(problem.help("rename it in the store; if the text is no placeholder, move it to another object"));
    }
    let mut reference =
        NewReference { field: format!("#{key}"), ..NewReference::to(&format!("{}:{path}", rules.store)) };
    for modifier in stages {
        reference.filters.extend(filters(modifier, doubts)?);
    }
    Ok(if rules.removes_missing { reference.with("optional") } else { reference })
}

fn filters(modifier: &str, doubts: &mut Vec<Problem>) -> Result<Vec<String>, Problem> {
    let filters = match Vec::from_iter(modifier.split_whitespace())[..] {
        ["base64encode"] => "base64".to_owned(),
        ["base64decode"] => "base64decode".to_owned(),
        ["sha256sum"] => "sha256".to_owned(),
        ["jsonParse"] => "json".to_owned(),
        ["yamlParse"] => "yaml".to_owned(),
        ["jsonPath", path] if let Some(path) = pointer(path) => format!("json | get {path} | string"),
        ["jsonPath", ..] => {
            let problem = problem!(NotConvertible, "only a `jsonPath` of plain keys and indexes has an equivalent");
            return Err(problem.help("write it by hand, as `| json | get /PATH`"));
        }
        ["indent", width] if width.parse::<u16>().is_ok() => {
            doubts.push(problem!(
                ConvertedDifferently,
                "the plugin's `indent` also trims each line and drops empty ones, and ours keeps them"
            ));
            format!("trim | indent {width}")
        }
        _ => return Err(problem!(NotConvertible, "argocd-vault-plugin has no such modifier either")),
    };
    Ok(filters.split(" | ").map(str::to_owned).collect())
}

/// `/a/b/0` for `{.a.b[0]}`.
fn pointer(json_path: &str) -> Option<String> {
    let inner =
        json_path.strip_prefix('{')?.strip_suffix('}')?.trim_start_matches('$').replace('[', ".").replace(']', "");
    let is_plain = |step: &str| {
        !step.is_empty()
            && !step.starts_with('-')
            && step.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
    };
    inner.strip_prefix('.')?.split('.').map(|step| is_plain(step).then(|| format!("/{step}"))).collect()
}
