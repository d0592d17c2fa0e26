//! Keeps secrets from Argo CD's source hydrator, which commits the plugin's output to Git.

use std::path::{Path, PathBuf};

use super::bypass::{checkout_with, is_of_another_repository};
use crate::app::Tool;
use crate::app::argocd::application::Application;
use crate::app::argocd::sources::{self, DRY_SOURCE};
use crate::app::build::with_bases;
use crate::diagnostics::{Code, Problem, Sink, problem};
use crate::object::{CONFIG_FILE, Item, Source, files};
use crate::references::syntax::{Piece, Reference, pieces};
use crate::steps::Stage;
use crate::yaml::Node;

const WAY_OUT: &str = "have an operator in the cluster, such as External Secrets, make the Secret; or give the \
    Application a `source` in place of its `sourceHydrator`";

impl Application {
    /// Argo CD tells a plugin the destination's version and APIs for every render but the hydrator's, whose output
    /// must not depend on a cluster. A tenant can set neither. Both are asked for, as an image may set `KUBE_VERSION`.
    pub fn may_be_hydrated(&self) -> bool {
        self.kube_version.is_none() || self.api_versions.is_none()
    }

    /// No live Secret has been read, and nothing decrypted. This refuses the secret values that came by another way.
    ///
    /// `has_keys` says that the project would otherwise have had keys for SOPS.
    pub fn keep_secrets_out_of_git(&self, has_keys: bool, stage: &mut Stage) {
        if !self.may_be_hydrated() {
            return;
        }
        let refusal = problem!(HydratedSecret, "the source hydrator would commit this secret value");
        // A render that reads only the repository's own files can show nothing that isn't in Git already.
        let reads_live_state = stage.reader.policy().is_for_hydrator;
        let written = stage.items.iter().filter(|item| reads_live_state && stage.is_written(item));
        let places = written.flat_map(|item| item.root.secret_places().into_iter().map(move |at| (item, at)));
        let refusals = Vec::from_iter(places.map(|(item, at)| item.diagnose(&at, refusal.clone())));
        stage.diagnostics.extend(refusals);
        if has_keys {
            // The run fails here. Were they left in, the gate would also ask for the keys that the project has.
            for item in stage.items.extract_if(.., |item| !item.is_local() && must_be_decrypted(item)) {
                let problem = problem!(HydratedSecret, "the source hydrator would commit this object decrypted");
                stage.diagnostics.push(item.diagnose(&[], problem));
            }
        }
        let help = format!(
            "Argo CD named no cluster in KUBE_VERSION and KUBE_API_VERSIONS, so this is for the hydrator, which gets \
             no secret: {WAY_OUT}"
        );
        for diagnostic in stage.diagnostics.iter_mut() {
            let code = diagnostic.problem.code;
            if code == Code::HydratedSecret || (has_keys && code == Code::DecryptionFailed) {
                diagnostic.problem.help = Some(help.clone());
            }
        }
    }
}

/// An operator may decrypt a custom kind, which is then committed as it is.
fn must_be_decrypted(item: &Item) -> bool {
    item.is_encrypted() && item.built_in_kind().is_some()
}

/// For `check`: fails each Application that the plugin would refuse to hydrate, as far as its files show.
pub fn refuse_hydrators_of_secrets(items: &[Item], diagnostics: &mut Sink) {
    for item in items {
        let dry = ["spec"].iter().chain(&DRY_SOURCE).copied().collect::<Vec<_>>();
        let dry = item.root.dig(&dry).or_else(|| item.root.dig(&["spec", "template"])?.dig(&dry));
        for location in sources::locations(item).unwrap_or_default() {
            let source = item.root.at(&location).filter(|source| dry.is_some_and(|dry| std::ptr::eq(dry, *source)));
            let problem = source.and_then(|source| need_for_secret(item, source));
            diagnostics.extend(problem.map(|problem| item.diagnose(&location, problem.help(WAY_OUT))));
        }
    }
}

fn need_for_secret(item: &Item, source: &Node) -> Option<Problem> {
    let refusal = |place: &str| {
        problem!(HydratorNeedsSecret, "the source hydrator commits its output to Git, and {place} needs a secret")
    };
    let plugin = source.get("plugin").filter(|plugin| plugin.is_map());
    if plugin.is_some_and(|plugin| !plugin.find_all(&|node| node.as_str().is_some_and(refers_to_secret)).is_empty()) {
        return Some(refusal("a parameter"));
    }
    let path = source.str_at(&["path"])?;
    let checkout = checkout_with(item, path)?;
    let folder = checkout.join(path);
    if !sources::native_sections(source).is_empty() || (plugin.is_none() && !folder.join(CONFIG_FILE).exists()) {
        return None;
    }
    let mut files = with_bases(&folder).into_iter().flat_map(|part| files_of(&part));
    let file = files.find(|file| files::read(file).is_ok_and(|source| needs_secret(&source)))?;
    let name = file.strip_prefix(&checkout).unwrap_or(&file).display().to_string();
    (!is_of_another_repository(&checkout, source)).then(|| refusal(&name))
}

/// A generator or a template may take text from any file beside it.
fn files_of(folder: &Path) -> Vec<PathBuf> {
    let is_built = Tool::for_folder(folder, None) != Some(Tool::None);
    let is_read = |file: &Path| {
        files::has_manifest_extension(file) || (is_built && file.extension().is_none_or(|extension| extension != "md"))
    };
    files::search(folder, |entry| !files::is_hidden(entry), is_read, &mut Sink::default())
}

fn needs_secret(source: &Source) -> bool {
    // A chart's templates aren't YAML, so references are looked for in the text.
    let mut lines = source.text().lines().filter(|line| !line.trim_start().starts_with('#'));
    let names_secret = |node: &Node| ["secretKeyRef", "secretMapRef"].iter().any(|key| node.get(key).is_some());
    let item_needs_secret = |item: &Item| {
        must_be_decrypted(item) || (item.is_render_config() && !item.root.find_all(&names_secret).is_empty())
    };
    lines.any(refers_to_secret) || source.items(&mut Sink::default()).iter().any(item_needs_secret)
}

fn refers_to_secret(text: &str) -> bool {
    pieces(text).iter().any(|piece| matches!(piece, Piece::Reference(reference) if reads_secret(reference)))
}

fn reads_secret(reference: &Reference) -> bool {
    reference.referent.is_secret() || reference.defaults().any(reads_secret)
}
