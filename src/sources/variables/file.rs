//! Reads one file of variables, of whichever format.

use std::path::Path;

use super::dotenv;
use crate::diagnostics::{Diagnostic, Problem, problem};
use crate::object::files::{self, has_manifest_extension};
use crate::object::{Source, is_ciphertext};
use crate::secrets::sops::{Keys, Seal};
use crate::yaml::{self, Node, Value};

/// Bounds on the `sops` section of a `.env` file, so that a damaged one can't take up much memory.
const DEEPEST_FIELD: usize = 5;
const LONGEST_LIST: usize = 1000;

/// A name, its value and its line.
type Definition = (String, Value, usize);

pub fn read(path: &Path, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    let mut definitions = read_any(&files::read(path)?, path, keys.filter(|keys| !keys.is_empty()))?;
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
    } else if !has_manifest_extension(path) && !source.text().trim_start().starts_with('{') {
        return read_dotenv(source, keys);
    }
    let definitions = read_structured(source, keys)?;
    // SOPS encrypts a file whose extension it doesn't know, such as `.env.enc`, as one value named `data`.
    if let [(name, value, _)] = &definitions[..]
        && name == "data"
        && !has_manifest_extension(path)
        && (value.is_sensitive() || is_ciphertext(value))
    {
        let problem = problem!(DecryptionFailed, "{} is encrypted as a whole, and not value by value", source.name);
        let help = "decrypt it to a file whose name ends in .env, .yaml or .json, and encrypt that with SOPS";
        return Err(problem.help(help).into());
    }
    Ok(definitions)
}

fn read_structured(source: &Source, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    let line_of = |node: &Node| source.line_at(node.entry_span().map_or(0, |span| span.start)).0;
    let documents = yaml::parse(source.text()).into_iter().collect::<Result<Vec<_>, _>>();
    let invalid = problem!(InvalidVariableFile, "this file of variables is not valid YAML or JSON");
    let documents = documents.map_err(|fault| error(source, source.line_at(fault.at).0, invalid))?;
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
    let seal = section.zip(keys).map(|(section, keys)| Seal::open(section, keys, &source.name)).transpose()?;
    let plain = |root: &&Node| match &seal {
        Some(seal) => seal
            .decrypt(root)
            .map_err(|unopened| error(source, root.at(&unopened.0).map_or(1, line_of), unopened.problem())),
        None => Ok(root.to_value()),
    };
    let plains = roots.iter().map(plain).collect::<Result<Vec<_>, _>>()?;
    if let Some(seal) = &seal {
        seal.verify(&plains, &source.name)?;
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

fn read_dotenv(source: &Source, keys: Option<&Keys>) -> Result<Vec<Definition>, Diagnostic> {
    let invalid = |line, cause| error(source, line, problem!(InvalidVariableFile, "{cause}"));
    if !source.text().lines().any(|line| line.starts_with("sops_mac=")) {
        let assignments = dotenv::parse(source.text()).map_err(|(line, cause)| invalid(line, cause))?;
        return Ok(assignments.into_iter().map(|(name, value, line)| (name, value.into(), line)).collect());
    }
    // SOPS splits each line at its first `=`, and encrypts the rest with any quotes.
    let lines = (1..).zip(source.text().lines()).filter(|(_, line)| !line.starts_with('#'));
    let pairs = lines.filter_map(|(number, line)| {
        line.split_once('=').map(|(name, value)| (number, name, value.replace("\\n", "\n")))
    });
    let (flattened, pairs): (Vec<_>, Vec<_>) = pairs.partition(|(_, name, _)| name.starts_with("sops_"));
    let section = unflattened(flattened.into_iter().map(|(_, name, value)| (&name["sops_".len()..], value)));
    let seal = keys.map(|keys| Seal::open(&section, keys, &source.name)).transpose()?;
    let (mut definitions, mut plains) = (Vec::new(), Vec::new());
    for (number, name, value) in pairs {
        let mut plain = Value::map([(name, Value::from(value))]);
        if let Some(seal) = &seal {
            plain = seal.decrypt(&plain).map_err(|unopened| error(source, number, unopened.problem()))?;
        }
        let text = plain.child(0).and_then(Node::scalar_text).unwrap_or_default().replace('\n', "\\n");
        for (name, value, _) in dotenv::parse(&format!("{name}={text}")).map_err(|(_, cause)| invalid(number, cause))? {
            definitions.push((name, Value::from(value).sensitive_if(plain.holds_sensitive()), number));
        }
        plains.push(plain);
    }
    if let Some(seal) = &seal {
        seal.verify(&plains, &source.name)?;
    }
    Ok(definitions)
}

/// The child of `node` that a step such as `list_0` or `map_enc` names. It is added if it is missing.
fn child_made_for<'n>(node: &'n mut Value, step: &str) -> Option<&'n mut Value> {
    if let Some(index) = step.strip_prefix("list_").and_then(|index| index.parse::<usize>().ok()) {
        // Names are sorted as text, so 10 comes before 2.
        (node.child_count()..=index.min(LONGEST_LIST)).for_each(|_| node.push(Value::null()));
        return node.child_mut(index);
    }
    let key = step.strip_prefix("map_").unwrap_or(step);
    if node.get(key).is_none() {
        node.set(key, Value::null());
    }
    node.get_mut(key)
}

/// The `sops` section, from names such as `age__list_0__map_enc`. Lists come in order.
fn unflattened<'n>(fields: impl Iterator<Item = (&'n str, String)>) -> Value {
    let mut section = Value::empty_map();
    for (name, value) in fields {
        let mut steps = name.split("__").take(DEEPEST_FIELD);
        if let Some(node) = steps.try_fold(&mut section, child_made_for) {
            node.replace(value.into());
        }
    }
    section
}
