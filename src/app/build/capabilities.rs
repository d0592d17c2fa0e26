//! Settles what a chart is told of its cluster's version and APIs, and what nobody knows.

use super::questions::Questions;
use crate::diagnostics::{Problem, problem};
use crate::kinds::{Apis, BUILT_IN, Capabilities, is_removed};
use crate::sources::Reader;

/// What the caller says of the cluster. It adds to what live state says, and its version wins.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Given {
    pub kube_version: Option<String>,
    /// With a list, even an empty one, an API that is neither in it nor built in is absent.
    pub api_versions: Option<Vec<String>>,
    /// The list is passed on with nothing added, so that the objects are those of Argo CD's own build.
    pub is_as_argocd: bool,
    /// Each of a kustomization's `helmCharts` has its `kubeVersion`, or its `apiVersions`.
    pub has_own_version: bool,
    pub has_own_apis: bool,
}

/// What the chart asks, and nothing answers.
#[derive(Default, Hash)]
pub struct Unknowns {
    pub version: bool,
    pub apis: Vec<String>,
}

impl Given {
    /// Leaves out what the chart can't see, so that clusters share a build where they can.
    ///
    /// `is_complete` stays set only if Helm's flags won't do, because Helm would add APIs that the cluster lacks.
    pub fn settle(
        &self,
        questions: &Questions,
        looks_up: bool,
        reader: &Reader,
    ) -> Result<(Capabilities, Unknowns), Problem> {
        let needs_apis = questions.asks_capabilities || looks_up;
        if !needs_apis && !questions.requires_version {
            return Ok(Default::default());
        }
        let is_final = self.is_as_argocd && self.api_versions.is_some();
        let mut told = Capabilities::default();
        if self.kube_version.is_none() || (needs_apis && !is_final) {
            reader.need_capabilities();
            told = reader.capabilities()?;
        }
        // kustomize lets its flags beat a chart's own settings, so those give way only to the caller.
        told.version = self.kube_version.clone().or(told.version.filter(|_| !self.has_own_version));
        let needs_apis = needs_apis && (self.api_versions.is_some() || !self.has_own_apis);
        if is_final || !needs_apis {
            (told.apis, told.is_complete) = Default::default();
        }
        if needs_apis {
            self.add_apis(&mut told, questions, !is_final || looks_up);
        }

        let knows_apis = told.is_complete || self.api_versions.is_some() || self.has_own_apis;
        let may_exist =
            |name: &&String| !matches!(Apis::split(name), (version, Some(kind)) if is_removed(version, kind));
        let open = questions.apis.iter().filter(|name| !knows_apis && !told.apis.has(name)).filter(may_exist);
        let knows_version = told.version.is_some() || self.has_own_version;
        let unknowns = Unknowns { version: questions.asks_version && !knows_version, apis: open.cloned().collect() };
        told.is_complete &= questions.apis.iter().any(|name| is_built_in_preview(name) && !told.apis.has(name));
        Ok((told, unknowns))
    }

    fn add_apis(&self, told: &mut Capabilities, questions: &Questions, adds_kinds: bool) {
        let mut given = Apis::default();
        self.api_versions.iter().flatten().for_each(|name| given.add(name));
        told.apis.extend(&given);
        if !adds_kinds {
            return;
        }
        // Whoever names only an API's version means it with all its kinds.
        let is_meant = |name: &&String| given.0.get(Apis::split(name).0).is_some_and(|kinds| kinds.is_empty());
        questions.apis.iter().filter(is_meant).for_each(|name| told.apis.add(name));
        // By itself, Helm knows the built-in APIs but not their kinds.
        if !told.is_complete {
            BUILT_IN.iter().for_each(|kind| told.apis.add_kind(kind));
        }
    }
}

/// Whether this is an alpha or beta version of one of Kubernetes' own APIs. Helm claims all that there have ever been.
fn is_built_in_preview(name: &str) -> bool {
    let Some((group, version)) = name.split_once('/').filter(|(_, version)| !version.contains('/')) else {
        return false;
    };
    (!group.contains('.') || group.ends_with(".k8s.io")) && (version.contains("alpha") || version.contains("beta"))
}

/// `questions` are the APIs, or the version, whose answers change the output.
pub fn undecided(questions: &[String]) -> Problem {
    problem!(
        UnknownCapabilities,
        "what the chart gives depends on {}, and nothing says what the cluster has",
        questions.join(" and on ")
    )
    .help(HELP)
}

pub const HELP: &str = "read the cluster or a new recording of it, or pass --kube-version and --api-versions; \
                        with `--api-versions ''`, the cluster has only the built-in APIs";
