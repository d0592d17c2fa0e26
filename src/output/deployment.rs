//! Makes objects fit to be deployed from a folder, by a tool that knows nothing of the app that they came from.

use std::collections::HashSet;

use crate::diagnostics::problem;
use crate::kinds::Scope;
use crate::object::{Context, Item, Key};
use crate::steps::Stage;
use crate::yaml::Path;

const KEEP_HOOKS: &str = "to keep such hooks, pass --hooks all, or set `hooks: all` on a fleet's app";

/// Which of Helm's hooks go to a folder.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Hooks {
    /// Those for an install or an upgrade
    #[default]
    Install,
    /// Also those for tests, deletion and rollback
    All,
}

/// Helm waits for a hook's event, and Flux or kubectl would run it at once.
pub fn leave_out_later_hooks(stage: &mut Stage) {
    let is_later = |event: &str| {
        let event = event.trim().to_lowercase();
        event.starts_with("test") || event.ends_with("-delete") || event.ends_with("-rollback")
    };
    let is_later_hook =
        |item: &mut Item| item.annotation("helm.sh/hook").is_some_and(|events| events.split(',').all(is_later));
    for hook in stage.items.extract_if(.., is_later_hook) {
        let note =
            problem!(DroppedObject, "dropped {}: it is a hook for tests, deletion or rollback", hook.reference());
        stage.diagnostics.push(note.help(KEEP_HOOKS));
    }
    // Helm deletes such a hook before it installs the object. Flux and kubectl would take the two for one.
    let (context, is_hook) = (stage.context, |item: &Item| item.annotation("helm.sh/hook").is_some());
    if stage.items.iter().any(is_hook) {
        let ordinary: HashSet<Key> = stage
            .items
            .iter()
            .filter(|item| !is_hook(item) && !item.is_local())
            .map(|item| context.key_of(item))
            .collect();
        for hook in stage.items.extract_if(.., |item| is_hook(item) && ordinary.contains(&context.key_of(item))) {
            let note = problem!(
                DroppedObject,
                "dropped the hook {}: the chart also has it as an ordinary object",
                hook.reference()
            );
            stage.diagnostics.push(note.help(KEEP_HOOKS));
        }
    }
}

/// Values were read from the app's namespace, so its objects must not go to wherever the deployer points.
pub fn write_namespace(stage: &mut Stage) {
    let is_dropped = stage.config.and_then(|config| config.strip.as_ref()).is_some_and(|strip| strip.drop_namespace);
    let Some(namespace) = stage.context.known_namespace().filter(|_| !is_dropped) else { return };
    let path = Path::of_keys(&["metadata", "namespace"]);
    for item in stage.items.iter_mut().filter(|item| item.needs_namespace() && is_namespaced(item, stage.context)) {
        let cause = if item.is_encrypted() {
            Some("an edit would break its MAC".to_owned())
        } else {
            item.has_apps_namespace = true;
            path.set(&mut item.root, &namespace.into()).err()
        };
        if let Some(cause) = cause {
            let problem =
                problem!(UnplacedObject, "the namespace `{namespace}` can't be written into this object: {cause}")
                    .help("name the namespace in the object; if the deployer puts it there, waive `unplaced-object`");
            stage.diagnostics.push(item.diagnose(&[], problem));
        }
    }
}

/// Most custom kinds have a namespace, and a server ignores one that an object of any other kind is given.
fn is_namespaced(item: &Item, context: &Context) -> bool {
    match context.catalog.scope_of(item) {
        Scope::Unknown => item.kind().strip_prefix("Cluster").is_none_or(str::is_empty),
        scope => scope == Scope::Namespaced,
    }
}
