//! The table of apps by clusters. Rows that are alike are one row, and so are columns.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Comparison;
use super::blocks::grouped;
use super::risks::Risk;
use crate::commands::diff::Action;

const MOST_ROWS: usize = 7;
const MOST_COLUMNS: usize = 5;

/// What happens to one app on one cluster.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    /// How many objects each action has.
    pub counts: BTreeMap<Action, usize>,
    pub is_risky: bool,
    /// It stands for several that differ, and has their sums.
    pub is_sum: bool,
}

pub struct Overview<'c> {
    pub columns: Vec<BTreeSet<&'c str>>,
    /// The apps of each row, and a cell for each column.
    pub rows: Vec<(Vec<&'c str>, Vec<Cell>)>,
}

/// Joins the names that have the same cells, with the risky ones first. Past `most`, the last takes all the rest.
fn lines<'c>(names: &[&'c str], most: usize, cells_of: impl Fn(&str) -> Vec<Cell>) -> Vec<Vec<&'c str>> {
    let mut lines = grouped(names.iter().map(|name| (cells_of(name), *name)));
    lines.sort_by_cached_key(|alike| {
        let cells = cells_of(alike[0]);
        (
            std::cmp::Reverse(cells.iter().any(|cell| cell.is_risky)),
            cells.iter().all(|cell| cell.counts.is_empty()),
            alike.len(),
        )
    });
    if lines.len() > most {
        let rest = lines.split_off(most - 1).concat();
        lines.push(rest);
    }
    lines
}

impl<'c> Overview<'c> {
    pub(super) fn of(comparison: &'c Comparison, risks: &[Risk<'c>]) -> Option<Self> {
        let objects = risks.iter().flat_map(|risk| &risk.scope.0);
        let risky = HashSet::<_>::from_iter(
            objects.flat_map(|((app, _), clusters)| clusters.iter().map(|cluster| (*app, *cluster))),
        );
        let mut cells = HashMap::<(&str, &str), Cell>::new();
        for (render, verdict) in comparison.verdicts().filter(|(_, verdict)| verdict.action != Action::Unchanged) {
            let cell = cells.entry((&render.app, &render.cluster)).or_default();
            *cell.counts.entry(verdict.action).or_default() += 1;
            cell.is_risky = risky.contains(&(&*render.app, &*render.cluster));
        }
        let apps = Vec::from_iter(BTreeSet::from_iter(cells.keys().map(|(app, _)| *app)));
        let compared = HashSet::<_>::from_iter(comparison.renders.iter().map(|render| &*render.cluster));
        let clusters = Vec::from_iter(
            comparison.clusters.0.iter().map(|(name, _)| &**name).filter(|name| compared.contains(name)),
        );
        if apps.is_empty() || clusters.is_empty() || comparison.renders.len() == 1 {
            return None;
        }
        let cell = |app: &str, cluster: &str| cells.get(&(app, cluster)).cloned().unwrap_or_default();
        let columns = lines(&clusters, MOST_COLUMNS, |cluster| apps.iter().map(|app| cell(app, cluster)).collect());
        let rows = lines(&apps, MOST_ROWS, |app| clusters.iter().map(|cluster| cell(app, cluster)).collect());
        let joined = |apps: &[&str], clusters: &[&str]| {
            let all = Vec::from_iter(apps.iter().flat_map(|app| clusters.iter().map(|cluster| cell(app, cluster))));
            if all.iter().all(|cell| *cell == all[0]) {
                return all[0].clone();
            }
            let mut sum = Cell { is_sum: true, is_risky: all.iter().any(|cell| cell.is_risky), ..Cell::default() };
            all.iter()
                .flat_map(|cell| &cell.counts)
                .for_each(|(action, count)| *sum.counts.entry(*action).or_default() += count);
            sum
        };
        let row = |apps: Vec<&'c str>| {
            let cells = columns.iter().map(|clusters| joined(&apps, clusters)).collect();
            (apps, cells)
        };
        Some(Self {
            rows: rows.into_iter().map(row).collect(),
            columns: columns.into_iter().map(BTreeSet::from_iter).collect(),
        })
    }
}
