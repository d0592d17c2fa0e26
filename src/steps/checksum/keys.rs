//! What a digest of secret values is keyed with, so that nobody can try guesses against it.

use std::cell::OnceCell;

use crate::diagnostics::{Problem, problem};
use crate::secrets::holds_encoded;
use crate::sources::{Object, Sources};
use crate::yaml::Value;

/// A random value of this many bits can't be found by trying. Ten letters have them, and Helm's charts make ten.
const SAFE_BITS: f64 = 56.0;
const USE_SALT: &str = "set `checksum.salt` in the config; list a key that isn't secret under `resolve.public`";

/// The key for one object's digest. It is empty if there is none.
pub struct DigestKey {
    pub text: String,
    /// What is to be said of a digest without a key.
    pub objection: Option<Problem>,
}

pub struct Keys<'k> {
    sources: &'k Sources<'k>,
    /// The live Secrets that references have read, with their secret values.
    read: OnceCell<Vec<(Object<'k>, Vec<Value>)>>,
}

impl<'k> Keys<'k> {
    pub fn new(sources: &'k Sources<'k>) -> Self {
        Self { sources, read: OnceCell::new() }
    }

    /// A live Secret is keyed with its uid. An object of the input has none until it is applied, and taking that
    /// afterwards would roll the pods twice. So it takes the uids of the other Secrets that its values came from.
    pub fn of(&self, object: Object) -> Result<DigestKey, Problem> {
        let values = if object.is_encrypted() { Vec::new() } else { secret_values(object)? };
        let origins = match object.in_input() {
            None => Vec::from_iter(object.is_secret().then_some(object)),
            Some(_) if values.is_empty() || self.sources.reader.policy().fakes_secrets => Vec::new(),
            Some(_) => self.origins(object, &values),
        };
        let mut text = String::new();
        for origin in &origins {
            text.extend(origin.text(&["metadata", "uid"])?);
        }
        if !text.is_empty() || values.iter().all(is_long) || self.sources.reader.policy().fakes_secrets {
            return Ok(DigestKey { text, objection: None });
        }
        // Whoever has the repository can read the values of a manifest, or of a fixture without a uid.
        let is_in_repository = !origins.is_empty() || object.is_written_in_file();
        let problem = if is_in_repository || values.iter().any(is_long) {
            problem!(ExposedSecret, "a short secret value in this object might be guessed from the checksum")
        } else {
            problem!(
                GuessableChecksum,
                "this object's secret values are so short that the checksum would give them away"
            )
        };
        Ok(DigestKey { text, objection: Some(problem.help(USE_SALT)) })
    }

    fn origins(&self, object: Object, values: &[Value]) -> Vec<Object<'k>> {
        let with_values = |secret| Some((secret, secret_values(secret).ok()?));
        let read =
            self.read.get_or_init(|| self.sources.secrets_referred_to().into_iter().filter_map(with_values).collect());
        let is_own = |secret: &Object| {
            object.is_secret() && secret.name() == object.name() && secret.namespace() == object.namespace()
        };
        let is_copied = |part: &Value| values.iter().any(|value| holds_encoded(bytes(value), bytes(part).trim_ascii()));
        read.iter()
            .filter(|(secret, parts)| !is_own(secret) && parts.iter().any(is_copied))
            .map(|(secret, _)| *secret)
            .collect()
    }
}

fn bytes(value: &Value) -> &[u8] {
    value.as_bytes().unwrap_or_default()
}

fn secret_values(object: Object) -> Result<Vec<Value>, Problem> {
    let is_secret = |value: &Value| value.is_sensitive() && !bytes(value).trim_ascii().is_empty();
    Ok(object.data()?.into_values().flatten().filter(is_secret).collect())
}

/// Goes by the length and the sorts of characters, so it can't tell a long word from a random value.
fn is_long(value: &Value) -> bool {
    let text = bytes(value).trim_ascii();
    let size_if = |is_of_sort: fn(&u8) -> bool, size: f64| if text.iter().any(is_of_sort) { size } else { 0.0 };
    let alphabet = size_if(u8::is_ascii_digit, 10.0)
        + size_if(u8::is_ascii_lowercase, 26.0)
        + size_if(u8::is_ascii_uppercase, 26.0)
        + size_if(|byte| !byte.is_ascii_alphanumeric(), 10.0);
    text.len() as f64 * alphabet.log2() >= SAFE_BITS
}
