//! Finds the parameters that are meant for the build, and that it doesn't take.
//!
//! Any name is a variable, so such a setting would be dropped in silence, and objects could be renamed or pruned.

use crate::app::Tool;
use crate::app::argocd::application::Application;
use crate::app::argocd::parameters::{self, Parameter, SECTIONS, VALUES_FILES};
use crate::app::argocd::sources::is_blank;
use crate::diagnostics::{Problem, is_typo, problem};
use crate::references::unevaluated::variables_in;
use crate::steps::Stage;

impl Application {
    /// `tool` has built the app, and the steps have run.
    pub fn refuse_unused_settings(&self, tool: Tool, stage: &mut Stage) {
        // After a failure, the reference that reads a name may not have been reached.
        let (Some(config), false) = (stage.config, stage.has_failed()) else { return };
        let in_paths = config.fixture_paths().chain(config.var_file_paths()).flat_map(variables_in);
        let declared = config.resolve.iter().flat_map(|resolve| &resolve.env).map(|entry| &*entry.name);
        let of_config: Vec<&str> = in_paths.chain(declared).collect();
        for (name, value) in &self.variables {
            let is_variable = stage.references.variables_read.contains(name) || of_config.contains(&&**name);
            if !is_variable && !is_blank(value) && value.as_str() != Some("false") {
                stage.diagnostics.extend(self.fault(name, parameters::section_of(tool)));
            }
        }
    }

    /// `section` is that of the tool that has built the app.
    fn fault(&self, name: &str, section: &str) -> Option<Problem> {
        let is_parameter = self.parameters.contains_key(name);
        if let Some(known) = parameters::ALL.iter().find(|known| known.name == name) {
            match (is_parameter, known.belongs_to(section)) {
                (true, false) => {
                    let problem =
                        problem!(UnusedParameter, "the parameter `{name}` has no effect on a {section} build");
                    return Some(problem.help("remove it, or choose another build with the parameter `source-type`"));
                }
                (false, true) if name != VALUES_FILES => {
                    let problem = problem!(UnusedParameter, "`{name}` has no effect in `plugin.env`");
                    return Some(problem.help("move it to `plugin.parameters`"));
                }
                _ => return None,
            }
        }
        // Many applications may share one `plugin.env`, so there only what this build lacks counts.
        let may_be_meant = |known: &&Parameter| {
            is_parameter || (known.belongs_to(section) && !self.parameters.contains_key(known.name))
        };
        let is_near = |known: &&Parameter| {
            let takes_single_words = is_parameter && known.belongs_to(section);
            spellings(known).iter().any(|spelling| match has_one_word(spelling) {
                // Words such as `image` and `label` are common names for variables.
                true => {
                    takes_single_words
                        && (name.eq_ignore_ascii_case(spelling) || (spelling == known.name && is_typo(name, spelling)))
                }
                false => letters(name) == letters(spelling) || is_typo(&letters(name), &letters(spelling)),
            })
        };
        let near = parameters::ALL.iter().filter(may_be_meant).filter(is_near);
        let meant = near.min_by_key(|known| !known.belongs_to(section))?.name;
        let problem = problem!(MisspeltName, "`{name}` is no setting of the build, and no reference reads it");
        Some(problem.help(format!("write the parameter `{meant}`; if this is something else, waive `misspelt-name`")))
    }
}

/// The plugin's name for a setting and Argo CD's, each with and without the name of its tool.
fn spellings(known: &Parameter) -> Vec<String> {
    let bare = SECTIONS.iter().find_map(|section| known.name.strip_prefix(section)?.strip_prefix('-'));
    let bare = bare.unwrap_or(known.name);
    let mut all = vec![known.name.to_owned(), bare.to_owned()];
    for (section, field) in known.settings.iter().filter_map(|setting| setting.split_once('.')) {
        all.extend([field.to_owned(), format!("{section}-{field}"), format!("{section}-{bare}")]);
    }
    all
}

fn has_one_word(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Without what tells `valueFiles` from `value-files` and `VALUE_FILES`.
fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
