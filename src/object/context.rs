//! What every step knows about the run.

use super::catalog::Catalog;
use super::item::Item;
use super::selector::{Names, Selector};
use crate::diagnostics::{Diagnostic, Problem, Sink, Subject, problem};
use crate::yaml::{Location, Node, Path};

pub struct Context<'a> {
    /// The namespace of the objects that name none.
    pub namespace: String,
    /// The config as it was written, for messages.
    pub config: Option<Item<'a>>,
    /// The custom kinds of the input.
    pub catalog: Catalog,
    /// The CustomResourceDefinitions under `--schemas`.
    pub definitions: Vec<Item<'a>>,
    /// A host has sent the input, and wants it back in the same wrapper.
    pub is_resource_list: bool,
}

impl<'a> Context<'a> {
    pub fn namespace_of<'n>(&'n self, item: &'n Item) -> &'n str {
        item.namespace().unwrap_or(&self.namespace)
    }

    pub fn matches(&self, selector: &Selector, item: &Item) -> bool {
        selector.matches(item, &self.catalog, &self.namespace)
    }

    fn locate(&self, path: &str) -> Option<(&Item<'a>, Location)> {
        let config = self.config.as_ref()?;
        Some((config, path.parse::<Path>().ok()?.find(&config.root).pop()?))
    }

    /// What is written at `path` in the config.
    pub fn config_node(&self, path: &str) -> Option<&Node<'a>> {
        self.locate(path).and_then(|(config, location)| config.root.at(&location))
    }

    /// What `path` leads to in the config, or the text `needle` there. A rule that isn't there came from a flag.
    pub fn config_subject(&self, path: &str, needle: Option<&str>) -> Subject {
        self.locate(path).map(|(config, location)| config.subject(&location, needle)).unwrap_or_default()
    }

    pub fn diagnose_config(&self, path: &str, problem: Problem) -> Diagnostic {
        problem.about(self.config_subject(path, None))
    }

    /// The objects that the rule at `path` in the config chooses. Choosing none is a warning.
    pub fn select(
        &self,
        selector: &Selector,
        items: &[Item],
        names: &Names,
        path: &str,
        diagnostics: &mut Sink,
    ) -> Vec<usize> {
        match selector.select(items, names, &self.catalog, &self.namespace) {
            // The run has failed with no objects, as when its input can't be read. The rule is not to blame for that.
            Ok(_) if items.is_empty() && diagnostics.has_errors() => {}
            Ok(chosen) if chosen.is_empty() => {
                let problem = problem!(UnmatchedRule, "this rule matches no object: {selector}");
                diagnostics.push(self.diagnose_config(path, problem));
            }
            Ok(chosen) => return chosen,
            Err(problem) => diagnostics.push(self.diagnose_config(path, problem)),
        }
        Vec::new()
    }

    /// For each item, whether any selector in the config's list at `path` chooses it.
    pub fn select_any(&self, selectors: &[Selector], items: &[Item], path: &str, diagnostics: &mut Sink) -> Vec<bool> {
        let mut is_chosen = vec![false; items.len()];
        let names = Names::default();
        for (number, selector) in selectors.iter().enumerate() {
            for at in self.select(selector, items, &names, &format!("{path}/{number}"), diagnostics) {
                is_chosen[at] = true;
            }
        }
        is_chosen
    }
}
