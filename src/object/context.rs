//! What every step knows about the run.

use super::catalog::Catalog;
use super::item::Item;
use super::selector::{Names, Selector};
use super::unmatched::unmatched_selector;
use crate::diagnostics::{Diagnostic, Problem, Sink, Subject, problem};
use crate::yaml::{Location, Node, Path};

/// Who says where the objects go that name no namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamespaceSource {
    /// The caller or the config.
    Given,
    /// The kubeconfig's context, or a recording that was made with one.
    LiveState,
    /// Nobody. It is `default`, unless a later tool gives the objects another.
    Assumed,
    /// The host knows, and doesn't tell.
    Hidden,
}

pub struct Context<'a> {
    /// The namespace of the objects that name none. It is empty if it is hidden.
    pub namespace: String,
    pub namespace_source: NamespaceSource,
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

    pub fn known_namespace(&self) -> Option<&str> {
        matches!(self.namespace_source, NamespaceSource::Given | NamespaceSource::LiveState).then_some(&self.namespace)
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

    /// The objects that the rule at `path` in the config chooses, and that steps may edit.
    pub fn select(
        &self,
        selector: &Selector,
        items: &[Item],
        names: &Names,
        path: &str,
        diagnostics: &mut Sink,
    ) -> Vec<usize> {
        let matching = self.matching(selector, items, names, path, diagnostics);
        let editable: Vec<usize> = matching.iter().copied().filter(|&at| items[at].is_editable()).collect();
        if let (Some(&at), true) =
            (matching.first(), editable.is_empty() && selector.exact_name().is_some() && !selector.optional)
        {
            let problem =
                problem!(UnmatchedRule, "this rule can't edit {}, which is encrypted with SOPS", items[at].reference());
            diagnostics.push(self.diagnose_config(path, problem.help("pass `--decrypt all`, or remove the rule")));
        }
        editable
    }

    fn matching(
        &self,
        selector: &Selector,
        items: &[Item],
        names: &Names,
        path: &str,
        diagnostics: &mut Sink,
    ) -> Vec<usize> {
        let fault = match selector.select(items, names, &self.catalog, &self.namespace) {
            Ok(chosen) if !chosen.is_empty() => return chosen,
            // The run has failed with no objects, as when its input can't be read. The rule is not to blame for that.
            Ok(_) if items.is_empty() && diagnostics.has_errors() => None,
            Ok(_) => unmatched_selector(selector, items, self),
            Err(problem) => Some(problem),
        };
        diagnostics.extend(fault.map(|problem| self.diagnose_config(path, problem)));
        Vec::new()
    }

    /// For each item, whether any selector in the config's list at `path` chooses it.
    pub fn select_any(&self, selectors: &[Selector], items: &[Item], path: &str, diagnostics: &mut Sink) -> Vec<bool> {
        let mut is_chosen = vec![false; items.len()];
        let names = Names::default();
        for (number, selector) in selectors.iter().enumerate() {
            for at in self.matching(selector, items, &names, &format!("{path}/{number}"), diagnostics) {
                is_chosen[at] = true;
            }
        }
        is_chosen
    }
}
