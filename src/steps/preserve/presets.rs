//! The fields that well-known controllers and commands write.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostics::{Code, Problem};
use crate::kinds::KindName;
use crate::kinds::quantity::nanos;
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
    /// By namespace.
    live: RefCell<HashMap<String, Result<Rc<LiveAutoscalers>, Problem>>>,
}

#[derive(Default)]
struct LiveAutoscalers {
    /// What they target, other than those that the input replaces.
    targets: HashSet<Key>,
    /// What all of them target.
    known_workloads: HashSet<Key>,
    /// Why there may be more.
    gap: Option<Problem>,
}

fn autoscaler_kind() -> KindName {
    KindName::exact("autoscaling/v2", AUTOSCALER)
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
        Self { chosen, sources, targets, replaced, live: RefCell::default() }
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

    /// Whether an object that a recording was never asked about can be taken for a new one.
    ///
    /// Its replicas are at stake only if an autoscaler has scaled it, and the recording may show that none has.
    pub fn may_be_new(&self, item: &Item) -> bool {
        let is_unscaled = |live: Rc<LiveAutoscalers>| live.gap.is_none() && !self.is_among(item, &live.known_workloads);
        !self.may_be_scaled(item)
            || item.root.dig(REPLICAS).is_none()
            || self.live_autoscalers(item).is_ok_and(is_unscaled)
    }

    /// Has a recording list the autoscalers wherever the app has objects, so that `may_be_new` has its answer later.
    pub fn prepare_recording(&self) {
        let Sources { items, context, reader, .. } = self.sources;
        if self.chosen.contains(&Preset::Hpa) && reader.policy().is_recorded {
            let namespaces: HashSet<String> = items.iter().filter_map(|item| context.key_of(item).namespace).collect();
            for namespace in namespaces {
                let listing = self.sources.list_if_allowed(&autoscaler_kind(), &namespace);
                listing.found.iter().for_each(|autoscaler| _ = autoscaler.get(SCALE_TARGET));
            }
        }
    }

    fn is_scaled(&self, item: &Item, live: Object) -> Result<bool, Problem> {
        if !self.may_be_scaled(item) {
            return Ok(false);
        } else if self.is_among(item, &self.targets) {
            return Ok(true);
        }
        let autoscalers = self.live_autoscalers(item)?;
        match &autoscalers.gap {
            _ if self.is_among(item, &autoscalers.targets) => Ok(true),
            Some(gap) if live.get(REPLICAS)?.as_ref() != item.root.dig(REPLICAS) => Err(gap.clone()),
            _ => Ok(false),
        }
    }

    fn live_autoscalers(&self, item: &Item) -> Result<Rc<LiveAutoscalers>, Problem> {
        let namespace = self.sources.context.namespace_of(item);
        self.live
            .borrow_mut()
            .entry(namespace.to_owned())
            .or_insert_with(|| self.read_autoscalers(namespace).map(Rc::new))
            .clone()
    }

    fn read_autoscalers(&self, namespace: &str) -> Result<LiveAutoscalers, Problem> {
        let listing = self.sources.list_live(&autoscaler_kind(), namespace, &LabelSelector::default());
        let mut live = match listing.gap {
            Some(problem) if problem.code != Code::UnrecordedRead => return Err(problem),
            gap => LiveAutoscalers { gap, ..LiveAutoscalers::default() },
        };
        for autoscaler in listing.found {
            let workload = autoscaler.get(SCALE_TARGET)?.and_then(|reference| target(&reference, namespace));
            live.known_workloads.extend(workload.clone());
            if !self.replaced.contains(&autoscaler_key(namespace, autoscaler.name())) {
                live.targets.extend(workload);
            }
        }
        Ok(live)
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
        if self.is_scaled(item, live)? {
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
