//! What a comparison tells a reviewer: where things change, what is risky, and each change once.
//!
//! `diff` has one app on one cluster, and neither has a name. All else is the same as for a fleet.

mod blocks;
mod overview;
mod places;
mod risks;
mod templates;

use std::collections::BTreeMap;

pub use blocks::{Block, Shown, Variant};
pub use overview::{Cell, Overview};
pub use places::{Clusters, Scope};
pub use risks::{Risk, RiskKind};
use serde::Serialize;

use super::diff::{Action, Verdict};
use crate::diagnostics::Code;

/// What has come of one app on one cluster.
#[derive(Default)]
pub struct Compared {
    pub cluster: String,
    pub app: String,
    pub verdicts: Vec<Verdict>,
    /// How many more objects it has, which haven't changed.
    pub unchanged: usize,
}

/// What a comparison couldn't look into.
#[derive(Serialize)]
pub struct Unseen {
    pub app: String,
    pub clusters: Vec<String>,
    pub cause: String,
}

#[derive(Default)]
pub struct Comparison {
    pub renders: Vec<Compared>,
    /// Empty unless it is of a fleet.
    pub clusters: Clusters,
    /// What the earlier side is called.
    pub base: String,
    /// Each `CLUSTER/APP` that fails in the base, the Fleet's file if that has faults there, or else the base's name.
    pub broken_in_base: Vec<String>,
    /// The Fleet's file, if the base lacks it.
    pub absent_from_base: Option<String>,
    pub unseen: Vec<Unseen>,
}

/// An object counts once for each cluster.
#[derive(Default)]
pub struct Counts {
    pub by_action: BTreeMap<Action, usize>,
    /// The objects that show no change, and may have one. They don't count as unchanged.
    pub uncertain: usize,
    /// The objects that show no change in what isn't encrypted. Nor do these.
    pub not_compared: usize,
}

impl Comparison {
    fn verdicts(&self) -> impl Iterator<Item = (&Compared, &Verdict)> {
        self.renders.iter().flat_map(|render| render.verdicts.iter().map(move |verdict| (render, verdict)))
    }

    /// Whether anything changes, or may.
    pub fn has_drift(&self) -> bool {
        self.verdicts().any(|(_, verdict)| verdict.is_drift())
            || !self.broken_in_base.is_empty()
            || !self.unseen.is_empty()
    }

    pub fn counts(&self) -> Counts {
        let unchanged = self.renders.iter().map(|render| render.unchanged).sum();
        let mut counts = Counts { by_action: [(Action::Unchanged, unchanged)].into(), ..Counts::default() };
        for (_, verdict) in self.verdicts() {
            let has_encrypted_values = verdict.remarks.iter().any(|remark| remark.code == Code::NotCompared);
            *match verdict.action {
                Action::Unchanged if verdict.uncertain => &mut counts.uncertain,
                Action::Unchanged if has_encrypted_values => &mut counts.not_compared,
                action => counts.by_action.entry(action).or_default(),
            } += 1;
        }
        counts
    }
}

/// A comparison, arranged for reading.
pub struct Report<'c> {
    pub comparison: &'c Comparison,
    /// None for one app on one cluster.
    pub overview: Option<Overview<'c>>,
    /// The worst come first.
    pub risks: Vec<Risk<'c>>,
    /// The risky ones come first.
    pub blocks: Vec<Block<'c>>,
}

impl<'c> Report<'c> {
    pub fn of(comparison: &'c Comparison) -> Self {
        let (risks, risky) = risks::find(comparison);
        Self { comparison, overview: Overview::of(comparison, &risks), blocks: blocks::of(comparison, &risky), risks }
    }
}
