//! The fields that well-known controllers and commands write.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostics::Problem;
use crate::kinds::{KindName, quantity};
use crate::object::{Item, LabelSelector};
use crate::sources::{Object, Sources};
use crate::yaml::{Node, Path};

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

const CLAIM_SIZE: &[&str] = &["spec", "resources", "requests", "storage"];

/// Namespace, kind and name.
type ScaleTarget<'t> = (&'t str, &'t str, &'t str);
type KindsAndNames = HashSet<(String, String)>;

pub struct Presets<'p> {
    chosen: &'p [Preset],
    sources: &'p Sources<'p>,
    /// What the input's autoscalers target.
    targets: HashSet<ScaleTarget<'p>>,
    /// The input's autoscalers, which replace the live ones of their names.
    autoscalers: HashSet<(&'p str, &'p str)>,
    /// What the live autoscalers of each namespace target.
    live_targets: RefCell<HashMap<String, Result<KindsAndNames, Problem>>>,
}

const SCALE_TARGET: &[&str] = &["spec", "scaleTargetRef"];

fn target<'t>(reference: &'t Node, namespace: &'t str) -> Option<ScaleTarget<'t>> {
    let field = |name| reference.str_at(&[name]);
    Some((namespace, field("kind").unwrap_or("Deployment"), field("name")?))
}

impl<'p> Presets<'p> {
    pub fn new(chosen: &'p [Preset], sources: &'p Sources<'p>) -> Self {
        let context = sources.context;
        let scalers = sources
            .items
            .iter()
            .filter(|item| item.is("autoscaling", "HorizontalPodAutoscaler") || item.is("keda.sh", "ScaledObject"));
        let targets = scalers
            .clone()
            .filter_map(|item| target(item.root.dig(SCALE_TARGET)?, context.namespace_of(item)))
            .collect();
        let autoscalers = scalers.map(|item| (context.namespace_of(item), item.name())).collect();
        Self { chosen, sources, targets, autoscalers, live_targets: RefCell::default() }
    }

    /// Whether the item's live version is needed.
    pub fn concern(&self, item: &Item) -> bool {
        !self.fixed_paths(item).is_empty() || self.may_be_scaled(item)
    }

    fn may_be_scaled(&self, item: &Item) -> bool {
        self.chosen.contains(&Preset::Hpa)
            && (item.is_scalable() || item.root.dig(&["spec", "replicas"]).is_some() || self.is_targeted_by_input(item))
    }

    fn is_targeted_by_input(&self, item: &Item) -> bool {
        self.targets.contains(&(self.sources.context.namespace_of(item), item.kind(), item.name()))
    }

    fn is_scaled(&self, item: &Item) -> Result<bool, Problem> {
        if !self.may_be_scaled(item) || self.is_targeted_by_input(item) {
            return Ok(self.may_be_scaled(item));
        }
        let (namespace, mut known) = (self.sources.context.namespace_of(item), self.live_targets.borrow_mut());
        let targets = known.entry(namespace.to_owned()).or_insert_with(|| self.read_live_targets(namespace));
        Ok(targets.as_ref().map_err(Problem::clone)?.contains(&(item.kind().to_owned(), item.name().to_owned())))
    }

    fn read_live_targets(&self, namespace: &str) -> Result<KindsAndNames, Problem> {
        let (kind, mut targets) = (KindName::exact("autoscaling/v2", "HorizontalPodAutoscaler"), HashSet::new());
        for autoscaler in self.sources.list_live(&kind, namespace, &LabelSelector::default())? {
            if !self.autoscalers.contains(&(namespace, autoscaler.name()))
                && let Some(reference) = autoscaler.get(SCALE_TARGET)?
                && let Some((_, kind, name)) = target(&reference, namespace)
            {
                targets.insert((kind.to_owned(), name.to_owned()));
            }
        }
        Ok(targets)
    }

    fn fixed_paths(&self, item: &Item) -> Vec<String> {
        let owned = |paths: &[&str]| paths.iter().map(|path| (*path).to_owned()).collect::<Vec<_>>();
        let template = item.editable_template_keys().map(|keys| Path::of_keys(&keys));
        let in_template = |paths: &[&str]| {
            template.iter().flat_map(|start| paths.iter().map(move |path| format!("{start}{path}"))).collect()
        };
        let paths = |preset: &Preset| match (preset, item.kind()) {
            (Preset::CaBundle, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
                owned(&["/webhooks/*/clientConfig/caBundle"])
            }
            (Preset::CaBundle, "APIService") => owned(&["/spec/caBundle"]),
            (Preset::CaBundle, "CustomResourceDefinition")
                if item.root.dig(&["spec", "conversion", "webhook"]).is_some() =>
            {
                owned(&["/spec/conversion/webhook/clientConfig/caBundle"])
            }
            (Preset::Immutable, _) => {
                item.facts().immutable.iter().map(|field| Path::of_keys(&field.keys()).to_string()).collect()
            }
            (Preset::Restart, _) => in_template(&["/metadata/annotations/kubectl.kubernetes.io~1restartedAt"]),
            (Preset::Reloader, _) => in_template(&[
                "/metadata/annotations/reloader.stakater.com~1last-reloaded-from",
                "/spec/containers/*/env/[name=STAKATER_*]",
            ]),
            _ => Vec::new(),
        };
        self.chosen.iter().flat_map(paths).collect()
    }

    pub fn paths(&self, item: &Item, live: Object) -> Result<Vec<Path>, Problem> {
        let mut paths: Vec<Path> = self.fixed_paths(item).iter().filter_map(|path| path.parse().ok()).collect();
        // A claim can grow, but never shrink.
        if self.chosen.contains(&Preset::Immutable)
            && item.is("", "PersistentVolumeClaim")
            && item.root.dig(CLAIM_SIZE).and_then(quantity::nanos)
                < live.get(CLAIM_SIZE)?.as_ref().and_then(quantity::nanos)
        {
            paths.push(Path::of_keys(CLAIM_SIZE));
        }
        paths.extend(self.is_scaled(item)?.then(|| Path::of_keys(&["spec", "replicas"])));
        Ok(paths)
    }
}
