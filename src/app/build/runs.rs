//! Runs a prepared build, and then as often again as it takes to learn what its output depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::cache::key_of;
use super::capabilities::{self, Unknowns};
use super::decoys::{Planted, Swap};
use super::differences::Spans;
use super::kept;
use super::lookups::Lookups;
use super::prepared::Prepared;
use super::secret_fields::mask_failure;
use super::workspace::failed_copy;
use crate::diagnostics::{Code, Problem};
use crate::kinds::{Apis, Capabilities};
use crate::object::Source;

/// A version that clusters still run. A chart that gives the same for this and for Helm's own needn't know.
const OLDER_VERSION: &str = "v1.29.0";
/// Each takes a run of Helm.
const MOST_TRIED_ALONE: usize = 8;

/// All that goes into the runs of one build, for one cluster.
pub struct Runs<'r, 'l> {
    pub prepared: &'r Prepared,
    pub values: &'r [Planted],
    /// Those that references have put into the values.
    pub secret_values: &'r BTreeSet<Vec<u8>>,
    pub namespace: Option<&'r str>,
    pub capabilities: &'r Capabilities,
    pub unknowns: &'r Unknowns,
    pub lookups: Option<&'r Lookups<'l>>,
    /// Some of the values aren't the real ones, and needn't fit the chart's schema.
    pub has_stand_ins: bool,
}

/// What one run of the program is told.
#[derive(Clone, Copy)]
pub struct Run<'r, 'l> {
    pub namespace: Option<&'r str>,
    pub capabilities: &'r Capabilities,
    pub lookups: Option<&'r Lookups<'l>>,
    pub swap: Option<Swap>,
    pub has_stand_ins: bool,
    /// None leaves the machine's.
    pub time_zone: Option<&'static str>,
}

pub struct Results {
    pub output: Source,
    /// The unknown capabilities that change the output.
    pub undecided: Vec<String>,
    /// The fields that a second run gives other values. None if it gives the same text.
    pub made_up: Option<Spans>,
    /// The output of each run with decoys, or none where the chart has refused them.
    pub of_decoys: BTreeMap<Swap, Option<Source>>,
}

impl<'l> Runs<'_, 'l> {
    pub fn results(&self) -> Result<Arc<Results>, Problem> {
        let Self { prepared, namespace, capabilities, unknowns, lookups, .. } = *self;
        let (cache, tools) = (&prepared.workspace.permissions.cache, prepared.tools());
        let values = Vec::from_iter(self.values.iter().map(|file| (&file.content, &file.decoys)));
        let key = key_of((&prepared.key, &tools, values, namespace, capabilities, unknowns, self.has_stand_ins));
        let may_be_kept = tools.is_some() && prepared.is_self_contained() && self.swaps().is_empty();
        let kept_or_new = || {
            if may_be_kept && let Some(results) = kept::read(cache, &key, prepared.output_name(), lookups) {
                return Ok(Arc::new(results));
            }
            let results = self.run_all()?;
            if may_be_kept {
                kept::write(cache, &key, &results, lookups);
            }
            Ok(Arc::new(results))
        };
        // Each cluster answers a `lookup` in its own way.
        if lookups.is_some() { kept_or_new() } else { cache.builds.get(&key, kept_or_new) }
    }

    fn planted(&self) -> impl Iterator<Item = &Planted> {
        self.prepared.workspace.plaintexts.files.iter().chain(self.values)
    }

    /// The sorts of values that the build has had so far, and that a run with decoys has to trace.
    fn swaps(&self) -> BTreeSet<Swap> {
        let mut swaps = BTreeSet::from_iter(self.planted().flat_map(|file| file.decoys.keys().copied()));
        swaps.extend((!self.secrets_read().is_empty()).then_some(Swap::Secrets));
        swaps.extend(self.lookups.is_some_and(Lookups::has_served_withheld).then_some(Swap::Withheld));
        swaps
    }

    pub fn secrets_read(&self) -> BTreeSet<Vec<u8>> {
        self.secret_values | &self.lookups.map(Lookups::secret_values).unwrap_or_default()
    }

    fn plain(&self) -> Run<'_, 'l> {
        let Self { namespace, capabilities, lookups, has_stand_ins, .. } = *self;
        Run { namespace, capabilities, lookups, has_stand_ins, swap: None, time_zone: None }
    }

    fn run(&self, run: Run) -> Result<Source, Problem> {
        self.planted().try_for_each(|file| file.write(run.swap)).map_err(failed_copy)?;
        let output = self.prepared.run(run);
        output.map_err(|failure| self.lookups.map_or(failure.clone(), |lookups| lookups.explain(failure)))
    }

    fn run_all(&self) -> Result<Results, Problem> {
        let _alone = self.prepared.take_turn(!self.swaps().is_empty() || self.lookups.is_some());
        let output = self.run(self.plain()).map_err(|failure| self.explain(failure))?;
        let questions = &self.prepared.questions;
        let mut made_up = None;
        if questions.uses_chance || questions.reads_clock {
            let time_zone = questions.reads_clock.then(move_the_clock);
            let again = self.run(Run { time_zone, ..self.plain() }).map_err(|failure| self.explain(failure))?;
            made_up = (again.text() != output.text()).then(|| Spans::differing(&output, &again));
        }
        let mut results = Results { output, undecided: Vec::new(), made_up, of_decoys: BTreeMap::new() };
        for swap in self.swaps() {
            results.of_decoys.insert(swap, self.run(Run { swap: Some(swap), ..self.plain() }).ok());
        }
        results.undecided = self.undecided(&results);
        Ok(results)
    }

    /// Masks the secrets in what the program has said, and says if an unknown API is to blame.
    fn explain(&self, mut failure: Problem) -> Problem {
        if failure.code == Code::TimedOut {
            return failure;
        }
        let decrypted = &self.prepared.workspace.plaintexts.values;
        for (swap, values) in [(Swap::Decrypted, decrypted), (Swap::Secrets, &self.secrets_read())] {
            if self.swaps().contains(&swap) {
                failure =
                    mask_failure(failure, self.run(Run { swap: Some(swap), ..self.plain() }).err().as_ref(), values);
            }
        }
        let deciding = narrowed(&self.unknowns.apis, &|apis| self.run_with(None, apis).is_ok());
        if deciding.is_empty() {
            return failure;
        }
        failure.help(format!("it builds if the cluster has {}; {}", deciding.join(" and "), capabilities::HELP))
    }

    fn run_with(&self, version: Option<&str>, apis: &[String]) -> Result<Source, Problem> {
        let mut capabilities = self.capabilities.clone();
        capabilities.version = version.map(str::to_owned).or(capabilities.version);
        apis.iter().for_each(|name| capabilities.apis.add(name));
        self.run(Run { capabilities: &capabilities, ..self.plain() })
    }

    /// Tries the other answer to each question that nobody has answered.
    fn undecided(&self, Results { output, made_up, .. }: &Results) -> Vec<String> {
        let differs = |other: &Source| match made_up {
            None => other.text() != output.text(),
            Some(made_up) => {
                !Spans::differing(output, other).without(made_up).0.is_empty()
                    || Spans::differing(other, output).0.len() > made_up.0.len()
            }
        };
        // A chart that refuses the older version can't be meant for it.
        let needs_version =
            self.unknowns.version && self.run_with(Some(OLDER_VERSION), &[]).is_ok_and(|other| differs(&other));
        let matter = |apis: &[String]| self.run_with(None, apis).map_or(true, |other| differs(&other));
        let mut apis = narrowed(&self.unknowns.apis, &matter);
        // A chart may ask for one API and the absence of another.
        if apis.is_empty() && (2..=MOST_TRIED_ALONE).contains(&self.unknowns.apis.len()) {
            apis = self.unknowns.apis.chunks(1).filter(|alone| matter(alone)).flatten().cloned().collect();
        }
        let versions = BTreeSet::from_iter(apis.iter().map(|name| format!("the API {}", Apis::split(name).0)));
        needs_version.then(|| "the version of Kubernetes".to_owned()).into_iter().chain(versions).collect()
    }
}

/// Those of `names` that matter, found by halving. Empty if all of them together don't.
fn narrowed(names: &[String], matter: &dyn Fn(&[String]) -> bool) -> Vec<String> {
    if names.is_empty() || !matter(names) {
        return Vec::new();
    }
    let (first, second) = names.split_at(names.len() / 2);
    let found =
        if first.is_empty() { Vec::new() } else { [narrowed(first, matter), narrowed(second, matter)].concat() };
    if found.is_empty() { names.to_vec() } else { found }
}

/// Waits for the next second, and gives a time zone in which it is another day. So a time or a date will differ.
fn move_the_clock() -> &'static str {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(now.subsec_nanos().into()));
    let is_morning = now.as_secs() % 86_400 < 11 * 3600;
    if is_morning { "Etc/GMT+12" } else { "Etc/GMT-14" }
}
