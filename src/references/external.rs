//! With `--external-secrets`, a reference to a secret gives a token, and a filter adds to that token's pipeline.

use schemars::JsonSchema;
use serde::Deserialize;

use super::evaluator::Evaluator;
use super::fault::{Fault, Reading};
use super::filters::{Conversion, Filter};
use super::job::{Targets, WrittenAt};
use super::secrets::Withheld;
use super::syntax::{Piece, Reference};
use crate::diagnostics::{Problem, problem};
use crate::object::stored::{ONE_VALUE, split_store, split_version};
use crate::secrets::remote::{self, Remote, literal};
use crate::sources::Object;
use crate::yaml::Value;

/// The object by which External Secrets reaches a store.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExternalStore {
    #[serde(default)]
    kind: ExternalStoreKind,
    /// The default is the store's own name.
    name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
enum ExternalStoreKind {
    #[default]
    ClusterSecretStore,
    SecretStore,
}

/// `what` completes "an ExternalSecret can't …".
pub fn impossible(what: &str) -> Problem {
    problem!(NotExternal, "an ExternalSecret can't {what}")
}

pub fn unreachable_secret() -> Problem {
    impossible("get this secret value").help(
        "refer to a store, or to one key of a Secret in the cluster; if it isn't secret, list it under `resolve.public`",
    )
}

impl Evaluator<'_> {
    /// A chart's values keep their references, as when they are deferred. They give tokens in the chart's output.
    pub fn gives_tokens(&self) -> bool {
        self.sources.reader.policy().makes_external_secrets && self.job.targets != Targets::Values
    }

    pub fn token(&self, Withheld { object, key, has_fallback }: &Withheld) -> Reading<Value> {
        if *has_fallback {
            let problem = impossible("do without a secret that is missing, so it has no `default` or `optional`");
            return Err(problem.help("put the value into the store").into());
        }
        let in_store = split_store(&object.name).filter(|_| object.is_stored_secret());
        let of_namespace = format!("secret/{}", object.namespace.as_deref().unwrap_or_default());
        let (store, path) = in_store.unwrap_or((&of_namespace, &object.name));
        let configured = self.job.external_stores.get(store);
        let Some(name) = configured.and_then(|store| store.name.as_deref()).or(in_store.map(|_| store)) else {
            let help = format!(
                "name the store for `{store}` under `resolve.externalStores`; if the key isn't secret, list it under `resolve.public`"
            );
            return Err(impossible(&format!("read {object} without a store for its namespace")).help(help).into());
        };
        let (path, version) = split_version(path);
        let store_kind = format!("{:?}", configured.map(|store| store.kind).unwrap_or_default());
        let (key, version) = (key.map(str::to_owned), version.map(str::to_owned));
        Ok(Remote { store_kind, store: name.to_owned(), path: path.to_owned(), key, version }.token())
    }

    /// Whether the reference is all of a field such as `stringData`.
    pub fn is_whole_field(&self, written_at: WrittenAt) -> bool {
        matches!(written_at, WrittenAt::Site { item, site, .. } if self.sites[item][site].location.len() == 1)
    }

    /// For a reference with no key. If that gives a map, it can only be all of a Secret's data.
    pub fn refuse_map_as_text(&self, secret: Object, written_at: WrittenAt) -> Reading<()> {
        let is_map = !secret.has(&["data", ONE_VALUE]);
        match self.gives_tokens() && is_map != self.is_whole_field(written_at) {
            true if is_map => Err(problem!(WrongType, "{} has keys, and this takes one value", secret.reference())
                .help("add `#KEY`")
                .into()),
            true => Err(problem!(WrongType, "{} is one value, and this takes a map", secret.reference()).into()),
            false => Ok(()),
        }
    }
}

/// `indentation` is that of the reference's line.
pub fn filtered(filter: &Filter, value: Value, indentation: &str) -> Reading<Value> {
    let step = match filter {
        Filter::Default(_) | Filter::DefaultFrom(_) | Filter::Optional | Filter::Encoded => return Ok(value),
        Filter::Convert(Conversion::String) if value.as_str().is_some() => return Ok(value),
        Filter::Convert(Conversion::Base64) => Some("b64enc".to_owned()),
        Filter::Convert(Conversion::Base64Decode) => Some("b64dec".to_owned()),
        Filter::Convert(Conversion::UrlEncode) => Some(r#"urlquery | replace "+" "%20""#.to_owned()),
        Filter::Convert(Conversion::Trim) => Some("trim".to_owned()),
        Filter::Convert(Conversion::Lower) => Some("lower".to_owned()),
        Filter::Convert(Conversion::Upper) => Some("upper".to_owned()),
        Filter::Convert(Conversion::Sha256) => Some("sha256sum".to_owned()),
        Filter::Convert(Conversion::Quote) => Some("toRawJson".to_owned()),
        Filter::Convert(Conversion::JsonString) => Some(r#"toRawJson | trimPrefix "\"" | trimSuffix "\"""#.to_owned()),
        Filter::Replace { from, to, most: usize::MAX } => Some(format!("replace {} {}", literal(from), literal(to))),
        Filter::Indent(width) if let Some(text) = value.as_str() => {
            // Go's own `indent` pads the first line, and empty ones too.
            let line_with_text = literal(r"\n([^\r\n]|\r[^\n]|\r\z)");
            let indented = literal(&format!(
                "\n{}${{1}}",
                width.map_or_else(|| indentation.to_owned(), |width| " ".repeat(width))
            ));
            return Ok(remote::piped(text, |pipeline| {
                format!("regexReplaceAll {line_with_text} ({pipeline}) {indented}")
            }));
        }
        _ => None,
    };
    let (Some(step), Some(text)) = (step, value.as_str()) else {
        let problem = impossible(&format!("do exactly what `{}` does to this value", filter.name()));
        return Err(Fault::Error(problem.help("keep the result in the store, under a key of its own")));
    };
    Ok(remote::piped(text, |pipeline| format!("{pipeline} | {step}")))
}

/// In a YAML or JSON file, a render looks at a value to see whether it needs quotes. A template can't.
///
/// `position` is that of the `reference` among the file's `pieces`.
pub fn refuse_unquoted(reference: &Reference, pieces: &[Piece], position: usize) -> Option<Problem> {
    use Conversion::{Base64, Sha256, UrlEncode};
    let is_blank =
        |(at, piece): (usize, &Piece)| at == position || matches!(piece, Piece::Text(text) if text.trim().is_empty());
    let has_no_syntax = matches!(reference.filters.last(), Some(Filter::Convert(Base64 | Sha256 | UrlEncode)));
    let follows_text = matches!(pieces[..position].last(), Some(Piece::Text(text)) if !text.ends_with([' ', '\t', '\n', '[', '{', ',']));
    let is_safe = reference.filters.iter().any(Filter::prepares_for_file)
        || (has_no_syntax && follows_text)
        || pieces.iter().enumerate().all(is_blank);
    let help =
        "make the reference a whole value, without quotes, and add `| quote`; inside double quotes, add `| jsonString`";
    (!is_safe).then(|| {
        problem!(AlteredValue, "an ExternalSecret can't tell whether this value needs quotes in its file").help(help)
    })
}
