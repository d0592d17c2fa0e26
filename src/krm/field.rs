//! Words the reasons why a path may lead to no value.

use super::diagnostic::{Problem, did_you_mean};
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
            Miss::NoMatch => Self::Missing(format!("nothing in {owner} matches {path}").into()),
            Miss::Several(count) => Self::Unreadable(format!("{wanted} matches {count} items in {owner}").into()),
            Miss::Scalar => {
                let subject = if depth == 0 { owner.to_owned() } else { format!("{parent} in {owner}") };
                let problem = Problem::new(format!("{subject} is {}, so it has no fields", node.type_name()));
                let help = node.as_str().map(|_| "if it is JSON or YAML, write `| yaml | get PATH`".to_owned());
                Self::Unreadable(Problem { help, ..problem })
            }
            Miss::NoSuchChild => {
                let keys = node.entries().iter().filter(|entry| !entry.value.is_sensitive()).map(|entry| &*entry.key);
                let hint = did_you_mean(&path.0[depth].to_string(), keys);
                Self::Missing(format!("{owner} has no field {wanted}{hint}").into())
            }
        }
    }
}
