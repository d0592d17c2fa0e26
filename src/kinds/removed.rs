//! The API versions that Kubernetes once served, and that no release will bring back.

use super::name::split_api_version;
use super::schema::Schema;
use super::table::built_in;

/// Those that don't follow from a kind's stable version, each with its kinds.
const REMOVED: [(&str, &[&str]); 4] = [
    ("batch/v2alpha1", &["CronJob", "ScheduledJob"]),
    (
        "extensions/v1beta1",
        &[
            "DaemonSet",
            "Deployment",
            "HorizontalPodAutoscaler",
            "Ingress",
            "Job",
            "NetworkPolicy",
            "PodSecurityPolicy",
            "ReplicaSet",
        ],
    ),
    ("policy/v1beta1", &["PodSecurityPolicy"]),
    ("settings.k8s.io/v1alpha1", &["PodPreset"]),
];

/// Whether the kind has left this version behind. An unknown version that may yet come is not removed.
pub fn is_removed(api_version: &str, kind: &str) -> bool {
    let (group, version) = split_api_version(api_version);
    let major = |version: &str| version.strip_prefix('v')?.parse::<u32>().ok();
    let leads_to = ["alpha", "beta"].iter().find_map(|stage| major(version.split_once(stage)?.0));
    // Events have a stable version in this group too, though the table of kinds has only that of the core group.
    let stable = built_in(group, kind).map_or((group == "events.k8s.io").then_some(1), |kind| major(&kind.version));
    // The schemas have every alpha and beta version that a server can still be told to serve.
    let is_outgrown = leads_to.zip(stable).is_some_and(|(leads_to, stable)| leads_to <= stable)
        && Schema::built_in(api_version, kind).is_none();
    is_outgrown || REMOVED.iter().any(|(removed, kinds)| *removed == api_version && kinds.contains(&kind))
}
