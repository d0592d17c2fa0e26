//! The fields that well-known controllers and commands write.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostics::Problem;
use crate::kinds::{KindName, quantity::nanos};
use crate::object::{Item, Key, LabelSelector};
use crate::sources::{Object, Sources};
use crate::steps::autoscalers::{SCALE_TARGET, target, targets_for};
use crate::yaml::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// The replicas of whatever an autoscaler targets.
    Hpa,
    /// The CA bundles of webhooks, API services and conversion webhooks.
    CaBundle,
    /// Fields that a server refuses to change.
    Immutable,
    /// The annotation of `kubectl rollout restart`.
    Restart,
    /// What Stakater's Reloader adds to a pod template.
    Reloader,
}

const AUTOSCALER: &str = "HorizontalPodAutoscaler";
const CLAIM_SIZE: &[&str] = &["spec", "resources", "requests", "storage"];
const REPLICAS: &[&str] = &["spec", "replicas"];

pub struct Presets<'p> {
    chosen: &'p [Preset],
    sources: &'p Sources<'p>,
    /// What the input's autoscalers target.
    targets: HashSet<Key>,
    /// The live autoscalers that the input's will replace, because they have the same names.
    replaced: HashSet<Key>,
    /// What the live autoscalers of each namespace target.
    live_targets: RefCell<HashMap<String, Result<HashSet<Key>, Problem>>>,
}

fn autoscaler_key(namespace: &str, name: &str) -> Key {
    Key::new("autoscaling", AUTOSCALER, namespace, name)
}

impl<'p> Presets<'p> {
    pub fn new(chosen: &'p [Preset], sources: &'p Sources<'p>) -> Self {
        let (mut targets, mut replaced) = (HashSet::new(), HashSet::new());
        let is_autoscaler = |item: &&Item| item.is("autoscaling", AUTOSCALER) || item.is("keda.sh", "ScaledObject");
        for autoscaler in sources.items.iter().filter(is_autoscaler) {
            let namespace = sources.context.namespace_of(autoscaler);
            targets.extend(autoscaler.root.dig(SCALE_TARGET).and_then(|reference| target(reference, namespace)));
            replaced.insert(autoscaler_key(namespace, autoscaler.name()));
        }
        Self { chosen, sources, targets, replaced, live_targets: RefCell::default() }
    }

    /// Whether the item's live version is needed.
    pub fn concern(&self, item: &Item) -> bool {
        !self.fixed_paths(item).is_empty() || self.may_be_scaled(item)
    }

    fn may_be_scaled(&self, item: &Item) -> bool {
        self.chosen.contains(&Preset::Hpa)
            && (item.is_scalable() || item.root.dig(REPLICAS).is_some() || self.is_among(item, &self.targets))
    }

    fn is_among(&self, item: &Item, targets: &HashSet<Key>) -> bool {
        targets_for(self.sources.context.key_of(item)).iter().any(|target| targets.contains(target))
    }

    fn is_scaled(&self, item: &Item) -> Result<bool, Problem> {
        if !self.may_be_scaled(item) {
            return Ok(false);
        } else if self.is_among(item, &self.targets) {
            return Ok(true);
        }
        let namespace = self.sources.context.namespace_of(item);
        let mut known = self.live_targets.borrow_mut();
        let targets = known.entry(namespace.to_owned()).or_insert_with(|| self.read_live_targets(namespace));
        Ok(self.is_among(item, targets.as_ref().map_err(Problem::clone)?))
    }

    fn read_live_targets(&self, namespace: &str) -> Result<HashSet<Key>, Problem> {
        let kind = KindName::exact("autoscaling/v2", AUTOSCALER);
        let mut targets = HashSet::new();
        for autoscaler in self.sources.list_live(&kind, namespace, &LabelSelector::default())? {
            if !self.replaced.contains(&autoscaler_key(namespace, autoscaler.name())) {
                targets.extend(autoscaler.get(SCALE_TARGET)?.and_then(|reference| target(&reference, namespace)));
            }
        }
        Ok(targets)
    }

    /// The paths that don't depend on live state.
    fn fixed_paths(&self, item: &Item) -> Vec<String> {
        let template = item.editable_template_keys().map(|keys| Path::of_keys(&keys));
        let in_template = |path: &str| template.as_ref().map(|template| format!("{template}{path}"));
        let mut paths = Vec::new();
        for preset in self.chosen {
            match preset {
                Preset::Hpa => {}
                Preset::CaBundle => paths.extend(ca_bundle_path(item).map(str::to_owned)),
                Preset::Immutable => {
                    paths.extend(item.facts().immutable.iter().map(|field| Path::of_keys(&field.keys()).to_string()))
                }
                Preset::Restart => {
                    paths.extend(in_template("/metadata/annotations/kubectl.kubernetes.io~1restartedAt"))
                }
                Preset::Reloader => {
                    paths.extend(in_template("/metadata/annotations/reloader.stakater.com~1last-reloaded-from"));
                    paths.extend(in_template("/spec/containers/*/env/[name=STAKATER_*]"));
                }
            }
        }
        paths
    }

    pub fn paths(&self, item: &Item, live: Object) -> Result<Vec<Path>, Problem> {
        let mut paths: Vec<Path> = self.fixed_paths(item).iter().filter_map(|path| path.parse().ok()).collect();
        // A claim can grow, but never shrink.
        if self.chosen.contains(&Preset::Immutable)
            && item.is("", "PersistentVolumeClaim")
            && item.root.dig(CLAIM_SIZE).and_then(nanos) < live.get(CLAIM_SIZE)?.as_ref().and_then(nanos)
        {
            paths.push(Path::of_keys(CLAIM_SIZE));
        }
        if self.is_scaled(item)? {
            paths.push(Path::of_keys(REPLICAS));
        }
        Ok(paths)
    }
}

fn ca_bundle_path(item: &Item) -> Option<&'static str> {
    let has_webhook = item.root.dig(&["spec", "conversion", "webhook"]).is_some();
    match item.kind() {
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => Some("/webhooks/*/clientConfig/caBundle"),
        "APIService" => Some("/spec/caBundle"),
        "CustomResourceDefinition" if has_webhook => Some("/spec/conversion/webhook/clientConfig/caBundle"),
        _ => None,
    }
}
