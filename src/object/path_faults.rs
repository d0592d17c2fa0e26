//! Messages about a path that leads to no value, or to a field that the schema doesn't have.

use super::item::Item;
use crate::diagnostics::{Problem, did_you_mean, is_typo, problem};
use crate::kinds::Schema;
use crate::yaml::Node;
use crate::yaml::Segment;
use crate::yaml::{Miss, NoValue, Path};

pub enum FieldFault {
    /// There is no such field, which a default can make up for.
    Missing(Problem),
    Unreadable(Problem),
}

impl From<Problem> for FieldFault {
    fn from(problem: Problem) -> Self {
        Self::Unreadable(problem)
    }
}

impl FieldFault {
    /// `owner` names the value that `path` starts at. The keys of a sensitive value are never suggested.
    pub fn new(&NoValue { depth, node, miss }: &NoValue, path: &Path, owner: &str) -> Self {
        let (parent, wanted) = (Path(path.0[..depth].to_vec()), Path(path.0[..=depth].to_vec()));
        match miss {
            Miss::NoMatch => Self::Missing(problem!(MissingValue, "nothing in {owner} matches {path}")),
            Miss::Several(count) => {
                Self::Unreadable(problem!(AmbiguousReference, "{wanted} matches {count} items in {owner}"))
            }
            Miss::Scalar => {
                let subject = if depth == 0 { owner.to_owned() } else { format!("{parent} in {owner}") };
                let problem = problem!(WrongType, "{subject} is {}, so it has no fields", node.type_name());
                let help = node.as_str().map(|_| "if it is JSON or YAML, write `| yaml | get PATH`".to_owned());
                Self::Unreadable(problem.help_if_any(help))
            }
            Miss::NoSuchChild => {
                let keys = node.entries().iter().filter(|entry| !entry.value.is_sensitive()).map(|entry| &*entry.key);
                let hint = did_you_mean(&path.0[depth].to_string(), keys);
                Self::Missing(problem!(MissingValue, "{owner} has no field {wanted}{hint}"))
            }
        }
    }
}

/// The key of `path` that `root` lacks, and the keys that the map has in its place. The keys of a secret are left out.
pub fn dead_end<'n>(path: &'n Path, root: &'n Node<'n>) -> Option<(&'n str, Vec<&'n str>)> {
    let NoValue { depth, node, .. } = path.select(root, 0).err().filter(|miss| !miss.node.is_sensitive())?;
    let Segment::Key(key) = &path.0[depth] else { return None };
    Some((key, node.entries().iter().map(|entry| &*entry.key).collect()))
}

/// A fault if no object of this built-in kind can have `path`. Releases add fields further down, but not at the top.
pub fn impossible_path(item: &Item, path: &Path) -> Option<Problem> {
    let (Segment::Key(key), schema) = (path.0.first()?, item.built_in_schema()?) else { return None };
    let is_possible = key == "status" || schema.field(key).is_some() || item.root.get(key).is_some();
    let holder = if item.data_maps().is_empty() { "spec" } else { "data" };
    (!is_possible).then(|| {
        problem!(MisspeltName, "no {} has the field /{key}", item.kind())
            .help(format!("a path starts at the top of the object, as in /{holder}/…"))
    })
}

/// A problem if `key` is not among the fields of the map in `item` that `parent` describes.
///
/// A near miss of a field is an error. Any other key may be a field of a newer release, and is only a warning.
pub fn unknown_field(item: &Item, parent: &Schema, key: &str) -> Option<Problem> {
    let fields = parent.fields().filter(|fields| !fields.keeps_unknown && parent.field(key).is_none())?;
    let names = || fields.named.keys().map(String::as_str);
    let cause = format!("the schema of {} has no field `{key}` here", item.kind());
    Some(match names().find(|name| is_typo(key, name)) {
        Some(meant) => problem!(MisspeltName, "{cause}; did you mean `{meant}`?")
            .help("if a newer release has this field, pass --waive misspelt-name"),
        None => problem!(UnknownField, "{cause}{}", did_you_mean(key, names())),
    })
}
