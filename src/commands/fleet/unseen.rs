//! What a diff couldn't look into. It must pass neither for "no change" nor for a deletion.

use std::collections::BTreeSet;

use super::follow::Followed;
use super::job::RenderJob;
use crate::app::deployer::is_generator;
use crate::commands::diff::Verdict;
use crate::commands::report::Unseen;
use crate::diagnostics::{Code, Sink};
use crate::object::delta::Change;
use crate::secrets::withheld::FAKE;
use crate::steps::Stage;
use crate::yaml::{Value, to_json};

/// Unless these are notes or are waived, there is no report at all.
const GAPS: [Code; 5] =
    [Code::SourceUnavailable, Code::NotFollowed, Code::UnknownCapabilities, Code::NeedsSecret, Code::UnbuiltJsonnet];

/// How much of one app could be seen.
#[derive(Default)]
pub struct Sight {
    causes: Vec<String>,
    /// The base has followed it, and this revision hasn't found it.
    is_gone: bool,
    /// It has a gap that the base's hadn't, and other apps may lie behind that.
    has_new_gap: bool,
}

impl Sight {
    /// Each side is the app's job in a revision, with its messages. The base comes first.
    pub fn of(sides: [Option<(&RenderJob, &Sink)>; 2]) -> Self {
        let Some((job, _)) = sides.iter().flatten().find(|(job, _)| job.listed.followed.is_some()) else {
            return Self::default();
        };
        let messages = |codes: &[Code]| {
            sides.map(|side| {
                let all = side.iter().flat_map(|(_, messages)| messages.iter().map(|message| &message.problem));
                Vec::from_iter(
                    all.filter(|problem| codes.contains(&problem.code)).map(|problem| problem.message.clone()),
                )
            })
        };
        let ([old_gaps, gaps], [old_stand_ins, mut stand_ins]) = (messages(&GAPS), messages(&[Code::StandIn]));
        let has_new_gap = !job.listed.is_release() && gaps.iter().any(|gap| !old_gaps.contains(gap));
        let origins = sides.map(|side| side.and_then(|(job, _)| job.listed.followed.as_ref()).map(Followed::origins));
        let moved = match origins {
            [Some(old), Some(new)] if old != new && !old.is_empty() && !new.is_empty() => {
                Some(format!("its source moves from {old} to {new}, and a checkout has only one revision"))
            }
            _ => None,
        };
        // A stand-in for something that is the same on both sides hides no change.
        stand_ins.retain(|note| sides[0].is_some() && moved.is_none() && !old_stand_ins.contains(note));
        let of_base = old_gaps.iter().filter(|_| gaps.is_empty()).map(|gap| format!("in the base, {gap}"));
        let of_stand_ins = stand_ins.iter().map(|note| format!("{note}; in the base, something else stands there"));
        let causes = gaps.iter().cloned().chain(of_base).chain(moved).chain(of_stand_ins).collect();
        Self { causes, is_gone: sides[1].is_none(), has_new_gap }
    }

    pub fn with(mut self, causes: Vec<String>) -> Self {
        self.causes.extend(causes);
        self
    }

    /// Whether this revision may deploy apps, through this one, that can't be found.
    pub fn may_hide_apps(&self, verdicts: &[Verdict]) -> bool {
        let makes_apps = |verdict: &Verdict| is_generator(&verdict.object.api_version, &verdict.object.kind);
        self.has_new_gap || (!self.is_gone && verdicts.iter().any(makes_apps))
    }

    /// For an app of a cluster where others may be hidden. True if it only seems to be gone.
    pub fn doubt_removal(&mut self) -> bool {
        let cause = "it is no longer found, so it is either deleted or deployed by something that can't be followed";
        self.causes.extend(self.is_gone.then(|| cause.to_owned()));
        self.is_gone
    }
}

/// Names the secret variables that have changed behind a stand-in.
pub fn changed_secrets(stages: [Option<&Stage>; 2]) -> Vec<String> {
    let [Some(old), Some(new)] = stages.map(|stage| stage.map(|stage| &stage.references.replaced_secrets)) else {
        return Vec::new();
    };
    let changed = new.iter().filter(|(name, value)| old.get(*name).is_some_and(|former| former != *value));
    let cause = |(name, _)| format!("the secret variable {name} changes in a name, a key or one of Flux's settings");
    changed.map(cause).collect()
}

/// Says what each stand-in is that the change brings.
pub fn explain_stand_ins(change: &mut Change) {
    let names = |side: &Option<Value>| {
        let text = side.as_ref().map(to_json).unwrap_or_default();
        let name = |rest: &str| {
            String::from_iter(rest.chars().take_while(|letter| letter.is_alphanumeric() || *letter == '_'))
        };
        BTreeSet::from_iter(text.split(FAKE).skip(1).map(name))
    };
    let explain = |name| format!("{FAKE}{name} stands for a value that is secret, not at hand or misspelt");
    change.causes.extend(names(&change.after).difference(&names(&change.before)).map(explain));
}

pub fn add(all: &mut Vec<Unseen>, sight: Sight, cluster: &str, app: &str) {
    for cause in sight.causes {
        match all.iter_mut().find(|known| known.app == app && known.cause == cause) {
            Some(known) if known.clusters.iter().any(|name| name == cluster) => {}
            Some(known) => known.clusters.push(cluster.to_owned()),
            None => all.push(Unseen { app: app.to_owned(), clusters: vec![cluster.to_owned()], cause }),
        }
    }
}
