//! Reads one file of variables, of whichever format.

use std::path::Path;

use super::dotenv;
use crate::diagnostics::{Code, Diagnostic, Problem, problem};
use crate::object::files::{self, has_manifest_extension};
use crate::object::syntax_errors::syntax_error;
use crate::object::{Source, is_ciphertext};
use crate::secrets::sops::{self, Format, Keys, Seal};
use crate::yaml::{self, Node, Value};

/// A name, its value and its line.
type Definition = (String, Value, usize);

pub fn read(path: &Path, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    let mut definitions = read_any(&files::read(path)?, path, keys)?;
    for (_, value, _) in &mut definitions {
        value.mark_all(&value.find_all(&is_ciphertext));
    }
    Ok(definitions)
}

fn error(source: &Source, line: usize, problem: Problem) -> Diagnostic {
    problem.at(Some(source.place_of_line(line)))
}

fn read_any(source: &Source, path: &Path, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    // Much of HCL would pass for NAME=VALUE, with its lists, nulls and escapes taken for text.
    if path
        .extension()
        .is_some_and(|extension| ["tfvars", "tf", "hcl"].iter().any(|hcl| extension.eq_ignore_ascii_case(hcl)))
    {
        let problem = problem!(InvalidVariableFile, "{} is HCL, which prerender doesn't read", source.name);
        return Err(problem
            .help("write it as JSON in a .tfvars.json file, or pass the output of `terraform output -json`")
            .into());
    }
    match sops::File::parse(source.text(), path) {
        Some(file) if !matches!(file.format, Format::Yaml | Format::Json) => read_encrypted(&file, source, path, keys),
        _ if has_manifest_extension(path) || source.text().trim_start().starts_with('{') => {
            read_structured(source, keys)
        }
        Some(_) => read_structured(source, keys),
        None => read_dotenv(source),
    }
}

fn read_structured(source: &Source, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    let line_of = |node: &Node| source.line_at(node.entry_span().map_or(0, |span| span.start)).0;
    let documents = yaml::parse(source.text()).into_iter().collect::<Result<Vec<_>, _>>();
    // The message is kept, and the quoted line is not: any of it may be a secret.
    let documents = documents.map_err(|fault| {
        let Diagnostic { problem, subject, .. } = syntax_error(source, &fault);
        error(source, subject.place.map_or(1, |place| place.line), problem.recoded(Code::InvalidVariableFile))
    })?;
    let roots: Vec<&Node> = documents.iter().map(|document| &document.root).filter(|root| !root.is_null()).collect();
    for root in &roots {
        let problem = if !root.is_map() {
            problem!(InvalidVariableFile, "a file of variables holds a map of names, not {}", root.type_name())
        } else if ["apiVersion", "kind", "metadata"].iter().all(|key| root.get(key).is_some()) {
            problem!(InvalidVariableFile, "this is a Kubernetes object, and not a map of variables")
                .help("pass it as a fixture, and name it under `resolve.envFrom`")
        } else {
            continue;
        };
        return Err(error(source, line_of(root), problem));
    }
    let section = roots.first().and_then(|root| root.get("sops")).filter(|section| section.get("mac").is_some());
    let unlocked = section.zip(keys).filter(|(section, keys)| Seal::is_for(section, keys));
    let seal = unlocked.map(|(section, keys)| Seal::open(section, keys, &source.name)).transpose()?;
    let plain = |root: &&Node| match &seal {
        Some(seal) => {
            seal.decrypt(root).map_err(|unopened| error(source, root.at(&unopened.0).map_or(1, line_of), unopened.1))
        }
        None => Ok(root.to_value()),
    };
    let plains = roots.iter().map(plain).collect::<Result<Vec<_>, _>>()?;
    if let Some(seal) = &seal {
        seal.verify(roots.iter().copied(), &source.name)?;
    }

    let mut definitions = Vec::new();
    for (root, plain) in roots.iter().zip(&plains) {
        // `N` and `NO` are two variables, though as keys both read as `false`.
        if section.is_none() {
            for entry in root.shadowed_entries() {
                definitions.push((name_as_written(entry, source), entry.value.to_value(), line_of(&entry.value)));
            }
        }
        let written = root.entries().iter().filter(|entry| section.is_none() || entry.key != "sops");
        let entries = written.zip(plain.entries().iter().filter(|entry| section.is_none() || entry.key != "sops"));
        let is_output = |value: &Value| ["sensitive", "type", "value"].iter().all(|key| value.get(key).is_some());
        let is_terraform = entries.clone().all(|(_, entry)| is_output(&entry.value));
        for (written, entry) in entries {
            let value = match entry.value.get("value") {
                Some(output) if is_terraform => {
                    output.clone().sensitive_if(entry.value.get("sensitive").and_then(Node::as_bool) != Some(false))
                }
                _ => entry.value.clone(),
            };
            definitions.push((name_as_written(written, source), value, line_of(&written.value)));
        }
    }
    Ok(definitions)
}

/// Kubernetes reads the keys `N` and `on` as booleans, and no one means that of a variable.
fn name_as_written(entry: &yaml::Entry, source: &Source) -> String {
    if matches!(&*entry.key, "true" | "false")
        && let Some(span) = entry.value.entry_span()
        && let Some(word) = source.text()[span].split([':', ' ']).next()
        && !word.is_empty()
        && word.chars().all(char::is_alphabetic)
    {
        return word.to_owned();
    }
    entry.key.to_string()
}

fn read_dotenv(source: &Source) -> Result<Vec<Definition>, Diagnostic> {
    let invalid = |(line, cause)| error(source, line, problem!(InvalidVariableFile, "{cause}"));
    let assignments = dotenv::parse(source.text()).map_err(invalid)?;
    Ok(assignments.into_iter().map(|(name, value, line)| (name, value.into(), line)).collect())
}

/// For SOPS's dotenv, INI and binary files. The values are those that SOPS itself gives, quotes included.
fn read_encrypted(
    file: &sops::File,
    source: &Source,
    path: &Path,
    keys: Option<&Keys>,
) -> Result<Vec<Definition>, Diagnostic> {
    let opened = keys.filter(|keys| file.is_for(keys)).map(|keys| file.open(keys, &source.name)).transpose()?;
    if file.format == Format::Binary {
        let locked =
            problem!(DecryptionFailed, "{} is encrypted as a whole, so even its names take a key", source.name).help(
                "pass --decrypt with the key, or have SOPS encrypt it under a name that ends in .env, .yaml or .json",
            );
        let plaintext = Source::decode(&source.name, file.write(&opened.ok_or(locked)?))?;
        // `vars.yaml.enc` holds `vars.yaml`.
        let definitions = read_any(&plaintext, &path.with_extension(""), None)?;
        return Ok(definitions.into_iter().map(|(name, value, line)| (name, value.sensitive_if(true), line)).collect());
    }
    let mut definitions: Vec<Definition> = Vec::new();
    for (keys, value, offset) in file.values(&opened.unwrap_or_default()) {
        let line = source.line_at(offset).0;
        match keys {
            [section, key] => match definitions.iter_mut().rfind(|(name, ..)| name == section) {
                Some((_, map, _)) => map.set(key, value),
                None => definitions.push((section.clone(), Value::map([(key, value)]), line)),
            },
            _ => {
                let name = keys.concat();
                definitions.push((name.trim().trim_start_matches("export ").trim().to_owned(), value, line));
            }
        }
    }
    Ok(definitions)
}
