//! The phrases that the text and the Markdown share.

use std::collections::BTreeSet;

use crate::commands::diff::Action;
use crate::commands::report::{Block, Cell, Comparison, Risk, RiskKind, Scope, Unseen};
use crate::diagnostics::ObjectRef;

pub const ACTIONS: [(Action, &str); 5] = [
    (Action::Create, "create"),
    (Action::Update, "update"),
    (Action::Recreate, "recreate"),
    (Action::Delete, "delete"),
    (Action::Unchanged, "unchanged"),
];
const MOST_BROKEN_NAMES: usize = 25;
const LONGEST_COLUMN: usize = 48;
const MOST_APPS_IN_TITLE: usize = 3;

pub fn action_word(action: Action) -> &'static str {
    ACTIONS.iter().find(|(other, _)| *other == action).map_or("", |(_, word)| word)
}

pub fn risk_words(kind: RiskKind) -> &'static str {
    match kind {
        RiskKind::Deletion => "Deleted",
        RiskKind::Recreation => "Needs re-creation",
        RiskKind::Refusal => "The server will refuse it",
        RiskKind::NoReplicas => "Replicas go to 0",
        RiskKind::OneCluster => "Only one cluster gets this",
    }
}

pub fn cell(Cell { counts, is_sum, .. }: &Cell) -> String {
    let counts = Vec::from_iter(counts.iter().rev().map(|(action, count)| format!("{count} {}", action_word(*action))));
    if counts.is_empty() { "–".to_owned() } else { counts.join(", ") + if *is_sum { " in all" } else { "" } }
}

pub struct Words<'w> {
    pub comparison: &'w Comparison,
    /// Gives users' text its form.
    pub write: fn(&str) -> String,
}

impl Words<'_> {
    pub fn summary(&self) -> String {
        let counts = self.comparison.counts();
        let phrase = |(action, word)| match (action, counts.by_action.get(&action).unwrap_or(&0)) {
            (Action::Unchanged, count) => format!("{count} {word}"),
            (_, count) => format!("{count} to {word}"),
        };
        let apart = [
            (counts.uncertain, "uncertain"),
            (counts.not_compared, "with encrypted values not compared"),
            (self.comparison.unseen.len(), "not seen"),
        ];
        let apart = apart.into_iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
        Vec::from_iter(ACTIONS.into_iter().map(phrase).chain(apart)).join(", ")
    }

    /// What the counts can't show, if the base is broken or has no Fleet.
    pub fn caveat(&self) -> Option<String> {
        let names = &self.comparison.broken_in_base;
        let named = self.list(names.iter(), MOST_BROKEN_NAMES);
        let cause = match &self.comparison.absent_from_base {
            Some(file) => format!("The base has no {}, so all", (self.write)(file)),
            None if names.is_empty() => return None,
            None => format!("The base doesn't render ({named}). Those"),
        };
        Some(format!("{cause} objects count as new, and deletions don't show."))
    }

    pub fn list(&self, names: impl ExactSizeIterator<Item = impl ToString>, most: usize) -> String {
        let more = names.len().saturating_sub(most);
        let named = Vec::from_iter(names.take(most).map(|name| (self.write)(&name.to_string()))).join(", ");
        if more == 0 { named } else { format!("{named} and {more} more") }
    }

    pub fn apps<'a>(&self, apps: impl ExactSizeIterator<Item = &'a str>) -> String {
        if apps.len() > MOST_APPS_IN_TITLE { format!("{} apps", apps.len()) } else { self.list(apps, usize::MAX) }
    }

    pub fn clusters(&self, clusters: &BTreeSet<&str>) -> String {
        self.comparison.clusters.name(clusters, self.write)
    }

    /// A column of the table has little room, and its neighbours have the other clusters.
    pub fn column(&self, clusters: &BTreeSet<&str>) -> String {
        Some(self.clusters(clusters))
            .filter(|name| name.len() <= LONGEST_COLUMN || clusters.len() == 1)
            .unwrap_or_else(|| format!("{} clusters", clusters.len()))
    }

    /// Empty unless it is of a fleet.
    pub fn on(&self, scope: &Scope) -> String {
        if self.is_of_fleet() { format!(" on {}", self.clusters(&scope.clusters())) } else { String::new() }
    }

    pub fn is_of_fleet(&self) -> bool {
        !self.comparison.clusters.0.is_empty()
    }

    /// Up to `most` objects, each app's together.
    pub fn objects(&self, scope: &Scope, most: usize) -> String {
        let named = Vec::from_iter(scope.0.keys().take(most));
        let of_app = |objects: &[&(&str, &ObjectRef)]| {
            let app = if self.is_of_fleet() { format!(" of {}", (self.write)(objects[0].0)) } else { String::new() };
            self.list(objects.iter().map(|(_, object)| object), usize::MAX) + &app
        };
        let more = Some(scope.0.len() - named.len()).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        Vec::from_iter(named.chunk_by(|left, right| left.0 == right.0).map(of_app).chain(more)).join("; ")
    }

    pub fn title(&self, Block { action, scope, remarks, .. }: &Block) -> String {
        let kinds = BTreeSet::from_iter(scope.objects().map(|object| &*object.kind));
        let objects = match (scope.0.len(), kinds.first()) {
            (1, _) => self.list(scope.objects(), 1),
            (count, Some(kind)) if kinds.len() == 1 => format!("{count} × {}", (self.write)(kind)),
            (count, _) => format!("{count} objects"),
        };
        let is_uncertain = *action == Action::Unchanged && remarks.iter().any(|remark| remark.is_doubt());
        let apps = if self.is_of_fleet() { self.apps(scope.apps().into_iter()) + ": " } else { String::new() };
        format!("{apps}{} {objects}{}", if is_uncertain { "uncertain" } else { action_word(*action) }, self.on(scope))
    }

    /// What follows the risk's own words, with up to `most` objects.
    pub fn risk(&self, Risk { path, scope, .. }: &Risk, most: usize) -> String {
        let field = if path.is_empty() { String::new() } else { format!(", for {}", (self.write)(path)) };
        format!("{}{field}: {}", self.on(scope), self.objects(scope, most))
    }

    pub fn unseen(&self, Unseen { app, clusters, cause }: &Unseen) -> String {
        let clusters = self.clusters(&clusters.iter().map(String::as_str).collect());
        format!("{} on {clusters}: {}", (self.write)(app), (self.write)(cause))
    }
}
