//! Flux substitutes after it has decrypted, and a render never looks for references in what was encrypted.

use std::path::Path as FilePath;

use super::syntax::has_placeholder;
use crate::diagnostics::{Code, Problem, problem};
use crate::object::{Item, Source, holds_ciphertext};
use crate::secrets::sops::{File, Keys, Seal};
use crate::yaml::{Node, Path, Value};

/// Why the encrypted values of this object may not come out as they do under Flux.
pub fn in_object(item: &Item, keys: Option<&Keys>) -> Option<Problem> {
    // No placeholder is valid base64.
    let texts = |root: &Node| {
        let fields = root.entries().iter().filter(|entry| entry.key != "sops" && !item.holds_base64(&entry.key));
        Value::map(fields.map(|entry| (&*entry.key, entry.value.to_value())))
    };
    let section = item.root.get("sops").filter(|_| item.is_encrypted() && holds_ciphertext(&texts(&item.root)))?;
    judge(keys, |keys| {
        let seal = Seal::open(section, keys, &item.reference().to_string())?;
        let plaintext = texts(&seal.decrypt(&item.root).map_err(|unopened| unopened.1)?);
        let found = plaintext.find_all(&|node| node.as_str().is_some_and(has_placeholder));
        Ok(found.first().map(|at| format!("the encrypted value at {}", Path::of_location(&plaintext, at))))
    })
}

/// The same for a generator's file, which its kustomization calls `name`.
pub fn in_file(source: &Source, name: &str, keys: Option<&Keys>) -> Option<Problem> {
    let file = File::parse(source.text(), FilePath::new(name))?;
    judge(keys, |keys| {
        let values = file.open(keys, name)?;
        let is_left = values.iter().any(|(_, plain)| has_placeholder(&String::from_utf8_lossy(&plain.bytes)));
        Ok(is_left.then(|| format!("an encrypted value of {name}")))
    })
}

/// `search` decrypts, and says which value has a placeholder.
fn judge(keys: Option<&Keys>, search: impl Fn(&Keys) -> Result<Option<String>, Problem>) -> Option<Problem> {
    let Some(keys) = keys else {
        let problem =
            problem!(UnfinishedMigration, "Flux also substitutes in encrypted values, and these weren't read");
        return Some(problem.help("pass --decrypt; if none has a placeholder, pass --waive unfinished-migration"));
    };
    match search(keys) {
        Ok(found) => found.map(|value| {
            problem!(UnfinishedMigration, "{value} has a placeholder or a `$$`, which would stay as it is").help(
                "build such a text from references, in a Secret that isn't encrypted; write `$` for `$$`, with `sops edit`",
            )
        }),
        Err(problem) => Some(problem.recoded(Code::UnfinishedMigration)),
    }
}
