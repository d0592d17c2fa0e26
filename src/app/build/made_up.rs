//! The values that a chart makes up anew at each build, such as a password, a certificate or a time.

use super::differences::Spans;
use crate::diagnostics::{Sink, problem};
use crate::object::{Item, Source};
use crate::steps::Stage;
use crate::yaml::{Node, Path};

const MOST_NAMED: usize = 5;

pub struct MadeUp {
    /// The name of the build's output.
    pub(super) output: String,
    pub(super) fields: Spans,
}

/// A test's pod often has a random name. Nothing depends on that, and a folder leaves tests out.
fn is_test(item: &Item) -> bool {
    item.annotation("helm.sh/hook")
        .is_some_and(|events| events.split(',').all(|event| event.trim().starts_with("test")))
}

/// Whether these made-up `fields` of `output` all belong to tests.
pub fn are_all_in_tests(fields: &Spans, output: &Source) -> bool {
    let items = output.items(&mut Sink::default());
    !fields.0.is_empty() && items.iter().all(|item| is_test(item) || fields.find_in(item).is_empty())
}

impl MadeUp {
    /// Names those that no step has replaced or removed. A folder that `is_committed` could never be up to date with one.
    pub fn report(&self, stage: &mut Stage, is_committed: bool) {
        let is_built = |item: &&Item| item.source.is_some_and(|source| source.name == self.output);
        for item in stage.items.iter().filter(|item| !self.fields.0.is_empty() && !item.is_local()).filter(is_built) {
            if is_test(item) && !is_committed {
                continue;
            }
            let mut found = self.fields.find_in(item);
            found.retain(|at| item.root.at(at).is_some_and(Node::is_as_written));
            let Some(first) = found.first() else { continue };
            let paths = found.iter().take(MOST_NAMED).map(|at| Path::of_location(&item.root, at).to_string());
            let more = (found.len() > MOST_NAMED).then(|| format!("{} more", found.len() - MOST_NAMED));
            let fields = Vec::from_iter(paths.chain(more)).join(", ");
            let problem = match is_committed {
                true => problem!(
                    MadeUpValue,
                    "the chart makes up {fields} anew at each build, so the folder could never be verified"
                ),
                false => problem!(VaryingOutput, "the chart makes up {fields} anew at each build"),
            };
            let help = match item.is_secret() {
                true if is_committed => {
                    "give the chart the name of an existing Secret, or a value for this, in its values"
                }
                true => "set it in the chart's values, or keep the cluster's with --keep-live or --helm-lookup",
                false => {
                    "set it in the chart's values, or in the app's Render with `resolve.set`; `strip` can remove it"
                }
            };
            let mut message = item.diagnose(first, problem.help(help));
            message.subject.conceal_text();
            (message.subject.place, message.subject.field) = (None, None);
            stage.diagnostics.push(message);
        }
    }
}
