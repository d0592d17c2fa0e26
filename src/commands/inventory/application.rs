//! What the inventory says of applications and releases.

use serde::Serialize;

use super::container::Container;
use super::network::Port;
use super::ownership::{Pod, Readiness};
use crate::diagnostics::ObjectRef;

#[derive(Serialize)]
pub struct Inventory {
    pub applications: Vec<AppSummary>,
    pub releases: Vec<Release>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AppSummary {
    #[serde(flatten)]
    pub object: ObjectRef,
    /// None if no tool manages it.
    pub managed_by: Option<String>,
    pub release: Option<String>,
    pub created: Option<String>,
    pub replicas: Option<i64>,
    /// None unless the input has its status or its pods.
    pub readiness: Option<Readiness>,
    pub containers: Vec<Container>,
    pub placement: Vec<Requirement>,
    pub autoscaler: Option<Autoscaler>,
    pub ports: Vec<Port>,
    pub pods: Vec<Pod>,
}

#[derive(Serialize)]
pub struct Requirement {
    /// `required`, `preferred` or `nodeSelector`.
    pub strength: &'static str,
    /// Requirements of one term hold together; the terms are alternatives.
    pub term: usize,
    pub weight: Option<i64>,
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    pub name: String,
    pub min: i64,
    pub max: Option<i64>,
    pub cpu: Option<i64>,
    /// How many metrics it has besides CPU use.
    pub other_metrics: usize,
    #[serde(skip)]
    pub has_behavior: bool,
}

#[derive(Serialize)]
pub struct Release {
    pub namespace: String,
    pub name: String,
    /// `ready`, `not ready`, or `unknown` where the input doesn't say.
    pub status: &'static str,
    /// When the first of its applications was created.
    pub created: Option<String>,
    pub applications: Vec<String>,
}
