//! Turns each Secret that holds a token into an ExternalSecret that makes the same Secret.

use serde_json::json;

use crate::diagnostics::{Diagnostic, Problem};
use crate::object::{Item, LAST_APPLIED, is_host_annotation};
use crate::references::impossible;
use crate::secrets::Secrecy;
use crate::secrets::remote::{self, Remote};
use crate::steps::Stage;
use crate::yaml::{Location, Node, Value};

/// These speak to whoever applies the object, and the Secret is made by the operator.
const FOR_DEPLOYERS: [&str; 5] = [
    "argocd.argoproj.io/sync-",
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/tracking-id",
    "helm.sh/hook",
    "prerender.krm/",
];

/// The fields of `item` that hold a token, which in a Secret's `data` is in base64.
fn tokens_in(item: &Item) -> Vec<Location> {
    let has_token = |node: &Node| {
        let is_encoded =
            || node.as_str().and_then(crate::yaml::decode_base64).is_some_and(|bytes| remote::is_in(&bytes));
        node.is_sensitive() && !node.is_collection() && (remote::is_under(node) || is_encoded())
    };
    item.root.find_all(&has_token)
}

/// Marks the fields with tokens as templates, so that what guards real secrets lets them pass. False if there are none.
pub fn mark(stage: &mut Stage) -> bool {
    let mut has_any = false;
    for item in &mut stage.items {
        for at in tokens_in(item) {
            item.root.at_mut(&at).into_iter().for_each(Node::mark_deferred);
            has_any = true;
        }
    }
    has_any
}

/// With `hides_literals`, the values that stay in the template are marked, as they would be in a report of the Secret.
pub fn convert(stage: &mut Stage, hides_literals: bool) {
    for item in stage.items.iter_mut().filter(|item| !item.is_local()) {
        let tokens = tokens_in(item);
        let is_data = |at: &&Location| {
            item.is_secret() && item.root.key_at(at[0]).is_some_and(|field| item.data_map(field).is_some())
        };
        if let Some(at) = tokens.iter().find(|at| !is_data(at)) {
            let problem = impossible("put a secret value anywhere but into a Secret's data");
            stage
                .diagnostics
                .push(item.diagnose(at, problem.help("keep it in a Secret, and have this object name that")));
        } else if !tokens.is_empty() {
            let converter =
                Converter { secret: item, secrecy: stage.reader.secrecy(), hides_literals, fetched: Vec::new() };
            if let Some(root) = stage.diagnostics.ok(converter.object()) {
                item.take_type_of(&root);
                item.root.replace(root);
            }
        }
    }
}

struct Converter<'c> {
    secret: &'c Item<'c>,
    secrecy: &'c Secrecy,
    hides_literals: bool,
    /// Each value that the templates need, with their name for it.
    fetched: Vec<(String, Remote)>,
}

fn store_of(remote: &Remote) -> serde_json::Value {
    json!({"kind": remote.store_kind, "name": remote.store})
}

fn remote_ref(Remote { path, key, version, .. }: &Remote) -> Value {
    let fields = [("key", Some(path)), ("property", key.as_ref()), ("version", version.as_ref())];
    Value::map(fields.into_iter().filter_map(|(field, text)| Some((field, text?.as_str().into()))))
}

impl Converter<'_> {
    fn refusal(&self, keys: &[&str], problem: Problem) -> Diagnostic {
        self.secret.diagnose_at(keys, problem)
    }

    fn object(mut self) -> Result<Value, Diagnostic> {
        let root = &self.secret.root;
        let Some(name) = root.str_at(&["metadata", "name"]) else {
            return Err(self.refusal(&["metadata"], impossible("make a Secret that has no `name`")));
        };
        let mut template = Value::map([("engineVersion", "v2".into())]);
        root.get("type")
            .filter(|kind| !kind.is_null())
            .into_iter()
            .for_each(|kind| template.set("type", kind.to_value()));
        let metadata = self.metadata();
        if metadata.child_count() > 0 {
            template.set("metadata", metadata);
        }
        let (store, entries) = match self.whole_secret()? {
            Some(whole) => {
                (store_of(&whole), ("dataFrom", Value::list([Value::map([("extract", remote_ref(&whole))])])))
            }
            None => {
                template.set("data", self.templates()?);
                let store = self.fetched.first().map(|(_, first)| store_of(first)).unwrap_or_default();
                let entries = Value::list(self.fetched.iter().map(|(name, remote)| entry(name, remote, &store)));
                (store, ("data", entries))
            }
        };
        let mut target = Value::map([("name", name.into())]);
        if root.get("immutable").and_then(Node::as_bool) == Some(true) {
            target.set("immutable", true.into());
        }
        target.set("template", template);
        let mut metadata = root.get("metadata").map_or_else(Value::empty_map, Node::to_value);
        metadata.remove_all(Vec::from_iter(metadata.locate(&["annotations", LAST_APPLIED])));
        let spec = Value::map([("secretStoreRef", store.into()), ("target", target), entries]);
        Ok(Value::map([
            ("apiVersion", "external-secrets.io/v1".into()),
            ("kind", "ExternalSecret".into()),
            ("metadata", metadata),
            ("spec", spec),
        ]))
    }

    /// The operator reads their values as templates too.
    fn metadata(&self) -> Value {
        let is_for_secret = |key: &str| {
            !is_host_annotation(key) && key != LAST_APPLIED && !FOR_DEPLOYERS.iter().any(|start| key.starts_with(start))
        };
        let map = |field: &'static str| {
            let entries =
                self.secret.root.entries_at(&["metadata", field]).iter().filter(|entry| is_for_secret(&entry.key));
            let escaped = |value: &Node| {
                Value::from(remote::escaped(&value.written_text().unwrap_or_default())).marked_like(value)
            };
            Some((field, Value::map(entries.map(|entry| (&*entry.key, escaped(&entry.value))))))
                .filter(|(_, map)| map.child_count() > 0)
        };
        Value::map(["labels", "annotations"].into_iter().filter_map(map))
    }

    /// Set if one reference gives all keys.
    fn whole_secret(&self) -> Result<Option<Remote>, Diagnostic> {
        let mut maps = self
            .secret
            .data_maps()
            .iter()
            .filter_map(|map| Some((map.field, self.secret.root.get(map.field)?.as_str()?)));
        let Some((field, text)) = maps.next() else { return Ok(None) };
        let whole = Remote::of(text)
            .filter(|whole| whole.key.is_none() && maps.next().is_none() && self.secret.data().is_empty());
        let problem = impossible("take a map from a filter or a key, or add other keys to a whole secret")
            .help("write each key with a reference of its own");
        whole.map(Some).ok_or_else(|| self.refusal(&[field], problem))
    }

    fn templates(&mut self) -> Result<Value, Diagnostic> {
        let mut templates = Value::empty_map();
        for (key, datum) in self.secret.data() {
            let (secret, keys) = (self.secret, [datum.map.field, key]);
            let refusal = |problem: Problem| secret.diagnose_at(&keys, problem);
            let bytes = datum.bytes().map_err(|fault| refusal(impossible(&format!("hold a value that is {fault}"))))?;
            let is_literal = !remote::is_in(&bytes);
            if is_literal && datum.node.holds_sensitive() {
                return Err(refusal(
                    impossible("hold this secret value without showing it")
                        .help("put it into the store, or into a Secret of its own"),
                ));
            }
            let template = remote::template(&bytes, &mut |remote| self.name_of(remote));
            let template = template.ok_or_else(|| refusal(impossible("join a secret and bytes that aren't text")))?;
            let is_hidden = self.hides_literals && is_literal && !self.secrecy.is_public(secret, key);
            templates.set(key, Value::from(template).sensitive_if(is_hidden));
        }
        Ok(templates)
    }

    /// A name that a Go template can write after a dot.
    fn name_of(&mut self, remote: Remote) -> String {
        if let Some((name, _)) = self.fetched.iter().find(|(_, known)| *known == remote) {
            return name.clone();
        }
        let word = remote.key.as_deref().or(remote.path.rsplit('/').next()).unwrap_or_default();
        let word = word.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let stem = format!(
            "{}{word:.60}",
            if word.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "key" }
        );
        let mut names = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}_{number}") });
        let name = names.find(|name| self.fetched.iter().all(|(taken, _)| taken != name)).unwrap_or_default();
        self.fetched.push((name.clone(), remote));
        name
    }
}

/// `usual_store` is the ExternalSecret's own.
fn entry(name: &str, remote: &Remote, usual_store: &serde_json::Value) -> Value {
    let mut entry = Value::map([("secretKey", name.into()), ("remoteRef", remote_ref(remote))]);
    if store_of(remote) != *usual_store {
        entry.set("sourceRef", json!({"storeRef": store_of(remote)}).into());
    }
    entry
}
