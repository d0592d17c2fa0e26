//! The caller's age identities.

use std::io::Read;

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, pq, x25519};

use crate::diagnostics::{Problem, problem};

#[derive(Default)]
pub struct Keys(Vec<Box<dyn Identity + Send + Sync>>);

impl Keys {
    /// Adds the identities in the text of a key file, which messages call `name`. No message quotes the text.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        for (number, line) in (1..).zip(text.lines()) {
            // A plugin's identity takes a program, which we don't run. Another key in the file may still fit.
            let words =
                line.split('#').take(1).flat_map(str::split_whitespace).filter(|word| !word.starts_with("AGE-PLUGIN-"));
            for word in words {
                let classic =
                    word.parse::<x25519::Identity>().map(|key| Box::new(key) as Box<dyn Identity + Send + Sync>);
                let identity = classic.ok().or_else(|| Some(Box::new(word.parse::<pq::Identity>().ok()?)));
                let problem = || {
                    problem!(DecryptionFailed, "line {number} of {name} is not an age key")
                        .help("one starts with AGE-SECRET-KEY-")
                };
                self.0.push(identity.ok_or_else(problem)?);
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What an armoured age file holds, if one of these keys opens it.
    pub fn decrypt(&self, armoured: &str) -> Option<Vec<u8>> {
        let decryptor = Decryptor::new_buffered(ArmoredReader::new(armoured.as_bytes())).ok()?;
        let mut bytes = Vec::new();
        decryptor.decrypt(self.0.iter().map(|key| &**key as &dyn Identity)).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
