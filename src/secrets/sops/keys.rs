//! The caller's age identities, and the commands that give more of them.

use std::collections::HashMap;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use age::armor::ArmoredReader;
use age::{Decryptor, Identity, pq, ssh, x25519};

use crate::diagnostics::{Problem, problem};
use crate::system::process::{self, Streams};

/// Long enough for someone to unlock a password manager.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);
const MOST_COMMAND_OUTPUT: u64 = 1 << 20;

type Identities = Vec<Box<dyn Identity + Send + Sync>>;

/// A command line that prints keys. Only the caller's environment can name one.
pub struct KeyCommand {
    pub variable: &'static str,
    pub line: String,
}

#[derive(Default)]
pub struct Keys {
    identities: Identities,
    /// The user's SSH keys. Most people have one, so it doesn't show that they mean to decrypt anything.
    incidental: Identities,
    commands: Vec<KeyCommand>,
    /// What the commands gave for each recipient, so that a password is asked for once.
    from_commands: Mutex<HashMap<String, Keys>>,
    /// Why some places gave no key. That matters only if no key fits.
    faults: Vec<String>,
}

impl Keys {
    /// Adds the identities in the text of a key file, which messages call `name`. No message quotes the text.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        if text.starts_with("age-encryption.org/") || text.trim_start().starts_with("-----BEGIN AGE ENCRYPTED") {
            let remedy = "have SOPS_AGE_KEY_CMD run `age -d` on it";
            return Err(problem!(DecryptionFailed, "{name} is protected by a passphrase; {remedy}"));
        } else if text.trim_start().starts_with("-----BEGIN ") {
            self.identities.push(ssh_identity(name, text)?);
            return Ok(());
        }
        let mut outcome = Ok(());
        for (number, line) in (1..).zip(text.lines()) {
            // A plugin's identity takes a program, which we don't run. Another key in the file may still fit.
            let words =
                line.split('#').take(1).flat_map(str::split_whitespace).filter(|word| !word.starts_with("AGE-PLUGIN-"));
            for word in words {
                if let Ok(key) = word.parse::<x25519::Identity>() {
                    self.identities.push(Box::new(key));
                } else if let Ok(key) = word.parse::<pq::Identity>() {
                    self.identities.push(Box::new(key));
                } else {
                    let problem = problem!(DecryptionFailed, "line {number} of {name} is not an age key");
                    outcome = outcome.and(Err(problem.help("one starts with AGE-SECRET-KEY-")));
                }
            }
        }
        outcome
    }

    /// As `add`, for one of several places that are searched.
    pub fn add_if_usable(&mut self, name: &str, text: Result<&str, Problem>) {
        if let Err(problem) = text.and_then(|text| self.add(name, text)) {
            self.faults.push(problem.message);
        }
    }

    /// Adds an SSH key that the caller hasn't named. One with a passphrase is passed over.
    pub fn add_incidental(&mut self, text: &str) {
        self.incidental.extend(ssh_identity("", text));
    }

    pub fn add_command(&mut self, command: KeyCommand) {
        self.commands.push(command);
    }

    /// Whether the caller has set up any key, usable or not. A file that none opens is then an error.
    pub fn are_set_up(&self) -> bool {
        !(self.identities.is_empty() && self.commands.is_empty() && self.faults.is_empty())
    }

    /// Why some of the places and commands gave no key.
    pub fn faults(&self) -> Vec<String> {
        let from_commands = self.from_commands.lock().unwrap_or_else(PoisonError::into_inner);
        let mut faults = Vec::from_iter(from_commands.values().chain([self]).flat_map(|keys| keys.faults.clone()));
        faults.sort();
        faults.dedup();
        faults
    }

    /// What an armoured age file holds, if one of the keys at hand opens it.
    pub fn decrypt(&self, armoured: &str) -> Option<Vec<u8>> {
        // A key that fits the recipient and fails would end a search among several.
        self.identities.iter().chain(&self.incidental).find_map(|key| {
            let decryptor = Decryptor::new_buffered(ArmoredReader::new(armoured.as_bytes())).ok()?;
            let mut bytes = Vec::new();
            decryptor.decrypt(std::iter::once(&**key as &dyn Identity)).ok()?.read_to_end(&mut bytes).ok()?;
            Some(bytes)
        })
    }

    /// As `decrypt`, with the keys that the commands give for `recipient`.
    pub fn decrypt_by_command(&self, armoured: &str, recipient: &str) -> Option<Vec<u8>> {
        let mut known = self.from_commands.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = known.values().find_map(|keys| keys.decrypt(armoured)) {
            return Some(bytes);
        }
        let run_all = || {
            let mut keys = Self::default();
            for command in &self.commands {
                let output = command.run(recipient);
                let name = format!("the output of {}", command.variable);
                keys.add_if_usable(&name, output.as_deref().map_err(Problem::clone));
            }
            keys
        };
        known.entry(recipient.to_owned()).or_insert_with(run_all).decrypt(armoured)
    }
}

fn ssh_identity(name: &str, text: &str) -> Result<Box<dyn Identity + Send + Sync>, Problem> {
    match ssh::Identity::from_buffer(text.as_bytes(), None) {
        Ok(key @ ssh::Identity::Unencrypted(_)) => Ok(Box::new(key)),
        Ok(ssh::Identity::Encrypted(_)) => Err(problem!(DecryptionFailed, "{name} is protected by a passphrase")),
        _ => Err(problem!(DecryptionFailed, "{name} is not an Ed25519 or RSA key for SSH")),
    }
}

impl KeyCommand {
    /// As in SOPS, the line is split into words, and no shell reads it.
    fn run(&self, recipient: &str) -> Result<String, Problem> {
        let variable = self.variable;
        let words = shlex::split(&self.line).unwrap_or_default();
        let (program, arguments) =
            words.split_first().ok_or(problem!(DecryptionFailed, "{variable} is not a command line"))?;
        // The recipient comes from the file, and the caller's script may use it carelessly.
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || " +/=-@._".contains(*letter);
        let recipient: String = recipient.chars().take_while(is_plain).collect();
        let mut command = Command::new(program);
        command.args(arguments).env("SOPS_AGE_RECIPIENT", recipient);
        let streams = Streams { stderr: Stdio::inherit(), most_bytes: MOST_COMMAND_OUTPUT, ..Streams::default() };
        let stdout = process::run(&mut command, streams, COMMAND_TIMEOUT);
        let stdout = stdout.map_err(|error| problem!(DecryptionFailed, "the command in {variable} {error}"))?;
        Ok(String::from_utf8_lossy(&stdout).into_owned())
    }
}
