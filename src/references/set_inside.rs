//! `set` rules that edit inside a string.

use super::embedded::{Edit, EmbeddedFile, set_inside};
use super::evaluator::{Evaluator, Expansion};
use super::external::impossible;
use super::fault::{Fault, Reading};
use super::job::{SetValue, WrittenAt};
use super::limits::check_size;
use super::syntax::escape;
use crate::diagnostics::problem;
use crate::object::IF_OPTIONAL;
use crate::secrets::remote;
use crate::yaml::Value;

impl Evaluator<'_> {
    /// Applies a site's edits to its text, whose own references are already resolved.
    pub fn edit_inside(&mut self, expansion: Expansion, item: usize, site: usize) -> Reading<Expansion> {
        let key = self.sources.items[item].root.last_key(&self.sites[item][site].location);
        // The second run has the same rules, and applies them all again.
        let Expansion::Complete(Some(mut text)) = expansion else { return Ok(expansion) };
        let mut is_deferred = false;
        for &rule in &self.sites[item][site].edits {
            let written_at = WrittenAt::Site { item, site, rule: Some(rule) };
            let SetValue { value: template, inside, is_optional } = &self.job.set_values[rule];
            let (Some(path), Some(written)) = (inside, text.as_str()) else {
                return Err(problem!(EditFailed, "`inside` needs text, and this is {}", text.type_name()).into());
            };
            let value = match self.expand(template, written_at) {
                Err(Fault::Deferred) => {
                    is_deferred = true;
                    continue;
                }
                other => other?,
            };
            if value.as_ref().is_some_and(remote::is_under) {
                let problem =
                    impossible("set a value inside a file").help("write the reference into the file, with `| quote`");
                return Err(self.report(written_at, None, problem.into()));
            }
            let edit = Edit { path, value: value.as_ref(), template };
            let (edited, unmatched) = set_inside(key.and_then(EmbeddedFile::named), written, &edit)
                .map_err(|problem| self.report(written_at, None, problem.into()))?;
            if let Some(problem) = unmatched.filter(|_| !is_optional) {
                self.object_to(written_at, problem.help(IF_OPTIONAL));
            }
            let is_sensitive = text.is_sensitive() || value.is_some_and(|value| value.holds_sensitive());
            text = Value::from(edited).sensitive_if(is_sensitive);
            self.budget.charge(check_size(&text)?)?;
        }
        let is_scanned = self.job.treatments[item].is_scanned;
        let template = || text.as_str().map(|text| if is_scanned { escape(text) } else { text.to_owned() });
        Ok(if is_deferred { Expansion::Deferred(template()) } else { Expansion::Complete(Some(text)) })
    }
}
