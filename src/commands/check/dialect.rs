//! Finds YAML that prerender can read and kubectl can't.

use std::collections::HashSet;

use crate::diagnostics::problem;
use crate::object::Source;
use crate::steps::Stage;
use crate::yaml::refused_by_kubectl;

/// Looks at each file that has an object to apply.
pub fn refuse_what_kubectl_does(stage: &mut Stage) {
    let applied = stage.items.iter().filter(|item| !item.is_local());
    let mut seen = HashSet::<*const Source>::new();
    for source in applied.filter_map(|item| item.source).filter(|source| seen.insert(*source)) {
        for fault in refused_by_kubectl(source.text()) {
            let error = problem!(KubectlSyntax, "kubectl can't read this: {fault}");
            stage.diagnostics.push(error.at(Some(source.place(fault.at..fault.at, None))));
        }
    }
}
